// SPDX-License-Identifier: GPL-2.0
/* Turns frames into cells, and cells into smaller ones. */
#include <linux/slab.h>
#include <net/inet_ecn.h>
#include <net/tcp.h>

#include "lib/frame.h"
#include "transport/cell.h"

/* A cell and all its headers must fit one IP packet. */
#define MAX_CELL_PAYLOAD	(U16_MAX - MPNIC_OVERHEAD - SZ_256)

static struct kmem_cache *cell_cache;

/* Having a constructor spares each cell the zeroing of init_on_alloc. */
static void construct(void *cell)
{
}

int mpnic_cells_init(void)
{
	cell_cache = kmem_cache_create(KBUILD_MODNAME "_cell", sizeof(struct mpnic_cell), 0, 0,
				       construct);
	return cell_cache ? 0 : -ENOMEM;
}

void mpnic_cells_exit(void)
{
	kmem_cache_destroy(cell_cache);
}

void mpnic_cell_free(struct mpnic_cell *cell)
{
	mpnic_copy_release(&cell->copy);
	kmem_cache_free(cell_cache, cell);
}

void mpnic_cells_free(struct list_head *cells)
{
	struct mpnic_cell *cell, *next;

	list_for_each_entry_safe(cell, next, cells, link)
		mpnic_cell_free(cell);
}

/* For a cell that was never sent, and is on no list. */
void mpnic_cell_drop(struct mpnic_cell *cell, struct mpnic_stats __percpu *stats, int stat)
{
	mpnic_drop(stats, cell->skb, stat);
	mpnic_cell_free(cell);
}

/* Does holding the frame hold its sender back? Some destructors charge nothing. */
static bool is_charged(const struct sk_buff *skb)
{
	return skb->destructor && skb->sk && sk_fullsock(skb->sk) && !skb_is_tcp_pure_ack(skb) &&
	       sk_wmem_alloc_get(skb->sk) >= skb->truesize;
}

static u32 memory_of(const struct mpnic_cell *cell)
{
	return max_t(u32, cell->skb->truesize, cell->copy.truesize) + sizeof(*cell) +
	       (cell->copy.skb ? cell->copy.truesize : 0);
}

/* A connected socket has no one else to serve, and Soft-RoCE's is never given back. But
 * one whose packets were diverted has another way, and TCP repeats nothing that we hold.
 */
void mpnic_cell_orphan(struct mpnic_cell *cell)
{
	if (cell->loose ||
	    (cell->skb->sk->sk_state == TCP_ESTABLISHED && !mpnic_is_diverted(cell->skb)))
		return;
	skb_orphan(cell->skb);
	cell->loose = memory_of(cell);
}

/* @tcp is NULL unless @skb is a GSO packet. */
static void make_one(struct sk_buff *skb, const struct mpnic_tcp *tcp,
		     struct mpnic_stats __percpu *stats, struct list_head *cells)
{
	struct mpnic_cell *cell = kmem_cache_alloc(cell_cache, GFP_ATOMIC | __GFP_NOWARN);
	int dsfield = skb_get_dsfield(skb);

	if (unlikely(!cell || !mpnic_copy_make(&cell->copy, skb))) {
		if (cell)
			kmem_cache_free(cell_cache, cell);
		return mpnic_drop(stats, skb, MPNIC_STAT(TX_DROP_NO_MEMORY));
	}
	cell->skb = skb;
	cell->tcp_seq = tcp ? tcp->seq : 0;
	cell->mss = tcp ? skb_shinfo(skb)->gso_size : 0;
	cell->segs = tcp ? DIV_ROUND_UP(tcp->payload, cell->mss) : 1;
	cell->frame_len = skb->len - (cell->segs > 1 ? tcp->payload - cell->mss : 0);
	cell->missing = GENMASK_ULL(cell->segs - 1, 0);
	cell->tos = INET_ECN_ECT_0 | (max(dsfield, 0) & ~INET_ECN_MASK);
	cell->tries = 0;
	cell->piece = false;
	cell->in_flight = false;
	cell->local = skb->sk;
	cell->loose = is_charged(skb) ? 0 : memory_of(cell);
	list_add_tail(&cell->link, cells);
}

/* Only in TCP can a receiver tell which segment of a cell it has. */
static bool can_number(struct sk_buff *skb, struct mpnic_tcp *tcp)
{
	if (!skb_is_gso(skb) || !skb_is_gso_tcp(skb) || !mpnic_find_tcp(skb, tcp))
		return false;
	skb_set_network_header(skb, tcp->layout.network);
	skb_set_transport_header(skb, tcp->layout.transport);
	return true;
}

/* Consumes a frame that has MPNIC_HEADROOM of its own. A GSO packet stays whole if it
 * has at most @limit bytes. This copies and segments, so call it under no lock.
 */
void mpnic_cells_make(struct sk_buff *skb, u32 limit, struct mpnic_stats __percpu *stats,
		      struct list_head *cells)
{
	u32 mss = skb_shinfo(skb)->gso_size, each = 1;
	struct sk_buff *parts, *next;
	struct mpnic_tcp tcp;

	if (!mss)
		return make_one(skb, NULL, stats, cells);
	if (can_number(skb, &tcp)) {
		each = clamp_t(u32, min_t(u32, limit, MAX_CELL_PAYLOAD) / mss, 1,
			       MPNIC_CELL_MAX_SEGS);
		if (likely(tcp.payload <= each * mss ||
			   (tcp.payload <= min(limit, MPNIC_CELL_MAX_SEGS * mss) &&
			    skb->len + MPNIC_OVERHEAD <= U16_MAX)))
			return make_one(skb, &tcp, stats, cells);
	}
	parts = each > 1 ? mpnic_divide(skb, each) : mpnic_segment(skb, 0);
	if (!parts)
		return mpnic_drop(stats, skb, MPNIC_STAT(TX_DROP_MALFORMED));
	consume_skb(skb);
	skb_list_walk_safe(parts, skb, next) {
		skb_mark_not_on_list(skb);
		make_one(skb, can_number(skb, &tcp) ? &tcp : NULL, stats, cells);
	}
}

/* Adds a cell like @whole that has @skb for its frame. Consumes @skb. */
static struct mpnic_cell *add_part(const struct mpnic_cell *whole, struct sk_buff *skb,
				   struct list_head *parts)
{
	struct mpnic_cell *part = kmem_cache_alloc(cell_cache, GFP_ATOMIC | __GFP_NOWARN);

	if (!part) {
		consume_skb(skb);
		return NULL;
	}
	*part = *whole;
	mpnic_copy_own(&part->copy, skb);
	part->frame_len = skb->len;
	part->missing = 1;
	part->segs = 1;
	part->tcp_seq = 0;
	part->mss = 0;
	list_add_tail(&part->link, parts);
	return part;
}

/* Makes a cell of each missing segment of a GSO cell: all of them, or none. */
bool mpnic_cell_split(struct mpnic_cell *cell, struct net_device *dev, struct list_head *parts)
{
	struct sk_buff *seg = mpnic_copy_frame(&cell->copy, dev), *segs, *next;
	unsigned int index = 0;
	struct mpnic_cell *part;
	bool whole;

	segs = seg ? mpnic_segment(seg, cell->segs) : NULL;
	whole = segs;
	skb_list_walk_safe(segs, seg, next) {
		skb_mark_not_on_list(seg);
		if (cell->missing & BIT_ULL(index)) {
			part = add_part(cell, seg, parts);
			if (part)
				part->number += index;
			whole &= !!part;
		} else {
			consume_skb(seg);
		}
		index++;
	}
	if (!whole)
		mpnic_cells_free(parts);
	return whole;
}

/* Cuts a cell of one segment into pieces that any path passes: all of them, or none. */
bool mpnic_cell_cut(struct mpnic_cell *cell, const struct mpnic_underlay *underlay,
		    struct list_head *parts)
{
	struct sk_buff *frame = mpnic_copy_frame(&cell->copy, underlay->dev);

	if (!frame)
		return false;
	/* No NIC could sum a piece. */
	if (frame->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(frame))
		return false;
	for (u32 offset = 0; offset < frame->len; offset += MPNIC_PIECE_LEN) {
		u32 len = min_t(u32, frame->len - offset, MPNIC_PIECE_LEN);
		struct sk_buff *skb = mpnic_packet_alloc(underlay, len);
		struct mpnic_cell *part = NULL;

		if (skb) {
			skb_copy_bits(frame, offset, skb_put(skb, len), len);
			skb->priority = frame->priority;
			skb->mark = frame->mark;
			part = add_part(cell, skb, parts);
		}
		if (!part) {
			mpnic_cells_free(parts);
			return false;
		}
		part->piece = true;
		part->tcp_seq = offset;
		part->mss = frame->len;
	}
	return true;
}
