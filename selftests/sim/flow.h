/* SPDX-License-Identifier: GPL-2.0 */
/* Programs that send through the device, and the receivers that check them. */
#ifndef SIM_FLOW_H
#define SIM_FLOW_H

#include "frame.h"
#include "histogram.h"

enum flow_kind {
	FLOW_TCP,	/* in bulk */
	FLOW_UDP,	/* as fast as a blocking socket allows */
	FLOW_PACED,	/* a datagram at fixed intervals, never blocking */
	FLOW_SCRIPTED,	/* TCP frames by flow_send(), without acks */
};

struct flow_settings {
	s64 kind;
	s64 size;			/* of a frame's payload, at most */
	s64 mss;			/* of its segments; 0 for what the MTU allows */
	s64 gap;			/* between paced datagrams */
	s64 buffer;			/* a UDP socket's, or TCP's window */
	s64 tos, class;
};

struct flow_tally {
	u64 sent, received;		/* bytes; received once the program has read them */
	u64 gaps, repeats, corrupt;	/* frames; a repeat is a duplicate or out of order */
	s64 longest_stall;
};

struct tcp {
	u32 acked, window, threshold;
	u32 cut_at;			/* one cut until this is acked */
	bool filled;			/* the window, since the last ack */
	u32 timed;			/* an ack of this gives a round trip */
	s64 timed_at, rtt, least_rtt;
	struct shim_event timeout;

	u32 read, told;			/* by the receiver */
	bool echo;			/* of a mark, or of a gap */
	struct shim_event delayed_ack;
};

struct flow {
	struct flow_settings settings;
	struct node *from, *to;
	u16 id;
	bool stopped;
	bool forwarded;			/* its frames have no socket */
	struct sock sock;
	struct shim_job writer, reader;
	struct shim_event tick;
	u32 writing, reading;		/* bytes */
	u32 unread;
	u32 next, expected;		/* as struct frame numbers them */
	u32 ballast;			/* added to each frame's truesize */
	s64 heard_at;
	s64 *sent_at;			/* of each paced datagram */
	struct histogram *delays;
	struct flow_tally tally;
	struct tcp tcp;
};

extern struct flow **flows;
extern unsigned int flow_count;

struct flow *flow_create(struct node *from, struct node *to, const struct flow_settings *settings);
void flow_start(struct flow *flow);
void flows_stop(void);
void flows_destroy(void);
u32 flow_mss(const struct flow *flow);
/* Returns false if there was no memory for the frame, or no peer. */
bool flow_send(struct flow *flow, u32 len, u32 mss);
void flow_receive(const struct frame *frame, const struct sk_buff *skb);
struct flow_tally flows_tally(unsigned int first, unsigned int count);

/* tcp.c */
void tcp_start(struct flow *flow);
void tcp_stop(struct flow *flow);
/* The size of the frame that may be sent now, or 0. */
u32 tcp_room(struct flow *flow);
void tcp_sent(struct flow *flow);
void tcp_read(struct flow *flow);
void tcp_acked(struct flow *flow, const struct frame *ack);

#endif
