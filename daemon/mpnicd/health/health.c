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

/* Returns whether this round's evidence, unlike the ruling, says that the plane is dead. */
static bool judge(struct device *d, unsigned int index, const struct mpnic_evidence *ev)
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
	d->status.planes[index].verdict = ruling->verdict;
	d->status.planes[index].since_ms = plane->since_wall_ms;
	if (!changed)
		return verdict_stops_plane(&verdict);

	topic.verdict = &verdict;
	topic.peer = verdict.n_blamed ? verdict.blamed[0].name : NULL;
	log_event(priority_of(was_faulty, &verdict), &topic, "%s plane %u: %s %s", d->name, index,
		  verdict.summary, verdict.evidence);
	d->daemon->publish_due = true;
	return verdict_stops_plane(&verdict);
}

static void log_reach(const struct device *d)
{
	const struct topic topic = { .kind = "host", .ifname = d->name };
	const struct mpnic_reach *reach = &d->status.reach;

	if (reach->trouble)
		log_event(LOG_WARNING, &topic, "%s %s.", d->name, reach->summary);
	else
		log_event(LOG_NOTICE, &topic, "%s has no more trouble as a whole; %u peers answer.",
			  d->name, reach->answering);
}

static void judge_host(struct device *d, const struct mpnic_evidence *ev)
{
	struct mpnic_status *s = &d->status;
	struct mpnic_reach before = s->reach;
	uint64_t since = s->reach_since_ms;

	status_from_dev(s, &d->dev, d->plane_mask);
	mpnic_judge_reach(ev, &s->reach);
	s->reach_since_ms = since;
	d->daemon->publish_due |= s->reach.silent != before.silent && before.silent <= SURVEY_PEERS;
	if (s->reach.trouble == before.trouble)
		return;
	s->reach_since_ms = s->reach.trouble ? realtime_ms() : 0;
	if (s->reach.trouble >= MPNIC_TROUBLE_PARTED && s->reach.silent_ms != MPNIC_NEVER)
		s->reach_since_ms -= s->reach.silent_ms;
	log_reach(d);
	d->daemon->publish_due = true;
}

void health_round(struct device *d)
{
	enum health before = d->health.health;
	struct mpnic_evidence ev;
	uint32_t stopped = 0;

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
	roster_testify(d, &ev);
	roce_round(d);
	judge_host(d, &ev);
	for_each_plane(i, d->plane_mask)
		stopped |= judge(d, i, &ev) ? BIT(i) : 0;
	d->health = health_of_host(&d->status, 0);
	d->daemon->publish_due |= d->health.health != before;
	rebalance_round(d, stopped);
	prober_round(d, &ev);
}
