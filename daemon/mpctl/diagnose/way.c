// SPDX-License-Identifier: GPL-2.0
#include "lib/config/config.h"
#include "lib/config/networks.h"
#include "lib/netlink/names.h"
#include "mpctl/diagnose/way.h"

/* The module asks once a second, and a handshake may follow. */
#define SEARCH_MS	1500
#define POLL_MS		50

/* The VRF of this host's address in the same network, best of one on the same link; or 0. */
static uint32_t vrf_towards(const struct mpnic_dev *dev, const struct mpnic_addr *addr)
{
	const struct prefix *network = networks_find(dev->networks, dev->n_networks, addr);
	const struct links *links = host_links();
	const struct link *link = NULL;

	for (size_t i = 0; network && i < links->n_addresses; i++) {
		const struct link_address *own = &links->addresses[i];

		if (prefix_has(network, &own->prefix.addr) &&
		    (!link || prefix_has(&own->prefix, addr)))
			link = links_find(links, own->ifindex);
	}
	link = link ? links_find(links, link->master) : NULL;
	return link && link_is_vrf(link) ? link->ifindex : 0;
}

static void begin(struct way *way, struct mpnic_dev *dev, const struct mpnic_addr *addr)
{
	*way = (struct way){
		.dev = dev,
		.address = *addr,
		.hop = route_lookup(host_rtnl(), addr, NULL, vrf_towards(dev, addr)),
		.detour.way = MPNIC_WAY_OUTSIDE,
	};
}

/* The module leaves such packets alone, since they speak of the link itself. */
bool way_is_barred(const struct mpnic_addr *addr, const char *ifname, char sysctl[WAY_SYSCTL_MAX])
{
	if (addr->len == 4) {
		snprintf(sysctl, WAY_SYSCTL_MAX, "net.ipv4.ip_default_ttl");
		return host_number("/proc/sys/net/ipv4/ip_default_ttl") == UINT8_MAX;
	}
	snprintf(sysctl, WAY_SYSCTL_MAX, "net/ipv6/conf/%s/hop_limit", ifname);
	return host_number("/proc/sys/%s", sysctl) == UINT8_MAX;
}

static bool is_by_device(struct devices all, const struct next_hop *hop)
{
	for_each_device(dev, all) {
		if (!dev->moved && hop->oif == dev->ifindex)
			return true;
	}
	return false;
}

bool way_inside(struct devices all, const struct mpnic_addr *addr, struct way *way)
{
	uint64_t end = monotonic_ms() + SEARCH_MS;
	const struct link *link;

	for_each_device(dev, all) {
		if (!networks_find(dev->networks, dev->n_networks, addr) || !device_ports_here(dev))
			continue;
		begin(way, dev, addr);
		if (is_by_device(all, &way->hop))
			break;
		link = links_find(host_links(), way->hop.oif);
		way->barred = link && way_is_barred(addr, link->name, way->sysctl);
		if (way->barred)
			return true;
		for (;;) {
			or_die(mpnic_detour_get(client(), dev->id, addr, &way->hop.source,
						way->hop.oif, &way->detour),
			       "cannot ask %s for the way", dev->ifname);
			if (monotonic_ms() >= end || (way->detour.way != MPNIC_WAY_UNCLAIMED &&
						      way->detour.way != MPNIC_WAY_UNREACHABLE))
				return true;
			sleep_ms(POLL_MS);
		}
	}
	way->dev = NULL;
	return false;
}

bool way_outside(struct devices all, const struct mpnic_addr *addr, struct way *way)
{
	for_each_device(dev, all) {
		if (!dev->n_networks || !device_ports_here(dev))
			continue;
		begin(way, dev, addr);
		if (way->hop.oif && !is_by_device(all, &way->hop))
			return true;
	}
	way->dev = NULL;
	return false;
}

static void add_cause(const struct way *way, const char *peer, const char *link, char *buf,
		      size_t size)
{
	const struct mpnic_dev *dev = way->dev;
	const struct prefix *network = networks_find(dev->networks, dev->n_networks, &way->address);
	char text[PREFIX_STRLEN], source[MPNIC_ADDR_STRLEN];

	if (way->barred) {
		str_append(buf, size, "%s is 255, which marks packets that belong on their link",
			   way->sysctl);
		return;
	}
	switch (way->detour.way) {
	case MPNIC_WAY_OUTSIDE:
		str_append(buf, size, "it is outside Accelerate=");
		networks_format(dev->networks, dev->n_networks, buf, size);
		break;
	case MPNIC_WAY_ROUTER:
		str_append(buf, size, "it is a router of the planes, which is left out");
		break;
	case MPNIC_WAY_DEVICE_DOWN:
		str_append(buf, size, "%s is %s", dev->ifname,
			   dev->moved ? "in a container" : "down");
		break;
	case MPNIC_WAY_NO_SOURCE:
		str_append(buf, size, "its source, %s, is not an address of %s in %s",
			   way->hop.source.len ? mpnic_addr_format(&way->hop.source, source) :
						 "none", link, prefix_format(network, text));
		break;
	case MPNIC_WAY_UNCLAIMED:
		str_append(buf, size,
			   "no peer claims it. That host does not run mpnic, lacks Accelerate=%s, or cannot be heard on the planes; for the last, run: mpctl doctor. MACsec, rp_filter or an address in two VRFs, at either end, can also bar it",
			   prefix_format(network, text));
		break;
	case MPNIC_WAY_PEER_NETWORK:
		str_append(buf, size, "the Accelerate= of %s does not hold this host's address, %s",
			   peer, mpnic_addr_format(&way->hop.source, text));
		break;
	case MPNIC_WAY_UNREACHABLE:
		str_append(buf, size, "%s claims it, but cannot be reached over the planes", peer);
		break;
	case MPNIC_WAY_CONTESTED:
		str_append(buf, size, "both %s and another peer have that address", peer);
		break;
	default:
		str_append(buf, size, "of a cause that this mpctl does not know");
	}
}

const char *way_name(const struct way *way)
{
	if (!way->dev)
		return NULL;
	return way->barred ? "hop-limit" : mpnic_way_name(way->detour.way);
}

void way_describe(const struct way *way, const char *peer, char *buf, size_t size)
{
	const struct link *link = links_find(host_links(), way->hop.oif);
	char text[MPNIC_ADDR_STRLEN];

	mpnic_addr_format(&way->address, text);
	if (way->hop.err) {
		snprintf(buf, size, "This host has no route to %s, and mpnic adds none.", text);
	} else if (!link) {
		snprintf(buf, size, "Traffic to %s does not leave this host.", text);
	} else if (way->detour.way == MPNIC_WAY_ACCELERATED) {
		snprintf(buf, size,
			 "Traffic to %s is accelerated: it takes the planes to %s, and not the old way through %s.",
			 text, peer, link->name);
	} else {
		snprintf(buf, size, "Traffic to %s goes the old way, through %s, because ", text,
			 link->name);
		add_cause(way, peer, link->name, buf, size);
		str_append(buf, size, ".");
	}
}
