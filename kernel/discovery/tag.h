/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_TAG_H
#define MPNIC_DISCOVERY_TAG_H

#include "discovery/directory.h"

/* Where a sessionless packet goes, and what its header says. */
struct mpnic_envelope {
	const struct in6_addr *address;
	enum mpnic_type type;
	u32 number;
	u8 plane;
	u8 flags;
};

/* A payload's hash, which serves for all its copies while the key stays. */
struct mpnic_digest {
	u64 fingerprint;	/* 0 before the first use */
	u64 value;
};

/* Needs RCU. @digest may be NULL. */
void mpnic_tag_send(const struct mpnic_directory *dir, const struct mpnic_envelope *to,
		    struct sk_buff *skb, struct mpnic_digest *digest, struct sk_buff_head *out);
u8 mpnic_group_kinds(const struct mpnic_underlay *underlay, unsigned int plane);
const struct in6_addr *mpnic_all_hosts(enum mpnic_kind kind);

#endif
