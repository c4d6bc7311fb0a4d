// SPDX-License-Identifier: GPL-2.0
/* Makes a session's control packets: acks, polls, pings and pongs. */
#include "path/packet.h"

/* An empty packet with room for @len bytes. */
struct sk_buff *mpnic_packet_alloc(const struct mpnic_underlay *underlay, u32 len)
{
	struct sk_buff *skb = alloc_skb(MPNIC_HEADROOM + len, GFP_ATOMIC | __GFP_NOWARN);

	if (likely(skb))
		skb_reserve(skb, MPNIC_HEADROOM);
	else
		mpnic_count(underlay->stats, MPNIC_STAT(TX_DROP_NO_MEMORY));
	return skb;
}

/* Appends zeroes to a linear packet. */
void mpnic_packet_pad(struct sk_buff *skb, u32 len)
{
	/* Shared zero pages spare a large allocation in atomic context. */
	for (int i = 0; len && i < MAX_SKB_FRAGS; i++) {
		u32 part = min_t(u32, len, PAGE_SIZE);

		get_page(ZERO_PAGE(0));
		skb_add_rx_frag(skb, i, ZERO_PAGE(0), 0, part, part);
		len -= part;
	}
	/* Nothing on the way may work on them in place. */
	mpnic_set_shared_frag(skb);
}

/* Signs the payload in @skb and puts it on @out. Frees it if the device has no key. */
bool mpnic_control_send(const struct mpnic_paths *paths, const struct mpnic_control *control,
			struct sk_buff *skb, ktime_t now, struct sk_buff_head *out)
{
	const struct mpnic_underlay *underlay = paths->underlay;
	const struct mpnic_key *key = mpnic_keyring_signer(rcu_dereference(underlay->keyring));
	struct mpnic_header *header;
	u64 digest;

	if (unlikely(!key)) {
		consume_skb(skb);
		return false;
	}
	digest = mpnic_key_digest(key, skb->data, skb->len);
	if (control->pad_to > skb->len)
		mpnic_packet_pad(skb, control->pad_to - skb->len);
	header = mpnic_header_push(underlay, skb, control->type, control->path->plane);
	header->version_flags |= control->flags;
	header->control.channel_span = htons(control->channel_span);
	header->control.id = htonl(control->session->tx.id);
	header->control.stamp = htonl(mpnic_stamp(now));
	header->control.serial = htonl(control->serial);
	header->control.tag = mpnic_key_tag(key, header, digest, control->session->tx.nonces);
	mpnic_hop_set(skb, paths, control->path, control->source_port);
	__skb_queue_tail(out, skb);
	return true;
}
