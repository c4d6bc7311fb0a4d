// SPDX-License-Identifier: GPL-2.0
/* Whether the host's routes and rules lead a plane's packets out of its port, and let them in. */
#include <linux/rtnetlink.h>
#include <sys/param.h>

#include "lib/config/ports.h"
#include "lib/netlink/names.h"
#include "mpctl/cli/host.h"
#include "mpctl/doctor/doctor.h"

#define RP_FILTER_STRICT	1

static const char *ip_rule(const struct mpnic_addr *addr)
{
	return addr->len == 16 ? "ip -6 rule" : "ip rule";
}

/* NULL unless the port is in one. Its table needs no rule of its own. */
static const struct link *vrf_of(const struct mpnic_plane *p)
{
	const struct link *link = links_find(host_links(), p->port);

	link = link ? links_find(host_links(), link->master) : NULL;
	return link && link_is_vrf(link) ? link : NULL;
}

static void report_rule(const struct exam *e, const struct mpnic_plane *p,
			const struct mpnic_addr *own, uint32_t table)
{
	char text[MPNIC_ADDR_STRLEN];

	mpnic_addr_format(own, text);
	finding_fix(finding_add(e->findings, "rule", SEVERITY_ERROR, e->dev, p,
				"the routes of port %s are in table %u, and no ip rule leads its address %s there",
				p->port_name, table, text),
		    "%s add from %s lookup %u", ip_rule(own), text, table);
}

/* Reports a table that has routes through the port, and that no rule names. */
static bool examine_tables(const struct exam *e, const struct mpnic_plane *p,
			   const struct mpnic_addr *own)
{
	uint32_t table = route_table_through(host_rtnl(), addr_family(own), p->port, NULL);

	if (!table || table == RT_TABLE_MAIN || vrf_of(p) ||
	    rule_names_table(host_rtnl(), addr_family(own), table))
		return false;
	report_rule(e, p, own, table);
	return true;
}

static void examine_unrouted(const struct exam *e, const struct mpnic_plane *p,
			     const struct mpnic_addr *to)
{
	uint32_t table = route_table_through(host_rtnl(), addr_family(to), p->port, to);
	const struct mpnic_addr *own = port_address_for(p, to);
	const struct link *vrf = vrf_of(p);
	char text[MPNIC_ADDR_STRLEN];

	if (table && own && !vrf)
		return report_rule(e, p, own, table);
	finding_fix(finding_add(e->findings, "route", SEVERITY_ERROR, e->dev, p,
				"no route leads to the peer at %s through port %s",
				mpnic_addr_format(to, text), p->port_name),
		    "ip route add NETWORK/LENGTH via ROUTER dev %s%s%s", p->port_name,
		    vrf ? " vrf " : "", vrf ? vrf->name : "");
}

static void examine_rp_filter(const struct exam *e, const struct mpnic_plane *p,
			      const struct mpnic_addr *own)
{
	long mode = MAX(host_number("/proc/sys/net/ipv4/conf/%s/rp_filter", p->port_name),
			host_number("/proc/sys/net/ipv4/conf/all/rp_filter"));
	struct mpnic_addr from = e->planes[p->index].victim_at;
	char text[MPNIC_ADDR_STRLEN];
	const struct link *other, *vrf = vrf_of(p);

	/* While no peer is known, the port's nearest neighbour stands in. */
	if (!from.len) {
		from = *own;
		from.bytes[3] ^= 1;
	}
	if (mode != RP_FILTER_STRICT || from.len != 4)
		return;
	/* The filter takes any of a route's next hops. */
	if (route_has_hop(host_rtnl(), &from, own, vrf ? vrf->ifindex : 0, p->port))
		return;
	other = links_find(host_links(),
			   route_lookup(host_rtnl(), &from, own, vrf ? vrf->ifindex : 0).oif);
	if (!other || other->ifindex == p->port || examine_tables(e, p, own))
		return;
	finding_fix(finding_add(e->findings, "rp_filter", SEVERITY_ERROR, e->dev, p,
				"strict rp_filter drops what %s sends to port %s, since the route back prefers %s",
				mpnic_addr_format(&from, text), p->port_name, other->name),
		    "sysctl -w net/ipv4/conf/%s/rp_filter=2", p->port_name);
}

/* Those who reorder the rules, as for a VRF, must put this one back. */
static bool examine_local(const struct exam *e, const struct mpnic_plane *p,
			  const struct mpnic_addr *own)
{
	if (rule_names_table(host_rtnl(), addr_family(own), RT_TABLE_LOCAL))
		return false;
	/* Every plane has the same fix, and a second rule would be refused. */
	finding_fix(finding_add(e->findings, "rule", SEVERITY_ERROR, e->dev, p,
				"no ip rule leads to the local table, so the host does not accept packets for port %s",
				p->port_name),
		    "%s show table local | grep -q . || %s add pref 0 lookup local", ip_rule(own),
		    ip_rule(own));
	return true;
}

/* No router passes on what comes from a link-local address. */
static bool examine_unnumbered(const struct exam *e, const struct mpnic_plane *p)
{
	const struct link *vrf = vrf_of(p);

	if (p->n_addresses != 1 || !addr_is_link_local(p->addresses) ||
	    link_count_routes(host_rtnl(), AF_UNSPEC, p->port) <= 0)
		return false;
	finding_fix(finding_add(e->findings, "address", SEVERITY_ERROR, e->dev, p,
				"port %s leads to a router, and neither it nor %s has an address to send from",
				p->port_name, vrf ? vrf->name : "lo"),
		    "ip addr add ADDRESS dev %s", vrf ? vrf->name : "lo");
	return true;
}

/* On a switched plane, an address of lo hides that the port has none. */
static bool examine_borrowed(const struct exam *e, const struct mpnic_plane *p)
{
	const struct link_address *lent = port_borrowed_address(host_links(), p, 4);

	if (p->n_addresses != 1 || !lent ||
	    route_table_through(host_rtnl(), AF_INET, p->port, NULL))
		return false;
	finding_fix(finding_add(e->findings, "address", SEVERITY_ERROR, e->dev, p,
				"port %s has no address of its own, not even of IPv6, and no route",
				p->port_name),
		    "sysctl -w net/ipv6/conf/%s/disable_ipv6=0, or: ip addr add ADDRESS/LENGTH dev %s",
		    p->port_name, p->port_name);
	return true;
}

void routing_examine(const struct exam *e, const struct mpnic_plane *p)
{
	const struct plane_exam *seen = &e->planes[p->index];

	if (examine_borrowed(e, p))
		return;
	if (seen->unrouted_to.len)
		return examine_unrouted(e, p, &seen->unrouted_to);
	if (seen->suffers && !e->answered && examine_unnumbered(e, p))
		return;
	for (unsigned int i = 0; seen->suffers && i < p->n_addresses; i++) {
		const struct mpnic_addr *own = &p->addresses[i];

		if (seen->victim_at.len && own != port_address_for(p, &seen->victim_at))
			continue;
		if (examine_local(e, p, own))
			return;
		if (!seen->victim_at.len && !addr_is_link_local(own) && examine_tables(e, p, own))
			return;
		if (own->len == 4)
			examine_rp_filter(e, p, own);
	}
}
