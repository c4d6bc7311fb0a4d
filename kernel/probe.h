/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_PROBE_H
#define MPNIC_PROBE_H

#include "output.h"
#include "peer.h"

/* All need the peer's lock. */
s64 mpnic_check_interval(const struct mpnic_path *path);
void mpnic_check_start(struct mpnic_peer *peer, struct mpnic_path *path,
		       ktime_t when, ktime_t now);
void mpnic_check_insist(struct mpnic_peer *peer, struct mpnic_path *path,
			ktime_t now);
void mpnic_probe_tell(struct mpnic_peer *peer, ktime_t now);
void mpnic_probe_doubt(struct mpnic_peer *peer, ktime_t now);
void mpnic_probe_watch(struct mpnic_peer *peer);
void mpnic_probe_resume(struct mpnic_peer *peer, ktime_t now);
void mpnic_probe_request(struct mpnic_peer *peer, u32 size, ktime_t now,
			 struct sk_buff_head *out);
void mpnic_probe_send(struct mpnic_peer *peer, struct mpnic_path *path,
		      enum mpnic_probe_purpose purpose, __be16 source_port,
		      ktime_t now, struct sk_buff_head *out);
void mpnic_probe_timer(struct mpnic_peer *peer, ktime_t now,
		       struct sk_buff_head *out);
int mpnic_probe_receive(struct mpnic_peer *peer, const struct mpnic_origin *from,
			const struct mpnic_header *header,
			const struct sk_buff *skb, ktime_t now,
			struct sk_buff_head *out);

#endif
