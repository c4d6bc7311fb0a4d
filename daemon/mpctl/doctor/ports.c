// SPDX-License-Identifier: GPL-2.0
/* The state that a port must be in. mpnic never changes it, so the user is told. */
#include <sys/param.h>

#include "mpctl/cli/findings.h"
#include "mpctl/cli/host.h"

static void examine_address(const struct mpnic_dev *dev, const struct mpnic_plane *plane,
			    bool running, struct findings *all)
{
	const char *port = plane->port_name;
	long ipv6_off = host_number("/proc/sys/net/ipv6/conf/%s/disable_ipv6", port);
	bool no_link_local = host_number("/proc/sys/net/ipv6/conf/%s/addr_gen_mode", port) == 1;
	struct finding *f;

	if (plane->n_addresses)
		return;
	/* A link-local address comes by itself, with the carrier. */
	if (!ipv6_off && !no_link_local && !running)
		return;
	f = finding_add(all, "address", SEVERITY_ERROR, dev, plane,
			"port %s has no usable address%s", port,
			ipv6_off ? ", and IPv6 is off" : no_link_local ? "" : " yet");
	if (ipv6_off > 0)
		finding_fix(f,
			    "sysctl -w net/ipv6/conf/%s/disable_ipv6=0, or: ip addr add ADDRESS/LENGTH dev %s",
			    port, port);
	else if (no_link_local)
		finding_fix(f,
			    "sysctl -w net/ipv6/conf/%s/addr_gen_mode=0, or: ip addr add ADDRESS/LENGTH dev %s",
			    port, port);
	else
		finding_fix(f, "%sip addr add ADDRESS/LENGTH dev %s",
			    ipv6_off ? "" : "wait for IPv6 to confirm its link-local address, or: ",
			    port);
}

static void examine_mtu(const struct mpnic_dev *dev, const struct mpnic_plane *plane,
			struct findings *all)
{
	uint32_t largest = 0, needed = dev->mtu + MPNIC_OVERHEAD;
	struct finding *f;

	for_each_plane(i, dev->plane_mask)
		largest = MAX(largest, dev->planes[i].mtu);
	if (plane->mtu < needed) {
		f = finding_add(all, "mtu", SEVERITY_ERROR, dev, plane,
				"port %s has MTU %u, and %s needs %u", plane->port_name,
				plane->mtu, dev->ifname, needed);
		finding_fix(f, "ip link set %s mtu %u", plane->port_name, MAX(largest, needed));
	} else if (plane->mtu < largest) {
		f = finding_add(all, "mtu", SEVERITY_WARNING, dev, plane,
				"port %s has MTU %u while others have %u, which limits %s to %u",
				plane->port_name, plane->mtu, largest, dev->ifname,
				plane->mtu - MPNIC_OVERHEAD);
		finding_fix(f, "ip link set %s mtu %u && ip link set %s mtu %u", plane->port_name,
			    largest, dev->ifname, largest - MPNIC_OVERHEAD);
	}
}

/* The master takes all that arrives. A bond or team sets a port down when it lets it go. */
static bool examine_master(const struct mpnic_dev *dev, const struct mpnic_plane *plane,
			   const struct link *link, struct findings *all)
{
	const struct link *master = link ? links_find(host_links(), link->master) : NULL;
	const char *port = plane->port_name;
	struct finding *f;

	if (!master || link_is_vrf(master))
		return false;
	f = finding_add(all, "master", SEVERITY_ERROR, dev, plane,
			"port %s has been put into %s %s, which takes the packets that arrive on it",
			port, master->kind[0] ? master->kind : "device", master->name);
	if (!strcmp(master->kind, "openvswitch"))
		finding_fix(f, "ovs-vsctl del-port %s", port);
	else
		finding_fix(f, "ip link set %s nomaster && ip link set %s up", port, port);
	return true;
}

void ports_examine(const struct mpnic_dev *dev, uint32_t planes, struct findings *all)
{
	for_each_plane(i, planes) {
		const struct mpnic_plane *plane = &dev->planes[i];
		const char *port = plane->port_name;
		const struct link *link = links_find(host_links(), plane->port);
		bool up = !link || link->flags & IFF_UP;
		bool running = up && !plane->no_carrier;

		if (examine_master(dev, plane, link, all))
			continue;
		if (!up)
			finding_fix(finding_add(all, "port", SEVERITY_ERROR, dev, plane,
						"port %s is down", port),
				    "ip link set %s up", port);
		else if (!running)
			finding_fix(finding_add(all, "port", SEVERITY_ERROR, dev, plane,
						"port %s has no carrier", port),
				    "check its cable and its switch port; see: ethtool %s", port);
		examine_address(dev, plane, running, all);
		examine_mtu(dev, plane, all);
	}
}
