/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Threads for slow verbs, made as they are needed. Changing a queue pair's state is a command to
 * the NIC's firmware, and may wait a second for ARP. When a plane dies, every connection needs
 * one at once.
 */
#ifndef MPNIC_STRIPE_POOL_H
#define MPNIC_STRIPE_POOL_H

#include "stripe/base.h"

#define POOL_THREADS_MAX	64

enum job_class {
	JOB_URGENT,		/* traffic waits for it */
	JOB_SETUP,
	JOB_RETRY,		/* likely to block, on a plane that was dead */
	JOB_CLASSES
};

struct job {
	void (*run)(struct job *job);
	unsigned int rail;
	/* The pool's lock guards the rest. */
	TAILQ_ENTRY(job) node;
	enum job_class class;
	bool wanted, running, cancelled;
};

struct pool {
	pthread_mutex_t lock;	/* all below */
	pthread_cond_t work, finished;
	struct pool_rail {
		TAILQ_HEAD(, job) queues[JOB_CLASSES];
		unsigned int running[JOB_CLASSES];
	} rails[STRIPE_PORTS_MAX];
	unsigned int rail_count, next_rail;
	unsigned int running[JOB_CLASSES];
	pthread_t threads[POOL_THREADS_MAX];
	unsigned int thread_count, idle, wakeups;
	bool stopping;
};

int pool_open(struct pool *pool, unsigned int rail_count);
void pool_close(struct pool *pool);
/* The job runs once more after this call, and never twice at a time. */
void pool_submit(struct pool *pool, struct job *job, enum job_class class);
/* Waits until it has run, if it runs. It never runs again. */
void pool_cancel(struct pool *pool, struct job *job);

#endif
