/* SPDX-License-Identifier: GPL-2.0 */
/* mpctl's JSON documents, and how they are printed. */
#ifndef MPCTL_EMIT_H
#define MPCTL_EMIT_H

#include "lib/netlink/names.h"
#include "lib/util/json.h"

/* Rises when a key is removed or changes its meaning. */
#define JSON_SCHEMA	1

struct json_object *emit_document(void);
/* Prints one line and frees the object. */
void emit_print(struct json_object *obj);
/* The object as text in which no character acts on a terminal. The caller frees it. */
char *emit_format(struct json_object *obj);

#endif
