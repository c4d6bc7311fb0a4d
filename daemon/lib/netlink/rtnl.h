/* SPDX-License-Identifier: GPL-2.0 */
/* The rtnetlink client, on libnl. links.h and routes.h have its calls. */
#ifndef MPNIC_LIB_RTNL_H
#define MPNIC_LIB_RTNL_H

#include <stddef.h>

struct rtnl;
struct nl_msg;

struct rtnl *rtnl_open(void);
void rtnl_close(struct rtnl *r);
/* Readable when links or addresses have changed. */
int rtnl_fd(const struct rtnl *r);
/* Empties it. -ENOBUFS if it had overflowed; either way, take a new snapshot. */
int rtnl_drain(struct rtnl *r);

/* The kernel's own words on why it refused the latest request, or NULL. */
const char *rtnl_error(const struct rtnl *r);
/* Where in that request the attribute at fault begins, or 0. */
size_t rtnl_error_offset(const struct rtnl *r);

/* Returns 0 or a negative errno. */
typedef int (*rtnl_reply_fn)(struct nl_msg *msg, void *arg);

/* A request with its family's header, or NULL. */
struct nl_msg *rtnl_request(int type, int flags, const void *header, size_t len);
/*
 * Sends req, frees it, and hands each reply to fn, which may be NULL. Returns
 * the kernel's errno, fn's first, or -ENOMEM if req is NULL.
 */
int rtnl_talk(struct rtnl *r, struct nl_msg *req, rtnl_reply_fn fn, void *arg);

#endif
