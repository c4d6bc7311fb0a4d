/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_PEER_H
#define MPNIC_DISCOVERY_PEER_H

#include <linux/rhashtable.h>

#include "discovery/announce.h"
#include "discovery/relay.h"
#include "transport/channels.h"

/* So long a peer's own addresses have to answer for it against a rival. */
#define MPNIC_CONTEST_NS	(500 * NSEC_PER_MSEC)
#define MPNIC_FLOOD_SPAN	1024

struct mpnic_directory;

/* A peer's recent floods, to deliver each once and the sprayed ones in order. */
struct mpnic_flood_filter {
	u32 boot;
	u32 former_boot;
	ktime_t booted_at;		/* when the one followed the other */
	u32 highest;
	u32 next;			/* the lowest that is still awaited */
	ktime_t skip_at;		/* when to stop waiting; 0 if none is held */
	struct sk_buff_head held;	/* by number */
	struct mpnic_budget budget;
	DECLARE_BITMAP(seen, MPNIC_FLOOD_SPAN);
};

struct mpnic_handshake {
	u64 nonce;			/* ours; fixed */
	u64 former_nonces[4];		/* the peer's, latest first */
	u32 boot;
	u32 former_boot;
	u32 told_generation;		/* of our last hello that arrived */
	u32 telling_generation;		/* of our last hello */
	u8 knocks;
	ktime_t knock_at;		/* the next knock is due; or 0 */
	ktime_t hello_at;
};

/* Another host's device. Found under RCU, and freed by the directory's reaper alone.
 * Lock order: a channel's, paths.lock, then the directory's or the MAC table's.
 */
struct mpnic_peer {
	struct mpnic_directory *dir;
	u8 node[MPNIC_NODE_LEN] __aligned(2);
	u8 mac[ETH_ALEN] __aligned(2);
	struct rhash_head by_node;
	struct mpnic_channels channels;
	struct mpnic_paths paths;

	/* Under paths.lock. */
	struct mpnic_handshake handshake;
	struct mpnic_flood_filter flood;
	struct mpnic_receipt receipt;
	struct mpnic_client client;
	u32 woken_generation;		/* of the choice that its channels were told of */
	u32 features;
	u64 claimant;			/* the node that wants its MAC; or 0 */
	unsigned long used_at;		/* jiffies */
	u8 info_len;
	char name[MPNIC_NAME_LEN + 1];
	u8 info[MPNIC_INFO_LEN];

	u32 flooded;			/* the last flood that it was sent; the flooder's own */

	/* Under the directory's lock. */
	bool dead;
	bool abandoned;
	struct list_head reaped;

	/* Under the MAC table's lock. */
	unsigned int mac_count;
	struct list_head macs;
};

static inline enum mpnic_peer_state mpnic_peer_state(const struct mpnic_peer *peer)
{
	return READ_ONCE(peer->paths.choice.state);
}

#endif
