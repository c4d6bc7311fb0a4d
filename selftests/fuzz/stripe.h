/* SPDX-License-Identifier: GPL-2.0 */
/* Two RDMA engines in a new simulated world for each input. They must close, and leak nothing. */
#ifndef FUZZ_STRIPE_H
#define FUZZ_STRIPE_H

#include "selftests/stripe/flow.h"

/* Short, so that the errors which follow it are reached. */
#define FUZZ_TIMEOUT_NS	(200 * MSEC)

/* Each fuzzer has one. It runs as a fiber, with nodes[0] and nodes[1] open. */
void play(void);

/* Takes the input's next bytes, and zeros past its end. Returns how many were left. */
size_t take(void *data, size_t size);
uint8_t take_byte(void);

#endif
