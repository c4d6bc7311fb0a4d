// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/discover.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/output.h"

#define ANSWERS_WANTED	64
#define NEARBY		4
#define SEARCH_MS	1000
#define DISCARD_PORT	9

bool discover(const struct mpnic_dev *dev, bool everyone)
{
	unsigned int shift = 0;
	int err;

	while (!everyone && dev->peers >> shift > ANSWERS_WANTED)
		shift++;
	err = dev->running ? mpnic_discover(client(), dev->id, shift) : 0;
	if (err != -EBUSY)
		or_die(err, "cannot look for peers on %s", dev->ifname);
	return !err;
}

void discover_surely(const struct mpnic_dev *dev, bool everyone)
{
	for (int tries = 0; !discover(dev, everyone); tries++) {
		if (tries == 15)
			die(EXIT_FAILED,
			    "others are probing on %s as often as users may; try again, or run as root",
			    dev->ifname);
		sleep_ms(200);
	}
}

static bool is_here(const struct mpnic_dev *dev)
{
	return !dev->moved || !device_ports_here(dev);
}

/* An empty datagram is how a user without privilege has an address resolved. */
static void resolve(const struct mpnic_dev *dev, const struct mpnic_addr *addr)
{
	struct sockaddr_in6 to6 = { .sin6_family = AF_INET6, .sin6_port = htons(DISCARD_PORT) };
	struct sockaddr_in to4 = { .sin_family = AF_INET, .sin_port = htons(DISCARD_PORT) };
	struct next_hop hop = route_lookup(host_rtnl(), addr, NULL, 0);
	int fd;

	if (hop.oif != dev->ifindex || hop.gateway.len)
		return;
	fd = socket(addr_family(addr), SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return;
	memcpy(&to4.sin_addr, addr->bytes, sizeof(to4.sin_addr));
	memcpy(&to6.sin6_addr, addr->bytes, sizeof(to6.sin6_addr));
	if (addr->len == 4)
		sendto(fd, "", 0, 0, (struct sockaddr *)&to4, sizeof(to4));
	else
		sendto(fd, "", 0, 0, (struct sockaddr *)&to6, sizeof(to6));
	close(fd);
}

/* The first address of the family that the device has, link-local ones aside. */
static bool own_address(const struct mpnic_dev *dev, int family, struct mpnic_addr *addr)
{
	const struct links *links = host_links();

	for (size_t i = 0; is_here(dev) && i < links->n_addresses; i++) {
		*addr = links->addresses[i].prefix.addr;
		if (links->addresses[i].ifindex == dev->ifindex && addr_family(addr) == family)
			return true;
	}
	return false;
}

bool device_has_address(const struct mpnic_dev *dev)
{
	struct mpnic_addr addr;

	return own_address(dev, AF_INET, &addr) || own_address(dev, AF_INET6, &addr);
}

void discover_nearby(const struct mpnic_dev *dev)
{
	static const int families[] = { AF_INET, AF_INET6 };

	for (size_t f = 0; f < ARRAY_SIZE(families) && dev->running; f++) {
		struct mpnic_addr addr;
		int own;

		if (!own_address(dev, families[f], &addr))
			continue;
		own = addr.bytes[addr.len - 1];
		for (int last = own - NEARBY; last <= own + NEARBY; last++) {
			addr.bytes[addr.len - 1] = last;
			if (last > 0 && last < UINT8_MAX)
				resolve(dev, &addr);
		}
	}
}

static bool match(const struct mpnic_dev *dev, const char *name, struct mpnic_peer *peer,
		  struct nearest *near)
{
	struct mpnic_addr addr;
	struct neighbour n;

	if (peer_match(dev, name, peer, near))
		return true;
	if (!mpnic_addr_parse(name, &addr) || !is_here(dev))
		return false;
	n = neighbour_lookup(host_rtnl(), dev->ifindex, &addr);
	return n.has_mac &&
	       peer_match(dev, format_peer("", &n.mac).s, peer, &(struct nearest){ .word = "" });
}

struct mpnic_dev *discover_peer(struct devices all, const char *name, struct mpnic_peer *peer,
				struct nearest *near)
{
	uint64_t end = monotonic_ms() + SEARCH_MS;
	struct mpnic_addr addr;

	for (bool first = true; monotonic_ms() < end; first = false) {
		for_each_device(dev, all) {
			if (match(dev, name, peer, near))
				return dev;
		}
		for_each_device(dev, all) {
			if (!first || !dev->running)
				continue;
			discover(dev, true);
			if (mpnic_addr_parse(name, &addr) && is_here(dev))
				resolve(dev, &addr);
			else if (!dev->peers)
				discover_nearby(dev);
		}
		sleep_ms(100);
	}
	return NULL;
}
