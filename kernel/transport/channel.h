/* SPDX-License-Identifier: GPL-2.0 */
/* A channel carries one traffic class and one share of the flows from one host
 * to another. Each end has its own lock, numbers, timer and source ports, so
 * channels run on different CPUs without meeting.
 */
#ifndef MPNIC_TRANSPORT_CHANNEL_H
#define MPNIC_TRANSPORT_CHANNEL_H

#include "path/packet.h"
#include "transport/budget.h"
#include "transport/inlet.h"

/* A receiver forgets a plane's serials once they have not risen for this long. A sender
 * that starts afresh has been idle for longer, and may begin at any serial.
 */
#define MPNIC_SERIALS_NS	(500 * NSEC_PER_MSEC)
#define MPNIC_IDLE_NS		(4LL * MPNIC_SERIALS_NS)

/* With segments this close together, the CPU counts for more than the links. */
#define MPNIC_HIGH_RATE_NS	25000
#define MPNIC_METER_NS		(4 * NSEC_PER_MSEC)

struct mpnic_receiver;
struct mpnic_sender;

/* What all channels of a device share. */
struct mpnic_transport {
	struct mpnic_inlets inlets;
	unsigned int shares;		/* channels to a peer in each class */
	atomic_t incoming;		/* channels that peers have opened */
	struct percpu_counter tx_held;
	struct percpu_counter rx_held;
	/* By plane, as on the wire. Only acks touch it. */
	atomic_t intake[MPNIC_MAX_PLANES] ____cacheline_aligned;
};

/* One end of a channel. While it is idle, nothing but this is kept. */
struct mpnic_channel {
	spinlock_t lock;		/* all of this, and the sender or receiver */
	u32 session;			/* the generation that @next belongs to */
	union {
		struct mpnic_sender *sender;
		struct mpnic_receiver *receiver;
	};
	u32 next[MPNIC_LANES];		/* the number to give, or to wait for */
	u32 cell_limit;			/* bytes; a sender's, read without the lock */
};

/* The channels to and from one peer. */
struct mpnic_channels {
	struct mpnic_transport *transport;
	struct mpnic_paths *paths;
	const u8 *node;			/* the peer's, for tracing */
	u32 index;			/* spreads peers over CPUs */
	atomic_t busy;			/* senders that compete for the paths */
	ktime_t swamped_at;		/* when a receiver last had a high rate; unlocked */
	/* By direction and class. Each is set once, and stays as long as the peer. */
	struct mpnic_shares {
		struct mpnic_channel *of[MPNIC_SHARES];
	} *classes[2][MPNIC_CLASSES];
};

#define mpnic_for_each_channel(channel, channels, incoming)				\
	for (unsigned int id = 0; ((channel) = mpnic_channel_next(channels, &id, incoming)); id++)

/* Which flow a frame belongs to. */
struct mpnic_flow_id {
	u32 hash;
	u8 class;
};

/* Needs RCU, with bottom halves off. NULL if memory or the device's limit forbids. */
struct mpnic_channel *mpnic_channel_open(struct mpnic_channels *channels, unsigned int id,
					 bool incoming);

/* The first from *@id on; or NULL. */
struct mpnic_channel *mpnic_channel_next(struct mpnic_channels *channels, unsigned int *id,
					 bool incoming);

static inline struct mpnic_channel *mpnic_channel_find(struct mpnic_channels *channels,
						       unsigned int id, bool incoming)
{
	struct mpnic_shares *shares = READ_ONCE(channels->classes[incoming][id / MPNIC_SHARES]);

	return shares ? READ_ONCE(shares->of[id % MPNIC_SHARES]) : NULL;
}

static inline struct mpnic_channel *mpnic_channel_get(struct mpnic_channels *channels,
						      unsigned int id, bool incoming)
{
	return mpnic_channel_find(channels, id, incoming) ?:
	       mpnic_channel_open(channels, id, incoming);
}

static inline void mpnic_channel_restart(struct mpnic_channel *channel, u32 generation,
					 const struct mpnic_half *half)
{
	channel->session = generation;
	for (int lane = 0; lane < MPNIC_LANES; lane++)
		channel->next[lane] = half->first_number;
}

int mpnic_transport_init(struct mpnic_transport *transport, struct mpnic_underlay *underlay,
			 unsigned int cpus);
void mpnic_transport_destroy(struct mpnic_transport *transport);

#endif
