// SPDX-License-Identifier: GPL-2.0
/* An input is a script for two hosts: each step is a letter, and the bytes that
 * it takes. Packets are mutated from real ones and tagged anew, so they get past
 * the tag, the cookie and the session id to every parser.
 *
 * No script may crash, leak or spin. Unless it forges a packet, cells must also
 * arrive once and in order, and traffic must resume when the planes are healed.
 */
#include "fuzz.h"
#include "hello.h"
#include "hosts.h"
#include "probe.h"
#include "repair.h"
#include "tag.h"

#define MAX_EVENTS	3000
#define RESUME_TRIES	100
#define RESUME_STEP_NS	(100 * NSEC_PER_MSEC)

static const u8 *script, *script_end;
static unsigned int events;

static u8 take(void)
{
	return script < script_end ? *script++ : 0;
}

static struct host *take_host(void)
{
	return &hosts[take() & 1];
}

static struct link *take_link(void)
{
	u8 which = take();

	return &hosts[which & 1].links[which / 2 % PLANES];
}

static void step_send(void)
{
	u8 which = take();

	host_send(&hosts[which & 1], which / 2 % FLOWS, 1 + 5 * take(), MTU);
}

static void step_send_gso(void)
{
	u8 which = take();
	u32 len = 1 + 15 * take();

	host_send(&hosts[which & 1], which / 2 % FLOWS, len, 40 + take());
}

/* From 10 us to 5 s. */
static void step_wait(void)
{
	events += shim_run(10 * NSEC_PER_USEC << take() % 20);
}

static void step_lose(void)
{
	struct link *link = take_link();

	link->losses = take() * 0x01010101U;
}

static void step_delay(void)
{
	struct link *link = take_link();

	link->delay_ns = 10 * NSEC_PER_USEC << take() % 16;
}

static void step_narrow(void)
{
	struct link *link = take_link();

	link->mtu = 8 * take();
}

static void step_view(void)
{
	struct mpnic_view *view = &take_host()->mp.view;
	u32 *maps[] = { &view->carrier, &view->drained, &view->held };
	u8 which = take();

	*maps[which % ARRAY_SIZE(maps)] ^= BIT(which / ARRAY_SIZE(maps) % PLANES);
	view->generation++;
}

static void step_restart(void)
{
	host_restart(take_host());
}

static void step_announce(void)
{
	struct mpnic *mp = &take_host()->mp;
	struct sk_buff_head out;

	mpnic_hello_changed(mp);
	mpnic_output_begin(&out);
	mpnic_hello_solicit(mp, 0, &out);
	mpnic_output_end(mp, &out);
}

static void step_probe(void)
{
	struct host *host = take_host();
	struct mpnic_peer *peer = mpnic_peer_by_node(&host->mp, other(host)->mp.node);
	u32 size = 8 * take();
	struct sk_buff_head out;

	if (!peer)
		return;
	mpnic_output_begin(&out);
	spin_lock(&peer->lock);
	mpnic_peer_touch(peer, ktime_get());
	mpnic_probe_request(peer, size, ktime_get(), &out);
	spin_unlock(&peer->lock);
	mpnic_output_end(&host->mp, &out);
}

static void step_fail(void)
{
	u64 pattern = take();

	shim_failures = pattern << take() % 56;
}

static void step_fill_stack(void)
{
	take_host()->stack_is_full ^= true;
}

static const struct packet *take_packet(void)
{
	static const enum mpnic_type types[] = {
		MPNIC_TYPE_CELL, MPNIC_TYPE_ACK, MPNIC_TYPE_PING, MPNIC_TYPE_PONG,
		MPNIC_TYPE_FLOOD, MPNIC_TYPE_SOLICIT, MPNIC_TYPE_KNOCK, MPNIC_TYPE_CHALLENGE,
		MPNIC_TYPE_HELLO, MPNIC_TYPE_WELCOME, MPNIC_TYPE_RESET,
	};
	enum mpnic_type type = types[take() % ARRAY_SIZE(types)];

	return planes_recall(type, take());
}

static void step_replay(void)
{
	const struct packet *packet = take_packet();

	if (!packet)
		return;
	/* Now and then, such a cell's number falls in the new session's window. */
	forged |= packet->header.type == MPNIC_TYPE_CELL && packet->life != other(packet->to)->life;
	host_receive(packet);
}

static void tag_anew(struct packet *packet)
{
	const siphash_key_t *key = &packet->to->mp.key;
	struct mpnic_header *header = &packet->header;

	if (packet->len < sizeof(*header) || header->type < MPNIC_TYPE_FLOOD)
		return;
	header->tagged.tag = cpu_to_le64(siphash(header + 1, packet->len - sizeof(*header), key));
	header->tagged.tag = cpu_to_le64(siphash(header, sizeof(*header), key));
}

static void mutate(struct packet *packet)
{
	u8 how = take(), at = take();

	switch (how % 8) {
	case 0:
		packet->len = at;
		break;
	case 1:
		packet->len = min(packet->len + at, PACKET_MAX);
		break;
	case 2:
		packet->linear = at;
		break;
	case 3:
		packet->congested = at & 1;
		packet->source.s6_addr[15] ^= at & 2;
		packet->plane = at / 4 % PLANES;
		break;
	case 4:
		packet->bytes[at] += take();
		break;
	default:
		for (int i = 0; i <= how / 8 % 4; i++)
			packet->bytes[at + i] = take();
	}
}

static void step_forge(void)
{
	const struct packet *real = take_packet();
	struct packet packet = {};

	if (!real)
		return;
	memcpy(&packet, real, offsetof(struct packet, bytes) + real->len);
	for (int count = 1 + take() % 8; count; count--)
		mutate(&packet);
	tag_anew(&packet);
	forged = true;
	host_receive(&packet);
}

static void (*const steps[32])(void) = {
	['a' % 32] = step_announce,
	['d' % 32] = step_delay,
	['f' % 32] = step_forge,
	['g' % 32] = step_send_gso,
	['k' % 32] = step_fill_stack,
	['l' % 32] = step_lose,
	['m' % 32] = step_fail,
	['n' % 32] = step_narrow,
	['p' % 32] = step_probe,
	['r' % 32] = step_replay,
	['s' % 32] = step_send,
	['v' % 32] = step_view,
	['w' % 32] = step_wait,
	['x' % 32] = step_restart,
};

static bool traffic_resumes(struct host *host, unsigned int flow)
{
	for (int tries = 0; tries < RESUME_TRIES; tries++) {
		host_send(host, flow, 1, MTU);
		for (s64 ns = NSEC_PER_MSEC; ns <= RESUME_STEP_NS; ns *= 10) {
			shim_run(ns);
			if (host->arrived[flow] == host->sent[flow])
				return true;
		}
	}
	return false;
}

static void check_recovery(void)
{
	planes_heal();
	shim_failures = 0;
	hosts[0].stack_is_full = false;
	hosts[1].stack_is_full = false;
	for (unsigned int i = 0; i < 2 * FLOWS; i++)
		assert(traffic_resumes(&hosts[i & 1], i / 2));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	script = data;
	script_end = data + len;
	events = 0;
	forged = false;
	shim_seed = 0;
	shim_failures = 0;
	/* Stamps are about to wrap. */
	shim_now = (1LL << (32 + MPNIC_TICK_SHIFT)) - 50 * NSEC_PER_MSEC;
	mpnic_repair_init();
	host_create(&hosts[0]);
	host_create(&hosts[1]);
	planes_heal();

	while (script < script_end && events < MAX_EVENTS) {
		void (*step)(void) = steps[take() % ARRAY_SIZE(steps)];

		if (step)
			step();
	}
	if (!forged)
		check_recovery();

	host_destroy(&hosts[0]);
	host_destroy(&hosts[1]);
	planes_clear();
	mpnic_repair_exit();
	assert(!shim_allocated && shim_zero_page.users == 1);
	return 0;
}
