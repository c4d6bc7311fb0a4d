// SPDX-License-Identifier: GPL-2.0
/* The rtnetlink client, against the loopback device of a network namespace of its own. */
#include <errno.h>
#include <linux/neighbour.h>
#include <netlink/msg.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/netlink/links.h"
#include "lib/netlink/names.h"
#include "lib/netlink/routes.h"
#include "mpnicd/daemon.h"
#include "tap.h"

#define LO	1
#define UNSENDABLE	(16 << 20)

static struct rtnl *r;

/* Each is 127 bytes long, and together they pass the size of a usual dump. */
#define ALTNAMES	400
#define ALTNAME		"n%0126d"

static bool ip(const char *commands, int altnames)
{
	FILE *batch = popen("PATH=$PATH:/usr/sbin:/sbin ip -batch -", "w");

	if (!batch)
		return false;
	fputs(commands, batch);
	for (int i = 0; i < altnames; i++)
		fprintf(batch, "link property add dev port0 altname " ALTNAME "\n", i);
	return !pclose(batch);
}

static struct mpnic_addr addr(const char *text)
{
	struct mpnic_addr a;

	mpnic_addr_parse(text, &a);
	return a;
}

static void test_links(void)
{
	struct prefix own = { addr("192.0.2.1"), 24 }, spare = { addr("198.51.100.1"), 24 };
	struct links links = {};
	const struct link *link;
	char name[128];
	int err = 0;

	check(!link_rename(r, LO, "port0") && !link_set_mtu(r, LO, 4000) && !link_set_up(r, LO),
	      "a link is renamed, given an MTU and set up");
	for (int i = 0; i < 2; i++)
		err |= link_set_address(r, LO, &own, true) | link_set_address(r, LO, &spare, true);
	for (int i = 0; i < 2; i++)
		err |= link_set_address(r, LO, &spare, false);
	check(!err, "addresses may be added and removed twice");
	check(ip("", ALTNAMES) && !links_refresh(r, &links, true), "a snapshot is taken");
	snprintf(name, sizeof(name), ALTNAME, ALTNAMES - 1);
	link = links_find_name(&links, name);
	check(link && link->n_altnames == ALTNAMES && !strcmp(link->name, "port0") &&
	      link->mtu == 4000 && link->flags & IFF_UP, "it shows all that, and every altname");
	check(links.n_addresses == 1 && !memcmp(&links.addresses->prefix, &own, sizeof(own)),
	      "and the one global address");
	links_free(&links);
	check(link_set_mtu(r, 999, 4000) == -ENODEV && link_delete(r, LO) == -EOPNOTSUPP,
	      "the kernel's errno is passed on");
}

static void test_routes(void)
{
	struct mpnic_addr far = addr("203.0.113.9"), own = addr("192.0.2.1");
	struct next_hop hop;

	check(ip("route add 203.0.113.0/24 dev port0 table 7\n"
		 "rule add from 192.0.2.1 table 7\n", 0) &&
	      route_lookup(r, &far, NULL, 0).err == -ENETUNREACH, "a lack of a route is told");
	hop = route_lookup(r, &far, &own, 0);
	check(!hop.err && hop.oif == LO && hop.table == 7 && !hop.gateway.len,
	      "a lookup by source follows the rules");
	check(!route_lookup(r, &own, NULL, 0).oif, "no hop leads to the host's own address");
	check(neighbour_lookup(r, LO, &far).state == NUD_NONE, "an unknown neighbour has no state");
}

/* Whether the port's address may give the host bits, with a route to the rest of 10/8. */
static bool derives(const char *address, const char *network)
{
	struct link_address own = { .ifindex = LO };
	struct daemon dm = { .rtnl = r, .links = { .addresses = &own, .n_addresses = 1 } };
	struct config config = { .n_derived = 1, .derived_where = "" };
	struct config_error error;
	bool ok;

	prefix_parse(address, &own.prefix);
	prefix_parse(network, config.derived);
	link_set_address(r, LO, &own.prefix, true);
	ok = derived_check(&dm, &config, &(struct layout){ .mask = 1, .links = { LO } }, &error);
	link_set_address(r, LO, &own.prefix, false);
	return ok;
}

static void test_derived(void)
{
	check(ip("route add 10.0.0.0/8 via 198.51.100.9 dev port0 onlink\n", 0) &&
	      !derives("10.7.7.2/24", "10.100.0.0/24"), "the end of a routed link names no host");
	check(derives("10.7.7.2/24", "10.100.0.0/16"), "but together with its subnet it does");
	check(derives("10.7.0.2/16", "10.100.0.0/16"), "and so does the second host of a flat /16");
}

static void test_recovery(void)
{
	struct nl_msg *huge = nlmsg_alloc_size(2 * UNSENDABLE);
	struct links links = {};

	nlmsg_reserve(huge, UNSENDABLE, NLMSG_ALIGNTO);
	check(rtnl_talk(r, huge, NULL, NULL) && !links_refresh(r, &links, false) && links.count,
	      "a request that could not be sent does not spoil the next");
	links_free(&links);
}

/* ip(8) needs to be root there. */
static bool isolate(void)
{
	unsigned int uid = geteuid();
	FILE *map;

	if (!unshare(CLONE_NEWNET))
		return true;
	if (unshare(CLONE_NEWUSER | CLONE_NEWNET))
		return false;
	map = fopen("/proc/self/uid_map", "we");
	if (map)
		fprintf(map, "0 %u 1", uid);
	return map && !fclose(map);
}

int main(void)
{
	if (!isolate()) {
		puts("ok 1 # SKIP needs a network namespace");
		return 0;
	}
	r = rtnl_open();
	test_links();
	test_routes();
	test_derived();
	test_recovery();
	rtnl_close(r);
	return tap_done();
}
