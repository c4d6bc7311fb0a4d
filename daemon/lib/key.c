// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/key.h"

#define KEY_FILE_MAX	256
#define BLANKS		" \t\r\n"

static bool key_parse(const char *text, uint8_t key[MPNIC_KEY_LEN])
{
	if (!strncmp(text, "\xef\xbb\xbf", 3))
		text += 3;
	text += strspn(text, BLANKS);
	for (int i = 0; i < MPNIC_KEY_LEN; i++, text += 2) {
		if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
			return false;
		key[i] = strtoul((char[]){ text[0], text[1], '\0' }, NULL, 16);
	}
	return !text[strspn(text, BLANKS)];
}

int mpnic_key_read(const char *path, uint8_t key[MPNIC_KEY_LEN], char *msg, size_t size)
{
	char text[KEY_FILE_MAX + 1] = {};
	struct stat st = {};
	size_t len = 0;
	ssize_t n = -1;
	int fd, err;

	/* Opening must not wait for a writer of a FIFO; reading a pipe may. */
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd >= 0 && !fstat(fd, &st) && !fcntl(fd, F_SETFL, 0)) {
		while ((n = read(fd, text + len, KEY_FILE_MAX - len)) > 0)
			len += n;
	}
	err = n < 0 ? -errno : 0;
	if (fd >= 0)
		close(fd);

	if (err) {
		snprintf(msg, size, "cannot read the key file %s: %s", path, strerror(-err));
	} else if (len == KEY_FILE_MAX || strlen(text) != len || !key_parse(text, key)) {
		snprintf(msg, size,
			 "the key file %s must hold 32 hexadecimal digits; make them with: openssl rand -hex 16",
			 path);
		err = -EINVAL;
	} else if (S_ISREG(st.st_mode) && (st.st_mode & 0044)) {
		snprintf(msg, size, "other users can read the key file %s; run: chmod 600 %s",
			 path, path);
		err = 1;
	}
	explicit_bzero(text, sizeof(text));
	return err;
}
