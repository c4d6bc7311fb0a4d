// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Making received bytes visible to a GPU, by a READ through each NIC that wrote them. */
#include "stripe/conn.h"

/*
 * A READ takes microseconds. A NIC that has not answered by this time has died or is paused, and
 * what it put on PCIe before its completions has long landed.
 */
#define PATIENCE	(10 * MSEC)
#define PATIENCE_SOFT	(50 * MSEC)

static void begin(struct stripe_conn *conn, uint32_t lanes, uint64_t now)
{
	struct flusher *flusher = &conn->receiver->flusher;

	flusher->unposted = lanes;
	flusher->posted = 0;
	flusher->deadline = now + (conn->soft ? PATIENCE_SOFT : PATIENCE);
}

/* Returns the lanes whose READ has completed. */
static uint32_t read_through(struct stripe_conn *conn, uint64_t now)
{
	struct flusher *flusher = &conn->receiver->flusher;
	uint32_t flushed = 0;

	for_each_bit(i, flusher->unposted | flusher->posted) {
		struct rail *rail = conn->lanes[i].rail;
		struct loopback *loopback = &conn->engine->loopbacks[rail->index];
		bool posted = flusher->posted & BIT(i);
		int err;

		if (posted)
			err = loopback_test(loopback, flusher->tickets[i]);
		else if (!(flusher->region->rails & BIT(rail->index)))
			err = -EIO;
		else
			err = loopback_read(loopback, flusher->data,
					    peek(&flusher->region->on[rail->index].rkey),
					    &flusher->tickets[i]);
		if (err == -EAGAIN)
			continue;
		flusher->unposted &= ~BIT(i);
		flusher->posted &= ~BIT(i);
		if (err) {
			lane_check(&conn->lanes[i], now);
		} else if (!posted) {
			flusher->posted |= BIT(i);
		} else {
			flushed |= BIT(i);
			if (peek(&rail->flush_failing))
				rail->flush_failing = false;
		}
	}
	return flushed;
}

static void turn_elsewhere(struct stripe_conn *conn, uint64_t now)
{
	struct flusher *flusher = &conn->receiver->flusher;

	for_each_bit(i, flusher->unflushed) {
		struct rail *rail = conn->lanes[i].rail;

		if (!atomic_exchange(&rail->flush_failing, true))
			say(rail->config, STRIPE_WARN,
			    "plane %u (%s) does not answer a flush; flushing through another",
			    rail->port->plane, rail->port->device);
	}
	flusher->elsewhere = true;
	begin(conn, (BIT(conn->lane_count) - 1) & ~flusher->unflushed, now);
	/* Now, since the caller's next test may come after the deadline. */
	read_through(conn, now);
}

static bool round_ends(struct stripe_conn *conn, uint64_t now)
{
	struct flusher *flusher = &conn->receiver->flusher;
	uint32_t flushed = read_through(conn, now);

	if (flusher->elsewhere)
		return flushed || !(flusher->unposted | flusher->posted) ||
		       now >= flusher->deadline;
	flusher->unflushed &= ~flushed;
	if (flusher->unflushed && now >= flusher->deadline)
		turn_elsewhere(conn, now);
	return !flusher->unflushed;
}

/* A round reads the memory of a flush that waits for it, and so is still registered. */
static void advance(struct stripe_conn *conn, const struct flush *flush, uint64_t now)
{
	struct flusher *flusher = &conn->receiver->flusher;

	if (flusher->started > flusher->finished && round_ends(conn, now))
		flusher->finished++;
	if (flusher->started > flusher->finished || flusher->finished >= flush->round)
		return;
	flusher->started++;
	flusher->data = flush->data;
	flusher->region = flush->region;
	flusher->unflushed = flusher->written;
	flusher->written = 0;
	flusher->elsewhere = false;
	begin(conn, flusher->unflushed, now);
	read_through(conn, now);
}

bool flush_test(struct flush *flush, uint64_t now)
{
	struct flusher *flusher = &flush->request.conn->receiver->flusher;

	if (flusher->finished < flush->round)
		advance(flush->request.conn, flush, now);
	if (flusher->finished < flush->round)
		return false;
	flusher->taken &= ~BIT(flush - flusher->flushes);
	return true;
}

static int start(struct stripe_conn *conn, const void *data, const struct stripe_region *region,
		 struct stripe_request **request)
{
	struct flusher *flusher = &conn->receiver->flusher;
	uint64_t round = flusher->started + !!flusher->written;
	struct flush *flush;

	if (flusher->finished >= round)
		return 0;
	if (!~flusher->taken)
		return -EINVAL;
	flush = &flusher->flushes[__builtin_ctzll(~flusher->taken)];
	flusher->taken |= BIT(flush - flusher->flushes);
	*flush = (struct flush){ { conn, REQUEST_FLUSH, false }, round, data, region };
	advance(conn, flush, now_ns());
	*request = &flush->request;
	return 0;
}

int stripe_flush(struct stripe_conn *conn, const void *data, struct stripe_region *region,
		 struct stripe_request **request)
{
	int err = -EINVAL;

	*request = NULL;
	if (conn->receiver && region_holds(region, data, 1, conn->rails)) {
		pthread_mutex_lock(&conn->lock);
		err = start(conn, data, region, request);
		pthread_mutex_unlock(&conn->lock);
	}
	if (err)
		say(&conn->engine->config, STRIPE_WARN,
		    "cannot flush %p: it takes a receiving connection with fewer than %u flushes, and memory that is registered for it",
		    data, FLUSHES_MAX);
	return err;
}
