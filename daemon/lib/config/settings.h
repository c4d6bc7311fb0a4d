/* SPDX-License-Identifier: GPL-2.0 */
/* The keys of mpnic.conf(5): their values, limits and defaults. */
#ifndef MPNIC_LIB_SETTINGS_H
#define MPNIC_LIB_SETTINGS_H

#include "lib/config/inifile.h"

void settings_init(struct config *config);
/* An ini_entry_fn, whose argument is the configuration. */
bool settings_assign(const struct ini_entry *entry, void *config, struct config_error *error);

#endif
