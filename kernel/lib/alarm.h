/* SPDX-License-Identifier: GPL-2.0 */
/* A timer that is only ever brought forward. When it rings, each part of its
 * owner looks at its own deadline and sets the alarm again. The owner's lock
 * guards it.
 */
#ifndef MPNIC_LIB_ALARM_H
#define MPNIC_LIB_ALARM_H

#include <linux/hrtimer.h>

#include "lib/base.h"

struct mpnic_alarm {
	ktime_t at;		/* KTIME_MAX if not set; KTIME_MIN once stopped */
	struct hrtimer timer;
};

static inline void mpnic_alarm_init(struct mpnic_alarm *alarm,
				    enum hrtimer_restart (*ring)(struct hrtimer *timer))
{
	alarm->at = KTIME_MAX;
	hrtimer_setup(&alarm->timer, ring, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
}

static inline void mpnic_alarm_set(struct mpnic_alarm *alarm, ktime_t when)
{
	if (likely(alarm->at <= when))
		return;
	alarm->at = when;
	hrtimer_start(&alarm->timer, when, HRTIMER_MODE_ABS_SOFT);
}

/* For the timer's function, which must do nothing if this returns false. */
static inline bool mpnic_alarm_rang(struct mpnic_alarm *alarm)
{
	if (alarm->at == KTIME_MIN)
		return false;
	alarm->at = KTIME_MAX;
	return true;
}

/* Then drop the lock, and wait for the timer with hrtimer_cancel(). */
static inline void mpnic_alarm_stop(struct mpnic_alarm *alarm)
{
	alarm->at = KTIME_MIN;
}

#endif
