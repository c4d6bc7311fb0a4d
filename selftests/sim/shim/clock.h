/* SPDX-License-Identifier: GPL-2.0 */
/* Timers and work, on the clock of the machine that starts them. */
#ifndef SHIM_CLOCK_H
#define SHIM_CLOCK_H

typedef s64 ktime_t;
typedef s64 time64_t;

#define NSEC_PER_USEC		1000L
#define NSEC_PER_MSEC		1000000L
#define NSEC_PER_SEC		1000000000L
#define KTIME_MAX		INT64_MAX
#define KTIME_MIN		INT64_MIN
#define HZ			250

struct shim_timer {
	struct shim_event event;
	struct shim_job job;
	struct shim_cpu *cpu;
	bool is_work;
};

/* clock.c has these in simulated time, and threads.c in real time. */
ktime_t ktime_get(void);
void shim_timer_start(struct shim_timer *timer, ktime_t when);
void shim_timer_cancel(struct shim_timer *timer);
bool shim_timer_is_pending(const struct shim_timer *timer);

/* How many timers have run. */
extern __thread u64 shim_timer_runs;

#define jiffies			((unsigned long)(ktime_get() / (NSEC_PER_SEC / HZ)))
#define get_jiffies_64()	jiffies
#define time_after(a, b)	((long)((b) - (a)) < 0)
#define time_before(a, b)	time_after(b, a)
#define time_after_eq(a, b)	(!time_before(a, b))

enum hrtimer_restart { HRTIMER_NORESTART };

struct hrtimer {
	struct shim_timer timer;
	enum hrtimer_restart (*function)(struct hrtimer *timer);
};

static inline void shim_run_hrtimer(struct shim_job *job)
{
	struct hrtimer *timer = container_of(job, struct hrtimer, timer.job);

	shim_timer_runs++;
	timer->function(timer);
}

#define hrtimer_setup(t, fn, ...) \
	(*(t) = (struct hrtimer){ .timer.job.run = shim_run_hrtimer, .function = (fn) })
#define hrtimer_start(t, when, ...) shim_timer_start(&(t)->timer, when)
#define hrtimer_cancel(t)	shim_timer_cancel(&(t)->timer)

struct work_struct {
	struct shim_timer timer;
	void (*func)(struct work_struct *work);
};

struct delayed_work { struct work_struct work; };

static inline void shim_run_work(struct shim_job *job)
{
	struct work_struct *work = container_of(job, struct work_struct, timer.job);

	work->func(work);
}

static inline void shim_queue(struct work_struct *work, unsigned long delay)
{
	if (!shim_timer_is_pending(&work->timer))
		shim_timer_start(&work->timer, ktime_get() + delay * (NSEC_PER_SEC / HZ));
}

#define INIT_WORK(w, fn) \
	(*(w) = (struct work_struct){ { .job.run = shim_run_work, .is_work = true }, .func = (fn) })
#define INIT_DELAYED_WORK(w, fn) INIT_WORK(&(w)->work, fn)
#define INIT_DEFERRABLE_WORK	INIT_DELAYED_WORK
#define to_delayed_work(w)	container_of(w, struct delayed_work, work)
#define queue_work(queue, w)	(IGNORE(queue), shim_queue(w, 0))
#define queue_delayed_work(queue, w, delay) (IGNORE(queue), shim_queue(&(w)->work, delay))
#define cancel_work_sync(w)	shim_timer_cancel(&(w)->timer)
#define cancel_delayed_work_sync(w) cancel_work_sync(&(w)->work)
#define mod_delayed_work(queue, w, delay) \
	({ cancel_delayed_work_sync(w); queue_delayed_work(queue, w, delay); })

struct ratelimit_state {
	unsigned long interval;
	int burst, passed;
	unsigned long begin;
};

#define ratelimit_state_init(limit, ...) (*(limit) = (struct ratelimit_state){ __VA_ARGS__ })
#define ratelimit_set_flags(limit, ...) ((void)(limit))

static inline bool __ratelimit(struct ratelimit_state *limit)
{
	if (jiffies - limit->begin > limit->interval) {
		limit->begin = jiffies;
		limit->passed = 0;
	}
	return limit->passed++ < limit->burst;
}

#endif
