// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stripe/gid.h"

/* It is the whole device's entries in use. The kernel takes the buffer's length in 16 bits. */
#define TABLE_MAX	(UINT16_MAX / sizeof(struct ibv_gid_entry))

static enum wire_gid_kind kind_of(const struct ibv_gid_entry *entry)
{
	struct in6_addr ip;

	memcpy(&ip, entry->gid.raw, sizeof(ip));
	if (entry->gid_type != IBV_GID_TYPE_ROCE_V2 || IN6_IS_ADDR_LINKLOCAL(&ip))
		return WIRE_GID_LOCAL;
	return IN6_IS_ADDR_V4MAPPED(&ip) ? WIRE_GID_IPV4 : WIRE_GID_IPV6;
}

/* VLANs and containers on the port have entries too. */
static unsigned int merit_of(const struct rail *rail, const struct ibv_gid_entry *entry)
{
	if (entry->port_num != rail->port->number ||
	    (rail->config->gid_index >= 0 && entry->gid_index != (uint32_t)rail->config->gid_index))
		return 0;
	return 1 + (entry->ndev_ifindex == rail->port->ifindex) +
	       2 * (entry->gid_type == IBV_GID_TYPE_ROCE_V2);
}

/* If so, no other interface's is offered: a VLAN's IPv4 would beat the plane's IPv6. */
static bool has_own_address(const struct rail *rail, const struct ibv_gid_entry *entries,
			    ssize_t count)
{
	for (ssize_t i = 0; i < count; i++)
		if (entries[i].ndev_ifindex == rail->port->ifindex && merit_of(rail, &entries[i]) &&
		    kind_of(&entries[i]) != WIRE_GID_LOCAL)
			return true;
	return false;
}

void gid_choose(const struct rail *rail, struct wire_endpoint *endpoint,
		uint16_t indexes[WIRE_GID_KINDS])
{
	struct ibv_gid_entry *entries = calloc(TABLE_MAX, sizeof(*entries));
	unsigned int best[WIRE_GID_KINDS] = {};
	ssize_t count = entries ? ibv_query_gid_table(rail->context, entries, TABLE_MAX, 0) : 0;
	bool only_own = has_own_address(rail, entries, count);

	for (ssize_t i = 0; i < count; i++) {
		enum wire_gid_kind kind = kind_of(&entries[i]);
		unsigned int merit = merit_of(rail, &entries[i]);

		if (merit <= best[kind] ||
		    (only_own && entries[i].ndev_ifindex != rail->port->ifindex))
			continue;
		best[kind] = merit;
		indexes[kind] = entries[i].gid_index;
		memcpy(endpoint->gids[kind], entries[i].gid.raw, sizeof(endpoint->gids[kind]));
		endpoint->gid_kinds |= BIT(kind);
	}
	free(entries);
}
