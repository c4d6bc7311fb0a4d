/* SPDX-License-Identifier: GPL-2.0 */
/* For directed tests: one connection from host 0 to host 1, so a side is also a host's index. */
#ifndef STRIPE_PAIR_H
#define STRIPE_PAIR_H

#include "flow.h"

#define SOON_NS		SEC
/* Longer than the longest hold-down. */
#define RETURN_NS	(6 * SEC)

extern struct flow *pair;

/* With four planes. */
void pair_build(void);
void pair_start(enum area_kind kind);
void pair_move(unsigned int messages);
/* Returns with messages in flight. */
void get_going(void);
void pair_finish(void);

struct nic *nic_of(enum side side, unsigned int plane);
/* Moves some messages, which must use just these planes. */
void expect_loaded(unsigned int expected);
/* At each end. */
void expect_warnings(unsigned int count);
void expect_no_fence(void);

#endif
