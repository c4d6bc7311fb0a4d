/* SPDX-License-Identifier: GPL-2.0 */
/* What the host says outside the mpnic family: sysctls, ports, files, programs. */
#ifndef MPCTL_HOST_H
#define MPCTL_HOST_H

#include "lib/netlink/links.h"
#include "lib/netlink/routes.h"
#include "lib/util/util.h"

/* The number in a file of /proc or /sys, or -1. */
__printf(1, 2) long host_number(const char *fmt, ...);
/* Opened on first use; exits if that fails. */
struct rtnl *host_rtnl(void);
/* A snapshot, without bus addresses, that is taken on first use. */
const struct links *host_links(void);
/* Forgets both, as after a change of links or of namespace. */
void host_reset(void);
/* An ethtool ioctl; false if it failed. */
bool host_ethtool(const char *ifname, void *request);
const char *host_name(void);
/* Host names match in any letter case, and if one of them lacks the domain. */
bool same_host(const char *a, const char *b);

/*
 * A whole file, or standard input for "-", with a NUL after it. NULL and errno
 * on failure; EFBIG if it holds more than max bytes. The caller frees it.
 */
char *host_read_file(const char *path, size_t max, size_t *len);

/*
 * What a program prints, or NULL if it is missing, fails, or takes more than a
 * few seconds. The caller frees it.
 */
char *host_run(const char *const argv[]);

#define WORDS(...)	((const char *[]){ __VA_ARGS__, NULL })

#endif
