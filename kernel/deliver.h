/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DELIVER_H
#define MPNIC_DELIVER_H

#include "peer.h"

int mpnic_inlets_create(struct mpnic *mp);
void mpnic_inlets_destroy(struct mpnic *mp);
void mpnic_inlets_start(struct mpnic *mp);
void mpnic_inlets_stop(struct mpnic *mp);

/* These need bottom halves off. */
bool mpnic_deliver_is_full(const struct mpnic_peer *peer, unsigned int lane);
void mpnic_deliver(const struct mpnic_peer *peer, unsigned int lane,
		   struct sk_buff *skb);

#endif
