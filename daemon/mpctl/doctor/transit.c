// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a host without switches does its part for the others. Its own probes cannot tell: they
 * need no forwarding here, and a port without routes seems rightly to lead elsewhere.
 */
#include "mpctl/cabling/wiring.h"
#include "mpctl/cli/host.h"
#include "mpctl/doctor/doctor.h"

/* The planes whose ports have an address of the family, and routes through the neighbour. */
static uint32_t routed_planes(const struct mpnic_dev *dev, const struct mpnic_addr *family)
{
	uint32_t planes = 0;

	for_each_plane(i, wiring_direct_planes(dev))
		if (port_address_for(&dev->planes[i], family) &&
		    link_count_routes(host_rtnl(), addr_family(family), dev->planes[i].port) > 0)
			planes |= BIT(i);
	return planes;
}

static void examine_forwarding(const struct exam *e, int version, uint32_t routed)
{
	/* With routes through one port alone, nothing passes through. */
	for_each_plane(i, __builtin_popcount(routed) > 1 ? routed : 0) {
		const struct mpnic_plane *p = &e->dev->planes[i];
		const char *scope = version == 4 ? p->port_name : "all";

		if (host_number("/proc/sys/net/ipv%d/conf/%s/forwarding", version, scope))
			continue;
		finding_fix(finding_add(e->findings, "forwarding", SEVERITY_WARNING, e->dev, p,
					"IPv%d forwarding is off on port %s, so what its neighbour routes through this host is dropped",
					version, p->port_name),
			    "sysctl -w net/ipv%d/conf/%s/forwarding=1", version, scope);
	}
}

void transit_examine(const struct exam *e)
{
	uint32_t ipv4 = routed_planes(e->dev, &(struct mpnic_addr){ .len = 4 });
	uint32_t ipv6 = routed_planes(e->dev, &(struct mpnic_addr){ .len = 16 });

	examine_forwarding(e, 4, ipv4);
	examine_forwarding(e, 6, ipv6);
	if (!e->forwarded || !(ipv4 | ipv6))
		return;
	for_each_plane(i, wiring_direct_planes(e->dev) & ~ipv4 & ~ipv6) {
		const struct mpnic_plane *p = &e->dev->planes[i];

		if (exam_error(e, i))
			continue;
		finding_fix(finding_add(e->findings, "route", SEVERITY_WARNING, e->dev, p,
					"port %s has no route while others have, so it carries nothing for farther hosts",
					p->port_name),
			    "at both ends of its cable, add the port to FRR's configuration; see: vtysh -c 'show ip ospf neighbor'");
	}
}
