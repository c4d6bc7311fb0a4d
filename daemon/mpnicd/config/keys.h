/* SPDX-License-Identifier: GPL-2.0 */
/* What a configuration does to its device's keys. */
#ifndef MPNICD_KEYS_H
#define MPNICD_KEYS_H

#include "lib/config/config.h"

/* Reads the key file again. Returns false if the keys that it once gave may be outdated. */
bool keys_refresh(struct config *config);
/* What to give a running device, or NULL to leave it as it is. @opened: NoKey= once did. */
const struct mpnic_keys *keys_wanted(const struct config *config, const struct mpnic_dev *dev,
				     bool opened);
/* Logs the change, if the device had other keys than those that it was just given. */
void keys_log_change(const struct config *config, const struct mpnic_dev *before);

#endif
