/* SPDX-License-Identifier: GPL-2.0 */
/* What older kernels lack, as scripts/compat-probe.sh found it. */
#ifndef MPNIC_COMPAT_H
#define MPNIC_COMPAT_H

#include <linux/netdevice.h>

#include "probed.h"

#ifdef MPNIC_HAVE_GSO_HEADER
#include <net/gso.h>
#endif

#ifndef MPNIC_HAVE_SPLIT_OPS
#include <net/genetlink.h>
#define genl_split_ops genl_ops
#endif

static inline void mpnic_set_lltx(struct net_device *dev)
{
#ifdef MPNIC_HAVE_LLTX_FIELD
	dev->lltx = true;
#else
	dev->features |= NETIF_F_LLTX;
#endif
}

#endif
