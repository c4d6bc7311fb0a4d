/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_FQ_H
#define MPNIC_TRANSPORT_FQ_H

#include "transport/cell.h"

#define MPNIC_FQ_BUCKETS	32

/* The cells of one flow that wait for a window. */
struct mpnic_flow {
	struct list_head cells;
	struct list_head in_round;
	struct list_head in_sparse;
	struct hlist_node by_hash;
	u32 hash;
	s32 deficit;
	u32 loose;			/* the sum of its cells' */
};

struct mpnic_fq {
	struct list_head round;		/* every flow */
	struct list_head sparse;	/* those that were empty and have not had their share */
	u32 quantum;
	u32 flows;
	u32 cells;
	u64 bytes;
	struct mpnic_flow shared;	/* for flows that cannot have their own */
	u32 shared_cells[MPNIC_FQ_BUCKETS];
	struct hlist_head buckets[MPNIC_FQ_BUCKETS];
};

void mpnic_fq_init(struct mpnic_fq *fq);
void mpnic_fq_add(struct mpnic_fq *fq, u32 hash, struct mpnic_cell *cell);
struct mpnic_flow *mpnic_fq_next(struct mpnic_fq *fq);
void mpnic_fq_take(struct mpnic_fq *fq, struct mpnic_flow *flow, struct mpnic_cell *cell);
struct mpnic_flow *mpnic_fq_fattest(struct mpnic_fq *fq);
u32 mpnic_fq_orphan(struct mpnic_fq *fq);

static inline struct mpnic_cell *mpnic_flow_head(struct mpnic_flow *flow)
{
	return list_first_entry_or_null(&flow->cells, struct mpnic_cell, link);
}

#endif
