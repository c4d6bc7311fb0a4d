// SPDX-License-Identifier: GPL-2.0
/* Tells scattered loss from an outage and from a small MTU, and counts it. */
#include <sys/param.h>

#include "lib/health/survey.h"
#include "lib/util/util.h"

/* A path is dead after so many pings in a row, over at least this time. */
#define DEAD_PINGS		3
#define DEAD_MS			200
#define NARROW_PINGS		4
/* Scattered loss has mostly gone on for longer than this before a ping meets it. */
#define LOSS_LEAD_MS		750
/* Twice the least from which a verdict takes shared loss, so that each plane has its part. */
#define ENOUGH_PINGS		200

/* An episode ends after this many mean gaps between losses without one. */
#define QUIET_GAPS		8
#define QUIET_MIN		600
#define QUIET_MAX		4000
#define EPISODE_MEMORY		16384

bool loss_seen(const struct watch *w)
{
	for (unsigned int i = 0; w->live && i < MPNIC_MAX_PLANES; i++)
		if (w->trails[i].lost)
			return true;
	return false;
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
	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		s->loss_since_ms[i] = losing & BIT(i) ? s->loss_since_ms[i] : 0;
		s->clean_since_loss[i] = losing & BIT(i) ? s->clean_since_loss[i] >> shift : 0;
	}
	s->visits >>= shift;
	s->losses >>= shift;
}

void loss_open_episode(struct survey *s)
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

static void count_lost(struct survey *s, struct trail *t, unsigned int plane, uint32_t lost,
		       uint64_t now)
{
	if (!lost)
		return;
	loss_open_episode(s);
	t->sent += lost;
	t->lost += lost;
	t->lost_rx += MIN(t->missed_rx, lost);
	s->losses += lost;
	s->quiet_visits = 0;
	s->loss_since_ms[plane] = s->loss_since_ms[plane] ?: now - LOSS_LEAD_MS;
}

static bool is_dead(const struct trail *t)
{
	return t->missed >= DEAD_PINGS && t->missed_to_ms - t->missed_from_ms >= DEAD_MS;
}

/*
 * A missed ping or lost data counts only once a ping returns, and the kernel
 * has no doubt left: it may be the start of an outage, or a small MTU.
 */
static void ping_returned(struct survey *s, struct watch *w, const struct mpnic_path *path,
			  bool full, uint64_t now)
{
	struct trail *t = &w->trails[path->plane];

	if (!path->suspect && !w->seen.paths[path->plane].symptom && !is_dead(t)) {
		/* However fast we probe, a short outage is one mishap. */
		count_lost(s, t, path->plane, MIN(t->missed, DEAD_PINGS), now);
		if (full && t->missed_full < NARROW_PINGS)
			count_lost(s, t, path->plane, t->missed_full, now);
		if (path->lost != t->data_lost)
			loss_open_episode(s);
	}
	if (full || is_dead(t))
		t->missed_full = 0;
	t->data_lost = path->lost;
	t->missed = 0;
	t->missed_rx = 0;
	t->sent += s->in_episode || s->brief;
	s->answering |= BIT(path->plane);
	s->clean[0][path->plane] += !t->lost;
	s->clean_since_loss[path->plane] += !t->lost && s->loss_since_ms[path->plane];
}

static void ping_missed(struct watch *w, const struct round *round, const struct mpnic_path *path)
{
	struct trail *t = &w->trails[path->plane];
	bool reached = round->copied & BIT(path->plane);

	/* Have the kernel look too. */
	if (!t->missed && !t->missed_full && path->state == MPNIC_STATE_UP)
		w->health_ms = 0;
	if (round->kind == PROBE_FULL && !reached) {
		t->missed_full++;
		return;
	}
	if (!t->missed++)
		t->missed_from_ms = round->sent_ms;
	t->missed_to_ms = round->sent_ms;
	t->missed_rx += reached;
}

void loss_count(struct survey *s, struct watch *w, const struct round *round,
		const struct mpnic_peer *peer, uint64_t now)
{
	uint32_t planes = round->planes & peer->path_mask;

	/* Silence on every plane is the host's, unless a later ping shows that it answers. */
	if (!round->returned && w->answered_ms < round->sent_ms)
		return;
	/* Even then it is one mishap, and no plane's; or it is the MTU of them all. */
	if (!round->returned && round->kind != PROBE_FULL && __builtin_popcount(planes) > 1)
		return;
	for_each_plane(i, planes) {
		if (round->returned & BIT(i))
			ping_returned(s, w, &peer->paths[i], round->kind == PROBE_FULL, now);
		else
			ping_missed(w, round, &peer->paths[i]);
	}
	/* A copy that was lost tells of no plane, but is as good a reason to look. */
	if (w->all_copied && round->copied != round->planes && round->returned == round->planes)
		loss_open_episode(s);
	w->all_copied = round->copied == round->planes;
	count_visit(s);
}

void loss_judge(struct watch *w)
{
	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		struct mpnic_path_sighting *seen = &w->seen.paths[i];
		struct trail *t = &w->trails[i];

		if (!seen->symptom && is_dead(t)) {
			seen->symptom = MPNIC_SYMPTOM_NO_ANSWER;
			seen->direction = 2 * t->missed_rx > t->missed ? MPNIC_DIRECTION_RX :
									 MPNIC_DIRECTION_TX;
		} else if (!seen->symptom && t->missed_full >= NARROW_PINGS && !t->missed &&
			   8 * t->lost <= t->sent) {
			seen->symptom = MPNIC_SYMPTOM_MTU;
		}
		if (!seen->symptom)
			continue;
		seen->tested = true;
		t->sent = 0;
		t->lost = 0;
		t->lost_rx = 0;
	}
}

void loss_review(struct survey *s, const struct mpnic_evidence *ev)
{
	bool lost = false, unplaced = false;

	for_each_plane(i, ev->plane_mask) {
		lost |= ev->planes[i].lost > 0;
		unplaced |= mpnic_loss_is_unplaced(ev, i);
	}
	/* Once losses pause, only more pings can tell whether they have ended. */
	s->placed = lost && !unplaced && s->quiet_visits < QUIET_MIN / 3;
}

bool loss_is_urgent(const struct survey *s)
{
	return s->in_episode && !s->placed;
}

bool loss_is_unproven(const struct survey *s)
{
	uint32_t sent = 0;

	for (const struct watch *w = s->watches; w < s->watches + SURVEY_PEERS; w++)
		for (unsigned int i = 0; w->used && i < MPNIC_MAX_PLANES; i++)
			sent += w->trails[i].sent;
	return s->losses && sent < ENOUGH_PINGS;
}
