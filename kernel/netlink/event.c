// SPDX-License-Identifier: GPL-2.0
/* Tells of each change twice: as a tracepoint and as a netlink event. */
#include "netlink/event.h"
#include "netlink/family.h"

#define CREATE_TRACE_POINTS
#include "netlink/trace.h"

/* More than all the attributes of an event can take. */
#define EVENT_SIZE	256
#define ECHO_SIZE	96

static struct sk_buff *begin(const struct mpnic *mp, u8 command, void **header)
{
	struct sk_buff *skb;

	if (!genl_has_listeners(&mpnic_family, mp->underlay.net, MPNIC_GROUP_EVENTS))
		return NULL;
	skb = genlmsg_new(EVENT_SIZE, GFP_ATOMIC | __GFP_NOWARN);
	*header = skb ? genlmsg_put(skb, 0, 0, &mpnic_family, 0, command) : NULL;
	if (*header && !nla_put_u32(skb, MPNIC_A_EVENT_DEV_ID, mp->id) &&
	    !nla_put_string(skb, MPNIC_A_EVENT_IFNAME, mp->underlay.dev->name))
		return skb;
	nlmsg_free(skb);
	/* Listeners dump again when they hear that an event was lost. */
	genl_set_err(&mpnic_family, mp->underlay.net, 0, MPNIC_GROUP_EVENTS, -ENOBUFS);
	return NULL;
}

static void finish(const struct mpnic *mp, struct sk_buff *skb, void *header,
		   bool failed)
{
	if (WARN_ON_ONCE(failed))
		return nlmsg_free(skb);
	genlmsg_end(skb, header);
	genlmsg_multicast_netns(&mpnic_family, mp->underlay.net, skb, 0, MPNIC_GROUP_EVENTS,
				GFP_ATOMIC);
}

static bool put_state(struct sk_buff *skb, u8 index,
		      const struct mpnic_plane *plane, enum mpnic_state state,
		      enum mpnic_reason reason)
{
	return nla_put_u8(skb, MPNIC_A_EVENT_PLANE, index) ||
	       (plane && nla_put_string(skb, MPNIC_A_EVENT_PORT_NAME,
					plane->port.dev->name)) ||
	       nla_put_u8(skb, MPNIC_A_EVENT_STATE, state) ||
	       nla_put_u8(skb, MPNIC_A_EVENT_REASON, reason);
}

static bool put_peer(struct sk_buff *skb, const struct mpnic_peer *peer)
{
	return nla_put(skb, MPNIC_A_EVENT_NODE, MPNIC_NODE_LEN, peer->node) ||
	       nla_put_string(skb, MPNIC_A_EVENT_NAME, peer->name);
}

void mpnic_event_plane(const struct mpnic_plane *plane)
{
	struct sk_buff *skb;
	void *header;

	trace_mpnic_plane_state(plane);
	skb = begin(plane->mp, MPNIC_CMD_PLANE_NTF, &header);
	if (skb)
		finish(plane->mp, skb, header,
		       put_state(skb, plane->index, plane, mpnic_state_for(plane->reason),
				 plane->reason));
}

static void peer_changed(const struct mpnic_paths *paths)
{
	const struct mpnic_peer *peer = container_of(paths, struct mpnic_peer, paths);
	const struct mpnic *mp = netdev_priv(paths->underlay->dev);
	struct sk_buff *skb;
	void *header;

	trace_mpnic_peer_state(peer);
	skb = begin(mp, MPNIC_CMD_PEER_NTF, &header);
	if (skb)
		finish(mp, skb, header, put_peer(skb, peer) ||
		       nla_put_u8(skb, MPNIC_A_EVENT_PEER_STATE, paths->choice.state));
}

static void path_changed(const struct mpnic_paths *paths, const struct mpnic_path *path)
{
	const struct mpnic_peer *peer = container_of(paths, struct mpnic_peer, paths);
	const struct mpnic *mp = netdev_priv(paths->underlay->dev);
	struct sk_buff *skb;
	void *header;

	trace_mpnic_path_state(peer, path);
	skb = begin(mp, MPNIC_CMD_PATH_NTF, &header);
	if (skb)
		finish(mp, skb, header, put_peer(skb, peer) ||
		       put_state(skb, path->plane, mpnic_plane_at(mp, path->plane), path->state,
				 path->reason) ||
		       nla_put_u8(skb, MPNIC_A_EVENT_DIRECTION, path->direction));
}

static bool put_tally(struct sk_buff *skb, const struct mpnic_echo *echo)
{
	return nla_put_u32(skb, MPNIC_A_ECHO_REACHED, echo->reached) ||
	       nla_put_u32(skb, MPNIC_A_ECHO_REACHED_STAMP, echo->reached_stamp) ||
	       nla_put_u32(skb, MPNIC_A_ECHO_RETURNED, echo->returned) ||
	       nla_put_u32(skb, MPNIC_A_ECHO_RETURNED_STAMP, echo->returned_stamp);
}

static void tell_echo(struct net *net, const struct mpnic *mp, const struct mpnic_peer *peer,
		      u8 plane, const struct mpnic_echo *echo)
{
	struct sk_buff *skb;
	void *header;

	if (!genl_has_listeners(&mpnic_family, net, MPNIC_GROUP_ECHOES))
		return;
	skb = genlmsg_new(ECHO_SIZE, GFP_ATOMIC | __GFP_NOWARN);
	header = skb ? genlmsg_put(skb, 0, 0, &mpnic_family, 0, MPNIC_CMD_ECHO_NTF) : NULL;
	if (!header || nla_put_u32(skb, MPNIC_A_ECHO_TICKET, echo->ticket) ||
	    nla_put_u32(skb, MPNIC_A_ECHO_DEV_ID, mp->id) ||
	    nla_put(skb, MPNIC_A_ECHO_NODE, MPNIC_NODE_LEN, peer->node) ||
	    nla_put_u8(skb, MPNIC_A_ECHO_PLANE, plane) ||
	    (echo->rtt_ns && nla_put_u32(skb, MPNIC_A_ECHO_RTT_NS, echo->rtt_ns)) ||
	    (echo->tally && put_tally(skb, echo))) {
		nlmsg_free(skb);
		/* Or the ping would count as lost. */
		genl_set_err(&mpnic_family, net, 0, MPNIC_GROUP_ECHOES, -ENOBUFS);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_multicast_netns(&mpnic_family, net, skb, 0, MPNIC_GROUP_ECHOES, GFP_ATOMIC);
}

/* A container that was given the device may probe too, and so may a pod on top of it. */
static void echoed(const struct mpnic_paths *paths, const struct mpnic_path *path,
		   const struct mpnic_echo *echo)
{
	const struct mpnic_peer *peer = container_of(paths, struct mpnic_peer, paths);
	struct net *net = dev_net(paths->underlay->dev);
	const struct mpnic *mp = netdev_priv(paths->underlay->dev);

	tell_echo(mp->underlay.net, mp, peer, path->plane, echo);
	if (!net_eq(net, mp->underlay.net))
		tell_echo(net, mp, peer, path->plane, echo);
	for (int i = 0; i < ARRAY_SIZE(mp->probers); i++) {
		net = mpnic_prober_net(mp, &mp->probers[i]);
		if (net)
			tell_echo(net, mp, peer, path->plane, echo);
	}
}

const struct mpnic_observer mpnic_events = {
	.peer = peer_changed, .path = path_changed, .echo = echoed,
};
