/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TAG_H
#define MPNIC_TAG_H

#include "output.h"

/* Where a sessionless packet goes, and what its header says. */
struct mpnic_envelope {
	const struct in6_addr *address;
	enum mpnic_type type;
	u32 number;
	u8 plane;
};

void mpnic_tag_set_key(struct mpnic *mp, const u8 *key);
bool mpnic_tag_has_key(const struct mpnic *mp);
u64 mpnic_tag_digest(const struct mpnic *mp, const struct sk_buff *skb);
void mpnic_tag_send(struct mpnic *mp, const struct mpnic_envelope *to,
		    struct sk_buff *skb, u64 digest, struct sk_buff_head *out);
bool mpnic_tag_is_valid(const struct mpnic *mp,
			const struct mpnic_header *header,
			const struct sk_buff *skb);

#endif
