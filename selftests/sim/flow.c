// SPDX-License-Identifier: GPL-2.0
#include "costs.h"
#include "flow.h"
#include "world.h"

#define DATAGRAM_NUMBERS	SZ_64K
#define READ_SIZE		SZ_128K		/* iperf3's */
#define LINEAR_DATAGRAM		SZ_2K

struct flow **flows;
unsigned int flow_count;

static bool is_udp(const struct flow *flow)
{
	return flow->settings.kind == FLOW_UDP || flow->settings.kind == FLOW_PACED;
}

u32 flow_mss(const struct flow *flow)
{
	return flow->settings.mss ?:
	       host_mtu(&flow->from->host) - (is_udp(flow) ? UDP_HEADERS : TCP_HEADERS);
}

static u32 numbers_of(const struct frame *frame)
{
	return frame->kind == FRAME_UDP ? DIV_ROUND_UP(frame->len, frame->mss) : frame->len;
}

static void release(struct sk_buff *skb)
{
	struct flow *flow = container_of(skb->sk, struct flow, sock);

	flow->sock.wmem -= skb->truesize;
	/* Linux wakes the writer of a datagram socket once half its buffer is free. */
	if (flow->settings.kind == FLOW_TCP ||
	    (flow->settings.kind == FLOW_UDP && flow->sock.wmem <= flow->settings.buffer / 2))
		shim_wake(&flow->writer);
}

bool flow_send(struct flow *flow, u32 len, u32 mss)
{
	struct frame frame = {
		.kind = is_udp(flow) ? FRAME_UDP : FRAME_TCP,
		.from = flow->from->host.index, .to = flow->to->host.index,
		.flow = flow->id, .seq = flow->next, .len = len, .mss = mss,
		.tos = flow->settings.tos,
		.linear = is_udp(flow) ? len < LINEAR_DATAGRAM :
			  flow->settings.kind == FLOW_SCRIPTED && flow->id & 2,
	};
	struct sk_buff *skb;

	if (!stack_resolve(flow->from, flow->to))
		return false;
	skb = frame_build(&frame, world.page);
	if (!skb)
		return false;
	skb->truesize += flow->ballast;
	if (!flow->forwarded)
		shim_set_owner(skb, &flow->sock, release);
	if (flow->sent_at)
		flow->sent_at[flow->next % DATAGRAM_NUMBERS] = shim_now;
	flow->next += numbers_of(&frame);
	flow->tally.sent += len;
	host_send(&flow->from->host, skb, flow->settings.class);
	return true;
}

static u32 begin_write(struct shim_job *job)
{
	struct flow *flow = container_of(job, struct flow, writer);

	if (flow->stopped)
		return 0;
	if (flow->settings.kind == FLOW_TCP)
		flow->writing = tcp_room(flow);
	else if (flow->sock.wmem < flow->settings.buffer || flow->settings.kind == FLOW_PACED)
		flow->writing = flow->settings.size;
	return flow->writing ? COST_FRAME + COST_BYTES(flow->writing) : 0;
}

static void end_write(struct shim_job *job)
{
	struct flow *flow = container_of(job, struct flow, writer);
	u32 len = flow->writing;

	flow->writing = 0;
	if (!len || flow->stopped)
		return;
	if (!flow_send(flow, len, flow_mss(flow)) && flow->settings.kind != FLOW_PACED)
		return shim_schedule(&flow->tick, shim_now + NSEC_PER_MSEC);
	if (flow->settings.kind == FLOW_TCP)
		tcp_sent(flow);
	if (flow->settings.kind != FLOW_PACED)
		shim_wake(job);
}

static void tick(struct shim_event *event)
{
	struct flow *flow = container_of(event, struct flow, tick);

	shim_wake(&flow->writer);
	if (flow->settings.kind == FLOW_PACED)
		shim_schedule(event, shim_now + flow->settings.gap);
}

static u32 begin_read(struct shim_job *job)
{
	struct flow *flow = container_of(job, struct flow, reader);

	flow->reading = min_t(u32, flow->unread, READ_SIZE);
	return COST_BYTES(flow->reading);
}

static void end_read(struct shim_job *job)
{
	struct flow *flow = container_of(job, struct flow, reader);

	flow->unread -= flow->reading;
	flow->tally.received += flow->reading;
	if (flow->settings.kind == FLOW_TCP)
		tcp_read(flow);
	if (flow->unread)
		shim_wake(job);
}

void flow_receive(const struct frame *frame, const struct sk_buff *skb)
{
	struct flow *flow = flows[frame->flow];
	s32 ahead = frame->seq - flow->expected;

	if (frame->kind == FRAME_TCP_ACK)
		return tcp_acked(flow, frame);
	if (is_udp(flow))
		ahead = (s16)ahead;
	flow->tally.corrupt += world.settings.verify && !frame_is_intact(skb, frame, world.page);
	if (ahead < 0) {
		flow->tally.repeats++;
		return;
	}
	flow->tally.gaps += !!ahead;
	flow->tcp.echo |= ahead || frame->congested;
	flow->expected += ahead + numbers_of(frame);
	flow->tally.longest_stall = max(flow->tally.longest_stall, shim_now - flow->heard_at);
	flow->heard_at = shim_now;
	if (flow->delays)
		histogram_add(flow->delays, shim_now - flow->sent_at[frame->seq]);
	if (!flow->unread)
		shim_wake(&flow->reader);
	flow->unread += frame->len;
}

struct flow *flow_create(struct node *from, struct node *to, const struct flow_settings *settings)
{
	struct flow *flow = shim_must(malloc(sizeof(*flow)));
	/* The numbers are about to wrap. */
	u32 first = -get_random_u32_below(50000);

	*flow = (struct flow){
		.settings = *settings, .from = from, .to = to, .id = flow_count,
		.sock = {
			.sk_family = AF_INET, .sk_hash = flow_count,
			.sk_state = settings->kind == FLOW_PACED ? 0 : TCP_ESTABLISHED,
		},
		.writer = { .machine = &from->host.machine, begin_write, end_write },
		.reader = { .machine = &to->host.machine, begin_read, end_read },
		.tick.fire = tick, .next = first, .expected = first, .heard_at = shim_now,
	};
	if (settings->kind == FLOW_PACED) {
		flow->sent_at = shim_must(calloc(DATAGRAM_NUMBERS, sizeof(*flow->sent_at)));
		flow->delays = shim_must(calloc(1, sizeof(*flow->delays)));
	}
	flows = shim_must(realloc(flows, (flow_count + 1) * sizeof(struct flow *)));
	flows[flow_count++] = flow;
	return flow;
}

void flow_start(struct flow *flow)
{
	if (flow->settings.kind == FLOW_TCP)
		tcp_start(flow);
	flow->heard_at = shim_now;
	shim_schedule(&flow->tick, shim_now + get_random_u32_below(flow->settings.gap));
}

void flows_stop(void)
{
	for (unsigned int i = 0; i < flow_count; i++) {
		flows[i]->stopped = true;
		shim_cancel(&flows[i]->tick);
		tcp_stop(flows[i]);
	}
}

void flows_destroy(void)
{
	while (flow_count) {
		struct flow *flow = flows[--flow_count];

		assert(!flow->sock.wmem);
		free(flow->sent_at);
		free(flow->delays);
		free(flow);
	}
}

struct flow_tally flows_tally(unsigned int first, unsigned int count)
{
	struct flow_tally sum = {};

	for (unsigned int i = first; i < first + count; i++) {
		const struct flow_tally *one = &flows[i]->tally;

		sum.sent += one->sent;
		sum.received += one->received;
		sum.gaps += one->gaps;
		sum.repeats += one->repeats;
		sum.corrupt += one->corrupt;
		sum.longest_stall = max3(sum.longest_stall, one->longest_stall,
					 shim_now - flows[i]->heard_at);
	}
	return sum;
}
