// SPDX-License-Identifier: GPL-2.0
/* Serves the hosts that list this one. It keeps what they announce, and passes their
 * floods on: a question to the owner of its target, and the rest to every peer. The
 * sender's addresses go along, so the answer and all that follows take the direct way.
 */
#include <linux/jhash.h>
#include <linux/slab.h>

#include "discovery/fanout.h"
#include "discovery/handshake.h"

#define QUEUE_LIMIT	2048
/* Each kind of frame that goes to all peers may take 65,536 packets a second, and one
 * sender or target a quarter of that.
 */
#define NS_PER_COPY	(NSEC_PER_SEC / 65536)
#define SHARE		4
/* However few the peers, a frame counts as so many: 64 searches a second, and 512 others. */
#define LEAST_SEARCH	1024
#define LEAST_OTHER	128
/* Two copies survive a dead plane. Up to so many peers get one on every plane. */
#define COPIES		2
#define FEW_PEERS	64

/* In skb->cb. A flood is queued as it will be relayed. */
struct job {
	u64 node;
	struct in6_addr address;
	enum mpnic_type type;
	u32 number;
	u16 frame;			/* its offset */
	u8 plane;
	bool repeated;
	bool lists;			/* the sender lists us; else we only stand in */
};

struct relayed {
	struct mpnic_fanout fanout;
	const struct job *job;
};

static struct job *job_of(const struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct job) > sizeof(skb->cb));
	return (struct job *)skb->cb;
}

static struct mpnic_directory *dir_of(struct mpnic_relay *relay)
{
	return container_of(relay, struct mpnic_directory, relay);
}

/* Token buckets that hold one second, each kept as the time up to which it is spent. */
static bool has_tokens(ktime_t spent, ktime_t now)
{
	return spent - now < NSEC_PER_SEC;
}

static void spend(ktime_t *spent, s64 ns, ktime_t now)
{
	*spent = max(*spent, now) + ns;
}

static s64 cost_of(u32 peers, u32 least)
{
	return (s64)max(COPIES * peers, least) * NS_PER_COPY;
}

/* May a host search so many of its @peers for an address of its own asking? */
bool mpnic_search_admit(ktime_t *spent, u32 peers, ktime_t now)
{
	if (!has_tokens(*spent, now))
		return false;
	spend(spent, SHARE * cost_of(peers, LEAST_SEARCH), now);
	return true;
}

static ktime_t *share_of(struct mpnic_relay *relay, enum mpnic_intent intent, u64 value)
{
	u32 hash = jhash_3words(lower_32_bits(value), upper_32_bits(value), intent, relay->seed);

	return &relay->shares[hash % ARRAY_SIZE(relay->shares)];
}

/* Neither a host that scans a subnet nor a dead host that all ask for may use it up. */
static bool admit(struct mpnic_relay *relay, const struct mpnic_question *question, u64 origin,
		  u32 peers, ktime_t now)
{
	bool asks = question->intent == MPNIC_INTENT_ASK;
	s64 cost = cost_of(peers, asks ? LEAST_SEARCH : LEAST_OTHER);
	ktime_t *all = &relay->spent[question->intent];
	ktime_t *sender = share_of(relay, question->intent, origin);
	ktime_t *target = asks ? share_of(relay, question->intent,
					  mpnic_address_key(&question->target)) : sender;

	if (!has_tokens(*all, now) || !has_tokens(*sender, now) || !has_tokens(*target, now))
		return false;
	spend(all, cost, now);
	spend(sender, SHARE * cost, now);
	if (target != sender)
		spend(target, SHARE * cost, now);
	return true;
}

static void pass_on(struct mpnic_fanout *fanout, struct mpnic_peer *peer)
{
	const struct relayed *relayed = container_of(fanout, struct relayed, fanout);

	if (ether_addr_to_u64(peer->node) != relayed->job->node)
		mpnic_fanout_peer(fanout, peer);
}

static void to_all(struct mpnic_relay *relay, struct relayed *relayed,
		   const struct mpnic_question *question, ktime_t now)
{
	struct mpnic_directory *dir = dir_of(relay);
	u32 limit = relayed->job->lists ? U32_MAX : MPNIC_SEARCH_SAMPLE;
	u32 peers = min(READ_ONCE(dir->count), limit);

	if (!admit(relay, question, relayed->job->node, peers, now))
		return mpnic_count(dir->underlay->stats, MPNIC_STAT(RELAY_LIMITED));
	mpnic_count(dir->underlay->stats, question->intent == MPNIC_INTENT_ASK ?
		    MPNIC_STAT(RELAY_SEARCHES) : MPNIC_STAT(RELAY_FLOODS));
	relayed->fanout.copies = peers > FEW_PEERS ? COPIES : 0;
	mpnic_fanout_walk(&relayed->fanout, &relay->cursor, limit, pass_on);
}

/* A stale answer costs a search, or leaves it to the repeated question. */
static bool is_own(struct mpnic_relay *relay, u32 key, ktime_t now)
{
	if (!relay->own || now - relay->own_at > MPNIC_UPKEEP_NS) {
		relay->own = relay->own ?: kvzalloc(sizeof(*relay->own), GFP_KERNEL);
		if (!relay->own)
			return false;
		mpnic_addresses_collect(dir_of(relay), relay->own);
		relay->own_at = now;
	}
	for (u32 i = 0; i < relay->own->count; i++)
		if (relay->own->of[i] == htonl(key))
			return true;
	return false;
}

static void relay_frame(struct mpnic_relay *relay, struct sk_buff *skb, ktime_t now)
{
	struct mpnic_directory *dir = dir_of(relay);
	const struct job *job = job_of(skb);
	struct relayed relayed = {
		.fanout = {
			.dir = dir, .payload = skb->data, .len = skb->len,
			.type = MPNIC_TYPE_RELAYED, .planes = mpnic_fanout_planes(dir->underlay),
		},
		.job = job,
	};
	struct mpnic_question question;
	struct mpnic_owners owners;
	u32 key;

	skb_pull(skb, job->frame);
	mpnic_question_read(skb, &question);
	if (question.intent == MPNIC_INTENT_CHATTER)
		return;
	if (question.intent > MPNIC_INTENT_CHECK)
		return to_all(relay, &relayed, &question, now);

	key = mpnic_address_key(&question.target);
	mpnic_registry_find(&relay->registry, key, now, &owners);
	for (unsigned int i = 0; i < owners.count; i++)
		mpnic_fanout_node(&relayed.fanout, owners.nodes[i], pass_on);
	if (owners.count)
		mpnic_count(dir->underlay->stats, MPNIC_STAT(RELAY_LOOKUPS));
	/* If a question is repeated, whoever announced the address may have lost it. */
	if (question.intent == MPNIC_INTENT_ASK && !(question.announced && job->lists) &&
	    (job->repeated || (!owners.count && !is_own(relay, key, now))))
		to_all(relay, &relayed, &question, now);
}

static u32 keys_in(const struct sk_buff *skb)
{
	return (skb->len - sizeof(struct mpnic_wire_announce)) / sizeof(__be32);
}

static void take_announcement(struct mpnic_relay *relay, const struct sk_buff *skb, ktime_t now)
{
	const struct mpnic_wire_announce *announce = (const void *)skb->data;
	const struct job *job = job_of(skb);
	int held = mpnic_registry_update(&relay->registry, job->node, announce, keys_in(skb), now);
	const struct mpnic_wire_announce receipt = {
		.version = announce->version,
		.total = announce->total,
		/* Without room for the keys, there is no use in asking for more. */
		.first = held < 0 ? announce->total : htons(held),
	};
	struct mpnic_fanout fanout = {
		.dir = dir_of(relay), .payload = &receipt, .len = sizeof(receipt),
		.type = MPNIC_TYPE_RECEIPT, .number = job->number,
	};

	if (held < 0)
		mpnic_count(fanout.dir->underlay->stats, MPNIC_STAT(RELAY_FULL));
	mpnic_output_begin(&fanout.out);
	mpnic_fanout_address(&fanout, job->plane, &job->address);
	mpnic_output_end(fanout.dir->underlay, &fanout.out);
}

static void relay_work(struct work_struct *work)
{
	struct mpnic_relay *relay = container_of(work, struct mpnic_relay, work);
	struct sk_buff *skb;

	while ((skb = skb_dequeue(&relay->queue))) {
		ktime_t now = ktime_get();

		if (job_of(skb)->type == MPNIC_TYPE_ANNOUNCE)
			take_announcement(relay, skb, now);
		else
			relay_frame(relay, skb, now);
		consume_skb(skb);
		mpnic_registry_expire(&relay->registry, now);
		cond_resched();
	}
}

static struct sk_buff *job_alloc(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
				 u32 len)
{
	struct sk_buff *skb;

	if (skb_queue_len_lockless(&dir->relay.queue) >= QUEUE_LIMIT) {
		mpnic_count(dir->underlay->stats, MPNIC_STAT(RELAY_LIMITED));
		return NULL;
	}
	skb = mpnic_packet_alloc(dir->underlay, len);
	if (skb)
		*job_of(skb) = (struct job) {
			.node = ether_addr_to_u64(packet->header->tagged.node),
			.address = packet->from->address,
			.type = packet->header->type,
			.number = ntohl(packet->header->tagged.number),
			.plane = packet->from->plane,
			.repeated = packet->header->version_flags & MPNIC_FLAG_REPEATED,
		};
	return skb;
}

static void job_queue(struct mpnic_relay *relay, struct sk_buff *skb)
{
	skb_queue_tail(&relay->queue, skb);
	queue_work(system_dfl_wq, &relay->work);
}

/* Only what a handshake has shown of the sender is believed. */
static bool is_client(const struct mpnic_peer *peer, const struct mpnic_tagged *packet)
{
	lockdep_assert_held(&peer->paths.lock);
	return mpnic_peer_is_sender(peer, packet) &&
	       ntohl(packet->header->tagged.boot) == peer->handshake.boot;
}

/* These two move their window up to @number. */
static bool is_latest_round(struct mpnic_window *window, u32 boot, u32 number)
{
	if (boot != window->boot || mpnic_before(window->highest, number))
		*window = (struct mpnic_window) { boot, number };
	return number == window->highest;
}

static bool is_new_flood(struct mpnic_client *client, u32 boot, u32 number)
{
	struct mpnic_window *window = &client->floods;

	if (boot != window->boot || (s32)(number - window->highest) >= MPNIC_RELAY_SPAN) {
		*window = (struct mpnic_window) { boot, number };
		bitmap_zero(client->relayed, MPNIC_RELAY_SPAN);
	}
	while (mpnic_before(window->highest, number))
		__clear_bit(++window->highest % MPNIC_RELAY_SPAN, client->relayed);
	return window->highest - number < MPNIC_RELAY_SPAN &&
	       !test_bit(number % MPNIC_RELAY_SPAN, client->relayed);
}

/* Relays a flood that asks for it, once. The filter of floods cannot tell copies and replays
 * for this: a broadcast, which asks for no relay, may come first. Needs the paths' lock.
 */
void mpnic_relay_flood(struct mpnic_peer *peer, const struct mpnic_tagged *packet,
		       const struct sk_buff *skb)
{
	const struct mpnic_wire_tagged *tagged = &packet->header->tagged;
	u32 boot = ntohl(tagged->boot), number = ntohl(tagged->number);
	struct mpnic_directory *dir = peer->dir;
	struct mpnic_wire_relayed *relayed;
	struct sk_buff *job;

	if (!is_client(peer, packet) || !is_new_flood(&peer->client, boot, number) ||
	    !(packet->header->version_flags & MPNIC_FLAG_RELAY))
		return;
	job = job_alloc(dir, packet, sizeof(*relayed) + MPNIC_MAX_ADDRESSES_LEN + skb->len);
	if (!job)
		return;
	__set_bit(number % MPNIC_RELAY_SPAN, peer->client.relayed);
	relayed = skb_put_zero(job, sizeof(*relayed));
	memcpy(relayed->node, tagged->node, MPNIC_NODE_LEN);
	relayed->boot = tagged->boot;
	relayed->number = tagged->number;
	relayed->planes = htonl(mpnic_peer_put_addresses(peer, job));
	job_of(job)->frame = job->len;
	job_of(job)->lists = peer->client.rounds.boot == boot;
	if (job->len + skb->len > READ_ONCE(dir->underlay->view.mtu) + VLAN_ETH_HLEN)
		return mpnic_drop(dir->underlay->stats, job, MPNIC_STAT(RELAY_LIMITED));
	skb_put_data(job, skb->data, skb->len);
	job_queue(&dir->relay, job);
}

/* Returns 0, or the counter of the reason to drop @skb. */
int mpnic_relay_announced(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			  const struct sk_buff *skb, ktime_t now)
{
	const struct mpnic_wire_announce *announce = (const void *)skb->data;
	const struct mpnic_path *path;
	struct mpnic_peer *peer;
	struct sk_buff *job;
	bool latest;

	if (skb->len < sizeof(*announce))
		return MPNIC_STAT(RX_DROP_SHORT);
	if (ntohs(announce->total) > MPNIC_MAX_ANNOUNCED ||
	    ntohs(announce->first) + keys_in(skb) > ntohs(announce->total))
		return MPNIC_STAT(RX_DROP_MALFORMED);
	peer = mpnic_peer_get(dir, packet->header->tagged.node);
	if (!peer)
		return MPNIC_STAT(PEERS_REFUSED);

	spin_lock(&peer->paths.lock);
	mpnic_peer_heard(peer, packet, now);
	/* Each copy of the latest is answered, since the way back may be dead on some planes. */
	latest = is_client(peer, packet) &&
		 is_latest_round(&peer->client.rounds, ntohl(packet->header->tagged.boot),
				 ntohl(packet->header->tagged.number));
	path = peer->paths.of[packet->from->plane];
	/* We have restarted, or a plane has come up while the peer was idle. */
	if (mpnic_peer_state(peer) != MPNIC_PEER_STATE_UP || (latest && path && !path->proven))
		mpnic_peer_touch(peer, now);
	spin_unlock(&peer->paths.lock);

	job = latest ? job_alloc(dir, packet, skb->len) : NULL;
	if (job) {
		skb_put_data(job, skb->data, skb->len);
		job_queue(&dir->relay, job);
	}
	return 0;
}

int mpnic_relay_init(struct mpnic_relay *relay)
{
	skb_queue_head_init(&relay->queue);
	INIT_WORK(&relay->work, relay_work);
	relay->seed = get_random_u32();
	return mpnic_registry_init(&relay->registry);
}

/* Call once nothing more can arrive. */
void mpnic_relay_stop(struct mpnic_relay *relay)
{
	skb_queue_purge(&relay->queue);
	cancel_work_sync(&relay->work);
	mpnic_registry_expire(&relay->registry, KTIME_MAX);
	kvfree(relay->own);
	relay->own = NULL;
}
