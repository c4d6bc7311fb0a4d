// SPDX-License-Identifier: GPL-2.0
/* What processes share, and the one lock that threads share. */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

/*
 * ThreadSanitizer must take this library for hardware. If it saw the lock, any two verbs would
 * order their callers, and hide the races between them. It still sees objects made and freed.
 */
#define ANNOTATE(what) do {							\
	extern void what(const char *file, int line) __attribute__((weak));	\
										\
	if (what)								\
		what(__FILE__, __LINE__);					\
} while (0)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fabric *_Atomic shared;
static atomic_uint objects;

void fabric_lock(void)
{
	ANNOTATE(AnnotateIgnoreSyncBegin);
	ANNOTATE(AnnotateIgnoreWritesBegin);	/* and reads */
	pthread_mutex_lock(&lock);
}

void fabric_unlock(void)
{
	pthread_mutex_unlock(&lock);
	ANNOTATE(AnnotateIgnoreWritesEnd);
	ANNOTATE(AnnotateIgnoreSyncEnd);
}

/* The file 0 holds struct fabric, and each other the wire to that queue pair. */
static void file_path(char path[PATH_MAX], uint32_t number)
{
	const char *directory = getenv("MPNIC_FABRIC");

	if (!directory)
		errx(1, "this libibverbs is for tests, and needs a directory in MPNIC_FABRIC");
	snprintf(path, PATH_MAX, "%s/%u", directory, number);
}

static void *file_map(uint32_t number, size_t size, bool create)
{
	char path[PATH_MAX];
	void *memory;
	int fd;

	file_path(path, number);
	fd = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0600);
	if (fd < 0 && errno == ENOENT && !create)
		return NULL;
	if (fd < 0 || ftruncate(fd, size))
		err(1, "%s", path);
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	return memory;
}

struct wire *wire_map(uint32_t qpn, bool create)
{
	return qpn ? file_map(qpn, sizeof(struct wire), create) : NULL;
}

void wire_unlink(uint32_t qpn)
{
	char path[PATH_MAX];

	file_path(path, qpn);
	unlink(path);
}

struct fabric *fabric(void)
{
	if (!shared)
		shared = file_map(0, sizeof(struct fabric), true);
	return shared;
}

void fabric_ring(void)
{
	fabric()->doorbell++;
	syscall(SYS_futex, &fabric()->doorbell, FUTEX_WAKE, INT_MAX);
}

/* Late packets and timeouts ring no bell, so this waits for only a millisecond. */
void fabric_wait(unsigned int doorbell)
{
	const struct timespec limit = { .tv_nsec = 1000000 };

	syscall(SYS_futex, &fabric()->doorbell, FUTEX_WAIT, doorbell, &limit);
}

void fabric_set(unsigned int plane, enum fabric_state state)
{
	fabric()->planes[plane].state = state;
	fabric()->planes[plane].removals += state == FABRIC_GONE;
}

uint64_t fabric_bytes(unsigned int plane)
{
	return fabric()->planes[plane].bytes;
}

bool context_gone(struct ibv_context *ibv)
{
	const struct context *context = to_context(ibv);

	return context->removals != fabric()->planes[context->plane].removals;
}

void *object_new(struct ibv_context *context, size_t size)
{
	void *object;

	if (context && context_gone(context)) {
		errno = EIO;
		return NULL;
	}
	object = calloc(1, size);
	objects += !!object;
	return object;
}

int object_free(void *object)
{
	objects--;
	free(object);
	return 0;
}

unsigned int fabric_objects(void)
{
	return objects;
}
