// SPDX-License-Identifier: GPL-2.0
/* Keeps the view of the planes that the data path reads without a lock. */
#include "path/underlay.h"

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

/* Link-watch would tell of a change up to a second late. */
void mpnic_underlay_poll_carrier(struct mpnic_underlay *underlay)
{
	struct mpnic_view *view = &underlay->view;

	if (likely(carriers(underlay, READ_ONCE(view->present)) == READ_ONCE(view->carrier)))
		return;
	spin_lock(&underlay->view_lock);
	WRITE_ONCE(view->carrier, carriers(underlay, view->present));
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
		commit(underlay);
	}
	spin_unlock(&underlay->view_lock);
}
