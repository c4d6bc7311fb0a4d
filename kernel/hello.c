// SPDX-License-Identifier: GPL-2.0
/* The handshake: knock, challenge, hello, welcome.
 *
 * The first two are small and trade cookies, so that each end has proved its
 * address before it is told a session id or sent anything large.
 */
#include <linux/etherdevice.h>
#include <linux/jhash.h>

#include "flood.h"
#include "hello.h"
#include "listed.h"
#include "plane.h"
#include "probe.h"
#include "session.h"
#include "tag.h"

#define COOKIE_EPOCH		(8 * HZ)
#define FIRST_KNOCK_NS		(10 * NSEC_PER_MSEC)
#define LAST_KNOCK_SHIFT	4
/* A knock on every plane brings a challenge on each; one hello will do. */
#define HELLO_GAP_NS		(5 * NSEC_PER_MSEC)
/* So long a session's own addresses have to answer for it against a rival. */
#define CONTEST_NS		(500 * NSEC_PER_MSEC)
/* Longer than a plane or a neighbour's queue holds a packet. */
#define WARY_NS			(10LL * NSEC_PER_SEC)

static __le64 make_cookie(const struct mpnic *mp, const struct in6_addr *address,
			  unsigned int plane, unsigned int age)
{
	u64 epoch = div_u64(get_jiffies_64(), COOKIE_EPOCH) - age;
	u64 words[2];

	memcpy(words, address, sizeof(words));
	return cpu_to_le64(siphash_4u64(words[0], words[1], plane, epoch,
					&mp->cookie_secret));
}

static bool is_proven(const struct mpnic *mp, const struct mpnic_origin *from,
		      const struct mpnic_wire_proof *proof)
{
	return proof->echo == make_cookie(mp, &from->address, from->plane, 0) ||
	       proof->echo == make_cookie(mp, &from->address, from->plane, 1);
}

static void send_small(struct mpnic *mp, const struct mpnic_envelope *to,
		       const struct mpnic_wire_proof *proof,
		       struct sk_buff_head *out)
{
	struct sk_buff *skb = mpnic_packet_alloc(mp, sizeof(*proof));

	if (!skb)
		return;
	if (proof)
		skb_put_data(skb, proof, sizeof(*proof));
	mpnic_tag_send(mp, to, skb, mpnic_tag_digest(mp, skb), out);
}

static void send_proof(struct mpnic *mp, enum mpnic_type type,
		       unsigned int plane, const struct in6_addr *address,
		       __le64 echo, struct sk_buff_head *out)
{
	const struct mpnic_envelope to = {
		.address = address, .type = type, .plane = plane,
	};
	const struct mpnic_wire_proof proof = {
		.cookie = make_cookie(mp, address, plane, 0),
		.echo = echo,
	};

	send_small(mp, &to, &proof, out);
}

void mpnic_hello_knock(struct mpnic *mp, unsigned int plane,
		       const struct in6_addr *address, struct sk_buff_head *out)
{
	send_proof(mp, MPNIC_TYPE_KNOCK, plane, address, 0, out);
}

/* Asks one host in 2^@sample_shift, on every plane, to knock. */
void mpnic_hello_solicit(struct mpnic *mp, u32 sample_shift,
			 struct sk_buff_head *out)
{
	const struct mpnic_wire_proof salt = {
		.cookie = cpu_to_le64(get_random_u32()),
	};
	struct mpnic_envelope to = {
		.type = MPNIC_TYPE_SOLICIT, .number = sample_shift,
	};

	mpnic_for_each_bit(plane, READ_ONCE(mp->view.carrier)) {
		to.plane = plane;
		to.address = mpnic_flood_group(mp, plane);
		if (to.address)
			send_small(mp, &to, &salt, out);
	}
}

void mpnic_hello_reset(struct mpnic *mp, const struct mpnic_origin *from,
		       u32 session, struct sk_buff_head *out)
{
	const struct mpnic_envelope to = {
		.address = &from->address, .type = MPNIC_TYPE_RESET,
		.number = session, .plane = from->plane,
	};

	if (!__ratelimit(&mp->reset_limit))
		return;
	mpnic_count(mp, MPNIC_STAT(RESETS_SENT));
	send_small(mp, &to, NULL, out);
}

static u32 put_addresses(const struct mpnic *mp, struct sk_buff *skb)
{
	const struct mpnic_plane *plane;
	u32 planes = 0;

	mpnic_for_each_plane(plane, mp) {
		struct mpnic_wire_addresses *wire = skb_put(skb, sizeof(*wire));
		struct mpnic_addresses own;

		mpnic_plane_addresses(plane, &own);
		memcpy(wire->link_local, &own.of[MPNIC_KIND_LINK_LOCAL].s6_addr[8],
		       sizeof(wire->link_local));
		wire->ipv4 = own.of[MPNIC_KIND_IPV4].s6_addr32[3];
		memcpy(wire->ipv6, &own.of[MPNIC_KIND_IPV6], sizeof(wire->ipv6));
		planes |= BIT(plane->index);
	}
	return planes;
}

/* Returns the generation of what it told. */
static u32 send_hello(struct mpnic_peer *peer, enum mpnic_type type,
		      const struct mpnic_origin *from, __le64 echo,
		      struct sk_buff_head *out)
{
	const struct mpnic_envelope to = {
		.address = &from->address, .type = type, .plane = from->plane,
	};
	struct mpnic *mp = peer->mp;
	/* Pairs with the release in mpnic_hello_changed(). */
	u32 generation = smp_load_acquire(&mp->hello_generation);
	struct mpnic_wire_hello *hello;
	struct sk_buff *skb;

	skb = mpnic_packet_alloc(mp, sizeof(*hello) + MPNIC_NAME_LEN +
				 MPNIC_INFO_LEN + MPNIC_MAX_PLANES *
				 sizeof(struct mpnic_wire_addresses));
	if (!skb)
		return generation - 1;

	hello = skb_put_zero(skb, sizeof(*hello));
	hello->proof.cookie = make_cookie(mp, &from->address, from->plane, 0);
	hello->proof.echo = echo;
	hello->session = htonl(peer->session);
	hello->mtu = htons(READ_ONCE(mp->view.mtu));
	memcpy(hello->mac, mp->dev->dev_addr, ETH_ALEN);
	hello->planes = htonl(put_addresses(mp, skb));

	spin_lock(&mp->view_lock);
	hello->name_len = strlen(mp->name);
	hello->info_len = mp->info_len;
	skb_put_data(skb, mp->name, hello->name_len);
	skb_put_data(skb, mp->info, hello->info_len);
	spin_unlock(&mp->view_lock);

	mpnic_tag_send(mp, &to, skb, mpnic_tag_digest(mp, skb), out);
	return generation;
}

/* Tries the address in use first, and all of them from then on. */
void mpnic_hello_knock_peer(struct mpnic_peer *peer, struct sk_buff_head *out)
{
	const struct mpnic_path *path;
	struct mpnic *mp = peer->mp;

	mpnic_for_each_path(path, peer, peer->planes & READ_ONCE(mp->view.carrier)) {
		u8 kinds = mpnic_kinds(&path->addresses);

		if (!peer->knocks && kinds & BIT(path->kind))
			kinds = BIT(path->kind);
		mpnic_for_each_bit(kind, kinds)
			mpnic_hello_knock(mp, path->plane,
					  &path->addresses.of[kind], out);
	}
}

static bool is_settled(const struct mpnic_peer *peer)
{
	return peer->state == MPNIC_PEER_STATE_UP &&
	       peer->told_generation == READ_ONCE(peer->mp->hello_generation);
}

/* Starts knocking, unless there is a session and the peer knows all. */
void mpnic_hello_connect(struct mpnic_peer *peer, ktime_t now)
{
	if (peer->knock_at || is_settled(peer))
		return;
	peer->knocks = 0;
	peer->knock_at = now;
	mpnic_peer_arm(peer, now);
	if (peer->state == MPNIC_PEER_STATE_HEARD)
		mpnic_peer_set_state(peer, MPNIC_PEER_STATE_CONNECTING, now);
}

void mpnic_hello_timer(struct mpnic_peer *peer, ktime_t now,
		       struct sk_buff_head *out)
{
	bool active = mpnic_peer_is_active(peer, now);

	if (peer->state == MPNIC_PEER_STATE_UP ?
	    active && mpnic_peer_is_silent(peer, now) :
	    peer->state == MPNIC_PEER_STATE_CONNECTING &&
	    now - peer->connect_at > MPNIC_GIVE_UP_NS)
		mpnic_peer_set_state(peer, MPNIC_PEER_STATE_LOST, now);

	if (!active || is_settled(peer))
		peer->knock_at = 0;
	if (!peer->knock_at)
		return;
	if (now >= peer->knock_at) {
		mpnic_planes_poll_carrier(peer->mp);
		mpnic_hello_knock_peer(peer, out);
		peer->knock_at = now + (FIRST_KNOCK_NS << peer->knocks);
		peer->knocks = min(peer->knocks + 1, LAST_KNOCK_SHIFT);
	}
	mpnic_peer_arm(peer, peer->knock_at);
}

static bool has_live_session(const struct mpnic_peer *peer)
{
	return peer->remote_session && peer->state != MPNIC_PEER_STATE_LOST;
}

static bool is_own_address(const struct mpnic_peer *peer,
			   const struct mpnic_origin *from,
			   const struct mpnic_header *header)
{
	const struct mpnic_path *path = peer->paths[header->plane];

	return path && mpnic_path_has_address(path, &from->address);
}

/* Learns what any tagged packet shows of its sender. It proves nothing, so it
 * changes no live session.
 */
void mpnic_hello_heard(struct mpnic_peer *peer, const struct mpnic_origin *from,
		       const struct mpnic_header *header, ktime_t now)
{
	enum mpnic_kind kind = mpnic_kind_of(&from->address);
	struct mpnic_path *path;

	peer->used_at = jiffies;
	spin_lock(&peer->rx.lock);
	path = mpnic_path_get(peer, from->plane);
	if (path)
		path->hears |= BIT(header->plane);
	if (path && !has_live_session(peer) &&
	    (header->plane == from->plane || !mpnic_kinds(&path->addresses)) &&
	    !mpnic_path_has_address(path, &from->address)) {
		path->addresses.of[kind] = from->address;
		path->kind = kind;
		path->proven = false;
		path->trusted = false;
	}
	spin_unlock(&peer->rx.lock);

	/* It has restarted, so hold what would be sent to its old session. */
	if (peer->state == MPNIC_PEER_STATE_UP &&
	    ntohl(header->tagged.boot) != peer->boot &&
	    ntohl(header->tagged.boot) != peer->former_boot &&
	    is_own_address(peer, from, header))
		mpnic_peer_set_state(peer, MPNIC_PEER_STATE_CONNECTING, now);
}

/* May the proven sender of a packet speak for @peer? A stranger may only once
 * the session's own addresses have been asked and have not answered.
 */
static bool may_speak(struct mpnic_peer *peer, const struct mpnic_origin *from,
		      const struct mpnic_header *header, ktime_t now)
{
	if (!has_live_session(peer) || is_own_address(peer, from, header))
		return true;
	mpnic_peer_touch(peer, now);
	if (peer->asked_at && now - peer->asked_at > CONTEST_NS)
		return true;
	if (!peer->tells)
		mpnic_probe_tell(peer, now);
	return false;
}

static void read_addresses(const struct mpnic_wire_addresses *wire,
			   struct mpnic_addresses *addresses)
{
	struct in6_addr *of = addresses->of;

	memset(addresses, 0, sizeof(*addresses));
	if (!wire)
		return;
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

static void set_addresses(struct mpnic_peer *peer, struct mpnic_path *path,
			  const struct mpnic_wire_addresses *wire,
			  enum mpnic_kind preferred)
{
	const struct in6_addr was = *mpnic_path_address(path);

	read_addresses(wire, &path->addresses);
	mpnic_listed_claim(peer, &path->addresses);
	if (ipv6_addr_equal(&was, mpnic_path_address(path)) &&
	    (path->proven || path->check.next_at))
		return;
	mpnic_path_restart(peer, path);
	path->proven = false;
	path->kind = preferred;
}

static void retire_session(struct mpnic_peer *peer)
{
	u32 *former = peer->former_sessions;

	memmove(former + 1, former, sizeof(peer->former_sessions) - sizeof(*former));
	*former = peer->remote_session;
}

static bool is_retired(const struct mpnic_peer *peer, u32 session)
{
	for (int i = 0; i < ARRAY_SIZE(peer->former_sessions); i++)
		if (peer->former_sessions[i] == session)
			return true;
	return false;
}

/* Returns false if a path could not be made; the peer will knock again. */
static bool install(struct mpnic_peer *peer, const struct mpnic_origin *from,
		    const struct mpnic_wire_hello *hello)
{
	const struct mpnic_wire_addresses *wire = (const void *)(hello + 1);
	u32 planes = ntohl(hello->planes);
	struct mpnic_path *path;
	const u8 *text;

	/* A plane that we add later brings a new hello. */
	mpnic_for_each_bit(plane, planes & READ_ONCE(peer->mp->view.present))
		if (!mpnic_path_get(peer, plane))
			return false;

	peer->remote_planes = planes;
	peer->mtu = ntohs(hello->mtu);
	peer->features = ntohl(hello->features);
	memcpy(peer->mac, hello->mac, ETH_ALEN);
	if (peer->remote_session != ntohl(hello->session)) {
		retire_session(peer);
		mpnic_session_start(peer, ntohl(hello->session));
	}
	mpnic_for_each_path(path, peer, peer->planes) {
		u32 bit = BIT(path->plane);

		set_addresses(peer, path,
			      planes & bit ? wire + hweight32(planes & (bit - 1)) : NULL,
			      mpnic_kind_of(&from->address));
	}

	text = (const u8 *)(wire + hweight32(planes));
	memcpy(peer->name, text, hello->name_len);
	peer->name[hello->name_len] = '\0';
	memcpy(peer->info, text + hello->name_len, hello->info_len);
	peer->info_len = hello->info_len;
	return true;
}

static int take_hello(struct mpnic_peer *peer, const struct mpnic_origin *from,
		      const struct mpnic_header *header,
		      const struct mpnic_wire_hello *hello, ktime_t now,
		      struct sk_buff_head *out)
{
	bool known = peer->remote_session == ntohl(hello->session), installed;
	bool was_up = known && peer->state == MPNIC_PEER_STATE_UP;
	u32 generation;

	/* Only the peer knows its id, wherever it has moved. */
	if (!known && !may_speak(peer, from, header, now))
		return MPNIC_STAT(RX_DROP_SOURCE);
	/* We would number from the start, and the peer would go on where it
	 * was. If this is more than a late hello, we need a new id too.
	 */
	if (!known && is_retired(peer, ntohl(hello->session))) {
		if (peer->state != MPNIC_PEER_STATE_UP)
			mpnic_peer_abandon(peer);
		return MPNIC_STAT(RX_DROP_SESSION);
	}

	spin_lock(&peer->rx.lock);
	if (!known && peer->remote_session)
		peer->rx.wary_until = now + WARY_NS;
	installed = install(peer, from, hello);
	spin_unlock(&peer->rx.lock);
	if (!installed)
		return MPNIC_STAT(RX_DROP_NO_MEMORY);

	if (peer->boot != ntohl(header->tagged.boot))
		peer->former_boot = peer->boot;
	peer->boot = ntohl(header->tagged.boot);
	if (header->type == MPNIC_TYPE_WELCOME) {
		peer->told_generation = peer->telling_generation;
	} else {
		generation = send_hello(peer, MPNIC_TYPE_WELCOME, from,
					hello->proof.cookie, out);
		if (!known)
			peer->told_generation = generation;
	}

	mpnic_peer_set_state(peer, MPNIC_PEER_STATE_UP, now);
	mpnic_peer_touch(peer, now);
	mpnic_paths_judge(peer, now);
	if (was_up)
		return 0;
	peer->asked_at = 0;
	mpnic_probe_resume(peer, now);
	if (now < peer->examine_until)
		mpnic_probe_request(peer, 0, now, out);
	return 0;
}

/* Bytes past the info are left for later versions. */
static bool is_well_formed(const struct sk_buff *skb)
{
	const struct mpnic_wire_hello *hello = (const void *)skb->data;

	return skb->len >= sizeof(*hello) && hello->session &&
	       hello->name_len <= MPNIC_NAME_LEN &&
	       hello->info_len <= MPNIC_INFO_LEN &&
	       ntohs(hello->mtu) >= ETH_MIN_MTU &&
	       skb->len >= sizeof(*hello) + hello->name_len + hello->info_len +
			   hweight32(ntohl(hello->planes)) *
			   sizeof(struct mpnic_wire_addresses);
}

static int take_reset(struct mpnic *mp, const struct mpnic_origin *from,
		      const struct mpnic_header *header, ktime_t now)
{
	struct mpnic_peer *peer = mpnic_peer_by_node(mp, header->tagged.node);
	int stat = MPNIC_STAT(RX_DROP_SESSION);

	if (!peer)
		return stat;
	spin_lock(&peer->lock);
	if (peer->remote_session == ntohl(header->tagged.number) &&
	    is_own_address(peer, from, header)) {
		if (peer->state == MPNIC_PEER_STATE_UP)
			mpnic_peer_set_state(peer, MPNIC_PEER_STATE_CONNECTING,
					     now);
		stat = 0;
	}
	spin_unlock(&peer->lock);
	return stat;
}

/* All planes must agree on who is in the sample, hence the sender's salt. */
static bool is_sampled(const struct mpnic *mp, const struct mpnic_header *header,
		       const struct mpnic_wire_proof *salt)
{
	u32 shift = min_t(u32, ntohl(header->tagged.number), 31);

	return !(jhash(mp->node, MPNIC_NODE_LEN, le64_to_cpu(salt->cookie)) &
		 (BIT(shift) - 1));
}

static int take_step(struct mpnic_peer *peer, const struct mpnic_origin *from,
		     const struct mpnic_header *header, const void *payload,
		     ktime_t now, struct sk_buff_head *out)
{
	const struct mpnic_wire_proof *proof = payload;

	mpnic_hello_heard(peer, from, header, now);
	switch (header->type) {
	case MPNIC_TYPE_SOLICIT:
		mpnic_hello_knock(peer->mp, from->plane, &from->address, out);
		return 0;
	case MPNIC_TYPE_KNOCK:
		send_proof(peer->mp, MPNIC_TYPE_CHALLENGE, from->plane,
			   &from->address, proof->cookie, out);
		return 0;
	case MPNIC_TYPE_CHALLENGE:
		if (!may_speak(peer, from, header, now))
			return MPNIC_STAT(RX_DROP_SOURCE);
		if (now - peer->hello_at < HELLO_GAP_NS)
			return 0;
		peer->hello_at = now;
		/* So that a lost welcome is asked for again. */
		mpnic_peer_touch(peer, now);
		peer->telling_generation = send_hello(peer, MPNIC_TYPE_HELLO, from,
						      proof->cookie, out);
		return 0;
	default:
		return take_hello(peer, from, header, payload, now, out);
	}
}

/* Returns 0, or the counter of the reason to drop @skb, which is linear. */
int mpnic_hello_receive(struct mpnic *mp, const struct mpnic_origin *from,
			const struct mpnic_header *header,
			const struct sk_buff *skb, ktime_t now,
			struct sk_buff_head *out)
{
	const struct mpnic_wire_proof *proof = (const void *)skb->data;
	struct mpnic_peer *peer;
	int stat;

	if (header->type == MPNIC_TYPE_RESET)
		return take_reset(mp, from, header, now);
	if (skb->len < sizeof(*proof))
		return MPNIC_STAT(RX_DROP_SHORT);
	if (header->type == MPNIC_TYPE_SOLICIT && !is_sampled(mp, header, proof))
		return 0;
	if (header->type >= MPNIC_TYPE_HELLO && !is_well_formed(skb))
		return MPNIC_STAT(RX_DROP_MALFORMED);
	if (header->type >= MPNIC_TYPE_CHALLENGE && !is_proven(mp, from, proof))
		return MPNIC_STAT(RX_DROP_SESSION);

	peer = mpnic_peer_get(mp, header->tagged.node);
	if (!peer)
		return MPNIC_STAT(PEERS_REFUSED);
	spin_lock(&peer->lock);
	stat = take_step(peer, from, header, skb->data, now, out);
	spin_unlock(&peer->lock);
	return stat;
}
