// SPDX-License-Identifier: GPL-2.0
/* The netlink request for probes and discovery, which any user may make. */
#include <linux/rcupdate_wait.h>

#include "dev/plane.h"
#include "discovery/handshake.h"
#include "netlink/family.h"
#include "path/echo.h"

/* As many as the largest sample of peers. */
#define DISCOVER_LISTED	256
/* Without privilege, so many pings of a train count as one more probe. */
#define TRAIN_PER_PROBE	4

static void probe_peer(struct mpnic_peer *peer, struct mpnic_request *request, bool hello,
		       struct sk_buff_head *out)
{
	ktime_t now = ktime_get();

	mpnic_underlay_poll_carrier(peer->paths.underlay);
	spin_lock(&peer->paths.lock);
	mpnic_peer_touch(peer, now);
	if (hello)
		mpnic_peer_knock(peer, out);
	else
		mpnic_echo_request(&peer->paths, request, now, out);
	spin_unlock(&peer->paths.lock);
}

static int reply_planes(struct genl_info *info, const struct mpnic_request *request)
{
	struct sk_buff *skb = genlmsg_new(2 * nla_total_size(sizeof(u32)), GFP_KERNEL);
	void *header = skb ? genlmsg_put_reply(skb, info, &mpnic_family, 0, MPNIC_CMD_PROBE) : NULL;

	if (!header || nla_put_u32(skb, MPNIC_A_PROBE_PLANES, request->planes) ||
	    nla_put_u32(skb, MPNIC_A_PROBE_PADDED, request->padded)) {
		nlmsg_free(skb);
		return -ENOMEM;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static int probe_one(struct mpnic *mp, struct genl_info *info, bool limited)
{
	const struct nlattr *ticket = info->attrs[MPNIC_A_PROBE_TICKET];
	const struct nlattr *train = info->attrs[MPNIC_A_PROBE_TRAIN];
	const struct nlattr *size = info->attrs[MPNIC_A_PROBE_SIZE];
	const struct nlattr *node = info->attrs[MPNIC_A_PROBE_NODE];
	struct mpnic_request request = {
		.size = size ? nla_get_u32(size) : 0,
		.ticket = ticket ? nla_get_u32(ticket) : 0,
		.train = train ? nla_get_u8(train) : 0,
	};
	struct mpnic_peer *peer;
	struct sk_buff_head out;

	if (request.train && !request.size) {
		NL_SET_ERR_MSG_ATTR(info->extack, train, "A train needs a size");
		return -EINVAL;
	}
	if (limited && request.ticket >= MPNIC_PRIVILEGED_TICKET) {
		NL_SET_ERR_MSG_ATTR(info->extack, ticket, "That ticket needs CAP_NET_ADMIN");
		return -EPERM;
	}
	for (int i = 0; limited && i <= request.train / TRAIN_PER_PROBE; i++)
		if (!__ratelimit(&mp->probe_limit))
			return -EBUSY;

	mpnic_output_begin(&out);
	peer = mpnic_peer_find(&mp->directory, nla_data(node));
	if (peer)
		probe_peer(peer, &request, info->attrs[MPNIC_A_PROBE_DISCOVER], &out);
	mpnic_output_end(&mp->underlay, &out);
	if (peer)
		return ticket ? reply_planes(info, &request) : 0;
	NL_SET_ERR_MSG_ATTR(info->extack, node, "There is no such peer");
	return -ENOENT;
}

static int probe_sample(struct mpnic *mp, u32 count, bool limited)
{
	struct mpnic_peer *peer;
	struct sk_buff_head out;

	count = min(count, READ_ONCE(mp->directory.count));
	for (u32 done = 0; done < count; done++) {
		if (limited && !__ratelimit(&mp->probe_limit))
			return done ? 0 : -EBUSY;
		mpnic_output_begin(&out);
		peer = mpnic_table_next(&mp->directory.peers, &mp->probe_cursor);
		if (peer)
			probe_peer(peer, &(struct mpnic_request) {}, false, &out);
		mpnic_output_end(&mp->underlay, &out);
	}
	return 0;
}

static void forget_hearsay(struct mpnic *mp)
{
	struct mpnic_plane *plane;
	struct mpnic_path *path;
	struct mpnic_peer *peer;
	unsigned long index;

	mpnic_for_each_plane(plane, mp)
		WRITE_ONCE(plane->hears_own, 0);
	rcu_read_lock();
	xa_for_each(&mp->directory.peers, index, peer) {
		spin_lock_bh(&peer->paths.lock);
		mpnic_for_each_path(path, &peer->paths, peer->paths.planes)
			path->hears = 0;
		spin_unlock_bh(&peer->paths.lock);
		cond_resched_rcu();
	}
	rcu_read_unlock();
}

static void discover(struct mpnic *mp, u8 sample_shift)
{
	const struct mpnic_listed *entry, *first = NULL;
	struct sk_buff_head out;
	bool more = true;

	forget_hearsay(mp);
	mpnic_output_begin(&out);
	mpnic_handshake_solicit(&mp->directory, U32_MAX, sample_shift, &out);
	mpnic_output_end(&mp->underlay, &out);

	for (int i = 0; i < DISCOVER_LISTED && more; i++) {
		mpnic_output_begin(&out);
		entry = mpnic_table_next(&mp->directory.listed.entries, &mp->listed_cursor);
		more = entry && entry != first;
		if (more)
			mpnic_handshake_knock(&mp->directory, &entry->address, &out);
		first = first ?: entry;
		mpnic_output_end(&mp->underlay, &out);
	}
}

int mpnic_nl_probe(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *sample = info->attrs[MPNIC_A_PROBE_SAMPLE];
	const struct nlattr *shift = info->attrs[MPNIC_A_PROBE_DISCOVER];
	struct mpnic *mp = info->user_ptr[0];
	/* Pods are often given the capability, for the sake of their own interfaces. */
	bool limited = !netlink_capable(skb, CAP_NET_ADMIN) ||
		       mpnic_is_pod(mp, genl_info_net(info));

	if (!mp->running) {
		GENL_SET_ERR_MSG(info, "The device is down");
		return -ENETDOWN;
	}
	if (!mpnic_prober_add(mp, genl_info_net(info)))
		goto busy;
	if (info->attrs[MPNIC_A_PROBE_NODE]) {
		int err = probe_one(mp, info, limited);

		if (err == -EBUSY)
			goto busy;
		return err;
	}
	if (!sample && !shift) {
		GENL_SET_ERR_MSG(info, "A probe needs a peer, a sample or discovery");
		return -EINVAL;
	}

	if (shift && limited && !__ratelimit(&mp->discover_limit))
		goto busy;
	if (shift)
		discover(mp, nla_get_u8(shift));
	if (!sample || !probe_sample(mp, nla_get_u32(sample), limited))
		return 0;
busy:
	GENL_SET_ERR_MSG(info, "Too many probes were asked for; wait a second");
	return -EBUSY;
}
