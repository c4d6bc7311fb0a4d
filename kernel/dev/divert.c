// SPDX-License-Identifier: GPL-2.0
/* Takes a packet as it leaves by its old interface, and has it arrive on the peer's.
 * By then it has been routed, filtered and translated as it always was.
 */
#include <linux/bpf-cgroup.h>
#include <net/dst_metadata.h>
#include <net/ip.h>
#include <net/tcp.h>
#include <net/udp.h>

#include "dev/device.h"
#include "lib/frame.h"

/* False for an IPv6 address that would pass for an IPv4 one. */
static bool read_addresses(const struct sk_buff *skb, struct mpnic_detour *detour)
{
	if (skb->protocol == htons(ETH_P_IP)) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &detour->source);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &detour->address);
		return true;
	}
	detour->source = ipv6_hdr(skb)->saddr;
	detour->address = ipv6_hdr(skb)->daddr;
	return !ipv6_addr_v4mapped(&detour->address);
}

/* A tunnel may be carrying a plane. Our own packets lose their socket in a VRF's qdisc.
 * Soft-RoCE stays with its port, and PTP with the NIC whose clock is to stamp it.
 */
static bool is_plain_udp(const struct mpnic *mp, const struct sk_buff *skb, const struct sock *sk,
			 unsigned int offset)
{
	struct udphdr udp;

	if (sk && sk_fullsock(sk) && sk->sk_type == SOCK_DGRAM && sk->sk_protocol == IPPROTO_UDP &&
	    READ_ONCE(udp_sk(sk)->encap_rcv))
		return false;
	return !(skb_shinfo(skb)->tx_flags & SKBTX_HW_TSTAMP) &&
	       !skb_copy_bits(skb, offset, &udp, sizeof(udp)) &&
	       udp.dest != htons(MPNIC_ROCE_V2_PORT) && udp.dest != mp->underlay.udp_port;
}

static bool is_plain_protocol(const struct mpnic *mp, const struct sk_buff *skb,
			      const struct sock *sk)
{
	unsigned int offset = 0;
	int protocol, flags = 0;
	u8 hops;

	if (skb->protocol == htons(ETH_P_IP)) {
		if (IPCB(skb)->flags & IPSKB_XFRM_TRANSFORMED || ip_is_fragment(ip_hdr(skb)) ||
		    skb_rtable(skb)->rt_type != RTN_UNICAST)
			return false;
		protocol = ip_hdr(skb)->protocol;
		offset = ip_hdrlen(skb);
		hops = ip_hdr(skb)->ttl;
	} else {
		protocol = ipv6_find_hdr(skb, &offset, -1, NULL, &flags);
		if (IP6CB(skb)->flags & IP6SKB_XFRM_TRANSFORMED || flags & IP6_FH_F_FRAG)
			return false;
		hops = ipv6_hdr(skb)->hop_limit;
	}
	/* ND, BFD and BGP mark with these that they speak of the link itself (RFC 5082). */
	if (hops == 1 || hops == U8_MAX)
		return false;
	if (protocol == IPPROTO_UDP)
		return is_plain_udp(mp, skb, sk, offset);
	return protocol == IPPROTO_TCP || protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6;
}

/* Would the old way have done no more than send it? A datagram that came whole instead of in
 * fragments would be too big for the peer to forward.
 */
static bool is_plain(const struct mpnic *mp, const struct sk_buff *skb, const struct sock *sk)
{
	const struct dst_entry *dst = skb_dst(skb);
	unsigned int mtu;

	if (!skb_valid_dst(skb) || dst->flags & DST_FAKE_RTABLE || dst_xfrm(dst) ||
	    dst->lwtstate || skb->encapsulation || !skb_frags_readable(skb) ||
	    !is_plain_protocol(mp, skb, sk))
		return false;
#ifdef CONFIG_SOCK_VALIDATE_XMIT
	/* The old interface's NIC is to encrypt it. */
	if (skb->sk && sk_fullsock(skb->sk) && skb->sk->sk_validate_xmit_skb)
		return false;
#endif
	mtu = dst_mtu(dst);
	return skb_is_gso(skb) ? skb_gso_validate_network_len(skb, mtu) :
				 skb->len <= min_t(u32, mtu, U16_MAX - ETH_HLEN);
}

/* Conntrack confirms at our own priority, and may come after us. Returns false if the packet
 * is not for us to carry, and sets the @verdict on it.
 */
static bool run_later_hooks(struct mpnic *mp, struct sk_buff *skb, struct nf_hook_state state,
			    unsigned int *verdict)
{
	const struct nf_hook_entries *entries;
	unsigned int next;

	entries = state.pf == NFPROTO_IPV4 ? rcu_dereference(state.net->nf.hooks_ipv4[state.hook]) :
					     rcu_dereference(state.net->nf.hooks_ipv6[state.hook]);
	next = entries ? entries->num_hook_entries : 0;
	while (next && entries->hooks[next - 1].priv != mp)
		next--;
	/* If ours is not among them, it is just being removed. */
	*verdict = next ? NF_STOLEN : NF_ACCEPT;
	return next && nf_hook_slow(skb, &state, entries, next) == 1;
}

/* Only a socket that allows GSO signs no segments. GSO would repeat a SYN in each. */
static bool may_resegment(const struct sk_buff *skb)
{
	const struct sock *sk = skb->sk;

	if (skb_has_frag_list(skb) || skb->ip_summed != CHECKSUM_PARTIAL)
		return false;
	if (skb_is_gso(skb))
		return skb_is_gso_tcp(skb);
	return sk && sk_fullsock(sk) && sk->sk_type == SOCK_STREAM &&
	       sk->sk_protocol == IPPROTO_TCP && sk_can_gso(sk) &&
	       !(tcp_flag_word(tcp_hdr(skb)) & (TCP_FLAG_SYN | TCP_FLAG_URG));
}

/* The old MTU leaves no room for our headers. TCP can do with smaller segments, which costs
 * far less than the pieces that anything else is cut into.
 */
static void resegment(struct sk_buff *skb, u32 max_frame)
{
	struct skb_shared_info *info = skb_shinfo(skb);
	u32 headers, mss;

	if (skb->len <= max_frame || !may_resegment(skb))
		return;
	headers = skb_tcp_all_headers(skb);
	if (max_frame < headers + TCP_MIN_GSO_SIZE)
		return;
	mss = max_frame - headers;
	if ((info->gso_size && info->gso_size <= mss) || skb_unclone(skb, GFP_ATOMIC))
		return;
	info = skb_shinfo(skb);
	info->gso_size = mss;
	info->gso_segs = DIV_ROUND_UP(skb->len - headers, mss);
	info->gso_type |= skb->protocol == htons(ETH_P_IP) ? SKB_GSO_TCPV4 : SKB_GSO_TCPV6;
}

/* The stack does this for the device's own frames. What GRO has chained can be cut only at
 * the size that it was merged by, and cells are cut at others.
 */
static void send_segments(struct mpnic *mp, struct mpnic_peer *peer, struct sk_buff *skb)
{
	struct sk_buff *segs = mpnic_segment(skb, 0), *next;

	if (!segs)
		return mpnic_drop(mp->underlay.stats, skb, MPNIC_STAT(TX_DROP_MALFORMED));
	consume_skb(skb);
	skb_list_walk_safe(segs, skb, next) {
		skb_mark_not_on_list(skb);
		mpnic_device_send(mp, peer, skb);
	}
}

static void carry(struct mpnic *mp, struct mpnic_peer *peer, struct sk_buff *skb)
{
	if (unlikely(skb_cow_head(skb, MPNIC_HEADROOM + ETH_HLEN)))
		return mpnic_drop(mp->underlay.stats, skb, MPNIC_STAT(TX_DROP_NO_MEMORY));
	mpnic_mark_diverted(skb, mp->underlay.dev);
	/* So that tcpdump on the old interface still sees both directions. */
	if (unlikely(dev_nit_active(skb->dev)))
		dev_queue_xmit_nit(skb, skb->dev);
	skb->dev = mp->underlay.dev;
	if (unlikely(skb_has_frag_list(skb)) && skb_is_gso(skb))
		return send_segments(mp, peer, skb);
	resegment(skb, READ_ONCE(peer->paths.choice.max_frame));
	mpnic_device_send(mp, peer, skb);
}

/* The hook at NF_INET_POST_ROUTING. */
unsigned int mpnic_divert(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	/* Linux 6.1's macro for the cgroup's filter needs this name. */
	struct sock *sk __maybe_unused = state->sk;
	struct mpnic_detour detour = { .out = state->out };
	struct mpnic *mp = priv;
	unsigned int verdict;
	enum mpnic_way way;
	int egress;

	if (!read_addresses(skb, &detour) || !mpnic_network_of(mp, &detour.address) ||
	    mpnic_is_unclaimed(&mp->accel.claims, &detour) || !is_plain(mp, skb, state->sk))
		return NF_ACCEPT;
	local_bh_disable();
	way = mpnic_accel_way(mp, &detour);
	local_bh_enable();
	if (way != MPNIC_WAY_ACCELERATED)
		return NF_ACCEPT;

	if (!run_later_hooks(mp, skb, *state, &verdict))
		return verdict;
	/* ip_finish_output() would have run this; systemd's IPAddressDeny= rests on it. */
	egress = BPF_CGROUP_RUN_PROG_INET_EGRESS(sk, skb);
	if (egress != NET_XMIT_SUCCESS && egress != NET_XMIT_CN)
		return NF_DROP;
	local_bh_disable();
	carry(mp, detour.peer, skb);
	local_bh_enable();
	return NF_STOLEN;
}

static bool deliver(struct mpnic *mp, struct sk_buff *skb)
{
	const struct mpnic_network *network;
	struct net_device *holder = NULL;
	struct mpnic_detour detour;

	if (!pskb_inet_may_pull(skb) || !read_addresses(skb, &detour) || skb_cow_head(skb, 0))
		return false;
	network = mpnic_network_of(mp, &detour.address);
	if (likely(network))
		holder = mpnic_holder_of(mp, &detour.address);
	if (unlikely(!holder || READ_ONCE(mp->accel.leaving)))
		mpnic_claim_refuse(mp, eth_hdr(skb)->h_source, &detour.address);
	if (unlikely(!holder || !mpnic_network_has(network, &detour.source)))
		return false;
	memcpy(eth_hdr(skb)->h_dest, holder->dev_addr, ETH_ALEN);
	skb->pkt_type = PACKET_HOST;
	skb->dev = holder;
	return true;
}

/* For the inlets. Returns true if @skb is to be passed up, and else consumes it. */
bool mpnic_undivert(struct sk_buff *skb)
{
	struct mpnic *mp = netdev_priv(skb->dev);
	bool pass = false;

	rcu_read_lock();
	if (skb->protocol == htons(ETH_P_802_EX1))
		mpnic_claim_receive(mp, skb);
	else if (skb->protocol != htons(ETH_P_IP) && skb->protocol != htons(ETH_P_IPV6))
		mpnic_drop(mp->underlay.stats, skb, MPNIC_STAT(RX_DROP_MALFORMED));
	else if (deliver(mp, skb))
		pass = true;
	else
		mpnic_drop(mp->underlay.stats, skb, MPNIC_STAT(RX_DROP_SOURCE));
	rcu_read_unlock();
	return pass;
}
