// SPDX-License-Identifier: GPL-2.0
/* The file of saved drains. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/util/files.h"
#include "mpnicd/config/drains.h"
#include "mpnicd/publish/log.h"
#include "tap.h"

static const struct drain sample = {
	.ifname = "mp0", .plane = 2, .user = "root", .time = 1700000000,
	.note = "cable \"7\"\n\tbent \\ \xc3\xa9",
};

static const char *contents(const char *name)
{
	static char text[1024];
	char path[PATH_MAX];
	FILE *f = fopen(path_join(path, state_dir(), name), "r");

	text[f ? fread(text, 1, sizeof(text) - 1, f) : 0] = '\0';
	if (f)
		fclose(f);
	return text;
}

static void test_round_trip(struct drains *d)
{
	const struct drain *found;

	drains_load(d);
	check(drains_put(d, &sample) && !drains_put(d, &sample), "only a change is a change");
	drains_save(d);
	drains_free(d);
	drains_load(d);
	found = drains_find(d, "mp0", 2);
	check(found && !strcmp(found->note, sample.note) && !strcmp(found->user, "root") &&
	      found->time == sample.time && !problems_count(), "who, when and why come back");
}

/* As release b063e18 wrote it. */
static void test_stored(void)
{
	const struct drain *first, *second;
	struct drains d = {};

	setenv("MPNIC_STATE_DIR", "samples/drains-1", 1);
	drains_load(&d);
	first = drains_find(&d, "mp0", 2);
	second = drains_find(&d, "store", 31);
	check(d.count == 2 && first && !strcmp(first->note, sample.note) &&
	      !strcmp(first->user, "root") && first->time == sample.time &&
	      !strcmp(first->instance, "0123456789abcdef0123456789abcdef/1/7/4") &&
	      second && !*second->note && !*second->instance, "a stored file opens whole");
	drains_free(&d);
}

/* A limit on the size of files fails a write halfway, as a full disk does. */
static void test_full_disk(struct drains *d)
{
	char *before = strdup(contents(DRAINS_FILE));
	struct drain other = sample;
	struct rlimit limit;

	other.plane = 3;
	drains_put(d, &other);
	fflush(stdout);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 20, limit.rlim_max });
	drains_save(d);
	setrlimit(RLIMIT_FSIZE, &limit);
	check_str(contents(DRAINS_FILE), before, "a failed write leaves the old file whole");
	check(problems_count() == 1 && strstr(problem_text(0), "cannot save"), "and is reported");
	drains_save(d);
	drains_free(d);
	drains_load(d);
	check(d->count == 2 && !problems_count(), "the next try saves it");
	free(before);
}

static void test_damage(struct drains *d)
{
	static const char *const damaged[] = {
		"", "garbage", "{\"version\":1,\"drains\":[{\"device\":\"mp0\",\"pla",
		"{\"version\":2,\"drains\":[]}", "{\"version\":1,\"drains\":[]}trailing",
		"{\"version\":1,\"drains\":[{\"device\":\"mp0\",\"plane\":32}]}",
		"{\"version\":1,\"drains\":[null]}",
	};
	char name[64], path[PATH_MAX];

	for (unsigned int i = 0; i < ARRAY_SIZE(damaged); i++) {
		file_replace(state_dir(), DRAINS_FILE, damaged[i], strlen(damaged[i]), false);
		drains_free(d);
		drains_load(d);
		drains_put(d, &sample);
		drains_save(d);
		snprintf(name, sizeof(name), DRAINS_FILE ".damaged-%u", i + 1);
		check(!strcmp(contents(name), damaged[i]) && problems_count() == i + 1 &&
		      strstr(contents(DRAINS_FILE), "root"),
		      "set aside and reported: '%s'", damaged[i]);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(damaged); i++) {
		snprintf(name, sizeof(name), DRAINS_FILE ".damaged-%u", i + 1);
		unlink(path_join(path, state_dir(), name));
	}
	drains_save(d);
	check(!problems_count(), "the report ends when they are removed");
}

int main(void)
{
	char dir[] = "/tmp/mpnic-drains.XXXXXX", path[PATH_MAX];
	struct drains d = {};

	if (!mkdtemp(dir) || !freopen("/dev/null", "w", stderr))
		return EXIT_FAILURE;
	test_stored();
	setenv("MPNIC_STATE_DIR", dir, 1);
	test_round_trip(&d);
	test_full_disk(&d);
	test_damage(&d);
	drains_free(&d);
	unlink(path_join(path, dir, DRAINS_FILE));
	check(!rmdir(dir), "no draft is left behind");
	return tap_done();
}
