// SPDX-License-Identifier: GPL-2.0
/* Probes the survey's peers, one at a time, so the cost does not grow with the cluster. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "mpnicd/daemon.h"

#define PEER_SPACING_MS		100
#define SILENT_SPACING_MS	1000
#define WORD_MS			500
/* After a loss, probing is this much faster. Credit for that comes at the usual rate. */
#define HURRY			10
#define CREDIT_MAX		(6000 * 1000ULL)
#define URGENT_MS		10000
#define ASK_LATER_MS		5000
#define DISCOVER_STEPS		4
#define DISCOVER_MAX_MS		300000
#define SWEEP_PEERS		256
#define SWEEP_WAIT_MS		500
#define SWEEP_PATIENCE_MS	4000
#define SWEEP_AGAIN_MS		60000

/* Pings that outran their answers would swell the queue that makes those late. */
static uint64_t spacing_ms(const struct prober *p, const struct watch *w)
{
	if (w->seen.presence >= MPNIC_PRESENCE_SILENT && w->unanswered)
		return SILENT_SPACING_MS;
	return MAX(PEER_SPACING_MS / (p->hurried ? HURRY : 1), w->rtt_ms);
}

static void visit(struct device *d, struct watch *w)
{
	struct mpnic_peer peer;
	int err = survey_visit(&d->prober.visitor, &d->survey, w, true, &peer);

	d->prober.roster.stale |= err == -ENOENT;
	if (err)
		return;
	roce_observe(d, w, &peer);
	if (w->live ? w->answered_ms : w->seen.presence)
		roster_mark(d, &w->seen.who, !w->live, peer.heard_ms);
}

uint64_t prober_step(struct device *d)
{
	unsigned int watched = survey_count(&d->survey, false);
	struct prober *p = &d->prober;
	uint64_t interval;
	struct watch *w;

	if (!watched || !p->visitor.echoes)
		return 0;
	do
		w = &d->survey.watches[p->turn++ % SURVEY_PEERS];
	while (!w->used);
	if (monotonic_ms() - w->probed_ms >= spacing_ms(p, w))
		visit(d, w);

	p->hurried = loss_is_urgent(&d->survey) &&
		     p->credit >= (p->hurried ? 1000 : CREDIT_MAX / 2);
	p->credit -= p->hurried ? 1000 : 0;
	interval = MAX(1000000 / device_policy(d)->probe_rate, PEER_SPACING_MS * 1200 / watched);
	return p->hurried ? interval / HURRY : interval;
}

static int on_probe_timer(sd_event_source *timer, uint64_t usec, void *device)
{
	uint64_t interval = prober_step(device);

	if (!interval)
		return 0;
	sd_event_source_set_time_relative(timer, interval);
	return sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

static void start_timer(struct device *d)
{
	struct prober *p = &d->prober;

	if (p->visitor.echoes) {
		sd_event_source_set_enabled(p->timer, SD_EVENT_ONESHOT);
		return;
	}
	p->visitor = (struct visitor){ .client = d->daemon->client, .dev_id = d->dev.id };
	if (mpnic_echoes_open(p->visitor.client, &p->visitor.echoes))
		return problem(PROBLEM_POLICY, "%s: cannot probe: %s", d->name,
			       mpnic_error(p->visitor.client));
	p->credit = CREDIT_MAX;
	sd_event_add_time_relative(d->daemon->loop, &p->timer, CLOCK_MONOTONIC, 0, 1,
				   on_probe_timer, d);
}

void prober_free(struct prober *p)
{
	sd_event_source_disable_unref(p->timer);
	mpnic_echoes_close(p->visitor.echoes);
	free(p->roster.members);
}

bool prober_is_connecting(struct device *d, const struct mpnic_node *node)
{
	const struct watch *w = survey_find(&d->survey, node);

	return w && !w->live;
}

/* The cluster's size is unknown, so ask one host in 64 first, then more; then ever more rarely. */
static void discover(struct device *d, uint64_t now)
{
	struct prober *p = &d->prober;
	unsigned int step = p->discoveries;

	if (now < p->discover_ms || (step && d->dev.peers >= SURVEY_PEERS))
		return;
	mpnic_discover(d->daemon->client, d->dev.id,
		       step < DISCOVER_STEPS ? 2 * (DISCOVER_STEPS - 1 - step) : 0);
	d->daemon->devices_stale = true;
	p->discoveries++;
	/* The last step asks everyone, and the answers have had two rounds to come. */
	p->searched = p->discoveries > DISCOVER_STEPS + 1;
	if (p->discoveries >= DISCOVER_STEPS)
		p->discover_ms = now + MIN(1000ULL << MIN(p->discoveries - DISCOVER_STEPS, 16),
					   d->dev.peers ? DISCOVER_MAX_MS : ASK_LATER_MS);
}

static void give_word(struct device *d, const struct mpnic_evidence *ev, uint64_t now)
{
	struct mpnic_info info = {};

	if (now - d->prober.word_ms < WORD_MS - ROUND_MS / 2)
		return;
	d->prober.word_ms = now;
	survey_give_word(&d->survey, ev, now, &info);
	roce_introduce(d, &info);
	mpnic_dev_set(d->daemon->client, d->dev.id,
		      &(struct mpnic_dev_change){ .info = info.bytes, .info_len = info.len });
}

static void follow_troubles(struct prober *p, const struct mpnic_evidence *ev, uint64_t now)
{
	uint32_t troubles = 0;

	for_each_plane(i, ev->plane_mask)
		troubles += ev->planes[i].failing.peers + ev->planes[i].delayed.peers +
			    ev->planes[i].losing.peers;
	if (troubles != p->troubles)
		p->trouble_ms = now;
	/* The hellos that ask for the peers' word carry ours, so it must be fresh. */
	if (troubles && !p->troubles)
		p->word_ms = 0;
	p->troubles = troubles;
}

/* Often while the trouble is changing, and then only to keep their word alive. */
static void ask_for_words(struct device *d, uint64_t now)
{
	struct prober *p = &d->prober;

	if (!p->troubles ||
	    now - p->asked_ms < (now - p->trouble_ms < URGENT_MS ? ROUND_MS * 3 / 2 : ASK_LATER_MS))
		return;
	p->asked_ms = now;
	for (struct watch *w = d->survey.watches; w < d->survey.watches + SURVEY_PEERS; w++)
		if (w->used && w->live)
			mpnic_probe_hello(d->daemon->client, d->dev.id, &w->node);
}

static int watch_if_working(const struct mpnic_peer *peer, void *arg)
{
	struct device *d = arg;

	for_each_plane(i, peer->path_mask & d->prober.sweep_planes) {
		if (peer->paths[i].state == MPNIC_STATE_UP &&
		    peer->paths[i].answered_ms <= d->daemon->now - d->prober.swept_ms) {
			survey_add(&d->survey, &peer->node, d->daemon->now);
			d->prober.sweep_planes &= ~BIT(i);
		}
	}
	return !d->prober.sweep_planes;
}

/*
 * When the whole sample fails, the fault may be the leaf's uplink, and no peer
 * of the sample on that leaf. Before the port is blamed, look for one that works.
 */
static void sweep(struct device *d, const struct mpnic_evidence *ev, uint64_t now)
{
	struct prober *p = &d->prober;
	uint32_t dead = 0;

	if (p->sweep_planes && now - p->swept_ms >= p->sweep_wait_ms) {
		mpnic_peer_walk(d->daemon->client, d->dev.id, watch_if_working, d);
		p->sweep_wait_ms *= 2;
		if (p->sweep_wait_ms > SWEEP_PATIENCE_MS)
			p->sweep_planes = 0;
	}
	if (now - p->swept_ms >= SWEEP_AGAIN_MS)
		p->swept_planes = 0;
	for_each_plane(i, ev->plane_mask) {
		const struct mpnic_plane_evidence *plane = &ev->planes[i];

		if ((plane->failing.peers || ev->host.silent.peers) && !plane->working &&
		    !plane->port.symptom)
			dead |= BIT(i);
	}
	if (!(dead & ~p->swept_planes) || p->roster.count <= SURVEY_PEERS)
		return;
	p->swept_ms = now;
	p->sweep_wait_ms = SWEEP_WAIT_MS;
	p->swept_planes |= dead;
	p->sweep_planes = dead;
	mpnic_probe_sample(d->daemon->client, d->dev.id, SWEEP_PEERS);
}

void prober_round(struct device *d, const struct mpnic_evidence *ev)
{
	struct prober *p = &d->prober;
	uint64_t now = d->daemon->now;

	/* A device that was set down and up between two rounds has lost its peers too. */
	if (!d->dev.running || (!d->dev.peers && p->roster.count)) {
		memset(&d->survey, 0, sizeof(d->survey));
		p->roster.count = 0;
		p->roster.lost = 0;
		p->discoveries = 0;
		p->searched = false;
		p->discover_ms = 0;
		return;
	}
	d->survey.mixed_speeds = device_policy(d)->mixed_speeds;
	if (d->survey.counted_ms != d->daemon->devices_ms)
		survey_follow(&d->survey, &d->dev, d->daemon->devices_ms);
	d->survey.late_ns = device_policy(d)->late_us * 1000ULL;
	p->credit = MIN(p->credit + device_policy(d)->probe_rate * ROUND_MS, CREDIT_MAX);
	loss_review(&d->survey, ev);
	roster_round(d);
	discover(d, now);
	follow_troubles(p, ev, now);
	give_word(d, ev, now);
	ask_for_words(d, now);
	sweep(d, ev, now);
	start_timer(d);
}
