// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/util/files.h"
#include "lib/util/json.h"
#include "mpnicd/config/drains.h"
#include "mpnicd/publish/history.h"
#include "mpnicd/publish/log.h"

#define DRAINS_VERSION	1
#define ASIDE_MAX	1000

struct drain *drains_find(const struct drains *d, const char *ifname, unsigned int plane)
{
	for (size_t i = 0; i < d->count; i++)
		if (d->all[i].plane == plane && !strcmp(d->all[i].ifname, ifname))
			return &d->all[i];
	return NULL;
}

bool drains_put(struct drains *d, const struct drain *drain)
{
	struct drain *old = drains_find(d, drain->ifname, drain->plane);
	bool changed = !old || old->time != drain->time || strcmp(old->note, drain->note) ||
		       strcmp(old->user, drain->user);

	d->dirty |= changed || strcmp(old->instance, drain->instance);
	if (!old) {
		struct drain *all = reallocarray(d->all, d->count + 1, sizeof(*all));

		if (!all)
			return false;
		d->all = all;
		old = &all[d->count++];
	}
	*old = *drain;
	return changed;
}

void drains_remove(struct drains *d, struct drain *drain)
{
	*drain = d->all[--d->count];
	d->dirty = true;
}

void drains_orphan(struct drains *d, const char *ifname, uint32_t planes)
{
	for (size_t i = 0; i < d->count; i++) {
		struct drain *drain = &d->all[i];

		if (planes & BIT(drain->plane) && !strcmp(drain->ifname, ifname)) {
			d->dirty |= *drain->instance != '\0';
			*drain->instance = '\0';
		}
	}
}

void drains_free(struct drains *d)
{
	free(d->all);
	*d = (struct drains){};
}

struct mpnic_plane_change drain_as_change(const struct drain *drain)
{
	/* At boot, the other planes may not have carrier yet. */
	return (struct mpnic_plane_change){
		.set_drain = true,
		.drain = true,
		.drain_note = drain->note,
		.drain_user = drain->user,
		.drain_time = drain->time,
		.force = true,
	};
}

static int parse(struct drains *d, struct json_object *root)
{
	struct json_object *list = json_member(root, "drains", json_type_array);

	if (!list)
		return -EPROTO;
	for (size_t i = 0; i < json_object_array_length(list); i++) {
		struct json_object *o = json_object_array_get_idx(list, i);
		struct drain drain = { .plane = json_number(o, "plane"),
				       .time = MAX(json_number(o, "time"), 0) };

		if (!*json_text(o, "ifname") || !json_member(o, "plane", json_type_int) ||
		    (uint64_t)json_number(o, "plane") >= MPNIC_MAX_PLANES)
			return -EPROTO;
		str_copy(drain.ifname, json_text(o, "ifname"), sizeof(drain.ifname));
		str_copy(drain.user, json_text(o, "user"), sizeof(drain.user));
		str_copy(drain.note, json_text(o, "reason"), sizeof(drain.note));
		str_copy(drain.instance, json_text(o, "instance"), sizeof(drain.instance));
		drains_put(d, &drain);
	}
	return 0;
}

static int set_aside(void)
{
	char path[PATH_MAX], aside[PATH_MAX];

	path_join(path, state_dir(), DRAINS_FILE);
	for (unsigned int i = 1; i <= ASIDE_MAX; i++) {
		str_copy(aside, path, sizeof(aside));
		str_append(aside, sizeof(aside), ".damaged-%u", i);
		if (!renameat2(AT_FDCWD, path, AT_FDCWD, aside, RENAME_NOREPLACE) ||
		    errno == ENOENT)
			return 0;
		if (errno != EEXIST)
			break;
	}
	return -errno;
}

/* Until someone has looked at them, for drains may have been lost. */
static void report_set_aside(void)
{
	char pattern[PATH_MAX];
	glob_t found;

	if (!glob(path_join(pattern, state_dir(), DRAINS_FILE ".damaged-*"), 0, NULL, &found)) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			problem(PROBLEM_STATE,
				"the saved drains were damaged or of a newer version, and are set aside as %s; drain again what it lists, then remove it",
				found.gl_pathv[i]);
		globfree(&found);
	}
}

void drains_load(struct drains *d)
{
	struct json_object *root;
	char path[PATH_MAX];
	int err = json_load(path_join(path, state_dir(), DRAINS_FILE), DRAINS_VERSION, &root) ?:
		  parse(d, root);

	json_object_put(root);
	if (err)
		drains_free(d);
	d->dirty = false;
	d->blocked = err && err != -ENOENT;
}

static int write_drains(const struct drains *d)
{
	struct json_object *root = json_object_new_object(), *list;
	int err;

	json_add_number(root, "version", DRAINS_VERSION);
	list = json_add_array(root, "drains");
	for (size_t i = 0; i < d->count; i++) {
		struct json_object *o = json_add_object(list, NULL);

		json_add_text(o, "ifname", d->all[i].ifname);
		json_add_number(o, "plane", d->all[i].plane);
		json_add_text(o, "user", d->all[i].user);
		json_add_number(o, "time", d->all[i].time);
		json_add_text(o, "reason", d->all[i].note);
		json_add_text(o, "instance", d->all[i].instance);
	}
	err = file_replace_json(state_dir(), DRAINS_FILE, root, true);
	json_object_put(root);
	return err;
}

void drains_save(struct drains *d)
{
	int err = d->blocked ? set_aside() : 0;

	d->blocked = err;
	if (err) {
		problem(PROBLEM_STATE,
			"%s/" DRAINS_FILE
			" is unreadable and cannot be set aside: %s; drains are not saved",
			state_dir(), strerror(-err));
	} else if (d->dirty) {
		err = write_drains(d);
		if ((err == -ENOSPC || err == -EDQUOT) && history_give_way())
			err = write_drains(d);
		d->dirty = err;
		if (err)
			problem(PROBLEM_STATE,
				"cannot save the drains in %s: %s; they hold until the next reboot",
				state_dir(), strerror(-err));
	}
	d->failed = err;
	report_set_aside();
	problems_settle(PROBLEM_STATE);
}
