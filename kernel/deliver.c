// SPDX-License-Identifier: GPL-2.0
/* Hands ordered frames to the stack.
 *
 * gro_cells and netif_rx() queue by CPU, which would undo the order. A lane
 * always uses the same inlet instead, whichever CPU fills it.
 */
#include <linux/etherdevice.h>
#include <net/gro.h>

#include "deliver.h"

#define MAX_INLETS	64
/* A full inlet refuses cells before they are acknowledged. */
#define INLET_FRAMES	2048
#define INLET_BYTES	SZ_32M
#define TINY_FRAME	128

struct mpnic_inlet {
	struct sk_buff_head queue;	/* its lock is taken in softirqs only */
	u32 bytes;			/* its truesize */
	struct sk_buff_head batch;	/* the poll's own */
	bool merging;			/* GRO may hold frames; likewise */
	struct napi_struct napi;
} ____cacheline_aligned;

static struct mpnic_inlet *inlet_of(const struct mpnic_peer *peer,
				    unsigned int lane)
{
	const struct mpnic *mp = peer->mp;

	return &mp->inlets[(peer->index + lane) & (mp->inlet_count - 1)];
}

bool mpnic_deliver_is_full(const struct mpnic_peer *peer, unsigned int lane)
{
	const struct mpnic_inlet *inlet = inlet_of(peer, lane);

	return skb_queue_len_lockless(&inlet->queue) >= INLET_FRAMES ||
	       READ_ONCE(inlet->bytes) >= INLET_BYTES;
}

/* Takes a frame that begins at its Ethernet header. */
void mpnic_deliver(const struct mpnic_peer *peer, unsigned int lane,
		   struct sk_buff *skb)
{
	struct mpnic_inlet *inlet = inlet_of(peer, lane);

	spin_lock(&inlet->queue.lock);
	WRITE_ONCE(inlet->bytes, inlet->bytes + skb->truesize);
	__skb_queue_tail(&inlet->queue, skb);
	spin_unlock(&inlet->queue.lock);
	napi_schedule(&inlet->napi);
}

static void pass_up(struct mpnic_inlet *inlet, struct sk_buff *skb)
{
	struct napi_struct *napi = &inlet->napi;
	struct mpnic *mp = netdev_priv(napi->dev);

	/* Whole cells and tiny frames gain nothing from GRO, but must not
	 * overtake what it holds. BIG TCP is the exception.
	 */
	if (skb_is_gso(skb))
		inlet->merging |= READ_ONCE(napi->dev->gro_max_size) > GRO_LEGACY_MAX_SIZE;
	else
		inlet->merging |= skb->len > TINY_FRAME;
	/* GRO rewrites the list of pages, which a clone shares. */
	if (inlet->merging && skb_unclone(skb, GFP_ATOMIC | __GFP_NOWARN))
		return mpnic_drop(mp, skb, MPNIC_STAT(RX_DROP_NO_MEMORY));

	mpnic_count(mp, MPNIC_STAT(RX_PACKETS));
	mpnic_add(mp, MPNIC_STAT(RX_BYTES), skb->len);
	skb->protocol = eth_type_trans(skb, napi->dev);
	skb_postpull_rcsum(skb, eth_hdr(skb), ETH_HLEN);
	skb_reset_network_header(skb);
	/* These two are the outer packet's. */
	skb_clear_hash(skb);
	skb->csum_valid = 0;
	if (inlet->merging)
		napi_gro_receive(napi, skb);
	else
		netif_receive_skb(skb);
}

static int inlet_poll(struct napi_struct *napi, int budget)
{
	struct mpnic_inlet *inlet = container_of(napi, struct mpnic_inlet, napi);
	int done;

	for (done = 0; done < budget; done++) {
		if (skb_queue_empty(&inlet->batch) &&
		    !skb_queue_empty_lockless(&inlet->queue)) {
			spin_lock(&inlet->queue.lock);
			skb_queue_splice_init(&inlet->queue, &inlet->batch);
			WRITE_ONCE(inlet->bytes, 0);
			spin_unlock(&inlet->queue.lock);
		}
		if (skb_queue_empty(&inlet->batch)) {
			if (inlet->merging)
				napi_gro_flush(napi, false);
			inlet->merging = false;
			napi_complete_done(napi, done);
			break;
		}
		pass_up(inlet, __skb_dequeue(&inlet->batch));
	}
	return done;
}

int mpnic_inlets_create(struct mpnic *mp)
{
	unsigned int count = min_t(unsigned int, MAX_INLETS,
				   roundup_pow_of_two(num_online_cpus()));

	mp->inlets = kvcalloc(count, sizeof(*mp->inlets), GFP_KERNEL);
	if (!mp->inlets)
		return -ENOMEM;
	mp->inlet_count = count;
	for (unsigned int i = 0; i < count; i++) {
		struct mpnic_inlet *inlet = &mp->inlets[i];

		skb_queue_head_init(&inlet->queue);
		__skb_queue_head_init(&inlet->batch);
		set_bit(NAPI_STATE_NO_BUSY_POLL, &inlet->napi.state);
		netif_napi_add(mp->dev, &inlet->napi, inlet_poll);
	}
	return 0;
}

void mpnic_inlets_destroy(struct mpnic *mp)
{
	for (unsigned int i = 0; i < mp->inlet_count; i++)
		__netif_napi_del(&mp->inlets[i].napi);
	/* Netpoll walks a device's NAPI contexts under RCU. */
	synchronize_net();
	kvfree(mp->inlets);
}

void mpnic_inlets_start(struct mpnic *mp)
{
	for (unsigned int i = 0; i < mp->inlet_count; i++)
		napi_enable(&mp->inlets[i].napi);
}

/* Call once no peer is left to fill them. */
void mpnic_inlets_stop(struct mpnic *mp)
{
	for (unsigned int i = 0; i < mp->inlet_count; i++) {
		napi_disable(&mp->inlets[i].napi);
		__skb_queue_purge(&mp->inlets[i].queue);
		__skb_queue_purge(&mp->inlets[i].batch);
		mp->inlets[i].bytes = 0;
	}
}
