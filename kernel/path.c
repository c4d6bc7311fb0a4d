// SPDX-License-Identifier: GPL-2.0
/* The state of each path, from both hosts' planes and the path's own record.
 *
 * An overdue ack makes a path suspect, which only steers new data away and is
 * told to no one. Isolation takes a run of failed probes (probe.c) or lasting
 * loss, so a late or slow plane does not flap.
 */
#include "balance.h"
#include "event.h"
#include "peer.h"
#include "probe.h"
#include "repair.h"

#define PPM		1000000
/* Loss is averaged over about this many segments. */
#define LOSS_SPAN	128
#define HEAVY_LOSS_PPM	100000
/* One lost burst is no reason to isolate, however long it was. */
#define LOSSY_ROUNDS	12

static u32 max_frame(const struct mpnic_peer *peer)
{
	u32 mtu = READ_ONCE(peer->mp->view.mtu);

	return min_not_zero(mtu, peer->mtu) + VLAN_ETH_HLEN;
}

/* Forgets what was learned of the way; the path must prove itself again. */
void mpnic_path_restart(struct mpnic_peer *peer, struct mpnic_path *path)
{
	mpnic_window_reset(&path->window, max_frame(peer));
	path->check.next_at = 0;
	path->fault = MPNIC_REASON_NONE;
	path->trusted = false;
	path->suspect = false;
	path->loss_ppm = 0;
}

/* Needs both of the peer's locks. */
struct mpnic_path *mpnic_path_get(struct mpnic_peer *peer, unsigned int plane)
{
	struct mpnic_path *path = peer->paths[plane];

	if (path)
		return path;
	path = kzalloc(sizeof(*path), GFP_ATOMIC | __GFP_NOWARN);
	if (!path)
		return NULL;
	INIT_LIST_HEAD(&path->sent);
	path->plane = plane;
	path->source_port = mpnic_roll_port();
	path->state = MPNIC_STATE_PROBING;
	mpnic_path_restart(peer, path);

	peer->paths[plane] = path;
	peer->planes |= BIT(plane);
	return path;
}

/* What rules the path out whatever probes would find. */
static enum mpnic_reason find_bar(const struct mpnic_peer *peer,
				  const struct mpnic_path *path)
{
	const struct mpnic_view *view = &peer->mp->view;
	u8 kinds = mpnic_kinds(&path->addresses);
	u32 bit = BIT(path->plane);

	if (!(READ_ONCE(view->present) & peer->remote_planes & bit))
		return MPNIC_REASON_NO_PLANE;
	if (READ_ONCE(view->drained) & bit)
		return MPNIC_REASON_DRAIN;
	if (!(READ_ONCE(view->carrier) & bit))
		return MPNIC_REASON_CARRIER;
	if (peer->remote_drained & bit)
		return MPNIC_REASON_PEER_DRAIN;
	if (!(peer->remote_carrier & bit))
		return MPNIC_REASON_PEER_CARRIER;
	if (!(READ_ONCE(view->kinds[path->plane]) & kinds))
		return MPNIC_REASON_NO_ADDRESS;
	return MPNIC_REASON_NONE;
}

static enum mpnic_reason find_reason(const struct mpnic_peer *peer,
				     const struct mpnic_path *path)
{
	if (READ_ONCE(peer->mp->view.narrow) & BIT(path->plane))
		return MPNIC_REASON_MTU;
	if (path->fault)
		return path->fault;
	if (READ_ONCE(peer->mp->view.held) & BIT(path->plane))
		return MPNIC_REASON_HELD;
	if (peer->remote_held & BIT(path->plane))
		return MPNIC_REASON_PEER_HELD;
	return MPNIC_REASON_NONE;
}

static void announce(struct mpnic_peer *peer, struct mpnic_path *path,
		     enum mpnic_reason reason, ktime_t now)
{
	enum mpnic_direction direction = MPNIC_DIRECTION_NONE;
	enum mpnic_state state = mpnic_state_for(reason);

	if (state == MPNIC_STATE_UP && !path->trusted)
		state = MPNIC_STATE_PROBING;
	if (path->fault)
		direction |= MPNIC_DIRECTION_TX;
	if (peer->remote_failed & BIT(path->plane))
		direction |= MPNIC_DIRECTION_RX;
	if (state == path->state && reason == path->reason &&
	    direction == path->direction)
		return;

	if (state != path->state) {
		/* The first proof is no change that an operator cares about. */
		if (path->changed_at || state != MPNIC_STATE_UP)
			path->changes++;
		path->changed_at = now;
		if (state == MPNIC_STATE_ISOLATED)
			mpnic_plane_count(peer->mp, path->plane,
					  MPNIC_PLANE_STAT(ISOLATIONS));
	}
	path->state = state;
	path->reason = reason;
	path->direction = direction;
	mpnic_event_path(peer, path);
}

/* From the first choice for data to the last. */
enum rank { RANK_GOOD, RANK_SPARE, RANK_DOUBTFUL, RANK_NONE, RANKS };

static enum rank judge(struct mpnic_peer *peer, struct mpnic_path *path,
		       ktime_t now)
{
	const struct mpnic_view *view = &peer->mp->view;
	enum mpnic_reason bar = find_bar(peer, path);
	u8 kinds;

	path->window.segment = peer->max_frame;
	path->window.size = max(path->window.size, peer->max_frame);
	path->weight = max_t(u16, READ_ONCE(view->weight[path->plane]), 1);
	if (bar) {
		if (path->reason != bar || path->fault || path->trusted)
			mpnic_path_restart(peer, path);
		announce(peer, path, bar, now);
		/* A drained plane still delivers what it has. */
		if (path->state != MPNIC_STATE_DRAINED)
			mpnic_repair_evacuate(peer, path);
		return RANK_NONE;
	}

	kinds = READ_ONCE(view->kinds[path->plane]) &
		mpnic_kinds(&path->addresses);
	if (kinds && !(kinds & BIT(path->kind))) {
		path->kind = __ffs(kinds);
		path->proven = false;
		path->trusted = false;
	}

	announce(peer, path, find_reason(peer, path), now);
	if (!path->trusted || path->fault || path->suspect)
		mpnic_check_start(peer, path, now, now);
	if (path->fault)
		return path->fault == MPNIC_REASON_LOSS ||
		       path->fault == MPNIC_REASON_MTU ?
		       RANK_DOUBTFUL : RANK_NONE;
	if (!path->trusted)
		return RANK_NONE;
	if (path->suspect || path->reason == MPNIC_REASON_MTU)
		return RANK_DOUBTFUL;
	if (path->reason || READ_ONCE(view->spare) & BIT(path->plane))
		return RANK_SPARE;
	return RANK_GOOD;
}

/* Call after any change to what the states depend on. */
void mpnic_paths_judge(struct mpnic_peer *peer, ktime_t now)
{
	u32 ranked[RANKS] = {}, failed = 0;
	struct mpnic_path *path;

	lockdep_assert_held(&peer->lock);
	peer->max_frame = max_frame(peer);
	if (!peer->remote_session)
		return;

	mpnic_for_each_path(path, peer, peer->planes) {
		ranked[judge(peer, path, now)] |= BIT(path->plane);
		if (path->fault)
			failed |= BIT(path->plane);
	}
	WRITE_ONCE(peer->good, ranked[RANK_GOOD] ?: ranked[RANK_SPARE]);
	WRITE_ONCE(peer->choices, peer->good ?: ranked[RANK_DOUBTFUL]);
	peer->usable = peer->planes & ~ranked[RANK_NONE];
	mpnic_balance_survey(peer, now);
	if (failed != peer->failed) {
		WRITE_ONCE(peer->failed, failed);
		mpnic_probe_tell(peer, now);
	}
	if (mpnic_peer_is_active(peer, now))
		mpnic_probe_watch(peer);
}

void mpnic_paths_follow_view(struct mpnic_peer *peer, ktime_t now)
{
	/* Pairs with the release in mpnic_view_commit(). */
	u32 generation = smp_load_acquire(&peer->mp->view.generation);

	if (likely(generation == peer->view_generation))
		return;
	peer->view_generation = generation;
	mpnic_paths_judge(peer, now);
	mpnic_probe_tell(peer, now);
}

/* Takes the peer's word on its planes, from a packet stamped @stamp. */
void mpnic_paths_hear(struct mpnic_peer *peer,
		      const struct mpnic_wire_view *view, u32 stamp,
		      ktime_t now)
{
	bool overtaken = peer->heard_at && mpnic_before(stamp, peer->view_stamp) &&
			 now - peer->heard_at < MPNIC_GIVE_UP_NS;
	u32 newly_failed = ntohl(view->failed) & ~peer->remote_failed;
	struct mpnic_path *path;

	peer->heard_at = now;
	if (overtaken)
		return;
	peer->view_stamp = stamp;
	if (likely(peer->remote_carrier == ntohl(view->carrier) &&
		   peer->remote_drained == ntohl(view->drained) &&
		   peer->remote_held == ntohl(view->held) &&
		   peer->remote_failed == ntohl(view->failed)))
		return;

	peer->remote_carrier = ntohl(view->carrier);
	peer->remote_drained = ntohl(view->drained);
	peer->remote_held = ntohl(view->held);
	peer->remote_failed = ntohl(view->failed);
	mpnic_paths_judge(peer, now);

	/* Whatever broke the peer's direction may have broken ours. */
	mpnic_for_each_path(path, peer, newly_failed & peer->good)
		mpnic_check_insist(peer, path, now);
}

/* Needs no lock. */
void mpnic_paths_describe(const struct mpnic_peer *peer,
			  struct mpnic_wire_view *view)
{
	const struct mpnic_view *own = &peer->mp->view;

	view->carrier = htonl(READ_ONCE(own->carrier));
	view->drained = htonl(READ_ONCE(own->drained));
	view->held = htonl(READ_ONCE(own->held) | READ_ONCE(own->spare));
	view->failed = htonl(READ_ONCE(peer->failed));
}

/* Takes another route by chance. It may be dead, so the last good path stays. */
void mpnic_path_reroute(const struct mpnic_peer *peer, struct mpnic_path *path)
{
	if (peer->good & ~BIT(path->plane))
		path->source_port = mpnic_roll_port();
}

void mpnic_path_delivered(struct mpnic_path *path, u32 segs, u32 frame_len)
{
	path->largest_acked = max(path->largest_acked, frame_len);
	path->loss_ppm -= DIV_ROUND_UP(path->loss_ppm * segs, LOSS_SPAN);
}

/* Loss that a closed window did not cure, and that another path lacks. */
static bool loses_heavily(const struct mpnic_peer *peer,
			  const struct mpnic_path *path)
{
	const struct mpnic_path *other;

	if (path->loss_ppm < HEAVY_LOSS_PPM || path->lossy_rounds < LOSSY_ROUNDS ||
	    path->window.size > 2 * path->window.segment)
		return false;
	mpnic_for_each_path(other, peer, peer->good & ~BIT(path->plane))
		if (other->loss_ppm < path->loss_ppm / 8)
			return true;
	return false;
}

void mpnic_path_lost(struct mpnic_peer *peer, struct mpnic_path *path,
		     u32 segs, u32 frame_len, ktime_t sent_at, ktime_t now)
{
	if (path->loss_ppm < HEAVY_LOSS_PPM / 4)
		path->lossy_rounds = 0;
	/* Timeouts in a row are more likely a stalled peer. */
	if (sent_at >= path->window.cut_at && peer->tx.backoff <= 1 &&
	    path->lossy_rounds < LOSSY_ROUNDS)
		path->lossy_rounds++;
	mpnic_window_lost(&path->window, sent_at, now);

	path->lost += segs;
	mpnic_plane_add(peer->mp, path->plane, MPNIC_PLANE_STAT(TX_LOST), segs);
	/* Loss that recurs may be one spine's, which another port avoids. */
	if (path->loss_ppm > PPM / LOSS_SPAN / 2 && !path->suspect &&
	    sent_at >= path->cleared_at)
		mpnic_path_reroute(peer, path);
	path->loss_ppm += (PPM - path->loss_ppm) * segs / LOSS_SPAN;

	/* Small frames that pass would hide an MTU that has shrunk. */
	if (frame_len > max_t(u32, path->largest_acked, IPV6_MIN_MTU))
		mpnic_check_insist(peer, path, now);
	path->largest_acked = 0;
}

/* A cell sent at @sent_at is missing, and nothing has overtaken it. */
void mpnic_path_overdue(struct mpnic_peer *peer, struct mpnic_path *path,
			ktime_t sent_at, ktime_t now)
{
	path->overdue_stamp = mpnic_stamp(sent_at);
	if (path->suspect || path->fault || !path->trusted ||
	    sent_at < path->cleared_at)
		return;
	path->undo_loss_ppm = path->loss_ppm;
	path->undo_size = path->window.size;
	path->suspect = true;
	/* Most cells are only late: give the echo time before probing. */
	mpnic_check_start(peer, path, now + mpnic_check_interval(path), now);
	mpnic_paths_judge(peer, now);
}

/* The peer has confirmed a newer cell on the path. */
void mpnic_path_echoed(struct mpnic_peer *peer, struct mpnic_path *path,
		       ktime_t now)
{
	if (unlikely(path->suspect) && !path->fault) {
		if (path->undo_size &&
		    !mpnic_before(path->overdue_stamp, path->echo_stamp)) {
			path->loss_ppm = path->undo_loss_ppm;
			path->window.size = path->undo_size;
		}
		path->undo_size = 0;
		if (path->check.insist && path->check.rounds > 1)
			return;
		if (!path->check.insist)
			path->check.next_at = 0;
		path->suspect = false;
		mpnic_paths_judge(peer, now);
	}

	if (unlikely(path->loss_ppm) && !path->fault &&
	    loses_heavily(peer, path)) {
		path->fault = MPNIC_REASON_LOSS;
		mpnic_paths_judge(peer, now);
	}
}
