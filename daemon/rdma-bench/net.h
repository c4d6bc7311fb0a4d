/* SPDX-License-Identifier: GPL-2.0 */
/* A network plugin, found and called as NCCL does, through any version of the interface. */
#ifndef MPNIC_RDMA_BENCH_NET_H
#define MPNIC_RDMA_BENCH_NET_H

#include "lib/rdma/nccl_abi.h"

#define NET_GROUP_MAX	8	/* buffers in one receive */

struct net {
	void *library, *context;
	const char *path;
	unsigned int abi, devices;
	union {
		const void *table;
		const struct nccl_net_v8 *v8;
		const struct nccl_net_v9 *v9;
		const struct nccl_net_v10 *v10;
		const struct nccl_net_v11 *v11;
		const struct nccl_net_v12 *v12;
	};
	const struct nccl_setup_calls *setup;
	const struct nccl_finish_calls *finish;
};

struct net_device {
	const char *name;
	unsigned int mbps;
};

/* These two end the program if they fail. abi is 0 for the plugin's newest. */
void net_open(struct net *net, unsigned int abi, nccl_logger *logger);
struct net_device net_device(const struct net *net, int device);
void net_close(struct net *net);

enum nccl_result net_listen(const struct net *net, int device, void *handle, void **listener);
enum nccl_result net_connect(const struct net *net, int device, void *handle, void **conn);
enum nccl_result net_send(const struct net *net, void *conn, void *data, size_t size, int tag,
			  void *region, void **request);
enum nccl_result net_recv(const struct net *net, void *conn, int count, void **data, size_t *sizes,
			  int *tags, void **regions, void **request);

#endif
