/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel as the module's protocol code needs, on one thread. It
 * is included before each source file; the kernel's own headers are left empty.
 */
#ifndef SHIM_KERNEL_H
#define SHIM_KERNEL_H

/* The shim has the newest kernel's names. */
#define MPNIC_COMPAT_H

#include "base.h"
#include "list.h"
#include "memory.h"
#include "clock.h"
#include "tables.h"
#include "skb.h"
#include "net.h"

#endif
