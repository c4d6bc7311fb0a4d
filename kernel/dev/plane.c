// SPDX-License-Identifier: GPL-2.0
/* A device's planes, and the view of them that the data path reads. */
#include "dev/plane.h"
#include "dev/port.h"
#include "dev/socket.h"
#include "discovery/handshake.h"

/* No notifier tells when duplicate address detection has ended. */
#define TENTATIVE_POLL_NS	(50 * NSEC_PER_MSEC)

struct mpnic_plane *mpnic_plane_alloc(struct mpnic *mp, struct net_device *port,
				      unsigned int index)
{
	struct mpnic_plane *plane = kzalloc(sizeof(*plane), GFP_KERNEL);

	if (!plane)
		return NULL;
	plane->mp = mp;
	plane->port.dev = port;
	plane->index = index;
	plane->weight = MPNIC_MAX_WEIGHT;
	plane->reason = MPNIC_REASON_NO_PLANE;
	spin_lock_init(&plane->stranger_lock);
	seqlock_init(&plane->port.address_lock);
	return plane;
}

static void addresses_changed(struct mpnic *mp)
{
	/* Pairs with the acquire in output.c's lookup(). */
	smp_store_release(&mp->underlay.address_generation, mp->underlay.address_generation + 1);
	mpnic_identity_changed(&mp->directory.identity);
}

/* Cannot fail. The data path sees the plane after the next refresh. */
void mpnic_plane_attach(struct mpnic_plane *plane)
{
	struct mpnic *mp = plane->mp;
	int cpu;

	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(mp->underlay.stats, cpu)->plane[plane->index], 0,
		       sizeof_field(struct mpnic_stats, plane[0]));
	netdev_hold(plane->port.dev, &plane->tracker, GFP_KERNEL);
	mpnic_device_take_identity(mp, plane->port.dev);
	plane->speed = mpnic_port_speed(plane->port.dev);
	mutex_lock(&mpnic_mutex);
	rcu_assign_pointer(mp->underlay.ports[plane->index], &plane->port);
	mutex_unlock(&mpnic_mutex);
	mpnic_socket_add_plane(plane);
	addresses_changed(mp);
}

static void plane_free(struct rcu_head *rcu)
{
	struct mpnic_plane *plane = container_of(rcu, struct mpnic_plane, rcu);

	netdev_put(plane->port.dev, &plane->tracker);
	kfree(plane);
}

void mpnic_plane_detach(struct mpnic_plane *plane)
{
	struct mpnic *mp = plane->mp;

	mpnic_socket_del_plane(plane);
	mutex_lock(&mpnic_mutex);
	RCU_INIT_POINTER(mp->underlay.ports[plane->index], NULL);
	mutex_unlock(&mpnic_mutex);
	addresses_changed(mp);
	plane->reason = MPNIC_REASON_NO_PLANE;
	mp->plane_changed(plane);
	call_rcu(&plane->rcu, plane_free);
}

/* Returns when the plane needs looking at again, or KTIME_MAX. */
static ktime_t refresh_plane(struct mpnic_plane *plane, ktime_t now)
{
	struct mpnic_addresses addresses;
	ktime_t next = KTIME_MAX;
	bool tentative;

	tentative = mpnic_port_addresses(plane->port.dev, &addresses);
	plane->unnumbered = !(mpnic_kinds(&addresses) & MPNIC_ROUTABLE_KINDS);
	if (plane->unnumbered)
		tentative |= mpnic_port_borrow(plane->port.dev, &addresses);
	if (tentative && mpnic_port_has_carrier(&plane->port))
		next = now + TENTATIVE_POLL_NS;
	if (memcmp(&addresses, &plane->port.addresses, sizeof(addresses))) {
		write_seqlock_bh(&plane->port.address_lock);
		plane->port.addresses = addresses;
		write_sequnlock_bh(&plane->port.address_lock);
		addresses_changed(plane->mp);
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
	u32 needed = plane->mp->underlay.dev->mtu + MPNIC_OVERHEAD;
	u32 bit = BIT(plane->index);

	view->speed = max(view->speed, plane->speed);
	view->present |= bit;
	view->narrow |= plane->port.dev->mtu < needed ? bit : 0;
	view->drained |= plane->drained ? bit : 0;
	view->held |= plane->hold_until ? bit : 0;
	view->spare |= plane->weight ? 0 : bit;
	view->unnumbered |= plane->unnumbered ? bit : 0;
	view->weight[plane->index] = plane->weight;
	view->kinds[plane->index] = mpnic_kinds(&plane->port.addresses);
}

enum mpnic_reason mpnic_plane_reason(const struct mpnic_plane *plane)
{
	const struct mpnic_view *view = &plane->mp->underlay.view;
	u32 bit = BIT(plane->index);

	if (READ_ONCE(view->drained) & bit)
		return MPNIC_REASON_DRAIN;
	if (!(READ_ONCE(view->carrier) & bit))
		return MPNIC_REASON_CARRIER;
	if (READ_ONCE(view->held) & bit)
		return MPNIC_REASON_HELD;
	if (!READ_ONCE(view->kinds[plane->index]))
		return MPNIC_REASON_NO_ADDRESS;
	return READ_ONCE(view->narrow) & bit ? MPNIC_REASON_MTU : MPNIC_REASON_NONE;
}

static void announce(struct mpnic_plane *plane)
{
	enum mpnic_reason reason = mpnic_plane_reason(plane);

	if (reason == plane->reason)
		return;
	plane->reason = reason;
	plane->mp->plane_changed(plane);
}

/* Tells each link that has just become usable who is here. */
static void greet(struct mpnic *mp, const struct mpnic_view *view)
{
	struct sk_buff_head out;
	u32 ready = 0;

	mpnic_for_each_bit(plane, mp->running ? view->carrier : 0)
		ready |= view->kinds[plane] ? BIT(plane) : 0;
	mpnic_output_begin(&out);
	mpnic_handshake_solicit(&mp->directory, ready & ~mp->greeted, MPNIC_GREETING, &out);
	mpnic_output_end(&mp->underlay, &out);
	mp->greeted = ready;
}

/* Brings the view, the device and user space up to date with the planes. */
void mpnic_planes_refresh(struct mpnic *mp)
{
	ktime_t now = ktime_get(), next = KTIME_MAX;
	struct mpnic_view view = { .mtu = mp->underlay.dev->mtu };
	unsigned int port_mtu = ETH_MAX_MTU;
	struct mpnic_plane *plane;

	ASSERT_RTNL();
	mutex_lock(&mpnic_mutex);
	mpnic_for_each_plane(plane, mp) {
		next = min(next, refresh_plane(plane, now));
		port_mtu = min(port_mtu, plane->port.dev->mtu);
		add_to_view(&view, plane);
	}
	local_bh_disable();
	rcu_read_lock();
	mpnic_underlay_publish(&mp->underlay, &view);
	rcu_read_unlock();
	local_bh_enable();
	mpnic_for_each_plane(plane, mp)
		announce(plane);
	mutex_unlock(&mpnic_mutex);
	mpnic_socket_follow_vrfs(mp->socket);
	greet(mp, &view);

	mp->underlay.dev->max_mtu = max(port_mtu, mp->underlay.dev->mtu + MPNIC_OVERHEAD) -
			   MPNIC_OVERHEAD;
	if (view.carrier)
		netif_carrier_on(mp->underlay.dev);
	else
		netif_carrier_off(mp->underlay.dev);
	/* Work that is already due must not be put off. */
	if (next != KTIME_MAX)
		queue_delayed_work(system_percpu_wq, &mp->underlay.work,
				   min_t(u64, nsecs_to_jiffies(next - now) + 1,
					 HZ / 10));
}

void mpnic_planes_work(struct work_struct *work)
{
	struct mpnic *mp = container_of(to_delayed_work(work), struct mpnic, underlay.work);
	struct mpnic_plane *plane;

	/* This work is cancelled under RTNL. */
	if (!rtnl_trylock()) {
		queue_delayed_work(system_percpu_wq, &mp->underlay.work, 1);
		return;
	}
	if (mp->speeds_stale)
		mpnic_for_each_plane(plane, mp)
			WRITE_ONCE(plane->speed, mpnic_port_speed(plane->port.dev));
	mp->speeds_stale = false;
	mpnic_planes_refresh(mp);
	rtnl_unlock();
}
