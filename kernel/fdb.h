/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_FDB_H
#define MPNIC_FDB_H

#include <linux/etherdevice.h>

#include "peer.h"

int mpnic_fdb_init(struct mpnic *mp);
struct mpnic_peer *mpnic_fdb_lookup(struct mpnic *mp, const u8 *mac);
void mpnic_fdb_learn(struct mpnic_peer *peer, const u8 *mac);
void mpnic_fdb_forget(struct mpnic_peer *peer, unsigned long age);

#endif
