// SPDX-License-Identifier: GPL-2.0
/* Verdicts from one reading of each peer, as mpctl takes them without the daemon. */
#include "lib/health/verdict.h"
#include "tap.h"

#define PEERS	5
#define WALL_MS	1000000

static struct mpnic_dev dev;
static struct mpnic_peer peers[PEERS];
static struct mpnic_verdict v;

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
	struct mpnic_witness w = { .stamp_ms = WALL_MS - age_ms, .words[1] = word };
	struct mpnic_info info = {};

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
	for (int i = 0; i < PEERS; i++)
		if (mpnic_sighting_init(&s, &peers[i], WALL_MS))
			mpnic_evidence_add(&ev, &s);
	mpnic_judge(&ev, 1, &v);
	if (!check(v.blame == blame && v.symptom == symptom, "%s", name))
		printf("# %s %s\n", v.summary, v.evidence);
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
	expect(MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_NONE, "lost peers prove nothing");
}

/* Of five peers that are all delayed, so many seem slow and the rest late. */
static enum mpnic_symptom delay_with(int slow)
{
	struct mpnic_evidence ev;
	struct mpnic_sighting s;

	reset();
	mpnic_evidence_init(&ev, &dev);
	for (int i = 0; i < PEERS; i++) {
		mpnic_sighting_init(&s, &peers[i], WALL_MS);
		s.paths[1].symptom = i < slow ? MPNIC_SYMPTOM_SLOW : MPNIC_SYMPTOM_LATE;
		mpnic_evidence_add(&ev, &s);
	}
	mpnic_judge(&ev, 1, &v);
	return v.symptom;
}

int main(void)
{
	test_ports();
	test_peers();
	check(delay_with(3) == MPNIC_SYMPTOM_SLOW && delay_with(2) == MPNIC_SYMPTOM_LATE,
	      "most peers decide between slow and late");
	return tap_done();
}
