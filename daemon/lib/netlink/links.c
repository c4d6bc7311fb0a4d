// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <net/if.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <netlink/msg.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "lib/netlink/links.h"
#include "lib/util/util.h"

static struct nl_msg *link_request(int type, int flags, uint32_t ifindex)
{
	struct ifinfomsg header = { .ifi_index = (int)ifindex };

	return rtnl_request(type, flags, &header, sizeof(header));
}

static void hold_object(struct nl_object *object, void *held)
{
	nl_object_get(object);
	*(struct nl_object **)held = object;
}

/* libnl's object for a reply, which the caller puts; or NULL. */
static void *parse(struct nl_msg *msg)
{
	struct nl_object *object = NULL;

	nl_msg_parse(msg, hold_object, &object);
	return object;
}

static bool is_stacked(const struct link *link)
{
	static const char *const kinds[] = {
		"bond", "bridge", "ipvlan", "ipvtap", "macsec", "macvlan", "macvtap",
		MPNIC_FAMILY_NAME, "team", "vlan", "vrf",
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(link->kind, kinds[i]))
			return true;
	return link->flags & IFF_LOOPBACK;
}

/* Ethtool's netlink family has no such call, and sysfs may be another namespace's. */
static void read_bus(struct rtnl *r, struct link *link)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq req = { .ifr_data = (void *)&info };

	str_copy(req.ifr_name, link->name, sizeof(req.ifr_name));
	if (!ioctl(rtnl_fd(r), SIOCETHTOOL, &req))
		str_copy(link->bus, info.bus_info, sizeof(link->bus));
}

/* libnl does not parse these. */
static int read_altnames(struct nl_msg *msg, struct link *link)
{
	struct nlattr *list = nlmsg_find_attr(nlmsg_hdr(msg), sizeof(struct ifinfomsg),
					      IFLA_PROP_LIST), *attr;
	int left;

	if (!list)
		return 0;
	nla_for_each_nested(attr, list, left) {
		char **name;

		if (nla_type(attr) != IFLA_ALT_IFNAME)
			continue;
		name = array_push(&link->altnames, &link->n_altnames, sizeof(*name));
		if (!name)
			return -ENOMEM;
		*name = strndup(nla_data(attr), nla_len(attr));
		if (!*name)
			return -ENOMEM;
	}
	return 0;
}

static int add_link(struct nl_msg *msg, void *arg)
{
	struct links *links = arg;
	struct link *link = array_push(&links->all, &links->count, sizeof(*link));
	struct rtnl_link *from = link ? parse(msg) : NULL;

	if (!from)
		return -ENOMEM;
	link->ifindex = rtnl_link_get_ifindex(from);
	str_copy(link->name, rtnl_link_get_name(from) ?: "", sizeof(link->name));
	str_copy(link->kind, rtnl_link_get_type(from) ?: "", sizeof(link->kind));
	if (rtnl_link_get_addr(from) && nl_addr_get_len(rtnl_link_get_addr(from)) == 6)
		nl_addr2str(rtnl_link_get_addr(from), link->mac, sizeof(link->mac));
	link->flags = rtnl_link_get_flags(from);
	link->master = rtnl_link_get_master(from);
	link->stacked = is_stacked(link);
	if (link->stacked && rtnl_link_get_link_netnsid(from, &(int32_t){ 0 }))
		link->parent = rtnl_link_get_link(from);
	link->mtu = rtnl_link_get_mtu(from);
	rtnl_link_get_carrier_changes(from, &link->carrier_changes);
	rtnl_link_put(from);
	return read_altnames(msg, link);
}

static int keep_address(struct rtnl_addr *from, struct links *links)
{
	struct nl_addr *local = rtnl_addr_get_local(from);
	unsigned int len = local ? nl_addr_get_len(local) : 0, flags = rtnl_addr_get_flags(from);
	struct link_address *a;

	if ((len != 4 && len != 16) || rtnl_addr_get_scope(from) != RT_SCOPE_UNIVERSE ||
	    (len == 16 && (flags & IFA_F_TEMPORARY)))
		return 0;
	a = array_push(&links->addresses, &links->n_addresses, sizeof(*a));
	if (!a)
		return -ENOMEM;
	a->ifindex = rtnl_addr_get_ifindex(from);
	a->tentative = flags & IFA_F_TENTATIVE;
	a->dadfailed = flags & IFA_F_DADFAILED;
	a->prefix.len = rtnl_addr_get_prefixlen(from);
	a->prefix.addr.len = len;
	memcpy(a->prefix.addr.bytes, nl_addr_get_binary_addr(local), len);
	return 0;
}

static int add_address(struct nl_msg *msg, void *links)
{
	struct rtnl_addr *from = parse(msg);
	int err = from ? keep_address(from, links) : -ENOMEM;

	rtnl_addr_put(from);
	return err;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct link *)a)->name, ((const struct link *)b)->name);
}

int links_refresh(struct rtnl *r, struct links *links, bool with_bus)
{
	struct nl_msg *req = link_request(RTM_GETLINK, NLM_F_DUMP, 0);
	struct ifaddrmsg any = {};
	struct links fresh = {};
	int err;

	/* Only with a mask does the kernel make room for a link with many altnames. */
	if (req)
		nla_put_u32(req, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	err = rtnl_talk(r, req, add_link, &fresh) ?:
	      rtnl_talk(r, rtnl_request(RTM_GETADDR, NLM_F_DUMP, &any, sizeof(any)), add_address,
			&fresh);
	if (err) {
		links_free(&fresh);
		return err;
	}
	qsort(fresh.all, fresh.count, sizeof(*fresh.all), by_name);
	for (size_t i = 0; with_bus && i < fresh.count; i++)
		if (!fresh.all[i].stacked)
			read_bus(r, &fresh.all[i]);
	links_free(links);
	*links = fresh;
	return 0;
}

void links_free(struct links *links)
{
	for (size_t i = 0; i < links->count; i++) {
		for (size_t n = 0; n < links->all[i].n_altnames; n++)
			free(links->all[i].altnames[n]);
		free(links->all[i].altnames);
	}
	free(links->all);
	free(links->addresses);
	*links = (struct links){};
}

const struct link *links_find(const struct links *links, uint32_t ifindex)
{
	for (size_t i = 0; i < links->count; i++)
		if (links->all[i].ifindex == ifindex)
			return &links->all[i];
	return NULL;
}

bool link_has_name(const struct link *link, const char *name)
{
	for (size_t i = 0; i < link->n_altnames; i++)
		if (!strcmp(link->altnames[i], name))
			return true;
	return !strcmp(link->name, name);
}

const struct link *links_find_name(const struct links *links, const char *name)
{
	for (size_t i = 0; i < links->count; i++)
		if (link_has_name(&links->all[i], name))
			return &links->all[i];
	return NULL;
}

int link_create(struct rtnl *r, const char *name, uint32_t mtu, const char *kind, const void *data,
		size_t len, size_t *bad_offset)
{
	struct nl_msg *req = link_request(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, 0);
	struct nlattr *info;
	size_t start;
	int err;

	*bad_offset = SIZE_MAX;
	if (!req)
		return -ENOMEM;
	nla_put_string(req, IFLA_IFNAME, name);
	if (mtu)
		nla_put_u32(req, IFLA_MTU, mtu);
	info = nla_nest_start(req, IFLA_LINKINFO);
	nla_put_string(req, IFLA_INFO_KIND, kind);
	start = nlmsg_hdr(req)->nlmsg_len + NLA_HDRLEN;
	nla_put(req, IFLA_INFO_DATA | NLA_F_NESTED, (int)len, data);
	nla_nest_end(req, info);

	err = rtnl_talk(r, req, NULL, NULL);
	if (rtnl_error_offset(r) >= start)
		*bad_offset = rtnl_error_offset(r) - start;
	return err;
}

int link_delete(struct rtnl *r, uint32_t ifindex)
{
	return rtnl_talk(r, link_request(RTM_DELLINK, 0, ifindex), NULL, NULL);
}

static int set_attribute(struct rtnl *r, uint32_t ifindex, int type, const void *value, size_t len)
{
	struct nl_msg *req = link_request(RTM_SETLINK, 0, ifindex);

	if (req)
		nla_put(req, type, (int)len, value);
	return rtnl_talk(r, req, NULL, NULL);
}

int link_rename(struct rtnl *r, uint32_t ifindex, const char *name)
{
	return set_attribute(r, ifindex, IFLA_IFNAME, name, strnlen(name, IF_NAMESIZE) + 1);
}

int link_set_mtu(struct rtnl *r, uint32_t ifindex, uint32_t mtu)
{
	return set_attribute(r, ifindex, IFLA_MTU, &mtu, sizeof(mtu));
}

int link_set_up(struct rtnl *r, uint32_t ifindex)
{
	struct ifinfomsg header = {
		.ifi_index = (int)ifindex, .ifi_flags = IFF_UP, .ifi_change = IFF_UP,
	};

	return rtnl_talk(r, rtnl_request(RTM_SETLINK, 0, &header, sizeof(header)), NULL, NULL);
}

int link_set_address(struct rtnl *r, uint32_t ifindex, const struct prefix *prefix, bool present)
{
	struct nl_addr *local = nl_addr_build(addr_family(&prefix->addr), prefix->addr.bytes,
					      prefix->addr.len);
	struct rtnl_addr *addr = rtnl_addr_alloc();
	struct nl_msg *req = NULL;
	int err;

	if (local && addr) {
		nl_addr_set_prefixlen(local, prefix->len);
		rtnl_addr_set_ifindex(addr, ifindex);
		rtnl_addr_set_local(addr, local);
		if (present)
			rtnl_addr_build_add_request(addr, 0, &req);
		else
			rtnl_addr_build_delete_request(addr, 0, &req);
	}
	rtnl_addr_put(addr);
	nl_addr_put(local);
	err = rtnl_talk(r, req, NULL, NULL);
	return err == (present ? -EEXIST : -EADDRNOTAVAIL) ? 0 : err;
}

static int read_crc_errors(struct nl_msg *msg, void *errors)
{
	struct rtnl_link *link = parse(msg);

	if (!link)
		return -ENOMEM;
	*(uint64_t *)errors = rtnl_link_get_stat(link, RTNL_LINK_RX_CRC_ERR);
	rtnl_link_put(link);
	return 0;
}

int link_crc_errors(struct rtnl *r, uint32_t ifindex, uint64_t *errors)
{
	return rtnl_talk(r, link_request(RTM_GETLINK, 0, ifindex), read_crc_errors, errors);
}
