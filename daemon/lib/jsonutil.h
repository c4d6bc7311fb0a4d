/* SPDX-License-Identifier: GPL-2.0 */
/* Short forms of json-c's calls, for the daemon's files. */
#ifndef MPNIC_LIB_JSONUTIL_H
#define MPNIC_LIB_JSONUTIL_H

#include <json.h>
#include <stdint.h>

/* Invalid UTF-8 is escaped, so that the file stays JSON. */
void json_add_text(struct json_object *o, const char *key, const char *text);
void json_add_number(struct json_object *o, const char *key, int64_t value);
/* Both return the new member. */
struct json_object *json_add_array(struct json_object *o, const char *key);
struct json_object *json_append_object(struct json_object *array);

/* NULL if the member is missing or of another type. */
struct json_object *json_member(struct json_object *o, const char *key, enum json_type type);
/* "" and 0 likewise. */
const char *json_text(struct json_object *o, const char *key);
int64_t json_number(struct json_object *o, const char *key);
/* The element of the array o[key], or NULL past its end. */
struct json_object *json_element(struct json_object *o, const char *key, size_t index);

/* -EPROTO unless the file is one whole object with this "version". */
int json_load(const char *path, int version, struct json_object **root);

#endif
