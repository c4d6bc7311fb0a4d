// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "options.h"

#define US		NSEC_PER_USEC
#define KIB		1024
#define PERCENT		10000
#define LONG_US		60e6

struct option {
	const char *name;
	size_t offset;
	s64 unit;
	double least, most;
	const char *help;
	const char *words;		/* for 0, 1 and so on, each followed by a space */
};

#define SETTING(name, ...)	{ #name, offsetof(struct scenario, settings.name), __VA_ARGS__ }
#define RUN(name, ...)		{ #name, offsetof(struct scenario, name), __VA_ARGS__ }
#define FLOW(name, ...)		{ #name, offsetof(struct group, settings.name), __VA_ARGS__ }
#define GROUP(name, ...)	{ #name, offsetof(struct group, name), __VA_ARGS__ }
#define FAULT(name, ...)	{ #name, offsetof(struct fault, name), __VA_ARGS__ }

static const struct option scenario_options[] = {
	RUN(time, US, 1, LONG_US, "us to measure"),
	RUN(warmup, US, 0, LONG_US, "us that the flows run before that"),
	RUN(trace, US, 0, LONG_US, "us between lines that show the rate of each plane"),
	SETTING(seed, 1, 0, U32_MAX, "of all that is left to chance"),
	SETTING(hosts, 1, 2, 1024, "on the fabric"),
	SETTING(planes, 1, 1, HOST_MAX_PLANES, "and ports per host"),
	SETTING(mtu, 1, 1500, 9216, "of the ports"),
	SETTING(cpus, 1, 1, 1024, "per host"),
	SETTING(speed, 1, 0, 100, "instructions per ns; with 0 they take no time"),
	SETTING(shared_cpus, 1, 0, 1, "all hosts run on the same CPUs"),
	SETTING(channels, 1, 0, 64, "per peer and class; with 0 the module chooses"),
	SETTING(drift, 1, 0, 100000, "ppm by which the clocks of odd hosts are fast"),
	SETTING(rate, 1, 1, 1e7, "Mbit/s of a port"),
	SETTING(queues, 1, 1, 1024, "per port, each way"),
	SETTING(qdisc, 1, 0, 3, "of the ports", "mq netem fq fq_codel "),
	SETTING(limit, 1, 1, 1e6, "packets per transmit queue"),
	SETTING(xps, 1, 0, 1, "the CPU picks the transmit queue, and not the hash"),
	SETTING(tso, 1, 0, 1, "ports segment at no cost"),
	SETTING(gro, 1, 0, 1, "ports merge segments"),
	SETTING(moderation, US, 0, 1e4, "us between a receive queue's interrupts, at least"),
	SETTING(delay, US, 0, 1e6, "us, one way"),
	SETTING(skew, US, 0, 1e6, "us more on each further plane"),
	SETTING(jitter, US, 0, 1e6, "us more or less, for each segment"),
	SETTING(switch_rate, 1, -1, 1e7, "Mbit/s of a switch port; -1 as a port, 0 no limit"),
	SETTING(buffer, KIB, 10, 1e6, "KiB per switch queue"),
	SETTING(ecn, KIB, 0, 1e6, "KiB of queue above which a switch marks; 0 for never"),
	SETTING(routes, 1, 1, MAX_ROUTES, "per plane, picked by the source port"),
	SETTING(route_rate, 1, 0, 1e7, "Mbit/s of a route; 0 for no limit"),
	SETTING(route_skew, US, 0, 1e6, "us more on each further route"),
	SETTING(verify, 1, 0, 1, "compare every byte that arrives"),
	{}
};

static const struct option flow_options[] = {
	FLOW(kind, 1, 0, 2, "the first word", "tcp udp paced "),
	GROUP(count, 1, 1, 4096, "per sender"),
	GROUP(from, 1, -1, 1023, "host; -1 for all others"),
	GROUP(to, 1, 0, 1023, "host"),
	FLOW(size, 1, 0, 500000, "bytes per frame; 0 is 64 KiB for tcp, else one datagram"),
	FLOW(mss, 1, 0, 9000, "bytes per segment; 0 for what the MTU allows"),
	FLOW(gap, US, 0, 1e6, "us between paced datagrams; flows start within it"),
	FLOW(buffer, KIB, 0, 1e6, "KiB of socket buffer or TCP window; 0 for Linux's default"),
	FLOW(tos, 1, 0, 255, "2 is ECN"),
	FLOW(class, 1, 0, 7, "of traffic"),
	{}
};

static const struct option fault_options[] = {
	FAULT(kind, 1, 0, 9, "the first word",
	      "carrier blackhole oneway routes lossy slow late mtu stall cpu "),
	FAULT(host, 1, -1, 1023, "-1 for all"),
	FAULT(plane, 1, -1, HOST_MAX_PLANES - 1, "-1 for all"),
	FAULT(cpu, 1, -1, 1023, "that stalls; -1 for all"),
	FAULT(at, US, 0, LONG_US, "us after the flows start"),
	FAULT(length, US, 0, LONG_US, "us; 0 for ever, except for stall and cpu"),
	FAULT(every, US, 0, LONG_US, "us; 0 for once"),
	FAULT(loss, PERCENT, 0, 100, "percent, for lossy"),
	FAULT(rate, 1, 1, 1e7, "Mbit/s, for slow"),
	FAULT(delay, US, 0, 1e6, "us, for late"),
	FAULT(mtu, 1, 68, 9216, "for mtu"),
	FAULT(routes, 1, 1, MAX_ROUTES, "that die"),
	{}
};

static const struct group default_group = { .count = 1, .from = -1, .settings.gap = 100 * US };
static const struct fault default_fault = {
	.plane = 1, .loss = PERCENT, .rate = 50, .delay = 2000 * US, .mtu = 1500, .routes = 1,
};

static s64 *value_of(const struct option *option, const void *object)
{
	return (s64 *)((char *)object + option->offset);
}

static void list_options(const char *title, const struct option *option, const void *defaults)
{
	printf("\n%s\n", title);
	for (; option->name; option++)
		printf("  %-12s %-8g %s%s%s\n", option->name,
		       (double)*value_of(option, defaults) / option->unit, option->help,
		       option->words ? ": " : "", option->words ?: "");
}

static void usage(const struct scenario *defaults)
{
	puts("usage: sim [KEY=VALUE]... [flow=KIND[,KEY=VALUE]...]...\n"
	     "           [fault=KIND[,KEY=VALUE]...]...");
	list_options("Keys, with their defaults", scenario_options, defaults);
	list_options("Of a flow", flow_options, &default_group);
	list_options("Of a fault", fault_options, &default_fault);
	exit(0);
}

static void refuse(const char *word, const char *why)
{
	fprintf(stderr, "sim: %s: %s; see --help\n", word, why);
	exit(2);
}

static void set(const struct option *option, void *object, const char *text)
{
	size_t len = strlen(text);
	double value = 0;
	char *end;

	if (option->words) {
		for (const char *word = option->words; strncmp(word, text, len) || word[len] != ' ';
		     value++) {
			word = strchr(word, ' ') + 1;
			if (!*word)
				refuse(text, "no such kind");
		}
	} else {
		value = strtod(text, &end);
		if (!len || *end || !(value >= option->least && value <= option->most))
			refuse(option->name, "not a number in its range");
	}
	*value_of(option, object) = value * option->unit;
}

static void assign(const struct option *option, void *object, const char *word)
{
	size_t len = strcspn(word, "=");

	for (; option->name && word[len]; option++)
		if (!strncmp(word, option->name, len) && !option->name[len])
			return set(option, object, word + len + 1);
	refuse(word, "no such key");
}

static void assign_list(const struct option *options, void *object, char *list)
{
	set(options, object, strsep(&list, ","));
	while (list)
		assign(options, object, strsep(&list, ","));
}

static void check(const struct scenario *s)
{
	for (const struct group *g = s->groups; g < s->groups + s->group_count; g++) {
		if (max(g->from, g->to) >= s->settings.hosts || g->from == g->to)
			refuse("flow", "it needs two hosts that exist");
		if (g->settings.kind == FLOW_PACED && !g->settings.gap)
			refuse("flow", "paced needs a gap");
	}
	for (const struct fault *f = s->faults; f < s->faults + s->fault_count; f++)
		if (f->host >= s->settings.hosts || f->cpu >= s->settings.cpus ||
		    (f->kind != FAULT_CPU && f->plane >= s->settings.planes))
			refuse("fault", "no such host, plane or CPU");
}

void options_read(struct scenario *s, char **words)
{
	*s = (struct scenario){ .settings = default_settings, .time = 10 * NSEC_PER_MSEC };
	for (; *words; words++) {
		if (!strcmp(*words, "--help") || !strcmp(*words, "-h"))
			usage(s);
		if (s->group_count == MAX_GROUPS || s->fault_count == MAX_FAULTS)
			refuse(*words, "too many flows or faults");
		if (!strncmp(*words, "flow=", 5)) {
			s->groups[s->group_count] = default_group;
			assign_list(flow_options, &s->groups[s->group_count++], *words + 5);
		} else if (!strncmp(*words, "fault=", 6)) {
			s->faults[s->fault_count] = default_fault;
			assign_list(fault_options, &s->faults[s->fault_count++], *words + 6);
		} else {
			assign(scenario_options, s, *words);
		}
	}
	if (!s->group_count)
		s->groups[s->group_count++] = default_group;
	check(s);
}
