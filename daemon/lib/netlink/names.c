// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <netinet/ether.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/names.h"
#include "lib/util/util.h"

const char *mpnic_node_format(const struct mpnic_node *node, char buf[MPNIC_NODE_STRLEN])
{
	const uint8_t *b = node->bytes;

	snprintf(buf, MPNIC_NODE_STRLEN, "%02x:%02x:%02x:%02x:%02x:%02x",
		 b[0], b[1], b[2], b[3], b[4], b[5]);
	return buf;
}

bool mpnic_node_parse(const char *text, struct mpnic_node *node)
{
	struct ether_addr mac;

	if (strlen(text) != MPNIC_NODE_STRLEN - 1 || !ether_aton_r(text, &mac))
		return false;
	memcpy(node->bytes, &mac, sizeof(node->bytes));
	return true;
}

const char *mpnic_addr_format(const struct mpnic_addr *addr, char buf[MPNIC_ADDR_STRLEN])
{
	buf[0] = '\0';
	if (addr->len)
		inet_ntop(addr->len == 4 ? AF_INET : AF_INET6, addr->bytes, buf, MPNIC_ADDR_STRLEN);
	return buf;
}

bool mpnic_addr_parse(const char *text, struct mpnic_addr *addr)
{
	memset(addr, 0, sizeof(*addr));
	if (inet_pton(AF_INET, text, addr->bytes) == 1)
		addr->len = 4;
	else if (inet_pton(AF_INET6, text, addr->bytes) == 1)
		addr->len = 16;
	return addr->len;
}

const char *mpnic_fingerprint_format(const struct mpnic_fingerprint *print,
				     char buf[MPNIC_FINGERPRINT_STRLEN])
{
	buf[0] = '\0';
	for (int i = 0; i < MPNIC_FINGERPRINT_LEN; i++)
		str_append(buf, MPNIC_FINGERPRINT_STRLEN, "%02x", print->bytes[i]);
	return buf;
}

bool mpnic_fingerprint_parse(const char *text, struct mpnic_fingerprint *print)
{
	char *end;
	uint64_t value = htobe64(strtoull(text, &end, 16));

	memcpy(print->bytes, &value, sizeof(print->bytes));
	return end - text == MPNIC_FINGERPRINT_STRLEN - 1 && !*end;
}

void json_add_node(struct json_object *to, const char *key, const struct mpnic_node *node)
{
	char text[MPNIC_NODE_STRLEN];

	json_add_text(to, key, node ? mpnic_node_format(node, text) : NULL);
}

void json_add_addr(struct json_object *to, const char *key, const struct mpnic_addr *addr)
{
	char text[MPNIC_ADDR_STRLEN];

	json_add_text(to, key, addr->len ? mpnic_addr_format(addr, text) : NULL);
}

void json_add_planes(struct json_object *to, const char *key, uint32_t mask)
{
	struct json_object *list = json_add_array(to, key);

	for_each_plane(i, mask)
		json_add_number(list, NULL, i);
}
