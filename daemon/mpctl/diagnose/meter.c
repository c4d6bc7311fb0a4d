// SPDX-License-Identifier: GPL-2.0
/*
 * As in BBR (Cardwell et al., ACM Queue 2016), the pace and the window follow from the rate that
 * has lately arrived. A link with a queue is held full by the window. One that drops instead is
 * offered only a little more than it passes. Loss does not lower the pace, so a bad cable still
 * shows its rate.
 */
#include <sys/param.h>

#include "mpctl/diagnose/meter.h"

#define SECOND		1e9
#define MSEC		1000000ULL
#define STAMP_SECONDS	(256 / SECOND)

#define FIRST_BITS	20e6
#define LEAST_BITS	1e6
/* The queue covers a time slice of the scheduler, but must fit a switch's buffer. */
#define SLACK		(10 * MSEC)
#define SLACK_BYTES	16e6
#define CATCH_UP	(2 * MSEC)
/* Small enough for a policer's bucket or a shallow buffer. GSO packets are sized as TCP's are. */
#define BURST_SECONDS	0.0005
#define BURST_BYTES	512e3
#define BATCH_SECONDS	0.00005
/* Far less than one receive queue takes. */
#define FLOW_BITS	2e9
/* With its Ethernet header, over IPv6. */
#define PING_BYTES	138

#define STEP_SECONDS	0.004
#define STEP_PACKETS	4
#define LOSSY_PACKETS	16
#define LOSSY_SHARE	0.02
#define OVERRUN_SHARE	0.3
#define LOSSY_STEPS	8
#define SEARCH_GAIN	2.0
#define PROBE_GAIN	1.25
#define CRUISE_GAIN	1.03
/* A search goes on while one step in so many has gained this much. */
#define GROWTH		1.15
#define GROWTH_STEPS	3

#define PATIENCE	(20 * MSEC)
#define SILENCE		(1000 * MSEC)

static unsigned int gain_of(const struct meter *m)
{
	return m->inward ? MPNIC_LOAD_GAIN : 1;
}

/* In packets a second. */
static double rate_of(const struct meter *m)
{
	double rate = (m->steps ? LEAST_BITS : FIRST_BITS) / 8 / m->packet_bytes;

	for (unsigned int i = 0; i < METER_STEPS; i++)
		rate = MAX(rate, m->rates[i]);
	return rate;
}

uint64_t meter_slack(const struct meter *m)
{
	return MIN(SLACK, SECOND * SLACK_BYTES / m->packet_bytes / rate_of(m));
}

static double pace_of(const struct slice *s)
{
	const struct meter *m = s->meter;

	if (!s->lossy_steps || m->steps - m->grew_at < GROWTH_STEPS)
		return SEARCH_GAIN * rate_of(m);
	return (m->steps % METER_STEPS ? CRUISE_GAIN : PROBE_GAIN) * rate_of(m);
}

void slice_begin(struct slice *s, struct meter *meter, uint64_t now, uint64_t length)
{
	memset(s, 0, sizeof(*s));
	s->meter = meter;
	s->begin = now;
	s->warm = now + length / 3;
	s->end = now + length;
	s->next_at = now;
	s->heard_at = now;
	s->rtt = meter->base_rtt;
}

static unsigned int between(double value, unsigned int least, unsigned int most)
{
	return MIN(MAX(value, least), most);
}

static enum slice_action send_burst(struct slice *s, uint64_t now, struct mpnic_load *load,
				    unsigned int packets)
{
	const struct meter *m = s->meter;
	double rate = rate_of(m);

	load->packets = packets;
	load->reflect = m->inward;
	load->batch = between(rate * BATCH_SECONDS, 1, MPNIC_LOAD_BATCH);
	load->flow = s->bursts % between(rate * 8 * m->packet_bytes / FLOW_BITS, 1,
					 packets ? MPNIC_LOAD_FLOWS : 1);
	packets *= gain_of(m);
	s->sent += packets;
	s->sent_at = now;
	s->closing = now >= s->end;
	s->next_at = MAX(s->next_at + CATCH_UP, now) - CATCH_UP + SECOND * packets / pace_of(s);
	s->ring[load->ticket % METER_BURSTS] = (struct burst){
		load->ticket, ++s->bursts, s->sent, !packets
	};
	return SLICE_SEND;
}

enum slice_action slice_next(struct slice *s, uint64_t now, struct mpnic_load *load, uint64_t *wait)
{
	const struct meter *m = s->meter;
	uint64_t ask_at = MAX(s->sent_at, s->heard_at) + PATIENCE + 2 * s->rtt;
	double window = rate_of(m) * (2 * m->base_rtt + meter_slack(m)) / SECOND;
	double burst = MIN(rate_of(m) * BURST_SECONDS, BURST_BYTES / m->packet_bytes);
	unsigned int packets = between(burst / gain_of(m), 1, MPNIC_LOAD_PACKETS);
	uint64_t out = s->bursts - s->answered;

	if (!out && s->closing)
		return SLICE_DONE;
	if (now > MIN(s->heard_at, s->end) + SILENCE)
		return SLICE_SILENT;
	/* An empty burst finds out what became of those whose answers were lost. */
	if (out ? now >= ask_at : now >= s->end)
		return send_burst(s, now, load, 0);
	/* Two bursts may always be out, so that one is queued while the other is answered. */
	if (now >= s->end || s->sent - s->last.sent >= MAX(window, 2 * packets * gain_of(m)) ||
	    out >= METER_BURSTS / 2) {
		*wait = ask_at - now;
		return SLICE_WAIT;
	}
	if (now < s->next_at) {
		*wait = s->next_at - now;
		return SLICE_WAIT;
	}
	return send_burst(s, now, load, packets);
}

/* These two are 0 if a count or a clock has gone back, as when the peer restarts. */
static uint32_t since(uint32_t from, uint32_t to)
{
	return MAX((int32_t)(to - from), 0);
}

static double seconds_between(const struct tally *from, const struct tally *to)
{
	return since(from->stamp, to->stamp) * STAMP_SECONDS;
}

static void end_step(struct slice *s)
{
	double arrived = since(s->step.arrived, s->last.arrived);
	double seconds = seconds_between(&s->step, &s->last);
	uint64_t sent = s->last.sent - s->step.sent;
	struct meter *m = s->meter;

	if (seconds < MAX(STEP_SECONDS, m->base_rtt / SECOND) ||
	    sent < (s->lossy_steps ? LOSSY_PACKETS : STEP_PACKETS))
		return;
	/* The earlier rates came from a policer's bucket, which is now empty. */
	if (arrived < (1 - OVERRUN_SHARE) * sent) {
		memset(m->rates, 0, sizeof(m->rates));
		m->grew_at = m->steps - GROWTH_STEPS;
	}
	m->rates[m->steps++ % METER_STEPS] = arrived / seconds;
	if (arrived / seconds > GROWTH * m->best) {
		m->best = arrived / seconds;
		m->grew_at = m->steps;
	}
	s->step = s->last;
	s->lossy_steps -= !!s->lossy_steps;
	if (arrived < (1 - LOSSY_SHARE) * sent)
		s->lossy_steps = LOSSY_STEPS;
}

/*
 * The reading begins once the slice is warm. But a policer first passes what it saved up between
 * slices, and only a drop shows that it has nothing left.
 */
static void move_start(struct slice *s, bool dropped, uint64_t now)
{
	bool first_drop = dropped && !s->has_dropped;

	if (first_drop ? now + (s->warm - s->begin) < s->end :
			 now <= s->warm && (dropped || !s->has_dropped))
		s->from = s->last;
	s->has_dropped |= dropped;
}

void slice_echo(struct slice *s, const struct mpnic_echo *echo, uint64_t now)
{
	const struct burst *burst = &s->ring[echo->ticket % METER_BURSTS];
	const struct tally before = s->last;
	bool inward = s->meter->inward;

	if (burst->ticket != echo->ticket || burst->number <= s->answered)
		return;
	s->heard_at = now;
	s->rtt = echo->rtt_ns;
	s->last = (struct tally){
		.sent = burst->sent,
		.answers = s->last.answers + 1,
		.reached = echo->reached,
		.arrived = inward ? echo->returned : echo->reached,
		.stamp = inward ? echo->returned_stamp : echo->reached_stamp,
	};
	if (!s->answered) {
		s->first = s->last;
		s->step = s->last;
		s->from = s->last;
	}
	move_start(s, s->answered && burst->number == s->answered + 1 &&
		   since(before.arrived, s->last.arrived) < s->last.sent - before.sent, now);
	s->answered = burst->number;
	/* The link was idle before an empty burst. */
	if (burst->empty)
		return;
	s->to = s->last;
	end_step(s);
}

struct reading slice_reading(const struct slice *s)
{
	const struct meter *m = s->meter;
	uint32_t arrived = since(s->from.arrived, s->to.arrived);
	struct reading r = { .sent = s->last.sent - s->first.sent };

	if (m->inward)
		r.sent = (uint64_t)MPNIC_LOAD_GAIN * since(s->first.reached, s->last.reached);
	r.lost = r.sent - MIN(r.sent, since(s->first.arrived, s->last.arrived));
	if (s->to.answers <= s->from.answers || !arrived)
		return r;
	r.seconds = seconds_between(&s->from, &s->to);
	r.bits = 8.0 * arrived * m->packet_bytes +
		 8.0 * (s->to.answers - s->from.answers) * PING_BYTES;
	return r;
}
