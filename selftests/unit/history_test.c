// SPDX-License-Identifier: GPL-2.0
/* The history, over reboots and on a state disk that fails. */
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mpnicd/publish/history.h"
#include "mpnicd/publish/log.h"
#include "tap.h"

#define LIMIT	600000

static uint64_t now;

static const char *contents(const char *path)
{
	static char text[2 * LIMIT];
	FILE *f = fopen(path, "r");

	text[f ? fread(text, 1, sizeof(text) - 1, f) : 0] = '\0';
	if (f)
		fclose(f);
	return text;
}

static void note(const char *line)
{
	history_append(line);
	history_save(now += 250, false);
}

static void reboot(void)
{
	unlink("run/history.jsonl");
	unlink("run/history.1.jsonl");
	history_open();
}

static void test_reboot(void)
{
	FILE *f;

	history_open();
	note("one");
	note("two");
	history_open();
	note("three");
	f = fopen("state/history.jsonl", "a");
	if (!f || fputs("{\"tor", f) < 0 || fclose(f))
		exit(EXIT_FAILURE);
	reboot();
	note("four");
	check_str(contents("run/history.jsonl"), "one\ntwo\nthree\nfour\n",
		  "it lasts over a restart and a crash, less a torn line");
	check_str(contents("state/history.jsonl"), "one\ntwo\nthree\nfour\n", "so does its copy");
}

static void test_bound(void)
{
	char line[4096];
	size_t old, present;

	for (int i = 0; i < 400; i++) {
		snprintf(line, sizeof(line), "%4000d", i);
		note(line);
	}
	reboot();
	old = strlen(contents("run/history.1.jsonl"));
	present = strlen(contents("run/history.jsonl"));
	check(old > LIMIT / 2 && old < LIMIT && present < LIMIT &&
	      strlen(contents("state/history.1.jsonl")) == old, "it is bounded");
	check(strstr(contents("run/history.1.jsonl"), " 300\n") &&
	      strstr(contents("run/history.jsonl"), " 399\n"), "and the latest is what stays");
}

static void test_bad_disk(void)
{
	check(history_give_way() && access("state/history.1.jsonl", F_OK) && !rmdir("state"),
	      "the copy gives way");
	note("today");
	check(problems_count() == 1 && strstr(problem_text(0), "cannot save the history"),
	      "a disk that fails is reported");
	check(strstr(contents("run/history.jsonl"), " 399\ntoday\n"), "and costs no history");
	mkdir("state", 0755);
	history_save(now += 5000, false);
	reboot();
	check(!problems_count() && strstr(contents("run/history.jsonl"), " 399\ntoday\n") &&
	      *contents("run/history.1.jsonl"), "all is saved once it works again");
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

int main(void)
{
	char dir[] = "/tmp/mpnic-history.XXXXXX";

	if (!mkdtemp(dir) || chdir(dir) || mkdir("run", 0755) || mkdir("state", 0755) ||
	    !freopen("/dev/null", "w", stderr))
		return EXIT_FAILURE;
	setenv("MPNIC_RUN_DIR", "run", 1);
	setenv("MPNIC_STATE_DIR", "state", 1);
	test_reboot();
	test_bound();
	test_bad_disk();
	nftw(dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	return tap_done();
}
