// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/util/clock.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/discover.h"
#include "mpctl/diagnose/survey.h"

/* The kernel takes up to half a second to isolate a path, and "check" has one in all. */
#define DISCOVER_MS	70
#define ROUND_MS	40
#define ROUNDS		14
#define SURVEY_MS	800
/* Delay is judged from the least of this many round trips, or more. */
#define DELAY_SAMPLES	4
#define SMALL_PING	160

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

	if (c->with && !memcmp(&peer->node, &c->with->node, sizeof(peer->node)))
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

static struct sample *sample_of(const struct survey *s, const struct mpnic_node *node)
{
	for (unsigned int i = 0; i < s->count; i++) {
		if (!memcmp(&s->samples[i].pinger.peer.node, node, sizeof(*node)))
			return (struct sample *)&s->samples[i];
	}
	return NULL;
}

/* Fills the free places. */
static void choose(struct survey *s, const struct mpnic_peer *with)
{
	struct choice c = { .with = with };

	if (!s->dev->running || s->count == SURVEY_PEERS)
		return;
	peers_walk(s->dev, consider, &c);
	for (unsigned int i = 0; i < c.count && s->count < SURVEY_PEERS; i++) {
		if (sample_of(s, &c.best[i].node))
			continue;
		s->samples[s->count].late_ns = s->late_ns;
		s->samples[s->count].pinger.dev = s->dev;
		s->samples[s->count++].pinger.peer.node = c.best[i].node;
	}
}

/*
 * Only the first small ping asks for the kernel's own test. That sends full-size
 * probes, behind which small pings would wait on a slow port, as if it were late.
 */
static uint32_t small_size(const struct sample *sample)
{
	for_each_plane(i, sample->pinger.peer.path_mask) {
		if (sample->small[i].sent)
			return SMALL_PING;
	}
	return 0;
}

/* Small and full-size pings take turns; the difference is the time on the wire. */
static void send_round(struct survey *s, bool full)
{
	uint32_t full_size = MIN(s->dev->mtu + MPNIC_OVERHEAD, UINT16_MAX);

	for (struct sample *sample = s->samples; sample < s->samples + s->count; sample++)
		s->limited |= !pinger_send(&sample->pinger, full ? full_size : small_size(sample));
}

void survey_count(struct sample *sample, bool full)
{
	struct ping_count *counts = full ? sample->full : sample->small;
	uint32_t *behind = full ? sample->full_behind : sample->small_behind;
	struct pinger *p = &sample->pinger;
	uint64_t rtt[MPNIC_MAX_PLANES] = {};

	for_each_plane(i, p->out ? p->peer.path_mask & p->before.path_mask : 0) {
		/* The kernel pads no ping to an address that has yet to be proved. */
		if (full && p->before.paths[i].state == MPNIC_STATE_PROBING)
			p->before.path_mask &= ~BIT(i);
		else if (p->peer.paths[i].pings_returned != p->before.paths[i].pings_returned)
			rtt[i] = p->peer.paths[i].ping_rtt_ns;
	}
	for_each_plane(i, mpnic_late_planes(rtt, full ? sample->late_ns / 2 : sample->late_ns))
		behind[i]++;
	pinger_count(p, counts);
}

static void count_round(struct survey *s, bool full)
{
	for (struct sample *sample = s->samples; sample < s->samples + s->count; sample++) {
		if (pinger_read(&sample->pinger))
			survey_count(sample, full);
	}
}

struct survey *survey_run(struct devices all, const struct mpnic_peer *with)
{
	struct survey *surveys = must(calloc(all.count + 1, sizeof(*surveys)));
	uint64_t start = monotonic_ms();
	bool asked = false;

	srandom(realtime_ms() ^ getpid());
	for (size_t i = 0; i < all.count; i++) {
		surveys[i].dev = &all.dev[i];
		surveys[i].start_ms = start;
		surveys[i].late_ns = configured_policy(&all.dev[i])->late_us * 1000ULL;
		if (all.dev[i].peers < SURVEY_PEERS)
			asked |= discover(&all.dev[i], false);
	}
	if (asked)
		sleep_ms(DISCOVER_MS);
	for (int round = 0; round < ROUNDS && monotonic_ms() < start + SURVEY_MS; round++) {
		for (size_t i = 0; i < all.count; i++) {
			if (round < ROUNDS / 2)
				choose(&surveys[i], with);
			if (!round && !surveys[i].count)
				discover_nearby(&all.dev[i]);
			send_round(&surveys[i], round % 2);
		}
		sleep_ms(ROUND_MS);
		for (size_t i = 0; i < all.count; i++)
			count_round(&surveys[i], round % 2);
	}
	for_each_device(dev, all)
		device_refresh(dev);
	return surveys;
}

bool survey_heard(const struct survey *s, const struct mpnic_peer *peer)
{
	return peer->state == MPNIC_PEER_STATE_UP && peer->heard_ms <= monotonic_ms() - s->start_ms;
}

/*
 * The pings of one round leave in a burst, so on a busy host each plane seems a
 * little later than the one before. A fault stands clear of such a slope.
 */
uint32_t survey_outliers(const uint64_t delay_ns[MPNIC_MAX_PLANES], uint64_t margin_ns)
{
	uint32_t measured = 0, best = 0;

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++)
		measured |= delay_ns[i] ? BIT(i) : 0;
	for_each_plane(i, measured) {
		uint64_t highest_below = 0;
		uint32_t above = 0;

		for_each_plane(j, measured) {
			if (delay_ns[j] >= delay_ns[i])
				above |= BIT(j);
			else
				highest_below = MAX(highest_below, delay_ns[j]);
		}
		if (2 * __builtin_popcount(above) <= __builtin_popcount(measured) &&
		    delay_ns[i] > highest_below * 3 / 2 + margin_ns)
			best |= above;
	}
	return best & mpnic_late_planes(delay_ns, margin_ns);
}

/* On a busy host one lucky round can give the other planes their least delay. */
static uint32_t mostly_behind(const struct ping_count *counts, const uint32_t *behind)
{
	uint32_t planes = 0;

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++)
		planes |= 2 * behind[i] > counts[i].returned ? BIT(i) : 0;
	return planes;
}

void survey_add_delays(const struct sample *sample, struct mpnic_sighting *sighting)
{
	uint64_t rtt[MPNIC_MAX_PLANES] = {}, wire[MPNIC_MAX_PLANES] = {};
	uint64_t least = UINT64_MAX, spread = 0;
	uint32_t measured = 0, late, slow;

	for_each_plane(i, sample->pinger.peer.path_mask) {
		const struct ping_count *small = &sample->small[i], *full = &sample->full[i];

		if (small->returned < DELAY_SAMPLES)
			continue;
		measured |= BIT(i);
		rtt[i] = small->rtt_least;
		least = MIN(least, rtt[i]);
		if (full->returned >= DELAY_SAMPLES)
			wire[i] = full->rtt_least > rtt[i] ? full->rtt_least - rtt[i] : 1;
	}
	late = survey_outliers(rtt, sample->late_ns) &
	       mostly_behind(sample->small, sample->small_behind);
	/* A difference of two round trips is no surer than they are alike. */
	for_each_plane(i, measured & ~late)
		spread = MAX(spread, rtt[i] - least);
	slow = survey_outliers(wire, MAX(sample->late_ns / 2, spread)) &
	       mostly_behind(sample->full, sample->full_behind);
	/* A slow port holds up small pings too, but by less than it does long ones. */
	for_each_plane(i, late & slow)
		late &= wire[i] > rtt[i] - least ? ~BIT(i) : ~0U;
	for_each_plane(i, late | slow) {
		struct mpnic_path_sighting *path = &sighting->paths[i];

		if (!path->symptom) {
			path->symptom = late & BIT(i) ? MPNIC_SYMPTOM_LATE : MPNIC_SYMPTOM_SLOW;
			path->age_ms = 0;
		}
	}
}

/* The kernel never isolates a last plane, and leaves the way back to the peer. */
static void add_pings(const struct survey *s, const struct sample *sample,
		      struct mpnic_sighting *sighting)
{
	for_each_plane(i, sample->pinger.peer.path_mask) {
		const struct ping_count *small = &sample->small[i], *full = &sample->full[i];
		struct mpnic_path_sighting *path = &sighting->paths[i];
		bool answered = path->answered_ms <= monotonic_ms() - s->start_ms;

		if (small->sent < DELAY_SAMPLES)
			continue;
		path->tested = true;
		if (!small->returned && !path->symptom && (small->reached || !answered)) {
			path->symptom = MPNIC_SYMPTOM_NO_ANSWER;
			path->direction = small->reached ? MPNIC_DIRECTION_RX : MPNIC_DIRECTION_TX;
			path->age_ms = monotonic_ms() - s->start_ms;
		} else if (!path->symptom && small->returned == small->sent &&
			   full->sent >= DELAY_SAMPLES && !full->reached) {
			path->symptom = MPNIC_SYMPTOM_MTU;
			path->age_ms = monotonic_ms() - s->start_ms;
		}
	}
}

bool survey_sighting(const struct survey *s, const struct mpnic_peer *peer,
		     struct mpnic_sighting *sighting)
{
	const struct sample *sample = s ? sample_of(s, &peer->node) : NULL;

	if (!mpnic_sighting_init(sighting, peer, realtime_ms()) || (s && !survey_heard(s, peer)))
		return false;
	if (sample) {
		add_pings(s, sample, sighting);
		survey_add_delays(sample, sighting);
	}
	return true;
}
