// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "mpctl/cli/lookup.h"
#include "mpctl/diagnose/loader.h"

#define SECOND		1000000000ULL
/* Naps are short, so that the queue outlasts them and a stalled CPU shows as a late waking. */
#define NAPS_PER_SLACK	4
/* Shares of the time, beyond which this host may have been the limit. */
#define SENDING_SHARE	0.6
#define SOFTIRQ_SHARE	0.75
#define MAX_CPUS	1024

/* Counters of this host, at one moment. */
struct snapshot {
	uint64_t at;
	uint64_t bytes;
	uint64_t softirq_ticks[MAX_CPUS];
};

struct run {
	const struct loading *what;
	struct snapshot from, to;	/* the first thread's */
	pthread_mutex_t lock;		/* the rest, and the echoes */
	struct slice slice;
	uint32_t ticket;		/* of the next burst */
	uint64_t sending, stalled;	/* of all threads, once the slice is warm */
	bool broken;
};

struct worker {
	struct run *run;
	struct mpnic_client *client;
	pthread_t thread;
	bool first;
	uint64_t turn_at;		/* when its last turn ended */
};

static uint64_t now_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * SECOND + ts.tv_nsec;
}

static void read_softirq_ticks(uint64_t ticks[MAX_CPUS])
{
	FILE *file = fopen("/proc/stat", "re");
	unsigned long long hard, soft;
	unsigned int cpu;
	char line[256];

	if (!file)
		return;
	/* The line of all CPUs together has a blank in place of the number. */
	while (fgets(line, sizeof(line), file) && !strncmp(line, "cpu", 3))
		if (sscanf(line, "cpu%u %*u %*u %*u %*u %*u %llu %llu", &cpu, &hard, &soft) == 3 &&
		    line[3] != ' ' && cpu < MAX_CPUS)
			ticks[cpu] = hard + soft;
	fclose(file);
}

static void take_snapshot(const struct worker *w, struct snapshot *snapshot)
{
	const struct loading *what = w->run->what;
	bool inward = what->meter->inward;
	const uint64_t *stats;
	struct mpnic_dev dev;

	snapshot->at = now_ns();
	read_softirq_ticks(snapshot->softirq_ticks);
	if (mpnic_dev_get(w->client, what->dev->id, &dev) || !(dev.plane_mask & BIT(what->plane)))
		return;
	stats = dev.planes[what->plane].stats;
	snapshot->bytes = stats[inward ? MPNIC_A_PLANE_STATS_RX_BYTES :
					 MPNIC_A_PLANE_STATS_TX_BYTES] +
			  stats[inward ? MPNIC_A_PLANE_STATS_RX_SEGMENTS :
					 MPNIC_A_PLANE_STATS_TX_SEGMENTS] * MPNIC_OVERHEAD;
}

static void take_echo(const struct mpnic_echo *echo, void *slice)
{
	slice_echo(slice, echo, now_ns());
}

/* An answer wakes only the first thread. */
static void nap(const struct worker *w, uint64_t ns)
{
	struct pollfd answer = { .fd = mpnic_echoes_fd(w->run->what->echoes), .events = POLLIN };

	ppoll(&answer, w->first, &(struct timespec){ .tv_nsec = ns }, NULL);
}

/* Sends one burst, or waits. Returns false at the end. Called with the lock, which it drops. */
static bool take_turn(struct worker *w)
{
	struct run *run = w->run;
	const struct loading *what = run->what;
	struct mpnic_load load = { .plane = what->plane };
	uint64_t now, wait = 0, done, lag;
	enum slice_action action;
	int err = 0;

	/* Counts run on, so a lost answer costs nothing. */
	mpnic_echoes_read(what->echoes, 0, take_echo, &run->slice);
	now = now_ns();
	load.ticket = run->ticket;
	action = slice_next(&run->slice, now, &load, &wait);
	run->broken |= action == SLICE_SILENT;
	if (run->broken || action == SLICE_DONE)
		return false;
	if (action == SLICE_SEND)
		run->ticket = mpnic_echoes_ticket(what->echoes);
	wait = MIN(wait, meter_slack(what->meter) / NAPS_PER_SLACK);

	pthread_mutex_unlock(&run->lock);
	if (action == SLICE_SEND)
		err = mpnic_load(w->client, what->dev->id, what->node, &load);
	else
		nap(w, wait);
	done = now_ns();
	lag = done - MIN(done, MAX(w->turn_at, run->slice.warm) + wait);
	w->turn_at = done;
	if (w->first && !run->from.at && now >= run->slice.warm)
		take_snapshot(w, &run->from);
	else if (w->first && !run->to.at && now >= run->slice.end)
		take_snapshot(w, &run->to);
	pthread_mutex_lock(&run->lock);

	run->broken |= !!err;
	if (done < run->slice.warm || now >= run->slice.end)
		return true;
	if (action == SLICE_SEND)
		run->sending += done - now;
	/* The queue is seldom full, so it does not cover all of its slack. */
	if (lag > meter_slack(what->meter) / 2)
		run->stalled += lag;
	return true;
}

static void *work(void *worker)
{
	struct worker *w = worker;

	pthread_mutex_lock(&w->run->lock);
	while (take_turn(w))
		;
	pthread_mutex_unlock(&w->run->lock);
	return NULL;
}

static double share_of_time(const struct run *run, uint64_t ns)
{
	return (double)ns / run->what->threads / (run->slice.end - run->slice.warm);
}

static bool is_cpu_bound(const struct run *run)
{
	double ticks = (double)sysconf(_SC_CLK_TCK) * (run->to.at - run->from.at) / SECOND;

	for (unsigned int i = 0; i < MAX_CPUS; i++)
		if (run->to.softirq_ticks[i] > run->from.softirq_ticks[i] + SOFTIRQ_SHARE * ticks)
			return true;
	return share_of_time(run, run->sending) > SENDING_SHARE;
}

struct loaded loader_run(const struct loading *what)
{
	struct run *run = must(calloc(1, sizeof(*run)));
	struct worker workers[LOADER_THREADS] = { { .run = run } };
	struct loaded result = {};

	run->what = what;
	run->ticket = mpnic_echoes_ticket(what->echoes);
	pthread_mutex_init(&run->lock, NULL);
	for (unsigned int i = 0; i < what->threads; i++) {
		struct worker *w = &workers[i];

		*w = (struct worker){ .run = run, .client = mpnic_open(), .first = !i };
		if (!w->client)
			die(EXIT_FAILED, "cannot open a netlink socket: %s", strerror(errno));
		/* This finds the family's number. Any failure comes again with the first burst. */
		mpnic_load(w->client, what->dev->id, what->node,
			   &(struct mpnic_load){ .plane = what->plane });
		mpnic_pin_family(w->client, true);
	}
	slice_begin(&run->slice, what->meter, now_ns(), what->length_ms * (SECOND / 1000));
	for (unsigned int i = 1; i < what->threads; i++) {
		int err = pthread_create(&workers[i].thread, NULL, work, &workers[i]);

		if (err)
			die(EXIT_FAILED, "cannot start a thread: %s", strerror(err));
	}
	work(&workers[0]);
	if (!run->to.at)
		take_snapshot(&workers[0], &run->to);
	for (unsigned int i = 0; i < what->threads; i++) {
		if (i)
			pthread_join(workers[i].thread, NULL);
		mpnic_close(workers[i].client);
	}

	result.reading = slice_reading(&run->slice);
	result.broken = run->broken;
	result.stalled = share_of_time(run, run->stalled);
	result.cpu_bound = !run->from.at || result.stalled >= 1 || is_cpu_bound(run);
	if (run->from.at && run->to.bytes > run->from.bytes)
		result.traffic = 8.0 * SECOND * (run->to.bytes - run->from.bytes) /
				 (run->to.at - run->from.at);
	free(run);
	return result;
}
