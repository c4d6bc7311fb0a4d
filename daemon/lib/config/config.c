// SPDX-License-Identifier: GPL-2.0
/* Finds a device's files, and reads them into one configuration. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/config/key.h"
#include "lib/config/ports.h"
#include "lib/config/settings.h"
#include "lib/util/text.h"

const char *mpnic_config_dir(void)
{
	return getenv("MPNIC_CONFIG_DIR") ?: "/etc/mpnic";
}

const char *mpnic_default_key_file(void)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" MPNIC_KEY_FILE, mpnic_config_dir());
	return path;
}

const char *config_key_file(const struct config *config)
{
	return config->key_file[0] ? config->key_file : mpnic_default_key_file();
}

bool config_fail(struct config_error *error, const char *where, const char *fmt, ...)
{
	char raw[CONFIG_ERROR_MAX];
	int len = snprintf(raw, CONFIG_WHERE_MAX, "%.*s: ", CONFIG_WHERE_MAX - 3, where);
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(raw + len, sizeof(raw) - len, fmt, ap);
	va_end(ap);
	text_escape(error->text, sizeof(error->text), raw);
	return false;
}

struct config_text {
	struct config_text *next;
	char text[];
};

const char *config_keep(struct config *config, const char *text)
{
	size_t size = strlen(text) + 1;
	struct config_text *kept = malloc(sizeof(*kept) + size);

	if (!kept)
		err(EXIT_FAILURE, "cannot hold the configuration");
	kept->next = config->texts;
	config->texts = kept;
	return memcpy(kept->text, text, size);
}

bool config_is_masked(const char *path)
{
	struct stat file, null;

	return !stat(path, &file) && S_ISCHR(file.st_mode) && !stat("/dev/null", &null) &&
	       file.st_rdev == null.st_rdev;
}

static int is_conf(const struct dirent *entry)
{
	const char *dot = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && dot && !strcmp(dot, ".conf");
}

bool config_walk(const char *dir, config_file_fn fn, void *arg, struct config_error *error)
{
	struct dirent **entries;
	int n = scandir(dir, &entries, is_conf, alphasort);
	char path[PATH_MAX];
	bool ok = true;

	if (n < 0)
		return errno == ENOENT || config_fail(error, dir, "%s", strerror(errno));
	for (int i = 0; i < n; i++) {
		str_copy(path, dir, sizeof(path));
		str_append(path, sizeof(path), "/%s", entries[i]->d_name);
		ok = ok && (config_is_masked(path) || fn(path, arg, error));
		free(entries[i]);
	}
	free(entries);
	return ok;
}

static bool read_file(const char *path, void *config, struct config_error *error)
{
	return ini_read(path, settings_assign, config, error);
}

static bool name_after_file(struct config *config, struct config_error *error)
{
	char name[NAME_MAX + 1];

	str_copy(name, basename(config->path), sizeof(name));
	*(strrchr(name, '.') ?: name + strlen(name)) = '\0';
	if (!ifname_is_valid(name))
		return config_fail(error, config->path,
				   "the file's name makes no interface name; add Name= to [Device]");
	str_copy(config->name, name, sizeof(config->name));
	config->name_where = config->path;
	return true;
}

static bool finish(struct config *config, struct config_error *error)
{
	/* What a failed copy leaves must not take the device's addresses away. */
	if (!config->has_settings)
		return config_fail(error, config->path, "the file is empty of settings");
	if (config->keys.open && config->key_file[0])
		return config_fail(error, config->no_key_where,
				   "NoKey=yes contradicts KeyFile= at %s", config->key_where);
	if (!config->name[0] && !name_after_file(config, error))
		return false;
	return ports_check_unique(config, error);
}

struct config *config_read(const char *path, struct config_error *error)
{
	struct config *config = malloc(sizeof(*config));
	char drop_ins[PATH_MAX];

	if (!config) {
		config_fail(error, path, "%s", strerror(ENOMEM));
		return NULL;
	}
	settings_init(config);
	config->path = config_keep(config, path);
	snprintf(drop_ins, sizeof(drop_ins), "%s.d", path);
	if (read_file(path, config, error) && config_walk(drop_ins, read_file, config, error) &&
	    finish(config, error))
		return config;
	config_free(config);
	return NULL;
}

struct config *config_load(const char *path, struct config_error *error)
{
	struct config *config = config_read(path, error);
	char cause[CONFIG_ERROR_MAX], escaped[CONFIG_ERROR_MAX];
	int result;

	if (!config || config->keys.open)
		return config;
	result = mpnic_key_read(config_key_file(config), &config->keys, cause, sizeof(cause));
	if (!result)
		return config;
	if (!config->key_file[0]) {
		explicit_bzero(&config->keys, sizeof(config->keys));
		text_escape(escaped, sizeof(escaped), cause);
		config->key_fault = result == -ENOENT ? "" : config_keep(config, escaped);
		return config;
	}
	config_fail(error, config->key_where, "%s", cause);
	config_free(config);
	return NULL;
}

void config_free(struct config *config)
{
	if (!config)
		return;
	for (struct config_text *kept = config->texts, *next; kept; kept = next) {
		next = kept->next;
		free(kept);
	}
	explicit_bzero(&config->keys, sizeof(config->keys));
	free(config->peers);
	free(config);
}
