/* SPDX-License-Identifier: GPL-2.0 */
/* Keys on the command line. */
#ifndef MPCTL_KEY_H
#define MPCTL_KEY_H

#include "lib/netlink/types.h"
#include "mpctl/cli/cli.h"

/* Fills in what --key-file or --no-key asks for. False if neither was given. */
bool opt_keys(const struct call *call, struct mpnic_keys *keys);
/* Reads the default key file, or dies saying how to make it. */
void default_keys(struct mpnic_keys *keys);

#endif
