// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/util/util.h"
#include "rdma-bench/meeting.h"

#define MAGIC		0x6d706e62
#define VERSION		1
/* A scheduler starts the two ends in any order. */
#define DIAL_MS		15000
#define REDIAL_US	50000
#define GREETING_S	3
/* Registering memory on every plane is the longest that an end keeps the other waiting. */
#define SILENCE_S	60

/* Words, in network order. */
struct greeting {
	uint32_t magic, version;
	uint32_t devices;
	struct plan plan;
};

static void set_patience(int fd, int seconds)
{
	const struct timeval limit = { .tv_sec = seconds };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
}

static bool put(int fd, const void *data, size_t size)
{
	return send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool get(int fd, void *data, size_t size)
{
	return TEMP_FAILURE_RETRY(recv(fd, data, size, MSG_WAITALL)) == (ssize_t)size;
}

static struct greeting swap_bytes(struct greeting greeting)
{
	uint32_t words[sizeof(greeting) / sizeof(uint32_t)];

	memcpy(words, &greeting, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = htonl(words[i]);
	memcpy(&greeting, words, sizeof(words));
	return greeting;
}

/* False if the other end is no mpnic-rdma-bench. */
static bool greet(const struct options *options, uint32_t devices, struct meeting *meeting)
{
	struct greeting hello = { MAGIC, VERSION, devices, options->plan };

	hello = swap_bytes(hello);
	setsockopt(meeting->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (!put(meeting->fd, &hello, sizeof(hello)) || !get(meeting->fd, &hello, sizeof(hello)))
		return false;
	hello = swap_bytes(hello);
	if (hello.magic != MAGIC)
		return false;
	if (hello.version != VERSION)
		errx(OUTCOME_FAILED, "%s has another version: install the same on both hosts",
		     meeting->peer);
	meeting->their_devices = hello.devices;
	meeting->plan = options->host ? options->plan : hello.plan;
	set_patience(meeting->fd, SILENCE_S);
	return !plan_fault(&meeting->plan);
}

static struct addrinfo *resolve(const char *host, const char *port)
{
	const struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM };
	struct addrinfo *list;
	int error = getaddrinfo(host, port, &hints, &list);

	if (error)
		errx(OUTCOME_FAILED, "cannot find %s: %s", host ?: "an address",
		     gai_strerror(error));
	return list;
}

static int dial_any(const struct addrinfo *list)
{
	for (; list; list = list->ai_next) {
		int fd = socket(list->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), error;

		if (fd < 0)
			continue;
		set_patience(fd, GREETING_S);
		if (!connect(fd, list->ai_addr, list->ai_addrlen))
			return fd;
		error = errno == EINPROGRESS ? ETIMEDOUT : errno;
		close(fd);
		errno = error;
	}
	return -1;
}

static void call(const struct options *options, uint32_t devices, struct meeting *meeting)
{
	struct addrinfo *list = resolve(options->host, options->port);
	uint64_t end = monotonic_ms() + DIAL_MS;

	str_copy(meeting->peer, options->host, sizeof(meeting->peer));
	while ((meeting->fd = dial_any(list)) < 0) {
		if (monotonic_ms() > end)
			errx(OUTCOME_FAILED,
			     "cannot reach %s, port %s (%s): start mpnic-rdma-bench there, and let that TCP port through",
			     options->host, options->port, strerror(errno));
		usleep(REDIAL_US);
	}
	freeaddrinfo(list);
	set_patience(meeting->fd, SILENCE_S);
	if (!greet(options, devices, meeting))
		errx(OUTCOME_FAILED,
		     "what listens at %s, port %s, is no mpnic-rdma-bench: use --port",
		     options->host, options->port);
}

/* IPv6's wildcard takes IPv4 too, so it goes first. */
static int listen_at(const struct options *options)
{
	struct addrinfo *list = resolve(options->bind, options->port);
	const struct addrinfo *at = list;
	int fd = -1;

	if (!options->bind && list->ai_next && list->ai_next->ai_family == AF_INET6) {
		at = list->ai_next;
		fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
	}
	if (fd < 0) {
		at = list;
		fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	}
	if (fd < 0)
		err(OUTCOME_FAILED, "cannot open a socket");
	setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(fd, at->ai_addr, at->ai_addrlen) || listen(fd, SOMAXCONN))
		err(OUTCOME_FAILED, "cannot wait at port %s", options->port);
	freeaddrinfo(list);
	return fd;
}

static void name_caller(const struct sockaddr_storage *from, socklen_t len, char name[NI_MAXHOST])
{
	static const char mapped[] = "::ffff:";
	char text[NI_MAXHOST] = "";

	getnameinfo((const struct sockaddr *)from, len, text, sizeof(text), NULL, 0,
		    NI_NUMERICHOST);
	str_copy(name, text + (strncmp(text, mapped, strlen(mapped)) ? 0 : strlen(mapped)),
		 NI_MAXHOST);
}

static void await(const struct options *options, uint32_t devices, struct meeting *meeting)
{
	int listener = listen_at(options);

	warnx("waiting at port %s", options->port);
	for (;;) {
		struct sockaddr_storage from;
		socklen_t len = sizeof(from);

		meeting->fd = accept4(listener, (struct sockaddr *)&from, &len, SOCK_CLOEXEC);
		if (meeting->fd < 0)
			err(OUTCOME_FAILED, "cannot accept a connection");
		name_caller(&from, len, meeting->peer);
		set_patience(meeting->fd, GREETING_S);
		if (greet(options, devices, meeting))
			break;
		warnx("ignoring %s, which is no mpnic-rdma-bench", meeting->peer);
		close(meeting->fd);
	}
	close(listener);
}

void meeting_open(const struct options *options, uint32_t devices, struct meeting *meeting)
{
	if (options->host)
		call(options, devices, meeting);
	else
		await(options, devices, meeting);
}

static __attribute__((noreturn)) void lost(const struct meeting *meeting)
{
	errx(OUTCOME_FAILED, "%s has stopped or is cut off: see what it printed", meeting->peer);
}

void meeting_put(const struct meeting *meeting, const void *data, size_t size)
{
	if (!put(meeting->fd, data, size))
		lost(meeting);
}

void meeting_get(const struct meeting *meeting, void *data, size_t size)
{
	if (!get(meeting->fd, data, size))
		lost(meeting);
}

uint32_t meeting_swap(const struct meeting *meeting, uint32_t ours)
{
	uint32_t word = htonl(ours);

	meeting_put(meeting, &word, sizeof(word));
	meeting_get(meeting, &word, sizeof(word));
	return ntohl(word);
}

void meeting_check(const struct meeting *meeting)
{
	if (poll(&(struct pollfd){ meeting->fd, POLLRDHUP, 0 }, 1, 0) > 0)
		lost(meeting);
}

enum outcome meeting_swap_outcome(const struct meeting *meeting, enum outcome ours)
{
	uint8_t byte = ours;

	/* After a failure the way there may well be dead too. */
	if (ours == OUTCOME_FAILED)
		set_patience(meeting->fd, GREETING_S);
	if (!put(meeting->fd, &byte, 1) || !get(meeting->fd, &byte, 1) || byte > OUTCOME_CORRUPT)
		return OUTCOME_FAILED;
	return byte;
}
