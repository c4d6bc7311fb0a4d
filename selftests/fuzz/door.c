// SPDX-License-Identifier: GPL-2.0
/* Packets enter by the module's own dev/receive.c, so its checks of the header are fuzzed
 * too. That file wants a struct mpnic, which the simulator's hosts are not. So each has a
 * door: an empty device that shares its counters, and passes on what it accepts.
 */

/* What dev/ needs beyond the simulator's shim. */
#define rcu_dereference_check(p, ...)	(p)
#define spin_trylock(lock)		(spin_lock(lock), true)
#define SKB_DROP_REASON_DEV_READY	SKB_DROP_REASON_DEV_HDR

#include "dev/socket.h"
#include "nodes.h"

static struct door {
	struct mpnic mp;
	struct mpnic_socket socket;
	struct mpnic_plane planes[PLANES];
	struct host_device *device;
} doors[ARRAY_SIZE(nodes)];

LIST_HEAD(mpnic_devices);

#define behind(pointer, member)	(container_of(pointer, struct door, mp.member)->device)
#define mpnic_session_receive(d, ...) mpnic_session_receive(&behind(d, directory)->dir, __VA_ARGS__)
#define mpnic_tagged_receive(d, ...) mpnic_tagged_receive(&behind(d, directory)->dir, __VA_ARGS__)
#define mpnic_output(u, out)	mpnic_output(&behind(u, underlay)->underlay, out)

#include "dev/receive.c"

void door_open(struct node *node)
{
	struct host_device *device = node->host.device;
	struct door *door = &doors[node - nodes];

	*door = (struct door){
		.mp = {
			.underlay = { .dev = &device->dev, .stats = device->underlay.stats },
			.socket = &door->socket, .running = true,
		},
		.device = device,
	};
	for (unsigned int i = 0; i < PLANES; i++) {
		door->planes[i] = (struct mpnic_plane){
			.mp = &door->mp, .port.dev = &device->port_devs[i], .index = i,
		};
		mpnic_socket_add_plane(&door->planes[i]);
	}
}

void door_receive(const struct packet *packet)
{
	struct door *door = &doors[packet->to - nodes];
	static u8 bytes[sizeof(struct udphdr) + PACKET_MAX];
	struct sock sk = { .sk_user_data = &door->socket };
	u8 tos = packet->congested ? INET_ECN_MASK : 0;
	struct sk_buff *skb;

	host_enter(&packet->to->host);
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
	skb->dev = &door->device->port_devs[packet->plane];
	skb_shinfo(skb)->gso_size = packet->gso_size;
	skb_shinfo(skb)->gso_type = packet->gso_size ? SKB_GSO_TCPV4 : 0;
	mpnic_receive(&sk, skb);
}
