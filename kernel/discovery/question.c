// SPDX-License-Identifier: GPL-2.0
/* Reads what a flooded frame is for, and the address that it asks about. */
#include <linux/if_arp.h>
#include <net/ndisc.h>

#include "discovery/question.h"
#include "lib/frame.h"

static enum mpnic_intent read_arp(const struct sk_buff *frame, unsigned int offset,
				  struct mpnic_question *question)
{
	struct {
		struct arphdr header;
		u8 sender_mac[ETH_ALEN];
		__be32 sender;
		u8 target_mac[ETH_ALEN];
		__be32 target;
	} __packed arp;

	if (skb_copy_bits(frame, offset, &arp, sizeof(arp)) ||
	    arp.header.ar_pro != htons(ETH_P_IP))
		return MPNIC_INTENT_OTHER;
	if (arp.header.ar_op != htons(ARPOP_REQUEST) || arp.sender == arp.target)
		return MPNIC_INTENT_CLAIM;
	ipv6_addr_set_v4mapped(arp.target, &question->target);
	ipv6_addr_set_v4mapped(arp.sender, &question->asker);
	return MPNIC_INTENT_ASK;
}

static enum mpnic_intent read_icmpv6(const struct sk_buff *frame, unsigned int offset,
				     struct mpnic_question *question)
{
	struct in6_addr *target = &question->target;
	struct {
		struct ipv6hdr ip;
		struct icmp6hdr icmp;
	} head;

	if (skb_copy_bits(frame, offset, &head, sizeof(head)))
		return MPNIC_INTENT_OTHER;
	switch (head.icmp.icmp6_type) {
	case NDISC_ROUTER_SOLICITATION:
		return MPNIC_INTENT_CHATTER;
	case NDISC_NEIGHBOUR_ADVERTISEMENT:
		return MPNIC_INTENT_CLAIM;
	case NDISC_NEIGHBOUR_SOLICITATION:
		if (skb_copy_bits(frame, offset + sizeof(head), target, sizeof(*target)) ||
		    ipv6_addr_v4mapped(target))
			return MPNIC_INTENT_OTHER;
		question->asker = head.ip.saddr;
		return ipv6_addr_any(&question->asker) ? MPNIC_INTENT_CHECK : MPNIC_INTENT_ASK;
	default:
		return MPNIC_INTENT_OTHER;
	}
}

static enum mpnic_intent read_claim(const struct sk_buff *frame, struct mpnic_question *question)
{
	struct mpnic_wire_claim claim;

	if (skb_copy_bits(frame, ETH_HLEN, &claim, sizeof(claim)))
		return MPNIC_INTENT_OTHER;
	memcpy(&question->target, claim.wanted, sizeof(claim.wanted));
	memcpy(&question->asker, claim.own, sizeof(claim.own));
	/* Many are about servers without mpnic, which would use up the searches for good. */
	question->announced = true;
	/* The asker's own address is in the same network. */
	if (claim.prefix_len && claim.prefix_len <= 128)
		question->host_bits = 128 - claim.prefix_len;
	return ipv6_addr_any(&question->target) ? MPNIC_INTENT_CLAIM : MPNIC_INTENT_ASK;
}

void mpnic_question_read(const struct sk_buff *frame, struct mpnic_question *question)
{
	struct mpnic_layout layout = {};
	bool is_ip = mpnic_find_transport(frame, &layout);
	bool is_ipv6 = is_ip && layout.ether_type == htons(ETH_P_IPV6);

	*question = (struct mpnic_question) {
		.intent = MPNIC_INTENT_OTHER,
		.in_vlan = layout.network != ETH_HLEN,
	};
	if (layout.ether_type == htons(ETH_P_ARP))
		question->intent = read_arp(frame, layout.network, question);
	else if (layout.ether_type == htons(ETH_P_802_EX1) && mpnic_is_diverted(frame))
		question->intent = read_claim(frame, question);
	else if (is_ipv6 && layout.protocol == IPPROTO_ICMPV6)
		question->intent = read_icmpv6(frame, layout.network, question);
	/* Reports of group membership: MLD alone has a hop-by-hop header. */
	else if (is_ip && layout.protocol == (is_ipv6 ? IPPROTO_HOPOPTS : IPPROTO_IGMP))
		question->intent = MPNIC_INTENT_CHATTER;
}
