/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions, at each end. Documentation/dev/simulator.md derives them from the guest's rows. */
#ifndef SIM_COSTS_H
#define SIM_COSTS_H

#define COST_FRAME		5000	/* the stack above the device */
#define COST_PACKET		3400	/* the module and the outer stack */
#define COST_CONTROL		5000	/* the same, for an ack or a probe */
#define COST_SEGMENT		2900	/* cutting one off, or merging it, in software */
#define COST_BYTES(n)		((n) * 32 / 100)

#endif
