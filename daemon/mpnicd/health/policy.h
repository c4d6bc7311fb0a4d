/* SPDX-License-Identifier: GPL-2.0 */
/* Weights and hold-downs, as a pure function of evidence and time. */
#ifndef MPNICD_POLICY_H
#define MPNICD_POLICY_H

#include "lib/config/config.h"

struct plane_facts {
	bool usable;		/* as it would be without a hold */
	uint32_t speed;		/* 0 if unknown */
	double flaps;		/* since the last step */
	uint64_t errors;	/* CRC and uncorrectable FEC, since the last step */
	uint32_t loss_ppm;	/* only loss that touches every peer */
};

struct plane_policy {
	/* The outcome of the latest step. */
	uint16_t weight;
	uint32_t hold_ms;
	bool failing;		/* its error counters climb */
	bool spared;		/* it would be held or emptied, but for the floor */

	double penalty;		/* flaps, decayed */
	uint64_t hold_until;
	double error_level;
	unsigned int error_steps;
	uint64_t error_ms;
	double relapses;
	uint64_t empty_until;
	double loss;
	uint64_t out_ms;	/* when it last carried nothing; 0 if never */
};

struct policy {
	uint64_t stepped_ms;
	struct plane_policy planes[MPNIC_MAX_PLANES];
};

/* Carries on from what an earlier daemon left in the kernel. */
void policy_adopt(struct plane_policy *p, const struct config_policy *cfg,
		  const struct mpnic_plane *plane, uint64_t now);
void policy_step(struct policy *policy, const struct config_policy *cfg, uint32_t plane_mask,
		 const struct plane_facts facts[MPNIC_MAX_PLANES], uint64_t now);

#endif
