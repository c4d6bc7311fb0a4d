/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Lines for NCCL's log, from any thread. */
#ifndef MPNIC_NCCL_LOG_H
#define MPNIC_NCCL_LOG_H

#include <errno.h>

#include "lib/rdma/nccl_abi.h"
#include "lib/util/util.h"
#include "stripe/stripe.h"

/* NCCL cuts longer ones. */
#define LOG_LINE_MAX	1024

/* While starting, warnings also go to standard error if NCCL would hide them. */
void log_start(nccl_logger *logger);
void log_started(void);

__printf(1, 2) void log_info(const char *fmt, ...);
__printf(1, 2) void log_warn(const char *fmt, ...);
/* Warns, and gives err. */
#define log_fail(err, ...)	(log_warn(__VA_ARGS__), (err))
/* For struct stripe_config. */
void log_engine(void *unused, enum stripe_level level, const char *line);

#endif
