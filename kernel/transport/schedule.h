/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_SCHEDULE_H
#define MPNIC_TRANSPORT_SCHEDULE_H

#include "transport/subflow.h"

/* @best are the planes that the peer's paths allow. */
void mpnic_schedule_survey(struct mpnic_schedule *schedule, u32 best, ktime_t now);
s64 mpnic_schedule_lateness(const struct mpnic_schedule *schedule,
			    const struct mpnic_subflow *sub);
struct mpnic_subflow *mpnic_schedule_pick(const struct mpnic_schedule *schedule, u32 avoid,
					  ktime_t now);
void mpnic_schedule_charge(struct mpnic_schedule *schedule, struct mpnic_subflow *sub, u32 bytes,
			   ktime_t now);
ktime_t mpnic_schedule_paced_until(const struct mpnic_schedule *schedule, ktime_t now);

#endif
