// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/ethtool.h>

#include "dev/plane.h"
#include "dev/port.h"

#define DEV(name)						\
	[MPNIC_STAT(name) - MPNIC_FIRST_STAT] = #name
#define PLANE(name)						\
	[MPNIC_PLANE_STAT(name) - MPNIC_FIRST_STAT] = #name

static const char *const dev_names[] = {
	DEV(TX_PACKETS),
	DEV(TX_BYTES),
	DEV(RX_PACKETS),
	DEV(RX_BYTES),
	DEV(TX_FLOODED),
	DEV(RX_FLOODED),
	DEV(RX_FLOOD_COPIES),
	DEV(RX_REORDERED),
	DEV(RX_SKIPPED),
	DEV(TX_MARKED),
	DEV(TX_DROP_QUEUE_FULL),
	DEV(TX_DROP_EXPIRED),
	DEV(TX_DROP_GIVEN_UP),
	DEV(TX_DROP_NO_MEMORY),
	DEV(TX_DROP_MALFORMED),
	DEV(TX_DROP_TOO_BIG),
	DEV(RX_DROP_SHORT),
	DEV(RX_DROP_MALFORMED),
	DEV(RX_DROP_VERSION),
	DEV(RX_DROP_PORT),
	DEV(RX_DROP_FABRIC),
	DEV(RX_DROP_KEY),
	DEV(RX_DROP_SESSION),
	DEV(RX_DROP_SOURCE),
	DEV(RX_DROP_WINDOW),
	DEV(RX_DROP_FULL),
	DEV(RX_DROP_NO_MEMORY),
	DEV(PEERS_REFUSED),
	DEV(MACS_REFUSED),
	DEV(RESETS_SENT),
	DEV(TX_CUT),
	DEV(TX_FLOOD_SPRAYED),
	DEV(SESSIONS),
	DEV(RELAY_LOOKUPS),
	DEV(RELAY_SEARCHES),
	DEV(RELAY_FLOODS),
	DEV(RELAY_LIMITED),
	DEV(RELAY_FULL),
};

static const char *const plane_names[] = {
	PLANE(TX_SEGMENTS),
	PLANE(TX_BYTES),
	PLANE(RX_SEGMENTS),
	PLANE(RX_BYTES),
	PLANE(TX_REPAIRS),
	PLANE(TX_LOST),
	PLANE(RX_DUPLICATES),
	PLANE(RX_MERGED),
	PLANE(RX_CONGESTED),
	PLANE(TX_ACKS),
	PLANE(TX_ACK_BYTES),
	PLANE(TX_CONTROL),
	PLANE(RX_CONTROL),
	PLANE(TX_NO_ROUTE),
	PLANE(RX_WRONG_PLANE),
	PLANE(RX_WRONG_FABRIC),
	PLANE(RX_WRONG_KEY),
	PLANE(ISOLATIONS),
	PLANE(TX_REROUTES),
	PLANE(TX_POLLS),
	PLANE(TX_LOAD_BYTES),
	PLANE(RX_LOAD_BYTES),
};

static_assert(ARRAY_SIZE(dev_names) + MPNIC_FIRST_STAT == __MPNIC_A_DEV_STATS_MAX);
static_assert(ARRAY_SIZE(plane_names) + MPNIC_FIRST_STAT ==
	      __MPNIC_A_PLANE_STATS_MAX);

static void get_drvinfo(struct net_device *dev, struct ethtool_drvinfo *info)
{
	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
	strscpy(info->version, MPNIC_VERSION, sizeof(info->version));
}

/* NCCL and Soft-RoCE size themselves by this speed. */
static int get_link_ksettings(struct net_device *dev,
			      struct ethtool_link_ksettings *settings)
{
	struct mpnic *mp = netdev_priv(dev);
	const struct mpnic_plane *plane;
	u64 speed = 0;

	/* Bridges and other mpnic devices could lead from a port back here. */
	if (mp->reading_speed)
		return -ELOOP;
	mp->reading_speed = true;
	mpnic_for_each_plane(plane, mp)
		if (netif_carrier_ok(plane->port.dev))
			speed += mpnic_port_speed(plane->port.dev);
	mp->reading_speed = false;
	settings->base.speed = speed ? min_t(u64, speed, INT_MAX) : SPEED_UNKNOWN;
	settings->base.duplex = DUPLEX_FULL;
	settings->base.port = PORT_OTHER;
	return 0;
}

static int get_sset_count(struct net_device *dev, int set)
{
	const struct mpnic *mp = netdev_priv(dev);

	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	return ARRAY_SIZE(dev_names) +
	       hweight32(mp->underlay.view.present) * ARRAY_SIZE(plane_names);
}

static void get_strings(struct net_device *dev, u32 set, u8 *data)
{
	const struct mpnic *mp = netdev_priv(dev);
	u8 *start = data;

	if (set != ETH_SS_STATS)
		return;
	for (int i = 0; i < ARRAY_SIZE(dev_names); i++, data += ETH_GSTRING_LEN)
		strscpy(data, dev_names[i], ETH_GSTRING_LEN);
	mpnic_for_each_bit(plane, mp->underlay.view.present)
		for (int i = 0; i < ARRAY_SIZE(plane_names); i++)
			ethtool_sprintf(&data, "plane%u_%s", plane, plane_names[i]);
	for (; start < data; start++)
		*start = tolower(*start);
}

static void get_stats(struct net_device *dev, struct ethtool_stats *stats,
		      u64 *data)
{
	const struct mpnic *mp = netdev_priv(dev);

	for (int i = 0; i < ARRAY_SIZE(dev_names); i++)
		*data++ = mpnic_stat(mp->underlay.stats, MPNIC_FIRST_STAT + i);
	mpnic_for_each_bit(plane, mp->underlay.view.present)
		for (int i = 0; i < ARRAY_SIZE(plane_names); i++)
			*data++ = mpnic_plane_stat(mp->underlay.stats, plane, MPNIC_FIRST_STAT + i);
}

const struct ethtool_ops mpnic_ethtool_ops = {
	.get_drvinfo = get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = get_link_ksettings,
	.get_ts_info = ethtool_op_get_ts_info,
	.get_sset_count = get_sset_count,
	.get_strings = get_strings,
	.get_ethtool_stats = get_stats,
};
