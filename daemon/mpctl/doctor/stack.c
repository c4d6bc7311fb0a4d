// SPDX-License-Identifier: GPL-2.0
/* The doctor's checks of the network stack that the outer packets cross. */
#include <linux/ethtool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "mpctl/cli/host.h"
#include "mpctl/doctor/doctor.h"

#define GENEVE_PORT		6081
#define FEATURE_BLOCKS		8
#define CONNTRACK_LINES_MAX	20000
#define FRESH_ENTRY_S		5
/* A table that is this full, in percent, is about to refuse entries. */
#define NEARLY_FULL		80

/* Entries outlive a rule that exempts their packets, so only those that probes refreshed count. */
static bool has_fresh_entry(FILE *table, unsigned int udp_port)
{
	long lifetime = host_number("/proc/sys/net/netfilter/nf_conntrack_udp_timeout");
	char line[1024], wanted[32];

	snprintf(wanted, sizeof(wanted), " dport=%u ", udp_port);
	for (int i = 0; i < CONNTRACK_LINES_MAX && fgets(line, sizeof(line), table); i++) {
		char *udp = strstr(line, "udp ");

		/* The protocol's number comes first, and then the seconds that are left. */
		if (udp && strstr(udp, wanted) && strtol(udp + strlen("udp"), &udp, 10) &&
		    strtol(udp, NULL, 10) + FRESH_ENTRY_S >= lifetime)
			return true;
	}
	return false;
}

/* Some kernels do not list the table in /proc. */
static bool is_tracked(unsigned int udp_port)
{
	FILE *table = fopen("/proc/net/nf_conntrack", "re");
	char *text = table ? NULL : host_run(WORDS("conntrack", "-L", "-p", "udp"));
	bool found;

	if (text && text[0])
		table = fmemopen(text, strlen(text), "r");
	found = table && has_fresh_entry(table, udp_port);
	if (table)
		fclose(table);
	free(text);
	return found;
}

static void examine_conntrack(const struct exam *e)
{
	long count = host_number("/proc/sys/net/netfilter/nf_conntrack_count");
	long limit = host_number("/proc/sys/net/netfilter/nf_conntrack_max");
	bool full = limit > 0 && count * 100 >= limit * NEARLY_FULL;
	unsigned int port = e->dev->udp_port;

	if (count <= 0 || (!full && !is_tracked(port)))
		return;
	finding_fix(finding_add(e->findings, "conntrack", full ? SEVERITY_ERROR : SEVERITY_WARNING,
				e->dev, NULL,
				"conntrack tracks the outer packets of all ports, which costs CPU and drops them when its table is full; it holds %ld of %ld entries",
				count, limit),
		    "nft 'table inet mpnic { chain in { type filter hook prerouting priority raw; udp dport %u notrack; }; chain out { type filter hook output priority raw; udp dport %u notrack; }; }'",
		    port, port);
}

static void examine_neighbours(const struct exam *e, bool ipv6)
{
	struct neighbour_table table = neighbour_table_read(host_rtnl(), ipv6 ? AF_INET6 : AF_INET);
	uint64_t needed = 0, wanted;
	bool used = false;

	for_each_plane(i, e->dev->plane_mask) {
		needed += e->planes[i].on_link[ipv6];
		used |= ipv6 ? e->planes[i].ipv6 : e->planes[i].ipv4;
	}
	needed = MAX(needed, table.entries);
	if (!used || !table.limit || needed * 100 < (uint64_t)table.limit * NEARLY_FULL)
		return;
	wanted = MAX(4 * needed, 65536);
	finding_fix(finding_add(e->findings, "neighbours", SEVERITY_ERROR, e->dev, NULL,
				"the IPv%d neighbour table is limited to %u entries, and all ports together need %ju",
				ipv6 ? 6 : 4, table.limit, (uintmax_t)needed),
		    "sysctl -w net.ipv%d.neigh.default.gc_thresh2=%ju net.ipv%d.neigh.default.gc_thresh3=%ju",
		    ipv6 ? 6 : 4, (uintmax_t)wanted / 2, ipv6 ? 6 : 4, (uintmax_t)wanted);
}

struct feature {
	bool on;
	bool changeable;
};

static struct feature port_feature(const char *port, const char *name)
{
	size_t names_size = sizeof(struct ethtool_gstrings) + 32 * FEATURE_BLOCKS * ETH_GSTRING_LEN;
	struct ethtool_gstrings *names = must(calloc(1, names_size));
	struct ethtool_gfeatures *state =
		must(calloc(1, sizeof(*state) + FEATURE_BLOCKS * sizeof(state->features[0])));
	struct feature f = {};

	state->cmd = ETHTOOL_GFEATURES;
	state->size = FEATURE_BLOCKS;
	names->cmd = ETHTOOL_GSTRINGS;
	names->string_set = ETH_SS_FEATURES;
	/* The first call gives the kernel's count of blocks, which bounds the names. */
	if (!host_ethtool(port, state) || state->size > FEATURE_BLOCKS ||
	    !host_ethtool(port, names))
		names->len = 0;
	for (uint32_t i = 0; i < names->len; i++) {
		if (strncmp((char *)names->data + i * ETH_GSTRING_LEN, name, ETH_GSTRING_LEN) != 0)
			continue;
		f.on = state->features[i / 32].active & BIT(i % 32);
		f.changeable = state->features[i / 32].available & BIT(i % 32);
	}
	free(names);
	free(state);
	return f;
}

static void examine_offloads(const struct exam *e, const struct mpnic_plane *p)
{
	struct feature tunnel = port_feature(p->port_name, "tx-udp_tnl-csum-segmentation");
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };

	/* Segmentation that is off altogether was meant to be. */
	if (!port_feature(p->port_name, "tx-tcp-segmentation").on)
		return;
	if (!tunnel.on && tunnel.changeable)
		finding_fix(finding_add(e->findings, "offload", SEVERITY_WARNING, e->dev, p,
					"port %s has tunnel segmentation offload off, so the CPU cuts up every cell",
					p->port_name),
			    "ethtool -K %s tx-udp_tnl-segmentation on tx-udp_tnl-csum-segmentation on",
			    p->port_name);
	else if (!tunnel.on)
		finding_fix(finding_add(e->findings, "offload", SEVERITY_NOTE, e->dev, p,
					"port %s has no tunnel segmentation offload, so the CPU cuts up every cell",
					p->port_name),
			    "none in software; a large MTU lessens the cost");
	else if (host_ethtool(p->port_name, &driver) && !strncmp(driver.driver, "mlx5", 4) &&
		 e->dev->udp_port != GENEVE_PORT)
		finding_fix(finding_add(e->findings, "offload", SEVERITY_NOTE, e->dev, p,
					"the driver of port %s offloads Geneve only on UDP port %d",
					p->port_name, GENEVE_PORT),
			    "if no other tunnel holds it, make the device with --udp-port %d on every host",
			    GENEVE_PORT);
}

void stack_examine(const struct exam *e)
{
	for_each_plane(i, e->dev->plane_mask) {
		const struct mpnic_plane *plane = &e->dev->planes[i];
		char card[64];

		snprintf(card, sizeof(card), "/sys/class/net/%s/device", plane->port_name);
		pcie_examine(e->dev, plane, card, e->findings);
		examine_offloads(e, plane);
	}
	examine_conntrack(e);
	examine_neighbours(e, false);
	examine_neighbours(e, true);
}
