// SPDX-License-Identifier: GPL-2.0
/* Devices, each with one RoCE port of 100 Gbit/s and one GID. */
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

static struct ibv_device devices[FABRIC_PLANES] = {
	{ .name = "plane0" }, { .name = "plane1" }, { .name = "plane2" }, { .name = "plane3" },
};

int ibv_fork_init(void)
{
	return 0;
}

struct ibv_device **ibv_get_device_list(int *count)
{
	struct ibv_device **list = object_new(NULL, sizeof(void *) * (FABRIC_PLANES + 1));
	int found = 0;

	for (int i = 0; list && i < FABRIC_PLANES; i++)
		if (fabric()->planes[i].state != FABRIC_GONE)
			list[found++] = &devices[i];
	if (count)
		*count = found;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	object_free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	const struct plane *plane = &fabric()->planes[device - devices];
	unsigned int removals = plane->removals;
	struct context *context;

	if (plane->state == FABRIC_GONE) {
		errno = ENODEV;
		return NULL;
	}
	context = object_new(NULL, sizeof(*context));
	if (!context)
		return NULL;
	context->plane = device - devices;
	context->removals = removals;
	context->ibv.device = device;
	context->ibv.ops.poll_cq = cq_poll;
	context->ibv.ops.post_send = qp_post_send;
	context->ibv.ops.post_recv = qp_post_recv;
	nic_start();
	return &context->ibv;
}

int ibv_close_device(struct ibv_context *context)
{
	return object_free(context);
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	*attr = (struct ibv_device_attr) {
		.node_guid = htobe64(to_context(context)->plane + 1),
		.sys_image_guid = htobe64(to_context(context)->plane + 1),
		.max_mr_size = UINT64_MAX,
		.max_qp = 1 << 16,
		.max_qp_wr = 1 << 15,
		.max_qp_rd_atom = 16,
		.max_qp_init_rd_atom = 16,
		.max_sge = 1,
		.max_cqe = 1 << 20,
		.phys_port_cnt = 1,
	};
	return context_gone(context) ? EIO : 0;
}

/* The caller has zeroed attr, which may be shorter than the header's. */
int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *compat)
{
	struct ibv_port_attr *attr = (struct ibv_port_attr *)compat;

	attr->state = IBV_PORT_ACTIVE;
	attr->max_mtu = IBV_MTU_4096;
	attr->active_mtu = IBV_MTU_4096;
	attr->gid_tbl_len = 1;	/* with more, NCCL would look in sysfs */
	attr->pkey_tbl_len = 1;
	attr->active_width = 2;
	attr->active_speed = 32;
	attr->link_layer = IBV_LINK_LAYER_ETHERNET;
	return context_gone(context) ? EIO : 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	unsigned int plane = to_context(context)->plane;

	*gid = (union ibv_gid) { .raw = { [10] = 0xff, 0xff, 10, plane, 0, 1 } };
	return index ? -1 : 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	*pkey = htobe16(0xffff);
	return index ? -1 : 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
			     size_t count, uint32_t flags, size_t size)
{
	*entries = (struct ibv_gid_entry) { .port_num = 1, .gid_type = IBV_GID_TYPE_ROCE_V2 };
	ibv_query_gid(context, 1, 0, &entries->gid);
	return context_gone(context) ? -EIO : 1;
}

/* NCCL has a thread wait here. There are no events. */
int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	for (;;)
		pause();
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
}

const char *ibv_event_type_str(enum ibv_event_type event)
{
	return "unknown";
}
