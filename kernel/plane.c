// SPDX-License-Identifier: GPL-2.0
/* A device's planes, and the view of them that the data path reads. */
#include <linux/rtnetlink.h>

#include "event.h"
#include "hello.h"
#include "plane.h"
#include "port.h"
#include "socket.h"

/* No notifier tells when duplicate address detection has ended. */
#define TENTATIVE_POLL_NS	(50 * NSEC_PER_MSEC)

struct mpnic_plane *mpnic_plane_alloc(struct mpnic *mp, struct net_device *port,
				      unsigned int index)
{
	struct mpnic_plane *plane = kzalloc(sizeof(*plane), GFP_KERNEL);

	if (!plane)
		return NULL;
	plane->mp = mp;
	plane->port = port;
	plane->index = index;
	plane->weight = MPNIC_MAX_WEIGHT;
	plane->state = MPNIC_STATE_DOWN;
	plane->reason = MPNIC_REASON_NO_PLANE;
	seqlock_init(&plane->address_lock);
	return plane;
}

/* Cannot fail. The data path sees the plane after the next refresh. */
void mpnic_plane_attach(struct mpnic_plane *plane)
{
	struct mpnic *mp = plane->mp;
	int cpu;

	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(mp->stats, cpu)->plane[plane->index], 0,
		       sizeof(mp->stats->plane[0]));
	netdev_hold(plane->port, &plane->tracker, GFP_KERNEL);
	mpnic_device_take_identity(mp, plane->port);
	rcu_assign_pointer(mp->planes[plane->index], plane);
	mpnic_socket_add_plane(plane);
	mpnic_hello_changed(mp);
}

static void plane_free(struct rcu_head *rcu)
{
	struct mpnic_plane *plane = container_of(rcu, struct mpnic_plane, rcu);

	netdev_put(plane->port, &plane->tracker);
	kfree(plane);
}

void mpnic_plane_detach(struct mpnic_plane *plane)
{
	struct mpnic *mp = plane->mp;

	mpnic_socket_del_plane(plane);
	RCU_INIT_POINTER(mp->planes[plane->index], NULL);
	mpnic_hello_changed(mp);
	plane->state = MPNIC_STATE_DOWN;
	plane->reason = MPNIC_REASON_NO_PLANE;
	mpnic_event_plane(plane);
	call_rcu(&plane->rcu, plane_free);
}

void mpnic_plane_addresses(const struct mpnic_plane *plane,
			   struct mpnic_addresses *addresses)
{
	unsigned int seq;

	do {
		seq = read_seqbegin(&plane->address_lock);
		*addresses = plane->addresses;
	} while (read_seqretry(&plane->address_lock, seq));
}

static bool has_carrier(const struct mpnic_plane *plane)
{
	return plane && netif_running(plane->port) &&
	       netif_carrier_ok(plane->port);
}

bool mpnic_plane_has_carrier(const struct mpnic *mp, unsigned int index)
{
	return has_carrier(rcu_dereference_rtnl(mp->planes[index]));
}

static u32 carriers(const struct mpnic *mp, u32 planes)
{
	u32 carrier = 0;

	mpnic_for_each_bit(index, planes)
		if (mpnic_plane_has_carrier(mp, index))
			carrier |= BIT(index);
	return carrier;
}

static void mpnic_view_commit(struct mpnic *mp)
{
	lockdep_assert_held(&mp->view_lock);
	/* Pairs with the acquire in mpnic_paths_follow_view(). */
	smp_store_release(&mp->view.generation, mp->view.generation + 1);
}

void mpnic_planes_poll_carrier(struct mpnic *mp)
{
	struct mpnic_view *view = &mp->view;

	if (likely(carriers(mp, READ_ONCE(view->present)) ==
		   READ_ONCE(view->carrier)))
		return;
	spin_lock(&mp->view_lock);
	WRITE_ONCE(view->carrier, carriers(mp, view->present));
	mpnic_view_commit(mp);
	spin_unlock(&mp->view_lock);
	mod_delayed_work(system_percpu_wq, &mp->plane_work, 0);
}

/* Returns when the plane needs looking at again, or KTIME_MAX. */
static ktime_t refresh_plane(struct mpnic_plane *plane, ktime_t now)
{
	struct mpnic_addresses addresses;
	ktime_t next = KTIME_MAX;

	if (mpnic_port_addresses(plane->port, &addresses) && has_carrier(plane))
		next = now + TENTATIVE_POLL_NS;
	if (memcmp(&addresses, &plane->addresses, sizeof(addresses))) {
		write_seqlock_bh(&plane->address_lock);
		plane->addresses = addresses;
		write_sequnlock_bh(&plane->address_lock);
		mpnic_hello_changed(plane->mp);
	}

	if (now >= plane->lease_until) {
		plane->lease_until = 0;
		plane->hold_until = 0;
		plane->weight = MPNIC_MAX_WEIGHT;
	}
	if (now >= plane->hold_until)
		plane->hold_until = 0;
	return min3(next, plane->lease_until ?: next, plane->hold_until ?: next);
}

static void add_to_view(struct mpnic_view *view, const struct mpnic_plane *plane)
{
	u32 needed = plane->mp->dev->mtu + MPNIC_OVERHEAD;
	u32 bit = BIT(plane->index);

	view->present |= bit;
	view->narrow |= plane->port->mtu < needed ? bit : 0;
	view->drained |= plane->drained ? bit : 0;
	view->held |= plane->hold_until ? bit : 0;
	view->spare |= plane->weight ? 0 : bit;
	view->weight[plane->index] = plane->weight;
	view->kinds[plane->index] = mpnic_kinds(&plane->addresses);
}

/* A reader that sees a mix of old and new looks again, as the generation
 * moves last.
 */
static void publish(struct mpnic *mp, struct mpnic_view *view)
{
	struct mpnic_view *own = &mp->view;

	spin_lock_bh(&mp->view_lock);
	view->generation = own->generation;
	view->carrier = carriers(mp, view->present);
	if (memcmp(view, own, sizeof(*view))) {
		for (int i = 0; i < MPNIC_MAX_PLANES; i++) {
			WRITE_ONCE(own->weight[i], view->weight[i]);
			WRITE_ONCE(own->kinds[i], view->kinds[i]);
		}
		WRITE_ONCE(own->mtu, view->mtu);
		WRITE_ONCE(own->present, view->present);
		WRITE_ONCE(own->carrier, view->carrier);
		WRITE_ONCE(own->narrow, view->narrow);
		WRITE_ONCE(own->drained, view->drained);
		WRITE_ONCE(own->held, view->held);
		WRITE_ONCE(own->spare, view->spare);
		mpnic_view_commit(mp);
	}
	spin_unlock_bh(&mp->view_lock);
}

static void announce(struct mpnic_plane *plane, const struct mpnic_view *view)
{
	enum mpnic_reason reason = MPNIC_REASON_NONE;
	u32 bit = BIT(plane->index);

	if (view->drained & bit)
		reason = MPNIC_REASON_DRAIN;
	else if (!(view->carrier & bit))
		reason = MPNIC_REASON_CARRIER;
	else if (view->held & bit)
		reason = MPNIC_REASON_HELD;
	else if (!view->kinds[plane->index])
		reason = MPNIC_REASON_NO_ADDRESS;
	else if (view->narrow & bit)
		reason = MPNIC_REASON_MTU;
	if (reason == plane->reason)
		return;
	plane->reason = reason;
	plane->state = mpnic_state_for(reason);
	mpnic_event_plane(plane);
}

/* Brings the view, the device and user space up to date with the planes. */
void mpnic_planes_refresh(struct mpnic *mp)
{
	ktime_t now = ktime_get(), next = KTIME_MAX;
	struct mpnic_view view = { .mtu = mp->dev->mtu };
	unsigned int port_mtu = ETH_MAX_MTU;
	struct mpnic_plane *plane;

	ASSERT_RTNL();
	mpnic_for_each_plane(plane, mp) {
		next = min(next, refresh_plane(plane, now));
		port_mtu = min(port_mtu, plane->port->mtu);
		add_to_view(&view, plane);
	}
	publish(mp, &view);
	mpnic_for_each_plane(plane, mp)
		announce(plane, &view);

	mp->dev->max_mtu = max(port_mtu, mp->dev->mtu + MPNIC_OVERHEAD) -
			   MPNIC_OVERHEAD;
	if (view.carrier)
		netif_carrier_on(mp->dev);
	else
		netif_carrier_off(mp->dev);
	/* Work that is already due must not be put off. */
	if (next != KTIME_MAX)
		queue_delayed_work(system_percpu_wq, &mp->plane_work,
				   min_t(u64, nsecs_to_jiffies(next - now) + 1,
					 HZ / 10));
}

void mpnic_planes_work(struct work_struct *work)
{
	struct mpnic *mp = container_of(to_delayed_work(work), struct mpnic,
					plane_work);

	/* This work is cancelled under RTNL. */
	if (!rtnl_trylock()) {
		queue_delayed_work(system_percpu_wq, &mp->plane_work, 1);
		return;
	}
	mpnic_planes_refresh(mp);
	rtnl_unlock();
}
