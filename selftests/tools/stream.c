// SPDX-License-Identifier: GPL-2.0
/* Send numbered, checksummed messages at a steady pace from one network
 * namespace to another, and report as JSON what arrived. Both ends are in this
 * process, so they share a clock.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "netns.h"

#define NS_PER_US	1000ULL
#define NS_PER_MS	1000000ULL
#define NS_PER_S	1000000000ULL
#define MAX_SIZE	65000
#define MAX_PIPES	64
/* How long to listen for duplicates once everything has arrived. */
#define LINGER_NS	(50 * NS_PER_MS)

struct message {
	uint64_t sum;		/* of all that follows */
	uint64_t sent_ns;
	uint32_t number;
	uint32_t size;
	uint8_t data[MAX_SIZE];
};

#define HEADER_SIZE	offsetof(struct message, data)

static struct {
	int type, protocol;
	uint32_t count, size, interval_us, at_percent, wait_ms, settle_ms, tos;
	bool fixed, unconnected, no_block, emulated;
	const char *also;
	unsigned int pipes;
	int pipe[MAX_PIPES];
	int reader[MAX_PIPES];	/* pidfd, or -1 */
	const char *text[MAX_PIPES];
} opt = {
	.type = SOCK_DGRAM,
	.count = 5000,
	.size = 1216,
	.interval_us = 200,
	.at_percent = 30,
	.wait_ms = 2000,
};

static struct {
	uint32_t sent, received, reordered, duplicated, corrupt, next, worst_number;
	uint64_t worst_ns, worst_lag_ns, worst_gap_ns, last_ns;
	struct addrinfo *to, *also;
	uint64_t *delay_ns;	/* by number; 0 until it arrives */
	atomic_ullong sender_done_ns;
} run;

static void usage(int status)
{
	fputs("usage: stream [OPTION...] FROM-NETNS TO-NETNS ADDRESS\n"
	      "  --tcp, --mptcp   instead of UDP\n"
	      "  --count N        messages (5000)\n"
	      "  --interval US    between messages (200)\n"
	      "  --size BYTES     of the largest message (1216)\n"
	      "  --fixed          all messages are that large\n"
	      "  --tos N          the TOS byte, or IPv6's traffic class (0)\n"
	      "  --unconnected    the socket is not connected, so its packets bring no hash\n"
	      "  --also ADDRESS   such a socket sends each message there too\n"
	      "  --no-block       a datagram that finds its socket full is lost\n"
	      "  --settle MS      pause between connecting and sending (0)\n"
	      "  --wait MS        give up after this much silence at the end (2000)\n"
	      "  --pipe FIFO --text TEXT [--reader PID]\n"
	      "                   write TEXT to FIFO in mid-stream; may be repeated\n"
	      "  --at PERCENT     when to write it (30)\n", status ? stderr : stdout);
	exit(status);
}

static uint64_t now_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * NS_PER_S + ts.tv_nsec;
}

static void sleep_until(uint64_t ns)
{
	struct timespec ts = { .tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &ts, NULL);
}

/* FNV-1a */
static uint64_t checksum(const struct message *msg)
{
	const uint8_t *byte = (const uint8_t *)msg;
	uint64_t sum = 0xcbf29ce484222325;

	for (size_t i = sizeof(msg->sum); i < msg->size; i++)
		sum = (sum ^ byte[i]) * 0x100000001b3;
	return sum;
}

static uint32_t size_of(uint32_t number)
{
	if (opt.fixed)
		return opt.size;
	return opt.size - number * 2654435761U % (opt.size - HEADER_SIZE + 1);
}

static void pull_triggers(void)
{
	for (unsigned int i = 0; i < opt.pipes; i++)
		if (write(opt.pipe[i], opt.text[i], strlen(opt.text[i])) < 0)
			err(1, "cannot trigger the fault");
}

/* Under plain emulation a tool can take longer than the rest of the stream. */
static void await_triggers(void)
{
	for (unsigned int i = 0; i < opt.pipes; i++) {
		struct pollfd pfd = { .fd = opt.reader[i], .events = POLLIN };

		close(opt.pipe[i]);
		if (pfd.fd >= 0)
			poll(&pfd, 1, -1);
	}
}

static bool send_message(int fd, const struct message *msg)
{
	int flags = opt.no_block ? MSG_DONTWAIT : 0;

	if (!opt.unconnected)
		return send(fd, msg, msg->size, flags) == (ssize_t)msg->size;
	if (run.also)
		sendto(fd, msg, msg->size, flags, run.also->ai_addr, run.also->ai_addrlen);
	return sendto(fd, msg, msg->size, flags, run.to->ai_addr, run.to->ai_addrlen) > 0;
}

static void *send_all(void *arg)
{
	uint32_t trigger = (uint64_t)opt.count * opt.at_percent / 100;
	uint64_t due = now_ns() + opt.settle_ms * NS_PER_MS;
	static struct message msg;
	int fd = *(int *)arg;

	for (uint32_t n = 0; n < opt.count; n++, due += opt.interval_us * NS_PER_US) {
		sleep_until(due);
		msg.number = n;
		msg.size = size_of(n);
		memset(msg.data, (uint8_t)n, msg.size - HEADER_SIZE);
		msg.sent_ns = now_ns();
		msg.sum = checksum(&msg);
		if (msg.sent_ns - due > run.worst_lag_ns)
			run.worst_lag_ns = msg.sent_ns - due;

		if (send_message(fd, &msg))
			run.sent++;
		else if (opt.type == SOCK_STREAM || (errno == EAGAIN && !opt.no_block))
			break;
		if (n == trigger)
			pull_triggers();
		if (opt.emulated && opt.pipes && n == trigger + (opt.count - trigger) / 2) {
			await_triggers();
			due = now_ns();
		}
	}
	run.sender_done_ns = now_ns();
	return NULL;
}

static void account(const struct message *msg, size_t size, uint64_t now)
{
	uint64_t delay;

	if (size < HEADER_SIZE || msg->size != size || msg->sum != checksum(msg) ||
	    msg->number >= opt.count) {
		run.corrupt++;
		return;
	}
	if (run.delay_ns[msg->number]) {
		run.duplicated++;
		return;
	}

	delay = now > msg->sent_ns ? now - msg->sent_ns : 1;
	run.delay_ns[msg->number] = delay;
	if (run.received++ && now - run.last_ns > run.worst_gap_ns)
		run.worst_gap_ns = now - run.last_ns;
	run.last_ns = now;
	if (delay > run.worst_ns) {
		run.worst_ns = delay;
		run.worst_number = msg->number;
	}
	if (msg->number < run.next)
		run.reordered++;
	else
		run.next = msg->number + 1;
}

static bool finished(uint64_t last_heard)
{
	uint64_t since = run.sender_done_ns;

	if (!since)
		return false;
	if (last_heard > since)
		since = last_heard;
	return now_ns() - since > (run.received == opt.count ? LINGER_NS : opt.wait_ms * NS_PER_MS);
}

static void receive_all(int fd)
{
	struct pollfd pfd = { .fd = fd, .events = POLLIN };
	bool bytes = opt.type == SOCK_STREAM;
	static struct message msg;
	uint64_t last_heard = 0;
	uint32_t taken = 0;
	size_t have = 0;

	for (;;) {
		size_t want = bytes ? size_of(taken) : sizeof(msg);
		ssize_t got;

		if (poll(&pfd, 1, (int)(10 + opt.interval_us / 2000)) < 1) {
			if (finished(last_heard))
				return;
			continue;
		}
		got = recv(fd, (char *)&msg + have, want - have, 0);
		if (got < 0 || (bytes && !got))
			return;
		last_heard = now_ns();
		have += got;
		if (bytes && have < want)
			continue;
		account(&msg, have, last_heard);
		have = 0;
		taken++;
	}
}

static int socket_in(const char *netns, int family)
{
	int fd;

	enter_netns(netns);
	fd = socket(family, opt.type, opt.protocol);
	if (fd < 0)
		err(1, "socket");
	return fd;
}

static struct addrinfo *parse_address(const char *address)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *ai;

	if (getaddrinfo(address, NULL, &hints, &ai))
		errx(1, "%s is not an IP address", address);
	return ai;
}

static void connect_ends(const char *from, const char *to, const char *address, int *tx, int *rx)
{
	struct timeval patience = { .tv_sec = 10 + opt.wait_ms / 1000 };
	struct addrinfo *ai = parse_address(address);
	struct sockaddr_in6 any = {};
	socklen_t len = sizeof(any);
	int one = 1, room = 64 << 20;

	*rx = socket_in(to, ai->ai_family);
	*tx = socket_in(from, ai->ai_family);

	/* The port is in the same place for both families. */
	any.sin6_family = ai->ai_family;
	if (bind(*rx, (struct sockaddr *)&any, ai->ai_addrlen) ||
	    getsockname(*rx, (struct sockaddr *)&any, &len))
		err(1, "bind");
	((struct sockaddr_in *)ai->ai_addr)->sin_port = any.sin6_port;
	run.to = ai;
	if (opt.also) {
		run.also = parse_address(opt.also);
		((struct sockaddr_in *)run.also->ai_addr)->sin_port = any.sin6_port;
	}
	if (opt.tos && (ai->ai_family == AF_INET ?
			setsockopt(*tx, SOL_IP, IP_TOS, &opt.tos, sizeof(opt.tos)) :
			setsockopt(*tx, SOL_IPV6, IPV6_TCLASS, &opt.tos, sizeof(opt.tos))))
		err(1, "cannot set the TOS");

	/* What a slow receiver drops would be taken for the network's loss. */
	if (opt.type == SOCK_DGRAM) {
		if (setsockopt(*rx, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)))
			err(1, "SO_RCVBUFFORCE");
	} else if (listen(*rx, 1) || setsockopt(*tx, IPPROTO_TCP, TCP_NODELAY, &one, sizeof(one))) {
		err(1, "cannot set up TCP");
	}
	if (setsockopt(*tx, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    (!opt.unconnected && connect(*tx, ai->ai_addr, ai->ai_addrlen)))
		err(1, "cannot connect to %s", address);
	if (opt.type == SOCK_STREAM) {
		*rx = accept(*rx, NULL, NULL);
		if (*rx < 0)
			err(1, "accept");
	}
}

static int descending(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x < y) - (x > y);
}

static void report(void)
{
	static const unsigned int permille[] = { 750, 900, 950, 980, 990, 995, 998, 999 };

	qsort(run.delay_ns, opt.count, sizeof(*run.delay_ns), descending);
	printf("{\"sent\": %u, \"received\": %u, \"lost\": %u, ",
	       run.sent, run.received, opt.count - run.received);
	printf("\"reordered\": %u, \"duplicated\": %u, \"corrupt\": %u, ",
	       run.reordered, run.duplicated, run.corrupt);
	printf("\"median_delay_us\": %llu, ", run.delay_ns[run.received / 2] / NS_PER_US);
	for (size_t i = 0; i < sizeof(permille) / sizeof(*permille); i++) {
		unsigned int p = permille[i];

		printf("\"p%u_delay_us\": %llu, ", p % 10 ? p : p / 10,
		       run.delay_ns[(uint64_t)run.received * (1000 - p) / 1000] / NS_PER_US);
	}
	printf("\"worst_delay_us\": %llu, ", run.worst_ns / NS_PER_US);
	printf("\"worst_gap_us\": %llu, ", run.worst_gap_ns / NS_PER_US);
	printf("\"worst_message\": %u, \"worst_send_lag_us\": %llu}\n",
	       run.worst_number, run.worst_lag_ns / NS_PER_US);
}

static uint32_t number(const char *name, unsigned long min, unsigned long max)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, 10);

	if (end == optarg || *end || value < min || value > max)
		errx(2, "--%s takes a number from %lu to %lu", name, min, max);
	return value;
}

/* Opening waits for the reader, so the tool is running before the stream is. */
static void add_pipe(const char *path)
{
	if (opt.pipes == MAX_PIPES)
		errx(2, "too many pipes");
	opt.text[opt.pipes] = "\n";
	opt.reader[opt.pipes] = -1;
	opt.pipe[opt.pipes] = open(path, O_WRONLY);
	if (opt.pipe[opt.pipes++] < 0)
		err(1, "%s", path);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "tcp", no_argument, NULL, 't' },
		{ "mptcp", no_argument, NULL, 'm' },
		{ "count", required_argument, NULL, 'c' },
		{ "interval", required_argument, NULL, 'i' },
		{ "size", required_argument, NULL, 's' },
		{ "fixed", no_argument, NULL, 'f' },
		{ "tos", required_argument, NULL, 'q' },
		{ "unconnected", no_argument, NULL, 'u' },
		{ "also", required_argument, NULL, 'A' },
		{ "no-block", no_argument, NULL, 'n' },
		{ "settle", required_argument, NULL, 'S' },
		{ "wait", required_argument, NULL, 'w' },
		{ "pipe", required_argument, NULL, 'p' },
		{ "text", required_argument, NULL, 'T' },
		{ "reader", required_argument, NULL, 'r' },
		{ "at", required_argument, NULL, 'a' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int c;

	while ((c = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (c) {
		case 'm':
			opt.protocol = IPPROTO_MPTCP;
			opt.type = SOCK_STREAM;
			break;
		case 't':
			opt.type = SOCK_STREAM;
			break;
		case 'c':
			opt.count = number("count", 1, 100000000);
			break;
		case 'i':
			opt.interval_us = number("interval", 0, 60000000);
			break;
		case 's':
			opt.size = number("size", HEADER_SIZE, MAX_SIZE);
			break;
		case 'f':
			opt.fixed = true;
			break;
		case 'q':
			opt.tos = number("tos", 0, 255);
			break;
		case 'A':
			opt.also = optarg;
			opt.unconnected = true;
			break;
		case 'u':
			opt.unconnected = true;
			break;
		case 'n':
			opt.no_block = true;
			break;
		case 'S':
			opt.settle_ms = number("settle", 0, 600000);
			break;
		case 'w':
			opt.wait_ms = number("wait", 1, 600000);
			break;
		case 'p':
			add_pipe(optarg);
			break;
		case 'T':
			if (!opt.pipes)
				errx(2, "--text follows a --pipe");
			opt.text[opt.pipes - 1] = optarg;
			break;
		case 'r':
			if (!opt.pipes)
				errx(2, "--reader follows a --pipe");
			opt.reader[opt.pipes - 1] = pidfd_open(number("reader", 1, INT_MAX), 0);
			break;
		case 'a':
			opt.at_percent = number("at", 0, 99);
			break;
		default:
			usage(c == 'h' ? 0 : 2);
		}
	}
	if (argc - optind != 3)
		usage(2);
	if ((opt.unconnected || opt.no_block) && opt.type != SOCK_DGRAM)
		errx(2, "--unconnected, --also and --no-block are for UDP");
}

int main(int argc, char **argv)
{
	struct sched_param priority = { .sched_priority = 10 };
	const char *clock = getenv("MPNIC_CLOCK");
	pthread_t sender;
	int tx, rx;

	parse_options(argc, argv);
	signal(SIGPIPE, SIG_IGN);
	run.delay_ns = calloc(opt.count, sizeof(*run.delay_ns));
	if (!run.delay_ns)
		err(1, "calloc");
	connect_ends(argv[optind], argv[optind + 1], argv[optind + 2], &tx, &rx);

	/* The tool that makes the fault must not delay either end. A plainly emulated
	 * CPU cannot keep the pace, though, and there priority would starve that tool.
	 */
	opt.emulated = clock && !strcmp(clock, "emulated");
	if (!opt.emulated)
		sched_setscheduler(0, SCHED_FIFO, &priority);

	errno = pthread_create(&sender, NULL, send_all, &tx);
	if (errno)
		err(1, "pthread_create");
	receive_all(rx);
	pthread_join(sender, NULL);
	report();
	return 0;
}
