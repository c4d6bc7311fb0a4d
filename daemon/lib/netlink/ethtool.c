// SPDX-License-Identifier: GPL-2.0
#include <net/if.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <string.h>

#include "lib/netlink/ethtool.h"
#include "lib/netlink/netlink.h"

static const struct nlattr *find(const void *start, size_t len, uint16_t type)
{
	const struct nlattr *attr;

	mnl_attr_for_each_payload(start, len) {
		if (mnl_attr_get_type(attr) == type)
			return attr;
	}
	return NULL;
}

static const struct nlattr *find_nested(const struct nlattr *nest, uint16_t type)
{
	return nest ? find(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest), type) : NULL;
}

/* FEC counters are arrays: the total, then each lane. Empty means not counted. */
static void take(struct port_counters *counters, enum port_counter which, const struct nlattr *attr)
{
	if (!attr || mnl_attr_get_payload_len(attr) < sizeof(uint64_t))
		return;
	memcpy(&counters->values[which], mnl_attr_get_payload(attr), sizeof(uint64_t));
	counters->present |= BIT(which);
}

static void parse_mac_group(struct port_counters *counters, const struct nlattr *group)
{
	const struct nlattr *id = find_nested(group, ETHTOOL_A_STATS_GRP_ID), *attr;

	if (!id || mnl_attr_validate(id, MNL_TYPE_U32) ||
	    mnl_attr_get_u32(id) != ETHTOOL_STATS_ETH_MAC)
		return;
	mnl_attr_for_each_nested(attr, group) {
		if (mnl_attr_get_type(attr) == ETHTOOL_A_STATS_GRP_STAT)
			take(counters, PORT_CRC_ERRORS,
			     find_nested(attr, ETHTOOL_A_STATS_ETH_MAC_6_FCS_ERR));
	}
}

int ethtool_parse(const struct nlmsghdr *msg, void *counters)
{
	const struct genlmsghdr *genl = mnl_nlmsg_get_payload(msg);
	size_t len = mnl_nlmsg_get_payload_len(msg);
	const struct nlattr *stats;

	if (len < sizeof(*genl))
		return 0;
	len -= sizeof(*genl);
	switch (genl->cmd) {
	case ETHTOOL_MSG_STATS_GET_REPLY:
		parse_mac_group(counters, find(genl + 1, len, ETHTOOL_A_STATS_GRP));
		break;
	case ETHTOOL_MSG_FEC_GET_REPLY:
		stats = find(genl + 1, len, ETHTOOL_A_FEC_STATS);
		take(counters, PORT_FEC_CORRECTED,
		     find_nested(stats, ETHTOOL_A_FEC_STAT_CORRECTED));
		take(counters, PORT_FEC_UNCORRECTABLE,
		     find_nested(stats, ETHTOOL_A_FEC_STAT_UNCORR));
		break;
	case ETHTOOL_MSG_PAUSE_GET_REPLY:
		stats = find(genl + 1, len, ETHTOOL_A_PAUSE_STATS);
		take(counters, PORT_RX_PAUSE, find_nested(stats, ETHTOOL_A_PAUSE_STAT_RX_FRAMES));
		take(counters, PORT_TX_PAUSE, find_nested(stats, ETHTOOL_A_PAUSE_STAT_TX_FRAMES));
		break;
	}
	return 0;
}

static struct nlmsghdr *start(struct mpnic_client *c, uint8_t cmd, uint16_t header,
			      uint32_t ifindex)
{
	struct nlmsghdr *req = netlink_genl_start(c, cmd, 0);
	struct nlattr *nest = mnl_attr_nest_start(req, header);

	mnl_attr_put_u32(req, ETHTOOL_A_HEADER_DEV_INDEX, ifindex);
	if (cmd != ETHTOOL_MSG_STATS_GET)
		mnl_attr_put_u32(req, ETHTOOL_A_HEADER_FLAGS, ETHTOOL_FLAG_STATS);
	mnl_attr_nest_end(req, nest);
	return req;
}

void ethtool_read(struct mpnic_client *c, uint32_t ifindex, struct port_counters *counters)
{
	struct nlattr *groups;
	struct nlmsghdr *req;
	uint16_t family;

	memset(counters, 0, sizeof(*counters));
	if (netlink_resolve(c, ETHTOOL_GENL_NAME, &family))
		return;

	req = start(c, ETHTOOL_MSG_STATS_GET, ETHTOOL_A_STATS_HEADER, ifindex);
	groups = mnl_attr_nest_start(req, ETHTOOL_A_STATS_GROUPS);
	mnl_attr_put(req, ETHTOOL_A_BITSET_NOMASK, 0, "");
	mnl_attr_put_u32(req, ETHTOOL_A_BITSET_SIZE, ETHTOOL_STATS_ETH_MAC + 1);
	mnl_attr_put_u32(req, ETHTOOL_A_BITSET_VALUE, BIT(ETHTOOL_STATS_ETH_MAC));
	mnl_attr_nest_end(req, groups);
	netlink_family_talk(c, family, ethtool_parse, counters);

	start(c, ETHTOOL_MSG_FEC_GET, ETHTOOL_A_FEC_HEADER, ifindex);
	netlink_family_talk(c, family, ethtool_parse, counters);

	start(c, ETHTOOL_MSG_PAUSE_GET, ETHTOOL_A_PAUSE_HEADER, ifindex);
	netlink_family_talk(c, family, ethtool_parse, counters);
}
