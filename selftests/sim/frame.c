// SPDX-License-Identifier: GPL-2.0
#include "frame.h"

#define PERIOD		SZ_64K
#define MAX_PAYLOAD	SZ_512K
#define HEADROOM	128
#define ARP_LEN		28
#define NETWORK		0xc6130000	/* 198.19.0.0/16 */

struct headers {
	struct ethhdr eth;
	union {
		struct {
			struct iphdr ip;
			union {
				struct tcphdr tcp;
				struct udphdr udp;
			};
		} __packed;
		u8 bytes[TCP_HEADERS];
	};
} __packed;

struct page *frame_page_create(void)
{
	struct page *page = shim_must(kmalloc(sizeof(*page) + PERIOD + MAX_PAYLOAD, GFP_KERNEL));

	*page = (struct page){ .users = { 1 }, .bytes = (u8 *)(page + 1) };
	get_random_bytes(page->bytes, PERIOD);
	for (u32 at = PERIOD; at < PERIOD + MAX_PAYLOAD; at += PERIOD)
		memcpy(page->bytes + at, page->bytes, PERIOD);
	return page;
}

static u32 offset_in_pattern(const struct frame *frame)
{
	if (frame->kind == FRAME_UDP)
		return frame->seq * min(frame->len, frame->mss) % PERIOD;
	return frame->seq % PERIOD;
}

static u32 write_headers(const struct frame *frame, struct headers *h)
{
	u32 len = frame->kind == FRAME_UDP ? UDP_HEADERS : TCP_HEADERS;

	frame_mac(frame->from, h->eth.h_source);
	frame_mac(frame->to, h->eth.h_dest);
	if (frame->kind == FRAME_ARP_REQUEST)
		memset(h->eth.h_dest, 0xff, ETH_ALEN);
	if (frame->kind == FRAME_ARP_REQUEST || frame->kind == FRAME_ARP_REPLY) {
		h->eth.h_proto = htons(ETH_P_ARP);
		frame_mac(frame->to, h->bytes + ARP_LEN - 10);
		return ETH_HLEN + ARP_LEN;
	}
	h->eth.h_proto = htons(ETH_P_IP);
	h->ip = (struct iphdr){
		.version = 4, .ihl = 5, .tos = frame->tos, .tot_len = htons(len + frame->len),
		.id = htons(frame->seq), .ttl = 64,
		.protocol = frame->kind == FRAME_UDP ? IPPROTO_UDP : IPPROTO_TCP,
		.saddr = htonl(NETWORK + frame->from), .daddr = htonl(NETWORK + frame->to),
	};
	if (frame->kind == FRAME_UDP)
		h->udp = (struct udphdr){ .source = htons(frame->flow) };
	else
		h->tcp = (struct tcphdr){
			.source = htons(frame->flow), .seq = htonl(frame->seq), .ack = 1,
			.doff = (TCP_HEADERS - sizeof(h->ip)) / 4, .ece = frame->congested,
		};
	return ETH_HLEN + len;
}

struct sk_buff *frame_build(const struct frame *frame, struct page *page)
{
	u32 offset = offset_in_pattern(frame), copied = frame->linear ? frame->len : 0;
	bool udp = frame->kind == FRAME_UDP;
	struct headers h = {};
	u32 len = write_headers(frame, &h);
	struct sk_buff *skb = alloc_skb(HEADROOM + len + copied, GFP_ATOMIC);

	assert(frame->len <= MAX_PAYLOAD);
	if (!skb)
		return NULL;
	skb_reserve(skb, HEADROOM);
	skb_put_data(skb, &h, len);
	skb_put_data(skb, page->bytes + offset, copied);
	if (frame->len > copied) {
		get_page(page);
		skb_add_rx_frag(skb, 0, page, offset, frame->len, frame->len);
	}
	skb->protocol = h.eth.h_proto;
	skb->hash = jhash_2words(frame->flow, frame->from, 0);
	skb_set_network_header(skb, ETH_HLEN);
	if (skb->protocol != htons(ETH_P_IP))
		return skb;

	skb_set_transport_header(skb, offsetof(struct headers, tcp));
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb->transport_header;
	skb->csum_offset = udp ? offsetof(struct udphdr, check) : offsetof(struct tcphdr, check);
	if (frame->len > frame->mss) {
		skb_shinfo(skb)->gso_size = frame->mss;
		skb_shinfo(skb)->gso_segs = DIV_ROUND_UP(frame->len, frame->mss);
		skb_shinfo(skb)->gso_type = udp ? SKB_GSO_UDP_L4 : SKB_GSO_TCPV4;
	}
	return skb;
}

static unsigned int host_at(const u8 *mac)
{
	return mac[4] << 8 | mac[5];
}

bool frame_parse(const struct sk_buff *skb, struct frame *frame)
{
	struct headers h = {};
	u32 len;

	skb_copy_bits(skb, 0, &h, min_t(u32, skb->len, sizeof(h)));
	*frame = (struct frame){ .from = host_at(h.eth.h_source), .to = host_at(h.eth.h_dest) };
	if (h.eth.h_proto == htons(ETH_P_ARP)) {
		frame->kind = h.eth.h_dest[0] & 1 ? FRAME_ARP_REQUEST : FRAME_ARP_REPLY;
		frame->to = host_at(h.bytes + ARP_LEN - 10);
		return true;
	}
	len = ETH_HLEN + (h.ip.protocol == IPPROTO_UDP ? UDP_HEADERS : TCP_HEADERS);
	if (h.eth.h_proto != htons(ETH_P_IP) || skb->len < len)
		return false;

	frame->flow = ntohs(h.tcp.source);
	frame->len = skb->len - len;
	frame->mss = skb_shinfo(skb)->gso_size ?: frame->len;
	frame->tos = h.ip.tos;
	frame->congested = INET_ECN_is_ce(h.ip.tos);
	if (h.ip.protocol == IPPROTO_UDP) {
		frame->kind = FRAME_UDP;
		frame->seq = ntohs(h.ip.id);
		return true;
	}
	frame->kind = frame->len ? FRAME_TCP : FRAME_TCP_ACK;
	frame->seq = ntohl(h.tcp.seq);
	frame->congested |= h.tcp.ece;
	return true;
}

bool frame_is_intact(const struct sk_buff *skb, const struct frame *frame, const struct page *page)
{
	static u8 payload[MAX_PAYLOAD];

	return frame->len <= MAX_PAYLOAD &&
	       !skb_copy_bits(skb, skb->len - frame->len, payload, frame->len) &&
	       !memcmp(payload, page->bytes + offset_in_pattern(frame), frame->len);
}
