// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <sys/param.h>

#include "mpnicd/health/policy.h"

#define ERROR_WINDOW_MS		10000.0
#define EMPTY_MS		60000.0
#define RELAPSE_HALF_LIFE_MS	(6 * 3600000.0)
#define LOSS_HALF_LIFE_MS	10000.0
/* Each percent of lasting loss costs a tenth of the weight. */
#define LOSS_COST		10.0
#define LEAST_SHARE		0.1

static double decayed(double value, uint64_t elapsed_ms, double half_life_ms)
{
	return value * exp2(-(double)elapsed_ms / half_life_ms);
}

void policy_adopt(struct plane_policy *p, const struct config_policy *cfg,
		  const struct mpnic_plane *plane, uint64_t now)
{
	*p = (struct plane_policy){};
	if (plane->hold_ms) {
		p->hold_until = now + plane->hold_ms;
		p->penalty = cfg->flap_limit * sqrt(plane->hold_ms / (cfg->hold_s * 1000.0));
	}
	if (plane->lease_ms && !plane->weight)
		p->empty_until = now + (uint64_t)EMPTY_MS;
}

/* The hold grows with the square of the penalty, and runs from the latest flap. */
static void follow_flaps(struct plane_policy *p, const struct config_policy *cfg, double flaps,
			 uint64_t elapsed, uint64_t now)
{
	double excess, seconds;

	p->penalty = decayed(p->penalty, elapsed, cfg->flap_half_life_s * 1000.0) + flaps;
	if (!cfg->flap_limit) {
		p->hold_until = 0;
		return;
	}
	/* Beyond the longest hold, more penalty would only delay forgiveness. */
	p->penalty = MIN(p->penalty,
			 cfg->flap_limit * sqrt(MAX(1.0, (double)cfg->max_hold_s / cfg->hold_s)));
	excess = p->penalty / cfg->flap_limit;
	if (flaps > 0 && p->penalty > cfg->flap_limit - 0.25) {
		seconds = MIN(cfg->hold_s * excess * excess, cfg->max_hold_s);
		p->hold_until = MAX(p->hold_until, now + (uint64_t)(seconds * 1000));
	}
}

/*
 * One burst of errors is a cable being plugged in; two readings in a row are a
 * trend. An emptied port shows few errors, so each relapse keeps it out longer.
 */
static void follow_errors(struct plane_policy *p, const struct config_policy *cfg, uint64_t errors,
			  uint64_t elapsed, uint64_t now)
{
	p->relapses = decayed(p->relapses, elapsed, RELAPSE_HALF_LIFE_MS);
	p->error_level *= exp(-(double)elapsed / ERROR_WINDOW_MS);
	if (!cfg->error_limit) {
		p->empty_until = 0;
	} else if (errors) {
		if ((double)(now - p->error_ms) > ERROR_WINDOW_MS) {
			p->error_steps = 0;
			p->error_level = 0;
		}
		p->error_ms = now;
		p->error_level += (double)errors;
		if (++p->error_steps >= 2 && p->error_level >= cfg->error_limit) {
			p->relapses += now >= p->empty_until;
			p->empty_until =
				now + (uint64_t)MIN(EMPTY_MS * exp2(MAX(p->relapses - 1, 0)),
						    cfg->max_hold_s * 1000.0);
		}
	}
	p->failing = now < p->empty_until;
}

static uint64_t out_until(const struct plane_policy *p)
{
	return MAX(p->hold_until, p->empty_until);
}

/* Spares the planes that were due back soonest; those spared already come first. */
static void keep_floor(struct policy *policy, uint32_t floor, uint32_t usable, uint64_t now)
{
	uint32_t out = 0, spared = 0;

	for_each_plane(i, ~0U) {
		out |= now < out_until(&policy->planes[i]) ? BIT(i) & usable : 0;
		spared |= policy->planes[i].spared ? BIT(i) : 0;
		policy->planes[i].spared = false;
	}
	while (out && (uint32_t)__builtin_popcount(usable & ~out) < floor) {
		uint32_t choice = out & spared ?: out;
		unsigned int best = mpnic_next_plane(choice, 0);

		for_each_plane(i, choice)
			if (out_until(&policy->planes[i]) < out_until(&policy->planes[best]))
				best = i;
		policy->planes[best].spared = true;
		out &= ~BIT(best);
	}
}

static void decide(struct plane_policy *p, const struct config_policy *cfg,
		   const struct plane_facts *facts, uint32_t top_speed, uint64_t now)
{
	double share = MAX(1 - LOSS_COST * p->loss, LEAST_SHARE);
	bool out = !p->spared && now < out_until(p);

	if (out || !facts->usable)
		p->out_ms = now;
	if (p->out_ms && cfg->ramp_s)
		share *= MIN(LEAST_SHARE + (1 - LEAST_SHARE) * (double)(now - p->out_ms) /
					   (cfg->ramp_s * 1000.0), 1);
	/* In steps of a percent, so that the kernel is not told of every ripple. */
	share = round(share * 100) / 100;
	if (facts->speed)
		share *= (double)facts->speed / top_speed;

	p->weight = out && p->failing ? 0 : MAX(lround(share * MPNIC_MAX_WEIGHT), 1);
	p->hold_ms = out && now < p->hold_until ? p->hold_until - now : 0;
	if (!cfg->rebalance) {
		p->weight = MPNIC_MAX_WEIGHT;
		p->hold_ms = 0;
	}
}

void policy_step(struct policy *policy, const struct config_policy *cfg, uint32_t plane_mask,
		 const struct plane_facts facts[MPNIC_MAX_PLANES], uint64_t now)
{
	uint64_t elapsed = policy->stepped_ms ? now - policy->stepped_ms : 0;
	uint32_t usable = 0, top_speed = 1;

	policy->stepped_ms = now;
	for_each_plane(i, plane_mask) {
		struct plane_policy *p = &policy->planes[i];
		double loss = facts[i].loss_ppm / 1e6;

		follow_flaps(p, cfg, facts[i].flaps, elapsed, now);
		follow_errors(p, cfg, facts[i].errors, elapsed, now);
		p->loss = loss + decayed(p->loss - loss, elapsed, LOSS_HALF_LIFE_MS);
		usable |= facts[i].usable ? BIT(i) : 0;
		top_speed = MAX(top_speed, facts[i].speed);
	}
	keep_floor(policy, cfg->min_planes, usable, now);
	for_each_plane(i, plane_mask)
		decide(&policy->planes[i], cfg, &facts[i], top_speed, now);
}
