/* SPDX-License-Identifier: GPL-2.0 */
/* The state of a channel's sending end, for the files that make it up: sender.c
 * queues, transmit.c numbers and sends, and loss.c reads acks and repairs.
 */
#ifndef MPNIC_TRANSPORT_TX_H
#define MPNIC_TRANSPORT_TX_H

#include "transport/channel.h"
#include "transport/fq.h"
#include "transport/schedule.h"

/* The retransmit buffer: every cell that has a number and no ack. */
struct mpnic_buffer {
	struct list_head lanes[MPNIC_LANES];	/* by number */
	struct list_head lost;			/* of those, the ones to send again */
	u32 cells;
	u32 bytes;				/* of truesize */
	u32 floors[MPNIC_LANES];		/* as the last sweep found them */
	ktime_t moved_at[MPNIC_LANES];
};

/* What the sender asks of acks, and what it has had. */
struct mpnic_acks {
	u32 credit;
	u32 unrequested;		/* bytes since one was asked for */
	u8 waits;			/* as on the wire */
	u8 backoff;			/* timeouts since the last */
	bool silent;			/* none has come for long */
	u32 stamp;			/* of the latest */
	ktime_t last_at;
	ktime_t deferred_until;		/* a late timer is put off once; or 0 */
	ktime_t timeout_at;		/* when the last timeout struck */
	ktime_t first_timeout_at;
	ktime_t wild_since;		/* their stamps have made no sense; or 0 */
	struct mpnic_return back;
};

/* How fast the channel sends. */
struct mpnic_meter {
	ktime_t since;
	u32 cells;
	u32 segs;
	u32 bytes;
	bool high_rate;
};

/* Under the channel's lock. */
struct mpnic_sender {
	struct mpnic_channel *channel;
	struct mpnic_channels *channels;
	struct mpnic_paths *paths;
	struct mpnic_stats __percpu *stats;
	u16 id;
	u16 cpu;			/* whose transmit queues it takes */
	u32 session_id;
	struct mpnic_choice choice;	/* the paths', as last read */

	struct mpnic_budget budget;	/* the buffer, and what is loose in the queue */
	struct mpnic_buffer buffer;
	struct mpnic_acks acks;
	struct mpnic_meter meter;
	u32 frame_len;			/* of the latest cell */
	u32 padding;			/* bytes that its cells have earned for polls */
	ktime_t sent_at;
	ktime_t sweep_at;		/* 0 while idle */
	ktime_t swept_at;
	bool busy;			/* it is counted in channels->busy */
	bool was_busy;			/* since the last sweep */
	bool orphaned;			/* the queue has given its sockets back */
	struct mpnic_schedule schedule;
	struct mpnic_fq fq;
	struct mpnic_alarm alarm;
};

static inline struct mpnic_cell *mpnic_subflow_oldest(const struct mpnic_subflow *sub)
{
	if (list_empty(&sub->sent))
		return NULL;
	return list_first_entry(&sub->sent, struct mpnic_cell, link);
}

/* The lowest number that has no ack. */
static inline u32 mpnic_lane_floor(const struct mpnic_sender *tx, unsigned int lane)
{
	const struct list_head *cells = &tx->buffer.lanes[lane];

	if (list_empty(cells))
		return tx->channel->next[lane];
	return list_first_entry(cells, struct mpnic_cell, in_lane)->number;
}

#endif
