/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_ANNOUNCE_H
#define MPNIC_DISCOVERY_ANNOUNCE_H

#include "discovery/addresses.h"

/* A list may name every host. Its relays are the first few that answer, near its start. */
#define MPNIC_MAX_RELAYS	4
#define MPNIC_RELAY_CANDIDATES	32

struct mpnic_directory;
struct mpnic_peer;
struct mpnic_tagged;

/* What a peer, as a relay, has confirmed of our addresses. Under the paths' lock. */
struct mpnic_receipt {
	ktime_t at;			/* 0 if it never has; also read unlocked */
	ktime_t asked_at;		/* the first announcement unanswered since; or 0 */
	u32 asked_round;		/* that announcement's */
	u32 round;			/* the last that considered it */
	__be32 version;
	u16 held;
	u8 plane;
};

struct mpnic_announcer {
	struct delayed_work work;
	bool running;
	unsigned long retry;		/* jiffies, while a relay lacks something; unlocked */

	/* The work's own. */
	u32 round;			/* numbers its announcements */
	unsigned int relays;		/* that answered, as of the last round */
	__be32 version;
	struct mpnic_keys *keys;
};

static inline bool mpnic_receipt_is_fresh(const struct mpnic_receipt *receipt, ktime_t now)
{
	ktime_t at = READ_ONCE(receipt->at);

	return at && now - at < 3 * MPNIC_BEAT_NS;
}

void mpnic_announce_init(struct mpnic_announcer *announcer);
void mpnic_announce_start(struct mpnic_announcer *announcer);
void mpnic_announce_stop(struct mpnic_announcer *announcer);
void mpnic_announce_soon(struct mpnic_announcer *announcer);

/* Needs RCU, with bottom halves off. */
int mpnic_announce_receipt(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			   const struct sk_buff *skb, ktime_t now);

#endif
