// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Version 12 knows of rails and planes. */
#include "nccl/plugin.h"

const struct nccl_net_v12 ncclNetPlugin_v12 = {
	.name = PLUGIN_NAME,
	.init = plugin_init,
	.devices = plugin_devices,
	.properties = plugin_properties,
	.listen = plugin_listen,
	.connect = plugin_connect,
	.setup = PLUGIN_SETUP_CALLS,
	.send = plugin_send,
	.recv = plugin_recv,
	.finish = PLUGIN_FINISH_CALLS,
	.finalize = plugin_finalize,
};
