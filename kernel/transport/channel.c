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
	struct mpnic_shares **class = &channels->classes[incoming][id / MPNIC_SHARES];
	atomic_t *count = &channels->transport->incoming;
	struct mpnic_channel *channel, *other;
	struct mpnic_shares *shares;

	if (incoming && atomic_read(count) >= MAX_INCOMING)
		return NULL;
	if (!READ_ONCE(*class)) {
		shares = kzalloc(sizeof(*shares), GFP_ATOMIC | __GFP_NOWARN);
		if (!shares)
			return NULL;
		if (cmpxchg(class, NULL, shares))
			kfree(shares);
	}
	channel = kzalloc(sizeof(*channel), GFP_ATOMIC | __GFP_NOWARN);
	if (!channel)
		return NULL;
	spin_lock_init(&channel->lock);
	channel->cell_limit = FIRST_CELL_LIMIT;
	shares = READ_ONCE(*class);
	other = cmpxchg(&shares->of[id % MPNIC_SHARES], NULL, channel);
	if (other) {
		kfree(channel);
		return other;
	}
	if (incoming)
		atomic_inc(count);
	return channel;
}

struct mpnic_channel *mpnic_channel_next(struct mpnic_channels *channels, unsigned int *id,
					 bool incoming)
{
	for (; *id < MPNIC_CLASSES * MPNIC_SHARES; ++*id) {
		struct mpnic_channel *channel = mpnic_channel_find(channels, *id, incoming);

		if (channel)
			return channel;
		if (!READ_ONCE(channels->classes[incoming][*id / MPNIC_SHARES]))
			*id |= MPNIC_SHARES - 1;
	}
	return NULL;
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
