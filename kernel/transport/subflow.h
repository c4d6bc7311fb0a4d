/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_SUBFLOW_H
#define MPNIC_TRANSPORT_SUBFLOW_H

#include "path/path.h"
#include "transport/congestion.h"

/* One channel on one path, under the channel's lock. Each transmission of a segment
 * takes the next serial, as in RFC 9002, so no ack is ambiguous.
 */
struct mpnic_subflow {
	struct mpnic_path *path;
	struct list_head sent;		/* cells in flight, by serial */
	struct mpnic_congestion cc;
	struct mpnic_delay delay;
	u64 share;			/* bytes sent, over the weight */
	u32 serial;			/* the next to give */
	u16 weight;
	u8 plane;
	u8 epoch;			/* the path's, as last seen */
	bool suspect;			/* gets no data until something arrives */

	__be16 source_port;
	u8 turn;			/* among the channel's source ports */
	u8 defeats;			/* races since one found a freer route */
	bool racing;
	ktime_t raced_at;
	ktime_t moved_at;

	/* The latest arrival that is known. */
	u32 top;			/* one past its serial */
	u32 arrival;			/* the peer's stamp */
	ktime_t top_sent_at;
	ktime_t top_known_at;
	u16 marked;

	u8 untried;			/* samples until the delay of a larger cell is known */
	u32 tried_bytes;
	u32 reorder_ns;			/* RACK's reordering window */
	u32 largest_acked;		/* frame, since the last loss */
	u32 delivered;			/* segments, likewise */

	/* The latest loss, to be taken back if the cell turns out to be only late. */
	struct mpnic_undo {
		ktime_t sent_at;	/* 0 if there is none */
		ktime_t declared_at;
		u32 serial;
		u32 end;
		u32 segs;		/* of all losses since the window was cut */
		u32 window;
	} undo;

	/* A poll takes a serial but carries nothing, and is acknowledged at once. */
	struct mpnic_poll {
		ktime_t due_at;		/* 0 if none is needed */
		ktime_t sent_at;	/* of the latest */
		u32 end;		/* one past its serial */
		__be16 source_port;
		u8 count;		/* since the subflow was last in order */
	} poll;

	struct mpnic_report report;
};

/* A channel's subflows, and what the last survey of them found. */
struct mpnic_schedule {
	struct mpnic_subflow *of[MPNIC_MAX_PLANES];
	u32 planes;			/* that have a subflow */
	u32 usable;			/* those that the peer's paths and our own doubts allow */
	u32 tied;			/* of those, the ones that are not late */
	const struct mpnic_subflow *earliest;
	struct mpnic_conditions env;
	ktime_t surveyed_at;
	ktime_t busy_since;		/* when the channel last had nothing to do */
	u32 total_window;
	u32 cell_limit;
	u16 top_weight;
	u64 share;			/* of the foremost heaviest subflow */
};

#define mpnic_for_each_subflow(sub, schedule, mask)			\
	for (u32 sub##_left = (mask);					\
	     sub##_left &&						\
	     ((sub) = (schedule)->of[__ffs(sub##_left)], true);		\
	     sub##_left &= sub##_left - 1)

#endif
