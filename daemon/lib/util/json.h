/* SPDX-License-Identifier: GPL-2.0 */
/* Short forms of json-c's calls, to build and to read. */
#ifndef MPNIC_LIB_JSON_H
#define MPNIC_LIB_JSON_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * A value goes under its key in an object, or with a NULL key to the end of an array.
 * Running out of memory ends the program.
 */
struct json_object *json_new(void);
/* These three return the new member. */
struct json_object *json_add(struct json_object *to, const char *key, struct json_object *value);
struct json_object *json_add_object(struct json_object *to, const char *key);
struct json_object *json_add_array(struct json_object *to, const char *key);
void json_add_null(struct json_object *to, const char *key);
/* Null for NULL. Invalid UTF-8 is escaped. */
void json_add_text(struct json_object *to, const char *key, const char *text);
void json_add_flag(struct json_object *to, const char *key, bool value);
void json_add_number(struct json_object *to, const char *key, uint64_t value);
/* Null unless known. */
void json_add_number_if(struct json_object *to, const char *key, bool known, uint64_t value);
void json_add_real(struct json_object *to, const char *key, double value);

/* NULL if the member is missing or of another type. */
struct json_object *json_member(struct json_object *o, const char *key, enum json_type type);
/* "", 0 and false likewise. */
const char *json_text(struct json_object *o, const char *key);
int64_t json_number(struct json_object *o, const char *key);
bool json_flag(struct json_object *o, const char *key);
/* The element of the array o[key], or NULL past its end. */
struct json_object *json_element(struct json_object *o, const char *key, size_t index);

/* -EPROTO unless the file is one whole object with this "version". */
int json_load(const char *path, int version, struct json_object **root);

#endif
