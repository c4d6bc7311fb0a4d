/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_CONGESTION_H
#define MPNIC_TRANSPORT_CONGESTION_H

#include "transport/delay.h"

/* However small the window, a repair leaves long before its frame is given up. */
#define MPNIC_MAX_PACE_NS	(100 * NSEC_PER_MSEC)

/* The window of one channel on one path. */
struct mpnic_congestion {
	u32 window;		/* bytes; below one segment it is a rate */
	u32 in_flight;
	ktime_t paced_until;
	ktime_t cut_at;		/* what was sent earlier cuts no more */
	u32 base_ns;		/* the delay with no queue of ours */
	u32 full_len;		/* about the largest frame so far */
	u32 full_base_ns;	/* the least delay of such a frame */
	u32 hop_ns;		/* what a segment takes on the narrowest link */
	u32 target_ns;		/* of queue */
	u32 ceiling_ns;		/* of the target, since a buffer overflowed; or 0 */
	u32 ns_per_kib;		/* of the narrowest link; 0 until it has queued */
	u32 rate;		/* bytes a millisecond that were delivered */
	u16 alpha;		/* the share of marked segments, in 1,024ths */
	u8 own_kind;		/* percent of the link that the receiver had from all peers */
	u8 calm;		/* rounds in a row with hardly a queue */
	bool crowded;		/* most of that came from others */
	bool busy;		/* the last round used the window */

	struct mpnic_round {
		ktime_t began_at;
		u32 bytes;
		u32 intake;	/* the receiver's count as it began */
		u32 peak;	/* of @in_flight */
		u32 segs;
		u32 marked;
		u32 delay_ns;	/* the least; 0 if there was no sample */
	} round;

	/* Cuts in a row, and how things stood at the first. */
	u8 cuts;
	u32 first_window;
	u32 first_queue_ns;
	u8 steady;		/* samples in a row near @steady_ns */
	u32 steady_ns;
	/* While @base_ns includes delay that others cause. */
	u32 own_base_ns;
	ktime_t retry_at;
	bool rival;		/* they heed only loss */
	bool loss_based;
};

/* What a window depends on besides its own samples. */
struct mpnic_conditions {
	u32 segment;		/* the largest frame */
	u32 floor_ns;		/* the least target, from the ports' speed */
	u32 ns_per_kib;		/* of the channel's fastest path; 0 if none is known */
	u32 rate;		/* the highest that any of its paths delivers; likewise */
	u32 ack_delay_ns;
	u32 channels;		/* that compete for the same paths; at least 1 */
};

/* What one ack tells of a path. */
struct mpnic_sample {
	ktime_t sent_at;	/* of the latest cell that arrived; 0 if none did */
	s64 delay_ns;		/* its round trip, without a queue on the way back */
	s64 gap_ns;		/* since the arrival that the last ack told of */
	s64 sent_gap_ns;	/* between the two cells as they left */
	u32 bytes;
	u32 segs;
	u32 marked;
	u32 intake;		/* as on the wire */
	u32 frame_len;		/* of the latest cell */
};

enum mpnic_verdict {
	MPNIC_VERDICT_NONE,		/* the round goes on */
	MPNIC_VERDICT_CLEAR,
	MPNIC_VERDICT_QUEUED,
	MPNIC_VERDICT_FOREIGN,		/* cuts did not shorten the delay */
};

u32 mpnic_congestion_floor(u32 mbit);
void mpnic_congestion_reset(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
			    u32 base_ns);
void mpnic_congestion_idled(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
			    s64 idle_ns);
enum mpnic_verdict mpnic_congestion_acked(struct mpnic_congestion *cc,
					  const struct mpnic_conditions *env,
					  const struct mpnic_delay *delay,
					  const struct mpnic_sample *sample, ktime_t now);
bool mpnic_congestion_lost(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
			   ktime_t sent_at, ktime_t now);

static inline bool mpnic_congestion_has_room(const struct mpnic_congestion *cc, ktime_t now)
{
	return cc->in_flight < cc->window && now >= cc->paced_until;
}

static inline void mpnic_congestion_sent(struct mpnic_congestion *cc, u32 bytes, u32 segment,
					 u32 rtt_ns, ktime_t now)
{
	cc->in_flight += bytes;
	cc->round.peak = max(cc->round.peak, cc->in_flight);
	if (unlikely(cc->window < segment))
		cc->paced_until = now + min_t(u64, div_u64((u64)rtt_ns * min(bytes, segment),
							   cc->window), MPNIC_MAX_PACE_NS);
}

#endif
