// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <stdbool.h>
#include <stdlib.h>

#include "lib/netlink/rtnl.h"

#define DRAIN_MAX	4096

/*
 * Events only say that a snapshot is due, so losing some does no harm. Routes
 * are not followed at all: a host that runs BGP changes them by the thousand.
 */
struct rtnl {
	struct nl_sock *requests;
	struct nl_sock *events;
	/* The request in progress, or the latest. */
	struct exchange {
		rtnl_reply_fn fn;
		void *arg;
		uint32_t seq;
		bool done;
		int err;
		char error[256];
		size_t error_offset;
	} now;
};

/* After one request without an answer, libnl's own check would refuse all that follow. */
static int check_seq(struct nl_msg *msg, void *arg)
{
	return nlmsg_hdr(msg)->nlmsg_seq == ((struct exchange *)arg)->seq ? NL_OK : NL_SKIP;
}

static int on_reply(struct nl_msg *msg, void *arg)
{
	struct exchange *x = arg;

	if (x->fn && !x->err)
		x->err = x->fn(msg, x->arg);
	return NL_OK;
}

static int on_end(struct nl_msg *msg, void *arg)
{
	((struct exchange *)arg)->done = true;
	return NL_STOP;
}

/* libnl's own codes would lose the errno and the extended ack. */
static int on_error(struct sockaddr_nl *from, struct nlmsgerr *err, void *arg)
{
	struct nlmsghdr *msg = (void *)((char *)err - NLMSG_HDRLEN);
	struct nlattr *text = nlmsg_find_attr(msg, sizeof(*err), NLMSGERR_ATTR_MSG);
	struct nlattr *offset = nlmsg_find_attr(msg, sizeof(*err), NLMSGERR_ATTR_OFFS);
	struct exchange *x = arg;

	x->done = true;
	x->err = err->error;
	if (text)
		nla_strlcpy(x->error, text, sizeof(x->error));
	if (offset)
		x->error_offset = nla_get_u32(offset);
	return NL_STOP;
}

static bool prepare_requests(struct rtnl *r)
{
	int fd = nl_socket_get_fd(r->requests), on = 1;

	nl_socket_modify_cb(r->requests, NL_CB_SEQ_CHECK, NL_CB_CUSTOM, check_seq, &r->now);
	nl_socket_modify_cb(r->requests, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &r->now);
	nl_socket_modify_cb(r->requests, NL_CB_ACK, NL_CB_CUSTOM, on_end, &r->now);
	nl_socket_modify_cb(r->requests, NL_CB_FINISH, NL_CB_CUSTOM, on_end, &r->now);
	nl_socket_modify_err_cb(r->requests, NL_CB_CUSTOM, on_error, &r->now);
	return !setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) &&
	       !setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
}

struct rtnl *rtnl_open(void)
{
	struct rtnl *r = calloc(1, sizeof(*r));

	if (!r)
		return NULL;
	r->requests = nl_socket_alloc();
	r->events = nl_socket_alloc();
	if (r->requests && r->events && !nl_connect(r->requests, NETLINK_ROUTE) &&
	    prepare_requests(r) && !nl_connect(r->events, NETLINK_ROUTE) &&
	    !nl_socket_add_memberships(r->events, RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR,
				       RTNLGRP_IPV6_IFADDR, 0))
		return r;
	rtnl_close(r);
	return NULL;
}

void rtnl_close(struct rtnl *r)
{
	if (!r)
		return;
	nl_socket_free(r->requests);
	nl_socket_free(r->events);
	free(r);
}

int rtnl_fd(const struct rtnl *r)
{
	return nl_socket_get_fd(r->events);
}

int rtnl_drain(struct rtnl *r)
{
	int result = 0;

	for (int i = 0; i < DRAIN_MAX; i++) {
		if (recv(rtnl_fd(r), NULL, 0, MSG_DONTWAIT) >= 0)
			continue;
		if (errno != ENOBUFS)
			break;
		result = -ENOBUFS;
	}
	return result;
}

const char *rtnl_error(const struct rtnl *r)
{
	return r->now.error[0] ? r->now.error : NULL;
}

size_t rtnl_error_offset(const struct rtnl *r)
{
	return r->now.error_offset;
}

struct nl_msg *rtnl_request(int type, int flags, const void *header, size_t len)
{
	struct nl_msg *req = nlmsg_alloc_simple(type, flags);

	/* A message has a page of room, which no request here comes near. */
	if (req)
		nlmsg_append(req, (void *)header, len, NLMSG_ALIGNTO);
	return req;
}

int rtnl_talk(struct rtnl *r, struct nl_msg *req, rtnl_reply_fn fn, void *arg)
{
	int err;

	r->now = (struct exchange){ .fn = fn, .arg = arg };
	if (!req)
		return -ENOMEM;
	err = nl_send_auto(r->requests, req);
	r->now.seq = nlmsg_hdr(req)->nlmsg_seq;
	nlmsg_free(req);
	while (err >= 0 && !r->now.done)
		err = nl_recvmsgs_default(r->requests);
	if (r->now.err || err >= 0)
		return r->now.err;
	return err == -NLE_DUMP_INTR ? -EAGAIN : -EIO;
}
