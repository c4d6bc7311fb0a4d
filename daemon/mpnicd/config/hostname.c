// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel copies the host's name when it makes a device, and DHCP or cloud-init
 * may name the host later. A device that still has the former name gets the new one.
 */
#include <string.h>
#include <sys/utsname.h>

#include "lib/util/files.h"
#include "lib/util/json.h"
#include "mpnicd/daemon.h"

/* For a daemon that was stopped while the name changed. */
#define HOSTNAME_FILE		"hostname.json"
#define HOSTNAME_VERSION	1

/* A device may have got one of these before any daemon ran. */
static bool is_placeholder(const char *name)
{
	return !*name || !strcmp(name, "(none)") || !strcmp(name, "localhost") ||
	       !strcmp(name, "localhost.localdomain");
}

static void recall(struct daemon *dm)
{
	struct json_object *root;
	char path[PATH_MAX];

	json_load(path_join(path, mpnic_run_dir(), HOSTNAME_FILE), HOSTNAME_VERSION, &root);
	str_copy(dm->host_name, json_text(root, "name"), sizeof(dm->host_name));
	json_object_put(root);
}

/* A failure is not reported from here; the verdicts share the disk, and theirs is. */
static void remember(struct daemon *dm, const char *name)
{
	struct json_object *root = json_new();

	str_copy(dm->host_name, name, sizeof(dm->host_name));
	json_add_number(root, "version", HOSTNAME_VERSION);
	json_add_text(root, "name", name);
	file_replace_json(mpnic_run_dir(), HOSTNAME_FILE, root, false);
	json_object_put(root);
}

static bool give_name(struct device *d, const char *name)
{
	const struct mpnic_dev_change change = { .name = name };

	if (mpnic_dev_set(d->daemon->client, d->dev.id, &change))
		return false;
	log_event(LOG_NOTICE, &(struct topic){ .kind = "device", .ifname = d->name },
		  "%s now tells its peers that this host is %s, not %s.", d->name, name,
		  d->dev.name);
	str_copy(d->dev.name, name, sizeof(d->dev.name));
	return true;
}

void hostname_follow(struct daemon *dm)
{
	char name[sizeof(dm->host_name)];
	struct utsname host;
	bool done = true;
	struct device *d;

	if (uname(&host) || is_placeholder(host.nodename))
		return;
	str_copy(name, host.nodename, sizeof(name));
	if (!dm->host_name[0])
		recall(dm);
	TAILQ_FOREACH(d, &dm->devices, entry) {
		if (strcmp(d->dev.name, name) && !mpnic_dev_is_foreign(&d->dev) &&
		    (is_placeholder(d->dev.name) || !strcmp(d->dev.name, dm->host_name)))
			done &= give_name(d, name);
	}
	if (done && strcmp(dm->host_name, name))
		remember(dm, name);
}
