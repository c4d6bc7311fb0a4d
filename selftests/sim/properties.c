// SPDX-License-Identifier: GPL-2.0
/* What the transport promises, whatever the seed makes of the hosts and their planes. */
#include "properties.h"
#include "transport/budget.h"
#include "transport/congestion.h"
#include "transport/transmit.h"
#include "trial.h"

#define SECOND		NSEC_PER_SEC
#define GIVE_UP_NS	(MPNIC_DEFAULT_GIVE_UP_MS * MS)

#define counted(name)	world_counter(#name)

static const struct mpnic_path *path_of(unsigned int plane)
{
	return host_path(&sender->host, &receiver->host, plane);
}

static void restart(struct node *node)
{
	host_stop(&node->host);
	host_start(&node->host);
}

static const char *healthy_planes_repeat_nothing(void)
{
	trial_traffic(1000, 20 * US);
	return lost_nothing() ?: UNLESS(counted(rx_reordered)) ?: UNLESS(!counted(tx_repairs)) ?:
	       UNLESS(!counted(tx_reroutes));
}

static const char *rough_planes_lose_nothing(void)
{
	sender->stack.refusal = 10 * PERMILLE;
	receiver->stack.refusal = 10 * PERMILLE;
	for (int i = 0; i < 3; i++) {
		trial_roughen();
		trial_traffic(400, 100 * US);
	}
	return lost_nothing() ?: UNLESS(counted(tx_repairs)) ?: UNLESS(counted(rx_duplicates));
}

static const char *one_plane_each_way_is_enough(void)
{
	struct egress *link;

	for (int i = 0; i < 6; i++) {
		for_each_link(link)
			link->deaf = pick(3);
		sender->egress[pick(PLANES)].deaf = false;
		receiver->egress[pick(PLANES)].deaf = false;
		trial_traffic(150, 3 * MS);
	}
	return lost_nothing() ?: UNLESS(counted(isolations));
}

/* More holes than an ack has room for. */
static const char *fills_holes_within(s64 ns)
{
	trial.reverse = 0;
	trial_traffic(200, 100 * US);
	receiver->egress[0].deaf = true;
	receiver->egress[1].deaf = true;
	receiver->egress[2].loss = 200 * PERMILLE;
	receiver->egress[3].loss = 200 * PERMILLE;
	trial_traffic(400, US);
	shim_run(ns);
	return UNLESS(all_arrived()) ?: lost_nothing();
}

static const char *many_holes_are_soon_filled(void)
{
	trial_set_delay(MS);
	restart(sender);
	return UNLESS(world_connect(sender, receiver)) ?: fills_holes_within(100 * MS);
}

/* The new delay passes for a queue at first, and the windows close before it is learned. */
static const char *holes_are_filled_on_longer_routes(void)
{
	trial_set_delay(MS);
	return fills_holes_within(300 * MS);
}

/* All routes die but one, of one plane. */
static const char *a_detour_is_found(void)
{
	unsigned int plane = pick(PLANES);
	struct egress *link;

	world.settings.routes = 2 << pick(3);
	trial_set_delay((1 + pick(20)) * MS);
	trial.reverse = 0;
	trial_traffic(300, MS);
	for_each_link(link)
		link->dead_routes = ~0ULL;
	for_each_node(node)
		node->egress[plane].dead_routes = ~BIT_ULL(pick(world.settings.routes));
	trial_traffic(200, 250 * US);
	return lost_nothing() ?: UNLESS(counted(tx_repairs));
}

static const char *a_short_outage_loses_nothing(void)
{
	trial_traffic(200, 50 * US);
	trial_set_dead(true);
	trial_traffic(200, 3 * MS);
	trial_set_dead(false);
	trial_traffic(200, 50 * US);
	return lost_nothing() ?: UNLESS(!counted(isolations));
}

/* Nothing is sent meanwhile that would keep the peer in use. */
static const char *a_longer_hold_is_kept(void)
{
	for_each_node(node)
		host_set_hold(&node->host, 8000);
	trial_traffic(200, 500 * US);
	for (unsigned int plane = 0; plane < PLANES; plane++)
		host_set_carrier(&sender->host, plane, false);
	trial.reverse = 0;
	trial_traffic(20, 500 * US);
	shim_run(6 * SECOND);
	for (unsigned int plane = 0; plane < PLANES; plane++)
		host_set_carrier(&sender->host, plane, true);
	return lost_nothing();
}

/* No socket holds these frames back, so only the module's limit does. */
static const char *a_long_outage_is_bounded(void)
{
	const long limit = MPNIC_CHANNEL_BYTES + SZ_2M;

	trial_roughen();
	trial_traffic(200, 50 * US);
	trial_set_dead(true);
	trial.reverse = 0;
	trial.full_size = true;
	flows[0]->forwarded = true;
	flows[0]->ballast = SZ_1M;
	trial_traffic(1500, 200 * US);
	flows[0]->ballast = 0;
	/* A frame may wait for its number, and then as long again for its ack. */
	shim_run(2 * GIVE_UP_NS + SECOND);
	if (host_held(&sender->host))
		return "the sender still holds frames";
	trial_set_dead(false);
	trial_traffic(400, MS);
	return recovers() ?: UNLESS(counted(tx_drop_given_up)) ?:
	       UNLESS(counted(tx_drop_queue_full)) ?: UNLESS(trial.most_held < limit);
}

static const char *a_late_plane_does_not_flap(void)
{
	s64 late = 100 * US << pick(8);

	trial_traffic(200, 50 * US);
	sender->egress[1].delay += late;
	receiver->egress[1].delay += late;
	trial_traffic(1000, 500 * US);
	return lost_nothing() ?: UNLESS(!path_of(1)->changes);
}

static const char *only_lasting_loss_isolates(void)
{
	struct egress *link = &receiver->egress[1];

	/* Single losses close the window, and then a whole one is lost. */
	for (int i = 0; i < 5; i++) {
		link->deaf = true;
		trial_traffic(i < 4 ? 10 : 200, US);
		link->deaf = false;
		trial_traffic(40, 500 * US);
	}
	if (path_of(1)->changes)
		return "a few bursts isolated the path";
	link->loss = 300 * PERMILLE;
	trial_traffic(1500, 500 * US);
	return UNLESS(path_of(1)->reason == MPNIC_REASON_LOSS) ?:
	       UNLESS(path_of(1)->changes == 1) ?: lost_nothing();
}

static const char *altered_acks_are_not_believed(void)
{
	trial_roughen();
	trial.mangling = 300 * PERMILLE;
	trial_traffic(800, 300 * US);
	return lost_nothing() ?: UNLESS(counted(rx_drop_key));
}

/* A lying receiver can lose its own data, and do nothing worse. */
static const char *lying_acks_do_no_harm(void)
{
	trial_roughen();
	trial.mangling = 300 * PERMILLE;
	trial.lying = true;
	trial_traffic(800, 300 * US);
	trial.mangling = 0;
	return settles() ?: UNLESS(counted(rx_drop_window)) ?: recovers();
}

static const char *a_wild_serial_loses_nothing(void)
{
	trial_traffic(200, 100 * US);
	trial.leap = 10000 << pick(5);
	trial_traffic(3000, MS);
	return lost_nothing() ?: UNLESS(counted(rx_drop_window)) ?:
	       UNLESS(!counted(tx_drop_given_up));
}

static struct mpnic_cell *serve(struct mpnic_fq *fq)
{
	struct mpnic_flow *flow = mpnic_fq_next(fq);
	struct mpnic_cell *cell = mpnic_flow_head(flow);

	mpnic_fq_take(fq, flow, cell);
	return cell;
}

/* A burst of flows overfills the table, and one that goes on lands in the shared queue. */
static const char *a_sparse_flow_regains_its_priority(void)
{
	const u32 bulk = 0, sparse = U32_MAX;
	struct mpnic_cell cells[1200] = {}, *cell = cells;
	struct mpnic_fq fq = {};
	u32 served;

	mpnic_fq_init(&fq);
	for (; cell < cells + ARRAY_SIZE(cells) - 1; cell++) {
		cell->copy.len = ETH_FRAME_LEN;
		mpnic_fq_add(&fq, cell < cells + 1024 ? 1 + pick(U32_MAX / 2) : bulk, cell);
	}
	while (fq.cells > 100)
		serve(&fq);
	mpnic_fq_add(&fq, sparse, cell);
	for (served = 0; serve(&fq) != cell; served++)
		;
	while (fq.cells)
		serve(&fq);
	return UNLESS(!mpnic_fq_next(&fq)) ?: UNLESS(!served);
}

/* A slow plane brings copies from before the restart, among those from after it. */
static const char *floods_come_once_across_a_restart(void)
{
	u64 before = counted(rx_flooded);

	receiver->egress[1].delay = (2 + pick(4)) * MS;
	trial_flood(50);
	restart(sender);
	trial_flood(100);
	shim_run(100 * MS);
	return UNLESS(counted(rx_flooded) == before + 150);
}

static void strike_at_random(struct node *node, unsigned int plane)
{
	struct egress *link = &node->egress[plane];

	switch (pick(6)) {
	case 0:
		return host_set_carrier(&node->host, plane, !host_has_carrier(&node->host, plane));
	case 1:
		link->deaf = !link->deaf;
		return;
	case 2:
		link->dead_routes = pick(3);
		return;
	case 3:
		link->loss = pick(2) * pick(500 * PERMILLE);
		return;
	case 4:
		link->delay = pick(10 * MS);
		return;
	default:
		node->ports[plane].rate = 2 << pick(10);
	}
}

static const char *one_sound_plane_is_enough(void)
{
	unsigned int sound = pick(PLANES);

	for (int i = 0; i < 40; i++) {
		strike_at_random(&world.nodes[pick(2)], (sound + 1 + pick(PLANES - 1)) % PLANES);
		trial_traffic(30, 10 * US << pick(8));
	}
	return lost_nothing() ?: UNLESS(counted(tx_repairs));
}

static const char *stalls_lose_and_isolate_nothing(void)
{
	for (int i = 0; i < 10; i++) {
		struct shim_cpus *cpus = world.nodes[pick(2)].host.machine.cpus;
		s64 ns = 100 * US << pick(12);

		trial_traffic(100, 100 * US);
		for (unsigned int cpu = 0; cpu < cpus->count; cpu++)
			shim_stall(&cpus->cpu[cpu], ns);
		trial_traffic(20, ns / 10);
	}
	return lost_nothing() ?: UNLESS(!counted(isolations));
}

static const char *restarts_repeat_nothing(void)
{
	trial_roughen();
	for (int i = 0; i < 6; i++) {
		trial_traffic(200, 100 * US << pick(6));
		restart(&world.nodes[pick(2)]);
	}
	trial_traffic(200, 5 * MS);
	return recovers();
}

static const char *replays_change_nothing(void)
{
	trial.recording = true;
	trial_traffic(300, 100 * US);
	trial.recording = false;
	for (int i = 0; i < 10; i++) {
		shim_run(MS << pick(13));
		trial_replay(50);
		trial_traffic(50, 100 * US);
	}
	return lost_nothing() ?: UNLESS(counted(rx_duplicates) + counted(rx_drop_window));
}

/* The record begins before a handshake, so that it has one. */
static const char *an_old_session_is_not_believed(void)
{
	u64 gaps;

	trial.recording = true;
	restart(sender);
	trial_traffic(300, MS);
	trial.recording = false;
	restart(&world.nodes[pick(2)]);
	trial_traffic(300, 2 * MS);
	shim_run(100 * MS);
	gaps = flows_tally(0, flow_count).gaps;
	for (int i = 0; i < 10; i++) {
		trial_replay(100);
		trial_traffic(50, 100 * US);
		shim_run(20 * MS);
		if (!all_arrived())
			return "a replay held traffic up";
	}
	return settles() ?: UNLESS(flows_tally(0, flow_count).gaps == gaps) ?:
	       UNLESS(counted(rx_drop_session));
}

/* The hosts take their turns in any order, microseconds or seconds apart, busy or idle. */
static void give_keys(u8 used, u8 accepted)
{
	for (int i = 0, first = pick(2); i < 2; i++) {
		if (pick(4))
			trial_traffic(50, pick(2) ? 100 * MS : US << pick(14));
		else
			shim_run(MS << pick(14));
		host_set_keys(&world.nodes[first ^ i].host, used, accepted);
	}
}

static const char *changing_keys_loses_nothing(void)
{
	trial_set_delay(pick(2 * MS));
	for (u8 old = 1; old <= 4; old++) {
		give_keys(old, old + 1);
		give_keys(old + 1, old);
		give_keys(old + 1, 0);
	}
	shim_run(pick(2) * 3 * SECOND);
	trial_traffic(300, 5 * MS);
	return lost_nothing();
}

static const char *an_old_key_is_out_in_a_second(void)
{
	u64 received;

	trial_traffic(100, 100 * US);
	host_set_keys(&receiver->host, 2, 0);
	for (s64 end = shim_now + SECOND; shim_now < end - 10 * MS;)
		trial_traffic(1, 5 * MS);
	shim_run(10 * MS);
	received = flows_tally(0, flow_count).received;
	trial_traffic(300, 5 * MS);
	if (flows_tally(0, flow_count).received != received)
		return "a frame passed after a second";
	host_set_keys(&sender->host, 2, 0);
	trial_traffic(300, 10 * MS);
	return recovers() ?: UNLESS(counted(rx_drop_key));
}

static const char *changing_the_mtu_loses_nothing(void)
{
	u32 most = host_mtu(&sender->host);

	trial.full_size = true;
	for (int i = 0; i < 8; i++) {
		u32 mtu = pick(2) ? most : 1280 + pick(most - 1280);

		for_each_node(node)
			host_set_mtu(&node->host, mtu);
		trial_traffic(60, 100 * US << pick(6));
	}
	return lost_nothing();
}

/* The switches come to drop full-size frames, and tell no one. */
static const char *narrow_planes_lose_nothing(void)
{
	struct egress *link;

	trial.full_size = true;
	trial_traffic(100, 100 * US);
	for_each_link(link)
		link->mtu = 1400;
	trial_traffic(300, MS);
	return lost_nothing() ?: UNLESS(counted(tx_cut));
}

/* A clock that runs 10% off, or jumps ahead by up to days, as after a suspension. */
static const char *wild_clocks_hold_nothing_up(void)
{
	struct shim_machine *machine = &world.nodes[pick(2)].host.machine;
	s32 ppm = pick(200000) - 100000;

	machine->clock_offset -= shim_now * (ppm - machine->clock_ppm) / 1000000 - US;
	machine->clock_ppm = ppm;
	for (int i = 0; i < 4; i++) {
		trial_traffic(200, MS);
		shim_run(SECOND);
		if (!all_arrived())
			return "frames took over a second";
		machine->clock_offset += MS << pick(29);
	}
	return lost_nothing();
}

static const char *failed_allocations_repeat_nothing(void)
{
	trial_roughen();
	shim_failure_ppm = 10 * PERMILLE << pick(4);
	trial_traffic(600, 200 * US);
	restart(&world.nodes[pick(2)]);
	trial_traffic(600, 2 * MS);
	shim_run(SECOND);
	shim_failure_ppm = 0;
	return recovers() ?: UNLESS(counted(tx_drop_no_memory));
}

static const char *any_samples_keep_a_window_sane(void)
{
	struct mpnic_conditions env = { .segment = 9000, .channels = 1 + pick(64) };
	struct mpnic_subflow sub = {};
	struct mpnic_congestion *cc = &sub.cc;
	ktime_t now = 1;

	env.floor_ns = mpnic_congestion_floor(pick(400000));
	mpnic_congestion_reset(cc, &env, 0);
	for (int i = 0; i < 20000; i++) {
		u32 scale = 1U << pick(i & 1024 ? 32 : 16), bytes = 1 + pick(U16_MAX);
		struct mpnic_sample sample = {
			.delay_ns = (s64)pick(scale) - 100, .gap_ns = (s64)pick(scale) - 100,
			.segs = 1 + pick(64), .marked = pick(2) * pick(128),
		};
		s64 rtt = pick(scale);

		now += pick(scale);
		while (cc->in_flight < bytes || mpnic_congestion_has_room(cc, now))
			mpnic_congestion_sent(cc, max(bytes, cc->window / 4), env.segment,
					      sub.delay.rtt_ns, now);
		sample.sent_at = max(now - rtt, 1);
		sample.bytes = max(bytes, cc->in_flight / 2);
		mpnic_delay_sample(&sub.delay, pick(scale) - 100, rtt, now);
		mpnic_congestion_acked(cc, &env, &sub.delay, &sample, now);
		if (!pick(200))
			mpnic_congestion_lost(cc, &env, now - rtt, now);
		if (cc->window < env.segment / 16 || cc->window > SZ_8M)
			return "the window left its bounds";
		if (sub.delay.rtt_ns > SECOND || mpnic_subflow_timeout(&sub, 0) <= 0 ||
		    mpnic_subflow_timeout(&sub, 0) > 5 * SECOND)
			return "a timer left its bounds";
	}
	return NULL;
}

#define PROPERTY(function)	{ #function, function }

const struct property properties[] = {
	PROPERTY(healthy_planes_repeat_nothing),
	PROPERTY(rough_planes_lose_nothing),
	PROPERTY(one_plane_each_way_is_enough),
	PROPERTY(one_sound_plane_is_enough),
	PROPERTY(many_holes_are_soon_filled),
	PROPERTY(holes_are_filled_on_longer_routes),
	PROPERTY(a_detour_is_found),
	PROPERTY(a_short_outage_loses_nothing),
	PROPERTY(a_longer_hold_is_kept),
	PROPERTY(a_long_outage_is_bounded),
	PROPERTY(a_late_plane_does_not_flap),
	PROPERTY(only_lasting_loss_isolates),
	PROPERTY(altered_acks_are_not_believed),
	PROPERTY(lying_acks_do_no_harm),
	PROPERTY(a_wild_serial_loses_nothing),
	PROPERTY(a_sparse_flow_regains_its_priority),
	PROPERTY(floods_come_once_across_a_restart),
	PROPERTY(stalls_lose_and_isolate_nothing),
	PROPERTY(restarts_repeat_nothing),
	PROPERTY(replays_change_nothing),
	PROPERTY(an_old_session_is_not_believed),
	PROPERTY(changing_keys_loses_nothing),
	PROPERTY(an_old_key_is_out_in_a_second),
	PROPERTY(changing_the_mtu_loses_nothing),
	PROPERTY(narrow_planes_lose_nothing),
	PROPERTY(wild_clocks_hold_nothing_up),
	PROPERTY(failed_allocations_repeat_nothing),
	PROPERTY(any_samples_keep_a_window_sane),
	{}
};
