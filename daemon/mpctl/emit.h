/* SPDX-License-Identifier: GPL-2.0 */
/*
 * JSON output. The calls that add a value take the key that it
 * gets in an object, or NULL to append it to an array.
 */
#ifndef MPCTL_EMIT_H
#define MPCTL_EMIT_H

#include "lib/jsonutil.h"
#include "lib/types.h"

/* Rises when a key is removed or changes its meaning. */
#define JSON_SCHEMA	1

struct json_object *emit_document(void);
struct json_object *emit_new(void);
/* Prints one line and frees the object. */
void emit_print(struct json_object *obj);
/* The object as text in which no character acts on a terminal. The caller frees it. */
char *emit_format(struct json_object *obj);

struct json_object *emit_child(struct json_object *to, const char *key);
struct json_object *emit_list(struct json_object *to, const char *key);
void emit_null(struct json_object *to, const char *key);
/* Null if text is NULL. */
void emit_text(struct json_object *to, const char *key, const char *text);
void emit_flag(struct json_object *to, const char *key, bool value);
void emit_uint(struct json_object *to, const char *key, uint64_t value);
/* Null unless known. */
void emit_uint_if(struct json_object *to, const char *key, bool known, uint64_t value);
void emit_real(struct json_object *to, const char *key, double value);
void emit_node(struct json_object *to, const char *key, const struct mpnic_node *node);
void emit_addr(struct json_object *to, const char *key, const struct mpnic_addr *addr);
/* A bitmap of planes, as a list of their numbers. */
void emit_planes(struct json_object *to, const char *key, uint32_t mask);

#endif
