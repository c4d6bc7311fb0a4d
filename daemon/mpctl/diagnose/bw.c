// SPDX-License-Identifier: GPL-2.0
/*
 * The planes take turns, in slices of a third of a second at most. So whatever else slows the
 * hosts meets all planes alike, and no plane has a queue for long enough that mpnicd calls it late.
 */
#include <errno.h>
#include <linux/if_ether.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/discover.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/diagnose/loader.h"
#include "mpctl/diagnose/pinger.h"

#define USUAL_MS	2000
#define USUAL_RUN_MS	32000U
#define LEAST_MS	600
#define MOST_MS		20000
#define SLICE_MS	334
#define LEAST_SLICES	3
/* A plane that seems slow gets so many more chances. */
#define RETRIES		2
#define MAX_SLICES	(howmany(MOST_MS / WAYS, SLICE_MS) + RETRIES)
#define PINGS		5

/* What one CPU can be trusted to send. */
#define THREAD_MBIT	50000
#define UNKNOWN_THREADS	2
#define USUAL_THREADS	8
/* Noise only lowers a slice's rate, so those far below the best are left out. */
#define CLEAN_SHARE	0.9
/* A plane is slow below this share of its usual fellow, or the next of its fastest. */
#define USUAL_SHARE	0.8
#define FASTEST_SHARE	0.6
#define IPV4_SAVES	20

enum way { WAY_OUT, WAY_IN, WAYS };

/* What set a rate. Unless it was the link, the link can do at least as much. */
enum limit { LIMIT_LINK, LIMIT_CPU, LIMIT_WAY_OUT };

static const char *const limit_names[] = { "link", "cpu", "tx" };

struct direction {
	struct meter meter;
	struct loaded slices[MAX_SLICES];
	unsigned int count;
	/* In bit/s; the traffic is part of the rate. */
	uint64_t rate, traffic;
	double ceiling;		/* the most that stalls of this host could have hidden */
	uint64_t sent, lost;
	enum limit limit;
	bool seems_slow;	/* whatever the limit was */
	uint64_t fellows;	/* the rate that it falls short of, or 0 */
};

struct bw {
	struct pinger pinger;
	struct mpnic_dev *dev;
	uint32_t planes;
	uint32_t live;		/* those that have no problem so far */
	uint32_t latest;	/* the one that was loaded last */
	uint64_t time_ms;
	unsigned int threads;	/* 0 goes by the port's speed */
	bool mixed_speeds;
	const char *problems[MPNIC_MAX_PLANES];
	struct direction ways[MPNIC_MAX_PLANES][WAYS];
};

static void give_up(struct bw *bw, unsigned int plane, const char *problem)
{
	bw->problems[plane] = problem;
	bw->live &= ~BIT(plane);
}

static enum mpnic_reason path_reason(const struct bw *bw, unsigned int i)
{
	const struct mpnic_peer *peer = &bw->pinger.peer;

	if (peer->elsewhere & BIT(i))
		return MPNIC_REASON_ELSEWHERE;
	if (!(bw->dev->plane_mask & peer->path_mask & BIT(i)))
		return MPNIC_REASON_NO_PLANE;
	return bw->dev->planes[i].no_carrier ? MPNIC_REASON_CARRIER : peer->paths[i].reason;
}

static const char *why_silent(const struct bw *bw, unsigned int i)
{
	enum mpnic_reason reason = path_reason(bw, i);

	if ((reason >= MPNIC_REASON_CARRIER && reason <= MPNIC_REASON_NO_PLANE) ||
	    reason == MPNIC_REASON_ELSEWHERE)
		return reason_text(reason);
	return bw->pinger.counts[i].reached ? "nothing comes back" : "nothing reaches the peer";
}

/* Pings find the dead planes all at once, with the cause, and the others' round trips. */
static void drop_dead(struct bw *bw)
{
	struct pinger *p = &bw->pinger;
	uint32_t silent = bw->live, reached = 0;

	pinger_connect(p);
	for (int n = 0; n < PINGS; n++)
		pinger_round(p, 0, bw->live);
	pinger_finish(p);
	device_refresh(bw->dev);
	for_each_plane(i, p->peer.path_mask) {
		reached |= p->counts[i].reached ? BIT(i) : 0;
		silent &= p->counts[i].returned ? ~BIT(i) : ~0U;
	}
	if (!reached)
		die(EXIT_FAILED, "%s answers on no plane of %s; try: mpctl doctor",
		    format_peer(p->peer.name, &p->peer.node).s, bw->dev->ifname);
	for_each_plane(i, silent)
		give_up(bw, i, why_silent(bw, i));
}

static void start_meters(struct bw *bw)
{
	const struct mpnic_peer *peer = &bw->pinger.peer;
	uint32_t mtu = MIN(bw->dev->mtu, peer->mtu ?: bw->dev->mtu);

	for_each_plane(i, bw->live)
		for (enum way way = 0; way < WAYS; way++)
			bw->ways[i][way].meter = (struct meter){
				.inward = way == WAY_IN,
				.packet_bytes = ETH_HLEN + mtu + MPNIC_OVERHEAD -
						(peer->paths[i].address.len == 4 ? IPV4_SAVES : 0),
				.base_rtt = bw->pinger.counts[i].rtt_least,
			};
}

static unsigned int threads_for(const struct mpnic_plane *plane)
{
	unsigned int wanted = plane->speed ? howmany(plane->speed, THREAD_MBIT) : UNKNOWN_THREADS;
	cpu_set_t cpus;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus))
		wanted = MIN(wanted, (unsigned int)CPU_COUNT(&cpus));
	return MIN(wanted, USUAL_THREADS);
}

static unsigned int slices_of(const struct bw *bw)
{
	return MAX(howmany(bw->time_ms / WAYS, SLICE_MS), LEAST_SLICES);
}

static void load_plane(struct bw *bw, unsigned int i, enum way way)
{
	struct direction *d = &bw->ways[i][way];
	const struct loading what = {
		.dev = bw->dev, .node = &bw->pinger.peer.node, .echoes = bw->pinger.echoes,
		.plane = i, .threads = bw->threads ?: threads_for(&bw->dev->planes[i]),
		.length_ms = bw->time_ms / WAYS / slices_of(bw), .meter = &d->meter,
	};

	/* A plane that has no other to take turns with still needs its rest. */
	if (bw->latest == BIT(i))
		sleep_ms(what.length_ms);
	bw->latest = BIT(i);
	d->slices[d->count] = loader_run(&what);
	if (!d->slices[d->count].broken) {
		d->count++;
		return;
	}
	drop_dead(bw);
	if (bw->live & BIT(i))
		give_up(bw, i, "it stopped answering under load");
}

static double slice_rate(const struct loaded *slice)
{
	const struct reading *r = &slice->reading;

	return r->seconds ? r->bits / r->seconds + slice->traffic : 0;
}

static void sum_up(struct direction *d)
{
	double best = 0, bits = 0, traffic = 0, seconds = 0;
	unsigned int cpu_bound = 0;

	d->ceiling = INFINITY;
	d->sent = 0;
	d->lost = 0;
	d->fellows = 0;
	for (unsigned int n = 0; n < d->count; n++) {
		best = MAX(best, slice_rate(&d->slices[n]));
		cpu_bound += d->slices[n].cpu_bound;
	}
	for (unsigned int n = 0; n < d->count; n++) {
		const struct loaded *slice = &d->slices[n];

		/* The first overshoots while it finds the rate. */
		d->sent += n ? slice->reading.sent : 0;
		d->lost += n ? slice->reading.lost : 0;
		if (slice_rate(slice) < CLEAN_SHARE * best)
			continue;
		if (!slice->cpu_bound && 2 * cpu_bound <= d->count)
			d->ceiling = MIN(d->ceiling, best / (1 - slice->stalled));
		bits += slice->reading.bits;
		traffic += slice->traffic * slice->reading.seconds;
		seconds += slice->reading.seconds;
	}
	d->rate = seconds ? (bits + traffic) / seconds : 0;
	d->traffic = seconds ? traffic / seconds : 0;
	d->limit = CLEAN_SHARE * d->ceiling > best ? LIMIT_CPU : LIMIT_LINK;
}

static void compare(struct bw *bw, enum way way)
{
	uint64_t rates[MPNIC_MAX_PLANES] = {}, fastest = 0;

	for_each_plane(i, bw->live) {
		rates[i] = bw->ways[i][way].rate;
		fastest = MAX(fastest, rates[i]);
	}
	for_each_plane(i, bw->live) {
		uint64_t usual = mpnic_median_of_others(rates, i);
		struct direction *d = &bw->ways[i][way];

		d->seems_slow = d->rate < MAX(USUAL_SHARE * usual, FASTEST_SHARE * fastest);
		if (d->limit == LIMIT_WAY_OUT)
			continue;
		if (d->ceiling < USUAL_SHARE * usual)
			d->fellows = usual;
		else if (d->ceiling < FASTEST_SHARE * fastest)
			d->fellows = fastest;
		if (d->fellows)
			d->limit = LIMIT_LINK;
	}
}

static void judge(struct bw *bw)
{
	for_each_plane(i, bw->live) {
		struct direction *out = &bw->ways[i][WAY_OUT], *in = &bw->ways[i][WAY_IN];

		sum_up(out);
		sum_up(in);
		if (!out->rate)
			give_up(bw, i, "no full-size packet reaches the peer");
		else if (!in->rate)
			give_up(bw, i, "no full-size packet comes back");
		else if (in->rate - in->traffic >
			 USUAL_SHARE * MPNIC_LOAD_GAIN * out->rate)
			in->limit = LIMIT_WAY_OUT;
	}
	for (enum way way = 0; way < WAYS && !bw->mixed_speeds; way++)
		compare(bw, way);
}

static void measure(struct bw *bw)
{
	for (unsigned int turn = 0; turn < slices_of(bw) * WAYS; turn++)
		for_each_plane(i, bw->live)
			load_plane(bw, i, turn % WAYS);
	judge(bw);
	for (unsigned int turn = 0; turn < RETRIES * WAYS; turn++) {
		for_each_plane(i, bw->live)
			if (bw->ways[i][turn % WAYS].seems_slow)
				load_plane(bw, i, turn % WAYS);
		judge(bw);
	}
}

static bool is_slow(const struct bw *bw, unsigned int i)
{
	return bw->ways[i][WAY_OUT].fellows || bw->ways[i][WAY_IN].fellows;
}

/* NULL if there is none. */
static const char *problem_of(const struct bw *bw, unsigned int i)
{
	if (bw->problems[i] || !is_slow(bw, i))
		return bw->problems[i];
	if (!bw->ways[i][WAY_IN].fellows)
		return "slow on the way out";
	return bw->ways[i][WAY_OUT].fellows ? "slow both ways" : "slow on the way in";
}

static uint32_t loss_ppm(const struct direction *d)
{
	return d->sent ? d->lost * 1e6 / d->sent : 0;
}

static void direction_json(struct json_object *plane, const char *key, const struct direction *d)
{
	struct json_object *obj;

	if (!d->rate) {
		json_add_null(plane, key);
		return;
	}
	obj = json_add_object(plane, key);
	json_add_number(obj, "bits_per_second", d->rate);
	json_add_number(obj, "traffic_bits_per_second", d->traffic);
	json_add_number(obj, "loss_ppm", loss_ppm(d));
	json_add_text(obj, "limit", limit_names[d->limit]);
	json_add_flag(obj, "slow", d->fellows);
}

static void bw_json(const struct bw *bw)
{
	struct json_object *doc = emit_document(), *planes;
	const struct mpnic_peer *peer = &bw->pinger.peer;

	json_add_text(doc, "ifname", bw->dev->ifname);
	json_add_node(doc, "node", &peer->node);
	json_add_text(doc, "name", peer->name);
	json_add_number(doc, "time_ms", bw->time_ms);
	json_add_flag(doc, "compared", !bw->mixed_speeds && __builtin_popcount(bw->live) > 1);
	planes = json_add_array(doc, "planes");
	for_each_plane(i, bw->planes) {
		struct json_object *plane = json_add_object(planes, NULL);

		json_add_number(plane, "plane", i);
		json_add_text(plane, "port_name", bw->dev->planes[i].port_name);
		direction_json(plane, "tx", &bw->ways[i][WAY_OUT]);
		direction_json(plane, "rx", &bw->ways[i][WAY_IN]);
		json_add_flag(plane, "slow", is_slow(bw, i));
		json_add_text(plane, "reason", mpnic_reason_name(path_reason(bw, i)));
		json_add_text(plane, "problem", problem_of(bw, i));
	}
	emit_print(doc);
}

static void bw_table(const struct bw *bw)
{
	struct table t;

	table_start(&t, ">PLANE PORT >OUT >IN >LOSS-OUT >LOSS-IN NOTE");
	for_each_plane(i, bw->planes) {
		const struct direction *ways = bw->ways[i];
		const char *problem = problem_of(bw, i);

		table_cell(&t, COLOUR_NONE, "%u", i);
		table_cell(&t, COLOUR_NONE, "%s", bw->dev->planes[i].port_name);
		for (const struct direction *d = ways; d < ways + WAYS; d++)
			table_cell(&t, d->fellows ? COLOUR_BAD : COLOUR_NONE, "%s%s",
				   d->rate && d->limit != LIMIT_LINK ? ">=" : "",
				   d->rate ? format_rate(d->rate).s : "-");
		for (const struct direction *d = ways; d < ways + WAYS; d++)
			table_cell(&t, COLOUR_NONE, "%s",
				   d->sent ? format_ppm(loss_ppm(d)).s : "-");
		table_cell(&t, problem ? COLOUR_BAD : COLOUR_NONE, "%s",
			   problem ?: reason_text(path_reason(bw, i)));
	}
	table_end(&t);
}

static void bw_findings(const struct bw *bw)
{
	uint32_t limited[ARRAY_SIZE(limit_names)] = {}, lossy = 0, slow = 0;

	for_each_plane(i, bw->planes & ~bw->live)
		say("Plane %u (%s) failed: %s.", i, bw->dev->planes[i].port_name, bw->problems[i]);
	for_each_plane(i, bw->live) {
		for (enum way way = 0; way < WAYS; way++) {
			const struct direction *d = &bw->ways[i][way];

			limited[d->limit] |= BIT(i);
			lossy |= loss_ppm(d) >= 5000 ? BIT(i) : 0;
			slow |= d->fellows ? BIT(i) : 0;
			if (!d->fellows)
				continue;
			say("Plane %u (%s) is slow on the way %s: %s, where others pass %s.", i,
			    bw->dev->planes[i].port_name, way == WAY_IN ? "in" : "out",
			    format_rate(d->rate).s, format_rate(d->fellows).s);
		}
	}
	if (limited[LIMIT_CPU])
		say("On plane%s %s this host's CPU was the limit; a rate with >= is not judged.",
		    plural(__builtin_popcount(limited[LIMIT_CPU])),
		    format_planes(limited[LIMIT_CPU]).s);
	if (limited[LIMIT_WAY_OUT])
		say("The way in is loaded with at most %u times what passes on the way out.",
		    MPNIC_LOAD_GAIN);
	if (lossy)
		say("The load itself may have caused the loss; 'mpctl ping' measures without it.");
	if (bw->mixed_speeds)
		say("The planes were not compared, because of MixedSpeeds=yes.");
	else if (!slow && !limited[LIMIT_CPU] && __builtin_popcount(bw->live) > 1)
		say("No %splane is slower than its fellows.",
		    bw->live == bw->planes ? "" : "other ");
}

static uint32_t planes_wanted(const struct mpnic_dev *dev, const char *list)
{
	uint32_t planes = 0;
	char *copy;

	if (!list)
		return dev->plane_mask;
	copy = must(strdup(list));
	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, ",");

		if (!name[0])
			die(EXIT_USAGE, "--plane needs planes or ports, as in 0,2; not '%s'", list);
		planes |= BIT(plane_named(dev, name)->index);
	}
	free(copy);
	return planes;
}

/* The kernel checks that first, so no peer is needed to find out. */
static void must_be_permitted(const struct mpnic_dev *dev)
{
	int err = mpnic_load(client(), dev->id, &dev->node, &(struct mpnic_load){});

	if (err == -EOPNOTSUPP)
		die(EXIT_FAILED, "the loaded module is older than this program; reload it");
	or_die(err == -EPERM ? err : 0, "cannot load the planes of %s", dev->ifname);
}

static int run_bw(const struct call *call)
{
	struct nearest near = { .word = call->argv[call->argc - 1] };
	uint64_t time_ms = opt_duration(call, "time", USUAL_MS);
	static struct bw bw;
	struct devices all;

	if (time_ms < LEAST_MS || time_ms > MOST_MS)
		die(EXIT_USAGE, "--time must be from %ums to %us, not '%s'", LEAST_MS,
		    MOST_MS / 1000, opt_text(call, "time"));
	bw.threads = opt_uint(call, "threads", 1, LOADER_THREADS, 0);
	all = devices_needed(call->argc > 1 ? call->argv[0] : NULL);
	must_be_permitted(all.dev);
	if (all.count == 1)
		device_must_run(all.dev);
	bw.dev = discover_peer(all, near.word, &bw.pinger.peer, &near);
	if (!bw.dev)
		peer_unknown(near.word, &near);
	bw.pinger.dev = bw.dev;
	bw.mixed_speeds = configured_policy(bw.dev)->mixed_speeds;
	bw.planes = planes_wanted(bw.dev, opt_text(call, "plane"));
	bw.live = bw.planes;
	bw.time_ms = time_ms;
	if (!opt_text(call, "time"))
		bw.time_ms = MIN(time_ms, USUAL_RUN_MS / MAX(__builtin_popcount(bw.planes), 1));

	drop_dead(&bw);
	if (!opt_text(call, "plane"))
		bw.planes &= ~bw.pinger.peer.elsewhere;
	if (!json_output) {
		say("%s: throughput to and from %s, %gs per plane", bw.dev->ifname,
		    format_peer(bw.pinger.peer.name, &bw.pinger.peer.node).s, bw.time_ms / 1e3);
		fflush(stdout);
	}
	start_meters(&bw);
	measure(&bw);
	if (json_output) {
		bw_json(&bw);
	} else {
		bw_table(&bw);
		bw_findings(&bw);
	}
	for_each_plane(i, bw.planes)
		if (problem_of(&bw, i))
			return EXIT_FAILED;
	return EXIT_OK;
}

const struct command cmd_bw = {
	.name = "bw",
	.args = "[DEV] PEER",
	.summary = "Measure each plane's throughput to a peer, and name a slow one",
	.details = "It fills one plane at a time, each way, drained ones too. It needs\n"
		   "CAP_NET_ADMIN, and nothing started on the peer. Exits with 1 if a plane is\n"
		   "slower than its fellows, or carries nothing.",
	.min_args = 1,
	.max_args = 2,
	.opts = {
		{ "plane", "PLANE", "only this plane, or these: 1,3" },
		{ "time", "TIME", "of load per plane, from 600ms to 20s (default: 2s)" },
		{ "threads", "N", "that send (default: one per 50 Gbit/s of the port)" },
	},
	.run = run_bw,
};
