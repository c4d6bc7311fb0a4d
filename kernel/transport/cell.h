/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_CELL_H
#define MPNIC_TRANSPORT_CELL_H

#include "path/packet.h"
#include "transport/copy.h"

/* What is sprayed: a frame, a TCP GSO packet, or a piece of a frame. It is in a
 * flow's queue, and then in the retransmit buffer until it is acknowledged.
 */
struct mpnic_cell {
	struct list_head link;		/* in a flow, on a subflow, or among the lost */
	struct list_head in_lane;	/* once it has a number */
	struct sk_buff *skb;		/* for the first transmission; it has the socket */
	ktime_t since;			/* when it was queued; then, when it was numbered */
	ktime_t sent_at;
	u64 missing;			/* a bit a segment */
	u32 number;
	u32 serial;
	u32 loose;			/* bytes queued that no socket is charged for */
	u32 frame_len;			/* of its largest segment */
	u16 tcp_seq;			/* these two are as on the wire */
	u16 mss;
	u8 segs;
	u8 tos;
	u8 lane;
	u8 bucket;			/* of the fair queue */
	u8 plane;			/* that it last took */
	u8 tries;
	bool piece;
	bool local;			/* it came from a socket */
	bool in_flight;
	bool asked;			/* for an early ack */
	struct mpnic_copy copy;
};

/* What a cell takes of a window: each segment counts as an Ethernet frame at least. */
static inline u32 mpnic_cell_weight(const struct mpnic_cell *cell)
{
	return max_t(u32, cell->copy.len, cell->segs * (ETH_ZLEN + ETH_FCS_LEN));
}

int mpnic_cells_init(void);
void mpnic_cells_exit(void);
void mpnic_cells_make(struct sk_buff *skb, u32 limit, struct mpnic_stats __percpu *stats,
		      struct list_head *cells);
bool mpnic_cell_split(struct mpnic_cell *cell, struct net_device *dev, struct list_head *parts);
bool mpnic_cell_cut(struct mpnic_cell *cell, const struct mpnic_underlay *underlay,
		    struct list_head *parts);
void mpnic_cell_orphan(struct mpnic_cell *cell);
void mpnic_cell_drop(struct mpnic_cell *cell, struct mpnic_stats __percpu *stats, int stat);
void mpnic_cell_free(struct mpnic_cell *cell);
void mpnic_cells_free(struct list_head *cells);

#endif
