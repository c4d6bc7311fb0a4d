/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA on a device's ports, which mpnic watches and never carries; and Soft-RoCE on the device. */
#ifndef MPNICD_ROCE_H
#define MPNICD_ROCE_H

#include "lib/rdma/report.h"
#include "mpnicd/rdma/sentry.h"

struct daemon;
struct device;

struct roce_port {
	struct rdma_link link;
	uint32_t port_mtu;
	struct rdma_gid gid;
	struct rdma_counters counters;
	uint64_t looked_ms;
	uint64_t inactive_ms;		/* since when it is not active despite carrier, or 0 */
	struct sentry *sentry;
	struct sentry_orders orders;
	struct sentry_news news;
	uint64_t started_ms;
	uint64_t events;
	struct rdma_report report;
	struct mpnic_verdict verdict;	/* on RoCE alone */
	uint8_t word;
};

/* A peer of the survey, at the same index. */
struct roce_peer {
	struct mpnic_node node;
	struct roce_card card;
	uint32_t on_link;		/* planes that reach it by a link-local address */
	uint64_t alive_ms[2];		/* the last two signs of its daemon, the latest first */
	uint64_t asked_ms;
};

struct roce {
	uint32_t token;
	uint32_t present;		/* the planes that have an RDMA device */
	struct roce_port ports[MPNIC_MAX_PLANES];
	struct roce_peer peers[SURVEY_PEERS];
	bool soft_wanted;
	uint64_t dummy_ms;		/* the daemon's loaded_ms when Soft-RoCE proved a dummy */
	/* Each is said once. */
	bool said_none, said_both, said_crowded;
	int said_error;
};

/* roce.c: finds and drops RDMA devices. Call it each round, before the devices' own. */
void roce_scan(struct daemon *dm);
void roce_free(struct roce *roce);

/* roce_probe.c */
void roce_round(struct device *d);
/* Takes the same reading of a peer as the survey just did. */
void roce_observe(struct device *d, const struct watch *w, const struct mpnic_peer *peer);
/* Adds this host's card to what hellos carry. */
void roce_introduce(struct device *d, struct mpnic_info *info);
/* Puts the verdict on RoCE in the place of one that has less to say. */
void roce_amend(const struct device *d, unsigned int plane, struct mpnic_verdict *verdict);
/* Whether a trail proves that RoCE fails, rather than that the peer's daemon has gone. Pure. */
bool roce_trail_fails(const struct sentry_trail *trail, const uint64_t alive_ms[2], uint64_t now);

/* softroce.c */
void softroce_apply(struct device *d, const struct rdma_links *links);

#endif
