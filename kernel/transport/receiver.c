// SPDX-License-Identifier: GPL-2.0
/* The receiving end of a channel: takes cells, pieces and polls, and acknowledges them. */
#include <linux/slab.h>

#include "lib/frame.h"
#include "path/probe.h"
#include "transport/ack.h"
#include "transport/piece.h"
#include "transport/receiver.h"

/* A sender gives up this long before its receiver does, so no repair comes too late. */
#define PATIENCE_NS		(500 * NSEC_PER_MSEC)
/* Longer than a round of probes takes. */
#define DOUBT_INTERVAL_NS	(50 * NSEC_PER_MSEC)

/* Under the channel's lock. */
struct mpnic_receiver {
	struct mpnic_channel *channel;
	struct mpnic_channels *channels;
	struct mpnic_paths *paths;
	u16 id;
	u8 ack_plane;			/* that the last ack took */
	u8 turn;			/* among the channel's source ports */
	bool stalled;			/* the sender says that no ack reaches it */
	u32 planes;			/* the sender's, that have arrivals */
	u32 fresh;			/* since the last ack */
	u32 late;			/* our planes, by the sender's word */
	u32 hole_wait_ns;
	u32 segments;			/* since the last ack */
	ktime_t ack_at;			/* 0 if none is owed */
	ktime_t acked_at;
	ktime_t heard_at;
	ktime_t doubted_at;
	ktime_t sweep_at;		/* 0 if nothing is held or charged */
	struct mpnic_reorder reorder;
	struct sk_buff_head partial;
	struct mpnic_arrivals *arrivals[MPNIC_MAX_PLANES];
	struct mpnic_alarm alarm;
};

/* Takes turns among the planes that work, best those just heard on. */
static struct mpnic_path *choose_path(struct mpnic_receiver *rx)
{
	const struct mpnic_paths *paths = rx->paths;
	const struct mpnic_view *view = &paths->underlay->view;
	u32 carrier = mpnic_paths_ways(paths);
	u32 open = carrier & ~READ_ONCE(view->drained);
	u32 planes = READ_ONCE(paths->choice.good) & open ?: open ?: carrier;

	if (!planes)
		return NULL;
	/* An ack on a late path would set off the peer's timer. */
	if (!rx->stalled)
		planes = planes & ~(rx->late | READ_ONCE(paths->late)) ?: planes;
	planes = planes & rx->fresh ?: planes;
	rx->ack_plane = mpnic_next_bit(planes, rx->ack_plane);
	return paths->of[rx->ack_plane];
}

/* Credit runs out at half of each limit, which leaves room for what is on its way. */
static u32 credit(const struct mpnic_reorder *ro)
{
	u32 room = mpnic_budget_limit(&ro->budget) / 2, level = 2 * mpnic_inlet_level(ro->inlet);

	if (room <= ro->budget.bytes || level >= MPNIC_INLET_FULL)
		return 0;
	return (room - ro->budget.bytes) / MPNIC_INLET_FULL * (MPNIC_INLET_FULL - level);
}

/* Adds to what the port has had from all peers, and returns that. */
static u32 add_intake(struct mpnic_transport *transport, struct mpnic_arrivals *arrivals)
{
	atomic_t *intake = &transport->intake[arrivals->port];
	u32 units = arrivals->bytes / MPNIC_INTAKE_UNIT;

	arrivals->bytes %= MPNIC_INTAKE_UNIT;
	return units ? atomic_add_return(units, intake) : atomic_read(intake);
}

static struct sk_buff *make_ack(struct mpnic_receiver *rx, ktime_t now)
{
	unsigned int len = sizeof(struct mpnic_wire_ack), room;
	struct mpnic_wire_ack *ack;
	struct sk_buff *skb;
	u32 planes = 0;

	mpnic_for_each_bit(plane, rx->planes) {
		const struct mpnic_arrivals *arrivals = rx->arrivals[plane];

		if (!arrivals->count || now - arrivals->top_at > MPNIC_SERIALS_NS)
			continue;
		planes |= BIT(plane);
		len += sizeof(struct mpnic_wire_echo) +
		       arrivals->count * sizeof(struct mpnic_wire_range);
	}
	skb = planes ? mpnic_packet_alloc(rx->paths->underlay, len) : NULL;
	if (!skb)
		return NULL;
	ack = skb_put(skb, sizeof(*ack));
	mpnic_paths_describe(rx->paths, &ack->view);
	ack->planes = htonl(planes);
	ack->credit = htonl(credit(&rx->reorder));
	room = MPNIC_ACK_MAX_RANGES / hweight32(planes);
	mpnic_for_each_bit(plane, planes)
		mpnic_echo_put(skb, rx->arrivals[plane],
			       add_intake(rx->channels->transport, rx->arrivals[plane]), room);
	return skb;
}

static void send_ack(struct mpnic_receiver *rx, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_underlay *underlay = rx->paths->underlay;
	struct mpnic_control control = {
		.session = rcu_dereference(rx->paths->session),
		.type = MPNIC_TYPE_ACK,
		.channel_span = rx->id << MPNIC_CHANNEL_SHIFT,
	};
	struct mpnic_path *path;
	struct sk_buff *skb;

	mpnic_underlay_poll_carrier(underlay);
	path = choose_path(rx);
	if (rx->segments >= MPNIC_CELL_MAX_SEGS / 2 &&
	    now - rx->acked_at < (s64)rx->segments * MPNIC_HIGH_RATE_NS &&
	    now - READ_ONCE(rx->channels->swamped_at) > MPNIC_METER_NS)
		WRITE_ONCE(rx->channels->swamped_at, now);
	rx->segments = 0;
	rx->ack_at = 0;
	rx->fresh = 0;
	/* The stamp orders acks, so it must not step back between CPUs. */
	rx->acked_at = max3(now, rx->heard_at, rx->acked_at + (1 << MPNIC_TICK_SHIFT));
	if (!path || control.session->generation != rx->channel->session)
		return;
	skb = make_ack(rx, now);
	if (!skb)
		return;
	control.path = path;
	/* The channel's own port spreads acks over the peer's CPUs, but nothing proves it. */
	control.source_port = rx->stalled || mpnic_path_lost_routes(path, now) ?
			      READ_ONCE(path->source_port) :
			      mpnic_channel_port(rx->paths, path->plane, rx->id, rx->turn);
	mpnic_plane_count(underlay->stats, path->plane, MPNIC_PLANE_STAT(TX_ACKS));
	mpnic_plane_add(underlay->stats, path->plane, MPNIC_PLANE_STAT(TX_ACK_BYTES),
			skb->len + ETH_HLEN + mpnic_outer_len(READ_ONCE(path->kind)));
	mpnic_control_send(rx->paths, &control, skb, rx->acked_at, out);
}

/* Spraying always leaves young holes; an old one may be a loss. It is told again and
 * again, ever more seldom, since the sender judges by the ack's time.
 */
static ktime_t hole_due(const struct mpnic_receiver *rx)
{
	ktime_t due = KTIME_MAX;

	mpnic_for_each_bit(id, rx->reorder.holed) {
		ktime_t stuck_at = rx->reorder.lanes[id].stuck_at;

		due = min(due, max(stuck_at, rx->acked_at) +
			       max_t(s64, rx->hole_wait_ns, (rx->acked_at - stuck_at) / 2));
	}
	return due;
}

/* Sends an ack if one is due, and sets the alarm for the next. */
static void acknowledge(struct mpnic_receiver *rx, ktime_t now, struct sk_buff_head *out)
{
	ktime_t due = min(rx->ack_at ?: KTIME_MAX, hole_due(rx));

	if (due <= now) {
		send_ack(rx, now, out);
		due = hole_due(rx);
	}
	if (!rx->sweep_at && rx->reorder.budget.charged)
		rx->sweep_at = now + MPNIC_UPKEEP_NS;
	mpnic_alarm_set(&rx->alarm, min(due, rx->sweep_at ?: KTIME_MAX));
}

/* A lane that has not moved for longer than the sender keeps a frame has lost it. */
static void sweep(struct mpnic_receiver *rx, ktime_t now)
{
	ktime_t before = now - PATIENCE_NS - (s64)READ_ONCE(rx->paths->give_up_ms) * NSEC_PER_MSEC;

	mpnic_reorder_flush(&rx->reorder, before, now);
	mpnic_pieces_expire(&rx->partial, &rx->reorder, before);
	mpnic_budget_settle(&rx->reorder.budget);
	rx->sweep_at = 0;
}

static enum hrtimer_restart ring(struct hrtimer *timer)
{
	struct mpnic_receiver *rx = container_of(timer, struct mpnic_receiver, alarm.timer);
	ktime_t now = ktime_get();
	struct sk_buff_head out;

	__skb_queue_head_init(&out);
	rcu_read_lock();
	spin_lock(&rx->channel->lock);
	if (mpnic_alarm_rang(&rx->alarm)) {
		if (rx->sweep_at && now >= rx->sweep_at)
			sweep(rx, now);
		acknowledge(rx, now, &out);
	}
	spin_unlock(&rx->channel->lock);
	mpnic_output(rx->paths->underlay, &out);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

static noinline_for_stack struct mpnic_receiver *create(struct mpnic_channels *channels,
							struct mpnic_channel *channel, u16 id)
{
	struct mpnic_receiver *rx = kzalloc(sizeof(*rx), GFP_ATOMIC | __GFP_NOWARN);
	const struct mpnic_underlay *underlay = channels->paths->underlay;

	if (!rx)
		return NULL;
	rx->channel = channel;
	rx->channels = channels;
	rx->paths = channels->paths;
	rx->id = id;
	rx->reorder.next = channel->next;
	rx->reorder.dev = underlay->dev;
	rx->reorder.stats = underlay->stats;
	rx->reorder.inlet = mpnic_inlet_pick(&channels->transport->inlets,
					     channels->index + id + id / MPNIC_SHARES);
	rx->reorder.budget.total = &channels->transport->rx_held;
	__skb_queue_head_init(&rx->partial);
	mpnic_alarm_init(&rx->alarm, ring);
	channel->receiver = rx;
	return rx;
}

static void restart(struct mpnic_receiver *rx, const struct mpnic_session *session, ktime_t now)
{
	mpnic_reorder_flush(&rx->reorder, KTIME_MAX, now);
	mpnic_pieces_expire(&rx->partial, &rx->reorder, KTIME_MAX);
	mpnic_for_each_bit(plane, rx->planes)
		rx->arrivals[plane]->count = 0;
	mpnic_channel_restart(rx->channel, session->generation, &session->rx);
}

/* A packet on its way through a receiver. */
struct visit {
	struct mpnic_channel *channel;
	struct mpnic_receiver *rx;
	struct mpnic_arrivals *arrivals;
	u32 serial;
	u32 floor;			/* the lowest serial that the sender asks about */
	u8 count;
};

/* Cells and polls have it in the same place. */
static u16 channel_id(const struct mpnic_header *header)
{
	return ntohs(header->cell.channel_segs) >> MPNIC_CHANNEL_SHIFT;
}

/* Returns 0, or the counter of the reason to drop the packet. */
static int enter(struct mpnic_channels *channels, const struct mpnic_session *session,
		 const struct mpnic_header *header, struct visit *visit, ktime_t now)
{
	struct mpnic_channel *channel = visit->channel;
	unsigned int plane = header->plane;
	struct mpnic_receiver *rx;

	lockdep_assert_held(&channel->lock);
	/* The packet was looked up just before its session ended. */
	if (unlikely(mpnic_before(session->generation, channel->session)))
		return MPNIC_STAT(RX_DROP_SESSION);
	rx = channel->receiver ?: create(channels, channel, channel_id(header));
	if (unlikely(!rx))
		return MPNIC_STAT(RX_DROP_NO_MEMORY);
	if (unlikely(session->generation != channel->session))
		restart(rx, session, now);
	if (unlikely(!rx->arrivals[plane])) {
		rx->arrivals[plane] = kzalloc(sizeof(*visit->arrivals), GFP_ATOMIC | __GFP_NOWARN);
		/* Until a cell shows which. */
		if (rx->arrivals[plane])
			rx->arrivals[plane]->port = plane;
	}
	visit->rx = rx;
	visit->arrivals = rx->arrivals[plane];
	if (unlikely(!visit->arrivals))
		return MPNIC_STAT(RX_DROP_NO_MEMORY);
	rx->planes |= BIT(plane);
	/* Lower serials do not count, or a wild one would stay the highest for ever. */
	if (unlikely(now - visit->arrivals->top_at > MPNIC_SERIALS_NS))
		visit->arrivals->count = 0;
	if (unlikely(!mpnic_arrivals_expect(visit->arrivals, visit->serial)))
		return MPNIC_STAT(RX_DROP_WINDOW);
	return 0;
}

/* Records the packet's serials, and sees to it that an ack leaves within @wait_ns. If the
 * sender @repeats itself, our acks may be what is lost.
 */
static void record(const struct visit *visit, const struct mpnic_header *header, s64 wait_ns,
		   bool repeats, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_receiver *rx = visit->rx;
	u32 bit = BIT(visit->arrivals->port);

	mpnic_arrivals_add(visit->arrivals, visit->serial, visit->count, visit->floor, now);
	rx->heard_at = max(now, rx->heard_at);
	rx->late = header->version_flags & MPNIC_FLAG_LATE ? rx->late | bit : rx->late & ~bit;
	rx->stalled = header->version_flags & MPNIC_FLAG_STALLED;
	if (!rx->ack_at || now + wait_ns < rx->ack_at)
		rx->ack_at = now + wait_ns;
	acknowledge(rx, now, out);

	if (unlikely(repeats || rx->stalled) && now - rx->doubted_at > DOUBT_INTERVAL_NS) {
		rx->doubted_at = now;
		rx->turn += rx->stalled;
		mpnic_probe_doubt(rx->paths, rx->stalled, now);
	}
}

/* Offloads copy one header to each segment and merge segments again, so the inner TCP
 * header has to tell which part of its cell a frame is. Returns its first segment, or -1.
 */
static int find_span(const struct mpnic_header *header, struct sk_buff *skb, u32 segs,
		     struct mpnic_span *span)
{
	const struct mpnic_wire_cell *cell = &header->cell;
	u32 mss = ntohs(cell->mss), offset, count;
	struct mpnic_tcp tcp;

	*span = (struct mpnic_span) {
		.number = ntohl(cell->number), .count = 1, .lane = cell->lane_span >> 4,
	};
	if (span->lane >= MPNIC_LANES || ntohs(cell->behind) + segs > MPNIC_LANE_SPAN)
		return -1;
	if (unlikely(header->type == MPNIC_TYPE_PIECE))
		return segs == 1 && mpnic_piece_is_valid(cell, skb->len) ? 0 : -1;
	if (!mss)
		return segs == 1 && !skb_is_gso(skb) ? 0 : -1;
	if (segs > MPNIC_CELL_MAX_SEGS || !mpnic_find_tcp(skb, &tcp))
		return -1;
	offset = (u16)(tcp.seq - ntohs(cell->tcp_seq));
	count = DIV_ROUND_UP(tcp.payload, mss);
	if (offset % mss || offset / mss + count > segs)
		return -1;
	span->number += offset / mss;
	span->count = count;
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, tcp.layout.network);
	return offset / mss;
}

static void count_arrival(struct mpnic_stats __percpu *stats, const struct mpnic_origin *from,
			  u32 segs, u32 len, enum mpnic_fate fate)
{
	mpnic_plane_add(stats, from->plane, MPNIC_PLANE_STAT(RX_SEGMENTS), segs);
	mpnic_plane_add(stats, from->plane, MPNIC_PLANE_STAT(RX_BYTES), len);
	if (segs > 1)
		mpnic_plane_add(stats, from->plane, MPNIC_PLANE_STAT(RX_MERGED), segs);
	if (from->congested)
		mpnic_plane_add(stats, from->plane, MPNIC_PLANE_STAT(RX_CONGESTED), segs);
	if (fate == MPNIC_FATE_DUPLICATE)
		mpnic_plane_add(stats, from->plane, MPNIC_PLANE_STAT(RX_DUPLICATES), segs);
}

static u32 wait_ns(u8 order)
{
	return MPNIC_WAIT_UNIT_NS << min_t(u8, order, MPNIC_WAIT_MAX_ORDER);
}

/* Consumes @skb, a cell or a piece, which begins after @header. Returns true if it was
 * sound and new.
 */
bool mpnic_receive_data(struct mpnic_channels *channels, const struct mpnic_session *session,
			const struct mpnic_origin *from, const struct mpnic_header *header,
			struct sk_buff *skb, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_stats __percpu *stats = channels->paths->underlay->stats;
	const struct mpnic_wire_cell *cell = &header->cell;
	u32 segs = ntohs(cell->channel_segs) % BIT(MPNIC_CHANNEL_SHIFT), len = skb->len;
	enum mpnic_fate fate = MPNIC_FATE_REFUSED;
	struct mpnic_receiver *rx;
	struct mpnic_span span;
	struct visit visit;
	int first, stat;
	bool urgent;

	first = find_span(header, skb, segs, &span);
	visit.channel = first < 0 ? NULL : mpnic_channel_get(channels, channel_id(header), true);
	if (unlikely(!visit.channel)) {
		mpnic_drop(stats, skb, first < 0 ? MPNIC_STAT(RX_DROP_MALFORMED) :
						   MPNIC_STAT(RX_DROP_NO_MEMORY));
		return false;
	}
	visit.serial = ntohl(cell->serial) + first;
	visit.count = span.count;
	visit.floor = ntohl(cell->serial) - BIT(cell->lane_span & 0xf);

	spin_lock(&visit.channel->lock);
	stat = enter(channels, session, header, &visit, now) ?:
	       mpnic_reorder_admit(&visit.rx->reorder, span,
				   ntohl(cell->number) - ntohs(cell->behind), now);
	if (unlikely(stat)) {
		mpnic_drop(stats, skb, stat);
		goto unlock;
	}
	rx = visit.rx;
	if (likely(header->type == MPNIC_TYPE_CELL))
		fate = mpnic_reorder_add(&rx->reorder, skb, span, now);
	else
		fate = mpnic_piece_add(&rx->partial, &rx->reorder, cell, skb, span, now);
	if (unlikely(fate == MPNIC_FATE_REFUSED))
		goto unlock;

	count_arrival(stats, from, span.count, len, fate);
	rx->segments += span.count;
	visit.arrivals->segments += span.count;
	visit.arrivals->bytes += len;
	visit.arrivals->port = from->plane;
	visit.arrivals->marked += from->congested ? span.count : 0;
	rx->fresh |= BIT(from->plane);
	rx->hole_wait_ns = wait_ns(cell->waits >> 4);
	urgent = header->version_flags & MPNIC_FLAG_ACK_NOW && first + span.count == segs;
	record(&visit, header, urgent ? 0 : wait_ns(cell->waits & 0xf),
	       fate == MPNIC_FATE_DUPLICATE, now, out);
unlock:
	spin_unlock(&visit.channel->lock);
	return fate == MPNIC_FATE_TAKEN;
}

/* Returns 0, or the counter of the reason to drop the poll, whose tag is valid. */
int mpnic_receive_poll(struct mpnic_channels *channels, const struct mpnic_session *session,
		       const struct mpnic_header *header, ktime_t now, struct sk_buff_head *out)
{
	struct visit visit = { .serial = ntohl(header->control.serial), .count = 1 };
	int stat;

	visit.floor = visit.serial - BIT(ntohs(header->control.channel_span) & 0xf);
	visit.channel = mpnic_channel_get(channels, channel_id(header), true);
	if (!visit.channel)
		return MPNIC_STAT(RX_DROP_NO_MEMORY);

	spin_lock(&visit.channel->lock);
	stat = enter(channels, session, header, &visit, now);
	if (!stat) {
		/* Its own plane may work in one direction only. */
		visit.rx->fresh = 0;
		record(&visit, header, 0, false, now, out);
	}
	spin_unlock(&visit.channel->lock);
	return stat;
}

static void report(struct mpnic_receiver *rx)
{
	struct mpnic_paths *paths = rx->paths;
	struct mpnic_path *path;

	spin_lock(&paths->lock);
	mpnic_for_each_bit(plane, rx->planes) {
		struct mpnic_arrivals *arrivals = rx->arrivals[plane];

		path = paths->of[arrivals->port];
		if (!path || !arrivals->segments)
			continue;
		path->counts.received += arrivals->segments;
		path->received_at = max(path->received_at, arrivals->top_at);
		arrivals->segments = 0;
	}
	spin_unlock(&paths->lock);
}

u32 mpnic_receiver_report(struct mpnic_channel *channel)
{
	u32 bytes = 0;

	spin_lock(&channel->lock);
	if (channel->receiver) {
		report(channel->receiver);
		bytes = channel->receiver->reorder.budget.bytes;
	}
	spin_unlock(&channel->lock);
	return bytes;
}

void mpnic_receiver_retire(struct mpnic_channel *channel, bool force)
{
	struct mpnic_receiver *rx;

	spin_lock_bh(&channel->lock);
	rx = channel->receiver;
	if (rx)
		report(rx);
	if (!rx || (!force && (rx->reorder.budget.bytes ||
			       ktime_get() - rx->heard_at < MPNIC_IDLE_NS))) {
		spin_unlock_bh(&channel->lock);
		return;
	}
	channel->receiver = NULL;
	mpnic_alarm_stop(&rx->alarm);
	mpnic_pieces_expire(&rx->partial, &rx->reorder, KTIME_MAX);
	mpnic_reorder_purge(&rx->reorder);
	mpnic_budget_settle(&rx->reorder.budget);
	spin_unlock_bh(&channel->lock);
	hrtimer_cancel(&rx->alarm.timer);
	mpnic_for_each_bit(plane, rx->planes)
		kfree(rx->arrivals[plane]);
	kfree(rx);
}
