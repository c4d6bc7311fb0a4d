/* SPDX-License-Identifier: GPL-2.0 */
/* Requests and replies on libmnl, for the files that make up the client. */
#ifndef MPNIC_LIB_NETLINK_H
#define MPNIC_LIB_NETLINK_H

#include <libmnl/libmnl.h>

#include "lib/netlink/client.h"
#include "lib/netlink/rtnl.h"
#include "lib/netlink/spec.h"
#include "lib/util/util.h"

#define NETLINK_REQUEST_SIZE	4096
#define NETLINK_REPLY_SIZE	65536

struct mpnic_client {
	struct mnl_socket *genl;
	struct rtnl *rtnl;		/* opened on first use */
	uint32_t seq;
	uint16_t family;		/* 0 until it is looked up */
	bool family_pinned;
	char error[256];
	union {
		struct nlmsghdr hdr;
		char bytes[NETLINK_REQUEST_SIZE];
	} request;
	union {
		struct nlmsghdr hdr;
		char bytes[NETLINK_REPLY_SIZE];
	} reply;
};

typedef int (*netlink_reply_fn)(const struct nlmsghdr *msg, void *arg);

/* Records a sentence for mpnic_error(), strerror()'s if text is NULL. Returns err. */
int netlink_fail(struct mpnic_client *c, int err, const char *text);

/* Finds the number that a family has now. */
int netlink_resolve(struct mpnic_client *c, const char *name, uint16_t *family);
/* A socket that never blocks, and listens to one of the mpnic family's groups. */
int netlink_subscribe(struct mpnic_client *c, const char *group, struct mnl_socket **sock);

/* Each starts the client's one request. */
struct nlmsghdr *netlink_start(struct mpnic_client *c, uint16_t type, uint16_t flags);
struct nlmsghdr *netlink_genl_start(struct mpnic_client *c, uint8_t cmd, uint16_t flags);

/* Each sends it and hands every reply to fn, which may be NULL. */
int netlink_rdma_talk(struct mpnic_client *c, netlink_reply_fn fn, void *arg);
int netlink_genl_talk(struct mpnic_client *c, netlink_reply_fn fn, void *arg);
/* For a request that gets one reply or an error, and so needs no acknowledgment. */
int netlink_genl_ask(struct mpnic_client *c, netlink_reply_fn fn, void *arg);
int netlink_family_talk(struct mpnic_client *c, uint16_t family, netlink_reply_fn fn, void *arg);

void mpnic_parse_dev(const struct nlmsghdr *msg, struct mpnic_dev *dev);
void mpnic_parse_peer(const struct nlmsghdr *msg, struct mpnic_peer *peer);
void mpnic_parse_event(const struct nlmsghdr *msg, struct mpnic_event *event);

#endif
