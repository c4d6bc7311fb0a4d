/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_CHANNELS_H
#define MPNIC_TRANSPORT_CHANNELS_H

#include "transport/receiver.h"
#include "transport/sender.h"

void mpnic_channels_init(struct mpnic_channels *channels, struct mpnic_transport *transport,
			 struct mpnic_paths *paths, const u8 *node);

/* These two need RCU, with bottom halves off, and not the paths' lock. */
void mpnic_channels_wake(struct mpnic_channels *channels, ktime_t now, struct sk_buff_head *out);
void mpnic_channels_sum(struct mpnic_channels *channels, struct mpnic_load *load, ktime_t now);

/* These two sleep, and must not run at once. */
void mpnic_channels_trim(struct mpnic_channels *channels);
void mpnic_channels_destroy(struct mpnic_channels *channels);

#endif
