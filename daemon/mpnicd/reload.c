// SPDX-License-Identifier: GPL-2.0
/* mpnicd --reload. Only the running daemon can tell whether a file suits the running device. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/util/files.h"
#include "mpnicd/daemon.h"

#define POLL_MS		20
/* As long as the unit's watchdog waits. */
#define TIMEOUT_MS	30000

static pid_t running_daemon(void)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	char path[PATH_MAX];
	int fd = open(path_join(path, mpnic_run_dir(), MPNIC_LOCK_FILE), O_RDONLY | O_CLOEXEC);

	if (fd < 0 || fcntl(fd, F_GETLK, &lock))
		err(EXIT_FAILURE, "cannot find the running daemon by %s", path);
	close(fd);
	/* The process id is 0 if the holder is in another PID namespace. */
	if (lock.l_type == F_UNLCK || lock.l_pid <= 0)
		errx(EXIT_FAILURE, "the daemon is not running here");
	return lock.l_pid;
}

static int print_faults(struct json_object *verdicts)
{
	struct json_object *fault;
	size_t count = 0;

	for (; (fault = json_element(verdicts, "config_faults", count)); count++)
		fprintf(stderr, "%s\n", json_object_get_string(fault));
	json_object_put(verdicts);
	return count ? EXIT_FAILURE : EXIT_SUCCESS;
}

int reload_request(void)
{
	uint64_t asked = monotonic_ms();
	pid_t pid = running_daemon();
	struct json_object *root;
	char path[PATH_MAX];

	if (kill(pid, SIGHUP))
		err(EXIT_FAILURE, "cannot signal the daemon (process %d)", pid);
	path_join(path, mpnic_run_dir(), MPNIC_VERDICTS_FILE);
	while (monotonic_ms() - asked < TIMEOUT_MS && running_daemon() == pid) {
		json_load(path, MPNIC_PUBLISHED_VERSION, &root);
		if (json_number(root, "pid") == pid &&
		    (uint64_t)json_number(root, "loaded_monotonic_ms") >= asked)
			return print_faults(root);
		json_object_put(root);
		usleep(POLL_MS * 1000);
	}
	errx(EXIT_FAILURE, "the daemon (process %d) did not tell of the reload in %s", pid, path);
}
