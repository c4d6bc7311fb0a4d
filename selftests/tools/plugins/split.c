// SPDX-License-Identifier: GPL-2.0
/*
 * A peer for the benchmark: an NCCL plugin that works as NCCL's own transport does. It has one
 * queue pair on each of MPNIC_RDMA_DEVICES, splits every message equally among them, and fails
 * when one of them does. It serves one connection, between two processes of one host.
 */
#include <err.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/lib/rdma/nccl_abi.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define RAILS_MAX	8
#define SLOTS		NCCL_REQUESTS_MAX
#define GID_IPV4	1
#define ACCESS		(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)
#define CREDIT		UINT64_MAX

struct credit {
	uint64_t address;
	uint32_t keys[RAILS_MAX];
	volatile uint64_t number;
};

struct end {
	union ibv_gid gid;
	uint32_t qp, credits_key;
	uint64_t credits;
};

static struct rail {
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *credits, *data;
	struct end ours, theirs;
} rails[RAILS_MAX];

static struct request {
	int parts_left, size;
} requests[SLOTS];

static struct credit credits[SLOTS];
static int rail_count, meeting;
static uint64_t posted;

static void need(bool ok, const char *what)
{
	if (!ok)
		err(3, "split: %s", what);
}

static void open_rail(struct rail *rail, struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = 2 * SLOTS, .max_recv_wr = SLOTS, .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.sq_sig_all = true,
	};

	need(context, "open");
	rail->pd = ibv_alloc_pd(context);
	rail->cq = ibv_create_cq(context, 4 * SLOTS, NULL, NULL, 0);
	need(rail->pd && rail->cq, "allocate");
	attr.send_cq = rail->cq;
	attr.recv_cq = rail->cq;
	rail->qp = ibv_create_qp(rail->pd, &attr);
	rail->credits = ibv_reg_mr(rail->pd, credits, sizeof(credits), ACCESS);
	need(rail->qp && rail->credits, "create");
	rail->ours = (struct end){ {}, rail->qp->qp_num, rail->credits->rkey, (uintptr_t)credits };
	need(!ibv_query_gid(context, 1, GID_IPV4, &rail->ours.gid), "GID");
}

static enum nccl_result init(nccl_logger *logger)
{
	char *names = strdupa(getenv("MPNIC_RDMA_DEVICES") ?: "");
	struct ibv_device **list = ibv_get_device_list(NULL);

	for (const char *name; list && rail_count < RAILS_MAX && (name = strsep(&names, ","));)
		for (struct ibv_device **device = list; *device; device++)
			if (!strcmp(ibv_get_device_name(*device), name))
				open_rail(&rails[rail_count++], *device);
	return rail_count ? NCCL_SUCCESS : NCCL_INVALID_USAGE;
}

static enum nccl_result devices(int *count)
{
	*count = 1;
	return NCCL_SUCCESS;
}

static enum nccl_result properties(int device, struct nccl_properties_v8 *p)
{
	*p = (struct nccl_properties_v8){ .name = "split" };
	return NCCL_SUCCESS;
}

/* It gives up after 2 s, where NCCL takes 30. To Soft-RoCE, 7 retries would mean for ever. */
static void join_rail(struct rail *rail, int fd)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = ACCESS,
		.path_mtu = IBV_MTU_4096, .max_dest_rd_atomic = 1, .min_rnr_timer = 12,
		.timeout = 16, .retry_cnt = 6, .rnr_retry = 7, .max_rd_atomic = 1,
		.ah_attr = { .is_global = true, .port_num = 1,
			     .grh = { .sgid_index = GID_IPV4, .hop_limit = 64 } },
	};

	need(write(fd, &rail->ours, sizeof(rail->ours)) > 0 &&
	     read(fd, &rail->theirs, sizeof(rail->theirs)) > 0, "meet");
	attr.dest_qp_num = rail->theirs.qp;
	attr.ah_attr.grh.dgid = rail->theirs.gid;
	need(!ibv_modify_qp(rail->qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
	     "INIT");
	attr.qp_state = IBV_QPS_RTR;
	need(!ibv_modify_qp(rail->qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER),
	     "RTR");
	attr.qp_state = IBV_QPS_RTS;
	need(!ibv_modify_qp(rail->qp, &attr,
			    IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC), "RTS");
}

static enum nccl_result join(int fd, void **conn)
{
	for (int i = 0; i < rail_count; i++)
		join_rail(&rails[i], fd);
	close(fd);
	*conn = rails;
	return NCCL_SUCCESS;
}

/* The kernel picks an abstract name of five characters. */
#define NAME_LEN	(sizeof(sa_family_t) + 6)

static enum nccl_result split_listen(int device, void *handle, void **listener)
{
	struct sockaddr any = { .sa_family = AF_UNIX };

	meeting = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	need(meeting >= 0 && !bind(meeting, &any, sizeof(sa_family_t)) && !listen(meeting, 1) &&
	     !getsockname(meeting, handle, &(socklen_t){ NAME_LEN }), "listen");
	*listener = &meeting;
	return NCCL_SUCCESS;
}

static enum nccl_result split_connect(int device, void *handle, void **conn, void **offload)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	need(fd >= 0 && !connect(fd, handle, NAME_LEN), "connect");
	return join(fd, conn);
}

static enum nccl_result split_accept(void *listener, void **conn, void **offload)
{
	return join(accept(meeting, NULL, NULL), conn);
}

static enum nccl_result register_memory(void *conn, void *data, size_t size, int memory,
					void **region)
{
	for (int i = 0; i < rail_count; i++) {
		rails[i].data = ibv_reg_mr(rails[i].pd, data, size, ACCESS);
		need(rails[i].data, "register");
	}
	return NCCL_SUCCESS;
}

static enum nccl_result deregister(void *conn, void *region)
{
	return NCCL_SUCCESS;
}

static int post(const struct rail *rail, uint64_t id, struct ibv_sge from, uint64_t to,
		uint32_t key)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = id, .sg_list = &from, .num_sge = !!from.length,
		.opcode = id == CREDIT ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_WRITE_WITH_IMM,
		.wr.rdma = { to, key },
	};

	return ibv_post_send(rail->qp, &wr, &bad);
}

static enum nccl_result split_send(void *conn, void *data, int size, int tag, void *region,
				   void **request)
{
	int part = ((size + rail_count - 1) / rail_count + 127) / 128 * 128, slot = posted % SLOTS;
	const struct credit *credit = &credits[slot];

	if (credit->number != posted + 1)
		return NCCL_SUCCESS;
	for (int i = 0, at = 0; i < rail_count; i++) {
		int len = size - at < part ? size - at : part;
		struct ibv_sge from = { (uintptr_t)data + at, len, rails[i].data->lkey };

		if (post(&rails[i], slot, from, credit->address + at, credit->keys[i]))
			return NCCL_SYSTEM_ERROR;
		at += len;
	}
	requests[slot] = (struct request){ rail_count, size };
	*request = &requests[slot];
	posted++;
	return NCCL_SUCCESS;
}

static enum nccl_result split_recv(void *conn, int count, void **data, int *sizes, int *tags,
				   void **regions, void **request)
{
	const struct rail *rail = &rails[posted % rail_count];
	int slot = posted++ % SLOTS;
	struct credit *credit = &credits[slot];
	struct ibv_sge from = { (uintptr_t)credit, sizeof(*credit), rail->credits->lkey };

	credit->address = (uintptr_t)data[0];
	credit->number = posted;
	for (int i = 0; i < rail_count; i++) {
		struct ibv_recv_wr *bad, wr = { .wr_id = slot };

		credit->keys[i] = rails[i].data->rkey;
		if (ibv_post_recv(rails[i].qp, &wr, &bad))
			return NCCL_SYSTEM_ERROR;
	}
	requests[slot] = (struct request){ rail_count, 0 };
	*request = &requests[slot];
	return post(rail, CREDIT, from, rail->theirs.credits + slot * sizeof(*credit),
		    rail->theirs.credits_key) ? NCCL_SYSTEM_ERROR : NCCL_SUCCESS;
}

static enum nccl_result test(void *handle, int *done, int *sizes)
{
	const struct request *request = handle;
	struct ibv_wc wc;

	for (int i = 0; i < rail_count; i++) {
		while (ibv_poll_cq(rails[i].cq, 1, &wc) == 1) {
			if (wc.status)
				return NCCL_REMOTE_ERROR;
			if (wc.wr_id == CREDIT)
				continue;
			requests[wc.wr_id].parts_left--;
			if (wc.opcode & IBV_WC_RECV)
				requests[wc.wr_id].size += (int)wc.byte_len;
		}
	}
	*done = !request->parts_left;
	*sizes = request->size;
	return NCCL_SUCCESS;
}

static enum nccl_result leave_open(void *object)
{
	return NCCL_SUCCESS;
}

const struct nccl_net_v8 ncclNetPlugin_v8 = {
	"split", init, devices, properties, split_listen, split_connect,
	{ .accept = split_accept, .register_memory = register_memory, .deregister = deregister },
	split_send, split_recv,
	{ .test = test, .close_send = leave_open, .close_recv = leave_open,
	  .close_listener = leave_open },
};
