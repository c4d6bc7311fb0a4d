/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_PEER_H
#define MPNIC_PEER_H

#include <linux/hrtimer.h>

#include "device.h"
#include "hold.h"
#include "path.h"

struct mpnic_cell;
struct mpnic_rx_lane;

struct mpnic_tx_lane {
	struct sk_buff_head queue;	/* not yet numbered */
	struct list_head cells;		/* outstanding, by number */
	u32 next;
};

struct mpnic_tx {
	struct mpnic_tx_lane *lanes[MPNIC_LANES];
	u32 backlogged;			/* lanes */
	u8 last_lane;
	struct mpnic_hold held;		/* queued or outstanding */
	u32 queued;
	ktime_t sweep_at;

	struct list_head lost;		/* cells to send again */
	struct list_head untold;	/* cells past the end of a full ack */
	struct mpnic_cell *spare;	/* empty, until the next sweep */
	u8 spare_count;
	u32 segments;			/* sent */
	u32 unasked;			/* bytes since an ack was asked for */
	u32 ack_stamp;			/* of the latest ack */
	u8 backoff;			/* timeouts since then */
	bool excused;			/* a late timer was put off once */
	ktime_t acked_at;
	ktime_t timeout_at;		/* when the last timeout struck */

	/* What the last survey of the paths found. */
	ktime_t surveyed_at;
	const struct mpnic_window *earliest;
	struct mpnic_pace pace;
	u32 total_window;
	u16 top_weight;
	u8 ack_shift;
	bool hasty;
	u32 counted;			/* segments, both ways */
	ktime_t counted_at;
	u64 share;			/* of the foremost heaviest path */
};

struct mpnic_rx {
	spinlock_t lock;		/* all of this, and each path's rx */
	struct mpnic_rx_lane *lanes[MPNIC_LANES];
	u32 used;			/* lanes */
	u32 holed;			/* lanes */
	struct mpnic_hold held;
	ktime_t settle_at;		/* 0 if nothing is charged */
	u32 segments;			/* received */
	u32 first_number;		/* of each lane */
	ktime_t wary_until;		/* a former session's cells may come */
	u32 fresh;			/* planes, since the last ack */
	u8 ack_plane;			/* that the last ack took */
	ktime_t ack_at;			/* 0 if none is owed */
	ktime_t acked_at;
	ktime_t doubted_at;
};

/* Recent numbers of a peer's floods, to deliver each once. */
struct mpnic_flood_filter {
	u32 boot;
	u32 highest;
	DECLARE_BITMAP(seen, 1024);
};

/* Another host's device. Found under RCU, and freed by the reaper alone.
 * Lock order: lock, rx.lock, then any one of the others.
 */
struct mpnic_peer {
	struct mpnic *mp;
	u32 index;			/* in mp->peers */
	u32 session;			/* our id; fixed */
	u8 node[MPNIC_NODE_LEN] __aligned(2);
	struct rhash_head by_session;
	struct rhash_head by_node;

	/* Written under both locks. */
	u32 remote_session;		/* 0 before the first hello */
	u32 planes;			/* that have a path */
	struct mpnic_path *paths[MPNIC_MAX_PLANES];
	u8 mac[ETH_ALEN] __aligned(2);

	spinlock_t lock ____cacheline_aligned;	/* down to rx, and the paths */
	enum mpnic_peer_state state;
	u32 max_frame;
	u32 view_generation;
	u32 usable;			/* planes that could carry data */
	u32 good;			/* planes: up, not suspect */
	u32 choices;			/* @good, or the best that is left */
	u32 tied;			/* of those, the ones not late */
	u32 failed;			/* planes with a fault */
	u32 remote_planes;
	u32 remote_carrier;
	u32 remote_drained;
	u32 remote_held;
	u32 remote_failed;
	u32 view_stamp;
	ktime_t heard_at;		/* an ack or a probe */
	u32 answered_stamp;		/* of our latest packet known to arrive */
	ktime_t answered_at;
	ktime_t asked_at;		/* first unanswered since; or 0 */
	ktime_t active_at;
	struct mpnic_tx tx;

	ktime_t check_at;		/* the next probe is due; or 0 */
	ktime_t examine_until;		/* user space wants full-size probes */
	ktime_t witness_at;
	u8 witness_plane;
	u8 tells;			/* tries left to tell of our view */
	u32 tell_stamp;

	u32 former_sessions[4];		/* the peer's, latest first */
	u32 boot;
	u32 former_boot;
	u32 features;
	u32 mtu;
	u32 told_generation;		/* of our last hello that arrived */
	u32 telling_generation;		/* of our last hello */
	u8 knocks;
	ktime_t knock_at;		/* the next knock is due; or 0 */
	ktime_t connect_at;
	ktime_t hello_at;
	unsigned long used_at;		/* jiffies */
	u8 info_len;
	char name[MPNIC_NAME_LEN + 1];
	u8 info[MPNIC_INFO_LEN];
	struct mpnic_flood_filter flood;

	struct mpnic_rx rx ____cacheline_aligned;

	spinlock_t timer_lock;		/* timer_at, and starting the timer */
	ktime_t timer_at;
	struct hrtimer timer;

	/* Under mp->table_lock. */
	bool dead;
	bool abandoned;
	unsigned int mac_count;
	struct list_head macs;
	struct list_head reaped;
};

#define mpnic_for_each_path(path, peer, mask)				\
	for (u32 path##_left = (mask);					\
	     path##_left &&						\
	     ((path) = (peer)->paths[__ffs(path##_left)], true);	\
	     path##_left &= path##_left - 1)

static inline bool mpnic_peer_is_active(const struct mpnic_peer *peer,
					ktime_t now)
{
	ktime_t active_at = READ_ONCE(peer->active_at);

	return active_at && now - active_at < MPNIC_ACTIVE_NS;
}

/* Upkeep that traffic calls for is done this seldom. */
static inline bool mpnic_peer_needs_touch(const struct mpnic_peer *peer,
					  ktime_t now)
{
	return now - READ_ONCE(peer->active_at) > 100 * NSEC_PER_MSEC;
}

static inline void mpnic_peer_asked(struct mpnic_peer *peer, ktime_t now)
{
	if (!peer->asked_at)
		peer->asked_at = now;
}

static inline void mpnic_peer_answered(struct mpnic_peer *peer, u32 stamp,
				       ktime_t now)
{
	if (now - peer->answered_at > MPNIC_GIVE_UP_NS ||
	    mpnic_before(peer->answered_stamp, stamp))
		peer->answered_stamp = stamp;
	peer->answered_at = now;
}

static inline bool mpnic_peer_is_silent(const struct mpnic_peer *peer,
					ktime_t now)
{
	ktime_t asked_at = READ_ONCE(peer->asked_at);

	return asked_at && now - asked_at > MPNIC_GIVE_UP_NS;
}

int mpnic_peers_init(struct mpnic *mp);
void mpnic_peers_flush(struct mpnic *mp);
void mpnic_peers_destroy(struct mpnic *mp);
struct mpnic_peer *mpnic_peer_by_session(struct mpnic *mp, u32 session);
struct mpnic_peer *mpnic_peer_by_node(struct mpnic *mp, const u8 *node);
struct mpnic_peer *mpnic_peer_get(struct mpnic *mp, const u8 *node);
void mpnic_peer_abandon(struct mpnic_peer *peer);
void mpnic_peer_arm(struct mpnic_peer *peer, ktime_t when);
void mpnic_peer_touch(struct mpnic_peer *peer, ktime_t now);
void mpnic_peer_set_state(struct mpnic_peer *peer, enum mpnic_peer_state state,
			  ktime_t now);

#endif
