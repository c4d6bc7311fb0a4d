// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Version 11 gives each communicator a context. */
#include "nccl/plugin.h"

static enum nccl_result properties_v11(int device, struct nccl_properties_v11 *properties)
{
	struct nccl_properties_v12 newest;
	enum nccl_result result = plugin_properties(device, &newest);

	if (!result)
		*properties = (struct nccl_properties_v11){
			PLUGIN_PROPERTIES_V9(newest),
			.max_batch = newest.max_batch,
		};
	return result;
}

const struct nccl_net_v11 ncclNetPlugin_v11 = {
	.name = PLUGIN_NAME,
	.init = plugin_init,
	.devices = plugin_devices,
	.properties = properties_v11,
	.listen = plugin_listen,
	.connect = plugin_connect,
	.setup = PLUGIN_SETUP_CALLS,
	.send = plugin_send,
	.recv = plugin_recv,
	.finish = PLUGIN_FINISH_CALLS,
	.finalize = plugin_finalize,
};
