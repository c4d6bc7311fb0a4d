// SPDX-License-Identifier: GPL-2.0
/* Sums the per-CPU counters, and names drops in the kernel's terms. */
#include "lib/stats.h"

u64 mpnic_stat(struct mpnic_stats __percpu *stats, int stat)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(stats, cpu)->dev[stat]);
	return sum;
}

u64 mpnic_plane_stat(struct mpnic_stats __percpu *stats, unsigned int plane, int stat)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(stats, cpu)->plane[plane][stat]);
	return sum;
}

/* A module cannot register reasons of its own, so this is the nearest of the core's. */
enum skb_drop_reason mpnic_drop_reason(int stat)
{
	switch (stat) {
	case MPNIC_STAT(TX_DROP_QUEUE_FULL):
	case MPNIC_STAT(TX_DROP_EXPIRED):
		return SKB_DROP_REASON_QDISC_DROP;
	case MPNIC_STAT(TX_DROP_NO_MEMORY):
	case MPNIC_STAT(RX_DROP_NO_MEMORY):
		return SKB_DROP_REASON_NOMEM;
	case MPNIC_STAT(TX_DROP_TOO_BIG):
		return SKB_DROP_REASON_PKT_TOO_BIG;
	case MPNIC_STAT(RX_DROP_SHORT):
		return SKB_DROP_REASON_PKT_TOO_SMALL;
	case MPNIC_STAT(RX_DROP_VERSION):
		return SKB_DROP_REASON_UNHANDLED_PROTO;
	case MPNIC_STAT(RX_DROP_PORT):
	case MPNIC_STAT(RX_DROP_FABRIC):
		return SKB_DROP_REASON_OTHERHOST;
	case MPNIC_STAT(RX_DROP_KEY):
		return SKB_DROP_REASON_XFRM_POLICY;
	case MPNIC_STAT(RX_DROP_SESSION):
		return SKB_DROP_REASON_NO_SOCKET;
	case MPNIC_STAT(RX_DROP_SOURCE):
		return SKB_DROP_REASON_IP_RPFILTER;
	case MPNIC_STAT(RX_DROP_FULL):
	case MPNIC_STAT(PEERS_REFUSED):
		return SKB_DROP_REASON_FULL_RING;
	default:
		return SKB_DROP_REASON_DEV_HDR;
	}
}
