// SPDX-License-Identifier: GPL-2.0
/*
 * Probes the survey's peers, one at a time. The cost does not grow with the
 * cluster: only the roster does, and it is read the more rarely the longer it is.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/util/clock.h"
#include "mpnicd/daemon.h"

#define SMALL_PING		160
#define PEER_SPACING_MS		100
#define SILENT_SPACING_MS	1000
#define ROTATE_MS		2000
#define ROSTER_MS_PER_PEER	15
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

static uint32_t probe_size(const struct device *d, const struct watch *w, enum probe_kind kind)
{
	if (kind == PROBE_FULL)
		return MIN(d->dev.mtu, w->mtu ?: d->dev.mtu) + MPNIC_OVERHEAD;
	return kind == PROBE_SMALL ? SMALL_PING : 0;
}

/* Only the latest ping is matched, so it must have had time to return. */
static uint64_t spacing_ms(const struct prober *p, const struct watch *w)
{
	if (!w->live && w->probed_ms - w->added_ms > SILENT_SPACING_MS)
		return SILENT_SPACING_MS;
	return MAX(PEER_SPACING_MS / (p->hurried ? HURRY : 1), 4 * w->rtt_ms);
}

static void visit(struct device *d, struct watch *w, uint64_t now)
{
	struct mpnic_client *client = d->daemon->client;
	struct mpnic_peer peer;
	int err = mpnic_peer_get(client, d->dev.id, &w->node, &peer);

	if (err == -ENOENT) {
		w->used = false;
		d->prober.roster_stale = true;
	}
	if (err)
		return;
	survey_observe(&d->survey, w, &peer, now);
	roce_observe(d, w, &peer);
	mpnic_probe_peer(client, d->dev.id, &w->node, probe_size(d, w, survey_next_probe(w, now)));
	/* From after the call, in case the daemon was held up before it. */
	w->probed_ms = monotonic_ms();
}

static unsigned int count_watches(const struct survey *s, bool live_only)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < SURVEY_PEERS; i++)
		count += s->watches[i].used && (s->watches[i].live || !live_only);
	return count;
}

static int on_probe_timer(sd_event_source *timer, uint64_t usec, void *arg)
{
	struct device *d = arg;
	struct prober *p = &d->prober;
	unsigned int watched = count_watches(&d->survey, false);
	uint64_t now = monotonic_ms(), interval;
	struct watch *w;

	if (!watched)
		return 0;
	do
		w = &d->survey.watches[p->turn++ % SURVEY_PEERS];
	while (!w->used);
	if (now - w->probed_ms >= spacing_ms(p, w))
		visit(d, w, now);

	p->hurried = survey_is_urgent(&d->survey) &&
		     p->credit >= (p->hurried ? 1000 : CREDIT_MAX / 2);
	p->credit -= p->hurried ? 1000 : 0;
	interval = MAX(1000000 / device_policy(d)->probe_rate, PEER_SPACING_MS * 1200 / watched);
	sd_event_source_set_time_relative(timer, p->hurried ? interval / HURRY : interval);
	return sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

static void start_timer(struct device *d)
{
	struct prober *p = &d->prober;

	if (p->timer) {
		sd_event_source_set_enabled(p->timer, SD_EVENT_ONESHOT);
		return;
	}
	p->credit = CREDIT_MAX;
	sd_event_add_time_relative(d->daemon->loop, &p->timer, CLOCK_MONOTONIC, 0, 1,
				   on_probe_timer, d);
}

void prober_free(struct prober *p)
{
	sd_event_source_disable_unref(p->timer);
	free(p->roster);
}

bool prober_is_connecting(struct device *d, const struct mpnic_node *node)
{
	const struct watch *w = survey_find(&d->survey, node);

	return w && !w->live;
}

void prober_notice(struct device *d, const struct mpnic_node *node)
{
	uint64_t now = d->daemon->now;

	if (d->prober.noticed_ms == now || survey_find(&d->survey, node))
		return;
	d->prober.noticed_ms = now;
	survey_add(&d->survey, node, now);
}

static int enrol(const struct mpnic_peer *peer, void *arg)
{
	struct device *d = arg;
	struct prober *p = &d->prober;

	if (p->n_roster == p->roster_room) {
		struct mpnic_node *roster = reallocarray(p->roster, 2 * p->n_roster + 16,
							 sizeof(*roster));

		if (!roster)
			return -ENOMEM;
		p->roster = roster;
		p->roster_room = 2 * p->n_roster + 16;
	}
	p->roster[p->n_roster++] = peer->node;

	/* Its event may have been lost, or have come before the daemon did. */
	for_each_plane(i, peer->active ? peer->path_mask : 0)
		if (peer->paths[i].reason == MPNIC_REASON_NO_ANSWER ||
		    peer->paths[i].reason == MPNIC_REASON_PEER_CARRIER)
			prober_notice(d, &peer->node);
	return 0;
}

static void read_roster(struct device *d, uint64_t now)
{
	struct prober *p = &d->prober;

	if ((p->n_roster == d->dev.peers && !p->roster_stale) ||
	    now - p->roster_ms < p->n_roster * ROSTER_MS_PER_PEER)
		return;
	p->roster_ms = now;
	p->n_roster = 0;
	p->roster_stale = mpnic_peer_walk(d->daemon->client, d->dev.id, enrol, d);
	/* Hosts that began at the same place would all probe the same peers. */
	if (p->n_roster > SURVEY_PEERS)
		p->cursor = (p->cursor + random()) % p->n_roster;
}

static void rotate(struct device *d, uint64_t now)
{
	struct prober *p = &d->prober;
	unsigned int wanted = SURVEY_PEERS - count_watches(&d->survey, false);

	if (now - p->rotated_ms >= ROTATE_MS) {
		p->rotated_ms = now;
		wanted = MAX(SURVEY_PEERS - count_watches(&d->survey, true), 1);
	}
	for (size_t tries = p->n_roster; wanted && tries; tries--) {
		const struct mpnic_node *node = &p->roster[p->cursor++ % p->n_roster];

		if (!survey_find(&d->survey, node)) {
			survey_add(&d->survey, node, now);
			wanted--;
		}
	}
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
	if (p->discoveries >= DISCOVER_STEPS)
		p->discover_ms = now + MIN(1000ULL << MIN(p->discoveries - DISCOVER_STEPS, 16),
					   d->dev.peers ? DISCOVER_MAX_MS : ASK_LATER_MS);
}

static void give_word(struct device *d, const struct mpnic_evidence *ev, uint64_t now)
{
	struct mpnic_witness witness = { .stamp_ms = realtime_ms() };
	struct mpnic_info info = {};

	if (now - d->prober.word_ms < WORD_MS - ROUND_MS / 2)
		return;
	d->prober.word_ms = now;
	survey_give_word(&d->survey, ev, &witness);
	mpnic_witness_put(&info, &witness);
	roce_introduce(d, &info);
	survey_name_suspect(&d->survey, &info);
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

		if (plane->failing.peers && !plane->working && !plane->port.symptom)
			dead |= BIT(i);
	}
	if (!(dead & ~p->swept_planes) || p->n_roster <= SURVEY_PEERS)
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

	if (!d->dev.running) {
		memset(&d->survey, 0, sizeof(d->survey));
		p->n_roster = 0;
		p->discoveries = 0;
		p->discover_ms = 0;
		return;
	}
	d->survey.self = d->dev.node;
	d->survey.late_ns = device_policy(d)->late_us * 1000ULL;
	p->credit = MIN(p->credit + device_policy(d)->probe_rate * ROUND_MS, CREDIT_MAX);
	survey_review(&d->survey, ev);
	read_roster(d, now);
	discover(d, now);
	rotate(d, now);
	follow_troubles(p, ev, now);
	give_word(d, ev, now);
	ask_for_words(d, now);
	sweep(d, ev, now);
	start_timer(d);
}
