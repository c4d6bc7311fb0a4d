// SPDX-License-Identifier: GPL-2.0
/* The RDMA engine's sockets, in a job that forks. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stripe/tcp.h"
#include "tap.h"

#define PATIENCE_MS	5000

static const struct tcp_poller no_poller = { -1, -1 };

static union stripe_address loopback(void)
{
	return (union stripe_address){
		.in = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) },
	};
}

static int await(int fd)
{
	poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_MS);
	return fd;
}

static ssize_t next_byte(int fd)
{
	char byte;

	return tcp_recv(await(fd), &byte, 1);
}

/* It dials, listens, accepts and forks a worker, which outlives it until the line closes. */
static void be_rank(const union stripe_address *peer, int line)
{
	union stripe_address address = loopback();
	int listener = tcp_listen(&address);
	char byte;

	if (tcp_dial(peer) < 0 || write(line, &address, sizeof(address)) < 0 ||
	    tcp_accept(await(listener)) < 0)
		_exit(1);
	_exit(!fork() && (write(line, "", 1) < 0 || read(line, &byte, 1)));
}

static void test_orphan(void)
{
	union stripe_address ours = loopback(), theirs;
	int listener = tcp_listen(&ours), line[2], dialled, accepted, status;
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, line))
		abort();
	if (!fork()) {
		close(line[0]);
		be_rank(&ours, line[1]);
	}
	close(line[1]);
	if (read(line[0], &theirs, sizeof(theirs)) != sizeof(theirs))
		abort();
	accepted = tcp_accept(await(listener));
	dialled = tcp_dial(&theirs);
	check(wait(&status) > 0 && !status && read(line[0], &byte, 1) == 1,
	      "a rank dies, and its worker lives on");
	check(next_byte(accepted) == -ECONNRESET, "the stream that it dialled ends");
	check(next_byte(dialled) == -ECONNRESET, "so does the one that it accepted");
	dialled = tcp_dial(&theirs);
	check((dialled < 0 ? dialled : next_byte(dialled)) == -ECONNREFUSED, "its port refuses");
	close(line[0]);
}

static bool child_has(int fd)
{
	int status;

	if (!fork())
		_exit(fcntl(fd, F_GETFD) < 0);
	return wait(&status) > 0 && !status;
}

static void test_reused_numbers(void)
{
	union stripe_address address = loopback();
	int fd = tcp_listen(&address), status;

	if (!fork())
		_exit(dup2(STDOUT_FILENO, fd) != fd || !child_has(fd));
	check(wait(&status) > 0 && !status, "a worker's file with a socket's number is inherited");
	tcp_close(&no_poller, fd);
	check(dup2(STDOUT_FILENO, fd) == fd && child_has(fd), "so is the job's own");
}

int main(void)
{
	test_orphan();
	test_reused_numbers();
	return tap_done();
}
