// SPDX-License-Identifier: GPL-2.0
/* Loads the configuration files, and checks them against each other and the host. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/health/published.h"
#include "mpnicd/config/applied.h"
#include "mpnicd/config/claims.h"
#include "mpnicd/daemon.h"

/* Fewer than an owner of problems may have. */
#define FAULTS_NAMED	60

/* One reading of the files. */
struct load {
	struct daemon *daemon;
	struct claims claims;
	/* Files that were refused, and may yet be taken when another gives up a port. */
	struct config **waiting;
	size_t n_waiting;
	unsigned int faults;
};

static void setup_free(struct daemon *dm, struct setup *setup)
{
	struct device *d;

	TAILQ_FOREACH(d, &dm->devices, entry) {
		if (d->setup == setup)
			d->setup = NULL;
	}
	claims_drop(setup);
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
static bool is_acceptable(struct load *load, const struct config *config,
			  struct config_error *error)
{
	struct daemon *dm = load->daemon;
	const struct device *d = device_by_name(dm, config->name);
	struct layout layout;

	if (!ports_layout(config, &dm->links, NULL, &layout, error) ||
	    !ports_check_layout(config, &dm->links, &layout, error) ||
	    !claims_check(&load->claims, config, &layout, error) ||
	    !derived_check(dm, config, &layout, error))
		return false;
	return !d || (reconcile_is_possible(config, &d->dev, error) &&
		      fits_ports(config, d, error) && keeps_ports(config, d, error));
}

/* Takes over the configuration. */
static struct setup *setup_add(struct daemon *dm, struct config *config)
{
	struct setup *setup = calloc(1, sizeof(*setup));

	if (!setup)
		err(EXIT_FAILURE, "cannot hold the configuration");
	setup->config = config;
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

/* Takes over the configuration if it returns true. */
static bool take(struct load *load, struct config *config, struct config_error *error)
{
	struct setup *old = claims_find_file(&load->claims, config->path), *setup;
	struct device *d = device_by_name(load->daemon, config->name);

	if (!is_acceptable(load, config, error))
		return false;
	setup = setup_add(load->daemon, config);
	setup->taken = true;
	/* Without a setup, even for a moment, a renamed device would lose its file's name. */
	if (d)
		d->setup = setup;
	if (old)
		setup_free(load->daemon, old);
	claims_add(&load->claims, setup);
	return true;
}

static void refuse(struct load *load, const char *path, const struct config_error *error)
{
	load->daemon->file_unused |= !claims_find_file(&load->claims, path);
	if (load->faults++ < FAULTS_NAMED)
		problem(PROBLEM_CONFIG, "%s; nothing of %s was applied", error->text,
			basename(path));
}

static bool offer_file(const char *path, void *arg, struct config_error *error)
{
	struct config *config = config_load(path, error);
	struct load *load = arg;

	if (!config) {
		refuse(load, path, error);
	} else if (!take(load, config, error)) {
		load->waiting = reallocarray(load->waiting, load->n_waiting + 1,
					     sizeof(struct config *));
		if (!load->waiting)
			err(EXIT_FAILURE, "cannot hold the configuration");
		load->waiting[load->n_waiting++] = config;
	}
	return true;
}

/*
 * Of two files that claim one port or name, the one in force wins, whichever is
 * read first. It may have given the port up since. Going backwards settles in
 * one pass a whole row of files, of which each waits for the next.
 */
static void settle_waiting(struct load *load)
{
	struct config_error error;
	bool took_any;

	do {
		took_any = false;
		for (size_t i = load->n_waiting; i--;) {
			if (load->waiting[i] && take(load, load->waiting[i], &error)) {
				load->waiting[i] = NULL;
				took_any = true;
			}
		}
	} while (took_any);
	for (size_t i = 0; i < load->n_waiting; i++) {
		struct config *config = load->waiting[i];

		if (config && !take(load, config, &error)) {
			refuse(load, config->path, &error);
			config_free(config);
		}
	}
	free(load->waiting);
}

static bool is_gone(const char *path)
{
	struct stat st;

	return lstat(path, &st) ? errno == ENOENT : config_is_masked(path);
}

void setups_load(struct daemon *dm)
{
	struct load load = { .daemon = dm, .claims.links = &dm->links };
	struct config_error error;
	struct setup *loaded;

	dm->loaded_ms = monotonic_ms();
	dm->file_unused = false;
	/* Twice, so that a fault which is still there is logged again. */
	problems_settle(PROBLEM_CONFIG);
	problems_settle(PROBLEM_CONFIG);
	for (struct setup *setup = TAILQ_FIRST(&dm->setups), *next; setup; setup = next) {
		next = TAILQ_NEXT(setup, entry);
		setup->taken = false;
		if (is_gone(setup->config->path))
			setup_free(dm, setup);
		else
			claims_add(&load.claims, setup);
	}
	if (!config_walk(mpnic_config_dir(), offer_file, &load, &error)) {
		problem(PROBLEM_CONFIG, "%s", error.text);
		dm->file_unused = TAILQ_EMPTY(&dm->setups);
	}
	settle_waiting(&load);
	if (load.faults > FAULTS_NAMED)
		problem(PROBLEM_CONFIG, "%u more files have faults; see 'mpnicd --check'",
			load.faults - FAULTS_NAMED);
	TAILQ_FOREACH(loaded, &dm->setups, entry) {
		claims_drop(loaded);
		if (loaded->taken && loaded->config->key_fault[0])
			problem(PROBLEM_CONFIG, "%s; the keys in force stay",
				loaded->config->key_fault);
	}
	claims_free(&load.claims);
	dm->reload_due = false;
	dm->devices_stale = true;
	dm->reconcile_due = true;
	dm->roce_stale = true;
}

static bool check_file(const char *path, void *arg, struct config_error *error)
{
	struct config *config = config_load(path, error);
	struct load *load = arg;

	if (!config || !take(load, config, error)) {
		fprintf(stderr, "%s\n", error->text);
		config_free(config);
		load->faults++;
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
	struct daemon dm = { .rtnl = rtnl_open() };
	struct load load = { .daemon = &dm, .claims.links = &dm.links };
	struct config_error error;
	struct setup *setup;

	TAILQ_INIT(&dm.setups);
	TAILQ_INIT(&dm.devices);
	if (dm.rtnl)
		links_refresh(dm.rtnl, &dm.links, true);

	for (int i = 0; i < n_paths; i++)
		if (!config_is_masked(paths[i]))
			check_file(paths[i], &load, &error);
	if (!n_paths && !config_walk(mpnic_config_dir(), check_file, &load, &error)) {
		fprintf(stderr, "%s\n", error.text);
		load.faults++;
	}
	TAILQ_FOREACH(setup, &dm.setups, entry) {
		load.faults += !check_default_key(setup->config);
		if (setup->config->soft_roce && rdma_soft_is_dummy())
			fprintf(stderr, "%s: warning: " RDMA_DUMMY_SETTING "\n",
				setup->config->soft_roce_where);
		if (print)
			config_print(setup->config, stdout);
	}
	setups_free(&dm);
	claims_free(&load.claims);
	links_free(&dm.links);
	rtnl_close(dm.rtnl);
	return load.faults ? EXIT_FAILURE : EXIT_SUCCESS;
}
