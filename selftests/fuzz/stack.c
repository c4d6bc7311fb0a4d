// SPDX-License-Identifier: GPL-2.0
/* The stack above each device. It checks that cells arrive intact, once and in order. */
#include <linux/if_arp.h>

#include "frame.h"
#include "lib/frame.h"
#include "nodes.h"

/* Marks the frames that were not flooded, since only those are promised an order. */
#define TOS_CELL	0x20
#define NOBODY		2

struct node nodes[2];
bool forged;
static struct page *page;

void stack_init(void)
{
	page = frame_page_create();
}

bool stack_is_released(void)
{
	return atomic_read(&page->users) == 1;
}

static void send_frame(struct node *node, const struct frame *frame)
{
	struct sk_buff *skb = frame_build(frame, page);

	if (skb)
		host_send(&node->host, skb, frame->flow >= FLOWS / 2);
}

void stack_send(struct node *node, unsigned int flow, u32 len, u32 mss)
{
	const struct frame frame = {
		.kind = FRAME_TCP, .from = node - nodes, .to = other(node) - nodes, .flow = flow,
		.seq = node->sent[flow], .len = len, .mss = mss, .linear = !(flow & 1),
		.tos = host_peer(&node->host, &other(node)->host) ? TOS_CELL | INET_ECN_ECT_0 : 0,
	};

	node->sent[flow] += len;
	send_frame(node, &frame);
}

void stack_flood(struct node *node, u32 len, u32 mss)
{
	send_frame(node, &(struct frame){
		.kind = FRAME_TCP, .from = node - nodes, .to = NOBODY, .len = len, .mss = mss,
	});
}

void stack_broadcast(struct node *node, const void *bytes, u32 len)
{
	u8 frame[ETH_HLEN + U8_MAX] = { [0 ... ETH_ALEN - 1] = 0xff };
	struct sk_buff *skb;

	memcpy(frame + 2 * ETH_ALEN, bytes, len);
	len = max(2 * ETH_ALEN + len, ETH_HLEN);
	skb = shim_skb(MPNIC_HEADROOM, frame, len, len);
	if (skb)
		host_send(&node->host, skb, 0);
}

void stack_ask(struct node *node, unsigned int index)
{
	const struct {
		__be16 type;
		struct arphdr arp;
		u8 unread[ETH_ALEN + sizeof(__be32) + ETH_ALEN];
		__be32 target;
	} __packed request = {
		.type = htons(ETH_P_ARP),
		.arp = { .ar_pro = htons(ETH_P_IP), .ar_op = htons(ARPOP_REQUEST) },
		.target = host_address(&other(node)->host, index),
	};

	stack_broadcast(node, &request, sizeof(request));
}

static void check(struct node *sender, const struct sk_buff *skb)
{
	struct frame frame;

	assert(frame_parse(skb, &frame) && frame_is_intact(skb, &frame, page));
	assert(frame.from == sender - nodes);
	if (!(frame.tos & TOS_CELL))
		return;
	assert(frame.seq >= sender->arrived[frame.flow]);
	sender->arrived[frame.flow] = frame.seq + frame.len;
}

void stack_deliver(struct host *host, unsigned int inlet, unsigned int cpu, struct sk_buff *skb)
{
	if (mpnic_is_diverted(skb))
		return claims_put(host, skb);
	if (!forged && !is_multicast_ether_addr(skb->data))
		check(other(&nodes[host->index]), skb);
	kfree_skb(skb);
}

u32 stack_level(const struct host *host, unsigned int inlet)
{
	return nodes[host->index].level;
}
