// SPDX-License-Identifier: GPL-2.0
/* Which of the peer's ports a path leads to.
 *
 * That is the port with our own port's number, unless another is heard on the link
 * instead. A port that is cabled straight to a third host takes any address of the peer
 * that the routes lead to, and may rightly have none.
 */
#include "path/aim.h"
#include "path/probe.h"

/* A path that faces the same address has nothing to prove again. */
static void turn(const struct mpnic_paths *paths, struct mpnic_path *path, unsigned int far_plane,
		 enum mpnic_kind kind)
{
	if (!ipv6_addr_equal(mpnic_path_address(paths, path),
			     &mpnic_paths_far_port(paths, far_plane)->of[kind])) {
		mpnic_path_restart(path);
		WRITE_ONCE(path->proven, false);
		path->greeted = false;
	}
	WRITE_ONCE(path->far_plane, far_plane);
	WRITE_ONCE(path->kind, kind);
}

bool mpnic_path_is_failing(const struct mpnic_path *path)
{
	return path->fault || path->state == MPNIC_STATE_DOWN ||
	       (path->check.next_at && path->check.rounds > MPNIC_QUICK_ROUNDS);
}

/* It works, by a switch of another plane or by cables that cross. A peer's only path may
 * be a host's last direct cable.
 */
bool mpnic_path_is_crossed(const struct mpnic_paths *paths, const struct mpnic_path *path)
{
	return path->far_plane != path->plane && path->trusted && !path->fault &&
	       hweight32(paths->usable) > 1 && !mpnic_is_direct(paths->underlay, path->plane);
}

static u32 far_ports_up(const struct mpnic_paths *paths)
{
	return paths->hearsay.present & paths->hearsay.carrier;
}

/* The peer's ports that our other paths serve. */
static u32 far_ports_taken(const struct mpnic_paths *paths, const struct mpnic_path *path)
{
	const struct mpnic_path *other;
	u32 planes = 0;

	mpnic_for_each_path(other, paths, paths->planes & ~BIT(path->plane))
		if (!other->forwarded && !mpnic_path_is_failing(other))
			planes |= BIT(other->far_plane);
	return planes;
}

/* The peer's other ports that a failing path may try. Those that are taken are left alone:
 * where all ports share a segment, taking one would hide a dead port.
 */
u32 mpnic_path_candidates(const struct mpnic_paths *paths, const struct mpnic_path *path)
{
	u32 planes = (path->hears & ~far_ports_taken(paths, path)) | BIT(path->plane);

	return path->forwarded ? 0 : planes & far_ports_up(paths) & ~BIT(path->far_plane);
}

/* A route without a gateway would end at the host that the port is cabled to. */
static bool is_forwarded(const struct mpnic_paths *paths, const struct mpnic_path *path,
			 unsigned int far_plane, enum mpnic_kind kind)
{
	return kind != MPNIC_KIND_LINK_LOCAL && far_ports_up(paths) & BIT(far_plane) &&
	       mpnic_route_find(paths->underlay, path->plane,
				&mpnic_paths_far_port(paths, far_plane)->of[kind]) ==
	       MPNIC_ROUTE_GATEWAY;
}

static bool aim_beyond(struct mpnic_paths *paths, struct mpnic_path *path)
{
	if (is_forwarded(paths, path, path->far_plane, path->kind))
		return true;
	mpnic_for_each_bit(far_plane, paths->hearsay.present) {
		mpnic_for_each_bit(kind, mpnic_kinds(mpnic_paths_far_port(paths, far_plane))) {
			if (is_forwarded(paths, path, far_plane, kind)) {
				turn(paths, path, far_plane, kind);
				return true;
			}
		}
	}
	WRITE_ONCE(path->proven, false);
	path->greeted = false;
	return false;
}

/* Returns false if the port leads elsewhere, and no route through it to the peer. */
bool mpnic_path_aim(struct mpnic_paths *paths, struct mpnic_path *path)
{
	bool direct = mpnic_is_direct(paths->underlay, path->plane);
	u32 heard = 0;

	path->forwarded = direct && mpnic_neighbour(paths->underlay, path->plane) != paths->node;
	if (path->forwarded)
		return aim_beyond(paths, path);

	/* The cables no longer cross. */
	if (!direct && path->fault && far_ports_taken(paths, path) & BIT(path->far_plane))
		turn(paths, path, path->plane, path->kind);
	/* No probe goes to a port that is down, so none would find the right one. */
	if (!(far_ports_up(paths) & BIT(path->far_plane)))
		heard = path->hears & mpnic_path_candidates(paths, path);
	else if (direct && !(path->hears & BIT(path->far_plane)))
		heard = path->hears & far_ports_up(paths);
	if (heard)
		turn(paths, path, __ffs(heard), path->kind);
	/* A neighbour's link-local address does not depend on a routing daemon. */
	if (direct && !path->proven && !path->check.next_at &&
	    mpnic_common_kinds(paths, path) & BIT(MPNIC_KIND_LINK_LOCAL))
		turn(paths, path, path->far_plane, MPNIC_KIND_LINK_LOCAL);
	return true;
}

/* Gives the path that a packet came by, of a peer without a session, somewhere to knock. */
void mpnic_path_guess(struct mpnic_paths *paths, const struct mpnic_origin *from,
		      unsigned int far_plane)
{
	enum mpnic_kind kind = mpnic_kind_of(&from->address);
	struct mpnic_path *path = paths->of[from->plane];
	struct mpnic_remote *remote;
	u8 known;

	if (far_plane == path->plane || mpnic_is_direct(paths->underlay, path->plane) ||
	    (from->on_link && !(path->hears & BIT(path->far_plane)) &&
	     mpnic_route_find(paths->underlay, path->plane, &from->address)))
		turn(paths, path, far_plane, path->kind);
	known = mpnic_kinds(mpnic_path_addresses(paths, path));
	if ((far_plane != path->far_plane && known & BIT(kind)) ||
	    mpnic_paths_is_source(paths, path->far_plane, &from->address))
		return;
	/* A broadcast comes in both IP versions, and we may be unable to answer one. */
	if (known && !mpnic_route_find(paths->underlay, path->plane, &from->address))
		return;
	remote = mpnic_remote_copy(paths, path->far_plane + 1);
	if (!remote)
		return;
	remote->ports[path->far_plane].of[kind] = from->address;
	mpnic_paths_set_remote(paths, remote);
	WRITE_ONCE(path->kind, kind);
	WRITE_ONCE(path->proven, false);
	path->greeted = false;
	path->trusted = false;
}

/* A ping or a pong of the session has come from the peer's port @far_plane. */
void mpnic_path_probed(struct mpnic_paths *paths, const struct mpnic_origin *from,
		       unsigned int far_plane, ktime_t now)
{
	struct mpnic_path *path = paths->of[from->plane];
	bool news;

	mpnic_underlay_hear(paths->underlay, from, paths->node, 0);
	if (!path)
		return;
	news = !(path->hears & BIT(far_plane));
	path->hears |= BIT(far_plane);
	if (likely(far_plane == path->far_plane) || !from->on_link)
		return;
	/* Planes that agree are the first choice. */
	if (far_plane == path->plane)
		turn(paths, path, far_plane, path->kind);
	if (news || far_plane == path->plane)
		mpnic_paths_judge(paths, now);
}

/* The path by which to answer a packet from the peer's port @far_plane; or NULL. It is that
 * of the port that the packet came to, unless ARP has drawn it to another of one segment.
 */
struct mpnic_path *mpnic_path_facing(const struct mpnic_paths *paths,
				     const struct mpnic_origin *from, unsigned int far_plane)
{
	u32 planes = mpnic_paths_planes(paths);
	struct mpnic_path *here = planes & BIT(from->plane) ? paths->of[from->plane] : NULL;
	struct mpnic_path *same = planes & BIT(far_plane) ? paths->of[far_plane] : NULL;

	if (!here)
		return same;
	if (likely(mpnic_paths_is_source(paths, READ_ONCE(here->far_plane), &from->address)) ||
	    mpnic_is_direct(paths->underlay, from->plane))
		return here;
	/* A link-local address means nothing on another port. */
	if (same && READ_ONCE(same->far_plane) == far_plane &&
	    mpnic_kind_of(&from->address) != MPNIC_KIND_LINK_LOCAL)
		return same;
	return here;
}
