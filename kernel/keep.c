// SPDX-License-Identifier: GPL-2.0
/* Keeps a frame while its first transmission goes on without it.
 *
 * Lower layers write to a frame's headers, so a clone will not do, and a second
 * skb for each cell costs 3% of the CPU. Nearly none is ever needed. For the
 * usual TCP frame, or a tiny datagram, it is enough to copy the headers and hold
 * the pages.
 */
#include "keep.h"
#include "output.h"

static bool is_plain(struct sk_buff *skb)
{
	return skb_headlen(skb) <= MPNIC_KEEP_HEAD &&
	       skb_shinfo(skb)->nr_frags <= MPNIC_KEEP_FRAGS &&
	       skb->ip_summed == CHECKSUM_PARTIAL && !skb_csum_is_sctp(skb) &&
	       (u32)skb_checksum_start_offset(skb) < MPNIC_KEEP_HEAD &&
	       (u32)skb_network_offset(skb) < MPNIC_KEEP_HEAD &&
	       !skb_has_frag_list(skb) && !skb_zcopy(skb) && !skb->pp_recycle;
}

/* Takes @skb itself. */
void mpnic_keep_own(struct mpnic_keep *keep, struct sk_buff *skb)
{
	keep->skb = skb;
	keep->len = skb->len;
	keep->truesize = max_t(u32, skb->truesize, SKB_TRUESIZE(skb->len));
}

/* Shares the pages of @skb, and leaves it with the caller. */
bool mpnic_keep_copy(struct mpnic_keep *keep, struct sk_buff *skb)
{
	const struct skb_shared_info *info = skb_shinfo(skb);

	if (!is_plain(skb)) {
		skb = pskb_copy(skb, GFP_ATOMIC | __GFP_NOWARN);
		if (skb)
			mpnic_keep_own(keep, skb);
		return skb;
	}

	keep->skb = NULL;
	keep->len = skb->len;
	keep->truesize = SKB_TRUESIZE(skb->len);
	keep->priority = skb->priority;
	keep->mark = skb->mark;
	keep->gso_type = info->gso_type;
	keep->gso_size = info->gso_size;
	keep->gso_segs = info->gso_segs;
	keep->csum_offset = skb->csum_offset;
	keep->protocol = skb->protocol;
	keep->csum_start = skb_checksum_start_offset(skb);
	keep->network = skb_network_offset(skb);
	keep->head_len = skb_headlen(skb);
	keep->frag_count = info->nr_frags;
	keep->shared_frags = info->flags & SKBFL_SHARED_FRAG;
	memcpy(keep->head, skb->data, keep->head_len);
	for (int i = 0; i < keep->frag_count; i++) {
		keep->frags[i] = info->frags[i];
		get_page(skb_frag_page(&keep->frags[i]));
	}
	return true;
}

/* Returns the frame, which stays with @keep; or NULL. */
struct sk_buff *mpnic_keep_frame(struct mpnic_keep *keep, struct net_device *dev)
{
	struct skb_shared_info *info;
	struct sk_buff *skb;

	if (keep->skb)
		return keep->skb;
	skb = alloc_skb(MPNIC_HEADROOM + keep->head_len, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;
	skb_reserve(skb, MPNIC_HEADROOM);
	skb_put_data(skb, keep->head, keep->head_len);
	for (int i = 0; i < keep->frag_count; i++) {
		const skb_frag_t *frag = &keep->frags[i];

		skb_add_rx_frag(skb, i, skb_frag_page(frag), skb_frag_off(frag),
				skb_frag_size(frag), skb_frag_size(frag));
	}

	skb->dev = dev;
	skb->priority = keep->priority;
	skb->mark = keep->mark;
	skb->protocol = keep->protocol;
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, keep->network);
	skb_set_transport_header(skb, keep->csum_start);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_headroom(skb) + keep->csum_start;
	skb->csum_offset = keep->csum_offset;

	info = skb_shinfo(skb);
	info->gso_type = keep->gso_type;
	info->gso_size = keep->gso_size;
	info->gso_segs = keep->gso_segs;
	if (keep->shared_frags)
		info->flags |= SKBFL_SHARED_FRAG;
	keep->skb = skb;
	return skb;
}

void mpnic_keep_release(struct mpnic_keep *keep)
{
	if (keep->skb)
		return consume_skb(keep->skb);
	for (int i = 0; i < keep->frag_count; i++)
		put_page(skb_frag_page(&keep->frags[i]));
}
