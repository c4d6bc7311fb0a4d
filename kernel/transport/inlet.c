// SPDX-License-Identifier: GPL-2.0
/* Hands ordered frames to the stack.
 *
 * gro_cells and netif_rx() queue by CPU, which would undo the order. A channel
 * always uses the same inlet instead, whichever CPU fills it.
 */
#include <linux/etherdevice.h>

#include "lib/frame.h"
#include "transport/inlet.h"

/* Twice netdev_max_backlog, and what a channel may release at once. */
#define INLET_FRAMES	2048
#define INLET_BYTES	SZ_32M
/* No TCP segment with a payload worth merging is shorter. */
#define TINY_FRAME	128

struct mpnic_inlet {
	struct sk_buff_head queue;	/* its lock is taken in softirqs only */
	u32 bytes;			/* its truesize */
	struct sk_buff_head batch;	/* the poll's own */
	bool merging;			/* GRO may hold frames; likewise */
	const struct mpnic_inlets *inlets;
	struct mpnic_stats __percpu *stats;
	unsigned int cpu;
	call_single_data_t call;
	struct napi_struct napi;
} ____cacheline_aligned;

struct mpnic_inlet *mpnic_inlet_pick(const struct mpnic_inlets *inlets, unsigned int index)
{
	return &inlets->of[index & (inlets->count - 1)];
}

unsigned int mpnic_inlet_level(const struct mpnic_inlet *inlet)
{
	return max(skb_queue_len_lockless(&inlet->queue) / (INLET_FRAMES / MPNIC_INLET_FULL),
		   READ_ONCE(inlet->bytes) / (INLET_BYTES / MPNIC_INLET_FULL));
}

static void start_here(void *napi)
{
	__napi_schedule(napi);
}

void mpnic_inlet_put(struct mpnic_inlet *inlet, struct sk_buff *skb, bool lags)
{
	spin_lock(&inlet->queue.lock);
	WRITE_ONCE(inlet->bytes, inlet->bytes + skb->truesize);
	__skb_queue_tail(&inlet->queue, skb);
	spin_unlock(&inlet->queue.lock);
	if (!napi_schedule_prep(&inlet->napi))
		return;
	/* The call fails if that CPU has gone offline. */
	if (!lags || inlet->cpu == smp_processor_id() ||
	    smp_call_function_single_async(inlet->cpu, &inlet->call))
		start_here(&inlet->napi);
}

static void pass_up(struct mpnic_inlet *inlet, struct sk_buff *skb)
{
	struct napi_struct *napi = &inlet->napi;
	bool diverted = mpnic_is_diverted(skb);

	/* Whole cells and tiny frames gain nothing from GRO, but must not
	 * overtake what it holds. BIG TCP is the exception.
	 */
	if (skb_is_gso(skb))
		inlet->merging |= mpnic_has_big_gro(napi->dev);
	else
		inlet->merging |= skb->len > TINY_FRAME;
	/* GRO rewrites the list of pages, which a clone shares. */
	if (inlet->merging && skb_unclone(skb, GFP_ATOMIC | __GFP_NOWARN))
		return mpnic_drop(inlet->stats, skb, MPNIC_STAT(RX_DROP_NO_MEMORY));

	mpnic_count(inlet->stats, MPNIC_STAT(RX_PACKETS));
	mpnic_add(inlet->stats, MPNIC_STAT(RX_BYTES), skb->len);
	skb->protocol = eth_type_trans(skb, napi->dev);
	skb_postpull_rcsum(skb, eth_hdr(skb), ETH_HLEN);
	skb_reset_network_header(skb);
	/* These two are the outer packet's. */
	skb_clear_hash(skb);
	skb->csum_valid = 0;
	if (diverted && !inlet->inlets->undivert(skb))
		return;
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
	/* Nothing keeps a diverted frame's interface alive beyond this poll. */
	if (done == budget && inlet->merging)
		napi_gro_flush(napi, false);
	return done;
}

int mpnic_inlets_create(struct mpnic_inlets *inlets, struct net_device *dev,
			struct mpnic_stats __percpu *stats, unsigned int count)
{
	inlets->of = kvcalloc(count, sizeof(*inlets->of), GFP_KERNEL);
	if (!inlets->of)
		return -ENOMEM;
	inlets->count = count;
	for (unsigned int i = 0; i < count; i++) {
		struct mpnic_inlet *inlet = &inlets->of[i];

		inlet->inlets = inlets;
		inlet->stats = stats;
		inlet->cpu = cpumask_local_spread(i, NUMA_NO_NODE);
		INIT_CSD(&inlet->call, start_here, &inlet->napi);
		skb_queue_head_init(&inlet->queue);
		__skb_queue_head_init(&inlet->batch);
		set_bit(NAPI_STATE_NO_BUSY_POLL, &inlet->napi.state);
		netif_napi_add(dev, &inlet->napi, inlet_poll);
	}
	return 0;
}

void mpnic_inlets_destroy(struct mpnic_inlets *inlets)
{
	for (unsigned int i = 0; i < inlets->count; i++)
		__netif_napi_del(&inlets->of[i].napi);
	/* Netpoll walks a device's NAPI contexts under RCU. */
	synchronize_net();
	kvfree(inlets->of);
}

void mpnic_inlets_start(struct mpnic_inlets *inlets)
{
	for (unsigned int i = 0; i < inlets->count; i++)
		napi_enable(&inlets->of[i].napi);
}

/* Call once no peer is left to fill them. */
void mpnic_inlets_stop(struct mpnic_inlets *inlets)
{
	for (unsigned int i = 0; i < inlets->count; i++) {
		napi_disable(&inlets->of[i].napi);
		__skb_queue_purge(&inlets->of[i].queue);
		__skb_queue_purge(&inlets->of[i].batch);
		inlets->of[i].bytes = 0;
	}
}
