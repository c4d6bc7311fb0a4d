// SPDX-License-Identifier: GPL-2.0
/* A binary heap of events. */

/* So many events at one instant are a timer that never stops. */
#define LIVELOCK	200000

/* The keys are here so that sifting does not touch the events it passes. */
struct entry {
	s64 at;
	u64 order;
	struct shim_event *event;
};

s64 shim_now;
static struct entry *heap;	/* from index 1 */
static u32 count, room;
static u64 scheduled;

static bool precedes(const struct entry *a, const struct entry *b)
{
	return a->at < b->at || (a->at == b->at && a->order < b->order);
}

static void put(u32 slot, struct entry entry)
{
	heap[slot] = entry;
	entry.event->slot = slot;
}

/* Puts @entry in the hole at @slot, or as far above or below as it belongs. */
static void sift(u32 slot, struct entry entry)
{
	for (; slot > 1 && precedes(&entry, &heap[slot / 2]); slot /= 2)
		put(slot, heap[slot / 2]);
	for (u32 child; (child = 2 * slot) <= count; slot = child) {
		child += child < count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &entry))
			break;
		put(slot, heap[child]);
	}
	put(slot, entry);
}

void shim_schedule(struct shim_event *event, s64 at)
{
	if (count + 1 >= room) {
		room = 2 * room + 64;
		heap = shim_must(realloc(heap, room * sizeof(*heap)));
	}
	event->at = max(at, shim_now);
	sift(event->slot ?: ++count, (struct entry){ event->at, scheduled++, event });
}

void shim_cancel(struct shim_event *event)
{
	u32 slot = event->slot;

	if (!slot)
		return;
	event->slot = 0;
	if (slot <= --count)
		sift(slot, heap[count + 1]);
}

u64 shim_run(s64 ns)
{
	s64 end = shim_now + ns;
	u64 fired, at_once = 0;

	for (fired = 0; count && heap[1].at <= end; fired++) {
		struct shim_event *event = heap[1].event;

		at_once = event->at == shim_now ? at_once + 1 : 0;
		assert(at_once < LIVELOCK);
		shim_now = event->at;
		shim_cancel(event);
		event->fire(event);
		shim_grace_period();
	}
	shim_now = end;
	return fired;
}

unsigned int shim_events_pending(void)
{
	return count;
}
