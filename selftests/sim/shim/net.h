/* SPDX-License-Identifier: GPL-2.0 */
/* Devices, addresses and tunnel helpers. */
#ifndef SHIM_NET_H
#define SHIM_NET_H

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/tcp.h>
#include <linux/udp.h>

#define AF_INET			2
#define TCP_ESTABLISHED		1
#define VLAN_HLEN		4
#define VLAN_ETH_HLEN		18
#define IP_DF			0x4000
#define INET_ECN_ECT_0		2
#define INET_ECN_MASK		3
#define NDISC_ROUTER_SOLICITATION 133
#define NDISC_NEIGHBOUR_SOLICITATION 135
#define NDISC_NEIGHBOUR_ADVERTISEMENT 136

struct icmp6hdr { u8 icmp6_type, rest[7]; };

typedef struct { bool unused; } netdevice_tracker;

struct sock {
	void *sk_user_data;
	u32 sk_hash;
	u32 wmem;		/* truesize of the packets that it owns */
	u8 sk_state;
	u16 sk_family;
};

struct net_device { int ifindex; u8 dev_addr[ETH_ALEN]; bool carrier; };

/* A device has these for acceleration, which is not simulated. */
struct nf_hook_ops { bool unused; };
struct nf_hook_state;

static inline bool ipv6_prefix_equal(const struct in6_addr *a, const struct in6_addr *b, u32 len)
{
	assert(len <= 128);
	return !memcmp(a, b, len / 8) &&
	       (!(len % 8) || !((a->s6_addr[len / 8] ^ b->s6_addr[len / 8]) >> (8 - len % 8)));
}

#define sk_fullsock(sk)		(!!(sk))
#define sk_wmem_alloc_get(sk)	((sk)->wmem)
#define skb_is_tcp_pure_ack(skb) ((skb)->truesize == 2)
#define rcu_dereference_sk_user_data(sk) ((sk)->sk_user_data)
#define netif_running(dev)	(!!(dev))
#define netif_carrier_ok(dev)	((dev)->carrier)
#define netif_is_l3_master(...)	false
#define inet_sdif(...)		0
#define inet6_sdif(...)		0
#define net_eq(...)		true

#define eth_type_vlan(type)	((type) == htons(ETH_P_8021Q) || (type) == htons(ETH_P_8021AD))
#define ether_addr_equal(a, b)	(!memcmp(a, b, ETH_ALEN))
#define is_multicast_ether_addr(a) ((a)[0] & 1)

static inline u64 ether_addr_to_u64(const u8 *address)
{
	u64 value = 0;

	memcpy(&value, address, ETH_ALEN);
	return be64toh(value) >> 16;
}

static inline void u64_to_ether_addr(u64 value, u8 *address)
{
	value = htobe64(value << 16);
	memcpy(address, &value, ETH_ALEN);
}

#define ip_hdr(skb)		((struct iphdr *)skb_network_header(skb))
#define ipv6_hdr(skb)		((struct ipv6hdr *)skb_network_header(skb))
#define tcp_hdr(skb)		((struct tcphdr *)((skb)->head + (skb)->transport_header))
#define ip_send_check(ip)	((void)(ip))
#define tcp_v4_check(...)	0
#define be16_add_cpu(p, n)	(*(p) = htons(ntohs(*(p)) + (n)))
#define skb_tcp_all_headers(skb) \
	((skb)->transport_header - (u32)((skb)->data - (skb)->head) + \
	 ((struct tcphdr *)((skb)->head + (skb)->transport_header))->doff * 4)
#define ip_is_fragment(ip)	((ip)->frag_off & htons(0x3fff))
#define ipv6_get_dsfield(ip)	((u8)((ip)->priority << 4 | (ip)->flow_lbl[0] >> 4))
#define INET_ECN_is_ce(tos)	(((tos) & INET_ECN_MASK) == INET_ECN_MASK)

/* These two know IPv4 alone. */
static inline int skb_get_dsfield(const struct sk_buff *skb)
{
	return skb->protocol == htons(ETH_P_IP) ? ip_hdr(skb)->tos : -1;
}

static inline bool INET_ECN_set_ce(struct sk_buff *skb)
{
	if (skb->protocol != htons(ETH_P_IP) || !(ip_hdr(skb)->tos & INET_ECN_MASK))
		return false;
	ip_hdr(skb)->tos |= INET_ECN_MASK;
	return true;
}

#define ipv4_is_zeronet(a)	(!(a))
#define ipv4_is_loopback(a)	(ntohl(a) >> 24 == 127)
#define ipv4_is_multicast(a)	(ntohl(a) >> 28 == 14)
#define ipv4_is_lbcast(a)	((a) == U32_MAX)

static const struct in6_addr in6addr_any;
static const struct in6_addr in6addr_linklocal_allnodes = { .s6_addr = { 0xff, 2, [15] = 1 } };

#define ipv6_addr_equal(a, b)	(!memcmp(a, b, sizeof(struct in6_addr)))
#define ipv6_addr_hash(a)	jhash(a, sizeof(struct in6_addr), 0)
#define ipv6_addr_any(a)	ipv6_addr_equal(a, &in6addr_any)
#define ipv6_addr_is_multicast(a) ((a)->s6_addr[0] == 0xff)
#define ipv6_addr_v4mapped(a)	\
	(!(a)->s6_addr32[0] && !(a)->s6_addr32[1] && (a)->s6_addr32[2] == htonl(0xffff))
#define ipv6_addr_set_v4mapped(v4, a) \
	(*(a) = (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), v4 } })

#define skb_pull_rcsum		skb_pull
#define iptunnel_handle_offloads(skb, ...) (!(skb))

static inline int iptunnel_pull_header(struct sk_buff *skb, u32 len, __be16 protocol, bool xnet)
{
	if (!pskb_may_pull(skb, len))
		return -ENOMEM;
	skb_pull(skb, len);
	return protocol == htons(ETH_P_TEB) && !pskb_may_pull(skb, ETH_HLEN) ? -ENOMEM : 0;
}

#endif
