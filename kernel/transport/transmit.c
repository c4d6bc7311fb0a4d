// SPDX-License-Identifier: GPL-2.0
/* Numbers cells, keeps them in the retransmit buffer, and puts them and polls on
 * the wire. Each packet tells the receiver how soon an ack is wanted.
 */
#include <linux/jhash.h>
#include <net/ip_tunnels.h>

#include "transport/transmit.h"

#define CREATE_TRACE_POINTS
#include "transport/trace.h"

/* Waits, as powers of two of MPNIC_WAIT_UNIT_NS: 0.1, 0.2, 0.8 and 3.2 ms. An ack costs
 * some 10,000 instructions, so a fast channel asks for one only every LAZY_BYTES. A hole
 * still brings one early.
 */
#define HOLE_ORDER		1
#define ACK_ORDER		2
#define BUSY_ORDER		4
#define LAZY_ORDER		6
#define LAZY_BYTES		SZ_2M
#define METER_CELLS		128
/* Small packets say nothing of a link's rate, so it may be Ethernet's least, 10 Mbit/s. */
#define SLOWEST_NS_PER_KIB	820000
#define SAMPLES_TO_TRY		4
/* So long a cell that was given up for lost may yet be heard of. */
#define UNDO_NS			(200 * NSEC_PER_MSEC)
#define MAX_TIMEOUT_NS		(100 * NSEC_PER_MSEC)
/* RFC 8899's MAX_PROBES: a cell that is lost so often may be too large. */
#define TRIES_TO_CUT		3
/* No window holds polls back, so those that are padded may add only a sixteenth. */
#define PADDING_SHIFT		4
#define MAX_PADDING		SZ_256K

static u8 wait_order(s64 ns, u8 least, u8 most)
{
	return clamp_t(u32, ilog2(div_u64(ns, MPNIC_WAIT_UNIT_NS) | 1), least, most);
}

/* Acks and holes wait for a quarter of a round trip, within their bounds. */
static void pace_acks(struct mpnic_sender *tx, ktime_t now)
{
	const struct mpnic_subflow *earliest = tx->schedule.earliest;
	u32 rtt = earliest ? earliest->delay.rtt_ns : 0;
	struct mpnic_meter *meter = &tx->meter;
	s64 elapsed = max_t(s64, now - meter->since, 0);
	bool high_rate = elapsed < (s64)meter->segs * MPNIC_HIGH_RATE_NS;
	u8 order;

	if (elapsed < MPNIC_METER_NS && meter->cells < METER_CELLS)
		return;
	order = wait_order(rtt / 4, ACK_ORDER, MPNIC_WAIT_MAX_ORDER);
	/* Among so many segments, a hole shows a loss sooner than any timer. */
	if (elapsed < (s64)meter->segs * 2 * MPNIC_HIGH_RATE_NS)
		order = max_t(u8, order, BUSY_ORDER);
	/* TCP's own acks are few, but take their time from the CPUs that its data keeps busy. */
	if (meter->cells && elapsed < 4 * MPNIC_METER_NS &&
	    (high_rate || now - READ_ONCE(tx->channels->swamped_at) < 4 * MPNIC_METER_NS))
		order = max(order, wait_order(div_u64(elapsed * LAZY_BYTES * 3 / 2, meter->bytes),
					      ACK_ORDER, LAZY_ORDER));
	tx->acks.waits = wait_order(rtt / 4, HOLE_ORDER, MPNIC_WAIT_MAX_ORDER) << 4 | order;
	tx->schedule.env.ack_delay_ns = MPNIC_WAIT_UNIT_NS << order;
	*meter = (struct mpnic_meter) {
		.since = now,
		.high_rate = high_rate,
	};
}

void mpnic_tx_survey(struct mpnic_sender *tx, ktime_t now)
{
	struct mpnic_schedule *schedule = &tx->schedule;
	struct mpnic_subflow *sub;

	schedule->env.channels = max(atomic_read(&tx->channels->busy), 1);
	mpnic_schedule_survey(schedule, tx->choice.best, now);
	pace_acks(tx, now);
	if (schedule->tied && schedule->cell_limit != tx->channel->cell_limit)
		WRITE_ONCE(tx->channel->cell_limit, schedule->cell_limit);

	/* A path that nothing samples would be thought late for ever. */
	mpnic_for_each_subflow(sub, schedule, schedule->usable & ~schedule->tied) {
		s64 late = mpnic_schedule_lateness(schedule, sub);

		if (sub->poll.due_at || sub->cc.in_flight)
			continue;
		sub->poll.due_at = now + min(late << min_t(u8, sub->poll.count / 2, 8),
					     max_t(s64, 8 * late, MAX_TIMEOUT_NS));
		mpnic_alarm_set(&tx->alarm, sub->poll.due_at);
	}
}

/* The time that a cell of @bytes needs. The one ahead may be lost, so allow for two. */
s64 mpnic_subflow_allowance(const struct mpnic_subflow *sub, u32 bytes)
{
	if (sub->untried && !sub->cc.ns_per_kib)
		return mpnic_time_to_send(SLOWEST_NS_PER_KIB, min_t(u32, bytes, SZ_8K));
	return 2 * mpnic_time_to_send(sub->cc.ns_per_kib, bytes);
}

/* RFC 9002's probe timeout, for an ack that is sent at once. */
s64 mpnic_subflow_timeout(const struct mpnic_subflow *sub, u32 bytes)
{
	return sub->delay.rtt_ns + max_t(s64, 4LL * sub->delay.rtt_var_ns, MPNIC_GRANULARITY_NS) +
	       mpnic_subflow_allowance(sub, bytes);
}

/* When to stop waiting for an ack of the subflow's oldest cell. */
ktime_t mpnic_tx_deadline(const struct mpnic_sender *tx, const struct mpnic_subflow *sub)
{
	const struct mpnic_cell *cell = mpnic_subflow_oldest(sub);
	s64 wait = mpnic_subflow_timeout(sub, cell->copy.len);
	const struct mpnic_acks *acks = &tx->acks;

	if (acks->backoff)
		return max(acks->timeout_at, cell->sent_at) +
		       max(wait, min_t(s64, wait << (acks->backoff - 1), MAX_TIMEOUT_NS));
	wait += cell->asked ? MPNIC_WAIT_UNIT_NS : tx->schedule.env.ack_delay_ns;
	return max(cell->sent_at, acks->last_at - sub->delay.rtt_ns) + wait;
}

/* How far back from the next serial the receiver must remember, as a power of two. */
static u8 span_order(const struct mpnic_subflow *sub, ktime_t now)
{
	const struct mpnic_cell *oldest = mpnic_subflow_oldest(sub);
	u32 span = oldest ? sub->serial - oldest->serial : 0;

	if (unlikely(sub->undo.sent_at) && now - sub->undo.sent_at < UNDO_NS)
		span = max(span, sub->serial - sub->undo.serial);
	return min(fls(span), MPNIC_MAX_SPAN_ORDER);
}

static u8 common_flags(const struct mpnic_sender *tx, const struct mpnic_subflow *sub)
{
	return (tx->acks.silent ? MPNIC_FLAG_STALLED : 0) |
	       (tx->schedule.tied & BIT(sub->plane) ? 0 : MPNIC_FLAG_LATE);
}

/* A port that is a tunnel or a bond may route by the hash, so that follows the source port. */
static void steer(const struct mpnic_sender *tx, struct sk_buff *skb)
{
	struct mpnic_hop *hop = mpnic_hop(skb);

	hop->hash = jhash_2words(ntohs(hop->source_port), tx->id, tx->channels->index) ?: 1;
	hop->cpu = tx->cpu;
}

/* An ack before the windows fill keeps them from ever standing idle. */
static bool wants_ack_now(struct mpnic_sender *tx, u32 weight)
{
	u32 room = min(tx->schedule.total_window, tx->acks.credit / 2);

	tx->acks.unrequested += weight;
	if (tx->acks.unrequested < min_t(u32, room / 4, LAZY_BYTES))
		return false;
	tx->acks.unrequested = 0;
	return true;
}

static void put_header(const struct mpnic_sender *tx, const struct mpnic_subflow *sub,
		       const struct mpnic_cell *cell, struct sk_buff *skb, u8 span, bool ack_now)
{
	struct mpnic_header *header;

	header = mpnic_header_push(tx->paths->underlay, skb,
				   cell->piece ? MPNIC_TYPE_PIECE : MPNIC_TYPE_CELL, sub->plane);
	header->version_flags |= common_flags(tx, sub) | (ack_now ? MPNIC_FLAG_ACK_NOW : 0);
	header->cell = (struct mpnic_wire_cell) {
		.channel_segs = htons(tx->id << MPNIC_CHANNEL_SHIFT | cell->segs),
		.id = htonl(tx->session_id),
		.number = htonl(cell->number),
		.serial = htonl(cell->serial),
		.tcp_seq = htons(cell->tcp_seq),
		.mss = htons(cell->mss),
		.behind = htons(cell->number - mpnic_lane_floor(tx, cell->lane)),
		.lane_span = cell->lane << 4 | span,
		.waits = cell->asked ? tx->acks.waits & 0xf0 : tx->acks.waits,
	};
}

/* Puts @cell, which is on no list but its lane's, in flight. If @skb is NULL, it is as
 * good as lost.
 */
static void transmit(struct mpnic_sender *tx, struct mpnic_subflow *sub, struct mpnic_cell *cell,
		     struct sk_buff *skb, ktime_t now, struct sk_buff_head *out)
{
	u32 weight = mpnic_cell_weight(cell);
	bool ack_now = wants_ack_now(tx, weight);
	bool first = list_empty(&sub->sent);
	u8 span = span_order(sub, now);

	/* A cell that comes alone gets an ack of its own anyway. It may as well have that after
	 * the least wait, which is enough for the frame to be passed up first.
	 */
	cell->asked = ack_now ||
		      (tx->buffer.cells == 1 &&
		       (cell->tries || now - tx->sent_at >= tx->schedule.env.ack_delay_ns));
	cell->sent_at = now;
	cell->serial = sub->serial;
	cell->plane = sub->plane;
	cell->tries += cell->tries < U8_MAX;
	cell->in_flight = true;
	list_add_tail(&cell->link, &sub->sent);
	sub->serial += cell->segs;
	sub->report.sent += cell->segs;
	if (unlikely(weight > 2 * sub->tried_bytes)) {
		sub->tried_bytes = weight;
		sub->untried = SAMPLES_TO_TRY;
	}
	mpnic_congestion_sent(&sub->cc, weight, tx->schedule.env.segment, sub->delay.rtt_ns, now);
	mpnic_schedule_charge(&tx->schedule, sub, weight, now);
	if (first)
		mpnic_alarm_set(&tx->alarm, mpnic_tx_deadline(tx, sub));
	tx->sent_at = now;
	tx->frame_len = cell->frame_len;
	tx->padding = min_t(u32, tx->padding + (weight >> PADDING_SHIFT), MAX_PADDING);
	tx->meter.cells++;
	tx->meter.segs += cell->segs;
	tx->meter.bytes += weight;

	if (unlikely(!skb || (!cell->piece &&
			      iptunnel_handle_offloads(skb, SKB_GSO_UDP_TUNNEL_CSUM))))
		return kfree_skb_reason(skb, SKB_DROP_REASON_NOMEM);
	skb_set_inner_protocol(skb, htons(ETH_P_TEB));
	put_header(tx, sub, cell, skb, span, ack_now);
	mpnic_hop_set(skb, tx->paths, sub->path, sub->source_port);
	steer(tx, skb);
	mpnic_hop(skb)->tos = cell->tos;
	__skb_queue_tail(out, skb);
	mpnic_plane_add(tx->stats, sub->plane, MPNIC_PLANE_STAT(TX_SEGMENTS), cell->segs);
	mpnic_plane_add(tx->stats, sub->plane, MPNIC_PLANE_STAT(TX_BYTES), cell->copy.len);
}

static void keep(struct mpnic_sender *tx, struct mpnic_cell *cell, struct list_head *before)
{
	list_add_tail(&cell->in_lane, before);
	tx->buffer.cells++;
	tx->buffer.bytes += cell->copy.truesize;
	mpnic_budget_add(&tx->budget, cell->copy.truesize);
}

/* Takes @cell out of the buffer and off its list; the caller frees it. */
void mpnic_tx_release(struct mpnic_sender *tx, struct mpnic_cell *cell)
{
	list_del(&cell->link);
	list_del(&cell->in_lane);
	tx->buffer.cells--;
	tx->buffer.bytes -= cell->copy.truesize;
	mpnic_budget_add(&tx->budget, -cell->copy.truesize);
}

/* One cell may always go, so that its ack can bring more credit. */
bool mpnic_tx_may_launch(const struct mpnic_sender *tx, const struct mpnic_cell *cell)
{
	u32 credit = tx->acks.credit;

	if (!tx->buffer.cells)
		return true;
	if (unlikely(!mpnic_budget_limit(&tx->budget)))
		credit = min_t(u32, credit, MPNIC_LITTLE_BYTES / 4);
	return tx->buffer.bytes < credit &&
	       tx->channel->next[cell->lane] + cell->segs - mpnic_lane_floor(tx, cell->lane) <=
	       MPNIC_LANE_SPAN;
}

static bool must_cut(const struct mpnic_sender *tx, const struct mpnic_subflow *sub,
		     const struct mpnic_cell *cell)
{
	return cell->frame_len > MPNIC_PIECE_LEN &&
	       unlikely(cell->frame_len > tx->choice.max_frame ||
			tx->choice.narrow & BIT(sub->plane) || cell->tries > TRIES_TO_CUT);
}

/* Numbers a cell and sends it for the first time. */
void mpnic_tx_launch(struct mpnic_sender *tx, struct mpnic_subflow *sub, struct mpnic_cell *cell,
		     ktime_t now, struct sk_buff_head *out)
{
	struct sk_buff *skb = cell->skb;

	cell->skb = NULL;
	cell->since = now;
	cell->number = tx->channel->next[cell->lane];
	tx->channel->next[cell->lane] += cell->segs;
	keep(tx, cell, &tx->buffer.lanes[cell->lane]);
	if (!must_cut(tx, sub, cell))
		return transmit(tx, sub, cell, skb, now, out);
	/* Its pieces are made from the copy, as those of a lost cell are. */
	list_add_tail(&cell->link, &tx->buffer.lost);
	consume_skb(skb);
}

/* Returns the first of the @parts that have taken the place of @cell. */
static struct mpnic_cell *replace(struct mpnic_sender *tx, struct mpnic_cell *cell,
				  struct list_head *parts)
{
	struct mpnic_cell *part;

	list_for_each_entry(part, parts, link)
		keep(tx, part, &cell->in_lane);
	mpnic_tx_release(tx, cell);
	mpnic_cell_free(cell);
	list_splice_init(parts, &tx->buffer.lost);
	return list_first_entry(&tx->buffer.lost, struct mpnic_cell, link);
}

/* Sends the first lost cell, or as much of it as is missing and fits. */
void mpnic_tx_resend(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now,
		     struct sk_buff_head *out)
{
	struct mpnic_cell *cell = list_first_entry(&tx->buffer.lost, struct mpnic_cell, link);
	const struct mpnic_underlay *underlay = tx->paths->underlay;
	struct sk_buff *frame;
	LIST_HEAD(parts);

	if (cell->mss && !cell->piece &&
	    (hweight64(cell->missing) < cell->segs || cell->copy.len > sub->cc.window / 2 ||
	     must_cut(tx, sub, cell))) {
		if (mpnic_cell_split(cell, underlay->dev, &parts))
			cell = replace(tx, cell, &parts);
	}
	INIT_LIST_HEAD(&parts);
	if (!cell->mss && must_cut(tx, sub, cell) && mpnic_cell_cut(cell, underlay, &parts)) {
		mpnic_count(tx->stats, MPNIC_STAT(TX_CUT));
		cell = replace(tx, cell, &parts);
	}
	if (cell->tries) {
		trace_mpnic_repair(tx, cell, sub->plane);
		sub->report.repairs += cell->segs;
		mpnic_plane_add(tx->stats, sub->plane, MPNIC_PLANE_STAT(TX_REPAIRS), cell->segs);
	}
	list_del(&cell->link);
	frame = mpnic_copy_frame(&cell->copy, underlay->dev);
	transmit(tx, sub, cell, frame ? pskb_copy(frame, GFP_ATOMIC | __GFP_NOWARN) : NULL, now,
		 out);
}

void mpnic_tx_poll(struct mpnic_sender *tx, struct mpnic_subflow *sub, __be16 source_port,
		   u32 len, ktime_t now, struct sk_buff_head *out)
{
	const struct mpnic_control control = {
		.session = rcu_dereference(tx->paths->session),
		.path = sub->path,
		.type = MPNIC_TYPE_POLL,
		.source_port = source_port,
		.channel_span = tx->id << MPNIC_CHANNEL_SHIFT | span_order(sub, now),
		.flags = common_flags(tx, sub),
		.serial = sub->serial,
		.pad_to = len,
	};
	struct sk_buff *skb;

	sub->poll.end = ++sub->serial;
	sub->poll.sent_at = now;
	sub->poll.source_port = source_port;
	/* Our serials would mislead a session that has only just begun. */
	if (control.session->generation != tx->channel->session)
		return;
	skb = mpnic_packet_alloc(tx->paths->underlay, 0);
	if (!skb || !mpnic_control_send(tx->paths, &control, skb, now, out))
		return;
	steer(tx, skb);
	mpnic_plane_count(tx->stats, sub->plane, MPNIC_PLANE_STAT(TX_POLLS));
	mpnic_plane_count(tx->stats, sub->plane, MPNIC_PLANE_STAT(TX_CONTROL));
}
