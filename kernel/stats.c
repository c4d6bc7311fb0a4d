// SPDX-License-Identifier: GPL-2.0
/* Sums the per-CPU counters. */
#include "device.h"

u64 mpnic_stat(const struct mpnic *mp, int stat)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(mp->stats, cpu)->dev[stat]);
	return sum;
}

u64 mpnic_plane_stat(const struct mpnic *mp, unsigned int plane, int stat)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(mp->stats, cpu)->plane[plane][stat]);
	return sum;
}
