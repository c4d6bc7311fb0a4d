/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The engine's sockets. Only tcp_wait() blocks. Errors are negative errnos. */
#ifndef MPNIC_STRIPE_TCP_H
#define MPNIC_STRIPE_TCP_H

#include <sys/types.h>

#include "stripe/stripe.h"

#define TCP_EVENTS_MAX	64

struct tcp_poller {
	int epoll, wake;
};

int tcp_poller_open(struct tcp_poller *poller);
void tcp_poller_close(struct tcp_poller *poller);
/*
 * Report the cookie, which is not 0, once now if the socket is ready, and then each time that
 * it connects, fails, or gets more to read or accept. Watching it again changes the cookie.
 */
int tcp_watch(const struct tcp_poller *poller, int fd, uint64_t cookie);
/* Returns the number of cookies. */
unsigned int tcp_wait(const struct tcp_poller *poller, uint64_t timeout_ns,
		      uint64_t cookies[TCP_EVENTS_MAX]);
/* Ends the present or the next wait. */
void tcp_wake(const struct tcp_poller *poller);

/* Each returns a socket. Listening fills in the port. */
int tcp_listen(union stripe_address *address);
int tcp_accept(int listener);
int tcp_dial(const union stripe_address *address);
void tcp_close(const struct tcp_poller *poller, int fd);

/* -EAGAIN while the socket connects, or is full. */
ssize_t tcp_send(int fd, const void *data, size_t size);
/* -EAGAIN if nothing has come, and -ECONNRESET at the end of the stream. */
ssize_t tcp_recv(int fd, void *data, size_t size);
/* Whether the peer's kernel has acknowledged all that was sent. */
bool tcp_delivered(int fd);

#endif
