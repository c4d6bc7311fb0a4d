// SPDX-License-Identifier: GPL-2.0
/* The meter of "mpctl bw" on model links, up to speeds that the lab cannot reach. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "mpctl/diagnose/meter.h"
#include "tap.h"

#define SLICE_NS	333000000
#define FLIGHTS		8192
#define PING_BYTES	138

struct link {
	const char *name;
	double mbit, rtt_us;
	unsigned long packet_bytes;
	double buffer;		/* bytes; a policer's bucket if it polices */
	bool polices;
	double loss;		/* behind the bottleneck */
	double most_loss;	/* that the load may suffer */
};

/* Counts and stamps are about to wrap. */
struct model {
	const struct link *link;
	double now, free_at, deepest;
	uint32_t ticket, reached, arrived;
	unsigned int head, tail;
	struct flight {
		double at;
		struct mpnic_echo echo;
	} flights[FLIGHTS];
};

static bool admit(struct model *m, double bytes)
{
	double ns_per_byte = 8e3 / m->link->mbit, begin = MAX(m->free_at, m->now);

	if ((begin - m->now) / ns_per_byte + bytes > m->link->buffer)
		return false;
	m->free_at = begin + bytes * ns_per_byte;
	m->deepest = MAX(m->deepest, m->free_at - m->now);
	return true;
}

static void carry(struct model *m, const struct mpnic_load *load)
{
	const struct link *link = m->link;
	double at;

	m->reached += load->packets;
	for (int i = 0; i < load->packets * (load->reflect ? MPNIC_LOAD_GAIN : 1); i++)
		m->arrived += admit(m, link->packet_bytes) && drand48() >= link->loss;
	if (!admit(m, PING_BYTES) || drand48() < link->loss)
		return;
	at = (link->polices ? m->now : m->free_at) + 1e3 * link->rtt_us;
	m->flights[m->tail++ % FLIGHTS] = (struct flight){ at, {
		.ticket = load->ticket, .rtt_ns = at - m->now,
		.reached = load->reflect ? m->reached : m->arrived, .returned = m->arrived,
		.reached_stamp = (uint64_t)at >> 8, .returned_stamp = (uint64_t)at >> 8,
	} };
}

static enum slice_action run_slice(struct model *m, struct slice *s, struct meter *meter)
{
	m->now += 3.0 * SLICE_NS;
	slice_begin(s, meter, m->now, SLICE_NS);
	for (;;) {
		struct mpnic_load load = { .ticket = m->ticket };
		enum slice_action action;
		uint64_t wait;

		while (m->head != m->tail && m->flights[m->head % FLIGHTS].at <= m->now)
			slice_echo(s, &m->flights[m->head++ % FLIGHTS].echo, m->now);
		action = slice_next(s, m->now, &load, &wait);
		if (action == SLICE_SEND) {
			carry(m, &load);
			m->ticket++;
		} else if (action != SLICE_WAIT) {
			return action;
		} else if (m->head != m->tail) {
			m->now = MIN(m->now + wait, m->flights[m->head % FLIGHTS].at);
		} else {
			m->now += wait;
		}
	}
}

static void try_link(const struct link *link, bool inward)
{
	struct meter meter = {
		.inward = inward, .packet_bytes = link->packet_bytes,
		.base_rtt = 1e3 * link->rtt_us,
	};
	double bits = 0, seconds = 0, sent = 0, lost = 0, mbit, longest;
	static struct model m;
	static struct slice s;
	bool done = true;

	m = (struct model){
		.link = link, .now = 256.0 * UINT32_MAX - 7.5 * SLICE_NS, .ticket = 1,
		.reached = UINT32_MAX - 999, .arrived = UINT32_MAX - 99,
	};
	for (int n = 0; n < 3; n++) {
		struct reading r;

		done &= run_slice(&m, &s, &meter) == SLICE_DONE;
		r = slice_reading(&s);
		bits += n ? r.bits : 0;
		seconds += n ? r.seconds : 0;
		sent += n ? r.sent : 0;
		lost += n ? r.lost : 0;
	}
	mbit = bits / seconds / 1e6 / (1 - link->loss);
	longest = 15e6 + 2e3 * link->rtt_us + 7 * 8e3 * link->packet_bytes / link->mbit;
	check(done && fabs(mbit / link->mbit - 1) < 0.05 && lost <= link->most_loss * sent &&
	      lost >= 0.7 * link->loss * sent && (link->polices || m.deepest < longest),
	      "%s, %s: %.1f Mbit/s, %.1f%% lost, a queue of %.1f ms", link->name,
	      inward ? "in" : "out", mbit, 100 * lost / sent, m.deepest / 1e6);
}

static void try_dead(void)
{
	static const struct link dead = { "dead", 100, 100, 1514, 1e6, false, 1, 1 };
	struct meter meter = { .packet_bytes = dead.packet_bytes, .base_rtt = 100000 };
	static struct model m = { .link = &dead, .ticket = 1 };
	static struct slice s;

	check(run_slice(&m, &s, &meter) == SLICE_SILENT && m.now - s.begin < 1.1e9 && s.sent < 30,
	      "a dead link gets one window, and is given up after a second");
}

int main(void)
{
	static const struct link links[] = {
		{ "5M with jumbo frames", 5, 10000, 9014, 9e6, false, 0, 0 },
		{ "200M, 10 ms away", 200, 10000, 1514, 1.5e6, false, 0, 0 },
		{ "200G", 200000, 20, 9014, 32e6, false, 0, 0 },
		{ "400G", 400000, 20, 1514, 32e6, false, 0, 0 },
		{ "400G, 2 ms away", 400000, 2000, 9014, 1e9, false, 0, 0 },
		{ "100G with a shallow buffer", 100000, 20, 4110, 2e6, false, 0, 0.15 },
		{ "a policer of 10M", 10, 200, 1514, 64e3, true, 0, 0.2 },
		{ "a policer of 100M with a deep bucket", 100, 200, 9014, 1e6, true, 0, 0.2 },
		{ "a policer of 100M, 10 ms away", 100, 10000, 1514, 32e3, true, 0, 0.2 },
		{ "200M that loses 5%", 200, 200, 1514, 1.5e6, false, 0.05, 0.065 },
		{ "100G that loses 5%", 100000, 20, 9014, 32e6, false, 0.05, 0.065 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		try_link(&links[i], false);
		try_link(&links[i], true);
	}
	try_dead();
	return tap_done();
}
