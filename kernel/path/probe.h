/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_PATH_PROBE_H
#define MPNIC_PATH_PROBE_H

#include "path/packet.h"

/* Past so many unanswered rounds the peer is silent, and thousands of peers may be at once. */
#define MPNIC_QUICK_ROUNDS	24

/* These take the paths' lock. */
void mpnic_probe_race(struct mpnic_paths *paths, struct mpnic_path *path,
		      const __be16 ports[MPNIC_RACERS], ktime_t now);
__be16 mpnic_race_winner(struct mpnic_paths *paths, struct mpnic_path *path, __be16 held,
			 s64 lead_ns);
void mpnic_probe_doubt(struct mpnic_paths *paths, bool waiting, ktime_t now);

/* These need it, and RCU. */
void mpnic_path_sample(struct mpnic_path *path, u32 one_way, u32 rtt_ns, ktime_t when);
s64 mpnic_check_interval(const struct mpnic_paths *paths, const struct mpnic_path *path);
void mpnic_check_start(struct mpnic_paths *paths, struct mpnic_path *path, ktime_t when,
		       ktime_t now);
void mpnic_check_insist(struct mpnic_paths *paths, struct mpnic_path *path, ktime_t now);
void mpnic_probe_tell(struct mpnic_paths *paths, ktime_t now);
void mpnic_probe_resume(struct mpnic_paths *paths, ktime_t now);
void mpnic_probe_watch(struct mpnic_paths *paths);
void mpnic_probe_timer(struct mpnic_paths *paths, ktime_t now, struct sk_buff_head *out);
int mpnic_probe_receive(struct mpnic_paths *paths, const struct mpnic_origin *from,
			const struct mpnic_header *header, const struct sk_buff *skb,
			ktime_t now, struct sk_buff_head *out);

#endif
