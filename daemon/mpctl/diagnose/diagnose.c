// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/param.h>

#include "lib/health/published.h"
#include "lib/util/clock.h"
#include "mpctl/cli/configured.h"
#include "mpctl/diagnose/diagnose.h"

/* Without a probe, more paths than this take too long to read. */
#define GLANCE_PATHS	4096

struct gathering {
	const struct probe *probe;
	struct mpnic_evidence evidence;
	uint32_t oldest_ms[MPNIC_MAX_PLANES];	/* of the failures that the kernel dated */
};

static int gather(const struct mpnic_peer *peer, void *arg)
{
	struct mpnic_sighting sighting;
	struct gathering *g = arg;
	bool answering = probe_sighting(g->probe, peer, &sighting);

	mpnic_evidence_add(&g->evidence, &sighting);
	if (g->probe && sighting.presence &&
	    survey_find((struct survey *)&g->probe->survey, &peer->node)) {
		g->evidence.host.drawn++;
		g->evidence.host.drawn_silent += !answering;
	}
	for_each_plane(i, answering ? peer->path_mask : 0) {
		if (peer->paths[i].reason && sighting.paths[i].symptom > MPNIC_SYMPTOM_LATE)
			g->oldest_ms[i] = MAX(g->oldest_ms[i], peer->paths[i].changed_ms + 1);
	}
	return 0;
}

static void judge(struct gathering *g, struct mpnic_status *s)
{
	uint64_t now = realtime_ms();

	mpnic_judge_reach(&g->evidence, &s->reach);
	if (s->reach.trouble >= MPNIC_TROUBLE_PARTED && s->reach.silent_ms != MPNIC_NEVER)
		s->reach_since_ms = now - s->reach.silent_ms;
	for_each_plane(i, s->plane_mask) {
		struct plane_status *p = &s->planes[i];

		mpnic_judge(&g->evidence, i, &p->verdict);
		if (p->verdict.symptom)
			p->since_ms = g->oldest_ms[i] ? now - g->oldest_ms[i] : s->reach_since_ms;
	}
}

/* Unless we have read the peers, we know only what the ports themselves show. */
static void join(struct diagnosis *d, const struct mpnic_published *theirs, bool walked)
{
	struct mpnic_status *s = &d->status;

	if (!walked || (!s->reach.answering && !s->reach.trouble &&
			theirs->reach.trouble >= MPNIC_TROUBLE_CUT_OFF))
		s->reach = theirs->reach;
	if (s->reach.trouble == theirs->reach.trouble)
		s->reach_since_ms = theirs->reach_since_ms;
	for_each_plane(i, s->plane_mask & theirs->plane_mask) {
		const struct mpnic_verdict *lasting = &theirs->verdicts[i];
		struct plane_status *p = &s->planes[i];

		if ((!walked && !p->verdict.symptom) || verdict_yields(&p->verdict, lasting)) {
			p->verdict = *lasting;
			d->from_daemon |= BIT(i);
		}
		if (p->verdict.symptom == lasting->symptom)
			p->since_ms = theirs->since_ms[i];
	}
}

void diagnose(const struct mpnic_dev *dev, const struct probe *p, struct diagnosis *d)
{
	bool mixed = configured_policy(dev)->mixed_speeds, walk;
	static struct mpnic_published published;
	static struct gathering g;
	struct mpnic_host_evidence *host = &g.evidence.host;

	d->from_daemon = 0;
	d->daemon = mpnic_published_read(dev, &published);
	jobs_view(dev, !d->daemon, &d->jobs);
	status_from_dev(&d->status, dev, d->daemon ? 0 : published.plane_mask);
	d->status.daemon_missing = (d->daemon == -ENOENT || d->daemon == -ESTALE) &&
				   daemon_configured();
	walk = p || (d->daemon && dev->peers * __builtin_popcount(dev->plane_mask) <= GLANCE_PATHS);

	g = (struct gathering){ .probe = p };
	mpnic_evidence_init(&g.evidence, dev);
	host->searched = p && dev->running && !p->limited;
	for_each_plane(i, mixed ? dev->plane_mask : 0)
		mpnic_excuse_speed(&g.evidence.planes[i].port);
	if (walk && dev->peers)
		peers_walk(dev, gather, &g);
	/* Traffic outlasts a silence this short, and the daemon will tell if it goes on. */
	if (!d->daemon && published.reach.answering && host->silent.peers &&
	    host->silent.youngest_ms < dev->give_up_ms && mpnic_is_cut_off(host)) {
		host->untested += host->silent.peers;
		host->silent_now = 0;
	}
	judge(&g, &d->status);
	if (!d->daemon)
		join(d, &published, walk);
	/* A drain is older news than any verdict, and what the plane is out for. */
	for_each_plane(i, dev->plane_mask)
		if (dev->planes[i].drain)
			d->status.planes[i].since_ms = dev->planes[i].drain_time * 1000;
}
