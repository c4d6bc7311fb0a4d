// SPDX-License-Identifier: GPL-2.0
/* The doctor's checks of the network stack that the outer packets cross. */
#include <errno.h>
#include <linux/ethtool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/output.h"
#include "mpctl/doctor/doctor.h"
#include "mpctl/doctor/firewall.h"
#include "mpctl/doctor/iptables.h"

#define GENEVE_PORT		6081
#define FEATURE_BLOCKS		8
#define CONNTRACK_LINES_MAX	20000
/* A table that is this full, in percent, is about to refuse entries. */
#define NEARLY_FULL		80

static void examine_rp_filter(const struct exam *e, const struct mpnic_plane *p)
{
	long own = host_number("/proc/sys/net/ipv4/conf/%s/rp_filter", p->port_name);
	long all = host_number("/proc/sys/net/ipv4/conf/all/rp_filter");
	struct mpnic_addr from = e->planes[p->index].peer_ipv4;
	char text[MPNIC_ADDR_STRLEN], other[IF_NAMESIZE] = "";
	struct next_hop back;

	/* While no peer is known, the port's nearest neighbour stands in. */
	for (unsigned int i = 0; i < p->n_addresses && !from.len && !e->answered; i++) {
		if (p->addresses[i].len == 4) {
			from = p->addresses[i];
			from.bytes[3] ^= 1;
		}
	}
	if (MAX(own, all) != 1 || !from.len)
		return;
	back = route_lookup(host_rtnl(), &from, NULL, 0);
	if (back.oif == p->port || !if_indextoname(back.oif, other))
		return;
	finding_fix(finding_add(e->findings, "rp_filter", SEVERITY_ERROR, e->dev, p,
				"strict rp_filter drops what %s sends to port %s, since the route back prefers %s",
				mpnic_addr_format(&from, text), p->port_name, other),
		    "sysctl -w net/ipv4/conf/%s/rp_filter=2", p->port_name);
}

/* Returns whether the ruleset keeps the port's packets from conntrack. */
static bool examine_firewall(const struct exam *e, const struct mpnic_plane *p,
			     struct json_object *ruleset, bool legacy)
{
	const struct plane_exam *seen = &e->planes[p->index];
	bool untracked = true, reported = false;

	for (int kind = 0; kind < 4; kind++) {
		struct outer_packet packet = { p->port_name, e->dev->udp_port, kind & 1, kind & 2 };
		struct firewall_result r;
		struct finding *f;

		if (!(packet.ipv6 ? seen->ipv6 : seen->ipv4))
			continue;
		r = firewall_judge(ruleset, &packet);
		untracked &= r.untracked;
		if (!r.drops || reported || !(r.certain || seen->suffers))
			continue;
		reported = true;
		f = finding_add(e->findings, "firewall", SEVERITY_ERROR, e->dev, p,
				"the firewall %s UDP port %u %s port %s, in chain %s of table %s %s",
				r.certain ? "drops" : "may drop", packet.udp_port,
				packet.outbound ? "out of" : "into", p->port_name, r.chain,
				r.family, r.table);
		if (legacy)
			finding_fix(f,
				    "%stables-legacy -t %s -I %s %s %s -p udp --dport %u -j ACCEPT",
				    r.family, r.table, r.chain, packet.outbound ? "-o" : "-i",
				    p->port_name, packet.udp_port);
		else
			finding_fix(f, "nft insert rule %s %s %s %s %s udp dport %u accept",
				    r.family, r.table, r.chain,
				    packet.outbound ? "oifname" : "iifname", p->port_name,
				    packet.udp_port);
	}
	return untracked;
}

/* Some kernels do not list the table; there, rules that were read and exempt nothing decide. */
static bool is_tracked(unsigned int udp_port, bool rules_known)
{
	FILE *table = fopen("/proc/net/nf_conntrack", "re");
	char line[1024], wanted[32];
	bool found = false;

	if (!table)
		return errno == ENOENT && rules_known;
	snprintf(wanted, sizeof(wanted), " dport=%u ", udp_port);
	for (int i = 0; !found && i < CONNTRACK_LINES_MAX && fgets(line, sizeof(line), table); i++)
		found = strstr(line, " udp ") && strstr(line, wanted);
	fclose(table);
	return found;
}

static void examine_conntrack(const struct exam *e, bool rules_known)
{
	long count = host_number("/proc/sys/net/netfilter/nf_conntrack_count");
	long limit = host_number("/proc/sys/net/netfilter/nf_conntrack_max");
	bool full = limit > 0 && count * 100 >= limit * NEARLY_FULL;
	unsigned int port = e->dev->udp_port;

	if (count <= 0 || (!full && !is_tracked(port, rules_known)))
		return;
	finding_fix(finding_add(e->findings, "conntrack", full ? SEVERITY_ERROR : SEVERITY_WARNING,
				e->dev, NULL,
				"conntrack tracks the outer packets of all ports, which costs CPU and drops them when its table is full; it holds %ld of %ld entries",
				count, limit),
		    "nft 'table inet mpnic { chain in { type filter hook prerouting priority raw; udp dport %u notrack; }; chain out { type filter hook output priority raw; udp dport %u notrack; }; }'",
		    port, port);
}

static void examine_netfilter(const struct exam *e)
{
	char *text = host_run(WORDS("nft", "-j", "list", "ruleset"));
	struct json_object *nft = text ? json_tokener_parse(text) : NULL, *legacy = iptables_read();
	bool untracked = true, suffers = false;

	for_each_plane(i, e->dev->plane_mask) {
		const struct mpnic_plane *p = &e->dev->planes[i];
		bool by_nft = examine_firewall(e, p, nft, false);

		untracked &= examine_firewall(e, p, legacy, true) || by_nft;
		suffers |= e->planes[i].suffers;
	}
	if (!nft && !legacy && suffers)
		finding_fix(finding_add(e->findings, "firewall", SEVERITY_NOTE, e->dev, NULL,
					"the firewall was not checked"),
			    geteuid() ? "run this as root" : "install nftables");
	if (!untracked)
		examine_conntrack(e, nft || legacy);
	json_object_put(legacy);
	json_object_put(nft);
	free(text);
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
		examine_rp_filter(e, &e->dev->planes[i]);
		examine_offloads(e, &e->dev->planes[i]);
	}
	examine_netfilter(e);
	examine_neighbours(e, false);
	examine_neighbours(e, true);
}
