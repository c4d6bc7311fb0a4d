// SPDX-License-Identifier: GPL-2.0
/* The packets of forge's --send. Each bad one has a single flaw. */
#include <err.h>

#include "forge.h"

#define FAR		(1U << 30)
#define MINUTE_TICKS	((uint32_t)(60000000000 >> MPNIC_TICK_SHIFT))

/* Of the host's latest cell; all zeroes without --ask. */
static struct mpnic_header heard;

static bool is(const char *kind)
{
	return !strcmp(opt.kind, kind);
}

/* Random bytes, the same in each run, behind a header that passes. */
static void make_noise(struct packet *p, uint32_t n)
{
	static const enum mpnic_type types[] = {
		MPNIC_TYPE_CELL, MPNIC_TYPE_PIECE, MPNIC_TYPE_ACK, MPNIC_TYPE_POLL, MPNIC_TYPE_PING,
		MPNIC_TYPE_PONG, MPNIC_TYPE_KNOCK, MPNIC_TYPE_HELLO, MPNIC_TYPE_RESET,
	};
	uint8_t seed[randombytes_SEEDBYTES] = { n, n >> 8, n >> 16 };

	begin(p, types[n % (sizeof(types) / sizeof(*types))], 0, n % 199);
	randombytes_buf_deterministic(p->bytes, p->len, seed);
}

/* Turns a cell into the first or the last piece of a frame of two. */
static void make_piece(struct packet *p, bool last)
{
	p->header.geneve = htons(MPNIC_GENEVE_CONTROL);
	p->header.protocol = htons(ETH_P_802_EX1);
	p->header.type = MPNIC_TYPE_PIECE;
	p->header.cell.tcp_seq = htons(last ? MPNIC_PIECE_LEN : 0);
	p->header.cell.mss = htons(MPNIC_PIECE_LEN + p->len);
	if (!last)
		p->len = MPNIC_PIECE_LEN;
}

static bool make_data(struct packet *p, uint32_t n)
{
	struct mpnic_wire_cell *cell = &p->header.cell;

	make_cell(p, 0, peers->cells);
	if (is("cell")) {
		peers->cells++;
	} else if (is("piece")) {
		make_piece(p, n % 2);
		peers->cells += n % 2;
	} else if (is("short-frame")) {
		p->len = ETH_HLEN - 1;
	} else if (is("unknown-session")) {
		cell->id = ~cell->id;
	} else if (is("far-number")) {
		cell->number = htonl(ntohl(cell->number) + FAR);
	} else if (is("far-serial")) {
		cell->serial = htonl(ntohl(cell->serial) + FAR);
	} else if (is("no-segments")) {
		cell->channel_segs = 0;
	} else if (is("lane")) {
		cell->lane_span |= MPNIC_LANES << 4;
	} else if (is("gso-without-tcp")) {
		cell->mss = htons(1000);
	} else if (is("other-address")) {
		p->header.plane = 1;
	} else if (is("bad-piece")) {
		/* In turn it is too long, off the grid, and past its frame's end. */
		make_piece(p, true);
		if (n % 3)
			cell->tcp_seq = htons(MPNIC_PIECE_LEN + (n % 3 == 1 ? 1 : MPNIC_PIECE_LEN));
		p->len += n % 3 == 1 ? -1 : 1;
	} else {
		return false;
	}
	return true;
}

static bool make_control(struct packet *p, uint32_t n)
{
	struct mpnic_wire_echo *echo = (void *)(p->bytes + sizeof(p->ack));

	make_ack(p, 0, &heard);
	if (is("cut-ack")) {
		p->len--;
	} else if (is("future-ack")) {
		p->header.control.stamp = htonl(ntohl(p->header.control.stamp) + MINUTE_TICKS);
	} else if (is("unsent-ack")) {
		echo->top = htonl(ntohl(echo->top) + 1000);
	} else if (is("poll")) {
		begin(p, MPNIC_TYPE_POLL, 0, 0);
		p->header.control.serial = htonl(peers->cells);
	} else if (is("ping") || is("short-ping")) {
		begin(p, MPNIC_TYPE_PING, 0, sizeof(p->probe));
		p->probe.view.carrier = htonl((1ULL << opt.planes) - 1);
		p->len -= is("short-ping");
	} else if (is("reset")) {
		begin(p, MPNIC_TYPE_RESET, 0, 0);
		p->header.tagged.number = peers->rx.id;
	} else if (is("noise")) {
		make_noise(p, n);
	} else {
		return is("ack");
	}
	return true;
}

static bool make_sessionless(struct packet *p)
{
	peers->nonce = peers->nonce ?: htole64(1);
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
		p->header.type = MPNIC_TYPE_END;
	} else if (is("plane")) {
		p->header.plane = MPNIC_MAX_PLANES;
	} else if (is("version")) {
		p->header.version_flags += 1 << 4;
	} else if (is("old-version")) {
		p->header.version_flags = 1 << 4;
	} else if (is("unproven-hello")) {
		make_hello(p, MPNIC_TYPE_HELLO, 0, 0);
	} else if (is("cut-hello")) {
		make_hello(p, MPNIC_TYPE_HELLO, 0, 0);
		p->len--;
	} else if (is("stray-reset")) {
		begin(p, MPNIC_TYPE_RESET, 0, 0);
		p->header.tagged.number = htonl(1);
	} else if (is("broadcast")) {
		begin(p, MPNIC_TYPE_FLOOD, 0, ETH_ZLEN);
		memset(p->bytes, 0xff, ETH_ALEN);
		put_node(p->bytes + ETH_ALEN, 0);
	} else {
		return is("knock") || is("altered") || is("short-header") || is("empty");
	}
	return true;
}

static void join(void)
{
	connect_peers(1);
	if (opt.asked.s_addr)
		heard = *converse();
}

static void make(struct packet *p, uint32_t n)
{
	if (!make_sessionless(p) && !make_data(p, n) && !make_control(p, n))
		errx(2, "there is no packet called %s", opt.kind);
	sign(p, 0);
	if (opt.wrong_tag)
		p->header.tagged.tag ^= htole64(1);
	if (is("altered"))
		p->bytes[0] ^= 1;
}

void send_kind(void)
{
	static struct packet p;

	if (opt.asked.s_addr || opt.stale || !make_sessionless(&p)) {
		/* An unknown kind is refused before the host is troubled. */
		make(&p, 0);
		join();
	}
	if (opt.stale) {
		make(&p, 0);
		/* A late welcome would pass for the next session's. */
		while (serve(RETRY_MS))
			;
		join();
	}
	for (uint32_t n = 0; n < opt.count; n++) {
		if (!opt.stale)
			make(&p, n);
		send_bytes(&p, is("empty") ? 0 : is("short-header") ? sizeof(p.header) - 1 :
				   sizeof(p.header) + p.len, &opt.host);
	}
	if (opt.asked.s_addr)
		converse();
}
