// SPDX-License-Identifier: GPL-2.0
/*
 * A checked buffer is filled with a byte that no message has, and rests while as many others are
 * in flight. A write that comes after its completion then shows, even if its bytes are right.
 * The sender ends with an empty message for each receive that waits.
 */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "rdma-bench/stream.h"

#define POISON		0xa5
#define OFFSETS		4093
#define OFFSET_STEP	16
#define NS_PER_MS	1000000ULL
/* A shorter sleep would take longer than it saves. */
#define NAP_MIN_NS	20000
#define NAP_MAX_NS	500000

static atomic_bool cut_short;

static void on_signal(int number)
{
	cut_short = true;
}

uint64_t now_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000ULL + ts.tv_nsec;
}

static void *allocate(size_t size)
{
	void *memory;

	if (posix_memalign(&memory, 4096, size))
		errx(OUTCOME_FAILED, "cannot allocate %zu bytes: lower --size or --depth", size);
	return memory;
}

static size_t pattern_size(const struct plan *plan)
{
	return plan->size + (size_t)OFFSETS * OFFSET_STEP;
}

void course_open(struct course *course, const struct net *net, const struct plan *plan,
		 bool sending)
{
	size_t intervals = plan->interval_ms ? plan->time_ms / plan->interval_ms : 0;
	uint64_t state = 1;

	*course = (struct course){
		.net = net,
		.plan = plan,
		.sending = sending,
		.pattern = allocate(pattern_size(plan)),
		.intervals = allocate((intervals + 1) * sizeof(*course->intervals)),
		.interval_count = intervals,
	};
	cut_short = false;
	signal(SIGUSR1, on_signal);
	for (size_t i = 0; i < intervals; i++)
		course->intervals[i] = 0;
	/* The generator is Knuth's, from MMIX. */
	for (size_t i = 0; i < pattern_size(plan); i++) {
		state = state * 6364136223846793005ULL + 1442695040888963407ULL;
		course->pattern[i] = state >> 56 == POISON ? 0 : state >> 56;
	}
}

void course_close(struct course *course)
{
	free(course->pattern);
	free(course->intervals);
}

static uint8_t *message(const struct course *course, uint64_t index)
{
	return course->pattern + index % OFFSETS * OFFSET_STEP;
}

static size_t buffer_count(const struct plan *plan)
{
	return 2 * (size_t)plan->depth;
}

static uint8_t *buffer(const struct stream *stream, uint64_t index)
{
	const struct plan *plan = stream->course->plan;

	return stream->buffers + index % buffer_count(plan) * plan->size;
}

void stream_open(struct stream *stream, const struct course *course, void *conn)
{
	size_t size = pattern_size(course->plan);
	void *memory = course->pattern;

	*stream = (struct stream){ .course = course, .conn = conn };
	if (!course->sending) {
		size = buffer_count(course->plan) * course->plan->size;
		stream->buffers = memset(allocate(size), POISON, size);
		memory = stream->buffers;
	}
	if (course->net->setup->register_memory(conn, memory, size, NCCL_MEMORY_HOST,
						&stream->region))
		errx(OUTCOME_FAILED, "cannot register %zu bytes", size);
}

static void check_untouched(struct stream *stream, uint64_t index)
{
	size_t size = stream->course->plan->size;
	uint8_t *data = buffer(stream, index);

	if (data[0] == POISON && !memcmp(data, data + 1, size - 1))
		return;
	stream->tally.late++;
	memset(data, POISON, size);
}

/* Also readies the buffer of the receive that takes this one's place. */
static void check_message(struct stream *stream, uint64_t index, size_t got)
{
	const struct plan *plan = stream->course->plan;

	stream->tally.wrong += got != plan->size ||
			       memcmp(buffer(stream, index), message(stream->course, index), got);
	memset(buffer(stream, index), POISON, plan->size);
	check_untouched(stream, index + plan->depth);
}

struct window {
	void *requests[NCCL_REQUESTS_MAX];
	uint64_t posted, completed;
	uint64_t end;		/* the first empty message, once that is known */
	uint64_t pace_ns;	/* the usual time between completions */
};

static void count_message(struct stream *stream, struct window *window, uint64_t now)
{
	const struct course *course = stream->course;
	struct tally *tally = &stream->tally;
	uint64_t gap = now - tally->last_ns;

	tally->messages++;
	tally->last_ns = now;
	tally->gap_ns = MAX(tally->gap_ns, gap);
	window->pace_ns = (7 * window->pace_ns + gap) / 8;
	if (course->interval_count) {
		uint64_t i = (now - course->start_ns) / NS_PER_MS / course->plan->interval_ms;

		if (i < course->interval_count)
			course->intervals[i] += course->plan->size;
	}
}

static enum nccl_result post(struct stream *stream, struct window *window)
{
	const struct course *course = stream->course;
	const struct plan *plan = course->plan;

	while (window->posted < MIN(window->completed, window->end) + plan->depth) {
		uint64_t index = window->posted;
		void *request = NULL;
		enum nccl_result result;

		if (course->sending)
			result = net_send(course->net, stream->conn, message(course, index),
					  index < window->end ? plan->size : 0, 0, stream->region,
					  &request);
		else
			result = net_recv(course->net, stream->conn, 1,
					  (void *[]){ buffer(stream, index) },
					  (size_t[]){ plan->size }, (int[]){ 0 }, &stream->region,
					  &request);
		if (result || !request)
			return result;
		window->requests[window->posted++ % NCCL_REQUESTS_MAX] = request;
	}
	return NCCL_SUCCESS;
}

static void complete(struct stream *stream, struct window *window, size_t size)
{
	const struct course *course = stream->course;
	uint64_t index = window->completed++, now = now_ns();

	if (!course->sending && !size)
		window->end = MIN(window->end, index);
	if (index >= window->end)
		return;
	count_message(stream, window, now);
	if (!course->sending) {
		check_message(stream, index, size);
		stream->tally.checking_ns += now_ns() - now;
	} else if (cut_short || now - course->start_ns >= course->plan->time_ms * NS_PER_MS) {
		window->end = MIN(window->end, window->posted);
	}
}

/* Spins only where messages come too fast for anything else. */
static void rest(const struct stream *stream, const struct window *window)
{
	uint64_t nap = MAX(window->pace_ns, now_ns() - stream->tally.last_ns) / 4;

	if (nap >= NAP_MIN_NS)
		nanosleep(&(struct timespec){ .tv_nsec = (long)MIN(nap, NAP_MAX_NS) }, NULL);
}

static enum nccl_result pump(struct stream *stream)
{
	const struct net *net = stream->course->net;
	uint32_t depth = stream->course->plan->depth;
	struct window window = { .end = UINT64_MAX - depth };

	while (window.completed < window.end + depth) {
		enum nccl_result result = post(stream, &window);
		void *oldest = window.requests[window.completed % NCCL_REQUESTS_MAX];
		int done = 0, size = 0;

		if (!result && window.completed < window.posted)
			result = net->finish->test(oldest, &done, &size);
		if (result)
			return result;
		if (done)
			complete(stream, &window, size);
		else
			rest(stream, &window);
	}
	return net->setup->deregister(stream->conn, stream->region);
}

void *stream_run(void *arg)
{
	struct stream *stream = arg;
	const struct course *course = stream->course;
	struct tally *tally = &stream->tally;

	tally->last_ns = course->start_ns;
	tally->failed = pump(stream);
	if (tally->failed) {
		tally->gap_ns = MAX(tally->gap_ns, now_ns() - tally->last_ns);
		tally->last_ns = now_ns();
	}
	if (course->sending)
		tally->failed |= course->net->finish->close_send(stream->conn) != NCCL_SUCCESS;
	else
		tally->failed |= course->net->finish->close_recv(stream->conn) != NCCL_SUCCESS;
	return NULL;
}

void stream_close(struct stream *stream)
{
	/* After a failure, some buffers rightly hold part of a message. */
	if (!stream->course->sending && !stream->tally.failed)
		for (size_t i = 0; i < buffer_count(stream->course->plan); i++)
			check_untouched(stream, i);
	free(stream->buffers);
}
