/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_PATH_PING_H
#define MPNIC_PATH_PING_H

#include "path/packet.h"

/* No answer to anything is believed after this long. */
#define MPNIC_STALE_NS		NSEC_PER_SEC

static inline struct mpnic_wire_probe mpnic_ping_new(const struct mpnic_path *path,
						     enum mpnic_probe_purpose purpose, u32 nonce)
{
	return (struct mpnic_wire_probe) {
		.nonce = htonl(nonce),
		.source_port = path->source_port,
		.purpose = purpose,
		.address_kind = path->kind,
		.far_plane = path->far_plane,
	};
}

/* These need the paths' lock, and RCU. */
u32 mpnic_any_way(const struct mpnic_paths *paths);
__be16 mpnic_ping_next_port(const struct mpnic_paths *paths, struct mpnic_path *path,
			    unsigned int count, ktime_t now);
struct mpnic_hop *mpnic_ping_emit(struct mpnic_paths *paths, struct mpnic_control *control,
				  struct mpnic_wire_probe *probe, ktime_t now,
				  struct sk_buff_head *out);
struct mpnic_hop *mpnic_ping_send(struct mpnic_paths *paths, struct mpnic_path *path,
				  struct mpnic_wire_probe *probe, u32 len, ktime_t now,
				  struct sk_buff_head *out);
void mpnic_ping_answer(struct mpnic_paths *paths, struct mpnic_path *path,
		       const struct in6_addr *address, struct mpnic_wire_probe probe, u32 len,
		       ktime_t now, struct sk_buff_head *out);

#endif
