/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DEV_RECEIVE_H
#define MPNIC_DEV_RECEIVE_H

#include "lib/base.h"

int mpnic_receive(struct sock *sk, struct sk_buff *skb);
struct sk_buff *mpnic_gro_receive(struct sock *sk, struct list_head *head,
				  struct sk_buff *skb);
int mpnic_gro_complete(struct sock *sk, struct sk_buff *skb, int offset);

#endif
