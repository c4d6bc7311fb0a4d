/* SPDX-License-Identifier: GPL-2.0 */
/* What mpnicd publishes of a plane's RDMA device, beyond what anyone can read. */
#ifndef MPNIC_LIB_RDMA_REPORT_H
#define MPNIC_LIB_RDMA_REPORT_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

enum rdma_probing {
	RDMA_PROBING_NONE,		/* no daemon watches the device */
	RDMA_PROBING_OFF,
	RDMA_PROBING_UNAVAILABLE,	/* no provider, no GID, or an error of verbs */
	RDMA_PROBING_UNTESTED,		/* no peer to probe */
	RDMA_PROBING_PASSING,
	RDMA_PROBING_PARTIAL,		/* at most half of the peers fail */
	RDMA_PROBING_FAILING,
	RDMA_PROBING_COUNT
};

struct rdma_report {
	enum rdma_probing probing;
	uint32_t mtu;			/* as verbs gives it, or 0 */
	uint32_t traffic_class;
	uint32_t tested, failing;	/* peers */
	uint64_t sent, answered, strays;
};

const char *rdma_probing_name(enum rdma_probing probing);
struct json_object *rdma_report_to_json(const struct rdma_report *report);
/* The object may be NULL. */
void rdma_report_from_json(struct json_object *o, struct rdma_report *report);

#endif
