// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stripe/gid.h"
#include "stripe/qp.h"

/*
 * 268 ms, which is mlx5's least, and outlasts a PFC pause. The engine finds a dead plane long
 * before. Soft-RoCE takes 7 retries as for ever.
 */
#define ACK_TIMEOUT	16
#define RETRIES		6
#define RNR_TIMER	12	/* 0.64 ms; the window keeps it from being used */
#define RNR_RETRIES	7
#define HOP_LIMIT	255
#define PSN_MASK	0xffffff
#define FLOW_MASK	0xfffff

static struct qp_fault fault(const char *cause, int err)
{
	bool limit = err == ENOMEM || err == EPERM || err == EAGAIN || err == EMFILE;

	return (struct qp_fault){ cause, limit ? -err : 0 };
}

static struct qp_fault create(struct qp *qp, const struct rail *rail, enum ibv_access_flags access)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = QP_SENDS, .max_recv_wr = QP_RECEIVES,
			 .max_send_sge = 1, .max_recv_sge = 1 },
	};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.pkey_index = MAX(rail->config->pkey_index, 0),
		.port_num = rail->port->number,
		.qp_access_flags = access,
	};
	int err;

	qp->cq = ibv_create_cq(rail->context, QP_SENDS + QP_RECEIVES, NULL, NULL, 0);
	if (!qp->cq)
		return fault("cannot make a completion queue", errno);
	init.send_cq = qp->cq;
	init.recv_cq = qp->cq;
	qp->qp = ibv_create_qp(rail->pd, &init);
	if (!qp->qp)
		return fault("cannot make a queue pair", errno);
	err = ibv_modify_qp(qp->qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
					   IBV_QP_ACCESS_FLAGS);
	for (unsigned int i = 0; !err && i < QP_RECEIVES / QP_REPOST; i++)
		err = qp_repost(qp);
	return fault(err ? "cannot prepare a queue pair" : NULL, err);
}

struct qp_fault qp_make(struct qp *qp, struct rail *rail, enum ibv_access_flags access)
{
	struct ibv_port_attr port;
	struct qp_fault result;
	uint32_t psn = 0;

	*qp = (struct qp){};
	if (rail_query(rail, &port))
		return fault("the device has gone", 0);
	if (port.state != IBV_PORT_ACTIVE)
		return fault("the port is down", 0);
	gid_choose(rail, &qp->self, qp->gid_indexes);
	if (!qp->self.gid_kinds)
		return fault("the port has no usable address (GID)", 0);
	result = create(qp, rail, access);
	if (result.cause) {
		qp_destroy(qp);
		return result;
	}
	/* A new pair may get an old one's number, and must not take its late packets. */
	random_fill(&psn, sizeof(psn));
	qp->self.psn = htobe32(psn & PSN_MASK);
	qp->self.qpn = htobe32(qp->qp->qp_num);
	qp->self.lid = port.link_layer == IBV_LINK_LAYER_ETHERNET ? 0 : htobe16(port.lid);
	qp->self.mtu = port.active_mtu;
	qp->needs_grh = port.flags & IBV_QPF_GRH_REQUIRED;
	return result;
}

/* As in NCCL, a job's class is the service level on InfiniBand, and the user's choice wins. */
static void address(struct ibv_ah_attr *ah, const struct qp *qp, const struct rail *rail,
		    const struct wire_endpoint *peer, int traffic_class)
{
	enum wire_gid_kind kind = __builtin_ctz(qp->self.gid_kinds & peer->gid_kinds);
	const struct stripe_config *config = rail->config;
	int level = config->service_level, class = config->traffic_class;

	if (peer->lid && level < 0)
		level = traffic_class;
	if (!peer->lid && class < 0)
		class = traffic_class;
	ah->port_num = rail->port->number;
	ah->sl = MAX(level, 0) & 15;
	ah->dlid = be16toh(peer->lid);
	/* A GID starts with its subnet. */
	ah->is_global = !peer->lid || qp->needs_grh ||
			memcmp(qp->self.gids[kind], peer->gids[kind], 8);
	if (!ah->is_global)
		return;
	memcpy(ah->grh.dgid.raw, peer->gids[kind], sizeof(ah->grh.dgid.raw));
	ah->grh.sgid_index = qp->gid_indexes[kind];
	ah->grh.hop_limit = HOP_LIMIT;
	ah->grh.traffic_class = MAX(class, 0);
	/* RoCE makes the UDP port of it, so each epoch tries another ECMP route. */
	ah->grh.flow_label = be32toh(qp->self.psn ^ peer->psn) & FLOW_MASK;
}

struct qp_fault qp_join(const struct qp *qp, const struct rail *rail,
			const struct wire_endpoint *peer, int traffic_class)
{
	/* Only a loopback reads, and it serves every connection's flushes. */
	uint8_t reads = peer == &qp->self ? rail->reads : 1;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = MIN(qp->self.mtu, peer->mtu),
		.dest_qp_num = be32toh(peer->qpn) & PSN_MASK,
		.rq_psn = be32toh(peer->psn) & PSN_MASK,
		.sq_psn = be32toh(qp->self.psn),
		.max_dest_rd_atomic = reads,
		.max_rd_atomic = reads,
		.min_rnr_timer = RNR_TIMER,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = RETRIES,
		.rnr_retry = RNR_RETRIES,
	};

	if (!qp->self.lid != !peer->lid)
		return fault("one end is InfiniBand and the other Ethernet", 0);
	if (!(qp->self.gid_kinds & peer->gid_kinds))
		return fault("the ends have no addresses (GIDs) of one family", 0);
	address(&attr.ah_attr, qp, rail, peer, traffic_class);
	if (ibv_modify_qp(qp->qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
					 IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
					 IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER))
		return fault("the peer's port has no route, or does not answer ARP", 0);
	attr.qp_state = IBV_QPS_RTS;
	if (ibv_modify_qp(qp->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
					 IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					 IBV_QP_MAX_QP_RD_ATOMIC))
		return fault("cannot start a queue pair", 0);
	return fault(NULL, 0);
}

int qp_stop(const struct qp *qp)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	return -ibv_modify_qp(qp->qp, &attr, IBV_QP_STATE);
}

void qp_destroy(struct qp *qp)
{
	if (qp->qp)
		ibv_destroy_qp(qp->qp);
	if (qp->cq)
		ibv_destroy_cq(qp->cq);
	qp->qp = NULL;
	qp->cq = NULL;
}

int qp_repost(const struct qp *qp)
{
	struct ibv_recv_wr wrs[QP_REPOST], *bad;

	for (unsigned int i = 0; i < QP_REPOST; i++)
		wrs[i] = (struct ibv_recv_wr){ .wr_id = QP_RECEIVE, .next = &wrs[i + 1] };
	wrs[QP_REPOST - 1].next = NULL;
	return ibv_post_recv(qp->qp, wrs, &bad);
}
