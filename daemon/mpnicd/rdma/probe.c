// SPDX-License-Identifier: GPL-2.0
/*
 * Aims the sentries at the survey's peers, and judges what they find. A path is
 * probed only while UDP passes on it, so a failure here is one of RoCE alone.
 */
#include <inttypes.h>
#include <string.h>

#include "mpnicd/daemon.h"

#define FAIL_PROBES	6
#define FAIL_MS		2500
#define DOUBT_MS	500
#define INACTIVE_MS	3000
#define FRESH_MS	12000
/* Hellos bring a peer's card: often while a failure is new, and else now and then. */
#define ASK_URGENT_MS	500
#define ASK_LATER_MS	4000
#define URGENT_MS	10000

void roce_observe(struct device *d, const struct watch *w, const struct mpnic_peer *peer)
{
	struct roce_peer *p = &d->roce.peers[w - d->survey.watches];

	if (memcmp(&p->node, &w->node, sizeof(p->node)))
		*p = (struct roce_peer){ .node = w->node };
	if (!d->roce.present)
		return;
	roce_card_get(peer, &p->card);
	p->on_link = 0;
	for_each_plane(i, peer->path_mask) {
		const struct mpnic_addr *addr = &peer->paths[i].address;

		if (addr->len == sizeof(struct in6_addr) && addr->bytes[0] == 0xfe)
			p->on_link |= BIT(i);
	}
	if (w->stamp_changed_ms != p->alive_ms[0]) {
		p->alive_ms[1] = p->alive_ms[0];
		p->alive_ms[0] = w->stamp_changed_ms;
	}
}

/* The first hello after a daemon's death still brings news of it, so it takes two. */
bool roce_trail_fails(const struct sentry_trail *trail, const uint64_t alive_ms[2], uint64_t now)
{
	return trail->unanswered >= FAIL_PROBES && now >= trail->asked_ms + FAIL_MS &&
	       alive_ms[1] > trail->asked_ms + DOUBT_MS && now < alive_ms[0] + FRESH_MS;
}

static bool is_current(const struct device *d, unsigned int slot)
{
	const struct watch *w = &d->survey.watches[slot];

	return w->used && w->live && !memcmp(&w->node, &d->roce.peers[slot].node, sizeof(w->node));
}

static bool can_probe(const struct device *d, unsigned int slot, unsigned int plane)
{
	const struct mpnic_path_sighting *udp = &d->survey.watches[slot].seen.paths[plane];
	const struct roce_port *port = &d->roce.ports[plane];
	const struct roce_peer *p = &d->roce.peers[slot];
	const struct in6_addr *ours = &port->gid.addr, *theirs = &p->card.addresses[plane].gid;

	return port->news.qpn && port->link.state == RDMA_STATE_ACTIVE && is_current(d, slot) &&
	       (p->card.plane_mask & BIT(plane)) && udp->tested &&
	       udp->symptom < MPNIC_SYMPTOM_MTU &&
	       IN6_IS_ADDR_V4MAPPED(ours) == IN6_IS_ADDR_V4MAPPED(theirs) &&
	       IN6_IS_ADDR_LINKLOCAL(ours) == IN6_IS_ADDR_LINKLOCAL(theirs) &&
	       (!IN6_IS_ADDR_LINKLOCAL(ours) || (p->on_link & BIT(plane)));
}

static void exchange(struct device *d, unsigned int plane)
{
	struct sentry_target targets[SURVEY_PEERS] = {};
	struct roce_port *port = &d->roce.ports[plane];
	const struct sentry_news *news = &port->news;

	if (!port->sentry)
		return;
	for (unsigned int i = 0; i < SURVEY_PEERS; i++) {
		const struct roce_card *card = &d->roce.peers[i].card;

		if (can_probe(d, i, plane))
			targets[i] = (struct sentry_target){ card->addresses[plane], card->token };
	}
	sentry_exchange(port->sentry, targets, &port->news);
	port->events += news->events;
	port->report.sent += news->sent;
	port->report.answered += news->answered;
	port->report.strays += news->strays;
	if (news->events || news->broken) {
		port->looked_ms = 0;
		d->daemon->roce_stale = true;
	}
}

static uint32_t age(uint64_t now, uint64_t then)
{
	return now > then ? now - then : 0;
}

static void testify(struct device *d, unsigned int slot, struct mpnic_evidence *ev)
{
	struct mpnic_sighting s = {
		.who = d->survey.watches[slot].seen.who, .presence = MPNIC_PRESENCE_ANSWERING,
	};
	const struct roce_peer *p = &d->roce.peers[slot];
	uint64_t now = d->daemon->now;

	s.witness_ms = p->alive_ms[0] ? age(now, p->alive_ms[0]) : MPNIC_NEVER;
	memcpy(s.witness.words, p->card.words, sizeof(s.witness.words));
	for_each_plane(i, ev->plane_mask) {
		const struct sentry_trail *trail = &d->roce.ports[i].news.trails[slot];
		struct mpnic_path_sighting *path = &s.paths[i];

		if (roce_trail_fails(trail, p->alive_ms, now)) {
			path->tested = true;
			path->symptom = MPNIC_SYMPTOM_RDMA;
			path->age_ms = age(now, trail->asked_ms + FAIL_MS);
		} else if (trail->answered_ms) {
			path->answered_ms = age(now, trail->answered_ms);
			path->tested = path->answered_ms < FRESH_MS;
		}
	}
	mpnic_evidence_add(ev, &s);
}

static void ask_for_card(struct device *d, unsigned int slot)
{
	struct roce_peer *p = &d->roce.peers[slot];
	uint64_t now = d->daemon->now, interval = UINT64_MAX;

	for_each_plane(i, d->roce.present) {
		const struct sentry_news *news = &d->roce.ports[i].news;
		uint32_t waited = news->trails[slot].unanswered ?
				  age(now, news->trails[slot].asked_ms) : 0;

		if (waited >= DOUBT_MS && waited < URGENT_MS) {
			interval = ASK_URGENT_MS;
			break;
		}
		if (waited >= DOUBT_MS || (news->qpn && !can_probe(d, slot, i)))
			interval = ASK_LATER_MS;
	}
	if (now - p->asked_ms + ROUND_MS / 2 < interval)
		return;
	p->asked_ms = now;
	mpnic_probe_hello(d->daemon->client, d->dev.id, &p->node);
}

static void describe(const struct roce_port *port, uint64_t now, struct mpnic_port_evidence *ev)
{
	const struct rdma_counters *c = &port->counters;

	ev->symptom = port->inactive_ms && now - port->inactive_ms >= INACTIVE_MS ?
		      MPNIC_SYMPTOM_RDMA : MPNIC_SYMPTOM_NONE;
	ev->usual_speed = 0;
	snprintf(ev->detail, sizeof(ev->detail), "RDMA device %s is %s", port->link.name,
		 rdma_state_name(port->link.state));
	for (enum rdma_counter i = RDMA_RETRANSMITS; i < RDMA_COUNTERS; i++)
		if ((c->present & BIT(i)) && c->values[i])
			str_append(ev->detail, sizeof(ev->detail), ", %s %" PRIu64,
				   rdma_counter_name(i), c->values[i]);
	str_append(ev->detail, sizeof(ev->detail), ".");
}

static enum rdma_probing result_of(const struct device *d, const struct roce_port *port)
{
	const struct rdma_report *r = &port->report;

	if (!device_policy(d)->rdma_probes)
		return RDMA_PROBING_OFF;
	if (!port->news.qpn)
		return RDMA_PROBING_UNAVAILABLE;
	if (!r->failing)
		return r->tested ? RDMA_PROBING_PASSING : RDMA_PROBING_UNTESTED;
	return 2 * r->failing > r->tested ? RDMA_PROBING_FAILING : RDMA_PROBING_PARTIAL;
}

static void conclude(struct device *d, unsigned int plane, const struct mpnic_evidence *ev)
{
	struct roce_port *port = &d->roce.ports[plane];
	struct rdma_report *r = &port->report;
	enum rdma_probing before = r->probing;

	mpnic_judge(ev, plane, &port->verdict);
	port->word = mpnic_word(ev, plane, MPNIC_WORD_UNIT);
	r->mtu = port->news.mtu;
	r->traffic_class = device_policy(d)->traffic_class;
	r->tested = ev->planes[plane].tested;
	r->failing = r->tested - ev->planes[plane].working;
	r->probing = result_of(d, port);
	d->daemon->publish_due |= r->probing != before;
}

void roce_round(struct device *d)
{
	struct mpnic_evidence ev;

	if (!(d->roce.present & d->dev.plane_mask))
		return;
	mpnic_evidence_init(&ev, &d->dev);
	ev.plane_mask &= d->roce.present;
	for_each_plane(i, ev.plane_mask) {
		exchange(d, i);
		describe(&d->roce.ports[i], d->daemon->now, &ev.planes[i].port);
	}
	for (unsigned int i = 0; i < SURVEY_PEERS; i++) {
		if (is_current(d, i)) {
			testify(d, i, &ev);
			ask_for_card(d, i);
		}
	}
	for_each_plane(i, ev.plane_mask)
		conclude(d, i, &ev);
}

void roce_introduce(struct device *d, struct mpnic_info *info)
{
	struct roce_card card = { .token = d->roce.token };
	uint32_t left_out;

	for_each_plane(i, d->roce.present) {
		const struct roce_port *port = &d->roce.ports[i];

		if (port->news.qpn)
			card.plane_mask |= BIT(i);
		card.addresses[i] = (struct roce_address){ port->orders.gid.addr, port->news.qpn };
		card.words[i] = port->word;
	}
	left_out = card.plane_mask & ~roce_card_put(info, &card);
	if (left_out && !d->roce.said_crowded)
		log_event(LOG_WARNING, &(struct topic){ .kind = "rdma", .ifname = d->name },
			  "%s: hellos have no room for more RDMA addresses; peers cannot probe planes %u and up.",
			  d->name, mpnic_next_plane(left_out, 0));
	d->roce.said_crowded |= left_out;
}

/* A fault of UDP that is this host's business stays in view, since weights follow it. */
void roce_amend(const struct device *d, unsigned int plane, struct mpnic_verdict *verdict)
{
	const struct mpnic_verdict *roce = &d->roce.ports[plane].verdict;

	if (!(d->roce.present & d->dev.plane_mask & BIT(plane)) || !roce->symptom)
		return;
	if (!verdict->symptom ||
	    (verdict->blame == MPNIC_BLAME_PEER && roce->blame != MPNIC_BLAME_PEER))
		*verdict = *roce;
}
