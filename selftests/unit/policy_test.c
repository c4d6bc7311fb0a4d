// SPDX-License-Identifier: GPL-2.0
/* Weights and hold-downs, over simulated days. */
#include <stdlib.h>

#include "mpnicd/health/policy.h"
#include "tap.h"

#define SECOND	1000ULL
#define MINUTE	(60 * SECOND)
#define HOUR	(60 * MINUTE)
#define DAY	(24 * HOUR)
#define STEP	250
#define PLANES	4

static struct config_policy cfg;
static struct policy policy;
static struct plane_facts facts[MPNIC_MAX_PLANES];
static const struct plane_policy *const p = policy.planes;
static uint64_t now;

static void reset(void)
{
	cfg = config_default_policy;
	policy = (struct policy){};
	now = HOUR;
	for (int i = 0; i < PLANES; i++)
		facts[i] = (struct plane_facts){ .usable = true, .speed = 400000 };
}

static void pass(uint64_t ms)
{
	for (uint64_t end = now + ms; now < end;) {
		now += ms >= HOUR ? 10 * SECOND : STEP;
		policy_step(&policy, &cfg, BIT(PLANES) - 1, facts, now);
		for (int i = 0; i < PLANES; i++) {
			facts[i].flaps = 0;
			facts[i].errors = 0;
		}
	}
}

static void flap(int plane, int times)
{
	while (times--) {
		facts[plane].flaps = 1;
		pass(STEP);
	}
}

static bool carries(int plane)
{
	return p[plane].weight && !p[plane].hold_ms;
}

static void test_flaps(void)
{
	uint32_t after_ten;

	reset();
	flap(1, 2);
	check(carries(1), "two flaps are forgiven");
	flap(1, 8);
	after_ten = p[1].hold_ms;
	check(after_ten >= MINUTE, "ten flaps hold a plane for a minute or more: %u ms", after_ten);
	flap(1, 10);
	check(p[1].hold_ms > 2 * after_ten, "twenty hold it longer: %u ms", p[1].hold_ms);
	check(carries(0) && p[0].weight == MPNIC_MAX_WEIGHT, "the other planes are untouched");
	pass(p[1].hold_ms + STEP);
	check(carries(1) && p[1].weight < 200, "it returns with a small weight");
	pass(5 * SECOND);
	check(p[1].weight > 400 && p[1].weight < 700, "which ramps up");
	pass(5 * SECOND);
	check(p[1].weight == MPNIC_MAX_WEIGHT, "to the full");
	flap(1, 1);
	check(p[1].hold_ms > MINUTE, "one more flap soon after is held against it");
	pass(DAY);
	flap(1, 2);
	check(carries(1), "a day later all is forgotten");

	flap(1, 10000);
	check(p[1].hold_ms == HOUR, "the hold has a limit");
	cfg.flap_limit = 0;
	pass(STEP);
	check(carries(1), "FlapLimit=0 releases it");

	reset();
	pass(STEP);
	for (int hour = 0; hour < 7 * 24 && carries(1); hour++) {
		pass(HOUR);
		flap(1, 1);
	}
	check(carries(1), "a flap an hour for a week is never held");
}

/* Returns how long the plane is then empty. */
static uint64_t spoil(int plane)
{
	uint64_t start;

	for (int i = 0; i < 3; i++) {
		facts[plane].errors = 50;
		pass(4 * SECOND);
	}
	for (start = now; !p[plane].weight;)
		pass(SECOND);
	return now - start;
}

static void test_errors(void)
{
	uint64_t first;

	reset();
	facts[2].errors = 1000000;
	pass(MINUTE);
	check(p[2].weight == MPNIC_MAX_WEIGHT, "one burst of errors empties nothing");
	for (int i = 0; i < 1000 && carries(2); i++) {
		facts[2].errors = 1;
		pass(4 * SECOND);
	}
	check(carries(2), "nor does a trickle");
	first = spoil(2);
	check(first > 50 * SECOND && first <= MINUTE,
	      "climbing counters empty the port for a minute");
	pass(MINUTE);
	spoil(2);
	pass(MINUTE);
	check(spoil(2) > 3 * first, "relapses keep it out longer");
	pass(3 * DAY);
	check(spoil(2) <= MINUTE, "days later it starts afresh");
}

static void test_weights(void)
{
	reset();
	facts[0].speed = 100000;
	facts[1].speed = 0;
	pass(STEP);
	check(p[0].weight == 250 && p[3].weight == 1000, "weights follow speed");
	check(p[1].weight == 1000, "an unknown speed costs nothing");
	facts[3].loss_ppm = 50000;
	pass(SECOND);
	check(p[3].weight > 950, "a second of loss costs little");
	pass(2 * MINUTE);
	check(p[3].weight == 500, "lasting loss of 5%% costs half");
	facts[3].loss_ppm = 0;
	pass(2 * MINUTE);
	check(p[3].weight == 1000, "and the weight comes back");

	cfg.rebalance = false;
	flap(2, 20);
	check(p[0].weight == 1000 && carries(2), "Rebalance=no changes nothing");
}

static void test_floor(void)
{
	unsigned long crossed = 0, held = 0;

	reset();
	cfg.min_planes = 3;
	flap(0, 20);
	flap(1, 10);
	check(!carries(0) && carries(1) && p[1].spared, "the floor spares the lesser offender");
	facts[2].usable = false;
	pass(STEP);
	check(carries(0), "a hold ends when another plane fails");

	reset();
	srandom(1);
	cfg.min_planes = 2;
	for (uint64_t end = now + 3 * DAY; now < end;) {
		unsigned int usable = 0, carrying = 0;
		struct plane_facts *f = &facts[random() % PLANES];

		if (random() % 400 == 0) {
			f->usable = !f->usable || random() % 2;
			f->flaps = (double)(random() % 6);
		}
		f->errors = now / HOUR % 5 == 0 && random() % 30 == 0 ? 20 : 0;
		pass(STEP);
		for (int i = 0; i < PLANES; i++) {
			usable += facts[i].usable;
			carrying += facts[i].usable && carries(i);
		}
		crossed += carrying < usable && carrying < cfg.min_planes;
		held += carrying < usable;
	}
	check(held && !crossed, "three days of random faults never cross the floor");
}

static void test_adoption(void)
{
	struct mpnic_plane left = { .hold_ms = 90000, .lease_ms = 5000, .weight = 100 };

	reset();
	policy_adopt(&policy.planes[1], &cfg, &left, now);
	pass(10 * SECOND);
	check(p[1].hold_ms == 80000, "a new daemon carries on a hold-down");
	flap(1, 1);
	check(p[1].hold_ms > 90000, "and its penalty");
}

int main(void)
{
	test_flaps();
	test_errors();
	test_weights();
	test_floor();
	test_adoption();
	return tap_done();
}
