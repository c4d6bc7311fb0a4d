// SPDX-License-Identifier: GPL-2.0
/* Reads the headers of inner frames, and cuts GSO cells into segments.
 * Frames begin at skb->data, and their stored offsets are not trusted.
 */
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ndisc.h>

#include "lib/frame.h"

#define MAX_VLAN_TAGS	2	/* IEEE 802.1ad */

bool mpnic_find_transport(const struct sk_buff *skb,
			  struct mpnic_layout *layout)
{
	unsigned int offset = ETH_HLEN;
	const __be16 *type;
	__be16 type_copy;

	for (int tags = 0;; tags++, offset += VLAN_HLEN) {
		type = skb_header_pointer(skb, offset - sizeof(*type),
					  sizeof(*type), &type_copy);
		if (!type || tags > MAX_VLAN_TAGS)
			return false;
		if (!eth_type_vlan(*type))
			break;
	}
	layout->ether_type = *type;
	layout->network = offset;

	if (*type == htons(ETH_P_IP)) {
		const struct iphdr *ip;
		struct iphdr copy;

		ip = skb_header_pointer(skb, offset, sizeof(copy), &copy);
		if (!ip || ip->ihl < 5 || ip_is_fragment(ip))
			return false;
		layout->transport = offset + ip->ihl * 4;
		layout->protocol = ip->protocol;
		return true;
	}
	if (*type == htons(ETH_P_IPV6)) {
		const struct ipv6hdr *ip;
		struct ipv6hdr copy;

		ip = skb_header_pointer(skb, offset, sizeof(copy), &copy);
		if (!ip)
			return false;
		layout->transport = offset + sizeof(copy);
		layout->protocol = ip->nexthdr;
		return true;
	}
	return false;
}

/* True for a TCP segment that has a payload. */
bool mpnic_find_tcp(const struct sk_buff *skb, struct mpnic_tcp *tcp)
{
	const struct tcphdr *th;
	struct tcphdr copy;
	unsigned int end;

	if (!mpnic_find_transport(skb, &tcp->layout) ||
	    tcp->layout.protocol != IPPROTO_TCP)
		return false;
	th = skb_header_pointer(skb, tcp->layout.transport, sizeof(copy), &copy);
	if (!th || th->doff < 5)
		return false;
	end = tcp->layout.transport + th->doff * 4;
	tcp->seq = ntohl(th->seq);
	tcp->payload = skb->len - end;
	return skb->len > end;
}

/* Soft-RoCE ignores marks, and a loss costs it all that it has in flight. */
bool mpnic_is_roce(const struct sk_buff *skb)
{
	struct mpnic_layout layout;
	struct udphdr udp;

	return mpnic_find_transport(skb, &layout) &&
	       layout.protocol == IPPROTO_UDP &&
	       !skb_copy_bits(skb, layout.transport, &udp, sizeof(udp)) &&
	       udp.dest == htons(MPNIC_ROCE_V2_PORT);
}

bool mpnic_seeks_neighbour(const struct sk_buff *skb)
{
	struct mpnic_layout layout = {};
	u8 type;

	if (!mpnic_find_transport(skb, &layout))
		return layout.ether_type == htons(ETH_P_ARP) ||
		       (layout.ether_type == htons(ETH_P_802_EX1) && mpnic_is_diverted(skb));
	return layout.protocol == IPPROTO_ICMPV6 &&
	       !skb_copy_bits(skb, layout.transport, &type, sizeof(type)) &&
	       (type == NDISC_NEIGHBOUR_SOLICITATION ||
		type == NDISC_NEIGHBOUR_ADVERTISEMENT);
}

/* Returns a list of segments that share the payload of @skb, which the caller
 * still has to free; or NULL. If @expected is not 0, they are so many.
 */
struct sk_buff *mpnic_segment(struct sk_buff *skb, unsigned int expected)
{
	struct sk_buff *segs, *seg;
	unsigned int count = 0;

	segs = __skb_gso_segment(skb, NETIF_F_SG | NETIF_F_HW_CSUM, false);
	if (IS_ERR_OR_NULL(segs))
		return NULL;
	for (seg = segs; seg; seg = seg->next)
		count++;
	if (expected && count != expected) {
		kfree_skb_list(segs);
		return NULL;
	}
	return segs;
}

/* Like mpnic_segment(), but for TCP, and into GSO frames of @segs segments. */
struct sk_buff *mpnic_divide(struct sk_buff *skb, unsigned int segs)
{
	struct skb_shared_info *info = skb_shinfo(skb);
	u32 mss = info->gso_size, type = info->gso_type;
	struct sk_buff *parts, *part;
	u16 skipped = 0;

	info->gso_size = segs * mss;
	parts = mpnic_segment(skb, 0);
	skb_shinfo(skb)->gso_size = mss;

	for (part = parts; part; part = part->next) {
		u32 payload = part->len - skb_tcp_all_headers(part);

		/* Each part was given the IP id of one segment. */
		if (type & SKB_GSO_TCPV4 && !(type & SKB_GSO_TCP_FIXEDID)) {
			be16_add_cpu(&ip_hdr(part)->id, skipped);
			ip_send_check(ip_hdr(part));
			skipped += segs - 1;
		}
		if (payload <= mss)
			continue;
		info = skb_shinfo(part);
		info->gso_size = mss;
		info->gso_segs = DIV_ROUND_UP(payload, mss);
		info->gso_type = type;
	}
	return parts;
}
