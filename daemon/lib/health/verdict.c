// SPDX-License-Identifier: GPL-2.0
/*
 * Trouble with one peer points at that peer's port, and trouble with some at
 * the fabric. Trouble with all is this host's port or the whole plane, and only
 * the peers' word on each other tells which. In doubt no port is blamed.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "lib/health/verdict.h"

/* Log-likelihood ratios. A port is named on the stronger one. */
#define PLANE_LOSS_PROOF	9.0
#define PEER_LOSS_PROOF		12.0
#define MIN_LOSS_RATE		0.0005
/* Congestion may cost all planes alike this share of their pings, and no more. */
#define BEARABLE_LOSS		0.005
#define SHARED_LOSS_PINGS	100
/* Losses that clean witnesses would have seen, if the whole plane lost alike. */
#define WITNESS_LOSS_PROOF	4.0
#define TIMED_QUORUM		3

struct finding {
	enum mpnic_blame blame;
	enum mpnic_symptom symptom;
	bool wide;
	const struct mpnic_tally *tally;
};

static double xlog(double k, double expected)
{
	return k > 0 ? k * log(k / expected) : 0;
}

/* How strongly the counts say that a loses at well over the rate of b. */
static double loses_more(double lost_a, double sent_a, double lost_b, double sent_b)
{
	double rate;

	if (!sent_a || !sent_b || lost_a / sent_a < MAX(2.5 * lost_b / sent_b, MIN_LOSS_RATE))
		return 0;
	rate = (lost_a + lost_b) / (sent_a + sent_b);
	return xlog(lost_a, rate * sent_a) + xlog(lost_b, rate * sent_b);
}

static double beyond_bearable(double lost, double sent)
{
	if (sent < SHARED_LOSS_PINGS || lost < 3 * BEARABLE_LOSS * sent)
		return 0;
	return xlog(lost, BEARABLE_LOSS * sent) - (lost - BEARABLE_LOSS * sent);
}

/*
 * A plane is judged against the others, which cancels out congestion. What they all share
 * counts only where pings show much of it, to all peers or to one.
 */
static bool is_lossy(const struct mpnic_evidence *ev, unsigned int plane)
{
	const struct mpnic_plane_evidence *p = &ev->planes[plane];
	uint64_t sent = 0, lost = 0, pings = 0, pings_lost = 0;

	for_each_plane(i, ev->plane_mask & ~(1U << plane)) {
		sent += ev->planes[i].sent;
		lost += ev->planes[i].lost;
		pings += ev->planes[i].pings;
		pings_lost += ev->planes[i].pings_lost;
	}
	if (loses_more(p->lost, p->sent, lost, sent) >= PLANE_LOSS_PROOF)
		return true;
	/* This plane must have its part in the loss, and the others theirs. */
	if (!p->pings_lost || 4 * p->pings_lost * pings < pings_lost * p->pings ||
	    p->pings_lost * pings > 4 * pings_lost * p->pings)
		return false;
	return beyond_bearable(pings_lost + p->pings_lost, pings + p->pings) >= PLANE_LOSS_PROOF ||
	       beyond_bearable(ev->host.worst_lost, ev->host.worst_pings) >= PEER_LOSS_PROOF;
}

static bool loss_is_one_peers(const struct mpnic_plane_evidence *p)
{
	return loses_more(p->worst_lost, p->worst_sent, p->lost - p->worst_lost,
			  p->sent - p->worst_sent) >= PEER_LOSS_PROOF;
}

static bool loss_is_wide(const struct mpnic_plane_evidence *p)
{
	if (p->working == 1)
		return true;
	return p->losing.peers >= 2 && 2 * p->losing.peers >= p->working && !loss_is_one_peers(p);
}

bool mpnic_loss_is_unplaced(const struct mpnic_evidence *ev, unsigned int plane)
{
	const struct mpnic_plane_evidence *p = &ev->planes[plane];

	return p->lost && !(is_lossy(ev, plane) && (loss_is_one_peers(p) || loss_is_wide(p)));
}

/* The peers with which it could have shown. Trains take long on a slow link, so few are sent. */
static uint32_t delay_tested(const struct mpnic_plane_evidence *p)
{
	bool by_trains = p->delayed.slow == p->delayed.peers && p->timed >= TIMED_QUORUM;

	return by_trains ? p->timed : p->working;
}

static bool delay_is_wide(const struct mpnic_plane_evidence *p)
{
	return p->delayed.peers && 4 * p->delayed.peers >= 3 * delay_tested(p);
}

static enum mpnic_blame ask_witnesses(const struct mpnic_tally *t, unsigned int odds)
{
	uint32_t troubled = t->doubtful + t->cut_off;

	if (t->clean > odds * troubled && t->clean > t->awaited)
		return MPNIC_BLAME_LOCAL;
	if (troubled > t->clean && troubled > t->awaited)
		return MPNIC_BLAME_FABRIC;
	return MPNIC_BLAME_UNKNOWN;
}

static struct finding find_failure(const struct mpnic_plane_evidence *p)
{
	const struct mpnic_tally *t = &p->failing;
	struct finding f = { MPNIC_BLAME_UNKNOWN, t->symptom, !p->working, t };

	if (!t->peers)
		return (struct finding){};
	if (f.wide) {
		f.blame = t->symptom == MPNIC_SYMPTOM_NO_ROUTE ? MPNIC_BLAME_LOCAL :
								 ask_witnesses(t, 2);
		return f;
	}
	/* The cable works, so the fault lies with one of the hosts that forward. */
	if (p->direct && p->answered_ms <= t->youngest_ms) {
		f.blame = MPNIC_BLAME_FABRIC;
		return f;
	}
	/* The paths that look good may just not have been tried since. */
	if (p->answered_ms > t->youngest_ms || t->awaited)
		return f;
	if (t->cut_off == t->peers) {
		f.blame = MPNIC_BLAME_PEER;
		return f;
	}
	if (t->symptom == MPNIC_SYMPTOM_NO_ROUTE)
		return f;
	if (t->peers > 1 || t->doubtful || (t->clean && t->symptom == MPNIC_SYMPTOM_NO_ANSWER))
		f.blame = MPNIC_BLAME_FABRIC;
	else if (!t->clean)
		f.blame = MPNIC_BLAME_PEER;
	return f;
}

static struct finding find_loss(const struct mpnic_evidence *ev, unsigned int plane)
{
	const struct mpnic_plane_evidence *p = &ev->planes[plane];
	const struct mpnic_tally *t = &p->losing;
	struct finding f = { MPNIC_BLAME_UNKNOWN, MPNIC_SYMPTOM_LOSS, false, t };

	if (!is_lossy(ev, plane))
		return (struct finding){};
	if (loss_is_one_peers(p)) {
		f.blame = MPNIC_BLAME_PEER;
	} else if (loss_is_wide(p)) {
		double expected = (double)t->clean_probes * (double)p->lost / (double)p->sent;

		f.wide = true;
		/* A witness can miss a little loss by chance, so nearly all must agree. */
		f.blame = ask_witnesses(t, 6);
		if (f.blame == MPNIC_BLAME_LOCAL && expected < WITNESS_LOSS_PROOF)
			f.blame = MPNIC_BLAME_UNKNOWN;
	}
	return f;
}

static struct finding find_delay(const struct mpnic_plane_evidence *p)
{
	const struct mpnic_tally *t = &p->delayed;
	struct finding f = { MPNIC_BLAME_UNKNOWN, t->symptom, delay_is_wide(p), t };

	if (!t->peers)
		return (struct finding){};
	/* On a slow port, the pings to some peers wait behind long packets to others. */
	if (2 * t->slow >= t->peers)
		f.symptom = MPNIC_SYMPTOM_SLOW;
	/* Delay may be a passing queue, so the peer has to confirm it. */
	if (f.wide)
		f.blame = ask_witnesses(t, 6);
	else if (t->cut_off == t->peers)
		f.blame = MPNIC_BLAME_PEER;
	else if (t->peers > 1 && t->doubtful == t->peers)
		f.blame = MPNIC_BLAME_FABRIC;
	else if (f.symptom == MPNIC_SYMPTOM_SLOW && t->clean == t->peers)
		return (struct finding){};
	return f;
}

static struct finding find_crossing(const struct mpnic_plane_evidence *p)
{
	const struct mpnic_tally *t = &p->crossed;
	bool wide = 2 * t->peers > p->working;
	struct finding f = { MPNIC_BLAME_PEER, MPNIC_SYMPTOM_MISCABLED, wide, t };

	if (!t->peers)
		return (struct finding){};
	if (wide)
		f.blame = t->peers > 1 ? MPNIC_BLAME_LOCAL : MPNIC_BLAME_UNKNOWN;
	return f;
}

static struct finding find_admission(const struct mpnic_plane_evidence *p)
{
	if (!p->admitted.peers)
		return (struct finding){};
	return (struct finding){ MPNIC_BLAME_PEER, p->admitted.symptom, false, &p->admitted };
}

static struct finding find_own_fault(const struct mpnic_plane_evidence *p)
{
	struct finding f = { MPNIC_BLAME_LOCAL, p->port.symptom, true, NULL };

	if (!f.symptom)
		return (struct finding){};
	/* Hosts that all lose carrier together have lost their switch. */
	if (f.symptom == MPNIC_SYMPTOM_CARRIER && p->failing.cut_off >= 2 && !p->failing.clean) {
		f.blame = MPNIC_BLAME_FABRIC;
		f.tally = &p->failing;
	}
	return f;
}

/* A peer's fault, however grave, must not hide one that touches every peer. */
static unsigned int rank(const struct finding *f)
{
	if (!f->symptom)
		return 0;
	return (f->wide * 2 + (!f->wide && f->blame != MPNIC_BLAME_UNKNOWN)) * MPNIC_SYMPTOM_COUNT +
	       f->symptom;
}

static void describe_loss(const struct mpnic_plane_evidence *p, struct mpnic_verdict *v)
{
	v->loss_ppm = p->lost * 1000000 / p->sent;
	v->direction = MPNIC_DIRECTION_BOTH;
	if (4 * p->lost_rx <= p->lost)
		v->direction = MPNIC_DIRECTION_TX;
	else if (4 * p->lost_rx >= 3 * p->lost)
		v->direction = MPNIC_DIRECTION_RX;
	if (v->blame == MPNIC_BLAME_PEER) {
		v->loss_ppm = p->worst_lost * 1000000ULL / p->worst_sent;
		v->affected = 1;
		v->n_blamed = 1;
		v->blamed[0] = p->worst;
	}
}

static void judge_plane(const struct mpnic_evidence *ev, unsigned int plane,
			struct mpnic_verdict *v)
{
	const struct mpnic_plane_evidence *p = &ev->planes[plane];
	const struct finding findings[] = {
		find_own_fault(p), find_failure(p), find_loss(ev, plane), find_delay(p),
		find_crossing(p), find_admission(p),
	};
	const struct finding *f = &findings[0];

	/* A port that shows a fault of its own explains loss and delay as well. */
	for (size_t i = 1; i < sizeof(findings) / sizeof(*f); i++) {
		if (findings[0].symptom && (findings[0].symptom >= MPNIC_SYMPTOM_MTU ||
					    findings[i].symptom < MPNIC_SYMPTOM_MTU ||
					    findings[0].symptom == MPNIC_SYMPTOM_FLAPPING))
			continue;
		if (rank(&findings[i]) > rank(f))
			f = &findings[i];
	}

	v->blame = f->symptom || p->tested ? f->blame : MPNIC_BLAME_UNKNOWN;
	v->symptom = f->symptom;
	v->tested = p->tested;
	v->affected = f->symptom ? p->tested : 0;
	if (f->tally) {
		v->affected = f->tally->peers;
		v->direction = f->tally->directions;
		if (f->blame == MPNIC_BLAME_PEER) {
			v->n_blamed = MIN(f->tally->peers, MPNIC_BLAMED_MAX);
			memcpy(v->blamed, f->tally->first, v->n_blamed * sizeof(v->blamed[0]));
		}
		if (f->tally == &p->losing)
			describe_loss(p, v);
		if (f->tally == &p->delayed && f->wide)
			v->tested = delay_tested(p);
	}
	mpnic_explain(p, f->tally, v);
}

/* With no peer left to ask, the host cannot tell its own fault from that of all the others. */
static void judge_cut_off(const struct mpnic_evidence *ev, unsigned int plane,
			  struct mpnic_verdict *v)
{
	struct mpnic_reach reach;

	mpnic_judge_reach(ev, &reach);
	v->blame = MPNIC_BLAME_UNKNOWN;
	v->symptom = MPNIC_SYMPTOM_NO_ANSWER;
	v->tested = MAX(reach.silent, 1);
	v->affected = v->tested;
	snprintf(v->summary, sizeof(v->summary), "No peer answers on any plane.");
	snprintf(v->evidence, sizeof(v->evidence), "This host %s.", reach.summary);
	snprintf(v->advice, sizeof(v->advice), "If other hosts are up, run 'mpctl doctor' here.");
}

/* A cable to one host shows nothing while that host is silent, and carries nothing either. */
static void judge_dead_end(const struct mpnic_plane_evidence *p, struct mpnic_verdict *v)
{
	const struct mpnic_tally t = { .peers = 1, .first = { p->neighbour } };

	v->blame = MPNIC_BLAME_UNKNOWN;
	v->symptom = MPNIC_SYMPTOM_NO_ANSWER;
	v->tested = 1;
	v->affected = 1;
	mpnic_explain(p, &t, v);
}

void mpnic_judge(const struct mpnic_evidence *ev, unsigned int plane, struct mpnic_verdict *v)
{
	const struct mpnic_plane_evidence *p = &ev->planes[plane];
	static const struct mpnic_plane_evidence absent;

	memset(v, 0, sizeof(*v));
	if (!(ev->plane_mask & (1U << plane))) {
		v->blame = MPNIC_BLAME_LOCAL;
		v->symptom = MPNIC_SYMPTOM_NO_PORT;
		mpnic_explain(&absent, NULL, v);
	} else if (mpnic_is_cut_off(&ev->host) && p->port.symptom < MPNIC_SYMPTOM_MTU) {
		judge_cut_off(ev, plane, v);
	} else if (p->neighbour.name[0] && !p->tested && p->port.symptom < MPNIC_SYMPTOM_MTU) {
		judge_dead_end(p, v);
	} else {
		judge_plane(ev, plane, v);
	}
}

uint8_t mpnic_word(const struct mpnic_evidence *ev, unsigned int plane, uint32_t clean_probes)
{
	const struct mpnic_plane_evidence *p = &ev->planes[plane];

	if (p->port.symptom)
		return MPNIC_WORD_MY_PORT;
	if (p->working + p->failing.peers < 2)
		return MPNIC_WORD_NONE;
	if (!p->working || delay_is_wide(p) || (is_lossy(ev, plane) && loss_is_wide(p)))
		return MPNIC_WORD_CUT_OFF;
	/* The one peer that is allowed for may be the one who asks. */
	if (p->failing.peers - p->failing.cut_off > 1 ||
	    p->delayed.peers - p->delayed.cut_off > 1 ||
	    (p->losing.peers > 1 && !loss_is_one_peers(p)))
		return MPNIC_WORD_DOUBTFUL;
	return MIN(clean_probes / MPNIC_WORD_UNIT, MPNIC_WORD_CLEAN_MAX);
}
