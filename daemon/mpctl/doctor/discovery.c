// SPDX-License-Identifier: GPL-2.0
/* Whether new peers can be found on routed planes, also while a plane is down. */
#include <stdlib.h>
#include <sys/param.h>

#include "mpctl/cli/host.h"
#include "mpctl/cli/output.h"
#include "mpctl/doctor/doctor.h"

/* The module takes its relays from the start of the list. */
#define RELAY_CANDIDATES	32
#define ANSWER_MS		500
#define POLL_MS			20

static bool is_own(const struct mpnic_dev *dev, const struct mpnic_addr *addr)
{
	for_each_plane(i, dev->plane_mask) {
		const struct mpnic_addr *own = port_address_for(&dev->planes[i], addr);

		if (own && mpnic_addr_equal(own, addr))
			return true;
	}
	return false;
}

static bool has_answered(const struct mpnic_dev *dev, const struct mpnic_listed *listed)
{
	struct mpnic_peer peer;

	if (!listed->has_node || mpnic_peer_get(client(), dev->id, &listed->node, &peer))
		return false;
	return peer.heard_ms < 4 * ANSWER_MS;
}

static void examine_list(const struct exam *e, const struct mpnic_listed *list, size_t count)
{
	uint64_t end = monotonic_ms() + ANSWER_MS;
	size_t others = 0;

	for (size_t i = 0; i < count; i++) {
		if (has_answered(e->dev, &list[i]))
			return;
		others += !is_own(e->dev, &list[i].address);
		if (list[i].has_node && exam_nudge(e->dev, &list[i].node))
			return;
	}
	for (; others && monotonic_ms() < end; sleep_ms(POLL_MS))
		for (size_t i = 0; i < count; i++)
			if (has_answered(e->dev, &list[i]))
				return;
	if (others)
		finding_fix(finding_add(e->findings, "listed", SEVERITY_WARNING, e->dev, NULL,
					"no listed host answers, so new peers may not be found"),
			    "start one of the hosts in 'mpctl peer list %s', or add another to Peers=",
			    e->dev->ifname);
}

static bool end_alike(const struct mpnic_addr *a, const struct mpnic_addr *b, unsigned int bits)
{
	for (unsigned int bit = 0; bit < MIN(bits, 8U * a->len); bit++) {
		unsigned int at = a->len - 1 - bit / 8;

		if ((a->bytes[at] ^ b->bytes[at]) & BIT(bit % 8))
			return false;
	}
	return true;
}

/* The planes on which an address of the device leads other hosts to this one's port. */
static uint32_t derived_planes(const struct mpnic_dev *dev)
{
	const struct links *links = host_links();
	uint32_t planes = 0;

	for (size_t a = 0; a < links->n_addresses; a++) {
		const struct link_address *own = &links->addresses[a];
		const struct mpnic_addr *addr = &own->prefix.addr;
		unsigned int bits = dev->host_bits ?: 8 * addr->len - own->prefix.len;

		for_each_plane(i, own->ifindex == dev->ifindex ? dev->plane_mask : 0) {
			const struct mpnic_addr *port = port_address_for(&dev->planes[i], addr);

			if (port && bits && end_alike(addr, port, bits))
				planes |= BIT(i);
		}
	}
	return planes;
}

/* What the peers' addresses show. */
struct layout {
	const struct mpnic_dev *dev;
	uint32_t derived;
	bool switched;
	unsigned int regular;		/* peers that can guess another of our ports */
	unsigned int irregular;
};

/* The peer's address on @plane less ours, which has no length if they cannot be compared. */
static struct mpnic_addr distance(const struct mpnic_dev *dev, const struct mpnic_peer *peer,
				  unsigned int plane)
{
	struct mpnic_addr addr = peer->paths[plane].address;
	const struct mpnic_addr *own = port_address_for(&dev->planes[plane], &addr);
	int borrow = 0;

	if (!own)
		return (struct mpnic_addr){};
	for (int i = addr.len - 1; i >= 0; i--) {
		int byte = addr.bytes[i] - own->bytes[i] - borrow;

		addr.bytes[i] = byte;
		borrow = byte < 0;
	}
	return addr;
}

static int note_peer(const struct mpnic_peer *peer, void *arg)
{
	struct layout *layout = arg;
	uint32_t planes = peer->path_mask & layout->dev->plane_mask;
	struct mpnic_addr wanted;

	for_each_plane(i, planes)
		if (addr_is_link_local(&peer->paths[i].address))
			layout->switched = true;
	if (peer->state != MPNIC_PEER_STATE_UP || !(planes & layout->derived))
		return 0;
	wanted = distance(layout->dev, peer, __builtin_ctz(layout->derived));
	for_each_plane(i, planes & ~layout->derived) {
		struct mpnic_addr found = distance(layout->dev, peer, i);

		if (found.len && mpnic_addr_equal(&found, &wanted)) {
			layout->regular++;
			return 0;
		}
	}
	layout->irregular++;
	return 0;
}

static bool has_routes(const struct mpnic_dev *dev)
{
	for_each_plane(i, dev->plane_mask)
		if (link_count_routes(host_rtnl(), AF_UNSPEC, dev->planes[i].port) <= 0)
			return false;
	return true;
}

static void examine_addresses(const struct exam *e)
{
	const struct mpnic_dev *dev = e->dev;
	struct layout layout = { .dev = dev, .derived = derived_planes(dev) };
	uint32_t derived = layout.derived;
	struct finding *f;

	/* The other hosts may list this one, which then needs no list itself. */
	if (derived == dev->plane_mask || __builtin_popcount(derived) > 1 ||
	    (!derived && dev->peers) || !has_routes(dev))
		return;
	peers_walk(dev, note_peer, &layout);
	if (layout.switched || (layout.regular && !layout.irregular))
		return;
	if (derived)
		f = finding_add(e->findings, "listed",
				layout.irregular ? SEVERITY_WARNING : SEVERITY_NOTE, dev, NULL,
				"the device's address leads to this host only on plane %d, so new peers may not find it while that plane is down",
				__builtin_ctz(derived));
	else
		f = finding_add(e->findings, "listed", SEVERITY_NOTE, dev, NULL,
				"the planes are routed, no host is listed, and the ports' addresses do not follow from the device's");
	finding_fix(f,
		    "list the same two hosts on every host, with Peers= or: mpctl peer add %s ADDRESS...",
		    dev->ifname);
}

void discovery_examine(const struct exam *e)
{
	const struct mpnic_dev *dev = e->dev;
	struct mpnic_listed *list;
	size_t count;

	if (!dev->running || mpnic_dev_lacks_key(dev))
		return;
	or_die(mpnic_listed_list(client(), dev->id, &list, &count),
	       "cannot read the listed peers of %s", dev->ifname);
	if (count)
		examine_list(e, list, MIN(count, RELAY_CANDIDATES));
	else if (!dev->moved && dev->plane_mask)
		examine_addresses(e);
	free(list);
}
