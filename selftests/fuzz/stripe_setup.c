// SPDX-License-Identifier: GPL-2.0
/*
 * The input is the peer of an engine that is setting up: a byte of enum mode, and then its whole
 * TCP stream. No queue pair answers, so no working connection may come of it.
 */
#include <string.h>

#include "selftests/stripe/model/sockets.h"
#include "stripe.h"
#include "stripe/wire.h"

enum mode {
	MODE_LISTENS = 1,	/* the engine calls the input, and not the reverse */
	MODE_NO_SECRET = 2,	/* the greeting is left as it is */
	MODE_OWN_HANDLE = 4,	/* the handle comes first in the input */
	MODE_HANGS_UP = 8,
};

static uint8_t handle[STRIPE_HANDLE_SIZE];
static struct stripe_listener *listener;

static int use(struct stripe_conn *conn)
{
	struct stripe_request *request;

	if (!listener)
		return stripe_send(conn, NULL, 0, 0, NULL, &request);
	return stripe_recv(conn, 1, &(void *){ NULL }, &(size_t){ 0 }, &(int){ 0 },
			   &(struct stripe_region *){ NULL }, &request);
}

/* Returns the engine's error. */
static int poll_engine(void)
{
	struct stripe_group group = node_group(&nodes[0]);
	struct stripe_conn *conn = NULL;
	int err;

	current->host = nodes[0].host;
	err = listener ? stripe_accept(listener, &conn) :
			 stripe_connect(nodes[0].engine, &group, -1, handle, &conn);
	/* A peer that says goodbye at once leaves a connection whose first use fails. */
	if (conn)
		err = use(conn);
	require(err || !conn, "a connection works that no plane has proven");
	current->host = nodes[1].host;
	fiber_sleep(200 * USEC);
	return err;
}

static void talk(int fd, const struct wire_name *secret, enum mode mode)
{
	struct wire_greeting greeting;
	size_t size = take(&greeting, sizeof(greeting));
	struct wire_record record;
	int err;

	if (!(mode & MODE_NO_SECRET))
		greeting.callee = *secret;
	tcp_send(fd, &greeting, size);
	while (!(err = poll_engine()) && (size = take(&record, sizeof(record))))
		tcp_send(fd, &record, size);
	if (mode & MODE_HANGS_UP)
		tcp_close(NULL, fd);
	fiber_sleep(mode & MODE_HANGS_UP ? FUZZ_TIMEOUT_NS : MSEC);
	if (!err)
		poll_engine();
	if (!(mode & MODE_HANGS_UP))
		tcp_close(NULL, fd);
}

static void call_engine(enum mode mode)
{
	union stripe_address address = sockets_listener(nodes[0].host);
	struct stripe_group group = node_group(&nodes[0]);
	struct wire_name secret;
	int fd;

	current->host = nodes[0].host;
	require(!stripe_listen(nodes[0].engine, &group, handle, &listener), "listening fails");
	memcpy(&secret, handle + offsetof(struct wire_handle, listener), sizeof(secret));
	current->host = nodes[1].host;
	fd = tcp_dial(&address);
	fiber_sleep(200 * USEC);
	talk(fd, &secret, mode);
}

static void answer_engine(enum mode mode)
{
	union stripe_address address = host_address(nodes[1].host);
	struct wire_handle wire = { .magic = htobe32(WIRE_MAGIC), .address.version = 4 };
	struct wire_greeting greeting = {};
	int port, fd = -1;

	current->host = nodes[1].host;
	port = tcp_listen(&address);
	wire.address.port = address.in.sin_port;
	memcpy(wire.address.ip, &address.in.sin_addr, sizeof(address.in.sin_addr));
	if (mode & MODE_OWN_HANDLE)
		take(&wire, sizeof(wire));
	memset(handle, 0, sizeof(handle));
	memcpy(handle, &wire, sizeof(wire));
	if (!poll_engine())
		fd = tcp_accept(port);
	if (fd >= 0) {
		tcp_recv(fd, &greeting, sizeof(greeting));
		talk(fd, &greeting.caller, mode);
	}
	tcp_close(NULL, port);
}

void play(void)
{
	enum mode mode = take_byte();

	listener = NULL;
	if (mode & MODE_LISTENS)
		answer_engine(mode);
	else
		call_engine(mode);
}
