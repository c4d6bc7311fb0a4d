// SPDX-License-Identifier: GPL-2.0
/* Delivers each of a peer's floods once. Sprayed ones wait a little for those before
 * them, since nothing repairs a flood.
 */
#include "discovery/filter.h"

/* More than planes under load differ by (row tcp-slow). */
#define WAIT_NS		(20 * NSEC_PER_MSEC)
/* No plane keeps a copy for longer. */
#define LINGER_NS	NSEC_PER_SEC

struct held {
	u32 number;
	ktime_t since;
};

static struct held *held(const struct sk_buff *skb)
{
	return (struct held *)skb->cb;
}

static void deliver(struct mpnic_peer *peer, struct sk_buff *skb)
{
	mpnic_count(peer->paths.underlay->stats, MPNIC_STAT(RX_FLOODED));
	mpnic_inlet_put(mpnic_flood_inlet(peer), skb, false);
}

/* Moves on to @number at least, and then past all that has come. */
static void advance(struct mpnic_peer *peer, u32 number)
{
	struct mpnic_flood_filter *filter = &peer->flood;
	struct sk_buff *skb;

	if (mpnic_before(filter->next, number))
		filter->next = number;
	while (!mpnic_before(filter->highest, filter->next) &&
	       test_bit(filter->next % MPNIC_FLOOD_SPAN, filter->seen))
		filter->next++;
	while ((skb = skb_peek(&filter->held)) && mpnic_before(held(skb)->number, filter->next)) {
		__skb_unlink(skb, &filter->held);
		mpnic_budget_add(&filter->budget, -skb->truesize);
		deliver(peer, skb);
	}
	filter->skip_at = skb ? held(skb)->since + WAIT_NS : 0;
	if (skb)
		mpnic_alarm_set(&peer->paths.alarm, filter->skip_at);
	else
		mpnic_budget_settle(&filter->budget);
}

static void start_at(struct mpnic_peer *peer, u32 number)
{
	struct mpnic_flood_filter *filter = &peer->flood;

	advance(peer, filter->highest + 1);
	bitmap_zero(filter->seen, MPNIC_FLOOD_SPAN);
	filter->highest = number;
	filter->next = number;
}

static bool is_first_copy(struct mpnic_peer *peer, u32 boot, u32 number, ktime_t now)
{
	struct mpnic_flood_filter *filter = &peer->flood;

	if (boot != filter->boot) {
		if (boot == filter->former_boot && now - filter->booted_at < LINGER_NS)
			return false;
		filter->former_boot = filter->boot;
		filter->boot = boot;
		filter->booted_at = now;
		start_at(peer, number);
	} else if (min(number - filter->highest, filter->highest - number) >= MPNIC_FLOOD_SPAN) {
		if (!mpnic_before(filter->highest, number))
			return false;
		start_at(peer, number);
	}
	if (mpnic_before(filter->next, number - MPNIC_FLOOD_SPAN + 1))
		advance(peer, number - MPNIC_FLOOD_SPAN + 1);
	while (mpnic_before(filter->highest, number))
		__clear_bit(++filter->highest % MPNIC_FLOOD_SPAN, filter->seen);
	return !__test_and_set_bit(number % MPNIC_FLOOD_SPAN, filter->seen);
}

static void hold(struct mpnic_flood_filter *filter, struct sk_buff *skb, u32 number, ktime_t now)
{
	struct sk_buff *before;

	*held(skb) = (struct held) { number, now };
	mpnic_budget_add(&filter->budget, skb->truesize);
	skb_queue_reverse_walk(&filter->held, before)
		if (mpnic_before(held(before)->number, number))
			return __skb_queue_after(&filter->held, before, skb);
	__skb_queue_head(&filter->held, skb);
}

/* Consumes @skb. Returns false if it has come before. */
bool mpnic_filter_add(struct mpnic_peer *peer, const struct mpnic_header *header,
		      struct sk_buff *skb, ktime_t now)
{
	struct mpnic_stats __percpu *stats = peer->paths.underlay->stats;
	struct mpnic_flood_filter *filter = &peer->flood;
	u32 number = ntohl(header->tagged.number);

	lockdep_assert_held(&peer->paths.lock);
	if (!is_first_copy(peer, ntohl(header->tagged.boot), number, now)) {
		mpnic_count(stats, MPNIC_STAT(RX_FLOOD_COPIES));
		consume_skb(skb);
		return false;
	}
	if (!(header->version_flags & MPNIC_FLAG_SPRAYED) || number == filter->next)
		deliver(peer, skb);
	else if (mpnic_before(number, filter->next))
		mpnic_drop(stats, skb, MPNIC_STAT(RX_DROP_WINDOW));
	else if (!mpnic_budget_has_room(&filter->budget))
		mpnic_drop(stats, skb, MPNIC_STAT(RX_DROP_FULL));
	else
		hold(filter, skb, number, now);
	advance(peer, filter->next);
	return true;
}

void mpnic_filter_timer(struct mpnic_peer *peer, ktime_t now)
{
	struct mpnic_flood_filter *filter = &peer->flood;

	while (filter->skip_at && now >= filter->skip_at)
		advance(peer, held(skb_peek(&filter->held))->number);
	if (filter->skip_at)
		mpnic_alarm_set(&peer->paths.alarm, filter->skip_at);
}
