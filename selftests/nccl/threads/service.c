// SPDX-License-Identifier: GPL-2.0
/* NCCL's service thread, one for each communicator: it connects, registers and closes. */
#include <err.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "job.h"
#include "lib/util/util.h"

#define MUST(call) do { if (call) errx(1, "%s failed", #call); } while (0)

/* NCCL loads, starts and unloads its plugin under a lock. */
static pthread_mutex_t plugin_lock = PTHREAD_MUTEX_INITIALIZER;

static __printf(5, 6) void logger(enum nccl_level level, unsigned long topics, const char *file,
				  int number, const char *fmt, ...)
{
	char line[1024];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(line, sizeof(line), fmt, ap);
	va_end(ap);
	if (level == NCCL_LEVEL_WARN)
		dprintf(STDERR_FILENO, "%s\n", line);
}

static void connect_ends(const struct net *net, struct job_end *own, struct job_end *peer,
			 struct channel *send, struct channel *recv)
{
	char handle[NCCL_HANDLE_SIZE];
	void *listener, *offload = NULL;

	MUST(net_listen(net, 0, own->handle, &listener));
	own->listening = true;
	while (!peer->listening)
		usleep(1000);
	memcpy(handle, peer->handle, sizeof(handle));
	while (!send->conn || !recv->conn) {
		MUST(!send->conn && net_connect(net, 0, handle, &send->conn));
		MUST(!recv->conn && net->setup->accept(listener, &recv->conn, &offload));
		usleep(500);
	}
	MUST(net->finish->close_listener(listener));
}

static void buffer_make(const struct comm *comm, struct channel *channel)
{
	const struct nccl_setup_calls *calls = comm->net.setup;
	int memory = comm->kind == COMM_PLAIN ? NCCL_MEMORY_HOST : NCCL_MEMORY_CUDA;
	int fd = memfd_create("buffer", 0);

	MUST(ftruncate(fd, BUFFER_SIZE));
	channel->buffer = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	MUST(channel->buffer == MAP_FAILED);
	if (comm->kind == COMM_ABORTED)
		MUST(calls->register_dmabuf(channel->conn, channel->buffer, BUFFER_SIZE, memory, 0,
					    fd, &channel->region));
	else
		MUST(calls->register_memory(channel->conn, channel->buffer, BUFFER_SIZE, memory,
					    &channel->region));
	close(fd);
}

/* NCCL frees a buffer before it closes the connection, even if requests are unfinished. */
static void buffer_free(const struct comm *comm, struct channel *channel)
{
	MUST(comm->net.setup->deregister(channel->conn, channel->region));
	munmap(channel->buffer, BUFFER_SIZE);
}

/* While data moves, NCCL registers its users' buffers, and connects to further peers. */
static void meddle(struct comm *comm)
{
	const struct net *net = &comm->net;
	struct channel send = {}, recv = {}, user = { .conn = comm->send.conn };
	struct job_end end = {};
	void *again;

	connect_ends(net, &end, &end, &send, &recv);
	buffer_make(comm, &user);
	MUST(net->setup->register_memory(recv.conn, comm->recv.buffer, STEP_SIZE, NCCL_MEMORY_HOST,
					 &again));
	MUST(net->setup->deregister(recv.conn, again));
	MUST(net->finish->close_recv(recv.conn));
	MUST(net->finish->close_send(send.conn));
	buffer_free(comm, &user);
}

static void *service_run(void *arg)
{
	struct comm *comm = arg;
	struct job_end *ends = comm->job->ends[comm->kind];
	pthread_t progress;

	pthread_mutex_lock(&plugin_lock);
	net_open(&comm->net, comm->net.abi, logger);
	pthread_mutex_unlock(&plugin_lock);
	MUST(net_device(&comm->net, 0).mbps != FABRIC_PLANES * 100000);
	connect_ends(&comm->net, &ends[comm->rank], &ends[comm->peer], &comm->send, &comm->recv);
	buffer_make(comm, &comm->send);
	buffer_make(comm, &comm->recv);

	MUST(pthread_create(&progress, NULL, progress_run, comm));
	for (unsigned int i = 0; !comm->finished; i++) {
		if (i % 32 == 0)
			meddle(comm);
		usleep(10000);
	}
	pthread_join(progress, NULL);

	buffer_free(comm, &comm->send);
	MUST(comm->net.finish->close_send(comm->send.conn));
	buffer_free(comm, &comm->recv);
	MUST(comm->net.finish->close_recv(comm->recv.conn));
	pthread_mutex_lock(&plugin_lock);
	net_close(&comm->net);
	pthread_mutex_unlock(&plugin_lock);
	return NULL;
}

void rank_run(struct job *job, unsigned int rank, unsigned int abi)
{
	struct comm comms[COMM_KINDS];
	pthread_t threads[COMM_KINDS];

	for (enum comm_kind kind = 0; kind < COMM_KINDS; kind++) {
		comms[kind] = (struct comm) {
			.net.abi = abi,
			.job = job,
			.kind = kind,
			.rank = rank,
			.peer = kind == COMM_LOOPBACK ? rank : !rank,
		};
		MUST(pthread_create(&threads[kind], NULL, service_run, &comms[kind]));
	}
	for (enum comm_kind kind = 0; kind < COMM_KINDS; kind++)
		pthread_join(threads[kind], NULL);
}
