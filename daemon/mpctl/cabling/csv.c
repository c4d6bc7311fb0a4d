// SPDX-License-Identifier: GPL-2.0
#include <csv.h>
#include <string.h>
#include <sys/param.h>

#include "lib/util/text.h"
#include "mpctl/cabling/csv.h"
#include "mpctl/cli/cli.h"

#define FORMULA_STARTS	"=+-@'"
#define BLANKS		" \t"
/* libcsv grows its buffer by this much, and an open quote may hold the whole file. */
#define BUFFER_STEP	65536

static void add_cell(void *bytes, size_t len, void *arg)
{
	struct csv *csv = arg;
	const char *s = (char *)bytes + strspn(bytes, BLANKS);

	if (csv->count == CSV_CELLS)
		return;
	if (s[0] == '\'' && s[1] && strchr(FORMULA_STARTS, s[1]))
		s++;
	for (len = strlen(s); len && strchr(BLANKS, s[len - 1]);)
		len--;
	csv->cut[csv->count] = len > CSV_CELL_MAX;
	str_copy(csv->cells[csv->count++], s, MIN(len, CSV_CELL_MAX) + 1);
}

static void end_row(int terminator, void *csv)
{
	((struct csv *)csv)->ended = true;
}

/*
 * Unless it is strict, libcsv lets text after a closing quote swallow the rows
 * that follow. If it is, it refuses the harmless quote in 19" rack.
 */
static void feed(struct csv *csv, struct csv_parser *parser, const char *s, size_t len)
{
	for (size_t at = 0; at < len && !csv->error; at++) {
		csv_set_opts(parser, CSV_APPEND_NULL | CSV_REPALL_NL | CSV_STRICT);
		at += csv_parse(parser, s + at, len - at, add_cell, end_row, csv);
		must(csv_error(parser) == CSV_ENOMEM ? NULL : parser);
		csv_set_opts(parser, CSV_APPEND_NULL);
		if (at < len && parser->quoted)
			csv->error = "text follows a closing quote";
		else if (at < len)
			csv_parse(parser, s + at, 1, NULL, NULL, NULL);
	}
}

bool csv_next(struct csv *csv)
{
	struct csv_parser parser;

	if (!*csv->at)
		return false;
	while (csv->count) {
		csv->cells[--csv->count][0] = '\0';
		csv->cut[csv->count] = false;
	}
	csv->line = csv->next_line;
	csv->error = NULL;
	csv->ended = false;
	csv_init(&parser, 0);
	csv_set_delim(&parser, csv->separator);
	csv_set_blk_size(&parser, BUFFER_STEP);
	/* A line at a time, since libcsv does not count them. */
	for (; *csv->at && !csv->ended && !csv->error; csv->next_line++) {
		size_t len = strcspn(csv->at, "\r\n");

		feed(csv, &parser, csv->at, len);
		feed(csv, &parser, "\n", 1);
		csv->at += len + (csv->at[len] == '\r');
		csv->at += *csv->at == '\n';
	}
	if (!csv->ended && !csv->error)
		csv->error = "a quote is never closed";
	csv_free(&parser);
	return true;
}

void csv_put(FILE *out, const char *text, bool last)
{
	char safe[1 + CSV_CELL_MAX];
	char *s = text_escape(safe + 1, sizeof(safe) - 1, text);

	s += strspn(text_tidy(s), BLANKS);
	if (*s && strchr(FORMULA_STARTS, *s))
		*--s = '\'';
	if (*s == '\'' || *s == '#' || strpbrk(s, ",;|\""))
		csv_fwrite(out, s, strlen(s));
	else
		fputs(s, out);
	fputc(last ? '\n' : ',', out);
}
