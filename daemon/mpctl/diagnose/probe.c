// SPDX-License-Identifier: GPL-2.0
/* Chooses the peers of a brief survey, and paces it. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "mpctl/cli/configured.h"
#include "mpctl/cli/discover.h"
#include "mpctl/diagnose/diagnose.h"

/* The kernel takes up to half a second to isolate a path, and "check" has one in all. */
#define PROBE_MS	800
/* Long round trips or a busy host need more, to show that a way back is dead. */
#define PATIENT_MS	4000
#define DISCOVER_MS	70
/* Peers that come later could not be found silent in time. */
#define CHOOSE_MS	250
#define CHOOSE_EVERY_MS	40
#define READ_EVERY_MS	200
/* Without privilege the kernel allows 256 pings a second. */
#define MS_PER_PING	4
#define CALM_MS		20
#define WIDER_SAMPLE	32

struct candidate {
	long score;
	struct mpnic_node node;
};

struct choice {
	const struct mpnic_peer *with;
	unsigned int troubled;
	unsigned int count;
	struct candidate best[SURVEY_PEERS + 1];
};

static bool has_failed_path(const struct mpnic_peer *peer)
{
	for_each_plane(i, peer->path_mask) {
		if (peer->paths[i].state == MPNIC_STATE_ISOLATED || peer->paths[i].direction)
			return true;
	}
	return false;
}

/* A few peers that were in trouble, then a random draw of those likely to answer. */
static int consider(const struct mpnic_peer *peer, void *arg)
{
	struct choice *c = arg;
	long rank = peer->state != MPNIC_PEER_STATE_LOST;
	struct candidate new = { .node = peer->node };
	unsigned int at;

	if (c->with && mpnic_same_node(&peer->node, &c->with->node))
		rank = 3;
	else if (rank && has_failed_path(peer) && c->troubled++ < SURVEY_PEERS / 4)
		rank = 2;
	new.score = rank << 24 | (random() & 0xffffff);
	for (at = c->count; at && c->best[at - 1].score < new.score; at--)
		c->best[at] = c->best[at - 1];
	c->best[at] = new;
	c->count = MIN(c->count + 1, SURVEY_PEERS);
	return 0;
}

/* Fills the free places. */
static void choose(struct probe *p, const struct mpnic_peer *with, uint64_t now)
{
	struct choice c = { .with = with };

	if (survey_count(&p->survey, false) == SURVEY_PEERS)
		return;
	peers_walk(p->dev, consider, &c);
	for (unsigned int i = 0; i < c.count && survey_count(&p->survey, false) < SURVEY_PEERS; i++)
		survey_add(&p->survey, &c.best[i].node, now);
}

static uint64_t segments_sent(const struct mpnic_peer *peer)
{
	uint64_t segments = 0;

	for_each_plane(i, peer->path_mask)
		segments += peer->paths[i].tx_segments;
	return segments;
}

static void visit(struct probe *p, struct watch *w, bool ping)
{
	bool first = !w->read_ms;
	struct mpnic_peer peer;
	int err = survey_visit(&p->visitor, &p->survey, w, ping, &peer);

	if (err == -ENOENT)
		return;
	if (err == -EBUSY)
		w->probed_ms = monotonic_ms();
	else
		or_die(err, "cannot probe the peers of %s", p->dev->ifname);
	p->limited |= err;
	if (first)
		p->segments[w - p->survey.watches] = segments_sent(&peer);
}

/* Visits the next peer if it is time, and returns how long to rest. The peers take turns. */
static uint64_t step(struct probe *p, uint64_t now)
{
	struct survey *s = &p->survey;
	unsigned int count = survey_count(s, false);
	struct watch *w;

	if (!count)
		return CALM_MS;
	if (now < p->due_ms)
		return p->due_ms - now;
	do
		w = &s->watches[p->turn++ % SURVEY_PEERS];
	while (!w->used);
	if (now >= w->probed_ms + w->rtt_ms)
		visit(p, w, true);
	p->due_ms = now + MAX(MS_PER_PING, s->in_episode ? 0 : CALM_MS / count);
	return p->due_ms - MIN(p->due_ms, monotonic_ms());
}

/* Returns whether hosts were asked to introduce themselves. */
static bool begin(struct probe *p, struct mpnic_dev *dev, uint64_t now)
{
	const struct config_policy *policy = configured_policy(dev);

	p->dev = dev;
	p->start_ms = now;
	p->visitor = (struct visitor){ .client = client(), .dev_id = dev->id };
	p->survey.brief = true;
	p->survey.late_ns = policy->late_us * 1000ULL;
	p->survey.mixed_speeds = policy->mixed_speeds;
	survey_follow(&p->survey, dev, now);
	or_die(mpnic_echoes_open(client(), &p->visitor.echoes), "cannot probe");
	if (dev->peers >= SURVEY_PEERS)
		return false;
	p->limited = !discover(dev, false);
	return !p->limited;
}

static void refresh(struct probe *p, uint64_t now)
{
	device_refresh(p->dev);
	survey_follow(&p->survey, p->dev, now);
}

/* The sample may by chance be all of hosts that are switched off. */
static void widen(struct probe *p)
{
	for (struct watch *w = p->survey.watches; w < p->survey.watches + SURVEY_PEERS; w++)
		if (!w->used || w->answered_ms)
			return;
	mpnic_probe_sample(client(), p->dev->id, WIDER_SAMPLE);
}

static void end(struct probe *p)
{
	refresh(p, monotonic_ms());
	for (struct watch *w = p->survey.watches; w < p->survey.watches + SURVEY_PEERS; w++)
		if (w->used)
			visit(p, w, false);
	mpnic_echoes_close(p->visitor.echoes);
}

static bool goes_on(const struct probe *probes, enum probe_length length, uint64_t elapsed)
{
	if (elapsed < PROBE_MS)
		return true;
	for (const struct probe *p = probes; length == PROBE_PATIENT && p->dev; p++)
		if (p->dev->running && survey_is_undecided(&p->survey))
			return elapsed < PATIENT_MS;
	return false;
}

struct probe *probe_run(struct devices all, const struct mpnic_peer *with,
			enum probe_length length)
{
	struct probe *probes = must(calloc(all.count + 1, sizeof(*probes))), *p;
	uint64_t start = monotonic_ms(), chosen = 0, read = start, now;
	bool asked = false;

	srandom(start ^ getpid());
	for (size_t i = 0; i < all.count; i++)
		asked |= begin(&probes[i], &all.dev[i], start);
	if (asked)
		sleep_ms(DISCOVER_MS);

	for (now = monotonic_ms(); goes_on(probes, length, now - start); now = monotonic_ms()) {
		bool chooses = !chosen ||
			       (now < start + CHOOSE_MS && now >= chosen + CHOOSE_EVERY_MS);
		bool reads = now >= read + READ_EVERY_MS;
		uint64_t rest = CALM_MS, due;

		for (p = probes; p->dev; p++) {
			if (reads)
				refresh(p, now);
			if (!p->dev->running)
				continue;
			if (chooses)
				choose(p, with, now);
			if (!chosen && !survey_count(&p->survey, false))
				discover_nearby(p->dev);
			if (reads && read == start)
				widen(p);
			due = step(p, now);
			rest = MIN(rest, due);
		}
		chosen = chooses ? now : chosen;
		read = reads ? now : read;
		sleep_ms(rest);
	}
	for (p = probes; p->dev; p++)
		end(p);
	return probes;
}

static uint32_t last_answer_ms(const struct mpnic_peer *peer)
{
	uint32_t least = MPNIC_NEVER;

	for_each_plane(i, peer->path_mask)
		least = MIN(least, peer->paths[i].answered_ms);
	return least;
}

bool probe_sighting(const struct probe *p, const struct mpnic_peer *peer,
		    struct mpnic_sighting *sighting)
{
	const struct watch *w = p ? survey_find((struct survey *)&p->survey, &peer->node) : NULL;
	uint64_t now = monotonic_ms();
	bool flows = peer->active && peer->channels;

	if (w && survey_sighting(&p->survey, w, now, sighting))
		flows = segments_sent(peer) != p->segments[w - p->survey.watches];
	else
		mpnic_sighting_init(sighting, peer);
	if (sighting->presence != MPNIC_PRESENCE_ANSWERING)
		return false;
	/* What it answered before the probe began does not count. */
	if (p && !w && last_answer_ms(peer) > now - p->start_ms) {
		sighting->presence = MPNIC_PRESENCE_UNTESTED;
		return false;
	}
	if (flows)
		mpnic_sighting_add_data(sighting, peer);
	return true;
}
