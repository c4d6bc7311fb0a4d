// SPDX-License-Identifier: GPL-2.0
/* All of a device's peers: whose turn it is to be watched, and which have fallen silent. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "mpnicd/daemon.h"

#define ROTATE_MS		2000
#define READ_MS_PER_PEER	15
/* So long after it was last tried, a silent peer speaks for the present. */
#define STILL_SILENT_MS		30000
#define LONG_AGO		1
/* A prime above any count of peers. Neighbours in the list often share a rack. */
#define DRAW_STRIDE		40009
#define DRAWS_KEPT		16
/* The sweep of prober.c has had its first answers by then. */
#define SWEPT_MS		750

static void set_lost(struct roster *r, struct member *m, bool lost, uint32_t heard_ms, uint64_t now)
{
	r->lost += lost - !!m->lost_ms;
	if (lost && !m->lost_ms)
		m->heard_ms = heard_ms < now ? now - heard_ms : 0;
	m->lost_ms = lost ? now : 0;
}

void roster_mark(struct device *d, const struct mpnic_culprit *who, bool lost, uint32_t heard_ms)
{
	struct roster *r = &d->prober.roster;

	for (size_t i = 0; (lost || r->lost) && i < r->count; i++) {
		if (mpnic_same_node(&r->members[i].who.node, &who->node)) {
			r->members[i].who = *who;
			return set_lost(r, &r->members[i], lost, heard_ms, d->daemon->now);
		}
	}
}

void roster_notice(struct device *d, const struct mpnic_node *node)
{
	uint64_t now = d->daemon->now;

	if (d->prober.roster.noticed_ms == now || survey_find(&d->survey, node))
		return;
	d->prober.roster.noticed_ms = now;
	survey_add(&d->survey, node, now);
}

static int enrol(const struct mpnic_peer *peer, void *arg)
{
	struct device *d = arg;
	struct roster *r = &d->prober.roster;
	struct member *m;

	if (r->count == r->room) {
		m = reallocarray(r->members, 2 * r->count + 16, sizeof(*m));
		if (!m)
			return -ENOMEM;
		r->members = m;
		r->room = 2 * r->count + 16;
	}
	m = &r->members[r->count++];
	m->lost_ms = 0;
	mpnic_culprit_init(&m->who, &peer->node, peer->name);
	set_lost(r, m, peer->state == MPNIC_PEER_STATE_LOST, peer->heard_ms, d->daemon->now);
	if (m->lost_ms && !peer->active)
		m->lost_ms = LONG_AGO;

	/* Its event may have been lost, or have come before the daemon did. */
	for_each_plane(i, peer->active ? peer->path_mask : 0)
		if (peer->paths[i].reason == MPNIC_REASON_NO_ANSWER ||
		    peer->paths[i].reason == MPNIC_REASON_PEER_CARRIER)
			roster_notice(d, &peer->node);
	return 0;
}

static void read_roster(struct device *d, uint64_t now)
{
	struct roster *r = &d->prober.roster;

	if ((r->count == d->dev.peers && !r->stale) ||
	    now - r->read_ms < r->count * READ_MS_PER_PEER)
		return;
	r->read_ms = now;
	r->count = 0;
	r->lost = 0;
	r->stale = mpnic_peer_walk(d->daemon->client, d->dev.id, enrol, d);
	/* Hosts that began at the same place would all probe the same peers. */
	if (r->count > SURVEY_PEERS)
		r->cursor = (r->cursor + random()) % r->count;
}

static uint32_t heard_age(const struct member *m, uint64_t now)
{
	return m->heard_ms ? MIN(now - m->heard_ms, MPNIC_NEVER - 1) : MPNIC_NEVER;
}

static void rotate(struct device *d, uint64_t now)
{
	unsigned int wanted = SURVEY_PEERS - survey_count(&d->survey, false), silent = 0;
	bool others_answer = survey_count(&d->survey, true);
	struct roster *r = &d->prober.roster;

	for (struct watch *w = d->survey.watches; w < d->survey.watches + SURVEY_PEERS; w++) {
		if (!w->used || w->seen.presence < MPNIC_PRESENCE_SILENT)
			continue;
		silent++;
		/* Left alone, it is soon forgotten by the kernel too. */
		w->used = !others_answer || w->seen.heard_ms < MPNIC_FORGET_MS ||
			  now - w->added_ms < MPNIC_FORGET_MS;
	}
	if (now - r->rotated_ms >= ROTATE_MS) {
		r->rotated_ms = now;
		wanted = MAX(wanted + silent, 1);
	}
	for (size_t tries = r->count; wanted && tries; tries--) {
		const struct member *m = &r->members[r->cursor++ * DRAW_STRIDE % r->count];

		if (survey_find(&d->survey, &m->who.node) ||
		    (others_answer && m->lost_ms && heard_age(m, now) >= MPNIC_FORGET_MS))
			continue;
		survey_add(&d->survey, &m->who.node, now)->drawn = true;
		wanted--;
	}
}

void roster_round(struct device *d)
{
	read_roster(d, d->daemon->now);
	rotate(d, d->daemon->now);
}

static void count_draw(struct roster *r, struct watch *w, bool silent)
{
	if (!w->drawn)
		return;
	w->drawn = false;
	r->silent_draws = r->silent_draws << 1 | silent;
	r->draws = MIN(r->draws + 1, DRAWS_KEPT);
}

void roster_testify(struct device *d, struct mpnic_evidence *ev)
{
	struct roster *r = &d->prober.roster;
	uint32_t counted = 0, known = 0;
	uint64_t now = d->daemon->now;
	struct mpnic_sighting seen;

	for (unsigned int i = 0; i < SURVEY_PEERS; i++) {
		struct watch *w = &d->survey.watches[i];

		if (!survey_sighting(&d->survey, w, now, &seen) || !seen.presence)
			continue;
		mpnic_evidence_add(ev, &seen);
		count_draw(r, w, seen.presence != MPNIC_PRESENCE_ANSWERING);
		known |= BIT(i);
		counted++;
	}
	for (const struct member *m = r->members; r->lost && m < r->members + r->count; m++) {
		const struct watch *w = m->lost_ms ? survey_find(&d->survey, &m->who.node) : NULL;

		if (!m->lost_ms || (w && known & BIT(w - d->survey.watches)))
			continue;
		mpnic_evidence_add_silent(ev, &m->who, now - m->lost_ms < STILL_SILENT_MS ?
					  MPNIC_PRESENCE_SILENT : MPNIC_PRESENCE_LEFT,
					  heard_age(m, now));
		counted++;
	}
	ev->host.untested = d->dev.peers - MIN(d->dev.peers, counted);
	ev->host.drawn = r->draws;
	ev->host.drawn_silent = __builtin_popcount(r->silent_draws);
	/* The silent speak for the untested only once many of those have been tried. */
	if (ev->host.untested && d->status.reach.trouble < MPNIC_TROUBLE_CUT_OFF &&
	    (!d->prober.swept_planes || now - d->prober.swept_ms < SWEPT_MS))
		ev->host.silent_now = 0;
	ev->host.searched = d->prober.searched;
}
