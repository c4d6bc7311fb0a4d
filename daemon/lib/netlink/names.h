/* SPDX-License-Identifier: GPL-2.0 */
/* Names of the family's values, and their forms as text. */
#ifndef MPNIC_LIB_NAMES_H
#define MPNIC_LIB_NAMES_H

#include <stddef.h>

#include "lib/netlink/spec.h"
#include "lib/netlink/types.h"
#include "lib/util/json.h"

#define MPNIC_NODE_STRLEN	18
#define MPNIC_ADDR_STRLEN	46
#define MPNIC_FINGERPRINT_STRLEN	(2 * MPNIC_FINGERPRINT_LEN + 1)

const char *mpnic_node_format(const struct mpnic_node *node, char buf[MPNIC_NODE_STRLEN]);
bool mpnic_node_parse(const char *text, struct mpnic_node *node);
const char *mpnic_addr_format(const struct mpnic_addr *addr, char buf[MPNIC_ADDR_STRLEN]);
bool mpnic_addr_parse(const char *text, struct mpnic_addr *addr);
const char *mpnic_fingerprint_format(const struct mpnic_fingerprint *print,
				     char buf[MPNIC_FINGERPRINT_STRLEN]);
bool mpnic_fingerprint_parse(const char *text, struct mpnic_fingerprint *print);

/* Null for NULL, and for no address. */
void json_add_node(struct json_object *to, const char *key, const struct mpnic_node *node);
void json_add_addr(struct json_object *to, const char *key, const struct mpnic_addr *addr);
/* A bitmap of planes, as a list of their numbers. */
void json_add_planes(struct json_object *to, const char *key, uint32_t mask);

#endif
