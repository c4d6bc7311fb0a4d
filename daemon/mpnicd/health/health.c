// SPDX-License-Identifier: GPL-2.0
/* One round for one device: gather the evidence, judge, rebalance, and probe on. */
#include "lib/util/clock.h"
#include "mpnicd/daemon.h"

/* A fault warns once, when it begins. What is learnt about it later is only news. */
static int priority_of(bool was_faulty, const struct mpnic_verdict *v)
{
	if (v->symptom && !was_faulty && v->blame != MPNIC_BLAME_PEER)
		return LOG_WARNING;
	return v->symptom || was_faulty ? LOG_NOTICE : LOG_INFO;
}

static void judge(struct device *d, unsigned int index, const struct mpnic_evidence *ev)
{
	struct topic topic = plane_topic(d, index, "verdict");
	struct plane *plane = &d->planes[index];
	struct ruling *ruling = &plane->ruling;
	bool was_faulty = ruling->verdict.symptom;
	uint64_t now = d->daemon->now, since = ruling->since_ms;
	struct mpnic_verdict verdict;
	bool changed;

	mpnic_judge(ev, index, &verdict);
	roce_amend(d, index, &verdict);
	changed = ruling_update(ruling, &verdict, now);
	if (ruling->since_ms != since)
		plane->since_wall_ms = realtime_ms() - (now - ruling->since_ms);
	if (!changed)
		return;

	topic.verdict = &verdict;
	topic.peer = verdict.n_blamed ? verdict.blamed[0].name : NULL;
	log_event(priority_of(was_faulty, &verdict), &topic, "%s plane %u: %s %s", d->name, index,
		  verdict.summary, verdict.evidence);
	d->daemon->publish_due = true;
}

void health_round(struct device *d)
{
	struct mpnic_evidence ev;

	d->plane_mask = d->dev.plane_mask | (d->setup ? d->setup->wanted : 0);
	for_each_plane(i, ~d->dev.plane_mask)
		d->planes[i].port = 0;
	for_each_plane(i, ~d->plane_mask)
		d->planes[i].ruling.since_ms = 0;

	mpnic_evidence_init(&ev, &d->dev);
	for_each_plane(i, d->dev.plane_mask) {
		port_round(d, i);
		port_testify(d, i, &ev.planes[i].port);
	}
	survey_testify(&d->survey, &ev, d->daemon->now);
	roce_round(d);
	for_each_plane(i, d->plane_mask)
		judge(d, i, &ev);
	rebalance_round(d, &ev);
	prober_round(d, &ev);
}
