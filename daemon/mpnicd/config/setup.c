// SPDX-License-Identifier: GPL-2.0
/* Loads the configuration files, and checks them against each other and the host. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/health/published.h"
#include "mpnicd/config/applied.h"
#include "mpnicd/daemon.h"

static struct setup *setup_by_path(struct daemon *dm, const char *path)
{
	struct setup *setup;

	TAILQ_FOREACH(setup, &dm->setups, entry) {
		if (!strcmp(setup->config->path, path))
			return setup;
	}
	return NULL;
}

static void setup_free(struct daemon *dm, struct setup *setup)
{
	struct device *d;

	TAILQ_FOREACH(d, &dm->devices, entry) {
		if (d->setup == setup)
			d->setup = NULL;
	}
	TAILQ_REMOVE(&dm->setups, setup, entry);
	config_free(setup->config);
	json_object_put(setup->applied);
	free(setup);
}

void setups_free(struct daemon *dm)
{
	for (struct setup *setup = TAILQ_FIRST(&dm->setups), *next; setup; setup = next) {
		next = TAILQ_NEXT(setup, entry);
		setup_free(dm, setup);
	}
}

static bool can_coexist(const struct daemon *dm, const struct config *first,
			const struct config *second, const struct layout *layout,
			struct config_error *error)
{
	struct config_error ignored;
	struct layout taken;

	if (!strcmp(first->name, second->name))
		return config_fail(error, second->name_where,
				   "the device %s is configured twice; first in %s", first->name,
				   first->path);
	/* The kernel tells devices on one port apart by these. */
	if (first->fabric_id != second->fabric_id || first->udp_port != second->udp_port)
		return true;
	ports_layout(first, &dm->links, NULL, &taken, &ignored);
	return ports_check_unique(first, second, error) &&
	       ports_check_disjoint(&taken, layout, &dm->links, error);
}

static bool fits_ports(const struct config *config, const struct device *d,
		       struct config_error *error)
{
	if (!config->mtu || config->mtu == d->dev.mtu)
		return true;
	for_each_plane(i, d->dev.plane_mask) {
		const struct mpnic_plane *plane = &d->dev.planes[i];

		if (plane->mtu < config->mtu + MPNIC_OVERHEAD)
			return config_fail(error, config->mtu_where,
					   "MTU=%u needs ports with an MTU of %u, and %s has %u",
					   config->mtu, config->mtu + MPNIC_OVERHEAD,
					   plane->port_name, plane->mtu);
	}
	return true;
}

static bool keeps_ports(const struct config *config, const struct device *d,
			struct config_error *error)
{
	struct json_object *applied = applied_load(config->name);
	bool ok = reconcile_keeps_ports(config, applied, d, error);

	json_object_put(applied);
	return ok;
}

/* Against the other files as they are in force, and the running device. */
static bool is_acceptable(struct daemon *dm, const struct config *config,
			  struct config_error *error)
{
	const struct device *d = device_by_name(dm, config->name);
	struct layout layout;
	struct setup *other;

	if (!ports_layout(config, &dm->links, NULL, &layout, error))
		return false;
	TAILQ_FOREACH(other, &dm->setups, entry) {
		if (strcmp(other->config->path, config->path) &&
		    !can_coexist(dm, other->config, config, &layout, error))
			return false;
	}
	return !d || (reconcile_is_possible(config, &d->dev, error) &&
		      fits_ports(config, d, error) && keeps_ports(config, d, error));
}

/* Takes over the configuration, or frees it. */
static struct setup *setup_add(struct daemon *dm, struct config *config)
{
	struct setup *setup = calloc(1, sizeof(*setup));

	if (!setup) {
		config_free(config);
		return NULL;
	}
	setup->config = config;
	setup->applied = applied_load(config->name);
	setup->pending = true;
	TAILQ_INSERT_TAIL(&dm->setups, setup, entry);
	return setup;
}

struct setup *setup_recall(struct daemon *dm, const struct mpnic_identity *identity)
{
	struct config *config = mpnic_published_settings(identity);
	struct setup *setup = config ? setup_add(dm, config) : NULL;

	if (setup)
		setup->recalled = true;
	return setup;
}

static bool take_file(struct daemon *dm, const char *path, struct config_error *error)
{
	struct config *config = config_load(path, error);
	struct setup *old = setup_by_path(dm, path), *setup;
	struct device *d;

	if (!config || !is_acceptable(dm, config, error)) {
		config_free(config);
		return false;
	}
	setup = setup_add(dm, config);
	if (!setup)
		return config_fail(error, path, "out of memory");
	setup->taken = true;
	/* Without a setup, even for a moment, a renamed device would lose its file's name. */
	d = device_by_name(dm, config->name);
	if (d)
		d->setup = setup;
	if (old)
		setup_free(dm, old);
	return true;
}

struct pass {
	struct daemon *daemon;
	bool last;
	bool took_any;
};

static bool offer_file(const char *path, void *arg, struct config_error *error)
{
	struct pass *pass = arg;
	const struct setup *setup = setup_by_path(pass->daemon, path);

	if (setup && setup->taken)
		return true;
	if (take_file(pass->daemon, path, error))
		pass->took_any = true;
	else if (pass->last)
		problem(PROBLEM_CONFIG, "%s; nothing of %s was applied", error->text,
			basename(path));
	return true;
}

/*
 * Of two files that claim one port or name, the one in force wins, whichever is
 * read first. It may be about to give the port up, hence the further passes.
 */
void setups_load(struct daemon *dm)
{
	struct pass pass = { .daemon = dm };
	struct config_error error;
	const struct setup *loaded;
	struct stat st;

	/* Twice, so that a fault which is still there is logged again. */
	problems_settle(PROBLEM_CONFIG);
	problems_settle(PROBLEM_CONFIG);
	for (struct setup *setup = TAILQ_FIRST(&dm->setups), *next; setup; setup = next) {
		next = TAILQ_NEXT(setup, entry);
		setup->taken = false;
		if (lstat(setup->config->path, &st) && errno == ENOENT)
			setup_free(dm, setup);
	}
	do {
		pass.took_any = false;
		config_walk(mpnic_config_dir(), offer_file, &pass, &error);
	} while (pass.took_any);
	pass.last = true;
	if (!config_walk(mpnic_config_dir(), offer_file, &pass, &error))
		problem(PROBLEM_CONFIG, "%s", error.text);
	TAILQ_FOREACH(loaded, &dm->setups, entry) {
		if (loaded->taken && loaded->config->key_fault[0])
			problem(PROBLEM_CONFIG, "%s; the keys in force stay",
				loaded->config->key_fault);
	}
	dm->reload_due = false;
	dm->devices_stale = true;
	dm->reconcile_due = true;
	dm->roce_stale = true;
}

struct check {
	struct daemon daemon;
	int status;
};

static bool check_file(const char *path, void *arg, struct config_error *error)
{
	struct check *check = arg;

	if (!take_file(&check->daemon, path, error)) {
		fprintf(stderr, "%s\n", error->text);
		check->status = EXIT_FAILURE;
	}
	return true;
}

/* A missing default key is no fault: the device may have been given one by hand. */
static bool check_default_key(const struct config *config)
{
	if (config->key_fault[0])
		fprintf(stderr, "%s\n", config->key_fault);
	else if (config->n_ports && !config->keys.count && !config->keys.open)
		fprintf(stderr, "%s: warning: there is no key in %s; 'mpctl key new' makes one\n",
			config->path, mpnic_default_key_file());
	return !config->key_fault[0];
}

int setups_check(char *const *paths, int n_paths, bool print)
{
	struct check check = { .status = EXIT_SUCCESS };
	struct daemon *dm = &check.daemon;
	struct rtnl *rtnl = rtnl_open();
	struct config_error error;
	struct setup *setup;

	TAILQ_INIT(&dm->setups);
	TAILQ_INIT(&dm->devices);
	if (rtnl)
		links_refresh(rtnl, &dm->links, true);
	rtnl_close(rtnl);

	for (int i = 0; i < n_paths; i++)
		check_file(paths[i], &check, &error);
	if (!n_paths && !config_walk(mpnic_config_dir(), check_file, &check, &error)) {
		fprintf(stderr, "%s\n", error.text);
		check.status = EXIT_FAILURE;
	}
	TAILQ_FOREACH(setup, &dm->setups, entry) {
		if (!check_default_key(setup->config))
			check.status = EXIT_FAILURE;
		if (print)
			config_print(setup->config, stdout);
	}
	setups_free(dm);
	links_free(&dm->links);
	return check.status;
}
