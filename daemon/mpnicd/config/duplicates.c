// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel detects duplicate IPv6 addresses. For IPv4 it only answers the
 * probes of RFC 5227, so the daemon sends them. It reports, and removes nothing.
 */
#include <errno.h>
#include <linux/filter.h>
#include <netinet/if_ether.h>
#include <netpacket/packet.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/netlink/names.h"
#include "mpnicd/daemon.h"

/* PROBE_NUM and PROBE_MIN of RFC 5227. */
#define BURST		3
#define PROBE_MS	1000
/* Between bursts. Each is a broadcast, and a newcomer's own probes find most duplicates. */
#define QUIET_MS	600000
#define CONTESTED_MS	3000
#define READ_MAX	256

int duplicates_open(void)
{
	/* A probe has no sender's address, and so its answer has no target's. */
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct ether_arp, arp_spa)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 2, 0),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct ether_arp, arp_tpa)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, sizeof(struct ether_arp)),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { ARRAY_SIZE(code), code };
	int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, htons(ETH_P_ARP));
	int err;

	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)))
		return fd;
	err = -errno;
	if (fd >= 0)
		close(fd);
	return err;
}

static struct arp_watch *find_watch(struct duplicates *dup, const void *address)
{
	for (unsigned int i = 0; i < dup->count; i++)
		if (!memcmp(&dup->watches[i].address, address, sizeof(struct in_addr)))
			return &dup->watches[i];
	return NULL;
}

static void hear(struct device *d, const struct ether_arp *arp)
{
	bool answer = arp->arp_op == htons(ARPOP_REPLY);
	struct arp_watch *w = find_watch(&d->duplicates, answer ? arp->arp_spa : arp->arp_tpa);

	if (!w || !memcmp(arp->arp_sha, &d->dev.mac, ETH_ALEN))
		return;
	if (answer) {
		w->answered_ms = d->daemon->now;
		memcpy(&w->rival, arp->arp_sha, ETH_ALEN);
	} else if (d->daemon->now - w->probed_ms >= CONTESTED_MS) {
		/* Another host asks for the address, and may have taken it already. */
		w->probes = 0;
	}
}

static void listen_for_answers(struct daemon *dm)
{
	for (int i = 0; i < READ_MAX; i++) {
		struct sockaddr_ll from = {};
		struct ether_arp arp;
		struct device *d;
		ssize_t len = recvfrom(dm->arp_fd, &arp, sizeof(arp), 0, (struct sockaddr *)&from,
				       &(socklen_t){ sizeof(from) });

		if (len < 0)
			return;
		TAILQ_FOREACH(d, &dm->devices, entry) {
			if (len == sizeof(arp) && d->dev.ifindex == (uint32_t)from.sll_ifindex)
				hear(d, &arp);
		}
	}
}

static void probe(struct device *d, struct arp_watch *w)
{
	struct sockaddr_ll to = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_ARP),
		.sll_ifindex = (int)d->dev.ifindex,
		.sll_halen = ETH_ALEN,
		.sll_addr = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff },
	};
	struct ether_arp arp = {
		.ea_hdr = { htons(ARPHRD_ETHER), htons(ETH_P_IP), ETH_ALEN, sizeof(w->address),
			    htons(ARPOP_REQUEST) },
	};

	memcpy(arp.arp_sha, &d->dev.mac, ETH_ALEN);
	memcpy(arp.arp_tpa, &w->address, sizeof(w->address));
	sendto(d->daemon->arp_fd, &arp, sizeof(arp), 0, (struct sockaddr *)&to, sizeof(to));
	w->probed_ms = d->daemon->now;
	w->probes++;
}

static void watch(struct device *d, struct arp_watch *w)
{
	uint64_t idle = d->daemon->now - w->probed_ms;

	/* A whole burst went unanswered, so the other host has let the address go. */
	if (w->probes == BURST && idle >= PROBE_MS &&
	    w->answered_ms + (uint64_t)BURST * PROBE_MS < w->probed_ms)
		w->answered_ms = 0;
	if (w->probes == BURST && idle >= (w->answered_ms ? CONTESTED_MS : QUIET_MS))
		w->probes = 0;
	if (w->probes < BURST && idle >= PROBE_MS)
		probe(d, w);
}

static void check_ipv4(struct device *d, const struct link_address *a, struct duplicates *old)
{
	const struct arp_watch *known = find_watch(old, a->prefix.addr.bytes);
	char text[MPNIC_ADDR_STRLEN], mac[MPNIC_NODE_STRLEN];
	struct duplicates *dup = &d->duplicates;
	struct arp_watch *w;

	if (d->daemon->arp_fd < 0) {
		problem(PROBLEM_ADDRESSES,
			"cannot look for duplicate IPv4 addresses: %s; mpnicd must start with CAP_NET_RAW",
			strerror(-d->daemon->arp_fd));
		return;
	}
	if (dup->count == ARRAY_SIZE(dup->watches))
		return;
	w = &dup->watches[dup->count++];
	*w = known ? *known : (struct arp_watch){};
	memcpy(&w->address, a->prefix.addr.bytes, sizeof(w->address));
	/* The probes before may have had nobody to reach. */
	if (dup->had_peers && !old->had_peers && w->probes == BURST)
		w->probes = 0;
	watch(d, w);
	dup->unchecked |= (!known || old->unchecked) && w->probes < 2;
	if (!w->answered_ms)
		return;
	dup->found = true;
	problem(PROBLEM_ADDRESSES,
		"%s: the address %s is a duplicate: the host with the MAC %s has it too; give each host its own",
		d->name, mpnic_addr_format(&a->prefix.addr, text),
		mpnic_node_format(&w->rival, mac));
}

static void check_device(struct device *d)
{
	const struct links *links = &d->daemon->links;
	const struct link *link = d->dev.moved ? NULL : links_find(links, d->dev.ifindex);
	bool usable = link && link->flags & IFF_RUNNING && !mpnic_dev_lacks_key(&d->dev);
	struct duplicates old = d->duplicates, *dup = &d->duplicates;
	char text[MPNIC_ADDR_STRLEN];

	*dup = (struct duplicates){ .had_peers = d->dev.peers, .unchecked = link && !usable };
	for (size_t i = 0; usable && i < links->n_addresses; i++) {
		const struct link_address *a = &links->addresses[i];

		if (a->ifindex == d->dev.ifindex && a->prefix.addr.len == 4)
			check_ipv4(d, a, &old);
		if (a->ifindex != d->dev.ifindex || !a->dadfailed)
			continue;
		dup->found = true;
		problem(PROBLEM_ADDRESSES,
			"%s: the address %s is a duplicate: another host has it; give each host its own, and reload",
			d->name, mpnic_addr_format(&a->prefix.addr, text));
	}
	d->daemon->publish_due |= dup->found != old.found || dup->unchecked != old.unchecked;
}

void duplicates_round(struct daemon *dm)
{
	struct device *d;

	if (dm->arp_fd >= 0)
		listen_for_answers(dm);
	TAILQ_FOREACH(d, &dm->devices, entry) {
		check_device(d);
	}
	problems_settle(PROBLEM_ADDRESSES);
}
