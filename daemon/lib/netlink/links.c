// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <net/if.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/route.h>
#include <netlink/route/rtnl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "lib/netlink/links.h"

#define DRAIN_MAX	4096

/*
 * Events only say that a snapshot is due, so losing some does no harm. Routes
 * are not followed at all: a host that runs BGP changes them by the thousand.
 */
struct rtnl {
	struct nl_sock *requests;
	struct nl_sock *events;
};

static int to_errno(int err)
{
	switch (-err) {
	case NLE_NOMEM:
		return -ENOMEM;
	case NLE_EXIST:
		return -EEXIST;
	case NLE_PERM:
		return -EPERM;
	case NLE_NOACCESS:
		return -EACCES;
	case NLE_NODEV:
	case NLE_OBJ_NOTFOUND:
		return -ENODEV;
	case NLE_NOADDR:
		return -EADDRNOTAVAIL;
	case NLE_INVAL:
	case NLE_RANGE:
		return -EINVAL;
	case NLE_DUMP_INTR:
		return -EAGAIN;
	default:
		return err < 0 ? -EIO : 0;
	}
}

struct rtnl *rtnl_open(void)
{
	struct rtnl *r = calloc(1, sizeof(*r));

	if (!r)
		return NULL;
	r->requests = nl_socket_alloc();
	r->events = nl_socket_alloc();
	if (r->requests && r->events && !nl_connect(r->requests, NETLINK_ROUTE) &&
	    !nl_connect(r->events, NETLINK_ROUTE) &&
	    !nl_socket_add_memberships(r->events, RTNLGRP_LINK, RTNLGRP_IPV4_IFADDR,
				       RTNLGRP_IPV6_IFADDR, 0))
		return r;
	rtnl_close(r);
	return NULL;
}

void rtnl_close(struct rtnl *r)
{
	if (!r)
		return;
	nl_socket_free(r->requests);
	nl_socket_free(r->events);
	free(r);
}

int rtnl_fd(const struct rtnl *r)
{
	return nl_socket_get_fd(r->events);
}

int rtnl_drain(struct rtnl *r)
{
	int result = 0;

	for (int i = 0; i < DRAIN_MAX; i++) {
		if (recv(rtnl_fd(r), NULL, 0, MSG_DONTWAIT) >= 0)
			continue;
		if (errno != ENOBUFS)
			break;
		result = -ENOBUFS;
	}
	return result;
}

static bool is_stacked(struct rtnl_link *link)
{
	static const char *const kinds[] = {
		"bond", "bridge", "ipvlan", "ipvtap", "macsec", "macvlan", "macvtap",
		MPNIC_FAMILY_NAME, "team", "vlan", "vrf",
	};
	const char *kind = rtnl_link_get_type(link);

	for (size_t i = 0; kind && i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kind, kinds[i]))
			return true;
	return rtnl_link_get_flags(link) & IFF_LOOPBACK;
}

/* Ethtool's netlink family has no such call, and sysfs may be another namespace's. */
static void read_bus(struct rtnl *r, struct link *link)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq req = { .ifr_data = (void *)&info };

	str_copy(req.ifr_name, link->name, sizeof(req.ifr_name));
	if (!ioctl(nl_socket_get_fd(r->requests), SIOCETHTOOL, &req))
		str_copy(link->bus, info.bus_info, sizeof(link->bus));
}

static void add_link(struct nl_object *object, void *arg)
{
	struct rtnl_link *from = (struct rtnl_link *)object;
	struct links *links = arg;
	struct link *link = &links->all[links->count++];

	link->ifindex = rtnl_link_get_ifindex(from);
	str_copy(link->name, rtnl_link_get_name(from) ?: "", sizeof(link->name));
	if (rtnl_link_get_addr(from) && nl_addr_get_len(rtnl_link_get_addr(from)) == 6)
		nl_addr2str(rtnl_link_get_addr(from), link->mac, sizeof(link->mac));
	link->stacked = is_stacked(from);
	link->mtu = rtnl_link_get_mtu(from);
	rtnl_link_get_carrier_changes(from, &link->carrier_changes);
}

static void add_address(struct nl_object *object, void *arg)
{
	struct rtnl_addr *from = (struct rtnl_addr *)object;
	struct nl_addr *local = rtnl_addr_get_local(from);
	unsigned int len = local ? nl_addr_get_len(local) : 0;
	struct links *links = arg;
	struct link_address *a = &links->addresses[links->n_addresses];

	if ((len != 4 && len != 16) || rtnl_addr_get_scope(from) != RT_SCOPE_UNIVERSE ||
	    (len == 16 && (rtnl_addr_get_flags(from) & IFA_F_TEMPORARY)))
		return;
	a->ifindex = rtnl_addr_get_ifindex(from);
	a->tentative = rtnl_addr_get_flags(from) & IFA_F_TENTATIVE;
	a->prefix.len = rtnl_addr_get_prefixlen(from);
	a->prefix.addr.len = len;
	memcpy(a->prefix.addr.bytes, nl_addr_get_binary_addr(local), len);
	links->n_addresses++;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct link *)a)->name, ((const struct link *)b)->name);
}

static int convert(struct nl_cache *link_cache, struct nl_cache *addr_cache, struct links *links)
{
	struct links fresh = {
		.all = calloc(nl_cache_nitems(link_cache) + 1, sizeof(*fresh.all)),
		.addresses = calloc(nl_cache_nitems(addr_cache) + 1, sizeof(*fresh.addresses)),
	};

	if (!fresh.all || !fresh.addresses) {
		links_free(&fresh);
		return -ENOMEM;
	}
	nl_cache_foreach(link_cache, add_link, &fresh);
	nl_cache_foreach(addr_cache, add_address, &fresh);
	qsort(fresh.all, fresh.count, sizeof(*fresh.all), by_name);
	links_free(links);
	*links = fresh;
	return 0;
}

int links_refresh(struct rtnl *r, struct links *links, bool with_bus)
{
	struct nl_cache *link_cache = NULL, *addr_cache = NULL;
	int err = rtnl_link_alloc_cache(r->requests, AF_UNSPEC, &link_cache) ?:
		  rtnl_addr_alloc_cache(r->requests, &addr_cache);

	err = err ? to_errno(err) : convert(link_cache, addr_cache, links);
	nl_cache_free(link_cache);
	nl_cache_free(addr_cache);
	for (size_t i = 0; !err && with_bus && i < links->count; i++)
		if (!links->all[i].stacked)
			read_bus(r, &links->all[i]);
	return err;
}

void links_free(struct links *links)
{
	free(links->all);
	free(links->addresses);
	*links = (struct links){};
}

static int change_link(struct rtnl *r, uint32_t ifindex, uint32_t mtu, unsigned int flags)
{
	struct rtnl_link *which = rtnl_link_alloc(), *change = rtnl_link_alloc();
	int err = -NLE_NOMEM;

	if (which && change) {
		rtnl_link_set_ifindex(which, ifindex);
		if (mtu)
			rtnl_link_set_mtu(change, mtu);
		if (flags)
			rtnl_link_set_flags(change, flags);
		err = rtnl_link_change(r->requests, which, change, 0);
	}
	rtnl_link_put(which);
	rtnl_link_put(change);
	return to_errno(err);
}

int link_set_mtu(struct rtnl *r, uint32_t ifindex, uint32_t mtu)
{
	return change_link(r, ifindex, mtu, 0);
}

int link_set_up(struct rtnl *r, uint32_t ifindex)
{
	return change_link(r, ifindex, 0, IFF_UP);
}

int link_set_address(struct rtnl *r, uint32_t ifindex, const struct prefix *prefix, bool present)
{
	struct nl_addr *local = nl_addr_build(prefix->addr.len == 4 ? AF_INET : AF_INET6,
					      prefix->addr.bytes, prefix->addr.len);
	struct rtnl_addr *addr = rtnl_addr_alloc();
	int err = -NLE_NOMEM;

	if (local && addr) {
		nl_addr_set_prefixlen(local, prefix->len);
		rtnl_addr_set_ifindex(addr, ifindex);
		rtnl_addr_set_local(addr, local);
		err = present ? rtnl_addr_add(r->requests, addr, 0) :
				rtnl_addr_delete(r->requests, addr, 0);
	}
	rtnl_addr_put(addr);
	nl_addr_put(local);
	return err == (present ? -NLE_EXIST : -NLE_NOADDR) ? 0 : to_errno(err);
}

int link_crc_errors(struct rtnl *r, uint32_t ifindex, uint64_t *errors)
{
	struct rtnl_link *link;
	int err = rtnl_link_get_kernel(r->requests, ifindex, NULL, &link);

	if (err)
		return to_errno(err);
	*errors = rtnl_link_get_stat(link, RTNL_LINK_RX_CRC_ERR);
	rtnl_link_put(link);
	return 0;
}

struct route_count {
	int ifindex;
	int routes;
};

static void count_nexthop(struct rtnl_nexthop *hop, void *arg)
{
	struct route_count *count = arg;

	if (rtnl_route_nh_get_ifindex(hop) == count->ifindex &&
	    (rtnl_route_nh_get_gateway(hop) || rtnl_route_nh_get_via(hop)))
		count->routes++;
}

static int count_route(struct nl_msg *msg, void *arg)
{
	struct rtnl_route *route;

	if (!rtnl_route_parse(nlmsg_hdr(msg), &route)) {
		rtnl_route_foreach_nexthop(route, count_nexthop, arg);
		rtnl_route_put(route);
	}
	return NL_OK;
}

/* Without a cache, since the table may be large. */
int link_count_routes(struct rtnl *r, uint32_t ifindex)
{
	struct route_count count = { ifindex, 0 };
	struct nl_cb *cb = nl_cb_alloc(NL_CB_DEFAULT);
	int err;

	if (!cb)
		return -ENOMEM;
	nl_cb_set(cb, NL_CB_VALID, NL_CB_CUSTOM, count_route, &count);
	err = nl_rtgen_request(r->requests, RTM_GETROUTE, AF_UNSPEC, NLM_F_DUMP);
	if (err >= 0)
		err = nl_recvmsgs(r->requests, cb);
	nl_cb_put(cb);
	return err < 0 ? to_errno(err) : count.routes;
}
