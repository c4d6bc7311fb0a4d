// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/rdma/report.h"
#include "lib/util/json.h"

const char *rdma_probing_name(enum rdma_probing probing)
{
	static const char *const names[RDMA_PROBING_COUNT] = {
		[RDMA_PROBING_NONE] = "none",
		[RDMA_PROBING_OFF] = "off",
		[RDMA_PROBING_UNAVAILABLE] = "unavailable",
		[RDMA_PROBING_UNTESTED] = "untested",
		[RDMA_PROBING_PASSING] = "passing",
		[RDMA_PROBING_PARTIAL] = "partial",
		[RDMA_PROBING_FAILING] = "failing",
	};

	return names[probing];
}

struct json_object *rdma_report_to_json(const struct rdma_report *report)
{
	struct json_object *o;

	if (!report->probing)
		return NULL;
	o = json_object_new_object();
	json_add_text(o, "result", rdma_probing_name(report->probing));
	json_add_number(o, "mtu", report->mtu);
	json_add_number(o, "traffic_class", report->traffic_class);
	json_add_number(o, "tested", report->tested);
	json_add_number(o, "failing", report->failing);
	json_add_number(o, "sent", report->sent);
	json_add_number(o, "answered", report->answered);
	json_add_number(o, "strays", report->strays);
	return o;
}

void rdma_report_from_json(struct json_object *o, struct rdma_report *report)
{
	*report = (struct rdma_report){
		.mtu = json_number(o, "mtu"),
		.traffic_class = json_number(o, "traffic_class"),
		.tested = json_number(o, "tested"),
		.failing = json_number(o, "failing"),
		.sent = json_number(o, "sent"),
		.answered = json_number(o, "answered"),
		.strays = json_number(o, "strays"),
	};
	for (enum rdma_probing i = 0; i < RDMA_PROBING_COUNT; i++)
		if (!strcmp(json_text(o, "result"), rdma_probing_name(i)))
			report->probing = i;
}
