// SPDX-License-Identifier: GPL-2.0
/* Verdicts from one reading of each peer, as mpctl takes them without the daemon. */
#include "lib/health/ruling.h"
#include "tap.h"

#define PEERS	5

static struct mpnic_dev dev;
static struct mpnic_peer peers[PEERS];
static struct mpnic_verdict v;
static struct mpnic_reach reach;
static uint32_t word_age_ms;

static void reset(void)
{
	memset(peers, 0, sizeof(peers));
	dev = (struct mpnic_dev){ .plane_mask = 0xf, .mtu = 1000 };
	for_each_plane(i, dev.plane_mask) {
		dev.planes[i] = (struct mpnic_plane){ .speed = 400000, .mtu = 1500 };
		snprintf(dev.planes[i].port_name, IF_NAMESIZE, "p%u", i);
	}
	for (int i = 0; i < PEERS; i++) {
		peers[i].node.bytes[0] = i;
		peers[i].state = MPNIC_PEER_STATE_UP;
		peers[i].path_mask = 0xf;
		snprintf(peers[i].name, sizeof(peers[i].name), "gpu%d", i);
	}
}

static void fail_paths(uint32_t whose, enum mpnic_reason reason)
{
	for_each_plane(i, whose)
		peers[i].paths[1] = (struct mpnic_path){
			.state = MPNIC_STATE_ISOLATED, .reason = reason, .changed_ms = 5000,
		};
}

static void give_words(uint8_t word, uint32_t age_ms)
{
	struct mpnic_witness w = { .words[1] = word };
	struct mpnic_info info = {};

	word_age_ms = age_ms;
	mpnic_info_put(&info, 200, "other", 5);
	mpnic_witness_put(&info, &w);
	for (int i = 0; i < PEERS; i++) {
		peers[i].info_len = info.len;
		memcpy(peers[i].info, info.bytes, info.len);
	}
}

static void expect(enum mpnic_blame blame, enum mpnic_symptom symptom, const char *name)
{
	struct mpnic_evidence ev;
	struct mpnic_sighting s;

	mpnic_evidence_init(&ev, &dev);
	for (int i = 0; i < PEERS; i++) {
		mpnic_sighting_init(&s, &peers[i]);
		mpnic_sighting_add_data(&s, &peers[i]);
		s.witness_ms = peers[i].info_len ? word_age_ms : MPNIC_NEVER;
		mpnic_evidence_add(&ev, &s);
	}
	mpnic_judge_reach(&ev, &reach);
	mpnic_judge(&ev, 1, &v);
	if (!check(v.blame == blame && v.symptom == symptom, "%s", name))
		printf("# %s %s\n", v.summary, v.evidence);
}

static void cross_paths(uint32_t whose)
{
	for_each_plane(i, whose)
		peers[i].paths[1].crossed = true;
}

static void test_cables(void)
{
	reset();
	cross_paths(BIT(2));
	expect(MPNIC_BLAME_PEER, MPNIC_SYMPTOM_MISCABLED, "one peer's port is on another plane");
	cross_paths(BIT(PEERS) - 1);
	expect(MPNIC_BLAME_LOCAL, MPNIC_SYMPTOM_MISCABLED, "this host's port is");
	dev.planes[1].hears_own = BIT(0);
	expect(MPNIC_BLAME_NONE, MPNIC_SYMPTOM_NONE, "on one segment, no port is on a wrong plane");

	reset();
	dev.planes[1].has_neighbour = true;
	dev.planes[1].neighbour = peers[3].node;
	fail_paths(BIT(0), MPNIC_REASON_NO_ANSWER);
	expect(MPNIC_BLAME_FABRIC, MPNIC_SYMPTOM_NO_ANSWER, "a host beyond the neighbour fails");
	for (int i = 0; i < PEERS; i++)
		peers[i].path_mask = i == 3 ? BIT(1) : BIT(0);
	expect(MPNIC_BLAME_NONE, MPNIC_SYMPTOM_NONE, "a cable that leads to one host alone");
	peers[3].state = MPNIC_PEER_STATE_LOST;
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_NO_ANSWER, "that host falls silent");
}

static void test_ports(void)
{
	reset();
	expect(MPNIC_BLAME_NONE, MPNIC_SYMPTOM_NONE, "healthy");
	dev.planes[1].speed = 100000;
	expect(MPNIC_BLAME_LOCAL, MPNIC_SYMPTOM_SLOW, "a port that negotiated less");
	dev.planes[1].mtu = 1000;
	expect(MPNIC_BLAME_LOCAL, MPNIC_SYMPTOM_MTU, "a port with a small MTU");
	dev.planes[1].state = MPNIC_STATE_DOWN;
	dev.planes[1].reason = MPNIC_REASON_CARRIER;
	dev.planes[1].no_carrier = true;
	fail_paths(0x1f, MPNIC_REASON_CARRIER);
	expect(MPNIC_BLAME_LOCAL, MPNIC_SYMPTOM_CARRIER, "no carrier");
	give_words(MPNIC_WORD_MY_PORT, 100);
	expect(MPNIC_BLAME_FABRIC, MPNIC_SYMPTOM_CARRIER, "no carrier on any host");
	dev.plane_mask = 0xd;
	expect(MPNIC_BLAME_LOCAL, MPNIC_SYMPTOM_NO_PORT, "no port");
}

static void test_peers(void)
{
	reset();
	strcpy(peers[2].name, "gpu2\033[2J\n");
	fail_paths(BIT(2), MPNIC_REASON_NO_ANSWER);
	expect(MPNIC_BLAME_PEER, MPNIC_SYMPTOM_NO_ANSWER, "one peer fails");
	check(v.n_blamed == 1 && strstr(v.summary, "gpu2\\x1b[2J\\x0a"), "its name stays text");
	for (int i = 0; i < PEERS; i++)
		peers[i].paths[1].answered_ms = 6000;
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_NO_ANSWER, "but the others were not tried since");

	reset();
	fail_paths(0x03, MPNIC_REASON_PEER_CARRIER);
	expect(MPNIC_BLAME_PEER, MPNIC_SYMPTOM_CARRIER, "two peers have no carrier");
	fail_paths(0x03, MPNIC_REASON_NO_ANSWER);
	expect(MPNIC_BLAME_FABRIC, MPNIC_SYMPTOM_NO_ANSWER, "some peers fail");
	fail_paths(0x1f, MPNIC_REASON_PEER_DRAIN);
	expect(MPNIC_BLAME_NONE, MPNIC_SYMPTOM_NONE, "a drain is no fault");

	fail_paths(0x1f, MPNIC_REASON_MTU);
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_MTU, "all fail, and no witness");
	give_words(20, 100);
	expect(MPNIC_BLAME_LOCAL, MPNIC_SYMPTOM_MTU, "the witnesses reach each other");
	for (int i = 0; i < PEERS; i++)
		peers[i].info_len--;
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_MTU, "a word that is cut short is ignored");
	give_words(20, 4500);
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_MTU, "so is one as old as the fault");
	give_words(MPNIC_WORD_CUT_OFF, 100);
	expect(MPNIC_BLAME_FABRIC, MPNIC_SYMPTOM_MTU, "the witnesses fail too");

	fail_paths(0x1f, MPNIC_REASON_NO_ROUTE);
	expect(MPNIC_BLAME_LOCAL, MPNIC_SYMPTOM_NO_ROUTE, "no route to any peer needs no witness");
	reset();
	fail_paths(BIT(2), MPNIC_REASON_NO_ROUTE);
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_NO_ROUTE, "no route to one is not its fault");

	reset();
	for (int i = 0; i < PEERS; i++)
		for (int j = 0; j < 4; j++)
			peers[i].paths[j].tx_segments = 100000;
	peers[4].paths[1].lost = 1000;
	peers[4].paths[1].loss_ppm = 10000;
	expect(MPNIC_BLAME_PEER, MPNIC_SYMPTOM_LOSS, "data is lost towards one peer");
	for (int i = 0; i < PEERS; i++)
		peers[i].state = MPNIC_PEER_STATE_LOST;
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_NO_ANSWER, "all peers are lost");
}

static void lose(uint32_t whom)
{
	for_each_plane(i, whom) {
		peers[i].state = MPNIC_PEER_STATE_LOST;
		peers[i].heard_ms = 5000;
	}
}

static void test_reach(void)
{
	struct mpnic_stranger *stranger = &dev.planes[2].strangers[MPNIC_ODDITY_KEY];

	reset();
	lose(BIT(1));
	expect(MPNIC_BLAME_NONE, MPNIC_SYMPTOM_NONE, "a lost peer is no plane's fault");
	check(!reach.trouble && reach.silent == 1 && !strcmp(reach.named[0].name, "gpu1"),
	      "but it is named");
	lose(0x7);
	expect(MPNIC_BLAME_NONE, MPNIC_SYMPTOM_NONE, "nor are most peers");
	check(reach.trouble == MPNIC_TROUBLE_PARTED, "but the host is parted from them");
	for (int i = 0; i < 3; i++)
		peers[i].heard_ms = MPNIC_FORGET_MS + 1;
	expect(MPNIC_BLAME_NONE, MPNIC_SYMPTOM_NONE, "hosts that left long ago");
	check(!reach.trouble && !reach.silent, "are forgotten");

	reset();
	lose(BIT(1));
	for (int i = 0; i < PEERS; i++)
		for (int j = 0; j < 4; j++)
			peers[i].paths[j].answered_ms = MPNIC_FRESH_MS;
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_NONE, "old answers prove nothing");
	check(!reach.trouble, "and one lost peer among idle ones is no sign of being cut off");

	lose(0x1f);
	*stranger = (struct mpnic_stranger){ true, MPNIC_ODDITY_KEY, .heard_ms = 60000 };
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_NO_ANSWER, "with all of them lost");
	check(reach.trouble == MPNIC_TROUBLE_CUT_OFF, "the host is cut off");
	stranger->heard_ms = 100;
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_NO_ANSWER, "if another key was heard since");
	check(reach.trouble == MPNIC_TROUBLE_KEY, "that is why");

	reset();
	peers[0].mtu = 500;
	expect(MPNIC_BLAME_NONE, MPNIC_SYMPTOM_NONE, "one peer with another MTU");
	check(!reach.trouble, "is that peer's trouble");
	peers[1].mtu = 500;
	peers[2].mtu = 500;
	expect(MPNIC_BLAME_NONE, MPNIC_SYMPTOM_NONE, "if most have another");
	check(reach.trouble == MPNIC_TROUBLE_MTU, "it is this host's");
}

/* Of five peers that are all delayed, so many seem slow and the rest late. */
static enum mpnic_symptom delay_with(int slow)
{
	struct mpnic_evidence ev;
	struct mpnic_sighting s;

	reset();
	mpnic_evidence_init(&ev, &dev);
	for (int i = 0; i < PEERS; i++) {
		mpnic_sighting_init(&s, &peers[i]);
		s.paths[1].symptom = i < slow ? MPNIC_SYMPTOM_SLOW : MPNIC_SYMPTOM_LATE;
		mpnic_evidence_add(&ev, &s);
	}
	mpnic_judge(&ev, 1, &v);
	return v.symptom;
}

/* Of 1,000 peers eight were tried, and so many are silent. */
static enum mpnic_trouble trouble_with(uint32_t silent)
{
	struct mpnic_evidence ev = {
		.host = {
			.answering = 8 - silent, .untested = 992, .silent.peers = silent,
			.silent_now = silent, .drawn = 8, .drawn_silent = silent,
		},
	};

	mpnic_judge_reach(&ev, &reach);
	return reach.trouble;
}

static void test_restless_blame(void)
{
	struct mpnic_verdict fault = { .symptom = MPNIC_SYMPTOM_LOSS, .tested = 4, .affected = 4 };
	struct ruling ruling = {};

	ruling_update(&ruling, &(struct mpnic_verdict){ .tested = 4 }, 1000);
	for (uint64_t now = 1250; now < 8000; now += 250) {
		fault.blame = now % 500 ? MPNIC_BLAME_LOCAL : MPNIC_BLAME_FABRIC;
		ruling_update(&ruling, &fault, now);
	}
	check(ruling.verdict.symptom && ruling.verdict.blame == MPNIC_BLAME_UNKNOWN,
	      "a fault whose blame keeps moving is still a fault");
}

int main(void)
{
	check(!trouble_with(3) && trouble_with(7) == MPNIC_TROUBLE_PARTED &&
	      trouble_with(8) == MPNIC_TROUBLE_CUT_OFF, "a sample speaks for a large cluster");
	test_restless_blame();
	test_ports();
	test_cables();
	test_peers();
	test_reach();
	check(delay_with(3) == MPNIC_SYMPTOM_SLOW && delay_with(2) == MPNIC_SYMPTOM_LATE,
	      "most peers decide between slow and late");
	return tap_done();
}
