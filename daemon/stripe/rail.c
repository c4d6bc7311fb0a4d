// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stripe/rail.h"

#define READS_MAX	16

static int open_named(struct rail *rail, char *line)
{
	struct ibv_device **devices = ibv_get_device_list(NULL), **device;
	const char *name = rail->port->device;
	int err = -ENODEV;

	for (device = devices; device && *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			break;
	if (device && *device) {
		rail->context = ibv_open_device(*device);
		err = rail->context ? 0 : -(errno ?: EIO);
		if (err) {
			append(line, "cannot open %s", name);
			append_error(line, err);
			append(line, "; the job needs access to /dev/infiniband");
		}
	} else {
		append(line,
		       "libibverbs has no device %s; check the name with ibv_devices, and that its provider library and /dev/infiniband are there",
		       name);
	}
	if (devices)
		ibv_free_device_list(devices);
	return err;
}

int rail_open(struct rail *rail, char *line)
{
	int err = open_named(rail, line);

	if (err)
		return err;
	rail->pd = ibv_alloc_pd(rail->context);
	if (rail->pd)
		return 0;
	err = -(errno ?: EIO);
	append(line, "cannot make a protection domain on %s", rail->port->device);
	append_error(line, err);
	rail_close(rail);
	return err;
}

void rail_close(struct rail *rail)
{
	if (rail->pd)
		ibv_dealloc_pd(rail->pd);
	if (rail->context)
		ibv_close_device(rail->context);
	rail->pd = NULL;
	rail->context = NULL;
}

/* Speeds and widths are each one bit of a field, in the order of InfiniBand's PortInfo. */
static uint32_t mbps_of(const struct ibv_port_attr *attr)
{
	static const uint32_t speeds[] = { 2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000 };
	static const uint8_t widths[8] = { 1, 4, 8, 12, 2 };

	if (!attr->active_speed || !attr->active_width)
		return 0;
	return speeds[__builtin_ctz(attr->active_speed)] *
	       widths[__builtin_ctz(attr->active_width)];
}

int rail_describe(struct rail *rail, char *line)
{
	struct ibv_device_attr device = {};
	struct ibv_port_attr port = {};
	int err = -ibv_query_device(rail->context, &device) ?: rail_query(rail, &port);

	if (err) {
		append(line, "cannot read port %u of %s", rail->port->number, rail->port->device);
		append_error(line, err);
		append(line, "; ibv_devinfo lists its ports");
		return err;
	}
	if (rail->context->device->transport_type == IBV_TRANSPORT_IWARP) {
		append(line, "%s is in iWARP mode; set it to RoCE", rail->port->device);
		return -EINVAL;
	}
	if (rail->config->pkey_index > 0 && rail->config->pkey_index >= port.pkey_tbl_len) {
		append(line,
		       "NCCL_IB_PKEY is an index among the %u partition keys of %s, not a key",
		       port.pkey_tbl_len, rail->port->device);
		return -EINVAL;
	}
	rail->info.guid = be64toh(device.sys_image_guid);
	rail->info.max_qps = device.max_qp;
	rail->reads = MIN(MIN(device.max_qp_rd_atom, device.max_qp_init_rd_atom), READS_MAX);
	rail->info.mbps = mbps_of(&port);
	/* A driver that has dma-buf gets as far as refusing the descriptor. */
	rail->info.dmabuf = !ibv_reg_dmabuf_mr(rail->pd, 0, 0, 0, -1, 0) &&
			    errno != EOPNOTSUPP && errno != EPROTONOSUPPORT;
	return 0;
}

bool rail_get(struct rail *rail)
{
	rail->users++;
	if (!rail->lost)
		return true;
	rail_put(rail);
	return false;
}

void rail_put(struct rail *rail)
{
	rail->users--;
}

int rail_query(struct rail *rail, struct ibv_port_attr *attr)
{
	int err = ibv_query_port(rail->context, rail->port->number, attr);

	if (err)
		rail->lost = true;
	return -abs(err);
}

void rail_left(struct rail *rail, const char *peer, const char *cause)
{
	rail->faults++;
	if (!rail->out++)
		say(rail->config, STRIPE_WARN, "plane %u (%s) left, on the way to %s: %s",
		    rail->port->plane, rail->port->device, peer, cause);
}

void rail_returned(struct rail *rail)
{
	if (!--rail->out)
		say(rail->config, STRIPE_WARN, "plane %u (%s) returned", rail->port->plane,
		    rail->port->device);
}
