/* SPDX-License-Identifier: GPL-2.0 */
/* Verbs probes on the wire, and the card in hellos that tells where to send them. Pure. */
#ifndef MPNICD_ROCE_WIRE_H
#define MPNICD_ROCE_WIRE_H

#include <linux/types.h>
#include <netinet/in.h>

#include "lib/health/info.h"

#define ROCE_QKEY	0x6d706e63
#define ROCE_VERSION	1
/* UCX's traffic class on RoCE v2 unless it is told another: DSCP 26, with ECN. NCCL's is 0. */
#define ROCE_UCX_CLASS	106
/* In a nonce: this probe and its answer travel in that class, if the site has set none. */
#define ROCE_NONCE_UCX	2U

enum roce_kind {
	ROCE_STRAY,
	ROCE_REQUEST,
	ROCE_ANSWER,
};

/* An answer is the request, with its kind changed. */
struct roce_probe {
	__u8 version;
	__u8 kind;
	__u8 plane;
	__u8 slot;	/* in the asker's sample */
	__be32 token;	/* from the card of the host that is asked */
	__be32 nonce;	/* the asker's, for this peer */
};

/* What a datagram is to the holder of this token. An answer's nonce is left to check. */
enum roce_kind roce_probe_parse(const void *data, size_t len, unsigned int plane, uint32_t token,
				struct roce_probe *probe);

/* The traffic class in which to send it, given TrafficClass=. */
uint8_t roce_probe_class(const struct roce_probe *probe, uint8_t configured);

struct roce_address {
	struct in6_addr gid;
	uint32_t qpn;
};

struct roce_card {
	uint32_t token;
	uint32_t plane_mask;
	struct roce_address addresses[MPNIC_MAX_PLANES];
	uint8_t words[MPNIC_MAX_PLANES];	/* enum mpnic_word, on RoCE alone */
};

/* Returns the planes that there was room for. */
uint32_t roce_card_put(struct mpnic_info *info, const struct roce_card *card);
/* A missing or damaged card has no planes. */
void roce_card_get(const struct mpnic_peer *peer, struct roce_card *card);

#endif
