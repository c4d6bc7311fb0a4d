// SPDX-License-Identifier: GPL-2.0
/* The state of each path, from both hosts' planes and the path's own record.
 *
 * A channel steers round a missing cell by itself. A missing probe makes the path
 * suspect, which steers all channels away and is told to no one. Isolation takes
 * a run of missing probes (probe.c) or lasting loss, so a late plane does not flap.
 */
#include "path/aim.h"
#include "path/probe.h"

#define PPM		1000000
/* Loss is averaged over about this many segments, and decays in so many steps. */
#define LOSS_SPAN	128
#define LOSS_STEP	16
/* Beyond this a path costs more in repairs than it carries (row tcp-lossy). */
#define HEAVY_LOSS_PPM	100000
/* One lost burst is no reason to isolate, however long it was. */
#define LOSSY_ROUNDS	12
/* Longer than a plane holds a packet that could still be mistaken for news. */
#define OVERTAKEN_NS	NSEC_PER_SEC
/* An ack that brings no news takes the lock only this often. */
#define HEARD_NS	(10 * NSEC_PER_MSEC)

/* The peer's timer then has its channels look again. */
static void publish(struct mpnic_paths *paths, ktime_t now)
{
	/* Pairs with the acquire in sender.c's follow(). */
	smp_store_release(&paths->choice.generation, paths->choice.generation + 1);
	if (mpnic_paths_are_active(paths, now))
		mpnic_alarm_set(&paths->alarm, now);
}

void mpnic_paths_set_state(struct mpnic_paths *paths, enum mpnic_peer_state state, ktime_t now)
{
	struct mpnic_path *path;

	lockdep_assert_held(&paths->lock);
	if (state == paths->choice.state)
		return;
	/* It may come back by other cables. */
	mpnic_for_each_path(path, paths, state == MPNIC_PEER_STATE_LOST ? paths->planes : 0)
		path->hears = 0;
	WRITE_ONCE(paths->choice.state, state);
	paths->state_at = now;
	paths->underlay->observer->peer(paths);
	publish(paths, now);
	mpnic_probe_resume(paths, now);
}

/* There is a new session. */
void mpnic_paths_restart(struct mpnic_paths *paths, ktime_t now)
{
	struct mpnic_path *path;

	WRITE_ONCE(paths->heard_at, 0);
	paths->hearsay.carrier = U32_MAX;
	paths->hearsay.drained = 0;
	paths->hearsay.held = 0;
	paths->hearsay.failed = 0;
	mpnic_for_each_path(path, paths, paths->planes) {
		mpnic_path_restart(path);
		WRITE_ONCE(path->proven, false);
	}
	publish(paths, now);
}

/* What the peer says of this port counts for the path. Hosts that forward may deliver to any. */
static u32 far_bit(const struct mpnic_path *path)
{
	return path->forwarded ? 0 : BIT(path->far_plane);
}

/* What rules the path out whatever probes would find. */
static enum mpnic_reason find_bar(const struct mpnic_paths *paths, const struct mpnic_path *path)
{
	const struct mpnic_view *view = &paths->underlay->view;
	u32 near = BIT(path->plane), far = far_bit(path);

	if (!(READ_ONCE(view->present) & near) || ~paths->hearsay.present & far)
		return MPNIC_REASON_NO_PLANE;
	if (READ_ONCE(view->drained) & near)
		return MPNIC_REASON_DRAIN;
	if (!(READ_ONCE(view->carrier) & near))
		return MPNIC_REASON_CARRIER;
	if (paths->hearsay.drained & far)
		return MPNIC_REASON_PEER_DRAIN;
	if (~paths->hearsay.carrier & far)
		return MPNIC_REASON_PEER_CARRIER;
	return mpnic_common_kinds(paths, path) ? MPNIC_REASON_NONE : MPNIC_REASON_NO_ADDRESS;
}

static enum mpnic_reason find_reason(const struct mpnic_paths *paths,
				     const struct mpnic_path *path)
{
	const struct mpnic_view *view = &paths->underlay->view;

	if (READ_ONCE(view->narrow) & BIT(path->plane))
		return MPNIC_REASON_MTU;
	if (path->fault)
		return path->fault;
	if (READ_ONCE(view->held) & BIT(path->plane))
		return MPNIC_REASON_HELD;
	if (paths->hearsay.held & far_bit(path))
		return MPNIC_REASON_PEER_HELD;
	return MPNIC_REASON_NONE;
}

static void announce(struct mpnic_paths *paths, struct mpnic_path *path,
		     enum mpnic_reason reason, ktime_t now)
{
	enum mpnic_direction direction = MPNIC_DIRECTION_NONE;
	enum mpnic_state state = mpnic_state_for(reason);

	if (state == MPNIC_STATE_UP && !path->trusted)
		state = MPNIC_STATE_PROBING;
	if (path->fault)
		direction |= MPNIC_DIRECTION_TX;
	if (paths->hearsay.failed & far_bit(path))
		direction |= MPNIC_DIRECTION_RX;
	if (state == path->state && reason == path->reason && direction == path->direction)
		return;

	/* A path that never was is no news. */
	if (reason == MPNIC_REASON_ELSEWHERE && !path->changed_at) {
		path->state = state;
		path->reason = reason;
		return;
	}
	if (state != path->state) {
		/* The first proof is no change that an operator cares about. */
		if (path->changed_at || state != MPNIC_STATE_UP)
			path->changes++;
		path->changed_at = now;
		if (state == MPNIC_STATE_ISOLATED)
			mpnic_plane_count(paths->underlay->stats, path->plane,
					  MPNIC_PLANE_STAT(ISOLATIONS));
	}
	path->state = state;
	path->reason = reason;
	path->direction = direction;
	paths->underlay->observer->path(paths, path);
}

/* From the first choice for data to the last. */
enum rank { RANK_GOOD, RANK_SPARE, RANK_DOUBTFUL, RANK_NONE, RANK_GONE, RANKS };

static enum rank judge(struct mpnic_paths *paths, struct mpnic_path *path, ktime_t now)
{
	enum mpnic_reason bar;
	u8 kinds;

	bar = mpnic_path_aim(paths, path) ? find_bar(paths, path) : MPNIC_REASON_ELSEWHERE;
	if (bar) {
		if (path->reason != bar || path->fault || path->trusted)
			mpnic_path_restart(path);
		announce(paths, path, bar, now);
		/* A drained plane still delivers what it has. */
		return path->state == MPNIC_STATE_DRAINED ? RANK_NONE : RANK_GONE;
	}

	kinds = mpnic_common_kinds(paths, path);
	if (kinds && !(kinds & BIT(path->kind))) {
		WRITE_ONCE(path->kind, __ffs(kinds));
		WRITE_ONCE(path->proven, false);
		path->greeted = false;
		path->trusted = false;
	}
	announce(paths, path, find_reason(paths, path), now);
	if (!path->trusted || path->fault || path->suspect)
		mpnic_check_start(paths, path, now, now);

	if (path->fault)
		return path->fault == MPNIC_REASON_LOSS || path->fault == MPNIC_REASON_MTU ?
		       RANK_DOUBTFUL : RANK_NONE;
	if (!path->trusted)
		return path->narrow || path->greeted ? RANK_DOUBTFUL : RANK_NONE;
	if (path->suspect || path->reason == MPNIC_REASON_MTU)
		return RANK_DOUBTFUL;
	if (path->reason || READ_ONCE(paths->underlay->view.spare) & BIT(path->plane))
		return RANK_SPARE;
	return RANK_GOOD;
}

/* Call after any change to what the states depend on. */
void mpnic_paths_judge(struct mpnic_paths *paths, ktime_t now)
{
	u32 ranked[RANKS] = {}, mtu = READ_ONCE(paths->underlay->view.mtu), failed = 0;
	struct mpnic_choice *own = &paths->choice, choice = *own;
	struct mpnic_path *path;
	u32 elsewhere = 0;

	lockdep_assert_held(&paths->lock);
	if (!rcu_access_pointer(paths->session))
		return;
	paths->judged_at = now;
	/* A port's number says nothing where hosts are cabled to each other. */
	mpnic_for_each_bit(plane, READ_ONCE(paths->underlay->links.direct) & ~paths->planes)
		mpnic_path_get(paths, plane);
	choice.max_frame = min_not_zero(mtu, paths->mtu) + VLAN_ETH_HLEN;
	choice.narrow = 0;
	mpnic_for_each_path(path, paths, paths->planes) {
		ranked[judge(paths, path, now)] |= BIT(path->plane);
		if (path->fault)
			failed |= BIT(path->plane);
		if (path->reason == MPNIC_REASON_ELSEWHERE)
			elsewhere |= BIT(path->plane);
		if (path->narrow || path->reason == MPNIC_REASON_MTU)
			choice.narrow |= BIT(path->plane);
	}
	choice.good = ranked[RANK_GOOD] ?: ranked[RANK_SPARE];
	choice.best = choice.good ?: ranked[RANK_DOUBTFUL];
	choice.alive = paths->planes & ~ranked[RANK_GONE];
	WRITE_ONCE(paths->elsewhere, elsewhere);
	paths->usable = choice.alive & ~ranked[RANK_NONE];

	if (memcmp(&choice, own, sizeof(choice))) {
		WRITE_ONCE(own->max_frame, choice.max_frame);
		WRITE_ONCE(own->good, choice.good);
		WRITE_ONCE(own->best, choice.best);
		WRITE_ONCE(own->alive, choice.alive);
		WRITE_ONCE(own->narrow, choice.narrow);
		publish(paths, now);
	}
	if (failed != paths->failed) {
		WRITE_ONCE(paths->failed, failed);
		/* Pairs with the acquire in mpnic_paths_describe(). */
		smp_store_release(&paths->failed_changes, paths->failed_changes + 1);
		mpnic_probe_tell(paths, now);
	}
	if (mpnic_paths_are_active(paths, now))
		mpnic_probe_watch(paths);
}

void mpnic_paths_follow_view(struct mpnic_paths *paths, ktime_t now)
{
	u32 generation = mpnic_view_generation(paths->underlay);

	if (likely(generation == paths->view_generation))
		return;
	mpnic_paths_judge(paths, now);
	/* Channels also read weights and speed from the view. */
	publish(paths, now);
	WRITE_ONCE(paths->view_generation, generation);
	mpnic_probe_tell(paths, now);
}

void mpnic_paths_refresh(struct mpnic_paths *paths, ktime_t now)
{
	if (likely(mpnic_view_generation(paths->underlay) == READ_ONCE(paths->view_generation)))
		return;
	spin_lock(&paths->lock);
	mpnic_paths_follow_view(paths, now);
	spin_unlock(&paths->lock);
}

/* Takes the peer's word on its planes. */
void mpnic_paths_hear(struct mpnic_paths *paths, const struct mpnic_wire_view *view, ktime_t now)
{
	struct mpnic_hearsay *hearsay = &paths->hearsay;
	u32 newly_failed = ntohl(view->failed) & ~hearsay->failed;
	struct mpnic_path *path;

	lockdep_assert_held(&paths->lock);
	if (paths->heard_at && now - paths->heard_at < OVERTAKEN_NS &&
	    mpnic_before(ntohl(view->version), hearsay->version))
		return;
	WRITE_ONCE(paths->heard_at, now);
	WRITE_ONCE(hearsay->version, ntohl(view->version));
	if (likely(hearsay->carrier == ntohl(view->carrier) &&
		   hearsay->drained == ntohl(view->drained) &&
		   hearsay->held == ntohl(view->held) && hearsay->failed == ntohl(view->failed)))
		return;
	hearsay->carrier = ntohl(view->carrier);
	hearsay->drained = ntohl(view->drained);
	hearsay->held = ntohl(view->held);
	hearsay->failed = ntohl(view->failed);
	mpnic_paths_judge(paths, now);

	/* Whatever broke the peer's direction may have broken ours. */
	mpnic_for_each_path(path, paths, paths->choice.good)
		if (newly_failed & far_bit(path))
			mpnic_check_insist(paths, path, now);
}

/* An ack has come. */
void mpnic_paths_acked(struct mpnic_paths *paths, const struct mpnic_wire_view *view, ktime_t now)
{
	if (likely(ntohl(view->version) == READ_ONCE(paths->hearsay.version) &&
		   now - READ_ONCE(paths->heard_at) < HEARD_NS))
		return;
	spin_lock(&paths->lock);
	WRITE_ONCE(paths->asked_at, 0);
	mpnic_paths_hear(paths, view, now);
	spin_unlock(&paths->lock);
}

/* The version is read first, so it is never newer than what it stands for. */
void mpnic_paths_describe(const struct mpnic_paths *paths, struct mpnic_wire_view *view)
{
	/* Pairs with the release in mpnic_paths_judge(). */
	u32 changes = smp_load_acquire(&paths->failed_changes);
	const struct mpnic_view *own = &paths->underlay->view;

	view->version = htonl(mpnic_view_generation(paths->underlay) + changes);
	view->carrier = htonl(READ_ONCE(own->carrier));
	view->drained = htonl(READ_ONCE(own->drained));
	view->held = htonl(READ_ONCE(own->held) | READ_ONCE(own->spare));
	view->failed = htonl(READ_ONCE(paths->failed));
}

static void average_loss(struct mpnic_path *path, const struct mpnic_report *report)
{
	u32 loss = path->loss_ppm;

	loss -= min_t(u64, loss, (u64)report->pardoned * (PPM / LOSS_SPAN));
	for (u32 left = report->delivered, step; left && loss; left -= step) {
		step = min_t(u32, left, LOSS_STEP);
		loss -= DIV_ROUND_UP(loss * step, LOSS_SPAN);
	}
	if (loss < HEAVY_LOSS_PPM / 4)
		path->lossy_rounds = 0;
	if (report->cut && path->lossy_rounds < LOSSY_ROUNDS)
		path->lossy_rounds++;
	path->loss_ppm = loss + (PPM - loss) * min_t(u32, report->lost, LOSS_SPAN / 2) / LOSS_SPAN;
}

/* Loss that a closed window did not cure, and that another path lacks. */
static bool loses_heavily(const struct mpnic_paths *paths, const struct mpnic_path *path)
{
	const struct mpnic_path *other;

	if (path->loss_ppm < HEAVY_LOSS_PPM || path->lossy_rounds < LOSSY_ROUNDS)
		return false;
	mpnic_for_each_path(other, paths, paths->choice.good & ~BIT(path->plane))
		if (other->loss_ppm < path->loss_ppm / 8)
			return true;
	return false;
}

void mpnic_path_report(struct mpnic_paths *paths, struct mpnic_path *path,
		       const struct mpnic_report *report, ktime_t now)
{
	u32 bit = BIT(path->plane);

	spin_lock(&paths->lock);
	path->counts.sent += report->sent;
	path->counts.lost += report->lost;
	path->counts.repairs += report->repairs;
	if (report->sampled_at > path->sampled_at) {
		mpnic_path_sample(path, report->one_way, report->rtt_ns, report->sampled_at);
		WRITE_ONCE(paths->late, report->late ? paths->late | bit : paths->late & ~bit);
	}
	if (path->trusted && !path->fault) {
		average_loss(path, report);
		/* Most cells are only late: give them time before probing. */
		if (report->overdue)
			mpnic_check_start(paths, path, now + mpnic_check_interval(paths, path),
					  now);
		/* Small frames that pass would hide an MTU that has shrunk. */
		if (report->oversize)
			mpnic_check_insist(paths, path, now);
		/* Only a path that still delivers something is lossy rather than dead. */
		if (report->closed && report->delivered && loses_heavily(paths, path)) {
			path->fault = MPNIC_REASON_LOSS;
			mpnic_paths_judge(paths, now);
		}
	}
	spin_unlock(&paths->lock);
}
