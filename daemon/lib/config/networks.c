// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/param.h>

#include "lib/config/config.h"
#include "lib/config/networks.h"
#include "lib/netlink/routes.h"

/* Not 0/8, loopback, multicast or link-local. */
static bool is_for_hosts(const struct mpnic_addr *addr)
{
	uint8_t first = addr->bytes[0];

	if (addr->len == 4)
		return first && first != 127 && first < 224;
	return first && first != 0xff && !addr_is_link_local(addr);
}

/* A prefix of fewer than 8 bits may end in loopback or multicast. */
static bool is_all_for_hosts(struct prefix network)
{
	if (!is_for_hosts(&network.addr))
		return false;
	network.addr.bytes[0] |= 0xff >> MIN(network.len, 8);
	return is_for_hosts(&network.addr);
}

bool networks_add(struct prefix *list, unsigned int *count, const char *text,
		  char fault[NETWORK_FAULT_MAX])
{
	struct prefix typed, network;
	char buf[PREFIX_STRLEN];

	*fault = '\0';
	if (!prefix_parse(text, &typed) || !is_all_for_hosts(prefix_network(&typed))) {
		str_append(fault, NETWORK_FAULT_MAX,
			   "takes a unicast network with its prefix length, such as 10.0.0.0/16, not \"%.80s\"",
			   text);
		return false;
	}
	if (typed.len == 8 * typed.addr.len) {
		str_append(fault, NETWORK_FAULT_MAX,
			   "takes a network that holds this host and its peers, and %.80s is a single address",
			   text);
		return false;
	}
	network = prefix_network(&typed);
	if (!mpnic_addr_equal(&network.addr, &typed.addr)) {
		str_append(fault, NETWORK_FAULT_MAX,
			   "takes a network, and %.80s has host bits set; did you mean %s?", text,
			   prefix_format(&network, buf));
		return false;
	}
	for (const struct prefix *other = list; other < list + *count; other++) {
		if (!prefix_has(other, &network.addr) && !prefix_has(&network, &other->addr))
			continue;
		if (other->len == network.len)
			return true;
		str_append(fault, NETWORK_FAULT_MAX,
			   "has %.80s and %s, which overlap; keep one of them", text,
			   prefix_format(other, buf));
		return false;
	}
	if (*count == MPNIC_MAX_NETWORKS) {
		str_append(fault, NETWORK_FAULT_MAX, "takes at most %u networks",
			   MPNIC_MAX_NETWORKS);
		return false;
	}
	list[(*count)++] = network;
	return true;
}

const struct prefix *networks_find(const struct prefix *list, unsigned int count,
				   const struct mpnic_addr *addr)
{
	for (unsigned int i = 0; i < count; i++)
		if (prefix_has(&list[i], addr))
			return &list[i];
	return NULL;
}

void networks_format(const struct prefix *list, unsigned int count, char *buf, size_t size)
{
	char text[PREFIX_STRLEN];

	for (unsigned int i = 0; i < count; i++)
		str_append(buf, size, "%s%s", i ? " " : "", prefix_format(&list[i], text));
}

struct router_search {
	const struct mpnic_dev *dev;
	struct mpnic_acceleration *plan;
};

static int note_router(const struct route *route, void *arg)
{
	const struct router_search *s = arg;
	struct mpnic_acceleration *plan = s->plan;
	bool by_port = false;

	for_each_plane(i, s->dev->plane_mask)
		by_port |= s->dev->planes[i].port == route->oif;
	if (!by_port || !networks_find(plan->networks, plan->n_networks, &route->gateway) ||
	    !is_for_hosts(&route->gateway))
		return 0;
	for (unsigned int i = 0; i < plan->n_routers; i++)
		if (mpnic_addr_equal(&plan->routers[i], &route->gateway))
			return 0;
	if (plan->n_routers == MPNIC_MAX_ROUTERS)
		return -E2BIG;
	plan->routers[plan->n_routers++] = route->gateway;
	return 0;
}

int networks_plan(struct rtnl *r, const struct mpnic_dev *dev, const struct prefix *list,
		  unsigned int count, struct mpnic_acceleration *plan)
{
	memset(plan, 0, sizeof(*plan));
	plan->n_networks = count;
	memcpy(plan->networks, list, count * sizeof(*list));
	return count ? routes_walk(r, note_router, &(struct router_search){ dev, plan }) : 0;
}

const char *networks_plan_error(int err)
{
	_Static_assert(MPNIC_MAX_ROUTERS == 128, "the text below");
	return err == -E2BIG ? "the accelerated networks hold more than 128 routers of the planes" :
			       strerror(-err);
}
