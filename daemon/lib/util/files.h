/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_LIB_FILES_H
#define MPNIC_LIB_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct json_object;

const char *state_dir(void);
char *path_join(char path[PATH_MAX], const char *dir, const char *name);

/*
 * Readers see the old file or the new one, whole; with "durable", so does the
 * next boot. Both return 0 or a negative errno.
 */
int file_replace(const char *dir, const char *name, const void *data, size_t len, bool durable);
int file_replace_json(const char *dir, const char *name, struct json_object *root, bool durable);

#endif
