// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <unistd.h>

#include "stripe/loopback.h"

#define POLL_BATCH	16

void loopback_init(struct loopback *loopback)
{
	pthread_mutex_init(&loopback->make_lock, NULL);
	pthread_mutex_init(&loopback->lock, NULL);
}

static void mark_broken(struct loopback *loopback)
{
	loopback->works = false;
	loopback->failed = loopback->posted;
	loopback->completed = loopback->posted;
}

/* Once it is broken, only the holder of make_lock touches its verbs. */
static void release(struct loopback *loopback)
{
	qp_destroy(&loopback->qp);
	if (loopback->mr)
		ibv_dereg_mr(loopback->mr);
	free(loopback->sink);
	loopback->mr = NULL;
	loopback->sink = NULL;
}

static struct qp_fault make(struct loopback *loopback, struct rail *rail)
{
	struct qp_fault fault = qp_make(&loopback->qp, rail, IBV_ACCESS_REMOTE_READ);
	size_t page = sysconf(_SC_PAGESIZE);

	if (fault.cause)
		return fault;
	/* A page of its own, since verbs may hide registered pages from a forked child. */
	loopback->sink = aligned_alloc(page, page);
	if (loopback->sink)
		loopback->mr = ibv_reg_mr_iova2(rail->pd, loopback->sink, page,
						(uintptr_t)loopback->sink, IBV_ACCESS_LOCAL_WRITE);
	if (!loopback->mr)
		return (struct qp_fault){ "cannot register memory", errno == EIO ? 0 : -errno };
	return qp_join(&loopback->qp, rail, &loopback->qp.self, -1);
}

struct qp_fault loopback_mend(struct loopback *loopback, struct rail *rail)
{
	struct qp_fault fault = {};
	bool works;

	pthread_mutex_lock(&loopback->make_lock);
	pthread_mutex_lock(&loopback->lock);
	works = loopback->works;
	pthread_mutex_unlock(&loopback->lock);
	if (!works) {
		release(loopback);
		fault = make(loopback, rail);
		pthread_mutex_lock(&loopback->lock);
		loopback->works = !fault.cause;
		pthread_mutex_unlock(&loopback->lock);
	}
	pthread_mutex_unlock(&loopback->make_lock);
	return fault;
}

void loopback_compare(struct loopback *loopback, const struct qp *fresh)
{
	const struct qp *qp = &loopback->qp;

	pthread_mutex_lock(&loopback->lock);
	if (loopback->works &&
	    (qp->self.lid != fresh->self.lid ||
	     memcmp(qp->self.gids, fresh->self.gids, sizeof(qp->self.gids)) ||
	     memcmp(qp->gid_indexes, fresh->gid_indexes, sizeof(qp->gid_indexes))))
		mark_broken(loopback);
	pthread_mutex_unlock(&loopback->lock);
}

void loopback_close(struct loopback *loopback)
{
	pthread_mutex_lock(&loopback->make_lock);
	pthread_mutex_lock(&loopback->lock);
	mark_broken(loopback);
	pthread_mutex_unlock(&loopback->lock);
	release(loopback);
	pthread_mutex_unlock(&loopback->make_lock);
}

static void reap(struct loopback *loopback)
{
	struct ibv_wc wcs[POLL_BATCH];
	int count = loopback->works ? ibv_poll_cq(loopback->qp.cq, POLL_BATCH, wcs) : 0;

	if (count < 0)
		mark_broken(loopback);
	for (int i = 0; i < count && loopback->works; i++) {
		if (wcs[i].status == IBV_WC_SUCCESS)
			loopback->completed++;
		else
			mark_broken(loopback);
	}
}

static int post(struct loopback *loopback, const void *data, uint32_t key)
{
	struct ibv_sge sge = { (uintptr_t)loopback->sink, 1, loopback->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_READ,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)data, key },
	};

	if (!ibv_post_send(loopback->qp.qp, &wr, &bad))
		return 0;
	mark_broken(loopback);
	return -EIO;
}

int loopback_read(struct loopback *loopback, const void *data, uint32_t key, uint64_t *ticket)
{
	int err = -EAGAIN;

	pthread_mutex_lock(&loopback->lock);
	if (!loopback->works)
		err = -EIO;
	else if (loopback->posted - loopback->completed < QP_SENDS)
		err = post(loopback, data, key);
	else
		reap(loopback);
	if (!err)
		*ticket = ++loopback->posted;
	pthread_mutex_unlock(&loopback->lock);
	return err;
}

int loopback_test(struct loopback *loopback, uint64_t ticket)
{
	int err;

	pthread_mutex_lock(&loopback->lock);
	if (ticket > loopback->completed)
		reap(loopback);
	if (ticket <= loopback->failed)
		err = -EIO;
	else
		err = ticket <= loopback->completed ? 0 : -EAGAIN;
	pthread_mutex_unlock(&loopback->lock);
	return err;
}
