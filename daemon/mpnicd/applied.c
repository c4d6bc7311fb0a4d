// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "lib/names.h"
#include "lib/published.h"
#include "mpnicd/applied.h"
#include "mpnicd/files.h"
#include "mpnicd/log.h"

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

void applied_name_of(const struct mpnic_dev *dev, char name[IF_NAMESIZE])
{
	char pattern[PATH_MAX], file[NAME_MAX];
	struct json_object *applied;
	glob_t found;

	str_copy(name, dev->ifname, IF_NAMESIZE);
	if (!dev->moved ||
	    glob(path_join(pattern, mpnic_run_dir(), file_name(file, "*")), 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (!json_load(found.gl_pathv[i], APPLIED_VERSION, &applied) &&
		    applied_is_for(applied, dev))
			str_copy(name, json_text(applied, "name"), IF_NAMESIZE);
		json_object_put(applied);
	}
	globfree(&found);
}

void applied_reset(struct json_object **applied, const char *name, const struct mpnic_dev *dev)
{
	char node[MPNIC_NODE_STRLEN];

	json_object_put(*applied);
	*applied = json_object_new_object();
	json_add_number(*applied, "version", APPLIED_VERSION);
	json_add_text(*applied, "name", name);
	json_add_number(*applied, "id", dev->id);
	json_add_text(*applied, "node", mpnic_node_format(&dev->node, node));
}
