// SPDX-License-Identifier: GPL-2.0
/* ECMP rehash: a subflow keeps one source port, so that it takes one route and
 * arrives in order. It takes another when its route has died, which polls prove,
 * or is crowded, as in PLB (Qureshi et al., SIGCOMM 2022).
 */
#include "transport/rehash.h"

/* PLB's count of congested rounds is 12, of half our length. The pause doubles with every
 * fourth move that did not help, since the queue may be at a port that no route avoids.
 */
#define PAUSE_RTTS		6
#define MAX_MOVES		32
/* Polls slow down as a path's own probes do. */
#define QUICK_POLLS		24
#define QUICK_POLL_NS		(16 * NSEC_PER_MSEC)
#define SLOW_POLL_NS		(100 * NSEC_PER_MSEC)

static __be16 next_port(const struct mpnic_sender *tx, struct mpnic_subflow *sub)
{
	return mpnic_channel_port(tx->paths, sub->plane, tx->id, ++sub->turn);
}

void mpnic_subflow_take_port(struct mpnic_sender *tx, struct mpnic_subflow *sub, __be16 port,
			     ktime_t now)
{
	if (port == sub->source_port)
		return;
	sub->source_port = port;
	sub->moved_at = now;
	mpnic_plane_count(tx->stats, sub->plane, MPNIC_PLANE_STAT(TX_REROUTES));
}

/* Takes another route by chance. It may be dead, so the last sound subflow stays. */
void mpnic_subflow_rehash(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now)
{
	if (!sub->suspect && tx->schedule.usable & ~BIT(sub->plane))
		mpnic_subflow_take_port(tx, sub, next_port(tx, sub), now);
}

/* Follows each round. Several busy channels need none of this: their windows shift the
 * load among the routes that they have.
 */
void mpnic_subflow_balance(struct mpnic_sender *tx, struct mpnic_subflow *sub,
			   enum mpnic_verdict verdict, ktime_t now)
{
	s64 pause = (s64)PAUSE_RTTS * sub->delay.rtt_ns << (sub->moves / 4);

	if (verdict == MPNIC_VERDICT_FOREIGN)
		return mpnic_subflow_rehash(tx, sub, now);
	if (tx->schedule.env.channels > 1 || now - sub->moved_at < pause)
		return;
	/* Without this test, subflows that have a spine each would go on trading them. */
	if (sub->cc.rate >= tx->schedule.env.rate / 4 * 3) {
		if (now - sub->moved_at > 4 * pause)
			sub->moves = 0;
	} else if (verdict == MPNIC_VERDICT_QUEUED && get_random_u32_below(2)) {
		/* By the toss, one of two that collide stays. */
		sub->moves = min(sub->moves + 1, MAX_MOVES);
		mpnic_subflow_rehash(tx, sub, now);
	}
}

void mpnic_subflow_suspect(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now)
{
	if (sub->suspect)
		return;
	sub->suspect = true;
	sub->report.overdue = true;
	sub->poll.count = 0;
	sub->poll.due_at = now + MPNIC_GRANULARITY_NS;
	mpnic_alarm_set(&tx->alarm, sub->poll.due_at);
}

/* The first polls keep their port, since most cells are only late. Some take the port that
 * the path's own probes last passed by; most do, once those have had to search.
 */
static void search(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now,
		   struct sk_buff_head *out)
{
	s64 wait = mpnic_subflow_timeout(sub, 0), most = QUICK_POLL_NS;
	u8 count = sub->poll.count;
	__be16 port = sub->source_port;

	if (mpnic_path_lost_routes(sub->path, now) && count % 2)
		port = READ_ONCE(sub->path->source_port);
	else if (count > 1)
		port = count % 3 == 1 ? READ_ONCE(sub->path->source_port) : next_port(tx, sub);
	mpnic_tx_poll(tx, sub, port, 0, now, out);
	sub->poll.count = count < U8_MAX ? count + 1 : QUICK_POLLS + 1;
	if (count > QUICK_POLLS && !tx->buffer.cells)
		wait = max_t(s64, wait, SLOW_POLL_NS);
	/* Like the path's probes, polls must not bury a peer that is only slow. */
	if (tx->acks.silent) {
		wait = max_t(s64, wait, 2LL * mpnic_path_pong_rtt(sub->path, now));
		most *= mpnic_doubt_factor(tx->schedule.usable);
	}
	sub->poll.due_at = now + max(wait, min(wait << min_t(u8, count, 8), most));
}

/* Two polls as large as the cells show a slow link even behind a token bucket. */
static void resample(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now,
		     struct sk_buff_head *out)
{
	bool narrow = tx->choice.narrow & BIT(sub->plane);
	u32 len = narrow ? 0 : min(tx->frame_len, tx->choice.max_frame);

	sub->poll.due_at = 0;
	if (sub->cc.in_flight || tx->schedule.tied & BIT(sub->plane))
		return;
	if (tx->padding < 2 * len)
		return;
	tx->padding -= 2 * len;
	mpnic_tx_poll(tx, sub, sub->source_port, len, now, out);
	mpnic_tx_poll(tx, sub, sub->source_port, len, now, out);
	sub->poll.count = min(sub->poll.count + 2, U8_MAX);
}

/* Sends the polls that are due, and sets the alarm for the rest. */
void mpnic_subflows_poll(struct mpnic_sender *tx, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_subflow *sub;

	mpnic_for_each_subflow(sub, &tx->schedule, tx->schedule.planes & tx->choice.best) {
		if (sub->poll.due_at && now >= sub->poll.due_at) {
			if (sub->suspect)
				search(tx, sub, now, out);
			else
				resample(tx, sub, now, out);
		}
		if (sub->poll.due_at)
			mpnic_alarm_set(&tx->alarm, sub->poll.due_at);
	}
}
