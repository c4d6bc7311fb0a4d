/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_HANDSHAKE_H
#define MPNIC_DISCOVERY_HANDSHAKE_H

#include "discovery/directory.h"

/* A packet without a session, whose tag is valid. */
struct mpnic_tagged {
	const struct mpnic_origin *from;
	const struct mpnic_header *header;
	const struct mpnic_key *key;	/* that made the tag */
};

/* All need RCU, with bottom halves off. */
int mpnic_handshake_receive(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			    const struct sk_buff *skb, ktime_t now, struct sk_buff_head *out);
void mpnic_handshake_reset(struct mpnic_directory *dir, const struct mpnic_origin *from,
			   u32 session, struct sk_buff_head *out);
void mpnic_handshake_knock(struct mpnic_directory *dir, const struct in6_addr *address,
			   struct sk_buff_head *out);
void mpnic_handshake_solicit(struct mpnic_directory *dir, u32 planes, u32 sample_shift,
			     struct sk_buff_head *out);
void mpnic_handshake_notice(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			    struct sk_buff_head *out);
bool mpnic_peer_is_sender(const struct mpnic_peer *peer, const struct mpnic_tagged *packet);
u32 mpnic_peer_put_addresses(const struct mpnic_peer *peer, struct sk_buff *skb);

/* These need the paths' lock too. */
bool mpnic_peer_is_settled(const struct mpnic_peer *peer);
void mpnic_peer_introduce(struct mpnic_peer *peer, const struct mpnic_wire_relayed *relayed,
			  enum mpnic_kind preferred, ktime_t now);
void mpnic_peer_heard(struct mpnic_peer *peer, const struct mpnic_tagged *packet, ktime_t now);
ktime_t mpnic_peer_key_lasts(const struct mpnic_peer *peer);
void mpnic_peer_touch(struct mpnic_peer *peer, ktime_t now);
void mpnic_peer_knock(struct mpnic_peer *peer, struct sk_buff_head *out);
void mpnic_handshake_timer(struct mpnic_peer *peer, ktime_t now, struct sk_buff_head *out);

#endif
