// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/health/published.h"
#include "lib/netlink/names.h"
#include "lib/util/files.h"
#include "mpnicd/config/applied.h"
#include "mpnicd/publish/log.h"

#define APPLIED_VERSION	1

static const char *file_name(char buf[NAME_MAX], const char *name)
{
	snprintf(buf, NAME_MAX, "applied-%s.json", name);
	return buf;
}

struct json_object *applied_load(const char *name)
{
	char path[PATH_MAX], file[NAME_MAX];
	struct json_object *applied;

	json_load(path_join(path, mpnic_run_dir(), file_name(file, name)), APPLIED_VERSION,
		  &applied);
	return applied ?: json_object_new_object();
}

void applied_save(const char *name, struct json_object *applied)
{
	struct json_object *old = applied_load(name);
	char file[NAME_MAX];
	int err = 0;

	if (!json_object_equal(old, applied))
		err = file_replace_json(mpnic_run_dir(), file_name(file, name), applied, false);
	if (err)
		problem(PROBLEM_DEVICES, "cannot write %s/%s: %s", mpnic_run_dir(), file,
			strerror(-err));
	json_object_put(old);
}

bool applied_is_for(struct json_object *applied, const struct mpnic_dev *dev)
{
	char node[MPNIC_NODE_STRLEN];

	return json_number(applied, "id") == dev->id &&
	       !strcmp(json_text(applied, "node"), mpnic_node_format(&dev->node, node));
}

void applied_save_settings(const struct config *config)
{
	char file[NAME_MAX], *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);
	int err = -ENOMEM;

	snprintf(file, sizeof(file), MPNIC_SETTINGS_FILE, config->name);
	if (out) {
		config_print(config, out);
		if (!fclose(out))
			err = file_replace(mpnic_run_dir(), file, text, len, false);
	}
	if (err)
		problem(PROBLEM_DEVICES, "cannot write %s/%s: %s", mpnic_run_dir(), file,
			strerror(-err));
	free(text);
}

void applied_reset(struct json_object **applied, const struct mpnic_dev *dev)
{
	char node[MPNIC_NODE_STRLEN];

	json_object_put(*applied);
	*applied = json_object_new_object();
	json_add_number(*applied, "version", APPLIED_VERSION);
	json_add_number(*applied, "id", dev->id);
	json_add_text(*applied, "node", mpnic_node_format(&dev->node, node));
}
