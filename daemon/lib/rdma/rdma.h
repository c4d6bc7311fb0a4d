/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host's RDMA devices, through RDMA netlink and sysfs. Nothing here opens a
 * device, so it needs neither privilege nor libibverbs.
 */
#ifndef MPNIC_LIB_RDMA_H
#define MPNIC_LIB_RDMA_H

#include <netinet/in.h>

#include "lib/netlink/client.h"

#define RDMA_SYSFS	"/sys/class/infiniband"
#define RDMA_NAME_MAX	64
#define RDMA_LINKS_MAX	256
/* Takes the names of the Soft-RoCE device and of another. */
#define RDMA_BOTH_WARNING \
	"NCCL and UCX may pick the Soft-RoCE device %s beside hardware such as %s, and run at its speed"
#define RDMA_DUMMY_CAUSE \
	"DOCA-OFED (or MLNX_OFED) replaces the Soft-RoCE module, rdma_rxe, with a dummy"
#define RDMA_DUMMY_FIX	"use the ports' own RDMA devices, or the kernel's own RDMA drivers"
#define RDMA_DUMMY_SETTING \
	"SoftRoCE=yes has no effect, because " RDMA_DUMMY_CAUSE "; " RDMA_DUMMY_FIX

/* The numbers are those of verbs. */
enum rdma_state {
	RDMA_STATE_DOWN = 1,
	RDMA_STATE_INIT,
	RDMA_STATE_ARMED,
	RDMA_STATE_ACTIVE,
};

/* One port of an RDMA device. */
struct rdma_link {
	uint32_t index;		/* the device's; one that comes back has a new one */
	char name[RDMA_NAME_MAX];
	uint32_t port;
	uint32_t ifindex;	/* 0 if it has no interface in this namespace */
	enum rdma_state state;
	bool roce;
};

struct rdma_links {
	unsigned int count;
	struct rdma_link link[RDMA_LINKS_MAX];
};

/* A host without RDMA has none, which is no error. */
int rdma_links_read(struct mpnic_client *c, struct rdma_links *links);
/* The RoCE device of an interface, or NULL. */
const struct rdma_link *rdma_link_of(const struct rdma_links *links, uint32_t ifindex);
/* Some device that is on no mpnic device, or NULL. */
const struct rdma_link *rdma_hardware(struct mpnic_client *c, const struct rdma_links *links);
const char *rdma_state_name(enum rdma_state state);

/* Whether the RDMA core that is loaded has no Soft-RoCE to go with it. */
bool rdma_soft_is_dummy(void);
/* -EOPNOTSUPP if that is why it failed. */
int rdma_soft_add(struct mpnic_client *c, const char *name, const char *ifname);
/* Waits until every program has closed the device, so ask rdma_users() first. */
int rdma_soft_del(struct mpnic_client *c, const struct rdma_link *link);

enum rdma_use {
	RDMA_USE_CONNECTED,	/* has a queue pair that can receive on the port */
	RDMA_USE_PREPARED,	/* has a protection domain on the device */
	RDMA_USE_OPEN,
};

#define RDMA_USERS_MAX	64

struct rdma_users {
	unsigned int count;
	struct rdma_user {
		uint32_t pid;	/* 0 in the kernel, or outside this PID namespace */
		char name[32];
		unsigned int domains;	/* of protection, that it uses so; 0 in the kernel */
	} user[RDMA_USERS_MAX];
};

/* Leaves out mpnicd, and the kernel's own management queues. */
int rdma_users(struct mpnic_client *c, const struct rdma_link *link, enum rdma_use use,
	       struct rdma_users *users);
/* "python (pid 41), nvme_rdma and 3 more" */
const char *rdma_users_format(const struct rdma_users *users, char *buf, size_t size);

/* rdma_sysfs.c: root is RDMA_SYSFS. */

struct rdma_gid {
	int index;		/* negative if there is none */
	struct in6_addr addr;
};

/* The interface's best RoCE v2 GID: IPv4, else routable IPv6, else link-local. */
void rdma_gid_find(const char *root, const struct rdma_link *link, const char *ifname,
		   struct rdma_gid *gid);
const char *rdma_gid_format(const struct rdma_gid *gid, char buf[INET6_ADDRSTRLEN]);
/* The largest RoCE MTU that an interface's MTU has room for, or 0. */
uint32_t rdma_mtu_within(uint32_t mtu);

enum rdma_counter {
	RDMA_TX_PACKETS,
	RDMA_RX_PACKETS,
	RDMA_RETRANSMITS,
	RDMA_RETRIES_EXCEEDED,
	RDMA_SEQUENCE_ERRORS,
	RDMA_TX_CNPS,
	RDMA_RX_CNPS,
	RDMA_ECN_MARKS,
	RDMA_COUNTERS
};

struct rdma_counters {
	uint32_t present;	/* a bit for each that could be read */
	uint64_t values[RDMA_COUNTERS];
};

void rdma_counters_read(const char *root, const struct rdma_link *link,
			struct rdma_counters *counters);
const char *rdma_counter_name(enum rdma_counter counter);

#endif
