// SPDX-License-Identifier: GPL-2.0
/* Tells a plane's own routes from the others that share its cable. */
#include <stdlib.h>
#include <linux/rtnetlink.h>

#include "lib/config/config.h"
#include "lib/config/networks.h"
#include "lib/netlink/names.h"
#include "mpctl/change/routes.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"

#define ROUTES_NAMED	4
/* As the kernel's MAX_NEST_DEV. */
#define MAX_DEPTH	8

struct search {
	const struct mpnic_dev *dev;
	const struct mpnic_plane *plane;
	const struct link *cable;
	struct route *routes;
	size_t n_routes;
	struct mpnic_addr *ends;	/* the plane's addresses, here and at peers */
	size_t n_ends;
};

static const struct link *lowest(uint32_t ifindex)
{
	const struct link *link = links_find(host_links(), ifindex);

	for (int depth = 0; link && link->parent && depth < MAX_DEPTH; depth++)
		link = links_find(host_links(), link->parent);
	return link;
}

/* A VLAN on the port's NIC, the bond or bridge that this is in, or a VLAN on that. */
static bool uses_cable(const struct search *s, uint32_t ifindex)
{
	const struct link *link = lowest(ifindex), *upper = s->cable;

	for (int depth = 0; link && upper && depth < MAX_DEPTH; depth++) {
		if (link == upper)
			return !link_is_vrf(link);
		upper = links_find(host_links(), upper->master);
	}
	return false;
}

static int add_route(const struct route *route, void *arg)
{
	struct search *s = arg;

	if (addr_is_link_local(&route->to.addr) || !uses_cable(s, route->oif))
		return 0;
	s->routes = grow(s->routes, s->n_routes, sizeof(*s->routes));
	s->routes[s->n_routes++] = *route;
	return 0;
}

static void add_end(struct search *s, const struct mpnic_addr *addr)
{
	s->ends = grow(s->ends, s->n_ends, sizeof(*s->ends));
	s->ends[s->n_ends++] = *addr;
}

static int add_peer(const struct mpnic_peer *peer, void *arg)
{
	struct search *s = arg;

	if (peer->path_mask & BIT(s->plane->index))
		add_end(s, &peer->paths[s->plane->index].address);
	return 0;
}

/* Hosts without mpnic may be behind it too. */
static bool is_shared(const struct mpnic_dev *dev, const struct route *route)
{
	for (unsigned int i = 0; i < dev->n_networks; i++)
		if (prefix_has(&route->to, &dev->networks[i].addr) ||
		    prefix_has(&dev->networks[i], &route->to.addr))
			return route->table == RT_TABLE_MAIN;
	return !route->to.len && route->table == RT_TABLE_MAIN;
}

static bool leads_to_plane(const struct search *s, const struct route *route)
{
	for (size_t i = 0; route->oif == s->plane->port && i < s->n_ends; i++)
		if (prefix_has(&route->to, &s->ends[i]))
			return true;
	return false;
}

/* A routing daemon has a route for each host of the plane, and not all are peers yet. */
static bool is_learned(const struct route *route)
{
	return route->protocol > RTPROT_STATIC && route->protocol != RTPROT_DHCP &&
	       route->protocol != RTPROT_RA;
}

static void warn(const struct search *s)
{
	char named[ROUTES_NAMED * (PREFIX_STRLEN + IF_NAMESIZE + 8)] = "", text[PREFIX_STRLEN];
	const struct route *end = s->routes + s->n_routes;
	bool plane_length[128 + 1] = {};
	unsigned int count = 0;

	for (const struct route *r = s->routes; r < end; r++)
		if (is_learned(r) && !plane_length[r->to.len])
			plane_length[r->to.len] = leads_to_plane(s, r);
	for (const struct route *r = s->routes; r < end; r++) {
		if (!is_shared(s->dev, r) &&
		    ((is_learned(r) && plane_length[r->to.len] && r->oif == s->plane->port) ||
		     leads_to_plane(s, r)))
			continue;
		if (count++ < ROUTES_NAMED)
			str_append(named, sizeof(named), "%s%s dev %s", count > 1 ? ", " : "",
				   r->to.len ? prefix_format(&r->to, text) : "default",
				   links_find(host_links(), r->oif)->name);
	}
	if (count > ROUTES_NAMED)
		str_append(named, sizeof(named), " and %u more", count - ROUTES_NAMED);
	if (count)
		warning("other routes still use %s, and a drain does not move them: %s",
			s->cable->name, named);
}

void routes_warn_staying(const struct mpnic_dev *dev, const struct mpnic_plane *plane)
{
	struct search s = { .dev = dev, .plane = plane, .cable = lowest(plane->port) };

	routes_walk(host_rtnl(), add_route, &s);
	if (s.n_routes) {
		for (unsigned int i = 0; i < plane->n_addresses; i++)
			add_end(&s, &plane->addresses[i]);
		peers_walk(dev, add_peer, &s);
		warn(&s);
	}
	free(s.routes);
	free(s.ends);
}
