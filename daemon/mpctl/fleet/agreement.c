// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "mpctl/cli/cli.h"
#include "mpctl/cli/output.h"
#include "mpctl/fleet/agreement.h"

/* Only with keys can what a host accepts be more than what it uses. */
struct vote {
	uint64_t uses, accepts;
	const struct party *party;
	size_t friends;		/* the hosts that it can talk to, and itself */
};

static void set_term(struct terms *t, enum term_id term, bool known, uint64_t value)
{
	t->known |= known ? BIT(term) : 0;
	t->value[term] = value;
}

static uint64_t number_of(const uint8_t *bytes, size_t len)
{
	uint64_t value = 0;

	while (len--)
		value = value << 8 | *bytes++;
	return value;
}

void terms_from_status(struct terms *t, const struct mpnic_status *s)
{
	uint64_t node = number_of(s->node.bytes, MPNIC_NODE_LEN);
	uint32_t fastest = 0;

	*t = (struct terms){};
	for_each_plane(i, s->plane_mask)
		fastest = MAX(fastest, s->planes[i].speed);
	set_term(t, TERM_WIRE_VERSION, s->wire_version, s->wire_version);
	set_term(t, TERM_UDP_PORT, s->udp_port, s->udp_port);
	set_term(t, TERM_FABRIC_ID, true, s->fabric_id);
	set_term(t, TERM_OPEN, s->open || s->has_key, s->open);
	set_term(t, TERM_KEY, s->n_fingerprints && !s->open,
		 number_of(s->fingerprints[0].bytes, MPNIC_FINGERPRINT_LEN));
	t->second_key = number_of(s->fingerprints[s->n_fingerprints > 1].bytes,
				  MPNIC_FINGERPRINT_LEN);
	set_term(t, TERM_NODE, node, node);
	set_term(t, TERM_MTU, s->mtu, s->mtu);
	set_term(t, TERM_SPEED, fastest, fastest);
}

const char *term_name(enum term_id term)
{
	static const char *const names[TERM_COUNT] = {
		[TERM_WIRE_VERSION] = "wire-version",
		[TERM_UDP_PORT] = "udp-port",
		[TERM_FABRIC_ID] = "fabric-id",
		[TERM_OPEN] = "key",
		[TERM_KEY] = "key",
		[TERM_NODE] = "node",
		[TERM_MTU] = "mtu",
		[TERM_SPEED] = "speed",
	};

	return names[term];
}

static struct word describe(enum term_id term, const struct vote *v)
{
	static const char *const nouns[TERM_COUNT] = {
		[TERM_WIRE_VERSION] = "wire version",
		[TERM_UDP_PORT] = "UDP port",
		[TERM_FABRIC_ID] = "fabric id",
		[TERM_MTU] = "MTU",
	};
	struct word w = {};

	if (term == TERM_OPEN)
		str_append(w.s, sizeof(w.s), "%s", v->uses ? "no key (open)" : "a key");
	else if (term == TERM_KEY)
		str_append(w.s, sizeof(w.s), "key %016" PRIx64, v->uses);
	else if (term == TERM_SPEED)
		str_append(w.s, sizeof(w.s), "ports of %s", format_speed(v->uses).s);
	else
		str_append(w.s, sizeof(w.s), "%s %" PRIu64, nouns[term], v->uses);
	if (v->accepts != v->uses)
		str_append(w.s, sizeof(w.s), " (accepting %016" PRIx64 " too)", v->accepts);
	return w;
}

static int by_value(const void *pa, const void *pb)
{
	const struct vote *a = pa, *b = pb;

	if (a->uses != b->uses)
		return a->uses < b->uses ? -1 : 1;
	return (a->accepts > b->accepts) - (a->accepts < b->accepts);
}

/* How many votes sort before this one; with or_equal, or with it. */
static size_t rank_of(const struct vote *votes, size_t count, uint64_t uses, uint64_t accepts,
		      bool or_equal)
{
	const struct vote key = { .uses = uses, .accepts = accepts };
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (by_value(&votes[middle], &key) < or_equal)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static bool can_talk(const struct vote *a, const struct vote *b)
{
	return a->uses == b->uses || (a->uses == b->accepts && b->uses == a->accepts);
}

/* As can_talk() has it, without trying every pair. */
static size_t count_friends(const struct vote *votes, size_t n, const struct vote *v)
{
	size_t friends = rank_of(votes, n, v->uses, UINT64_MAX, true) -
			 rank_of(votes, n, v->uses, 0, false);

	if (v->accepts != v->uses)
		friends += rank_of(votes, n, v->accepts, v->uses, true) -
			   rank_of(votes, n, v->accepts, v->uses, false);
	return friends;
}

static void find_minority(struct vote *votes, size_t count, enum term_id term, dissent_fn *dissent)
{
	/* Of those who cannot talk to all, the one with most friends; and the same of its foes. */
	const struct vote *lead = NULL, *rival = NULL;
	struct vote *end = votes + count;
	char clause[320];

	for (struct vote *v = votes; v < end; v++) {
		v->friends = v > votes && !by_value(v - 1, v) ? v[-1].friends :
								count_friends(votes, count, v);
		if (v->friends < count && (!lead || v->friends >= lead->friends))
			lead = v;
	}
	for (const struct vote *v = votes; lead && v < end; v++)
		if (!can_talk(v, lead) && (!rival || v->friends > rival->friends))
			rival = v;
	for (const struct vote *v = votes; rival && v < end; v++) {
		const struct vote *other = can_talk(v, lead) ? rival : lead;

		if (other == rival && (2 * lead->friends > count || can_talk(v, rival)))
			continue;
		if (term == TERM_SPEED && v->uses > other->uses)
			continue;
		snprintf(clause, sizeof(clause), "has %s, and %zu of %zu hosts %s %s",
			 describe(term, v).s,
			 rank_of(votes, count, other->uses, UINT64_MAX, true) -
			 rank_of(votes, count, other->uses, 0, false), count,
			 other->friends == 1 ? "has" : "have", describe(term, other).s);
		dissent(v->party, term, clause);
	}
}

static void find_twins(const struct vote *votes, size_t count, dissent_fn *dissent)
{
	char clause[320];

	for (size_t i = 0; i < count; i++) {
		const struct vote *v = &votes[i];
		const struct vote *twin = i && v[-1].uses == v->uses ? v - 1 : v + 1;

		if (twin == votes + count || twin->uses != v->uses)
			continue;
		snprintf(clause, sizeof(clause), "has the same node id as %s", twin->party->name);
		dissent(v->party, TERM_NODE, clause);
	}
}

void agreement_check(const struct party *parties, size_t count, dissent_fn *dissent)
{
	struct vote *votes = must(calloc(count + 1, sizeof(*votes)));

	for (enum term_id term = 0; term < TERM_COUNT; term++) {
		size_t n = 0;

		for (const struct party *p = parties; p < parties + count; p++) {
			uint64_t uses = p->terms->value[term];

			if (p->terms->known & BIT(term))
				votes[n++] = (struct vote){
					uses, term == TERM_KEY ? p->terms->second_key : uses, p, 0
				};
		}
		qsort(votes, n, sizeof(*votes), by_value);
		if (term == TERM_NODE)
			find_twins(votes, n, dissent);
		else
			find_minority(votes, n, term, dissent);
	}
	free(votes);
}
