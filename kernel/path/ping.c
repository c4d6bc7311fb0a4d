// SPDX-License-Identifier: GPL-2.0
/* Pings and pongs on the wire, whoever wants them.
 *
 * A pong returns on the ping's plane and on one more, so that the pinger can tell
 * the two directions apart.
 */
#include <linux/jhash.h>

#include "path/ping.h"

/* A set of source ports moves on by one port about every two seconds. */
#define PORT_SLIDE_SHIFT	31
/* A peer's search gets so many pongs, at most once per round of its pings. */
#define SEARCH_PONGS		16
#define SEARCH_PONGS_NS		(16 * NSEC_PER_MSEC)

/* Returns where the packet will go, to be changed; or NULL. So does the next. */
struct mpnic_hop *mpnic_ping_emit(struct mpnic_paths *paths, struct mpnic_control *control,
				  struct mpnic_wire_probe *probe, ktime_t now,
				  struct sk_buff_head *out)
{
	struct sk_buff *skb = mpnic_packet_alloc(paths->underlay, sizeof(*probe));

	if (!skb)
		return NULL;
	control->session = rcu_dereference(paths->session);
	mpnic_paths_describe(paths, &probe->view);
	skb_put_data(skb, probe, sizeof(*probe));
	if (!mpnic_control_send(paths, control, skb, now, out))
		return NULL;
	mpnic_plane_count(paths->underlay->stats, control->path->plane,
			  MPNIC_PLANE_STAT(TX_CONTROL));
	return mpnic_hop(skb);
}

struct mpnic_hop *mpnic_ping_send(struct mpnic_paths *paths, struct mpnic_path *path,
				  struct mpnic_wire_probe *probe, u32 len, ktime_t now,
				  struct sk_buff_head *out)
{
	struct mpnic_control control = {
		.path = path, .type = MPNIC_TYPE_PING,
		.source_port = probe->source_port, .pad_to = len,
	};

	probe->stamp = htonl(mpnic_stamp(now));
	probe->plane = path->plane;
	return mpnic_ping_emit(paths, &control, probe, now, out);
}

/* The next of @count source ports. */
__be16 mpnic_ping_next_port(const struct mpnic_paths *paths, struct mpnic_path *path,
			    unsigned int count, ktime_t now)
{
	u32 index = (now >> PORT_SLIDE_SHIFT) + ++path->next_port % count;

	return mpnic_source_port(paths->port_seed, path->plane, index % MPNIC_PROBE_PORTS);
}

/* Planes that may take a packet which must reach the peer somehow. */
u32 mpnic_any_way(const struct mpnic_paths *paths)
{
	return paths->choice.good ?: mpnic_paths_ways(paths);
}

static void pong(struct mpnic_paths *paths, struct mpnic_path *path, __be16 source_port,
		 const struct in6_addr *address, struct mpnic_wire_probe *probe, u32 len,
		 ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_control control = {
		.path = path, .type = MPNIC_TYPE_PONG, .source_port = source_port, .pad_to = len,
	};
	struct mpnic_hop *hop = mpnic_ping_emit(paths, &control, probe, now, out);

	if (hop && address && !ipv6_addr_equal(address, &hop->address)) {
		hop->address = *address;
		hop->path = NULL;
	}
}

void mpnic_ping_answer(struct mpnic_paths *paths, struct mpnic_path *path,
		       const struct in6_addr *address, struct mpnic_wire_probe probe, u32 len,
		       ktime_t now, struct sk_buff_head *out)
{
	bool train = probe.purpose == MPNIC_PROBE_TRAIN || probe.purpose == MPNIC_PROBE_TRAIN_END;
	bool checks = probe.purpose <= MPNIC_PROBE_FULL || probe.purpose == MPNIC_PROBE_SEARCH;
	u32 others = mpnic_any_way(paths) & ~BIT(path->plane), skip;

	probe.arrival = htonl(mpnic_stamp(now));
	/* A check's rounds try other routes, and so must the way back. */
	pong(paths, path, checks ? probe.source_port : path->source_port, address, &probe,
	     train ? len : 0, now, out);
	if (checks && probe.source_port != path->source_port &&
	    (!others || mpnic_path_lost_routes(path, now)))
		pong(paths, path, path->source_port, address, &probe, 0, now, out);
	/* Few of a search's pings arrive, so those that do must not be wasted. */
	if (probe.purpose == MPNIC_PROBE_SEARCH && now - paths->searched_at > SEARCH_PONGS_NS &&
	    __ratelimit(&paths->underlay->search_limit)) {
		paths->searched_at = now;
		for (int i = 0; i < SEARCH_PONGS; i++)
			pong(paths, path, mpnic_ping_next_port(paths, path, MPNIC_PROBE_PORTS, now),
			     address, &probe, 0, now, out);
	}
	if (!others || train)
		return;
	/* Taking turns could fall into step with the pinger's rounds. */
	skip = reciprocal_scale(jhash_2words(ntohl(probe.stamp), probe.purpose, path->plane),
				hweight32(others));
	while (skip--)
		others &= others - 1;
	path = paths->of[__ffs(others)];
	probe.detour = 1;
	pong(paths, path, path->source_port, NULL, &probe, 0, now, out);
}
