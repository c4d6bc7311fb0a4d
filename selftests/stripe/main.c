// SPDX-License-Identifier: GPL-2.0
/* usage: [MPNIC_SEEDS="[FIRST] LAST"] tests [--trace | --all-failures] [NAME...]
 *
 * Prints TAP. A test has a process of its own, so that a sanitizer fails it alone.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/fiber.h"
#include "tests.h"
#include "../sim/seeds.h"

#define SECONDS_PER_SEED	120
#define VIRTUAL_LIMIT_NS	(1000 * SEC)

static const struct test *const suites[] = {
	setup_tests, call_tests, plane_tests, flush_tests, stream_tests, promise_tests,
};

static const struct test *running;
static unsigned int first_seed = 1, last_seed;
static unsigned int *seed;	/* shared with the child */
static bool all_failures;

const char *__asan_default_options(void);

/* The model counts the engine's leaks itself. A small quarantine keeps memory in the cache. */
const char *__asan_default_options(void)
{
	return "detect_leaks=0:quarantine_size_mb=8:malloc_context_size=6";
}

static void *run_test(void *arg)
{
	running->run();
	return NULL;
}

static void expect_failure(const char *why)
{
	if (!strstr(why, running->caught))
		return;
	printf("# caught at seed %u: %s\n", *seed, why);
	_exit(0);
}

static int try_seeds(unsigned int last)
{
	if (running->caught)
		sim.failed = expect_failure;
	for (; *seed <= last; ++*seed) {
		uint64_t mixed = *seed;

		/* So that no two tests draw the same schedules. */
		for (const char *c = running->name; *c; c++)
			mixed = mixed * 1000003 + *c;
		alarm(SECONDS_PER_SEED);
		sim_reset(mixed);
		fiber_main(run_test, NULL, VIRTUAL_LIMIT_NS);
	}
	if (running->caught)
		puts("# nothing was caught");
	return !!running->caught;
}

static bool passes(const struct test *test, const char *program)
{
	unsigned int last = last_seed ?: test->seeds;
	bool ok = true;

	if (test->caught && first_seed == 1 && !sim.tracing)
		last = test->seeds;
	running = test;
	*seed = first_seed;
	do {
		int status = 1;
		pid_t child = fork();

		if (!child)
			_exit(try_seeds(last));
		if (child > 0 && waitpid(child, &status, 0) == child && !status)
			break;
		printf("# failed: MPNIC_SEEDS='%u %u' %s --trace %s\n", *seed, *seed, program,
		       test->name);
		ok = false;
	} while (all_failures && ++*seed <= last);
	return ok;
}

static bool is_named(const struct test *test, char **names)
{
	for (; *names; names++)
		if (!strcmp(*names, test->name))
			return true;
	return false;
}

int main(int argc, char **argv)
{
	const char *seeds = getenv("MPNIC_SEEDS");
	int count = 0, failed = 0;
	char **names = argv + 1;

	setvbuf(stdout, NULL, _IOLBF, 0);
	seed = mmap(NULL, sizeof(*seed), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (seed == MAP_FAILED || (seeds && !read_seeds(seeds, &first_seed, &last_seed)) ||
	    !first_seed) {
		puts("Bail out! MPNIC_SEEDS takes a count, or the first and the last");
		return 2;
	}
	sim.tracing = *names && !strcmp(*names, "--trace");
	all_failures = *names && !strcmp(*names, "--all-failures");
	names += sim.tracing || all_failures;
	for (size_t i = 0; i < ARRAY_SIZE(suites); i++) {
		for (const struct test *test = suites[i]; test->name; test++) {
			bool ok;

			if (*names && !is_named(test, names))
				continue;
			ok = passes(test, argv[0]);
			failed += !ok;
			printf("%sok %d %s\n", ok ? "" : "not ", ++count, test->name);
		}
	}
	if (count < argv + argc - names) {
		puts("Bail out! there is no such test");
		return 2;
	}
	printf("1..%d\n", count);
	return !!failed;
}
