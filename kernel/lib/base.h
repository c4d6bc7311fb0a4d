/* SPDX-License-Identifier: GPL-2.0 */
/* Clocks, serial numbers and addresses that all parts share. */
#ifndef MPNIC_LIB_BASE_H
#define MPNIC_LIB_BASE_H

#include <linux/if_vlan.h>
#include <linux/ktime.h>
#include <linux/sizes.h>
#include <net/ipv6.h>

#include "compat.h"
#include "wire.h"

#define MPNIC_VERSION		"0.2.0"

#define MPNIC_MIN_PORT_MTU	(IPV6_MIN_MTU + MPNIC_OVERHEAD)

/* Unlike for_each_set_bit(), this takes a u32 by value, and declares @bit. */
#define mpnic_for_each_bit(bit, mask)					\
	for (u32 bit, bit##_left = (mask);				\
	     bit##_left && ((bit) = __ffs(bit##_left), true);		\
	     bit##_left &= bit##_left - 1)

/* The first bit of @mask after @bit, going round; @mask must not be 0. */
static inline unsigned int mpnic_next_bit(u32 mask, unsigned int bit)
{
	u32 later = mask & ~(u32)GENMASK(bit, 0);

	return __ffs(later ?: mask);
}

static inline bool mpnic_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

static inline u32 mpnic_stamp(ktime_t time)
{
	return time >> MPNIC_TICK_SHIFT;
}

/* Nanoseconds from stamp @from to stamp @to; negative if @to is earlier. */
static inline s64 mpnic_between(u32 from, u32 to)
{
	return (s64)(s32)(to - from) * (1 << MPNIC_TICK_SHIFT);
}

static inline enum mpnic_state mpnic_state_for(enum mpnic_reason reason)
{
	switch (reason) {
	case MPNIC_REASON_NONE:
		return MPNIC_STATE_UP;
	case MPNIC_REASON_DRAIN:
	case MPNIC_REASON_PEER_DRAIN:
		return MPNIC_STATE_DRAINED;
	case MPNIC_REASON_NO_ANSWER:
	case MPNIC_REASON_LOSS:
	case MPNIC_REASON_MTU:
	case MPNIC_REASON_HELD:
	case MPNIC_REASON_PEER_HELD:
		return MPNIC_STATE_ISOLATED;
	default:
		return MPNIC_STATE_DOWN;
	}
}

/* A port has at most one address of each kind. IPv4 is kept IPv4-mapped. */
enum mpnic_kind {
	MPNIC_KIND_LINK_LOCAL,
	MPNIC_KIND_IPV4,
	MPNIC_KIND_IPV6,
	MPNIC_KINDS
};

#define MPNIC_ROUTABLE_KINDS	(BIT(MPNIC_KIND_IPV4) | BIT(MPNIC_KIND_IPV6))

struct mpnic_addresses {
	struct in6_addr of[MPNIC_KINDS];	/* unspecified if lacking */
};

static inline enum mpnic_kind mpnic_kind_of(const struct in6_addr *addr)
{
	if (ipv6_addr_v4mapped(addr))
		return MPNIC_KIND_IPV4;
	if (ipv6_addr_is_multicast(addr) ||
	    (addr->s6_addr16[0] & htons(0xffc0)) == htons(0xfe80))
		return MPNIC_KIND_LINK_LOCAL;
	return MPNIC_KIND_IPV6;
}

static inline bool mpnic_is_unicast_ipv4(__be32 addr)
{
	return !ipv4_is_zeronet(addr) && !ipv4_is_loopback(addr) &&
	       !ipv4_is_multicast(addr) && !ipv4_is_lbcast(addr);
}

/* A bitmap of the kinds that @addrs has. */
static inline u8 mpnic_kinds(const struct mpnic_addresses *addrs)
{
	u8 kinds = 0;

	for (int kind = 0; kind < MPNIC_KINDS; kind++)
		if (!ipv6_addr_any(&addrs->of[kind]))
			kinds |= BIT(kind);
	return kinds;
}

#endif
