// SPDX-License-Identifier: GPL-2.0
/* Runs each of the plugin's devices in turn against its like on the other host. */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "rdma-bench/report.h"

/* About what one core can check. */
#define MBPS_PER_THREAD	50000
#define FLIGHT_MAX	(1U << 30)
#define SETUP_POLL_US	1000

struct bench {
	struct net net;
	struct meeting meeting;
	bool sending;
};

static uint32_t count_cpus(void)
{
	cpu_set_t set;

	return sched_getaffinity(0, sizeof(set), &set) ? CONNECTIONS_MAX : CPU_COUNT(&set);
}

/* Each end proposes a number, and the lower holds. */
static unsigned int count_connections(const struct bench *bench, unsigned int mbps)
{
	const struct plan *plan = &bench->meeting.plan;
	uint32_t count = plan->connections, theirs;

	if (!count) {
		count = MIN(howmany(mbps, MBPS_PER_THREAD), CONNECTIONS_MAX);
		count = MIN(count, MIN(count_cpus(), FLIGHT_MAX / plan->size / plan->depth));
	}
	theirs = meeting_swap(&bench->meeting, count);
	return MAX(MIN(count, theirs), 1);
}

static void *join(const struct bench *bench, int device)
{
	void *conn = NULL, *listener = NULL, *offload = NULL;
	const struct net *net = &bench->net;
	uint64_t handle[NCCL_HANDLE_SIZE / sizeof(uint64_t)] = {};

	if (bench->sending) {
		meeting_get(&bench->meeting, handle, sizeof(handle));
	} else {
		if (net_listen(net, device, handle, &listener))
			errx(OUTCOME_FAILED, "cannot listen on device %d", device);
		meeting_put(&bench->meeting, handle, sizeof(handle));
	}
	for (;;) {
		if (bench->sending ? net_connect(net, device, handle, &conn) :
		    net->setup->accept(listener, &conn, &offload))
			errx(OUTCOME_FAILED, "cannot connect device %d to %s", device,
			     bench->meeting.peer);
		if (conn)
			break;
		meeting_check(&bench->meeting);
		usleep(SETUP_POLL_US);
	}
	if (listener)
		net->finish->close_listener(listener);
	return conn;
}

static void add_tally(struct tally *total, const struct tally *part)
{
	total->messages += part->messages;
	total->wrong += part->wrong;
	total->late += part->late;
	total->checking_ns += part->checking_ns;
	total->last_ns = MAX(total->last_ns, part->last_ns);
	total->gap_ns = MAX(total->gap_ns, part->gap_ns);
	total->failed |= part->failed;
}

static void run_streams(const struct bench *bench, struct course *course, struct result *result)
{
	struct stream streams[CONNECTIONS_MAX];
	pthread_t threads[CONNECTIONS_MAX];
	unsigned int count = result->connections;

	for (unsigned int i = 0; i < count; i++)
		stream_open(&streams[i], course, join(bench, (int)result->device));
	meeting_swap(&bench->meeting, 0);
	warnx("running device %u", result->device);
	course->start_ns = now_ns();
	for (unsigned int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, stream_run, &streams[i]))
			errx(OUTCOME_FAILED, "cannot start a thread: lower --connections");
	for (unsigned int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	for (unsigned int i = 0; i < count; i++) {
		stream_close(&streams[i]);
		add_tally(&result->total, &streams[i].tally);
	}
}

static enum outcome run_device(const struct bench *bench, unsigned int device)
{
	struct net_device described = net_device(&bench->net, (int)device);
	const struct meeting *meeting = &bench->meeting;
	struct course course;
	struct result result = {
		.device = device,
		.name = described.name,
		.connections = count_connections(bench, described.mbps),
		.course = &course,
	};

	course_open(&course, &bench->net, &meeting->plan, bench->sending);
	run_streams(bench, &course, &result);
	journal_take_planes(device, result.planes);
	result.warnings = journal_take_warnings();
	result_judge(&result);
	result_add_peer(&result, meeting->peer, meeting_swap_outcome(meeting, result.outcome));
	report_result(&result);
	course_close(&course);
	return result.outcome;
}

static void check_devices(const struct bench *bench)
{
	uint32_t ours = bench->net.devices, theirs = bench->meeting.their_devices;
	uint32_t chosen = bench->meeting.plan.device;

	if (chosen == EVERY_DEVICE && ours != theirs)
		errx(OUTCOME_FAILED,
		     "this host has %u NCCL devices and %s has %u: compare them with --verbose, or choose one with --device",
		     ours, bench->meeting.peer, theirs);
	if (chosen != EVERY_DEVICE && chosen >= MIN(ours, theirs))
		errx(OUTCOME_USAGE, "there is no device %u: the last that both hosts have is %u",
		     chosen, MIN(ours, theirs) - 1);
}

int main(int argc, char **argv)
{
	enum outcome outcome = OUTCOME_PASS;
	struct options options;
	struct bench bench;
	const struct plan *plan = &bench.meeting.plan;

	options_parse(argc, argv, &options);
	/* Nobody waits for a test as long as for a job. Our logger shows warnings itself. */
	setenv("MPNIC_RDMA_TIMEOUT", "10", false);
	setenv("NCCL_DEBUG", "WARN", true);
	journal_open(options.verbose);
	net_open(&bench.net, options.abi, journal_log);
	meeting_open(&options, bench.net.devices, &bench.meeting);
	check_devices(&bench);
	bench.sending = !options.host == !!plan->reverse;

	report_open(options.json, &bench.net, &bench.meeting, bench.sending);
	for (unsigned int i = 0; i < bench.net.devices && outcome < OUTCOME_FAILED; i++) {
		if (plan->device == EVERY_DEVICE || plan->device == i) {
			enum outcome found = run_device(&bench, i);

			outcome = MAX(outcome, found);
		}
	}
	report_close(outcome);
	net_close(&bench.net);
	return outcome;
}
