/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_TRAFFIC_H
#define MPNIC_DISCOVERY_TRAFFIC_H

#include "discovery/directory.h"

/* Whose a tagged packet turned out to be. */
enum mpnic_author {
	MPNIC_AUTHOR_OTHER,
	MPNIC_AUTHOR_SELF,
	MPNIC_AUTHOR_TWIN,	/* another device with this identity, which can never be a peer */
	MPNIC_AUTHOR_MISKEYED,
};

/* For mpnic_directory_init(). */
enum hrtimer_restart mpnic_peer_ring(struct hrtimer *timer);

/* All need RCU, with bottom halves off, and consume @skb, which begins at its payload. */
void mpnic_peer_send(struct mpnic_peer *peer, struct sk_buff *skb, struct mpnic_flow_id flow,
		     ktime_t now, struct sk_buff_head *out);
void mpnic_session_receive(struct mpnic_directory *dir, const struct mpnic_origin *from,
			   const struct mpnic_header *header, struct sk_buff *skb, ktime_t now,
			   struct sk_buff_head *out);
enum mpnic_author mpnic_tagged_receive(struct mpnic_directory *dir,
				       const struct mpnic_origin *from,
				       const struct mpnic_header *header, struct sk_buff *skb,
				       ktime_t now, struct sk_buff_head *out);

#endif
