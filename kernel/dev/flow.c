// SPDX-License-Identifier: GPL-2.0
/* Tells which flow a frame belongs to. The kernel's own hash will not do: a socket's
 * changes in mid-flow, and the fragments of a datagram hash apart from its flow.
 */
#include <linux/hash.h>
#include <linux/jhash.h>
#include <net/inet_ecn.h>
#include <net/ip.h>

#include "dev/flow.h"
#include "lib/frame.h"

/* The three bits of IP precedence. */
#define PRECEDENCE_SHIFT	5

struct datagram {
	u32 addresses;		/* their hash */
	u32 id;			/* of a fragment */
	unsigned int transport;
	int protocol;
	bool fragment;
	bool later;		/* a fragment without the transport header */
};

static bool read_ipv4(const struct sk_buff *skb, unsigned int offset, struct datagram *dg)
{
	struct iphdr ip;

	if (skb_copy_bits(skb, offset, &ip, sizeof(ip)))
		return false;
	dg->addresses = jhash(&ip.saddr, 2 * sizeof(ip.saddr), dg->addresses);
	dg->id = ntohs(ip.id);
	dg->transport = offset + ip.ihl * 4;
	dg->protocol = ip.protocol;
	dg->fragment = ip_is_fragment(&ip);
	dg->later = ip.frag_off & htons(IP_OFFSET);
	return true;
}

static bool read_ipv6(const struct sk_buff *skb, unsigned int offset, struct datagram *dg)
{
	unsigned short position = 0;
	struct frag_hdr frag;
	struct ipv6hdr ip;
	int flags = 0;

	if (skb_copy_bits(skb, offset, &ip, sizeof(ip)))
		return false;
	dg->addresses = jhash(&ip.saddr, 2 * sizeof(ip.saddr), dg->addresses);
	dg->transport = offset;
	dg->protocol = ipv6_find_hdr(skb, &dg->transport, -1, &position, &flags);
	dg->later = position;
	dg->fragment = flags & IP6_FH_F_FRAG &&
		       ipv6_find_hdr(skb, &offset, NEXTHDR_FRAGMENT, NULL, NULL) >= 0 &&
		       !skb_copy_bits(skb, offset, &frag, sizeof(frag));
	if (dg->fragment)
		dg->id = ntohl(frag.identification);
	return true;
}

static u32 hash_headers(struct mpnic_fragments *fragments, const struct sk_buff *skb)
{
	struct datagram dg = { .addresses = fragments->seed };
	struct mpnic_layout layout = {};
	u32 ports = 0, hash, key;
	u64 *slot, known;

	mpnic_find_transport(skb, &layout);
	if (!(layout.ether_type == htons(ETH_P_IP) && read_ipv4(skb, layout.network, &dg)) &&
	    !(layout.ether_type == htons(ETH_P_IPV6) && read_ipv6(skb, layout.network, &dg)))
		return jhash(skb->data, 2 * ETH_ALEN, fragments->seed);
	/* For ESP, these four bytes are the security association. */
	if (!dg.later && proto_ports_offset(dg.protocol) >= 0)
		skb_copy_bits(skb, dg.transport + proto_ports_offset(dg.protocol), &ports,
			      sizeof(ports));
	hash = jhash_1word(ports, dg.addresses);
	if (likely(!dg.fragment))
		return hash;

	key = jhash_1word(dg.id, dg.addresses);
	slot = &fragments->slots[key % ARRAY_SIZE(fragments->slots)];
	if (!dg.later)
		WRITE_ONCE(*slot, (u64)key << 32 | hash);
	known = READ_ONCE(*slot);
	return dg.later && upper_32_bits(known) == key ? lower_32_bits(known) : hash;
}

/* Frames that a port's qdisc or a switch could serve apart get a class of their own. */
struct mpnic_flow_id mpnic_flow_of(struct mpnic_fragments *fragments, struct sk_buff *skb)
{
	return (struct mpnic_flow_id) {
		.hash = skb->sk ? hash_ptr(skb->sk, 32) : hash_headers(fragments, skb),
		.class = max(skb_get_dsfield(skb), 0) >> PRECEDENCE_SHIFT ?:
			 skb->priority % MPNIC_CLASSES,
	};
}
