// SPDX-License-Identifier: GPL-2.0
/* Sends copies of one payload to addresses and peers. */
#include "discovery/fanout.h"
#include "discovery/handshake.h"

void mpnic_fanout_address(struct mpnic_fanout *fanout, unsigned int plane,
			  const struct in6_addr *address)
{
	const struct mpnic_envelope to = {
		.address = address, .type = fanout->type,
		.number = fanout->number, .plane = plane, .flags = fanout->flags,
	};
	struct sk_buff *skb = mpnic_packet_alloc(fanout->dir->underlay, fanout->len);

	if (!skb)
		return;
	skb_put_data(skb, fanout->payload, fanout->len);
	mpnic_tag_send(fanout->dir, &to, skb, &fanout->digest, &fanout->out);
}

static u32 usable_planes(const struct mpnic_fanout *fanout, const struct mpnic_paths *paths)
{
	const struct mpnic_path *path;
	u32 planes = 0;

	if (paths->choice.state == MPNIC_PEER_STATE_LOST)
		return 0;
	mpnic_for_each_path(path, paths, paths->planes & fanout->planes)
		if ((path->proven || path->greeted) &&
		    !(fanout->routed_only && path->kind == MPNIC_KIND_LINK_LOCAL))
			planes |= BIT(path->plane);
	return planes;
}

/* Nothing is known of an idle peer's paths, so chance must spread the risk. */
static u32 draw_planes(u32 planes, unsigned int count)
{
	unsigned int plane = 0;
	u32 drawn = 0;

	for (u32 skip = get_random_u32_below(hweight32(planes)); skip; skip--)
		plane = mpnic_next_bit(planes, plane);
	while (count--) {
		plane = mpnic_next_bit(planes, plane);
		drawn |= BIT(plane);
	}
	return drawn;
}

/* Returns false if no path could take a copy. */
bool mpnic_fanout_peer(struct mpnic_fanout *fanout, struct mpnic_peer *peer)
{
	struct mpnic_paths *paths = &peer->paths;
	const struct mpnic_path *path;
	u32 planes;

	spin_lock(&paths->lock);
	/* An idle peer whose key was removed must show another, and is served meanwhile. */
	if (paths->choice.state == MPNIC_PEER_STATE_UP &&
	    mpnic_peer_key_lasts(peer) != KTIME_MAX)
		mpnic_peer_touch(peer, ktime_get());
	planes = usable_planes(fanout, paths);
	if (planes && fanout->copies)
		planes = draw_planes(planes, fanout->copies);
	mpnic_for_each_path(path, paths, planes)
		mpnic_fanout_address(fanout, path->plane, mpnic_path_address(paths, path));
	spin_unlock(&paths->lock);
	return planes;
}

void mpnic_fanout_node(struct mpnic_fanout *fanout, u64 node, mpnic_visit_t *visit)
{
	struct mpnic_peer *peer;

	mpnic_output_begin(&fanout->out);
	peer = mpnic_peer_find_u64(fanout->dir, node);
	if (peer)
		visit(fanout, peer);
	mpnic_output_end(fanout->dir->underlay, &fanout->out);
}

/* Visits each peer once, or the next @limit of them. */
void mpnic_fanout_walk(struct mpnic_fanout *fanout, unsigned long *cursor, u32 limit,
		       mpnic_visit_t *visit)
{
	unsigned long start = *cursor, last;
	struct mpnic_peer *peer;
	bool wrapped = false, done = false;

	while (limit-- && !done) {
		mpnic_output_begin(&fanout->out);
		last = *cursor;
		peer = mpnic_table_next(&fanout->dir->peers, cursor);
		done = !peer || (wrapped && *cursor <= last);
		wrapped |= *cursor <= last;
		done |= wrapped && *cursor > start;
		if (!done)
			visit(fanout, peer);
		mpnic_output_end(fanout->dir->underlay, &fanout->out);
	}
}
