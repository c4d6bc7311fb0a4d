// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/rdma/nccl_abi.h"
#include "lib/util/util.h"
#include "rdma-bench/options.h"

#define KIB		1024ULL
#define MIB		(KIB * KIB)
#define TIME_MAX_MS	(24U * 3600 * 1000)
#define INTERVALS_MAX	10000

static const char usage[] =
	"usage: mpnic-rdma-bench [OPTION...]         on one host, and then\n"
	"       mpnic-rdma-bench [OPTION...] HOST    on the other\n"
	"\n"
	"Sends to HOST through the NCCL plugin, with no GPU, checks every byte, and prints\n"
	"each plane's rate. See mpnic-rdma-bench(1).\n"
	"\n"
	"With HOST, for both ends:\n"
	"  -t, --time TIME        per NCCL device (5s)\n"
	"  -s, --size BYTES       of a message (128K)\n"
	"  -q, --depth N          messages in flight per connection (8)\n"
	"  -c, --connections N    each with a thread (one per 50 Gbit/s)\n"
	"  -d, --device N         only this NCCL device (each in turn)\n"
	"  -R, --reverse          HOST sends\n"
	"  -i, --interval TIME    also give the rate in each such period\n"
	"      --min-rate RATE    to pass, for each plane, such as 360G\n"
	"      --min-share N      to pass, in percent of the busiest plane (50)\n"
	"      --max-gap TIME     to pass, the longest wait for a message\n"
	"At either end:\n"
	"  -p, --port PORT        where the two meet, over TCP (18517)\n"
	"  -B, --bind ADDRESS     where the first host waits (all)\n"
	"      --abi N            use NCCL's interface N, from 8 to 12 (12)\n"
	"  -j, --json\n"
	"  -v, --verbose          show all that the plugin logs\n"
	"      --version\n"
	"  -h, --help\n";

static uint32_t number(const char *name, uint64_t min, uint64_t max)
{
	uint64_t value;

	if (!parse_uint(optarg, max, &value) || value < min)
		errx(OUTCOME_USAGE, "--%s takes a whole number from %ju to %ju", name,
		     (uintmax_t)min, (uintmax_t)max);
	return value;
}

static uint32_t time_ms(const char *name, uint64_t bare_unit)
{
	uint64_t us;

	if (!parse_duration(optarg, bare_unit, &us) || us < USEC_PER_MS ||
	    us / USEC_PER_MS > TIME_MAX_MS)
		errx(OUTCOME_USAGE, "--%s takes a time from 1ms to 24h", name);
	return us / USEC_PER_MS;
}

/* A number, perhaps K, M or G as powers of base, and perhaps a unit. Negative if it is none. */
static double scaled(double base, const char *const *units)
{
	static const char prefixes[] = "kKmMgG";
	const char *prefix;
	char *end;
	double value = strtod(optarg, &end);

	if (end == optarg || end != optarg + strspn(optarg, "0123456789."))
		return -1;
	end += strspn(end, " ");
	prefix = *end ? strchr(prefixes, *end) : NULL;
	for (const char *step = prefixes; prefix && step <= prefix; step += 2)
		value *= base;
	for (; *units; units++)
		if (!strcmp(end + !!prefix, *units))
			return value;
	return -1;
}

static uint32_t size_bytes(void)
{
	double size = scaled(KIB, (const char *const[]){ "", "B", "b", "iB", "ib", NULL });

	if (size < 1 || size > 256 * MIB || size != (uint32_t)size)
		errx(OUTCOME_USAGE, "--size takes bytes from 1 to 256M, such as 128K");
	return (uint32_t)size;
}

static uint32_t rate_mbps(void)
{
	static const char *const units[] = { "", "b", "bit", "bps", "b/s", "bit/s", NULL };
	double mbps = scaled(1000, units) / 1e6;

	if (mbps < 1 || mbps > 1e8)
		errx(OUTCOME_USAGE, "--min-rate takes bits per second with M or G, such as 360G");
	return (uint32_t)mbps;
}

enum {
	OPT_MIN_RATE = 256,
	OPT_MIN_SHARE,
	OPT_MAX_GAP,
	OPT_ABI,
	OPT_VERSION,
};

static void parse_plan(int option, struct plan *plan)
{
	switch (option) {
	case 't':
		plan->time_ms = time_ms("time", USEC_PER_S);
		break;
	case 's':
		plan->size = size_bytes();
		break;
	case 'q':
		plan->depth = number("depth", 1, NCCL_REQUESTS_MAX);
		break;
	case 'c':
		plan->connections = number("connections", 1, CONNECTIONS_MAX);
		break;
	case 'd':
		plan->device = number("device", 0, DEVICES_MAX - 1);
		break;
	case 'R':
		plan->reverse = true;
		break;
	case 'i':
		plan->interval_ms = time_ms("interval", USEC_PER_S);
		break;
	case OPT_MIN_RATE:
		plan->min_mbps = rate_mbps();
		break;
	case OPT_MIN_SHARE:
		optarg[strcspn(optarg, "%")] = '\0';
		plan->min_share = number("min-share", 0, 100);
		break;
	case OPT_MAX_GAP:
		/* A bare 150 would be seconds by the others' rule, and pass anything. */
		if (!optarg[strspn(optarg, "0123456789.")])
			errx(OUTCOME_USAGE, "--max-gap needs a unit, as in 150ms");
		plan->max_gap_ms = time_ms("max-gap", USEC_PER_MS);
		break;
	default:
		errx(OUTCOME_USAGE, "see --help");
	}
}

const char *plan_fault(const struct plan *plan)
{
	if (!plan->size || !plan->depth || plan->depth > NCCL_REQUESTS_MAX || !plan->time_ms ||
	    plan->time_ms > TIME_MAX_MS || plan->connections > CONNECTIONS_MAX)
		return "the size, depth, time or number of connections is out of range";
	if ((uint64_t)plan->size * plan->depth * (plan->connections ?: 1) > 1024 * MIB)
		return "more than 1 GiB would be in flight: lower --size, --depth or --connections";
	if (plan->interval_ms && plan->time_ms / plan->interval_ms > INTERVALS_MAX)
		return "there would be more than 10,000 intervals: raise --interval";
	return NULL;
}

void options_parse(int argc, char **argv, struct options *options)
{
	static const struct option known[] = {
		{ "time", required_argument, NULL, 't' },
		{ "size", required_argument, NULL, 's' },
		{ "depth", required_argument, NULL, 'q' },
		{ "connections", required_argument, NULL, 'c' },
		{ "device", required_argument, NULL, 'd' },
		{ "reverse", no_argument, NULL, 'R' },
		{ "interval", required_argument, NULL, 'i' },
		{ "min-rate", required_argument, NULL, OPT_MIN_RATE },
		{ "min-share", required_argument, NULL, OPT_MIN_SHARE },
		{ "max-gap", required_argument, NULL, OPT_MAX_GAP },
		{ "port", required_argument, NULL, 'p' },
		{ "bind", required_argument, NULL, 'B' },
		{ "abi", required_argument, NULL, OPT_ABI },
		{ "json", no_argument, NULL, 'j' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "version", no_argument, NULL, OPT_VERSION },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool planned = false;
	int option;

	*options = (struct options){
		.port = "18517",
		.plan = { .size = 128 * KIB, .depth = 8, .time_ms = 5000, .device = EVERY_DEVICE,
			  .min_share = 50 },
	};
	while ((option = getopt_long(argc, argv, "t:s:q:c:d:Ri:p:B:jvh", known, NULL)) != -1) {
		switch (option) {
		case 'p':
			number("port", 1, UINT16_MAX);
			options->port = optarg;
			break;
		case 'B':
			options->bind = optarg;
			break;
		case OPT_ABI:
			optarg += *optarg == 'v';
			options->abi = number("abi", 8, 12);
			break;
		case 'j':
			options->json = true;
			break;
		case 'v':
			options->verbose = true;
			break;
		case OPT_VERSION:
			puts("mpnic-rdma-bench " MPNIC_VERSION);
			exit(0);
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			parse_plan(option, &options->plan);
			planned = true;
		}
	}
	options->host = argv[optind];
	if (argc > optind + 1)
		errx(OUTCOME_USAGE, "name one host; see --help");
	if (options->host && options->bind)
		errx(OUTCOME_USAGE, "--bind is for the end that names no host");
	if (plan_fault(&options->plan))
		errx(OUTCOME_USAGE, "%s", plan_fault(&options->plan));
	/* Not an error: those who know perftest give both ends the same options. */
	if (planned && !options->host)
		warnx("the options that count are those of the end that names a host");
}
