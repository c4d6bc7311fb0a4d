// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/files.h"

const char *state_dir(void)
{
	return getenv("MPNIC_STATE_DIR") ?: "/var/lib/mpnic";
}

char *path_join(char path[PATH_MAX], const char *dir, const char *name)
{
	snprintf(path, PATH_MAX, "%s/%s", dir, name);
	return path;
}

static int write_file(int dir, const char *name, const char *data, size_t len, bool durable)
{
	int fd = openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);
	int err = 0;

	if (fd < 0)
		return -errno;
	for (ssize_t n; len && !err; data += n, len -= n) {
		n = write(fd, data, len);
		err = n < 0 ? -errno : 0;
	}
	if (!err && durable && fsync(fd))
		err = -errno;
	if (close(fd) && !err)
		err = -errno;
	return err;
}

int file_replace(const char *dir, const char *name, const void *data, size_t len, bool durable)
{
	int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err;
	char draft[NAME_MAX + 1];

	if (fd < 0)
		return -errno;
	snprintf(draft, sizeof(draft), ".%s.new", name);
	err = write_file(fd, draft, data, len, durable);
	if (!err && (renameat(fd, draft, fd, name) || (durable && fsync(fd))))
		err = -errno;
	if (err)
		unlinkat(fd, draft, 0);
	close(fd);
	return err;
}

int file_replace_json(const char *dir, const char *name, struct json_object *root, bool durable)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE | (durable ? JSON_C_TO_STRING_PRETTY : 0);
	const char *text = json_object_to_json_string_ext(root, flags);

	return text ? file_replace(dir, name, text, strlen(text), durable) : -ENOMEM;
}
