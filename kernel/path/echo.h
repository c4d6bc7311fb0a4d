/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_PATH_ECHO_H
#define MPNIC_PATH_ECHO_H

#include "path/load.h"

/* Pings that user space asks for; uapi/mpnic.yaml explains the fields. */
struct mpnic_request {
	u32 size;
	u32 ticket;
	u8 train;
	/* Results. */
	u32 planes;
	u32 padded;
};

/* These need the paths' lock, and RCU. */
void mpnic_echo_request(struct mpnic_paths *paths, struct mpnic_request *request, ktime_t now,
			struct sk_buff_head *out);
void mpnic_echo_answered(struct mpnic_paths *paths, struct mpnic_path *path,
			 const struct mpnic_wire_probe *probe, bool here, s64 rtt);
void mpnic_echo_tally(struct mpnic_paths *paths, struct mpnic_path *path,
		      const struct mpnic_burst *load, ktime_t now, struct sk_buff_head *out);
void mpnic_echo_answer_tally(struct mpnic_paths *paths, struct mpnic_path *path,
			     struct mpnic_wire_probe probe, ktime_t now, struct sk_buff_head *out);
void mpnic_echo_tallied(struct mpnic_paths *paths, struct mpnic_path *path,
			const struct mpnic_wire_probe *probe, u32 reached, s64 rtt, ktime_t now);

#endif
