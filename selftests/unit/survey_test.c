// SPDX-License-Identifier: GPL-2.0
/* Which planes mpctl calls late or slow, given their round trips in microseconds. */
#include "mpctl/diagnose/survey.h"
#include "tap.h"

static uint32_t late(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	uint64_t delay_ns[MPNIC_MAX_PLANES] = { a * 1000, b * 1000, c * 1000, d * 1000 };

	return survey_outliers(delay_ns, 1000000);
}

static struct sample sample = { .late_ns = 1000000 };

/* Plane 1 takes "ours" to answer, and the three others "theirs". */
static void rounds(unsigned int count, bool full, uint64_t ours, uint64_t theirs)
{
	struct pinger *p = &sample.pinger;

	p->peer.path_mask = 0xf;
	while (count--) {
		p->before = p->peer;
		p->out = true;
		for_each_plane(i, p->peer.path_mask) {
			p->peer.paths[i].pings++;
			p->peer.paths[i].pings_returned++;
			p->peer.paths[i].ping_rtt_ns = (i == 1 ? ours : theirs) * 1000;
		}
		survey_count(&sample, full);
	}
}

/* Of plane 1; the sample then starts anew. */
static enum mpnic_symptom symptom(void)
{
	struct mpnic_sighting sighting = {};

	survey_add_delays(&sample, &sighting);
	sample = (struct sample){ .late_ns = 1000000 };
	return sighting.paths[1].symptom;
}

static void test_rounds(void)
{
	rounds(7, false, 4140, 240);
	rounds(7, true, 4500, 600);
	check(symptom() == MPNIC_SYMPTOM_LATE, "a plane that delays all pings alike is late");

	sample.late_ns = 5000000;
	rounds(7, false, 4140, 240);
	rounds(7, true, 4500, 600);
	check(!symptom(), "unless LateUSec= allows for that much");

	rounds(7, false, 3000, 240);
	rounds(7, true, 17000, 600);
	check(symptom() == MPNIC_SYMPTOM_SLOW, "one that delays long pings far more is slow");

	rounds(6, false, 4000, 4000);
	rounds(1, false, 4000, 600);
	rounds(6, true, 9000, 9000);
	rounds(1, true, 9000, 1000);
	check(!symptom(), "a lucky round of the others, on a busy host, is no fault");

	sample.pinger.peer.paths[1].state = MPNIC_STATE_PROBING;
	rounds(1, true, 150, 600);
	sample.pinger.peer.paths[1].state = MPNIC_STATE_UP;
	rounds(7, false, 150, 240);
	rounds(6, true, 1580, 600);
	check(symptom() == MPNIC_SYMPTOM_SLOW, "a ping that went unpadded hides no slow port");
}

int main(void)
{
	check(!late(40, 140, 240, 340), "planes of unequal length are not late");
	check(late(40, 4140, 240, 340) == BIT(1), "one that is milliseconds behind is");
	check(late(40, 4140, 240, 9000) == (BIT(1) | BIT(3)), "and so are two");
	check(late(40, 4140, 0, 0) == BIT(1), "and one of only two");
	check(!late(1000, 2000, 3000, 4200), "the slope of a busy host is no fault");
	check(!late(600, 0, 2400, 3300), "nor is it with a plane missing");
	test_rounds();
	return tap_done();
}
