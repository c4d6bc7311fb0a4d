/* SPDX-License-Identifier: GPL-2.0 */
/* Two hosts that run the module's protocol code, and the planes between them. */
#ifndef FUZZ_HOSTS_H
#define FUZZ_HOSTS_H

#include "output.h"
#include "socket.h"

#define PLANES		3
#define FLOWS		4
#define MTU		1400
#define PACKET_MAX	4096
#define HISTORY		256

/* A UDP payload on its way to a host. */
struct packet {
	struct host *to;
	struct in6_addr source;
	unsigned int life;		/* of its sender */
	u8 plane;
	bool congested;
	u16 gso_size;
	u16 linear;
	u16 len;
	union {
		struct mpnic_header header;
		u8 bytes[PACKET_MAX];
	};
};

/* One plane, from one host. */
struct link {
	u32 delay_ns;
	u32 losses;			/* of the next packets, lowest bit first */
	u16 mtu;			/* 0 passes nothing */
};

struct host {
	struct mpnic mp;
	struct mpnic_stats stats;
	struct mpnic_socket socket;
	struct mpnic_plane planes[PLANES];
	struct net_device dev, ports[PLANES];
	struct link links[PLANES];
	unsigned int life;		/* counts restarts */
	bool stack_is_full;
	u32 sent[FLOWS];		/* bytes */
	u32 arrived[FLOWS];		/* of those, the end of the latest in a cell */
};

extern struct host hosts[2];
/* Someone with the key or a session's id has lied, so no promise holds but safety. */
extern bool forged;

static inline struct host *other(const struct host *host)
{
	return &hosts[host == hosts];
}

/* host.c */
void host_create(struct host *host);
void host_destroy(struct host *host);
void host_restart(struct host *host);
void host_send(struct host *host, unsigned int flow, u32 len, u32 mss);
void host_receive(const struct packet *packet);

/* planes.c */
void planes_heal(void);
void planes_clear(void);
/* The latest packet of the type, or the one @age before it; or NULL. */
const struct packet *planes_recall(enum mpnic_type type, unsigned int age);

#endif
