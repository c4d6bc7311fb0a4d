/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Comes before every source file. The plugin is copied into containers with glibc 2.34,
 * but since 2.38 strtol(), scanf() and their kin are bound to new symbols, which differ
 * only in reading "0b101". The switch was renamed in 2.40.
 */
#include <features.h>

#undef __GLIBC_USE_C2X_STRTOL
#define __GLIBC_USE_C2X_STRTOL	0
#undef __GLIBC_USE_C23_STRTOL
#define __GLIBC_USE_C23_STRTOL	0
