/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_PATH_LOAD_H
#define MPNIC_PATH_LOAD_H

#include "path/packet.h"

/* A burst that user space asks for; uapi/mpnic.yaml explains the fields. */
struct mpnic_burst {
	u32 ticket;
	u16 packets;
	u8 batch;
	u8 flow;
	bool reflect;
};

/* These need RCU, and no lock. */
void mpnic_load_steer(struct mpnic_hop *hop, const struct mpnic_paths *paths, unsigned int flow);
void mpnic_load_send(struct mpnic_paths *paths, struct mpnic_path *path,
		     const struct mpnic_burst *load, struct sk_buff_head *out);
int mpnic_load_receive(struct mpnic_paths *paths, const struct mpnic_origin *from,
		       const struct mpnic_header *header, const struct sk_buff *skb,
		       struct sk_buff_head *out);

#endif
