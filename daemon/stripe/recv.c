// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Credits for receives, and the chunks that fill them. */
#include "stripe/conn.h"

/* A lane that is down gets a key too, since it may return before the message is sent. */
static void write_credit(const struct stripe_conn *conn, struct wire_credit *credit, void *data,
			 const struct buffer *buffer, int tag)
{
	const uint8_t *rail = conn->rail_indexes, *end = rail + conn->lane_count;
	__be32 *key = credit->keys;

	credit->address = htobe64((uintptr_t)data);
	credit->size = htobe32(buffer->room);
	credit->tag = htobe32(tag);
	if (!buffer->region)
		return;
	for (const struct registration *on = buffer->region->on; rail < end; rail++)
		*key++ = htobe32(peek(&on[*rail].rkey));
}

/* A receive may offer more than is registered. A send that needs it is then too long. */
static struct buffer buffer_in(struct stripe_region *region, const char *data, size_t size)
{
	size_t left = (const char *)region->what.data + region->what.size - data;

	return (struct buffer){
		.region = region_pin(region),
		.room = MIN(MIN(size, left), STRIPE_MESSAGE_MAX),
	};
}

/* The lane of the last chunk is one that the sender finds quick, and polls for the ack. */
static void post_credit(struct stripe_conn *conn, const struct item *item)
{
	struct lane *lane = conn->receiver->last_lane;

	if (!lane || !(conn->usable & BIT(lane->index)) || !lane_has_room(lane))
		lane = conn_choose_lane(conn, item->length);
	if (lane)
		lane_post_item(lane, item, now_ns());
	else
		conn_defer(conn, item);
}

static struct recv *start(struct stripe_conn *conn, unsigned int count, void *const *data,
			  const size_t *sizes, const int *tags,
			  struct stripe_region *const *regions)
{
	struct receiver *receiver = conn->receiver;
	unsigned int slot = __builtin_ctz(~receiver->taken);
	struct recv *recv = &receiver->recvs[slot];
	struct item item = {
		.imm = wire_imm_pack(WIRE_CREDIT, slot, count - 1, receiver->sequence),
		.offset = credit_offset(conn, slot, 0),
		.length = count * conn->credit_size,
	};

	receiver->taken |= BIT(slot);
	recv->request = (struct stripe_request){ conn, REQUEST_RECV, false };
	recv->sequence = receiver->sequence++;
	recv->count = count;
	recv->unfinished = BIT(count) - 1;
	for (unsigned int i = 0; i < count; i++) {
		recv->buffers[i] = sizes[i] ? buffer_in(regions[i], data[i], sizes[i]) :
					      (struct buffer){};
		write_credit(conn, credit_at(conn, slot, i), data[i], &recv->buffers[i], tags[i]);
	}
	conn->pending++;
	post_credit(conn, &item);
	return recv;
}

static bool is_valid(const struct stripe_conn *conn, unsigned int count, void *const *data,
		     const size_t *sizes, struct stripe_region *const *regions)
{
	if (!conn->receiver || !count || count > STRIPE_GROUP_MAX)
		return false;
	for (unsigned int i = 0; i < count; i++)
		if (sizes[i] && !region_holds(regions[i], data[i], 1, conn->rails))
			return false;
	return true;
}

int stripe_recv(struct stripe_conn *conn, unsigned int count, void *const *data,
		const size_t *sizes, const int *tags, struct stripe_region *const *regions,
		struct stripe_request **request)
{
	int err = 0;

	*request = NULL;
	if (!is_valid(conn, count, data, sizes, regions)) {
		say(&conn->engine->config, STRIPE_WARN,
		    "cannot receive into %u buffers: it takes a receiving connection, and 1 to %u in memory that is registered for it",
		    count, STRIPE_GROUP_MAX);
		return -EINVAL;
	}
	pthread_mutex_lock(&conn->lock);
	if (peek(&conn->error))
		err = conn_report(conn);
	else if (~conn->receiver->taken)
		*request = &start(conn, count, data, sizes, tags, regions)->request;
	pthread_mutex_unlock(&conn->lock);
	return err;
}

/* The fence lets no chunk come twice, so counting them is enough. */
void recv_chunk_arrived(struct lane *lane, const struct wire_imm *imm, uint32_t length)
{
	struct stripe_conn *conn = lane->conn;
	struct recv *recv = &conn->receiver->recvs[imm->high];
	struct buffer *buffer = &recv->buffers[imm->middle];

	if (!(recv->unfinished & BIT(imm->middle)) || length > buffer->room - buffer->size) {
		conn_breach(conn, "a chunk that no receive has room for");
		return;
	}
	conn->progressed = true;
	conn->receiver->flusher.written |= BIT(lane->index);
	conn->receiver->last_lane = lane;
	lane->bytes += length;
	buffer->size += length;
	buffer->chunks = imm->low ?: buffer->chunks;
	if (++buffer->arrived != buffer->chunks)
		return;
	region_unpin(&buffer->region);
	recv->unfinished &= ~BIT(imm->middle);
	if (recv->unfinished)
		return;
	recv->request.done = true;
	conn->pending--;
}

void recv_release(struct recv *recv, int *sizes)
{
	struct receiver *receiver = recv->request.conn->receiver;

	for (unsigned int i = 0; sizes && i < recv->count; i++)
		sizes[i] = recv->buffers[i].size;
	receiver->taken &= ~BIT(recv - receiver->recvs);
}
