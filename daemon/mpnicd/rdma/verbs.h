/* SPDX-License-Identifier: GPL-2.0 */
/* One open RDMA port with a datagram queue pair. For one thread at a time. */
#ifndef MPNICD_VERBS_H
#define MPNICD_VERBS_H

#include "lib/rdma/rdma.h"
#include "mpnicd/rdma/wire.h"

struct verbs;

/* -ENOPKG if libibverbs has no provider for the device. */
int verbs_open(const struct rdma_link *link, struct verbs **verbs);
void verbs_close(struct verbs *v);
/* The port's MTU in bytes, or 0. */
uint32_t verbs_mtu(const struct verbs *v);

int verbs_event_fd(const struct verbs *v);
/* Takes the waiting events. Returns how many concern the port, or -EIO if it is of no more use. */
int verbs_take_events(struct verbs *v);

/* Readable when the device may be going; -1 if that cannot be told. */
int verbs_removal_fd(const struct verbs *v);
bool verbs_is_removed(struct verbs *v);

/* Makes the queue pair, and returns its number. */
int verbs_listen(struct verbs *v, const struct rdma_gid *gid);
int verbs_receive_fd(const struct verbs *v);

/* Only the first VERBS_HEAD bytes of data are valid. */
#define VERBS_HEAD	64
typedef void (*verbs_receive_fn)(const struct roce_address *from, const void *data, size_t len,
				 void *arg);

/* Hands over a bounded batch. Returns 1 if more may be waiting, or -EIO. */
int verbs_receive(struct verbs *v, verbs_receive_fn fn, void *arg);
/* Takes up to a second if the next hop does not answer the kernel's neighbour requests. */
int verbs_send(struct verbs *v, const struct roce_address *to, uint8_t traffic_class,
	       const struct roce_probe *probe);

#endif
