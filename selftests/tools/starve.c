// SPDX-License-Identifier: GPL-2.0
/* Fail each allocation of each request in turn, through the kernel's fail-nth, and
 * check that the request was done whole or not at all.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "requests.h"

#define NONE	REQUESTS

/* @undo fails with @absent if @request has left nothing. */
static const struct trial {
	const char *name;
	enum request before, request, undo;
	int absent;
} trials[] = {
	{ "link-add", NONE, LINK_ADD, LINK_DEL, ENODEV },
	{ "link-up", LINK_ADD, LINK_UP, LINK_DEL, 0 },
	{ "link-del", LINK_ADD, LINK_DEL, NONE, 0 },
	{ "plane-add", NONE, PLANE_ADD, PLANE_DEL, ENOENT },
	{ "plane-set", PLANE_ADD, PLANE_SET, PLANE_DEL, 0 },
	{ "plane-del", PLANE_ADD, PLANE_DEL, PLANE_DEL, 0 },
	{ "listed-add", NONE, LISTED_ADD, LISTED_DEL, ENOENT },
	{ "listed-dump", LISTED_ADD, LISTED_DUMP, LISTED_DEL, 0 },
	{ "dev-get", NONE, DEV_GET, NONE, 0 },
	{ "dev-dump", NONE, DEV_DUMP, NONE, 0 },
	{ "dev-set", NONE, DEV_SET, NONE, 0 },
	{ "peer-get", NONE, PEER_GET, NONE, 0 },
	{ "peer-dump", NONE, PEER_DUMP, NONE, 0 },
	{ "probe-peer", NONE, PROBE_PEER, NONE, 0 },
	{ "probe-all", NONE, PROBE_ALL, NONE, 0 },
	{ "load", NONE, LOAD, NONE, 0 },
	{}
};

static int fail_nth;

static void arm(unsigned int nth)
{
	char text[16];

	if (pwrite(fail_nth, text, snprintf(text, sizeof(text), "%u", nth), 0) < 0)
		err(1, "cannot set fail-nth");
}

/* Returns true if an allocation was failed. */
static bool disarm(void)
{
	char text[16] = "";

	if (pread(fail_nth, text, sizeof(text) - 1, 0) < 0)
		err(1, "cannot read fail-nth");
	arm(0);
	return text[0] == '0';
}

static bool try_request(const struct trial *trial, unsigned int nth, int *error)
{
	int fd = socket_for(trial->request), undone, wanted;
	const struct nlmsghdr *nlh;
	bool struck;

	if (trial->before != NONE && ask(trial->before))
		errx(1, "%s: cannot prepare for allocation %u", trial->name, nth);
	nlh = make_request(trial->request);
	arm(nth);
	*error = exchange(fd, nlh, 0, NULL, 0);
	struck = disarm();
	if (trial->undo == NONE)
		return struck;
	undone = ask(trial->undo);
	wanted = *error ? trial->absent : trial->undo == trial->request ? ENOENT : 0;
	if (undone != wanted)
		errx(1, "%s: allocation %u gave error %d, and undoing it gave %d", trial->name,
		     nth, *error, undone);
	return struck;
}

static bool try_module(int module, unsigned int nth, int *error)
{
	bool struck;

	lseek(module, 0, SEEK_SET);
	arm(nth);
	*error = syscall(SYS_finit_module, module, "", 0) ? errno : 0;
	struck = disarm();
	if (!syscall(SYS_delete_module, "mpnic", 0) == !!*error)
		errx(1, "load: allocation %u gave error %d, but unloading disagrees", nth, *error);
	return struck;
}

/* Without a @trial, it is the @module that is loaded. */
static void try_each(const struct trial *trial, int module)
{
	const char *name = trial ? trial->name : "load";
	unsigned int nth = 1, refused = 0;
	int error;

	for (; trial ? try_request(trial, nth, &error) : try_module(module, nth, &error); nth++)
		refused += !!error;
	if (error)
		errx(1, "%s fails with memory to spare: %s", name, strerror(error));
	printf("%s: %u allocations failed, %u refusals\n", name, nth - 1, refused);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	int module;

	if (argc > 2)
		errx(2, "usage: starve [MODULE]\nGiven the module, it tries loading instead.");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	if (fail_nth < 0)
		err(1, "the kernel has no fault injection");
	if (argc == 2) {
		module = open(argv[1], O_RDONLY);
		if (module < 0)
			err(1, "%s", argv[1]);
		try_each(NULL, module);
		return 0;
	}
	find_lab();
	for (const struct trial *trial = trials; trial->name; trial++)
		try_each(trial, -1);
	return 0;
}
