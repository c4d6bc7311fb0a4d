// SPDX-License-Identifier: GPL-2.0
/* Merges the segments of a cell on the port, before the outer IP layer. */
#include <linux/etherdevice.h>

#include "dev/receive.h"

static unsigned int segs_of(const struct mpnic_header *header)
{
	return ntohs(header->cell.channel_segs) % BIT(MPNIC_CHANNEL_SHIFT);
}

struct sk_buff *mpnic_gro_receive(struct sock *sk, struct list_head *head,
				  struct sk_buff *skb)
{
	unsigned int offset = skb_gro_offset(skb), segs;
	struct sk_buff *held, *same = NULL, *done;
	const struct mpnic_header *header;

	header = skb_gro_header(skb, offset + sizeof(*header), offset);
	if (!header || header->geneve != htons(MPNIC_GENEVE_FRAME) ||
	    (header->type != MPNIC_TYPE_CELL && header->type != MPNIC_TYPE_LOAD) ||
	    segs_of(header) < 2) {
		NAPI_GRO_CB(skb)->flush = 1;
		return NULL;
	}
	segs = segs_of(header);

	list_for_each_entry(held, head, list) {
		if (!NAPI_GRO_CB(held)->same_flow)
			continue;
		if (memcmp(held->data + offset, header, sizeof(*header)))
			NAPI_GRO_CB(held)->same_flow = 0;
		else
			same = held;
	}

	skb_gro_pull(skb, sizeof(*header));
	skb_gro_postpull_rcsum(skb, header, sizeof(*header));
	done = call_gro_receive(eth_gro_receive, head, skb);

	/* Nothing can join a whole cell, so it need not wait for the poll. */
	if (!done && same && NAPI_GRO_CB(skb)->same_flow &&
	    NAPI_GRO_CB(same)->count >= segs)
		return same;
	if (!same && skb_is_gso(skb) && skb_shinfo(skb)->gso_segs >= segs)
		NAPI_GRO_CB(skb)->flush = 1;
	return done;
}

int mpnic_gro_complete(struct sock *sk, struct sk_buff *skb, int offset)
{
	return eth_gro_complete(skb, offset + sizeof(struct mpnic_header));
}
