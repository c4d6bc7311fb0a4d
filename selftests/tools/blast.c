// SPDX-License-Identifier: GPL-2.0
/* Send numbered UDP datagrams in bulk from one network namespace to another, and
 * report as JSON what arrived. Unlike stream it never reads the payload, so it
 * leaves the CPU to the kernel.
 */
#include <errno.h>
#include <getopt.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "netns.h"

#define NS_PER_MS	1000000ULL
#define NS_PER_S	1000000000ULL
#define MAX_BYTES	65000
#define MAX_SOCKETS	256
/* How long to listen for duplicates once everything has arrived. */
#define LINGER_NS	(50 * NS_PER_MS)

struct header {
	uint32_t socket, number;
};

static struct sender {
	pthread_t thread;
	int fd;
	uint32_t next;		/* at the receiver, like seen */
	bool *seen;
} senders[MAX_SOCKETS];

static struct {
	uint32_t sockets, count, size, segments, mbit, buffer, wait_ms;
	bool gro;
	const char *device;
} opt = { .sockets = 1, .count = 1000, .size = 8000, .segments = 1, .wait_ms = 2000 };

static struct {
	atomic_uint sent, senders_done;
	uint32_t received, reordered, duplicated, corrupt, merged;
	uint64_t start_ns, last_ns;
} run;

static void usage(int status)
{
	fputs("usage: blast [OPTION...] FROM-NETNS TO-NETNS ADDRESS\n"
	      "  --sockets N      senders, each with a thread (1)\n"
	      "  --count N        calls to send, per socket (1000)\n"
	      "  --size BYTES     of a datagram (8000)\n"
	      "  --segments N     datagrams per call, by UDP_SEGMENT (1)\n"
	      "  --gro            receive with UDP_GRO\n"
	      "  --rate MBIT      of all sockets together; no limit by default\n"
	      "  --buffer BYTES   SO_SNDBUF of each socket\n"
	      "  --device NAME    on which ADDRESS is a multicast group\n"
	      "  --wait MS        give up after this much silence at the end (2000)\n",
	      status ? stderr : stdout);
	exit(status);
}

static uint64_t now_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * NS_PER_S + ts.tv_nsec;
}

static void *send_all(void *arg)
{
	size_t bytes = (size_t)opt.size * opt.segments;
	uint64_t step = opt.mbit ? 8000ULL * bytes * opt.sockets / opt.mbit : 0;
	struct sender *sender = arg;
	struct header header = { .socket = sender - senders };
	char data[MAX_BYTES] = {};

	for (uint32_t call = 0; call < opt.count; call++) {
		uint64_t due = run.start_ns + call * step;
		struct timespec ts = { .tv_sec = due / NS_PER_S, .tv_nsec = due % NS_PER_S };

		if (step)
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &ts, NULL);
		for (size_t at = 0; at < bytes; at += opt.size, header.number++)
			memcpy(data + at, &header, sizeof(header));
		if (send(sender->fd, data, bytes, 0) < 0)
			err(1, "cannot send");
		run.sent += opt.segments;
	}
	run.senders_done++;
	return NULL;
}

static void account(const char *data)
{
	struct sender *sender;
	struct header header;

	memcpy(&header, data, sizeof(header));
	if (header.socket >= opt.sockets || header.number >= opt.count * opt.segments) {
		run.corrupt++;
		return;
	}
	sender = &senders[header.socket];
	if (sender->seen[header.number]) {
		run.duplicated++;
		return;
	}
	sender->seen[header.number] = true;
	run.received++;
	if (header.number < sender->next)
		run.reordered++;
	else
		sender->next = header.number + 1;
}

static void receive_all(int fd)
{
	struct pollfd pfd = { .fd = fd, .events = POLLIN };
	static char data[1 << 16];
	uint64_t busy_ns = now_ns();

	for (;;) {
		ssize_t got = recv(fd, data, sizeof(data), MSG_DONTWAIT);

		if (got < 0) {
			if (run.senders_done < opt.sockets)
				busy_ns = now_ns();
			if (!poll(&pfd, 1, 10) && run.senders_done == opt.sockets &&
			    now_ns() - busy_ns >
			    (run.received == run.sent ? LINGER_NS : opt.wait_ms * NS_PER_MS))
				return;
			continue;
		}
		busy_ns = now_ns();
		run.last_ns = busy_ns;
		if (!got || got % opt.size) {
			run.corrupt++;
			continue;
		}
		run.merged += got > opt.size;
		for (ssize_t at = 0; at < got; at += opt.size)
			account(data + at);
	}
}

static void set_option(int fd, int level, int name, int value)
{
	if (setsockopt(fd, level, name, &value, sizeof(value)))
		err(1, "cannot set socket option %d of level %d", name, level);
}

static int open_socket(int family)
{
	int fd = socket(family, SOCK_DGRAM, 0);

	if (fd < 0)
		err(1, "socket");
	if (opt.device &&
	    setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, opt.device, strlen(opt.device)))
		err(1, "%s", opt.device);
	return fd;
}

/* Also gives @to the port that was chosen. */
static int open_receiver(struct addrinfo *to)
{
	struct sockaddr_in6 any = { .sin6_family = to->ai_family };
	int fd = open_socket(to->ai_family);
	socklen_t len = sizeof(any);

	if (bind(fd, (struct sockaddr *)&any, to->ai_addrlen) ||
	    getsockname(fd, (struct sockaddr *)&any, &len))
		err(1, "bind");
	/* The port is in the same place for both families. */
	((struct sockaddr_in *)to->ai_addr)->sin_port = any.sin6_port;
	/* What a slow receiver drops would be taken for the network's loss. */
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, 128 << 20);
	set_option(fd, SOL_UDP, UDP_GRO, opt.gro);
	if (opt.device) {
		struct group_req group = { .gr_interface = if_nametoindex(opt.device) };

		memcpy(&group.gr_group, to->ai_addr, to->ai_addrlen);
		if (setsockopt(fd, to->ai_family == AF_INET ? SOL_IP : SOL_IPV6, MCAST_JOIN_GROUP,
			       &group, sizeof(group)))
			err(1, "cannot join the group");
	}
	return fd;
}

static void open_sender(struct sender *sender, const struct addrinfo *to)
{
	sender->fd = open_socket(to->ai_family);
	set_option(sender->fd, SOL_SOCKET, SO_BROADCAST, 1);
	if (opt.buffer)
		set_option(sender->fd, SOL_SOCKET, SO_SNDBUFFORCE, (int)opt.buffer);
	if (opt.segments > 1)
		set_option(sender->fd, SOL_UDP, UDP_SEGMENT, (int)opt.size);
	if (connect(sender->fd, to->ai_addr, to->ai_addrlen))
		err(1, "cannot connect");
	sender->seen = calloc(opt.count, opt.segments);
	if (!sender->seen)
		err(1, "calloc");
}

static void report(void)
{
	uint64_t us = run.received ? (run.last_ns - run.start_ns) / 1000 : 0;

	printf("{\"sent\": %u, \"received\": %u, \"lost\": %u, ",
	       run.sent, run.received, run.sent - run.received);
	printf("\"reordered\": %u, \"duplicated\": %u, \"corrupt\": %u, ",
	       run.reordered, run.duplicated, run.corrupt);
	printf("\"merged\": %u, \"kbits\": %llu}\n",
	       run.merged, 8000ULL * run.received * opt.size / (us + 1));
}

static void parse_options(int argc, char **argv)
{
	enum { SOCKETS, COUNT, SIZE, SEGMENTS, RATE, BUFFER, WAIT, GRO, DEVICE };
	static const struct option options[] = {
		{ "sockets", required_argument, NULL, SOCKETS },
		{ "count", required_argument, NULL, COUNT },
		{ "size", required_argument, NULL, SIZE },
		{ "segments", required_argument, NULL, SEGMENTS },
		{ "rate", required_argument, NULL, RATE },
		{ "buffer", required_argument, NULL, BUFFER },
		{ "wait", required_argument, NULL, WAIT },
		{ "gro", no_argument, NULL, GRO },
		{ "device", required_argument, NULL, DEVICE },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	static const struct {
		uint32_t *value;
		unsigned long min, max;
	} numbers[] = {
		[SOCKETS] = { &opt.sockets, 1, MAX_SOCKETS },
		[COUNT] = { &opt.count, 1, 10000000 },
		[SIZE] = { &opt.size, sizeof(struct header), MAX_BYTES },
		[SEGMENTS] = { &opt.segments, 1, 64 },
		[RATE] = { &opt.mbit, 1, 1000000 },
		[BUFFER] = { &opt.buffer, 1, 1 << 30 },
		[WAIT] = { &opt.wait_ms, 1, 600000 },
	};
	int c;

	while ((c = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (c == GRO) {
			opt.gro = true;
		} else if (c == DEVICE) {
			opt.device = optarg;
		} else if (c <= WAIT) {
			char *end;
			unsigned long value = strtoul(optarg, &end, 10);

			if (*end || value < numbers[c].min || value > numbers[c].max)
				errx(2, "--%s takes a number from %lu to %lu",
				     options[c].name, numbers[c].min, numbers[c].max);
			*numbers[c].value = value;
		} else {
			usage(c == 'h' ? 0 : 2);
		}
	}
	if (argc - optind != 3)
		usage(2);
	if (opt.size * opt.segments > MAX_BYTES)
		errx(2, "a call sends at most %d bytes", MAX_BYTES);
}

int main(int argc, char **argv)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *to;
	int rx;

	parse_options(argc, argv);
	if (getaddrinfo(argv[optind + 2], NULL, &hints, &to))
		errx(2, "%s is not an IP address", argv[optind + 2]);
	enter_netns(argv[optind + 1]);
	rx = open_receiver(to);
	enter_netns(argv[optind]);
	for (uint32_t i = 0; i < opt.sockets; i++)
		open_sender(&senders[i], to);
	freeaddrinfo(to);

	run.start_ns = now_ns();
	for (uint32_t i = 0; i < opt.sockets; i++) {
		errno = pthread_create(&senders[i].thread, NULL, send_all, &senders[i]);
		if (errno)
			err(1, "pthread_create");
	}
	receive_all(rx);
	report();
	return 0;
}
