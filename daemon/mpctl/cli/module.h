/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel module as a file: whether it is installed, and in which version. */
#ifndef MPCTL_MODULE_H
#define MPCTL_MODULE_H

#include "mpctl/cli/findings.h"

/* What to do when the kernel could not load it. Lasts until exit. */
const char *module_fix(void);
/* Finds a loaded module that an upgrade has left behind. Returns whether it did. */
bool module_examine(const char *loaded, struct findings *findings);

#endif
