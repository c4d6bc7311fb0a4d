// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/config/key.h"
#include "lib/util/text.h"
#include "lib/util/util.h"

#define KEY_FILE_MAX	4096
#define KEY_DIGITS	((size_t)2 * MPNIC_KEY_LEN)
#define HEX_DIGITS	"0123456789abcdefABCDEF"
#define BLANKS		" \t"
/* More than a fingerprint or a module's srcversion has. */
#define SECRET_DIGITS	25

/* Where the first long run of hexadecimal digits begins, or the text ends. */
static size_t find_secret(const char *text)
{
	size_t at = 0, run;

	while (text[at] && (run = strspn(text + at, HEX_DIGITS)) < SECRET_DIGITS)
		at += run ?: 1;
	return at;
}

bool mpnic_key_within(const char *text)
{
	return text[find_secret(text)];
}

void mpnic_key_hide(char *text)
{
	while (*(text += find_secret(text)))
		memset(text, '*', strspn(text, HEX_DIGITS));
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_line(const char *line, struct mpnic_keys *keys)
{
	uint8_t *key, any = 0;
	const char *rest;

	line += strspn(line, BLANKS);
	if (!*line || *line == '#')
		return NULL;
	rest = line + strspn(line, HEX_DIGITS);
	if ((size_t)(rest - line) != KEY_DIGITS)
		return "expected a key of 32 hexadecimal digits; 'mpctl key new FILE' makes one";
	rest += strspn(rest, BLANKS);
	if (*rest && *rest != '#')
		return "expected nothing after the key; a second key takes a line of its own";
	if (keys->count == MPNIC_MAX_KEYS)
		return "a key file holds at most two keys";

	key = keys->key[keys->count++];
	for (int i = 0; i < MPNIC_KEY_LEN; i++, line += 2) {
		key[i] = strtoul((char[]){ line[0], line[1], '\0' }, NULL, 16);
		any |= key[i];
	}
	if (!any)
		return "a key of all zeroes is no key; 'mpctl key new FILE' makes one";
	if (key != keys->key[0] && !memcmp(key, keys->key[0], MPNIC_KEY_LEN))
		return "the second key is the same as the first";
	return NULL;
}

static int parse(const char *path, char *text, size_t len, struct mpnic_keys *keys, char *msg,
		 size_t size)
{
	const char *cause = NULL;
	unsigned int line = 0;

	if (len > KEY_FILE_MAX)
		cause = "is larger than 4 KiB";
	else if (strlen(text) != len)
		cause = "holds NUL bytes; if it is UTF-16, save it as UTF-8";

	/* Each line is tidied, since joining two files leaves a byte-order mark on the second. */
	while (!cause && *text) {
		line++;
		cause = parse_line(text_tidy(text_cut_line(&text)), keys);
		if (cause) {
			snprintf(msg, size, "%s:%u: %s", path, line, cause);
			return -EINVAL;
		}
	}
	if (keys->count)
		return 0;
	snprintf(msg, size, "the key file %s %s", path, cause ?: "holds no key");
	return -EINVAL;
}

/* Returns the length, or a negative errno. */
static ssize_t read_file(const char *path, char *text, size_t size, struct stat *st)
{
	/* Opening must not wait for a writer of a FIFO; reading a pipe may. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	ssize_t len = 0, n = -1;

	if (fd < 0)
		return -errno;
	if (!fstat(fd, st) && !fcntl(fd, F_SETFL, 0)) {
		while ((n = read(fd, text + len, size - len)) > 0)
			len += n;
	}
	if (n < 0)
		len = -errno;
	close(fd);
	return len;
}

int mpnic_key_read(const char *path, struct mpnic_keys *keys, char *msg, size_t size)
{
	char text[KEY_FILE_MAX + 2] = {};
	struct stat st = {};
	ssize_t len = read_file(path, text, KEY_FILE_MAX + 1, &st);
	int err = (int)len;

	keys->count = 0;
	if (len >= 0)
		err = parse(path, text, len, keys, msg, size);
	else if (err == -ENOENT && mpnic_key_within(basename(path)))
		snprintf(msg, size, "give the name of a key file, not the key itself");
	else
		snprintf(msg, size, "cannot read the key file %s: %s", path, strerror(-err));
	if (len < 0)
		mpnic_key_hide(msg);
	explicit_bzero(text, sizeof(text));

	if (err) {
		explicit_bzero(keys, sizeof(*keys));
		return err;
	}
	if (!S_ISREG(st.st_mode) || !(st.st_mode & 0044))
		return 0;
	snprintf(msg, size, "other users can read the key file %s; run: chmod 600 %s", path, path);
	return MPNIC_KEY_EXPOSED;
}

static int write_key(int fd)
{
	char text[KEY_DIGITS + 2] = "";
	uint8_t key[MPNIC_KEY_LEN];
	int err = 0;

	if (getrandom(key, sizeof(key), 0) < 0)
		return -errno;
	for (int i = 0; i < MPNIC_KEY_LEN; i++)
		str_append(text, sizeof(text), "%02x", key[i]);
	if (fchmod(fd, 0600) || dprintf(fd, "%s\n", text) < 0 || fsync(fd))
		err = -errno;
	explicit_bzero(key, sizeof(key));
	explicit_bzero(text, sizeof(text));
	return err;
}

int mpnic_key_create(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), err;

	if (fd < 0)
		return -errno;
	err = write_key(fd);
	if (close(fd) && !err)
		err = -errno;
	/* Half a file would be in the way of the next try. */
	if (err)
		unlink(path);
	return err;
}
