/* SPDX-License-Identifier: GPL-2.0 */
/* The rules of iptables-legacy, which nft does not list, in the form that firewall.h reads. */
#ifndef MPCTL_IPTABLES_H
#define MPCTL_IPTABLES_H

#include <json-c/json.h>
#include <stdbool.h>

/* Adds what iptables-save printed, which it cuts up, to a ruleset's list "nftables". */
void iptables_translate(struct json_object *list, char *saved, bool ipv6);
/* The host's ruleset, or NULL if it has none or it cannot be read. */
struct json_object *iptables_read(void);

#endif
