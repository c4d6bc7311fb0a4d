// SPDX-License-Identifier: GPL-2.0
/* Fair queueing: deficit round-robin by bytes, sparse flows first (RFC 8290).
 *
 * Unlike net/fq_impl.h, this never drops by itself, since a socket that is held
 * back must lose nothing; flows do not share buckets; and a sparse flow keeps its
 * priority until it has had its quantum, since a round of jumbo frames is long.
 */
#include <linux/slab.h>

#include "transport/fq.h"

/* As fq_codel's default. */
#define MAX_FLOWS	1024

static void flow_init(struct mpnic_flow *flow, u32 hash)
{
	*flow = (struct mpnic_flow) { .hash = hash };
	INIT_LIST_HEAD(&flow->cells);
	INIT_LIST_HEAD(&flow->in_round);
	INIT_LIST_HEAD(&flow->in_sparse);
}

void mpnic_fq_init(struct mpnic_fq *fq)
{
	INIT_LIST_HEAD(&fq->round);
	INIT_LIST_HEAD(&fq->sparse);
	flow_init(&fq->shared, 0);
	fq->quantum = ETH_FRAME_LEN;
}

static struct mpnic_flow *flow_get(struct mpnic_fq *fq, u32 hash, u8 index)
{
	struct hlist_head *bucket = &fq->buckets[index];
	struct mpnic_flow *flow;

	hlist_for_each_entry(flow, bucket, by_hash)
		if (flow->hash == hash)
			return flow;
	/* The flow may have cells in the shared queue, and must not overtake them. */
	if (fq->flows == MAX_FLOWS || fq->shared_cells[index])
		return &fq->shared;
	flow = kmalloc(sizeof(*flow), GFP_ATOMIC | __GFP_NOWARN);
	if (!flow)
		return &fq->shared;
	flow_init(flow, hash);
	hlist_add_head(&flow->by_hash, bucket);
	fq->flows++;
	return flow;
}

static void flow_put(struct mpnic_fq *fq, struct mpnic_flow *flow)
{
	list_del_init(&flow->in_round);
	if (flow == &fq->shared)
		return;
	hlist_del(&flow->by_hash);
	fq->flows--;
	kfree(flow);
}

void mpnic_fq_add(struct mpnic_fq *fq, u32 hash, struct mpnic_cell *cell)
{
	struct mpnic_flow *flow;

	cell->bucket = reciprocal_scale(hash, MPNIC_FQ_BUCKETS);
	flow = flow_get(fq, hash, cell->bucket);
	fq->shared_cells[cell->bucket] += flow == &fq->shared;
	if (list_empty(&flow->in_round)) {
		flow->deficit = fq->quantum;
		list_add_tail(&flow->in_round, &fq->round);
	}
	if (list_empty(&flow->cells) && flow->deficit > 0)
		list_add_tail(&flow->in_sparse, &fq->sparse);
	list_add_tail(&cell->link, &flow->cells);
	flow->loose += cell->loose;
	fq->bytes += cell->copy.len;
	fq->cells++;
}

/* The flow whose turn it is. NULL if there is none, and then all flows are freed. */
struct mpnic_flow *mpnic_fq_next(struct mpnic_fq *fq)
{
	struct mpnic_flow *flow;

	if (!list_empty(&fq->sparse))
		return list_first_entry(&fq->sparse, struct mpnic_flow, in_sparse);
	while ((flow = list_first_entry_or_null(&fq->round, struct mpnic_flow, in_round))) {
		/* An empty flow stays until it has paid for what it took. */
		if (flow->deficit <= 0 && fq->cells) {
			flow->deficit += fq->quantum;
			list_move_tail(&flow->in_round, &fq->round);
		} else if (list_empty(&flow->cells)) {
			flow_put(fq, flow);
		} else {
			break;
		}
	}
	return flow;
}

/* Removes @cell, and charges its flow for it. */
void mpnic_fq_take(struct mpnic_fq *fq, struct mpnic_flow *flow, struct mpnic_cell *cell)
{
	list_del(&cell->link);
	fq->shared_cells[cell->bucket] -= flow == &fq->shared;
	flow->deficit -= cell->copy.len;
	flow->loose -= cell->loose;
	fq->bytes -= cell->copy.len;
	fq->cells--;
	if (flow->deficit <= 0 || list_empty(&flow->cells))
		list_del_init(&flow->in_sparse);
}

/* The flow with the most memory that no socket is charged for; or NULL. */
struct mpnic_flow *mpnic_fq_fattest(struct mpnic_fq *fq)
{
	struct mpnic_flow *flow, *fattest = NULL;

	list_for_each_entry(flow, &fq->round, in_round)
		if (flow->loose > (fattest ? fattest->loose : 0))
			fattest = flow;
	return fattest;
}

/* Gives back the sockets that may have other peers. Returns the bytes that came loose. */
u32 mpnic_fq_orphan(struct mpnic_fq *fq)
{
	struct mpnic_flow *flow;
	struct mpnic_cell *cell;
	u32 loose = 0;

	list_for_each_entry(flow, &fq->round, in_round) {
		list_for_each_entry(cell, &flow->cells, link) {
			if (cell->loose || loose > INT_MAX / 2)
				continue;
			mpnic_cell_orphan(cell);
			flow->loose += cell->loose;
			loose += cell->loose;
		}
	}
	return loose;
}
