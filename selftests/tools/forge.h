/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FORGE_H
#define FORGE_H

#include <netinet/ether.h>
#include <netinet/in.h>
#include <stdbool.h>

#include "signing.h"

#define MAX_PEERS	65536
#define RETRY_MS	200
#define MAX_RETRIES	150

struct packet {
	struct mpnic_header header;
	union {
		struct mpnic_wire_proof proof;
		struct mpnic_wire_hello hello;
		struct mpnic_wire_probe probe;
		struct mpnic_wire_ack ack;
		uint8_t bytes[9000];
	};
	size_t len;		/* of what follows the header */
};

struct options {
	uint8_t key[MPNIC_KEY_LEN];
	uint32_t fabric_id, count, cells;
	const char *kind;
	const struct ether_addr *node;
	bool future, stale, wrong_tag;
	struct in_addr asked, announced;
	struct sockaddr_in6 host;
	unsigned int planes, port[MPNIC_MAX_PLANES];
	struct mpnic_wire_addresses own[MPNIC_MAX_PLANES];
};

/* Peer N's cookie is N. */
struct peer {
	__le64 nonce;
	struct half tx, rx;
	uint32_t cells;		/* sent in this session */
	bool up;
};

extern struct options opt;
extern struct peer peers[MAX_PEERS];

/* forge_packet.c */
void open_socket(void);
uint64_t now_ns(void);
__be32 stamp(void);
void put_node(uint8_t *node, uint32_t peer);
void begin(struct packet *p, enum mpnic_type type, uint32_t peer, size_t len);
void make_proof(struct packet *p, enum mpnic_type type, uint32_t peer, __le64 echo);
void make_hello(struct packet *p, enum mpnic_type type, uint32_t peer, __le64 echo);
void make_cell(struct packet *p, uint32_t peer, uint32_t ahead);
void make_ack(struct packet *p, uint32_t peer, const struct mpnic_header *of);
void sign(struct packet *p, uint32_t peer);
void send_bytes(const struct packet *p, size_t len, const struct sockaddr_in6 *to);
void send_packet(struct packet *p, uint32_t peer, unsigned int plane,
		 const struct sockaddr_in6 *to);
void knock_as_stranger(void);
bool receive(struct packet *p, struct sockaddr_in6 *from, int timeout_ms);

/* forge_peer.c */
bool serve(int timeout_ms);
void connect_peers(uint32_t count);
void announce(void);
uint64_t send_cells(uint32_t count);
const struct mpnic_header *converse(void);

/* forge_kinds.c */
void send_kind(void);

#endif
