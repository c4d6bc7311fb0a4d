// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stripe/conn.h"

/* Two of TCP's least timeouts, and some. */
#define DELIVERY_TIME	(500 * MSEC)
/* Each call is a fresh SYN, with no backoff. */
#define CALL_GAP_URGENT	(400 * MSEC)
#define CALL_GAP	(2 * SEC)
#define COMPLAIN_AFTER	(10 * SEC)
#define RECORDS_AT_ONCE	64
/* With one more lane's records, it fits the 16 KiB that a socket starts with. */
#define UNDELIVERED_MAX	8192

void link_init(struct link *link, const struct wire_name *peer,
	       const union stripe_address *address)
{
	*link = (struct link){ .peer = *peer, .address = *address, .fd = -1, .call.fd = -1 };
}

static void hang_up(const struct stripe_conn *conn, int *fd)
{
	if (*fd >= 0)
		tcp_close(&conn->engine->agenda.poller, *fd);
	*fd = -1;
}

void link_close(struct stripe_conn *conn)
{
	char unread[RECORDS_AT_ONCE * sizeof(struct wire_record)];

	/* Unread bytes would turn the close into a reset, which drops what is not sent yet. */
	if (conn->link.fd >= 0)
		tcp_recv(conn->link.fd, unread, sizeof(unread));
	hang_up(conn, &conn->link.fd);
	hang_up(conn, &conn->link.call.fd);
}

static int watch(const struct stripe_conn *conn, int fd)
{
	return tcp_watch(&conn->engine->agenda.poller, fd,
			 COOKIE_PARTIES + be32toh(conn->party.name.id));
}

static void adopt(struct stripe_conn *conn, int fd)
{
	struct link *link = &conn->link;

	hang_up(conn, &link->fd);
	hang_up(conn, &link->call.fd);
	link->fd = fd;
	link->have = 0;
	link->undelivered = 0;
	link->stalled = false;
	link->bye_sent = false;
	link->complain_at = 0;
	if (watch(conn, fd))
		hang_up(conn, &link->fd);
	/* What was on the old stream may be lost. */
	conn->unpublished = BIT(conn->lane_count) - 1;
	if (link->parting)
		link_bye(conn);
}

static int greet(const struct stripe_conn *conn, enum wire_greeting_kind kind, int fd)
{
	struct wire_greeting greeting = greeting_make(&conn->engine->config, kind, &conn->group);

	greeting.callee = conn->link.peer;
	greeting.caller = conn->party.name;
	greeting.traffic_class = htobe32(conn->traffic_class);
	return greeting_send(&greeting, fd);
}

void link_answer(struct stripe_conn *conn, int fd)
{
	if (!greet(conn, WIRE_WELCOME, fd) && conn->receiver) {
		adopt(conn, fd);
	} else {
		hang_up(conn, &fd);
		conn->link.stalled = true;
		conn->link.check_at = 0;
		/* The receiver may be closing, so its wish does not wait for the next turn. */
		if (conn->sender && !(conn->link.call.fd >= 0 && conn->link.call.sent))
			conn->link.call.at = 0;
	}
	conn_wake_service(conn);
}

/* What has arrived still counts. */
static void peer_gone(struct stripe_conn *conn)
{
	pthread_mutex_lock(&conn->lock);
	conn_poll(conn, now_ns());
	conn_fail(conn, -ECONNRESET, conn->lane_count ? "%s has died, or closed the connection" :
		  "%s refuses the connection: it has died, or a firewall is in the way",
		  conn->peer);
	pthread_mutex_unlock(&conn->lock);
}

static int first_answer(struct stripe_conn *conn, const struct wire_greeting *answer)
{
	char line[LINE_MAX_SIZE] = "";
	int err = greeting_check(&conn->engine->config, &conn->group, answer, line);

	if (err) {
		pthread_mutex_lock(&conn->lock);
		conn_fail(conn, err, "%s%s", conn->peer, line);
		pthread_mutex_unlock(&conn->lock);
		return err;
	}
	if (answer->kind != WIRE_WELCOME)
		return -EPROTO;
	conn->link.peer = answer->caller;
	return conn_pair(conn, answer);
}

static int answered(struct stripe_conn *conn, const struct wire_greeting *answer)
{
	struct link *link = &conn->link;
	int fd = link->call.fd, err;

	if (answer->kind == WIRE_UNKNOWN)
		return -ECONNREFUSED;
	if (!name_equal(&answer->callee, &conn->party.name))
		return -EPROTO;
	if (!conn->lane_count)
		err = first_answer(conn, answer);
	else
		err = answer->kind == WIRE_WELCOME ? 0 : -EPROTO;
	if (!err && conn->sender) {
		link->call.fd = -1;
		adopt(conn, fd);
	}
	return err;
}

static int pursue_call(struct stripe_conn *conn)
{
	struct link *link = &conn->link;
	int err = link->call.sent ? 0 : greet(conn, WIRE_CALL, link->call.fd);

	if (err)
		return err;
	link->call.sent = true;
	return greeting_read(&link->call.answer, link->call.fd) ?:
	       answered(conn, &link->call.answer.greeting);
}

static void end_call(struct stripe_conn *conn, int err)
{
	hang_up(conn, &conn->link.call.fd);
	/* While the old stream stands, the refusal may be a firewall's. */
	if (err == -ECONNREFUSED && conn->link.fd < 0)
		peer_gone(conn);
	pthread_mutex_lock(&conn->lock);
	conn->call_error = err;
	pthread_mutex_unlock(&conn->lock);
}

static bool call_is_due(struct stripe_conn *conn, uint64_t now)
{
	const struct link *link = &conn->link;
	bool urgent;

	if (!link->call.at || now >= link->call.at + CALL_GAP)
		return true;
	if (now < link->call.at + CALL_GAP_URGENT || (link->call.fd >= 0 && link->call.sent))
		return false;
	if (link->fd < 0 || link->bye_sent)
		return true;
	pthread_mutex_lock(&conn->lock);
	urgent = !conn->up;
	pthread_mutex_unlock(&conn->lock);
	return urgent;
}

static void call(struct stripe_conn *conn, bool ready, uint64_t now)
{
	struct link *link = &conn->link;
	int err = ready && link->call.fd >= 0 ? pursue_call(conn) : -EAGAIN, fd;

	if (err != -EAGAIN)
		end_call(conn, err);
	if (link->fd >= 0 && !link->stalled) {
		hang_up(conn, &link->call.fd);
		return;
	}
	if (conn->error || !call_is_due(conn, now))
		return;
	hang_up(conn, &link->call.fd);
	if (!conn->lane_count && !link->call.at)
		link->complain_at = now + COMPLAIN_AFTER;
	link->call.at = now;
	link->call.sent = false;
	link->call.answer.have = 0;
	fd = tcp_dial(&link->address);
	link->call.fd = MAX(fd, -1);
	err = fd < 0 ? fd : watch(conn, fd);
	if (err)
		end_call(conn, err);
}

static bool read_records(struct stripe_conn *conn)
{
	struct link *link = &conn->link;
	unsigned int count = 0;

	while (link->fd >= 0 && !conn->error) {
		ssize_t got = tcp_recv(link->fd, (char *)&link->record + link->have,
				       sizeof(link->record) - link->have);

		if (got == -EAGAIN)
			break;
		if (got < 0) {
			hang_up(conn, &link->fd);
			break;
		}
		link->have += got;
		if (link->have < sizeof(link->record))
			continue;
		link->have = 0;
		pthread_mutex_lock(&conn->lock);
		record_apply(conn, &link->record);
		pthread_mutex_unlock(&conn->lock);
		if (++count == RECORDS_AT_ONCE) {
			conn_wake_service(conn);
			break;
		}
	}
	return count;
}

/* Nothing is queued here: a full stream is replaced, and the new one gets every lane's state. */
static void write_records(struct stripe_conn *conn, const struct wire_record *records,
			  unsigned int count)
{
	ssize_t size = count * sizeof(*records);

	conn->link.undelivered += size;
	if (conn->link.fd >= 0 && tcp_send(conn->link.fd, records, size) != size)
		hang_up(conn, &conn->link.fd);
}

/* After a reset of several NICs, their keys would fill every new stream in turn. */
static bool has_room(struct link *link)
{
	if (link->undelivered >= UNDELIVERED_MAX && link->fd >= 0 && tcp_delivered(link->fd))
		link->undelivered = 0;
	return link->undelivered < UNDELIVERED_MAX;
}

static void publish(struct stripe_conn *conn, uint64_t now)
{
	struct wire_record records[LANE_RECORDS_MAX];
	struct link *link = &conn->link;

	if (link->fd < 0)
		return;
	if (link->check_at && now >= link->check_at) {
		link->stalled = !tcp_delivered(link->fd);
		link->check_at = link->stalled ? now + DELIVERY_TIME : 0;
	}
	for_each_bit(i, peek(&conn->unpublished)) {
		unsigned int count;

		if (!has_room(link))
			return;
		conn->unpublished &= ~BIT(i);
		pthread_mutex_lock(&conn->lock);
		count = record_lane(&conn->lanes[i], records);
		pthread_mutex_unlock(&conn->lock);
		write_records(conn, records, count);
		if (!link->stalled)
			link->check_at = now + DELIVERY_TIME;
	}
}

void link_bye(struct stripe_conn *conn)
{
	struct wire_record record;

	if (conn->link.bye_sent)
		return;
	conn->link.bye_sent = true;
	conn->link.check_at = now_ns() + DELIVERY_TIME;
	pthread_mutex_lock(&conn->lock);
	record = record_bye(conn);
	pthread_mutex_unlock(&conn->lock);
	conn->link.parting = true;
	write_records(conn, &record, 1);
}

bool link_serve(struct stripe_conn *conn, bool ready, uint64_t now)
{
	struct link *link = &conn->link;
	bool heard = ready && read_records(conn);

	if (!conn->error)
		call(conn, ready, now);
	if (conn->error) {
		if (link->fd >= 0)
			link_bye(conn);
		link_close(conn);
		return heard;
	}
	publish(conn, now);
	if (link->complain_at && now >= link->complain_at) {
		link->complain_at = 0;
		say(&conn->engine->config, STRIPE_WARN,
		    "%s does not answer on its set-up port; still trying", conn->peer);
	}
	return heard;
}
