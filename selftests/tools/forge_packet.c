// SPDX-License-Identifier: GPL-2.0
/* Makes, signs and sends forge's packets. */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "forge.h"

#define EXTENSION	24
#define UNKNOWN_FLAG	0x08
#define MTU		(9000 - MPNIC_OVERHEAD)
#define GIVE_UP_MS	2000
#define CREDIT		(1 << 20)
/* Of serials in question, and of the wait for a hole and for an ack: 256, 0.8 ms. */
#define SPAN_ORDER	8
#define WAITS		0x44

static uint32_t boot;
static int sock;

void open_socket(void)
{
	struct sockaddr_in6 any = {
		.sin6_family = AF_INET6,
		.sin6_port = htons(MPNIC_DEFAULT_UDP_PORT),
	};
	int room = 64 << 20;

	boot = randombytes_random();
	sock = socket(AF_INET6, SOCK_DGRAM, 0);
	if (sock < 0 || setsockopt(sock, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)) ||
	    bind(sock, (struct sockaddr *)&any, sizeof(any)))
		err(1, "cannot open UDP port %d", MPNIC_DEFAULT_UDP_PORT);
}

uint64_t now_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000ULL + ts.tv_nsec;
}

__be32 stamp(void)
{
	return htonl(now_ns() >> MPNIC_TICK_SHIFT);
}

void put_node(uint8_t *node, uint32_t peer)
{
	memcpy(node, (uint8_t []){ 0x02, 'f', 'o', 0, peer >> 8, peer }, MPNIC_NODE_LEN);
	if (opt.node)
		memcpy(node, opt.node, MPNIC_NODE_LEN);
}

void begin(struct packet *p, enum mpnic_type type, uint32_t peer, size_t len)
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
		p->header.control.id = peers[peer].tx.id;
		p->header.control.stamp = stamp();
	}
}

void make_proof(struct packet *p, enum mpnic_type type, uint32_t peer, __le64 echo)
{
	begin(p, type, peer, sizeof(p->proof));
	p->proof = (struct mpnic_wire_proof) { .cookie = htole64(peer), .echo = echo };
}

void make_hello(struct packet *p, enum mpnic_type type, uint32_t peer, __le64 echo)
{
	size_t addresses = opt.planes * sizeof(*opt.own);

	begin(p, type, peer, sizeof(p->hello) + addresses);
	p->proof = (struct mpnic_wire_proof) { .cookie = htole64(peer), .echo = echo };
	p->hello.nonce = peers[peer].nonce;
	p->hello.planes = htonl((1ULL << opt.planes) - 1);
	p->hello.mtu = htons(MTU);
	p->hello.give_up_ms = htons(GIVE_UP_MS);
	put_node(p->hello.mac, peer);
	memcpy(p->bytes + sizeof(p->hello), opt.own, addresses);
	p->hello.name_len = snprintf((char *)p->bytes + p->len, MPNIC_NAME_LEN, "forge%u", peer);
	p->len += p->hello.name_len;
}

/* A broadcast frame of an experimental EtherType, @ahead of the first lane's start. */
void make_cell(struct packet *p, uint32_t peer, uint32_t ahead)
{
	struct ethhdr *eth = (struct ethhdr *)p->bytes;

	begin(p, MPNIC_TYPE_CELL, peer, ETH_ZLEN);
	p->header.cell = (struct mpnic_wire_cell) {
		.channel_segs = htons(1),
		.id = peers[peer].tx.id,
		.number = htonl(peers[peer].tx.first_number + ahead),
		.serial = htonl(ahead),
		/* Else a cell that another overtakes between CPUs would be skipped. */
		.behind = htons(ahead < 1U << SPAN_ORDER ? ahead : 1U << SPAN_ORDER),
		.lane_span = SPAN_ORDER,
		.waits = WAITS,
	};
	memset(eth->h_dest, 0xff, ETH_ALEN);
	put_node(eth->h_source, peer);
	eth->h_proto = htons(ETH_P_802_EX1);
}

/* Owns to a cell, piece or poll and to all before it on its plane, which takes no state. */
void make_ack(struct packet *p, uint32_t peer, const struct mpnic_header *of)
{
	struct mpnic_wire_echo *echo = (void *)(p->bytes + sizeof(p->ack));
	uint16_t segs_mask = (1 << MPNIC_CHANNEL_SHIFT) - 1;
	uint16_t word = ntohs(of->cell.channel_segs);

	begin(p, MPNIC_TYPE_ACK, peer, sizeof(p->ack) + sizeof(*echo) + sizeof(*echo->ranges));
	p->header.control.channel_span = htons(word & ~segs_mask);
	p->ack.view.carrier = htonl((1ULL << opt.planes) - 1);
	p->ack.planes = htonl(1U << of->plane);
	p->ack.credit = htonl(CREDIT);
	echo->top = htonl(ntohl(of->cell.serial) +
			  (of->type == MPNIC_TYPE_POLL ? 1 : word & segs_mask));
	echo->arrival = p->header.control.stamp;
	echo->count = 1;
	echo->ranges[0].back = htons(MPNIC_LANE_SPAN);
	echo->ranges[0].count = htons(MPNIC_LANE_SPAN);
}

/* Uses all that the format leaves to later versions. */
static void extend(struct packet *p)
{
	p->header.version_flags |= UNKNOWN_FLAG;
	if (p->header.type == MPNIC_TYPE_HELLO || p->header.type == MPNIC_TYPE_WELCOME)
		p->hello.features = UINT32_MAX;
	memset(p->bytes + p->len, 0xff, EXTENSION);
	p->len += EXTENSION;
}

void sign(struct packet *p, uint32_t peer)
{
	if (opt.future)
		extend(p);
	put_tag(&p->header, p->len, &peers[peer].tx, opt.key);
}

void send_bytes(const struct packet *p, size_t len, const struct sockaddr_in6 *to)
{
	if (sendto(sock, p, len, 0, (const struct sockaddr *)to, sizeof(*to)) < 0)
		warn("cannot send");
}

void send_packet(struct packet *p, uint32_t peer, unsigned int plane,
		 const struct sockaddr_in6 *to)
{
	p->header.plane = plane;
	sign(p, peer);
	send_bytes(p, sizeof(p->header) + p->len, to);
}

/* Nodes that share an address pass for one device, made anew at the end of a direct cable.
 * A knock from another address shows the host that it is on a switch.
 */
void knock_as_stranger(void)
{
	struct sockaddr_in6 own = {
		.sin6_family = AF_INET6,
		.sin6_addr.s6_addr = { 0xfe, 0x80, [14] = 'f', 'o' },
		.sin6_scope_id = opt.port[0],
	};
	int stranger = socket(AF_INET6, SOCK_DGRAM, 0), on = 1;
	static struct packet knock;

	make_proof(&knock, MPNIC_TYPE_KNOCK, 1, 0);
	sign(&knock, 1);
	if (stranger < 0 || setsockopt(stranger, IPPROTO_IPV6, IPV6_FREEBIND, &on, sizeof(on)) ||
	    bind(stranger, (struct sockaddr *)&own, sizeof(own)) ||
	    sendto(stranger, &knock, sizeof(knock.header) + knock.len, 0,
		   (struct sockaddr *)&opt.host, sizeof(opt.host)) < 0)
		err(1, "cannot knock from a second address");
	close(stranger);
}

/* Returns false if nothing came in time. What is too short for a header has no type. */
bool receive(struct packet *p, struct sockaddr_in6 *from, int timeout_ms)
{
	struct pollfd pfd = { .fd = sock, .events = POLLIN };
	socklen_t len = sizeof(*from);
	ssize_t got;

	if (poll(&pfd, 1, timeout_ms) < 1)
		return false;
	got = recvfrom(sock, p, sizeof(p->header) + sizeof(p->bytes), 0, (struct sockaddr *)from,
		       &len);
	if (got < (ssize_t)sizeof(p->header))
		p->header.type = 0;
	else
		p->len = got - sizeof(p->header);
	return true;
}
