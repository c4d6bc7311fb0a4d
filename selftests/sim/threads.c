// SPDX-License-Identifier: GPL-2.0
/* usage: threads [SECONDS]
 *
 * Real threads, each on a core of its own, send one flow each between the same two
 * hosts. A thread is its flow's sender, wire and receiver, as when XPS and RSS keep
 * a channel on one CPU. No payload is copied and no stack runs, so nearly all the
 * time is the module's, and what the threads share shows in full. As a control, each
 * thread then has a pair of hosts to itself, which shows what the machine allows.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

#include "frame.h"
#include "host.h"

#define PLANES		8
#define PORT_MTU	9000
#define PORT_MBIT	400000
#define SEGMENTS	7
#define WINDOW		SZ_1M
#define BATCH		4
#define MAX_TIMERS	64
#define ROUND_NS	(10 * NSEC_PER_MSEC)
#define CONNECT_NS	(50 * NSEC_PER_MSEC)

struct worker {
	pthread_t thread;
	unsigned int id, core;
	struct page *page;
	struct sk_buff_head wire;
	unsigned int from;			/* host */
	u32 next[SHIM_THREADS], expected[SHIM_THREADS];	/* by pair */
	u64 frames, disorder;
	struct shim_timer *timers[MAX_TIMERS];	/* that it was the first to start */
	unsigned int timer_count;
} ____cacheline_aligned;

/* Rides in the skb's headroom. */
struct envelope {
	struct host *to;
	struct outer outer;
};

static struct host hosts[2 * SHIM_THREADS];
static struct worker workers[SHIM_THREADS];
static struct shim_cpus *cpus;
static ktime_t deadline;

__thread u64 shim_timer_runs;

ktime_t ktime_get(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void shim_timer_start(struct shim_timer *timer, ktime_t when)
{
	struct worker *worker = &workers[shim_thread];

	/* Only the reaper is so far off, and it would free timers that a worker lists. */
	if (timer->is_work && when - ktime_get() > NSEC_PER_SEC)
		return;
	if (!READ_ONCE(timer->cpu) && !cmpxchg(&timer->cpu, NULL, shim_cpu)) {
		assert(worker->timer_count < MAX_TIMERS);
		timer->job.machine = shim_machine;
		worker->timers[worker->timer_count++] = timer;
	}
	WRITE_ONCE(timer->event.at, max(when, 1));
}

void shim_timer_cancel(struct shim_timer *timer)
{
	WRITE_ONCE(timer->event.at, 0);
}

bool shim_timer_is_pending(const struct shim_timer *timer)
{
	return READ_ONCE(timer->event.at);
}

static void run_timers(struct worker *worker, ktime_t now)
{
	for (unsigned int i = 0; i < worker->timer_count; i++) {
		struct shim_timer *timer = worker->timers[i];
		ktime_t at = READ_ONCE(timer->event.at);

		if (!at || at > now || cmpxchg(&timer->event.at, at, 0) != at)
			continue;
		shim_machine = timer->job.machine;
		timer->job.run(&timer->job);
	}
}

void wire_transmit(struct host *from, const struct outer *outer, struct sk_buff *skb)
{
	struct envelope envelope = { &hosts[from->index ^ 1], *outer };

	memcpy(skb->head, &envelope, sizeof(envelope));
	__skb_queue_tail(&workers[shim_thread].wire, skb);
}

static void carry(struct worker *worker)
{
	struct envelope envelope;
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(&worker->wire))) {
		memcpy(&envelope, skb->head, sizeof(envelope));
		host_receive(envelope.to, &envelope.outer, skb);
	}
}

/* The frames of a channel arrive on its thread, unless another has sent them. */
void stack_deliver(struct host *host, unsigned int inlet, unsigned int cpu, struct sk_buff *skb)
{
	struct frame frame;

	if (frame_parse(skb, &frame) && frame.kind == FRAME_TCP) {
		struct worker *owner = &workers[frame.flow];

		owner->disorder += frame.seq != owner->expected[frame.from / 2];
		WRITE_ONCE(owner->expected[frame.from / 2], frame.seq + frame.len);
	}
	kfree_skb(skb);
}

u32 stack_level(const struct host *host, unsigned int inlet)
{
	return 0;
}

static void send_frame(struct worker *worker, struct frame *frame)
{
	struct sk_buff *skb = shim_must(frame_build(frame, worker->page));

	/* Its low bits choose the channel. */
	skb->hash = worker->id;
	host_send(&hosts[frame->from], skb, 0);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct frame frame = {
		.from = worker->from, .to = worker->from + 1, .flow = worker->id,
		.mss = host_mtu(hosts) - TCP_HEADERS,
	};
	u32 *next = &worker->next[frame.from / 2], *expected = &worker->expected[frame.from / 2];
	cpu_set_t core = {};
	ktime_t now;

	CPU_SET(worker->core, &core);
	sched_setaffinity(0, sizeof(core), &core);
	shim_thread = worker->id;
	shim_cpu = &cpus->cpu[worker->id];
	shim_seed = (u64)ktime_get() << 8 | worker->id;
	frame.len = SEGMENTS * frame.mss;
	while ((now = ktime_get()) < deadline) {
		for (int i = 0; i < BATCH && *next - READ_ONCE(*expected) < WINDOW; i++) {
			frame.seq = *next;
			*next += frame.len;
			send_frame(worker, &frame);
			worker->frames++;
		}
		run_timers(worker, now);
		carry(worker);
	}
	return NULL;
}

/* Returns the frames per second of so many threads. */
static double measure(unsigned int count, bool apart)
{
	u64 frames = 0;

	deadline = ktime_get() + ROUND_NS;
	for (unsigned int i = 0; i < count; i++) {
		workers[i].frames = 0;
		workers[i].from = apart ? 2 * i : 0;
		if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
			abort();
	}
	for (unsigned int i = 0; i < count; i++) {
		pthread_join(workers[i].thread, NULL);
		frames += workers[i].frames;
	}
	return (double)frames * NSEC_PER_SEC / ROUND_NS;
}

static bool choose_cores(void)
{
	unsigned int found = 0;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return false;
	for (unsigned int core = 0; core < CPU_SETSIZE && found < SHIM_THREADS; core++)
		if (CPU_ISSET(core, &allowed))
			workers[found++].core = core;
	return found == SHIM_THREADS;
}

static void poll_for(s64 ns)
{
	for (ktime_t end = ktime_get() + ns, now; (now = ktime_get()) < end;) {
		run_timers(workers, now);
		carry(workers);
	}
}

static bool connect_hosts(void)
{
	cpus = shim_cpus_create(SHIM_THREADS, 0);
	for (unsigned int i = 0; i < SHIM_THREADS; i++) {
		workers[i].id = i;
		workers[i].page = frame_page_create();
	}
	hosts_init();
	for (unsigned int i = 0; i < ARRAY_SIZE(hosts); i++)
		host_create(&hosts[i], &(struct host_config){
			.machine.cpus = cpus, .index = i, .planes = PLANES,
			.port_mtu = PORT_MTU, .port_mbit = PORT_MBIT,
		});
	for (unsigned int i = 0; i < ARRAY_SIZE(hosts); i++) {
		send_frame(workers, &(struct frame){
			.kind = i & 1 ? FRAME_ARP_REPLY : FRAME_ARP_REQUEST, .from = i, .to = i ^ 1,
		});
		poll_for(CONNECT_NS);
	}
	return host_has_session(&hosts[0], &hosts[1]) && host_has_session(&hosts[2], &hosts[3]);
}

int main(int argc, char **argv)
{
	long rounds = (argc > 1 ? strtol(argv[1], NULL, 10) : 1) * (NSEC_PER_SEC / ROUND_NS);
	double one = 0, two = 0, apart = 0;

	if (argc > 2 || rounds <= 0) {
		fputs("usage: threads [SECONDS]\n", stderr);
		return 2;
	}
	if (!choose_cores() || !connect_hosts()) {
		fputs("threads: it takes two cores, and hosts that can meet\n", stderr);
		return 1;
	}
	/* Other work on the machine can only slow a round, so the best counts. */
	while (rounds--) {
		one = max(one, measure(1, false));
		two = max(two, measure(2, false));
		apart = max(apart, measure(2, true));
	}
	printf("one %.0f\ntwo %.0f\nratio %.3f\n", one, two, two / one);
	printf("apart_ratio %.3f\n", apart / one);
	printf("disorder %llu\n", workers[0].disorder + workers[1].disorder);
	return 0;
}
