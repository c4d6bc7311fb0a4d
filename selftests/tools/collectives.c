// SPDX-License-Identifier: GPL-2.0
/* Run MPI collectives on request, check every element of their results, and
 * time them. Starting MPI is dear, so one job serves many requests.
 *
 * Rank 0 prints "ready", then reads lines of "NAME BYTES ROUNDS". For each round
 * it prints the microseconds that the slowest rank took. BYTES is the size of a
 * rank's larger buffer.
 */
#include <err.h>
#include <mpi.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_BYTES	(1 << 30)
#define IDLE_NS		250000

enum kind { ALLREDUCE, ALLGATHER, REDUCE_SCATTER, ALLTOALL, KINDS };

static const char *const names[KINDS] = {
	[ALLREDUCE] = "allreduce",
	[ALLGATHER] = "allgather",
	[REDUCE_SCATTER] = "reduce-scatter",
	[ALLTOALL] = "alltoall",
};

struct request {
	enum kind kind;		/* KINDS ends the job */
	int block;		/* elements; a buffer has a block for each rank */
	int rounds;
};

static int rank, ranks;

/* Open MPI polls, and calls this when idle. Ranks that share one CPU with the
 * whole network must sleep instead, or they would take its time.
 */
int sched_yield(void)
{
	const struct timespec idle = { .tv_nsec = IDLE_NS };

	nanosleep(&idle, NULL);
	return 0;
}

/* Differs by place and round, so that stale or misplaced data shows. */
static uint32_t seed(int index, uint32_t round)
{
	return (index + 1U) * 2654435761U + round * 40503U;
}

static uint32_t input(int from, int index, uint32_t round)
{
	return seed(index, round) * (2U * from + 1);
}

/* The first N odd numbers add up to N squared. */
static uint32_t sum(int index, uint32_t round)
{
	return seed(index, round) * ranks * ranks;
}

/* Element @i of block @b of this rank's result. */
static uint32_t expected(const struct request *req, int b, int i, uint32_t round)
{
	switch (req->kind) {
	case ALLREDUCE:
		return sum(b * req->block + i, round);
	case ALLGATHER:
		return input(b, i, round);
	case REDUCE_SCATTER:
		return sum(rank * req->block + i, round);
	default:
		return input(b, rank * req->block + i, round);
	}
}

static void check(const struct request *req, const uint32_t *out, uint32_t round)
{
	int blocks = req->kind == REDUCE_SCATTER ? 1 : ranks;

	for (int b = 0; b < blocks; b++)
		for (int i = 0; i < req->block; i++)
			if (*out++ != expected(req, b, i, round))
				errx(1, "%s: rank %d has a wrong element %d in block %d",
				     names[req->kind], rank, i, b);
}

/* MPI's default handler ends the job on any error. */
static void collect(const struct request *req, const uint32_t *in, uint32_t *out)
{
	MPI_Datatype type = MPI_UINT32_T;
	int block = req->block;

	switch (req->kind) {
	case ALLREDUCE:
		MPI_Allreduce(in, out, block * ranks, type, MPI_SUM, MPI_COMM_WORLD);
		break;
	case ALLGATHER:
		MPI_Allgather(in, block, type, out, block, type, MPI_COMM_WORLD);
		break;
	case REDUCE_SCATTER:
		MPI_Reduce_scatter_block(in, out, block, type, MPI_SUM, MPI_COMM_WORLD);
		break;
	default:
		MPI_Alltoall(in, block, type, out, block, type, MPI_COMM_WORLD);
	}
}

static void run_round(const struct request *req, uint32_t *in, uint32_t *out)
{
	static uint32_t round;
	double took, slowest;

	round++;
	for (int i = 0; i < req->block * ranks; i++)
		in[i] = input(rank, i, round);
	MPI_Barrier(MPI_COMM_WORLD);
	took = -MPI_Wtime();
	collect(req, in, out);
	took += MPI_Wtime();
	/* This also keeps the checking from slowing a rank that is still at work. */
	MPI_Allreduce(&took, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	check(req, out, round);
	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		printf("%.0f\n", slowest * 1e6);
}

static int read_number(const char *what, int least)
{
	char *word = strtok(NULL, "\n "), *end = NULL;
	long number = word ? strtol(word, &end, 10) : 0;

	if (!word || *end || number < least || number > MAX_BYTES)
		errx(2, "%s must be a number from %d to %d", what, least, MAX_BYTES);
	return (int)number;
}

static struct request read_request(void)
{
	int row = ranks * (int)sizeof(uint32_t);
	struct request req = { .kind = KINDS };
	const char *name;
	char line[128];

	if (!fgets(line, sizeof(line), stdin))
		return req;
	name = strtok(line, "\n ") ?: "";
	for (req.kind = 0; strcmp(name, names[req.kind]) != 0;)
		if (++req.kind == KINDS)
			errx(2, "there is no collective called '%s'", name);
	req.block = read_number("BYTES", row) / row;
	req.rounds = read_number("ROUNDS", 1);
	return req;
}

static bool serve(void)
{
	struct request req = {};
	uint32_t *in, *out;

	if (!rank)
		req = read_request();
	MPI_Bcast(&req, sizeof(req), MPI_BYTE, 0, MPI_COMM_WORLD);
	if (req.kind == KINDS)
		return false;

	in = calloc(ranks, req.block * sizeof(*in));
	out = calloc(ranks, req.block * sizeof(*out));
	if (!in || !out)
		err(1, "calloc");
	for (int i = 0; i < req.rounds; i++)
		run_round(&req, in, out);
	free(in);
	free(out);
	return true;
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (!rank)
		puts("ready");
	while (serve())
		;
	MPI_Finalize();
	return 0;
}
