// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/health/published.h"
#include "lib/netlink/names.h"
#include "lib/util/json.h"
#include "lib/util/text.h"
#include "lib/util/util.h"

const char *mpnic_run_dir(void)
{
	return getenv("MPNIC_RUN_DIR") ?: "/run/mpnic";
}

struct json_object *mpnic_verdict_to_json(const struct mpnic_verdict *v)
{
	struct json_object *o = json_object_new_object(), *blamed;
	char node[MPNIC_NODE_STRLEN];

	json_add_text(o, "blame", mpnic_blame_name(v->blame));
	json_add_text(o, "symptom", mpnic_symptom_name(v->symptom));
	json_add_text(o, "direction", mpnic_direction_name(v->direction));
	json_add_number(o, "tested", v->tested);
	json_add_number(o, "affected", v->affected);
	json_object_object_add(o, "loss_ppm",
			       v->loss_ppm ? json_object_new_int64(v->loss_ppm) : NULL);
	blamed = json_add_array(o, "blamed");
	for (unsigned int i = 0; i < v->n_blamed; i++) {
		struct json_object *peer = json_add_object(blamed, NULL);

		json_add_text(peer, "node", mpnic_node_format(&v->blamed[i].node, node));
		json_add_text(peer, "name", v->blamed[i].name);
	}
	json_add_text(o, "summary", v->summary);
	json_add_text(o, "evidence", v->evidence);
	json_add_text(o, "advice", v->advice);
	return o;
}

static void verdict_from_json(struct json_object *o, struct mpnic_verdict *v)
{
	struct json_object *peer;

	v->blame = MPNIC_BLAME_UNKNOWN;
	for (int i = 0; i < MPNIC_BLAME_COUNT; i++)
		if (!strcmp(json_text(o, "blame"), mpnic_blame_name(i)))
			v->blame = i;
	for (int i = 0; i < MPNIC_SYMPTOM_COUNT; i++)
		if (!strcmp(json_text(o, "symptom"), mpnic_symptom_name(i)))
			v->symptom = i;
	for (int i = 0; i <= MPNIC_DIRECTION_BOTH; i++)
		if (!strcmp(json_text(o, "direction"), mpnic_direction_name(i)))
			v->direction = i;
	v->tested = json_number(o, "tested");
	v->affected = json_number(o, "affected");
	v->loss_ppm = json_number(o, "loss_ppm");
	while (v->n_blamed < MPNIC_BLAMED_MAX && (peer = json_element(o, "blamed", v->n_blamed))) {
		struct mpnic_culprit *who = &v->blamed[v->n_blamed++];

		mpnic_node_parse(json_text(peer, "node"), &who->node);
		text_escape(who->name, sizeof(who->name), json_text(peer, "name"));
	}
	text_escape(v->summary, sizeof(v->summary), json_text(o, "summary"));
	text_escape(v->evidence, sizeof(v->evidence), json_text(o, "evidence"));
	text_escape(v->advice, sizeof(v->advice), json_text(o, "advice"));
}

static int read_planes(struct json_object *device, struct mpnic_published *out)
{
	struct json_object *plane;

	for (size_t i = 0; (plane = json_element(device, "planes", i)); i++) {
		uint64_t index = json_number(plane, "plane");

		if (index >= MPNIC_MAX_PLANES)
			return -EPROTO;
		out->plane_mask |= BIT(index);
		out->since_ms[index] = json_number(plane, "since_ms");
		verdict_from_json(json_member(plane, "verdict", json_type_object),
				  &out->verdicts[index]);
		rdma_report_from_json(json_member(plane, "rdma_probes", json_type_object),
				      &out->rdma[index]);
	}
	return 0;
}

static int load_verdicts(struct json_object **root)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" MPNIC_VERDICTS_FILE, mpnic_run_dir());
	return json_load(path, MPNIC_PUBLISHED_VERSION, root);
}

static bool is_live(struct json_object *root)
{
	return json_flag(root, "running") &&
	       monotonic_ms() - json_number(root, "monotonic_ms") <= MPNIC_STALE_MS;
}

static struct json_object *find_device(struct json_object *root, const struct mpnic_dev *dev)
{
	struct json_object *device;
	char node[MPNIC_NODE_STRLEN];

	mpnic_node_format(&dev->node, node);
	for (size_t i = 0; (device = json_element(root, "devices", i)); i++)
		if (json_number(device, "id") == dev->id &&
		    !strcmp(json_text(device, "node"), node))
			return device;
	return NULL;
}

int mpnic_published_read(const struct mpnic_dev *dev, struct mpnic_published *out)
{
	struct json_object *root, *device;
	int err = load_verdicts(&root);

	memset(out, 0, sizeof(*out));
	if (err)
		return err;
	device = find_device(root, dev);
	if (!is_live(root))
		err = -ESTALE;
	else
		err = device ? read_planes(device, out) : -ENODEV;
	json_object_put(root);
	return err;
}

bool mpnic_published_identity(const struct mpnic_dev *dev, struct mpnic_identity *out)
{
	struct json_object *root, *device = load_verdicts(&root) ? NULL : find_device(root, dev);

	str_copy(out->name, json_text(device, "ifname"), sizeof(out->name));
	str_copy(out->file, json_text(device, "file"), sizeof(out->file));
	out->live = is_live(root);
	json_object_put(root);
	return out->name[0];
}

struct config *mpnic_published_settings(const struct mpnic_identity *identity)
{
	struct config_error error;
	struct config *config;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" MPNIC_SETTINGS_FILE, mpnic_run_dir(), identity->name);
	config = identity->file[0] ? config_read(path, &error) : NULL;
	if (config)
		str_copy(config->path, identity->file, sizeof(config->path));
	return config;
}
