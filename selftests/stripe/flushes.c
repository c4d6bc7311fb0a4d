// SPDX-License-Identifier: GPL-2.0
/* Flushes of GPU memory, when NICs fail. */
#include "model/fault.h"
#include "pair.h"
#include "tests.h"

static void flush_reads_through_every_nic(void)
{
	pair_build();
	pair_start(one_in(2) ? AREA_GPU : AREA_DMABUF);
	expect_loaded(0xf);
	for_each_plane(plane, all_planes())
		require(nic_of(RECEIVER, plane)->flushes, "plane %u was never flushed", plane);
	pair_finish();
}

static uint64_t count_flushes(void)
{
	uint64_t count = 0;

	for_each_plane(plane, all_planes())
		count += nic_of(RECEIVER, plane)->flushes;
	return count;
}

/* The message arrives while the caller is away, and then the one NIC that wrote it dies. */
static void flush_outlives_its_nic(void)
{
	pair_build();
	pair_start(AREA_GPU);
	pair->size = KIB;
	pair->nap_max_ns = random_scale(100 * USEC, 100 * MSEC);
	flow_offer(pair, 1);
	fiber_sleep(USEC);
	pair->ends[RECEIVER].stalls_until = sim.now + 100 * MSEC;
	fiber_sleep(50 * MSEC);
	for_each_plane(plane, all_planes())
		if (nic_of(RECEIVER, plane)->placed)
			fault_begin(nic_of(RECEIVER, plane), FAULT_VANISH);
	flow_drain(pair, RETURN_NS);
	require(count_flushes(), "no other NIC has flushed");
	require(node_warning(&nodes[RECEIVER], "flush"), "the detour is not logged");
	pair_finish();
}

static void flush_follows_a_new_address(void)
{
	pair_build();
	fabric.infiniband = one_in(2);
	pair_start(AREA_GPU);
	fault_begin(nic_of(RECEIVER, 2), fabric.infiniband || one_in(2) ? FAULT_NEW_ADDRESS :
									 FAULT_GID_MOVES);
	pair_move(32);
	fiber_sleep(RETURN_NS);
	nic_of(RECEIVER, 2)->flushes = 0;
	expect_loaded(0xf);
	require(nic_of(RECEIVER, 2)->flushes, "the flush still uses the old address");
	pair_finish();
}

const struct test flush_tests[] = {
	{ "flush_reads_through_every_nic", flush_reads_through_every_nic, 4 },
	{ "flush_outlives_its_nic", flush_outlives_its_nic, 16 },
	{ "flush_follows_a_new_address", flush_follows_a_new_address, 8 },
	{}
};
