/* SPDX-License-Identifier: GPL-2.0 */
/* What lies between the module and the flows: its inlets, and ARP. */
#ifndef SIM_STACK_H
#define SIM_STACK_H

#include "frame.h"
#include "host.h"

#define GRO_FLOWS	64

struct node;

struct inlet {
	struct shim_job poll;
	struct sk_buff_head queue;
	u32 bytes;			/* its truesize */
	struct sk_buff_head batch;	/* the poll's own */
	bool polling, merging;
	u32 owed;			/* instructions, if another CPU started it */
	struct frame frame;		/* at the head of the batch */
	struct frame held[GRO_FLOWS];	/* what GRO may add to, by flow */
};

struct stack {
	struct inlet inlets[HOST_MAX_INLETS];
	u32 refusal;			/* the chance that it claims to be full */
	s64 ask_at;
};

void stack_init(struct stack *stack, struct shim_machine *machine);
/* Returns whether @from knows where @to is. Until they have a session, it asks. */
bool stack_resolve(struct node *from, const struct node *to);

#endif
