// SPDX-License-Identifier: GPL-2.0
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"
#include "mpctl/cabling/csv.h"
#include "mpctl/cli/cli.h"

#define BOM		"\xef\xbb\xbf"
#define FORMULA_STARTS	"=+-@'"

static char *convert(char *bytes, size_t len, const char *from)
{
	size_t room = 3 * len;
	char *text = must(calloc(1, room + 1)), *in = bytes, *out = text;
	iconv_t cd = iconv_open("UTF-8", from);
	bool ok = cd != (iconv_t)-1 && iconv(cd, &in, &len, &out, &room) != (size_t)-1;

	if (cd != (iconv_t)-1)
		iconv_close(cd);
	free(bytes);
	if (ok && strlen(text) == (size_t)(out - text))
		return text;
	free(text);
	return NULL;
}

static bool is_utf8(const char *text)
{
	uint32_t code;
	size_t len;

	while (*text && (len = text_decode(text, &code)))
		text += len;
	return !*text;
}

char *csv_decode(char *bytes, size_t len)
{
	char *text = bytes;

	if (len >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || (bytes[0] && !bytes[1]))) {
		text = convert(bytes, len, "UTF-16LE");
	} else if (len >= 2 && (!memcmp(bytes, "\xfe\xff", 2) || (!bytes[0] && bytes[1]))) {
		text = convert(bytes, len, "UTF-16BE");
	} else if (strlen(bytes) != len) {
		free(bytes);
		return NULL;
	} else if (!is_utf8(bytes)) {
		text = convert(bytes, len, "WINDOWS-1252");
	}
	if (text && !strncmp(text, BOM, strlen(BOM)))
		memmove(text, text + strlen(BOM), strlen(text) - strlen(BOM) + 1);
	return text;
}

/* The length of the blank at s: no-break and zero-width spaces come with pasted text. */
static size_t blank(const char *s, char separator)
{
	static const char *const wide[] = { "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x8b", BOM };

	if ((unsigned char)*s < 0x80)
		return *s != separator && (*s == ' ' || *s == '\t');
	for (size_t i = 0; i < ARRAY_SIZE(wide); i++) {
		if (!strncmp(s, wide[i], strlen(wide[i])))
			return strlen(wide[i]);
	}
	return 0;
}

static const char *skip_blanks(const char *s, char separator)
{
	while (blank(s, separator))
		s += blank(s, separator);
	return s;
}

static void tidy(char *cell)
{
	const char *start = skip_blanks(cell, '\0'), *end;

	for (end = start; *skip_blanks(end, '\0');)
		end = skip_blanks(end, '\0') + 1;
	if (start[0] == '\'' && start[1] && strchr(FORMULA_STARTS, start[1]))
		start++;
	memmove(cell, start, end - start);
	cell[end - start] = '\0';
}

static bool ends_cell(const struct csv *csv, char c)
{
	return !c || c == csv->separator || c == '\n' || c == '\r';
}

/* Returns whether the cell had to be cut. */
static bool read_cell(struct csv *csv, char *cell)
{
	const char *s = skip_blanks(csv->at, csv->separator);
	bool quoted = *s == '"';
	size_t len = 0;

	for (s += quoted; quoted ? *s != '\0' : !ends_cell(csv, *s); s++) {
		if (quoted && *s == '"' && *++s != '"') {
			quoted = false;
			s = skip_blanks(s, csv->separator);
			if (ends_cell(csv, *s))
				break;
			csv->error = "text follows a closing quote";
		}
		csv->next_line += *s == '\n' || (*s == '\r' && s[1] != '\n');
		if (len++ < CSV_CELL_MAX)
			cell[len - 1] = *s;
	}
	if (quoted)
		csv->error = "a quote is never closed";
	cell[len < CSV_CELL_MAX ? len : CSV_CELL_MAX] = '\0';
	tidy(cell);
	csv->at = s;
	return len > CSV_CELL_MAX;
}

bool csv_next(struct csv *csv)
{
	char spare[CSV_CELL_MAX + 1];

	if (!*csv->at)
		return false;
	while (csv->count) {
		csv->cells[--csv->count][0] = '\0';
		csv->cut[csv->count] = false;
	}
	csv->line = csv->next_line++;
	csv->error = NULL;
	for (;; csv->at++) {
		if (csv->count < CSV_CELLS) {
			csv->cut[csv->count] = read_cell(csv, csv->cells[csv->count]);
			csv->count++;
		} else {
			read_cell(csv, spare);
		}
		if (*csv->at != csv->separator)
			break;
	}
	csv->at += *csv->at == '\r';
	csv->at += *csv->at == '\n';
	return true;
}

void csv_put(FILE *out, const char *text, bool last)
{
	char safe[CSV_CELL_MAX];
	const char *s = skip_blanks(text_escape(safe, sizeof(safe), text), '\0');
	bool formula = *s && strchr(FORMULA_STARTS, *s);
	bool quoted = formula || *s == '#' || strpbrk(s, ",;|\"");

	fputs(formula ? "\"'" : quoted ? "\"" : "", out);
	for (; *s; s++) {
		if (*s == '"')
			fputc('"', out);
		fputc(*s, out);
	}
	fprintf(out, "%s%c", quoted ? "\"" : "", last ? '\n' : ',');
}
