// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/param.h>

#include "lib/health/survey.h"
#include "lib/util/util.h"

#define DEAD_PINGS		3
#define HEALTH_INTERVAL_MS	2000
#define FULL_INTERVAL_MS	400
#define FULL_SAMPLES		3
#define SAMPLE_SPACING_MS	100
#define WORD_LIFE_MS		15000
#define READING_LIFE_MS		10000
/* Scattered loss has mostly gone on for longer than this before a ping meets it. */
#define LOSS_LEAD_MS		750
/* An episode ends after this many mean gaps between losses without one. */
#define QUIET_GAPS		8
#define QUIET_MIN		600
#define QUIET_MAX		4000
#define EPISODE_MEMORY		16384

struct watch *survey_find(struct survey *s, const struct mpnic_node *node)
{
	for (struct watch *w = s->watches; w < s->watches + SURVEY_PEERS; w++)
		if (w->used && !memcmp(&w->node, node, sizeof(*node)))
			return w;
	return NULL;
}

static bool has_lost(const struct watch *w)
{
	for (unsigned int i = 0; w->live && i < MPNIC_MAX_PLANES; i++)
		if (w->trails[i].lost)
			return true;
	return false;
}

bool survey_is_troubled(const struct watch *w)
{
	for (unsigned int i = 0; w->live && i < MPNIC_MAX_PLANES; i++)
		if (w->seen.paths[i].symptom)
			return true;
	return has_lost(w);
}

static struct watch *find_place(struct survey *s, uint64_t now)
{
	struct watch *oldest[2] = {}, *w;
	unsigned int troubled = 0;

	for (w = s->watches; w < s->watches + SURVEY_PEERS; w++)
		if (!w->used)
			return w;
	for (w = s->watches; w < s->watches + SURVEY_PEERS; w++) {
		bool kind = survey_is_troubled(w);

		if (!w->live && now - w->added_ms >= HEALTH_INTERVAL_MS)
			return w;
		troubled += kind;
		if (!oldest[kind] || w->added_ms < oldest[kind]->added_ms)
			oldest[kind] = w;
	}
	return oldest[troubled > SURVEY_PEERS / 2];
}

void survey_add(struct survey *s, const struct mpnic_node *node, uint64_t now)
{
	if (!survey_find(s, node))
		*find_place(s, now) =
			(struct watch){ .used = true, .node = *node, .added_ms = now };
}

/* Faster probing only refines the latest sample, so that a passing queue cannot fill them all. */
static void add_delay(struct delays *d, uint64_t ns, uint64_t now)
{
	ns = MIN(ns, UINT32_MAX);
	if (now - d->taken_ms < SAMPLE_SPACING_MS) {
		d->ns[0] = MIN(d->ns[0], ns);
		return;
	}
	memmove(d->ns + 1, d->ns, sizeof(d->ns) - sizeof(d->ns[0]));
	d->ns[0] = ns;
	d->taken_ms = now;
}

/* 0 until there are that many. */
static uint32_t least_delay(const struct delays *d, unsigned int samples)
{
	uint32_t least = d->ns[0];

	for (unsigned int i = 1; i < samples; i++)
		least = MIN(least, d->ns[i]);
	return least;
}

static void scale_counts(struct survey *s, unsigned int shift)
{
	uint32_t losing = 0;

	for (struct watch *w = s->watches; w < s->watches + SURVEY_PEERS; w++) {
		for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
			struct trail *t = &w->trails[i];

			t->sent >>= shift;
			t->lost >>= shift;
			t->lost_rx >>= shift;
			losing |= t->lost ? BIT(i) : 0;
		}
	}
	for_each_plane(i, ~losing)
		s->loss_since_ms[i] = 0;
	s->visits >>= shift;
	s->losses >>= shift;
}

static void open_episode(struct survey *s)
{
	if (!s->in_episode)
		s->quiet_visits = 0;
	s->in_episode = true;
}

/* In visits, between losses. */
static uint32_t mean_gap(const struct survey *s)
{
	return s->losses ? (s->visits - MIN(s->visits, s->quiet_visits)) / s->losses : 0;
}

static void count_visit(struct survey *s)
{
	if (!s->in_episode)
		return;
	s->visits++;
	s->quiet_visits++;
	if (s->quiet_visits >= MIN(MAX(QUIET_GAPS * mean_gap(s), QUIET_MIN), QUIET_MAX)) {
		scale_counts(s, 31);
		s->in_episode = false;
	} else if (s->visits >= EPISODE_MEMORY) {
		scale_counts(s, 1);
	}
}

static void count_missed(struct survey *s, struct trail *t, unsigned int plane, uint64_t now)
{
	open_episode(s);
	t->sent += t->missed;
	t->lost += t->missed;
	t->lost_rx += t->missed_rx;
	s->losses += t->missed;
	s->quiet_visits = 0;
	s->loss_since_ms[plane] = s->loss_since_ms[plane] ?: now - LOSS_LEAD_MS;
}

/*
 * A missed ping or lost data counts only once a ping returns, and the kernel
 * has no doubt left: it may be the start of an outage, or a small MTU.
 */
static void ping_returned(struct survey *s, struct watch *w, const struct mpnic_path *path,
			  uint64_t now)
{
	struct trail *t = &w->trails[path->plane];

	if (!path->suspect && !w->seen.paths[path->plane].symptom) {
		if (t->missed && t->missed < DEAD_PINGS)
			count_missed(s, t, path->plane, now);
		if (path->lost != t->data_lost)
			open_episode(s);
	}
	t->data_lost = path->lost;
	t->missed = 0;
	t->missed_rx = 0;
	t->sent += s->in_episode;
	s->answering |= BIT(path->plane);
	s->clean[0][path->plane] += !t->lost;
	if (w->probe != PROBE_HEALTH)
		add_delay(w->probe == PROBE_FULL ? &t->full : &t->small, path->ping_rtt_ns, now);
}

static void count_pings(struct survey *s, struct watch *w, const struct mpnic_peer *peer,
			uint64_t now)
{
	uint32_t pinged = 0, returned = 0;

	for_each_plane(i, peer->path_mask) {
		const struct mpnic_path *path = &peer->paths[i];

		/* With more than one, another program pings too, and answers go unmatched. */
		if (path->pings - w->trails[i].pings == 1)
			pinged |= BIT(i);
		if (path->pings_returned != w->trails[i].returned)
			returned |= BIT(i);
	}
	/* Silence on every plane is a busy host. */
	if (!(pinged & returned))
		return;

	for_each_plane(i, pinged & returned)
		ping_returned(s, w, &peer->paths[i], now);
	for_each_plane(i, pinged & ~returned) {
		struct trail *t = &w->trails[i];

		t->missed_rx += peer->paths[i].pings_reached != t->reached;
		if (!t->missed++ && peer->paths[i].state == MPNIC_STATE_UP)
			w->health_ms = 0;
	}
	count_visit(s);
}

static void diagnose(struct survey *s, struct watch *w, const struct mpnic_peer *peer)
{
	uint64_t small[MPNIC_MAX_PLANES] = {}, full[MPNIC_MAX_PLANES] = {};
	uint32_t late, slow;

	for_each_plane(i, peer->path_mask) {
		struct mpnic_path_sighting *seen = &w->seen.paths[i];
		struct trail *t = &w->trails[i];

		if (!seen->symptom && t->missed >= DEAD_PINGS) {
			seen->tested = true;
			seen->symptom = MPNIC_SYMPTOM_NO_ANSWER;
			seen->direction = 2 * t->missed_rx > t->missed ? MPNIC_DIRECTION_RX :
									 MPNIC_DIRECTION_TX;
		}
		if (seen->symptom) {
			t->sent = 0;
			t->lost = 0;
			t->lost_rx = 0;
			t->small = (struct delays){};
			t->full = (struct delays){};
		}
		small[i] = least_delay(&t->small, DELAY_SAMPLES);
		full[i] = least_delay(&t->full, FULL_SAMPLES);
	}
	/* A slow link delays only long packets, and only on the way out. */
	late = mpnic_late_planes(small, s->late_ns);
	slow = mpnic_late_planes(full, s->late_ns / 2);
	for_each_plane(i, late | slow) {
		w->seen.paths[i].symptom = late & BIT(i) ? MPNIC_SYMPTOM_LATE : MPNIC_SYMPTOM_SLOW;
		w->seen.paths[i].direction = MPNIC_DIRECTION_NONE;
	}
}

/* Clocks may differ, so a word counts from when its stamp was seen to change. */
static void follow_stamp(struct watch *w, const struct mpnic_peer *peer, uint64_t now)
{
	struct mpnic_witness witness;

	if (!mpnic_witness_get(peer, &witness))
		w->stamp_changed_ms = 0;
	else if (w->has_stamp && witness.stamp_ms != w->stamp)
		w->stamp_changed_ms = now;
	w->stamp = witness.stamp_ms;
	w->has_stamp = true;
}

/* A port that loses what it receives is seen as often by its peers as by its own host. */
static bool suspects_us(const struct survey *s, const struct mpnic_peer *peer)
{
	size_t len;
	const uint8_t *node = mpnic_info_find(peer, MPNIC_INFO_SUSPECT, &len);

	return node && len == sizeof(s->self) && !memcmp(node, &s->self, len);
}

void survey_observe(struct survey *s, struct watch *w, const struct mpnic_peer *peer, uint64_t now)
{
	bool was_live = w->live;

	w->read_ms = now;
	w->live = mpnic_sighting_init(&w->seen, peer, 0);
	if (!w->live || !was_live)
		memset(w->trails, 0, sizeof(w->trails));
	if (!w->live)
		return;
	w->mtu = peer->mtu;
	follow_stamp(w, peer, now);
	if (w->stamp_changed_ms == now && suspects_us(s, peer))
		open_episode(s);

	/* The peer's word on its direction may be old; our own pings are not. */
	for_each_plane(i, peer->path_mask)
		if (peer->paths[i].state == MPNIC_STATE_UP)
			w->seen.paths[i].symptom = MPNIC_SYMPTOM_NONE;
	if (was_live)
		count_pings(s, w, peer, now);
	diagnose(s, w, peer);

	w->rtt_ms = 0;
	for_each_plane(i, peer->path_mask) {
		const struct mpnic_path *path = &peer->paths[i];
		struct trail *t = &w->trails[i];

		if (path->pings_returned != t->returned)
			w->rtt_ms = MAX(w->rtt_ms, MIN(path->ping_rtt_ns / 1000000, 1000));
		t->since_ms = w->seen.paths[i].symptom ? t->since_ms ?: now : 0;
		t->pings = path->pings;
		t->reached = path->pings_reached;
		t->returned = path->pings_returned;
		if (!was_live || w->seen.paths[i].symptom >= MPNIC_SYMPTOM_MTU)
			t->data_lost = path->lost;
	}
}

enum probe_kind survey_next_probe(struct watch *w, uint64_t now)
{
	w->probe = PROBE_SMALL;
	if (!w->live || !w->health_ms || now - w->health_ms >= HEALTH_INTERVAL_MS) {
		w->probe = PROBE_HEALTH;
		w->health_ms = now;
	} else if (now - w->full_ms >= FULL_INTERVAL_MS) {
		w->probe = PROBE_FULL;
		w->full_ms = now;
	}
	w->probed_ms = now;
	return w->probe;
}

void survey_testify(const struct survey *s, struct mpnic_evidence *ev, uint64_t now)
{
	for (const struct watch *w = s->watches; w < s->watches + SURVEY_PEERS; w++) {
		struct mpnic_sighting seen;

		if (!w->used || !w->live || now - w->read_ms > READING_LIFE_MS)
			continue;
		seen = w->seen;
		seen.witness_ms = MPNIC_NEVER;
		if (w->stamp_changed_ms && now - w->stamp_changed_ms < WORD_LIFE_MS)
			seen.witness_ms = now - w->stamp_changed_ms;

		for_each_plane(i, ev->plane_mask) {
			struct mpnic_path_sighting *path = &seen.paths[i];
			const struct trail *t = &w->trails[i];
			uint64_t since = t->since_ms ?: s->loss_since_ms[i] ?: now;

			path->age_ms = MIN(now - since, INT32_MAX);
			if (path->answered_ms != MPNIC_NEVER)
				path->answered_ms += now - w->read_ms;
			path->sent = t->sent;
			path->lost = t->lost;
			path->lost_rx = t->lost_rx;
		}
		mpnic_evidence_add(ev, &seen);
	}
}

void survey_review(struct survey *s, const struct mpnic_evidence *ev)
{
	bool lost = false, unplaced = false;

	for_each_plane(i, ev->plane_mask) {
		lost |= ev->planes[i].lost > 0;
		unplaced |= mpnic_loss_is_unplaced(ev, i);
	}
	/* Once losses pause, only more pings can tell whether they have ended. */
	s->placed = lost && !unplaced && s->quiet_visits < QUIET_MIN / 2;
}

bool survey_is_urgent(const struct survey *s)
{
	return s->in_episode && !s->placed;
}

void survey_give_word(struct survey *s, const struct mpnic_evidence *ev, struct mpnic_witness *w)
{
	memset(w->words, 0, sizeof(w->words));
	for_each_plane(i, ev->plane_mask) {
		uint32_t clean = 0;

		for (unsigned int bucket = 0; bucket < CLEAN_BUCKETS; bucket++)
			clean += s->clean[bucket][i];
		w->words[i] = mpnic_word(ev, i, clean);
	}
	memmove(s->clean[1], s->clean[0], sizeof(s->clean) - sizeof(s->clean[0]));
	memset(s->clean[0], 0, sizeof(s->clean[0]));
}

void survey_name_suspect(const struct survey *s, struct mpnic_info *info)
{
	const struct watch *suspect = NULL;

	for (const struct watch *w = s->watches; w < s->watches + SURVEY_PEERS; w++) {
		if (!w->used || !has_lost(w))
			continue;
		if (suspect)
			return;
		suspect = w;
	}
	if (suspect)
		mpnic_info_put(info, MPNIC_INFO_SUSPECT, &suspect->node, sizeof(suspect->node));
}
