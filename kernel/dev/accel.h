/* SPDX-License-Identifier: GPL-2.0 */
/* Carries the traffic of addresses that stay on other interfaces. Routes and neighbours are
 * left alone, so the old way is there whenever a packet is not taken.
 */
#ifndef MPNIC_DEV_ACCEL_H
#define MPNIC_DEV_ACCEL_H

#include <linux/netfilter.h>

#include "discovery/directory.h"

struct mpnic;

/* Here and in all of this part, IPv4 is kept IPv4-mapped, and its lengths count from there. */
struct mpnic_network {
	struct in6_addr address;
	u32 prefix_len;
};

/* What user space has set. Replaced whole. */
struct mpnic_networks {
	struct rcu_head rcu;
	u32 count;
	u32 router_count;
	struct mpnic_network of[MPNIC_MAX_NETWORKS];
	struct in6_addr routers[];
};

/* Who has each address that this host sends to. */
struct mpnic_claims {
	struct rhltable by_address;
	struct ratelimit_state flood_limit;
	struct ratelimit_state refusal_limit;
	spinlock_t lock;		/* writes to the table, and the rest */
	struct list_head all;
	unsigned int count;
};

struct mpnic_accel {
	struct mpnic_networks __rcu *networks;	/* NULL if there are none */
	bool leaving;			/* it still delivers, but claims and diverts nothing */
	u8 announcements;		/* made since the last change */
	struct mpnic_claims claims;
	struct delayed_work announce_work;
	struct nf_hook_ops hooks[2];
};

/* Where packets to an address go. */
struct mpnic_detour {
	struct net_device *out;		/* as routed */
	struct in6_addr source;
	struct in6_addr address;
	struct mpnic_peer *peer;	/* the result, if one claims the address */
};

static inline bool mpnic_network_has(const struct mpnic_network *network,
				     const struct in6_addr *address)
{
	return ipv6_prefix_equal(&network->address, address, network->prefix_len);
}

/* Makes a frame from @dev of a packet that has the room. */
static inline void mpnic_mark_diverted(struct sk_buff *skb, const struct net_device *dev)
{
	struct ethhdr *eth = skb_push(skb, ETH_HLEN);

	u64_to_ether_addr(MPNIC_DIVERTED_MAC, eth->h_dest);
	memcpy(eth->h_source, dev->dev_addr, ETH_ALEN);
	eth->h_proto = skb->protocol;
	skb_reset_mac_header(skb);
}

/* accel.c. These need RCU. */
const struct mpnic_network *mpnic_network_of(const struct mpnic *mp,
					     const struct in6_addr *address);
struct net_device *mpnic_holder_of(const struct mpnic *mp, const struct in6_addr *address);
bool mpnic_may_claim(const struct mpnic *mp, const struct in6_addr *address);
bool mpnic_admits(const struct mpnic *mp, struct sk_buff *skb, const struct in6_addr *from,
		  const struct in6_addr *to);
enum mpnic_way mpnic_accel_way(struct mpnic *mp, struct mpnic_detour *detour);

/* This needs nothing, and does not sleep. */
void mpnic_accel_address_changed(const struct net_device *dev, const struct in6_addr *address,
				 bool added);

/* These need RTNL. */
int mpnic_accel_init(struct mpnic *mp);
int mpnic_accel_set(struct mpnic *mp, struct mpnic_networks *networks);
void mpnic_accel_join(struct mpnic *mp);
void mpnic_accel_leave(struct mpnic *mp);
void mpnic_accel_stop(struct mpnic *mp);
void mpnic_accel_destroy(struct mpnic *mp);

/* claim.c. All but the first two need RCU, and the last four bottom halves off. */
int mpnic_claims_init(struct mpnic_claims *claims);
void mpnic_claims_destroy(struct mpnic_claims *claims);
bool mpnic_is_unclaimed(struct mpnic_claims *claims, const struct mpnic_detour *detour);
enum mpnic_way mpnic_claim_find(struct mpnic *mp, struct mpnic_detour *detour);
void mpnic_claim_announce(struct mpnic *mp, const struct in6_addr *address);
void mpnic_claim_refuse(struct mpnic *mp, const u8 *mac, const struct in6_addr *address);
void mpnic_claim_receive(struct mpnic *mp, struct sk_buff *skb);

/* divert.c */
unsigned int mpnic_divert(void *priv, struct sk_buff *skb, const struct nf_hook_state *state);
bool mpnic_undivert(struct sk_buff *skb);

#endif
