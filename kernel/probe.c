// SPDX-License-Identifier: GPL-2.0
/* Pings and pongs, and the checks that isolate a path or bring it back.
 *
 * A pong returns on the ping's plane and on one more, so a check tests the
 * forward direction alone.
 */
#include <linux/jhash.h>

#include "balance.h"
#include "probe.h"
#include "scout.h"

#define FIRST_INTERVAL_NS	(4 * NSEC_PER_MSEC)
#define LAST_INTERVAL_NS	(16 * NSEC_PER_MSEC)
#define FAULT_INTERVAL_NS	(100 * NSEC_PER_MSEC)
/* Each round tries another source port: with half of a plane's spines dead,
 * all twelve miss once in 4,096 checks.
 */
#define MISSES_TO_ISOLATE	12
/* Past these the peer is silent, and thousands of peers may be at once. */
#define QUICK_ROUNDS		(2 * MISSES_TO_ISOLATE)
#define PASSES_TO_RETURN	3
/* A path that still loses 10% passes so many in a row once in 850 tries. */
#define PASSES_AFTER_LOSS	64
#define TELLS			8
#define MAX_SEARCH_PORTS	8

static void schedule_probe(struct mpnic_peer *peer, ktime_t when)
{
	if (!peer->check_at || when < peer->check_at)
		peer->check_at = when;
	mpnic_peer_arm(peer, when);
}

s64 mpnic_check_interval(const struct mpnic_path *path)
{
	const struct mpnic_window *w = &path->window;
	u8 rounds = path->check.next_at ? path->check.rounds : 0;
	s64 least = FAULT_INTERVAL_NS;

	if (!path->fault && rounds <= QUICK_ROUNDS)
		least = rounds > 1 ? LAST_INTERVAL_NS : FIRST_INTERVAL_NS;
	return max(least, w->rtt_ns + mpnic_window_timeout(w, w->segment));
}

void mpnic_check_start(struct mpnic_peer *peer, struct mpnic_path *path,
		       ktime_t when, ktime_t now)
{
	if (path->check.next_at)
		return;
	path->check = (struct mpnic_check) {
		.next_at = when,
		.nonce = get_random_u32(),
		.full = path->proven &&
			(path->suspect || path->fault || !path->trusted),
	};
	if (mpnic_peer_is_active(peer, now))
		schedule_probe(peer, when);
}

/* Starts a check that only a full-size probe's answer will end. */
void mpnic_check_insist(struct mpnic_peer *peer, struct mpnic_path *path,
			ktime_t now)
{
	if (!path->trusted)
		return;
	mpnic_check_start(peer, path, now, now);
	path->check.full = true;
	path->check.insist = true;
}

/* Our view has changed, and a peer that sends nothing gets no ack to say so. */
void mpnic_probe_tell(struct mpnic_peer *peer, ktime_t now)
{
	if (!mpnic_peer_is_active(peer, now))
		return;
	peer->tells = TELLS;
	peer->tell_stamp = mpnic_stamp(now);
	peer->witness_at = 0;
	schedule_probe(peer, now);
}

/* Acks seem to be lost, in one direction or the other, on planes unknown. */
void mpnic_probe_doubt(struct mpnic_peer *peer, ktime_t now)
{
	struct mpnic_path *path;

	mpnic_for_each_path(path, peer, peer->good)
		if (now - path->window.sampled_at > LAST_INTERVAL_NS)
			mpnic_check_start(peer, path, now, now);
}

/* Checks rest while a peer is idle. */
void mpnic_probe_resume(struct mpnic_peer *peer, ktime_t now)
{
	schedule_probe(peer, now);
}

static void pad(struct sk_buff *skb, u32 len)
{
	/* Shared zero pages spare a large allocation in atomic context. */
	for (int i = 0; len && i < MAX_SKB_FRAGS; i++) {
		u32 part = min_t(u32, len, PAGE_SIZE);

		get_page(ZERO_PAGE(0));
		skb_add_rx_frag(skb, i, ZERO_PAGE(0), 0, part, part);
		len -= part;
	}
	/* Nothing on the way may work on them in place. */
	skb_shinfo(skb)->flags |= SKBFL_SHARED_FRAG;
}

/* Sends @probe on @path in a payload of at least @len bytes. */
static struct sk_buff *emit(struct mpnic_peer *peer, struct mpnic_path *path,
			    enum mpnic_type type,
			    struct mpnic_wire_probe *probe, u32 len,
			    ktime_t now, struct sk_buff_head *out)
{
	struct sk_buff *skb;

	skb = mpnic_session_alloc(peer, path, type, sizeof(*probe), now);
	if (!skb)
		return NULL;
	mpnic_paths_describe(peer, &probe->view);
	skb_put_data(skb, probe, sizeof(*probe));
	if (len > sizeof(*probe))
		pad(skb, len - sizeof(*probe));
	mpnic_plane_count(peer->mp, path->plane, MPNIC_PLANE_STAT(TX_CONTROL));
	__skb_queue_tail(out, skb);
	return skb;
}

static void ping(struct mpnic_peer *peer, struct mpnic_path *path,
		 struct mpnic_wire_probe *probe, u32 len, ktime_t now,
		 struct sk_buff_head *out)
{
	struct sk_buff *skb;

	probe->stamp = htonl(mpnic_stamp(now));
	probe->plane = path->plane;
	skb = emit(peer, path, MPNIC_TYPE_PING, probe, len, now, out);
	if (!skb)
		return;
	mpnic_hop(skb)->address = path->addresses.of[probe->address_kind];
	mpnic_hop(skb)->source_port = probe->source_port;
	if (probe->address_kind != path->kind)
		mpnic_hop(skb)->path = NULL;
}

static struct mpnic_wire_probe new_probe(const struct mpnic_path *path,
					 enum mpnic_probe_purpose purpose,
					 u32 nonce)
{
	return (struct mpnic_wire_probe) {
		.nonce = htonl(nonce),
		.source_port = path->source_port,
		.purpose = purpose,
		.address_kind = path->kind,
	};
}

void mpnic_probe_send(struct mpnic_peer *peer, struct mpnic_path *path,
		      enum mpnic_probe_purpose purpose, __be16 source_port,
		      ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_wire_probe probe = new_probe(path, purpose, 0);

	probe.source_port = source_port;
	ping(peer, path, &probe, 0, now, out);
}

/* With no path left, frames expire unless a working route is found soon. Where
 * rounds are slow, each tries as many source ports as fast ones would meanwhile.
 */
static void search(struct mpnic_peer *peer, struct mpnic_path *path,
		   ktime_t now, struct sk_buff_head *out)
{
	u64 ports = div_u64(mpnic_check_interval(path), LAST_INTERVAL_NS);

	for (int i = 1; i < ports && i < MAX_SEARCH_PORTS; i++) {
		struct mpnic_wire_probe probe;

		probe = new_probe(path, MPNIC_PROBE_SMALL, path->check.nonce);
		probe.source_port = mpnic_roll_port();
		ping(peer, path, &probe, 0, now, out);
	}
}

static void send_round(struct mpnic_peer *peer, struct mpnic_path *path,
		       ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_check *check = &path->check;
	struct mpnic_wire_probe probe;
	u8 kinds = BIT(path->kind);

	probe = new_probe(path, MPNIC_PROBE_SMALL, check->nonce);
	if (check->rounds) {
		/* A port that the search has found gets one full-size try. */
		if (peer->good || (check->small_answers & 3) != 1)
			probe.source_port = mpnic_roll_port();
		/* Perhaps the plane carries only another kind of address. */
		if (!path->proven || path->fault)
			kinds |= mpnic_kinds(&path->addresses) &
				 READ_ONCE(peer->mp->view.kinds[path->plane]);
	}
	mpnic_for_each_bit(kind, kinds) {
		probe.address_kind = kind;
		ping(peer, path, &probe, 0, now, out);
	}
	if (check->full && path->proven) {
		probe.purpose = MPNIC_PROBE_FULL;
		probe.address_kind = path->kind;
		ping(peer, path, &probe, peer->max_frame, now, out);
	}
	if (path->suspect && !peer->good && check->rounds < QUICK_ROUNDS)
		search(peer, path, now, out);

	check->stamp = mpnic_stamp(now);
	check->small_answers <<= 1;
	check->rounds = min(check->rounds + 1, U8_MAX);
	check->next_at = now + mpnic_check_interval(path);
	mpnic_peer_asked(peer, now);
}

static enum mpnic_reason diagnose(const struct mpnic_path *path)
{
	unsigned int small = hweight8(path->check.small_answers);

	if (READ_ONCE(path->no_route))
		return MPNIC_REASON_NO_ROUTE;
	if (small > 5 && path->fault != MPNIC_REASON_LOSS)
		return MPNIC_REASON_MTU;
	if (!small || !path->fault)
		return MPNIC_REASON_NO_ANSWER;
	return path->fault;
}

/* A lossy path is better than a dead one. Returns true if there was any. */
static bool pardon_lossy(struct mpnic_peer *peer)
{
	struct mpnic_path *path;
	bool any = false;

	mpnic_for_each_path(path, peer, peer->failed) {
		if (path->fault != MPNIC_REASON_LOSS)
			continue;
		path->fault = MPNIC_REASON_NONE;
		path->suspect = false;
		path->check.next_at = 0;
		any = true;
	}
	return any;
}

static void miss_round(struct mpnic_peer *peer, struct mpnic_path *path,
		       ktime_t now)
{
	struct mpnic_check *check = &path->check;
	bool overtaken = now - peer->answered_at < NSEC_PER_SEC &&
			 !mpnic_before(peer->answered_stamp, check->stamp);

	check->passes = 0;
	check->full = true;
	/* Silence on all planes is a stalled host, and no plane's fault. */
	if (overtaken) {
		check->misses = min(check->misses + 1, MISSES_TO_ISOLATE);
		check->rounds = min_t(u8, check->rounds, QUICK_ROUNDS - 1);
	}
	if (path->trusted && !path->suspect && !path->fault) {
		path->suspect = true;
		path->undo_size = 0;
	}
	if (check->misses == MISSES_TO_ISOLATE &&
	    (path->fault || peer->good & ~BIT(path->plane) ||
	     pardon_lossy(peer)))
		path->fault = diagnose(path);
	mpnic_paths_judge(peer, now);
}

/* Planes that may take a packet which must reach the peer somehow. */
static u32 any_way(const struct mpnic_peer *peer)
{
	const struct mpnic_view *view = &peer->mp->view;

	return peer->good ?: peer->planes & READ_ONCE(view->carrier);
}

/* Shows that the peer is alive, and trades views with it. */
static void send_witness(struct mpnic_peer *peer, ktime_t now,
			 struct sk_buff_head *out)
{
	u32 planes = any_way(peer);
	struct mpnic_wire_probe probe;
	struct mpnic_path *path;

	peer->witness_at = now;
	if (peer->tells)
		peer->tells--;
	if (!planes)
		return;
	peer->witness_plane = mpnic_next_bit(planes, peer->witness_plane);
	path = peer->paths[peer->witness_plane];
	probe = new_probe(path, MPNIC_PROBE_WITNESS, 0);
	ping(peer, path, &probe, 0, now, out);
	mpnic_peer_asked(peer, now);
}

/* When the next witness is due, or 0 if none is needed. */
static ktime_t witness_due(const struct mpnic_peer *peer)
{
	u32 barred = peer->remote_drained | peer->remote_held |
		     ~peer->remote_carrier;

	if (peer->tells)
		return peer->witness_at + LAST_INTERVAL_NS;
	/* A dead path's rounds go unanswered, and must not pass for silence. */
	if (peer->asked_at)
		return max(peer->witness_at, peer->asked_at) + FAULT_INTERVAL_NS;
	/* Only the peer can say that these planes are back. */
	if (barred & peer->planes || !peer->choices)
		return max(peer->witness_at, peer->heard_at) + FAULT_INTERVAL_NS;
	return 0;
}

/* Keeps the witnesses coming for as long as they are needed. */
void mpnic_probe_watch(struct mpnic_peer *peer)
{
	ktime_t due = witness_due(peer);

	if (due)
		schedule_probe(peer, due);
}

void mpnic_probe_timer(struct mpnic_peer *peer, ktime_t now,
		       struct sk_buff_head *out)
{
	struct mpnic_path *path;
	bool witness = false;
	ktime_t due;

	if (likely(!peer->check_at))
		return;
	if (now < peer->check_at) {
		mpnic_peer_arm(peer, peer->check_at);
		return;
	}
	peer->check_at = 0;
	if (!peer->remote_session || peer->state == MPNIC_PEER_STATE_CONNECTING ||
	    !mpnic_peer_is_active(peer, now))
		return;

	mpnic_for_each_path(path, peer, peer->planes) {
		struct mpnic_check *check = &path->check;

		if (check->next_at && check->next_at <= now && check->rounds) {
			miss_round(peer, path, now);
			witness |= !path->fault;
		}
		if (check->next_at && check->next_at <= now)
			send_round(peer, path, now, out);
		if (check->next_at)
			schedule_probe(peer, check->next_at);
	}

	due = witness_due(peer);
	if (witness || (due && due <= now))
		send_witness(peer, now, out);
	mpnic_probe_watch(peer);
}

/* Pings each path for user space, in IP packets of @size bytes if not 0. */
void mpnic_probe_request(struct mpnic_peer *peer, u32 size, ktime_t now,
			 struct sk_buff_head *out)
{
	const struct mpnic_view *view = &peer->mp->view;
	struct mpnic_wire_probe probe;
	struct mpnic_path *path;

	if (!size)
		peer->examine_until = now + NSEC_PER_SEC;
	if (peer->state != MPNIC_PEER_STATE_UP)
		return;
	mpnic_for_each_path(path, peer, peer->planes & READ_ONCE(view->carrier)) {
		u32 outer = mpnic_outer_len(path->kind);

		if (!mpnic_kinds(&path->addresses))
			continue;
		path->pings.nonce = get_random_u32();
		path->pings.sent++;
		path->pings.await_any = true;
		path->pings.await_here = true;
		probe = new_probe(path, MPNIC_PROBE_REQUESTED, path->pings.nonce);
		ping(peer, path, &probe,
		     path->proven ? max(size, outer) - outer : 0, now, out);
		if (!size)
			mpnic_check_insist(peer, path, now);
	}
}

static void answer(struct mpnic_peer *peer, struct mpnic_path *path,
		   const struct mpnic_origin *from,
		   struct mpnic_wire_probe *probe, ktime_t now,
		   struct sk_buff_head *out)
{
	u32 others = any_way(peer) & ~BIT(path->plane), skip;
	struct sk_buff *skb;

	probe->arrival = htonl(mpnic_stamp(now));
	skb = emit(peer, path, MPNIC_TYPE_PONG, probe, 0, now, out);
	if (skb && !ipv6_addr_equal(&from->address, mpnic_path_address(path))) {
		mpnic_hop(skb)->address = from->address;
		mpnic_hop(skb)->path = NULL;
	}
	/* A check's rounds try other spines, and so must the way back. */
	if (skb && probe->purpose <= MPNIC_PROBE_FULL)
		mpnic_hop(skb)->source_port = probe->source_port;
	if (!others)
		return;
	/* Taking turns could fall into step with the pinger's rounds. */
	skip = reciprocal_scale(jhash_2words(ntohl(probe->stamp), probe->purpose,
					     path->plane), hweight32(others));
	while (skip--)
		others &= others - 1;
	emit(peer, peer->paths[__ffs(others)], MPNIC_TYPE_PONG, probe, 0, now, out);
}

static void pass_round(struct mpnic_peer *peer, struct mpnic_path *path,
		       bool full, ktime_t now)
{
	struct mpnic_check *check = &path->check;
	u8 needed = path->fault == MPNIC_REASON_LOSS ? PASSES_AFTER_LOSS :
		    path->fault ? PASSES_TO_RETURN : 1;

	check->rounds = 0;
	if (++check->passes < needed) {
		/* The second copy of the pong must not count again. */
		check->nonce = get_random_u32();
		check->next_at = now;
		schedule_probe(peer, now);
		return;
	}

	if (path->fault) {
		struct mpnic_window *w = &path->window;

		w->size = max(w->size, 4 * w->segment);
		path->loss_ppm = 0;
	}
	if (path->suspect)
		path->cleared_at = now;
	check->next_at = 0;
	path->fault = MPNIC_REASON_NONE;
	path->suspect = false;
	path->trusted = true;
	mpnic_paths_judge(peer, now);
	/* A request came before the path could be sent a full-size probe. */
	if (!full && now < peer->examine_until)
		mpnic_check_insist(peer, path, now);
}

static void check_answered(struct mpnic_peer *peer, struct mpnic_path *path,
			   const struct mpnic_wire_probe *probe, s64 rtt,
			   ktime_t now)
{
	struct mpnic_check *check = &path->check;
	u32 stamp = ntohl(probe->stamp);
	bool latest = stamp == check->stamp;

	if (!check->next_at || ntohl(probe->nonce) != check->nonce)
		return;
	/* A neighbour's queue can release probes long after they were sent. */
	if (!latest && (path->fault || rtt > NSEC_PER_SEC))
		return;

	if (probe->purpose == MPNIC_PROBE_SMALL) {
		if (latest && check->small_answers & 1)
			return;
		if (probe->address_kind != path->kind) {
			if (path->proven && !path->fault)
				return;
			path->kind = probe->address_kind;
		}
		check->small_answers |= latest;
		mpnic_window_sample(&path->window, ntohl(probe->arrival) - stamp,
				    rtt, now);
		mpnic_balance_survey(peer, now);
		if (check->full && (path->proven || path->fault)) {
			path->proven = true;
			/* Cells and acks may be taking it for want of a better. */
			if (!peer->good)
				path->source_port = probe->source_port;
			return;
		}
		path->proven = true;
	} else if (probe->address_kind != path->kind) {
		return;
	}
	path->source_port = probe->source_port;
	pass_round(peer, path, probe->purpose == MPNIC_PROBE_FULL, now);
}

static void request_answered(struct mpnic_pings *pings, u32 nonce, bool here,
			     s64 rtt)
{
	if (nonce != pings->nonce)
		return;
	pings->reached += pings->await_any;
	pings->await_any = false;
	if (here && pings->await_here) {
		pings->await_here = false;
		pings->returned++;
		pings->rtt_ns = min_t(s64, rtt, U32_MAX);
	}
}

/* Returns 0, or the counter of the reason to drop the packet. */
int mpnic_probe_receive(struct mpnic_peer *peer, const struct mpnic_origin *from,
			const struct mpnic_header *header,
			const struct sk_buff *skb, ktime_t now,
			struct sk_buff_head *out)
{
	struct mpnic_wire_probe probe;
	struct mpnic_path *path;
	s64 rtt;

	if (skb_copy_bits(skb, 0, &probe, sizeof(probe)))
		return MPNIC_STAT(RX_DROP_SHORT);
	if (probe.plane >= MPNIC_MAX_PLANES || !peer->paths[probe.plane] ||
	    probe.address_kind >= MPNIC_KINDS)
		return MPNIC_STAT(RX_DROP_MALFORMED);

	mpnic_paths_hear(peer, &probe.view, ntohl(header->session.stamp), now);
	if (header->type == MPNIC_TYPE_PING) {
		/* Someone is looking, so what we say of ourselves must be fresh. */
		if (probe.purpose == MPNIC_PROBE_REQUESTED &&
		    mpnic_peer_needs_touch(peer, now))
			mpnic_peer_touch(peer, now);
		answer(peer, peer->paths[header->plane], from, &probe, now, out);
		return 0;
	}

	rtt = mpnic_between(ntohl(probe.stamp), mpnic_stamp(now));
	if (rtt < 0)
		return MPNIC_STAT(RX_DROP_MALFORMED);
	peer->asked_at = 0;
	mpnic_peer_answered(peer, ntohl(probe.stamp), now);
	/* A handshake needs a plane that works both ways, and this does not. */
	if (peer->state == MPNIC_PEER_STATE_LOST)
		mpnic_peer_set_state(peer, MPNIC_PEER_STATE_UP, now);
	if (!mpnic_before(ntohl(probe.stamp), peer->tell_stamp))
		peer->tells = 0;

	path = peer->paths[probe.plane];
	if (probe.purpose == MPNIC_PROBE_REQUESTED)
		request_answered(&path->pings, ntohl(probe.nonce),
				 header->plane == probe.plane, rtt);
	else if (probe.purpose <= MPNIC_PROBE_FULL)
		check_answered(peer, path, &probe, rtt, now);
	else if (probe.purpose == MPNIC_PROBE_HOLDER ||
		 probe.purpose == MPNIC_PROBE_RIVAL)
		mpnic_scout_answered(peer, path, &probe, now);
	return 0;
}
