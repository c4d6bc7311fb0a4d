// SPDX-License-Identifier: GPL-2.0
/* Speak the wire format to one lab host from another that has no device: as
 * many peers at once, or as one that sends bad packets. It knows link-local
 * addresses only, so nothing that it sends can be routed.
 */
#include <endian.h>
#include <err.h>
#include <getopt.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <netinet/in.h>
#include <arpa/inet.h>
#include <poll.h>
#include <sodium.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define __packed __attribute__((packed))
#include "kernel/wire.h"

#define MAX_PEERS	65536
/* Handshakes under way at once; on a slow kernel more would be pinged faster than we answer. */
#define BATCH		8
#define RETRY_MS	200
#define MAX_RETRIES	150
#define STALE_NS	500000000
#define BURST		8
#define EXTENSION	24
#define MTU		(9000 - MPNIC_OVERHEAD)

struct packet {
	struct mpnic_header header;
	union {
		struct mpnic_wire_proof proof;
		struct mpnic_wire_hello hello;
		struct mpnic_wire_probe probe;
		struct mpnic_wire_ack ack;
		uint8_t bytes[9000];
	};
	size_t len;		/* of what follows the header */
};

static struct {
	uint8_t key[MPNIC_KEY_LEN];
	uint32_t fabric_id, count, cells;
	const char *kind;
	const struct ether_addr *node;
	bool future;
	struct sockaddr_in6 host;
	unsigned int planes, port[MPNIC_MAX_PLANES];
	struct mpnic_wire_addresses own[MPNIC_MAX_PLANES];
} opt = {
	.count = 1,
	.host.sin6_family = AF_INET6,
};

static int sock;
/* Peer N asks to be sent the session id first_id + N, and its cookie is N. */
static uint32_t boot, first_id, peers, peers_up;
static __be32 host_id[MAX_PEERS];

static uint64_t now_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000ULL + ts.tv_nsec;
}

static __be32 stamp(void)
{
	return htonl(now_ns() >> MPNIC_TICK_SHIFT);
}

static void put_node(uint8_t *node, uint32_t peer)
{
	memcpy(node, (uint8_t []){ 0x02, 'f', 'o', 0, peer >> 8, peer }, MPNIC_NODE_LEN);
	if (opt.node)
		memcpy(node, opt.node, MPNIC_NODE_LEN);
}

static void begin(struct packet *p, enum mpnic_type type, uint32_t peer, size_t len)
{
	bool frame = type == MPNIC_TYPE_CELL || type == MPNIC_TYPE_FLOOD;

	memset(p->bytes, 0, len);
	p->len = len;
	p->header = (struct mpnic_header) {
		.geneve = htons(frame ? MPNIC_GENEVE_FRAME : MPNIC_GENEVE_CONTROL),
		.protocol = htons(frame ? ETH_P_TEB : ETH_P_802_EX1),
		.vni = htonl(opt.fabric_id << 8),
		.option_class = htons(MPNIC_OPTION_CLASS),
		.type = type,
		.option_words = MPNIC_OPTION_WORDS,
		.version_flags = MPNIC_WIRE_VERSION << 4,
	};
	if (type >= MPNIC_TYPE_FLOOD) {
		put_node(p->header.tagged.node, peer);
		p->header.tagged.boot = htonl(boot);
	} else {
		p->header.session.id = host_id[peer];
		p->header.session.stamp = stamp();
	}
}

static __le64 siphash(const void *data, size_t len)
{
	__le64 hash;

	crypto_shorthash((uint8_t *)&hash, data, len, opt.key);
	return hash;
}

/* Uses all that the format leaves to later versions. */
static void extend(struct packet *p)
{
	p->header.version_flags |= 0xf & ~(MPNIC_FLAG_ACK_NOW | MPNIC_FLAG_REPAIR);
	if (p->header.type == MPNIC_TYPE_HELLO || p->header.type == MPNIC_TYPE_WELCOME)
		p->hello.features = UINT32_MAX;
	memset(p->bytes + p->len, 0xff, EXTENSION);
	p->len += EXTENSION;
}

static void sign(struct packet *p)
{
	if (opt.future)
		extend(p);
	if (p->header.type < MPNIC_TYPE_FLOOD)
		return;
	p->header.tagged.tag = siphash(p->bytes, p->len);
	p->header.tagged.tag = siphash(&p->header, sizeof(p->header));
}

static void send_bytes(const struct packet *p, size_t len, const struct sockaddr_in6 *to)
{
	if (sendto(sock, p, len, 0, (const struct sockaddr *)to, sizeof(*to)) < 0)
		warn("cannot send");
}

static void send_packet(struct packet *p, unsigned int plane, const struct sockaddr_in6 *to)
{
	p->header.plane = plane;
	sign(p);
	send_bytes(p, sizeof(p->header) + p->len, to);
}

static void make_proof(struct packet *p, enum mpnic_type type, uint32_t peer, __le64 echo)
{
	begin(p, type, peer, sizeof(p->proof));
	p->proof = (struct mpnic_wire_proof) { .cookie = htole64(peer), .echo = echo };
}

static void make_hello(struct packet *p, enum mpnic_type type, uint32_t peer, __le64 echo)
{
	size_t addresses = opt.planes * sizeof(*opt.own);

	begin(p, type, peer, sizeof(p->hello) + addresses);
	p->proof = (struct mpnic_wire_proof) { .cookie = htole64(peer), .echo = echo };
	p->hello.session = htonl(first_id + peer);
	p->hello.planes = htonl((1ULL << opt.planes) - 1);
	p->hello.mtu = htons(MTU);
	put_node(p->hello.mac, peer);
	memcpy(p->bytes + sizeof(p->hello), opt.own, addresses);
	p->hello.name_len = snprintf((char *)p->bytes + p->len, MPNIC_NAME_LEN, "forge%u", peer);
	p->len += p->hello.name_len;
}

static void take_hello(const struct packet *in, uint32_t peer)
{
	peers_up += !host_id[peer];
	host_id[peer] = in->hello.session;
}

static bool make_answer(const struct packet *in, struct packet *out)
{
	uint32_t peer = le64toh(in->proof.echo);
	static uint32_t turn;

	if (in->header.type == MPNIC_TYPE_PING)
		peer = ntohl(in->header.session.id) - first_id;
	if (peer >= peers)
		return false;

	switch (in->header.type) {
	case MPNIC_TYPE_KNOCK:
		/* The peers share their addresses, so they take knocks in turn. */
		make_proof(out, MPNIC_TYPE_CHALLENGE, turn++ % peers, in->proof.cookie);
		return true;
	case MPNIC_TYPE_CHALLENGE:
		make_hello(out, MPNIC_TYPE_HELLO, peer, in->proof.cookie);
		return true;
	case MPNIC_TYPE_HELLO:
		take_hello(in, peer);
		make_hello(out, MPNIC_TYPE_WELCOME, peer, in->proof.cookie);
		return true;
	case MPNIC_TYPE_WELCOME:
		take_hello(in, peer);
		return false;
	case MPNIC_TYPE_PING:
		/* Answering a backlog in full would keep every answer late. The clock is shared. */
		if (ntohl(stamp()) - ntohl(in->probe.stamp) > STALE_NS >> MPNIC_TICK_SHIFT)
			return false;
		begin(out, MPNIC_TYPE_PONG, peer, sizeof(out->probe));
		out->probe = in->probe;
		out->probe.view = (struct mpnic_wire_view) {
			.carrier = htonl((1ULL << opt.planes) - 1),
		};
		out->probe.arrival = stamp();
		return host_id[peer];
	default:
		return false;
	}
}

/* Answers one packet; false if none came in time. */
static bool serve(int timeout_ms)
{
	struct pollfd pfd = { .fd = sock, .events = POLLIN };
	struct sockaddr_in6 from = {};
	socklen_t len = sizeof(from);
	static struct packet in, out;
	ssize_t got;

	if (poll(&pfd, 1, timeout_ms) < 1)
		return false;
	got = recvfrom(sock, &in, sizeof(in.header) + sizeof(in.bytes), 0,
		       (struct sockaddr *)&from, &len);
	if (got < (ssize_t)(sizeof(in.header) + sizeof(in.proof)))
		return true;
	from.sin6_port = opt.host.sin6_port;
	for (unsigned int plane = 0; plane < opt.planes; plane++)
		if (from.sin6_scope_id == opt.port[plane] && make_answer(&in, &out))
			send_packet(&out, plane, &from);
	return true;
}

static void connect_peers(uint32_t count)
{
	static struct packet knock;

	peers = count;
	for (uint32_t first = 0; first < peers; first += BATCH) {
		uint32_t end = first + BATCH < peers ? first + BATCH : peers;

		for (int tries = 0; peers_up < end; tries++) {
			if (tries == MAX_RETRIES)
				errx(1, "only %u of %u peers were welcomed", peers_up, peers);
			for (uint32_t peer = first; peer < end; peer++) {
				if (host_id[peer])
					continue;
				make_proof(&knock, MPNIC_TYPE_KNOCK, peer, 0);
				send_packet(&knock, 0, &opt.host);
			}
			while (peers_up < end && serve(RETRY_MS))
				;
		}
		/* Behind a backlog, the next batch's pings would be answered too late. */
		while (serve(0))
			;
	}
}

/* A broadcast frame of an experimental EtherType, @ahead of the lane's start. */
static void make_cell(struct packet *p, uint32_t peer, uint32_t ahead)
{
	struct ethhdr *eth = (struct ethhdr *)p->bytes;
	uint32_t id = first_id + peer;

	begin(p, MPNIC_TYPE_CELL, peer, ETH_ZLEN);
	p->header.session.segs = 1;
	p->header.session.number = htonl(ntohl(host_id[peer]) + (id >> 16 | id << 16) + ahead);
	memset(eth->h_dest, 0xff, ETH_ALEN);
	put_node(eth->h_source, peer);
	eth->h_proto = htons(ETH_P_802_EX1);
}

/* Each peer in turn sends a burst. Returns the nanoseconds that a cell took. */
static uint64_t send_cells(uint32_t count)
{
	uint64_t start = now_ns();
	static struct packet p;
	static uint32_t sent;

	for (uint32_t end = sent + count; sent < end; sent++) {
		uint32_t burst = sent / BURST;

		make_cell(&p, burst % peers, burst / peers * BURST + sent % BURST);
		send_packet(&p, 0, &opt.host);
		while (sent % BURST == BURST - 1 && serve(0))
			;
	}
	return (now_ns() - start) / (count ?: 1);
}

/* Random bytes, the same in each run, behind a header that passes. */
static void make_noise(struct packet *p, uint32_t n)
{
	static const enum mpnic_type types[] = {
		MPNIC_TYPE_CELL, MPNIC_TYPE_ACK, MPNIC_TYPE_PING, MPNIC_TYPE_PONG,
		MPNIC_TYPE_KNOCK, MPNIC_TYPE_HELLO, MPNIC_TYPE_RESET,
	};
	uint8_t seed[randombytes_SEEDBYTES] = { n, n >> 8, n >> 16 };

	begin(p, types[n % (sizeof(types) / sizeof(*types))], 0, n % 199);
	randombytes_buf_deterministic(p->bytes, p->len, seed);
}

static bool is(const char *kind)
{
	return !strcmp(opt.kind, kind);
}

static bool make_in_session(struct packet *p, uint32_t n)
{
	make_cell(p, 0, n);
	/* Else a cell that another overtakes between CPUs would be skipped. */
	p->header.session.behind = htons(n % BURST);
	if (is("short-frame")) {
		p->len = ETH_HLEN - 1;
	} else if (is("unknown-session")) {
		p->header.session.id = ~host_id[0];
	} else if (is("far-number")) {
		make_cell(p, 0, 1U << 30);
	} else if (is("no-segments")) {
		p->header.session.segs = 0;
	} else if (is("gso-without-tcp")) {
		p->header.session.mss = htons(1000);
	} else if (is("other-address")) {
		p->header.plane = 1;
	} else if (is("short-ping")) {
		begin(p, MPNIC_TYPE_PING, 0, sizeof(p->probe) - 1);
	} else if (is("cut-ack")) {
		begin(p, MPNIC_TYPE_ACK, 0, sizeof(p->ack));
		p->ack.ranges = MPNIC_ACK_MAX_RANGES;
	} else if (is("ack")) {
		begin(p, MPNIC_TYPE_ACK, 0, sizeof(p->ack));
		p->ack.view.carrier = htonl((1ULL << opt.planes) - 1);
	} else if (is("noise")) {
		make_noise(p, n);
	} else {
		return is("cell");
	}
	return true;
}

static bool make_sessionless(struct packet *p)
{
	make_proof(p, MPNIC_TYPE_KNOCK, 0, 0);
	if (is("short-knock")) {
		p->len--;
	} else if (is("geneve-flags")) {
		p->header.geneve ^= htons(0x4000);
	} else if (is("option-class")) {
		p->header.option_class = htons(0x0102);
	} else if (is("option-length")) {
		p->header.option_words++;
	} else if (is("type")) {
		p->header.type = MPNIC_TYPE_RESET + 1;
	} else if (is("plane")) {
		p->header.plane = MPNIC_MAX_PLANES;
	} else if (is("version")) {
		p->header.version_flags += 1 << 4;
	} else if (is("unproven-hello")) {
		make_hello(p, MPNIC_TYPE_HELLO, 0, 0);
	} else if (is("cut-hello")) {
		make_hello(p, MPNIC_TYPE_HELLO, 0, 0);
		p->len--;
	} else if (is("stray-reset")) {
		begin(p, MPNIC_TYPE_RESET, 0, 0);
		p->header.tagged.number = htonl(first_id);
	} else if (is("broadcast")) {
		begin(p, MPNIC_TYPE_FLOOD, 0, ETH_ZLEN);
		memset(p->bytes, 0xff, ETH_ALEN);
		put_node(p->bytes + ETH_ALEN, 0);
	} else {
		return is("knock") || is("altered") || is("short-header") || is("empty");
	}
	return true;
}

static void send_kind(void)
{
	static struct packet p;

	for (uint32_t n = 0; n < opt.count; n++) {
		size_t len;

		if (!make_sessionless(&p)) {
			if (!make_in_session(&p, n))
				errx(2, "there is no packet called %s", opt.kind);
			if (!peers_up) {
				connect_peers(1);
				make_in_session(&p, n);
			}
		}
		sign(&p);
		len = sizeof(p.header) + p.len;
		if (is("altered"))
			p.bytes[0] ^= 1;
		else if (is("short-header"))
			len = sizeof(p.header) - 1;
		else if (is("empty"))
			len = 0;
		send_bytes(&p, len, &opt.host);
	}
}

static void show_usage(int status)
{
	fputs("usage: forge [OPTION...] ADDRESS PORT...\n"
	      "ADDRESS is the link-local address of the host's port on the first plane.\n"
	      "Without --send, pose as N peers: print \"ready\" once all have a session,\n"
	      "then answer pings until killed.\n"
	      "  --count N       peers, or packets (1)\n"
	      "  --cells N       once ready, send N cells, eight from each peer in turn, and print\n"
	      "                  the time that each took\n"
	      "  --fabric-id N   (0)\n"
	      "  --future        add unknown flags, feature bits and trailing bytes\n"
	      "  --node MAC      claim this identity and MAC\n"
	      "  --key HEX       32 digits (the empty key)\n"
	      "  --send KIND     good: knock broadcast cell ack\n"
	      "                  bad: empty short-header short-knock short-frame short-ping\n"
	      "                  geneve-flags option-class option-length type plane version\n"
	      "                  altered cut-hello unproven-hello stray-reset unknown-session\n"
	      "                  other-address far-number no-segments gso-without-tcp cut-ack\n"
	      "                  noise\n", status ? stderr : stdout);
	exit(status);
}

static uint32_t parse_number(const char *name, unsigned long min, unsigned long max)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, 10);

	if (end == optarg || *end || value < min || value > max)
		errx(2, "--%s takes a number from %lu to %lu", name, min, max);
	return value;
}

static void add_port(const struct ifaddrs *list, const char *name)
{
	for (; list; list = list->ifa_next) {
		const struct sockaddr_in6 *sin6 = (const void *)list->ifa_addr;

		if (!sin6 || sin6->sin6_family != AF_INET6 || strcmp(list->ifa_name, name) ||
		    !IN6_IS_ADDR_LINKLOCAL(&sin6->sin6_addr))
			continue;
		memcpy(opt.own[opt.planes].link_local, &sin6->sin6_addr.s6_addr[8],
		       sizeof(opt.own->link_local));
		opt.port[opt.planes++] = sin6->sin6_scope_id;
		return;
	}
	errx(2, "%s has no link-local address", name);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "count", required_argument, NULL, 'c' },
		{ "cells", required_argument, NULL, 'C' },
		{ "fabric-id", required_argument, NULL, 'f' },
		{ "future", no_argument, NULL, 'F' },
		{ "node", required_argument, NULL, 'n' },
		{ "key", required_argument, NULL, 'k' },
		{ "send", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct ifaddrs *addresses;
	size_t len;
	int c;

	while ((c = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (c) {
		case 'c':
			opt.count = parse_number("count", 1, MAX_PEERS);
			break;
		case 'C':
			opt.cells = parse_number("cells", 1, INT32_MAX);
			break;
		case 'f':
			opt.fabric_id = parse_number("fabric-id", 0, MPNIC_MAX_FABRIC_ID);
			break;
		case 'F':
			opt.future = true;
			break;
		case 'n':
			opt.node = ether_aton(optarg);
			if (!opt.node)
				errx(2, "--node takes a MAC address");
			break;
		case 'k':
			if (sodium_hex2bin(opt.key, sizeof(opt.key), optarg, strlen(optarg), NULL,
					   &len, NULL) || len != sizeof(opt.key))
				errx(2, "--key takes 32 hexadecimal digits");
			break;
		case 's':
			opt.kind = optarg;
			break;
		default:
			show_usage(c == 'h' ? 0 : 2);
		}
	}
	if (argc - optind < 2 || argc - optind - 1 > MPNIC_MAX_PLANES)
		show_usage(2);
	if (inet_pton(AF_INET6, argv[optind], &opt.host.sin6_addr) != 1 ||
	    !IN6_IS_ADDR_LINKLOCAL(&opt.host.sin6_addr))
		errx(2, "%s is not a link-local IPv6 address", argv[optind]);
	if (getifaddrs(&addresses))
		err(1, "getifaddrs");
	while (++optind < argc)
		add_port(addresses, argv[optind]);
	freeifaddrs(addresses);
	opt.host.sin6_port = htons(MPNIC_DEFAULT_UDP_PORT);
	opt.host.sin6_scope_id = opt.port[0];
}

int main(int argc, char **argv)
{
	struct sockaddr_in6 any = {
		.sin6_family = AF_INET6,
		.sin6_port = htons(MPNIC_DEFAULT_UDP_PORT),
	};
	int room = 64 << 20;
	uint64_t start;

	if (sodium_init() < 0)
		errx(1, "cannot start libsodium");
	parse_options(argc, argv);
	boot = randombytes_random();
	first_id = 1 + randombytes_uniform(UINT32_MAX - MAX_PEERS);

	sock = socket(AF_INET6, SOCK_DGRAM, 0);
	if (sock < 0 || setsockopt(sock, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)) ||
	    bind(sock, (struct sockaddr *)&any, sizeof(any)))
		err(1, "cannot open UDP port %d", MPNIC_DEFAULT_UDP_PORT);

	if (opt.kind) {
		send_kind();
		return 0;
	}
	setlinebuf(stdout);
	start = now_ns();
	connect_peers(opt.count);
	printf("ready after %ju ns\n", (uintmax_t)(now_ns() - start));
	if (opt.cells) {
		/* The host is still proving the last peers' paths. */
		while (serve(RETRY_MS))
			;
		printf("a cell took %ju ns\n", (uintmax_t)send_cells(opt.cells));
	}
	for (;;)
		serve(-1);
}
