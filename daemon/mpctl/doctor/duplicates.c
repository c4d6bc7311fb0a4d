// SPDX-License-Identifier: GPL-2.0
/*
 * Addresses of the device that another host holds too. IPv4 never checks, and IPv6 only when the
 * address is added, and only if told to. So with CAP_NET_RAW each is asked for once more.
 */
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip6.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <stddef.h>
#include <unistd.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/output.h"
#include "mpctl/doctor/doctor.h"
#include "mpctl/doctor/tap.h"

#define ASKED_MAX	8
/* The holder may first have to make a session with this host. */
#define ANSWER_MS	150

/* RFC 5227's probe, which has no sender's address and so changes no one's table. */
static void ask_ipv4(int fd, const struct mpnic_dev *dev, const struct mpnic_addr *addr)
{
	struct sockaddr_ll all = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_ARP),
		.sll_ifindex = dev->ifindex,
		.sll_halen = ETH_ALEN,
		.sll_addr = { [0 ... ETH_ALEN - 1] = 0xff },
	};
	struct ether_arp probe = {
		.arp_hrd = htons(ARPHRD_ETHER),
		.arp_pro = htons(ETH_P_IP),
		.arp_hln = ETH_ALEN,
		.arp_pln = sizeof(probe.arp_tpa),
		.arp_op = htons(ARPOP_REQUEST),
	};

	memcpy(probe.arp_sha, dev->mac.bytes, ETH_ALEN);
	memcpy(probe.arp_tpa, addr->bytes, sizeof(probe.arp_tpa));
	sendto(fd, &probe, sizeof(probe), 0, (struct sockaddr *)&all, sizeof(all));
}

/* RFC 4862's, likewise. No socket would send it from the unspecified address. */
static void ask_ipv6(int fd, const struct mpnic_dev *dev, const struct mpnic_addr *addr)
{
	const uint8_t *a = addr->bytes;
	struct sockaddr_ll group = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_IPV6),
		.sll_ifindex = dev->ifindex,
		.sll_halen = ETH_ALEN,
		.sll_addr = { 0x33, 0x33, 0xff, a[13], a[14], a[15] },
	};
	struct {
		struct ip6_hdr ip;
		struct nd_neighbor_solicit ns;
	} probe = {
		.ip.ip6_flow = htonl(6 << 28),
		.ip.ip6_plen = htons(sizeof(probe.ns)),
		.ip.ip6_nxt = IPPROTO_ICMPV6,
		.ip.ip6_hlim = UINT8_MAX,
		.ip.ip6_dst.s6_addr = { 0xff, 0x02, [11] = 0x01, 0xff, a[13], a[14], a[15] },
		.ns.nd_ns_type = ND_NEIGHBOR_SOLICIT,
	};
	uint32_t sum = sizeof(probe.ns) + IPPROTO_ICMPV6;
	const uint8_t *bytes = (const uint8_t *)&probe;

	memcpy(&probe.ns.nd_ns_target, a, addr->len);
	for (size_t i = offsetof(struct ip6_hdr, ip6_src); i < sizeof(probe); i += 2)
		sum += bytes[i] << 8 | bytes[i + 1];
	probe.ns.nd_ns_cksum = htons(UINT16_MAX - sum % UINT16_MAX);
	sendto(fd, &probe, sizeof(probe), 0, (struct sockaddr *)&group, sizeof(group));
}

/* holder may be NULL. */
static void report(const struct exam *e, const struct prefix *held, const struct mpnic_node *holder)
{
	struct word who = { "another host, so IPv6 does not use it here" };
	char text[MPNIC_ADDR_STRLEN];
	struct nearest none = { .word = "" };
	static struct mpnic_peer peer;

	if (holder)
		who = format_peer("", holder);
	if (holder && peer_match(e->dev, who.s, &peer, &none))
		who = format_peer(peer.name, holder);
	mpnic_addr_format(&held->addr, text);
	finding_fix(finding_add(e->findings, "duplicate", SEVERITY_ERROR, e->dev, NULL,
				"the device's address %s is also held by %s", text, who.s),
		    "give each host its own; here: ip addr del %s/%u dev %s && ip addr add ADDRESS/%u dev %s",
		    text, held->len, e->dev->ifname, held->len, e->dev->ifname);
}

static void await_holders(const struct exam *e, int fd, const struct prefix **asked,
			  unsigned int count)
{
	uint64_t end = monotonic_ms() + ANSWER_MS;
	struct tapped packet;

	for (uint64_t now = monotonic_ms(); now < end; now = monotonic_ms()) {
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, end - now);
		if (!tap_next(fd, &packet) || packet.kind != TAPPED_ANSWER || packet.outgoing)
			continue;
		for (unsigned int i = 0; i < count; i++) {
			if (!asked[i] || !mpnic_addr_equal(&asked[i]->addr, &packet.address))
				continue;
			report(e, asked[i], &packet.sender);
			asked[i] = NULL;
		}
	}
}

void duplicates_examine(const struct exam *e)
{
	const struct link *link = links_find(host_links(), e->dev->ifindex);
	const struct links *links = host_links();
	const struct prefix *asked[ASKED_MAX];
	const struct mpnic_dev *dev = e->dev;
	unsigned int count = 0;
	int fd;

	if (!link || strcmp(link->name, dev->ifname) != 0)
		return;
	for (size_t i = 0; i < links->n_addresses; i++) {
		const struct link_address *a = &links->addresses[i];

		if (a->ifindex == dev->ifindex && a->dadfailed)
			report(e, &a->prefix, NULL);
		else if (a->ifindex == dev->ifindex && !a->tentative && count < ASKED_MAX)
			asked[count++] = &a->prefix;
	}
	fd = count && dev->running ? tap_open(dev->ifindex, NULL) : -1;
	if (fd < 0)
		return;
	for (unsigned int i = 0; i < count; i++) {
		if (asked[i]->addr.len == 4)
			ask_ipv4(fd, dev, &asked[i]->addr);
		else
			ask_ipv6(fd, dev, &asked[i]->addr);
	}
	await_holders(e, fd, asked, count);
	close(fd);
}
