// SPDX-License-Identifier: GPL-2.0
/* The checks that isolate a path or bring it back.
 *
 * A check tests the forward direction alone. A round counts against a path only if
 * a reference probe on another path shows that the peer was there to answer.
 */
#include "path/aim.h"
#include "path/echo.h"
#include "path/ping.h"
#include "path/probe.h"

/* Rounds slow down from a scheduler's tick to what thousands of peers can bear. */
#define FIRST_INTERVAL_NS	(4 * NSEC_PER_MSEC)
#define LAST_INTERVAL_NS	(16 * NSEC_PER_MSEC)
#define FAULT_INTERVAL_NS	(100 * NSEC_PER_MSEC)
/* Each round tries another source port: with half of a plane's spines dead,
 * all twelve miss once in 4,096 checks.
 */
#define MISSES_TO_ISOLATE	12
/* As BFD's usual detection multiplier (RFC 5880). */
#define PASSES_TO_RETURN	3
/* A path that still loses 10% passes so many in a row once in 850 tries. */
#define PASSES_AFTER_LOSS	64
#define TELLS			8
/* Rounds take turns among so many source ports. The set slides, so within conntrack's
 * 30 s a dead path costs about 32 entries.
 */
#define ROUND_PORTS		16
/* A search tries all MPNIC_PROBE_PORTS in a quarter of the default hold. It begins only
 * after the rounds that a busy host may miss.
 */
#define SEARCH_PORTS		4
#define ROUNDS_TO_SEARCH	3

static void schedule_probe(struct mpnic_paths *paths, ktime_t when)
{
	if (!paths->check_at || when < paths->check_at)
		paths->check_at = when;
	mpnic_alarm_set(&paths->alarm, when);
}

void mpnic_path_sample(struct mpnic_path *path, u32 one_way, u32 rtt_ns, ktime_t when)
{
	if (!path->sampled_at || when - path->sampled_at > MPNIC_ACTIVE_NS ||
	    rtt_ns < path->least_rtt_ns)
		WRITE_ONCE(path->least_rtt_ns, rtt_ns);
	WRITE_ONCE(path->one_way, one_way);
	WRITE_ONCE(path->rtt_ns, rtt_ns);
	WRITE_ONCE(path->sampled_at, when);
}

/* No path is good, and frames expire unless a working route is found soon. */
static bool is_searching(const struct mpnic_paths *paths)
{
	return paths->search_until && !paths->choice.good;
}

s64 mpnic_check_interval(const struct mpnic_paths *paths, const struct mpnic_path *path)
{
	u8 rounds = path->check.next_at ? path->check.rounds : 0;
	s64 least = FAULT_INTERVAL_NS;

	if ((is_searching(paths) && paths->asked_at) ||
	    (!path->fault && rounds <= MPNIC_QUICK_ROUNDS))
		least = rounds > 1 ? LAST_INTERVAL_NS : FIRST_INTERVAL_NS;
	if (least < FAULT_INTERVAL_NS)
		least *= mpnic_doubt_factor(paths->planes & ~paths->choice.good & ~paths->failed &
					    ~paths->elsewhere);
	/* Probes that outran their answers would swell the queue that makes those late. */
	return max3(least, min_t(s64, 2LL * path->rtt_ns, MPNIC_STALE_NS / 4),
		    2LL * path->pong_rtt_ns);
}

void mpnic_check_start(struct mpnic_paths *paths, struct mpnic_path *path, ktime_t when,
		       ktime_t now)
{
	if (path->check.next_at)
		return;
	WRITE_ONCE(path->pong_rtt_ns, mpnic_path_pong_rtt(path, now));
	path->check = (struct mpnic_check) {
		.next_at = when,
		.nonce = get_random_u32(),
		.full = path->proven && (path->suspect || path->fault || !path->trusted),
	};
	if (mpnic_paths_are_active(paths, now))
		schedule_probe(paths, when);
}

/* Starts a check that only a full-size probe's answer will end. */
void mpnic_check_insist(struct mpnic_paths *paths, struct mpnic_path *path, ktime_t now)
{
	if (!path->trusted)
		return;
	mpnic_check_start(paths, path, now, now);
	path->check.full = true;
}

/* Our view has changed, and a peer that sends nothing gets no ack to say so. */
void mpnic_probe_tell(struct mpnic_paths *paths, ktime_t now)
{
	if (!mpnic_paths_are_active(paths, now))
		return;
	paths->tells = TELLS;
	paths->tell_stamp = mpnic_stamp(now);
	paths->reference_at = 0;
	schedule_probe(paths, now);
}

/* Packets seem to be lost, in one direction or the other, on planes unknown.
 * If frames are @waiting for them, at either end, a search is worth its cost.
 */
void mpnic_probe_doubt(struct mpnic_paths *paths, bool waiting, ktime_t now)
{
	struct mpnic_path *path;

	spin_lock(&paths->lock);
	if (waiting)
		paths->search_until = now + mpnic_give_up_ns(paths->underlay);
	mpnic_for_each_path(path, paths, paths->choice.good)
		if (now - path->sampled_at > LAST_INTERVAL_NS)
			mpnic_check_start(paths, path, now, now);
	spin_unlock(&paths->lock);
}

/* A queue at either host's port delays all pings alike, and one on the route does not. */
void mpnic_probe_race(struct mpnic_paths *paths, struct mpnic_path *path,
		      const __be16 ports[MPNIC_RACERS], ktime_t now)
{
	spin_lock(&paths->lock);
	path->race = (struct mpnic_race) { .nonce = get_random_u32(), .due = true };
	memcpy(path->race.ports, ports, sizeof(path->race.ports));
	schedule_probe(paths, now);
	spin_unlock(&paths->lock);
}

/* The port that has beaten @held by most, and by more than @lead_ns; or else @held. 0 until
 * that one's ping has come: any that is still missing then has lost.
 */
__be16 mpnic_race_winner(struct mpnic_paths *paths, struct mpnic_path *path, __be16 held,
			 s64 lead_ns)
{
	const struct mpnic_race *race = &path->race;
	__be16 port;

	spin_lock(&paths->lock);
	port = race->ports[0] == held && !(race->heard & BIT(0)) ? 0 : held;
	mpnic_for_each_bit(i, port == race->ports[0] ? race->heard : 0) {
		s64 lead = mpnic_between(race->arrivals[i], race->arrivals[0]);

		if (lead > lead_ns) {
			lead_ns = lead;
			port = race->ports[i];
		}
	}
	spin_unlock(&paths->lock);
	return port;
}

/* Checks rest while a peer is idle. */
void mpnic_probe_resume(struct mpnic_paths *paths, ktime_t now)
{
	schedule_probe(paths, now);
}

static void ask(struct mpnic_paths *paths, ktime_t now)
{
	if (!paths->asked_at)
		WRITE_ONCE(paths->asked_at, now);
}

/* If any pong comes, however late, the peer is only slow; and a host that is overloaded
 * must not be buried under the searches of all its peers.
 */
static bool may_search(struct mpnic_paths *paths, ktime_t now)
{
	return now - paths->answered_at > ROUNDS_TO_SEARCH * LAST_INTERVAL_NS &&
	       __ratelimit(&paths->underlay->search_limit);
}

/* The ping goes to an address that the path does not use now. */
static bool is_trial(const struct mpnic_path *path, const struct mpnic_wire_probe *probe)
{
	return probe->address_kind != path->kind || probe->far_plane != path->far_plane;
}

static const struct in6_addr *address_of(const struct mpnic_paths *paths,
					 const struct mpnic_wire_probe *probe)
{
	return &mpnic_paths_far_port(paths, probe->far_plane)->of[probe->address_kind];
}

static void send_small(struct mpnic_paths *paths, struct mpnic_path *path,
		       struct mpnic_wire_probe *probe, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_hop *hop = mpnic_ping_send(paths, path, probe, 0, now, out);

	if (!hop)
		return;
	/* A lost carrier evicts the neighbour, and Linux asks for it only once a second. */
	hop->solicit = !path->trusted && !path->fault && path->check.rounds <= MPNIC_QUICK_ROUNDS;
	if (is_trial(path, probe)) {
		hop->address = *address_of(paths, probe);
		hop->path = NULL;
	}
}

/* Perhaps the plane carries only another kind of address, or leads to another port. */
static void try_others(struct mpnic_paths *paths, struct mpnic_path *path,
		       struct mpnic_wire_probe probe, ktime_t now, struct sk_buff_head *out)
{
	u32 planes = mpnic_path_is_failing(path) ? mpnic_path_candidates(paths, path) : 0;
	u8 kinds = READ_ONCE(paths->underlay->view.kinds[path->plane]);

	if (path->forwarded)
		kinds &= ~BIT(MPNIC_KIND_LINK_LOCAL);
	mpnic_for_each_bit(plane, planes | BIT(path->far_plane)) {
		probe.far_plane = plane;
		mpnic_for_each_bit(kind, kinds & mpnic_kinds(mpnic_paths_far_port(paths, plane))) {
			probe.address_kind = kind;
			if (is_trial(path, &probe))
				send_small(paths, path, &probe, now, out);
		}
	}
}

static void send_round(struct mpnic_paths *paths, struct mpnic_path *path, ktime_t now,
		       struct sk_buff_head *out)
{
	struct mpnic_check *check = &path->check;
	struct mpnic_wire_probe probe = mpnic_ping_new(path, MPNIC_PROBE_SMALL, check->nonce);
	bool search = is_searching(paths) && check->rounds >= ROUNDS_TO_SEARCH &&
		      !(check->small_answers & 1) && may_search(paths, now);

	/* Where routes are scarce, a port that has answered is not given up. */
	if (check->rounds && (paths->choice.good || !(check->small_answers & 1)))
		probe.source_port = mpnic_ping_next_port(paths, path, ROUND_PORTS, now);
	send_small(paths, path, &probe, now, out);
	if (check->rounds && !(check->small_answers & 1) &&
	    (!path->proven || mpnic_path_is_failing(path)))
		try_others(paths, path, probe, now, out);
	if (check->full && path->proven && !search) {
		probe.purpose = MPNIC_PROBE_FULL;
		mpnic_ping_send(paths, path, &probe, paths->choice.max_frame, now, out);
	}
	for (int i = 0; search && i < SEARCH_PORTS; i++) {
		probe.purpose = MPNIC_PROBE_SEARCH;
		probe.source_port = mpnic_ping_next_port(paths, path, MPNIC_PROBE_PORTS, now);
		mpnic_ping_send(paths, path, &probe, 0, now, out);
	}

	check->stamp = mpnic_stamp(now);
	check->small_answers <<= 1;
	check->rounds = min_t(u32, check->rounds + 1, U8_MAX);
	check->next_at = now + mpnic_check_interval(paths, path);
	ask(paths, now);
}

static void send_race(struct mpnic_paths *paths, struct mpnic_path *path, ktime_t now,
		      struct sk_buff_head *out)
{
	struct mpnic_wire_probe probe = mpnic_ping_new(path, MPNIC_PROBE_RACE, path->race.nonce);

	path->race.due = false;
	for (int i = 0; i < MPNIC_RACERS; i++) {
		probe.source_port = path->race.ports[i];
		mpnic_ping_send(paths, path, &probe, 0, now, out);
	}
}

/* Six of the last eight small probes passed, and no full-size one. */
static bool passes_only_small(const struct mpnic_path *path)
{
	return hweight8(path->check.small_answers) >= 6;
}

static enum mpnic_reason diagnose(const struct mpnic_path *path)
{
	if (READ_ONCE(path->no_route))
		return MPNIC_REASON_NO_ROUTE;
	if (passes_only_small(path) && path->fault != MPNIC_REASON_LOSS)
		return MPNIC_REASON_MTU;
	if (!path->check.small_answers || !path->fault)
		return MPNIC_REASON_NO_ANSWER;
	return path->fault;
}

/* A lossy path is better than a dead one. Returns true if there was any. */
static bool pardon_lossy(struct mpnic_paths *paths)
{
	struct mpnic_path *path;
	bool any = false;

	mpnic_for_each_path(path, paths, paths->failed) {
		if (path->fault != MPNIC_REASON_LOSS)
			continue;
		path->fault = MPNIC_REASON_NONE;
		path->suspect = false;
		path->check.next_at = 0;
		any = true;
	}
	return any;
}

static void miss_round(struct mpnic_paths *paths, struct mpnic_path *path, ktime_t now)
{
	struct mpnic_check *check = &path->check;

	check->passes = 0;
	check->full = true;
	/* Silence on all planes is a stalled host, and no plane's fault. */
	if (now - paths->answered_at < MPNIC_STALE_NS &&
	    !mpnic_before(paths->answered_stamp, check->stamp)) {
		check->misses = min(check->misses + 1, MISSES_TO_ISOLATE);
		check->rounds = min_t(u8, check->rounds, MPNIC_QUICK_ROUNDS - 1);
	}
	path->suspect = path->trusted && !path->fault;
	path->narrow |= passes_only_small(path);
	if (check->misses == MISSES_TO_ISOLATE &&
	    (path->fault || paths->choice.good & ~BIT(path->plane) || pardon_lossy(paths)))
		path->fault = diagnose(path);
	mpnic_paths_judge(paths, now);
}

/* Shows that the peer is alive, and trades views with it. */
static void send_reference(struct mpnic_paths *paths, ktime_t now, struct sk_buff_head *out)
{
	u32 planes = mpnic_any_way(paths);
	struct mpnic_wire_probe probe;
	struct mpnic_path *path;

	paths->reference_at = now;
	if (paths->tells)
		paths->tells--;
	if (!planes)
		return;
	paths->reference_plane = mpnic_next_bit(planes, paths->reference_plane);
	path = paths->of[paths->reference_plane];
	probe = mpnic_ping_new(path, MPNIC_PROBE_REFERENCE, 0);
	mpnic_ping_send(paths, path, &probe, 0, now, out);
	ask(paths, now);
}

/* When the next reference probe is due, or 0 if none is needed. */
static ktime_t reference_due(const struct mpnic_paths *paths)
{
	const struct mpnic_hearsay *hearsay = &paths->hearsay;
	u32 barred = hearsay->drained | hearsay->held | ~hearsay->carrier;

	if (paths->tells)
		return paths->reference_at + LAST_INTERVAL_NS;
	/* A dead path's rounds go unanswered, and must not pass for silence. */
	if (paths->asked_at)
		return max(paths->reference_at, paths->asked_at) + FAULT_INTERVAL_NS;
	/* Only the peer can say that these planes are back. */
	if (barred & hearsay->present || !paths->choice.best)
		return max(paths->reference_at, paths->heard_at) + FAULT_INTERVAL_NS;
	return 0;
}

/* Keeps the reference probes coming for as long as they are needed. */
void mpnic_probe_watch(struct mpnic_paths *paths)
{
	ktime_t due = reference_due(paths);

	if (due)
		schedule_probe(paths, due);
	/* Nothing tells of a new route, and none costs a packet to look for. */
	if (paths->elsewhere)
		schedule_probe(paths, paths->judged_at + FAULT_INTERVAL_NS);
}

void mpnic_probe_timer(struct mpnic_paths *paths, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_path *path;
	bool reference = false;
	ktime_t due;

	lockdep_assert_held(&paths->lock);
	if (!paths->check_at)
		return;
	if (now < paths->check_at)
		return mpnic_alarm_set(&paths->alarm, paths->check_at);
	paths->check_at = 0;
	if (!rcu_access_pointer(paths->session) || !mpnic_paths_are_active(paths, now) ||
	    paths->choice.state == MPNIC_PEER_STATE_CONNECTING)
		return;
	if (now > paths->search_until)
		paths->search_until = 0;
	if (paths->elsewhere && now - paths->judged_at >= FAULT_INTERVAL_NS)
		mpnic_paths_judge(paths, now);

	mpnic_for_each_path(path, paths, paths->planes) {
		struct mpnic_check *check = &path->check;

		if (path->race.due)
			send_race(paths, path, now, out);
		if (check->next_at && check->next_at <= now && check->rounds) {
			miss_round(paths, path, now);
			reference |= !path->fault;
		}
		if (check->next_at && check->next_at <= now)
			send_round(paths, path, now, out);
		if (check->next_at)
			schedule_probe(paths, check->next_at);
	}
	due = reference_due(paths);
	if (reference || (due && due <= now))
		send_reference(paths, now, out);
	mpnic_probe_watch(paths);
}

static void pass_round(struct mpnic_paths *paths, struct mpnic_path *path, bool full, ktime_t now)
{
	struct mpnic_check *check = &path->check;
	u8 needed = path->fault == MPNIC_REASON_LOSS ? PASSES_AFTER_LOSS :
		    path->fault && paths->choice.good ? PASSES_TO_RETURN : 1;

	check->rounds = 0;
	if (++check->passes < needed) {
		/* The second copy of the pong must not count again. */
		check->nonce = get_random_u32();
		check->next_at = now;
		return schedule_probe(paths, now);
	}
	if (path->fault) {
		WRITE_ONCE(path->epoch, path->epoch + 1);
		path->loss_ppm = 0;
	}
	check->next_at = 0;
	path->fault = MPNIC_REASON_NONE;
	path->suspect = false;
	path->narrow = false;
	path->trusted = true;
	mpnic_paths_judge(paths, now);
	/* A request came before the path could be sent a full-size probe. */
	if (!full && now < paths->examine_until)
		mpnic_check_insist(paths, path, now);
}

static void take_port(struct mpnic_path *path, __be16 source_port, ktime_t now)
{
	if (source_port == path->source_port)
		return;
	WRITE_ONCE(path->source_port, source_port);
	WRITE_ONCE(path->moved_at, now);
}

static void check_answered(struct mpnic_paths *paths, struct mpnic_path *path,
			   const struct mpnic_wire_probe *probe, s64 rtt, ktime_t now)
{
	struct mpnic_check *check = &path->check;
	bool full = probe->purpose == MPNIC_PROBE_FULL;
	u32 stamp = ntohl(probe->stamp);
	bool latest = stamp == check->stamp;

	if (!check->next_at || ntohl(probe->nonce) != check->nonce)
		return;
	/* A neighbour's queue can release probes long after they were sent. */
	if (!latest && (path->fault || rtt > MPNIC_STALE_NS))
		return;
	if (is_trial(path, probe)) {
		/* To leave an address that has answered would void its full-size probe. */
		if (full || check->small_answers & 1 || ipv6_addr_any(address_of(paths, probe)) ||
		    (path->proven && !mpnic_path_is_failing(path)))
			return;
		/* Ports that share an address cannot be told apart by it. */
		if (!mpnic_paths_is_source(paths, path->far_plane, address_of(paths, probe)))
			WRITE_ONCE(path->far_plane, probe->far_plane);
		WRITE_ONCE(path->kind, probe->address_kind);
	}
	if (!full) {
		bool enough = !check->full || !(path->proven || path->fault);

		if (latest && check->small_answers & 1)
			return;
		check->small_answers |= latest;
		if (latest || !path->sampled_at)
			mpnic_path_sample(path, ntohl(probe->arrival) - stamp, rtt, now);
		WRITE_ONCE(path->proven, true);
		/* Cells and acks may be taking it for want of a better. */
		if (!paths->choice.good)
			take_port(path, probe->source_port, now);
		if (!enough)
			return;
	}
	take_port(path, probe->source_port, now);
	pass_round(paths, path, full, now);
}

static void race_answered(struct mpnic_race *race, const struct mpnic_wire_probe *probe)
{
	for (int i = 0; i < MPNIC_RACERS; i++) {
		if (ntohl(probe->nonce) == race->nonce && probe->source_port == race->ports[i]) {
			race->arrivals[i] = ntohl(probe->arrival);
			race->heard |= BIT(i);
		}
	}
}

/* Returns 0, or the counter of the reason to drop the packet. */
int mpnic_probe_receive(struct mpnic_paths *paths, const struct mpnic_origin *from,
			const struct mpnic_header *header, const struct sk_buff *skb,
			ktime_t now, struct sk_buff_head *out)
{
	const struct mpnic_wire_probe *probe = (const void *)skb->data;
	s64 rtt = mpnic_between(ntohl(probe->stamp), mpnic_stamp(now));
	struct mpnic_path *path;

	lockdep_assert_held(&paths->lock);
	if (probe->plane >= MPNIC_MAX_PLANES || probe->far_plane >= MPNIC_MAX_PLANES ||
	    probe->address_kind >= MPNIC_KINDS)
		return MPNIC_STAT(RX_DROP_MALFORMED);
	mpnic_path_probed(paths, from, header->plane, now);
	path = header->type == MPNIC_TYPE_PING ? mpnic_path_facing(paths, from, header->plane) :
						 paths->of[probe->plane];
	if (!path)
		return MPNIC_STAT(RX_DROP_SOURCE);
	if (header->type == MPNIC_TYPE_PING) {
		mpnic_paths_hear(paths, &probe->view, now);
		if (probe->purpose == MPNIC_PROBE_TALLY)
			mpnic_echo_answer_tally(paths, path, *probe, now, out);
		else
			mpnic_ping_answer(paths, path, &from->address, *probe, skb->len, now, out);
		return 0;
	}
	if (rtt < 0 || rtt > MPNIC_ACTIVE_NS)
		return MPNIC_STAT(RX_DROP_WINDOW);
	if (!path->fault) {
		WRITE_ONCE(path->pong_rtt_ns, min_t(s64, rtt, MPNIC_STALE_NS));
		WRITE_ONCE(path->pong_at, now);
	}

	mpnic_paths_hear(paths, &probe->view, now);
	WRITE_ONCE(paths->asked_at, 0);
	if (now - paths->answered_at > MPNIC_ACTIVE_NS ||
	    mpnic_before(paths->answered_stamp, ntohl(probe->stamp)))
		paths->answered_stamp = ntohl(probe->stamp);
	paths->answered_at = now;
	/* A handshake needs a plane that works both ways, and this does not. */
	if (paths->choice.state == MPNIC_PEER_STATE_LOST)
		mpnic_paths_set_state(paths, MPNIC_PEER_STATE_UP, now);
	if (!mpnic_before(ntohl(probe->stamp), paths->tell_stamp))
		paths->tells = 0;

	if (probe->purpose == MPNIC_PROBE_REQUESTED || probe->purpose == MPNIC_PROBE_TRAIN_END)
		mpnic_echo_answered(paths, path, probe, !probe->detour, rtt);
	else if (probe->purpose == MPNIC_PROBE_TALLY)
		mpnic_echo_tallied(paths, path, probe, ntohl(header->control.serial), rtt, now);
	else if (probe->purpose == MPNIC_PROBE_RACE)
		race_answered(&path->race, probe);
	else if (probe->purpose <= MPNIC_PROBE_FULL || probe->purpose == MPNIC_PROBE_SEARCH)
		check_answered(paths, path, probe, rtt, now);
	return 0;
}
