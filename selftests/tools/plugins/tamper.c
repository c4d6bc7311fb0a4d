// SPDX-License-Identifier: GPL-2.0
/*
 * The plugin at TAMPER_PLUGIN, but wrong once, to show that mpnic-rdma-bench notices. As the third
 * message completes, TAMPER=flip changes its last bit, and TAMPER=late writes the second's last
 * byte again. It needs --depth 1.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/lib/rdma/nccl_abi.h"

struct nccl_net_v8 ncclNetPlugin_v8;

static const struct nccl_net_v8 *real;
static char *last_byte, *earlier_byte, earlier_value;
static int completed;

static enum nccl_result tamper_recv(void *conn, int count, void **data, int *sizes, int *tags,
				    void **regions, void **request)
{
	last_byte = (char *)data[0] + sizes[0] - 1;
	return real->recv(conn, count, data, sizes, tags, regions, request);
}

static enum nccl_result tamper_test(void *request, int *done, int *sizes)
{
	enum nccl_result result = real->finish.test(request, done, sizes);

	if (result || !*done || !last_byte)
		return result;
	if (++completed == 3 && !strcmp(getenv("TAMPER") ?: "", "late"))
		*earlier_byte = earlier_value;
	else if (completed == 3)
		*last_byte ^= 1;
	earlier_byte = last_byte;
	earlier_value = *last_byte;
	return result;
}

static __attribute__((constructor)) void load(void)
{
	real = dlsym(dlopen(getenv("TAMPER_PLUGIN"), RTLD_NOW), "ncclNetPlugin_v8");
	ncclNetPlugin_v8 = *real;
	ncclNetPlugin_v8.recv = tamper_recv;
	ncclNetPlugin_v8.finish.test = tamper_test;
}
