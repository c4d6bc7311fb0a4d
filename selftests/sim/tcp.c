// SPDX-License-Identifier: GPL-2.0
/* What of Linux's TCP shapes the load on a device: the window, the size of GSO
 * frames, small queues and delayed acks. A lost frame is counted, and not sent again.
 */
#include "flow.h"
#include "world.h"

#define INITIAL_WINDOW		10			/* segments; RFC 6928 */
#define LEAST_TIMEOUT		(200 * NSEC_PER_MSEC)	/* TCP_RTO_MIN */
#define ACK_DELAY		(40 * NSEC_PER_MSEC)	/* TCP_DELACK_MIN */
#define SMALL_QUEUE_LIMIT	SZ_1M			/* tcp_limit_output_bytes */
#define PACING_SHIFT		10			/* sk_pacing_shift */
#define TSO_RTT_STEP		(512 * NSEC_PER_USEC)	/* tcp_tso_rtt_log */

/* What the pacing rate sends in a millisecond. */
static u64 paced_bytes(const struct tcp *tcp)
{
	u64 percent = tcp->window < tcp->threshold / 2 ? 200 : 120;

	return tcp->window * percent * (NSEC_PER_SEC / 100) / tcp->rtt >> PACING_SHIFT;
}

u32 tcp_room(struct flow *flow)
{
	struct tcp *tcp = &flow->tcp;
	u32 mss = min_t(u32, flow_mss(flow), flow->settings.size), out = flow->next - tcp->acked;
	u64 paced = paced_bytes(tcp), len;

	len = paced + (flow->settings.size >> min(tcp->least_rtt / TSO_RTT_STEP, 31));
	len = min_t(u64, max_t(u64, len, 2 * mss), flow->settings.size);
	len = max_t(u64, min_t(u64, len, tcp->window / 2) / mss, 1) * mss;
	if (out + len > tcp->window) {
		tcp->filled = true;
		return 0;
	}
	if (out && flow->sock.wmem > clamp_t(u64, paced, 2 * SKB_TRUESIZE(len), SMALL_QUEUE_LIMIT))
		return 0;
	return len;
}

static void arm_timeout(struct tcp *tcp)
{
	shim_schedule(&tcp->timeout, shim_now + LEAST_TIMEOUT + tcp->rtt);
}

void tcp_sent(struct flow *flow)
{
	struct tcp *tcp = &flow->tcp;

	if (!tcp->timed_at) {
		tcp->timed = flow->next;
		tcp->timed_at = shim_now;
	}
	if (!shim_is_scheduled(&tcp->timeout))
		arm_timeout(tcp);
}

/* By CUBIC's factor. */
static void cut(struct flow *flow)
{
	struct tcp *tcp = &flow->tcp;

	tcp->threshold = max(tcp->window / 10 * 7, 2 * flow_mss(flow));
	tcp->window = tcp->threshold;
	tcp->cut_at = flow->next;
}

static void time_out(struct shim_event *event)
{
	struct flow *flow = container_of(event, struct flow, tcp.timeout);

	/* What the host itself still holds is not lost. */
	if (flow->sock.wmem)
		return arm_timeout(&flow->tcp);
	cut(flow);
	flow->tcp.window = 2 * flow_mss(flow);
	flow->tcp.acked = flow->next;
	flow->tcp.timed_at = 0;
	shim_wake(&flow->writer);
}

static void sample_rtt(struct tcp *tcp)
{
	s64 rtt = max(shim_now - tcp->timed_at, 1);

	tcp->rtt = tcp->least_rtt == S64_MAX ? rtt : tcp->rtt + (rtt - tcp->rtt) / 8;
	tcp->least_rtt = min(tcp->least_rtt, rtt);
	tcp->timed_at = 0;
}

void tcp_acked(struct flow *flow, const struct frame *ack)
{
	struct tcp *tcp = &flow->tcp;
	s32 fresh = ack->seq - tcp->acked;

	if (fresh <= 0 || flow->stopped)
		return;
	if (tcp->timed_at && (s32)(ack->seq - tcp->timed) >= 0)
		sample_rtt(tcp);
	if (ack->congested && (s32)(ack->seq - tcp->cut_at) > 0)
		cut(flow);
	else if (tcp->window < tcp->threshold && tcp->window < 2 * (flow->next - tcp->acked))
		tcp->window += fresh;
	else if (tcp->filled)
		tcp->window += (u64)fresh * flow_mss(flow) / tcp->window;
	tcp->window = min_t(u32, tcp->window, flow->settings.buffer);
	tcp->acked = ack->seq;
	tcp->filled = false;
	if (tcp->acked == flow->next)
		shim_cancel(&tcp->timeout);
	else
		arm_timeout(tcp);
	shim_wake(&flow->writer);
}

static void acknowledge(struct flow *flow)
{
	struct tcp *tcp = &flow->tcp;
	struct frame ack = {
		.kind = FRAME_TCP_ACK, .from = flow->to->host.index, .to = flow->from->host.index,
		.flow = flow->id, .seq = tcp->read, .congested = tcp->echo,
	};
	struct sk_buff *skb = frame_build(&ack, world.page);

	shim_cancel(&tcp->delayed_ack);
	tcp->told = tcp->read;
	tcp->echo = false;
	if (skb)
		host_send(&flow->to->host, skb, flow->settings.class);
}

static void acknowledge_late(struct shim_event *event)
{
	struct flow *flow = container_of(event, struct flow, tcp.delayed_ack);

	shim_enter(&flow->to->host.machine);
	acknowledge(flow);
}

/* Only what the program has read is acked, which stands in for the receive window. */
void tcp_read(struct flow *flow)
{
	struct tcp *tcp = &flow->tcp;

	tcp->read = flow->expected - flow->unread;
	if (flow->stopped)
		return;
	if (tcp->read - tcp->told > min_t(u32, flow_mss(flow), flow->settings.size))
		acknowledge(flow);
	else if (!shim_is_scheduled(&tcp->delayed_ack))
		shim_schedule(&tcp->delayed_ack, shim_now + ACK_DELAY);
}

void tcp_start(struct flow *flow)
{
	flow->tcp = (struct tcp){
		.acked = flow->next, .cut_at = flow->next, .read = flow->next, .told = flow->next,
		.window = INITIAL_WINDOW * flow_mss(flow), .threshold = U32_MAX,
		.rtt = max(2 * world.settings.delay, NSEC_PER_USEC), .least_rtt = S64_MAX,
		.timeout.fire = time_out, .delayed_ack.fire = acknowledge_late,
	};
}

void tcp_stop(struct flow *flow)
{
	shim_cancel(&flow->tcp.timeout);
	shim_cancel(&flow->tcp.delayed_ack);
}
