// SPDX-License-Identifier: GPL-2.0
/* Key files as people save them, and what the daemon does with their keys. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/config/key.h"
#include "mpnicd/config/keys.h"
#include "tap.h"

#define OLD		"000102030405060708090a0b0c0d0e0f"
#define NEW		"f0e1d2c3b4a5968778695a4b3c2d1e0f"
#define ZEROES		"00000000000000000000000000000000"
#define OLD_BYTES	"\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f"
#define NEW_BYTES	"\xf0\xe1\xd2\xc3\xb4\xa5\x96\x87\x78\x69\x5a\x4b\x3c\x2d\x1e\x0f"
#define OLD_PRINT	"\x15\x86\x2a\x1c\x77\xcc\x63\x60"

static char path[32];
static char message[256];

static int read_bytes(const char *text, size_t len, struct mpnic_keys *keys)
{
	FILE *f = fopen(path, "w");

	if (!f || fwrite(text, 1, len, f) != len || fclose(f))
		exit(EXIT_FAILURE);
	return mpnic_key_read(path, keys, message, sizeof(message));
}

static void test_spellings(void)
{
	static const char *const files[][2] = {
		{ "two lines", OLD "\n" NEW "\n" },
		{ "no last line end", OLD "\n" NEW },
		{ "CRLF", OLD "\r\n" NEW "\r\n" },
		{ "CR", OLD "\r" NEW "\r" },
		{ "a byte-order mark", "\xef\xbb\xbf" OLD "\n" NEW "\n" },
		{ "one from each of two files", "\xef\xbb\xbf" OLD "\n\xef\xbb\xbf" NEW "\n" },
		{ "blank lines", "\n" OLD "\n\t\n\n" NEW "\n\n" },
		{ "blanks", "  " OLD " \t\n\t" NEW "\xc2\xa0\n" },
		{ "upper case", OLD "\nF0E1D2C3B4A5968778695A4B3C2D1E0F\n" },
		{ "comments", "# " ZEROES "\n" OLD " # old\n" NEW "\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct mpnic_keys keys = {};

		check(!read_bytes(files[i][1], strlen(files[i][1]), &keys) && keys.count == 2 &&
		      !memcmp(keys.key, OLD_BYTES NEW_BYTES, sizeof(keys.key)),
		      "a key file with %s", files[i][0]);
	}
}

static void refused(const char *text, size_t len, const char *cause)
{
	struct mpnic_keys keys = {};

	if (!check(read_bytes(text, len, &keys) == -EINVAL && !keys.count &&
		   strstr(message, path) && strstr(message, cause) &&
		   !strstr(message, "0a0b") && !strstr(message, "4b3c"), "refused: %s", cause))
		printf("# %s\n", message);
}

static void test_refusals(void)
{
	static const char *const files[][2] = {
		{ "\n# nothing\n", "holds no key" },
		{ OLD "0\n", ":1: expected a key of 32" },
		{ OLD "\r\n\r\ne1d2c3b4a5968778695a4b3c2d1e0f\r\n", ":3: expected a key of 32" },
		{ OLD ", " NEW "\n", ":1: expected nothing after the key" },
		{ OLD "\n" NEW "\n" OLD "\n", ":3: a key file holds at most two" },
		{ OLD "\n" ZEROES "\n", ":2: a key of all zeroes" },
		{ OLD "\n" OLD "\n", ":2: the second key is the same" },
	};
	static char large[5000] = OLD;
	struct mpnic_keys keys = {};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		refused(files[i][0], strlen(files[i][0]), files[i][1]);
	refused("\xff\xfe\x30\0", 4, "UTF-16");
	memset(large + strlen(OLD), '\n', sizeof(large) - strlen(OLD));
	refused(large, sizeof(large), "larger than 4 KiB");
	check(mpnic_key_read(OLD, &keys, message, sizeof(message)) == -ENOENT &&
	      !strstr(message, "0a0b"), "a key in place of a file's name is not shown");
	check(mpnic_key_read("0x" OLD, &keys, message, sizeof(message)) &&
	      !strstr(message, "0a0b") &&
	      mpnic_key_read("/" OLD "/key", &keys, message, sizeof(message)) &&
	      !strstr(message, "0a0b"), "nor one within it");
}

static void test_daemon(void)
{
	static struct mpnic_dev closed = { .wire_version = 2 };
	static struct mpnic_dev open = { .wire_version = 2, .open = true };
	static struct mpnic_dev keyed = { .wire_version = 2, .has_key = true, .n_fingerprints = 1 };
	static struct config config = { .n_ports = 1, .key_file = "" };

	memcpy(keyed.fingerprints, OLD_PRINT, MPNIC_FINGERPRINT_LEN);
	check(!keys_wanted(&config, &keyed, false), "a missing default file takes no key away");
	check(keys_wanted(&config, &open, false), "but the device is not left open");

	read_bytes(NEW, strlen(NEW), &config.keys);
	check(keys_wanted(&config, &keyed, false),
	      "with Ports=, the default file replaces any key");
	config.n_ports = 0;
	check(!keys_wanted(&config, &keyed, false) && !keys_wanted(&config, &open, false),
	      "without, what the device's maker chose stays");
	check(keys_wanted(&config, &open, true), "unless it was open by a NoKey= that is now gone");
	check(keys_wanted(&config, &closed, false), "a device that has no key gets it");
	read_bytes(NEW "\n" OLD, strlen(NEW "\n" OLD), &config.keys);
	check(keys_wanted(&config, &keyed, false),
	      "and one that shares a key with the file follows it");
}

int main(void)
{
	int fd;

	str_copy(path, "/tmp/mpnic-key.XXXXXX", sizeof(path));
	fd = mkstemp(path);
	if (fd < 0 || close(fd))
		return EXIT_FAILURE;
	test_spellings();
	test_refusals();
	test_daemon();
	unlink(path);
	return tap_done();
}
