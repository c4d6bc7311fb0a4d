// SPDX-License-Identifier: GPL-2.0
/* Time 64-byte UDP datagrams between two network namespaces. One thread is both
 * ends and does nothing else, so nearly all of the time is the kernel's.
 */
#include <arpa/inet.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "netns.h"

#define SIZE		64
#define BURST		32
#define BURSTS		400
#define TRIPS		201
/* Long enough for every ack and timer of the last trip to have passed. */
#define IDLE_US		20000

static char payload[SIZE];

static uint64_t now_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000ULL + ts.tv_nsec;
}

static int open_in(const char *netns)
{
	struct timeval limit = { .tv_sec = 2 };
	int fd;

	enter_netns(netns);
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)))
		err(1, "cannot open a socket");
	return fd;
}

static void pass(int from, int to, int count)
{
	static struct iovec iov = { payload, SIZE };
	static struct mmsghdr messages[BURST];

	if (!messages[0].msg_hdr.msg_iov)
		for (int i = 0; i < BURST; i++)
			messages[i].msg_hdr = (struct msghdr) { .msg_iov = &iov, .msg_iovlen = 1 };
	if (sendmmsg(from, messages, count, 0) != count)
		err(1, "cannot send");
	if (recvmmsg(to, messages, count, 0, NULL) != count)
		errx(1, "a datagram was lost");
}

static uint64_t packets_a_second(int from, int to)
{
	uint64_t start = now_ns();

	for (int i = 0; i < BURSTS; i++)
		pass(from, to, BURST);
	return 1000000000ULL * BURSTS * BURST / (now_ns() - start);
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static uint64_t median_round_trip_ns(int from, int to)
{
	int took[TRIPS];

	for (int i = 0; i < TRIPS; i++) {
		uint64_t start;

		usleep(IDLE_US);
		start = now_ns();
		pass(from, to, 1);
		pass(to, from, 1);
		took[i] = now_ns() - start;
	}
	qsort(took, TRIPS, sizeof(*took), compare);
	return took[TRIPS / 2];
}

static void connect_to(int fd, int other)
{
	struct sockaddr_in address;
	socklen_t len = sizeof(address);

	if (getsockname(other, (struct sockaddr *)&address, &len) ||
	    connect(fd, (struct sockaddr *)&address, len))
		err(1, "cannot connect");
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	uint64_t (*measure)(int from, int to) = NULL;
	int from, to;

	if (argc == 5 && !strcmp(argv[1], "rate"))
		measure = packets_a_second;
	else if (argc == 5 && !strcmp(argv[1], "round-trip"))
		measure = median_round_trip_ns;
	if (!measure || inet_pton(AF_INET, argv[4], &address.sin_addr) != 1)
		errx(2, "usage: datagrams rate|round-trip FROM-NETNS TO-NETNS IPV4-ADDRESS");

	from = open_in(argv[2]);
	to = open_in(argv[3]);
	if (bind(to, (struct sockaddr *)&address, sizeof(address)))
		err(1, "cannot bind to %s", argv[4]);
	connect_to(from, to);
	connect_to(to, from);
	pass(from, to, 1);
	pass(to, from, 1);
	printf("%ju\n", (uintmax_t)measure(from, to));
	return 0;
}
