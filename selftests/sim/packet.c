// SPDX-License-Identifier: GPL-2.0
#include "packet.h"
#include "world.h"

struct packet *packet_create(struct node *from, const struct outer *outer, struct sk_buff *skb)
{
	struct packet *packet = shim_must(malloc(sizeof(*packet)));

	*packet = (struct packet){
		.skb = skb, .from = from, .outer = *outer, .users = 1, .segs = 1,
		.flow_hash = jhash_3words(from->host.index, outer->destination.s6_addr32[3],
					  outer->source_port, world.settings.seed),
		.queued_at = shim_now,
	};
	if (skb_is_gso(skb)) {
		packet->headers = shim_headers_len(skb, host_header_len);
		packet->segs = DIV_ROUND_UP(skb->len - packet->headers, skb_shinfo(skb)->gso_size);
	}
	return packet;
}

void packet_put(struct packet *packet)
{
	if (--packet->users)
		return;
	kfree_skb(packet->skb);
	free(packet);
}

u32 packet_segment_len(const struct packet *packet, u32 index)
{
	u32 mss = skb_shinfo(packet->skb)->gso_size, len = packet->skb->len - index * mss;
	bool ipv4 = ipv6_addr_v4mapped(&packet->outer.destination);

	return ETH_HLEN + (ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr)) +
	       sizeof(struct udphdr) + (mss ? min(len, packet->headers + mss) : len);
}

struct segment *segment_copy(const struct segment *segment)
{
	struct segment *copy = shim_must(malloc(sizeof(*copy)));

	*copy = *segment;
	copy->packet->users++;
	return copy;
}

void segment_free(struct segment *segment)
{
	packet_put(segment->packet);
	free(segment);
}
