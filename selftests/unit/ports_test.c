// SPDX-License-Identifier: GPL-2.0
/* Numbering planes, deriving addresses, and reading a port's counters. */
#include <net/if.h>
#include <libmnl/libmnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>

#include "lib/config/inifile.h"
#include "lib/netlink/names.h"
#include "mpnicd/daemon.h"
#include "tap.h"

#define LONG	"the-first-rail-of-the-left-tray"

static struct link all[] = {
	{ .ifindex = 1, .name = "eth0", .mac = "02:00:00:00:00:aa", .bus = "0000:1a:00.0" },
	{ .ifindex = 2, .name = "eth0.5", .mac = "02:00:00:00:00:aa", .stacked = true },
	{ .ifindex = 10, .name = "rail0", .altnames = (char *[]){ "up10", LONG }, .n_altnames = 2 },
	{ .ifindex = 12, .name = "rail2", .altnames = (char *[]){ "up9" }, .n_altnames = 1 },
	{ .ifindex = 13, .name = "rail3", .altnames = (char *[]){ "eth7" }, .n_altnames = 1 },
};

static void lays_out(const char *ports, const struct mpnic_dev *dev, const char *want,
		     const char *name)
{
	static struct config config;
	const struct links links = { all, ARRAY_SIZE(all), NULL, 0 };
	struct config_error error = {};
	char text[256], *rest = text, *word;
	struct layout layout;

	config.n_ports = 0;
	str_copy(text, ports, sizeof(text));
	while ((word = ini_next_word(&rest)))
		ports_append(&config, word, "f:1", &error);
	if (ports_layout(&config, &links, dev, &layout, &error) &&
	    ports_check_layout(&config, &links, &layout, &error)) {
		for_each_plane(i, layout.mask)
			str_append(error.text, sizeof(error.text), "%u=%u ", i, layout.links[i]);
	}
	check_str(error.text, want, name);
}

static void test_layout(void)
{
	static const struct mpnic_dev dev = {
		.plane_mask = 0xd,
		.planes = { [0].port = 10, [2].port = 12, [3].port = 13 },
	};

	lays_out("rail{0..3}", NULL, "0=10 1=0 2=12 3=13 ", "a missing port keeps its number");
	lays_out("rail3 - rail{2,0}", &dev, "0=13 2=12 3=10 ", "names go by position");
	lays_out("rail*", NULL, "0=10 1=12 2=13 ", "a pattern takes what it matches");
	lays_out("rail*", &dev, "0=10 1=0 2=12 3=13 ", "but no port moves into a gap");
	lays_out("eth*", NULL, "0=1 ", "a pattern skips VLANs, and altnames if a name matches");
	lays_out("up*", NULL, "0=12 1=10 ", "or else takes altnames, in their own order");
	lays_out("eth7 " LONG, NULL, "0=13 1=10 ", "an altname of any length");
	lays_out("rail2 up9", NULL, "f:1: the port rail2 is claimed twice; first as rail2 at f:1",
		 "a name and its altname");
	lays_out("rail0-3", NULL, "f:1: there is no port rail0-3; a range is written as rail{0..3}",
		 "a range with a dash");
	lays_out("rail0-rail3", NULL,
		 "f:1: there is no port rail0-rail3; a range is written as rail{0..3}",
		 "between two names too");
	lays_out("rail0-7", NULL, "0=0 ", "but it may be a port that is yet to come");
	lays_out("02-00-00-00-00-AA eth0.5", NULL, "0=1 1=2 ", "a MAC, and a VLAN by name");
	lays_out("1A:00.0", NULL, "0=1 ", "a PCI address");
	lays_out("eth0 0000:1a:00.0", NULL,
		 "f:1: the port eth0 is claimed twice; first as eth0 at f:1",
		 "one port under two names");
}

static void derives(const char *network, const char *host, unsigned int bits, const char *want)
{
	struct mpnic_addr addr = {};
	char text[PREFIX_STRLEN];
	struct prefix prefix;

	prefix_parse(network, &prefix);
	mpnic_addr_parse(host, &addr);
	prefix = prefix_derive(&prefix, &addr, bits);
	check_str(prefix_format(&prefix, text), want, want);
}

static void test_host_bits(void)
{
	const struct layout layout = { .mask = 0x3, .links = { 10, 12 } };
	struct link_address addresses[] = { { .ifindex = 10 }, { .ifindex = 12 } };
	struct links links = { .addresses = addresses, .n_addresses = 1 };

	prefix_parse("fd00::5054:ff:fe12:3456/64", &addresses[0].prefix);
	prefix_parse("10.1.0.9/16", &addresses[1].prefix);
	check(!ports_first_address(&links, &layout, 4), "IPv6 that comes first gives no IPv4 bits");
	links.n_addresses++;
	check(ports_first_address(&links, &layout, 4) == &addresses[1],
	      "the first IPv4 address does, on any plane");
}

static uint32_t mtu_after(uint32_t mtu, const uint32_t ports[4])
{
	static struct mpnic_dev dev = { .plane_mask = 0xf };

	dev.mtu = mtu - MPNIC_OVERHEAD;
	for_each_plane(i, dev.plane_mask)
		dev.planes[i].mtu = ports[i];
	return mtu_of_ports(&dev) + MPNIC_OVERHEAD;
}

static void test_mtu(void)
{
	check(mtu_after(1500, (uint32_t[]){ 9000, 9000, 9216, 9000 }) == 9000, "the MTU rises");
	check(mtu_after(1500, (uint32_t[]){ 9000, 9000, 1500, 9000 }) == 1500, "once all have");
	check(mtu_after(9000, (uint32_t[]){ 1500, 4000, 1500, 9000 }) == 4000, "most lower it");
	check(mtu_after(9000, (uint32_t[]){ 9000, 9000, 1500, 9000 }) == 9000, "but not with one");
}

static struct nlmsghdr *reply(void *buf, uint8_t cmd)
{
	struct nlmsghdr *msg = mnl_nlmsg_put_header(buf);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(msg, sizeof(*genl));

	genl->cmd = cmd;
	return msg;
}

static void put_stat(struct nlmsghdr *msg, uint16_t type, uint64_t value)
{
	struct nlattr *nest = mnl_attr_nest_start(msg, ETHTOOL_A_STATS_GRP_STAT);

	mnl_attr_put_u64(msg, type, value);
	mnl_attr_nest_end(msg, nest);
}

/* The replies are laid out as in the kernel's net/ethtool/{stats,fec,pause}.c. */
static void test_counters(void)
{
	const uint64_t lanes[] = { 700, 300, 400 };
	struct port_counters c = {}, later;
	uint32_t buf[256] = {};
	struct nlmsghdr *msg;
	struct nlattr *nest;

	msg = reply(buf, ETHTOOL_MSG_STATS_GET_REPLY);
	nest = mnl_attr_nest_start(msg, ETHTOOL_A_STATS_GRP);
	mnl_attr_put_u32(msg, ETHTOOL_A_STATS_GRP_ID, ETHTOOL_STATS_ETH_MAC);
	put_stat(msg, ETHTOOL_A_STATS_ETH_MAC_5_RX_PKT, 999);
	put_stat(msg, ETHTOOL_A_STATS_ETH_MAC_6_FCS_ERR, 17);
	put_stat(msg, ETHTOOL_A_STATS_ETH_MAC_7_ALIGN_ERR, 5);
	mnl_attr_nest_end(msg, nest);
	ethtool_parse(msg, &c);
	check(c.present == BIT(PORT_CRC_ERRORS) && c.values[PORT_CRC_ERRORS] == 17, "CRC errors");

	msg = reply(buf, ETHTOOL_MSG_FEC_GET_REPLY);
	nest = mnl_attr_nest_start(msg, ETHTOOL_A_FEC_STATS);
	mnl_attr_put(msg, ETHTOOL_A_FEC_STAT_CORRECTED, sizeof(lanes), lanes);
	mnl_attr_put(msg, ETHTOOL_A_FEC_STAT_UNCORR, 0, "");
	mnl_attr_nest_end(msg, nest);
	ethtool_parse(msg, &c);
	check(c.values[PORT_FEC_CORRECTED] == 700, "FEC: the total, not a lane");
	check(!(c.present & BIT(PORT_FEC_UNCORRECTABLE)), "what the driver lacks is left out");

	msg = reply(buf, ETHTOOL_MSG_PAUSE_GET_REPLY);
	nest = mnl_attr_nest_start(msg, ETHTOOL_A_PAUSE_STATS);
	mnl_attr_put_u64(msg, ETHTOOL_A_PAUSE_STAT_TX_FRAMES, 1);
	mnl_attr_put_u64(msg, ETHTOOL_A_PAUSE_STAT_RX_FRAMES, 2);
	mnl_attr_nest_end(msg, nest);
	ethtool_parse(msg, &c);
	check(c.values[PORT_TX_PAUSE] == 1 && c.values[PORT_RX_PAUSE] == 2, "pause frames");

	later = c;
	later.values[PORT_CRC_ERRORS] += 3;
	later.values[PORT_FEC_CORRECTED] += 1000;
	later.values[PORT_RX_PAUSE] += 1000;
	check(port_new_errors(&c, &later) == 3, "corrections and pauses are no errors");
	check(!port_new_errors(&later, &c), "nor is a counter that was reset");
	check(!port_new_errors(&(struct port_counters){}, &c), "nor those from before the daemon");
}

int main(void)
{
	test_layout();
	derives("10.100.0.0/16", "10.3.7.9", 0, "10.100.7.9/16");
	derives("10.100.0.0/22", "10.3.7.9", 0, "10.100.3.9/22");
	derives("10.100.8.0/16", "10.3.7.9", 8, "10.100.8.9/16");
	derives("fd00:100::/64", "10.3.7.9", 16, "fd00:100::709/64");
	derives("fd00:100::/64", "fd00:3::1:2", 0, "fd00:100::1:2/64");
	test_host_bits();
	test_mtu();
	test_counters();
	return tap_done();
}
