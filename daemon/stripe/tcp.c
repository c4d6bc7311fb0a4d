// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "stripe/base.h"
#include "stripe/tcp.h"

#define SOCKET_FLAGS	(SOCK_NONBLOCK | SOCK_CLOEXEC)
/* Linux's default limit on descriptors, fs.nr_open. */
#define SOCKETS_MAX	(1U << 20)

/*
 * A child that the job forks, such as a data loader, keeps the queue pairs answering after the
 * job has died. If it kept the sockets too, the peers would wait for as long as it lived.
 */
static _Atomic uint64_t sockets[SOCKETS_MAX / 64];

static void close_in_child(void)
{
	for (unsigned int word = 0; word < SOCKETS_MAX / 64; word++) {
		for_each_bit(bit, peek(&sockets[word])) {
			close((int)(word * 64 + bit));
			sockets[word] &= ~BIT(bit);
		}
	}
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, close_in_child);
}

/* Takes the result of a call that makes a socket. */
static int own(int fd)
{
	if (fd < 0)
		return -errno;
	if ((unsigned int)fd < SOCKETS_MAX)
		sockets[fd / 64] |= BIT(fd % 64);
	return fd;
}

static void release(int fd)
{
	if ((unsigned int)fd < SOCKETS_MAX)
		sockets[fd / 64] &= ~BIT(fd % 64);
	close(fd);
}

static int close_failed(int fd)
{
	int err = -errno;

	release(fd);
	return err;
}

int tcp_poller_open(struct tcp_poller *poller)
{
	/* Each write is an edge, so the counter need never be read. */
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	poller->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (poller->epoll < 0)
		return -errno;
	poller->wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (poller->wake < 0)
		return close_failed(poller->epoll);
	if (!epoll_ctl(poller->epoll, EPOLL_CTL_ADD, poller->wake, &event))
		return 0;
	close(poller->epoll);
	return close_failed(poller->wake);
}

void tcp_poller_close(struct tcp_poller *poller)
{
	close(poller->wake);
	close(poller->epoll);
}

int tcp_watch(const struct tcp_poller *poller, int fd, uint64_t cookie)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLOUT | EPOLLET, .data.u64 = cookie };

	if (!epoll_ctl(poller->epoll, EPOLL_CTL_ADD, fd, &event))
		return 0;
	return errno == EEXIST && !epoll_ctl(poller->epoll, EPOLL_CTL_MOD, fd, &event) ? 0 : -errno;
}

unsigned int tcp_wait(const struct tcp_poller *poller, uint64_t timeout_ns,
		      uint64_t cookies[TCP_EVENTS_MAX])
{
	struct epoll_event events[TCP_EVENTS_MAX];
	int ready = epoll_wait(poller->epoll, events, TCP_EVENTS_MAX, howmany(timeout_ns, MSEC));
	unsigned int count = 0;

	for (int i = 0; i < ready; i++)
		if (events[i].data.u64)
			cookies[count++] = events[i].data.u64;
	return count;
}

void tcp_wake(const struct tcp_poller *poller)
{
	eventfd_write(poller->wake, 1);
}

static socklen_t size_of(const union stripe_address *address)
{
	return address->sa.sa_family == AF_INET ? sizeof(address->in) : sizeof(address->in6);
}

/* Accepted sockets inherit the option. */
static int tcp_socket(const union stripe_address *address)
{
	int fd = own(socket(address->sa.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0)), on = 1;

	if (fd < 0)
		return fd;
	return setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ? close_failed(fd) : fd;
}

int tcp_listen(union stripe_address *address)
{
	socklen_t size = size_of(address);
	int fd = tcp_socket(address);

	if (fd >= 0 && (bind(fd, &address->sa, size) || listen(fd, SOMAXCONN) ||
			getsockname(fd, &address->sa, &size)))
		return close_failed(fd);
	return fd;
}

int tcp_accept(int listener)
{
	return own(accept4(listener, NULL, NULL, SOCKET_FLAGS));
}

int tcp_dial(const union stripe_address *address)
{
	int fd = tcp_socket(address);

	if (fd >= 0 && connect(fd, &address->sa, size_of(address)) && errno != EINPROGRESS)
		return close_failed(fd);
	return fd;
}

/* A child that is just being made may still hold the socket. */
void tcp_close(const struct tcp_poller *poller, int fd)
{
	epoll_ctl(poller->epoll, EPOLL_CTL_DEL, fd, NULL);
	shutdown(fd, SHUT_RDWR);
	release(fd);
}

ssize_t tcp_send(int fd, const void *data, size_t size)
{
	ssize_t sent = send(fd, data, size, MSG_NOSIGNAL);

	return sent < 0 ? -errno : sent;
}

ssize_t tcp_recv(int fd, void *data, size_t size)
{
	ssize_t got = recv(fd, data, size, 0);

	if (got < 0)
		return -errno;
	return got ?: -ECONNRESET;
}

bool tcp_delivered(int fd)
{
	int queued;

	return !ioctl(fd, SIOCOUTQ, &queued) && !queued;
}
