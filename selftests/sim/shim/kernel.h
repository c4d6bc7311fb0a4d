/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel as the module's protocol code needs. It is included
 * before each source file; the kernel's own headers are left empty.
 */
#ifndef SHIM_KERNEL_H
#define SHIM_KERNEL_H

/* The shim has the newest kernel's names. */
#define MPNIC_COMPAT_H

/* A tracepoint is a function that does nothing. */
#define TP_PROTO(...)		__VA_ARGS__
#define TRACE_EVENT(name, proto, ...) static inline void trace_##name(proto) {}

#include "base.h"
#include "list.h"
#include "memory.h"
#include "random.h"
#include "sync.h"
#include "event.h"
#include "cpu.h"
#include "clock.h"
#include "tables.h"
#include "rbtree.h"
#include "skb.h"
#include "net.h"

#endif
