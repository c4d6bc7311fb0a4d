// SPDX-License-Identifier: GPL-2.0
/* Filler that loads one path, so that user space can measure its throughput.
 *
 * Nothing here has a timer or keeps a packet. The receiver counts, a ping after each
 * burst fetches the count (echo.c), and user space decides when to send more.
 */
#include <net/ip.h>
#include <net/tcp.h>

#include "path/aim.h"
#include "path/load.h"

/* Filler looks like a TCP cell, so that it meets the same offloads as data does. */
struct filler {
	struct ethhdr eth;
	struct iphdr ip;
	struct tcphdr tcp;
} __packed;

#define MAX_PAYLOAD	(U16_MAX - MPNIC_HEADROOM - sizeof(struct filler))

/* A burst and its ping stay in order if they share a route and a queue. Flow 0 takes the
 * route that is known to work.
 */
void mpnic_load_steer(struct mpnic_hop *hop, const struct mpnic_paths *paths, unsigned int flow)
{
	if (flow)
		hop->source_port = mpnic_source_port(paths->port_seed, hop->plane, flow);
	hop->hash = jhash_2words(ntohs(hop->source_port), flow, 0) ?: 1;
	hop->cpu = flow % num_online_cpus();
}

static struct sk_buff *make_filler(const struct mpnic_underlay *underlay, u32 segs, u32 mss,
				   unsigned int flow)
{
	struct sk_buff *skb = mpnic_packet_alloc(underlay, sizeof(struct filler));
	struct tcphdr *tcp;
	struct iphdr *ip;

	if (!skb)
		return NULL;
	((struct ethhdr *)skb_put_zero(skb, sizeof(struct filler)))->h_proto = htons(ETH_P_IP);
	mpnic_packet_pad(skb, segs * mss);
	skb->protocol = htons(ETH_P_IP);
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, offsetof(struct filler, ip));
	skb_set_transport_header(skb, offsetof(struct filler, tcp));

	ip = ip_hdr(skb);
	ip->version = 4;
	ip->ihl = sizeof(*ip) / 4;
	ip->tot_len = htons(skb->len - ETH_HLEN);
	ip->frag_off = htons(IP_DF);
	ip->protocol = IPPROTO_TCP;
	ip_send_check(ip);

	tcp = tcp_hdr(skb);
	/* Some NICs pick a receive queue by the inner ports. */
	tcp->source = htons(flow);
	tcp->doff = sizeof(*tcp) / 4;
	tcp->ack = 1;
	tcp->check = ~tcp_v4_check(sizeof(*tcp) + segs * mss, 0, 0, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_headroom(skb) + offsetof(struct filler, tcp);
	skb->csum_offset = offsetof(struct tcphdr, check);

	if (segs > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_TCPV4;
		skb_shinfo(skb)->gso_size = mss;
		skb_shinfo(skb)->gso_segs = segs;
	}
	if (!iptunnel_handle_offloads(skb, SKB_GSO_UDP_TUNNEL_CSUM))
		return skb;
	kfree_skb_reason(skb, SKB_DROP_REASON_NOMEM);
	return NULL;
}

static u32 full_mss(const struct mpnic_paths *paths)
{
	return min_t(u32, READ_ONCE(paths->choice.max_frame) - sizeof(struct filler), MAX_PAYLOAD);
}

static void fill(struct mpnic_paths *paths, struct mpnic_path *path, const struct mpnic_burst *load,
		 u32 mss, u8 flags, struct sk_buff_head *out)
{
	const struct mpnic_session *session = rcu_dereference(paths->session);
	u32 batch = min_t(u32, load->batch, MAX_PAYLOAD / mss);
	const struct mpnic_underlay *underlay = paths->underlay;

	/* An address that has not answered may be a bystander's. */
	if (!session || !READ_ONCE(path->proven))
		return;
	for (u32 left = load->packets, segs; left; left -= segs) {
		struct mpnic_header *header;
		struct sk_buff *skb;

		segs = min(left, batch);
		skb = make_filler(underlay, segs, mss, load->flow);
		if (!skb)
			return;
		mpnic_plane_add(underlay->stats, path->plane, MPNIC_PLANE_STAT(TX_LOAD_BYTES),
				skb->len);
		skb_set_inner_protocol(skb, htons(ETH_P_TEB));
		header = mpnic_header_push(underlay, skb, MPNIC_TYPE_LOAD, path->plane);
		header->version_flags |= flags;
		header->cell.channel_segs = htons(load->flow << MPNIC_CHANNEL_SHIFT | segs);
		header->cell.id = htonl(session->tx.id);
		header->cell.mss = htons(mss);
		mpnic_hop_set(skb, paths, path, READ_ONCE(path->source_port));
		mpnic_load_steer(mpnic_hop(skb), paths, load->flow);
		__skb_queue_tail(out, skb);
	}
}

void mpnic_load_send(struct mpnic_paths *paths, struct mpnic_path *path,
		     const struct mpnic_burst *load, struct sk_buff_head *out)
{
	fill(paths, path, load, full_mss(paths), load->reflect ? MPNIC_FLAG_REFLECT : 0, out);
}

/* Returns 0, or the counter of the reason to drop the packet. */
int mpnic_load_receive(struct mpnic_paths *paths, const struct mpnic_origin *from,
		       const struct mpnic_header *header, const struct sk_buff *skb,
		       struct sk_buff_head *out)
{
	u32 flow = ntohs(header->cell.channel_segs) >> MPNIC_CHANNEL_SHIFT;
	u32 mss = full_mss(paths), segs;
	struct mpnic_path *path;

	if (skb->len < sizeof(struct filler))
		return MPNIC_STAT(RX_DROP_SHORT);
	segs = (skb->len - sizeof(struct filler)) / mss;
	if (flow >= MPNIC_LOAD_FLOWS || ntohs(header->cell.mss) != mss || !segs ||
	    segs > MPNIC_CELL_MAX_SEGS)
		return MPNIC_STAT(RX_DROP_MALFORMED);
	path = mpnic_path_facing(paths, from, header->plane);
	if (!path)
		return MPNIC_STAT(RX_DROP_SOURCE);
	mpnic_plane_add(paths->underlay->stats, from->plane, MPNIC_PLANE_STAT(RX_LOAD_BYTES),
			skb->len);

	if (header->version_flags & MPNIC_FLAG_REFLECTED) {
		atomic_add(segs, &path->load_returned);
		return 0;
	}
	atomic_add(segs, &path->load_received);
	if (header->version_flags & MPNIC_FLAG_REFLECT) {
		const struct mpnic_burst back = {
			.packets = MPNIC_LOAD_GAIN * segs, .batch = segs, .flow = flow,
		};

		fill(paths, path, &back, mss, MPNIC_FLAG_REFLECTED, out);
	}
	return 0;
}
