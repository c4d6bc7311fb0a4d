// SPDX-License-Identifier: GPL-2.0
/* NCCL's progress thread: rounds of messages both ways, of which every byte is checked. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "job.h"
#include "lib/util/util.h"

#define ROUND_STEPS	24
#define GUARD		128

/* One buffer of a receive. Its tag is its place in the group. */
struct message {
	size_t offset, size;
	size_t sent, room;	/* the lengths that the ends give */
	const char *data;
};

struct progress {
	struct comm *comm;
	unsigned int end;	/* of the round's steps */
	unsigned int recv_posted, received, send_posted, send_part, sent, sent_part;
	void *recvs[STEPS], *sends[STEPS][NET_GROUP_MAX];
	bool filled, flushing;
	enum nccl_result result;
};

static char noise[2 * STEP_SIZE];

static __attribute__((constructor)) void make_noise(void)
{
	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = random() | 1;
}

static __attribute__((no_sanitize("thread"))) bool is_zero(const char *data, size_t size)
{
	while (size && !data[size - 1])
		size--;
	return !size;
}

static unsigned int hash(unsigned int step, unsigned int salt)
{
	return (step * 64 + salt + 1) * 0x9e3779b97f4a7c15ULL >> 40;
}

static int group_size(unsigned int step)
{
	return step % 5 ? 1 : 1 + step / 5 % NET_GROUP_MAX;
}

static struct message message_of(const struct progress *p, unsigned int step, int tag)
{
	static const size_t sizes[] = { 0, 1, 127, 128, 1000, 4096, 20000, 150001 };
	size_t share = STEP_SIZE / group_size(step) / GUARD * GUARD;
	size_t size = sizes[hash(step, tag) % ARRAY_SIZE(sizes)] % (share - GUARD);
	/* A send may be shorter than its receive. In version 8 it may be longer, and is cut. */
	bool cut = p->comm->net.abi == 8 && step % 3 == 0;

	return (struct message) {
		.offset = step % STEPS * STEP_SIZE + tag * share,
		.size = size,
		.sent = cut ? size + GUARD : size,
		.room = cut ? size : size + GUARD,
		.data = noise + hash(step, tag + 16 * (p->comm->kind + 1)) % STEP_SIZE,
	};
}

static int describe(const struct progress *p, unsigned int step, void **data, size_t *sizes,
		    int *tags, void **regions)
{
	for (int i = 0; i < group_size(step); i++) {
		struct message message = message_of(p, step, i);

		data[i] = p->comm->recv.buffer + message.offset;
		sizes[i] = message.room;
		tags[i] = i;
		regions[i] = p->comm->recv.region;
	}
	return group_size(step);
}

static void post_recv(struct progress *p)
{
	void **request = &p->recvs[p->recv_posted % STEPS];
	void *data[NET_GROUP_MAX], *regions[NET_GROUP_MAX];
	size_t sizes[NET_GROUP_MAX];
	int tags[NET_GROUP_MAX], count;

	if (p->recv_posted == p->end || p->recv_posted - p->received == STEPS)
		return;
	count = describe(p, p->recv_posted, data, sizes, tags, regions);
	/* As for the LL protocols. */
	*request = count == 1 && p->recv_posted % 2 && p->comm->net.abi > 8 ? (void *)1 : NULL;
	p->result = net_recv(&p->comm->net, p->comm->recv.conn, count, data, sizes, tags, regions,
			     request);
	p->recv_posted += !!*request;
}

/* Buffers are zero between messages, so a write after a completion is found as well. */
static void consume(struct progress *p, int tag, size_t size)
{
	struct message want = message_of(p, p->received, tag);
	char *got = p->comm->recv.buffer + want.offset;

	if (size != want.size || memcmp(got, want.data, size) || !is_zero(got + size, GUARD))
		errx(1, "step %u, tag %d: a wrong message of %zu bytes", p->received, tag, size);
	memset(got, 0, size);
}

static void test_recv(struct progress *p)
{
	void **request = &p->recvs[p->received % STEPS];
	void *data[NET_GROUP_MAX], *regions[NET_GROUP_MAX];
	const struct nccl_finish_calls *calls = p->comm->net.finish;
	int sizes[NET_GROUP_MAX] = {}, tags[NET_GROUP_MAX], count, done = 0;
	size_t room[NET_GROUP_MAX];

	if (p->received == p->recv_posted)
		return;
	p->result = calls->test(*request, &done, p->flushing ? NULL : sizes);
	if (!done)
		return;
	*request = NULL;
	if (!p->flushing) {
		count = describe(p, p->received, data, room, tags, regions);
		for (int i = 0; i < count; i++)
			consume(p, i, sizes[i]);
		if (p->comm->kind != COMM_PLAIN)
			p->result = calls->flush(p->comm->recv.conn, count, data, sizes, regions,
						 request);
	}
	p->flushing = *request;
	p->received += !p->flushing;
}

/* A group's last tag is sent first. */
static void post_send(struct progress *p)
{
	void **request = &p->sends[p->send_posted % STEPS][p->send_part];
	int tag = group_size(p->send_posted) - 1 - p->send_part;
	struct message message = message_of(p, p->send_posted, tag);
	char *data = p->comm->send.buffer + message.offset;

	if (p->send_posted == p->end || p->send_posted - p->sent == STEPS)
		return;
	if (!p->filled)
		memcpy(data, message.data, message.sent);
	p->result = net_send(&p->comm->net, p->comm->send.conn, data, message.sent, tag,
			     p->comm->send.region, request);
	p->filled = !*request;
	if (*request)
		p->send_part = tag ? p->send_part + 1 : 0;
	p->send_posted += *request && !tag;
}

static void test_send(struct progress *p)
{
	void **request = &p->sends[p->sent % STEPS][p->sent_part];
	int tag = group_size(p->sent) - 1 - p->sent_part, done = 0, size;
	struct message message = message_of(p, p->sent, tag);

	if (*request)
		p->result = p->comm->net.finish->test(*request, &done, &size);
	if (!done)
		return;
	if ((size_t)size != message.size)
		errx(1, "a send of %zu bytes says that it sent %d", message.size, size);
	/* A replay from here on would be seen. */
	memset(p->comm->send.buffer + message.offset, 0, message.size);
	*request = NULL;
	p->sent_part = tag ? p->sent_part + 1 : 0;
	p->sent += !tag;
}

static void run_round(struct progress *p, bool give_up)
{
	static void (*const stages[])(struct progress *) = {
		post_recv, post_send, test_send, test_recv,
	};

	p->end += ROUND_STEPS;
	while (!p->result && (p->received != p->end || p->sent != p->end)) {
		unsigned int before = p->recv_posted + p->received + p->send_posted + p->sent;

		if (give_up && p->sent + ROUND_STEPS > p->end)
			return;
		for (size_t i = 0; i < ARRAY_SIZE(stages) && !p->result; i++)
			stages[i](p);
		/* NCCL only yields, but it has a core to itself. */
		if (before == p->recv_posted + p->received + p->send_posted + p->sent)
			usleep(200);
	}
}

void *progress_run(void *arg)
{
	struct comm *comm = arg;
	struct job_end *ends = comm->job->ends[comm->kind], *own = &ends[comm->rank];
	struct job_end *leader = comm->peer < comm->rank ? &ends[comm->peer] : own;
	struct progress *p = &(struct progress) { .comm = comm };
	bool aborts = comm->kind == COMM_ABORTED;

	/* The other end cannot finish a round before the leader has begun it. */
	do {
		/* Idle, the end must still answer its peer. */
		usleep(hash(own->rounds, comm->rank) % 4 * 10000);
		if (leader == own && atomic_load_explicit(&comm->job->stop, memory_order_relaxed))
			own->last_round = own->rounds + 1;
		run_round(p, aborts && own->last_round);
	} while (++own->rounds != leader->last_round && !p->result);

	if (own->rounds != leader->last_round ||
	    p->result != (aborts && leader != own ? NCCL_REMOTE_ERROR : NCCL_SUCCESS))
		errx(1, "communicator %d of rank %u ended with result %d", comm->kind, comm->rank,
		     p->result);
	if (!aborts && !is_zero(comm->recv.buffer, BUFFER_SIZE))
		errx(1, "a buffer was written after its completion");
	comm->finished = true;
	return NULL;
}
