/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_PATH_H
#define MPNIC_PATH_H

#include "window.h"

struct mpnic_peer;
struct mpnic_route;

/* Rounds of probes, until the path has passed or is out for another cause. */
struct mpnic_check {
	ktime_t next_at;	/* 0 unless a check runs */
	u32 nonce;
	u32 stamp;		/* of the round under way */
	u8 rounds;		/* sent since the last pass */
	u8 misses;		/* of those, while other paths answered */
	u8 passes;		/* in a row */
	u8 small_answers;	/* a bit a round, the latest lowest */
	bool full;		/* only a full-size probe passes */
	bool insist;		/* an arriving cell does not end it */
};

/* Pings that user space asked for. */
struct mpnic_pings {
	u32 nonce;
	u32 sent;
	u32 reached;
	u32 returned;
	u32 rtt_ns;
	bool await_any;
	bool await_here;
};

/* The race of the path's source port against another. */
struct mpnic_scout {
	ktime_t sent_at;
	ktime_t moved_at;	/* when a rival last won */
	u32 arrival[2];		/* of the holder and the rival */
	__be16 port;		/* the rival's */
	u8 heard;		/* a bit for each of @arrival */
	u8 defeats;		/* of rivals, in a row */
};

/* What arrived on a path; under the peer's rx.lock. */
struct mpnic_arrivals {
	ktime_t first_at;	/* of the latest cell's first segment */
	ktime_t last_at;	/* and of its latest */
	u64 segments;
	u32 stamp;
	u16 congested;
};

/* One plane towards one peer. It lives as long as the peer, under its lock. */
struct mpnic_path {
	struct mpnic_window window;
	struct list_head sent;		/* cells in flight, oldest first */
	ktime_t sent_at;		/* of the latest cell */
	u64 share;			/* bytes sent, over the weight */
	struct mpnic_route __rcu *route; /* swapped with xchg(), unlocked */
	__be16 source_port;
	u16 weight;
	u8 plane;
	u8 kind;			/* which of @addresses is in use */
	bool no_route;			/* written unlocked */

	bool proven;			/* the address has answered */
	bool trusted;			/* since the plane last came up */
	bool suspect;			/* gets no new data */
	enum mpnic_reason fault;	/* what checks or losses found */
	enum mpnic_state state;
	enum mpnic_reason reason;
	enum mpnic_direction direction;

	/* The latest echo. */
	u32 echo_stamp;
	u32 echo_arrival;
	u16 echo_congested;
	ktime_t echo_at;

	u32 loss_ppm;
	u8 lossy_rounds;		/* since the loss was last low */
	u32 largest_acked;		/* frame, since the last loss */
	/* To take back the losses if the cells turn out to be only late. */
	u32 overdue_stamp;
	u32 undo_loss_ppm;
	u32 undo_size;

	ktime_t cleared_at;		/* earlier losses raise no new suspicion */
	struct mpnic_check check;
	struct mpnic_scout scout;
	struct mpnic_pings pings;
	u64 segments;
	u64 lost;
	u64 repairs;
	u32 changes;
	u32 hears;
	ktime_t changed_at;

	/* Written under both of the peer's locks. */
	struct mpnic_addresses addresses;
	struct mpnic_arrivals rx;
};

struct mpnic_path *mpnic_path_get(struct mpnic_peer *peer, unsigned int plane);
void mpnic_path_restart(struct mpnic_peer *peer, struct mpnic_path *path);
void mpnic_paths_judge(struct mpnic_peer *peer, ktime_t now);
void mpnic_paths_follow_view(struct mpnic_peer *peer, ktime_t now);
void mpnic_paths_hear(struct mpnic_peer *peer,
		      const struct mpnic_wire_view *view, u32 stamp,
		      ktime_t now);
void mpnic_paths_describe(const struct mpnic_peer *peer,
			  struct mpnic_wire_view *view);
void mpnic_path_reroute(const struct mpnic_peer *peer, struct mpnic_path *path);
void mpnic_path_delivered(struct mpnic_path *path, u32 segs, u32 frame_len);
void mpnic_path_lost(struct mpnic_peer *peer, struct mpnic_path *path,
		     u32 segs, u32 frame_len, ktime_t sent_at, ktime_t now);
void mpnic_path_overdue(struct mpnic_peer *peer, struct mpnic_path *path,
			ktime_t sent_at, ktime_t now);
void mpnic_path_echoed(struct mpnic_peer *peer, struct mpnic_path *path,
		       ktime_t now);

static inline const struct in6_addr *
mpnic_path_address(const struct mpnic_path *path)
{
	return &path->addresses.of[path->kind];
}

static inline bool mpnic_path_has_address(const struct mpnic_path *path,
					  const struct in6_addr *addr)
{
	return ipv6_addr_equal(&path->addresses.of[mpnic_kind_of(addr)], addr) &&
	       !ipv6_addr_any(addr);
}

/* Entropy for ECMP, from the range that RFC 8926 suggests. */
static inline __be16 mpnic_roll_port(void)
{
	return htons(0xc000 | get_random_u16());
}

#endif
