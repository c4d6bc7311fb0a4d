// SPDX-License-Identifier: GPL-2.0
/* The device's addresses and listed peers. What others added is left alone. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/names.h"
#include "lib/netlink/routes.h"
#include "mpnicd/config/applied.h"
#include "mpnicd/daemon.h"

static bool prefix_equal(const struct prefix *a, const struct prefix *b)
{
	return a->len == b->len && a->addr.len == b->addr.len &&
	       !memcmp(a->addr.bytes, b->addr.bytes, a->addr.len);
}

static const struct link_address *find_address(const struct links *links, uint32_t ifindex,
					       const struct prefix *prefix)
{
	for (size_t i = 0; i < links->n_addresses; i++)
		if (links->addresses[i].ifindex == ifindex &&
		    prefix_equal(&links->addresses[i].prefix, prefix))
			return &links->addresses[i];
	return NULL;
}

static bool has_value(struct json_object *map, const char *text)
{
	json_object_object_foreach(map, key, value) {
		if (key && !strcmp(json_object_get_string(value), text))
			return true;
	}
	return false;
}

/* A port without routes may be waiting for an address of its own, which would come first. */
static const struct link_address *borrowed_address(struct daemon *dm, const struct mpnic_dev *dev,
						   unsigned int len)
{
	for_each_plane(i, dev->plane_mask) {
		const struct mpnic_plane *plane = &dev->planes[i];
		const struct link_address *a = port_borrowed_address(&dm->links, plane, len);

		if (!a ||
		    link_count_routes(dm->rtnl, addr_family(&a->prefix.addr), plane->port) <= 0)
			continue;
		/* Both may have come just now. */
		links_refresh(dm->rtnl, &dm->links, true);
		return port_borrowed_address(&dm->links, plane, len);
	}
	return NULL;
}

/*
 * The record maps each entry of the file to the address that it gave. Once
 * derived, an address stays, whatever happens to the port.
 */
static bool want_derived(struct daemon *dm, const struct setup *setup, const struct mpnic_dev *dev,
			 const struct prefix *network, struct json_object *wanted)
{
	struct json_object *old = json_member(setup->applied, "addresses", json_type_object);
	unsigned int len = setup->config->derive_from ?: network->addr.len;
	struct layout layout = { .mask = dev->plane_mask };
	const struct link_address *host;
	struct config_error error;
	char name[2 * PREFIX_STRLEN], text[PREFIX_STRLEN];
	struct prefix prefix;

	for_each_plane(i, layout.mask)
		layout.links[i] = dev->planes[i].port;
	host = ports_first_address(&dm->links, &layout, len);
	snprintf(name, sizeof(name), "%s with %u host bits of IPv%d", prefix_format(network, text),
		 setup->config->host_bits, len == 4 ? 4 : 6);
	if (*json_text(old, name))
		json_add_text(wanted, name, json_text(old, name));
	/* At boot, the port's address and routes may have come after the file was read. */
	if (!derived_check(dm, setup->config, &layout, &error)) {
		problem(PROBLEM_DEVICES, "%s", error.text);
		return false;
	}
	if (*json_text(old, name))
		return true;
	host = host ?: borrowed_address(dm, dev, len);
	if (!host) {
		problem(PROBLEM_DEVICES,
			"%s: DerivedAddress=%s waits for a port to have an IPv%d address, or a route for one that it borrows; see DeriveFrom= in mpnic.conf(5)",
			setup->config->name, prefix_format(network, text), len == 4 ? 4 : 6);
		return false;
	}
	prefix = prefix_derive(network, &host->prefix.addr, setup->config->host_bits);
	json_add_text(wanted, name, prefix_format(&prefix, text));
	return true;
}

static bool set_address(struct daemon *dm, const struct mpnic_dev *dev, const struct prefix *prefix,
			bool present)
{
	int err = link_set_address(dm->rtnl, dev->ifindex, prefix, present);
	char text[PREFIX_STRLEN];

	if (err)
		problem(PROBLEM_DEVICES, "%s: cannot %s the address %s: %s", dev->ifname,
			present ? "add" : "remove", prefix_format(prefix, text), strerror(-err));
	/* A new address may be tentative, and a primary one takes its secondaries with it. */
	links_refresh(dm->rtnl, &dm->links, true);
	return !err;
}

/* True once programs can use it. IPv6 tries a duplicate again only if it is added anew. */
static bool provide_address(struct daemon *dm, const struct mpnic_dev *dev, const char *text,
			    bool retry)
{
	const struct link_address *address;
	struct prefix prefix;

	if (!prefix_parse(text, &prefix))
		return true;
	address = find_address(&dm->links, dev->ifindex, &prefix);
	if (retry && address && address->dadfailed)
		set_address(dm, dev, &prefix, false);
	if (!find_address(&dm->links, dev->ifindex, &prefix) &&
	    !set_address(dm, dev, &prefix, true))
		return false;
	address = find_address(&dm->links, dev->ifindex, &prefix);
	return !address || !address->tentative;
}

static void remove_unwanted(struct daemon *dm, const struct mpnic_dev *dev, struct json_object *old,
			    struct json_object *wanted)
{
	json_object_object_foreach(old, key, value) {
		const char *text = json_object_get_string(value);
		struct prefix prefix;

		if (key && text && !has_value(wanted, text) && prefix_parse(text, &prefix))
			set_address(dm, dev, &prefix, false);
	}
}

bool addresses_apply(struct daemon *dm, struct setup *setup, const struct mpnic_dev *dev)
{
	struct json_object *old = json_member(setup->applied, "addresses", json_type_object);
	struct json_object *wanted = json_object_new_object();
	const struct config *config = setup->config;
	char text[PREFIX_STRLEN];
	bool done = true;

	for (unsigned int i = 0; i < config->n_addresses; i++) {
		prefix_format(&config->addresses[i], text);
		json_add_text(wanted, text, text);
	}
	for (unsigned int i = 0; i < config->n_derived; i++)
		done &= want_derived(dm, setup, dev, &config->derived[i], wanted);

	if (old)
		remove_unwanted(dm, dev, old, wanted);
	json_object_object_foreach(wanted, key, value) {
		done &= key && provide_address(dm, dev, json_object_get_string(value),
					       setup->pending);
	}
	json_object_object_add(setup->applied, "addresses", wanted);
	return done;
}

/* The file that serves a whole cluster lists this host too. */
static bool is_own(const struct links *links, const struct mpnic_addr *addr)
{
	for (size_t i = 0; i < links->n_addresses; i++)
		if (!memcmp(&links->addresses[i].prefix.addr, addr, 1 + addr->len))
			return true;
	return false;
}

static void unlist_unwanted(struct daemon *dm, const struct mpnic_dev *dev, struct json_object *old,
			    struct json_object *wanted)
{
	struct mpnic_addr addr;

	json_object_object_foreach(old, key, value) {
		if (value && !json_object_object_get_ex(wanted, key, NULL) &&
		    mpnic_addr_parse(key, &addr))
			mpnic_listed_del(dm->client, dev->id, &addr);
	}
}

bool peers_apply(struct daemon *dm, struct setup *setup, const struct mpnic_dev *dev)
{
	struct json_object *old = json_member(setup->applied, "peers", json_type_object);
	struct json_object *wanted = json_object_new_object();
	const struct config *config = setup->config;
	char text[MPNIC_ADDR_STRLEN];
	int err = 0;

	for (unsigned int i = 0; i < config->n_peers; i++)
		json_add_number(wanted, mpnic_addr_format(&config->peers[i], text), 1);
	if (old)
		unlist_unwanted(dm, dev, old, wanted);
	json_object_object_add(setup->applied, "peers", wanted);

	for (unsigned int i = 0; i < config->n_peers; i++) {
		if (!is_own(&dm->links, &config->peers[i]))
			err = mpnic_listed_add(dm->client, dev->id, &config->peers[i]);
		if (err && err != -EEXIST) {
			problem(PROBLEM_DEVICES, "%s: cannot list the peer %s: %s", config->name,
				mpnic_addr_format(&config->peers[i], text),
				mpnic_error(dm->client));
			return false;
		}
	}
	return true;
}
