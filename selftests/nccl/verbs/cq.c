// SPDX-License-Identifier: GPL-2.0
/* Completion queues. */
#include <err.h>

#include "internal.h"

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *cq_context,
			     struct ibv_comp_channel *channel, int vector)
{
	struct cq *cq = object_new(context, sizeof(*cq) + size * sizeof(*cq->entries));

	if (!cq)
		return NULL;
	cq->ibv = (struct ibv_cq) { .context = context, .cq_context = cq_context, .cqe = size };
	return &cq->ibv;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	return object_free(cq);
}

void cq_add(struct ibv_cq *ibv, const struct ibv_wc *wc)
{
	struct cq *cq = (struct cq *)ibv;

	if (cq->added - cq->polled == (unsigned int)ibv->cqe)
		errx(1, "a completion queue of %d entries has overflowed", ibv->cqe);
	cq->entries[cq->added % ibv->cqe] = *wc;
	cq->added++;
}

int cq_poll(struct ibv_cq *ibv, int count, struct ibv_wc *wc)
{
	struct cq *cq = (struct cq *)ibv;
	int found = 0;

	/* Threads that spin here must not keep the NIC from the lock. */
	if (cq->polled == cq->added)
		return 0;
	fabric_lock();
	while (found < count && cq->polled != cq->added)
		wc[found++] = cq->entries[cq->polled++ % ibv->cqe];
	fabric_unlock();
	return found;
}

const char *ibv_wc_status_str(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_SUCCESS:
		return "success";
	case IBV_WC_WR_FLUSH_ERR:
		return "flushed";
	case IBV_WC_RETRY_EXC_ERR:
		return "out of retries";
	default:
		return "access refused";
	}
}
