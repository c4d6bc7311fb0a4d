// SPDX-License-Identifier: GPL-2.0
/* Sums up any number of peers in constant space, for verdict.c to judge. */
#include <string.h>
#include <sys/param.h>

#include "lib/health/verdict.h"
#include "lib/netlink/names.h"
#include "lib/util/text.h"
#include "lib/util/util.h"

#define WITNESS_PATIENCE_MS	3500
/* The kernel's loss rate is a moving average, worth about this many samples. */
#define KERNEL_LOSS_SAMPLES	2000
/* A path whose probes have been missing this long is no longer shown to work. */
#define DOUBT_MS		500
/* A daemon that has peers looks for more every five minutes. */
#define STRANGER_MS		600000

static enum mpnic_symptom reason_symptom(enum mpnic_reason reason)
{
	switch (reason) {
	case MPNIC_REASON_CARRIER:
	case MPNIC_REASON_PEER_CARRIER:
		return MPNIC_SYMPTOM_CARRIER;
	case MPNIC_REASON_NO_ADDRESS:
		return MPNIC_SYMPTOM_NO_ADDRESS;
	case MPNIC_REASON_NO_ROUTE:
		return MPNIC_SYMPTOM_NO_ROUTE;
	case MPNIC_REASON_NO_PLANE:
		return MPNIC_SYMPTOM_NO_PORT;
	case MPNIC_REASON_NO_ANSWER:
		return MPNIC_SYMPTOM_NO_ANSWER;
	case MPNIC_REASON_LOSS:
		return MPNIC_SYMPTOM_LOSS;
	case MPNIC_REASON_MTU:
		return MPNIC_SYMPTOM_MTU;
	default:
		return MPNIC_SYMPTOM_NONE;
	}
}

static void sight_path(struct mpnic_path_sighting *s, const struct mpnic_path *path)
{
	s->symptom = reason_symptom(path->reason);
	s->drained = path->state == MPNIC_STATE_DRAINED;
	s->crossed = path->crossed;
	s->direction = path->direction;
	s->age_ms = path->changed_ms;
	s->answered_ms = path->answered_ms;
	if (path->state == MPNIC_STATE_UP && path->direction == MPNIC_DIRECTION_RX)
		s->symptom = MPNIC_SYMPTOM_NO_ANSWER;
	s->tested = s->symptom || path->answered_ms < (path->suspect ? DOUBT_MS : MPNIC_FRESH_MS);
}

void mpnic_culprit_init(struct mpnic_culprit *who, const struct mpnic_node *node, const char *name)
{
	who->node = *node;
	if (name[0])
		text_escape(who->name, sizeof(who->name), name);
	else
		mpnic_node_format(node, who->name);
}

bool mpnic_sighting_init(struct mpnic_sighting *s, const struct mpnic_peer *peer)
{
	bool answered = false;

	memset(s, 0, sizeof(*s));
	mpnic_culprit_init(&s->who, &peer->node, peer->name);
	s->heard_ms = peer->heard_ms;
	s->mtu = peer->mtu;
	s->witness_ms = MPNIC_NEVER;
	if (peer->state == MPNIC_PEER_STATE_LOST)
		s->presence = peer->active ? MPNIC_PRESENCE_SILENT : MPNIC_PRESENCE_LEFT;
	if (peer->state != MPNIC_PEER_STATE_UP)
		return false;

	mpnic_witness_get(peer, &s->witness);
	for_each_plane(i, peer->path_mask) {
		sight_path(&s->paths[i], &peer->paths[i]);
		answered |= s->paths[i].tested && peer->paths[i].answered_ms < MPNIC_FRESH_MS;
	}
	if (answered)
		s->presence = MPNIC_PRESENCE_ANSWERING;
	return answered;
}

void mpnic_sighting_add_data(struct mpnic_sighting *s, const struct mpnic_peer *peer)
{
	for_each_plane(i, peer->path_mask) {
		const struct mpnic_path *path = &peer->paths[i];
		struct mpnic_path_sighting *p = &s->paths[i];

		if (path->state != MPNIC_STATE_UP)
			continue;
		p->data_sent = MIN(path->tx_segments, KERNEL_LOSS_SAMPLES);
		p->data_lost = MIN(path->lost, (uint64_t)p->data_sent * path->loss_ppm / 1000000);
		p->sent += p->data_sent;
		p->lost += p->data_lost;
	}
}

uint64_t mpnic_median_of_others(const uint64_t values[MPNIC_MAX_PLANES], unsigned int skip)
{
	uint64_t sorted[MPNIC_MAX_PLANES];
	unsigned int n = 0, at;

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		if (i == skip || !values[i])
			continue;
		for (at = n++; at && sorted[at - 1] > values[i]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = values[i];
	}
	return n ? sorted[(n - 1) / 2] : 0;
}

/* Another fabric id is no sign of a fault: fabrics may share their switches. */
static void note_strangers(struct mpnic_host_evidence *host, const struct mpnic_plane *plane)
{
	static const enum mpnic_oddity oddities[] = { MPNIC_ODDITY_KEY, MPNIC_ODDITY_VERSION };

	for (size_t i = 0; i < ARRAY_SIZE(oddities); i++) {
		const struct mpnic_stranger *who = &plane->strangers[oddities[i]];

		if (who->seen && who->heard_ms < STRANGER_MS &&
		    (!host->stranger.seen || who->heard_ms < host->stranger.heard_ms))
			host->stranger = *who;
	}
}

void mpnic_evidence_init(struct mpnic_evidence *ev, const struct mpnic_dev *dev)
{
	uint64_t speeds[MPNIC_MAX_PLANES] = {};

	ev->plane_mask = dev->plane_mask;
	ev->host = (struct mpnic_host_evidence){
		.had_peers = dev->stats[MPNIC_A_DEV_STATS_SESSIONS],
		.mtu = dev->mtu,
	};
	for_each_plane(i, dev->plane_mask)
		speeds[i] = dev->planes[i].speed;

	for_each_plane(i, dev->plane_mask) {
		const struct mpnic_plane *plane = &dev->planes[i];
		struct mpnic_plane_evidence *p = &ev->planes[i];
		uint64_t usual = mpnic_median_of_others(speeds, i);

		note_strangers(&ev->host, plane);
		memset(p, 0, sizeof(*p));
		p->answered_ms = MPNIC_NEVER;
		str_copy(p->port.name, plane->port_name, sizeof(p->port.name));
		p->port.speed = plane->speed;
		p->shared = plane->hears_own;
		p->direct = plane->has_neighbour;
		p->neighbour.node = plane->neighbour;
		if (plane->no_carrier) {
			p->port.symptom = MPNIC_SYMPTOM_CARRIER;
		} else if (plane->state == MPNIC_STATE_DOWN) {
			p->port.symptom = reason_symptom(plane->reason);
		} else if (plane->mtu && plane->mtu < dev->mtu + MPNIC_OVERHEAD) {
			p->port.symptom = MPNIC_SYMPTOM_MTU;
		} else if (plane->speed && plane->speed < usual) {
			p->port.symptom = MPNIC_SYMPTOM_SLOW;
			p->port.usual_speed = usual;
		}
	}
}

void mpnic_excuse_speed(struct mpnic_port_evidence *port)
{
	if (port->symptom == MPNIC_SYMPTOM_SLOW) {
		port->symptom = MPNIC_SYMPTOM_NONE;
		port->usual_speed = 0;
	}
}

/* The peer's word on a plane, if it means the same plane, and is late enough for the fault. */
static uint8_t word_of(const struct mpnic_plane_evidence *p, const struct mpnic_sighting *s,
		       unsigned int plane)
{
	if (p->direct || s->paths[plane].crossed || s->witness_ms == MPNIC_NEVER ||
	    s->paths[plane].age_ms < s->witness_ms + MPNIC_WITNESS_DELAY_MS)
		return MPNIC_WORD_NONE;
	return s->witness.words[plane];
}

static void tally_word(struct mpnic_tally *t, const struct mpnic_plane_evidence *p,
		       const struct mpnic_sighting *s, unsigned int plane)
{
	uint8_t word = word_of(p, s, plane);

	if (word == MPNIC_WORD_NONE) {
		t->awaited += s->witness_ms != MPNIC_NEVER && s->witness.words[plane] &&
			      s->paths[plane].age_ms < WITNESS_PATIENCE_MS;
	} else if (word <= MPNIC_WORD_CLEAN_MAX) {
		t->clean++;
		t->clean_probes += word * MPNIC_WORD_UNIT;
	} else if (word >= MPNIC_WORD_CUT_OFF) {
		t->cut_off++;
	} else {
		t->doubtful++;
	}
}

static void tally_peer(struct mpnic_tally *t, const struct mpnic_sighting *s, unsigned int plane)
{
	const struct mpnic_path_sighting *path = &s->paths[plane];

	if (t->peers < MPNIC_BLAMED_MAX)
		t->first[t->peers] = s->who;
	t->youngest_ms = t->peers++ ? MIN(t->youngest_ms, path->age_ms) : path->age_ms;
	t->symptom = MAX(t->symptom, path->symptom);
	t->slow += path->symptom == MPNIC_SYMPTOM_SLOW;
	t->directions |= path->direction;
}

static bool is_admitted(const struct mpnic_plane_evidence *p, const struct mpnic_sighting *s,
			unsigned int plane)
{
	if (p->port.symptom >= MPNIC_SYMPTOM_MTU)
		return false;
	return s->paths[plane].symptom >= MPNIC_SYMPTOM_NO_ADDRESS ||
	       word_of(p, s, plane) == MPNIC_WORD_MY_PORT;
}

static void add_working(struct mpnic_plane_evidence *p, const struct mpnic_sighting *s,
			unsigned int plane)
{
	const struct mpnic_path_sighting *path = &s->paths[plane];

	p->working++;
	if (path->crossed && !p->shared)
		tally_peer(&p->crossed, s, plane);
	p->timed += path->timed;
	p->answered_ms = MIN(p->answered_ms, path->answered_ms);
	p->sent += path->sent;
	p->lost += path->lost;
	p->lost_rx += path->lost_rx;
	p->pings += path->sent - path->data_sent;
	p->pings_lost += path->lost - path->data_lost;
	tally_word(&p->losing, p, s, plane);
	if (path->lost)
		tally_peer(&p->losing, s, plane);
	if (path->lost > p->worst_lost) {
		p->worst_lost = path->lost;
		p->worst_sent = path->sent;
		p->worst = s->who;
	}
}

void mpnic_evidence_add_silent(struct mpnic_evidence *ev, const struct mpnic_culprit *who,
			       enum mpnic_presence presence, uint32_t heard_ms)
{
	struct mpnic_tally *t = &ev->host.silent;

	for_each_plane(i, ev->plane_mask)
		if (ev->planes[i].direct &&
		    mpnic_same_node(&ev->planes[i].neighbour.node, &who->node))
			ev->planes[i].neighbour = *who;
	ev->host.silent_now += presence == MPNIC_PRESENCE_SILENT;
	if (heard_ms != MPNIC_NEVER && heard_ms > MPNIC_FORGET_MS)
		return;
	if (t->peers < MPNIC_BLAMED_MAX)
		t->first[t->peers] = *who;
	t->youngest_ms = t->peers++ ? MIN(t->youngest_ms, heard_ms) : heard_ms;
}

static void add_answering(struct mpnic_host_evidence *host, const struct mpnic_sighting *s)
{
	uint32_t pings = 0, lost = 0;
	bool open = false;

	host->answering++;
	if (s->mtu && s->mtu != host->mtu) {
		host->other_mtus++;
		host->other_mtu = s->mtu;
	}
	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		open |= s->paths[i].tested && !s->paths[i].drained;
		pings += s->paths[i].sent - s->paths[i].data_sent;
		lost += s->paths[i].lost - s->paths[i].data_lost;
	}
	host->closed += !open;
	if (lost > host->worst_lost) {
		host->worst_lost = lost;
		host->worst_pings = pings;
	}
}

void mpnic_evidence_add(struct mpnic_evidence *ev, const struct mpnic_sighting *s)
{
	if (s->presence == MPNIC_PRESENCE_UNTESTED) {
		ev->host.untested++;
		return;
	}
	if (s->presence != MPNIC_PRESENCE_ANSWERING)
		return mpnic_evidence_add_silent(ev, &s->who, s->presence, s->heard_ms);
	add_answering(&ev->host, s);
	for_each_plane(i, ev->plane_mask) {
		const struct mpnic_path_sighting *path = &s->paths[i];
		struct mpnic_plane_evidence *p = &ev->planes[i];
		struct mpnic_tally *t;

		if (!path->tested)
			continue;
		p->tested++;
		if (path->symptom && is_admitted(p, s, i)) {
			tally_peer(&p->admitted, s, i);
			continue;
		}
		if (path->symptom <= MPNIC_SYMPTOM_LATE)
			add_working(p, s, i);
		if (path->symptom) {
			t = path->symptom <= MPNIC_SYMPTOM_LATE ? &p->delayed : &p->failing;
			tally_peer(t, s, i);
			tally_word(t, p, s, i);
		}
	}
}
