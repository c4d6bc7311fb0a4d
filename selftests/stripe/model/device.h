/* SPDX-License-Identifier: GPL-2.0 */
/* Open devices and protection domains. */
#ifndef STRIPE_DEVICE_H
#define STRIPE_DEVICE_H

#include "fabric.h"

#define QUEUE_DEPTH_MAX	32768
#define LINK_LOCAL_GIDS	2
#define SGES_MAX	2
#define READS_MAX	16

struct context {
	struct verbs_context verbs;
	struct nic *nic;
	unsigned int life, users;
};

struct pd {
	struct ibv_pd ibv;
	unsigned int users;
};

static inline struct context *context_of(struct ibv_context *ibv)
{
	return container_of(ibv, struct context, verbs.context);
}

static inline struct pd *pd_of(struct ibv_pd *ibv)
{
	return container_of(ibv, struct pd, ibv);
}

/* Whether its NIC has vanished since it was opened. Every system call then gives EIO. */
static inline bool context_is_lost(const struct context *context)
{
	return context->life != context->nic->life;
}

static inline bool queues_fail(struct ibv_context *ibv)
{
	return fabric.lost_queues_fail && context_is_lost(context_of(ibv));
}

/* Runs a firmware command. Returns 0 or EIO, and sets errno to it. */
int context_command(struct context *context);
/* Counts pinned memory against the limit. Sets errno if it fails. */
bool context_pin(struct context *context, size_t size);
void context_unpin(struct context *context, size_t size);
/* Makes and frees a verbs object, which keeps the device open. */
void *context_alloc(struct context *context, size_t size) __attribute__((returns_nonnull));
void context_free(struct context *context, void *object);

bool gid_entry(const struct nic *nic, unsigned int index, struct ibv_gid_entry *entry);

#endif
