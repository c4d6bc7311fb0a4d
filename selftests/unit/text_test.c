// SPDX-License-Identifier: GPL-2.0
/* Text from others stays text, and misspelt names find their nearest. */
#include <stdlib.h>

#include "lib/util/nearest.h"
#include "lib/util/text.h"
#include "mpctl/cli/emit.h"
#include "tap.h"

static void escapes(const char *text, const char *want, const char *name)
{
	char got[128];

	check_str(text_escape(got, sizeof(got), text), want, name);
}

/* Any bytes: the escaped form is plain and stable, and the JSON form parses. */
static bool survives_noise(void)
{
	static const unsigned char alphabet[] =
		"a\"\\\n\x1b\x7f\x80\x9b\x9f\xa0\xa8\xae\xc0\xc2\xe2\xed\xf0\xf4\xff";

	srandom(1);
	for (int round = 0; round < 20000; round++) {
		char text[9] = {}, once[TEXT_ESCAPED(8)], twice[TEXT_ESCAPED(8)], *line;
		struct json_object *doc = json_new(), *back;
		bool ok;

		for (size_t i = 0; i < sizeof(text) - 1; i++)
			text[i] = (char)alphabet[random() % (sizeof(alphabet) - 1)];
		text_escape(once, sizeof(once), text);
		ok = !once[text_plain_span(once)] &&
		     !strcmp(text_escape(twice, sizeof(twice), once), once);
		json_add_text(doc, "text", text);
		line = emit_format(doc);
		back = json_tokener_parse(line);
		ok &= !line[text_plain_span(line)] &&
		      !strcmp(json_text(back, "text"), text_utf8(once, sizeof(once), text));
		json_object_put(doc);
		json_object_put(back);
		free(line);
		if (!ok)
			return false;
	}
	return true;
}

static void finds(const char *word, const char *want)
{
	static const char *const names[] = { "status", "set", "peers", "peer", "drain", "undrain" };
	struct nearest n = { .word = word };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		nearest_offer(&n, names[i]);
	check(!strcmp(n.best, want), "the nearest to '%s' is '%s'", word, want);
}

int main(void)
{
	char small[5];

	escapes("n\xc5\x93ud \xe6\x9c\xba", "n\xc5\x93ud \xe6\x9c\xba", "UTF-8 passes");
	escapes("\x1b[2J\r\n", "\\x1b[2J\\x0d\\x0a", "an escape sequence and line ends do not");
	escapes("\xc2\x9b", "\\xc2\\x9b", "nor does the one-character CSI");
	escapes("\xe2\x80\xae", "\\xe2\\x80\\xae", "nor a change of direction");
	escapes("\xc0\xaf\xed\xa0\x80\xe2\x82", "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82",
		"nor overlong, surrogate or cut sequences");
	check_str(text_escape(small, sizeof(small), "abc\xc3\xa9"), "abc",
		  "a full buffer ends between characters");
	check(survives_noise(), "random bytes stay plain text and valid JSON");
	finds("statsu", "status");
	finds("stat", "status");
	finds("DRAIN", "drain");
	finds("undrian", "undrain");
	return tap_done();
}
