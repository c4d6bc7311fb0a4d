// SPDX-License-Identifier: GPL-2.0
/* What is done to all of a peer's channels at once. */
#include <linux/slab.h>

#include "transport/channels.h"

static bool is_incoming(unsigned long end)
{
	return end & 1;
}

void mpnic_channels_init(struct mpnic_channels *channels, struct mpnic_transport *transport,
			 struct mpnic_paths *paths, const u8 *node)
{
	channels->transport = transport;
	channels->paths = paths;
	channels->node = node;
	xa_init_flags(&channels->ends, XA_FLAGS_LOCK_BH);
}

/* The choice of paths has changed. */
void mpnic_channels_wake(struct mpnic_channels *channels, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_channel *channel;
	unsigned long end;

	xa_for_each(&channels->ends, end, channel)
		if (!is_incoming(end))
			mpnic_sender_wake(channel, now, out);
}

/* Also brings the paths' counters up to date. */
void mpnic_channels_sum(struct mpnic_channels *channels, struct mpnic_load *load, ktime_t now)
{
	struct mpnic_channel *channel;
	unsigned long end;

	memset(load, 0, sizeof(*load));
	xa_for_each(&channels->ends, end, channel) {
		if (is_incoming(end))
			load->rx_held += mpnic_receiver_report(channel);
		else
			mpnic_sender_report(channel, load, now);
	}
}

static void retire(struct mpnic_channel *channel, unsigned long end, bool force)
{
	if (is_incoming(end))
		mpnic_receiver_retire(channel, force);
	else
		mpnic_sender_retire(channel, force);
}

/* Frees all but the numbers of those that are idle. */
void mpnic_channels_trim(struct mpnic_channels *channels)
{
	struct mpnic_channel *channel;
	unsigned long end;

	xa_for_each(&channels->ends, end, channel)
		retire(channel, end, false);
}

/* Call once only their own timers can reach them. */
void mpnic_channels_destroy(struct mpnic_channels *channels)
{
	struct mpnic_channel *channel;
	unsigned long end;

	xa_for_each(&channels->ends, end, channel) {
		retire(channel, end, true);
		if (is_incoming(end))
			atomic_dec(&channels->transport->incoming);
		kfree(channel);
	}
	xa_destroy(&channels->ends);
}
