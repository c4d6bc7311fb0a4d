/* SPDX-License-Identifier: GPL-2.0 */
/* Faults that come and go at set times. Most have the names that the lab gives them. */
#ifndef SIM_FAULT_H
#define SIM_FAULT_H

#define FAULT_ALL	(-1)

enum fault_kind {
	FAULT_CARRIER, FAULT_BLACKHOLE, FAULT_ONEWAY, FAULT_ROUTES, FAULT_LOSSY, FAULT_SLOW,
	FAULT_LATE, FAULT_MTU, FAULT_STALL, FAULT_CPU,
};

struct fault {
	struct shim_event event;
	s64 kind;
	s64 host, plane, cpu;		/* or FAULT_ALL */
	s64 at, length, every;		/* a length of 0 is for ever */
	s64 loss, rate, delay, mtu, routes;
	bool active;
};

/* Its time counts from now. */
void fault_schedule(struct fault *fault);

#endif
