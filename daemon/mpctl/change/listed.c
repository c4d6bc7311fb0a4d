// SPDX-License-Identifier: GPL-2.0
/* peer add, peer del and peer list: the peers that broadcasts cannot find. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/show/status.h"

struct list {
	struct mpnic_listed *entries;
	size_t count;
};

static struct list list_read(const struct mpnic_dev *dev)
{
	struct list list;

	or_die(mpnic_listed_list(client(), dev->id, &list.entries, &list.count),
	       "cannot read the listed peers of %s", dev->ifname);
	return list;
}

static bool list_has(const struct list *list, const struct mpnic_addr *addr)
{
	for (size_t i = 0; i < list->count; i++) {
		if (!memcmp(&list->entries[i].address, addr, sizeof(*addr)))
			return true;
	}
	return false;
}

static noreturn void not_listed(const struct mpnic_dev *dev, const struct list *list,
				const char *text)
{
	struct nearest near = { .word = text };
	char buf[MPNIC_ADDR_STRLEN];

	for (size_t i = 0; i < list->count; i++)
		nearest_offer(&near, mpnic_addr_format(&list->entries[i].address, buf));
	if (!list->count)
		die(EXIT_NOT_FOUND, "%s is not listed: %s lists no peers", text, dev->ifname);
	die(EXIT_NOT_FOUND, "%s is not listed on %s; did you mean %s?", text, dev->ifname,
	    near.best);
}

static int change_one(const struct mpnic_dev *dev, const struct mpnic_addr *addr, bool add)
{
	return (add ? mpnic_listed_add : mpnic_listed_del)(client(), dev->id, addr);
}

/* Changes all the addresses or none. */
static int change_list(const struct call *call, bool add)
{
	struct mpnic_dev *dev = device_named(call->argv[0]);
	struct list old = list_read(dev), todo = {};

	for (char **text = call->argv + 1; *text; text++) {
		struct mpnic_addr addr;

		if (!mpnic_addr_parse(*text, &addr))
			die(EXIT_USAGE, "'%s' is not an IPv4 or IPv6 address%s", *text,
			    strpbrk(*text, "/%") ? "; leave out the prefix length or zone" : "");
		if (!add && !list_has(&old, &addr))
			not_listed(dev, &old, *text);
		if (list_has(&todo, &addr) || (add && list_has(&old, &addr)))
			continue;
		todo.entries = grow(todo.entries, todo.count, sizeof(*todo.entries));
		todo.entries[todo.count++].address = addr;
	}
	for (size_t i = 0; i < todo.count; i++) {
		int err = change_one(dev, &todo.entries[i].address, add);
		char buf[MPNIC_ADDR_STRLEN];

		/* A call that succeeds leaves the client's last error as it is. */
		for (size_t j = 0; err && j < i; j++)
			change_one(dev, &todo.entries[j].address, !add);
		or_die(err, "cannot %s peer %s", add ? "list" : "remove",
		       mpnic_addr_format(&todo.entries[i].address, buf));
	}
	free(old.entries);
	free(todo.entries);
	return status_changed(dev);
}

static int run_peer_add(const struct call *call)
{
	return change_list(call, true);
}

const struct command cmd_peer_add = {
	.name = "peer add",
	.args = "DEV ADDRESS...",
	.summary = "List peers that cannot be found otherwise",
	.details = "ADDRESS is that of any one port of the peer. Only routed planes with\n"
		   "irregular addresses, mixed address families or upper devices need a list.",
	.min_args = 2,
	.max_args = ANY_ARGS,
	.run = run_peer_add,
};

static int run_peer_del(const struct call *call)
{
	return change_list(call, false);
}

const struct command cmd_peer_del = {
	.name = "peer del",
	.args = "DEV ADDRESS...",
	.summary = "Take peers off the list",
	.min_args = 2,
	.max_args = ANY_ARGS,
	.run = run_peer_del,
};

static void list_json(struct json_object *obj, const struct mpnic_dev *dev, const struct list *list)
{
	struct json_object *entries;

	json_add_number(obj, "id", dev->id);
	json_add_text(obj, "ifname", dev->ifname);
	entries = json_add_array(obj, "listed");
	for (size_t i = 0; i < list->count; i++) {
		const struct mpnic_listed *listed = &list->entries[i];
		struct json_object *entry = json_add_object(entries, NULL);

		json_add_addr(entry, "address", &listed->address);
		json_add_node(entry, "node", listed->has_node ? &listed->node : NULL);
	}
}

static void list_rows(struct table *t, const struct mpnic_dev *dev, const struct list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct mpnic_listed *listed = &list->entries[i];
		char buf[MPNIC_ADDR_STRLEN];

		table_cell(t, COLOUR_NONE, "%s", dev->ifname);
		table_cell(t, COLOUR_NONE, "%s", mpnic_addr_format(&listed->address, buf));
		table_cell(t, COLOUR_NONE, "%s",
			   listed->has_node ? mpnic_node_format(&listed->node, buf) : "-");
	}
}

static int run_peer_list(const struct call *call)
{
	struct devices all = devices_named(call->argv[0]);
	struct json_object *doc = json_output ? emit_document() : NULL;
	struct json_object *devices = doc ? json_add_array(doc, "devices") : NULL;
	struct table t;

	if (!doc)
		table_start(&t, "DEVICE ADDRESS NODE");
	for_each_device(dev, all) {
		struct list list = list_read(dev);

		if (doc)
			list_json(json_add_object(devices, NULL), dev, &list);
		else
			list_rows(&t, dev, &list);
		free(list.entries);
	}
	if (doc)
		emit_print(doc);
	else
		table_end(&t);
	return EXIT_OK;
}

const struct command cmd_peer_list = {
	.name = "peer list",
	.args = "[DEV]",
	.summary = "Show the listed addresses, and who answered at each",
	.max_args = 1,
	.run = run_peer_list,
};
