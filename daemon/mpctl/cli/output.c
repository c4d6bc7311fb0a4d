// SPDX-License-Identifier: GPL-2.0
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#include "lib/util/text.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/output.h"

struct table_cell {
	char *text;
	unsigned int width;
	enum colour colour;
};

bool colour_wanted(void)
{
	const char *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");

	return !(no_colour && *no_colour) && term && strcmp(term, "dumb") != 0 &&
	       isatty(STDOUT_FILENO);
}

enum colour state_colour(enum mpnic_state state)
{
	if (state == MPNIC_STATE_UP)
		return COLOUR_GOOD;
	return state == MPNIC_STATE_DOWN || state == MPNIC_STATE_ISOLATED ? COLOUR_BAD :
									    COLOUR_WARN;
}

enum colour health_colour(enum health health)
{
	if (health == HEALTH_OK)
		return COLOUR_GOOD;
	return health == HEALTH_CRITICAL ? COLOUR_BAD : COLOUR_WARN;
}

static __printf(1, 0) char *format_escaped(const char *fmt, va_list ap)
{
	char *raw, *text;
	int len = vasprintf(&raw, fmt, ap);

	must(len < 0 ? NULL : raw);
	if (!raw[text_plain_span(raw)])
		return raw;
	text = must(malloc(TEXT_ESCAPED(len)));
	text_escape(text, TEXT_ESCAPED(len), raw);
	free(raw);
	return text;
}

static void put_coloured(enum colour colour, const char *text)
{
	static const char *const codes[] = {
		[COLOUR_GOOD] = "32",
		[COLOUR_WARN] = "33",
		[COLOUR_BAD] = "1;31",
		[COLOUR_BOLD] = "1",
	};
	static int wanted = -1;

	if (wanted < 0)
		wanted = colour_wanted();
	if (colour && wanted)
		printf("\033[%sm%s\033[0m", codes[colour], text);
	else
		fputs(text, stdout);
}

void put(enum colour colour, const char *fmt, ...)
{
	va_list ap;
	char *text;

	va_start(ap, fmt);
	text = format_escaped(fmt, ap);
	va_end(ap);
	put_coloured(colour, text);
	free(text);
}

void say(const char *fmt, ...)
{
	va_list ap;
	char *text;

	va_start(ap, fmt);
	text = format_escaped(fmt, ap);
	va_end(ap);
	puts(text);
	free(text);
}

void paragraph(const char *lead, const char *text)
{
	size_t indent = strlen(lead), room = SIZE_MAX;
	struct winsize window;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) && window.ws_col > indent + 20)
		room = window.ws_col - indent - 1;
	put(COLOUR_NONE, "%s", lead);
	while (strlen(text) > room) {
		const char *end = memrchr(text, ' ', room + 1);

		if (!end)
			break;
		say("%.*s", (int)(end - text), text);
		printf("%*s", (int)indent, "");
		text = end + 1;
	}
	say("%s", text);
}

static unsigned int text_width(const char *text)
{
	static bool have_locale;
	unsigned int width = 0;

	while (*text) {
		uint32_t code;

		text += text_decode(text, &code);
		/* Loading a locale is slow, and most output never needs one. */
		if (code > 0x7f && !have_locale)
			have_locale = setlocale(LC_CTYPE, "C.UTF-8");
		width += code > 0x7f ? abs(wcwidth((wchar_t)code)) : 1;
	}
	return width;
}

static void table_add(struct table *t, unsigned int column, enum colour colour, char *text)
{
	t->cells = grow(t->cells, t->count, sizeof(*t->cells));
	t->cells[t->count] = (struct table_cell){ text, text_width(text), colour };
	t->widths[column] = MAX(t->widths[column], t->cells[t->count].width);
	t->count++;
}

void table_start(struct table *t, const char *headings)
{
	*t = (struct table){};
	for (; *headings && t->columns < TABLE_COLUMNS; t->columns++) {
		size_t len;

		t->right[t->columns] = *headings == '>';
		headings += t->right[t->columns];
		len = strcspn(headings, " ");
		table_add(t, t->columns, COLOUR_BOLD, must(strndup(headings, len)));
		headings += len + strspn(headings + len, " ");
	}
}

void table_cell(struct table *t, enum colour ink, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	table_add(t, t->count % t->columns, ink, format_escaped(fmt, ap));
	va_end(ap);
}

void table_end(struct table *t)
{
	/* Blanks are owed until text follows, so that no line ends in them. */
	unsigned int owed = 0;

	for (size_t i = 0; i < t->count; i++) {
		const struct table_cell *cell = &t->cells[i];
		unsigned int column = i % t->columns, pad = t->widths[column] - cell->width;

		owed += t->right[column] ? pad : 0;
		if (cell->text[0]) {
			printf("%*s", (int)owed, "");
			put_coloured(cell->colour, cell->text);
			owed = 0;
		}
		owed += 2 + (t->right[column] ? 0 : pad);
		if (column == t->columns - 1) {
			putchar('\n');
			owed = 0;
		}
		free(cell->text);
	}
	free(t->cells);
}
