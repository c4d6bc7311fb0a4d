// SPDX-License-Identifier: GPL-2.0
/* usage: [MPNIC_SEEDS="[FIRST] LAST"] properties [NAME...]
 *
 * Tries each property with each seed, and prints TAP. A property has a process of
 * its own, so that an assertion or a sanitizer fails it alone.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "properties.h"
#include "trial.h"
#include "seeds.h"

#define SEEDS		8
#define SECONDS_A_SEED	60

static unsigned int first_seed = 1, last_seed = SEEDS;

static void show_counters(void)
{
	const char *name;

	printf("#");
	for (unsigned int i = 0; (name = host_counter_name(i)); i++)
		if (world_counter(name))
			printf(" %s %llu", name, world_counter(name));
	putchar('\n');
}

static int try_seeds(const struct property *property, unsigned int *seed)
{
	for (*seed = first_seed; *seed <= last_seed; ++*seed) {
		const char *broken;

		alarm(SECONDS_A_SEED);
		broken = trial_begin(*seed) ?: property->check();
		if (broken)
			show_counters();
		broken = broken ?: trial_end();
		if (broken) {
			printf("# does not hold: %s\n", broken);
			return 1;
		}
	}
	return 0;
}

static bool holds(const struct property *property, unsigned int *seed)
{
	int status = 1;
	pid_t child = fork();

	if (!child)
		_exit(try_seeds(property, seed));
	if (child > 0 && waitpid(child, &status, 0) == child && !status)
		return true;
	printf("# failed: MPNIC_SEEDS='%u %u' properties %s\n", *seed, *seed, property->name);
	return false;
}

static bool is_named(const struct property *property, char **names)
{
	for (; *names; names++)
		if (!strcmp(*names, property->name))
			return true;
	return false;
}

int main(int argc, char **argv)
{
	unsigned int *seed = mmap(NULL, sizeof(*seed), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const char *seeds = getenv("MPNIC_SEEDS");
	int count = 0, failed = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	if (seed == MAP_FAILED || (seeds && !read_seeds(seeds, &first_seed, &last_seed))) {
		puts("Bail out! MPNIC_SEEDS takes a count, or the first and the last");
		return 2;
	}
	for (const struct property *property = properties; property->name; property++) {
		bool ok;

		if (argc > 1 && !is_named(property, argv + 1))
			continue;
		ok = holds(property, seed);
		failed += !ok;
		printf("%sok %d %s\n", ok ? "" : "not ", ++count, property->name);
	}
	if (count < argc - 1) {
		puts("Bail out! there is no such property");
		return 2;
	}
	printf("1..%d\n", count);
	return !!failed;
}
