/* SPDX-License-Identifier: GPL-2.0 */
/* Hosts, their NICs, and the planes between them. A host runs one process. */
#ifndef STRIPE_FABRIC_H
#define STRIPE_FABRIC_H

#include <infiniband/verbs.h>
#include <sys/queue.h>

#include "fiber.h"

#define PLANES_MAX	8
#define HOSTS_MAX	1100
#define GIDS_MAX	8
/* The firmware commands that mlx5 can have under way. */
#define COMMANDS_MAX	32

struct packet;

/* All zeros is a healthy NIC. */
struct nic_faults {
	bool no_carrier, drop_sent, drop_received, drop_acks;
	bool paused;
	bool no_neighbour;	/* a change to RTR waits for ARP, and fails */
	bool no_address;
	bool dying;		/* it acknowledges, but reaches memory no more */
	bool gone;
	unsigned int loss_percent;
	unsigned int slowdown;	/* divides the rate */
	unsigned int packet_max;
	uint64_t late_ns, command_ns;
};

struct nic {
	struct ibv_device device;
	char name[32];
	struct host *host;
	unsigned int plane;
	uint8_t port;
	enum ibv_mtu mtu;
	unsigned int mbps, max_qps;
	struct nic_faults faults;
	unsigned int life;		/* times that it has vanished */
	unsigned int gid_index;		/* of the one GID that routes */
	bool has_vlan;			/* whose IPv4 GID is the last, and leads nowhere */
	bool shuns_gpu;			/* as across PCIe roots */
	bool relaxed;			/* has had memory with relaxed ordering */
	unsigned int renumbered;	/* times that its address has changed */
	struct timer death;
	uint64_t command_ends[COMMANDS_MAX];

	struct qp **qps;
	struct mr **mrs;
	unsigned int qp_room, qp_count, mr_count;
	uint32_t key_salt;

	TAILQ_HEAD(, qp) senders;
	STAILQ_HEAD(, packet) held_acks;
	struct timer wire_free;
	uint64_t placed;		/* bytes written to the application's buffers */
	uint64_t flushes;		/* reads of the application's buffers */
	uint64_t stopped;		/* connected queue pairs that software stopped */
};

/* What the engine asked of libc and the kernel. */
struct calls {
	uint64_t allocations, system, locks, clocks;
};

struct host {
	unsigned int index;
	struct nic nics[PLANES_MAX];
	bool dead;		/* nothing leaves or reaches its process */
	bool off;		/* nor its kernel */
	uint64_t memlock, locked;
	struct waiters pollers;	/* woken by any completion */
	struct calls by_caller, by_engine;
	int64_t heap, queue_bytes;
	int blocks, verbs_objects, descriptors;
	unsigned int threads, most_threads;
};

enum tcp_route {
	TCP_OWN_NETWORK,
	TCP_ANY_PLANE,		/* as over an mpnic device */
	TCP_FIRST_PLANE,
	TCP_NO_ROUTE,
};

struct fabric {
	unsigned int host_count, planes, mbps;
	bool infiniband, requires_grh, ipv6, dmabuf;
	uint16_t pkey_index;		/* the only partition that is open */
	bool neighbours_expire;		/* a change to RTR then needs a path that works */
	bool loopback_needs_carrier;
	bool lost_queues_fail;		/* posting and polling give errors once the NIC has gone */
	uint64_t delay_ns;		/* one way */
	uint64_t command_ns;		/* a verb that goes to the firmware */
	unsigned int commands;		/* how many of those a NIC runs at once */
	unsigned int burst;		/* packets that a queue pair sends in its turn */
	uint64_t poll_ns;		/* from a completion until a poller runs */
	unsigned int preempt_one_in;	/* locks at which a thread loses its CPU */
	unsigned int refuse_one_in;	/* requests for memory, a thread or a verbs object */
	enum tcp_route tcp_route;
	bool tcp_down, tcp_unreachable, tcp_refuses, tcp_trickles;

	/* A peer lies, so remote errors are no fault of the engine's. */
	bool hostile;
	/* Broken hardware, for showing that the tests notice. */
	bool fence_leaks, flush_is_idle;

	/* May change what is sent. */
	void (*on_packet)(struct packet *packet);
	void (*on_tcp)(struct host *from, uint8_t *data, size_t size);

	struct host *hosts;
};

extern struct fabric fabric;

/* Builds the hosts that fabric describes. */
void fabric_build(void);
/* Fails if the engine left anything behind. */
void fabric_destroy(void);

union ibv_gid nic_gid(const struct nic *nic);
uint16_t nic_lid(const struct nic *nic);
/* The NIC that has this address now, on from's plane; or NULL. */
struct nic *nic_find(const struct nic *from, const struct ibv_ah_attr *address);
bool nic_can_send(const struct nic *nic);
bool nic_can_receive(const struct nic *nic);
/* Whether a small packet and its answer pass. */
bool nic_reaches(const struct nic *a, const struct nic *b);
/* Takes as long as a verb that goes to the firmware. */
void nic_command(struct nic *nic);

/* Whether a request for a resource fails. If so, errno is ENOMEM. */
bool is_refused(void);

/* Verbs and pthreads give their errors as positive numbers. */
static inline int failure(int err)
{
	errno = err;
	return err;
}

static inline struct calls *current_calls(void)
{
	return current->engine ? &current->host->by_engine : &current->host->by_caller;
}

#endif
