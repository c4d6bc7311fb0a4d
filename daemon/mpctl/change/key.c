// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/config/config.h"
#include "lib/config/key.h"
#include "mpctl/change/key.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"

#define MESSAGE_MAX	1024

static void take_result(int result, const char *message)
{
	if (result < 0)
		die(EXIT_USAGE, "%s", message);
	if (result)
		warning("%s", message);
}

bool opt_keys(const struct call *call, struct mpnic_keys *keys)
{
	const char *path = opt_text(call, "key-file");
	char message[MESSAGE_MAX];

	*keys = (struct mpnic_keys){ .open = opt_text(call, "no-key") };
	if (path && keys->open)
		die(EXIT_USAGE, "--key-file and --no-key exclude each other");
	if (path)
		take_result(mpnic_key_read(path, keys, message, sizeof(message)), message);
	return path || keys->open;
}

void default_keys(struct mpnic_keys *keys)
{
	const char *path = mpnic_default_key_file();
	char message[MESSAGE_MAX];
	int result = mpnic_key_read(path, keys, message, sizeof(message));

	if (result == -ENOENT)
		die(EXIT_USAGE,
		    "there is no key in %s; copy it from another host of the fabric, or on the first host run: mpctl key new",
		    path);
	if (result == -EACCES)
		die(EXIT_DENIED, "%s; run this as root", message);
	take_result(result, message);
}

static int run_key_new(const struct call *call)
{
	const char *path = call->argv[0] ?: mpnic_default_key_file();
	struct json_object *doc;
	int err;

	if (!call->argv[0] && mkdir(mpnic_config_dir(), 0755) && errno != EEXIST)
		err = -errno;
	else
		err = mpnic_key_create(path);
	if (err == -EEXIST)
		die(EXIT_FAILED,
		    "%s exists, and a key is never overwritten; to change keys, see KEYS in mpctl(8)",
		    path);
	if (err)
		die(err == -EACCES ? EXIT_DENIED : EXIT_FAILED, "cannot write %s: %s%s", path,
		    strerror(-err), err == -EACCES ? "; run this as root" : "");
	if (!json_output) {
		say("Wrote %s. Copy it to every host of the fabric, with mode 600.", path);
		return EXIT_OK;
	}
	doc = emit_document();
	json_add_text(doc, "file", path);
	emit_print(doc);
	return EXIT_OK;
}

const struct command cmd_key_new = {
	.name = "key new",
	.args = "[FILE]",
	.summary = "Write a new key for a fabric",
	.details = "FILE is /etc/mpnic/fabric.key by default. It gets mode 600, and is never\n"
		   "overwritten. Run this on one host, and copy the file to the others.",
	.max_args = 1,
	.run = run_key_new,
};
