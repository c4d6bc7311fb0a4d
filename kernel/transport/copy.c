// SPDX-License-Identifier: GPL-2.0
/* Keeps a frame while its first transmission goes on without it.
 *
 * Lower layers write to a frame's headers, so a clone will not do, and a second
 * skb for each cell costs 3% of the CPU. Nearly none is ever needed. For the
 * usual TCP frame, or a tiny datagram, it is enough to copy the headers and hold
 * the pages.
 */
#include "path/packet.h"
#include "transport/copy.h"

static bool is_plain(struct sk_buff *skb)
{
	return skb_headlen(skb) <= MPNIC_COPY_HEAD &&
	       skb_shinfo(skb)->nr_frags <= MPNIC_COPY_FRAGS &&
	       skb->ip_summed == CHECKSUM_PARTIAL && !skb_csum_is_sctp(skb) &&
	       (u32)skb_checksum_start_offset(skb) < MPNIC_COPY_HEAD &&
	       (u32)skb_network_offset(skb) < MPNIC_COPY_HEAD &&
	       !skb_has_frag_list(skb) && !skb_zcopy(skb) && !mpnic_pp_recycle(skb);
}

/* Takes @skb itself. */
void mpnic_copy_own(struct mpnic_copy *copy, struct sk_buff *skb)
{
	copy->skb = skb;
	copy->len = skb->len;
	copy->truesize = max_t(u32, skb->truesize, SKB_TRUESIZE(skb->len));
}

/* Shares the pages of @skb, and leaves it with the caller. */
bool mpnic_copy_make(struct mpnic_copy *copy, struct sk_buff *skb)
{
	const struct skb_shared_info *info = skb_shinfo(skb);

	if (!is_plain(skb)) {
		skb = pskb_copy(skb, GFP_ATOMIC | __GFP_NOWARN);
		if (skb)
			mpnic_copy_own(copy, skb);
		return skb;
	}

	copy->skb = NULL;
	copy->len = skb->len;
	copy->truesize = SKB_TRUESIZE(skb->len);
	copy->priority = skb->priority;
	copy->mark = skb->mark;
	copy->gso_type = info->gso_type;
	copy->gso_size = info->gso_size;
	copy->gso_segs = info->gso_segs;
	copy->csum_offset = skb->csum_offset;
	copy->protocol = skb->protocol;
	copy->csum_start = skb_checksum_start_offset(skb);
	copy->network = skb_network_offset(skb);
	copy->head_len = skb_headlen(skb);
	copy->frag_count = info->nr_frags;
	copy->shared_frags = skb_has_shared_frag(skb);
	memcpy(copy->head, skb->data, copy->head_len);
	for (int i = 0; i < copy->frag_count; i++) {
		copy->frags[i] = info->frags[i];
		get_page(skb_frag_page(&copy->frags[i]));
	}
	return true;
}

/* Returns the frame, which stays with @copy; or NULL. */
struct sk_buff *mpnic_copy_frame(struct mpnic_copy *copy, struct net_device *dev)
{
	struct skb_shared_info *info;
	struct sk_buff *skb;

	if (copy->skb)
		return copy->skb;
	skb = alloc_skb(MPNIC_HEADROOM + copy->head_len, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;
	skb_reserve(skb, MPNIC_HEADROOM);
	skb_put_data(skb, copy->head, copy->head_len);
	for (int i = 0; i < copy->frag_count; i++) {
		const skb_frag_t *frag = &copy->frags[i];

		skb_add_rx_frag(skb, i, skb_frag_page(frag), skb_frag_off(frag),
				skb_frag_size(frag), skb_frag_size(frag));
	}

	skb->dev = dev;
	skb->priority = copy->priority;
	skb->mark = copy->mark;
	skb->protocol = copy->protocol;
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, copy->network);
	skb_set_transport_header(skb, copy->csum_start);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_headroom(skb) + copy->csum_start;
	skb->csum_offset = copy->csum_offset;

	info = skb_shinfo(skb);
	info->gso_type = copy->gso_type;
	info->gso_size = copy->gso_size;
	info->gso_segs = copy->gso_segs;
	if (copy->shared_frags)
		mpnic_set_shared_frag(skb);
	copy->skb = skb;
	return skb;
}

void mpnic_copy_release(struct mpnic_copy *copy)
{
	if (copy->skb)
		return consume_skb(copy->skb);
	for (int i = 0; i < copy->frag_count; i++)
		put_page(skb_frag_page(&copy->frags[i]));
}
