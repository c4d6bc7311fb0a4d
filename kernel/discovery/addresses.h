/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_ADDRESSES_H
#define MPNIC_DISCOVERY_ADDRESSES_H

#include "discovery/question.h"

struct mpnic_directory;

/* The keys of the addresses that a device answers for. */
struct mpnic_keys {
	u32 count;
	__be32 of[MPNIC_MAX_ANNOUNCED];
};

/* An address that does not fit is left to a relay's search. */
static inline void mpnic_keys_add(struct mpnic_keys *keys, const struct in6_addr *address)
{
	if (keys->count < ARRAY_SIZE(keys->of))
		keys->of[keys->count++] = htonl(mpnic_address_key(address));
}

typedef void mpnic_take_t(const struct in6_addr *address, void *arg);

void mpnic_addresses_visit(const struct net_device *dev, mpnic_take_t *visit, void *arg);
void mpnic_addresses_collect(const struct mpnic_directory *dir, struct mpnic_keys *keys);

#endif
