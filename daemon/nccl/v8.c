// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Version 8 has sizes of type int. */
#include "nccl/plugin.h"
#include "stripe/stripe.h"

static enum nccl_result properties_v8(int device, struct nccl_properties_v8 *properties)
{
	struct nccl_properties_v12 newest;
	enum nccl_result result = plugin_properties(device, &newest);

	if (!result)
		*properties = (struct nccl_properties_v8){ PLUGIN_PROPERTIES_V8(newest) };
	return result;
}

enum nccl_result plugin_listen_v8(int device, void *handle, void **listener)
{
	return plugin_listen(NULL, device, handle, listener);
}

enum nccl_result plugin_connect_v8(int device, void *handle, void **conn, void **offload)
{
	return plugin_connect(NULL, device, handle, conn, offload);
}

/*
 * NCCL 2.20 to 2.23 send a registered buffer whole, even if the peer receives it in pieces.
 * They learn from test how much went, and send the rest.
 */
static enum nccl_result send_v8(void *conn, void *data, int size, int tag, void *region,
				void **request)
{
	struct stripe_request *posted = NULL;
	int err = stripe_send_some(conn, data, size, tag, region, &posted);

	*request = posted;
	return plugin_result(err);
}

/* The engine refuses a count or a size that is out of range. */
static enum nccl_result recv_v8(void *conn, int count, void **data, int *sizes, int *tags,
				void **regions, void **request)
{
	size_t wide[STRIPE_GROUP_MAX];

	for (int i = 0; i < count && i < STRIPE_GROUP_MAX; i++)
		wide[i] = sizes[i];
	return plugin_recv(conn, count, data, wide, tags, regions, NULL, request);
}

const struct nccl_net_v8 ncclNetPlugin_v8 = {
	.name = PLUGIN_NAME,
	.init = plugin_init_for_good,
	.devices = plugin_devices,
	.properties = properties_v8,
	.listen = plugin_listen_v8,
	.connect = plugin_connect_v8,
	.setup = PLUGIN_SETUP_CALLS,
	.send = send_v8,
	.recv = recv_v8,
	.finish = PLUGIN_FINISH_CALLS,
};
