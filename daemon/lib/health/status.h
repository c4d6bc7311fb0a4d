/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that health depends on, for one device of one host. The daemon and mpctl fill it in from
 * the kernel and their verdicts, and "fleet" and "env" from what "mpctl status -j" printed.
 */
#ifndef MPNIC_LIB_STATUS_H
#define MPNIC_LIB_STATUS_H

#include "lib/health/verdict.h"
#include "lib/rdma/rdma.h"
#include "lib/rdma/report.h"
#include "lib/util/json.h"

#define OTHER_RDMA_LEN	512

struct rdma_status {
	bool present;
	bool active;
	char device[RDMA_NAME_MAX];
	uint32_t port;
	int gid_index;			/* negative if there is none */
	struct rdma_report probes;
};

struct plane_status {
	char port_name[IF_NAMESIZE];
	enum mpnic_state state;
	enum mpnic_reason reason;
	uint32_t speed;			/* 0 if unknown */
	uint32_t mtu;
	uint64_t since_ms;		/* of the verdict, by the host's wall clock; 0 if unknown */
	struct mpnic_verdict verdict;
	struct rdma_status rdma;	/* from JSON, or the daemon's */
};

struct mpnic_status {
	char ifname[IF_NAMESIZE];
	char name[MPNIC_NAME_LEN + 1];	/* of the host, as its peers see it */
	struct mpnic_node node;
	bool running;
	uint32_t mtu;
	uint32_t fabric_id;
	uint16_t udp_port;
	uint8_t wire_version;
	bool has_key, open;
	unsigned int n_fingerprints;
	struct mpnic_fingerprint fingerprints[MPNIC_MAX_KEYS];
	bool daemon_missing;		/* it has a configuration, and does not run */
	/* The host's RDMA ports that belong to no mpnic device; only from JSON. */
	bool knows_other_rdma;
	unsigned int n_other_rdma;
	char other_rdma[OTHER_RDMA_LEN];	/* "mlx5_8:1,mlx5_9:1"; empty if they do not fit */
	struct mpnic_reach reach;
	uint64_t reach_since_ms;	/* of its trouble, as since_ms */
	uint32_t plane_mask;		/* with the missing ones */
	uint32_t missing;		/* planes that are configured, and lack their port */
	struct plane_status planes[MPNIC_MAX_PLANES];	/* garbage outside plane_mask */
};

/* Leaves the verdicts to the caller; until then there is no evidence. */
void status_from_dev(struct mpnic_status *s, const struct mpnic_dev *dev, uint32_t missing);
/* From an element of "devices". Returns NULL, or a clause that says what is wrong with it. */
const char *status_from_json(struct mpnic_status *s, struct json_object *device);

/* A member of a device, at any depth, without which its health is the same. */
struct status_idle {
	const char *key;
	const char *value;	/* as JSON; NULL for any */
	bool in_plane;		/* only there */
};

/* A reader in a hurry may drop these. The list ends with a NULL key. */
extern const struct status_idle status_idle[];

struct json_object *mpnic_verdict_to_json(const struct mpnic_verdict *v);
void mpnic_verdict_from_json(struct json_object *o, struct mpnic_verdict *v);
struct json_object *mpnic_reach_to_json(const struct mpnic_reach *reach);
void mpnic_reach_from_json(struct json_object *o, struct mpnic_reach *reach);

#endif
