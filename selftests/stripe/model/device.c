// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "queue.h"

int context_command(struct context *context)
{
	require(context->nic->host == current->host, "a verb names another host's object");
	if (!context_is_lost(context))
		nic_command(context->nic);
	errno = context_is_lost(context) ? EIO : 0;
	return errno;
}

bool context_pin(struct context *context, size_t size)
{
	struct host *host = context->nic->host;

	if (size > host->memlock - host->locked || is_refused()) {
		errno = ENOMEM;
		return false;
	}
	host->locked += size;
	return true;
}

void context_unpin(struct context *context, size_t size)
{
	context->nic->host->locked -= size;
}

void *context_alloc(struct context *context, size_t size)
{
	context->users++;
	context->nic->host->verbs_objects++;
	return must_alloc(size);
}

void context_free(struct context *context, void *object)
{
	context->users--;
	context->nic->host->verbs_objects--;
	free(object);
}

int ibv_fork_init(void)
{
	return 0;
}

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	struct ibv_device **list = must_alloc((PLANES_MAX + 1) * sizeof(struct ibv_device *));
	struct host *host = current->host;
	int count = 0;

	for (unsigned int plane = fabric.planes; plane--;)
		if (!host->nics[plane].faults.gone)
			list[count++] = &host->nics[plane].device;
	if (num_devices)
		*num_devices = count;
	host->verbs_objects++;
	current_calls()->system++;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	current->host->verbs_objects--;
	free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
	return device->name;
}

static int query_port(struct ibv_context *ibv, uint8_t port, struct ibv_port_attr *attr,
		      size_t size)
{
	/* By active_speed's bits, for each of four lanes. */
	static const unsigned int lane_mbps[] = {
		2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000
	};
	const struct nic *nic = context_of(ibv)->nic;
	bool up = port == nic->port && !nic->faults.no_carrier;

	current_calls()->system++;
	if (context_is_lost(context_of(ibv)))
		return failure(EIO);
	if (!port || port > nic->port)
		return failure(EINVAL);
	memset(attr, 0, size);
	attr->state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
	attr->phys_state = up ? 5 : 3;
	attr->max_mtu = IBV_MTU_4096;
	attr->active_mtu = nic->mtu;
	attr->gid_tbl_len = GIDS_MAX;
	attr->pkey_tbl_len = fabric.pkey_index + 1;
	attr->max_msg_sz = 1U << 30;
	attr->active_width = 2;
	attr->active_speed = 1;
	for (unsigned int i = 0; i < ARRAY_SIZE(lane_mbps); i++)
		if (4 * lane_mbps[i] <= nic->mbps)
			attr->active_speed = 1 << i;
	attr->link_layer = fabric.infiniband ? IBV_LINK_LAYER_INFINIBAND : IBV_LINK_LAYER_ETHERNET;
	if (!fabric.infiniband || fabric.requires_grh)
		attr->flags = IBV_QPF_GRH_REQUIRED;
	if (fabric.infiniband && up && nic->faults.no_address)
		attr->state = IBV_PORT_INIT;
	else if (fabric.infiniband && up)
		attr->lid = nic_lid(nic);
	return 0;
}

int (ibv_query_port)(struct ibv_context *context, uint8_t port_num,
		     struct _compat_ibv_port_attr *port_attr)
{
	fail("the old ibv_query_port() was called");
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct nic *nic = container_of(device, struct nic, device);
	struct context *context;

	nic_command(nic);
	if (nic->faults.gone) {
		errno = ENODEV;
		return NULL;
	}
	if (is_refused())
		return NULL;
	context = must_alloc(sizeof(*context));
	context->nic = nic;
	context->life = nic->life;
	context->verbs.sz = sizeof(context->verbs);
	context->verbs.query_port = query_port;
	context->verbs.context = (struct ibv_context){
		.device = device,
		.ops = { .poll_cq = cq_poll, .post_send = qp_post_send, .post_recv = qp_post_recv },
		.cmd_fd = -1,
		.async_fd = -1,
		.num_comp_vectors = 1,
		.abi_compat = __VERBS_ABI_IS_EXTENDED,
	};
	nic->host->verbs_objects++;
	return &context->verbs.context;
}

int ibv_close_device(struct ibv_context *ibv)
{
	struct context *context = context_of(ibv);

	require(!context->users, "%s is closed with %u objects", context->nic->name,
		context->users);
	context->nic->host->verbs_objects--;
	free(context);
	return 0;
}

int ibv_query_device(struct ibv_context *ibv, struct ibv_device_attr *attr)
{
	const struct nic *nic = context_of(ibv)->nic;
	uint64_t guid = htobe64(0x0200000000000000 | nic->host->index << 8 | nic->plane);

	current_calls()->system++;
	if (context_is_lost(context_of(ibv)))
		return failure(EIO);
	*attr = (struct ibv_device_attr){
		.node_guid = guid,
		.sys_image_guid = guid,
		.max_mr_size = UINT64_MAX,
		.max_qp = nic->max_qps,
		.max_qp_wr = QUEUE_DEPTH_MAX,
		.max_sge = SGES_MAX,
		.max_cq = 1 << 24,
		.max_cqe = 1 << 22,
		.max_mr = 1 << 24,
		.max_pd = 1 << 23,
		.max_qp_rd_atom = READS_MAX,
		.max_qp_init_rd_atom = READS_MAX,
		.max_pkeys = 1,
		.phys_port_cnt = nic->port,
	};
	return 0;
}

/* As in Linux, RoCE has the link-local GID first, and each GID for version 1 and then 2. */
bool gid_entry(const struct nic *nic, unsigned int index, struct ibv_gid_entry *entry)
{
	*entry = (struct ibv_gid_entry){
		.gid = nic_gid(nic),
		.gid_index = index,
		.port_num = nic->port,
		.gid_type = IBV_GID_TYPE_IB,
	};
	if (fabric.infiniband)
		return !index;
	entry->gid_type = index % 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
	entry->ndev_ifindex = 2 + nic->plane;
	if (nic->has_vlan && (index | 1) == GIDS_MAX - 1) {
		entry->ndev_ifindex += 2 * PLANES_MAX;
		memcpy(entry->gid.raw, "\0\0\0\0\0\0\0\0\0\0\xff\xff\xac", 13);
		return true;
	}
	if (index >= LINK_LOCAL_GIDS)
		return (index | 1) == nic->gid_index && !nic->faults.no_address;
	memcpy(entry->gid.raw, "\xfe\x80\0\0\0\0\0\0\x02\0\0\xff\xfe", 13);
	return true;
}

ssize_t _ibv_query_gid_table(struct ibv_context *ibv, struct ibv_gid_entry *entries,
			     size_t max_entries, uint32_t flags, size_t entry_size)
{
	const struct nic *nic = context_of(ibv)->nic;
	struct ibv_gid_entry entry;
	size_t count = 0;

	current_calls()->system++;
	if (context_is_lost(context_of(ibv)))
		return -EIO;
	/* The table holds every port's GIDs. */
	for (unsigned int port = 1; port <= nic->port; port++) {
		for (unsigned int i = 0; i < GIDS_MAX; i++) {
			if (!gid_entry(nic, i, &entry))
				continue;
			if (count == max_entries)
				return -EINVAL;
			entry.port_num = port;
			if (port != nic->port) {
				entry.gid.raw[14] ^= 0x80;
				entry.ndev_ifindex += PLANES_MAX;
			}
			entries[count++] = entry;
		}
	}
	return count;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *ibv)
{
	struct pd *pd;

	if (context_command(context_of(ibv)) || is_refused())
		return NULL;
	pd = context_alloc(context_of(ibv), sizeof(*pd));
	pd->ibv.context = ibv;
	return &pd->ibv;
}

int ibv_dealloc_pd(struct ibv_pd *ibv)
{
	struct context *context = context_of(ibv->context);
	int err = context_command(context);

	require(!pd_of(ibv)->users, "a protection domain is freed while in use");
	context_free(context, pd_of(ibv));
	return err;
}
