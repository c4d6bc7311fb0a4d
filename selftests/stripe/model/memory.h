/* SPDX-License-Identifier: GPL-2.0 */
/* The application's buffers, and what a NIC may do to registered memory. */
#ifndef STRIPE_MEMORY_H
#define STRIPE_MEMORY_H

#include "device.h"

enum area_kind {
	AREA_HOST,
	AREA_GPU,	/* the CPU cannot touch it, and writes show only after a flush */
	AREA_DMABUF,	/* the same, and it is registered only by descriptor */
	AREA_HOLLOW,	/* it holds nothing, so that a benchmark need not copy */
};

struct area {
	struct host *host;
	enum area_kind kind;
	size_t size;
	char *address;		/* as the engine knows it */
	uint8_t *bytes;		/* as its owner sees it */
	/* Told of each piece that a NIC takes in. start is that of the piece's request. */
	void (*written)(struct area *area, size_t start, size_t offset, const uint8_t *data,
			size_t size);
	LIST_ENTRY(area) link;
};

struct mr {
	struct ibv_mr ibv;
	uint64_t iova;
	char *address;
	unsigned int access;
	size_t pinned;
	struct area *area;	/* or NULL, for the engine's own memory */
};

enum key_check {
	KEY_GOOD,
	KEY_REVOKED,
	KEY_WRONG,
};

/* The caller sets host, kind, size and written. */
void area_open(struct area *area);
/* Its owner is about to read it. */
void area_look(const struct area *area);
void area_close(struct area *area);
/* A new descriptor, whose offset DMABUF_OFFSET is the area's start. */
int area_export(struct area *area);
#define DMABUF_OFFSET	(2 * MIB)
int dmabuf_dup(int fd);
void dmabuf_close(int fd);

enum key_check mr_find(struct ibv_pd *pd, uint32_t key, uint64_t iova, size_t size,
		       unsigned int access, struct mr **mr);
/* Returns false if the memory is hollow. */
bool mr_read(const struct mr *mr, uint64_t iova, uint8_t *data, size_t size);
void mr_write(const struct mr *mr, const struct qp *by, uint64_t start, uint64_t iova,
	      const uint8_t *data, size_t size);
/* A remote read has come. */
void mr_flush(const struct mr *mr);
/* A queue pair that has stopped has no writes under way. */
void memory_settle(const struct qp *qp);
void memory_reset(void);

#endif
