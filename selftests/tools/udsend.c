// SPDX-License-Identifier: GPL-2.0
/* udsend DEVICE GID QPN SIZE...: sends mpnicd's queue pair a datagram of ones for each size. */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#define QKEY		0x6d706e63
#define IPV4_GID	1

static char payload[4096];

static void *need(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

static struct ibv_context *open_device(const char *name)
{
	for (struct ibv_device **dev = need(ibv_get_device_list(NULL), "devices"); *dev; dev++)
		if (!strcmp(ibv_get_device_name(*dev), name))
			return need(ibv_open_device(*dev), name);
	errx(1, "there is no device %s", name);
}

static struct ibv_qp *make_qp(struct ibv_pd *pd, struct ibv_cq *cq)
{
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN,
	};
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 4, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_UD,
		.sq_sig_all = 1,
	};
	struct ibv_qp *qp = need(ibv_create_qp(pd, &init), "queue pair");
	struct ibv_qp_attr attr = { .port_num = 1, .qkey = QKEY };

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		if (ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]))
			errx(1, "cannot start the queue pair");
	return qp;
}

int main(int argc, char **argv)
{
	struct ibv_ah_attr to = {
		.grh = { .sgid_index = IPV4_GID, .hop_limit = 1 },
		.is_global = 1,
		.port_num = 1,
	};
	struct ibv_sge part = { .addr = (uintptr_t)payload };
	struct ibv_send_wr *bad, wr = { .sg_list = &part, .num_sge = 1, .opcode = IBV_WR_SEND };
	struct ibv_mr *mr;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;

	if (argc < 5 || inet_pton(AF_INET6, argv[2], &to.grh.dgid) != 1)
		errx(2, "usage: udsend DEVICE GID QPN SIZE...");
	memset(payload, 1, sizeof(payload));
	pd = need(ibv_alloc_pd(open_device(argv[1])), "protection domain");
	cq = need(ibv_create_cq(pd->context, 4, NULL, NULL, 0), "completion queue");
	mr = need(ibv_reg_mr(pd, payload, sizeof(payload), 0), "memory region");
	qp = make_qp(pd, cq);
	part.lkey = mr->lkey;
	wr.wr.ud.ah = need(ibv_create_ah(pd, &to), argv[2]);
	wr.wr.ud.remote_qpn = strtoul(argv[3], NULL, 0);
	wr.wr.ud.remote_qkey = QKEY;

	for (int i = 4; i < argc; i++) {
		struct ibv_wc done;
		int count;

		part.length = strtoul(argv[i], NULL, 0);
		if (ibv_post_send(qp, &wr, &bad))
			errx(1, "cannot send %s bytes", argv[i]);
		do
			count = ibv_poll_cq(cq, 1, &done);
		while (!count);
		if (count < 0 || done.status)
			errx(1, "sending %s bytes failed", argv[i]);
	}
	return 0;
}
