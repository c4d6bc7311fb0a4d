// SPDX-License-Identifier: GPL-2.0
/* The device around the protocol code, and the stack above it, which checks
 * that cells arrive intact, once and in order.
 */
#include "deliver.h"
#include "derive.h"
#include "event.h"
#include "fdb.h"
#include "flood.h"
#include "hosts.h"
#include "receive.h"
#include "send.h"

struct frame {
	struct ethhdr eth;
	struct iphdr ip;	/* its id is 1 in a cell and 0 in a flood */
	struct tcphdr tcp;	/* its source port is the flow */
	u8 payload[];
} __packed;

struct host hosts[2];
bool forged;
LIST_HEAD(mpnic_devices);

static struct host *host_of(const struct mpnic *mp)
{
	return container_of(mp, struct host, mp);
}

/* Each plane has another kind of address. */
static void add_plane(struct host *host, unsigned int index)
{
	static const u32 networks[MPNIC_KINDS][3] = {
		[MPNIC_KIND_LINK_LOCAL] = { 0xfe800000 },
		[MPNIC_KIND_IPV4] = { 0, 0, 0xffff },
		[MPNIC_KIND_IPV6] = { 0xfd000018 },
	};
	struct mpnic_plane *plane = &host->planes[index];
	enum mpnic_kind kind = index % MPNIC_KINDS;
	struct mpnic *mp = &host->mp;

	*plane = (struct mpnic_plane){ .mp = mp, .port = &host->ports[index], .index = index };
	for (int i = 0; i < 3; i++)
		plane->addresses.of[kind].s6_addr32[i] = htonl(networks[kind][i]);
	plane->addresses.of[kind].s6_addr32[3] = htonl(0xc6120001 + (host - hosts));
	mp->planes[index] = plane;
	mp->view.present |= BIT(index);
	mp->view.carrier |= BIT(index);
	mp->view.weight[index] = MPNIC_MAX_WEIGHT;
	mp->view.kinds[index] = BIT(kind);
	mpnic_socket_add_plane(plane);
}

void host_create(struct host *host)
{
	*host = (struct host){
		.dev.dev_addr = { 2, [5] = 1 + (host - hosts) },
		.mp = {
			.dev = &host->dev, .socket = &host->socket, .stats = &host->stats,
			.name = "host", .info = "info", .info_len = 4, .view.mtu = MTU,
			.cookie_secret.key = { get_random_u32() },
			.boot = get_random_u32(), .running = true,
		},
	};
	memcpy(host->mp.node, host->dev.dev_addr, MPNIC_NODE_LEN);
	for (unsigned int i = 0; i < PLANES; i++)
		add_plane(host, i);
	mpnic_flood_init(&host->mp);
	mpnic_peers_init(&host->mp);
}

void host_restart(struct host *host)
{
	mpnic_flood_stop(&host->mp);
	mpnic_peers_flush(&host->mp);
	assert(!host->mp.tx_held.count && !host->mp.rx_held.count);
	assert(!host->mp.peer_count && !host->mp.mac_count);
	host->mp.boot = get_random_u32();
	host->life++;
}

void host_destroy(struct host *host)
{
	host_restart(host);
	mpnic_peers_destroy(&host->mp);
}

static u8 payload_byte(u32 seq)
{
	return seq * 7 + (seq >> 8);
}

void host_send(struct host *host, unsigned int flow, u32 len, u32 mss)
{
	struct mpnic_peer *peer = mpnic_fdb_lookup(&host->mp, other(host)->dev.dev_addr);
	static u8 bytes[PACKET_MAX];
	struct frame *frame = (void *)bytes;
	struct sk_buff_head out;
	struct sk_buff *skb;

	*frame = (struct frame){
		.eth.h_proto = htons(ETH_P_IP),
		.ip = { .version = 4, .ihl = 5, .protocol = IPPROTO_TCP, .id = !!peer },
		.tcp = { .source = flow, .seq = htonl(host->sent[flow]), .doff = 5 },
	};
	memcpy(frame->eth.h_dest, other(host)->dev.dev_addr, ETH_ALEN);
	memcpy(frame->eth.h_source, host->dev.dev_addr, ETH_ALEN);
	for (u32 i = 0; i < len; i++)
		frame->payload[i] = payload_byte(host->sent[flow]++);
	skb = shim_skb(MPNIC_HEADROOM, frame, sizeof(*frame) + len,
		       flow & 1 ? sizeof(*frame) : U32_MAX);
	if (!skb)
		return;
	skb->hash = flow << 30;
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = MPNIC_HEADROOM + offsetof(struct frame, tcp);
	skb_set_network_header(skb, ETH_HLEN);
	skb_shinfo(skb)->gso_size = len > mss ? mss : 0;
	skb_shinfo(skb)->gso_type = SKB_GSO_TCPV4;
	if (!peer)
		return mpnic_flood(&host->mp, skb);
	mpnic_output_begin(&out);
	mpnic_send(peer, skb, ktime_get(), &out);
	mpnic_output_end(&host->mp, &out);
}

void host_receive(const struct packet *packet)
{
	struct sock sk = { .sk_user_data = &packet->to->socket };
	static u8 bytes[sizeof(struct udphdr) + PACKET_MAX];
	u8 tos = packet->congested ? INET_ECN_MASK : 0;
	struct sk_buff *skb;

	memcpy(bytes + sizeof(struct udphdr), packet->bytes, packet->len);
	skb = shim_skb(sizeof(struct ipv6hdr), bytes, sizeof(struct udphdr) + packet->len,
		       sizeof(struct udphdr) + packet->linear);
	if (!skb)
		return;
	if (ipv6_addr_v4mapped(&packet->source))
		*ip_hdr(skb) = (struct iphdr){
			.version = 4, .tos = tos, .saddr = packet->source.s6_addr32[3],
		};
	else
		*ipv6_hdr(skb) = (struct ipv6hdr){
			.version = 6, .flow_lbl = { tos << 4 }, .saddr = packet->source,
		};
	skb->dev = &packet->to->ports[packet->plane];
	skb_shinfo(skb)->gso_size = packet->gso_size;
	mpnic_receive(&sk, skb);
}

/* What the rest of the module provides. */

bool mpnic_deliver_is_full(const struct mpnic_peer *peer, unsigned int lane)
{
	return host_of(peer->mp)->stack_is_full;
}

void mpnic_deliver(const struct mpnic_peer *peer, unsigned int lane, struct sk_buff *skb)
{
	struct host *sender = other(host_of(peer->mp));
	static u8 bytes[PACKET_MAX];
	const struct frame *frame = (void *)bytes;
	u32 len = skb->len - sizeof(*frame), seq;

	assert(skb_headlen(skb) >= ETH_HLEN && skb->dev == peer->mp->dev);
	skb_copy_bits(skb, 0, bytes, skb->len);
	kfree_skb(skb);
	if (forged)
		return;
	seq = ntohl(frame->tcp.seq);
	for (u32 i = 0; i < len; i++)
		assert(frame->payload[i] == payload_byte(seq + i));
	if (!frame->ip.id)
		return;
	assert(seq >= sender->arrived[frame->tcp.source]);
	sender->arrived[frame->tcp.source] = seq + len;
}

void mpnic_plane_addresses(const struct mpnic_plane *plane, struct mpnic_addresses *addresses)
{
	*addresses = plane->addresses;
}

bool mpnic_plane_has_carrier(const struct mpnic *mp, unsigned int index)
{
	return mp->view.carrier & BIT(index);
}

void mpnic_planes_poll_carrier(struct mpnic *mp)
{
}

bool mpnic_derive_target(const struct mpnic *mp, const struct sk_buff *frame,
			 struct mpnic_target *target)
{
	return false;
}

bool mpnic_derive_address(const struct mpnic_plane *plane, const struct mpnic_target *target,
			  struct in6_addr *address)
{
	return false;
}

void mpnic_event_peer(const struct mpnic_peer *peer)
{
	lockdep_assert_held(&peer->lock);
}

void mpnic_event_path(const struct mpnic_peer *peer, const struct mpnic_path *path)
{
	lockdep_assert_held(&peer->lock);
}

void mpnic_event_repair(const struct mpnic_peer *peer, u8 lane, u32 number, u8 segs, u8 from,
			u8 to)
{
	lockdep_assert_held(&peer->lock);
}
