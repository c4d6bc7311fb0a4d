// SPDX-License-Identifier: GPL-2.0
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <stddef.h>
#include <unistd.h>

#include "lib/util/util.h"
#include "mpctl/doctor/tap.h"

/* Offsets from the UDP header. Control packets have this Geneve protocol, and frames another. */
#define GENEVE_PROTOCOL		(sizeof(struct udphdr) + 2)
#define GENEVE_VNI		(sizeof(struct udphdr) + 4)
#define CONTROL_PROTOCOL	ETH_P_802_EX1

/* All that is looked at. */
union start {
	struct ether_arp arp;
	struct iphdr ipv4;
	struct {
		struct ip6_hdr ipv6;
		struct nd_neighbor_solicit nd;	/* an advertisement begins alike */
	};
};

#define LOAD(size, at)		BPF_STMT(BPF_LD | BPF_##size | BPF_ABS, at)
#define LOAD_UDP(size, at)	BPF_STMT(BPF_LD | BPF_##size | BPF_IND, at)
#define IF_EQUAL(value, self, yes, no) \
	[self] = BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, (yes) - (self) - 1, (no) - (self) - 1)

static int attach_filter(int fd, uint32_t udp_port, uint32_t fabric_id)
{
	enum { IPV4 = 3, IPV6 = 6, UDP = 14, PASS = 22, DROP };
	struct sock_filter code[] = {
		LOAD(H, SKF_AD_OFF + SKF_AD_PROTOCOL),
		IF_EQUAL(ETH_P_ARP, 1, PASS, 2),
		IF_EQUAL(ETH_P_IP, 2, IPV4, IPV6),

		[IPV4] = BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
		LOAD(B, offsetof(struct iphdr, protocol)),
		IF_EQUAL(IPPROTO_UDP, 5, UDP, DROP),

		IF_EQUAL(ETH_P_IPV6, IPV6, 7, DROP),
		BPF_STMT(BPF_LDX | BPF_IMM, sizeof(struct ip6_hdr)),
		LOAD(B, offsetof(struct ip6_hdr, ip6_nxt)),
		IF_EQUAL(IPPROTO_UDP, 9, UDP, 10),
		IF_EQUAL(IPPROTO_ICMPV6, 10, 11, DROP),
		LOAD(B, sizeof(struct ip6_hdr)),
		IF_EQUAL(ND_NEIGHBOR_SOLICIT, 12, PASS, 13),
		IF_EQUAL(ND_NEIGHBOR_ADVERT, 13, PASS, DROP),

		[UDP] = LOAD_UDP(H, offsetof(struct udphdr, dest)),
		IF_EQUAL(udp_port, 15, 16, DROP),
		LOAD_UDP(H, GENEVE_PROTOCOL),
		IF_EQUAL(CONTROL_PROTOCOL, 17, 18, DROP),
		LOAD_UDP(W, GENEVE_VNI),
		IF_EQUAL(fabric_id << 8, 19, 20, DROP),
		LOAD(W, SKF_AD_OFF + SKF_AD_PKTTYPE),
		IF_EQUAL(PACKET_OUTGOING, 21, DROP, PASS),

		[PASS] = BPF_STMT(BPF_RET | BPF_K, sizeof(union start)),
		[DROP] = BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
}

int tap_open(uint32_t ifindex, const struct mpnic_dev *dev)
{
	const struct sockaddr_ll link = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_ALL),
		.sll_ifindex = ifindex,
	};
	int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 ||
	    (!attach_filter(fd, dev ? dev->udp_port : UINT32_MAX, dev ? dev->fabric_id : 0) &&
	     !bind(fd, (const struct sockaddr *)&link, sizeof(link))))
		return fd;
	close(fd);
	return -1;
}

static void take(struct tapped *packet, enum tapped_kind kind, const void *address, size_t len)
{
	packet->kind = kind;
	packet->address.len = len;
	memcpy(packet->address.bytes, address, len);
}

bool tap_next(int fd, struct tapped *packet)
{
	struct sockaddr_ll from = {};
	union start s = {};
	bool unicast;

	if (recvfrom(fd, &s, sizeof(s), 0, (struct sockaddr *)&from,
		     &(socklen_t){ sizeof(from) }) < 0)
		return false;
	*packet = (struct tapped){ .outgoing = from.sll_pkttype == PACKET_OUTGOING };
	memcpy(packet->sender.bytes, from.sll_addr, sizeof(packet->sender.bytes));
	unicast = from.sll_pkttype == PACKET_HOST;
	if (from.sll_pkttype == PACKET_OTHERHOST)
		return true;

	if (from.sll_protocol == htons(ETH_P_ARP) && s.arp.arp_op == htons(ARPOP_REQUEST))
		take(packet, TAPPED_QUESTION, s.arp.arp_tpa, sizeof(s.arp.arp_tpa));
	else if (from.sll_protocol == htons(ETH_P_ARP))
		take(packet, TAPPED_ANSWER, s.arp.arp_spa, sizeof(s.arp.arp_spa));
	else if (from.sll_protocol == htons(ETH_P_IP))
		take(packet, TAPPED_CONTROL, &s.ipv4.daddr, unicast ? sizeof(s.ipv4.daddr) : 0);
	else if (s.ipv6.ip6_nxt == IPPROTO_UDP)
		take(packet, TAPPED_CONTROL, &s.ipv6.ip6_dst, unicast ? sizeof(s.ipv6.ip6_dst) : 0);
	else
		take(packet,
		     s.nd.nd_ns_type == ND_NEIGHBOR_SOLICIT ? TAPPED_QUESTION : TAPPED_ANSWER,
		     &s.nd.nd_ns_target, sizeof(s.nd.nd_ns_target));
	packet->ipv6 = from.sll_protocol == htons(ETH_P_IPV6);
	return true;
}

bool tap_overflowed(int fd)
{
	struct tpacket_stats stats = {};

	getsockopt(fd, SOL_PACKET, PACKET_STATISTICS, &stats, &(socklen_t){ sizeof(stats) });
	return stats.tp_drops;
}
