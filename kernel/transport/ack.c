// SPDX-License-Identifier: GPL-2.0
/* Records which serials have arrived, and writes and reads that in acks. An ack holds
 * all that its reader still asks about, so the next makes up for any that is lost.
 */
#include "transport/ack.h"

static u32 top_of(const struct mpnic_arrivals *arrivals)
{
	return arrivals->ranges[arrivals->count - 1].to;
}

/* No window is wide enough for a serial to lie further from the highest. */
bool mpnic_arrivals_expect(const struct mpnic_arrivals *arrivals, u32 serial)
{
	const u32 reach = 8U << MPNIC_MAX_SPAN_ORDER;

	return !arrivals->count || serial - top_of(arrivals) + reach <= 2 * reach;
}

/* Replaces @removed ranges at @at by room for @added. */
static void splice(struct mpnic_arrivals *arrivals, int at, int removed, int added)
{
	struct mpnic_range *range = &arrivals->ranges[at];

	memmove(range + added, range + removed, (arrivals->count - at - removed) * sizeof(*range));
	arrivals->count += added - removed;
}

static void insert(struct mpnic_arrivals *arrivals, struct mpnic_range new)
{
	struct mpnic_range *ranges = arrivals->ranges;
	int first, end;

	if (arrivals->count == MPNIC_RANGES)
		splice(arrivals, 0, 1, 0);
	for (end = arrivals->count; end && mpnic_before(new.to, ranges[end - 1].from); end--)
		;
	for (first = end; first && !mpnic_before(ranges[first - 1].to, new.from); first--) {
		if (mpnic_before(ranges[first - 1].from, new.from))
			new.from = ranges[first - 1].from;
		if (mpnic_before(new.to, ranges[first - 1].to))
			new.to = ranges[first - 1].to;
	}
	splice(arrivals, first, end - first, 1);
	ranges[first] = new;
}

/* The sender no longer asks about serials below @floor. */
void mpnic_arrivals_add(struct mpnic_arrivals *arrivals, u32 serial, u32 count, u32 floor,
			ktime_t now)
{
	struct mpnic_range *ranges = arrivals->ranges;

	/* Another CPU may have read the clock later and got here first. */
	if (!arrivals->count || mpnic_before(top_of(arrivals), serial + count))
		arrivals->top_at = max(now, arrivals->top_at);
	if (likely(arrivals->count && top_of(arrivals) == serial))
		ranges[arrivals->count - 1].to += count;
	else
		insert(arrivals, (struct mpnic_range) { serial, serial + count });

	/* What lies further back would not fit the wire. */
	if (top_of(arrivals) - floor > U16_MAX)
		floor = top_of(arrivals) - U16_MAX;
	while (!mpnic_before(floor, ranges[0].to))
		splice(arrivals, 0, 1, 0);
	if (mpnic_before(ranges[0].from, floor))
		ranges[0].from = floor;
}

/* Writes the highest @room ranges. */
void mpnic_echo_put(struct sk_buff *skb, const struct mpnic_arrivals *arrivals, u32 intake,
		    unsigned int room)
{
	unsigned int count = min_t(unsigned int, arrivals->count, room);
	const struct mpnic_range *range = arrivals->ranges + arrivals->count - count;
	struct mpnic_wire_echo *echo = skb_put(skb, struct_size(echo, ranges, count));
	u32 top = top_of(arrivals);

	echo->top = htonl(top);
	echo->arrival = htonl(mpnic_stamp(arrivals->top_at));
	echo->intake = htonl(intake);
	echo->marked = htons(arrivals->marked);
	echo->count = count;
	echo->reserved = 0;
	for (unsigned int i = 0; i < count; i++, range++) {
		echo->ranges[i].back = htons(top - range->from);
		echo->ranges[i].count = htons(range->to - range->from);
	}
}

/* Ranges must rise without overlapping, and end at the top or below it. */
static bool is_sorted(const struct mpnic_wire_echo *echo)
{
	u32 room = U16_MAX;

	for (const struct mpnic_wire_range *range = echo->ranges;
	     range < echo->ranges + echo->count; range++) {
		if (ntohs(range->back) > room || ntohs(range->count) > ntohs(range->back))
			return false;
		room = ntohs(range->back) - ntohs(range->count);
	}
	return true;
}

/* Bytes past the echoes are left for later versions. */
bool mpnic_ack_parse(struct mpnic_ack *ack, const struct mpnic_header *header, const void *data,
		     unsigned int len)
{
	const struct mpnic_wire_ack *head = data;
	const struct mpnic_wire_echo *echo;

	if (len < sizeof(*head))
		return false;
	len -= sizeof(*head);
	echo = data + sizeof(*head);
	*ack = (struct mpnic_ack) {
		.view = &head->view,
		.echoes = echo,
		.planes = ntohl(head->planes),
		.credit = ntohl(head->credit),
		.stamp = ntohl(header->control.stamp),
	};
	for (u32 left = ack->planes; left; left &= left - 1, echo = mpnic_echo_next(echo)) {
		if (len < sizeof(*echo) || len < struct_size(echo, ranges, echo->count) ||
		    !is_sorted(echo))
			return false;
		len -= struct_size(echo, ranges, echo->count);
	}
	return true;
}

/* A bit for each of @count serials from @serial that has arrived. *@range is where to
 * start looking, and moves on for a caller whose serials rise.
 */
u64 mpnic_echo_covers(const struct mpnic_wire_echo *echo, const struct mpnic_wire_range **range,
		      u32 serial, u32 count)
{
	u64 bits = 0;

	for (; *range < echo->ranges + echo->count; (*range)++) {
		s64 from = (s32)(ntohl(echo->top) - ntohs((*range)->back) - serial);
		s64 to = from + ntohs((*range)->count);
		s64 first = max_t(s64, from, 0), end = min_t(s64, to, count);

		if (first < end)
			bits |= GENMASK_ULL(end - 1, first);
		if (to >= count)
			break;
	}
	return bits;
}
