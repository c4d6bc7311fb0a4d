/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_QUESTION_H
#define MPNIC_DISCOVERY_QUESTION_H

#include <linux/siphash.h>

#include "lib/base.h"

/* What a flooded frame is for, which decides who must get it. */
enum mpnic_intent {
	MPNIC_INTENT_ASK,		/* an ARP request or a neighbour solicitation */
	MPNIC_INTENT_CHECK,		/* IPv6 duplicate address detection */
	MPNIC_INTENT_CLAIM,		/* gratuitous ARP, or a neighbour advertisement */
	MPNIC_INTENT_CHATTER,		/* what any interface sends as it comes up */
	MPNIC_INTENT_OTHER,
};

struct mpnic_question {
	enum mpnic_intent intent;
	struct in6_addr target;		/* if it asks or checks */
	struct in6_addr asker;		/* likewise */
	u8 host_bits;			/* of the target, if the frame tells; or 0 */
	bool in_vlan;
	bool announced;			/* relays know the target, if a peer has it */
};

/* An address as relays know it. Hosts that share a key all get the question. */
static inline u32 mpnic_address_key(const struct in6_addr *address)
{
	static const siphash_key_t zero;
	u64 words[2];

	memcpy(words, address, sizeof(words));
	return siphash(words, sizeof(words), &zero);
}

void mpnic_question_read(const struct sk_buff *frame, struct mpnic_question *question);

#endif
