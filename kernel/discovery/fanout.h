/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_FANOUT_H
#define MPNIC_DISCOVERY_FANOUT_H

#include "discovery/tag.h"

/* A payload on its way to several hosts, outside their sessions. */
struct mpnic_fanout {
	struct mpnic_directory *dir;
	const void *payload;
	u32 len;
	enum mpnic_type type;
	u32 number;
	u8 flags;
	u32 planes;
	u8 copies;			/* for a peer; 0 gives it one per plane */
	bool routed_only;		/* a broadcast has served the link-local paths */
	struct mpnic_digest digest;
	struct sk_buff_head out;
};

static inline u32 mpnic_fanout_planes(const struct mpnic_underlay *underlay)
{
	return READ_ONCE(underlay->view.carrier) & ~READ_ONCE(underlay->view.drained);
}

/* Both need RCU, with bottom halves off. */
void mpnic_fanout_address(struct mpnic_fanout *fanout, unsigned int plane,
			  const struct in6_addr *address);
bool mpnic_fanout_peer(struct mpnic_fanout *fanout, struct mpnic_peer *peer);

typedef void mpnic_visit_t(struct mpnic_fanout *fanout, struct mpnic_peer *peer);

/* These may sleep. */
void mpnic_fanout_node(struct mpnic_fanout *fanout, u64 node, mpnic_visit_t *visit);
void mpnic_fanout_walk(struct mpnic_fanout *fanout, unsigned long *cursor, u32 limit,
		       mpnic_visit_t *visit);

#endif
