// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "lib/names.h"
#include "lib/text.h"
#include "mpctl/cli.h"
#include "mpctl/emit.h"

static struct json_object *add(struct json_object *to, const char *key, struct json_object *value)
{
	if (key ? json_object_object_add(to, key, value) : json_object_array_add(to, value))
		must(NULL);
	return value;
}

struct json_object *emit_new(void)
{
	return must(json_object_new_object());
}

struct json_object *emit_document(void)
{
	struct json_object *doc = emit_new();

	emit_uint(doc, "schema", JSON_SCHEMA);
	return doc;
}

char *emit_format(struct json_object *obj)
{
	const char *s = json_object_to_json_string_ext(obj, JSON_C_TO_STRING_NOSLASHESCAPE);
	char *out = NULL;
	size_t size;
	FILE *f = must(open_memstream(&out, &size));

	/* json-c escapes only the controls below the blank. */
	for (must((void *)s); *s;) {
		uint32_t code;
		size_t plain = text_plain_span(s), len;

		fwrite(s, 1, plain, f);
		s += plain;
		len = *s ? text_decode(s, &code) : 0;
		if (len)
			fprintf(f, "\\u%04x", code);
		s += len ? len : !!*s;
	}
	fclose(f);
	return must(out);
}

void emit_print(struct json_object *obj)
{
	char *text = emit_format(obj);

	puts(text);
	free(text);
	json_object_put(obj);
}

struct json_object *emit_child(struct json_object *to, const char *key)
{
	return add(to, key, emit_new());
}

struct json_object *emit_list(struct json_object *to, const char *key)
{
	return add(to, key, must(json_object_new_array()));
}

void emit_null(struct json_object *to, const char *key)
{
	add(to, key, NULL);
}

void emit_text(struct json_object *to, const char *key, const char *text)
{
	size_t size;
	char *valid;

	if (!text) {
		emit_null(to, key);
		return;
	}
	size = TEXT_ESCAPED(strlen(text));
	valid = must(malloc(size));
	add(to, key, must(json_object_new_string(text_utf8(valid, size, text))));
	free(valid);
}

void emit_flag(struct json_object *to, const char *key, bool value)
{
	add(to, key, must(json_object_new_boolean(value)));
}

void emit_uint(struct json_object *to, const char *key, uint64_t value)
{
	add(to, key, must(json_object_new_uint64(value)));
}

void emit_uint_if(struct json_object *to, const char *key, bool known, uint64_t value)
{
	add(to, key, known ? must(json_object_new_uint64(value)) : NULL);
}

void emit_real(struct json_object *to, const char *key, double value)
{
	char text[32];

	snprintf(text, sizeof(text), "%.3f", value);
	add(to, key, must(json_object_new_double_s(value, text)));
}

void emit_node(struct json_object *to, const char *key, const struct mpnic_node *node)
{
	char text[MPNIC_NODE_STRLEN];

	emit_text(to, key, node ? mpnic_node_format(node, text) : NULL);
}

void emit_addr(struct json_object *to, const char *key, const struct mpnic_addr *addr)
{
	char text[MPNIC_ADDR_STRLEN];

	emit_text(to, key, addr->len ? mpnic_addr_format(addr, text) : NULL);
}

void emit_planes(struct json_object *to, const char *key, uint32_t mask)
{
	struct json_object *list = emit_list(to, key);

	for_each_plane(i, mask)
		emit_uint(list, NULL, i);
}
