// SPDX-License-Identifier: GPL-2.0
/* The sending end of a channel: frames wait in fair queues until a window has room.
 * They keep their socket meanwhile, which is what slows a local sender.
 */
#include <linux/slab.h>
#include <net/inet_ecn.h>

#include "lib/frame.h"
#include "transport/loss.h"
#include "transport/rehash.h"
#include "transport/sender.h"

/* Four times CoDel's target: our own window's queue comes on top of any wait here. */
#define MARK_AFTER_NS		(20 * NSEC_PER_MSEC)
/* Longer than a stall that must lose nothing, with time to catch up. */
#define DROP_AFTER_NS		(500 * NSEC_PER_MSEC)
/* As fq_codel's drop_batch_size: finding the fattest flow is dear. */
#define DROP_BATCH		64
/* What a receiver is sure to take before its first ack says more. */
#define FIRST_CREDIT		SZ_1M
/* The reordering window loses an eighth at each sweep, and so halves in half a second. */
#define REORDER_DECAY_SHIFT	3

static void restart_subflow(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now)
{
	const struct mpnic_path *path = sub->path;

	sub->epoch = READ_ONCE(path->epoch);
	sub->delay = (struct mpnic_delay) {
		.sampled_at = READ_ONCE(path->sampled_at),
		.one_way = READ_ONCE(path->one_way),
		.rtt_ns = min_t(u32, READ_ONCE(path->rtt_ns), MPNIC_MAX_STEP_NS),
	};
	sub->delay.latest = sub->delay.one_way;
	/* A channel that starts late must not take the others' queue for the base. */
	mpnic_congestion_reset(&sub->cc, &tx->schedule.env, READ_ONCE(path->least_rtt_ns));
	sub->suspect = false;
	sub->poll.due_at = 0;
	sub->poll.count = 0;
	sub->tried_bytes = 0;
	sub->source_port = mpnic_path_lost_routes(path, now) && tx->schedule.env.channels == 1 ?
			   READ_ONCE(path->source_port) :
			   mpnic_channel_port(tx->paths, sub->plane, tx->id, sub->turn);
}

static bool add_subflow(struct mpnic_sender *tx, unsigned int plane, ktime_t now)
{
	struct mpnic_subflow *sub = kzalloc(sizeof(*sub), GFP_ATOMIC | __GFP_NOWARN);

	if (!sub)
		return false;
	INIT_LIST_HEAD(&sub->sent);
	sub->path = tx->paths->of[plane];
	sub->plane = plane;
	sub->serial = get_random_u32();
	sub->top = sub->serial;
	sub->poll.end = sub->serial;
	restart_subflow(tx, sub, now);
	tx->schedule.of[plane] = sub;
	tx->schedule.planes |= BIT(plane);
	return true;
}

static void remove_subflows(struct mpnic_sender *tx)
{
	struct mpnic_schedule *schedule = &tx->schedule;
	struct mpnic_subflow *sub;

	mpnic_loss_give_up(tx, KTIME_MAX);
	mpnic_for_each_subflow(sub, schedule, schedule->planes)
		kfree(sub);
	*schedule = (struct mpnic_schedule) { .env = schedule->env };
}

/* What an earlier session may have delivered is not repeated. */
static void follow_session(struct mpnic_sender *tx)
{
	const struct mpnic_session *session = rcu_dereference(tx->paths->session);

	if (!session)
		return;
	tx->session_id = session->tx.id;
	if (likely(session->generation == tx->channel->session))
		return;
	remove_subflows(tx);
	tx->acks = (struct mpnic_acks) { .credit = FIRST_CREDIT, .waits = tx->acks.waits };
	mpnic_channel_restart(tx->channel, session->generation, &session->tx);
}

static noinline_for_stack void read_choice(struct mpnic_sender *tx, u32 generation, ktime_t now)
{
	const struct mpnic_view *view = &tx->paths->underlay->view;
	const struct mpnic_choice *choice = &tx->paths->choice;
	struct mpnic_schedule *schedule = &tx->schedule;
	struct mpnic_subflow *sub;

	tx->choice = (struct mpnic_choice) {
		.generation = generation,
		.state = READ_ONCE(choice->state),
		.max_frame = READ_ONCE(choice->max_frame),
		.best = READ_ONCE(choice->best) & mpnic_paths_planes(tx->paths),
		.alive = READ_ONCE(choice->alive),
		.narrow = READ_ONCE(choice->narrow),
	};
	follow_session(tx);
	if (tx->choice.state != MPNIC_PEER_STATE_UP || !tx->channel->session)
		tx->choice.best = 0;
	tx->fq.quantum = max_t(u32, tx->choice.max_frame, ETH_FRAME_LEN);
	schedule->env.segment = max_t(u32, tx->choice.max_frame, MPNIC_PIECE_LEN);
	schedule->env.floor_ns = mpnic_congestion_floor(READ_ONCE(view->speed));
	schedule->env.channels = max(atomic_read(&tx->channels->busy), 1);

	/* If memory is short, the next frame or sweep tries again. */
	mpnic_for_each_bit(plane, tx->choice.best & ~schedule->planes)
		if (!add_subflow(tx, plane, now))
			tx->choice.generation = generation - 1;
	mpnic_for_each_subflow(sub, schedule, schedule->planes) {
		sub->weight = max_t(u16, READ_ONCE(view->weight[sub->plane]), 1);
		if (!(tx->choice.alive & BIT(sub->plane)))
			mpnic_loss_evacuate(tx, sub);
		if (tx->choice.best & BIT(sub->plane) && sub->epoch != READ_ONCE(sub->path->epoch))
			restart_subflow(tx, sub, now);
	}
	mpnic_tx_survey(tx, now);
	/* Polls rest while their plane is out of the choice. */
	if (tx->sweep_at)
		mpnic_alarm_set(&tx->alarm, now + MPNIC_GRANULARITY_NS);
}

/* Catches up with the peer's paths and session. */
static void follow(struct mpnic_sender *tx, ktime_t now)
{
	u32 generation;

	mpnic_paths_refresh(tx->paths, now);
	/* Pairs with the release in health.c's publish(). */
	generation = smp_load_acquire(&tx->paths->choice.generation);
	if (unlikely(generation != tx->choice.generation))
		read_choice(tx, generation, now);
}

/* Returns NULL if the cell must wait. */
static struct mpnic_subflow *pick(struct mpnic_sender *tx, u32 avoid, ktime_t now)
{
	struct mpnic_underlay *underlay = tx->paths->underlay;
	struct mpnic_subflow *sub = mpnic_schedule_pick(&tx->schedule, avoid, now);

	if (!sub || likely(mpnic_port_has_carrier(rcu_dereference(underlay->ports[sub->plane]))))
		return sub;
	/* The timer follows the change, where no cell is half dealt with. */
	mpnic_underlay_poll_carrier(underlay);
	mpnic_alarm_set(&tx->alarm, now);
	return NULL;
}

static void dequeue(struct mpnic_sender *tx, struct mpnic_flow *flow, struct mpnic_cell *cell)
{
	mpnic_fq_take(&tx->fq, flow, cell);
	if (cell->loose)
		mpnic_budget_add(&tx->budget, -cell->loose);
}

/* A dropped cell costs its flow no turn. */
static void drop(struct mpnic_sender *tx, struct mpnic_flow *flow, struct mpnic_cell *cell,
		 int stat)
{
	flow->deficit += cell->copy.len;
	dequeue(tx, flow, cell);
	mpnic_cell_drop(cell, tx->stats, stat);
}

/* Tells the flow of a long wait; returns false if that takes a drop. A local sender is
 * held back instead.
 */
static bool signal_wait(struct mpnic_sender *tx, struct mpnic_cell *cell, ktime_t now)
{
	struct sk_buff *copy;

	if (likely(now - cell->since < MARK_AFTER_NS) || mpnic_is_roce(cell->skb))
		return true;
	if (!INET_ECN_set_ce(cell->skb))
		return cell->local || now - cell->since < DROP_AFTER_NS;
	/* Repairs and pieces are made from this. */
	copy = mpnic_copy_frame(&cell->copy, tx->paths->underlay->dev);
	if (copy)
		INET_ECN_set_ce(copy);
	mpnic_count(tx->stats, MPNIC_STAT(TX_MARKED));
	return true;
}

static void set_busy(struct mpnic_sender *tx, bool busy)
{
	tx->was_busy = busy;
	if (busy != tx->busy)
		atomic_add(busy ? 1 : -1, &tx->channels->busy);
	tx->busy = busy;
}

/* Returns false if nothing more can be sent for now. */
static bool send_next(struct mpnic_sender *tx, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_subflow *sub;
	struct mpnic_flow *flow;
	struct mpnic_cell *cell;

	cell = list_first_entry_or_null(&tx->buffer.lost, struct mpnic_cell, link);
	if (unlikely(cell)) {
		sub = pick(tx, cell->tries ? BIT(cell->plane) : 0, now);
		/* One loss says little, and the other planes may be all but closed. */
		if (!sub && cell->tries == 1)
			sub = pick(tx, 0, now);
		if (sub)
			mpnic_tx_resend(tx, sub, now, out);
		return sub;
	}
	flow = mpnic_fq_next(&tx->fq);
	cell = flow ? mpnic_flow_head(flow) : NULL;
	if (!cell || !mpnic_tx_may_launch(tx, cell))
		return false;
	sub = pick(tx, 0, now);
	if (!sub)
		return false;
	if (signal_wait(tx, cell, now)) {
		dequeue(tx, flow, cell);
		mpnic_tx_launch(tx, sub, cell, now, out);
	} else {
		drop(tx, flow, cell, MPNIC_STAT(TX_DROP_EXPIRED));
	}
	return true;
}

static bool has_backlog(const struct mpnic_sender *tx)
{
	return tx->fq.cells || !list_empty(&tx->buffer.lost);
}

/* Sends what the windows and the credit allow: repairs first, then each flow in turn. */
static void pump(struct mpnic_sender *tx, ktime_t now, struct sk_buff_head *out)
{
	lockdep_assert_held(&tx->channel->lock);
	while (send_next(tx, now, out))
		;
	if (has_backlog(tx))
		mpnic_alarm_set(&tx->alarm, mpnic_schedule_paced_until(&tx->schedule, now));
	if (tx->fq.cells || tx->meter.high_rate)
		set_busy(tx, tx->sweep_at);
}

/* On a crowded device, what is in flight must not take the room of the acks that wait. */
static u32 queue_limit(const struct mpnic_sender *tx)
{
	return min_t(u32, mpnic_budget_limit(&tx->budget) + tx->buffer.bytes, MPNIC_CHANNEL_BYTES);
}

/* Frames that no socket pays for are bounded, at the cost of the flow that has most. */
static void shed(struct mpnic_sender *tx, u32 coming)
{
	struct mpnic_cell *cell, *next;
	struct mpnic_flow *flow;

	while (tx->budget.bytes + coming > queue_limit(tx) && (flow = mpnic_fq_fattest(&tx->fq))) {
		u32 enough = flow->loose / 2, batch = DROP_BATCH;

		list_for_each_entry_safe(cell, next, &flow->cells, link) {
			if (!cell->loose)
				continue;
			drop(tx, flow, cell, MPNIC_STAT(TX_DROP_QUEUE_FULL));
			if (!--batch || flow->loose <= enough)
				break;
		}
	}
}

/* A socket with many peers must not wait for one that does not answer. */
static bool is_silent(const struct mpnic_sender *tx)
{
	return tx->acks.silent || !tx->choice.best;
}

static void release_sockets(struct mpnic_sender *tx)
{
	if (likely(!is_silent(tx)) || tx->orphaned) {
		tx->orphaned = is_silent(tx);
		return;
	}
	tx->orphaned = true;
	mpnic_budget_add(&tx->budget, mpnic_fq_orphan(&tx->fq));
	shed(tx, 0);
	mpnic_budget_settle(&tx->budget);
}

static void submit(struct mpnic_sender *tx, struct mpnic_cell *cell, u32 hash, ktime_t now,
		   struct sk_buff_head *out)
{
	struct mpnic_subflow *sub = NULL;

	cell->lane = hash / MPNIC_SHARES % MPNIC_LANES;
	/* Most frames find no queue and an open window. */
	if (likely(!has_backlog(tx) && mpnic_tx_may_launch(tx, cell)))
		sub = pick(tx, 0, now);
	if (likely(sub))
		return mpnic_tx_launch(tx, sub, cell, now, out);

	if (unlikely(is_silent(tx)))
		mpnic_cell_orphan(cell);
	if (cell->loose) {
		shed(tx, cell->loose);
		if (tx->budget.bytes >= queue_limit(tx))
			return mpnic_cell_drop(cell, tx->stats, MPNIC_STAT(TX_DROP_QUEUE_FULL));
		mpnic_budget_add(&tx->budget, cell->loose);
	}
	cell->since = now;
	mpnic_fq_add(&tx->fq, hash, cell);
}

/* A queue that moves frees its sockets by itself, however long they wait. */
static void expire(struct mpnic_sender *tx, ktime_t before)
{
	struct mpnic_flow *flow;
	struct mpnic_cell *cell;

	mpnic_loss_give_up(tx, before);
	if (tx->acks.last_at >= before)
		return;
	list_for_each_entry(flow, &tx->fq.round, in_round)
		while ((cell = mpnic_flow_head(flow)) && cell->since < before)
			drop(tx, flow, cell, MPNIC_STAT(TX_DROP_EXPIRED));
}

static void sweep(struct mpnic_sender *tx, ktime_t now)
{
	struct mpnic_subflow *sub;

	mpnic_loss_follow_lanes(tx, now);
	expire(tx, now - mpnic_give_up_ns(tx->paths->underlay));
	mpnic_budget_settle(&tx->budget);
	mpnic_tx_survey(tx, now);
	mpnic_for_each_subflow(sub, &tx->schedule, tx->schedule.planes) {
		sub->reorder_ns -= sub->reorder_ns >> REORDER_DECAY_SHIFT;
		/* Its serials must not outlive a wrap. */
		if (now - sub->undo.declared_at > MPNIC_IDLE_NS)
			sub->undo = (struct mpnic_undo) {};
		if (sub->report.delivered)
			mpnic_route_confirm(sub->path);
		mpnic_subflow_report(tx, sub, now);
	}
	if (tx->buffer.cells || tx->fq.cells || now - tx->sent_at < MPNIC_UPKEEP_NS)
		tx->sweep_at = now + MPNIC_UPKEEP_NS;
	else
		tx->sweep_at = 0;
	set_busy(tx, tx->was_busy && tx->sweep_at);
	tx->was_busy = false;
	tx->swept_at = now;
}

static enum hrtimer_restart ring(struct hrtimer *timer)
{
	struct mpnic_sender *tx = container_of(timer, struct mpnic_sender, alarm.timer);
	ktime_t now = ktime_get();
	struct sk_buff_head out;

	__skb_queue_head_init(&out);
	rcu_read_lock();
	spin_lock(&tx->channel->lock);
	if (mpnic_alarm_rang(&tx->alarm) && tx->sweep_at) {
		follow(tx, now);
		if (now >= tx->sweep_at)
			sweep(tx, now);
		if (tx->choice.best && tx->sweep_at) {
			mpnic_loss_timer(tx, now, &out);
			mpnic_subflows_poll(tx, now, &out);
		}
		release_sockets(tx);
		pump(tx, now, &out);
		if (tx->choice.best)
			mpnic_loss_watch(tx);
		mpnic_alarm_set(&tx->alarm, tx->sweep_at ?: KTIME_MAX);
	}
	spin_unlock(&tx->channel->lock);
	mpnic_output(tx->paths->underlay, &out);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

static noinline_for_stack struct mpnic_sender *create(struct mpnic_channels *channels,
						      struct mpnic_channel *channel, u16 id)
{
	struct mpnic_sender *tx = kzalloc(sizeof(*tx), GFP_ATOMIC | __GFP_NOWARN);

	if (!tx)
		return NULL;
	tx->channel = channel;
	tx->channels = channels;
	tx->paths = channels->paths;
	tx->stats = channels->paths->underlay->stats;
	tx->id = id;
	tx->cpu = cpumask_local_spread(channels->index + id, NUMA_NO_NODE);
	tx->choice.generation = READ_ONCE(channels->paths->choice.generation) - 1;
	tx->budget.total = &channels->transport->tx_held;
	tx->acks.credit = FIRST_CREDIT;
	for (int lane = 0; lane < MPNIC_LANES; lane++)
		INIT_LIST_HEAD(&tx->buffer.lanes[lane]);
	INIT_LIST_HEAD(&tx->buffer.lost);
	mpnic_fq_init(&tx->fq);
	mpnic_alarm_init(&tx->alarm, ring);
	channel->sender = tx;
	return tx;
}

/* A frame has come to a channel that had nothing to do. */
static void resume(struct mpnic_sender *tx, ktime_t now)
{
	struct mpnic_subflow *sub;

	/* An ack can find the buffer empty in the midst of a flow. */
	if (now - tx->sent_at > tx->schedule.env.ack_delay_ns) {
		tx->schedule.busy_since = now;
		mpnic_tx_survey(tx, now);
	}
	if (likely(tx->sweep_at))
		return;
	mpnic_for_each_subflow(sub, &tx->schedule, tx->schedule.planes)
		mpnic_congestion_idled(&sub->cc, &tx->schedule.env, now - tx->sent_at);
	tx->sweep_at = now + MPNIC_UPKEEP_NS;
	mpnic_alarm_set(&tx->alarm, tx->sweep_at);
}

/* Consumes a frame that has MPNIC_HEADROOM of its own. */
void mpnic_send(struct mpnic_channels *channels, struct sk_buff *skb, struct mpnic_flow_id flow,
		ktime_t now, struct sk_buff_head *out)
{
	u16 id = flow.class * MPNIC_SHARES + (flow.hash & (channels->transport->shares - 1));
	struct mpnic_stats __percpu *stats = channels->paths->underlay->stats;
	struct mpnic_channel *channel;
	struct mpnic_cell *cell, *next;
	struct mpnic_sender *tx;
	LIST_HEAD(cells);

	channel = mpnic_channel_get(channels, id, false);
	if (unlikely(!channel))
		return mpnic_drop(stats, skb, MPNIC_STAT(TX_DROP_NO_MEMORY));
	mpnic_cells_make(skb, READ_ONCE(channel->cell_limit), stats, &cells);

	spin_lock(&channel->lock);
	tx = channel->sender ?: create(channels, channel, id);
	if (likely(tx)) {
		follow(tx, now);
		if (!tx->buffer.cells && !tx->fq.cells)
			resume(tx, now);
	}
	list_for_each_entry_safe(cell, next, &cells, link) {
		if (likely(tx))
			submit(tx, cell, flow.hash, now, out);
		else
			mpnic_cell_drop(cell, stats, MPNIC_STAT(TX_DROP_NO_MEMORY));
	}
	if (tx && has_backlog(tx))
		pump(tx, now, out);
	spin_unlock(&channel->lock);
}

/* @skb is linear, and its tag is valid. Returns 0, or the counter of the reason to drop it. */
int mpnic_sender_acked(struct mpnic_channels *channels, const struct mpnic_session *session,
		       const struct mpnic_header *header, const struct sk_buff *skb, ktime_t now,
		       struct sk_buff_head *out)
{
	u16 id = ntohs(header->control.channel_span) >> MPNIC_CHANNEL_SHIFT;
	struct mpnic_channel *channel = mpnic_channel_find(channels, id, false);
	int stat = MPNIC_STAT(RX_DROP_WINDOW);
	struct mpnic_sender *tx;
	struct mpnic_ack ack;
	LIST_HEAD(done);

	if (!mpnic_ack_parse(&ack, header, skb->data, skb->len))
		return MPNIC_STAT(RX_DROP_MALFORMED);
	if (!channel)
		return stat;
	spin_lock(&channel->lock);
	tx = channel->sender;
	if (likely(tx && channel->session == session->generation))
		stat = mpnic_loss_acked(tx, &ack, now, &done);
	if (likely(!stat)) {
		mpnic_paths_acked(tx->paths, ack.view, now);
		follow(tx, now);
		release_sockets(tx);
		pump(tx, now, out);
		mpnic_loss_watch(tx);
	}
	spin_unlock(&channel->lock);
	mpnic_cells_free(&done);
	return stat;
}

void mpnic_sender_wake(struct mpnic_channel *channel, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_sender *tx;

	spin_lock(&channel->lock);
	tx = channel->sender;
	if (tx && tx->sweep_at) {
		follow(tx, now);
		pump(tx, now, out);
	}
	spin_unlock(&channel->lock);
}

void mpnic_sender_report(struct mpnic_channel *channel, struct mpnic_load *load, ktime_t now)
{
	struct mpnic_subflow *sub;
	struct mpnic_sender *tx;

	spin_lock(&channel->lock);
	tx = channel->sender;
	if (tx) {
		load->senders++;
		load->queued += tx->fq.bytes;
		mpnic_for_each_subflow(sub, &tx->schedule, tx->schedule.planes) {
			load->window[sub->plane] += sub->cc.window;
			load->in_flight[sub->plane] += sub->cc.in_flight;
			mpnic_subflow_report(tx, sub, now);
		}
	}
	spin_unlock(&channel->lock);
}

void mpnic_sender_retire(struct mpnic_channel *channel, bool force)
{
	struct mpnic_sender *tx;

	spin_lock_bh(&channel->lock);
	tx = channel->sender;
	if (!tx || (!force && (tx->sweep_at || ktime_get() - tx->swept_at < MPNIC_IDLE_NS))) {
		spin_unlock_bh(&channel->lock);
		return;
	}
	channel->sender = NULL;
	mpnic_alarm_stop(&tx->alarm);
	expire(tx, KTIME_MAX);
	mpnic_fq_next(&tx->fq);
	remove_subflows(tx);
	mpnic_budget_settle(&tx->budget);
	set_busy(tx, false);
	spin_unlock_bh(&channel->lock);
	hrtimer_cancel(&tx->alarm.timer);
	kfree(tx);
}
