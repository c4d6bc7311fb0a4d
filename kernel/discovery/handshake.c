// SPDX-License-Identifier: GPL-2.0
/* The handshake: knock, challenge, hello, welcome.
 *
 * The first two are small and trade cookies, so that each end has proved its
 * address before it is told a nonce or sent anything large.
 */
#include <linux/jhash.h>

#include "discovery/handshake.h"
#include "discovery/tag.h"
#include "path/aim.h"
#include "path/echo.h"
#include "path/probe.h"

/* Longer than the slowest handshake, and short enough that few replays fit. */
#define COOKIE_EPOCH		(8 * HZ)
/* Knocks slow down from a long round trip to 160 ms. */
#define FIRST_KNOCK_NS		(10 * NSEC_PER_MSEC)
#define LAST_KNOCK_SHIFT	4
/* A knock on every plane brings a challenge on each; one hello will do. */
#define HELLO_GAP_NS		(FIRST_KNOCK_NS / 2)

static __le64 make_cookie(const struct mpnic_directory *dir, const struct in6_addr *address,
			  unsigned int plane, unsigned int age)
{
	u64 epoch = div_u64(get_jiffies_64(), COOKIE_EPOCH) - age;
	u64 words[2];

	memcpy(words, address, sizeof(words));
	return cpu_to_le64(siphash_4u64(words[0], words[1], plane, epoch, &dir->cookie_secret));
}

static bool is_proven(const struct mpnic_directory *dir, const struct mpnic_origin *from,
		      const struct mpnic_wire_proof *proof)
{
	return proof->echo == make_cookie(dir, &from->address, from->plane, 0) ||
	       proof->echo == make_cookie(dir, &from->address, from->plane, 1);
}

static void send_small(struct mpnic_directory *dir, const struct mpnic_envelope *to,
		       const struct mpnic_wire_proof *proof, struct sk_buff_head *out)
{
	struct sk_buff *skb = mpnic_packet_alloc(dir->underlay, sizeof(*proof));

	if (!skb)
		return;
	if (proof)
		skb_put_data(skb, proof, sizeof(*proof));
	mpnic_tag_send(dir, to, skb, NULL, out);
}

static void send_proof(struct mpnic_directory *dir, enum mpnic_type type, unsigned int plane,
		       const struct in6_addr *address, __le64 echo, struct sk_buff_head *out)
{
	const struct mpnic_envelope to = { .address = address, .type = type, .plane = plane };
	const struct mpnic_wire_proof proof = {
		.cookie = make_cookie(dir, address, plane, 0),
		.echo = echo,
	};

	send_small(dir, &to, &proof, out);
}

/* Only the plane with a route to the address will send it. */
void mpnic_handshake_knock(struct mpnic_directory *dir, const struct in6_addr *address,
			   struct sk_buff_head *out)
{
	mpnic_for_each_bit(plane, READ_ONCE(dir->underlay->view.carrier))
		send_proof(dir, MPNIC_TYPE_KNOCK, plane, address, 0, out);
}

/* Asks one host in 2^@sample_shift, on each of @planes, to knock. */
void mpnic_handshake_solicit(struct mpnic_directory *dir, u32 planes, u32 sample_shift,
			     struct sk_buff_head *out)
{
	const struct mpnic_wire_proof salt = { .cookie = cpu_to_le64(get_random_u32()) };
	struct mpnic_envelope to = { .type = MPNIC_TYPE_SOLICIT, .number = sample_shift };

	mpnic_for_each_bit(plane, planes & READ_ONCE(dir->underlay->view.carrier)) {
		to.plane = plane;
		mpnic_for_each_bit(kind, mpnic_group_kinds(dir->underlay, plane)) {
			to.address = mpnic_all_hosts(kind);
			send_small(dir, &to, &salt, out);
		}
	}
}

/* Hosts that are cabled to each other must know it, even if they never talk. */
void mpnic_handshake_notice(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			    struct sk_buff_head *out)
{
	const struct mpnic_wire_tagged *sender = &packet->header->tagged;

	if (mpnic_underlay_hear(dir->underlay, packet->from, ether_addr_to_u64(sender->node),
				ntohl(sender->boot)))
		mpnic_handshake_solicit(dir, BIT(packet->from->plane), MPNIC_GREETING, out);
}

void mpnic_handshake_reset(struct mpnic_directory *dir, const struct mpnic_origin *from,
			   u32 session, struct sk_buff_head *out)
{
	const struct mpnic_envelope to = {
		.address = &from->address, .type = MPNIC_TYPE_RESET,
		.number = session, .plane = from->plane,
	};

	if (!__ratelimit(&dir->reset_limit))
		return;
	mpnic_count(dir->underlay->stats, MPNIC_STAT(RESETS_SENT));
	send_small(dir, &to, NULL, out);
}

static void put_port(struct sk_buff *skb, const struct mpnic_addresses *addresses)
{
	struct mpnic_wire_addresses *wire = skb_put(skb, sizeof(*wire));

	memcpy(wire->link_local, &addresses->of[MPNIC_KIND_LINK_LOCAL].s6_addr[8],
	       sizeof(wire->link_local));
	wire->ipv4 = addresses->of[MPNIC_KIND_IPV4].s6_addr32[3];
	memcpy(wire->ipv6, &addresses->of[MPNIC_KIND_IPV6], sizeof(wire->ipv6));
}

static u32 put_addresses(const struct mpnic_underlay *underlay, struct sk_buff *skb)
{
	u32 planes = 0;

	for (int plane = 0; plane < MPNIC_MAX_PLANES; plane++) {
		const struct mpnic_port *port = rcu_dereference(underlay->ports[plane]);
		struct mpnic_addresses own;

		if (!port)
			continue;
		mpnic_port_read_addresses(port, &own);
		put_port(skb, &own);
		planes |= BIT(plane);
	}
	return planes;
}

/* Appends the addresses that the peer's hello gave, and returns their planes. */
u32 mpnic_peer_put_addresses(const struct mpnic_peer *peer, struct sk_buff *skb)
{
	u32 planes = 0;

	for (int plane = 0; plane < MPNIC_MAX_PLANES; plane++) {
		const struct mpnic_addresses *port = mpnic_paths_far_port(&peer->paths, plane);

		if (!mpnic_kinds(port))
			continue;
		put_port(skb, port);
		planes |= BIT(plane);
	}
	return planes;
}

/* Returns the generation of what it told. */
static u32 send_hello(struct mpnic_peer *peer, enum mpnic_type type,
		      const struct mpnic_origin *from, __le64 echo, struct sk_buff_head *out)
{
	const struct mpnic_envelope to = {
		.address = &from->address, .type = type, .plane = from->plane,
	};
	const struct mpnic_underlay *underlay = peer->dir->underlay;
	struct mpnic_identity *self = &peer->dir->identity;
	/* Pairs with the release in mpnic_identity_changed(). */
	u32 generation = smp_load_acquire(&self->generation);
	struct mpnic_wire_hello *hello;
	struct sk_buff *skb;

	skb = mpnic_packet_alloc(underlay, sizeof(*hello) + MPNIC_NAME_LEN + MPNIC_INFO_LEN +
				 MPNIC_MAX_ADDRESSES_LEN);
	if (!skb)
		return generation - 1;
	hello = skb_put_zero(skb, sizeof(*hello));
	hello->proof.cookie = make_cookie(peer->dir, &from->address, from->plane, 0);
	hello->proof.echo = echo;
	hello->nonce = cpu_to_le64(peer->handshake.nonce);
	hello->mtu = htons(READ_ONCE(underlay->view.mtu));
	hello->give_up_ms = htons(READ_ONCE(underlay->give_up_ms));
	memcpy(hello->mac, underlay->dev->dev_addr, ETH_ALEN);
	hello->planes = htonl(put_addresses(underlay, skb));

	spin_lock(&self->lock);
	hello->name_len = strlen(self->name);
	hello->info_len = self->info_len;
	skb_put_data(skb, self->name, hello->name_len);
	skb_put_data(skb, self->info, hello->info_len);
	spin_unlock(&self->lock);

	mpnic_tag_send(peer->dir, &to, skb, NULL, out);
	return generation;
}

/* Tries the address in use first, and all of them from then on. */
void mpnic_peer_knock(struct mpnic_peer *peer, struct sk_buff_head *out)
{
	const struct mpnic_paths *paths = &peer->paths;
	const struct mpnic_path *path;

	mpnic_for_each_path(path, paths, paths->planes & READ_ONCE(paths->underlay->view.carrier)) {
		const struct mpnic_addresses *addresses = mpnic_path_addresses(paths, path);
		u8 kinds = mpnic_kinds(addresses);

		if (!peer->handshake.knocks && kinds & BIT(path->kind))
			kinds = BIT(path->kind);
		mpnic_for_each_bit(kind, kinds)
			send_proof(peer->dir, MPNIC_TYPE_KNOCK, path->plane, &addresses->of[kind],
				   0, out);
	}
}

/* Is there a session, and does the peer know all that a hello would tell? */
bool mpnic_peer_is_settled(const struct mpnic_peer *peer)
{
	return peer->paths.choice.state == MPNIC_PEER_STATE_UP &&
	       peer->handshake.told_generation == READ_ONCE(peer->dir->identity.generation);
}

/* Until when the key that the session last showed is accepted. */
ktime_t mpnic_peer_key_lasts(const struct mpnic_peer *peer)
{
	return mpnic_keyring_accepts(rcu_dereference(peer->paths.underlay->keyring),
				     READ_ONCE(rcu_dereference(peer->paths.session)->proof));
}

/* A session whose key was removed must show another. Any ack or probe will do, in time;
 * after that, its frames wait for a handshake, which keeps its numbers.
 */
static void check_proof(struct mpnic_peer *peer, ktime_t now)
{
	struct mpnic_paths *paths = &peer->paths;
	ktime_t until;

	if (paths->choice.state != MPNIC_PEER_STATE_UP)
		return;
	until = mpnic_peer_key_lasts(peer);
	if (likely(until == KTIME_MAX))
		return;
	if (now >= until)
		return mpnic_paths_set_state(paths, MPNIC_PEER_STATE_CONNECTING, now);
	mpnic_alarm_set(&paths->alarm, until);
	if (!paths->tells && now - paths->reference_at > FIRST_KNOCK_NS)
		mpnic_probe_tell(paths, now);
}

/* The peer is in use, so it is connected and watched for a while more. */
void mpnic_peer_touch(struct mpnic_peer *peer, ktime_t now)
{
	struct mpnic_paths *paths = &peer->paths;
	bool was_active = mpnic_paths_are_active(paths, now);

	lockdep_assert_held(&paths->lock);
	WRITE_ONCE(paths->active_at, now);
	WRITE_ONCE(peer->used_at, jiffies);
	if (!was_active) {
		WRITE_ONCE(paths->asked_at, 0);
		paths->state_at = now;
		mpnic_probe_resume(paths, now);
	}
	if (paths->choice.state == MPNIC_PEER_STATE_HEARD)
		mpnic_paths_set_state(paths, MPNIC_PEER_STATE_CONNECTING, now);
	check_proof(peer, now);
	/* Its MAC may have been another peer's when its hello came. */
	if (paths->choice.state == MPNIC_PEER_STATE_UP &&
	    !mpnic_paths_silent_for(paths, MPNIC_CONTEST_NS, now))
		mpnic_fdb_learn(&peer->dir->fdb, peer, peer->mac, now);
	mpnic_paths_follow_view(paths, now);
	if (!peer->handshake.knock_at && !mpnic_peer_is_settled(peer))
		mpnic_alarm_set(&paths->alarm, now);
}

/* Knocks at an active peer until there is a session and the peer knows all. */
void mpnic_handshake_timer(struct mpnic_peer *peer, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_handshake *handshake = &peer->handshake;
	struct mpnic_paths *paths = &peer->paths;
	bool active = mpnic_paths_are_active(paths, now);
	s64 give_up = mpnic_give_up_ns(paths->underlay);

	if (active)
		check_proof(peer, now);
	if (paths->choice.state == MPNIC_PEER_STATE_UP ?
	    active && mpnic_paths_silent_for(paths, give_up, now) :
	    paths->choice.state == MPNIC_PEER_STATE_CONNECTING &&
	    (now - paths->state_at > give_up || !active))
		mpnic_paths_set_state(paths, MPNIC_PEER_STATE_LOST, now);

	if (!active || mpnic_peer_is_settled(peer)) {
		handshake->knock_at = 0;
		handshake->knocks = 0;
		return;
	}
	if (now >= handshake->knock_at) {
		mpnic_underlay_poll_carrier(paths->underlay);
		mpnic_peer_knock(peer, out);
		handshake->knock_at = now + (FIRST_KNOCK_NS << handshake->knocks);
		handshake->knocks = min(handshake->knocks + 1, LAST_KNOCK_SHIFT);
	}
	mpnic_alarm_set(&paths->alarm, handshake->knock_at);
}

static bool has_live_session(const struct mpnic_peer *peer)
{
	return rcu_access_pointer(peer->paths.session) &&
	       peer->paths.choice.state != MPNIC_PEER_STATE_LOST;
}

static bool is_own_address(const struct mpnic_peer *peer, const struct mpnic_tagged *packet)
{
	return mpnic_paths_is_source(&peer->paths, packet->header->plane, &packet->from->address);
}

/* Has a handshake shown that @packet came from an address of @peer? */
bool mpnic_peer_is_sender(const struct mpnic_peer *peer, const struct mpnic_tagged *packet)
{
	return mpnic_peer_state(peer) == MPNIC_PEER_STATE_UP && is_own_address(peer, packet);
}

/* If the peer has restarted, holds what would be sent to its old session. */
static void check_boot(struct mpnic_peer *peer, u32 boot, ktime_t now)
{
	if (peer->paths.choice.state == MPNIC_PEER_STATE_UP && boot != peer->handshake.boot &&
	    boot != peer->handshake.former_boot)
		mpnic_paths_set_state(&peer->paths, MPNIC_PEER_STATE_CONNECTING, now);
}

/* Learns what any tagged packet shows of its sender. It proves nothing, so it changes no
 * live session.
 */
void mpnic_peer_heard(struct mpnic_peer *peer, const struct mpnic_tagged *packet, ktime_t now)
{
	const struct mpnic_header *header = packet->header;
	struct mpnic_paths *paths = &peer->paths;
	struct mpnic_path *path = mpnic_path_get(paths, packet->from->plane);

	WRITE_ONCE(peer->used_at, jiffies);
	if (path && !has_live_session(peer))
		mpnic_path_guess(paths, packet->from, header->plane);
	if (path)
		path->hears |= BIT(header->plane);
	if (is_own_address(peer, packet))
		check_boot(peer, ntohl(header->tagged.boot), now);
}

/* May the proven sender of a packet speak for @peer? A stranger may only once the
 * session's own addresses have been asked and have not answered.
 */
static bool may_speak(struct mpnic_peer *peer, const struct mpnic_tagged *packet, ktime_t now)
{
	if (!has_live_session(peer) || is_own_address(peer, packet))
		return true;
	mpnic_peer_touch(peer, now);
	if (mpnic_paths_silent_for(&peer->paths, MPNIC_CONTEST_NS, now))
		return true;
	if (!peer->paths.tells)
		mpnic_probe_tell(&peer->paths, now);
	return false;
}

static void read_addresses(const struct mpnic_wire_addresses *wire, struct in6_addr *of)
{
	if (memchr_inv(wire->link_local, 0, sizeof(wire->link_local))) {
		of[MPNIC_KIND_LINK_LOCAL].s6_addr32[0] = htonl(0xfe800000);
		memcpy(&of[MPNIC_KIND_LINK_LOCAL].s6_addr[8], wire->link_local,
		       sizeof(wire->link_local));
	}
	if (mpnic_is_unicast_ipv4(wire->ipv4))
		ipv6_addr_set_v4mapped(wire->ipv4, &of[MPNIC_KIND_IPV4]);
	memcpy(&of[MPNIC_KIND_IPV6], wire->ipv6, sizeof(wire->ipv6));
	if (mpnic_kind_of(&of[MPNIC_KIND_IPV6]) != MPNIC_KIND_IPV6)
		of[MPNIC_KIND_IPV6] = in6addr_any;
}

/* A relay says where a peer is. That proves nothing, so a live session keeps its addresses. */
void mpnic_peer_introduce(struct mpnic_peer *peer, const struct mpnic_wire_relayed *relayed,
			  enum mpnic_kind preferred, ktime_t now)
{
	const struct mpnic_wire_addresses *wire = (const void *)(relayed + 1);
	struct mpnic_paths *paths = &peer->paths;
	u32 planes = ntohl(relayed->planes);
	struct mpnic_remote *remote;
	struct mpnic_path *path;

	WRITE_ONCE(peer->used_at, jiffies);
	check_boot(peer, ntohl(relayed->boot), now);
	remote = has_live_session(peer) ? NULL : mpnic_remote_copy(paths, fls(planes));
	if (!remote)
		return;
	memset(remote->ports, 0, remote->count * sizeof(*remote->ports));
	mpnic_for_each_bit(plane, planes)
		read_addresses(wire++, remote->ports[plane].of);
	mpnic_paths_set_remote(paths, remote);
	mpnic_for_each_bit(plane, planes & READ_ONCE(paths->underlay->view.present))
		mpnic_path_get(paths, plane);
	mpnic_for_each_path(path, paths, paths->planes) {
		WRITE_ONCE(path->kind, preferred);
		WRITE_ONCE(path->proven, false);
		path->greeted = false;
		path->trusted = false;
	}
}

/* Fills @remote from the hello and makes it the peer's. Paths whose address is gone start
 * afresh, with the @preferred kind.
 */
static void set_addresses(struct mpnic_peer *peer, struct mpnic_remote *remote,
			  const struct mpnic_wire_hello *hello, enum mpnic_kind preferred)
{
	const struct mpnic_wire_addresses *wire = (const void *)(hello + 1);
	struct mpnic_paths *paths = &peer->paths;
	struct mpnic_path *path;

	memset(remote->ports, 0, remote->count * sizeof(*remote->ports));
	mpnic_for_each_bit(plane, ntohl(hello->planes)) {
		read_addresses(wire++, remote->ports[plane].of);
		mpnic_listed_claim(&peer->dir->listed, peer->node, &remote->ports[plane]);
	}
	mpnic_for_each_path(path, paths, paths->planes) {
		if (path->far_plane < remote->count && (path->proven || path->check.next_at) &&
		    ipv6_addr_equal(mpnic_path_address(paths, path),
				    &remote->ports[path->far_plane].of[path->kind]))
			continue;
		mpnic_path_restart(path);
		WRITE_ONCE(path->proven, false);
		WRITE_ONCE(path->kind, preferred);
	}
	mpnic_paths_set_remote(paths, remote);
}

static u64 remote_nonce(const struct mpnic_peer *peer)
{
	const struct mpnic_session *session = rcu_dereference(peer->paths.session);

	return session ? session->rx.nonces.sender : 0;
}

static bool is_retired(const struct mpnic_handshake *handshake, u64 nonce)
{
	for (int i = 0; i < ARRAY_SIZE(handshake->former_nonces); i++)
		if (handshake->former_nonces[i] == nonce)
			return true;
	return false;
}

/* Returns false if memory is short; the peer will knock again. */
static bool install(struct mpnic_peer *peer, const struct mpnic_tagged *packet,
		    const struct mpnic_wire_hello *hello, ktime_t now)
{
	u64 *former = peer->handshake.former_nonces, old_nonce = remote_nonce(peer);
	struct mpnic_paths *paths = &peer->paths;
	u32 planes = ntohl(hello->planes);
	struct mpnic_remote *remote;
	const u8 *text;

	/* A plane that we add later brings a new hello. */
	mpnic_for_each_bit(plane, planes & READ_ONCE(paths->underlay->view.present))
		if (!mpnic_path_get(paths, plane))
			return false;
	remote = mpnic_remote_copy(paths, fls(planes));
	if (!remote)
		return false;
	if (old_nonce != le64_to_cpu(hello->nonce)) {
		if (mpnic_peer_new_session(peer, le64_to_cpu(hello->nonce), packet->key)) {
			kfree(remote);
			return false;
		}
		memmove(former + 1, former,
			sizeof(peer->handshake.former_nonces) - sizeof(*former));
		*former = old_nonce;
		mpnic_paths_restart(paths, now);
		mpnic_count(paths->underlay->stats, MPNIC_STAT(SESSIONS));
	}
	mpnic_session_prove(rcu_dereference(paths->session), packet->key);
	set_addresses(peer, remote, hello, mpnic_kind_of(&packet->from->address));
	paths->hearsay.present = planes;
	paths->mtu = ntohs(hello->mtu);
	WRITE_ONCE(paths->give_up_ms, ntohs(hello->give_up_ms));
	peer->features = ntohl(hello->features);
	memcpy(peer->mac, hello->mac, ETH_ALEN);

	text = (const u8 *)(hello + 1) + hweight32(planes) * sizeof(struct mpnic_wire_addresses);
	memcpy(peer->name, text, hello->name_len);
	peer->name[hello->name_len] = '\0';
	memcpy(peer->info, text + hello->name_len, hello->info_len);
	peer->info_len = hello->info_len;
	return true;
}

/* The cookies have crossed this path both ways, so the first frames need not wait for a ping. */
static void greet(struct mpnic_paths *paths, const struct mpnic_origin *from)
{
	struct mpnic_path *path = paths->of[from->plane];

	if (path && ipv6_addr_equal(mpnic_path_address(paths, path), &from->address))
		path->greeted = true;
}

static int take_hello(struct mpnic_peer *peer, const struct mpnic_tagged *packet,
		      const struct mpnic_wire_hello *hello, ktime_t now, struct sk_buff_head *out)
{
	bool known = remote_nonce(peer) == le64_to_cpu(hello->nonce);
	bool was_up = known && mpnic_peer_state(peer) == MPNIC_PEER_STATE_UP;
	struct mpnic_handshake *handshake = &peer->handshake;
	u32 boot = ntohl(packet->header->tagged.boot), generation;
	struct mpnic_paths *paths = &peer->paths;

	/* Only the peer knows its nonce, wherever it has moved. */
	if (!known && !may_speak(peer, packet, now))
		return MPNIC_STAT(RX_DROP_SOURCE);
	/* We would number from the start, and the peer would go on where it was. If this is
	 * more than a late hello, we need a new nonce too.
	 */
	if (!known && is_retired(handshake, le64_to_cpu(hello->nonce))) {
		if (paths->choice.state != MPNIC_PEER_STATE_UP)
			mpnic_peer_abandon(peer);
		return MPNIC_STAT(RX_DROP_SESSION);
	}
	if (!install(peer, packet, hello, now))
		return MPNIC_STAT(RX_DROP_NO_MEMORY);
	if (handshake->boot != boot)
		handshake->former_boot = handshake->boot;
	handshake->boot = boot;

	if (packet->header->type == MPNIC_TYPE_WELCOME) {
		handshake->told_generation = handshake->telling_generation;
	} else {
		generation = send_hello(peer, MPNIC_TYPE_WELCOME, packet->from, hello->proof.cookie,
					out);
		if (!known)
			handshake->told_generation = generation;
	}
	if (!was_up)
		WRITE_ONCE(paths->asked_at, 0);
	mpnic_paths_set_state(paths, MPNIC_PEER_STATE_UP, now);
	/* An answer to our own knock is no use of the peer, or neither would ever fall idle. */
	if (!known) {
		greet(paths, packet->from);
		mpnic_peer_touch(peer, now);
	}
	mpnic_paths_judge(paths, now);
	if (was_up)
		return 0;
	mpnic_probe_resume(paths, now);
	if (now < paths->examine_until)
		mpnic_echo_request(paths, &(struct mpnic_request) {}, now, out);
	return 0;
}

/* Bytes past the info are left for later versions. */
static bool is_well_formed(const struct sk_buff *skb)
{
	const struct mpnic_wire_hello *hello = (const void *)skb->data;

	return skb->len >= sizeof(*hello) && hello->nonce && hello->name_len <= MPNIC_NAME_LEN &&
	       hello->info_len <= MPNIC_INFO_LEN && ntohs(hello->mtu) >= ETH_MIN_MTU &&
	       skb->len >= sizeof(*hello) + hello->name_len + hello->info_len +
			   hweight32(ntohl(hello->planes)) * sizeof(struct mpnic_wire_addresses);
}

static int take_reset(struct mpnic_directory *dir, const struct mpnic_tagged *packet, ktime_t now)
{
	struct mpnic_peer *peer = mpnic_peer_find(dir, packet->header->tagged.node);
	const struct mpnic_session *session;
	int stat = MPNIC_STAT(RX_DROP_SESSION);

	if (!peer)
		return stat;
	spin_lock(&peer->paths.lock);
	session = rcu_dereference(peer->paths.session);
	if (session && session->tx.id == ntohl(packet->header->tagged.number) &&
	    is_own_address(peer, packet)) {
		if (peer->paths.choice.state == MPNIC_PEER_STATE_UP)
			mpnic_paths_set_state(&peer->paths, MPNIC_PEER_STATE_CONNECTING, now);
		stat = 0;
	}
	spin_unlock(&peer->paths.lock);
	return stat;
}

/* It makes no peer, but may show that a cable of one has moved. */
static int take_greeting(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			 ktime_t now)
{
	struct mpnic_peer *peer = mpnic_peer_find(dir, packet->header->tagged.node);

	if (peer) {
		spin_lock(&peer->paths.lock);
		mpnic_peer_heard(peer, packet, now);
		mpnic_paths_judge(&peer->paths, now);
		spin_unlock(&peer->paths.lock);
	}
	return 0;
}

/* All planes must agree on who is in the sample, hence the sender's salt. */
static bool is_sampled(const struct mpnic_directory *dir, const struct mpnic_header *header,
		       const struct mpnic_wire_proof *salt)
{
	u32 shift = min_t(u32, ntohl(header->tagged.number), 31);

	return !(jhash(dir->identity.node, MPNIC_NODE_LEN, le64_to_cpu(salt->cookie)) &
		 (BIT(shift) - 1));
}

static int take_step(struct mpnic_peer *peer, const struct mpnic_tagged *packet,
		     const void *payload, ktime_t now, struct sk_buff_head *out)
{
	const struct mpnic_origin *from = packet->from;
	const struct mpnic_wire_proof *proof = payload;

	mpnic_peer_heard(peer, packet, now);
	switch (packet->header->type) {
	case MPNIC_TYPE_SOLICIT:
		send_proof(peer->dir, MPNIC_TYPE_KNOCK, from->plane, &from->address, 0, out);
		return 0;
	case MPNIC_TYPE_KNOCK:
		send_proof(peer->dir, MPNIC_TYPE_CHALLENGE, from->plane, &from->address,
			   proof->cookie, out);
		return 0;
	case MPNIC_TYPE_CHALLENGE:
		if (!may_speak(peer, packet, now))
			return MPNIC_STAT(RX_DROP_SOURCE);
		if (now - peer->handshake.hello_at < HELLO_GAP_NS)
			return 0;
		peer->handshake.hello_at = now;
		/* So that a lost welcome is asked for again, unless our knocks see to that. */
		if (!peer->handshake.knock_at)
			mpnic_peer_touch(peer, now);
		peer->handshake.telling_generation = send_hello(peer, MPNIC_TYPE_HELLO, from,
								proof->cookie, out);
		return 0;
	default:
		return take_hello(peer, packet, payload, now, out);
	}
}

/* Returns 0, or the counter of the reason to drop @skb, which is linear. */
int mpnic_handshake_receive(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			    const struct sk_buff *skb, ktime_t now, struct sk_buff_head *out)
{
	const struct mpnic_wire_proof *proof = (const void *)skb->data;
	const struct mpnic_header *header = packet->header;
	struct mpnic_peer *peer;
	int stat;

	if (header->type == MPNIC_TYPE_RESET)
		return take_reset(dir, packet, now);
	if (skb->len < sizeof(*proof))
		return MPNIC_STAT(RX_DROP_SHORT);
	if (header->type == MPNIC_TYPE_SOLICIT && ntohl(header->tagged.number) == MPNIC_GREETING)
		return take_greeting(dir, packet, now);
	if (header->type == MPNIC_TYPE_SOLICIT && !is_sampled(dir, header, proof))
		return 0;
	if (header->type >= MPNIC_TYPE_HELLO && !is_well_formed(skb))
		return MPNIC_STAT(RX_DROP_MALFORMED);
	if (header->type >= MPNIC_TYPE_CHALLENGE && !is_proven(dir, packet->from, proof))
		return MPNIC_STAT(RX_DROP_SESSION);
	/* A key that is on its way out finishes what is in flight, and starts nothing. */
	if (header->type >= MPNIC_TYPE_HELLO && packet->key->expires)
		return MPNIC_STAT(RX_DROP_KEY);

	peer = mpnic_peer_get(dir, header->tagged.node);
	if (!peer)
		return MPNIC_STAT(PEERS_REFUSED);
	spin_lock(&peer->paths.lock);
	stat = take_step(peer, packet, skb->data, now, out);
	spin_unlock(&peer->paths.lock);
	return stat;
}
