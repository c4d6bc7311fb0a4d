/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_LIB_KEY_H
#define MPNIC_LIB_KEY_H

#include <stddef.h>

#include "lib/types.h"

/*
 * Reads a fabric's key: 32 hexadecimal digits, blanks around them ignored.
 * Returns 0; or 1 with the key read and a sentence in msg, if other users can
 * read the file; or a negative errno with a sentence in msg.
 */
int mpnic_key_read(const char *path, uint8_t key[MPNIC_KEY_LEN], char *msg, size_t size);

#endif
