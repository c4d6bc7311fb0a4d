// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/health/published.h"
#include "lib/util/files.h"
#include "mpnicd/publish/history.h"
#include "mpnicd/publish/log.h"

#define HISTORY_MAX	(512 << 10)
/* A file outgrows HISTORY_MAX by one line. */
#define FILE_MAX	(HISTORY_MAX + 65536)
#define SYNC_MS		5000

static struct {
	bool open;
	int restore_err;	/* the copy then has what the run directory lacks, and must stay */
	bool whole;		/* the copy must be written anew */
	bool behind;		/* it lacks the latest lines */
	bool unsynced, failed;
	off_t saved;		/* bytes of the present file that it has */
	uint64_t synced_ms;
} history;

/* A failure is not reported from here; the verdicts share the disk, and theirs is. */
void history_append(const char *text)
{
	struct iovec line[] = { { (char *)text, strlen(text) }, { "\n", 1 } };
	char path[PATH_MAX], old[PATH_MAX];
	off_t size;
	int fd;

	path_join(path, mpnic_run_dir(), MPNIC_HISTORY_FILE);
	fd = history.open ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644) : -1;
	if (fd < 0)
		return;
	size = lseek(fd, 0, SEEK_END);
	/* Half a line would spoil the next one too. */
	if (writev(fd, line, 2) <= (ssize_t)line[0].iov_len && ftruncate(fd, size))
		size = HISTORY_MAX;
	close(fd);
	history.behind = true;
	if (size < HISTORY_MAX)
		return;
	rename(path, path_join(old, mpnic_run_dir(), MPNIC_OLD_HISTORY_FILE));
	file_replace(mpnic_run_dir(), MPNIC_HISTORY_FILE, "", 0, false);
	history.whole = true;
}

/* The whole lines from an offset on, since a crash may have torn the last. Returns their length. */
static ssize_t read_lines(const char *dir, const char *name, off_t from, char **text)
{
	char path[PATH_MAX], *end;
	int fd = open(path_join(path, dir, name), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t len;

	*text = fd < 0 ? NULL : malloc(FILE_MAX);
	len = *text ? pread(fd, *text, FILE_MAX, from) : -1;
	if (len < 0)
		len = -errno;
	if (fd >= 0)
		close(fd);
	if (len <= 0 || !*text)
		return len;
	end = memrchr(*text, '\n', len);
	return end ? end + 1 - *text : 0;
}

/* Returns the length, which is 0 if there is no such file, or a negative errno. */
static ssize_t copy(const char *from, const char *to, const char *name)
{
	char *text;
	ssize_t len = read_lines(from, name, 0, &text);

	if (len == -ENOENT || len == -ENOTDIR)
		len = 0;
	else if (len >= 0)
		len = file_replace(to, name, text, len, true) ?: len;
	free(text);
	return len;
}

static ssize_t copy_both(const char *from, const char *to)
{
	ssize_t len = copy(from, to, MPNIC_OLD_HISTORY_FILE);

	return len < 0 ? len : copy(from, to, MPNIC_HISTORY_FILE);
}

void history_open(void)
{
	char path[PATH_MAX];
	ssize_t len = 0;

	if (access(path_join(path, mpnic_run_dir(), MPNIC_HISTORY_FILE), F_OK))
		len = copy_both(state_dir(), mpnic_run_dir());
	history = (typeof(history)){ .open = true, .whole = true, .restore_err = MIN(len, 0) };
}

static int save_whole(void)
{
	ssize_t len = copy_both(mpnic_run_dir(), state_dir());

	history.saved = len;
	return MIN(len, 0);
}

static int save_tail(bool sync)
{
	char path[PATH_MAX], *text;
	ssize_t len = read_lines(mpnic_run_dir(), MPNIC_HISTORY_FILE, history.saved, &text);
	int fd = open(path_join(path, state_dir(), MPNIC_HISTORY_FILE),
		      O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
	bool ok = len >= 0 && fd >= 0 && pwrite(fd, text, len, history.saved) == len &&
		  !(sync && fdatasync(fd));

	history.saved += len;
	if (fd >= 0)
		close(fd);
	free(text);
	return ok ? 0 : save_whole();
}

void history_save(uint64_t now, bool last)
{
	bool sync = last || now - history.synced_ms >= SYNC_MS;
	bool due = history.whole || history.behind || (sync && history.unsynced);
	int err;

	if (!due || (history.failed && !sync))
		return;
	history.behind = false;
	err = history.restore_err ?: history.whole ? save_whole() : save_tail(sync);
	history.whole = err;
	history.failed = err;
	history.unsynced = !sync;
	if (sync || err)
		history.synced_ms = now;
	if (err)
		problem(PROBLEM_HISTORY,
			"cannot %s the history in %s: %s; it lasts until the next reboot",
			history.restore_err ? "restore" : "save", state_dir(), strerror(-err));
	problems_settle(PROBLEM_HISTORY);
}

bool history_give_way(void)
{
	char path[PATH_MAX];
	bool removed;

	if (!history.open || history.restore_err)
		return false;
	history.whole = true;
	removed = !unlink(path_join(path, state_dir(), MPNIC_OLD_HISTORY_FILE));
	return !unlink(path_join(path, state_dir(), MPNIC_HISTORY_FILE)) || removed;
}
