/* SPDX-License-Identifier: GPL-2.0 */
/* What mpnicd's configuration says of this host, whether or not it runs. */
#ifndef MPCTL_CONFIGURED_H
#define MPCTL_CONFIGURED_H

#include "lib/config/config.h"
#include "mpctl/cli/lookup.h"

/* Whether there is a configuration file, sound or not. */
bool daemon_configured(void);
/* The device's settings, or NULL if it has none. They last until the next call. */
const struct config *configured(const struct mpnic_dev *dev);
const struct config_policy *configured_policy(const struct mpnic_dev *dev);
/* Appends to buf the configured devices that are not among these. name may narrow them. */
bool configured_absent(struct devices all, const char *name, char *buf, size_t size);
/* Configured planes that lack their port. Only a running daemon knows them. */
uint32_t configured_missing_planes(const struct mpnic_dev *dev);
/* Planes that Ports= leaves out with "-". */
uint32_t configured_unused_planes(const struct mpnic_dev *dev);
/* Whether a reload would replace these keys. This alone reads the key file. */
bool configured_resets_keys(const struct config *config, const struct mpnic_keys *keys);
/* Warns that mpnicd will undo a change, and names the key that makes it last. */
void configured_warn(const struct config *config, const char *undoing, const char *key);

#endif
