/* SPDX-License-Identifier: GPL-2.0 */
/* Simulated time. Timers, work and packets in flight are all events. */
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

extern ktime_t shim_now;

#define ktime_get()		shim_now
#define jiffies			((unsigned long)(shim_now / (NSEC_PER_SEC / HZ)))
#define get_jiffies_64()	jiffies
#define time_after(a, b)	((long)((b) - (a)) < 0)

struct shim_event {
	struct list_head list;	/* all zeroes unless pending */
	ktime_t at;
	void (*fire)(struct shim_event *event);
};

void shim_schedule(struct shim_event *event, ktime_t at);
void shim_cancel(struct shim_event *event);
/* Returns how many events it fired. */
unsigned int shim_run(s64 ns);

enum hrtimer_restart { HRTIMER_NORESTART };

struct hrtimer {
	struct shim_event event;
	enum hrtimer_restart (*function)(struct hrtimer *timer);
};

void shim_fire_timer(struct shim_event *event);

#define hrtimer_init(timer, ...) (*(timer) = (struct hrtimer){ .event.fire = shim_fire_timer })
#define hrtimer_setup(timer, fn, ...) ({ hrtimer_init(timer); (timer)->function = (fn); })
#define hrtimer_start(timer, when, ...) shim_schedule(&(timer)->event, when)
#define hrtimer_cancel(timer)	shim_cancel(&(timer)->event)

struct work_struct {
	struct shim_event event;
	void (*func)(struct work_struct *work);
};

struct delayed_work { struct work_struct work; };

void shim_fire_work(struct shim_event *event);
void shim_queue(struct work_struct *work, unsigned long delay);

#define INIT_WORK(w, fn)	(*(w) = (struct work_struct){ { .fire = shim_fire_work }, fn })
#define INIT_DELAYED_WORK(w, fn) INIT_WORK(&(w)->work, fn)
#define INIT_DEFERRABLE_WORK	INIT_DELAYED_WORK
#define to_delayed_work(w)	container_of(w, struct delayed_work, work)
#define queue_work(queue, w)	(IGNORE(queue), shim_queue(w, 0))
#define queue_delayed_work(queue, w, delay) (IGNORE(queue), shim_queue(&(w)->work, delay))
#define cancel_work_sync(w)	shim_cancel(&(w)->event)
#define cancel_delayed_work_sync(w) cancel_work_sync(&(w)->work)
#define mod_delayed_work(queue, w, delay) \
	({ cancel_delayed_work_sync(w); queue_delayed_work(queue, w, delay); })

struct ratelimit_state { bool unused; };

#define __ratelimit(...)	true

#endif
