// SPDX-License-Identifier: GPL-2.0
/* Netlink replies and dumps. Keys and session ids appear in none, and none takes RTNL. */
#include <linux/etherdevice.h>

#include "dev/summary.h"
#include "netlink/family.h"
#include "path/aim.h"

/* Enough for a peer with all its paths. */
#define PEER_SIZE	(MPNIC_MAX_PLANES * SZ_256 + SZ_1K)

/* Room for all 32 planes would be too large to count on in a fragmented host.
 * The spare part covers planes that are added before a dump gets to them.
 */
static size_t dev_size(const struct mpnic *mp)
{
	return hweight32(READ_ONCE(mp->underlay.view.present)) * (SZ_1K + SZ_512) + SZ_4K;
}

/* Each set that has 64-bit values begins with its pad. */
static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, MPNIC_A_DEV_PAD);
}

static int put_flag(struct sk_buff *skb, int type, bool value)
{
	return value ? nla_put_flag(skb, type) : 0;
}

static int put_ms(struct sk_buff *skb, int type, s64 ns)
{
	return nla_put_u32(skb, type, clamp_t(s64, ktime_to_ms(ns), 0, U32_MAX));
}

/* Puts nothing for a time that never was. */
static int put_age(struct sk_buff *skb, int type, ktime_t then, ktime_t now)
{
	return then ? put_ms(skb, type, now - then) : 0;
}

static int put_address(struct sk_buff *skb, int type,
		       const struct in6_addr *address)
{
	if (ipv6_addr_any(address))
		return 0;
	if (ipv6_addr_v4mapped(address))
		return nla_put_in_addr(skb, type, address->s6_addr32[3]);
	return nla_put_in6_addr(skb, type, address);
}

static int put_plane_stats(struct sk_buff *skb, const struct mpnic_plane *plane)
{
	struct nlattr *nest = nla_nest_start(skb, MPNIC_A_PLANE_STATS);

	if (!nest)
		return -EMSGSIZE;
	for (int stat = MPNIC_FIRST_STAT; stat <= MPNIC_A_PLANE_STATS_MAX; stat++)
		if (put_u64(skb, stat,
			    mpnic_plane_stat(plane->mp->underlay.stats, plane->index, stat)))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static bool put_settings(struct sk_buff *skb, const struct mpnic_plane *plane)
{
	ktime_t now = ktime_get();

	if (nla_put_u8(skb, MPNIC_A_PLANE_DRAIN, plane->drained) ||
	    nla_put_u16(skb, MPNIC_A_PLANE_WEIGHT, plane->weight))
		return true;
	if (plane->drained &&
	    (nla_put_string(skb, MPNIC_A_PLANE_DRAIN_NOTE, plane->drain_note) ||
	     nla_put_string(skb, MPNIC_A_PLANE_DRAIN_USER, plane->drain_user) ||
	     put_u64(skb, MPNIC_A_PLANE_DRAIN_TIME, plane->drain_time)))
		return true;
	if (plane->hold_until &&
	    (put_ms(skb, MPNIC_A_PLANE_HOLD_MS, plane->hold_until - now) ||
	     nla_put_string(skb, MPNIC_A_PLANE_HOLD_NOTE, plane->hold_note)))
		return true;
	return plane->lease_until &&
	       put_ms(skb, MPNIC_A_PLANE_LEASE_MS, plane->lease_until - now);
}

static bool put_summary(struct sk_buff *skb, const struct mpnic_plane *plane,
			const struct mpnic_summary *summary)
{
	enum mpnic_reason reason = mpnic_plane_reason(plane);
	bool isolated = !reason && mpnic_summary_is_isolated(summary);

	return nla_put_u8(skb, MPNIC_A_PLANE_STATE,
			  isolated ? MPNIC_STATE_ISOLATED : mpnic_state_for(reason)) ||
	       nla_put_u8(skb, MPNIC_A_PLANE_REASON, isolated ? summary->reason : reason) ||
	       nla_put_u32(skb, MPNIC_A_PLANE_ACTIVE_PEERS, summary->active) ||
	       nla_put_u32(skb, MPNIC_A_PLANE_FAILED_PEERS, summary->failed) ||
	       (summary->working &&
		put_u64(skb, MPNIC_A_PLANE_RTT_NS,
			div_u64(summary->rtt_ns, summary->working))) ||
	       (summary->active &&
		nla_put_u32(skb, MPNIC_A_PLANE_LOSS_PPM,
			    div_u64(summary->loss_ppm, summary->active)));
}

static bool put_stranger(struct sk_buff *skb, struct mpnic_plane *plane, enum mpnic_oddity oddity)
{
	struct mpnic_stranger who;
	struct nlattr *nest;

	spin_lock_bh(&plane->stranger_lock);
	who = plane->strangers[oddity];
	spin_unlock_bh(&plane->stranger_lock);
	if (!who.heard_at)
		return false;
	if (oddity == MPNIC_ODDITY_FABRIC &&
	    nla_put_u32(skb, MPNIC_A_PLANE_FOREIGN_FABRIC_ID, who.value))
		return true;
	nest = nla_nest_start(skb, MPNIC_A_PLANE_STRANGER);
	if (!nest || nla_put_u8(skb, MPNIC_A_STRANGER_ODDITY, oddity) ||
	    nla_put_u32(skb, MPNIC_A_STRANGER_VALUE, who.value) ||
	    put_address(skb, MPNIC_A_STRANGER_ADDRESS, &who.address) ||
	    put_age(skb, MPNIC_A_STRANGER_HEARD_MS, who.heard_at, ktime_get()) ||
	    (memchr_inv(who.node, 0, sizeof(who.node)) &&
	     nla_put(skb, MPNIC_A_STRANGER_NODE, sizeof(who.node), who.node)))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static int put_neighbour(struct sk_buff *skb, const struct mpnic_plane *plane)
{
	const struct mpnic_underlay *underlay = &plane->mp->underlay;
	u8 node[MPNIC_NODE_LEN];

	if (!mpnic_is_direct(underlay, plane->index))
		return 0;
	u64_to_ether_addr(mpnic_neighbour(underlay, plane->index), node);
	return nla_put(skb, MPNIC_A_PLANE_NEIGHBOUR, sizeof(node), node);
}

static int put_plane(struct sk_buff *skb, struct mpnic_plane *plane,
		     const struct mpnic_summary *summary)
{
	struct nlattr *nest = nla_nest_start(skb, MPNIC_A_DEV_PLANE);
	u32 speed = READ_ONCE(plane->speed);

	if (!nest || nla_put_u8(skb, MPNIC_A_PLANE_INDEX, plane->index) ||
	    nla_put_u32(skb, MPNIC_A_PLANE_PORT, plane->port.dev->ifindex) ||
	    nla_put_string(skb, MPNIC_A_PLANE_PORT_NAME, plane->port.dev->name) ||
	    nla_put_u32(skb, MPNIC_A_PLANE_MTU, plane->port.dev->mtu) ||
	    put_flag(skb, MPNIC_A_PLANE_NO_CARRIER,
		     !(READ_ONCE(plane->mp->underlay.view.carrier) & BIT(plane->index))) ||
	    (speed && nla_put_u32(skb, MPNIC_A_PLANE_SPEED, speed)) ||
	    nla_put_u32(skb, MPNIC_A_PLANE_HEARS_OWN, READ_ONCE(plane->hears_own)) ||
	    put_summary(skb, plane, summary) || put_settings(skb, plane) ||
	    put_neighbour(skb, plane) || put_plane_stats(skb, plane))
		return -EMSGSIZE;
	for (enum mpnic_oddity oddity = 0; oddity < MPNIC_ODDITIES; oddity++)
		if (put_stranger(skb, plane, oddity))
			return -EMSGSIZE;
	for (int kind = 0; kind < MPNIC_KINDS; kind++)
		if (put_address(skb, MPNIC_A_PLANE_ADDRESS, &plane->port.addresses.of[kind]))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_planes(struct sk_buff *skb, struct mpnic *mp)
{
	struct mpnic_summary *summaries;
	struct mpnic_plane *plane;
	int err = 0;

	local_bh_disable();
	rcu_read_lock();
	mpnic_underlay_poll_carrier(&mp->underlay);
	rcu_read_unlock();
	local_bh_enable();
	summaries = mpnic_summarize(mp);
	if (!summaries)
		return -ENOMEM;
	mpnic_for_each_plane(plane, mp)
		err = err ?: put_plane(skb, plane, &summaries[plane->index]);
	kfree(summaries);
	return err;
}

static bool put_keys(struct sk_buff *skb, const struct mpnic *mp)
{
	const struct mpnic_keyring *ring;

	ring = rcu_dereference_protected(mp->underlay.keyring, lockdep_is_held(&mpnic_mutex));
	if (ring->open)
		return nla_put_flag(skb, MPNIC_A_DEV_OPEN);
	for (int i = 0; i < ring->in_force; i++) {
		__le64 fingerprint = cpu_to_le64(ring->keys[i].fingerprint);

		if (nla_put(skb, MPNIC_A_DEV_FINGERPRINT, sizeof(fingerprint), &fingerprint))
			return true;
	}
	return put_flag(skb, MPNIC_A_DEV_HAS_KEY, ring->in_force);
}

static int put_dev(struct sk_buff *skb, struct mpnic *mp, void *net)
{
	const struct mpnic_identity *self = &mp->directory.identity;
	const struct net_device *dev = mp->underlay.dev;
	struct nlattr *nest;

	if (nla_put_u32(skb, MPNIC_A_DEV_ID, mp->id) ||
	    nla_put_string(skb, MPNIC_A_DEV_IFNAME, dev->name) ||
	    nla_put_u32(skb, MPNIC_A_DEV_IFINDEX, mpnic_ifindex_in(mp, net)) ||
	    put_flag(skb, MPNIC_A_DEV_MOVED,
		     !net_eq(mp->underlay.net, dev_net(dev)) || mpnic_is_pod(mp, net)) ||
	    put_flag(skb, MPNIC_A_DEV_RUNNING, mp->running) ||
	    nla_put_u32(skb, MPNIC_A_DEV_MTU, dev->mtu) ||
	    nla_put(skb, MPNIC_A_DEV_MAC, ETH_ALEN, dev->dev_addr) ||
	    nla_put(skb, MPNIC_A_DEV_NODE, MPNIC_NODE_LEN, self->node) ||
	    nla_put_u32(skb, MPNIC_A_DEV_FABRIC_ID, mp->underlay.fabric_id) ||
	    nla_put_u16(skb, MPNIC_A_DEV_UDP_PORT, ntohs(mp->underlay.udp_port)) ||
	    put_keys(skb, mp) || mpnic_nl_put_networks(skb, mp) ||
	    nla_put_u32(skb, MPNIC_A_DEV_GIVE_UP_MS, mp->underlay.give_up_ms) ||
	    nla_put_u8(skb, MPNIC_A_DEV_WIRE_VERSION, MPNIC_WIRE_VERSION) ||
	    nla_put_u8(skb, MPNIC_A_DEV_HOST_BITS, mp->flooder.host_bits.given) ||
	    nla_put_string(skb, MPNIC_A_DEV_NAME, self->name) ||
	    nla_put(skb, MPNIC_A_DEV_INFO, self->info_len, self->info) ||
	    nla_put_string(skb, MPNIC_A_DEV_VERSION, MPNIC_VERSION) ||
	    nla_put_u32(skb, MPNIC_A_DEV_PEERS, READ_ONCE(mp->directory.count)) ||
	    put_u64(skb, MPNIC_A_DEV_TX_HELD,
		    percpu_counter_sum_positive(&mp->transport.tx_held)) ||
	    put_u64(skb, MPNIC_A_DEV_RX_HELD,
		    percpu_counter_sum_positive(&mp->transport.rx_held)))
		return -EMSGSIZE;

	nest = nla_nest_start(skb, MPNIC_A_DEV_STATS);
	if (!nest)
		return -EMSGSIZE;
	for (int stat = MPNIC_FIRST_STAT; stat <= MPNIC_A_DEV_STATS_MAX; stat++)
		if (put_u64(skb, stat, mpnic_stat(mp->underlay.stats, stat)))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return put_planes(skb, mp);
}

static int put_path(struct sk_buff *skb, const struct mpnic_paths *paths,
		    const struct mpnic_path *path, const struct mpnic_load *load, ktime_t now)
{
	struct nlattr *nest = nla_nest_start(skb, MPNIC_A_PEER_PATH);
	const struct mpnic_pings *pings = &path->pings;

	if (!nest || nla_put_u8(skb, MPNIC_A_PATH_PLANE, path->plane) ||
	    nla_put_u8(skb, MPNIC_A_PATH_STATE, path->state) ||
	    nla_put_u8(skb, MPNIC_A_PATH_REASON, path->reason) ||
	    nla_put_u8(skb, MPNIC_A_PATH_DIRECTION, path->direction) ||
	    put_flag(skb, MPNIC_A_PATH_SUSPECT, path->suspect && !path->fault) ||
	    put_address(skb, MPNIC_A_PATH_ADDRESS, mpnic_path_address(paths, path)) ||
	    put_age(skb, MPNIC_A_PATH_CHANGED_MS, path->changed_at, now) ||
	    put_age(skb, MPNIC_A_PATH_ANSWERED_MS, max(path->sampled_at, path->pong_at), now) ||
	    put_age(skb, MPNIC_A_PATH_RX_IDLE_MS, path->received_at, now) ||
	    put_u64(skb, MPNIC_A_PATH_RTT_NS, path->rtt_ns) ||
	    nla_put_u32(skb, MPNIC_A_PATH_WINDOW, load->window[path->plane]) ||
	    nla_put_u32(skb, MPNIC_A_PATH_IN_FLIGHT, load->in_flight[path->plane]) ||
	    nla_put_u32(skb, MPNIC_A_PATH_LOSS_PPM, path->loss_ppm) ||
	    put_u64(skb, MPNIC_A_PATH_TX_SEGMENTS, path->counts.sent) ||
	    put_u64(skb, MPNIC_A_PATH_RX_SEGMENTS, path->counts.received) ||
	    put_u64(skb, MPNIC_A_PATH_LOST, path->counts.lost) ||
	    put_u64(skb, MPNIC_A_PATH_REPAIRS, path->counts.repairs) ||
	    nla_put_u32(skb, MPNIC_A_PATH_CHANGES, path->changes) ||
	    nla_put_u32(skb, MPNIC_A_PATH_PINGS, pings->sent) ||
	    nla_put_u32(skb, MPNIC_A_PATH_PINGS_REACHED, pings->reached) ||
	    nla_put_u32(skb, MPNIC_A_PATH_PINGS_RETURNED, pings->returned) ||
	    put_u64(skb, MPNIC_A_PATH_PING_RTT_NS, pings->rtt_ns) ||
	    nla_put_u32(skb, MPNIC_A_PATH_HEARS, path->hears) ||
	    nla_put_u8(skb, MPNIC_A_PATH_FAR_PLANE, path->far_plane) ||
	    put_flag(skb, MPNIC_A_PATH_CROSSED, mpnic_path_is_crossed(paths, path)) ||
	    put_flag(skb, MPNIC_A_PATH_FORWARDED, path->forwarded))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_locked_peer(struct sk_buff *skb, const struct mpnic_peer *peer,
			   const struct mpnic_load *load, ktime_t now)
{
	const struct mpnic_paths *paths = &peer->paths;
	const struct mpnic_path *path;
	bool listed = false;

	mpnic_for_each_path(path, paths, paths->planes)
		listed |= mpnic_listed_has(&peer->dir->listed, mpnic_path_addresses(paths, path));
	if (nla_put(skb, MPNIC_A_PEER_NODE, MPNIC_NODE_LEN, peer->node) ||
	    nla_put(skb, MPNIC_A_PEER_MAC, ETH_ALEN, peer->mac) ||
	    nla_put_string(skb, MPNIC_A_PEER_NAME, peer->name) ||
	    nla_put(skb, MPNIC_A_PEER_INFO, peer->info_len, peer->info) ||
	    nla_put_u8(skb, MPNIC_A_PEER_STATE, paths->choice.state) ||
	    put_flag(skb, MPNIC_A_PEER_LISTED, listed) ||
	    put_flag(skb, MPNIC_A_PEER_ACTIVE, mpnic_paths_are_active(paths, now)) ||
	    nla_put_u32(skb, MPNIC_A_PEER_FEATURES, peer->features) ||
	    nla_put_u32(skb, MPNIC_A_PEER_MTU, paths->mtu) ||
	    put_age(skb, MPNIC_A_PEER_HEARD_MS, paths->heard_at, now) ||
	    nla_put_u32(skb, MPNIC_A_PEER_QUEUED, min_t(u64, load->queued, U32_MAX)) ||
	    nla_put_u32(skb, MPNIC_A_PEER_CHANNELS, load->senders) ||
	    nla_put_u32(skb, MPNIC_A_PEER_RX_HELD, min_t(u64, load->rx_held, U32_MAX)))
		return -EMSGSIZE;
	mpnic_for_each_path(path, paths, paths->planes)
		if (put_path(skb, paths, path, load, now))
			return -EMSGSIZE;
	return 0;
}

/* Needs RCU. */
static int put_peer(struct sk_buff *skb, struct mpnic *mp, void *object)
{
	struct mpnic_peer *peer = object;
	ktime_t now = ktime_get();
	struct mpnic_load load;
	int err;

	local_bh_disable();
	mpnic_channels_sum(&peer->channels, &load, now);
	spin_lock(&peer->paths.lock);
	mpnic_paths_follow_view(&peer->paths, now);
	err = nla_put_u32(skb, MPNIC_A_PEER_DEV_ID, mp->id) ?:
	      put_locked_peer(skb, peer, &load, now);
	spin_unlock(&peer->paths.lock);
	local_bh_enable();
	return err;
}

static int put_listed(struct sk_buff *skb, struct mpnic *mp, void *object)
{
	const struct mpnic_listed *entry = object;
	u64 value = READ_ONCE(entry->node);
	u8 node[MPNIC_NODE_LEN];

	u64_to_ether_addr(value, node);
	if (nla_put_u32(skb, MPNIC_A_LISTED_DEV_ID, mp->id) ||
	    put_address(skb, MPNIC_A_LISTED_ADDRESS, &entry->address) ||
	    (value && nla_put(skb, MPNIC_A_LISTED_NODE, sizeof(node), node)))
		return -EMSGSIZE;
	return 0;
}

typedef int put_fn(struct sk_buff *skb, struct mpnic *mp, void *object);

struct message {
	u32 portid;
	u32 seq;
	int flags;
	u8 command;
	put_fn *put;
};

static int put_message(struct sk_buff *skb, const struct message *message, struct mpnic *mp,
		       void *object)
{
	void *header = genlmsg_put(skb, message->portid, message->seq,
				   &mpnic_family, message->flags, message->command);
	int err;

	if (!header)
		return -EMSGSIZE;
	err = message->put(skb, mp, object);
	if (err)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return err;
}

static int reply(struct genl_info *info, size_t size, put_fn *put, void *object)
{
	const struct message message = {
		.portid = info->snd_portid, .seq = info->snd_seq,
		.command = info->genlhdr->cmd, .put = put,
	};
	struct sk_buff *skb = genlmsg_new(size, GFP_KERNEL);
	int err = skb ? put_message(skb, &message, info->user_ptr[0], object) : -ENOMEM;

	if (!err)
		return genlmsg_reply(skb, info);
	nlmsg_free(skb);
	return err;
}

int mpnic_nl_dev_get(struct sk_buff *skb, struct genl_info *info)
{
	return reply(info, dev_size(info->user_ptr[0]), put_dev, genl_info_net(info));
}

static int put_named_peer(struct sk_buff *skb, struct mpnic *mp, void *object)
{
	struct genl_info *info = object;
	const struct nlattr *node = info->attrs[MPNIC_A_PEER_NODE];
	struct mpnic_peer *peer;
	int err = -ENOENT;

	rcu_read_lock();
	peer = mpnic_peer_find(&mp->directory, nla_data(node));
	if (peer)
		err = put_peer(skb, mp, peer);
	else
		NL_SET_ERR_MSG_ATTR(info->extack, node, "There is no such peer");
	rcu_read_unlock();
	return err;
}

int mpnic_nl_peer_get(struct sk_buff *skb, struct genl_info *info)
{
	if (GENL_REQ_ATTR_CHECK(info, MPNIC_A_PEER_NODE))
		return -EINVAL;
	return reply(info, PEER_SIZE, put_named_peer, info);
}

int mpnic_nl_detour_get(struct sk_buff *skb, struct genl_info *info)
{
	return reply(info, SZ_64, mpnic_nl_put_way, info);
}

int mpnic_nl_dev_dump_start(struct netlink_callback *cb)
{
	const struct mpnic *mp;

	rcu_read_lock();
	list_for_each_entry_rcu(mp, &mpnic_devices, list)
		cb->min_dump_alloc = max_t(u32, cb->min_dump_alloc, dev_size(mp));
	rcu_read_unlock();
	return 0;
}

int mpnic_nl_peer_dump_start(struct netlink_callback *cb)
{
	cb->min_dump_alloc = PEER_SIZE;
	return 0;
}

static struct message dump_message(const struct netlink_callback *cb, put_fn *put)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);

	return (struct message) {
		.portid = NETLINK_CB(cb->skb).portid, .seq = cb->nlh->nlmsg_seq,
		.flags = NLM_F_MULTI, .command = request->cmd, .put = put,
	};
}

/* A full buffer is no error if it holds anything. */
static int dump_result(const struct sk_buff *skb, int err)
{
	return err == -EMSGSIZE && skb->len ? skb->len : err;
}

/* Dumps resume at an id or index, so changes meanwhile cannot tear them. */
int mpnic_nl_dev_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct message message = dump_message(cb, put_dev);
	struct mpnic *mp;
	int err = 0;

	mutex_lock(&mpnic_mutex);
	list_for_each_entry(mp, &mpnic_devices, list) {
		if (mp->id < cb->args[0] || !mpnic_is_visible(mp, sock_net(skb->sk)))
			continue;
		cb->args[0] = mp->id;
		err = put_message(skb, &message, mp, sock_net(skb->sk));
		if (err)
			break;
	}
	mutex_unlock(&mpnic_mutex);
	return dump_result(skb, err);
}

static int dump_table(struct sk_buff *skb, struct netlink_callback *cb,
		      bool peers)
{
	const struct message message = dump_message(cb, peers ? put_peer : put_listed);
	int id = peers ? MPNIC_A_PEER_DEV_ID : MPNIC_A_LISTED_DEV_ID;
	unsigned long index;
	struct mpnic *mp;
	void *object;
	int err = 0;

	mutex_lock(&mpnic_mutex);
	mp = mpnic_nl_find(sock_net(skb->sk),
			   nlmsg_find_attr(cb->nlh, GENL_HDRLEN, id), cb->extack);
	if (IS_ERR(mp)) {
		mutex_unlock(&mpnic_mutex);
		return PTR_ERR(mp);
	}
	rcu_read_lock();
	xa_for_each_start(peers ? &mp->directory.peers : &mp->directory.listed.entries, index,
			  object, cb->args[0]) {
		cb->args[0] = index;
		err = put_message(skb, &message, mp, object);
		if (err)
			break;
	}
	rcu_read_unlock();
	mutex_unlock(&mpnic_mutex);
	return dump_result(skb, err);
}

int mpnic_nl_peer_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump_table(skb, cb, true);
}

int mpnic_nl_listed_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump_table(skb, cb, false);
}
