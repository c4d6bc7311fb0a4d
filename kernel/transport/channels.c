// SPDX-License-Identifier: GPL-2.0
/* What is done to all of a peer's channels at once. */
#include <linux/slab.h>

#include "transport/channels.h"

void mpnic_channels_init(struct mpnic_channels *channels, struct mpnic_transport *transport,
			 struct mpnic_paths *paths, const u8 *node)
{
	channels->transport = transport;
	channels->paths = paths;
	channels->node = node;
}

/* The choice of paths has changed. */
void mpnic_channels_wake(struct mpnic_channels *channels, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_channel *channel;

	mpnic_for_each_channel(channel, channels, false)
		mpnic_sender_wake(channel, now, out);
}

/* Also brings the paths' counters up to date. */
void mpnic_channels_sum(struct mpnic_channels *channels, struct mpnic_load *load, ktime_t now)
{
	struct mpnic_channel *channel;

	memset(load, 0, sizeof(*load));
	mpnic_for_each_channel(channel, channels, false)
		mpnic_sender_report(channel, load, now);
	mpnic_for_each_channel(channel, channels, true)
		load->rx_held += mpnic_receiver_report(channel);
}

/* Frees all but the numbers of those that are idle. */
void mpnic_channels_trim(struct mpnic_channels *channels)
{
	struct mpnic_channel *channel;

	mpnic_for_each_channel(channel, channels, false)
		mpnic_sender_retire(channel, false);
	mpnic_for_each_channel(channel, channels, true)
		mpnic_receiver_retire(channel, false);
}

/* Call once only their own timers can reach them. */
void mpnic_channels_destroy(struct mpnic_channels *channels)
{
	struct mpnic_channel *channel;

	mpnic_for_each_channel(channel, channels, false) {
		mpnic_sender_retire(channel, true);
		kfree(channel);
	}
	mpnic_for_each_channel(channel, channels, true) {
		mpnic_receiver_retire(channel, true);
		atomic_dec(&channels->transport->incoming);
		kfree(channel);
	}
	for (int class = 0; class < MPNIC_CLASSES; class++) {
		kfree(channels->classes[false][class]);
		kfree(channels->classes[true][class]);
	}
}
