// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/health/published.h"
#include "lib/health/status.h"
#include "lib/netlink/names.h"
#include "lib/util/json.h"
#include "lib/util/util.h"

const char *mpnic_run_dir(void)
{
	return getenv("MPNIC_RUN_DIR") ?: "/run/mpnic";
}

static int read_planes(struct json_object *device, struct mpnic_published *out)
{
	struct json_object *plane;

	mpnic_reach_from_json(json_member(device, "reach", json_type_object), &out->reach);
	out->reach_since_ms = json_number(device, "since_ms");
	for (size_t i = 0; (plane = json_element(device, "planes", i)); i++) {
		uint64_t index = json_number(plane, "plane");

		if (index >= MPNIC_MAX_PLANES)
			return -EPROTO;
		out->plane_mask |= BIT(index);
		out->since_ms[index] = json_number(plane, "since_ms");
		mpnic_verdict_from_json(json_member(plane, "verdict", json_type_object),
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
		config->path = config_keep(config, identity->file);
	return config;
}
