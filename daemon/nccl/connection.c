// SPDX-License-Identifier: GPL-2.0 OR MIT
/* NCCL's listeners, connections, regions and requests are the engine's own. */
#include <errno.h>

#include "nccl/plugin.h"
#include "stripe/stripe.h"

_Static_assert(STRIPE_HANDLE_SIZE <= NCCL_HANDLE_SIZE, "NCCL carries the handle");
_Static_assert(STRIPE_RECVS_MAX >= NCCL_REQUESTS_MAX, "NCCL may post so many");

enum nccl_result plugin_result(int err)
{
	switch (-err) {
	case 0:
		return NCCL_SUCCESS;
	case EINVAL:
	case EMSGSIZE:
	case EPROTO:
		return NCCL_INVALID_USAGE;
	case ECONNRESET:
	case ETIMEDOUT:
		return NCCL_REMOTE_ERROR;
	default:
		return NCCL_SYSTEM_ERROR;
	}
}

enum nccl_result plugin_accept(void *listener, void **conn, void **offload)
{
	struct stripe_conn *accepted = NULL;
	int err = stripe_accept(listener, &accepted);

	*conn = accepted;
	return plugin_result(err);
}

enum nccl_result plugin_register_dmabuf(void *conn, void *data, size_t size, int memory,
					uint64_t offset, int fd, void **region)
{
	struct stripe_memory range = {
		.data = data,
		.size = size,
		.gpu = memory == NCCL_MEMORY_CUDA,
		.dmabuf = fd,
		.dmabuf_offset = offset,
	};
	struct stripe_region *made = NULL;
	int err = stripe_register(conn, &range, &made);

	*region = made;
	return plugin_result(err);
}

enum nccl_result plugin_register(void *conn, void *data, size_t size, int memory, void **region)
{
	return plugin_register_dmabuf(conn, data, size, memory, 0, -1, region);
}

enum nccl_result plugin_deregister(void *conn, void *region)
{
	if (region)
		stripe_deregister(region);
	return NCCL_SUCCESS;
}

enum nccl_result plugin_send(void *conn, void *data, size_t size, int tag, void *region,
			     void *profile, void **request)
{
	struct stripe_request *posted = NULL;
	int err = stripe_send(conn, data, size, tag, region, &posted);

	*request = posted;
	return plugin_result(err);
}

/*
 * *request comes as 1 where the GPU polls the buffer, which invites us to complete at once.
 * NCCL would then use the buffer again while a plane that is not yet fenced can write to it.
 */
enum nccl_result plugin_recv(void *conn, int count, void **data, size_t *sizes, int *tags,
			     void **regions, void **profiles, void **request)
{
	struct stripe_request *posted = NULL;
	int err = stripe_recv(conn, count, data, sizes, tags,
			      (struct stripe_region *const *)regions, &posted);

	*request = posted;
	return plugin_result(err);
}

/* The buffers of a receive are on one GPU, so any of them serves for all. */
enum nccl_result plugin_flush(void *conn, int count, void **data, int *sizes, void **regions,
			      void **request)
{
	struct stripe_request *posted = NULL;
	int last = count - 1, err = 0;

	while (last >= 0 && !sizes[last])
		last--;
	if (last >= 0)
		err = stripe_flush(conn, data[last], regions[last], &posted);
	*request = posted;
	return plugin_result(err);
}

enum nccl_result plugin_test(void *request, int *done, int *sizes)
{
	bool finished = false;
	int err = stripe_test(request, &finished, sizes);

	*done = finished;
	return plugin_result(err);
}

enum nccl_result plugin_close(void *conn)
{
	if (conn)
		stripe_conn_close(conn);
	return NCCL_SUCCESS;
}

enum nccl_result plugin_close_listener(void *listener)
{
	if (listener)
		stripe_listener_close(listener);
	return NCCL_SUCCESS;
}
