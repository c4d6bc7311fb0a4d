// SPDX-License-Identifier: GPL-2.0
/*
 * Eight hosts on a simulated fabric, each with the daemon's survey, verdicts
 * and rulings. Only the kernel and the pacing of probes are modelled.
 */
#include <stdlib.h>

#include "lib/health/ruling.h"
#include "lib/health/survey.h"
#include "tap.h"

#define HOSTS		8
#define PLANES		4
#define BAD_PLANE	2
#define ALL		(BIT(HOSTS) - 1)
#define RUNS		10
#define FAINT_RUNS	150

enum kind { BLACK_HOLE, ONE_WAY, LOSSY, LATE, SLOW, LEAF, PAIR, FAINTLY_LOSSY };

struct host {
	struct mpnic_dev dev;
	struct survey survey;
	struct ruling rulings[PLANES];
	struct mpnic_peer peers[HOSTS];
	struct mpnic_info info;
	unsigned int turn;
	uint64_t next_probe;
};

static struct world {
	struct host hosts[HOSTS];
	unsigned int n_hosts;
	enum kind kind;
	uint32_t faulty;	/* hosts whose port has the fault */
	uint32_t guilty;	/* those that may be blamed */
	uint32_t stopped;	/* those whose daemon does not run */
	unsigned int wrong;
	uint64_t now;
} w;

static bool passes(unsigned int from, unsigned int to, unsigned int plane)
{
	bool a = w.faulty & BIT(from), b = w.faulty & BIT(to);

	if (w.kind == FAINTLY_LOSSY)
		return random() % 400;
	if (plane != BAD_PLANE)
		return true;
	switch (w.kind) {
	case BLACK_HOLE:
		return !a && !b;
	case ONE_WAY:
		return !b;
	case LOSSY:
		return !b || random() % 100;
	case LEAF:
		return a == b;
	case PAIR:
		return !a || !b;
	default:
		return true;
	}
}

static void ping(unsigned int from, unsigned int to, const struct mpnic_ping *sent)
{
	for (unsigned int i = 0; i < PLANES; i++) {
		struct mpnic_echo echo = { .ticket = sent->ticket, .node = { { to } }, .plane = i };
		bool faulty = i == BAD_PLANE && w.faulty & (BIT(from) | BIT(to));

		w.hosts[from].peers[to].paths[i].answered_ms += 100;
		if (!passes(from, to, i))
			continue;
		w.hosts[from].peers[to].paths[i].answered_ms = 0;
		if (!sent->train && passes(to, from, (i + 1 + random() % (PLANES - 1)) % PLANES))
			survey_echo(&w.hosts[from].survey, &echo, w.now);
		if (passes(to, from, i)) {
			echo.rtt_ns = 40000 + 100000 * i + random() % 20000;
			echo.rtt_ns += sent->train * (w.kind == SLOW && faulty ? 900000 : 450000);
			echo.rtt_ns += w.kind == LATE && faulty ? 2000000 : 0;
			survey_echo(&w.hosts[from].survey, &echo, w.now);
		}
	}
}

static void visit(unsigned int me)
{
	struct host *h = &w.hosts[me];
	struct watch *watch = &h->survey.watches[h->turn++ % (w.n_hosts - 1)];
	unsigned int to = watch->node.bytes[0];
	struct mpnic_ping sent;
	enum probe_kind kind;

	h->peers[to].info_len = w.hosts[to].info.len;
	memcpy(h->peers[to].info, w.hosts[to].info.bytes, MPNIC_INFO_LEN);
	survey_observe(&h->survey, watch, &h->peers[to], w.now);
	kind = survey_plan(&h->survey, watch, w.now, &sent);
	sent.ticket = h->turn;
	sent.planes = BIT(PLANES) - 1;
	sent.padded = sent.planes;
	survey_sent(&h->survey, watch, kind, &sent, w.now);
	if (kind >= PROBE_HEALTH)
		ping(me, to, &sent);
	h->next_probe = w.now + (loss_is_urgent(&h->survey) ? 2 : 17);
}

static bool is_wrong(unsigned int me, unsigned int plane, const struct mpnic_verdict *v)
{
	uint32_t blamed = v->blame == MPNIC_BLAME_LOCAL ? BIT(me) : 0;

	for (unsigned int i = 0; i < v->n_blamed; i++)
		blamed |= BIT(v->blamed[i].node.bytes[0]);
	return plane == BAD_PLANE ? blamed & ~w.guilty : v->symptom;
}

static void judge(unsigned int me, bool give_word)
{
	struct host *h = &w.hosts[me];
	struct mpnic_sighting seen;
	struct mpnic_evidence ev;
	struct mpnic_verdict v;

	mpnic_evidence_init(&ev, &h->dev);
	for (unsigned int i = 0; i < SURVEY_PEERS; i++)
		if (survey_sighting(&h->survey, &h->survey.watches[i], w.now, &seen))
			mpnic_evidence_add(&ev, &seen);
	for (unsigned int i = 0; i < PLANES; i++) {
		mpnic_judge(&ev, i, &v);
		if (ruling_update(&h->rulings[i], &v, w.now) && is_wrong(me, i, &v) && !w.wrong++)
			printf("# host %u, plane %u: %s %s\n", me, i, v.summary, v.evidence);
	}
	loss_review(&h->survey, &ev);
	if (give_word) {
		h->info.len = 0;
		survey_give_word(&h->survey, &ev, w.now, &h->info);
	}
}

static void run(unsigned int ms)
{
	while (ms--) {
		w.now++;
		for_each_plane(i, (BIT(w.n_hosts) - 1) & ~w.stopped) {
			if (w.now >= w.hosts[i].next_probe)
				visit(i);
			if ((w.now + 31UL * i) % 250 == 0)
				judge(i, (w.now + 31UL * i) % 500 == 0);
		}
	}
}

static void meet(struct host *h, unsigned int other)
{
	struct mpnic_peer *peer = &h->peers[other];

	peer->node.bytes[0] = other;
	snprintf(peer->name, sizeof(peer->name), "host%u", other);
	peer->state = MPNIC_PEER_STATE_UP;
	peer->path_mask = BIT(PLANES) - 1;
	for (unsigned int i = 0; i < PLANES; i++)
		peer->paths[i].plane = i;
	survey_add(&h->survey, &peer->node, w.now);
}

static void start(unsigned int n_hosts, enum kind kind, uint32_t faulty, uint32_t guilty)
{
	memset(&w, 0, sizeof(w));
	w.n_hosts = n_hosts;
	w.now = 100000;
	w.kind = kind;
	for (unsigned int i = 0; i < n_hosts; i++) {
		w.hosts[i].dev.plane_mask = BIT(PLANES) - 1;
		w.hosts[i].survey.self.bytes[0] = i;
		w.hosts[i].survey.mtu = 9000 - MPNIC_OVERHEAD;
		w.hosts[i].survey.late_ns = 1000000;
		for (unsigned int j = 0; j < n_hosts; j++)
			if (j != i)
				meet(&w.hosts[i], j);
	}
	run(3000 + random() % 1000);
	w.faulty = faulty;
	w.guilty = guilty;
}

/* The hosts that have come to this verdict. */
static uint32_t saying(enum mpnic_blame blame)
{
	uint32_t hosts = 0;

	for (unsigned int i = 0; i < w.n_hosts; i++)
		if (w.hosts[i].rulings[BAD_PLANE].verdict.blame == blame)
			hosts |= BIT(i);
	return hosts;
}

static void try_fault(const char *name, enum kind kind, uint32_t faulty, enum mpnic_blame blame)
{
	unsigned int found = 0, healed = 0, wrong = 0;

	for (unsigned int seed = 0; seed < RUNS; seed++) {
		srandom(seed);
		start(HOSTS, kind, faulty, blame == MPNIC_BLAME_LOCAL ? faulty : 0);
		run(kind == LOSSY ? 15000 : 5000);
		found += (saying(blame) & faulty) == faulty;
		w.faulty = 0;
		run(15000);
		healed += saying(MPNIC_BLAME_NONE) == ALL;
		wrong += w.wrong;
	}
	check(found == RUNS, "%s: the verdict is %s in %u of %d runs", name,
	      mpnic_blame_name(blame), found, RUNS);
	check(!wrong && healed == RUNS, "%s: no healthy port is blamed, and all see it heal", name);
}

/* Chance decides when a ping first meets the loss, so this takes many runs. */
static void test_faint_loss(void)
{
	unsigned int found = 0, wrong = 0;

	for (unsigned int seed = 0; seed < FAINT_RUNS; seed++) {
		srandom(seed);
		start(HOSTS, LOSSY, BIT(3), BIT(3));
		run(5000);
		found += saying(MPNIC_BLAME_LOCAL) == BIT(3);
		wrong += w.wrong;
	}
	check(100 * found >= 90 * FAINT_RUNS && !wrong,
	      "an idle port that loses 1%% is named within 5 s in %u of %d runs", found,
	      FAINT_RUNS);
}

static void test_limits(void)
{
	const struct mpnic_verdict *v = &w.hosts[3].rulings[BAD_PLANE].verdict;

	start(HOSTS, ONE_WAY, BIT(3), BIT(3));
	run(5000);
	check(saying(MPNIC_BLAME_PEER) == (ALL & ~BIT(3)), "all the others blame the peer's port");
	check(v->direction == MPNIC_DIRECTION_RX && strstr(v->summary, "on the way in"),
	      "the direction is named");

	start(2, BLACK_HOLE, BIT(0), 0);
	run(10000);
	check(saying(MPNIC_BLAME_UNKNOWN) == 3 && !w.wrong, "two hosts cannot tell, and say so");

	start(HOSTS, BLACK_HOLE, ALL, 0);
	w.stopped = ALL & ~BIT(3);
	run(30000);
	check(v->blame == MPNIC_BLAME_UNKNOWN && v->symptom && !w.wrong,
	      "the old word of stopped daemons convicts nobody");

	start(HOSTS, BLACK_HOLE, BIT(1) | BIT(5), BIT(1) | BIT(5));
	run(20000);
	check(saying(MPNIC_BLAME_LOCAL) == w.faulty && !w.wrong, "two bad ports on one plane");

	start(HOSTS, LOSSY, BIT(3), BIT(3));
	run(10000);
	check(w.hosts[3].survey.in_episode && !loss_is_urgent(&w.hosts[3].survey),
	      "once the loss is placed, probing slows down again");

	start(HOSTS, FAINTLY_LOSSY, 0, 0);
	run(60000);
	check(saying(MPNIC_BLAME_NONE) == ALL && !w.wrong,
	      "a little loss on all planes blames none");
}

static void test_sample(void)
{
	struct survey *s = &w.hosts[0].survey;
	struct mpnic_node bad = { { 3 } }, first = { { 1 } };

	start(HOSTS, BLACK_HOLE, BIT(3), BIT(3));
	run(2000);
	for (unsigned int i = 0; i < 100; i++) {
		struct mpnic_node node = { { 100 + i } };

		survey_add(s, &node, w.now + i);
	}
	check(survey_find(s, &bad) && !survey_find(s, &first),
	      "a bad peer stays as the rest rotate");
}

int main(void)
{
	try_fault("black hole at a port", BLACK_HOLE, BIT(3), MPNIC_BLAME_LOCAL);
	try_fault("black hole in a switch", BLACK_HOLE, ALL, MPNIC_BLAME_FABRIC);
	try_fault("one-way port", ONE_WAY, BIT(3), MPNIC_BLAME_LOCAL);
	try_fault("lossy port", LOSSY, BIT(3), MPNIC_BLAME_LOCAL);
	try_fault("lossy switch", LOSSY, ALL, MPNIC_BLAME_FABRIC);
	try_fault("late port", LATE, BIT(3), MPNIC_BLAME_LOCAL);
	try_fault("late switch", LATE, ALL, MPNIC_BLAME_FABRIC);
	try_fault("slow port", SLOW, BIT(3), MPNIC_BLAME_LOCAL);
	try_fault("slow switch", SLOW, ALL, MPNIC_BLAME_FABRIC);
	try_fault("leaf without uplink", LEAF, 0x07, MPNIC_BLAME_FABRIC);
	try_fault("one pair of hosts", PAIR, 0x11, MPNIC_BLAME_FABRIC);
	test_faint_loss();
	test_limits();
	test_sample();
	return tap_done();
}
