/* SPDX-License-Identifier: GPL-2.0 */
/* The frames that hosts send through the device. A payload is a window on one
 * page of known bytes, so it is never copied and can always be checked.
 */
#ifndef SIM_FRAME_H
#define SIM_FRAME_H

/* With timestamps, as Linux sends them. */
#define TCP_HEADERS	(sizeof(struct iphdr) + sizeof(struct tcphdr) + 12)
#define UDP_HEADERS	(sizeof(struct iphdr) + sizeof(struct udphdr))

enum frame_kind { FRAME_TCP, FRAME_TCP_ACK, FRAME_UDP, FRAME_ARP_REQUEST, FRAME_ARP_REPLY };

struct frame {
	enum frame_kind kind;
	unsigned int from, to;		/* hosts */
	u16 flow;
	u32 seq;			/* TCP counts bytes, and UDP datagrams in 16 bits */
	u32 len;			/* of the payload */
	u32 mss;			/* a longer payload makes a GSO frame */
	u8 tos;
	bool congested;			/* CE; in an ack, its echo */
	bool linear;			/* the payload is copied to the head */
};

struct page *frame_page_create(void);
/* Returns NULL if an allocation fails. */
struct sk_buff *frame_build(const struct frame *frame, struct page *page);
bool frame_parse(const struct sk_buff *skb, struct frame *frame);
bool frame_is_intact(const struct sk_buff *skb, const struct frame *frame, const struct page *page);

static inline void frame_mac(unsigned int host, u8 *mac)
{
	u64_to_ether_addr(2ULL << 40 | host, mac);
}

#endif
