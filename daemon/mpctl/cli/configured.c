// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/config/key.h"
#include "lib/config/ports.h"
#include "lib/health/published.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/host.h"

static bool note_file(const char *path, void *found, struct config_error *error)
{
	*(bool *)found = true;
	return false;
}

bool daemon_configured(void)
{
	struct config_error error;
	bool found = false;

	config_walk(mpnic_config_dir(), note_file, &found, &error);
	return found;
}

/* A container may have renamed the device. Returns whether a running daemon has its file. */
static bool identify(const struct mpnic_dev *dev, struct mpnic_identity *identity)
{
	if (!mpnic_published_identity(dev, identity) || !(identity->file[0] || dev->moved))
		str_copy(identity->name, dev->ifname, sizeof(identity->name));
	return identity->live && identity->file[0];
}

struct search {
	const char *name;
	struct config *found;
};

static bool match_file(const char *path, void *arg, struct config_error *error)
{
	struct config *config = config_read(path, error);
	struct search *s = arg;

	if (config && !strcmp(config->name, s->name))
		s->found = config;
	else
		config_free(config);
	return !s->found;
}

const struct config *configured(const struct mpnic_dev *dev)
{
	struct mpnic_identity identity;
	struct config_error error;
	struct search s = { .name = identity.name };
	static struct config *latest;

	/* The file may have been edited since, or have a fault. */
	s.found = identify(dev, &identity) ? mpnic_published_settings(&identity) : NULL;
	if (!s.found)
		config_walk(mpnic_config_dir(), match_file, &s, &error);
	config_free(latest);
	latest = s.found;
	return latest;
}

const struct config_policy *configured_policy(const struct mpnic_dev *dev)
{
	const struct config *config = configured(dev);

	return config ? &config->policy : &config_default_policy;
}

struct roll_call {
	struct devices all;
	const char *name;
	char absent[512];
};

/* A file with a fault is taken to mean the device that it is named after, or was in force for. */
static bool call_file(const char *path, void *arg, struct config_error *error)
{
	struct config *config = config_read(path, error);
	struct mpnic_identity identity;
	struct roll_call *r = arg;
	char name[NAME_MAX + 1];
	bool absent;

	str_copy(name, config ? config->name : basename(path), sizeof(name));
	if (!config)
		name[strlen(name) - strlen(".conf")] = '\0';
	absent = !r->name || !strcmp(r->name, name);
	for (size_t i = 0; absent && i < r->all.count; i++) {
		identify(&r->all.dev[i], &identity);
		absent = strcmp(identity.name, name) && (config || strcmp(identity.file, path));
	}
	if (absent)
		str_append(r->absent, sizeof(r->absent), "%s%s is configured, but %s",
			   r->absent[0] ? "; " : "", name,
			   config ? "does not exist" :
				    "its file has a fault; see 'mpnicd --check'");
	config_free(config);
	return true;
}

bool configured_absent(struct devices all, const char *name, char *buf, size_t size)
{
	struct roll_call r = { .all = all, .name = name };
	struct config_error error;

	config_walk(mpnic_config_dir(), call_file, &r, &error);
	str_append(buf, size, "%s", r.absent);
	return r.absent[0];
}

uint32_t configured_missing_planes(const struct mpnic_dev *dev)
{
	static struct mpnic_published published;

	return mpnic_published_read(dev, &published) ? 0 : published.plane_mask & ~dev->plane_mask;
}

uint32_t configured_unused_planes(const struct mpnic_dev *dev)
{
	const struct config *config = configured(dev);
	struct config_error error;
	struct layout layout;

	for (unsigned int i = 0; config && i < config->n_ports; i++)
		if (config->ports[i].kind == PORT_FREE &&
		    ports_layout(config, host_links(), dev, &layout, &error))
			return layout.unused & ~dev->plane_mask;
	return 0;
}

static bool share_a_key(const struct mpnic_keys *a, const struct mpnic_keys *b)
{
	for (unsigned int i = 0; i < a->count; i++)
		for (unsigned int j = 0; j < b->count; j++)
			if (!memcmp(a->key[i], b->key[j], MPNIC_KEY_LEN))
				return true;
	return false;
}

bool configured_resets_keys(const struct config *config, const struct mpnic_keys *keys)
{
	bool owns = config->n_ports || config->key_file[0];
	struct mpnic_keys own = {};
	char ignored[CONFIG_ERROR_MAX];

	if (config->keys.open)
		return keys->count;
	if (!keys->count)
		return owns;
	/* For want of a sound file, the daemon takes no key away. */
	if (mpnic_key_read(config_key_file(config), &own, ignored, sizeof(ignored)))
		return false;
	if (own.count == keys->count && !memcmp(own.key, keys->key, own.count * sizeof(own.key[0])))
		return false;
	return owns || share_a_key(&own, keys);
}

void configured_warn(const struct config *config, const char *undoing, const char *key)
{
	warning("mpnicd will %s; to make this last, change %s in %s and reload it", undoing, key,
		config->path);
}
