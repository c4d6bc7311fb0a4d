// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/health/switches.h"
#include "lib/util/files.h"
#include "lib/util/json.h"
#include "lib/util/text.h"
#include "lib/util/util.h"

#define SWITCHES_VERSION	1
/* Some switches let hosts' frames through. IEEE 802.1AB's default time to live is this. */
#define BRIDGE_STANDS_S		120

const struct far_end *switches_find(const struct switches *s, const char *port)
{
	for (unsigned int i = 0; i < s->count; i++)
		if (!strcmp(s->all[i].port, port))
			return &s->all[i];
	return NULL;
}

static struct far_end *make_room(struct switches *s)
{
	struct far_end *oldest = s->all;

	if (s->count < SWITCHES_MAX)
		return &s->all[s->count++];
	for (unsigned int i = 0; i < s->count; i++)
		if (s->all[i].seen < oldest->seen)
			oldest = &s->all[i];
	return oldest;
}

bool switches_note(struct switches *s, const struct far_end *heard)
{
	const struct far_end *old = switches_find(s, heard->port);
	bool same = old && !strcmp(old->name, heard->name) &&
		    !strcmp(old->switch_port, heard->switch_port);

	if (old && !same && old->is_bridge && !heard->is_bridge &&
	    heard->seen - old->seen <= BRIDGE_STANDS_S)
		return false;
	*(old ? &s->all[old - s->all] : make_room(s)) = *heard;
	return !same;
}

void switches_load(struct switches *s)
{
	struct json_object *root, *o;
	char path[PATH_MAX];

	s->count = 0;
	json_load(path_join(path, state_dir(), SWITCHES_FILE), SWITCHES_VERSION, &root);
	while (s->count < SWITCHES_MAX && (o = json_element(root, "ports", s->count))) {
		struct far_end *end = &s->all[s->count++];

		str_copy(end->port, json_text(o, "port_name"), sizeof(end->port));
		text_escape(end->name, sizeof(end->name), json_text(o, "switch"));
		text_escape(end->switch_port, sizeof(end->switch_port),
			    json_text(o, "switch_port"));
		end->is_bridge = json_flag(o, "bridge");
		end->seen = json_number(o, "seen");
	}
	json_object_put(root);
}

int switches_save(const struct switches *s, uint64_t now)
{
	struct json_object *root = json_new(), *list;
	static struct switches kept;
	int err;

	switches_load(&kept);
	for (const struct far_end *end = s->all; end < s->all + s->count; end++) {
		const struct far_end *old = switches_find(&kept, end->port);

		if (!old || old->seen <= end->seen || old->seen > now)
			switches_note(&kept, end);
	}
	json_add_number(root, "version", SWITCHES_VERSION);
	list = json_add_array(root, "ports");
	for (const struct far_end *end = kept.all; end < kept.all + kept.count; end++) {
		struct json_object *o = json_add_object(list, NULL);

		json_add_text(o, "port_name", end->port);
		json_add_text(o, "switch", end->name);
		json_add_text(o, "switch_port", end->switch_port);
		json_add_flag(o, "bridge", end->is_bridge);
		json_add_number(o, "seen", end->seen);
	}
	err = file_replace_json(state_dir(), SWITCHES_FILE, root, false);
	json_object_put(root);
	return err;
}
