// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/json.h"
#include "lib/util/text.h"

#define FILE_MAX	(16 << 20)

static void *must(void *allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
	return allocated;
}

struct json_object *json_add(struct json_object *to, const char *key, struct json_object *value)
{
	if (key ? json_object_object_add(to, key, value) : json_object_array_add(to, value))
		must(NULL);
	return value;
}

struct json_object *json_new(void)
{
	return must(json_object_new_object());
}

struct json_object *json_add_object(struct json_object *to, const char *key)
{
	return json_add(to, key, json_new());
}

struct json_object *json_add_array(struct json_object *to, const char *key)
{
	return json_add(to, key, must(json_object_new_array()));
}

void json_add_null(struct json_object *to, const char *key)
{
	json_add(to, key, NULL);
}

void json_add_text(struct json_object *to, const char *key, const char *text)
{
	size_t size;
	char *valid;

	if (!text)
		return json_add_null(to, key);
	size = TEXT_ESCAPED(strlen(text));
	valid = must(malloc(size));
	json_add(to, key, must(json_object_new_string(text_utf8(valid, size, text))));
	free(valid);
}

void json_add_flag(struct json_object *to, const char *key, bool value)
{
	json_add(to, key, must(json_object_new_boolean(value)));
}

void json_add_number(struct json_object *to, const char *key, uint64_t value)
{
	json_add(to, key, must(json_object_new_uint64(value)));
}

void json_add_number_if(struct json_object *to, const char *key, bool known, uint64_t value)
{
	json_add(to, key, known ? must(json_object_new_uint64(value)) : NULL);
}

void json_add_real(struct json_object *to, const char *key, double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.3f", value);
	json_add(to, key, must(json_object_new_double_s(value, text)));
}

struct json_object *json_member(struct json_object *o, const char *key, enum json_type type)
{
	struct json_object *member = NULL;

	json_object_object_get_ex(o, key, &member);
	return json_object_is_type(member, type) ? member : NULL;
}

const char *json_text(struct json_object *o, const char *key)
{
	return json_object_get_string(json_member(o, key, json_type_string)) ?: "";
}

int64_t json_number(struct json_object *o, const char *key)
{
	return json_object_get_int64(json_member(o, key, json_type_int));
}

bool json_flag(struct json_object *o, const char *key)
{
	return json_object_get_boolean(json_member(o, key, json_type_boolean));
}

struct json_object *json_element(struct json_object *o, const char *key, size_t index)
{
	struct json_object *array = json_member(o, key, json_type_array);

	return array ? json_object_array_get_idx(array, index) : NULL;
}

/* json_object_from_fd() would take a good beginning for a good file. */
static struct json_object *parse_whole(int fd, int size)
{
	struct json_tokener *tok = json_tokener_new();
	struct json_object *root = NULL;
	char *text = malloc(size);

	if (tok && text && read(fd, text, size) == size) {
		root = json_tokener_parse_ex(tok, text, size);
		if (json_tokener_get_parse_end(tok) != (size_t)size) {
			json_object_put(root);
			root = NULL;
		}
	}
	if (tok)
		json_tokener_free(tok);
	free(text);
	return root;
}

int json_load(const char *path, int version, struct json_object **root)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat st;

	*root = NULL;
	if (fd < 0)
		return -errno;
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && st.st_size && st.st_size <= FILE_MAX)
		*root = parse_whole(fd, st.st_size);
	close(fd);
	if (*root && json_number(*root, "version") == version)
		return 0;
	json_object_put(*root);
	*root = NULL;
	return -EPROTO;
}
