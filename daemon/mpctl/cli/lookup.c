// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "lib/health/published.h"
#include "lib/netlink/names.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/module.h"
#include "mpctl/cli/output.h"

static struct mpnic_client *the_client;
static struct devices known;

struct mpnic_client *client(void)
{
	if (!the_client)
		the_client = mpnic_open();
	if (!the_client)
		die(EXIT_FAILED, "cannot open a netlink socket: %s", strerror(errno));
	return the_client;
}

void client_reset(void)
{
	mpnic_close(the_client);
	the_client = NULL;
	host_reset();
	free(known.dev);
	known = (struct devices){};
}

void or_die(int err, const char *fmt, ...)
{
	char what[256];
	va_list ap;

	if (err >= 0)
		return;
	if (err == -ENOPKG)
		die(EXIT_NO_MODULE, "the mpnic module is not loaded and could not be; %s",
		    module_fix());
	va_start(ap, fmt);
	vsnprintf(what, sizeof(what), fmt, ap);
	va_end(ap);
	if (err == -EPERM && !strcmp(mpnic_error(client()), strerror(EPERM)))
		die(EXIT_DENIED, "%s: that needs CAP_NET_ADMIN on the host; run it as root", what);
	die(err == -EPERM ? EXIT_DENIED : EXIT_FAILED, "%s: %s", what, mpnic_error(client()));
}

static struct devices devices_all(void)
{
	if (!known.dev)
		or_die(mpnic_dev_list(client(), &known.dev, &known.count), "cannot list devices");
	return known;
}

/* Alerts and logs use it, whatever a container has renamed the device to. */
static struct mpnic_dev *daemon_name_match(struct devices all, const char *name)
{
	struct mpnic_identity identity;

	for_each_device(dev, all) {
		if (mpnic_published_identity(dev, &identity) && identity.live &&
		    !strcmp(identity.name, name))
			return dev;
	}
	return NULL;
}

static struct mpnic_dev *altname_match(struct devices all, const char *name)
{
	const struct link *link = all.count ? links_find_name(host_links(), name) : NULL;

	for_each_device(dev, all) {
		if (link && link->ifindex == dev->ifindex && !strcmp(link->name, dev->ifname))
			return dev;
	}
	return NULL;
}

/* Devices that were moved away may share a name; one that stayed wins. */
static struct mpnic_dev *device_match(const char *name)
{
	struct devices all = devices_all();
	struct mpnic_dev *found = NULL, *other = NULL, *named;
	uint64_t id;

	for_each_device(dev, all) {
		if (!strncmp(name, "id:", 3) && parse_uint(name + 3, UINT32_MAX, &id) &&
		    id == dev->id)
			return dev;
		if (strcmp(dev->ifname, name) != 0)
			continue;
		if (!dev->moved)
			return dev;
		other = found;
		found = dev;
	}
	named = found && !other ? found : daemon_name_match(all, name);
	if (other && !named)
		die(EXIT_USAGE, "devices in several namespaces are called %s; say id:%u or id:%u",
		    name, other->id, found->id);
	return named ?: altname_match(all, name);
}

static noreturn void device_unknown(const char *name)
{
	struct devices all = devices_all();
	struct nearest near = { .word = name };

	if (!all.count)
		die(EXIT_NOT_FOUND,
		    "there is no mpnic device%s%s; make one with: mpctl create mp0 PORT...",
		    name ? " " : "", name ? name : "");
	for_each_device(dev, all)
		nearest_offer(&near, dev->ifname);
	die(EXIT_NOT_FOUND, "there is no mpnic device '%s'; did you mean '%s'?", name, near.best);
}

struct devices devices_named(const char *name)
{
	struct mpnic_dev *dev;

	if (!name)
		return devices_all();
	dev = device_match(name);
	if (!dev)
		device_unknown(name);
	return (struct devices){ dev, 1 };
}

struct devices devices_needed(const char *name)
{
	struct devices all = devices_named(name);

	if (!all.count)
		device_unknown(NULL);
	return all;
}

struct mpnic_dev *device_named(const char *name)
{
	struct devices all = devices_needed(name);

	if (all.count > 1)
		die(EXIT_USAGE, "there are %zu devices; name one, such as %s", all.count,
		    all.dev->ifname);
	return all.dev;
}

struct devices devices_and_subject(const struct call *call, const char **subject)
{
	if (call->argc == 1 && !device_match(call->argv[0])) {
		*subject = call->argv[0];
		return devices_needed(NULL);
	}
	*subject = call->argc ? call->argv[1] : NULL;
	return devices_named(call->argv[0]);
}

void device_refresh(struct mpnic_dev *dev)
{
	or_die(mpnic_dev_get(client(), dev->id, dev), "cannot read %s", dev->ifname);
}

void device_must_run(const struct mpnic_dev *dev)
{
	if (!dev->running)
		die(EXIT_FAILED, "%s is down; start it with: ip link set %s up", dev->ifname,
		    dev->ifname);
}

bool device_ports_here(const struct mpnic_dev *dev)
{
	for_each_plane(i, dev->moved ? dev->plane_mask : 0) {
		if (if_nametoindex(dev->planes[i].port_name) != dev->planes[i].port)
			return false;
	}
	return true;
}

const struct mpnic_plane *plane_match(const struct mpnic_dev *dev, const char *name)
{
	const struct link *link;
	uint64_t index;

	if (parse_uint(name, MPNIC_MAX_PLANES - 1, &index) && (dev->plane_mask & BIT(index)))
		return &dev->planes[index];
	for_each_plane(i, dev->plane_mask) {
		if (!strcmp(dev->planes[i].port_name, name))
			return &dev->planes[i];
	}
	link = device_ports_here(dev) ? links_find_name(host_links(), name) : NULL;
	for_each_plane(i, link ? dev->plane_mask : 0) {
		if (dev->planes[i].port == link->ifindex)
			return &dev->planes[i];
	}
	return NULL;
}

const struct mpnic_plane *plane_named(const struct mpnic_dev *dev, const char *name)
{
	const struct mpnic_plane *plane = plane_match(dev, name);
	struct nearest near = { .word = name };
	int64_t closest = -1;
	uint64_t index;

	if (plane)
		return plane;
	if (!dev->plane_mask)
		die(EXIT_NOT_FOUND, "%s has no planes; add one with: mpctl plane add %s PORT",
		    dev->ifname, dev->ifname);
	if (!parse_uint(name, UINT32_MAX, &index)) {
		for_each_plane(i, dev->plane_mask)
			nearest_offer(&near, dev->planes[i].port_name);
		die(EXIT_NOT_FOUND, "%s has no plane or port '%s'; did you mean '%s'?",
		    dev->ifname, name, near.best);
	}
	for_each_plane(i, dev->plane_mask) {
		if (closest < 0 || llabs(i - (int64_t)index) < llabs(closest - (int64_t)index))
			closest = i;
	}
	die(EXIT_NOT_FOUND, "%s has no plane %s, only %s; did you mean %d?", dev->ifname, name,
	    format_planes(dev->plane_mask).s, (int)closest);
}

uint32_t port_named(const char *name)
{
	const struct links *links = host_links();
	const struct link *link = links_find_name(links, name);
	struct nearest near = { .word = name };

	if (link)
		return link->ifindex;
	for (link = links->all; link < links->all + links->count; link++) {
		if (!(link->flags & IFF_LOOPBACK))
			nearest_offer(&near, link->name);
		for (size_t i = 0; i < link->n_altnames; i++)
			nearest_offer(&near, link->altnames[i]);
	}
	if (!near.best[0])
		die(EXIT_NOT_FOUND, "port %s does not exist", name);
	die(EXIT_NOT_FOUND, "port %s does not exist; did you mean '%s'?", name, near.best);
}

void peers_walk(const struct mpnic_dev *dev, mpnic_peer_fn fn, void *arg)
{
	or_die(mpnic_peer_walk(client(), dev->id, fn, arg), "cannot read the peers of %s",
	       dev->ifname);
}

struct peer_search {
	const char *name;
	bool is_node;
	struct mpnic_node node;
	struct mpnic_addr addr;
	struct nearest *near;
	struct mpnic_peer *found;
	unsigned int matches;
	struct mpnic_node other;
};

static bool peer_is(const struct mpnic_peer *peer, const struct peer_search *s)
{
	size_t len = strlen(s->name);

	if (s->is_node)
		return !memcmp(&peer->node, &s->node, sizeof(s->node)) ||
		       !memcmp(&peer->mac, &s->node, sizeof(s->node));
	for_each_plane(i, s->addr.len ? peer->path_mask : 0) {
		if (!memcmp(&peer->paths[i].address, &s->addr, sizeof(s->addr)))
			return true;
	}
	/* The domain may be left out. */
	return len && !strncasecmp(peer->name, s->name, len) &&
	       (!peer->name[len] || peer->name[len] == '.');
}

static int search_peer(const struct mpnic_peer *peer, void *arg)
{
	struct peer_search *s = arg;

	if (!peer_is(peer, s))
		nearest_offer(s->near, format_peer(s->is_node ? "" : peer->name, &peer->node).s);
	else if (s->matches++)
		s->other = peer->node;
	else
		*s->found = *peer;
	return 0;
}

bool peer_match(const struct mpnic_dev *dev, const char *name, struct mpnic_peer *peer,
		struct nearest *near)
{
	struct peer_search s = { .name = name, .near = near, .found = peer };

	s.is_node = mpnic_node_parse(name, &s.node);
	mpnic_addr_parse(name, &s.addr);
	peers_walk(dev, search_peer, &s);
	if (s.matches > 1)
		die(EXIT_USAGE, "%u peers are called '%s'; give a node id, such as %s or %s",
		    s.matches, name, format_peer("", &peer->node).s, format_peer("", &s.other).s);
	return s.matches;
}

void peer_unknown(const char *name, const struct nearest *near)
{
	if (!near->best[0])
		die(EXIT_NOT_FOUND, "there is no peer '%s', nor any other yet; try: mpctl doctor",
		    name);
	die(EXIT_NOT_FOUND, "there is no peer '%s'; did you mean '%s'?", name, near->best);
}

struct mpnic_dev *peer_named(struct devices all, const char *name, struct mpnic_peer *peer)
{
	struct nearest near = { .word = name };

	for_each_device(dev, all) {
		if (peer_match(dev, name, peer, &near))
			return dev;
		/* A lone argument may as well be a misspelt device. */
		if (near.best[0] || !strncmp(name, dev->ifname, 2))
			nearest_offer(&near, dev->ifname);
	}
	peer_unknown(name, &near);
}
