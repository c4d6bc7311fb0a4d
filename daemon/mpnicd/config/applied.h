/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a configuration has done to its device, kept in the run directory. With
 * it, a restarted daemon takes back what it once added, and nothing else.
 */
#ifndef MPNICD_APPLIED_H
#define MPNICD_APPLIED_H

#include "lib/config/config.h"
#include "lib/util/json.h"

/* An empty record if there is none. */
struct json_object *applied_load(const char *name);
void applied_save(const char *name, struct json_object *applied);
bool applied_is_for(struct json_object *applied, const struct mpnic_dev *dev);
/* For mpctl, and for a daemon that starts while the file has a fault. */
void applied_save_settings(const struct config *config);
/* Starts an empty record for the device, and frees the old one. */
void applied_reset(struct json_object **applied, const struct mpnic_dev *dev);

#endif
