/* SPDX-License-Identifier: GPL-2.0 */
/* A fabric's key file: the key in use, and on a second line one that is accepted too. */
#ifndef MPNIC_LIB_KEY_H
#define MPNIC_LIB_KEY_H

#include <stddef.h>

#include "lib/netlink/types.h"

/* In the configuration directory; taken where no other file is named. */
#define MPNIC_KEY_FILE		"fabric.key"
#define MPNIC_KEY_EXPOSED	1

/*
 * Returns 0; or MPNIC_KEY_EXPOSED, with the keys read, if other users can read
 * the file; or a negative errno, with no keys. Unless it returns 0, msg has a
 * sentence, which never quotes the file.
 */
int mpnic_key_read(const char *path, struct mpnic_keys *keys, char *msg, size_t size);

/* Whether the text holds what may be a key, or most of one. */
bool mpnic_key_within(const char *text);
/* Overwrites each such run of digits with stars. */
void mpnic_key_hide(char *text);

/* Writes a random key to a file that does not exist yet. Returns 0 or a negative errno. */
int mpnic_key_create(const char *path);

#endif
