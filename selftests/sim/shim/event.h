/* SPDX-License-Identifier: GPL-2.0 */
/* Simulated time: the true time in nanoseconds, which no host can read. */
#ifndef SHIM_EVENT_H
#define SHIM_EVENT_H

struct shim_event {
	s64 at;
	u32 slot;		/* in the heap; 0 unless scheduled */
	void (*fire)(struct shim_event *event);
};

extern s64 shim_now;

#define shim_is_scheduled(event) (!!(event)->slot)

/* Events of one instant fire in the order in which they were scheduled. */
void shim_schedule(struct shim_event *event, s64 at);
void shim_cancel(struct shim_event *event);
/* Returns how many events it fired. */
u64 shim_run(s64 ns);
unsigned int shim_events_pending(void);

#endif
