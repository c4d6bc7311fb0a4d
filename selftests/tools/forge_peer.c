// SPDX-License-Identifier: GPL-2.0
/* forge as peers that behave: they shake hands, answer pings and acknowledge. */
#include <err.h>
#include <netinet/if_ether.h>

#include "forge.h"

/* Handshakes under way at once; on a slow kernel more would be pinged faster than we answer. */
#define BATCH		8
#define STALE_NS	500000000
#define REPLY_NS	5000000000
/* The host probes a new peer for so long. */
#define ACTIVE_NS	6000000000
#define BURST		8
#define MAX_QUESTIONS	10
/* All of them end before the host gives a cell up, which would pass for an ack. */
#define PAUSE_MS	100
#define SLOTS		(4 * MAX_PEERS)

struct peer peers[MAX_PEERS];
static uint32_t peer_count, peers_up, receipts;
/* Peers by the id that the host sends them. */
static struct peer *by_id[SLOTS];
/* The latest cell that held an ARP reply. */
static struct mpnic_header reply;
static bool replied;

static struct peer **slot_of(__be32 id)
{
	uint32_t slot = id % SLOTS;

	while (by_id[slot] && by_id[slot]->rx.id != id)
		slot = (slot + 1) % SLOTS;
	return &by_id[slot];
}

static void take_hello(const struct packet *in, struct peer *peer)
{
	if (peer->up && peer->rx.nonces[0] == in->hello.nonce)
		return;
	peers_up += !peer->up;
	peer->up = true;
	peer->tx = derive_half(peer->nonce, in->hello.nonce);
	peer->rx = derive_half(in->hello.nonce, peer->nonce);
	peer->cells = 0;
	*slot_of(peer->rx.id) = peer;
}

/* Returns the peer that answers with @out, or -1. */
static int answer_handshake(const struct packet *in, struct packet *out)
{
	uint64_t peer = le64toh(in->proof.echo);
	static uint32_t turn;

	if (in->len < sizeof(in->proof) || peer >= peer_count)
		return -1;
	switch (in->header.type) {
	case MPNIC_TYPE_KNOCK:
		/* The peers share their addresses, so they take knocks in turn. */
		peer = turn++ % peer_count;
		make_proof(out, MPNIC_TYPE_CHALLENGE, peer, in->proof.cookie);
		return peer;
	case MPNIC_TYPE_CHALLENGE:
		make_hello(out, MPNIC_TYPE_HELLO, peer, in->proof.cookie);
		return peer;
	case MPNIC_TYPE_HELLO:
		take_hello(in, &peers[peer]);
		make_hello(out, MPNIC_TYPE_WELCOME, peer, in->proof.cookie);
		return peer;
	case MPNIC_TYPE_WELCOME:
		take_hello(in, &peers[peer]);
		return -1;
	default:
		return -1;
	}
}

static int answer_in_session(const struct packet *in, struct packet *out)
{
	const struct peer *found = *slot_of(in->header.control.id);
	int peer;

	if (!found || !found->up || in->header.plane >= MPNIC_MAX_PLANES)
		return -1;
	peer = found - peers;
	if (in->header.type == MPNIC_TYPE_CELL &&
	    ((const struct ethhdr *)in->bytes)->h_proto == htons(ETH_P_ARP)) {
		reply = in->header;
		replied = true;
	}
	switch (in->header.type) {
	case MPNIC_TYPE_CELL:
	case MPNIC_TYPE_PIECE:
	case MPNIC_TYPE_POLL:
		make_ack(out, peer, &in->header);
		return peer;
	case MPNIC_TYPE_PING:
		/* Answering a backlog in full would keep every answer late. The clock is shared. */
		if (ntohl(stamp()) - ntohl(in->probe.stamp) > STALE_NS >> MPNIC_TICK_SHIFT)
			return -1;
		begin(out, MPNIC_TYPE_PONG, peer, sizeof(out->probe));
		out->probe = in->probe;
		out->probe.view = (struct mpnic_wire_view) {
			.carrier = htonl((1ULL << opt.planes) - 1),
		};
		out->probe.arrival = stamp();
		return peer;
	default:
		return -1;
	}
}

/* Answers one packet; false if none came in time. */
bool serve(int timeout_ms)
{
	struct sockaddr_in6 from = {};
	static struct packet in, out;
	int peer;

	if (!receive(&in, &from, timeout_ms))
		return false;
	receipts += in.header.type == MPNIC_TYPE_RECEIPT;
	from.sin6_port = opt.host.sin6_port;
	for (unsigned int plane = 0; plane < opt.planes; plane++) {
		if (from.sin6_scope_id != opt.port[plane])
			continue;
		peer = in.header.type < MPNIC_TYPE_FLOOD ? answer_in_session(&in, &out) :
							   answer_handshake(&in, &out);
		if (peer >= 0)
			send_packet(&out, peer, plane, &from);
	}
	return true;
}

/* Gives each of @count peers a new session. */
void connect_peers(uint32_t count)
{
	static struct packet knock;
	uint64_t retry_at;

	peer_count = count;
	peers_up = 0;
	for (uint32_t peer = 0; peer < count; peer++) {
		peers[peer].up = false;
		randombytes_buf(&peers[peer].nonce, sizeof(peers->nonce));
	}
	for (uint32_t first = 0; first < count; first += BATCH) {
		uint32_t end = first + BATCH < count ? first + BATCH : count;

		for (int tries = 0; peers_up < end; tries++) {
			if (tries == MAX_RETRIES)
				errx(1, "only %u of %u peers were welcomed", peers_up, count);
			for (uint32_t peer = first; peer < end; peer++) {
				if (peers[peer].up)
					continue;
				make_proof(&knock, MPNIC_TYPE_KNOCK, peer, 0);
				send_packet(&knock, peer, 0, &opt.host);
			}
			/* The host's pings to earlier peers may never pause. */
			retry_at = now_ns() + RETRY_MS * 1000000ULL;
			while (peers_up < end && now_ns() < retry_at)
				serve(RETRY_MS);
		}
		/* Behind a backlog, the next batch's pings would be answered too late. */
		while (serve(0))
			;
	}
}

/* Each peer announces one address, once. */
void announce(void)
{
	static const uint8_t zeroes[crypto_shorthash_KEYBYTES];
	static struct packet p;
	struct mpnic_wire_announce *wire = (void *)p.bytes;

	for (uint64_t start = now_ns(); now_ns() - start < ACTIVE_NS;)
		serve(RETRY_MS);
	for (uint32_t peer = 0; peer < peer_count; peer++) {
		uint32_t ipv4 = htonl(ntohl(opt.announced.s_addr) + peer);
		uint32_t address[] = { 0, 0, htonl(0xffff), ipv4 };
		uint64_t hash;

		crypto_shorthash((void *)&hash, (void *)address, sizeof(address), zeroes);
		begin(&p, MPNIC_TYPE_ANNOUNCE, peer, sizeof(*wire) + sizeof(*wire->keys));
		wire->total = htons(1);
		wire->keys[0] = htonl(le64toh(hash));
		send_packet(&p, peer, 0, &opt.host);
		while (receipts <= peer)
			if (!serve(MAX_QUESTIONS * RETRY_MS))
				errx(1, "peer %u got no receipt", peer);
	}
}

/* Each peer in turn sends a burst. Returns the nanoseconds that a cell took. */
uint64_t send_cells(uint32_t count)
{
	uint64_t start = now_ns();
	static struct packet p;

	for (uint32_t sent = 0; sent < count; sent++) {
		uint32_t peer = sent / BURST % peer_count;

		make_cell(&p, peer, peers[peer].cells++);
		send_packet(&p, peer, 0, &opt.host);
		while (sent % BURST == BURST - 1 && serve(0))
			;
	}
	return (now_ns() - start) / (count ?: 1);
}

/* An ARP probe, which teaches the host no neighbour. */
static void ask(void)
{
	static struct packet p;
	struct ether_arp *arp = (void *)(p.bytes + ETH_HLEN);

	make_cell(&p, 0, peers->cells++);
	((struct ethhdr *)p.bytes)->h_proto = htons(ETH_P_ARP);
	arp->ea_hdr = (struct arphdr) {
		.ar_hrd = htons(ARPHRD_ETHER), .ar_pro = htons(ETH_P_IP), .ar_hln = ETH_ALEN,
		.ar_pln = sizeof(opt.asked), .ar_op = htons(ARPOP_REQUEST),
	};
	put_node(arp->arp_sha, 0);
	memcpy(arp->arp_tpa, &opt.asked, sizeof(opt.asked));
	replied = false;
	send_packet(&p, 0, 0, &opt.host);
	for (uint64_t start = now_ns(); !replied; serve(RETRY_MS))
		if (now_ns() - start > REPLY_NS)
			errx(1, "the host does not reply in this session");
}

/* Exits unless frames pass both ways in the first peer's session, and the host takes its
 * acks. Returns the header of the host's last cell.
 */
const struct mpnic_header *converse(void)
{
	uint32_t first;

	ask();
	first = ntohl(reply.cell.number);
	for (int i = 0; i < MAX_QUESTIONS; i++) {
		ask();
		if ((int32_t)(ntohl(reply.cell.number) - ntohs(reply.cell.behind) - first) > 0)
			return &reply;
		/* A cell that came before we knew the session waits for the host's timer. */
		for (uint64_t start = now_ns(); i && now_ns() - start < PAUSE_MS * 1000000ULL;)
			serve(PAUSE_MS);
	}
	errx(1, "the host takes no ack in this session");
}
