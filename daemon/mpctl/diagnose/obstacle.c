// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/neighbour.h>
#include <netdb.h>
#include <nss.h>
#include <stdarg.h>

#include "lib/netlink/names.h"
#include "lib/util/clock.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/output.h"
#include "mpctl/diagnose/obstacle.h"

static bool is_here(const struct mpnic_dev *dev)
{
	const struct link *link = links_find(host_links(), dev->ifindex);

	return link && !strcmp(link->name, dev->ifname);
}

static bool in_prefix(const struct prefix *p, const struct mpnic_addr *addr)
{
	unsigned int bytes = p->len / 8, bits = p->len % 8;

	return p->addr.len == addr->len && !memcmp(p->addr.bytes, addr->bytes, bytes) &&
	       (!bits || !((p->addr.bytes[bytes] ^ addr->bytes[bytes]) >> (8 - bits)));
}

static struct mpnic_dev *device_of(struct devices all, const struct mpnic_addr *addr)
{
	uint32_t oif = route_lookup(host_rtnl(), addr, NULL, 0).oif;
	const struct links *links = host_links();

	for_each_device(dev, all) {
		if (is_here(dev) && dev->ifindex == oif)
			return dev;
	}
	for_each_device(dev, all) {
		for (size_t i = 0; is_here(dev) && i < links->n_addresses; i++)
			if (links->addresses[i].ifindex == dev->ifindex &&
			    in_prefix(&links->addresses[i].prefix, addr))
				return dev;
	}
	return NULL;
}

struct mpnic_dev *device_towards(struct devices all, const struct mpnic_addr *addr)
{
	return device_of(all, addr) ?: all.dev;
}

/* Of a host's addresses, one on a device's network is meant. */
bool hosts_address(struct devices all, const char *name, struct mpnic_addr *addr)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_DGRAM };
	struct addrinfo *list;

	*addr = (struct mpnic_addr){};
	__nss_configure_lookup("hosts", "files");
	if (getaddrinfo(name, NULL, &hints, &list))
		return false;
	for (const struct addrinfo *a = list; a; a = a->ai_next) {
		const struct sockaddr_in6 *in6 = (void *)a->ai_addr;
		const struct sockaddr_in *in4 = (void *)a->ai_addr;
		struct mpnic_addr one = { .len = a->ai_family == AF_INET ? 4 : 16 };

		memcpy(one.bytes, one.len == 4 ? (const void *)&in4->sin_addr : &in6->sin6_addr,
		       one.len);
		if (!addr->len || (!device_of(all, addr) && device_of(all, &one)))
			*addr = one;
	}
	freeaddrinfo(list);
	return true;
}

bool hosts_name(const struct mpnic_addr *addr, char *name, size_t size)
{
	const struct hostent *host;

	__nss_configure_lookup("hosts", "files");
	host = gethostbyaddr(addr->bytes, addr->len, addr_family(addr));
	if (host)
		str_copy(name, host->h_name, size);
	return host;
}

static __printf(3, 4) bool found(struct obstacle *o, const char *kind, const char *fmt, ...)
{
	size_t len = strlen(o->text);
	va_list ap;

	o->kind = kind;
	va_start(ap, fmt);
	vsnprintf(o->text + len, sizeof(o->text) - len, fmt, ap);
	va_end(ap);
	return true;
}

static bool is_own(const struct mpnic_dev *dev, const struct mpnic_addr *addr, struct obstacle *o)
{
	const struct links *links = host_links();
	const char *where = NULL;

	for (size_t i = 0; i < links->n_addresses; i++) {
		const struct link *link = links_find(links, links->addresses[i].ifindex);

		if (link && mpnic_addr_equal(&links->addresses[i].prefix.addr, addr))
			where = link->name;
	}
	for_each_plane(i, dev->plane_mask) {
		const struct mpnic_addr *own = port_address_for(&dev->planes[i], addr);

		if (own && mpnic_addr_equal(own, addr))
			where = dev->planes[i].port_name;
	}
	return where && found(o, "own-address", "That is this host's own address, on %s.", where);
}

bool obstacle_in_routes(const struct mpnic_dev *dev, const struct mpnic_addr *addr,
			struct obstacle *o)
{
	struct next_hop hop = route_lookup(host_rtnl(), addr, NULL,
					   addr_is_link_local(addr) ? dev->ifindex : 0);
	const struct link *link = links_find(host_links(), hop.oif);
	char text[MPNIC_ADDR_STRLEN], gateway[MPNIC_ADDR_STRLEN];

	if (!is_here(dev) || !dev->running || hop.oif == dev->ifindex)
		return false;
	mpnic_addr_format(addr, text);
	if (hop.err == -ENETUNREACH)
		return found(o, "no-route",
			     "This host has no route to %s. Next: check the address, and the prefix length of this host's: ip addr show dev %s",
			     text, dev->ifname);
	if (hop.err)
		return found(o, "no-route",
			     "A route or rule on this host refuses packets to %s. Next: ip route show table all match %s; ip rule",
			     text, text);
	if (!link)
		return found(o, "own-address", "That is a local, broadcast or multicast address.");
	found(o, "other-interface", "This host routes %s through %s", text, link->name);
	if (hop.gateway.len)
		found(o, o->kind, " and the router %s", mpnic_addr_format(&hop.gateway, gateway));
	if (plane_match(dev, link->name))
		return found(o, o->kind,
			     ", which is a port of %s, and no peer's port has that address. Next: ask for the address of that host's mpnic device",
			     dev->ifname);
	return found(o, o->kind, ", not through %s. Next: ip route show table all match %s",
		     dev->ifname, text);
}

static bool found_finding(struct obstacle *o, const struct finding *f)
{
	return found(o, f->check, "Cause: %s. Next: %s", f->message, f->fix);
}

/* Returns the first such finding; it lasts until the next is added. */
static const struct finding *stranger(const struct exam *e, struct stranger_query meant)
{
	size_t first = e->findings->count;

	strangers_examine(e, meant);
	return first < e->findings->count ? &e->findings->list[first] : NULL;
}

static bool is_device_out(const struct exam *e, struct obstacle *o)
{
	const struct mpnic_dev *dev = e->dev;

	if (!dev->running)
		return found(o, "down", "The device is down. Next: ip link set %s up", dev->ifname);
	return mpnic_dev_lacks_key(dev) &&
	       found(o, "no-key",
		     "The device has no key, so it admits no peer. Next: mpctl doctor");
}

/* Only a cause on every plane explains why none leads to a host. */
static bool is_blocked_here(const struct exam *e, struct obstacle *o)
{
	uint32_t planes = e->dev->plane_mask;

	exam_planes(e, planes);
	for_each_plane(i, planes)
		if (!exam_error(e, i))
			return false;
	return planes && found(o, NULL, "The fault is on this host, on every plane. ") &&
	       found_finding(o, exam_error(e, mpnic_next_plane(planes, 0)));
}

static bool is_cut_off(const struct exam *e, struct obstacle *o)
{
	const struct mpnic_reach *reach = &e->diagnosis.status.reach;

	return reach->trouble >= MPNIC_TROUBLE_CUT_OFF &&
	       found(o, "cut-off", "This host %s. Next: mpctl doctor", reach->summary);
}

void obstacle_to_peer(struct exam *e, const struct mpnic_peer *peer, struct obstacle *o)
{
	const struct finding *f;

	if (is_device_out(e, o))
		return;
	exam_focus(e, peer);
	f = stranger(e, (struct stranger_query){ .peer = peer });
	if (f)
		found_finding(o, f);
	else if (!is_blocked_here(e, o) && !is_cut_off(e, o))
		found(o, "silent", "Check that it runs, then run 'mpctl doctor' on it.");
}

static bool reaches_only_neighbours(const struct mpnic_dev *dev)
{
	for_each_plane(i, dev->plane_mask)
		if (!dev->planes[i].has_neighbour ||
		    link_count_routes(host_rtnl(), AF_UNSPEC, dev->planes[i].port))
			return false;
	return dev->plane_mask;
}

/* Packets do not tell the address of their sender's device, so these are only candidates. */
static void suggest(const struct exam *e, struct obstacle *o)
{
	const struct mpnic_reach *reach = &e->diagnosis.status.reach;
	const struct finding *f = stranger(e, (struct stranger_query){});

	if (reach->n_named) {
		found(o, o->kind, "It may be a peer that has fallen silent: ");
		mpnic_name_peers(o->text, sizeof(o->text), reach->named, reach->silent);
		if (reach->silent_ms != MPNIC_NEVER)
			found(o, o->kind, ", last heard %s",
			      format_since(realtime_ms() - reach->silent_ms).s);
		found(o, o->kind, ". ");
	}
	if (f)
		found(o, o->kind, "It may be a host that cannot be a peer: %s. Next: %s",
		      f->message, f->fix);
	else if (reaches_only_neighbours(e->dev))
		found(o, o->kind,
		      "The ports are cabled straight to hosts, and no route leads beyond those. Next: for a farther host, run FRR on every host, as direct.md shows");
	else
		found(o, o->kind,
		      "Next: check that the host runs and has that address, then run 'mpctl doctor' on it");
}

void obstacle_to_address(const struct exam *e, const struct mpnic_addr *addr, struct obstacle *o)
{
	struct next_hop hop = route_lookup(host_rtnl(), addr, NULL, 0);
	const struct mpnic_dev *dev = e->dev;
	char text[MPNIC_ADDR_STRLEN];
	const struct finding *f;

	if (is_own(dev, addr, o) || is_device_out(e, o))
		return;
	f = stranger(e, (struct stranger_query){ .address = addr });
	if (f) {
		found_finding(o, f);
	} else if (!is_here(dev)) {
		found(o, "moved",
		      "The device and its routes are in another namespace. Next: run this there");
	} else if (obstacle_in_routes(dev, addr, o)) {
		return;
	} else if (hop.gateway.len) {
		mpnic_addr_format(&hop.gateway, text);
		found(o, "router", "It lies behind the router %s. Next: mpctl why %s", text, text);
	} else if (neighbour_lookup(host_rtnl(), dev->ifindex, addr).state & NUD_REACHABLE) {
		found(o, "not-a-peer",
		      "It answers, with a MAC that is no peer's own: it may be a container or guest behind one. Next: ping %s",
		      mpnic_addr_format(addr, text));
	} else if (e->answered || (!is_blocked_here(e, o) && !is_cut_off(e, o))) {
		found(o, "no-neighbour", "No host answers %s for it on %s. ",
		      addr->len == 4 ? "ARP" : "neighbour discovery", dev->ifname);
		found(o, o->kind, "A host without mpnic cannot; to reach one, use Accelerate=. ");
		suggest(e, o);
	}
}
