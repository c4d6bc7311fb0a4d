// SPDX-License-Identifier: GPL-2.0
/* An input is a script for two hosts: each step is a letter, and the bytes that
 * it takes. Packets are mutated from real ones and tagged anew, so they get past
 * the tag, the cookie and the session id to every parser.
 *
 * No script may crash, leak or spin. Unless it forges a packet, cells must also
 * arrive once and in order, and traffic must resume when the planes are healed.
 * No replay excuses that, nor any packet whose tag does not fit.
 */
#include "discovery/handshake.h"
#include "frame.h"
#include "fuzz.h"
#include "nodes.h"
#include "path/echo.h"

#define CPUS		2
#define KEYS		3
#define WRAP_NS		(1LL << (32 + MPNIC_TICK_SHIFT))
#define MAX_EVENTS	3000
#define RESUME_TRIES	100
#define RESUME_STEP_NS	(100 * NSEC_PER_MSEC)

static const u8 *script, *script_end;
static unsigned int events;

static u8 take(void)
{
	return script < script_end ? *script++ : 0;
}

static struct node *take_node(void)
{
	struct node *node = &nodes[take() & 1];

	host_enter(&node->host);
	return node;
}

static struct link *take_link(void)
{
	u8 which = take();

	return &nodes[which & 1].links[which / 2 % PLANES];
}

static void step_send(void)
{
	u8 which = take();

	stack_send(&nodes[which & 1], which / 2 % FLOWS, 1 + 11 * take(), MTU - TCP_HEADERS);
}

static void step_send_gso(void)
{
	u8 which = take();
	u32 len = 1 + 15 * take();

	stack_send(&nodes[which & 1], which / 2 % FLOWS, len, 40 + 6 * take());
}

/* An empty bucket spares the script the many floods that lead to spraying. */
static void step_spray(void)
{
	struct node *node = take_node();
	struct mpnic_flooder *flooder = &node->host.device->mp.flooder;

	flooder->tokens = 0;
	flooder->filled_at = ktime_get();
	stack_flood(node, 1 + 15 * take(), 200);
}

static void step_list(void)
{
	struct node *node = take_node();

	host_list(&node->host, &other(node)->host);
}

static void step_ask(void)
{
	struct node *node = take_node();

	stack_ask(node, 2 * take());
}

/* Any frame, for the sender's and the relay's reading of questions. */
static void step_broadcast(void)
{
	struct node *node = take_node();
	u8 bytes[U8_MAX], len = take();

	for (int i = 0; i < len; i++)
		bytes[i] = take();
	stack_broadcast(node, bytes, len);
}

static void step_claim(void)
{
	struct node *node = take_node();

	claims_find(node, 2 * take());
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

	link->mtu = 16 * take();
}

static void step_carrier(void)
{
	struct host *host = &take_node()->host;
	unsigned int plane = take() % PLANES;

	host_set_carrier(host, plane, !host_has_carrier(host, plane));
}

static void step_view(void)
{
	struct mpnic_underlay *underlay = &take_node()->host.device->mp.underlay;
	struct mpnic_view view = underlay->view;
	u32 *maps[] = { &view.drained, &view.held, &view.spare };
	u8 which = take();

	*maps[which % ARRAY_SIZE(maps)] ^= BIT(which / ARRAY_SIZE(maps) % PLANES);
	mpnic_underlay_publish(underlay, &view);
}

static void step_mtu(void)
{
	struct host *host = &take_node()->host;

	host_set_mtu(host, MTU - 6 * take());
}

static void step_keys(void)
{
	struct host *host = &take_node()->host;
	u8 which = take();

	shim_failures = 0;
	host_set_keys(host, which % KEYS, which / KEYS % KEYS);
}

static void step_restart(void)
{
	struct host *host = &take_node()->host;

	host_stop(host);
	host_start(host);
}

static void step_announce(void)
{
	struct host_device *device = take_node()->host.device;
	struct sk_buff_head out;

	mpnic_identity_changed(&device->mp.directory.identity);
	mpnic_output_begin(&out);
	mpnic_handshake_solicit(&device->mp.directory, U32_MAX, 0, &out);
	mpnic_output_end(&device->mp.underlay, &out);
}

static void step_probe(void)
{
	struct node *node = take_node();
	struct mpnic_peer *peer = host_peer(&node->host, &other(node)->host);
	u8 size = take();
	struct mpnic_request request = { .size = 8 * size, .train = size % 8 == 7 ? 3 : 0 };
	struct sk_buff_head out;

	if (!peer)
		return;
	mpnic_output_begin(&out);
	spin_lock(&peer->paths.lock);
	mpnic_peer_touch(peer, ktime_get());
	mpnic_echo_request(&peer->paths, &request, ktime_get(), &out);
	spin_unlock(&peer->paths.lock);
	mpnic_output_end(&node->host.device->mp.underlay, &out);
}

static void step_load(void)
{
	struct node *node = take_node();
	struct mpnic_peer *peer = host_peer(&node->host, &other(node)->host);
	u8 which = take(), how = take();
	const struct mpnic_burst load = {
		.packets = how % 8, .batch = 1 + how / 8 % 2, .reflect = how & 16,
		.flow = which / PLANES % MPNIC_LOAD_FLOWS,
	};
	struct mpnic_path *path = peer ? peer->paths.of[which % PLANES] : NULL;
	struct sk_buff_head out;

	if (!path || mpnic_peer_state(peer) != MPNIC_PEER_STATE_UP)
		return;
	mpnic_output_begin(&out);
	mpnic_load_send(&peer->paths, path, &load, &out);
	spin_lock(&peer->paths.lock);
	mpnic_peer_touch(peer, ktime_get());
	mpnic_echo_tally(&peer->paths, path, &load, ktime_get(), &out);
	spin_unlock(&peer->paths.lock);
	mpnic_output_end(&node->host.device->mp.underlay, &out);
}

static void step_fail(void)
{
	u64 pattern = take();

	shim_failures = pattern << take() % 56;
}

static void step_fill_stack(void)
{
	struct node *node = take_node();

	node->level = take() % 4 * HOST_INLET_FULL / 3;
}

static const struct packet *take_packet(void)
{
	static const enum mpnic_type types[] = {
		MPNIC_TYPE_CELL, MPNIC_TYPE_ACK, MPNIC_TYPE_PING, MPNIC_TYPE_PONG,
		MPNIC_TYPE_FLOOD, MPNIC_TYPE_SOLICIT, MPNIC_TYPE_KNOCK, MPNIC_TYPE_CHALLENGE,
		MPNIC_TYPE_HELLO, MPNIC_TYPE_WELCOME, MPNIC_TYPE_RESET, MPNIC_TYPE_PIECE,
		MPNIC_TYPE_POLL,
	};
	u8 which = take();
	enum mpnic_type type = which >= 0xe0 ? MPNIC_TYPE_LOAD : types[which % ARRAY_SIZE(types)];

	if (which == 0xde || which == 0xdf)
		type = which & 1 ? MPNIC_TYPE_RECEIPT : MPNIC_TYPE_ANNOUNCE;
	return planes_recall(type, take());
}

static bool take_copy(struct packet *packet)
{
	const struct packet *real = take_packet();

	if (real)
		memcpy(packet, real, offsetof(struct packet, bytes) + real->len);
	return real;
}

static u64 load_sent(const struct node *node)
{
	u64 bytes = 0;

	for (unsigned int plane = 0; plane < PLANES; plane++)
		bytes += mpnic_plane_stat(node->host.device->mp.underlay.stats, plane,
					  MPNIC_PLANE_STAT(TX_LOAD_BYTES));
	return bytes;
}

/* No packet draws more load than the gain allows, and reflected load draws none. */
static void deliver(const struct packet *packet)
{
	bool reflected = packet->header.version_flags & MPNIC_FLAG_REFLECTED;
	u64 before = load_sent(packet->to);

	planes_deliver(packet);
	assert(load_sent(packet->to) - before <= (reflected ? 0 : MPNIC_LOAD_GAIN * packet->len));
}

static void step_replay(void)
{
	struct packet packet;

	if (take_copy(&packet))
		deliver(&packet);
}

/* What someone without the key can do to a packet that has a tag. */
static void step_tamper(void)
{
	struct packet packet;
	u8 at;

	if (!take_copy(&packet) || packet.header.type <= MPNIC_TYPE_PIECE)
		return;
	at = take() % packet.len;
	packet.bytes[at] ^= take();
	deliver(&packet);
}

/* With the receiver's own key and nonces, so that the tag fits whenever one can. */
static void tag_anew(struct packet *packet)
{
	struct host_device *device = packet->to->host.device;
	const struct mpnic_key *key = mpnic_keyring_signer(device->mp.underlay.keyring);
	struct mpnic_header *header = &packet->header;
	u32 len = packet->len - sizeof(*header);
	struct mpnic_nonces nonces = {};

	if (!key || packet->len < sizeof(*header) || header->type <= MPNIC_TYPE_PIECE ||
	    header->type == MPNIC_TYPE_LOAD)
		return;
	if (header->type < MPNIC_TYPE_FLOOD) {
		const struct mpnic_session *session;

		session = mpnic_session_find(&device->mp.directory, ntohl(header->control.id));
		if (session)
			nonces = session->rx.nonces;
		len = mpnic_signed_len(header->type, len);
	}
	header->tagged.tag = mpnic_key_tag(key, header, mpnic_key_digest(key, header + 1, len),
					   nonces);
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
	struct packet packet = {};

	if (!take_copy(&packet))
		return;
	for (int count = 1 + take() % 8; count; count--)
		mutate(&packet);
	tag_anew(&packet);
	forged = true;
	deliver(&packet);
}

/* Two hosts leave nothing to relay, so a flood is dressed up as a third host's. */
static void step_relay(void)
{
	const struct packet *flood = planes_recall(MPNIC_TYPE_FLOOD, take());
	struct {
		struct mpnic_wire_relayed relayed;
		struct mpnic_wire_addresses port;
	} __packed third = {
		{ .node = { 2, take() }, .number = htonl(take()), .planes = htonl(BIT(1)) },
		{ .ipv4 = htonl(0xc6130001) },
	};
	u32 start = sizeof(struct mpnic_header);
	struct packet packet;

	if (!flood || flood->len + sizeof(third) > PACKET_MAX)
		return;
	packet = *flood;
	packet.header.type = MPNIC_TYPE_RELAYED;
	packet.header.geneve = htons(MPNIC_GENEVE_CONTROL);
	packet.header.protocol = htons(ETH_P_802_EX1);
	memcpy(packet.bytes + start, &third, sizeof(third));
	memcpy(packet.bytes + start + sizeof(third), flood->bytes + start, flood->len - start);
	packet.len += sizeof(third);
	for (int count = take() % 4; count; count--)
		mutate(&packet);
	tag_anew(&packet);
	forged = true;
	deliver(&packet);
}

static void (*const steps[32])(void) = {
	['a' % 32] = step_announce,
	['b' % 32] = step_spray,
	['c' % 32] = step_carrier,
	['d' % 32] = step_delay,
	['e' % 32] = step_list,
	['f' % 32] = step_forge,
	['g' % 32] = step_send_gso,
	['h' % 32] = step_relay,
	['i' % 32] = step_claim,
	['j' % 32] = step_broadcast,
	['k' % 32] = step_fill_stack,
	['l' % 32] = step_lose,
	['m' % 32] = step_fail,
	['n' % 32] = step_narrow,
	['o' % 32] = step_load,
	['p' % 32] = step_probe,
	['q' % 32] = step_ask,
	['r' % 32] = step_replay,
	['s' % 32] = step_send,
	['t' % 32] = step_tamper,
	['u' % 32] = step_mtu,
	['v' % 32] = step_view,
	['w' % 32] = step_wait,
	['x' % 32] = step_restart,
	['y' % 32] = step_keys,
};

/* The other node only listens meanwhile. */
static bool traffic_resumes(struct node *node)
{
	for (int tries = 0; tries < RESUME_TRIES; tries++) {
		for (unsigned int flow = 0; flow < FLOWS; flow++)
			stack_send(node, flow, 1, MTU);
		for (s64 ns = NSEC_PER_MSEC; ns <= RESUME_STEP_NS; ns *= 10) {
			shim_run(ns);
			if (!memcmp(node->arrived, node->sent, sizeof(node->sent)))
				return true;
		}
	}
	return false;
}

static void check_recovery(void)
{
	shim_failures = 0;
	planes_heal();
	for_each_node(node) {
		node->level = 0;
		host_enter(&node->host);
		/* This also clears the view. */
		host_set_mtu(&node->host, MTU);
		host_set_keys(&node->host, 1, 0);
	}
	for_each_node(node)
		assert(traffic_resumes(node));
}

static void create_nodes(void)
{
	hosts_init();
	for_each_node(node) {
		const struct host_config config = {
			.machine = {
				.cpus = shim_cpus_create(CPUS, 0),
				/* Stamps are about to wrap, or are half a turn from that. */
				.clock_offset = WRAP_NS - 50 * NSEC_PER_MSEC +
						(node - nodes) * WRAP_NS / 2,
			},
			.index = node - nodes, .planes = PLANES, .channels = CPUS,
			.port_mtu = MTU + MPNIC_OVERHEAD, .mixed_kinds = true,
		};

		*node = (struct node){};
		host_create(&node->host, &config);
		node->host.device->dev.carrier = true;
		mpnic_claims_init(&node->host.device->mp.accel.claims);
	}
	planes_heal();
}

static void destroy_nodes(void)
{
	claims_poll();
	planes_clear();
	for_each_node(node)
		host_stop(&node->host);
	shim_run(NSEC_PER_SEC);
	assert(!shim_events_pending());
	for_each_node(node) {
		mpnic_claims_destroy(&node->host.device->mp.accel.claims);
		host_destroy(&node->host);
		shim_cpus_destroy(node->host.machine.cpus);
	}
	hosts_exit();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	stack_init();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	long allocated = shim_allocated;

	script = data;
	script_end = data + len;
	events = 0;
	forged = false;
	shim_seed = 0;
	shim_failures = 0;
	shim_now = 0;
	create_nodes();

	while (script < script_end && events < MAX_EVENTS) {
		void (*step)(void) = steps[take() % ARRAY_SIZE(steps)];

		if (step)
			step();
		claims_poll();
		shim_grace_period();
	}
	if (!forged)
		check_recovery();

	destroy_nodes();
	assert(shim_allocated == allocated && stack_is_released());
	assert(atomic_read(&shim_zero_page.users) == 1);
	return 0;
}
