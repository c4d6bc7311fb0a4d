// SPDX-License-Identifier: GPL-2.0
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <string.h>

#include "lib/netlink/netlink.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/rtnl.h"

static int read_route(const struct nlmsghdr *msg, void *arg)
{
	const struct rtmsg *rtm = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attr;
	struct route *route = arg;

	if (rtm->rtm_type != RTN_UNICAST)
		return 0;
	mnl_attr_for_each(attr, msg, sizeof(*rtm)) {
		uint16_t type = mnl_attr_get_type(attr);

		if (type == RTA_OIF)
			route->oif = mnl_attr_get_u32(attr);
		route->gateway |= type == RTA_GATEWAY || type == RTA_VIA;
	}
	return 0;
}

struct route rtnl_route(const struct mpnic_addr *to)
{
	struct nlmsghdr *req = netlink_rtnl_start(client(), RTM_GETROUTE, 0);
	struct rtmsg *rtm = mnl_nlmsg_put_extra_header(req, sizeof(*rtm));
	struct route route = {};

	rtm->rtm_family = addr_family(to);
	rtm->rtm_dst_len = 8 * to->len;
	mnl_attr_put(req, RTA_DST, to->len, to->bytes);
	netlink_rtnl_talk(client(), read_route, &route);
	return route;
}

static int read_neighbour(const struct nlmsghdr *msg, void *arg)
{
	struct mpnic_node *mac = arg;
	const struct nlattr *attr;

	mnl_attr_for_each(attr, msg, sizeof(struct ndmsg)) {
		if (mnl_attr_get_type(attr) == NDA_LLADDR &&
		    mnl_attr_get_payload_len(attr) == sizeof(mac->bytes)) {
			memcpy(mac->bytes, mnl_attr_get_payload(attr), sizeof(mac->bytes));
			return 1;
		}
	}
	return 0;
}

bool rtnl_neighbour(uint32_t ifindex, const struct mpnic_addr *addr, struct mpnic_node *mac)
{
	struct nlmsghdr *req = netlink_rtnl_start(client(), RTM_GETNEIGH, 0);
	struct ndmsg *ndm = mnl_nlmsg_put_extra_header(req, sizeof(*ndm));

	ndm->ndm_family = addr_family(addr);
	ndm->ndm_ifindex = (int)ifindex;
	mnl_attr_put(req, NDA_DST, addr->len, addr->bytes);
	return netlink_rtnl_talk(client(), read_neighbour, mac) > 0;
}

static int read_table(const struct nlmsghdr *msg, void *arg)
{
	struct neighbour_table *table = arg;
	const struct nlattr *attr;

	mnl_attr_for_each(attr, msg, sizeof(struct ndtmsg)) {
		const struct ndt_config *config = mnl_attr_get_payload(attr);

		if (mnl_attr_get_type(attr) == NDTA_THRESH3)
			table->limit = mnl_attr_get_u32(attr);
		if (mnl_attr_get_type(attr) == NDTA_CONFIG &&
		    mnl_attr_get_payload_len(attr) >= sizeof(*config))
			table->entries = config->ndtc_entries;
	}
	return 0;
}

struct neighbour_table rtnl_neighbour_table(int family)
{
	struct nlmsghdr *req = netlink_rtnl_start(client(), RTM_GETNEIGHTBL, NLM_F_DUMP);
	struct ndtmsg *ndtm = mnl_nlmsg_put_extra_header(req, sizeof(*ndtm));
	struct neighbour_table table = {};

	ndtm->ndtm_family = family;
	netlink_rtnl_talk(client(), read_table, &table);
	return table;
}
