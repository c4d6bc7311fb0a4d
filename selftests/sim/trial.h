/* SPDX-License-Identifier: GPL-2.0 */
/* What the properties share: two hosts that the seed shapes, traffic, and checks. */
#ifndef SIM_TRIAL_H
#define SIM_TRIAL_H

#include "flow.h"
#include "host_inspect.h"
#include "world.h"

#define PLANES		4
#define US		NSEC_PER_USEC
#define MS		NSEC_PER_MSEC
#define PERMILLE	1000

/* A check returns NULL if it holds, or else what does not. */
#define UNLESS(condition)	((condition) ? NULL : #condition)

#define pick(limit)		get_random_u32_below(limit)
#define sender			(&world.nodes[0])
#define receiver		(&world.nodes[1])
/* One plane towards one host. */
#define link_at(i)		(&world.nodes[(i) & 1].egress[(i) / 2])
#define for_each_link(link) \
	for (int link##_i = 0; link##_i < 2 * PLANES && ((link) = link_at(link##_i)); link##_i++)

struct trial {
	u32 reverse;			/* the chance that the receiver sends a frame */
	u32 mangling;			/* and that an ack is altered */
	bool lying;			/* by its sender, who signs it */
	u32 leap;			/* added to the serial of the next cell */
	bool recording;			/* packets, for trial_replay() */
	bool full_size;			/* segments are as long as the MTU allows */
	long most_held;			/* by the sender, in bytes of truesize */
};

extern struct trial trial;

const char *trial_begin(unsigned int seed);
const char *trial_end(void);
void trial_traffic(unsigned int frames, u32 mean_gap_ns);
void trial_roughen(void);
void trial_set_delay(s64 ns);
void trial_set_dead(bool dead);
/* The sender broadcasts so many frames. */
void trial_flood(unsigned int frames);
/* Sends so many of the recorded packets again. */
void trial_replay(unsigned int count);

bool all_arrived(void);
/* The last frame of each flow arrives, whatever was lost before. */
const char *recovers(void);
/* Once the traffic has ended, nothing came twice, nothing is left, and no timer runs. */
const char *settles(void);
const char *lost_nothing(void);

#endif
