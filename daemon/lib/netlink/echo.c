// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/genetlink.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>

#include "lib/netlink/echo.h"
#include "lib/netlink/netlink.h"

/* A ticket's high half is its listener's, and the low half counts. */
#define OWNER_MASK	0xffff0000
#define TICKET_OFFSET	(MNL_NLMSG_HDRLEN + GENL_HDRLEN + MNL_ATTR_HDRLEN)
/* More than the socket holds; a peer that floods us with answers must not keep us here. */
#define READ_MAX	16384

struct mpnic_echoes {
	struct mnl_socket *sock;
	uint32_t owner;
	uint16_t serial;
};

/* Other programs' echoes would fill the socket, and crowd out ours. BPF loads in network order. */
static int hear_only_own(const struct mpnic_echoes *e)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, TICKET_OFFSET),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, htonl(OWNER_MASK)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(e->owner), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog program = { ARRAY_SIZE(code), code };

	return setsockopt(mnl_socket_get_fd(e->sock), SOL_SOCKET, SO_ATTACH_FILTER, &program,
			  sizeof(program));
}

int mpnic_echoes_open(struct mpnic_client *c, struct mpnic_echoes **echoes)
{
	struct mpnic_echoes *e = calloc(1, sizeof(*e));
	uint32_t bits;
	int err;

	if (!e || getrandom(&bits, sizeof(bits), GRND_INSECURE) < 0) {
		free(e);
		return netlink_fail(c, -errno, NULL);
	}
	/* Pings without a ticket have 0. */
	e->owner = (bits & (OWNER_MASK ^ MPNIC_PRIVILEGED_TICKET) ?: OWNER_MASK) |
		   MPNIC_PRIVILEGED_TICKET;
	e->serial = bits;
	err = netlink_subscribe(c, MPNIC_MCGRP_ECHOES, &e->sock);
	if (!err && hear_only_own(e))
		err = netlink_fail(c, -errno, NULL);
	if (err)
		mpnic_echoes_close(e);
	else
		*echoes = e;
	return err;
}

void mpnic_echoes_close(struct mpnic_echoes *echoes)
{
	if (echoes && echoes->sock)
		mnl_socket_close(echoes->sock);
	free(echoes);
}

int mpnic_echoes_fd(const struct mpnic_echoes *echoes)
{
	return mnl_socket_get_fd(echoes->sock);
}

uint32_t mpnic_echoes_ticket(struct mpnic_echoes *echoes)
{
	return echoes->owner | echoes->serial++;
}

int mpnic_load(struct mpnic_client *c, uint32_t id, const struct mpnic_node *node,
	       const struct mpnic_load *load)
{
	struct nlmsghdr *req = netlink_genl_start(c, MPNIC_CMD_LOAD, 0);

	mnl_attr_put_u32(req, MPNIC_A_LOAD_DEV_ID, id);
	mnl_attr_put(req, MPNIC_A_LOAD_NODE, sizeof(node->bytes), node->bytes);
	mnl_attr_put_u8(req, MPNIC_A_LOAD_PLANE, load->plane);
	fields_write(&mpnic_load_request, req, load);
	return netlink_genl_talk(c, NULL, NULL);
}

static int read_ping(const struct nlmsghdr *msg, void *ping)
{
	fields_read(&mpnic_probe_reply, msg, ping, NULL);
	return 0;
}

static int send_ping(struct mpnic_client *c, struct mpnic_echoes *echoes, uint32_t id,
		     const struct mpnic_node *node, struct mpnic_ping *ping)
{
	struct nlmsghdr *req = netlink_genl_start(c, MPNIC_CMD_PROBE, 0);

	ping->ticket = mpnic_echoes_ticket(echoes);
	ping->planes = 0;
	ping->padded = 0;
	mnl_attr_put_u32(req, MPNIC_A_PROBE_DEV_ID, id);
	mnl_attr_put(req, MPNIC_A_PROBE_NODE, sizeof(node->bytes), node->bytes);
	fields_write(&mpnic_probe_request, req, ping);
	return netlink_genl_ask(c, read_ping, ping);
}

/* Only the kernel knows whether our privilege counts: in a user namespace it does not. */
int mpnic_ping(struct mpnic_client *c, struct mpnic_echoes *echoes, uint32_t id,
	       const struct mpnic_node *node, struct mpnic_ping *ping)
{
	int err = send_ping(c, echoes, id, node, ping);

	if (err != -EPERM || echoes->owner < MPNIC_PRIVILEGED_TICKET)
		return err;
	echoes->owner -= MPNIC_PRIVILEGED_TICKET;
	if (hear_only_own(echoes))
		return netlink_fail(c, -errno, NULL);
	return send_ping(c, echoes, id, node, ping);
}

int mpnic_echoes_read(struct mpnic_echoes *echoes, unsigned int wait_ms, mpnic_echo_fn fn,
		      void *arg)
{
	struct pollfd ready = { .fd = mnl_socket_get_fd(echoes->sock), .events = POLLIN };
	union {
		struct nlmsghdr hdr;
		char bytes[256];
	} buf;
	struct mpnic_echo echo;
	int result = 0;

	if (wait_ms)
		poll(&ready, 1, wait_ms);
	for (int i = 0; i < READ_MAX; i++) {
		int len = mnl_socket_recvfrom(echoes->sock, &buf, sizeof(buf));

		if (len < 0 && errno != ENOBUFS)
			break;
		if (len < 0)
			result = -ENOBUFS;
		if (!mnl_nlmsg_ok(&buf.hdr, len))
			continue;
		echo = (struct mpnic_echo){};
		fields_read(&mpnic_echo_reply, &buf.hdr, &echo, NULL);
		if (echo.plane < MPNIC_MAX_PLANES)
			fn(&echo, arg);
	}
	return result;
}
