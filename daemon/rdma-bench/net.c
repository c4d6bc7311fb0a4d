// SPDX-License-Identifier: GPL-2.0
/* Calls keep their places, so a version's also serves the later ones that have it alike. */
#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/util.h"
#include "rdma-bench/net.h"
#include "rdma-bench/options.h"

#define ABI_OLDEST	8
#define ABI_NEWEST	12

/* Each name is a file, or the NAME of libnccl-net-NAME.so. Our own folder is searched too. */
static void *load(const char *names)
{
	char name[PATH_MAX / 2], file[PATH_MAX];
	const char *why = "it names none";
	void *library = NULL;

	for (size_t len; !library && *(names += strspn(names, ",")); names += len) {
		len = strcspn(names, ",");
		snprintf(name, sizeof(name), "%.*s", (int)len, names);
		snprintf(file, sizeof(file), "libnccl-net-%s.so", name);
		library = dlopen(strchr(name, '/') || strstr(name, ".so") ? name : file,
				 RTLD_NOW | RTLD_LOCAL);
		why = library ? NULL : dlerror();
	}
	if (!library)
		errx(OUTCOME_FAILED,
		     "cannot load the plugin (%s): install it, or give its path in NCCL_NET_PLUGIN",
		     why);
	return library;
}

static void find_table(struct net *net, unsigned int abi)
{
	char symbol[32];
	Dl_info info;

	for (net->abi = abi ?: ABI_NEWEST;; net->abi--) {
		snprintf(symbol, sizeof(symbol), "ncclNetPlugin_v%u", net->abi);
		net->table = dlsym(net->library, symbol);
		if (net->table)
			break;
		if (abi || net->abi == ABI_OLDEST)
			errx(OUTCOME_FAILED, "%s: check NCCL_NET_PLUGIN", dlerror());
	}
	net->path = dladdr(net->table, &info) ? info.dli_fname : "";
}

static enum nccl_result start(struct net *net, nccl_logger *logger)
{
	struct nccl_config config = { .traffic_class = -1 };

	if (net->abi < 10)
		return net->v8->init(logger);
	if (net->abi == 10)
		return net->v10->init(logger, NULL);
	return net->v11->init(&net->context, 1, &config, logger, NULL);
}

void net_open(struct net *net, unsigned int abi, nccl_logger *logger)
{
	const char *names = getenv("NCCL_NET_PLUGIN");
	int count = 0;

	*net = (struct net){ .library = load(names && *names ? names : "mpnic") };
	find_table(net, abi);
	net->setup = &net->v8->setup;
	net->finish = &net->v8->finish;
	if (start(net, logger) || net->v8->devices(&count) || count < 1 || count > DEVICES_MAX)
		errx(OUTCOME_FAILED, "%s did not start", net->path);
	net->devices = count;
}

void net_close(struct net *net)
{
	if (net->abi >= 11)
		net->v11->finalize(net->context);
	dlclose(net->library);
}

#define DESCRIBE(table, type, device) ({					\
	struct type p = {};							\
										\
	if ((table)->properties(device, &p))					\
		errx(OUTCOME_FAILED, "cannot learn of device %d", device);	\
	(struct net_device){ p.name, p.mbps };					\
})

struct net_device net_device(const struct net *net, int device)
{
	switch (net->abi) {
	case 8:
		return DESCRIBE(net->v8, nccl_properties_v8, device);
	case 9:
	case 10:
		return DESCRIBE(net->v9, nccl_properties_v9, device);
	case 11:
		return DESCRIBE(net->v11, nccl_properties_v11, device);
	default:
		return DESCRIBE(net->v12, nccl_properties_v12, device);
	}
}

enum nccl_result net_listen(const struct net *net, int device, void *handle, void **listener)
{
	if (net->abi < 11)
		return net->v8->listen(device, handle, listener);
	return net->v11->listen(net->context, device, handle, listener);
}

enum nccl_result net_connect(const struct net *net, int device, void *handle, void **conn)
{
	struct nccl_config config = { .traffic_class = -1 };
	void *offload = NULL;

	if (net->abi < 10)
		return net->v8->connect(device, handle, conn, &offload);
	if (net->abi == 10)
		return net->v10->connect(device, &config, handle, conn, &offload);
	return net->v11->connect(net->context, device, handle, conn, &offload);
}

enum nccl_result net_send(const struct net *net, void *conn, void *data, size_t size, int tag,
			  void *region, void **request)
{
	if (net->abi == 8)
		return net->v8->send(conn, data, (int)size, tag, region, request);
	if (net->abi == 9)
		return net->v9->send(conn, data, size, tag, region, request);
	return net->v10->send(conn, data, size, tag, region, NULL, request);
}

enum nccl_result net_recv(const struct net *net, void *conn, int count, void **data, size_t *sizes,
			  int *tags, void **regions, void **request)
{
	void *profiles[NET_GROUP_MAX] = {};
	int narrow[NET_GROUP_MAX];

	for (int i = 0; i < count; i++)
		narrow[i] = (int)sizes[i];
	if (net->abi == 8)
		return net->v8->recv(conn, count, data, narrow, tags, regions, request);
	if (net->abi == 9)
		return net->v9->recv(conn, count, data, sizes, tags, regions, request);
	return net->v10->recv(conn, count, data, sizes, tags, regions, profiles, request);
}
