/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* NCCL's interface to network plugins, versions 8 to 12. NCCL takes the newest that it knows. */
#ifndef MPNIC_LIB_NCCL_ABI_H
#define MPNIC_LIB_NCCL_ABI_H

#include <stddef.h>
#include <stdint.h>

#define NCCL_HANDLE_SIZE	128
#define NCCL_REQUESTS_MAX	32

enum nccl_result {
	NCCL_SUCCESS = 0,
	NCCL_SYSTEM_ERROR = 2,
	NCCL_INTERNAL_ERROR = 3,
	NCCL_INVALID_ARGUMENT = 4,
	NCCL_INVALID_USAGE = 5,
	NCCL_REMOTE_ERROR = 6,
};

enum nccl_level {
	NCCL_LEVEL_WARN = 2,
	NCCL_LEVEL_INFO = 3,
};

/* What NCCL_DEBUG_SUBSYS chooses among. */
#define NCCL_TOPIC_INIT		0x1UL
#define NCCL_TOPIC_NET		0x10UL
#define NCCL_TOPIC_ALL		(~0UL)

typedef void nccl_logger(enum nccl_level level, unsigned long topics, const char *file, int line,
			 const char *fmt, ...);

enum nccl_memory {
	NCCL_MEMORY_HOST = 1,
	NCCL_MEMORY_CUDA = 2,
	NCCL_MEMORY_DMABUF = 4,
};

struct nccl_config {
	int traffic_class;	/* negative if the communicator has none */
};

struct nccl_properties_v8 {
	const char *name;
	const char *pci_path;	/* in sysfs, or NULL */
	uint64_t guid;
	int memory;		/* the kinds that can be registered */
	int global_regions;	/* a region serves other connections too */
	int mbps;
	int port;
	float latency_us;
	int max_connections;
	int max_group;		/* buffers in one receive */
	int offload, offload_version;	/* 0 unless the GPU does part of the work */
};

/* How the later versions begin. */
#define NCCL_PROPERTIES_V9(parts_max)		\
	const char *name;			\
	const char *pci_path;			\
	uint64_t guid;				\
	int memory;				\
	int global_regions;			\
	int always_flush;			\
	int mbps;				\
	int port;				\
	float latency_us;			\
	int max_connections;			\
	int max_group;				\
	int offload, offload_version;		\
	int part_count, parts[parts_max];	\
	size_t max_message, max_collective

/* Version 10 has the same. */
struct nccl_properties_v9 {
	NCCL_PROPERTIES_V9(4);
};

struct nccl_properties_v11 {
	NCCL_PROPERTIES_V9(4);
	int max_batch;
};

struct nccl_properties_v12 {
	NCCL_PROPERTIES_V9(8);
	int max_batch;
	int16_t rail, plane;
};

/* Calls that several versions share. An "offload" is for plugins that have one. */
typedef enum nccl_result nccl_devices(int *count);
typedef enum nccl_result nccl_listen_v8(int device, void *handle, void **listener);
typedef enum nccl_result nccl_connect_v8(int device, void *handle, void **conn, void **offload);
typedef enum nccl_result nccl_accept(void *listener, void **conn, void **offload);
typedef enum nccl_result nccl_register(void *conn, void *data, size_t size, int memory,
				       void **region);
typedef enum nccl_result nccl_register_dmabuf(void *conn, void *data, size_t size, int memory,
					      uint64_t offset, int fd, void **region);
typedef enum nccl_result nccl_deregister(void *conn, void *region);
typedef enum nccl_result nccl_send_v10(void *conn, void *data, size_t size, int tag, void *region,
				       void *profile, void **request);
typedef enum nccl_result nccl_recv_v10(void *conn, int count, void **data, size_t *sizes,
				       int *tags, void **regions, void **profiles, void **request);
typedef enum nccl_result nccl_flush(void *conn, int count, void **data, int *sizes, void **regions,
				    void **request);
typedef enum nccl_result nccl_test(void *request, int *done, int *sizes);
typedef enum nccl_result nccl_close(void *object);
typedef enum nccl_result nccl_init_v11(void **context, uint64_t communicator,
				       struct nccl_config *config, nccl_logger *logger,
				       void *profiler);
typedef enum nccl_result nccl_listen_v11(void *context, int device, void *handle, void **listener);
typedef enum nccl_result nccl_connect_v11(void *context, int device, void *handle, void **conn,
					  void **offload);

/* The runs of members that are alike in every version. */
struct nccl_setup_calls {
	nccl_accept *accept;
	nccl_register *register_memory;
	nccl_register_dmabuf *register_dmabuf;
	nccl_deregister *deregister;
};

struct nccl_finish_calls {
	nccl_flush *flush;
	nccl_test *test;
	nccl_close *close_send, *close_recv, *close_listener;
	void *offload_region, *offload_consumed;	/* optional */
};

struct nccl_net_v8 {
	const char *name;
	enum nccl_result (*init)(nccl_logger *logger);
	nccl_devices *devices;
	enum nccl_result (*properties)(int device, struct nccl_properties_v8 *properties);
	nccl_listen_v8 *listen;
	nccl_connect_v8 *connect;
	struct nccl_setup_calls setup;
	enum nccl_result (*send)(void *conn, void *data, int size, int tag, void *region,
				 void **request);
	enum nccl_result (*recv)(void *conn, int count, void **data, int *sizes, int *tags,
				 void **regions, void **request);
	struct nccl_finish_calls finish;
};

struct nccl_net_v9 {
	const char *name;
	enum nccl_result (*init)(nccl_logger *logger);
	nccl_devices *devices;
	enum nccl_result (*properties)(int device, struct nccl_properties_v9 *properties);
	nccl_listen_v8 *listen;
	nccl_connect_v8 *connect;
	struct nccl_setup_calls setup;
	enum nccl_result (*send)(void *conn, void *data, size_t size, int tag, void *region,
				 void **request);
	enum nccl_result (*recv)(void *conn, int count, void **data, size_t *sizes, int *tags,
				 void **regions, void **request);
	struct nccl_finish_calls finish;
	void *merge_devices;	/* optional */
};

struct nccl_net_v10 {
	const char *name;
	enum nccl_result (*init)(nccl_logger *logger, void *profiler);
	nccl_devices *devices;
	enum nccl_result (*properties)(int device, struct nccl_properties_v9 *properties);
	nccl_listen_v8 *listen;
	enum nccl_result (*connect)(int device, struct nccl_config *config, void *handle,
				    void **conn, void **offload);
	struct nccl_setup_calls setup;
	nccl_send_v10 *send;
	nccl_recv_v10 *recv;
	struct nccl_finish_calls finish;
	void *merge_devices;
};

/* From here on, each communicator calls init and finalize. */
struct nccl_net_v11 {
	const char *name;
	nccl_init_v11 *init;
	nccl_devices *devices;
	enum nccl_result (*properties)(int device, struct nccl_properties_v11 *properties);
	nccl_listen_v11 *listen;
	nccl_connect_v11 *connect;
	struct nccl_setup_calls setup;
	nccl_send_v10 *send;
	nccl_recv_v10 *recv;
	struct nccl_finish_calls finish;
	void *merge_devices;
	nccl_close *finalize;
	void *describe_load;	/* optional */
};

struct nccl_net_v12 {
	const char *name;
	nccl_init_v11 *init;
	nccl_devices *devices;
	enum nccl_result (*properties)(int device, struct nccl_properties_v12 *properties);
	nccl_listen_v11 *listen;
	nccl_connect_v11 *connect;
	struct nccl_setup_calls setup;
	nccl_send_v10 *send;
	nccl_recv_v10 *recv;
	struct nccl_finish_calls finish;
	void *merge_devices;
	nccl_close *finalize;
	void *describe_load;
};

#endif
