// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Matching sends to credits, and cutting them into chunks. */
#include "stripe/conn.h"

static void queue_send(struct stripe_conn *conn, struct send *send)
{
	struct sender *sender = conn->sender;

	send->next = NULL;
	if (sender->first)
		sender->last->next = send;
	else
		sender->first = send;
	sender->last = send;
	conn->pending++;
}

static struct send *new_send(struct stripe_conn *conn)
{
	struct sender *sender = conn->sender;
	struct send *send = sender->free;

	if (send)
		sender->free = send->next;
	else if (sender->used < SENDS_MAX)
		send = &sender->sends[sender->used++];
	return send;
}

/* The first unmatched buffer with the tag, or -1. */
static int find_buffer(const struct stripe_conn *conn, const struct grant *grant, int tag)
{
	for_each_bit(i, grant->unmatched)
		if (credit_at(conn, grant->slot, i)->tag == htobe32(tag))
			return i;
	return -1;
}

static int start(struct stripe_conn *conn, const void *data, size_t size, bool cut, int tag,
		 struct stripe_region *region, struct stripe_request **request)
{
	struct sender *sender = conn->sender;
	struct grant *grant = &sender->grants[sender->sequence % STRIPE_RECVS_MAX];
	const struct wire_credit *credit;
	uint64_t now = now_ns();
	struct send *send;
	int buffer;

	if (!grant->unmatched)
		conn_poll_if_due(conn, now);
	if (peek(&conn->error))
		return conn_report(conn);
	sender->starved = !grant->unmatched;
	buffer = find_buffer(conn, grant, tag);
	if (buffer < 0)
		return 0;
	credit = credit_at(conn, grant->slot, buffer);
	if (cut)
		size = MIN(size, be32toh(credit->size));
	if (size > be32toh(credit->size)) {
		say(&conn->engine->config, STRIPE_WARN,
		    "a send of %zu bytes is longer than the %u that %s receives; do the ranks agree on the operation?",
		    size, be32toh(credit->size), conn->peer);
		return -EMSGSIZE;
	}
	send = new_send(conn);
	if (!send)
		return 0;
	*send = (struct send){
		.request = { conn, REQUEST_SEND, false },
		.data = data,
		.region = region_pin(size ? region : NULL),
		.credit = credit,
		.sequence = sender->sequence,
		.size = size,
		.unacked = 1,	/* until the last chunk is issued */
		.slot = grant->slot,
		.buffer = buffer,
	};
	grant->unmatched &= ~BIT(buffer);
	sender->sequence += !grant->unmatched;
	queue_send(conn, send);
	conn_push(conn, now);
	*request = &send->request;
	return 0;
}

static int submit(struct stripe_conn *conn, const void *data, size_t size, bool cut, int tag,
		  struct stripe_region *region, struct stripe_request **request)
{
	int err;

	*request = NULL;
	if (!conn->sender || size > STRIPE_MESSAGE_MAX ||
	    (size && !region_holds(region, data, size, conn->rails))) {
		say(&conn->engine->config, STRIPE_WARN,
		    "cannot send %zu bytes at %p: it takes a sending connection, and less than 2 GiB of memory that is registered for it",
		    size, data);
		return -EINVAL;
	}
	pthread_mutex_lock(&conn->lock);
	err = start(conn, data, size, cut, tag, region, request);
	pthread_mutex_unlock(&conn->lock);
	return err;
}

int stripe_send(struct stripe_conn *conn, const void *data, size_t size, int tag,
		struct stripe_region *region, struct stripe_request **request)
{
	return submit(conn, data, size, false, tag, region, request);
}

int stripe_send_some(struct stripe_conn *conn, const void *data, size_t size, int tag,
		     struct stripe_region *region, struct stripe_request **request)
{
	return submit(conn, data, size, true, tag, region, request);
}

/* Cuts fall on multiples of the chunk, and so of the 128 bytes that LL128 needs whole. */
void send_push(struct stripe_conn *conn, uint64_t now)
{
	uint32_t chunk = conn->chunk << (conn->pending >= CONN_BUSY && !conn->soft);
	struct sender *sender = conn->sender;

	while (sender->first) {
		struct send *send = sender->first;
		uint32_t left = send->size - send->issued;
		bool last = left <= chunk + chunk / 4;
		struct item item = {
			.offset = send->issued,
			.length = last ? left : chunk,
			.send = send - sender->sends,
		};
		struct lane *lane = conn_choose_lane(conn, item.length);

		if (!lane)
			return;
		send->issued += item.length;
		send->chunks++;
		send->unacked += !last;
		item.imm = wire_imm_pack(WIRE_CHUNK, send->slot, send->buffer,
					 last ? send->chunks : 0);
		if (last)
			sender->first = send->next;
		lane_post_item(lane, &item, now);
	}
}

/* Credits take any lane, so they come in any order. */
void send_credit_arrived(struct stripe_conn *conn, const struct wire_imm *imm)
{
	struct sender *sender = conn->sender;
	struct grant *grant = &sender->grants[imm->low % STRIPE_RECVS_MAX];
	uint32_t ahead = (imm->low - sender->sequence) & WIRE_IMM_LOW;

	if (ahead >= STRIPE_RECVS_MAX || grant->unmatched) {
		conn_breach(conn, "a credit out of turn");
		return;
	}
	grant->slot = imm->high;
	grant->unmatched = BIT(imm->middle + 1) - 1;
}

void send_chunk_acked(struct stripe_conn *conn, const struct item *item)
{
	struct send *send = &conn->sender->sends[item->send];

	conn->progressed = true;
	if (--send->unacked)
		return;
	region_unpin(&send->region);
	send->request.done = true;
	conn->pending--;
}

void send_release(struct send *send, int *size)
{
	struct sender *sender = send->request.conn->sender;

	if (size)
		*size = send->size;
	send->next = sender->free;
	sender->free = send;
}
