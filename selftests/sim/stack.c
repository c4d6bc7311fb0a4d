// SPDX-License-Identifier: GPL-2.0
#include "costs.h"
#include "flow.h"
#include "world.h"

/* As in the module's inlet.c. */
#define INLET_FRAMES	2048
#define INLET_BYTES	SZ_32M
/* Sooner than Linux, so that a trial need not wait for it. */
#define ARP_RETRY_NS	(100 * NSEC_PER_MSEC)

static void send_arp(struct node *from, unsigned int to, enum frame_kind kind)
{
	struct frame frame = { .kind = kind, .from = from->host.index, .to = to };
	struct sk_buff *skb = frame_build(&frame, world.page);

	if (skb)
		host_send(&from->host, skb, 0);
}

bool stack_resolve(struct node *from, const struct node *to)
{
	if (!host_has_session(&from->host, &to->host) && shim_now >= from->stack.ask_at) {
		from->stack.ask_at = shim_now + ARP_RETRY_NS;
		send_arp(from, to->host.index, FRAME_ARP_REQUEST);
	}
	return host_knows(&from->host, &to->host);
}

/* Returns true if GRO adds the frame to an earlier one, so that both cross the stack as one. */
static bool merges(struct inlet *inlet, const struct frame *frame)
{
	struct frame *held = &inlet->held[frame->flow % GRO_FLOWS];

	/* As in the module, a whole cell goes to GRO only behind a lone segment. */
	inlet->merging |= frame->len == frame->mss;
	if (!inlet->merging || frame->kind != FRAME_TCP)
		return false;
	if (frame->flow == held->flow && frame->seq == held->seq + held->len &&
	    frame->mss == held->mss && held->len + frame->len < SZ_64K) {
		held->len += frame->len;
		return true;
	}
	*held = *frame;
	return false;
}

static u32 begin_frame(struct shim_job *job)
{
	struct inlet *inlet = container_of(job, struct inlet, poll);

	if (skb_queue_empty(&inlet->batch)) {
		inlet->batch = inlet->queue;
		__skb_queue_head_init(&inlet->queue);
		inlet->bytes = 0;
	}
	if (!frame_parse(skb_peek(&inlet->batch), &inlet->frame))
		abort();
	if (inlet->frame.kind == FRAME_TCP_ACK)
		return 0;
	return merges(inlet, &inlet->frame) ? COST_SEGMENT : COST_FRAME;
}

static void end_frame(struct shim_job *job)
{
	struct inlet *inlet = container_of(job, struct inlet, poll);
	struct node *node = container_of(job->machine, struct node, host.machine);
	struct sk_buff *skb = __skb_dequeue(&inlet->batch);
	const struct frame *frame = &inlet->frame;

	if (frame->to == node->host.index && frame->kind == FRAME_ARP_REQUEST)
		send_arp(node, frame->from, FRAME_ARP_REPLY);
	else if (frame->to == node->host.index && frame->kind != FRAME_ARP_REPLY)
		flow_receive(frame, skb);
	kfree_skb(skb);
	shim_charge(inlet->owed);
	inlet->owed = 0;
	inlet->polling = !skb_queue_empty(&inlet->batch) || !skb_queue_empty(&inlet->queue);
	if (inlet->polling)
		return shim_continue(job);
	if (inlet->merging)
		memset(inlet->held, 0, sizeof(inlet->held));
	inlet->merging = false;
}

/* Like NAPI, a poll stays on the CPU where it began until the inlet is empty. */
void stack_deliver(struct host *host, unsigned int index, unsigned int cpu, struct sk_buff *skb)
{
	struct inlet *inlet = &node_of(host)->stack.inlets[index];

	inlet->bytes += skb->truesize;
	__skb_queue_tail(&inlet->queue, skb);
	if (inlet->polling)
		return;
	inlet->polling = true;
	if (cpu != smp_processor_id()) {
		shim_charge(SHIM_INTERRUPT_COST);
		inlet->owed = SHIM_INTERRUPT_COST;
	}
	shim_raise(&host->machine.cpus->cpu[cpu], &inlet->poll);
}

u32 stack_level(const struct host *host, unsigned int index)
{
	const struct stack *stack = &node_of(host)->stack;
	const struct inlet *inlet = &stack->inlets[index];

	if (shim_chance(stack->refusal))
		return HOST_INLET_FULL;
	return max(skb_queue_len(&inlet->queue) / (INLET_FRAMES / HOST_INLET_FULL),
		   inlet->bytes / (INLET_BYTES / HOST_INLET_FULL));
}

void stack_init(struct stack *stack, struct shim_machine *machine)
{
	for (int i = 0; i < HOST_MAX_INLETS; i++)
		stack->inlets[i].poll = (struct shim_job){
			.machine = machine, .prepare = begin_frame, .run = end_frame,
		};
}
