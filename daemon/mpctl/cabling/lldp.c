// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/util/clock.h"
#include "lib/util/files.h"
#include "lib/util/text.h"
#include "mpctl/cabling/lldp.h"
#include "mpctl/cli/host.h"

#define QUERY	"-f", "json0", "show", "neighbors"

struct json_object *lldp_read(const char *socket)
{
	char *text = host_run(socket ? WORDS("lldpcli", "-u", socket, QUERY) :
				       WORDS("lldpcli", QUERY));
	struct json_object *table = text ? json_tokener_parse(text) : NULL;

	free(text);
	return table;
}

/* In the format json0, every member is a list. */
static struct json_object *first(struct json_object *obj, const char *key)
{
	return json_element(obj, key, 0);
}

static bool is_switch(struct json_object *chassis)
{
	struct json_object *capability;

	for (size_t i = 0; (capability = json_element(chassis, "capability", i)); i++) {
		if (!strcmp(json_text(capability, "type"), "Bridge") &&
		    json_flag(capability, "enabled"))
			return true;
	}
	return false;
}

bool lldp_find(struct json_object *table, const char *port, struct lldp_neighbour *found)
{
	struct json_object *entry;
	bool any = false;

	for (size_t i = 0; (entry = json_element(first(table, "lldp"), "interface", i)); i++) {
		struct json_object *chassis = first(entry, "chassis"), *far = first(entry, "port");

		if (strcmp(json_text(entry, "name"), port) != 0 || (any && !is_switch(chassis)))
			continue;
		any = true;
		*found = (struct lldp_neighbour){
			.name = json_text(first(chassis, "name"), "value"),
			.chassis = json_text(first(chassis, "id"), "value"),
			.port_id = json_text(first(far, "id"), "value"),
			.port_descr = json_text(first(far, "descr"), "value"),
			.id_is_mac = !strcmp(json_text(first(far, "id"), "type"), "mac"),
			.is_bridge = is_switch(chassis),
		};
	}
	return any;
}

const char *lldp_switch(const struct lldp_neighbour *n)
{
	return n->name[0] ? n->name : n->chassis;
}

const char *lldp_switch_port(const struct lldp_neighbour *n)
{
	return n->id_is_mac && n->port_descr[0] ? n->port_descr : n->port_id;
}

void lldp_remember(struct devices all, struct json_object *table, struct switches *switches)
{
	struct far_end end = { .seen = realtime_ms() / 1000 };
	struct lldp_neighbour n;
	bool heard = false;

	switches_load(switches);
	for_each_device(dev, all) {
		for_each_plane(i, device_ports_here(dev) ? dev->plane_mask : 0) {
			if (!lldp_find(table, dev->planes[i].port_name, &n))
				continue;
			str_copy(end.port, dev->planes[i].port_name, sizeof(end.port));
			text_escape(end.name, sizeof(end.name), lldp_switch(&n));
			text_escape(end.switch_port, sizeof(end.switch_port), lldp_switch_port(&n));
			end.is_bridge = n.is_bridge;
			switches_note(switches, &end);
			heard = true;
		}
	}
	if (!heard)
		return;
	mkdir(state_dir(), 0755);
	switches_save(switches, end.seen);
}

void lldp_recall(struct devices all, const char *socket, struct switches *switches)
{
	struct json_object *table = lldp_read(socket);

	lldp_remember(all, table, switches);
	json_object_put(table);
}
