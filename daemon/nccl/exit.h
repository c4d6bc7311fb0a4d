/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A destructor runs at dlclose(), and also at exit(), when the job's threads may still be inside
 * the engine. An exit handler tells the two apart: it runs before the destructor only at exit().
 */
#ifndef MPNIC_NCCL_EXIT_H
#define MPNIC_NCCL_EXIT_H

#include <stdbool.h>

/* Call it after main() has begun, since earlier handlers run after all destructors. */
void process_watch_exit(void);
bool process_is_exiting(void);

/* What atexit() is made of. ThreadSanitizer's atexit() would outlive the library. */
int __cxa_atexit(void (*handler)(void *arg), void *arg, void *library); /* NOLINT */
extern void *__dso_handle; /* NOLINT */

#endif
