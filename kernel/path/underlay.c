// SPDX-License-Identifier: GPL-2.0
/* Keeps the view of the planes that the data path reads without a lock. */
#include "path/packet.h"

void mpnic_port_read_addresses(const struct mpnic_port *port, struct mpnic_addresses *addresses)
{
	unsigned int seq;

	do {
		seq = read_seqbegin(&port->address_lock);
		*addresses = port->addresses;
	} while (read_seqretry(&port->address_lock, seq));
}

static u32 carriers(const struct mpnic_underlay *underlay, u32 planes)
{
	u32 carrier = 0;

	mpnic_for_each_bit(plane, planes)
		if (mpnic_port_has_carrier(rcu_dereference(underlay->ports[plane])))
			carrier |= BIT(plane);
	return carrier;
}

/* A reader that sees a mix of old and new looks again, as the generation moves last. */
static void commit(struct mpnic_underlay *underlay)
{
	lockdep_assert_held(&underlay->view_lock);
	/* Pairs with the acquire in mpnic_view_generation(). */
	smp_store_release(&underlay->view.generation, underlay->view.generation + 1);
}

/* On switches, ports hear several hosts, or all the same one. Returns true on a change. */
static bool review_links(struct mpnic_underlay *underlay)
{
	u32 present = underlay->view.present, heard = 0, direct = 0;
	struct mpnic_links *links = &underlay->links;

	mpnic_for_each_bit(plane, ~present)
		WRITE_ONCE(links->node[plane], 0);
	WRITE_ONCE(links->shared, links->shared & present);
	WRITE_ONCE(links->replugged, links->replugged | ~underlay->view.carrier);
	mpnic_for_each_bit(plane, present)
		heard |= links->node[plane] ? BIT(plane) : 0;
	mpnic_for_each_bit(plane, links->shared ? 0 : heard)
		if (links->node[plane] != links->node[__ffs(heard)])
			direct = heard;
	if (direct == links->direct)
		return false;
	WRITE_ONCE(links->direct, direct);
	return true;
}

/* Is @node all that the port has heard, on the cable that it has now? */
static bool is_alone(const struct mpnic_links *links, const struct mpnic_origin *from, u64 node)
{
	if (links->replugged & BIT(from->plane) || !links->node[from->plane])
		return true;
	if (links->shared & BIT(from->plane))
		return false;
	/* A device that is made anew may have another node id, but keeps its port's address.
	 * No router brings a replay from a link-local one.
	 */
	return links->node[from->plane] == node ||
	       (mpnic_kind_of(&from->address) == MPNIC_KIND_LINK_LOCAL &&
		ipv6_addr_equal(&links->address[from->plane], &from->address));
}

/* Notes who is on the port's own link. Returns true if @node is alone there, and may not
 * know of us. @boot is 0 if the packet belongs to a session.
 */
bool mpnic_underlay_hear(struct mpnic_underlay *underlay, const struct mpnic_origin *from,
			 u64 node, u32 boot)
{
	struct mpnic_links *links = &underlay->links;
	unsigned int plane = from->plane;
	u32 bit = BIT(plane);
	bool alone, other;

	if (!from->on_link)
		return false;
	if (likely(!(READ_ONCE(links->replugged) & bit) &&
		   (READ_ONCE(links->shared) & bit ||
		    (mpnic_neighbour(underlay, plane) == node &&
		     (!boot || READ_ONCE(links->boot[plane]) == boot)))))
		return false;
	spin_lock(&underlay->view_lock);
	other = links->node[plane] != node;
	alone = is_alone(links, from, node);
	if (alone) {
		WRITE_ONCE(links->node[plane], node);
		WRITE_ONCE(links->boot[plane], boot);
		links->address[plane] = from->address;
	}
	WRITE_ONCE(links->shared, alone ? links->shared & ~bit : links->shared | bit);
	WRITE_ONCE(links->replugged, links->replugged & ~bit);
	/* Until its carrier is noticed the port stays marked, and greetings would never end. */
	alone &= !!(underlay->view.carrier & bit);
	if (review_links(underlay) || (other && links->direct))
		commit(underlay);
	spin_unlock(&underlay->view_lock);
	return alone;
}

/* Link-watch would tell of a change up to a second late. */
void mpnic_underlay_poll_carrier(struct mpnic_underlay *underlay)
{
	struct mpnic_view *view = &underlay->view;

	if (likely(carriers(underlay, READ_ONCE(view->present)) == READ_ONCE(view->carrier)))
		return;
	spin_lock(&underlay->view_lock);
	WRITE_ONCE(view->carrier, carriers(underlay, view->present));
	review_links(underlay);
	commit(underlay);
	spin_unlock(&underlay->view_lock);
	mod_delayed_work(system_percpu_wq, &underlay->work, 0);
}

/* Fills in the carriers of @view, and makes it the device's. */
void mpnic_underlay_publish(struct mpnic_underlay *underlay, struct mpnic_view *view)
{
	struct mpnic_view *own = &underlay->view;

	spin_lock(&underlay->view_lock);
	view->generation = own->generation;
	view->carrier = carriers(underlay, view->present);
	if (memcmp(view, own, sizeof(*view))) {
		for (int i = 0; i < MPNIC_MAX_PLANES; i++) {
			WRITE_ONCE(own->weight[i], view->weight[i]);
			WRITE_ONCE(own->kinds[i], view->kinds[i]);
		}
		WRITE_ONCE(own->mtu, view->mtu);
		WRITE_ONCE(own->speed, view->speed);
		WRITE_ONCE(own->present, view->present);
		WRITE_ONCE(own->carrier, view->carrier);
		WRITE_ONCE(own->narrow, view->narrow);
		WRITE_ONCE(own->drained, view->drained);
		WRITE_ONCE(own->held, view->held);
		WRITE_ONCE(own->spare, view->spare);
		WRITE_ONCE(own->unnumbered, view->unnumbered);
		review_links(underlay);
		commit(underlay);
	}
	spin_unlock(&underlay->view_lock);
}
