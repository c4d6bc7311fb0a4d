// SPDX-License-Identifier: GPL-2.0
/* Makes and ends a peer's paths, and keeps its addresses. */
#include <linux/slab.h>

#include "path/packet.h"

/* All zeroes if the peer has no such port. */
const struct mpnic_addresses *mpnic_paths_far_port(const struct mpnic_paths *paths,
						   unsigned int far_plane)
{
	const struct mpnic_remote *remote = rcu_dereference(paths->remote);
	static const struct mpnic_addresses none;

	return likely(remote && far_plane < remote->count) ? &remote->ports[far_plane] : &none;
}

bool mpnic_paths_is_source(const struct mpnic_paths *paths, unsigned int far_plane,
			   const struct in6_addr *address)
{
	const struct mpnic_addresses *port = mpnic_paths_far_port(paths, far_plane);

	return ipv6_addr_equal(&port->of[mpnic_kind_of(address)], address) &&
	       !ipv6_addr_any(address);
}

/* The peer's addresses, to be changed and set, with room for @count ports at least. */
struct mpnic_remote *mpnic_remote_copy(const struct mpnic_paths *paths, unsigned int count)
{
	const struct mpnic_remote *old = rcu_dereference(paths->remote);
	struct mpnic_remote *remote;

	if (old)
		count = max(count, old->count);
	remote = kmalloc(struct_size(remote, ports, count), GFP_ATOMIC | __GFP_NOWARN);
	if (!remote)
		return NULL;
	remote->count = count;
	for (unsigned int i = 0; i < count; i++)
		remote->ports[i] = *mpnic_paths_far_port(paths, i);
	return remote;
}

void mpnic_paths_set_remote(struct mpnic_paths *paths, struct mpnic_remote *remote)
{
	remote = rcu_replace_pointer(paths->remote, remote, lockdep_is_held(&paths->lock));
	if (remote)
		kfree_rcu(remote, rcu);
}

/* Forgets what was learned of the way; the path must prove itself again. */
void mpnic_path_restart(struct mpnic_path *path)
{
	WRITE_ONCE(path->epoch, path->epoch + 1);
	WRITE_ONCE(path->sampled_at, 0);
	path->check.next_at = 0;
	path->fault = MPNIC_REASON_NONE;
	path->greeted = false;
	path->trusted = false;
	path->suspect = false;
	path->narrow = false;
	path->loss_ppm = 0;
}

struct mpnic_path *mpnic_path_get(struct mpnic_paths *paths, unsigned int plane)
{
	struct mpnic_path *path = paths->of[plane];

	lockdep_assert_held(&paths->lock);
	if (path)
		return path;
	path = kzalloc(sizeof(*path), GFP_ATOMIC | __GFP_NOWARN);
	if (!path)
		return NULL;
	path->plane = plane;
	path->far_plane = plane;
	path->source_port = mpnic_source_port(paths->port_seed, plane, 0);
	path->state = MPNIC_STATE_PROBING;
	paths->of[plane] = path;
	/* Pairs with the acquire in mpnic_paths_planes(). */
	smp_store_release(&paths->planes, paths->planes | BIT(plane));
	return path;
}

/* @ring is the timer's function, since the peer has more to time than probes. */
void mpnic_paths_init(struct mpnic_paths *paths, struct mpnic_underlay *underlay,
		      enum hrtimer_restart (*ring)(struct hrtimer *timer))
{
	paths->underlay = underlay;
	paths->port_seed = get_random_u16();
	paths->choice.max_frame = READ_ONCE(underlay->view.mtu) + VLAN_ETH_HLEN;
	spin_lock_init(&paths->lock);
	mpnic_alarm_init(&paths->alarm, ring);
}

/* Call once nothing can reach the paths, their timer included. */
void mpnic_paths_destroy(struct mpnic_paths *paths)
{
	struct mpnic_path *path;

	mpnic_for_each_path(path, paths, paths->planes)
		mpnic_route_forget(path);
	mpnic_for_each_path(path, paths, paths->planes)
		kfree(path);
	kfree(rcu_dereference_protected(paths->remote, true));
	kfree(rcu_dereference_protected(paths->session, true));
}
