// SPDX-License-Identifier: GPL-2.0
/* Tells the first listed hosts which addresses this one has, so that they can relay
 * questions to it. Once a relay holds them all, a beat without keys keeps them there, and
 * shows a relay that has restarted who is missing.
 */
#include <linux/jhash.h>
#include <linux/slab.h>

#include "discovery/derive.h"
#include "discovery/fanout.h"
#include "discovery/handshake.h"

/* So many fit the least MTU. */
#define KEYS_PER_PACKET	256
#define BEAT		(MPNIC_BEAT_NS / (NSEC_PER_SEC / HZ))
/* A beat on one plane and a beat on all have gone unanswered. */
#define SILENT_NS	(3 * MPNIC_BEAT_NS / 2)

struct round {
	struct mpnic_announcer *announcer;
	struct mpnic_fanout fanout;
	struct mpnic_wire_announce *packet;
	ktime_t now;
	unsigned int relays;		/* that answer */
	unsigned int guesses;		/* entries that may still be guessed at */
	bool unfinished;
};

static void send_keys(struct round *round, struct mpnic_peer *peer, u32 first, u32 planes)
{
	const struct mpnic_keys *keys = round->announcer->keys;
	struct mpnic_wire_announce *packet = round->packet;
	u32 count = min_t(u32, keys->count - first, KEYS_PER_PACKET);
	struct mpnic_fanout *fanout = &round->fanout;

	packet->version = round->announcer->version;
	packet->total = htons(keys->count);
	packet->first = htons(first);
	memcpy(packet->keys, &keys->of[first], count * sizeof(*keys->of));
	fanout->len = struct_size(packet, keys, count);
	fanout->digest = (struct mpnic_digest) {};
	fanout->planes = planes & mpnic_fanout_planes(fanout->dir->underlay);
	if (mpnic_fanout_peer(fanout, peer))
		return;
	fanout->planes = mpnic_fanout_planes(fanout->dir->underlay);
	mpnic_fanout_peer(fanout, peer);
}

/* The peer is not touched: thousands of hosts would probe their relay for ever. */
static void to_relay(struct round *round, struct mpnic_peer *peer)
{
	const struct mpnic_announcer *announcer = round->announcer;
	struct mpnic_receipt *receipt = &peer->receipt;
	bool complete, due;
	u32 first, planes;

	spin_lock(&peer->paths.lock);
	receipt->round = announcer->round;
	first = receipt->version == announcer->version ?
		min_t(u32, receipt->held, announcer->keys->count) : 0;
	complete = receipt->at && receipt->version == announcer->version &&
		   first == announcer->keys->count;
	due = !complete || round->now - receipt->at > MPNIC_BEAT_NS / 2;
	planes = receipt->asked_at || !receipt->at ? U32_MAX : BIT(receipt->plane);
	if (!mpnic_peer_is_settled(peer) ||
	    (receipt->asked_at && round->now - receipt->asked_at > SILENT_NS))
		mpnic_peer_knock(peer, &round->fanout.out);
	if (due && !receipt->asked_at) {
		receipt->asked_at = round->now;
		receipt->asked_round = announcer->round;
	}
	spin_unlock(&peer->paths.lock);

	round->unfinished |= !complete;
	if (due)
		send_keys(round, peer, first, planes);
}

/* The plane of the listed address may be down. */
static void knock_elsewhere(struct round *round, const struct mpnic_listed *entry)
{
	struct mpnic_directory *dir = round->fanout.dir;
	struct in6_addr address;

	round->guesses--;
	mpnic_for_each_bit(plane, mpnic_fanout_planes(dir->underlay))
		if (mpnic_guess_listed(dir->underlay, plane, &entry->address, &address))
			mpnic_handshake_knock(dir, &address, &round->fanout.out);
}

static void to_listed(struct round *round, const struct mpnic_listed *entry)
{
	struct mpnic_directory *dir = round->fanout.dir;
	struct mpnic_peer *peer = mpnic_peer_find_u64(dir, READ_ONCE(entry->node));
	bool answers = peer && mpnic_receipt_is_fresh(&peer->receipt, round->now);

	/* Another host may have taken its place. */
	if (!answers) {
		mpnic_handshake_knock(dir, &entry->address, &round->fanout.out);
		round->unfinished = true;
	}
	if (!peer && round->guesses)
		knock_elsewhere(round, entry);
	if (!peer || peer->receipt.round == round->announcer->round)
		return;
	round->relays += answers;
	to_relay(round, peer);
}

/* Returns false if it is too early to rest. */
static bool announce(struct mpnic_directory *dir)
{
	struct mpnic_announcer *announcer = &dir->announcer;
	struct round round = {
		.announcer = announcer,
		.fanout = { .dir = dir, .type = MPNIC_TYPE_ANNOUNCE },
		.now = ktime_get(),
	};
	const struct mpnic_listed *entry;
	unsigned long index = 0;
	struct mpnic_keys *keys;

	keys = announcer->keys ?: kvzalloc(sizeof(*keys), GFP_KERNEL);
	announcer->keys = keys;
	if (!keys)
		return false;
	round.packet = kmalloc(struct_size(round.packet, keys, KEYS_PER_PACKET), GFP_KERNEL);
	if (!round.packet)
		return false;
	round.fanout.payload = round.packet;
	mpnic_addresses_collect(dir, keys);
	announcer->version = htonl(jhash(keys->of, keys->count * sizeof(*keys->of), 0));
	round.fanout.number = ++announcer->round;
	/* A wrong guess troubles another host, so it waits until none has answered for a while. */
	if (!announcer->relays && READ_ONCE(announcer->retry) >= BEAT / 4)
		round.guesses = MPNIC_MAX_RELAYS;

	mpnic_output_begin(&round.fanout.out);
	mpnic_underlay_poll_carrier(dir->underlay);
	for (int i = 0; i < MPNIC_RELAY_CANDIDATES && round.relays < MPNIC_MAX_RELAYS; i++) {
		entry = xa_find(&dir->listed.entries, &index, ULONG_MAX, XA_PRESENT);
		if (!entry)
			break;
		to_listed(&round, entry);
		index++;
	}
	mpnic_output_end(dir->underlay, &round.fanout.out);
	kfree(round.packet);
	announcer->relays = round.relays;
	return !round.unfinished;
}

static void announce_work(struct work_struct *work)
{
	struct mpnic_directory *dir = container_of(to_delayed_work(work), struct mpnic_directory,
						   announcer.work);
	struct mpnic_announcer *announcer = &dir->announcer;
	unsigned long retry = READ_ONCE(announcer->retry);
	/* Hosts that start together must not beat together. */
	unsigned long delay = BEAT - get_random_u32_below(BEAT / 4);

	if (!READ_ONCE(announcer->running) || xa_empty(&dir->listed.entries))
		return;
	if (!announce(dir) && retry < delay) {
		WRITE_ONCE(announcer->retry, 2 * retry);
		delay = retry;
	}
	queue_delayed_work(system_dfl_wq, &announcer->work, delay);
}

/* The addresses or the list have changed. Any context. */
void mpnic_announce_soon(struct mpnic_announcer *announcer)
{
	WRITE_ONCE(announcer->retry, DIV_ROUND_UP(HZ, 100));
	mod_delayed_work(system_dfl_wq, &announcer->work, 0);
}

/* Returns 0, or the counter of the reason to drop @skb. */
int mpnic_announce_receipt(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			   const struct sk_buff *skb, ktime_t now)
{
	struct mpnic_peer *peer = mpnic_peer_find(dir, packet->header->tagged.node);
	const struct mpnic_wire_announce *wire = (const void *)skb->data;
	u32 round = ntohl(packet->header->tagged.number);
	struct mpnic_receipt *receipt;

	if (skb->len < sizeof(*wire))
		return MPNIC_STAT(RX_DROP_SHORT);
	if (!peer || !mpnic_peer_is_sender(peer, packet))
		return MPNIC_STAT(RX_DROP_SOURCE);

	receipt = &peer->receipt;
	spin_lock(&peer->paths.lock);
	mpnic_peer_heard(peer, packet, now);
	/* Of the answers on several planes, the first counts. A late one or a replay does not. */
	if (receipt->asked_at &&
	    round - receipt->asked_round <= receipt->round - receipt->asked_round) {
		if (wire->first != wire->total &&
		    (receipt->version != wire->version || receipt->held != ntohs(wire->first)))
			mpnic_announce_soon(&dir->announcer);
		WRITE_ONCE(receipt->at, now);
		receipt->asked_at = 0;
		receipt->version = wire->version;
		receipt->held = ntohs(wire->first);
		receipt->plane = packet->from->plane;
	}
	spin_unlock(&peer->paths.lock);
	return 0;
}

void mpnic_announce_init(struct mpnic_announcer *announcer)
{
	INIT_DELAYED_WORK(&announcer->work, announce_work);
	announcer->round = get_random_u32();
}

void mpnic_announce_start(struct mpnic_announcer *announcer)
{
	WRITE_ONCE(announcer->running, true);
	mpnic_announce_soon(announcer);
}

/* A notifier may queue the work again, so call this once more before the device is freed. */
void mpnic_announce_stop(struct mpnic_announcer *announcer)
{
	WRITE_ONCE(announcer->running, false);
	cancel_delayed_work_sync(&announcer->work);
	kvfree(announcer->keys);
	announcer->keys = NULL;
}
