/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The RDMA engine: one-way connections whose messages use every plane, and arrive whole and
 * once while any plane works. It knows nothing of NCCL, or of how ports are found.
 *
 * A function that returns int gives 0 or a negative errno, and has then logged the cause:
 *   -EINVAL, -EMSGSIZE   the caller's mistake
 *   -EPROTO              the peer is of another version, or shares no plane
 *   -ECONNRESET          the peer closed the connection, or died
 *   -ETIMEDOUT           no plane worked for timeout_ns
 * Any thread may make any call, but none may use what another is closing.
 */
#ifndef MPNIC_STRIPE_H
#define MPNIC_STRIPE_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STRIPE_PORTS_MAX	64
#define STRIPE_PLANES_MAX	32
#define STRIPE_NAME_MAX		64
#define STRIPE_HANDLE_SIZE	128
/* Receives that a connection holds at once, and the buffers in each. */
#define STRIPE_RECVS_MAX	32
#define STRIPE_GROUP_MAX	8
#define STRIPE_MESSAGE_MAX	INT32_MAX

struct stripe;
struct stripe_listener;
struct stripe_conn;
struct stripe_region;
struct stripe_request;

union stripe_address {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

enum stripe_level {
	STRIPE_WARN,		/* an error's cause; a plane left or returned */
	STRIPE_INFO,
};

struct stripe_port {
	char device[STRIPE_NAME_MAX];
	uint8_t number;		/* from 1 */
	uint8_t plane;
	uint32_t ifindex;	/* whose GIDs are preferred, or 0 */
	bool soft;		/* Soft-RoCE, whose delays are the CPU scheduler's */
};

struct stripe_config {
	unsigned int port_count;
	struct stripe_port ports[STRIPE_PORTS_MAX];
	union stripe_address address;	/* for set-up; port 0 takes any */
	uint64_t timeout_ns;		/* 0 waits for ever */
	/* Each is negative unless the user chose it. */
	int gid_index, pkey_index, traffic_class, service_level;
	/* Called from any thread, with one line and no newline. It must not call the engine. */
	void (*log)(void *arg, enum stripe_level level, const char *line);
	void *log_arg;
};

/* A bit for each index of ports[], with at most one port per plane. */
struct stripe_group {
	uint64_t ports;
	uint64_t near;		/* the others only stand by */
};

/* Opens the devices, listens, and starts a thread. */
int stripe_open(const struct stripe_config *config, struct stripe **engine);
/* Closes what the caller left open, and joins every thread. */
void stripe_close(struct stripe *engine);

struct stripe_port_info {
	uint64_t guid;
	uint32_t mbps;		/* 0 if the port does not say */
	uint32_t max_qps;
	bool dmabuf;
};

/* As it was when the engine opened. */
void stripe_port_info(const struct stripe *engine, unsigned int port,
		      struct stripe_port_info *info);

/* A worse port is used only while no better one works. Peers are told. */
enum stripe_hint {
	STRIPE_HINT_NONE,
	STRIPE_HINT_FAULTY,
	STRIPE_HINT_DRAINED,
};

void stripe_port_hint(struct stripe *engine, unsigned int port, enum stripe_hint hint);

/* Totals since the engine opened. They lag by some milliseconds. */
struct stripe_port_stats {
	uint64_t sent, received;	/* bytes of messages */
	uint64_t replayed;		/* bytes sent again elsewhere, after a fault here */
	uint64_t faults;		/* times that a connection lost the plane */
	uint32_t out;			/* connections that lack it now, after a fault */
	uint32_t needed;		/* connections that have no better plane */
};

void stripe_port_stats(const struct stripe *engine, unsigned int port,
		       struct stripe_port_stats *stats);

/*
 * Set-up never blocks: connect and accept leave *conn NULL until a plane is proven, and are
 * called again. Connect keeps its place in the handle, so pass the same memory each time.
 * The listener receives. traffic_class is negative if the job has none.
 */
int stripe_listen(struct stripe *engine, const struct stripe_group *group, void *handle,
		  struct stripe_listener **listener);
int stripe_connect(struct stripe *engine, const struct stripe_group *group, int traffic_class,
		   void *handle, struct stripe_conn **conn);
int stripe_accept(struct stripe_listener *listener, struct stripe_conn **conn);
void stripe_listener_close(struct stripe_listener *listener);
/*
 * Waits up to two seconds for the peer to learn what arrived. Nothing is written afterwards.
 * Logs at STRIPE_INFO, for each plane: "plane 0 (mlx5_0) carried 123 bytes to|from PEER".
 */
void stripe_conn_close(struct stripe_conn *conn);

struct stripe_memory {
	void *data;
	size_t size;
	bool gpu;
	int dmabuf;		/* or -1; the caller may close it afterwards */
	uint64_t dmabuf_offset;	/* of data's page */
};

/* A region serves every connection of the same group. */
int stripe_register(struct stripe_conn *conn, const struct stripe_memory *memory,
		    struct stripe_region **region);
void stripe_deregister(struct stripe_region *region);

/*
 * Send and receive leave *request NULL if they must be called again later. Sends match
 * receives in order, and by tag within one. An empty buffer needs no region.
 */
int stripe_send(struct stripe_conn *conn, const void *data, size_t size, int tag,
		struct stripe_region *region, struct stripe_request **request);
/* Sends what fits the receive, where the other refuses. stripe_test() gives the size. */
int stripe_send_some(struct stripe_conn *conn, const void *data, size_t size, int tag,
		     struct stripe_region *region, struct stripe_request **request);
int stripe_recv(struct stripe_conn *conn, unsigned int count, void *const *data,
		const size_t *sizes, const int *tags, struct stripe_region *const *regions,
		struct stripe_request **request);
/*
 * Makes all that has been received visible to the device that owns data, which is any received
 * byte. Leaves *request NULL if it already is.
 */
int stripe_flush(struct stripe_conn *conn, const void *data, struct stripe_region *region,
		 struct stripe_request **request);
/* A request that is done is freed. sizes may be NULL, and gets one for each buffer. */
int stripe_test(struct stripe_request *request, bool *done, int *sizes);

#endif
