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
	if (host_knows(&from->host, &to->host))
		return true;
	if (shim_now >= from->stack.ask_at) {
		from->stack.ask_at = shim_now + ARP_RETRY_NS;
		send_arp(from, to->host.index, FRAME_ARP_REQUEST);
	}
	return false;
}

/* A frame that GRO adds to the one before does not cross the stack by itself. */
static u32 begin_frame(struct shim_job *job)
{
	struct inlet *inlet = container_of(job, struct inlet, poll);
	struct frame *frame = &inlet->frame, last = *frame;
	bool valid = frame_parse(skb_peek(&inlet->queue), frame);

	assert(valid);
	if (frame->kind == FRAME_TCP_ACK)
		return 0;
	inlet->merged += frame->len;
	if (frame->kind == FRAME_TCP && last.kind == FRAME_TCP && frame->flow == last.flow &&
	    frame->seq == last.seq + last.len && frame->mss == last.mss && inlet->merged < SZ_64K)
		return 0;
	inlet->merged = frame->len;
	return COST_FRAME;
}

static void end_frame(struct shim_job *job)
{
	struct inlet *inlet = container_of(job, struct inlet, poll);
	struct node *node = container_of(job->machine, struct node, host.machine);
	struct sk_buff *skb = __skb_dequeue(&inlet->queue);
	const struct frame *frame = &inlet->frame;

	inlet->bytes -= skb->truesize;
	if (frame->to == node->host.index && frame->kind == FRAME_ARP_REQUEST)
		send_arp(node, frame->from, FRAME_ARP_REPLY);
	else if (frame->to == node->host.index && frame->kind != FRAME_ARP_REPLY)
		flow_receive(frame, skb);
	kfree_skb(skb);
	inlet->polling = !skb_queue_empty(&inlet->queue);
	if (inlet->polling)
		shim_continue(job);
	else
		inlet->merged = SZ_64K;
}

/* Like NAPI, the poll runs on the CPU that found the inlet idle. */
void stack_deliver(struct host *host, unsigned int index, struct sk_buff *skb)
{
	struct inlet *inlet = &node_of(host)->stack.inlets[index];

	inlet->bytes += skb->truesize;
	__skb_queue_tail(&inlet->queue, skb);
	if (!inlet->polling)
		shim_raise(shim_cpu, &inlet->poll);
	inlet->polling = true;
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
