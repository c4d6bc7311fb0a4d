// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stripe/listener.h"

#define GUEST_TIME	(5 * SEC)
#define ACCEPTS_AT_ONCE	64

int door_open(struct stripe *engine)
{
	struct door *door = &engine->door;
	int err;

	for (unsigned int i = 0; i < DOOR_GUESTS; i++)
		door->guests[i].fd = -1;
	door->fd = tcp_listen(&engine->config.address);
	if (door->fd < 0)
		return door->fd;
	err = tcp_watch(&engine->agenda.poller, door->fd, COOKIE_DOOR);
	if (err)
		tcp_close(&engine->agenda.poller, door->fd);
	return err;
}

static int let_go(struct door *door, struct guest *guest)
{
	int fd = guest->fd;

	guest->fd = -1;
	door->guest_count--;
	return fd;
}

static void turn_away(struct stripe *engine, struct guest *guest)
{
	if (guest->fd >= 0)
		tcp_close(&engine->agenda.poller, let_go(&engine->door, guest));
}

void door_close(struct stripe *engine)
{
	for (unsigned int i = 0; i < DOOR_GUESTS; i++)
		turn_away(engine, &engine->door.guests[i]);
	tcp_close(&engine->agenda.poller, engine->door.fd);
}

static void hear(struct stripe *engine, struct guest *guest)
{
	const struct wire_greeting *call = &guest->call.greeting;
	int err = greeting_read(&guest->call, guest->fd);
	struct wire_greeting unknown;
	struct party *party;

	if (err == -EAGAIN)
		return;
	if (err || call->kind != WIRE_CALL) {
		turn_away(engine, guest);
		return;
	}
	party = directory_find(&engine->directory, &call->callee);
	if (party && party->listens) {
		listener_answer(container_of(party, struct stripe_listener, party),
				let_go(&engine->door, guest), call);
	} else if (party && !container_of(party, struct stripe_conn, party)->error) {
		link_answer(container_of(party, struct stripe_conn, party),
			    let_go(&engine->door, guest));
	} else {
		unknown = greeting_make(&engine->config, WIRE_UNKNOWN, NULL);
		greeting_send(&unknown, guest->fd);
		turn_away(engine, guest);
	}
}

/* A true peer greets at once, so the guest that has been silent longest makes room. */
static struct guest *find_room(struct stripe *engine)
{
	struct guest *guests = engine->door.guests, *oldest = guests;

	for (struct guest *guest = guests; guest < guests + DOOR_GUESTS; guest++) {
		if (guest->fd < 0)
			return guest;
		if (guest->since < oldest->since)
			oldest = guest;
	}
	turn_away(engine, oldest);
	return oldest;
}

static void admit(struct stripe *engine, uint64_t now)
{
	struct door *door = &engine->door;

	door->backlog = true;
	for (unsigned int i = 0; i < ACCEPTS_AT_ONCE; i++) {
		int fd = tcp_accept(door->fd);
		struct guest *guest;

		if (fd < 0) {
			door->backlog = fd != -EAGAIN;
			return;
		}
		guest = find_room(engine);
		guest->fd = fd;
		guest->since = now;
		guest->call.have = 0;
		door->guest_count++;
		if (tcp_watch(&engine->agenda.poller, fd, COOKIE_GUESTS + (guest - door->guests)))
			turn_away(engine, guest);
		else
			hear(engine, guest);
	}
	/* Watching it again reports the rest, after the connections have had their turn. */
	tcp_watch(&engine->agenda.poller, door->fd, COOKIE_DOOR);
}

void door_serve(struct stripe *engine, enum cookie cookie, uint64_t now)
{
	if (cookie == COOKIE_DOOR)
		admit(engine, now);
	else if (engine->door.guests[cookie - COOKIE_GUESTS].fd >= 0)
		hear(engine, &engine->door.guests[cookie - COOKIE_GUESTS]);
}

void door_sweep(struct stripe *engine, uint64_t now)
{
	struct door *door = &engine->door;

	for (unsigned int i = 0; door->guest_count && i < DOOR_GUESTS; i++)
		if (now >= door->guests[i].since + GUEST_TIME)
			turn_away(engine, &door->guests[i]);
	if (door->backlog)
		admit(engine, now);
}
