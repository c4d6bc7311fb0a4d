// SPDX-License-Identifier: GPL-2.0
/*
 * A path is late if small pings take long, and slow if a train of full-size ones takes long
 * beyond that. Noise only ever adds delay, so every one of a path's recent samples must
 * accuse it.
 */
#include <string.h>
#include <sys/param.h>

#include "lib/health/survey.h"
#include "lib/util/util.h"

#define SAMPLE_SPACING_MS	100
#define BRIEF_SPACING_MS	40
/* On a slow link, the queue that flows build as they start takes seconds to drain. */
#define DRAIN_MS		10000
#define DRAINED_MS		2000
#define NO_PLANE		MPNIC_MAX_PLANES

/* A plane is slow below two thirds of the others' rate, and a host below a third of theirs. */
#define PLANE_RATIO		1.5
#define HOST_RATIO		3.0
#define SHUNNED_RATIO		1.15
/* A busy CPU spends as long on each packet of a train as on a small ping. */
#define CPU_BOUND_RTTS		4

/* Between trains: to one peer, and to any. Each is at least so many times a train's length. */
#define CALM_PEER_MS		500
#define CALM_PEER_TRAINS	100
#define CALM_ANY_MS		125
#define CALM_ANY_TRAINS		25
#define URGENT_PEER_MS		100
#define URGENT_PEER_TRAINS	16
#define URGENT_ANY_TRAINS	4
#define URGENT_FOR_MS		3000
#define TIMED_AT_ONCE		3
#define BRIEF_TRAINS		5
#define TRAIN_PATIENCE_MS	300

static void push(uint32_t *samples, size_t count, uint32_t ns)
{
	memmove(samples + 1, samples, (count - 1) * sizeof(*samples));
	samples[0] = ns;
}

/* Both are 0 until there are that many samples. */
static uint64_t least_of(const uint32_t *samples, size_t count)
{
	uint32_t least = samples[0];

	for (size_t i = 1; i < count; i++)
		least = MIN(least, samples[i]);
	return least;
}

static uint64_t median_of(const uint32_t *samples, size_t count)
{
	uint64_t values[MPNIC_MAX_PLANES];

	if (!samples[count - 1])
		return 0;
	for (size_t i = 0; i < MPNIC_MAX_PLANES; i++)
		values[i] = i < count ? samples[i] : 0;
	return mpnic_median_of_others(values, NO_PLANE);
}

/* Faster probing only refines the latest sample, so that a passing queue cannot fill them all. */
void delay_add(const struct survey *s, struct trail *t, uint32_t rtt_ns, uint64_t now)
{
	if (t->rtt_ns[0] && now - t->rtt_ms < (s->brief ? BRIEF_SPACING_MS : SAMPLE_SPACING_MS)) {
		t->rtt_ns[0] = MIN(t->rtt_ns[0], rtt_ns);
		return;
	}
	push(t->rtt_ns, DELAY_SAMPLES, rtt_ns);
	t->rtt_ms = now;
}

/* Of the samples so far: small pings wait behind trains too. */
static uint32_t base_rtt(const struct trail *t)
{
	size_t count = DELAY_SAMPLES;

	while (count > 1 && !t->rtt_ns[count - 1])
		count--;
	return least_of(t->rtt_ns, count);
}

void delay_add_train(struct trail *t, uint32_t rtt_ns)
{
	uint32_t small = base_rtt(t);

	if (small)
		push(t->wire_ns, TRAIN_SAMPLES, rtt_ns > small ? rtt_ns - small : 1);
}

static uint32_t far_behind(const uint64_t delay_ns[MPNIC_MAX_PLANES], uint64_t margin_ns)
{
	uint32_t late = 0;

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		uint64_t usual = delay_ns[i] > margin_ns ? mpnic_median_of_others(delay_ns, i) : 0;

		if (usual && delay_ns[i] > 2 * usual && delay_ns[i] > usual + margin_ns)
			late |= BIT(i);
	}
	return late;
}

/*
 * The pings of one round leave in a burst, so on a busy host each plane seems a
 * little later than the one before. A fault stands clear of such a slope.
 */
uint32_t delay_outliers(const uint64_t delay_ns[MPNIC_MAX_PLANES], uint64_t margin_ns)
{
	uint32_t measured = 0, clear = 0, behind = far_behind(delay_ns, margin_ns);

	for (unsigned int i = 0; behind && i < MPNIC_MAX_PLANES; i++)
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
			clear |= above;
	}
	return clear & behind;
}

/* On a busy host one lucky round can give the other planes their least delay. */
static uint32_t late_planes(const struct survey *s, const struct watch *w)
{
	uint64_t least[MPNIC_MAX_PLANES], usual[MPNIC_MAX_PLANES];
	uint32_t late;

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++)
		least[i] = least_of(w->trails[i].rtt_ns, DELAY_SAMPLES);
	late = delay_outliers(least, s->late_ns);
	for (unsigned int i = 0; late && i < MPNIC_MAX_PLANES; i++)
		usual[i] = median_of(w->trails[i].rtt_ns, DELAY_SAMPLES);
	return late ? late & far_behind(usual, s->late_ns) : 0;
}

uint32_t delay_unproven(const struct survey *s, const struct watch *w)
{
	uint64_t least[MPNIC_MAX_PLANES];
	uint32_t measured = 0, returned = 0, full = 0;

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		const struct trail *t = &w->trails[i];

		least[i] = base_rtt(t);
		measured |= least[i] ? BIT(i) : 0;
		returned |= t->returned ? BIT(i) : 0;
		full |= t->rtt_ns[DELAY_SAMPLES - 1] ? BIT(i) : 0;
	}
	if (!measured)
		return 0;
	return (returned & ~measured) | (measured & ~full ? delay_outliers(least, s->late_ns) : 0);
}

static uint64_t usual_wire(const struct watch *w)
{
	uint64_t wire_ns[MPNIC_MAX_PLANES];

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++)
		wire_ns[i] = median_of(w->trails[i].wire_ns, TRAIN_SAMPLES);
	return mpnic_median_of_others(wire_ns, NO_PLANE);
}

/* In Mbit/s; 0 for no time. */
static double rate_of(const struct watch *w, uint64_t wire_ns)
{
	return wire_ns ? 1e3 * w->train_bits / wire_ns : 0;
}

/* Hosts whose ports negotiated another speed are another kind of host. */
static bool is_like_us(const struct survey *s, const struct watch *w)
{
	return !w->pace.speed || w->pace.speed / 100 == s->speed / 100;
}

/* To the usual peer. Of two the faster counts, since a fault only ever slows. */
static uint32_t usual_rate(const struct survey *s)
{
	uint64_t ns_per_mbit[MPNIC_MAX_PLANES] = {}, median;

	for (unsigned int i = 0; i < SURVEY_PEERS; i++) {
		const struct watch *w = &s->watches[i];

		if (w->used && w->live && w->train_bits && is_like_us(s, w))
			ns_per_mbit[i] = w->wire_ns * 1000000 / w->train_bits;
	}
	median = mpnic_median_of_others(ns_per_mbit, NO_PLANE);
	return median ? 1000000000 / median : 0;
}

struct mpnic_pace delay_pace(const struct survey *s)
{
	struct mpnic_pace pace = { .rate = usual_rate(s), .speed = s->speed };

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++)
		pace.load = MAX(pace.load, MIN(s->load[i], UINT32_MAX));
	return pace;
}

static bool falls_short(const struct survey *s, const struct watch *w, uint64_t wire_ns,
			double load, double others, double ratio)
{
	return others && (rate_of(w, wire_ns) + load) * ratio < others &&
	       wire_ns > 1e3 * w->train_bits / others + s->late_ns / 2.0;
}

/*
 * A train shares its links with traffic, which excuses it. But if traffic fills the other planes
 * and shuns this one, that is most of the proof; its queues blur what a train can add.
 */
static bool lags_its_fellows(const struct survey *s, const struct watch *w, unsigned int plane,
			     const uint64_t wire_ns[MPNIC_MAX_PLANES])
{
	double others = rate_of(w, mpnic_median_of_others(wire_ns, plane));
	uint64_t their_load = mpnic_median_of_others(s->load, plane);

	if (s->load[plane] * PLANE_RATIO >= their_load)
		return falls_short(s, w, wire_ns[plane], s->load[plane] + w->pace.load, others,
				   PLANE_RATIO);
	return falls_short(s, w, wire_ns[plane], 0, others,
			   2 * their_load > others ? SHUNNED_RATIO : PLANE_RATIO);
}

/* Against the same train on the other planes, and against the rate of other hosts. */
static uint32_t slow_planes(const struct survey *s, const struct watch *w, size_t train,
			    uint32_t hosts)
{
	uint64_t wire_ns[MPNIC_MAX_PLANES], least = UINT32_MAX;
	uint32_t slow = 0, timed = 0;

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		wire_ns[i] = w->trails[i].wire_ns[train];
		if (!wire_ns[i])
			continue;
		timed |= BIT(i);
		least = MIN(least, wire_ns[i]);
	}
	for_each_plane(i, timed) {
		/* None lags that is close to the fastest, and this runs at every visit. */
		if ((wire_ns[i] > least + s->late_ns / 2 && lags_its_fellows(s, w, i, wire_ns)) ||
		    (wire_ns[i] > (uint64_t)CPU_BOUND_RTTS * base_rtt(&w->trails[i]) &&
		     falls_short(s, w, wire_ns[i], s->load[i] + w->pace.load, hosts, HOST_RATIO)))
			slow |= BIT(i);
	}
	return slow;
}

/*
 * Of these delayed planes, those whose delay may still be a queue that our own traffic has built,
 * at either end. Such a queue drains, and a fault stays. A brief survey cannot wait to see.
 */
static uint32_t draining_planes(const struct survey *s, struct watch *w, uint32_t delayed,
				uint64_t now)
{
	struct mpnic_pace own = delay_pace(s);
	bool busy = 4 * MAX(own.load, w->pace.load) > MAX(own.rate, w->pace.rate);
	uint32_t draining = 0, least = UINT32_MAX;

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++)
		least = MIN(least, base_rtt(&w->trails[i]) ?: UINT32_MAX);
	for_each_plane(i, s->brief ? 0 : delayed) {
		struct trail *t = &w->trails[i];

		if (busy && base_rtt(t) > 2ULL * least + s->late_ns) {
			if (!t->queued_to_ms || now > t->queued_to_ms + DRAINED_MS)
				t->queued_from_ms = now;
			t->queued_to_ms = now;
		}
		if (t->queued_to_ms && now <= t->queued_to_ms + DRAINED_MS &&
		    now < t->queued_from_ms + DRAIN_MS)
			draining |= BIT(i);
	}
	return draining;
}

void delay_judge(struct survey *s, struct watch *w, uint64_t now)
{
	uint32_t late, delayed, hosts, by[TRAIN_SAMPLES] = {};

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		if (!w->seen.paths[i].symptom)
			continue;
		memset(w->trails[i].rtt_ns, 0, sizeof(w->trails[i].rtt_ns));
		memset(w->trails[i].wire_ns, 0, sizeof(w->trails[i].wire_ns));
	}
	w->wire_ns = usual_wire(w);
	hosts = is_like_us(s, w) ? MAX(usual_rate(s), w->pace.rate) : 0;
	late = late_planes(s, w);
	for (size_t train = 0; !s->mixed_speeds && train < TRAIN_SAMPLES; train++)
		by[train] = slow_planes(s, w, train, hosts);
	if (by[0] && !w->seems_slow)
		w->slow_ms = now;
	w->seems_slow = by[0];
	/* A second slow train in a row is a reason to try all peers. */
	if (by[0] & by[1] && s->suspicion_ms < w->slow_ms)
		s->suspicion_ms = now;
	/* One train that met another on the way does not acquit. */
	w->slow = (by[0] & by[1] & by[2]) | (w->slow & (by[0] | by[1]));
	delayed = late | w->slow;
	if (delayed)
		delayed &= ~draining_planes(s, w, delayed, now);
	/* A slow port holds up small pings too. */
	for_each_plane(i, delayed) {
		w->seen.paths[i].symptom = w->slow & BIT(i) ? MPNIC_SYMPTOM_SLOW :
							      MPNIC_SYMPTOM_LATE;
		w->seen.paths[i].direction = MPNIC_DIRECTION_NONE;
	}
}

static bool is_timed(const struct watch *w)
{
	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++)
		if (w->trails[i].wire_ns[TRAIN_SAMPLES - 1])
			return true;
	return false;
}

static bool awaits_timing(const struct watch *w)
{
	return w->trains < 2 * TRAIN_SAMPLES && !is_timed(w);
}

/* With little time, a few peers that are fully timed are worth more than all half so. */
static bool has_turn(const struct survey *s, const struct watch *w)
{
	unsigned int begun = 0;

	for (const struct watch *other = s->watches; other < s->watches + SURVEY_PEERS; other++)
		begun += other->used && other->live && other->trains && awaits_timing(other);
	return w->trains || begun < TIMED_AT_ONCE;
}

/* On a plane that is known to be dead or narrow, none is awaited. */
static bool is_under_way(const struct survey *s, const struct watch *w, uint64_t now)
{
	if (!w->used || now - w->train.sent_ms >= TRAIN_PATIENCE_MS / (s->brief ? 3 : 1))
		return false;
	for_each_plane(i, w->train.planes & ~w->train.returned)
		if (w->seen.paths[i].symptom < MPNIC_SYMPTOM_LOSS && !w->trails[i].missed)
			return true;
	return false;
}

/* Trains take a small share of the slowest link, however slow that is. */
bool delay_wants_train(const struct survey *s, const struct watch *w, uint64_t now)
{
	uint64_t own = now - w->train.sent_ms, any = now - s->train_ms, length_ms = 0;
	bool ready = false;

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		length_ms = MAX(length_ms, w->trails[i].wire_ns[0] / 1000000);
		ready |= w->trails[i].rtt_ns[0];
	}
	/* Two at once would share this host's ports, and both seem slow. */
	for (const struct watch *other = s->watches; other < s->watches + SURVEY_PEERS; other++)
		if (is_under_way(s, other, now))
			return false;
	if (!ready || s->mixed_speeds)
		return false;
	if (s->brief)
		return any >= s->train_length_ms && own >= MAX(BRIEF_SPACING_MS, 2 * length_ms) &&
		       (awaits_timing(w) ? has_turn(s, w) :
					   w->seems_slow && w->trains < BRIEF_TRAINS);
	if (awaits_timing(w) || w->train.sent_ms < s->suspicion_ms ||
	    (w->seems_slow ? now - w->slow_ms < URGENT_FOR_MS : w->slow))
		return own >= MAX(URGENT_PEER_MS, URGENT_PEER_TRAINS * length_ms) &&
		       any >= URGENT_ANY_TRAINS * s->train_length_ms;
	/* The peers take turns. */
	return own >= MAX(MAX(CALM_PEER_MS, 2 * CALM_ANY_MS * survey_count(s, true)),
			  CALM_PEER_TRAINS * length_ms) &&
	       any >= MAX(CALM_ANY_MS, CALM_ANY_TRAINS * s->train_length_ms);
}
