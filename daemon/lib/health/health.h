/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The health model: what verdicts mean for a plane, a host and a peer. Every command, the metrics
 * and the daemon's policy ask here, so that they cannot disagree. All of it is pure.
 *
 * Nothing is healthy without recent evidence.
 */
#ifndef MPNIC_LIB_HEALTH_H
#define MPNIC_LIB_HEALTH_H

#include "lib/health/status.h"

/* The numbers are the exit codes of monitoring plugins. */
enum health {
	HEALTH_OK,
	HEALTH_DEGRADED,
	HEALTH_CRITICAL,
	HEALTH_UNKNOWN,
	HEALTH_COUNT
};

/* What a plane is worth to this host. */
enum standing {
	/* It works for this host. */
	STANDING_GOOD,
	STANDING_PEER_FAULT,	/* but for a few peers, whose own ports are at fault */
	STANDING_PARTIAL,	/* but for a few peers, by the fabric's fault or an unknown one */
	/* There is no recent evidence. */
	STANDING_UNPROVEN,
	/* The host has lost it. An impaired plane still carries traffic. */
	STANDING_IMPAIRED,
	STANDING_DRAINED,
	STANDING_ISOLATED,
	STANDING_DOWN,
	STANDING_MISSING,
	STANDING_COUNT
};

/* The chief reason for a host's health. */
enum cause {
	CAUSE_NONE,
	CAUSE_NO_KEY,
	CAUSE_DEVICE_DOWN,
	CAUSE_REACH,		/* the status's reach has the trouble */
	CAUSE_PLANES,
	CAUSE_NO_EVIDENCE,
	CAUSE_NO_DAEMON,
};

struct assessment {
	enum health health;
	enum cause cause;
	uint32_t good;		/* planes that work */
	uint32_t bad;		/* planes that are lost */
	uint32_t carrying;	/* planes that may carry traffic: unproven and impaired ones too */
	uint64_t since_ms;	/* of the cause, by the host's wall clock; 0 if unknown */
};

/* Whether a fault costs this host the plane, rather than its way to a few peers. */
bool verdict_costs_plane(const struct mpnic_verdict *v);
/* Whether the plane then carries nothing. */
bool verdict_stops_plane(const struct mpnic_verdict *v);
/* Of a short look's verdict and the daemon's, whether the second should stand. */
bool verdict_yields(const struct mpnic_verdict *brief, const struct mpnic_verdict *lasting);

enum standing health_of_plane(const struct mpnic_status *s, unsigned int plane);
/* The kernel's state, corrected where it has no traffic to judge by. */
enum mpnic_state health_plane_state(const struct mpnic_status *s, unsigned int plane);
enum mpnic_reason health_plane_reason(const struct mpnic_status *s, unsigned int plane);
/* Whether someone should mend the plane, here or in the fabric. */
bool health_plane_has_fault(const struct mpnic_status *s, unsigned int plane);
/* Why hardware RDMA should keep off the plane, as a clause; or NULL. */
const char *health_rdma_objection(const struct mpnic_status *s, unsigned int plane);

/* With fewer than min_planes good ones, the host is critical. */
struct assessment health_of_host(const struct mpnic_status *s, unsigned int min_planes);
/* Appends what follows the device's name in a sentence: "has 3 of 4 planes healthy". */
void health_describe(const struct mpnic_status *s, const struct assessment *a, char *buf,
		     size_t size);

/* Over these planes. *troubled is those that fail towards the peer. */
enum health health_of_peer(const struct mpnic_sighting *s, uint32_t planes, uint32_t *troubled);

enum health health_worse(enum health a, enum health b);
/* "healthy", "degraded", "critical" or "unknown". */
const char *health_name(enum health health);
const char *standing_name(enum standing standing);
const char *cause_name(const struct mpnic_status *s, enum cause cause);

#endif
