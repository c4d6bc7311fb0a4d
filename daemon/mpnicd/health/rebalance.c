// SPDX-License-Identifier: GPL-2.0
/* Feeds the policy, and leases its weights and hold-downs to the kernel. */
#include <sys/param.h>

#include "mpnicd/daemon.h"

static void gather(struct device *d, unsigned int index, bool stopped)
{
	const struct mpnic_plane *now = &d->dev.planes[index];
	struct plane *plane = &d->planes[index];
	const struct mpnic_verdict *v = &plane->ruling.verdict;
	/* One bad peer must not cost the others a plane. */
	bool wide = verdict_costs_plane(v);

	plane->facts.usable =
		now->state != MPNIC_STATE_DOWN && !now->drain && !stopped;
	plane->facts.speed = now->speed;
	plane->facts.loss_ppm = wide && v->symptom == MPNIC_SYMPTOM_LOSS ? v->loss_ppm : 0;
}

static void report(struct device *d, unsigned int index)
{
	const struct plane_policy *p = &d->policy.planes[index];
	struct topic topic = plane_topic(d, index, "policy");
	struct plane *plane = &d->planes[index];
	char what[128] = "";

	if (p->spared && !plane->spared)
		snprintf(what, sizeof(what),
			 "stays in use despite its faults, to keep MinPlanes=%u",
			 device_policy(d)->min_planes);
	else if (p->hold_ms && !plane->hold_until)
		snprintf(what, sizeof(what), "is held down for %u s or more, after %.0f flaps",
			 p->hold_ms / 1000, p->penalty);
	else if (!p->hold_ms && plane->hold_until)
		str_copy(what, "is released from its hold-down", sizeof(what));
	else if (!p->weight && plane->weight)
		str_copy(what, "is emptied, because its error counters climb", sizeof(what));
	else if (p->weight && !plane->weight)
		str_copy(what, "is filled again", sizeof(what));
	if (*what) {
		log_event(LOG_NOTICE, &topic, "%s plane %u (%s) %s.", d->name, index, topic.port,
			  what);
		d->daemon->publish_due = true;
	}
	plane->spared = p->spared;
}

static void lease(struct device *d, unsigned int index)
{
	const struct plane_policy *p = &d->policy.planes[index];
	struct plane *plane = &d->planes[index];
	struct daemon *dm = d->daemon;
	uint64_t hold_until = p->hold_ms ? dm->now + p->hold_ms : 0;
	char note[64];
	struct mpnic_plane_change change = {
		.set_weight = true,
		.weight = p->weight,
		.set_hold = true,
		.hold_ms = p->hold_ms,
		.hold_note = p->hold_ms ? note : NULL,
		.lease_ms = device_policy(d)->lease_s * 1000,
	};
	bool same = p->weight == plane->weight && hold_until == plane->hold_until;

	if (same && ((p->weight == MPNIC_MAX_WEIGHT && !hold_until) ||
		     dm->now - plane->leased_ms < change.lease_ms / 3))
		return;
	snprintf(note, sizeof(note), "flapping: lost %s %.0f times lately",
		 plane->carrier_flaps ? "carrier" : "all its peers", p->penalty);
	if (mpnic_plane_set(dm->client, d->dev.id, index, &change)) {
		/* Most likely the plane has just gone; complain only if it has not. */
		if (plane->refused)
			problem(PROBLEM_POLICY, "%s: cannot weigh plane %u: %s", d->name, index,
				mpnic_error(dm->client));
		plane->refused = true;
		dm->devices_stale = true;
		return;
	}
	report(d, index);
	plane->refused = false;
	plane->weight = p->weight;
	plane->hold_until = hold_until;
	plane->leased_ms = dm->now;
}

void rebalance_round(struct device *d, uint32_t stopped)
{
	struct plane_facts facts[MPNIC_MAX_PLANES] = {};
	uint32_t known = 0;

	for_each_plane(i, d->dev.plane_mask) {
		if (!d->planes[i].port)
			continue;
		known |= BIT(i);
		gather(d, i, stopped & BIT(i));
		facts[i] = d->planes[i].facts;
		d->planes[i].facts = (struct plane_facts){};
	}
	policy_step(&d->policy, device_policy(d), known, facts, d->daemon->now);
	for_each_plane(i, known) {
		lease(d, i);
		if (d->policy.planes[i].spared != d->planes[i].spared)
			report(d, i);
	}
}
