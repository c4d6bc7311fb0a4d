/* SPDX-License-Identifier: GPL-2.0 */
/* A device's RDMA, as other commands show it. */
#ifndef MPCTL_ROCE_H
#define MPCTL_ROCE_H

#include "lib/rdma/rdma.h"
#include "lib/rdma/report.h"
#include "mpctl/cli/findings.h"

struct roce_plane {
	struct rdma_link link;
	struct rdma_gid gid;
	uint32_t mtu;
	struct rdma_report report;
};

struct roce_view {
	char soft[RDMA_NAME_MAX];	/* the Soft-RoCE device on the mpnic device, or empty */
	uint32_t plane_mask;		/* the planes whose port has an RDMA device */
	struct roce_plane planes[MPNIC_MAX_PLANES];
};

/* Read once a run. */
const struct rdma_links *roce_links(void);
/* Whether the mpnic device itself is in this namespace. */
bool roce_device_here(const struct mpnic_dev *dev);

void roce_view(const struct mpnic_dev *dev, struct roce_view *view);
/* Prints nothing for a device without RDMA. */
void roce_text(const struct mpnic_dev *dev, const struct roce_view *view, bool addresses);
/* Adds the key "rdma" to a plane's object. */
void roce_json(struct json_object *obj, const struct roce_view *view, const struct mpnic_plane *p);
/* Adds "other_rdma" to a device's object: active RDMA ports that are no mpnic device's. */
void roce_add_others(struct json_object *obj);

/* Finds Soft-RoCE beside hardware, or where it cannot work. */
void roce_examine(const struct mpnic_dev *dev, const char *soft, struct findings *findings);
/* Dies if programs use a Soft-RoCE device: the kernel would block its removal until they end. */
void roce_must_be_unused(const struct rdma_link *link);

#endif
