// SPDX-License-Identifier: GPL-2.0
#include <libsmartcols.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/util/text.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/output.h"

#define COLOUR_RESET	"\033[0m"

static const char *const colour_codes[] = {
	[COLOUR_GOOD] = "\033[32m",
	[COLOUR_WARN] = "\033[33m",
	[COLOUR_BAD] = "\033[1;31m",
	[COLOUR_BOLD] = "\033[1m",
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
	static int wanted = -1;

	if (wanted < 0)
		wanted = colour_wanted();
	if (colour && wanted)
		printf("%s%s" COLOUR_RESET, colour_codes[colour], text);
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

/* The library measures text by the locale. Loading one is slow, and ASCII needs none. */
static void prepare_locale(const char *text)
{
	static bool loaded;

	for (; *text && !loaded; text++) {
		if (*text & 0x80) {
			setlocale(LC_CTYPE, "C.UTF-8");
			loaded = true;
		}
	}
}

void table_start(struct table *t, const char *headings)
{
	char *words = must(strdup(headings)), *rest = words, *word;

	*t = (struct table){ .table = must(scols_new_table()) };
	scols_table_set_column_separator(t->table, "  ");
	/* Cells are escaped already, none is cut to fit, and no line ends in blanks. */
	scols_table_enable_noencoding(t->table, true);
	scols_table_set_termforce(t->table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_minout(t->table, true);
	scols_table_enable_colors(t->table, colour_wanted());
	while ((word = strtok_r(NULL, " ", &rest))) {
		bool right = *word == '>';
		int flags = right ? SCOLS_FL_RIGHT : 0;
		struct libscols_column *cl;

		cl = scols_table_new_column(t->table, word + right, 0, flags);
		scols_cell_set_color(scols_column_get_header(must(cl)), colour_codes[COLOUR_BOLD]);
	}
	free(words);
}

void table_cell(struct table *t, enum colour ink, const char *fmt, ...)
{
	size_t column = t->cells++ % scols_table_get_ncols(t->table);
	struct libscols_cell *cell;
	va_list ap;
	char *text;

	va_start(ap, fmt);
	text = format_escaped(fmt, ap);
	va_end(ap);
	prepare_locale(text);
	if (!column)
		t->line = must(scols_table_new_line(t->table, NULL));
	cell = scols_line_get_cell(t->line, column);
	if (!text[0]) {
		free(text);
		return;
	}
	scols_cell_refer_data(cell, text);
	if (ink && scols_table_colors_wanted(t->table))
		scols_cell_set_color(cell, colour_codes[ink]);
}

void table_end(struct table *t)
{
	scols_print_table(t->table);
	scols_unref_table(t->table);
}
