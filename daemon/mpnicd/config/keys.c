// SPDX-License-Identifier: GPL-2.0
#include <sodium/crypto_shorthash_siphash24.h>
#include <string.h>

#include "lib/config/key.h"
#include "lib/netlink/names.h"
#include "mpnicd/config/keys.h"
#include "mpnicd/publish/log.h"

#define ACCESS_TEXT_MAX	64

/* As uapi/mpnic.yaml defines it. */
static struct mpnic_fingerprint fingerprint_of(const uint8_t key[MPNIC_KEY_LEN])
{
	static const uint8_t label[] = "mpnic key fingerprint";
	struct mpnic_fingerprint print;

	crypto_shorthash_siphash24(print.bytes, label, sizeof(label) - 1, key);
	return print;
}

static bool shares_a_key(const struct mpnic_keys *keys, const struct mpnic_dev *dev)
{
	for (unsigned int i = 0; i < keys->count; i++) {
		struct mpnic_fingerprint print = fingerprint_of(keys->key[i]);

		for (unsigned int j = 0; j < dev->n_fingerprints; j++)
			if (!memcmp(&print, &dev->fingerprints[j], sizeof(print)))
				return true;
	}
	return false;
}

/* "mpctl set --key-file" changes keys with no reload, and a removed one must not return. */
bool keys_refresh(struct config *config)
{
	char ignored[CONFIG_ERROR_MAX];
	struct mpnic_keys keys = {};
	int err;

	if (config->keys.open)
		return true;
	err = mpnic_key_read(config_key_file(config), &keys, ignored, sizeof(ignored));
	if (!err)
		config->keys = keys;
	explicit_bzero(&keys, sizeof(keys));
	return !err || !config->keys.count;
}

const struct mpnic_keys *keys_wanted(const struct config *config, const struct mpnic_dev *dev,
				     bool opened)
{
	const struct mpnic_keys *keys = &config->keys;
	bool ours = config->n_ports || (opened && dev->open);

	if (config->key_file[0] || keys->open)
		return keys;
	/* The default file is missing or bad. That takes no key away, and opens nothing. */
	if (!keys->count)
		return ours && dev->open ? keys : NULL;
	/* Whoever made the device may have chosen another file. Each step of a rotation shares. */
	return ours || mpnic_dev_lacks_key(dev) || shares_a_key(keys, dev) ? keys : NULL;
}

static void describe(bool open, const struct mpnic_fingerprint *prints, unsigned int count,
		     char text[ACCESS_TEXT_MAX])
{
	char buf[MPNIC_FINGERPRINT_STRLEN];

	str_copy(text, open ? "open to all" : count ? "keyed" : "closed to all", ACCESS_TEXT_MAX);
	for (unsigned int i = 0; i < count; i++)
		str_append(text, ACCESS_TEXT_MAX, " %s %s", i ? "and" : "with",
			   mpnic_fingerprint_format(&prints[i], buf));
}

void keys_log_change(const struct config *config, const struct mpnic_dev *before)
{
	const struct mpnic_keys *keys = &config->keys;
	struct mpnic_fingerprint prints[MPNIC_MAX_KEYS];
	char was[ACCESS_TEXT_MAX], now[ACCESS_TEXT_MAX];
	bool abrupt = before->has_key && !shares_a_key(keys, before);

	for (unsigned int i = 0; i < keys->count; i++)
		prints[i] = fingerprint_of(keys->key[i]);
	describe(before->open, before->fingerprints, before->n_fingerprints, was);
	describe(keys->open, prints, keys->count, now);
	if (strcmp(was, now))
		log_event(abrupt || !keys->count ? LOG_WARNING : LOG_NOTICE,
			  &(struct topic){ .kind = "device", .ifname = config->name },
			  "%s is now %s, by %s; it was %s.", config->name, now,
			  keys->count ? config_key_file(config) : config->path, was);
}
