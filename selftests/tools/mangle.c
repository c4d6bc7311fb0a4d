// SPDX-License-Identifier: GPL-2.0
/* Record what this lab host's device sends through one port, and send it again:
 * as it was, damaged, or in the name of others. Being real packets, they hold the
 * right ids and cookies. Only link-local ones are taken, so none can be routed.
 */
#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <netpacket/packet.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "seeded.h"
#include "signing.h"

#define TYPES		(MPNIC_TYPE_END - MPNIC_TYPE_CELL)
#define KEPT		16
#define NONCES		16
/* Below the source ports that a device uses. */
#define OWN_PORT	7000
/* Every count, length and number lies within so many bytes. */
#define FIELDS		160

struct packet {
	struct ip6_hdr ip;
	struct udphdr udp;
	struct mpnic_header header;
	uint8_t payload[1400];
	size_t len;		/* from the header on */
	struct half half;
};

static struct packet kept[TYPES][KEPT];
static unsigned int seen[TYPES];
static struct sockaddr_in6 host = { .sin6_family = AF_INET6 };
static int tap, sock;
/* Of the latest hellos and welcomes, in either direction. */
static __le64 nonces[NONCES];

static void note_nonce(const struct packet *p)
{
	__le64 nonce = ((const struct mpnic_wire_hello *)p->payload)->nonce;
	static unsigned int count;

	if (p->header.type != MPNIC_TYPE_HELLO && p->header.type != MPNIC_TYPE_WELCOME)
		return;
	for (int i = 0; i < NONCES; i++)
		if (nonces[i] == nonce)
			return;
	nonces[count++ % NONCES] = nonce;
}

/* All zeroes unless the session's handshake was seen. */
static struct half find_half(__be32 id)
{
	static struct half half;

	for (int i = 0; i < NONCES * NONCES && half.id != id; i++)
		half = derive_half(nonces[i / NONCES], nonces[i % NONCES]);
	return half.id == id ? half : (struct half) {};
}

/* Returns false if no packet was waiting. */
static bool record(void)
{
	struct sockaddr_ll from = {};
	socklen_t from_len = sizeof(from);
	struct packet p = {};
	unsigned int type;
	ssize_t got = recvfrom(tap, &p, offsetof(struct packet, len), MSG_DONTWAIT,
			       (struct sockaddr *)&from, &from_len);

	if (got < (ssize_t)offsetof(struct packet, payload) ||
	    from.sll_protocol != htons(ETH_P_IPV6) || p.ip.ip6_nxt != IPPROTO_UDP ||
	    p.udp.dest != htons(MPNIC_DEFAULT_UDP_PORT) || p.udp.source == htons(OWN_PORT))
		return got >= 0;
	note_nonce(&p);
	if (from.sll_pkttype != PACKET_OUTGOING || from.sll_ifindex != (int)host.sin6_scope_id)
		return true;
	if (p.header.type < MPNIC_TYPE_FLOOD)
		p.half = find_half(p.header.control.id);
	if (IN6_IS_ADDR_LINKLOCAL(&p.ip.ip6_dst))
		host.sin6_addr = p.ip.ip6_dst;
	type = p.header.type - MPNIC_TYPE_CELL;
	p.len = got - offsetof(struct packet, header);
	if (type < TYPES)
		kept[type][seen[type]++ % KEPT] = p;
	return true;
}

static struct packet recall(void)
{
	unsigned int type;

	do {
		type = below(TYPES);
	} while (!seen[type]);
	return kept[type][below(seen[type] < KEPT ? seen[type] : KEPT)];
}

static void tag_anew(struct packet *p)
{
	static const uint8_t key[MPNIC_KEY_LEN] = LAB_KEY;

	if (p->len >= sizeof(p->header))
		put_tag(&p->header, p->len - sizeof(p->header), &p->half, key);
}

static void make_replay(struct packet *p, uint32_t n)
{
	(void)n;
	*p = recall();
}

static void make_damaged(struct packet *p, uint32_t n)
{
	*p = recall();
	if (n % 8 == 0)
		p->len = below(n % 16 ? p->len : sizeof(p->header) + sizeof(p->payload));
	else
		damage((uint8_t *)p + offsetof(struct packet, header),
		       p->len < FIELDS ? p->len : FIELDS);
	tag_anew(p);
}

/* An ack of serials far beyond the latest. */
static void make_false_ack(struct packet *p, uint32_t n)
{
	struct mpnic_wire_echo *echo = (void *)(p->payload + sizeof(struct mpnic_wire_ack));
	unsigned int type = MPNIC_TYPE_ACK - MPNIC_TYPE_CELL;

	*p = kept[type][(seen[type] - 1) % KEPT];
	if (!p->half.id)
		errx(1, "the session began before I listened");
	echo->top = htonl(ntohl(echo->top) + ((1 + n % 100) << 24));
	tag_anew(p);
}

/* A broadcast from a new MAC, by the node that @node tells apart. */
static void make_flood(struct packet *p, uint32_t node, uint32_t n)
{
	struct ethhdr *eth = (struct ethhdr *)p->payload;
	__be32 number = htonl(n);

	*p = kept[MPNIC_TYPE_FLOOD - MPNIC_TYPE_CELL][0];
	p->len = sizeof(p->header) + ETH_ZLEN;
	memcpy(p->header.tagged.node, (uint8_t []){ 0x02, 'm', 0, 0, node >> 8, node }, ETH_ALEN);
	p->header.tagged.number = number;
	*eth = (struct ethhdr){ .h_source = { 0x02, 'M' }, .h_proto = htons(ETH_P_802_EX1) };
	memset(eth->h_dest, 0xff, ETH_ALEN);
	memcpy(eth->h_source + 2, &number, sizeof(number));
	tag_anew(p);
}

static void make_mac(struct packet *p, uint32_t n)
{
	make_flood(p, 0, n);
}

static void make_node(struct packet *p, uint32_t n)
{
	make_flood(p, n, n);
}

static const struct kind {
	const char *name;
	void (*make)(struct packet *p, uint32_t n);
} kinds[] = {
	{ "replay", make_replay },
	{ "damage", make_damaged },
	{ "false-acks", make_false_ack },
	{ "macs", make_mac },
	{ "nodes", make_node },
	{}
};

static void open_port(const char *name)
{
	struct sockaddr_in6 own = { .sin6_family = AF_INET6, .sin6_port = htons(OWN_PORT) };
	int room = 16 << 20;

	host.sin6_scope_id = if_nametoindex(name);
	/* On all ports, since a handshake may take any. */
	tap = socket(AF_PACKET, SOCK_DGRAM, htons(ETH_P_ALL));
	sock = socket(AF_INET6, SOCK_DGRAM, 0);
	if (!host.sin6_scope_id ||
	    setsockopt(tap, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)) ||
	    bind(sock, (struct sockaddr *)&own, sizeof(own)))
		err(1, "cannot listen on %s", name);
	host.sin6_port = htons(MPNIC_DEFAULT_UDP_PORT);
}

static void obey(const char *name, uint32_t count)
{
	const struct kind *kind = kinds;
	struct packet p;

	while (kind->name && strcmp(kind->name, name))
		kind++;
	if (!kind->name)
		errx(2, "there are no packets called %s", name);
	while (record())
		;
	if (!seen[MPNIC_TYPE_ACK - MPNIC_TYPE_CELL] || !seen[MPNIC_TYPE_FLOOD - MPNIC_TYPE_CELL])
		errx(1, "no ack or no flood has passed yet");
	for (uint32_t n = 0; n < count; n++) {
		kind->make(&p, n);
		if (sendto(sock, &p.header, p.len, 0, (struct sockaddr *)&host, sizeof(host)) < 0)
			err(1, "cannot send");
		/* The ids change when damage restarts the session. */
		while (kind->make == make_damaged && record())
			;
	}
}

int main(int argc, char **argv)
{
	char name[32], count[16];

	if (argc != 3)
		errx(2, "usage: mangle SEED PORT\n"
			"Reads lines of \"replay|damage|false-acks|macs|nodes COUNT\", and prints\n"
			"\"ready\" before each.");
	if (sodium_init() < 0)
		errx(1, "cannot start libsodium");
	srandom(parse_count(argv[1]));
	open_port(argv[2]);
	while (puts("ready") >= 0 && !fflush(stdout) && scanf("%31s %15s", name, count) == 2)
		obey(name, parse_count(count));
	return 0;
}
