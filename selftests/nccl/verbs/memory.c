// SPDX-License-Identifier: GPL-2.0
/* Protection domains, memory regions, and DMA. */
#include <stdlib.h>
#include <sys/mman.h>

#include "internal.h"

#define LINE	128

struct mr {
	struct ibv_mr ibv;

	LIST_ENTRY(mr) node;
	uint64_t iova;
	unsigned int access;
	bool dmabuf;
};

static LIST_HEAD(, mr) regions;
static uint32_t last_key;

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = object_new(context, sizeof(*pd));

	if (pd)
		pd->context = context;
	return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	return object_free(pd);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *data, size_t size, uint64_t iova,
				unsigned int access)
{
	struct mr *mr = object_new(pd->context, sizeof(*mr));

	if (!mr)
		return NULL;
	fabric_lock();
	last_key++;
	mr->ibv = (struct ibv_mr) { pd->context, pd, data, size, 0, last_key, last_key };
	mr->iova = iova;
	mr->access = access;
	LIST_INSERT_HEAD(&regions, mr, node);
	fabric_unlock();
	return &mr->ibv;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *data, size_t size, int access)
{
	return ibv_reg_mr_iova2(pd, data, size, (uintptr_t)data, access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t size, uint64_t iova,
				 int fd, int access)
{
	struct ibv_mr *mr;
	void *data;

	if (!getenv("MPNIC_FABRIC_DMABUF")) {
		errno = EOPNOTSUPP;
		return NULL;
	}
	data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
	if (data == MAP_FAILED)
		return NULL;
	mr = ibv_reg_mr_iova2(pd, data, size, iova, access);
	if (mr)
		((struct mr *)mr)->dmabuf = true;
	else
		munmap(data, size);
	return mr;
}

int ibv_dereg_mr(struct ibv_mr *ibv)
{
	struct mr *mr = (struct mr *)ibv;

	fabric_lock();
	LIST_REMOVE(mr, node);
	fabric_unlock();
	if (mr->dmabuf)
		munmap(ibv->addr, ibv->length);
	return object_free(mr);
}

char *memory_find(const struct ibv_pd *pd, uint32_t key, uint64_t address, uint32_t size,
		  unsigned int access)
{
	struct mr *mr;

	LIST_FOREACH(mr, &regions, node)
		if (mr->ibv.lkey == key && mr->ibv.pd == pd && !(access & ~mr->access) &&
		    address >= mr->iova && address - mr->iova + size <= mr->ibv.length)
			return (char *)mr->ibv.addr + (address - mr->iova);
	return NULL;
}

/*
 * NCCL polls memory for flags, so words are written whole and in order. LL128 also needs each
 * line of 128 bytes to appear at once. A CPU cannot do that, so it writes the flag that ends each
 * line later, when a read that saw the line's old start is long over.
 */
void memory_write(char *to, const char *from, size_t size)
{
	size_t words = (uintptr_t)to % 8 ? 0 : size / 8;
	volatile uint64_t *out = (uint64_t *)to;
	const uint64_t *in = (uint64_t *)from;
	uint64_t start;

	for (size_t i = 0; i < words; i++)
		if ((uintptr_t)&out[i + 1] % LINE)
			out[i] = in[i];
	atomic_thread_fence(memory_order_seq_cst);
	for (start = now_ns(); now_ns() - start < 2000;)
		continue;
	for (size_t i = ~(uintptr_t)to % LINE / 8; i < words; i += LINE / 8)
		out[i] = in[i];
	memcpy(to + words * 8, from + words * 8, size - words * 8);
}
