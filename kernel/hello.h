/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_HELLO_H
#define MPNIC_HELLO_H

#include "output.h"

/* Something that hellos tell has changed; needs RTNL. */
static inline void mpnic_hello_changed(struct mpnic *mp)
{
	/* Pairs with the acquires in lookup() and send_hello(). */
	smp_store_release(&mp->hello_generation, mp->hello_generation + 1);
}

/* All need RCU, with bottom halves off. */
int mpnic_hello_receive(struct mpnic *mp, const struct mpnic_origin *from,
			const struct mpnic_header *header,
			const struct sk_buff *skb, ktime_t now,
			struct sk_buff_head *out);
void mpnic_hello_reset(struct mpnic *mp, const struct mpnic_origin *from,
		       u32 session, struct sk_buff_head *out);
void mpnic_hello_knock(struct mpnic *mp, unsigned int plane,
		       const struct in6_addr *address, struct sk_buff_head *out);
void mpnic_hello_solicit(struct mpnic *mp, u32 sample_shift,
			 struct sk_buff_head *out);

/* These need the peer's lock too. */
void mpnic_hello_heard(struct mpnic_peer *peer, const struct mpnic_origin *from,
		       const struct mpnic_header *header, ktime_t now);
void mpnic_hello_connect(struct mpnic_peer *peer, ktime_t now);
void mpnic_hello_knock_peer(struct mpnic_peer *peer, struct sk_buff_head *out);
void mpnic_hello_timer(struct mpnic_peer *peer, ktime_t now,
		       struct sk_buff_head *out);

#endif
