/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The plugin's calls, as the newest version has them. vN.c adapts them to version N. */
#ifndef MPNIC_NCCL_PLUGIN_H
#define MPNIC_NCCL_PLUGIN_H

#include "lib/rdma/nccl_abi.h"

#define PLUGIN_NAME	"mpnic"

/* plugin.c: what the communicators of a process share. */
nccl_init_v11 plugin_init;
nccl_close plugin_finalize;
/* For versions without finalize: the engine runs until the plugin is unloaded. */
enum nccl_result plugin_init_for_good(nccl_logger *logger);
nccl_devices plugin_devices;
enum nccl_result plugin_properties(int device, struct nccl_properties_v12 *properties);
/* A context is a struct nccl_config, or NULL. */
nccl_listen_v11 plugin_listen;
nccl_connect_v11 plugin_connect;

/* connection.c: what needs only a listener, a connection or a request. */
enum nccl_result plugin_result(int err);
nccl_accept plugin_accept;
nccl_register plugin_register;
nccl_register_dmabuf plugin_register_dmabuf;
nccl_deregister plugin_deregister;
nccl_send_v10 plugin_send;
nccl_recv_v10 plugin_recv;
nccl_flush plugin_flush;
nccl_test plugin_test;
nccl_close plugin_close, plugin_close_listener;

#define PLUGIN_SETUP_CALLS {				\
	.accept = plugin_accept,			\
	.register_memory = plugin_register,		\
	.register_dmabuf = plugin_register_dmabuf,	\
	.deregister = plugin_deregister,		\
}

#define PLUGIN_FINISH_CALLS {				\
	.flush = plugin_flush,				\
	.test = plugin_test,				\
	.close_send = plugin_close,			\
	.close_recv = plugin_close,			\
	.close_listener = plugin_close_listener,	\
}

/* What later versions keep of earlier ones. */
nccl_listen_v8 plugin_listen_v8;
nccl_connect_v8 plugin_connect_v8;
enum nccl_result plugin_properties_v9(int device, struct nccl_properties_v9 *properties);

/* Initialize an older version's properties from the newest. */
#define PLUGIN_PROPERTIES_V8(p)								\
	.name = (p).name, .pci_path = (p).pci_path, .guid = (p).guid,			\
	.memory = (p).memory, .global_regions = (p).global_regions, .mbps = (p).mbps,	\
	.port = (p).port, .max_connections = (p).max_connections, .max_group = (p).max_group

#define PLUGIN_PROPERTIES_V9(p)								\
	PLUGIN_PROPERTIES_V8(p), .part_count = (p).part_count, .parts = { (p).parts[0] },	\
	.max_message = (p).max_message, .max_collective = (p).max_collective

#endif
