// SPDX-License-Identifier: GPL-2.0
#include "host_device.h"
#include "host_inspect.h"

/* counters.h is made from the module's header, and lists each counter. */
#define DEV(name, lower)	{ #lower, MPNIC_STAT(name), false },
#define PLANE(name, lower)	{ #lower, MPNIC_PLANE_STAT(name), true },

static const struct counter {
	const char *name;
	int stat;
	bool per_plane;
} counters[] = {
#include "counters.h"
	{}
};

static_assert(ARRAY_SIZE(counters) <= HOST_MAX_COUNTERS, "too many counters");

const char *host_counter_name(unsigned int i)
{
	return counters[i].name;
}

u64 host_counter(const struct host *host, const char *name)
{
	struct mpnic_stats *stats = host->device->mp.underlay.stats;
	const struct counter *counter = counters;
	u64 sum = 0;

	while (strcmp(shim_must((char *)counter->name), name))
		counter++;
	if (!counter->per_plane)
		return mpnic_stat(stats, counter->stat);
	for (unsigned int plane = 0; plane < host->device->config.planes; plane++)
		sum += mpnic_plane_stat(stats, plane, counter->stat);
	return sum;
}

const struct mpnic_path *host_path(const struct host *host, const struct host *peer,
				   unsigned int plane)
{
	return host_peer(host, peer)->paths.of[plane];
}

long host_held(const struct host *host)
{
	const struct mpnic_transport *transport = &host->device->mp.transport;

	return percpu_counter_sum(&transport->tx_held) + percpu_counter_sum(&transport->rx_held);
}

bool host_holds_nothing(struct host *host)
{
	struct mpnic_peer *peer;
	struct mpnic_load load;
	unsigned long index;

	host_enter(host);
	xa_for_each(&host->device->mp.directory.peers, index, peer) {
		mpnic_channels_sum(&peer->channels, &load, ktime_get());
		if (load.senders || load.rx_held || atomic_read(&peer->channels.busy))
			return false;
	}
	return !host_held(host);
}

void host_mangle_ack(const struct host *from, const struct host *to, struct sk_buff *skb, bool sign)
{
	const struct mpnic_key *key = mpnic_keyring_signer(from->device->mp.underlay.keyring);
	const struct mpnic_peer *peer = host_peer(from, to);
	struct mpnic_header *header = (void *)skb->data;
	/* From the channel on: the rest is checked before any session is. */
	u32 first = offsetof(struct mpnic_header, control), len = skb->len - sizeof(*header);

	if (header->type != MPNIC_TYPE_ACK || !peer)
		return;
	for (int flips = 1 + get_random_u32_below(3); flips; flips--)
		skb->data[first + get_random_u32_below(skb->len - first)] ^=
			BIT(get_random_u32_below(8));
	if (sign)
		header->control.tag = mpnic_key_tag(key, header,
						    mpnic_key_digest(key, header + 1, len),
						    peer->paths.session->tx.nonces);
}

bool host_advance_serial(struct sk_buff *skb, u32 by)
{
	struct mpnic_header *header = (void *)skb->data;

	if (header->type != MPNIC_TYPE_CELL)
		return false;
	header->cell.serial = htonl(ntohl(header->cell.serial) + by);
	return true;
}
