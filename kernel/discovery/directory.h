/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_DIRECTORY_H
#define MPNIC_DISCOVERY_DIRECTORY_H

#include <linux/ratelimit.h>

#include "discovery/fdb.h"
#include "discovery/listed.h"
#include "discovery/relay.h"

/* What a device tells its peers of itself. */
struct mpnic_identity {
	u8 node[MPNIC_NODE_LEN] __aligned(2);
	u32 boot;			/* new each time the device goes up */
	u32 generation;			/* moves when anything that a hello tells does */
	spinlock_t lock;		/* the rest */
	char name[MPNIC_NAME_LEN + 1];
	u8 info[MPNIC_INFO_LEN];
	u8 info_len;
};

/* A device's peers, and the tables that lead to them. */
struct mpnic_directory {
	struct mpnic_underlay *underlay;
	struct mpnic_transport *transport;
	enum hrtimer_restart (*ring)(struct hrtimer *timer);	/* of each peer */
	struct rhashtable by_session;
	struct rhashtable by_node;
	struct mpnic_fdb fdb;

	/* Nothing below is used for each packet. */
	struct mpnic_identity identity;
	struct mpnic_list listed;
	struct mpnic_announcer announcer;
	/* Adds the addresses that the device serves on other interfaces; under RCU. */
	void (*more_keys)(struct net_device *dev, struct mpnic_keys *keys);
	struct mpnic_relay relay;
	siphash_key_t cookie_secret;
	struct ratelimit_state reset_limit;
	spinlock_t lock;		/* writes to the tables, and the rest */
	struct xarray peers;
	u32 next_index;
	unsigned int count;
	bool crowded;			/* a peer was refused */
	struct list_head reaped;	/* peers that await their end */
	struct delayed_work reap_work;
};

/* Something that hellos tell has changed. Callers must not race with each other. */
static inline void mpnic_identity_changed(struct mpnic_identity *identity)
{
	/* Pairs with the acquire in send_hello(). */
	smp_store_release(&identity->generation, identity->generation + 1);
}

static inline void mpnic_limit_init(struct ratelimit_state *limit, int per_second)
{
	ratelimit_state_init(limit, HZ, per_second);
	/* Without this flag each refusal would be logged. */
	ratelimit_set_flags(limit, RATELIMIT_MSG_ON_RELEASE);
}

int mpnic_directory_init(struct mpnic_directory *dir, struct mpnic_underlay *underlay,
			 struct mpnic_transport *transport,
			 enum hrtimer_restart (*ring)(struct hrtimer *timer));
void mpnic_directory_flush(struct mpnic_directory *dir);
void mpnic_directory_destroy(struct mpnic_directory *dir);

/* These need RCU, with bottom halves off. */
struct mpnic_session *mpnic_session_find(struct mpnic_directory *dir, u32 id);
struct mpnic_peer *mpnic_peer_find(struct mpnic_directory *dir, const u8 *node);
struct mpnic_peer *mpnic_peer_get(struct mpnic_directory *dir, const u8 *node);
int mpnic_peer_new_session(struct mpnic_peer *peer, u64 nonce, const struct mpnic_key *key);
void mpnic_peer_abandon(struct mpnic_peer *peer);

static inline struct mpnic_peer *mpnic_peer_find_u64(struct mpnic_directory *dir, u64 value)
{
	u8 node[MPNIC_NODE_LEN];

	u64_to_ether_addr(value, node);
	return value ? mpnic_peer_find(dir, node) : NULL;
}

/* Goes round @table, a step a call. */
static inline void *mpnic_table_next(struct xarray *table, unsigned long *cursor)
{
	void *entry = xa_find_after(table, cursor, ULONG_MAX, XA_PRESENT);

	if (entry)
		return entry;
	*cursor = 0;
	return xa_find(table, cursor, ULONG_MAX, XA_PRESENT);
}

#endif
