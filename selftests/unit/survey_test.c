// SPDX-License-Identifier: GPL-2.0
/* Which planes a survey calls late, slow or tested, given their round trips in microseconds. */
#include "lib/health/survey.h"
#include "tap.h"

static uint32_t late(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	uint64_t delay_ns[MPNIC_MAX_PLANES] = { a * 1000, b * 1000, c * 1000, d * 1000 };

	return delay_outliers(delay_ns, 1000000);
}

static struct survey survey;
static struct watch *const watch = survey.watches;
static uint64_t now = 1000;

static void begin(void)
{
	survey = (struct survey){ .late_ns = 1000000 };
	*watch = (struct watch){ .used = true, .live = true, .train_bits = 5 * 9000 * 8 };
}

/* Plane 1 takes "ours" to answer, and the three others "theirs". */
static void rounds(unsigned int count, bool train, uint32_t ours, uint32_t theirs)
{
	for (; count--; now += 100) {
		for_each_plane(i, 0xf) {
			uint32_t ns = (i == 1 ? ours : theirs) * 1000;

			if (train)
				delay_add_train(&watch->trails[i], ns);
			else
				delay_add(&survey, &watch->trails[i], ns, now);
		}
	}
}

/* Of plane 1; the survey then starts anew. */
static enum mpnic_symptom symptom(void)
{
	enum mpnic_symptom found;

	delay_judge(&survey, watch, now);
	found = watch->seen.paths[1].symptom;
	begin();
	return found;
}

/* Trains at 200 Mbit/s take 1,800 us. */
static void rates(uint32_t ours, uint32_t theirs)
{
	rounds(7, false, 240, 240);
	rounds(3, true, 240 + 360000 / ours, 240 + 360000 / theirs);
}

static void load(uint64_t ours, uint64_t theirs)
{
	for_each_plane(i, 0xf)
		survey.load[i] = i == 1 ? ours : theirs;
}

static void test_rounds(void)
{
	begin();
	rounds(7, false, 4140, 240);
	rounds(3, true, 5940, 2040);
	check(symptom() == MPNIC_SYMPTOM_LATE, "a plane that delays all pings alike is late");

	survey.late_ns = 5000000;
	rounds(7, false, 4140, 240);
	check(!symptom(), "unless LateUSec= allows for that much");

	rounds(7, false, 3000, 240);
	rounds(3, true, 17000, 2040);
	check(symptom() == MPNIC_SYMPTOM_SLOW, "one that delays trains far more is slow");

	rounds(5, false, 4000, 4000);
	rounds(1, false, 4000, 600);
	rounds(2, true, 9000, 9000);
	rounds(1, true, 9000, 1000);
	check(!symptom(), "a lucky round of the others, on a busy host, is no fault");
}

static void test_queues(void)
{
	bool early = false;

	load(200, 200);
	rounds(3, true, 2040, 2040);
	for (int i = 0; i < 90; i++) {
		rounds(1, false, 50000, 240);
		delay_judge(&survey, watch, now);
		early |= watch->seen.paths[1].symptom;
	}
	check(!early, "under heavy traffic, a plane's queue has time to drain");
	for (int i = 0; i < 20 && !watch->seen.paths[1].symptom; i++) {
		rounds(1, false, 50000, 240);
		delay_judge(&survey, watch, now);
	}
	check(watch->seen.paths[1].symptom == MPNIC_SYMPTOM_LATE, "one that stays is a fault");
	begin();
}

static void test_rates(void)
{
	rates(100, 200);
	check(symptom() == MPNIC_SYMPTOM_SLOW, "half the rate is slow");
	rates(170, 200);
	check(!symptom(), "a little less is not");
	rates(20000, 40000);
	check(!symptom(), "nor is half of what a CPU limits");
	survey.mixed_speeds = true;
	rates(100, 200);
	check(!symptom(), "nor anything with MixedSpeeds=yes");
	load(150, 150);
	rates(100, 200);
	check(!symptom(), "traffic that shares the link excuses a slow train");
	load(100, 200);
	rates(100, 200);
	check(symptom() == MPNIC_SYMPTOM_SLOW, "unless the traffic is slower there too");
	load(100, 200);
	rates(150, 200);
	check(symptom() == MPNIC_SYMPTOM_SLOW, "and then a little slower is proof enough");
	load(5, 20);
	rates(150, 200);
	check(!symptom(), "but light traffic may shun a plane for nothing");

	watch->pace.rate = 200;
	rates(20, 20);
	check(symptom() == MPNIC_SYMPTOM_SLOW, "all are slow if other hosts see ten times more");
	watch->pace = (struct mpnic_pace){ .rate = 200, .load = 180 };
	rates(20, 20);
	check(!symptom(), "but not if the peer is busy");
	watch->pace = (struct mpnic_pace){ .rate = 200, .speed = 400000 };
	rates(20, 20);
	check(!symptom(), "or is a host with faster ports");
}

/* After an answer to a ping on plane 1. A round trip of 0 is a copy, by another plane. */
static bool is_tested_after(uint32_t rtt_us)
{
	struct mpnic_sighting seen;

	watch->read_ms = now;
	watch->seen.paths[1].tested = true;
	survey_echo(&survey, &(struct mpnic_echo){ .plane = 1, .rtt_ns = rtt_us * 1000 }, now);
	return survey_sighting(&survey, watch, now, &seen) && seen.paths[1].tested;
}

static void test_way_back(void)
{
	begin();
	check(!is_tested_after(0), "a plane whose answers come only by others is unproven");
	check(is_tested_after(240), "until one comes back on it");
	check(is_tested_after(0), "after which a copy may be first again");
	begin();
	watch->seen.paths[1].symptom = MPNIC_SYMPTOM_NO_ANSWER;
	check(is_tested_after(0), "a fault that is found still counts");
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
	test_queues();
	test_rates();
	test_way_back();
	return tap_done();
}
