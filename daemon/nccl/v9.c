// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Version 9 widens sizes, and states the largest message. */
#include "nccl/plugin.h"

enum nccl_result plugin_properties_v9(int device, struct nccl_properties_v9 *properties)
{
	struct nccl_properties_v12 newest;
	enum nccl_result result = plugin_properties(device, &newest);

	if (!result)
		*properties = (struct nccl_properties_v9){ PLUGIN_PROPERTIES_V9(newest) };
	return result;
}

static enum nccl_result send_v9(void *conn, void *data, size_t size, int tag, void *region,
				void **request)
{
	return plugin_send(conn, data, size, tag, region, NULL, request);
}

static enum nccl_result recv_v9(void *conn, int count, void **data, size_t *sizes, int *tags,
				void **regions, void **request)
{
	return plugin_recv(conn, count, data, sizes, tags, regions, NULL, request);
}

const struct nccl_net_v9 ncclNetPlugin_v9 = {
	.name = PLUGIN_NAME,
	.init = plugin_init_for_good,
	.devices = plugin_devices,
	.properties = plugin_properties_v9,
	.listen = plugin_listen_v8,
	.connect = plugin_connect_v8,
	.setup = PLUGIN_SETUP_CALLS,
	.send = send_v9,
	.recv = recv_v9,
	.finish = PLUGIN_FINISH_CALLS,
};
