// SPDX-License-Identifier: GPL-2.0
#include "trial.h"

#define FLOWS		5		/* each way */
#define RECORDS		512
/* Longer than the module holds a frame, and then takes a peer to be in use. */
#define SETTLE_NS	(20 * NSEC_PER_SEC)
#define IDLE_NS		(10 * NSEC_PER_SEC)

static struct record {
	struct node *from;
	struct outer outer;
	struct sk_buff *skb;
} records[RECORDS];
static unsigned int recorded;

struct trial trial;

/* Keeps a fair sample of all that was sent. */
static void record(struct node *from, const struct outer *outer, const struct sk_buff *skb)
{
	unsigned int slot = recorded < RECORDS ? recorded : pick(recorded + 1);

	recorded++;
	if (slot >= RECORDS)
		return;
	kfree_skb(records[slot].skb);
	records[slot] = (struct record){ from, *outer, pskb_copy(skb, GFP_KERNEL) };
}

static void tap(struct node *from, const struct outer *outer, struct sk_buff *skb)
{
	if (trial.recording)
		record(from, outer, skb);
	if (trial.leap && host_advance_serial(skb, trial.leap))
		trial.leap = 0;
	if (shim_chance(trial.mangling))
		host_mangle_ack(&from->host, &world.nodes[from == sender].host, skb, trial.lying);
}

void trial_replay(unsigned int count)
{
	assert(recorded && !trial.recording);
	while (count--) {
		const struct record *old = &records[pick(min(recorded, RECORDS))];

		shim_enter(&old->from->host.machine);
		wire_transmit(&old->from->host, &old->outer, pskb_copy(old->skb, GFP_KERNEL));
	}
}

const char *trial_begin(unsigned int seed)
{
	struct settings s = default_settings;

	shim_seed = seed;
	s.seed = seed;
	s.planes = PLANES;
	s.mtu = 1600;
	s.rate = 1000;
	s.switch_rate = 0;
	s.delay = 20 * US;
	s.skew = 50 * US;
	s.cpus = 1 << pick(3);
	s.queues = s.cpus;
	s.qdisc = pick(4);
	s.gro = pick(2);
	s.drift = pick(100);
	s.routes = 2;
	s.verify = true;
	world_create(&s);
	world.tap = tap;
	trial = (struct trial){ .reverse = 300 * PERMILLE };
	for (int i = 0; i < 2 * FLOWS; i++)
		flow_create(&world.nodes[i / FLOWS], &world.nodes[i < FLOWS],
			    &(struct flow_settings){ FLOW_SCRIPTED, .class = i % FLOWS == 4 });
	return UNLESS(world_connect(sender, receiver)) ?: UNLESS(world_connect(receiver, sender));
}

const char *trial_end(void)
{
	long leaked_bytes;

	for (int i = 0; i < RECORDS; i++) {
		kfree_skb(records[i].skb);
		records[i].skb = NULL;
	}
	recorded = 0;
	trial = (struct trial){};
	leaked_bytes = world_destroy();
	return UNLESS(!leaked_bytes);
}

static bool send_one(struct flow *flow)
{
	struct shim_cpus *cpus = flow->from->host.machine.cpus;
	u32 mss = trial.full_size ? flow_mss(flow) : 40 + pick(200);

	shim_enter(&flow->from->host.machine);
	shim_cpu = &cpus->cpu[pick(cpus->count)];
	return flow_send(flow, 1 + pick(shim_chance(300 * PERMILLE) ? 12 * mss : mss), mss);
}

void trial_traffic(unsigned int frames, u32 mean_gap_ns)
{
	while (frames--) {
		send_one(flows[FLOWS * shim_chance(trial.reverse) + pick(FLOWS)]);
		trial.most_held = max(trial.most_held, host_held(&sender->host));
		shim_run(pick(2 * mean_gap_ns));
	}
}

void trial_flood(unsigned int frames)
{
	const struct frame request = { .kind = FRAME_ARP_REQUEST, .to = world.settings.hosts };

	while (frames--) {
		host_send(&sender->host, frame_build(&request, world.page), 0);
		shim_run(100 * US);
	}
}

void trial_roughen(void)
{
	struct egress *link;

	for_each_link(link) {
		link->jitter = pick(2) * pick(MS / 2);
		link->delay = link->jitter + pick(3 * MS);
		link->loss = pick(80 * PERMILLE);
		link->duplication = pick(50 * PERMILLE);
	}
}

void trial_set_delay(s64 ns)
{
	struct egress *link;

	for_each_link(link) {
		link->jitter = ns / 4;
		link->delay = ns + link->jitter;
	}
}

void trial_set_dead(bool dead)
{
	struct egress *link;

	for_each_link(link)
		link->deaf = dead;
}

bool all_arrived(void)
{
	for (unsigned int i = 0; i < flow_count; i++)
		if (flows[i]->expected != flows[i]->next)
			return false;
	return true;
}

static const char *is_idle(void)
{
	u64 timer_runs = shim_timer_runs, wire_bytes = world.tally.wire_bytes;

	shim_run(IDLE_NS);
	return UNLESS(shim_timer_runs == timer_runs) ?:
	       UNLESS(world.tally.wire_bytes == wire_bytes);
}

const char *settles(void)
{
	struct flow_tally sum;

	shim_run(SETTLE_NS);
	sum = flows_tally(0, flow_count);
	for (unsigned int i = 0; i < flow_count; i++)
		if (flows[i]->sock.wmem)
			return "a socket is still held";
	return UNLESS(sum.received) ?: UNLESS(!sum.repeats) ?: UNLESS(!sum.corrupt) ?:
	       UNLESS(host_holds_nothing(&sender->host)) ?:
	       UNLESS(host_holds_nothing(&receiver->host)) ?: is_idle();
}

const char *recovers(void)
{
	if (!world_connect(sender, receiver) || !world_connect(receiver, sender))
		return "the hosts never met again";
	for (unsigned int i = 0; i < flow_count; i++)
		if (!send_one(flows[i]))
			return "a frame could not be sent";
	return settles() ?: UNLESS(all_arrived());
}

const char *lost_nothing(void)
{
	return settles() ?: UNLESS(!flows_tally(0, flow_count).gaps) ?: UNLESS(all_arrived());
}
