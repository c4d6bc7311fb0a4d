// SPDX-License-Identifier: GPL-2.0
/* The messages of a flow, and the promise that is checked for each. */
#include <inttypes.h>
#include <string.h>

#include "flow.h"

/* The LL128 protocol's line, which the GPU expects to arrive at once. */
#define LINE		128
#define SCRIBBLE	0xdd
#define CONTENTS	(64 * KIB)

/* Each message is another window on the same noise. */
static const uint8_t *new_content(void)
{
	static uint64_t noise[(FLOW_MESSAGE_MAX + CONTENTS) / sizeof(uint64_t)];
	uint64_t state = 1;

	if (!noise[0])
		for (size_t i = 0; i < ARRAY_SIZE(noise); i++) {
			state = state * 6364136223846793005 + 1442695040888963407;
			noise[i] = state ^ state >> 32;
		}
	return (uint8_t *)noise + random_below(CONTENTS);
}

static void plan_mixed(struct batch *batch, uint32_t most)
{
	bool one_tag = one_in(4);

	batch->count = one_in(3) ? random_between(2, STRIPE_GROUP_MAX) : 1;
	most = most / batch->count ?: 1;
	for (unsigned int i = 0; i < batch->count; i++) {
		struct message *message = &batch->messages[i];
		unsigned int other = one_tag ? i : random_below(i + 1);

		message->room = one_in(2) ? random_scale(1, most) : random_between(0, most);
		if (one_in(16))
			message->room = 0;
		message->size = one_in(4) ? random_between(0, message->room) : message->room;
		if (one_in(16))
			message->size = 0;
		message->tag = one_tag ? 7 : (int)(random_next() << 3 | i);
		message->misalignment = one_in(8) ? random_below(LINE) : 0;
		message->content = new_content();
		batch->send_order[i] = batch->send_order[other];
		batch->send_order[other] = i;
	}
}

static const struct batch *plan(struct flow *flow, uint64_t number)
{
	struct batch *batch = &flow->batches[number % BATCHES_KEPT];

	if (number < flow->planned)
		return batch;
	flow->planned++;
	*batch = (struct batch){
		.count = 1,
		.messages[0] = { .room = flow->size, .size = flow->size, .content = new_content() },
	};
	if (!flow->size)
		plan_mixed(batch, flow->mixed_max);
	return batch;
}

static struct slot *slot_of(struct end *end, uint64_t number)
{
	return &end->slots[number % STRIPE_RECVS_MAX];
}

/* Finds room for the next batch in the buffer, which is a ring. An empty ring starts again. */
static struct slot *place(struct end *end)
{
	struct slot *slot = slot_of(end, end->posted);
	size_t ring = end->area.size;
	uint64_t at;

	if (end->placed > end->posted)
		return slot;
	if (end->posted == end->flow->offered || end->posted - end->done >= end->flow->depth)
		return NULL;
	at = end->posted == end->done ? 0 : end->buffer_used;
	*slot = (struct slot){ .batch = plan(end->flow, end->posted), .begin = at };
	for (unsigned int i = 0; i < slot->batch->count; i++) {
		const struct message *message = &slot->batch->messages[i];
		size_t span = (message->misalignment + message->room + LINE - 1) / LINE * LINE;

		if (at % ring + span > ring)
			at += ring - at % ring;
		slot->offsets[i] = at % ring + message->misalignment;
		at += span;
	}
	if (at - slot_of(end, end->done)->begin > ring)
		return NULL;
	end->buffer_used = at;
	end->placed++;
	if (end != &end->flow->ends[SENDER] || !end->area.bytes)
		return slot;
	for (unsigned int i = 0; i < slot->batch->count; i++)
		memcpy(end->area.bytes + slot->offsets[i], slot->batch->messages[i].content,
		       slot->batch->messages[i].size);
	return slot;
}

static bool is_complete(const struct slot *slot)
{
	return slot->completed == slot->batch->count && !slot->flush;
}

/* Tests the oldest batch as NCCL does, and at times the others too. */
static int test_slots(struct end *end, int (*test)(struct end *end, struct slot *slot))
{
	uint64_t last = end->flow->erratic && one_in(4) ? end->placed : end->done + 1;
	const struct slot *oldest = slot_of(end, end->done);

	for (uint64_t number = end->done; number < last && number < end->placed; number++) {
		int err = test(end, slot_of(end, number));

		if (err)
			return err;
	}
	if (end->done == end->posted || !is_complete(oldest))
		return 0;
	trace("%s is done with batch %" PRIu64, end->name, end->done);
	for (unsigned int i = 0; i < oldest->batch->count; i++)
		end->bytes += oldest->batch->messages[i].size;
	if (sim.now - end->done_at > end->longest_gap)
		end->longest_gap = sim.now - end->done_at;
	end->done_at = sim.now;
	end->done++;
	return 1;
}

static int test_sends(struct end *end, struct slot *slot)
{
	for (unsigned int i = 0; i < slot->batch->count; i++) {
		uint32_t expected = slot->batch->messages[i].size;
		bool done = false;
		int err, size = -1;

		if (!slot->requests[i])
			continue;
		err = stripe_test(slot->requests[i], &done, &size);
		if (err)
			return err;
		if (!done)
			continue;
		require(size == (int)expected, "a send of %u bytes reports %d", expected, size);
		if (end->area.bytes)
			memset(end->area.bytes + slot->offsets[i], SCRIBBLE, expected);
		slot->requests[i] = NULL;
		slot->completed++;
	}
	return 0;
}

static int post_send(struct end *end, struct slot *slot)
{
	unsigned int i = slot->batch->send_order[slot->posted];
	const struct message *message = &slot->batch->messages[i];
	int err = stripe_send(end->conn, end->area.address + slot->offsets[i], message->size,
			      message->tag, message->size ? end->region : NULL, &slot->requests[i]);

	if (err || !slot->requests[i])
		return err;
	trace("%s sends %u bytes of batch %" PRIu64, end->name, message->size,
	      end->posted);
	end->posted += ++slot->posted == slot->batch->count;
	return 1;
}

int sender_step(struct end *end)
{
	struct slot *slot = place(end);

	return (slot ? post_send(end, slot) : 0) ?: test_slots(end, test_sends);
}

static void check_bytes(const struct end *end, const struct slot *slot)
{
	if (!end->area.bytes || fabric.hostile)
		return;
	area_look(&end->area);
	for (unsigned int i = 0; i < slot->batch->count; i++) {
		const struct message *message = &slot->batch->messages[i];
		const uint8_t *bytes = end->area.bytes + slot->offsets[i];

		require(!memcmp(bytes, message->content, message->size),
			"%s has wrong bytes in a message of %u", end->name,
			message->size);
	}
}

static int take_receive(struct end *end, struct slot *slot, const int *sizes)
{
	const char *last = NULL;

	slot->requests[0] = NULL;
	slot->completed = slot->batch->count;
	for (unsigned int i = 0; i < slot->batch->count; i++) {
		const struct message *message = &slot->batch->messages[i];

		require(!sizes || sizes[i] == (int)message->size ||
			(fabric.hostile && (uint32_t)sizes[i] <= message->room),
			"a message of %u bytes is received as %d", message->size, sizes[i]);
		if (message->size)
			last = end->area.address + slot->offsets[i];
	}
	if (!last || (end->area.kind != AREA_GPU && end->area.kind != AREA_DMABUF))
		return 0;
	return stripe_flush(end->conn, last, end->region, &slot->flush);
}

static int test_receive(struct end *end, struct slot *slot)
{
	int room[STRIPE_GROUP_MAX], *sizes = end->flow->erratic && one_in(8) ? NULL : room;
	struct stripe_request *request = slot->requests[0] ?: slot->flush;
	bool done = false;
	int err;

	if (!request)
		return 0;
	err = stripe_test(request, &done, slot->flush ? NULL : sizes);
	if (err || !done)
		return err;
	if (slot->flush)
		slot->flush = NULL;
	else
		err = take_receive(end, slot, sizes);
	if (!err && !slot->flush)
		check_bytes(end, slot);
	return err;
}

static int post_receive(struct end *end, struct slot *slot)
{
	struct stripe_region *regions[STRIPE_GROUP_MAX];
	size_t sizes[STRIPE_GROUP_MAX];
	void *data[STRIPE_GROUP_MAX];
	int tags[STRIPE_GROUP_MAX];
	int err;

	for (unsigned int i = 0; i < slot->batch->count; i++) {
		data[i] = end->area.address + slot->offsets[i];
		sizes[i] = slot->batch->messages[i].room;
		tags[i] = slot->batch->messages[i].tag;
		regions[i] = sizes[i] ? end->region : NULL;
	}
	err = stripe_recv(end->conn, slot->batch->count, data, sizes, tags, regions,
			  slot->requests);
	if (err || !slot->requests[0])
		return err;
	trace("%s posts batch %" PRIu64, end->name, end->posted);
	end->posted++;
	return 1;
}

int receiver_step(struct end *end)
{
	struct slot *slot = place(end);

	return (slot ? post_receive(end, slot) : 0) ?: test_slots(end, test_receive);
}

/* Whatever a NIC writes must be the right bytes of a message that is still awaited. */
void receiver_written(struct area *area, size_t start, size_t offset, const uint8_t *data,
		      size_t size)
{
	struct end *end = container_of(area, struct end, area);

	if (fabric.hostile)
		return;
	require(end != &end->flow->ends[SENDER], "a send buffer is written");
	require(!end->closed, "%s has a late write, after it closed", end->name);
	for (uint64_t number = end->done; number < end->placed; number++) {
		const struct slot *slot = slot_of(end, number);

		for (unsigned int i = 0; !slot->completed && i < slot->batch->count; i++) {
			const struct message *message = &slot->batch->messages[i];
			size_t at = offset - slot->offsets[i];

			if (at >= message->size || size > message->size - at ||
			    memcmp(data, message->content + at, size < LINE ? size : LINE))
				continue;
			require(!((start - slot->offsets[i]) % LINE),
				"a message is split at byte %zu", start - slot->offsets[i]);
			return;
		}
	}
	fail("%s has a late write, or a stray one: %zu bytes at %zu", end->name, size,
	     offset);
}
