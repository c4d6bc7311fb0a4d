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

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH transport
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
