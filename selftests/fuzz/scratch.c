// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz.h"

static char dir[32] = "/dev/shm/mpnic-fuzz.XXXXXX";
static int dir_fd = -1;

static int remove_one(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

static void remove_all(void)
{
	nftw(dir, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_dir(void)
{
	if (dir_fd < 0 && mkdtemp(dir)) {
		dir_fd = open(dir, O_DIRECTORY);
		atexit(remove_all);
	}
	assert(dir_fd >= 0);
	return dir;
}

void scratch_write(const char *name, const void *data, size_t len)
{
	ssize_t written;
	int fd;

	scratch_dir();
	fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	written = write(fd, data, len);
	assert(written == (ssize_t)len);
	close(fd);
}
