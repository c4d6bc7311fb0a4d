// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "lib/util/json.h"
#include "lib/util/util.h"
#include "rdma-bench/report.h"

#define SCHEMA		1
#define RATE_SIZE	32
/* The share of a receiver's time above which it, and not the network, may set the rate. */
#define BUSY_PERCENT	80

static const char *const outcome_names[] = {
	[OUTCOME_PASS] = "pass",
	[OUTCOME_DEGRADED] = "degraded",
	[OUTCOME_USAGE] = "failed",
	[OUTCOME_FAILED] = "failed",
	[OUTCOME_CORRUPT] = "corrupt",
};

/* NULL for text. */
static struct json_object *root, *devices;

static uint64_t elapsed_ns(const struct result *result)
{
	return MAX(result->total.last_ns - result->course->start_ns, 1);
}

static uint64_t total_bytes(const struct result *result)
{
	return result->total.messages * result->course->plan->size;
}

static uint64_t bps(uint64_t bytes, uint64_t ns)
{
	return (uint64_t)(8e9 * (double)bytes / (double)ns);
}

static size_t intervals_run(const struct result *result)
{
	const struct course *course = result->course;

	return MIN(course->interval_count,
		   elapsed_ns(result) / 1000000 / (course->plan->interval_ms ?: 1));
}

static uint64_t interval_bps(const struct course *course, size_t i)
{
	return bps(course->intervals[i], course->plan->interval_ms * 1000000ULL);
}

static bool is_cpu_bound(const struct result *result)
{
	return result->total.checking_ns / result->connections >
	       elapsed_ns(result) / 100 * BUSY_PERCENT;
}

static const char *format_rate(uint64_t rate, char text[RATE_SIZE])
{
	bool giga = rate >= 1000000000;

	snprintf(text, RATE_SIZE, "%.1f %cbit/s", (double)rate / (giga ? 1e9 : 1e6),
		 giga ? 'G' : 'M');
	return text;
}

static __printf(3, 4) void find(struct result *result, enum outcome outcome, const char *fmt, ...)
{
	va_list ap;

	result->outcome = MAX(result->outcome, outcome);
	va_start(ap, fmt);
	vsnprintf(result->findings[result->finding_count++], FINDING_SIZE, fmt, ap);
	va_end(ap);
}

static void judge_planes(struct result *result)
{
	const struct plan *plan = result->course->plan;
	char text[RATE_SIZE];
	bool known = false;
	uint64_t most = 0;

	for (unsigned int i = 0; i < PLANES_MAX; i++)
		most = MAX(most, result->planes[i].bytes);
	for (unsigned int i = 0; i < PLANES_MAX; i++) {
		const struct plane *plane = &result->planes[i];

		if (!*plane->device || plane->standby)
			continue;
		known = true;
		if (!plane->bytes)
			find(result, OUTCOME_DEGRADED, "plane %u (%s) carried nothing", i,
			     plane->device);
		else if (plane->bytes * 100 < most * plan->min_share)
			find(result, OUTCOME_DEGRADED,
			     "plane %u (%s) carried only %" PRIu64 "%% as much as the busiest", i,
			     plane->device, plane->bytes * 100 / most);
		else if (bps(plane->bytes, elapsed_ns(result)) < plan->min_mbps * 1000000ULL)
			find(result, OUTCOME_DEGRADED, "plane %u (%s) carried less than %s", i,
			     plane->device, format_rate(plan->min_mbps * 1000000ULL, text));
	}
	if (!known)
		find(result, OUTCOME_DEGRADED, "this plugin does not tell of its planes");
}

void result_judge(struct result *result)
{
	const struct plan *plan = result->course->plan;
	const struct tally *total = &result->total;

	if (total->wrong)
		find(result, OUTCOME_CORRUPT, "messages that arrived wrong: %" PRIu64,
		     total->wrong);
	if (total->late)
		find(result, OUTCOME_CORRUPT, "buffers written after their completion: %" PRIu64,
		     total->late);
	if (total->failed) {
		find(result, OUTCOME_FAILED, "the transfer failed; the plugin's warnings say why");
		return;
	}
	judge_planes(result);
	if (plan->max_gap_ms && total->gap_ns > plan->max_gap_ms * 1000000ULL)
		find(result, OUTCOME_DEGRADED, "a gap was longer than %u ms", plan->max_gap_ms);
	if (result->warnings)
		find(result, OUTCOME_DEGRADED, "warnings from the plugin: %u", result->warnings);
}

void result_add_peer(struct result *result, const char *peer, enum outcome theirs)
{
	if (theirs > result->outcome)
		find(result, theirs, "the result at %.100s is \"%s\": see what it printed", peer,
		     outcome_names[theirs]);
}

void report_open(bool json, const struct net *net, const struct meeting *meeting, bool sending)
{
	if (!json) {
		printf("%s %s through %s, interface %u\n",
		       sending ? "Sending to" : "Receiving from", meeting->peer, net->path,
		       net->abi);
		printf("Messages of %u bytes, %u in flight per connection\n", meeting->plan.size,
		       meeting->plan.depth);
		fflush(stdout);
		return;
	}
	root = json_new();
	json_add_number(root, "schema", SCHEMA);
	json_add_text(root, "peer", meeting->peer);
	json_add_text(root, "role", sending ? "sender" : "receiver");
	json_add_text(root, "plugin", net->path);
	json_add_number(root, "abi", net->abi);
	json_add_number(root, "message_bytes", meeting->plan.size);
	json_add_number(root, "depth", meeting->plan.depth);
	devices = json_add_array(root, "devices");
}

static void add_planes(struct json_object *list, const struct result *result)
{
	for (unsigned int i = 0; i < PLANES_MAX; i++) {
		const struct plane *plane = &result->planes[i];
		struct json_object *o;

		if (!*plane->device)
			continue;
		o = json_add_object(list, NULL);
		json_add_number(o, "plane", i);
		json_add_text(o, "rdma_device", plane->device);
		json_add_flag(o, "standby", plane->standby);
		json_add_number(o, "bytes", plane->bytes);
		json_add_number(o, "bps", bps(plane->bytes, elapsed_ns(result)));
	}
}

static void add_result(const struct result *result)
{
	struct json_object *o = json_add_object(devices, NULL), *list;
	bool checked = !result->course->sending;

	json_add_number(o, "device", result->device);
	json_add_text(o, "name", result->name);
	json_add_text(o, "result", outcome_names[result->outcome]);
	json_add_number(o, "connections", result->connections);
	json_add_number(o, "elapsed_us", elapsed_ns(result) / 1000);
	json_add_number(o, "messages", result->total.messages);
	json_add_number(o, "bytes", total_bytes(result));
	json_add_number(o, "bps", bps(total_bytes(result), elapsed_ns(result)));
	json_add_number(o, "longest_gap_us", result->total.gap_ns / 1000);
	json_add_number_if(o, "wrong_messages", checked, result->total.wrong);
	json_add_number_if(o, "late_writes", checked, result->total.late);
	json_add_number(o, "warnings", result->warnings);
	json_add_flag(o, "cpu_bound", is_cpu_bound(result));
	add_planes(json_add_array(o, "planes"), result);
	list = json_add_array(o, "intervals_bps");
	for (size_t i = 0; i < intervals_run(result); i++)
		json_add_number(list, NULL, interval_bps(result->course, i));
	list = json_add_array(o, "findings");
	for (unsigned int i = 0; i < result->finding_count; i++)
		json_add_text(list, NULL, result->findings[i]);
}

static void print_result(const struct result *result)
{
	const struct course *course = result->course;
	uint64_t ns = elapsed_ns(result);
	char text[RATE_SIZE];

	printf("\nDevice %u: %s, %u connection%s, %.1f s\n", result->device, result->name,
	       result->connections, result->connections == 1 ? "" : "s", (double)ns / 1e9);
	for (size_t i = 0; i < intervals_run(result); i++)
		printf("  until %7.2f s%27s\n", (double)(i + 1) * course->plan->interval_ms / 1e3,
		       format_rate(interval_bps(course, i), text));
	for (unsigned int i = 0; i < PLANES_MAX; i++) {
		const struct plane *plane = &result->planes[i];

		if (*plane->device && (plane->bytes || !plane->standby))
			printf("  plane %-2u  %-18s%14s%s\n", i, plane->device,
			       format_rate(bps(plane->bytes, ns), text),
			       plane->standby ? "  (standby)" : "");
	}
	printf("  %-28s%14s\n", "total", format_rate(bps(total_bytes(result), ns), text));
	printf("  %-28s%7.1f ms\n", "longest gap", (double)result->total.gap_ns / 1e6);
	if (result->outcome < OUTCOME_FAILED)
		printf("  All %" PRIu64 " messages arrived whole, and nothing was written late.\n",
		       result->total.messages);
	if (is_cpu_bound(result))
		puts("  Checking kept the CPU busy, and may limit the rate: raise --connections.");
	for (unsigned int i = 0; i < result->finding_count; i++)
		printf("  ! %s\n", result->findings[i]);
	fflush(stdout);
}

void report_result(const struct result *result)
{
	if (root)
		add_result(result);
	else
		print_result(result);
}

void report_close(enum outcome outcome)
{
	if (root) {
		json_add_text(root, "result", outcome_names[outcome]);
		puts(json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE));
		json_object_put(root);
	} else {
		printf("\nResult: %s\n", outcome_names[outcome]);
	}
	if (fflush(stdout) || ferror(stdout))
		err(MAX(outcome, OUTCOME_FAILED), "cannot write the result");
}
