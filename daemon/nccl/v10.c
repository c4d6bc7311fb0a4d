// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Version 10 gives each connection a traffic class, and offers a profiler. */
#include "nccl/plugin.h"

static enum nccl_result init_v10(nccl_logger *logger, void *profiler)
{
	return plugin_init_for_good(logger);
}

static enum nccl_result connect_v10(int device, struct nccl_config *config, void *handle,
				    void **conn, void **offload)
{
	return plugin_connect(config, device, handle, conn, offload);
}

const struct nccl_net_v10 ncclNetPlugin_v10 = {
	.name = PLUGIN_NAME,
	.init = init_v10,
	.devices = plugin_devices,
	.properties = plugin_properties_v9,
	.listen = plugin_listen_v8,
	.connect = connect_v10,
	.setup = PLUGIN_SETUP_CALLS,
	.send = plugin_send,
	.recv = plugin_recv,
	.finish = PLUGIN_FINISH_CALLS,
};
