/* SPDX-License-Identifier: GPL-2.0 */
/* Two of the simulator's hosts, with a stack above each and planes between them. */
#ifndef FUZZ_NODES_H
#define FUZZ_NODES_H

#include "host_device.h"

#define PLANES		3
#define FLOWS		8
/* A full frame makes three pieces. */
#define MTU		3000
/* Holds a load of two segments. */
#define PACKET_MAX	6400

/* A UDP payload on its way to a node. */
struct packet {
	struct node *to;
	struct in6_addr source;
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

/* One plane, from one node. */
struct link {
	u32 delay_ns;
	u32 losses;			/* of the next packets, lowest bit first */
	u16 mtu;			/* 0 passes nothing */
};

struct node {
	struct host host;
	struct link links[PLANES];
	u32 level;			/* of every inlet */
	u32 sent[FLOWS];		/* bytes */
	u32 arrived[FLOWS];		/* of those, the end of the latest in a cell */
};

extern struct node nodes[2];
/* Someone with the key or a session's id has lied, so no promise holds but safety. */
extern bool forged;

#define for_each_node(n) for (struct node *(n) = nodes; (n) < nodes + 2; (n)++)

static inline struct node *other(const struct node *node)
{
	return &nodes[node == nodes];
}

/* stack.c */
void stack_init(void);
/* The module holds no payload any more. */
bool stack_is_released(void);
void stack_send(struct node *node, unsigned int flow, u32 len, u32 mss);
/* To a MAC that no host has. */
void stack_flood(struct node *node, u32 len, u32 mss);
/* For an address that the other node announces, or just beyond those. */
void stack_ask(struct node *node, unsigned int index);
/* Broadcasts @len bytes, from the Ethernet type on. */
void stack_broadcast(struct node *node, const void *bytes, u32 len);

/* claims.c */
/* As a packet to an address of stack_ask() does. */
void claims_find(struct node *node, unsigned int index);
void claims_put(struct host *host, struct sk_buff *skb);
void claims_poll(void);

/* planes.c */
void planes_deliver(const struct packet *packet);
void planes_heal(void);
void planes_clear(void);
/* The latest packet of the type, or the one @age before it; or NULL. */
const struct packet *planes_recall(enum mpnic_type type, unsigned int age);

#endif
