// SPDX-License-Identifier: GPL-2.0
#include "pair.h"

struct flow *pair;

void pair_build(void)
{
	fabric_plain(2, 4);
	nodes_build();
}

void pair_move(unsigned int messages)
{
	flow_offer(pair, messages);
	flow_drain(pair, SOON_NS);
}

void pair_start(enum area_kind kind)
{
	nodes_open();
	pair = flow_start(&nodes[SENDER], &nodes[RECEIVER], kind);
	pair_move(0);
	fiber_sleep(50 * MSEC);
}

void pair_finish(void)
{
	flow_end(pair);
	flow_drain(pair, SOON_NS);
	flow_free(pair);
	nodes_close();
}

struct nic *nic_of(enum side side, unsigned int plane)
{
	return &nodes[side].host->nics[plane];
}

void expect_loaded(unsigned int expected)
{
	unsigned int loaded = 0;

	for_each_plane(plane, all_planes())
		nic_of(RECEIVER, plane)->placed = 0;
	pair_move(32);
	for_each_plane(plane, all_planes())
		loaded |= !!nic_of(RECEIVER, plane)->placed << plane;
	require(loaded == expected, "planes %#x carry load, and not %#x", loaded, expected);
}

void expect_warnings(unsigned int count)
{
	for (enum side side = SENDER; side <= RECEIVER; side++)
		require(nodes[side].warnings == count, "host%u has warned %u times, and not %u: %s",
			side, nodes[side].warnings, count, node_warning(&nodes[side], "") ?: "");
}

void expect_no_fence(void)
{
	for (enum side side = SENDER; side <= RECEIVER; side++)
		for_each_plane(plane, all_planes())
			require(!nic_of(side, plane)->stopped, "plane %u was fenced", plane);
	expect_warnings(0);
}

void get_going(void)
{
	flow_offer(pair, 32);
	fiber_sleep(random_between(15 * USEC, 60 * USEC));
}
