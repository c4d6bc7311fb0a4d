// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/param.h>

#include "lib/health/published.h"
#include "lib/util/clock.h"
#include "mpctl/cli/configured.h"
#include "mpctl/diagnose/survey.h"

#define GLANCE_PATHS	4096

struct gathering {
	const struct survey *survey;
	struct diagnosis *d;
	struct mpnic_evidence evidence;
	uint32_t oldest_ms[MPNIC_MAX_PLANES];	/* of the failures that the kernel dated */
};

static int gather(const struct mpnic_peer *peer, void *arg)
{
	struct mpnic_sighting sighting;
	struct gathering *g = arg;

	if (!survey_sighting(g->survey, peer, &sighting))
		return 0;
	g->d->answered++;
	mpnic_evidence_add(&g->evidence, &sighting);
	for_each_plane(i, peer->path_mask) {
		if (peer->paths[i].reason && sighting.paths[i].symptom > MPNIC_SYMPTOM_LATE)
			g->oldest_ms[i] = MAX(g->oldest_ms[i], peer->paths[i].changed_ms + 1);
	}
	return 0;
}

/* Without probes, the peers are read only if a plane shows trouble and it is quick. */
static bool worth_a_glance(const struct mpnic_dev *dev)
{
	if (dev->peers * __builtin_popcount(dev->plane_mask) > GLANCE_PATHS)
		return false;
	for_each_plane(i, dev->plane_mask) {
		if (dev->planes[i].failed_peers || dev->planes[i].loss_ppm)
			return true;
	}
	return false;
}

/*
 * The daemon has watched for longer and hears the peers' word, but its file is
 * up to two seconds old; on whether a path is dead, the present reading wins.
 */
static bool daemon_knows_better(const struct mpnic_verdict *ours,
				const struct mpnic_verdict *theirs)
{
	bool we_see_dead = ours->symptom >= MPNIC_SYMPTOM_MTU;

	if (theirs->symptom == MPNIC_SYMPTOM_FLAPPING)
		return true;
	if (theirs->symptom >= MPNIC_SYMPTOM_MTU)
		return ours->symptom == theirs->symptom && theirs->blame != MPNIC_BLAME_UNKNOWN;
	if (theirs->symptom)
		return !we_see_dead || (verdict_is_wide(theirs) && !verdict_is_wide(ours));
	return !ours->symptom && ours->tested && theirs->blame == MPNIC_BLAME_NONE;
}

void diagnose(const struct mpnic_dev *dev, const struct survey *s, struct diagnosis *d)
{
	bool mixed = configured_policy(dev)->mixed_speeds;
	static struct mpnic_published published;
	static struct gathering g;
	bool walk;

	memset(d, 0, sizeof(*d));
	d->daemon = mpnic_published_read(dev, &published);
	if (d->daemon)
		published.plane_mask = 0;
	d->plane_mask = dev->plane_mask | published.plane_mask;

	walk = s || (d->daemon && worth_a_glance(dev));
	g = (struct gathering){ .survey = s, .d = d };
	mpnic_evidence_init(&g.evidence, dev);
	for_each_plane(i, mixed ? dev->plane_mask : 0)
		mpnic_excuse_speed(&g.evidence.planes[i].port);
	if (walk)
		peers_walk(dev, gather, &g);

	for_each_plane(i, d->plane_mask) {
		const struct mpnic_verdict *theirs = &published.verdicts[i];
		struct mpnic_verdict *v = &d->verdicts[i];
		bool has_theirs = published.plane_mask & BIT(i);

		mpnic_judge(&g.evidence, i, v);
		if (v->symptom && g.oldest_ms[i])
			d->since_ms[i] = realtime_ms() - g.oldest_ms[i];
		if (has_theirs && ((!walk && !v->symptom) || daemon_knows_better(v, theirs))) {
			*v = *theirs;
			d->from_daemon |= BIT(i);
		}
		if (has_theirs && v->symptom == theirs->symptom)
			d->since_ms[i] = published.since_ms[i];
	}
}

bool verdict_is_wide(const struct mpnic_verdict *v)
{
	if (!v->symptom || v->blame == MPNIC_BLAME_LOCAL)
		return v->symptom;
	return v->blame == MPNIC_BLAME_PEER ? v->affected >= v->tested :
					      2 * v->affected > v->tested;
}

void verdict_brief(const struct mpnic_verdict *v, char *buf, size_t size)
{
	static const char *const briefs[MPNIC_SYMPTOM_COUNT] = {
		[MPNIC_SYMPTOM_LOSS] = "packet loss",
		[MPNIC_SYMPTOM_ERRORS] = "CRC or FEC errors",
		[MPNIC_SYMPTOM_RDMA] = "RoCE fails",
		[MPNIC_SYMPTOM_MTU] = "MTU too small",
		[MPNIC_SYMPTOM_NO_ANSWER] = "no answer",
		[MPNIC_SYMPTOM_NO_ROUTE] = "no route",
		[MPNIC_SYMPTOM_NO_ADDRESS] = "no usable address",
		[MPNIC_SYMPTOM_CARRIER] = "no carrier",
		[MPNIC_SYMPTOM_NO_PORT] = "no port",
	};

	str_copy(buf, briefs[v->symptom] ?: mpnic_symptom_name(v->symptom), size);
	if (v->blame == MPNIC_BLAME_PEER && v->n_blamed) {
		str_append(buf, size, " at %s", v->blamed[0].name);
		if (v->affected > 1)
			str_append(buf, size, " and %u more", v->affected - 1);
	} else if (v->blame == MPNIC_BLAME_FABRIC) {
		str_append(buf, size, " in the fabric");
	} else if (v->blame == MPNIC_BLAME_LOCAL && v->symptom < MPNIC_SYMPTOM_NO_ROUTE) {
		str_append(buf, size, " at this port");
	} else if (v->affected < v->tested) {
		str_append(buf, size, " with %u of %u peers", v->affected, v->tested);
	}
}
