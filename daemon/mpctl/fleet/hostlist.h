/* SPDX-License-Identifier: GPL-2.0 */
/* Lists of hosts as Slurm, pdsh and clush write them: "login,gpu[001-128,200],r[1-2]n[1-7/2]". */
#ifndef MPCTL_HOSTLIST_H
#define MPCTL_HOSTLIST_H

#define HOSTLIST_MAX		250000
#define HOSTLIST_NAME_MAX	255
#define HOSTLIST_NAME_CHARS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* NULL if the list is sound, or else a clause that says what is wrong with it. */
const char *hostlist_check(const char *list);
/* The list must be sound. */
void hostlist_each(const char *list, void (*visit)(const char *name, void *arg), void *arg);

#endif
