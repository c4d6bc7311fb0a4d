// SPDX-License-Identifier: GPL-2.0
/* ECMP rehash: a subflow keeps one source port, so that it takes one route and
 * arrives in order. It takes another when its route has died, which polls prove,
 * or is crowded. PLB (Qureshi et al., SIGCOMM 2022) moves by chance then, but in a
 * full fabric most moves only collide anew, so pings first try the other routes.
 */
#include "path/probe.h"
#include "transport/rehash.h"

/* The pause doubles with every second race that is lost, since the queue may be at a port
 * that no route avoids.
 */
#define PAUSE_RTTS		2
#define MAX_DEFEATS		16
/* The rate takes so long to show what a move has gained (row fat-tree). */
#define SETTLE_RTTS		6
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

/* A route with one other sender wins by less than the two segments that each keeps queued. */
static void follow_race(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now)
{
	const struct mpnic_conditions *env = &tx->schedule.env;
	s64 lead = mpnic_time_to_send(env->ns_per_kib, 2 * env->segment);
	__be16 port;

	port = mpnic_race_winner(tx->paths, sub->path, sub->source_port,
				 max_t(s64, lead, env->floor_ns / 4));
	sub->racing = !port && now - sub->raced_at < MPNIC_UPKEEP_NS + sub->delay.rtt_ns;
	if (!port || port == sub->source_port)
		return;
	sub->defeats = 0;
	sub->raced_at = now + (s64)SETTLE_RTTS * sub->delay.rtt_ns;
	mpnic_subflow_take_port(tx, sub, port, now);
}

/* Follows each sample. Several busy channels need no races: their windows shift the load
 * among the routes that they have.
 */
void mpnic_subflow_balance(struct mpnic_sender *tx, struct mpnic_subflow *sub,
			   enum mpnic_verdict verdict, ktime_t now)
{
	s64 pause = (s64)PAUSE_RTTS * sub->delay.rtt_ns << (sub->defeats / 2);
	__be16 ports[MPNIC_RACERS] = { sub->source_port };

	if (unlikely(sub->racing))
		follow_race(tx, sub, now);
	if (verdict == MPNIC_VERDICT_FOREIGN)
		return mpnic_subflow_rehash(tx, sub, now);
	if (!verdict || tx->schedule.env.channels > 1 || sub->racing || now - sub->raced_at < pause)
		return;
	/* Without this test, subflows that have a spine each would go on trading them. */
	if (!sub->cc.busy || sub->cc.rate >= tx->schedule.env.rate / 4 * 3)
		return;
	sub->racing = true;
	sub->raced_at = now;
	sub->defeats = min(sub->defeats + 1, MAX_DEFEATS);
	for (int i = 1; i < MPNIC_RACERS; i++)
		ports[i] = next_port(tx, sub);
	mpnic_probe_race(tx->paths, sub->path, ports, now);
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
	sub->poll.count = min_t(u32, sub->poll.count + 2, U8_MAX);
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
