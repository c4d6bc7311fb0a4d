// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/discover.h"
#include "mpctl/cli/output.h"
#include "mpctl/cli/rtnl.h"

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
	struct route route = rtnl_route(addr);
	int fd;

	if (route.oif != dev->ifindex || route.gateway)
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
	struct ifaddrs *all;

	*addr = (struct mpnic_addr){};
	if (!is_here(dev) || getifaddrs(&all))
		return false;
	for (const struct ifaddrs *a = all; a && !addr->len; a = a->ifa_next) {
		const struct sockaddr_in6 *in6 = (void *)a->ifa_addr;
		const struct sockaddr_in *in4 = (void *)a->ifa_addr;

		if (!a->ifa_addr || a->ifa_addr->sa_family != family ||
		    strcmp(a->ifa_name, dev->ifname) != 0 ||
		    (family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&in6->sin6_addr)))
			continue;
		addr->len = family == AF_INET ? 4 : 16;
		memcpy(addr->bytes, family == AF_INET ? (const void *)&in4->sin_addr :
							(const void *)&in6->sin6_addr, addr->len);
	}
	freeifaddrs(all);
	return addr->len;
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
	struct mpnic_node mac;

	if (peer_match(dev, name, peer, near))
		return true;
	return mpnic_addr_parse(name, &addr) && is_here(dev) &&
	       rtnl_neighbour(dev->ifindex, &addr, &mac) &&
	       peer_match(dev, format_peer("", &mac).s, peer, &(struct nearest){ .word = "" });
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
