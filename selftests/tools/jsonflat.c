// SPDX-License-Identifier: GPL-2.0
/* Print the JSON on standard input as lines of "path value", such as
 * "devices.0.planes.1.state up". Under emulation jq takes over a second to start.
 */
#include <err.h>
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char path[4096];

static void walk(struct json_object *value, size_t len);

static void descend(struct json_object *value, size_t len, const char *key)
{
	len += snprintf(path + len, sizeof(path) - len, "%s%s", len ? "." : "", key);
	if (len >= sizeof(path))
		errx(1, "a path is too long");
	walk(value, len);
}

static void walk(struct json_object *value, size_t len)
{
	struct json_object_iter member;
	const char *text;
	char key[24];

	switch (json_object_get_type(value)) {
	case json_type_object:
		json_object_object_foreachC(value, member)
			descend(member.val, len, member.key);
		break;
	case json_type_array:
		for (size_t i = 0; i < json_object_array_length(value); i++) {
			snprintf(key, sizeof(key), "%zu", i);
			descend(json_object_array_get_idx(value, i), len, key);
		}
		break;
	default:
		text = value ? json_object_get_string(value) : "null";
		printf("%s ", path);
		for (; *text; text++)
			putchar(*text == '\n' ? ' ' : *text);
		putchar('\n');
	}
}

int main(void)
{
	struct json_object *root = json_object_from_fd(STDIN_FILENO);

	if (!root)
		errx(1, "the input is not JSON");
	walk(root, 0);
	json_object_put(root);
	return 0;
}
