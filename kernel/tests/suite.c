// SPDX-License-Identifier: GPL-2.0
/* Seeded properties of the reorder, ack, repair and window code.
 *
 * They run as a KUnit suite. Stock kernels have no KUnit, so there the module
 * runs them as it loads. Either way each logs a line with its result.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <kunit/test.h>
#include <linux/module.h>
#include <net/inet_ecn.h>

#include "repair.h"
#include "sim.h"

static unsigned int first_seed = 1;
module_param(first_seed, uint, 0444);
MODULE_PARM_DESC(first_seed, "The seed to begin with");

/* A sanitizing kernel is some fifty times slower. */
static unsigned int seeds = IS_ENABLED(CONFIG_KASAN) ? 1 : 8;
module_param(seeds, uint, 0444);
MODULE_PARM_DESC(seeds, "How many seeds to try each property with");

/* A property returns NULL if it holds, or else what does not. */
#define UNLESS(condition)	((condition) ? NULL : #condition)

#define for_each_link(link, sim)					\
	for (int link##_i = 0; link##_i < 2 * SIM_PLANES &&		\
	     ((link) = &(sim)->hosts[link##_i & 1].links[link##_i / 2]); \
	     link##_i++)

static void roughen(struct sim *sim)
{
	struct sim_link *link;

	for_each_link(link, sim) {
		link->delay_ns = sim_random(sim, 3 * NSEC_PER_MSEC);
		link->jitter_ns = sim_random(sim, 2) * sim_random(sim, NSEC_PER_MSEC);
		link->loss = sim_random(sim, 80);
		link->duplication = sim_random(sim, 50);
	}
}

static void set_dead(struct sim *sim, bool dead)
{
	struct sim_link *link;

	for_each_link(link, sim)
		link->dead = dead;
}

static const char *holds_nothing(struct sim_host *host)
{
	const struct mpnic_path *path;
	u32 in_flight = 0;

	mpnic_for_each_path(path, &host->peer, host->peer.planes)
		in_flight |= path->window.in_flight;
	return UNLESS(!host->peer.tx.held.bytes) ?:
	       UNLESS(!host->peer.tx.queued) ?:
	       UNLESS(!host->peer.rx.held.bytes) ?: UNLESS(!in_flight) ?:
	       UNLESS(!percpu_counter_sum(&host->mp.tx_held)) ?:
	       UNLESS(!percpu_counter_sum(&host->mp.rx_held));
}

/* Once the traffic has ended, nothing came twice and nothing is left. */
static const char *settles(struct sim *sim)
{
	sim_run(sim, 2 * (MPNIC_GIVE_UP_NS + MPNIC_HOLD_NS));
	return UNLESS(sim->frames) ?: UNLESS(!sim->repeats) ?:
	       UNLESS(!sim->corrupt) ?: holds_nothing(&sim->hosts[0]) ?:
	       holds_nothing(&sim->hosts[1]) ?:
	       UNLESS(sim->hosts[0].timer_at == KTIME_MAX) ?:
	       UNLESS(sim->hosts[1].timer_at == KTIME_MAX);
}

static bool all_arrived(const struct sim *sim)
{
	for (int i = 0; i < 2 * SIM_FLOWS; i++) {
		const struct sim_flow *flow = &sim->hosts[i & 1].flows[i / 2];

		if (flow->received != flow->sent)
			return false;
	}
	return true;
}

static const char *lost_nothing(struct sim *sim)
{
	return settles(sim) ?: UNLESS(!sim->gaps) ?: UNLESS(all_arrived(sim));
}

static const char *healthy_planes_repeat_nothing(struct sim *sim)
{
	sim_traffic(sim, 1000, 20000);
	return lost_nothing(sim) ?:
	       UNLESS(sim_stat(sim, MPNIC_STAT(RX_REORDERED))) ?:
	       UNLESS(!sim_plane_stat(sim, MPNIC_PLANE_STAT(TX_REPAIRS)));
}

static const char *rough_planes_lose_nothing(struct sim *sim)
{
	sim->refusal = 10;
	for (int i = 0; i < 3; i++) {
		roughen(sim);
		sim_traffic(sim, 400, 100000);
	}
	return lost_nothing(sim) ?:
	       UNLESS(sim_plane_stat(sim, MPNIC_PLANE_STAT(TX_REPAIRS))) ?:
	       UNLESS(sim_plane_stat(sim, MPNIC_PLANE_STAT(RX_DUPLICATES)));
}

static const char *one_plane_each_way_is_enough(struct sim *sim)
{
	struct sim_link *link;

	for (int i = 0; i < 6; i++) {
		for_each_link(link, sim)
			link->dead = sim_random(sim, 3);
		sim->hosts[0].links[sim_random(sim, SIM_PLANES)].dead = false;
		sim->hosts[1].links[sim_random(sim, SIM_PLANES)].dead = false;
		sim_traffic(sim, 150, 3 * NSEC_PER_MSEC);
	}
	return lost_nothing(sim) ?:
	       UNLESS(sim_plane_stat(sim, MPNIC_PLANE_STAT(ISOLATIONS)));
}

static void set_delay(struct sim *sim, u32 ns)
{
	struct sim_link *link;

	for_each_link(link, sim) {
		link->delay_ns = ns;
		link->jitter_ns = ns / 2;
	}
}

/* More holes than an ack has room for, so most must wait to be reported. */
static const char *many_holes_are_soon_filled(struct sim *sim)
{
	set_delay(sim, NSEC_PER_MSEC);
	sim->reverse = 0;
	sim_traffic(sim, 200, 100000);
	sim->hosts[0].links[0].dead = true;
	sim->hosts[0].links[1].dead = true;
	sim->hosts[0].links[2].loss = 200;
	sim->hosts[0].links[3].loss = 200;
	sim_traffic(sim, 400, 1000);
	sim_run(sim, 100 * NSEC_PER_MSEC);
	return UNLESS(all_arrived(sim)) ?: lost_nothing(sim);
}

/* Every route in use dies, and one plane has another. */
static const char *a_detour_is_found(struct sim *sim)
{
	unsigned int plane = sim_random(sim, SIM_PLANES);

	set_delay(sim, (1 + sim_random(sim, 20)) * NSEC_PER_MSEC);
	/* Having no socket, other frames would be dropped for a long wait. */
	sim->tos = INET_ECN_ECT_0;
	sim->reverse = 0;
	sim_traffic(sim, 300, NSEC_PER_MSEC);
	for (int i = 0; i < 2 * SIM_PLANES; i++) {
		struct sim_host *host = &sim->hosts[i & 1];
		struct sim_link *link = &host->links[i / 2];

		link->dead = i / 2 != plane;
		link->dead_routes = BIT(sim_route(link, host->peer.paths[i / 2]->source_port));
	}
	sim_traffic(sim, 200, 250000);
	return lost_nothing(sim);
}

static const char *a_short_outage_loses_nothing(struct sim *sim)
{
	sim_traffic(sim, 200, 50000);
	set_dead(sim, true);
	sim_traffic(sim, 200, 3 * NSEC_PER_MSEC);
	set_dead(sim, false);
	sim_traffic(sim, 200, 50000);
	return lost_nothing(sim) ?:
	       UNLESS(!sim_plane_stat(sim, MPNIC_PLANE_STAT(ISOLATIONS)));
}

static const char *a_long_outage_is_bounded(struct sim *sim)
{
	roughen(sim);
	sim_traffic(sim, 200, 50000);
	set_dead(sim, true);
	sim->ballast = SZ_256K;
	sim_traffic(sim, 1500, 200000);
	sim->ballast = 0;
	/* A frame may wait half a second before it is first sent. */
	sim_run(sim, NSEC_PER_SEC / 2 + MPNIC_GIVE_UP_NS + MPNIC_SETTLE_NS);
	if (sim->hosts[0].peer.tx.held.bytes)
		return "the sender still holds frames";

	set_dead(sim, false);
	sim_traffic(sim, 400, NSEC_PER_MSEC);
	return settles(sim) ?: UNLESS(all_arrived(sim)) ?:
	       UNLESS(sim_stat(sim, MPNIC_STAT(RX_SKIPPED))) ?:
	       UNLESS(sim_stat(sim, MPNIC_STAT(TX_DROP_QUEUE_FULL))) ?:
	       UNLESS(sim->hosts[0].most_held < MPNIC_PEER_HOLD + SZ_512K);
}

static const char *a_late_plane_does_not_flap(struct sim *sim)
{
	const struct mpnic_path *path = sim->hosts[0].peer.paths[1];
	u32 late = 100000 << sim_random(sim, 8);

	sim_traffic(sim, 200, 50000);
	sim->hosts[0].links[1].delay_ns += late;
	sim->hosts[1].links[1].delay_ns += late;
	sim_traffic(sim, 1000, 500000);
	return lost_nothing(sim) ?: UNLESS(!path->changes);
}

static const char *only_lasting_loss_isolates(struct sim *sim)
{
	const struct mpnic_path *path = sim->hosts[0].peer.paths[1];
	struct sim_link *link = &sim->hosts[0].links[1];

	/* Single losses close the window, and then a whole one is lost. */
	for (int i = 0; i < 5; i++) {
		link->dead = true;
		sim_traffic(sim, i < 4 ? 10 : 200, 1000);
		link->dead = false;
		sim_traffic(sim, 40, 500000);
	}
	if (path->changes)
		return "a few bursts isolated the path";

	link->loss = 300;
	sim_traffic(sim, 1500, 500000);
	return UNLESS(path->reason == MPNIC_REASON_LOSS) ?:
	       UNLESS(path->changes == 1) ?: lost_nothing(sim);
}

/* A lying receiver can lose its own data, and do nothing worse. */
static const char *mangled_acks_do_no_harm(struct sim *sim)
{
	struct sim_link *link;

	roughen(sim);
	for_each_link(link, sim)
		link->mangling = 300;
	sim_traffic(sim, 800, 300000);
	return settles(sim) ?:
	       UNLESS(sim_stat(sim, MPNIC_STAT(RX_DROP_WINDOW)));
}

static const char *any_samples_keep_a_window_sane(struct sim *sim)
{
	const struct mpnic_pace pace = { .ack_delay_ns = MPNIC_ACK_DELAY_NS };
	struct mpnic_window w = {};
	ktime_t now = 1;

	mpnic_window_reset(&w, 9000);
	for (int i = 0; i < 20000; i++) {
		u32 scale = 1U << sim_random(sim, i & 1024 ? 32 : 12);
		u32 bytes = 1 + sim_random(sim, U16_MAX);
		s64 rtt = sim_random(sim, scale);

		now += sim_random(sim, scale);
		while (w.in_flight < bytes || mpnic_window_has_room(&w))
			mpnic_window_sent(&w, max(bytes, w.size / 4));
		mpnic_window_sample(&w, sim_random(sim, scale) - 100, rtt, now);
		mpnic_window_steer(&w, now - rtt, &pace, now);
		mpnic_window_acked(&w, max(bytes, w.in_flight / 2));
		if (!sim_random(sim, 200))
			mpnic_window_lost(&w, now - rtt, now);
		if (w.size < w.segment || w.size > SZ_8M)
			return "the window left its bounds";
		if (w.rtt_ns > NSEC_PER_SEC || mpnic_window_slack(&w, 0) <= 0 ||
		    mpnic_window_timeout(&w, 0) > 5LL * NSEC_PER_SEC)
			return "a timer left its bounds";
	}
	return NULL;
}

#define PROPERTY(function)	{ #function, function }

static const struct property {
	const char *name;
	const char *(*check)(struct sim *sim);
} properties[] = {
	PROPERTY(healthy_planes_repeat_nothing),
	PROPERTY(rough_planes_lose_nothing),
	PROPERTY(one_plane_each_way_is_enough),
	PROPERTY(many_holes_are_soon_filled),
	PROPERTY(a_detour_is_found),
	PROPERTY(a_short_outage_loses_nothing),
	PROPERTY(a_long_outage_is_bounded),
	PROPERTY(a_late_plane_does_not_flap),
	PROPERTY(only_lasting_loss_isolates),
	PROPERTY(mangled_acks_do_no_harm),
	PROPERTY(any_samples_keep_a_window_sane),
};

static bool holds(const struct property *property)
{
	for (unsigned int seed = first_seed; seed - first_seed < seeds; seed++) {
		struct sim *sim = sim_create(seed);
		const char *broken = sim ? property->check(sim) : "no memory";

		if (sim)
			sim_destroy(sim);
		if (broken) {
			pr_info("%s: failed with seed %u: %s\n", property->name,
				seed, broken);
			return false;
		}
	}
	pr_info("%s: held\n", property->name);
	return true;
}

#if IS_ENABLED(CONFIG_KUNIT)

static void describe(const struct property *property, char *text)
{
	strscpy(text, property->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(property, properties, describe);

static void test_property(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, holds(test->param_value));
}

static int suite_init(struct kunit_suite *suite)
{
	return mpnic_repair_init();
}

static void suite_exit(struct kunit_suite *suite)
{
	mpnic_repair_exit();
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(test_property, property_gen_params),
	{}
};

static struct kunit_suite suite = {
	.name = "mpnic",
	.suite_init = suite_init,
	.suite_exit = suite_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);

#else

static int __init run_all(void)
{
	int err = mpnic_repair_init();

	if (err)
		return err;
	for (int i = 0; i < ARRAY_SIZE(properties); i++)
		holds(&properties[i]);
	mpnic_repair_exit();
	return 0;
}

static void __exit unload(void)
{
}

module_init(run_all);
module_exit(unload);

#endif

MODULE_DESCRIPTION("Property tests of mpnic");
MODULE_LICENSE("GPL");
