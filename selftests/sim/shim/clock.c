// SPDX-License-Identifier: GPL-2.0
/* Each machine's own clock, and timers that run on the CPU that started them. */

#define MILLION		1000000

__thread u64 shim_timer_runs;

static ktime_t reading(const struct shim_machine *machine, s64 now)
{
	return machine->clock_offset + now + now * machine->clock_ppm / MILLION;
}

ktime_t ktime_get(void)
{
	return reading(shim_machine, shim_now);
}

static void expire(struct shim_event *event)
{
	struct shim_timer *timer = container_of(event, struct shim_timer, event);

	shim_raise(timer->cpu, &timer->job);
}

void shim_timer_start(struct shim_timer *timer, ktime_t when)
{
	s64 left = clamp(when - ktime_get(), 0, S64_MAX / MILLION);
	s64 at = shim_now + left * MILLION / (MILLION + shim_machine->clock_ppm);

	/* Rounding must not make a timer early. */
	if (reading(shim_machine, at) < when)
		at += 2;
	shim_job_cancel(&timer->job);
	timer->job.machine = shim_machine;
	timer->job.cost = SHIM_INTERRUPT_COST;
	timer->cpu = shim_cpu;
	timer->event.fire = expire;
	shim_schedule(&timer->event, at);
}

void shim_timer_cancel(struct shim_timer *timer)
{
	shim_cancel(&timer->event);
	shim_job_cancel(&timer->job);
}

bool shim_timer_is_pending(const struct shim_timer *timer)
{
	return shim_is_scheduled(&timer->event) || shim_job_is_queued(&timer->job);
}
