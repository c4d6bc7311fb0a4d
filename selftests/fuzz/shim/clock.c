// SPDX-License-Identifier: GPL-2.0
/* So many events at one instant are a timer that never stops. */
#define LIVELOCK	20000

ktime_t shim_now;
static LIST_HEAD(events);

void shim_cancel(struct shim_event *event)
{
	if (event->list.next)
		list_del(&event->list);
}

void shim_schedule(struct shim_event *event, ktime_t at)
{
	struct list_head *before;

	shim_cancel(event);
	event->at = max(at, shim_now);
	for (before = events.prev; before != &events; before = before->prev)
		if (list_entry(before, struct shim_event, list)->at <= event->at)
			break;
	list_add(&event->list, before);
}

unsigned int shim_run(s64 ns)
{
	unsigned int fired = 0, at_once = 0;
	ktime_t end = shim_now + ns;
	struct shim_event *event;

	while ((event = list_first_entry_or_null(&events, struct shim_event, list)) &&
	       event->at <= end) {
		at_once = event->at == shim_now ? at_once + 1 : 0;
		assert(at_once < LIVELOCK);
		shim_now = event->at;
		shim_cancel(event);
		event->fire(event);
		fired++;
	}
	shim_now = end;
	return fired;
}

void shim_fire_timer(struct shim_event *event)
{
	struct hrtimer *timer = container_of(event, struct hrtimer, event);

	timer->function(timer);
}

void shim_fire_work(struct shim_event *event)
{
	struct work_struct *work = container_of(event, struct work_struct, event);

	work->func(work);
}

void shim_queue(struct work_struct *work, unsigned long delay)
{
	if (!work->event.list.next)
		shim_schedule(&work->event, shim_now + delay * (NSEC_PER_SEC / HZ));
}
