/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sentry follows one RDMA port's events, probes its targets and answers
 * others' probes. It has a thread, since verbs block on neighbours and on
 * firmware, and one sick port must not make the others look sick.
 */
#ifndef MPNICD_SENTRY_H
#define MPNICD_SENTRY_H

#include "lib/health/survey.h"
#include "lib/rdma/rdma.h"
#include "mpnicd/rdma/wire.h"

struct sentry_orders {
	unsigned int plane;
	struct rdma_gid gid;
	uint8_t traffic_class;
	uint32_t token;
};

struct sentry_target {
	struct roce_address address;	/* no target while its qpn is 0 */
	uint32_t token;
};

struct sentry_trail {
	uint32_t unanswered;	/* probes since the last answer */
	uint64_t asked_ms;	/* when the first of them was sent */
	uint64_t answered_ms;	/* 0 if never */
};

struct sentry_news {
	bool broken;		/* it has given up and closed the device; stop it */
	uint32_t qpn;
	uint32_t mtu;
	uint32_t events, sent, answered, strays;	/* since the last exchange */
	struct sentry_trail trails[SURVEY_PEERS];
};

struct sentry;

/* Returns an error of verbs_open() or verbs_listen(). */
int sentry_start(const struct rdma_link *link, const struct sentry_orders *orders,
		 struct sentry **sentry);
void sentry_stop(struct sentry *s);
/* A target that changes starts with an empty trail. */
void sentry_exchange(struct sentry *s, const struct sentry_target targets[SURVEY_PEERS],
		     struct sentry_news *news);

#endif
