// SPDX-License-Identifier: GPL-2.0
/* TCP as the engine sees it: streams that stall with Linux's backoff, end, or are reset. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "sockets.h"

#define FIRST_FD	100
#define NETWORK		0xc6120001	/* 198.18.0.1 */
#define BUFFER_SIZE	(16 * KIB)
#define DELAY_NS	(25 * USEC)
#define WAKE_NS		(5 * USEC)
#define RTO_MIN_NS	(200 * MSEC)
#define RTO_SYN_NS	SEC
#define RTO_MAX_NS	(120 * SEC)
#define SYN_RETRIES	6
#define DATA_RETRIES	15

enum socket_state {
	SOCKET_POLLER,
	SOCKET_LISTENING,
	SOCKET_DIALLING,
	SOCKET_CONNECTED,
	SOCKET_FAILED,
};

struct bytes {
	uint8_t *data;
	size_t size;
};

struct socket {
	int fd;
	struct host *host, *far_host;
	enum socket_state state;
	uint16_t port;
	bool open;		/* the process has the descriptor */
	bool shut;		/* the kernel has closed it */
	bool aborts, ended, woken;
	int error;
	struct socket *peer;
	struct bytes unsent, unread;
	struct timer timer;
	unsigned int retries;

	/* A listener's callers, or a poller's sockets that have news. */
	STAILQ_HEAD(, socket) queue;
	STAILQ_ENTRY(socket) backlog_link, ready_link;
	struct waiters waiters;
	struct socket *poller;
	uint64_t cookie;
	bool ready;
};

static struct socket **sockets;
static unsigned int socket_count;

static void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
	bytes->data = must_grow(bytes->data, bytes->size + size + 1, 1);
	memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}

static void bytes_drop(struct bytes *bytes, size_t size)
{
	bytes->size -= size;
	memmove(bytes->data, bytes->data + size, bytes->size);
}

static void notify(struct socket *socket)
{
	if (!socket->poller || socket->ready)
		return;
	socket->ready = true;
	STAILQ_INSERT_TAIL(&socket->poller->queue, socket, ready_link);
	fiber_wake_all(&socket->poller->waiters, WAKE_NS);
}

static void socket_fail(struct socket *socket, int error)
{
	if (socket->state == SOCKET_FAILED)
		return;
	trace("host%u/tcp%d fails: %s", socket->host->index, socket->fd, strerror(error));
	socket->state = SOCKET_FAILED;
	socket->error = error;
	timer_stop(&socket->timer);
	notify(socket);
}

static bool path_works(const struct host *a, const struct host *b)
{
	unsigned int planes = fabric.tcp_route == TCP_FIRST_PLANE ? 1 : fabric.planes;

	if (!b || fabric.tcp_down || fabric.tcp_route == TCP_NO_ROUTE || a->off || b->off)
		return false;
	if (fabric.tcp_route == TCP_OWN_NETWORK)
		return true;
	for (unsigned int plane = 0; plane < planes; plane++)
		if (nic_reaches(&a->nics[plane], &b->nics[plane]))
			return true;
	return false;
}

static void back_off(struct socket *socket)
{
	bool dialling = socket->state == SOCKET_DIALLING;
	uint64_t rto = (dialling ? RTO_SYN_NS : RTO_MIN_NS) << socket->retries;

	if (dialling && fabric.tcp_unreachable)
		socket_fail(socket, EHOSTUNREACH);
	else if (socket->retries++ > (dialling ? SYN_RETRIES : DATA_RETRIES))
		socket_fail(socket, ETIMEDOUT);
	else
		timer_set(&socket->timer, sim.now + (rto < RTO_MAX_NS ? rto : RTO_MAX_NS));
}

static void transmit(struct timer *timer);

static struct socket *socket_new(struct host *host, enum socket_state state)
{
	struct socket *socket = must_alloc(sizeof(*socket));

	socket->fd = FIRST_FD + socket_count++;
	socket->host = host;
	socket->state = state;
	socket->timer.fire = transmit;
	STAILQ_INIT(&socket->queue);
	sockets = must_grow(sockets, socket_count, sizeof(struct socket *));
	sockets[socket_count - 1] = socket;
	return socket;
}

/* Port 0 finds the first. */
static struct socket *find_listener(const struct host *host, uint16_t port)
{
	for (unsigned int i = 0; i < socket_count; i++)
		if (sockets[i]->state == SOCKET_LISTENING && sockets[i]->host == host &&
		    !sockets[i]->shut && (!port || sockets[i]->port == port))
			return sockets[i];
	return NULL;
}

static void handshake(struct socket *socket)
{
	struct socket *listener = find_listener(socket->far_host, socket->port), *peer;

	if (!listener || !socket->port || fabric.tcp_refuses) {
		socket_fail(socket, ECONNREFUSED);
		return;
	}
	peer = socket_new(socket->far_host, SOCKET_CONNECTED);
	peer->far_host = socket->host;
	peer->peer = socket;
	socket->peer = peer;
	socket->state = SOCKET_CONNECTED;
	trace("host%u/tcp%d reaches host%u/tcp%d", socket->host->index, socket->fd,
	      peer->host->index, peer->fd);
	STAILQ_INSERT_TAIL(&listener->queue, peer, backlog_link);
	notify(listener);
	notify(socket);
}

static void deliver(struct socket *socket)
{
	size_t size = socket->unsent.size;
	struct socket *peer = socket->peer;

	if (socket->aborts || peer->state == SOCKET_FAILED || (peer->shut && size)) {
		socket_fail(peer, ECONNRESET);
		socket_fail(socket, ECONNRESET);
		return;
	}
	if (size && fabric.tcp_trickles)
		size = random_between(1, size);
	if (size) {
		bytes_add(&peer->unread, socket->unsent.data, size);
		bytes_drop(&socket->unsent, size);
	}
	if (socket->unsent.size)
		timer_set(&socket->timer, sim.now + DELAY_NS);
	else
		peer->ended = socket->shut;
	notify(peer);
}

static void transmit(struct timer *timer)
{
	struct socket *socket = container_of(timer, struct socket, timer);

	if (!path_works(socket->host, socket->far_host)) {
		back_off(socket);
		return;
	}
	socket->retries = 0;
	if (socket->state == SOCKET_DIALLING)
		handshake(socket);
	else
		deliver(socket);
}

/* What is sent during a backoff waits for its end. */
static void push(struct socket *socket)
{
	if (!socket->timer.place)
		timer_set(&socket->timer, sim.now + DELAY_NS);
}

static void shut(struct socket *socket)
{
	struct socket *caller;

	if (socket->shut)
		return;
	socket->shut = true;
	socket->aborts = socket->unread.size;
	if (socket->state == SOCKET_CONNECTED)
		push(socket);
	else if (socket->state == SOCKET_DIALLING)
		timer_stop(&socket->timer);
	if (socket->state != SOCKET_LISTENING)
		return;
	STAILQ_FOREACH(caller, &socket->queue, backlog_link) {
		caller->shut = true;
		caller->aborts = true;
		push(caller);
	}
}

static int install(struct socket *socket)
{
	socket->open = true;
	socket->host->descriptors++;
	current_calls()->system++;
	return socket->fd;
}

static struct socket *socket_of(int fd)
{
	unsigned int index = fd - FIRST_FD;

	require(index < socket_count && sockets[index]->open &&
		sockets[index]->host == current->host, "descriptor %d is not open", fd);
	current_calls()->system++;
	return sockets[index];
}

int tcp_poller_open(struct tcp_poller *poller)
{
	if (is_refused())
		return -EMFILE;
	poller->epoll = install(socket_new(current->host, SOCKET_POLLER));
	poller->wake = -1;
	return 0;
}

void tcp_poller_close(struct tcp_poller *poller)
{
	tcp_close(poller, poller->epoll);
}

int tcp_watch(const struct tcp_poller *poller, int fd, uint64_t cookie)
{
	struct socket *socket = socket_of(fd);

	require(cookie, "a socket is watched without a cookie");
	if (!socket->poller && is_refused())
		return -ENOMEM;
	socket->poller = socket_of(poller->epoll);
	socket->cookie = cookie;
	if (socket->state == SOCKET_LISTENING ? !STAILQ_EMPTY(&socket->queue) :
						socket->state != SOCKET_DIALLING)
		notify(socket);
	return 0;
}

unsigned int tcp_wait(const struct tcp_poller *poller, uint64_t timeout_ns,
		      uint64_t cookies[TCP_EVENTS_MAX])
{
	struct socket *self = socket_of(poller->epoll), *socket;
	unsigned int count = 0;

	/* Some time always passes, or a thread that spins would stop the clock. */
	if (self->woken || !STAILQ_EMPTY(&self->queue) || timeout_ns < USEC)
		timeout_ns = USEC;
	fiber_wait(&self->waiters, timeout_ns);
	self->woken = false;
	while (count < TCP_EVENTS_MAX && (socket = STAILQ_FIRST(&self->queue))) {
		STAILQ_REMOVE_HEAD(&self->queue, ready_link);
		socket->ready = false;
		if (socket->open)
			cookies[count++] = socket->cookie;
	}
	return count;
}

void tcp_wake(const struct tcp_poller *poller)
{
	struct socket *self = socket_of(poller->epoll);

	self->woken = true;
	fiber_wake_all(&self->waiters, WAKE_NS);
}

int tcp_listen(union stripe_address *address)
{
	struct socket *socket;

	if (is_refused())
		return -EMFILE;
	socket = socket_new(current->host, SOCKET_LISTENING);
	socket->port = address->in.sin_port ?: htons(32768 + socket->fd % 28000);
	address->in.sin_port = socket->port;
	return install(socket);
}

int tcp_accept(int listener)
{
	struct socket *self = socket_of(listener), *socket = STAILQ_FIRST(&self->queue);

	if (!socket || self->shut)
		return -EAGAIN;
	if (is_refused())
		return -EMFILE;
	STAILQ_REMOVE_HEAD(&self->queue, backlog_link);
	return install(socket);
}

int tcp_dial(const union stripe_address *address)
{
	uint32_t index = ntohl(address->in.sin_addr.s_addr) - NETWORK;
	struct socket *socket;

	if (current->host->dead)
		return -ENETUNREACH;
	if (is_refused())
		return -EMFILE;
	socket = socket_new(current->host, SOCKET_DIALLING);
	socket->port = address->in.sin_port;
	if (address->sa.sa_family == AF_INET && index < fabric.host_count)
		socket->far_host = &fabric.hosts[index];
	timer_set(&socket->timer, sim.now + 2 * DELAY_NS);
	return install(socket);
}

void tcp_close(const struct tcp_poller *poller, int fd)
{
	struct socket *socket = socket_of(fd);

	trace("host%u/tcp%d is closed", socket->host->index, fd);
	socket->open = false;
	socket->poller = NULL;
	socket->host->descriptors--;
	shut(socket);
}

/* As in Linux, only the first call learns why a socket failed. */
static int take_error(struct socket *socket, int afterwards)
{
	int error = socket->error ?: afterwards;

	socket->error = 0;
	return -error;
}

ssize_t tcp_send(int fd, const void *data, size_t size)
{
	struct socket *socket = socket_of(fd);
	size_t room = BUFFER_SIZE - socket->unsent.size;

	if (socket->shut)
		return -EAGAIN;
	if (socket->state == SOCKET_FAILED)
		return take_error(socket, EPIPE);
	if (socket->state == SOCKET_DIALLING || !room)
		return -EAGAIN;
	if (size > room)
		size = room;
	trace("host%u/tcp%d sends %zu bytes", socket->host->index, fd, size);
	bytes_add(&socket->unsent, data, size);
	if (fabric.on_tcp)
		fabric.on_tcp(socket->host, socket->unsent.data + socket->unsent.size - size, size);
	push(socket);
	return size;
}

ssize_t tcp_recv(int fd, void *data, size_t size)
{
	struct socket *socket = socket_of(fd);

	if (socket->shut)
		return -EAGAIN;
	if (!socket->unread.size && socket->state == SOCKET_FAILED)
		return take_error(socket, ECONNRESET);
	if (!socket->unread.size)
		return socket->ended ? -ECONNRESET : -EAGAIN;
	if (size > socket->unread.size)
		size = socket->unread.size;
	memcpy(data, socket->unread.data, size);
	bytes_drop(&socket->unread, size);
	return size;
}

bool tcp_delivered(int fd)
{
	return !socket_of(fd)->unsent.size;
}

union stripe_address host_address(const struct host *host)
{
	return (union stripe_address){
		.in = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(NETWORK + host->index) },
	};
}

union stripe_address sockets_listener(const struct host *host)
{
	const struct socket *listener = find_listener(host, 0);
	union stripe_address address = host_address(host);

	require(listener, "host%u does not listen", host->index);
	address.in.sin_port = listener->port;
	return address;
}

/* The other end learns of it when it next sends. */
void sockets_break(const struct host *host)
{
	for (unsigned int i = 0; i < socket_count; i++) {
		if (sockets[i]->host != host || sockets[i]->state != SOCKET_CONNECTED)
			continue;
		socket_fail(sockets[i], ECONNRESET);
		if (one_in(2))
			socket_fail(sockets[i]->peer, ECONNRESET);
	}
}

void sockets_inject(const struct host *host, const void *data, size_t size)
{
	for (unsigned int i = 0; i < socket_count; i++) {
		if (sockets[i]->host != host || sockets[i]->state != SOCKET_CONNECTED)
			continue;
		bytes_add(&sockets[i]->unread, data, size);
		notify(sockets[i]);
	}
}

void sockets_orphan(const struct host *host)
{
	for (unsigned int i = 0; i < socket_count; i++)
		if (sockets[i]->host == host)
			shut(sockets[i]);
}

void sockets_reset(void)
{
	while (socket_count) {
		struct socket *socket = sockets[--socket_count];

		free(socket->unsent.data);
		free(socket->unread.data);
		free(socket);
	}
}
