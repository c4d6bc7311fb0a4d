// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/emit.h"

struct json_object *emit_document(void)
{
	struct json_object *doc = json_new();

	json_add_number(doc, "schema", JSON_SCHEMA);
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
