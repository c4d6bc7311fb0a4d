// SPDX-License-Identifier: GPL-2.0
/* Whom to watch, what to send, and which answer belongs to what. */
#include <string.h>
#include <sys/param.h>

#include "lib/health/survey.h"
#include "lib/util/util.h"

#define SMALL_PING		160
/* More than the burst that a rate limit usually lets through at once. */
#define TRAIN_BYTES		36000
#define HEALTH_INTERVAL_MS	2000
#define FULL_INTERVAL_MS	400
#define BRIEF_FULL_INTERVAL_MS	80
#define GREETING_INTERVAL_MS	8000
#define BRIEF_GREETING_MS	550
/* A ping is lost after this long, and a few of its peer's round trips. */
#define PATIENCE_MS		60
#define PATIENCE_RTTS		4
#define RTT_MAX_MS		1000
/* A peer is silent after so many probes in this time. The default hold is 2 s. */
#define SILENT_PROBES		4
#define SILENT_MS		2500
#define BRIEF_SILENT_MS		500
#define WORD_LIFE_MS		15000
#define LOAD_SPAN_MS		150

void survey_follow(struct survey *s, const struct mpnic_dev *dev, uint64_t now)
{
	uint64_t span = now - s->counted_ms;

	s->self = dev->node;
	s->mtu = dev->mtu;
	if (s->counted_ms && span < LOAD_SPAN_MS)
		return;
	s->speed = 0;
	for_each_plane(i, dev->plane_mask) {
		const uint64_t *stats = dev->planes[i].stats;
		const uint64_t bytes[] = {
			stats[MPNIC_A_PLANE_STATS_TX_BYTES] +
			stats[MPNIC_A_PLANE_STATS_TX_LOAD_BYTES],
			stats[MPNIC_A_PLANE_STATS_RX_BYTES] +
			stats[MPNIC_A_PLANE_STATS_RX_LOAD_BYTES],
		};

		s->speed = MAX(s->speed, dev->planes[i].speed);
		/* Trains that met a burst are remembered for a while, and so must the burst be. */
		s->load[i] /= 2;
		for (size_t way = 0; way < ARRAY_SIZE(bytes); way++) {
			if (s->counted_ms && bytes[way] > s->bytes[i][way])
				s->load[i] = MAX(s->load[i],
						 (bytes[way] - s->bytes[i][way]) / 125 / span);
			s->bytes[i][way] = bytes[way];
		}
	}
	s->counted_ms = now;
}

struct watch *survey_find(struct survey *s, const struct mpnic_node *node)
{
	for (struct watch *w = s->watches; w < s->watches + SURVEY_PEERS; w++)
		if (w->used && mpnic_same_node(&w->node, node))
			return w;
	return NULL;
}

unsigned int survey_count(const struct survey *s, bool live_only)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < SURVEY_PEERS; i++)
		count += s->watches[i].used && (s->watches[i].live || !live_only);
	return count;
}

static bool is_troubled(const struct watch *w)
{
	for (unsigned int i = 0; w->live && i < MPNIC_MAX_PLANES; i++)
		if (w->seen.paths[i].symptom)
			return true;
	return loss_seen(w);
}

static struct watch *find_place(struct survey *s)
{
	struct watch *oldest[2] = {}, *w;
	unsigned int troubled = 0;

	for (w = s->watches; w < s->watches + SURVEY_PEERS; w++)
		if (!w->used)
			return w;
	for (w = s->watches; w < s->watches + SURVEY_PEERS; w++) {
		bool kind = is_troubled(w);

		if (w->seen.presence >= MPNIC_PRESENCE_SILENT)
			return w;
		troubled += kind;
		if (!oldest[kind] || w->added_ms < oldest[kind]->added_ms)
			oldest[kind] = w;
	}
	return oldest[troubled > SURVEY_PEERS / 2];
}

struct watch *survey_add(struct survey *s, const struct mpnic_node *node, uint64_t now)
{
	struct watch *w = survey_find(s, node) ? NULL : find_place(s);

	if (w)
		*w = (struct watch){ .used = true, .node = *node, .added_ms = now };
	return w;
}

static uint64_t patience_ms(const struct watch *w)
{
	return PATIENCE_MS + PATIENCE_RTTS * w->rtt_ms;
}

/* In order, so that a ping is given up only after all that could have overtaken it. */
static void count_rounds(struct survey *s, struct watch *w, const struct mpnic_peer *peer,
			 uint64_t now)
{
	for (; w->n_rounds; w->n_rounds--) {
		const struct round *round = &w->rounds[w->first_round];
		uint32_t answered = round->returned & (w->all_copied ? round->copied : ~0U);

		if (answered != round->planes && now < round->sent_ms + patience_ms(w))
			break;
		/* What a wholly silent round means, only the next answer can tell. */
		if (!round->returned && w->live && w->answered_ms < round->sent_ms &&
		    w->n_rounds < SURVEY_ROUNDS / 2)
			break;
		if (w->live)
			loss_count(s, w, round, peer, now);
		w->first_round = (w->first_round + 1) % SURVEY_ROUNDS;
		w->rtt_ms -= howmany(w->rtt_ms, SURVEY_ROUNDS);
	}
}

/*
 * Clocks differ, and the kernel repeats a dead daemon's last word. So a word counts only from
 * when its stamp was seen to change, after a hello that we asked for.
 */
static void follow_word(struct watch *w, const struct mpnic_peer *peer, uint64_t now)
{
	struct mpnic_witness witness;

	w->pace = mpnic_pace_get(peer);
	if (!w->has_stamp && (!w->greeted_ms || now < w->greeted_ms + patience_ms(w)))
		return;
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

static bool is_silent(const struct survey *s, const struct watch *w, uint64_t now)
{
	return w->unanswered >= SILENT_PROBES &&
	       now >= w->asked_ms + (s->brief ? BRIEF_SILENT_MS : SILENT_MS) + 2 * w->rtt_ms;
}

static void date_symptoms(struct watch *w, const struct mpnic_peer *peer, uint64_t now)
{
	for_each_plane(i, peer->path_mask) {
		const struct mpnic_path *path = &peer->paths[i];
		struct trail *t = &w->trails[i];

		if (!w->seen.paths[i].symptom)
			t->since_ms = 0;
		else if (!t->since_ms)
			t->since_ms = now - (path->reason ? MIN(path->changed_ms, now - 1) : 0);
		if (w->seen.paths[i].symptom >= MPNIC_SYMPTOM_MTU)
			t->data_lost = path->lost;
	}
}

void survey_observe(struct survey *s, struct watch *w, const struct mpnic_peer *peer,
		    uint64_t now)
{
	bool was_live = w->live;

	w->read_ms = now;
	w->live = mpnic_sighting_init(&w->seen, peer) && !is_silent(s, w, now);
	if (is_silent(s, w, now))
		w->seen.presence = MPNIC_PRESENCE_SILENT;
	if (w->live && !was_live) {
		for_each_plane(i, peer->path_mask)
			w->trails[i].data_lost = peer->paths[i].lost;
	} else if (was_live && !w->live) {
		memset(w->trails, 0, sizeof(w->trails));
	}
	for_each_plane(i, peer->elsewhere)
		w->trails[i] = (struct trail){ .data_lost = peer->paths[i].lost };
	/* The peer's word on its direction may be old; our own pings are not. */
	for_each_plane(i, peer->path_mask)
		if (peer->paths[i].state == MPNIC_STATE_UP)
			w->seen.paths[i].symptom = MPNIC_SYMPTOM_NONE;
	count_rounds(s, w, peer, now);
	if (!w->live)
		return;

	follow_word(w, peer, now);
	if (w->stamp_changed_ms == now && suspects_us(s, peer))
		loss_open_episode(s);
	loss_judge(w);
	delay_judge(s, w, now);
	date_symptoms(w, peer, now);
}

static bool misses_full(const struct watch *w)
{
	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++)
		if (w->trails[i].missed_full && !w->seen.paths[i].symptom)
			return true;
	return false;
}

enum probe_kind survey_plan(const struct survey *s, const struct watch *w, uint64_t now,
			    struct mpnic_ping *ping)
{
	uint32_t full = MIN(MIN(s->mtu, w->seen.mtu ?: s->mtu) + MPNIC_OVERHEAD, UINT16_MAX);
	bool examine = now - w->health_ms >= HEALTH_INTERVAL_MS;
	bool greet = !w->greeted_ms ||
		     now - w->greeted_ms >= (s->brief ? BRIEF_GREETING_MS : GREETING_INTERVAL_MS);
	bool eager = s->brief || misses_full(w);

	*ping = (struct mpnic_ping){};
	if (w->n_rounds == SURVEY_ROUNDS)
		return PROBE_NONE;
	if (!w->live || !w->health_ms)
		return PROBE_HEALTH;
	/* However low the rate, every kind gets its turn. */
	if (w->probe > PROBE_HEALTH && greet && (!examine || w->greeted_ms < w->health_ms))
		return PROBE_HELLO;
	if (w->probe > PROBE_HEALTH && examine)
		return PROBE_HEALTH;
	if (w->ping > PROBE_SMALL || !w->ping) {
		ping->size = SMALL_PING;
		return PROBE_SMALL;
	}
	ping->size = full;
	if (delay_wants_train(s, w, now)) {
		ping->train = MIN(MAX(TRAIN_BYTES / full, 2), MPNIC_MAX_TRAIN);
		return PROBE_TRAIN;
	}
	if (now - w->full_ms >= (eager ? BRIEF_FULL_INTERVAL_MS : FULL_INTERVAL_MS))
		return PROBE_FULL;
	ping->size = SMALL_PING;
	return PROBE_SMALL;
}

void survey_sent(struct survey *s, struct watch *w, enum probe_kind kind,
		 const struct mpnic_ping *ping, uint64_t now)
{
	const struct round round = {
		.kind = kind, .ticket = ping->ticket, .sent_ms = now,
		.planes = kind >= PROBE_FULL ? ping->padded : ping->planes,
	};

	w->probed_ms = now;
	w->probe = kind;
	w->ping = kind >= PROBE_SMALL ? kind : w->ping;
	if (kind == PROBE_HELLO)
		w->greeted_ms = now;
	if (kind == PROBE_NONE || kind == PROBE_HELLO)
		return;
	if (!w->unanswered++)
		w->asked_ms = now;
	if (kind == PROBE_TRAIN) {
		w->train = round;
		/* The last ping crosses a second link on its way back. */
		w->train_bits = 8 * ping->size * (ping->train + 1);
		w->trains++;
		s->train_ms = now;
		s->train_length_ms = 0;
		return;
	}
	if (kind == PROBE_HEALTH)
		w->health_ms = now;
	if (kind == PROBE_FULL)
		w->full_ms = now;
	w->rounds[(w->first_round + w->n_rounds++) % SURVEY_ROUNDS] = round;
}

static struct round *find_round(struct watch *w, uint32_t ticket)
{
	for (unsigned int n = 0; n < w->n_rounds; n++) {
		struct round *round = &w->rounds[(w->first_round + n) % SURVEY_ROUNDS];

		if (round->ticket == ticket)
			return round;
	}
	return w->train.ticket == ticket ? &w->train : NULL;
}

void survey_echo(struct survey *s, const struct mpnic_echo *echo, uint64_t now)
{
	struct watch *w = survey_find(s, &echo->node);
	struct round *round = w ? find_round(w, echo->ticket) : NULL;
	uint32_t bit = BIT(echo->plane);
	struct trail *t;

	if (!w)
		return;
	t = &w->trails[echo->plane];
	w->answered_ms = now;
	w->unanswered = 0;
	*(echo->rtt_ns ? &t->returned : &t->copied) = true;
	if (round != &w->train)
		w->rtt_ms = MAX(w->rtt_ms, MIN(echo->rtt_ns / 1000000, RTT_MAX_MS));
	if (!round && echo->rtt_ns) {
		/* It was given up too soon. */
		t->missed = 0;
		t->missed_rx = 0;
		t->missed_full = 0;
	}
	if (round && !echo->rtt_ns)
		round->copied |= round->planes & bit;
	if (!round || !echo->rtt_ns || !(round->planes & ~round->returned & bit))
		return;
	round->returned |= bit;
	if (round->kind == PROBE_SMALL)
		delay_add(s, t, echo->rtt_ns, now);
	if (round->kind != PROBE_TRAIN)
		return;
	delay_add_train(t, echo->rtt_ns);
	s->train_length_ms = MAX(s->train_length_ms, t->wire_ns[0] / 1000000);
}

void survey_void(struct survey *s)
{
	for (struct watch *w = s->watches; w < s->watches + SURVEY_PEERS; w++) {
		w->n_rounds = 0;
		w->unanswered = 0;
	}
}

/*
 * The kernel proves only the way out, and a dead way back takes time to find. Long round trips
 * also leave a brief survey few samples of delay.
 */
static uint32_t undecided_planes(const struct survey *s, const struct watch *w)
{
	uint32_t planes = s->brief ? delay_unproven(s, w) : 0;

	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		if (w->seen.paths[i].symptom)
			planes &= ~BIT(i);
		else if (w->trails[i].copied && !w->trails[i].returned)
			planes |= BIT(i);
	}
	return planes;
}

bool survey_is_undecided(const struct survey *s)
{
	for (const struct watch *w = s->watches; w < s->watches + SURVEY_PEERS; w++)
		if (w->used && w->live && undecided_planes(s, w))
			return true;
	return loss_is_unproven(s);
}

bool survey_sighting(const struct survey *s, const struct watch *w, uint64_t now,
		     struct mpnic_sighting *seen)
{
	uint64_t age = now - MIN(now, w->read_ms);
	uint32_t undecided;

	if (!w->used || !w->read_ms || age > MPNIC_FRESH_MS)
		return false;
	*seen = w->seen;
	undecided = undecided_planes(s, w);
	/* Only an answer to our own pings counts, and only for so long. */
	if (w->live && (!w->answered_ms || now > w->answered_ms + MPNIC_FRESH_MS))
		seen->presence = MPNIC_PRESENCE_UNTESTED;
	if (seen->heard_ms != MPNIC_NEVER)
		seen->heard_ms += age;
	if (w->stamp_changed_ms && now < w->stamp_changed_ms + WORD_LIFE_MS)
		seen->witness_ms = now - MIN(now, w->stamp_changed_ms);
	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		struct mpnic_path_sighting *path = &seen->paths[i];
		const struct trail *t = &w->trails[i];
		uint64_t since = t->since_ms ?: s->loss_since_ms[i] ?: now;

		path->age_ms = MIN(now - MIN(now, since), INT32_MAX);
		if (path->answered_ms != MPNIC_NEVER)
			path->answered_ms += age;
		if (undecided & BIT(i))
			path->tested = false;
		path->timed = t->wire_ns[TRAIN_SAMPLES - 1];
		path->sent = t->sent;
		path->lost = t->lost;
		path->lost_rx = t->lost_rx;
	}
	return true;
}

/* The peer with which alone pings were lost. Its daemon then probes faster too. */
static void name_suspect(const struct survey *s, struct mpnic_info *info)
{
	const struct watch *suspect = NULL;

	for (const struct watch *w = s->watches; w < s->watches + SURVEY_PEERS; w++) {
		if (!w->used || !loss_seen(w))
			continue;
		if (suspect)
			return;
		suspect = w;
	}
	if (suspect)
		mpnic_info_put(info, MPNIC_INFO_SUSPECT, &suspect->node, sizeof(suspect->node));
}

void survey_give_word(struct survey *s, const struct mpnic_evidence *ev, uint64_t now,
		      struct mpnic_info *info)
{
	struct mpnic_witness witness = { .stamp_ms = now };
	const struct mpnic_pace pace = delay_pace(s);

	for_each_plane(i, ev->plane_mask) {
		uint32_t clean = 0;

		for (unsigned int bucket = 0; bucket < CLEAN_BUCKETS; bucket++)
			clean += s->clean[bucket][i];
		witness.words[i] = mpnic_word(ev, i, MAX(clean, s->clean_since_loss[i]));
	}
	memmove(s->clean[1], s->clean[0], sizeof(s->clean) - sizeof(s->clean[0]));
	memset(s->clean[0], 0, sizeof(s->clean[0]));
	mpnic_witness_put(info, &witness);
	mpnic_pace_put(info, &pace);
	name_suspect(s, info);
}
