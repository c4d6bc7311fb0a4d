// SPDX-License-Identifier: GPL-2.0
/* Reads acks and finds what is lost, by time, as RACK-TLP (RFC 8985) and RFC 9002 do.
 *
 * A cell is lost once an ack shows that it should have arrived a reordering window
 * ago. That is judged by the receiver's clock, so neither a late ack nor a stalled
 * host looks like loss. A needless repair widens the window and undoes its cut. When
 * no ack comes, a timer asks for one.
 */
#include "path/probe.h"
#include "transport/loss.h"
#include "transport/rehash.h"
#include "transport/trace.h"

/* So long a receive CPU may be held up. Only a plane that is silent for so many busy
 * channels at once, and hence CPUs, is not given that time.
 */
#define STALL_NS		(3 * MPNIC_GRANULARITY_NS)
#define STALL_WITNESSES		8
/* Longer than a busy CPU is away, and shorter than a socket takes to fill its buffer. */
#define SILENT_NS		(10 * NSEC_PER_MSEC)
#define MAX_BACKOFF		10
/* RFC 9002 sends up to two packets on a timeout, lest one be lost. */
#define TIMEOUT_POLLS		2
/* Losses this close together may be one route's, which another port avoids. */
#define RECURS_SEGMENTS		128
/* No ack's way back is shorter than the last one's by this much, or longer than any hold. */
#define WILD_EARLY_NS		NSEC_PER_SEC
#define WILD_LATE_NS		((s64)MPNIC_MAX_GIVE_UP_MS * NSEC_PER_MSEC)
/* If all acks are wild for so long, it was the clock that we believed before. */
#define RESYNC_NS		(250 * NSEC_PER_MSEC)

void mpnic_subflow_report(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now)
{
	struct mpnic_report *report = &sub->report;

	report->one_way = sub->delay.one_way;
	report->rtt_ns = sub->delay.rtt_ns;
	report->sampled_at = sub->delay.sampled_at;
	report->late = tx->schedule.usable & ~tx->schedule.tied & BIT(sub->plane);
	report->closed = sub->cc.window <= 2 * tx->schedule.env.segment;
	mpnic_path_report(tx->paths, sub->path, report, now);
	*report = (struct mpnic_report) {};
}

/* Takes @cell out of flight, to be sent again. */
static void ground(struct mpnic_sender *tx, struct mpnic_subflow *sub, struct mpnic_cell *cell)
{
	sub->cc.in_flight -= mpnic_cell_weight(cell);
	cell->in_flight = false;
	list_move_tail(&cell->link, &tx->buffer.lost);
}

static u32 count_lost(struct mpnic_sender *tx, struct mpnic_subflow *sub,
		      const struct mpnic_cell *cell)
{
	u32 segs = hweight64(cell->missing);

	sub->report.lost += segs;
	mpnic_plane_add(tx->stats, sub->plane, MPNIC_PLANE_STAT(TX_LOST), segs);
	return segs;
}

/* If the cell was not @overtaken, nothing later has arrived, and its route may be dead. */
static void declare_lost(struct mpnic_sender *tx, struct mpnic_subflow *sub,
			 struct mpnic_cell *cell, bool overtaken, ktime_t now)
{
	struct mpnic_undo *undo = &sub->undo;
	u32 window = sub->cc.window;

	if (!overtaken)
		mpnic_subflow_suspect(tx, sub, now);
	if (mpnic_congestion_lost(&sub->cc, &tx->schedule.env, cell->sent_at, now)) {
		if (undo->sent_at && sub->delivered < RECURS_SEGMENTS)
			mpnic_subflow_rehash(tx, sub, now);
		undo->window = window;
		undo->segs = 0;
		sub->report.cut = true;
	}
	undo->sent_at = cell->sent_at;
	undo->serial = cell->serial + __ffs64(cell->missing);
	undo->end = cell->serial + cell->segs;
	undo->segs += count_lost(tx, sub, cell);
	undo->declared_at = now;
	sub->report.oversize |= cell->frame_len > max_t(u32, sub->largest_acked, MPNIC_PIECE_LEN);
	sub->largest_acked = 0;
	sub->delivered = 0;
	ground(tx, sub, cell);
}

/* The latest cell that was declared lost has arrived after all. */
static void undo_loss(struct mpnic_subflow *sub, ktime_t now)
{
	struct mpnic_undo *undo = &sub->undo;
	s64 wider = max_t(s64, 2 * sub->reorder_ns, now - undo->declared_at);

	sub->reorder_ns = min_t(s64, wider, max_t(s64, 2 * sub->delay.rtt_ns, MPNIC_MAX_STEP_NS));
	sub->cc.window = max(sub->cc.window, undo->window);
	sub->report.pardoned += undo->segs;
	*undo = (struct mpnic_undo) {};
}

/* The path is gone, so nothing on it is worth waiting for. */
void mpnic_loss_evacuate(struct mpnic_sender *tx, struct mpnic_subflow *sub)
{
	struct mpnic_cell *cell;

	while ((cell = mpnic_subflow_oldest(sub))) {
		count_lost(tx, sub, cell);
		ground(tx, sub, cell);
	}
}

void mpnic_loss_follow_lanes(struct mpnic_sender *tx, ktime_t now)
{
	for (int lane = 0; lane < MPNIC_LANES; lane++) {
		if (tx->buffer.floors[lane] != mpnic_lane_floor(tx, lane))
			tx->buffer.moved_at[lane] = now;
		tx->buffer.floors[lane] = mpnic_lane_floor(tx, lane);
	}
}

/* Drops the cells that were numbered before @before; later headers tell the peer. A lane
 * that has moved since is only slow.
 */
void mpnic_loss_give_up(struct mpnic_sender *tx, ktime_t before)
{
	struct mpnic_cell *cell, *next;

	for (int lane = 0; lane < MPNIC_LANES; lane++) {
		list_for_each_entry_safe(cell, next, &tx->buffer.lanes[lane], in_lane) {
			if (max(cell->since, tx->buffer.moved_at[lane]) >= before)
				break;
			mpnic_add(tx->stats, MPNIC_STAT(TX_DROP_GIVEN_UP),
				  hweight64(cell->missing));
			if (cell->in_flight)
				ground(tx, tx->schedule.of[cell->plane], cell);
			mpnic_tx_release(tx, cell);
			mpnic_cell_free(cell);
		}
		tx->buffer.floors[lane] = mpnic_lane_floor(tx, lane);
	}
}

/* Moves the cells that have arrived to @done, and adds them to @sample. */
static void take_ranges(struct mpnic_sender *tx, struct mpnic_subflow *sub,
			const struct mpnic_wire_echo *echo, struct mpnic_sample *sample,
			ktime_t now, struct list_head *done)
{
	const struct mpnic_wire_range *range = echo->ranges;
	u32 top = ntohl(echo->top), whole = mpnic_echo_whole(echo);
	struct mpnic_cell *cell, *next;

	list_for_each_entry_safe(cell, next, &sub->sent, link) {
		if (!mpnic_before(cell->serial, top))
			break;
		if (top - cell->serial <= cell->segs) {
			sample->sent_at = cell->sent_at;
			sample->frame_len = cell->frame_len;
		}
		if (likely(top - cell->serial <= whole && top - cell->serial >= cell->segs))
			cell->missing = 0;
		else
			cell->missing &= ~mpnic_echo_covers(echo, &range, cell->serial, cell->segs);
		if (cell->missing)
			continue;
		if (unlikely(mpnic_before(cell->serial + cell->segs, sub->top)))
			sub->delay.reordered_at = now;
		sample->bytes += mpnic_cell_weight(cell);
		sample->segs += cell->segs;
		sub->largest_acked = max(sub->largest_acked, cell->frame_len);
		mpnic_tx_release(tx, cell);
		list_add_tail(&cell->link, done);
	}
	sub->report.delivered += sample->segs;
	sub->delivered = min_t(u32, sub->delivered + sample->segs, RECURS_SEGMENTS);
}

/* Tells the other channels that the plane works, but spares their cache line. */
static void share_delivery(const struct mpnic_sender *tx, struct mpnic_path *path, ktime_t sent_at)
{
	if (tx->schedule.env.channels >= STALL_WITNESSES &&
	    sent_at - READ_ONCE(path->delivered_at) > MPNIC_GRANULARITY_NS / 8)
		WRITE_ONCE(path->delivered_at, sent_at);
}

/* The highest serial that has arrived is a new one. @sent_at is its cell's, if known. */
static void take_top(struct mpnic_sender *tx, struct mpnic_subflow *sub,
		     const struct mpnic_wire_echo *echo, u32 ack_stamp, ktime_t sent_at,
		     ktime_t now)
{
	u32 top = ntohl(echo->top), arrival = ntohl(echo->arrival);
	bool given_up = false;
	s64 held;

	if (sent_at) {
		sub->untried -= !!sub->untried;
		if (tx->schedule.tied & BIT(sub->plane))
			sub->poll.count = 0;
	} else if (top == sub->poll.end) {
		sent_at = sub->poll.sent_at;
		if (sub->suspect)
			mpnic_subflow_take_port(tx, sub, sub->poll.source_port, now);
	} else if (sub->undo.sent_at && !mpnic_before(sub->undo.end, top)) {
		sent_at = sub->undo.sent_at;
		given_up = true;
	} else if (sub->suspect) {
		/* The round trip is longer than we thought, so let the latest poll be answered. */
		sub->poll.due_at = now + MPNIC_UPKEEP_NS;
	}
	sub->top = top;
	sub->arrival = arrival;
	sub->top_known_at = now;
	/* An earlier poll's time is unknown; too early a one makes no cell look lost. */
	sub->top_sent_at = sent_at ?: sub->top_sent_at;
	if (!sent_at)
		return;

	held = clamp_t(s64, mpnic_between(arrival, ack_stamp), 0, tx->schedule.env.ack_delay_ns);
	mpnic_delay_sample(&sub->delay, arrival - mpnic_stamp(sent_at), now - sent_at - held, now);
	/* Smoothing would hide how late it was, and invite more cells. */
	if (given_up)
		sub->delay.one_way = sub->delay.latest;
	share_delivery(tx, sub->path, sent_at);
	if (sub->suspect) {
		sub->poll.due_at = 0;
		sub->poll.count = 0;
	}
	sub->suspect = false;
}

static void take_echo(struct mpnic_sender *tx, struct mpnic_subflow *sub,
		      const struct mpnic_wire_echo *echo, u32 ack_stamp, ktime_t now,
		      struct list_head *done)
{
	const struct mpnic_wire_range *range = echo->ranges;
	struct mpnic_sample sample = { .intake = ntohl(echo->intake) };
	enum mpnic_verdict verdict;

	take_ranges(tx, sub, echo, &sample, now, done);
	if (mpnic_before(sub->top, ntohl(echo->top))) {
		/* The receiver's count starts anew when it has forgotten the serials. */
		sample.marked = min_t(u32, (u16)(ntohs(echo->marked) - sub->marked),
				      ntohl(echo->top) - sub->top);
		if (now - sub->top_known_at < MPNIC_SERIALS_NS)
			sample.gap_ns = mpnic_between(sub->arrival, ntohl(echo->arrival));
		else
			sample.marked = 0;
		sample.sent_gap_ns = sample.sent_at - sub->top_sent_at;
		sub->marked = ntohs(echo->marked);
		take_top(tx, sub, echo, ack_stamp, sample.sent_at, now);
		sample.delay_ns = mpnic_between(0, sub->delay.latest + tx->acks.back.ticks);
	} else {
		sample.sent_at = 0;
	}
	if (unlikely(sub->undo.sent_at) && mpnic_echo_covers(echo, &range, sub->undo.serial, 1))
		undo_loss(sub, now);
	if (!sample.bytes && !sample.sent_at)
		return;
	verdict = mpnic_congestion_acked(&sub->cc, &tx->schedule.env, &sub->delay, &sample, now);
	if (verdict)
		trace_mpnic_round(tx, sub, verdict);
	mpnic_subflow_balance(tx, sub, verdict, now);
}

static s64 reordering_window(const struct mpnic_subflow *sub, const struct mpnic_cell *cell)
{
	s64 window = max_t(s64, 4LL * sub->delay.jitter_ns, MPNIC_GRANULARITY_NS) + sub->reorder_ns;

	/* What took the old route is overtaken, and may yet arrive. */
	return unlikely(cell->sent_at <= sub->moved_at) ? window + sub->delay.rtt_ns : window;
}

/* By how much @cell, which nothing has overtaken, is later than expected. */
static s64 overdue_by(const struct mpnic_sender *tx, const struct mpnic_subflow *sub,
		      const struct mpnic_cell *cell, u32 ack_stamp, ktime_t now)
{
	const struct mpnic_delay *delay = &sub->delay;
	s64 late = now - cell->sent_at - 2LL * delay->rtt_ns;

	if (mpnic_delay_is_fresh(delay, now))
		late = mpnic_between(mpnic_stamp(cell->sent_at) + delay->latest, ack_stamp);
	/* It may be queued behind whatever arrived last. */
	if (now - sub->top_known_at < MPNIC_SERIALS_NS)
		late = min(late, mpnic_between(sub->arrival, ack_stamp));
	if (late <= 0)
		return late;
	if (tx->schedule.env.channels >= STALL_WITNESSES ?
	    READ_ONCE(sub->path->delivered_at) > cell->sent_at + MPNIC_GRANULARITY_NS / 2 :
	    tx->meter.high_rate)
		late -= STALL_NS;
	return late - mpnic_subflow_allowance(sub, cell->copy.len);
}

static void find_losses(struct mpnic_sender *tx, struct mpnic_subflow *sub, u32 ack_stamp,
			ktime_t now)
{
	struct mpnic_cell *cell;

	while ((cell = mpnic_subflow_oldest(sub))) {
		bool overtaken = mpnic_before(cell->serial + __ffs64(cell->missing), sub->top);
		s64 late;

		if (overtaken)
			late = max_t(s64, sub->top_sent_at - cell->sent_at, 0) +
			       mpnic_between(sub->arrival, ack_stamp);
		else
			late = overdue_by(tx, sub, cell, ack_stamp, now);
		if (late < reordering_window(sub, cell))
			break;
		declare_lost(tx, sub, cell, overtaken, now);
	}
}

static void report_news(struct mpnic_sender *tx, ktime_t now)
{
	struct mpnic_subflow *sub;

	mpnic_for_each_subflow(sub, &tx->schedule, tx->schedule.planes)
		if (unlikely(sub->report.lost || sub->report.pardoned || sub->report.overdue))
			mpnic_subflow_report(tx, sub, now);
}

/* An ack of what was never sent is not from this session's receiver. */
static bool is_plausible(const struct mpnic_sender *tx, const struct mpnic_ack *ack)
{
	const struct mpnic_wire_echo *echo = ack->echoes;
	const struct mpnic_subflow *sub;

	if (ack->planes & ~tx->schedule.planes)
		return false;
	mpnic_for_each_subflow(sub, &tx->schedule, ack->planes) {
		if (sub->serial - ntohl(echo->top) > MPNIC_NUMBER_WINDOW ||
		    mpnic_before(ack->stamp, ntohl(echo->arrival)))
			return false;
		echo = mpnic_echo_next(echo);
	}
	return true;
}

/* Returns false for a stamp that the peer's clock cannot have given. */
static bool take_stamp(struct mpnic_sender *tx, u32 stamp, ktime_t now)
{
	u32 ticks = mpnic_stamp(now) - stamp;
	struct mpnic_acks *acks = &tx->acks;
	s64 change = mpnic_between(acks->back.ticks, ticks);
	struct mpnic_subflow *sub;

	if (unlikely(acks->back.at && (change < -WILD_EARLY_NS || change > WILD_LATE_NS))) {
		acks->wild_since = acks->wild_since ?: now;
		if (now - acks->wild_since < RESYNC_NS || !acks->backoff)
			return false;
		acks->back.at = 0;
		mpnic_for_each_subflow(sub, &tx->schedule, tx->schedule.planes) {
			sub->delay.sampled_at = 0;
			sub->arrival = stamp;
		}
	}
	acks->wild_since = 0;
	mpnic_return_sample(&acks->back, ticks, now);
	return true;
}

/* Returns 0, or the counter of the reason to drop the ack. The cells that have arrived go
 * to @done, to be freed under no lock.
 */
int mpnic_loss_acked(struct mpnic_sender *tx, const struct mpnic_ack *ack, ktime_t now,
		     struct list_head *done)
{
	const struct mpnic_wire_echo *echo = ack->echoes;
	struct mpnic_acks *acks = &tx->acks;
	struct mpnic_subflow *sub;

	lockdep_assert_held(&tx->channel->lock);
	if (!is_plausible(tx, ack) || !take_stamp(tx, ack->stamp, now))
		return MPNIC_STAT(RX_DROP_WINDOW);
	/* Each ack tells all, so one that was overtaken tells nothing. */
	if (acks->last_at && now - acks->last_at < RESYNC_NS && !acks->backoff &&
	    mpnic_before(ack->stamp, acks->stamp))
		return 0;
	acks->stamp = ack->stamp;
	acks->last_at = now;
	acks->credit = min_t(u32, ack->credit, MPNIC_CHANNEL_BYTES / 2);
	acks->backoff = 0;
	acks->deferred_until = 0;
	acks->silent = false;

	mpnic_for_each_subflow(sub, &tx->schedule, ack->planes) {
		take_echo(tx, sub, echo, ack->stamp, now, done);
		echo = mpnic_echo_next(echo);
	}
	mpnic_for_each_subflow(sub, &tx->schedule, tx->schedule.planes)
		find_losses(tx, sub, ack->stamp, now);
	mpnic_tx_survey(tx, now);
	report_news(tx, now);
	return 0;
}

/* The subflow whose ack is due first, or NULL. */
static struct mpnic_subflow *most_urgent(const struct mpnic_sender *tx, ktime_t *when)
{
	struct mpnic_subflow *sub, *first = NULL;

	*when = KTIME_MAX;
	mpnic_for_each_subflow(sub, &tx->schedule, tx->schedule.planes) {
		ktime_t deadline = list_empty(&sub->sent) ? KTIME_MAX : mpnic_tx_deadline(tx, sub);

		if (deadline < *when) {
			first = sub;
			*when = deadline;
		}
	}
	*when = max(*when, tx->acks.deferred_until);
	return first;
}

void mpnic_loss_watch(struct mpnic_sender *tx)
{
	ktime_t when;

	if (most_urgent(tx, &when))
		mpnic_alarm_set(&tx->alarm, when);
}

/* Asks for an ack over other planes than @after, if there are any. */
static void poll_others(struct mpnic_sender *tx, unsigned int after, ktime_t now,
			struct sk_buff_head *out)
{
	u32 planes = tx->schedule.tied;

	for (int i = 0; i < TIMEOUT_POLLS && planes; i++) {
		struct mpnic_subflow *sub;

		after = mpnic_next_bit(planes, (after + tx->acks.backoff - 1) % MPNIC_MAX_PLANES);
		planes &= ~BIT(after);
		sub = tx->schedule.of[after];
		if (!sub->suspect)
			mpnic_tx_poll(tx, sub, sub->source_port, 0, now, out);
	}
}

/* No route in use may work, or no route back, or the peer is gone. */
static void fall_silent(struct mpnic_sender *tx, ktime_t now)
{
	struct mpnic_subflow *sub;

	tx->acks.silent = true;
	mpnic_for_each_subflow(sub, &tx->schedule, tx->schedule.usable)
		mpnic_subflow_suspect(tx, sub, now);
	mpnic_probe_doubt(tx->paths, true, now);
}

void mpnic_loss_timer(struct mpnic_sender *tx, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_acks *acks = &tx->acks;
	struct mpnic_subflow *sub;
	ktime_t when;

	sub = most_urgent(tx, &when);
	if (!sub || now < when)
		return;
	/* If this CPU was held up, the ack may be waiting in its backlog. */
	if (now - when > MPNIC_GRANULARITY_NS / 2 && !acks->deferred_until) {
		acks->deferred_until = now + MPNIC_GRANULARITY_NS;
		return;
	}
	acks->deferred_until = 0;
	acks->timeout_at = now;
	if (!acks->backoff)
		acks->first_timeout_at = now;
	acks->backoff = min(acks->backoff + 1, MAX_BACKOFF);

	if (now - acks->first_timeout_at >= SILENT_NS && acks->backoff > 2)
		fall_silent(tx, now);
	/* Repeating a lone cell is as cheap as a poll, and saves a round trip. */
	else if (tx->buffer.cells == 1 && acks->backoff == 1 && mpnic_subflow_oldest(sub)->asked)
		declare_lost(tx, sub, mpnic_subflow_oldest(sub), false, now);
	else
		poll_others(tx, sub->plane, now, out);
	mpnic_tx_survey(tx, now);
	report_news(tx, now);
}
