// SPDX-License-Identifier: GPL-2.0
/*
 * usage: threads [VERSION]
 *
 * Two processes call the plugin as NCCL's threads do, through each version of the interface,
 * while this one breaks their planes. ThreadSanitizer ends a process at its first race.
 */
#include <dlfcn.h>
#include <err.h>
#include <glob.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../unit/tap.h"
#include "job.h"
#include "lib/rdma/jobs_abi.h"

#define PLUGIN		"libnccl-net-mpnic.so"
#define PATIENCE_MS	20000
#define ALL_PLANES	(BIT(FABRIC_PLANES) - 1)

/* Each process loads the plugin for one brief job after another, and then for the long one. */
enum { BRIEF_JOBS = 2, JOBS };

static struct job *jobs, *job;
static unsigned int running;
static bool failed;

/* By default all sockets order the threads that use them, which would hide races. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
	return "halt_on_error=1 io_sync=0 atexit_sleep_ms=0";
}

static size_t count_files(const char *pattern)
{
	glob_t found = {};
	size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

static size_t count_held(void)
{
	return count_files("/proc/self/task/*") + count_files("/proc/self/fd/*") + fabric_objects();
}

static void expect_unloaded(size_t held)
{
	if (dlopen(PLUGIN, RTLD_NOW | RTLD_NOLOAD))
		errx(1, "the plugin is still loaded");
	/* A thread is listed for a moment after it is joined. */
	for (int ms = 0; count_held() != held; ms++, usleep(1000))
		if (ms == 1000)
			errx(1, "%zd threads, descriptors or verbs objects are left",
			     count_held() - held);
}

static int run_process(unsigned int rank, unsigned int abi)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	void *plugin;
	size_t held;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* This starts the NIC's thread, which stays. */
	ibv_close_device(ibv_open_device(devices[0]));
	ibv_free_device_list(devices);
	held = count_held();

	/* NCCL looks for tuners in the same library, which then outlasts its finalize. */
	plugin = dlopen(PLUGIN, RTLD_NOW);
	if (!plugin)
		errx(1, "%s", dlerror());
	for (int i = 0; i < BRIEF_JOBS; i++)
		rank_run(&jobs[i], rank, abi);
	dlclose(plugin);
	expect_unloaded(held);

	rank_run(job, rank, abi);
	expect_unloaded(held);
	return 0;
}

/* Sleeps for a moment. False once a process has failed, or the time is up. */
static bool keep_waiting(uint64_t since_ms)
{
	int status;

	if (running && waitpid(-1, &status, WNOHANG) > 0) {
		running--;
		failed |= !!status;
	}
	failed |= monotonic_ms() - since_ms > PATIENCE_MS;
	usleep(1000);
	return !failed;
}

#define wait_until(condition) ({			\
	uint64_t since = monotonic_ms();		\
							\
	while (!(condition) && keep_waiting(since))	\
		continue;				\
	!failed;					\
})

/* Waits until every end has begun a round, and finished it. */
static bool advance(void)
{
	unsigned int goals[COMM_KINDS * RANKS];

	for (int i = 0; i < COMM_KINDS * RANKS; i++)
		goals[i] = job->ends[i / RANKS][i % RANKS].rounds + 2;
	for (int i = 0; i < COMM_KINDS * RANKS; i++)
		wait_until(job->ends[i / RANKS][i % RANKS].rounds >= goals[i]);
	return !failed;
}

static void set_planes(unsigned int planes, enum fabric_state state)
{
	for (int i = 0; i < FABRIC_PLANES; i++)
		if (planes & BIT(i))
			fabric_set(i, state);
}

static bool carries(unsigned int plane)
{
	uint64_t goal = fabric_bytes(plane) + STEP_SIZE;

	return wait_until(fabric_bytes(plane) >= goal);
}

static bool outlives(unsigned int plane, enum fabric_state state)
{
	carries(plane);
	fabric_set(plane, state);
	advance();
	fabric_set(plane, FABRIC_HEALTHY);
	return carries(plane);
}

static bool stays_idle(unsigned int plane)
{
	uint64_t before = fabric_bytes(plane);

	return advance() && fabric_bytes(plane) == before;
}

/* As mpnicd does it. The plugin reads the file on a thread of its own. */
static bool obeys_drain(void)
{
	char path[PATH_MAX];
	FILE *file;

	carries(0);
	snprintf(path, sizeof(path), "%s/" JOBS_PLANES_FILE, getenv(JOBS_RUN_DIR_VARIABLE));
	file = fopen(path, "w");
	if (!file)
		err(1, "%s", path);
	fputs(JOBS_PLANES_HEADING "mp0 0 p0 plane0 1 " JOBS_HINT_DRAINED "\n", file);
	fclose(file);
	wait_until(stays_idle(0));
	unlink(path);
	return carries(0);
}

static bool outlives_outage(void)
{
	set_planes(ALL_PLANES, FABRIC_DEAD);
	usleep(100000);
	fabric_set(0, FABRIC_HEALTHY);
	return advance();
}

static void test_version(unsigned int abi)
{
	pid_t ranks[RANKS];

	memset(jobs, 0, JOBS * sizeof(*jobs));
	for (int i = 0; i < BRIEF_JOBS; i++)
		jobs[i].stop = true;
	set_planes(ALL_PLANES, FABRIC_HEALTHY);
	failed = false;
	fflush(stdout);
	for (running = 0; running < RANKS; running++) {
		ranks[running] = fork();
		if (ranks[running] < 0)
			err(1, "fork");
		if (!ranks[running])
			exit(run_process(running, abi));
	}

	check(advance(), "v%u: the plugin starts again after finalize, and after unloading", abi);
	check(obeys_drain(), "v%u: a drained plane is emptied, and then returns", abi);
	check(outlives(1, FABRIC_DEAD), "v%u: a plane dies and returns", abi);
	check(outlives(2, FABRIC_LATE), "v%u: a plane is late and returns", abi);
	check(outlives(3, FABRIC_GONE), "v%u: a NIC is removed and returns", abi);
	check(outlives_outage(), "v%u: all planes die, and one returns", abi);
	job->stop = true;
	check(wait_until(!running), "v%u: an abort gives the peer an error; nothing is left", abi);

	for (int i = 0; i < RANKS; i++)
		if (!waitpid(ranks[i], NULL, WNOHANG) && !kill(ranks[i], SIGKILL))
			waitpid(ranks[i], NULL, 0);
}

int main(int argc, char **argv)
{
	jobs = mmap(NULL, JOBS * sizeof(*jobs), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		    -1, 0);
	if (jobs == MAP_FAILED)
		err(1, "mmap");
	job = &jobs[BRIEF_JOBS];
	for (int abi = 8; abi <= 12; abi++)
		if (argc < 2 || abi == atoi(argv[1]))
			test_version(abi);
	return tap_done();
}
