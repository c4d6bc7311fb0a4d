// SPDX-License-Identifier: GPL-2.0
/* Opens channels on use, within the device's limits. */
#include <linux/slab.h>

#include "transport/channel.h"

/* Sixteen for each of the most peers that a device takes. */
#define MAX_INCOMING		(16 * 32768)
/* Half of an initial window, until the sender knows better. */
#define FIRST_CELL_LIMIT	SZ_16K

struct mpnic_channel *mpnic_channel_open(struct mpnic_channels *channels, unsigned int id,
					 bool incoming)
{
	atomic_t *count = &channels->transport->incoming;
	struct mpnic_channel *channel, *other;

	if (incoming && atomic_read(count) >= MAX_INCOMING)
		return NULL;
	channel = kzalloc(sizeof(*channel), GFP_ATOMIC | __GFP_NOWARN);
	if (!channel)
		return NULL;
	spin_lock_init(&channel->lock);
	channel->cell_limit = FIRST_CELL_LIMIT;
	other = xa_cmpxchg_bh(&channels->ends, MPNIC_END(id, incoming), NULL, channel,
			      GFP_ATOMIC | __GFP_NOWARN);
	if (other) {
		kfree(channel);
		return xa_is_err(other) ? NULL : other;
	}
	if (incoming)
		atomic_inc(count);
	return channel;
}

int mpnic_transport_init(struct mpnic_transport *transport, struct mpnic_underlay *underlay,
			 unsigned int cpus)
{
	int err;

	/* Twice the CPUs, so that hashing leaves few of them idle. */
	transport->shares = cpus > 1 ? min_t(u32, roundup_pow_of_two(2 * cpus), MPNIC_SHARES) : 1;
	err = percpu_counter_init(&transport->tx_held, 0, GFP_KERNEL);
	if (err)
		return err;
	err = percpu_counter_init(&transport->rx_held, 0, GFP_KERNEL);
	if (err)
		goto undo_tx;
	err = mpnic_inlets_create(&transport->inlets, underlay->dev, underlay->stats,
				  transport->shares);
	if (!err)
		return 0;
	percpu_counter_destroy(&transport->rx_held);
undo_tx:
	percpu_counter_destroy(&transport->tx_held);
	return err;
}

/* The inlets must have been destroyed. */
void mpnic_transport_destroy(struct mpnic_transport *transport)
{
	percpu_counter_destroy(&transport->rx_held);
	percpu_counter_destroy(&transport->tx_held);
}
