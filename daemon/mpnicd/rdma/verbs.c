// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <netinet/ip.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/util.h"
#include "mpnicd/rdma/verbs.h"

#define QUEUE_DEPTH	64
#define LARGEST_MTU	4096
#define HOP_LIMIT	64
#define ROUTES		64
/* A handle holds the next hop's MAC, which can change. */
#define ROUTE_LIFE_MS	30000
#define ROUTE_RETRY_MS	5000

struct route {
	struct in6_addr gid;
	uint8_t traffic_class;
	struct ibv_ah *handle;	/* NULL if the next hop did not answer */
	uint64_t expires_ms;
};

struct buffers {
	struct {
		struct ibv_grh grh;
		uint8_t data[VERBS_HEAD];
	} heads[QUEUE_DEPTH];
	/* A datagram that did not fit would break the queue pair, so the rest of all go here. */
	uint8_t sink[LARGEST_MTU];
};

struct verbs {
	struct ibv_context *context;
	int removal_fd;
	uint8_t port;
	struct rdma_gid gid;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *receive_cq;
	struct ibv_qp *qp;
	unsigned int sending;
	struct route routes[ROUTES];
	struct buffers buffers;
};

static int failure(void)
{
	return errno ? -errno : -EIO;
}

static int set_nonblocking(int fd)
{
	return fcntl(fd, F_SETFL, O_NONBLOCK) ? failure() : 0;
}

/*
 * mlx5 and its like send a fatal event when the device goes. With other drivers, the
 * kernel only unlinks its node in /dev, and then waits until all have closed that.
 */
static void watch_node(struct verbs *v)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", v->context->cmd_fd);
	v->removal_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (v->removal_fd >= 0)
		inotify_add_watch(v->removal_fd, path, IN_ATTRIB);
}

static int open_named(struct verbs *v, const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	int err = -ENOPKG;

	if (!list)
		return failure();
	for (struct ibv_device **device = list; *device; device++) {
		if (strcmp(ibv_get_device_name(*device), name))
			continue;
		v->context = ibv_open_device(*device);
		err = v->context ? set_nonblocking(v->context->async_fd) : failure();
		if (v->context)
			watch_node(v);
		break;
	}
	ibv_free_device_list(list);
	return err;
}

int verbs_open(const struct rdma_link *link, struct verbs **verbs)
{
	struct verbs *v = calloc(1, sizeof(*v));
	int err;

	if (!v)
		return -ENOMEM;
	/* Or what belonged to a removed device may never be freed; see ibv_open_device(3). */
	setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", false);
	v->removal_fd = -1;
	err = open_named(v, link->name);
	if (err) {
		verbs_close(v);
		return err;
	}
	v->port = link->port;
	*verbs = v;
	return 0;
}

void verbs_close(struct verbs *v)
{
	if (!v)
		return;
	if (v->qp)
		ibv_destroy_qp(v->qp);
	for (struct route *r = v->routes; r < v->routes + ROUTES; r++)
		if (r->handle)
			ibv_destroy_ah(r->handle);
	if (v->send_cq)
		ibv_destroy_cq(v->send_cq);
	if (v->receive_cq)
		ibv_destroy_cq(v->receive_cq);
	if (v->channel)
		ibv_destroy_comp_channel(v->channel);
	if (v->mr)
		ibv_dereg_mr(v->mr);
	if (v->pd)
		ibv_dealloc_pd(v->pd);
	if (v->context)
		ibv_close_device(v->context);
	if (v->removal_fd >= 0)
		close(v->removal_fd);
	free(v);
}

int verbs_removal_fd(const struct verbs *v)
{
	return v->removal_fd;
}

bool verbs_is_removed(struct verbs *v)
{
	struct inotify_event event;
	struct stat node;

	return read(v->removal_fd, &event, sizeof(event)) > 0 &&
	       !fstat(v->context->cmd_fd, &node) && !node.st_nlink;
}

uint32_t verbs_mtu(const struct verbs *v)
{
	struct ibv_port_attr attr = {};

	return ibv_query_port(v->context, v->port, &attr) ? 0 : 128U << attr.active_mtu;
}

int verbs_event_fd(const struct verbs *v)
{
	return v->context->async_fd;
}

int verbs_take_events(struct verbs *v)
{
	struct ibv_async_event event;
	bool fatal = false;
	int changes = 0;

	while (!ibv_get_async_event(v->context, &event)) {
		switch (event.event_type) {
		case IBV_EVENT_PORT_ACTIVE:
		case IBV_EVENT_PORT_ERR:
		case IBV_EVENT_GID_CHANGE:
			changes += event.element.port_num == v->port;
			break;
		case IBV_EVENT_DEVICE_FATAL:
		case IBV_EVENT_QP_FATAL:
		case IBV_EVENT_CQ_ERR:
			fatal = true;
			break;
		default:
			break;
		}
		ibv_ack_async_event(&event);
	}
	return fatal || errno != EAGAIN ? -EIO : changes;
}

static int post_buffer(struct verbs *v, unsigned int index)
{
	struct buffers *b = &v->buffers;
	struct ibv_sge parts[] = {
		{ (uintptr_t)&b->heads[index], sizeof(b->heads[index]), v->mr->lkey },
		{ (uintptr_t)b->sink, sizeof(b->sink), v->mr->lkey },
	};
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = parts, .num_sge = 2 }, *bad;

	return -abs(ibv_post_recv(v->qp, &wr, &bad));
}

static int make_queues(struct verbs *v)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_UD,
		.sq_sig_all = 1,
		.cap = {
			.max_send_wr = QUEUE_DEPTH,
			.max_recv_wr = QUEUE_DEPTH,
			.max_send_sge = 1,
			.max_recv_sge = 2,
			.max_inline_data = sizeof(struct roce_probe),
		},
	};

	v->pd = ibv_alloc_pd(v->context);
	if (!v->pd)
		return failure();
	v->mr = ibv_reg_mr(v->pd, &v->buffers, sizeof(v->buffers), IBV_ACCESS_LOCAL_WRITE);
	if (!v->mr)
		return failure();
	v->channel = ibv_create_comp_channel(v->context);
	if (!v->channel)
		return failure();
	v->send_cq = ibv_create_cq(v->context, QUEUE_DEPTH, NULL, NULL, 0);
	v->receive_cq = ibv_create_cq(v->context, QUEUE_DEPTH, NULL, v->channel, 0);
	if (!v->send_cq || !v->receive_cq)
		return failure();
	init.send_cq = v->send_cq;
	init.recv_cq = v->receive_cq;
	v->qp = ibv_create_qp(v->pd, &init);
	return v->qp ? set_nonblocking(v->channel->fd) : failure();
}

static int advance(struct verbs *v, enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = { .qp_state = state, .port_num = v->port, .qkey = ROCE_QKEY };

	return -abs(ibv_modify_qp(v->qp, &attr, IBV_QP_STATE | mask));
}

int verbs_listen(struct verbs *v, const struct rdma_gid *gid)
{
	int err = make_queues(v);

	if (err)
		return err;
	v->gid = *gid;
	err = advance(v, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	for (unsigned int i = 0; !err && i < QUEUE_DEPTH; i++)
		err = post_buffer(v, i);
	err = err ?: advance(v, IBV_QPS_RTR, 0);
	err = err ?: advance(v, IBV_QPS_RTS, IBV_QP_SQ_PSN);
	err = err ?: -abs(ibv_req_notify_cq(v->receive_cq, 0));
	return err ?: (int)v->qp->qp_num;
}

int verbs_receive_fd(const struct verbs *v)
{
	return v->channel->fd;
}

/* An IPv4 header takes the second half of the room for the GRH. Peers use our family. */
static struct in6_addr sender_of(const struct verbs *v, const struct ibv_grh *grh)
{
	struct in6_addr gid = v->gid.addr;
	struct iphdr ip;

	if (IN6_IS_ADDR_V4MAPPED(&gid)) {
		memcpy(&ip, (const char *)(grh + 1) - sizeof(ip), sizeof(ip));
		gid.s6_addr32[3] = ip.saddr;
	} else {
		memcpy(&gid, grh->sgid.raw, sizeof(gid));
	}
	return gid;
}

int verbs_receive(struct verbs *v, verbs_receive_fn fn, void *arg)
{
	struct ibv_wc done[QUEUE_DEPTH / 2];
	struct ibv_cq *cq;
	void *unused;
	int count;

	if (!ibv_get_cq_event(v->channel, &cq, &unused)) {
		ibv_ack_cq_events(cq, 1);
		if (ibv_req_notify_cq(cq, 0))
			return -EIO;
	}
	count = ibv_poll_cq(v->receive_cq, ARRAY_SIZE(done), done);
	for (int i = 0; i < count; i++) {
		unsigned int index = done[i].wr_id;
		struct roce_address from;

		if (done[i].status != IBV_WC_SUCCESS)
			return -EIO;
		from = (struct roce_address){ sender_of(v, &v->buffers.heads[index].grh),
					      done[i].src_qp };
		fn(&from, v->buffers.heads[index].data, done[i].byte_len - sizeof(struct ibv_grh),
		   arg);
		if (post_buffer(v, index))
			return -EIO;
	}
	return count < 0 ? -EIO : count == ARRAY_SIZE(done);
}

static int reap_sends(struct verbs *v)
{
	struct ibv_wc done[QUEUE_DEPTH];
	int count = ibv_poll_cq(v->send_cq, QUEUE_DEPTH, done);

	for (int i = 0; i < count; i++)
		if (done[i].status != IBV_WC_SUCCESS)
			return -EIO;
	if (count < 0)
		return -EIO;
	v->sending -= count;
	return 0;
}

static void resolve(struct verbs *v, struct route *r, const struct in6_addr *gid,
		    uint8_t traffic_class)
{
	struct ibv_ah_attr attr = {
		.is_global = 1,
		.port_num = v->port,
		.grh = {
			.sgid_index = v->gid.index,
			.hop_limit = HOP_LIMIT,
			.traffic_class = traffic_class,
		},
	};

	if (r->handle)
		ibv_destroy_ah(r->handle);
	memcpy(attr.grh.dgid.raw, gid, sizeof(*gid));
	r->gid = *gid;
	r->traffic_class = traffic_class;
	r->handle = ibv_create_ah(v->pd, &attr);
	r->expires_ms = monotonic_ms() + (r->handle ? ROUTE_LIFE_MS : ROUTE_RETRY_MS);
}

/* A handle must outlast the sends that use it, so it is replaced only between them. */
static struct ibv_ah *route_to(struct verbs *v, const struct in6_addr *gid, uint8_t traffic_class)
{
	struct route *r = v->routes;
	bool known = false;

	for (struct route *other = v->routes; !known && other < v->routes + ROUTES; other++) {
		known = other->expires_ms && other->traffic_class == traffic_class &&
			IN6_ARE_ADDR_EQUAL(&other->gid, gid);
		if (known || other->expires_ms < r->expires_ms)
			r = other;
	}
	if (known && monotonic_ms() < r->expires_ms)
		return r->handle;
	if (r->handle && v->sending)
		return known ? r->handle : NULL;
	resolve(v, r, gid, traffic_class);
	return r->handle;
}

int verbs_send(struct verbs *v, const struct roce_address *to, uint8_t traffic_class,
	       const struct roce_probe *probe)
{
	struct ibv_sge part = { (uintptr_t)probe, sizeof(*probe), 0 };
	struct ibv_send_wr *bad, wr = {
		.sg_list = &part,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_INLINE,
		.wr.ud = { .remote_qpn = to->qpn, .remote_qkey = ROCE_QKEY },
	};

	if (reap_sends(v))
		return -EIO;
	/* As when pause frames have stopped the traffic class. */
	if (v->sending == QUEUE_DEPTH)
		return -ENOBUFS;
	wr.wr.ud.ah = route_to(v, &to->gid, traffic_class);
	if (!wr.wr.ud.ah)
		return -EHOSTUNREACH;
	if (ibv_post_send(v->qp, &wr, &bad))
		return -EIO;
	v->sending++;
	return 0;
}
