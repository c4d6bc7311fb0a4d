/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Connections wait in their listener until the caller accepts them. The engine's lock guards it. */
#ifndef MPNIC_STRIPE_LISTENER_H
#define MPNIC_STRIPE_LISTENER_H

#include "stripe/conn.h"

struct stripe_listener {
	struct party party;
	struct stripe *engine;
	struct stripe_group group;
	LIST_HEAD(, stripe_conn) conns;
	unsigned int conn_count;
	struct wire_name accepted;	/* the last, whose first calls may still be on their way */
	uint64_t since;			/* the first accept, or 0 */
	bool warned;			/* that nobody has called */
	int error;
};

/* Takes over the socket of a caller that has shown the listener's secret. */
void listener_answer(struct stripe_listener *listener, int fd, const struct wire_greeting *call);

/* setup.c */
int setup_check_group(const struct stripe *engine, const struct stripe_group *group);
/* 1 once the connection is ready for its caller, 0 until then, or its error. */
int setup_progress(struct stripe_conn *conn);

#endif
