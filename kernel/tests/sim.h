/* SPDX-License-Identifier: GPL-2.0 */
/* Two hosts that run the module's own session code over simulated planes. */
#ifndef MPNIC_SIM_H
#define MPNIC_SIM_H

#include <linux/prandom.h>
#include <linux/random.h>

/* Source ports come from the seed too, so that a run can be repeated. */
u16 sim_random_u16(void);
#define get_random_u16 sim_random_u16

#include "peer.h"

#define SIM_PLANES	4
#define SIM_FLOWS	5
#define SIM_ROUTES	2

/* One direction of one plane. Chances are in thousandths. */
struct sim_link {
	u32 delay_ns;
	u32 jitter_ns;
	u32 ns_per_byte;
	u32 loss;
	u32 duplication;
	u32 mangling;		/* of acks */
	bool dead;
	u8 dead_routes;		/* a bit each; the source port picks one */
	u32 hash_seed;
	ktime_t busy_until;
};

struct sim_flow {
	u32 sent;		/* bytes, as TCP numbers them */
	u32 received;
};

struct sim_host {
	struct mpnic mp;
	struct mpnic_peer peer;
	struct sim *sim;
	struct sim_link links[SIM_PLANES];	/* leaving this host */
	struct sim_flow flows[SIM_FLOWS];	/* likewise */
	s64 clock_offset;
	ktime_t timer_at;
	u32 most_held;
};

struct sim {
	struct sim_host hosts[2];
	struct rnd_state random;
	struct list_head packets;	/* in flight, by arrival */
	ktime_t now;
	u32 reverse;			/* chance that the second host sends */
	u32 refusal;			/* chance that the stack is full */
	u32 ballast;			/* added to each frame's truesize */
	u8 tos;

	/* What the receivers saw. */
	u32 frames;
	u32 gaps;
	u32 repeats;			/* old bytes: duplicated or reordered */
	u32 corrupt;
};

struct sim *sim_create(u64 seed);
void sim_destroy(struct sim *sim);
u32 sim_random(struct sim *sim, u32 limit);
unsigned int sim_route(const struct sim_link *link, __be16 source_port);
void sim_run(struct sim *sim, s64 ns);
void sim_traffic(struct sim *sim, unsigned int frames, u32 mean_gap_ns);
u64 sim_plane_stat(const struct sim *sim, int stat);
u64 sim_stat(const struct sim *sim, int stat);

#endif
