/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM mpnic

#if !defined(MPNIC_NETLINK_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define MPNIC_NETLINK_TRACE_H

#include <linux/tracepoint.h>

#include "dev/plane.h"

TRACE_DEFINE_ENUM(MPNIC_STATE_UP);
TRACE_DEFINE_ENUM(MPNIC_STATE_DOWN);
TRACE_DEFINE_ENUM(MPNIC_STATE_ISOLATED);
TRACE_DEFINE_ENUM(MPNIC_STATE_DRAINED);
TRACE_DEFINE_ENUM(MPNIC_STATE_PROBING);

#define show_state(value) __print_symbolic(value, \
	{ MPNIC_STATE_UP, "up" }, \
	{ MPNIC_STATE_DOWN, "down" }, \
	{ MPNIC_STATE_ISOLATED, "isolated" }, \
	{ MPNIC_STATE_DRAINED, "drained" }, \
	{ MPNIC_STATE_PROBING, "probing" })

TRACE_DEFINE_ENUM(MPNIC_REASON_NONE);
TRACE_DEFINE_ENUM(MPNIC_REASON_CARRIER);
TRACE_DEFINE_ENUM(MPNIC_REASON_PEER_CARRIER);
TRACE_DEFINE_ENUM(MPNIC_REASON_NO_ADDRESS);
TRACE_DEFINE_ENUM(MPNIC_REASON_NO_ROUTE);
TRACE_DEFINE_ENUM(MPNIC_REASON_NO_PLANE);
TRACE_DEFINE_ENUM(MPNIC_REASON_NO_ANSWER);
TRACE_DEFINE_ENUM(MPNIC_REASON_LOSS);
TRACE_DEFINE_ENUM(MPNIC_REASON_MTU);
TRACE_DEFINE_ENUM(MPNIC_REASON_DRAIN);
TRACE_DEFINE_ENUM(MPNIC_REASON_PEER_DRAIN);
TRACE_DEFINE_ENUM(MPNIC_REASON_HELD);
TRACE_DEFINE_ENUM(MPNIC_REASON_PEER_HELD);
TRACE_DEFINE_ENUM(MPNIC_REASON_ELSEWHERE);

#define show_reason(value) __print_symbolic(value, \
	{ MPNIC_REASON_NONE, "none" }, \
	{ MPNIC_REASON_CARRIER, "carrier" }, \
	{ MPNIC_REASON_PEER_CARRIER, "peer-carrier" }, \
	{ MPNIC_REASON_NO_ADDRESS, "no-address" }, \
	{ MPNIC_REASON_NO_ROUTE, "no-route" }, \
	{ MPNIC_REASON_NO_PLANE, "no-plane" }, \
	{ MPNIC_REASON_NO_ANSWER, "no-answer" }, \
	{ MPNIC_REASON_LOSS, "loss" }, \
	{ MPNIC_REASON_MTU, "mtu" }, \
	{ MPNIC_REASON_DRAIN, "drain" }, \
	{ MPNIC_REASON_PEER_DRAIN, "peer-drain" }, \
	{ MPNIC_REASON_HELD, "held" }, \
	{ MPNIC_REASON_PEER_HELD, "peer-held" }, \
	{ MPNIC_REASON_ELSEWHERE, "elsewhere" })

TRACE_DEFINE_ENUM(MPNIC_DIRECTION_NONE);
TRACE_DEFINE_ENUM(MPNIC_DIRECTION_TX);
TRACE_DEFINE_ENUM(MPNIC_DIRECTION_RX);
TRACE_DEFINE_ENUM(MPNIC_DIRECTION_BOTH);

#define show_direction(value) __print_symbolic(value, \
	{ MPNIC_DIRECTION_NONE, "none" }, \
	{ MPNIC_DIRECTION_TX, "tx" }, \
	{ MPNIC_DIRECTION_RX, "rx" }, \
	{ MPNIC_DIRECTION_BOTH, "both" })

TRACE_DEFINE_ENUM(MPNIC_PEER_STATE_HEARD);
TRACE_DEFINE_ENUM(MPNIC_PEER_STATE_CONNECTING);
TRACE_DEFINE_ENUM(MPNIC_PEER_STATE_UP);
TRACE_DEFINE_ENUM(MPNIC_PEER_STATE_LOST);

#define show_peer_state(value) __print_symbolic(value, \
	{ MPNIC_PEER_STATE_HEARD, "heard" }, \
	{ MPNIC_PEER_STATE_CONNECTING, "connecting" }, \
	{ MPNIC_PEER_STATE_UP, "up" }, \
	{ MPNIC_PEER_STATE_LOST, "lost" })

TRACE_EVENT(mpnic_plane_state,
	TP_PROTO(const struct mpnic_plane *plane),
	TP_ARGS(plane),
	TP_STRUCT__entry(
		__array(char, dev, IFNAMSIZ)
		__array(char, port, IFNAMSIZ)
		__field(u8, plane)
		__field(u8, state)
		__field(u8, reason)
	),
	TP_fast_assign(
		strscpy(__entry->dev, plane->mp->underlay.dev->name, IFNAMSIZ);
		strscpy(__entry->port, plane->port.dev->name, IFNAMSIZ);
		__entry->plane = plane->index;
		__entry->state = mpnic_state_for(plane->reason);
		__entry->reason = plane->reason;
	),
	TP_printk("dev=%s plane=%u port=%s state=%s reason=%s",
		  __entry->dev, __entry->plane, __entry->port,
		  show_state(__entry->state), show_reason(__entry->reason))
);

TRACE_EVENT(mpnic_peer_state,
	TP_PROTO(const struct mpnic_peer *peer),
	TP_ARGS(peer),
	TP_STRUCT__entry(
		__array(char, dev, IFNAMSIZ)
		__array(u8, node, MPNIC_NODE_LEN)
		__field(u8, state)
	),
	TP_fast_assign(
		strscpy(__entry->dev, peer->paths.underlay->dev->name, IFNAMSIZ);
		memcpy(__entry->node, peer->node, MPNIC_NODE_LEN);
		__entry->state = peer->paths.choice.state;
	),
	TP_printk("dev=%s peer=%pM state=%s", __entry->dev, __entry->node,
		  show_peer_state(__entry->state))
);

TRACE_EVENT(mpnic_path_state,
	TP_PROTO(const struct mpnic_peer *peer, const struct mpnic_path *path),
	TP_ARGS(peer, path),
	TP_STRUCT__entry(
		__array(char, dev, IFNAMSIZ)
		__array(u8, node, MPNIC_NODE_LEN)
		__field(u8, plane)
		__field(u8, state)
		__field(u8, reason)
		__field(u8, direction)
	),
	TP_fast_assign(
		strscpy(__entry->dev, peer->paths.underlay->dev->name, IFNAMSIZ);
		memcpy(__entry->node, peer->node, MPNIC_NODE_LEN);
		__entry->plane = path->plane;
		__entry->state = path->state;
		__entry->reason = path->reason;
		__entry->direction = path->direction;
	),
	TP_printk("dev=%s peer=%pM plane=%u state=%s reason=%s direction=%s",
		  __entry->dev, __entry->node, __entry->plane,
		  show_state(__entry->state), show_reason(__entry->reason),
		  show_direction(__entry->direction))
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH netlink
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
