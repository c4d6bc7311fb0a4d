// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "memory.h"

#define PAGE		4096UL
/* No CPU can reach these addresses. */
#define DEVICE_BASE	(1ULL << 60)
#define FIRST_FD	(1 << 20)
/* PCIe holds no write for this long, so a later flush by any NIC finds it in place. */
#define POSTED_NS	MSEC
/* And after this long the GPU sees it with no flush, as it must when no NIC is left to make one. */
#define LANDED_NS	(10 * MSEC)
#define ACCESS_KNOWN	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_OPTIONAL_RANGE)

/* On its way to a GPU. */
struct posted_write {
	TAILQ_ENTRY(posted_write) link;
	const struct area *area;
	const struct nic *nic;
	const struct qp *qp;
	unsigned int life;
	uint64_t when;
	size_t offset, size;
	uint8_t data[];
};

/* Kept from run to run, since fresh pages cost more than a run does. */
struct store {
	struct store *next;
	uint8_t *bytes;
	size_t size;
};

static LIST_HEAD(, area) areas;
static TAILQ_HEAD(, posted_write) posted = TAILQ_HEAD_INITIALIZER(posted);
static struct store *stores;
static struct area **dmabufs;
static unsigned int dmabuf_count;
static uint64_t device_used;

static uint8_t *store_take(size_t size)
{
	uint8_t *bytes;

	for (struct store **link = &stores, *store; (store = *link); link = &store->next) {
		if (store->size != size)
			continue;
		*link = store->next;
		bytes = store->bytes;
		free(store);
		return bytes;
	}
	bytes = aligned_alloc(PAGE, size);
	require(bytes, "out of memory");
	return bytes;
}

void area_open(struct area *area)
{
	area->bytes = area->kind == AREA_HOLLOW ? NULL : store_take(area->size);
	area->address = (char *)area->bytes;
	if (area->kind != AREA_HOST) {
		area->address = (char *)(DEVICE_BASE + device_used);
		device_used += area->size + MIB;
	}
	LIST_INSERT_HEAD(&areas, area, link);
}

static void land(bool (*is_due)(const struct posted_write *write, const void *arg),
		 const void *arg)
{
	for (struct posted_write *write = TAILQ_FIRST(&posted), *next; write; write = next) {
		next = TAILQ_NEXT(write, link);
		if (!is_due(write, arg))
			continue;
		memcpy(write->area->bytes + write->offset, write->data, write->size);
		TAILQ_REMOVE(&posted, write, link);
		free(write);
	}
}

static bool is_for_area(const struct posted_write *write, const void *area)
{
	return write->area == area;
}

static bool is_by_qp(const struct posted_write *write, const void *qp)
{
	return write->qp == qp;
}

static bool is_flushed_by(const struct posted_write *write, const void *arg)
{
	const struct nic *nic = arg;

	return write->nic->host == nic->host &&
	       (write->nic == nic || write->life != write->nic->life ||
		sim.now - write->when >= POSTED_NS);
}

static bool is_old(const struct posted_write *write, const void *area)
{
	return write->area == area && sim.now - write->when >= LANDED_NS;
}

void area_look(const struct area *area)
{
	land(is_old, area);
}

void area_close(struct area *area)
{
	struct store *store;

	land(is_for_area, area);
	LIST_REMOVE(area, link);
	if (!area->bytes)
		return;
	store = must_alloc(sizeof(*store));
	*store = (struct store){ stores, area->bytes, area->size };
	stores = store;
}

int area_export(struct area *area)
{
	dmabufs = must_grow(dmabufs, dmabuf_count + 1, sizeof(struct area *));
	dmabufs[dmabuf_count] = area;
	area->host->descriptors++;
	return FIRST_FD + dmabuf_count++;
}

static struct area *dmabuf_area(int fd)
{
	require(fd >= FIRST_FD && fd - FIRST_FD < (int)dmabuf_count && dmabufs[fd - FIRST_FD],
		"descriptor %d is no open dma-buf", fd);
	return dmabufs[fd - FIRST_FD];
}

int dmabuf_dup(int fd)
{
	return area_export(dmabuf_area(fd));
}

void dmabuf_close(int fd)
{
	dmabuf_area(fd)->host->descriptors--;
	dmabufs[fd - FIRST_FD] = NULL;
}

static struct area *area_at(const char *address, size_t size)
{
	struct area *area;

	LIST_FOREACH(area, &areas, link)
		if ((uintptr_t)address - (uintptr_t)area->address < area->size) {
			require(size <= area->size - (address - area->address),
				"a registration runs past its buffer");
			return area;
		}
	require((uintptr_t)address < DEVICE_BASE, "a registration names no buffer");
	return NULL;
}

static struct ibv_mr *mr_new(struct ibv_pd *pd, char *address, size_t size, uint64_t iova,
			     unsigned int access, bool by_descriptor)
{
	size_t pages = ((uintptr_t)address % PAGE + size + PAGE - 1) / PAGE;
	struct context *context = context_of(pd->context);
	struct area *area = area_at(address, size);
	size_t pinned = area && area->kind != AREA_HOST ? 0 : pages * PAGE;
	struct nic *nic = context->nic;
	struct mr *mr;

	require(size && !(access & ~ACCESS_KNOWN), "a registration has size %zu, access %#x", size,
		access);
	require(!(access & IBV_ACCESS_REMOTE_WRITE) || access & IBV_ACCESS_LOCAL_WRITE,
		"remote write access needs local write access");
	require(iova % PAGE == (uintptr_t)address % PAGE, "an iova has another page offset");
	if (context_command(context))
		return NULL;
	if (area && area->kind == AREA_DMABUF && !by_descriptor) {
		errno = EFAULT;
		return NULL;
	}
	if (area && !pinned && nic->shuns_gpu) {
		errno = EOPNOTSUPP;
		return NULL;
	}
	nic->relaxed |= !!(access & IBV_ACCESS_RELAXED_ORDERING);
	if (!context_pin(context, pinned))
		return NULL;
	mr = context_alloc(context, sizeof(*mr));
	*mr = (struct mr){
		.ibv = { .context = pd->context, .pd = pd, .addr = address, .length = size },
		.iova = iova,
		.address = address,
		.access = access,
		.pinned = pinned,
		.area = area,
	};
	mr->ibv.handle = nic->mr_count++;
	mr->ibv.lkey = nic->key_salt + 2 * mr->ibv.handle;
	mr->ibv.rkey = mr->ibv.lkey + 1;
	nic->mrs = must_grow(nic->mrs, nic->mr_count, sizeof(struct mr *));
	nic->mrs[mr->ibv.handle] = mr;
	pd_of(pd)->users++;
	return &mr->ibv;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	return mr_new(pd, addr, length, iova, access, false);
}

struct ibv_mr *(ibv_reg_mr)(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return mr_new(pd, addr, length, (uintptr_t)addr, access, false);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				 int fd, int access)
{
	struct area *area;

	if (!fabric.dmabuf || fd < 0) {
		errno = fabric.dmabuf ? EBADF : EOPNOTSUPP;
		return NULL;
	}
	area = dmabuf_area(fd);
	require(offset - DMABUF_OFFSET < area->size, "an offset is outside its dma-buf");
	return mr_new(pd, area->address + (offset - DMABUF_OFFSET), length, iova, access, true);
}

int ibv_dereg_mr(struct ibv_mr *ibv)
{
	struct context *context = context_of(ibv->context);
	struct mr *mr = container_of(ibv, struct mr, ibv);
	int err = context_command(context);

	if (!err)
		context->nic->mrs[ibv->handle] = NULL;
	context_unpin(context, mr->pinned);
	pd_of(ibv->pd)->users--;
	context_free(context, mr);
	return err;
}

enum key_check mr_find(struct ibv_pd *pd, uint32_t key, uint64_t iova, size_t size,
		       unsigned int access, struct mr **found)
{
	bool remote = access & (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
	const struct nic *nic = context_of(pd->context)->nic;
	uint32_t number = key - nic->key_salt;
	struct mr *mr;

	if (number / 2 >= nic->mr_count || number % 2 != remote)
		return KEY_WRONG;
	mr = nic->mrs[number / 2];
	if (!mr)
		return KEY_REVOKED;
	if (mr->ibv.pd != pd || access & ~mr->access || size > mr->ibv.length ||
	    iova - mr->iova > mr->ibv.length - size)
		return KEY_WRONG;
	*found = mr;
	return KEY_GOOD;
}

static size_t area_offset(const struct mr *mr, uint64_t iova)
{
	return mr->address - mr->area->address + (iova - mr->iova);
}

bool mr_read(const struct mr *mr, uint64_t iova, uint8_t *data, size_t size)
{
	if (!mr->area)
		memcpy(data, mr->address + (iova - mr->iova), size);
	else if (mr->area->bytes)
		memcpy(data, mr->area->bytes + area_offset(mr, iova), size);
	return !mr->area || mr->area->bytes;
}

void mr_write(const struct mr *mr, const struct qp *by, uint64_t start, uint64_t iova,
	      const uint8_t *data, size_t size)
{
	struct nic *nic = context_of(mr->ibv.context)->nic;
	struct area *area = mr->area;
	struct posted_write *write;
	size_t offset;

	if (!area) {
		memcpy(mr->address + (iova - mr->iova), data, size);
		return;
	}
	offset = area_offset(mr, iova);
	nic->placed += size;
	if (area->written)
		area->written(area, area_offset(mr, start), offset, data, size);
	if (area->kind == AREA_HOST)
		memcpy(area->bytes + offset, data, size);
	if (area->kind == AREA_HOST || area->kind == AREA_HOLLOW)
		return;
	write = must_grow(NULL, 1, sizeof(*write) + size);
	*write = (struct posted_write){
		.area = area, .nic = nic, .qp = by, .life = nic->life, .when = sim.now,
		.offset = offset, .size = size,
	};
	memcpy(write->data, data, size);
	TAILQ_INSERT_TAIL(&posted, write, link);
}

/* A read pushes only the writes that went the same way, so one of host memory does nothing. */
void mr_flush(const struct mr *mr)
{
	struct nic *nic = context_of(mr->ibv.context)->nic;

	if (!mr->area || mr->area->kind == AREA_HOST)
		return;
	nic->flushes++;
	if (!fabric.flush_is_idle)
		land(is_flushed_by, nic);
}

void memory_settle(const struct qp *qp)
{
	land(is_by_qp, qp);
}

void memory_reset(void)
{
	require(LIST_EMPTY(&areas), "an area is still open");
	dmabuf_count = 0;
	device_used = 0;
}
