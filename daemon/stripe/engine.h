/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the parts of the engine share. Locks are taken in this order: the engine's, a
 * connection's, and then the pool's, the agenda's or a loopback's. The memory's is never taken
 * under the first two.
 */
#ifndef MPNIC_STRIPE_ENGINE_H
#define MPNIC_STRIPE_ENGINE_H

#include "stripe/agenda.h"
#include "stripe/directory.h"
#include "stripe/door.h"
#include "stripe/memory.h"
#include "stripe/pool.h"

struct stripe {
	struct stripe_config config;
	struct rail rails[STRIPE_PORTS_MAX];
	struct loopback loopbacks[STRIPE_PORTS_MAX];
	struct memory memory;
	struct pool pool;
	struct agenda agenda;
	pthread_t thread;

	_Atomic uint64_t hurry_until;	/* closing waits for no peer */

	pthread_mutex_t lock;	/* all below, every listener, and every connection's link */
	struct directory directory;
	struct door door;
	LIST_HEAD(, stripe_conn) lively;
	bool stopping;
};

/* service.c */
void *service_run(void *engine);

#endif
