/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM mpnic

#if !defined(MPNIC_TRANSPORT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define MPNIC_TRANSPORT_TRACE_H

#include <linux/tracepoint.h>

#include "transport/tx.h"

TRACE_EVENT(mpnic_repair,
	TP_PROTO(const struct mpnic_sender *tx, const struct mpnic_cell *cell, u8 to),
	TP_ARGS(tx, cell, to),
	TP_STRUCT__entry(
		__array(char, dev, IFNAMSIZ)
		__array(u8, node, MPNIC_NODE_LEN)
		__field(u32, behind)
		__field(u16, channel)
		__field(u8, lane)
		__field(u8, segs)
		__field(u8, from)
		__field(u8, to)
	),
	TP_fast_assign(
		strscpy(__entry->dev, tx->paths->underlay->dev->name, IFNAMSIZ);
		memcpy(__entry->node, tx->channels->node, MPNIC_NODE_LEN);
		/* The number itself would help a forger. */
		__entry->behind = tx->channel->next[cell->lane] - cell->number;
		__entry->channel = tx->id;
		__entry->lane = cell->lane;
		__entry->segs = cell->segs;
		__entry->from = cell->plane;
		__entry->to = to;
	),
	TP_printk("dev=%s peer=%pM channel=%u lane=%u behind=%u segs=%u from=%u to=%u",
		  __entry->dev, __entry->node, __entry->channel, __entry->lane,
		  __entry->behind, __entry->segs, __entry->from, __entry->to)
);

TRACE_EVENT(mpnic_round,
	TP_PROTO(const struct mpnic_sender *tx, const struct mpnic_subflow *sub, u8 verdict),
	TP_ARGS(tx, sub, verdict),
	TP_STRUCT__entry(
		__array(u8, node, MPNIC_NODE_LEN)
		__field(u16, channel)
		__field(u8, plane)
		__field(u8, verdict)
		__field(u32, window)
		__field(u32, in_flight)
		__field(u32, rtt_ns)
		__field(u32, base_ns)
		__field(u32, target_ns)
		__field(u32, ns_per_kib)
		__field(s32, late_ns)
	),
	TP_fast_assign(
		memcpy(__entry->node, tx->channels->node, MPNIC_NODE_LEN);
		__entry->channel = tx->id;
		__entry->plane = sub->plane;
		__entry->verdict = verdict;
		__entry->window = sub->cc.window;
		__entry->in_flight = sub->cc.in_flight;
		__entry->rtt_ns = sub->delay.rtt_ns;
		__entry->base_ns = sub->cc.base_ns;
		__entry->target_ns = sub->cc.target_ns;
		__entry->ns_per_kib = sub->cc.ns_per_kib;
		__entry->late_ns = mpnic_schedule_lateness(&tx->schedule, sub);
	),
	TP_printk("peer=%pM channel=%u plane=%u %s window=%u in_flight=%u rtt=%u base=%u target=%u late=%d ns_per_kib=%u",
		  __entry->node, __entry->channel, __entry->plane,
		  __print_symbolic(__entry->verdict, { 1, "clear" }, { 2, "queued" },
				   { 3, "foreign" }),
		  __entry->window, __entry->in_flight, __entry->rtt_ns, __entry->base_ns,
		  __entry->target_ns, __entry->late_ns, __entry->ns_per_kib)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH transport
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
