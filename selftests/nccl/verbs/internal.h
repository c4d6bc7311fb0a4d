/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_FABRIC_INTERNAL_H
#define MPNIC_FABRIC_INTERNAL_H

#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <time.h>

#include "fabric.h"

/* The header wraps the functions that are defined here. */
#undef ibv_query_port
#undef ibv_reg_mr

#define PACKET_SIZE	16384
#define WIRE_PACKETS	16

/* Shared by all processes, through a file. */
struct fabric {
	atomic_uint last_qpn;
	atomic_uint doorbell;
	struct plane {
		_Atomic enum fabric_state state;
		atomic_uint removals;
		atomic_ulong bytes;
	} planes[FABRIC_PLANES];
};

/*
 * What is on its way to a queue pair, in a file of its own. A packet stays until it is
 * delivered, which acknowledges it, so nothing is ever retransmitted.
 */
struct wire {
	atomic_ulong sent, delivered;
	atomic_bool refused;
	struct packet {
		uint64_t sent_ns, address;
		char data[PACKET_SIZE];		/* aligned for memory_write() */
		uint32_t plane, rkey, size, total;
		__be32 imm;
		bool has_imm;
	} packets[WIRE_PACKETS];
};

struct context {
	struct ibv_context ibv;
	unsigned int plane, removals;
};

struct cq {
	struct ibv_cq ibv;
	atomic_ulong added, polled;
	struct ibv_wc entries[];
};

struct send {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
	uint32_t offset;	/* of the next packet */
	uint64_t end;		/* the wire's count after the last one */
};

struct qp {
	struct ibv_qp ibv;
	struct ibv_qp_init_attr init;

	LIST_ENTRY(qp) node;
	struct wire *in, *out;	/* out is NULL if nobody is there */
	bool loopback;
	uint64_t delivered;	/* out's count at progress_ns */
	uint64_t progress_ns, timeout_ns;
	uint64_t sends_posted, sends_sent, sends_done, recvs_posted, recvs_done;
	struct send *sends;
	uint64_t *recvs;
};

static inline struct context *to_context(struct ibv_context *context)
{
	return (struct context *)context;
}

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* fabric.c. The lock guards every queue and memory region of the process. */
struct fabric *fabric(void);
void fabric_lock(void);
void fabric_unlock(void);
void fabric_ring(void);
void fabric_wait(unsigned int doorbell);
bool context_gone(struct ibv_context *context);
void *object_new(struct ibv_context *context, size_t size);
int object_free(void *object);
struct wire *wire_map(uint32_t qpn, bool create);
void wire_unlink(uint32_t qpn);

/* memory.c. NULL unless the key grants that access. */
char *memory_find(const struct ibv_pd *pd, uint32_t key, uint64_t address, uint32_t size,
		  unsigned int access);
void memory_write(char *to, const char *from, size_t size);

/* cq.c */
void cq_add(struct ibv_cq *cq, const struct ibv_wc *wc);
int cq_poll(struct ibv_cq *cq, int count, struct ibv_wc *wc);

/* qp.c */
int qp_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int qp_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

/* nic.c */
void nic_start(void);
void nic_add(struct qp *qp);

#endif
