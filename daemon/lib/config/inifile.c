// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/config/inifile.h"
#include "lib/util/text.h"

#define FILE_MAX	(1 << 20)
#define BLANKS		" \t"
#define QUOTES		"\"'"

struct reader {
	const char *path;
	char *next;		/* the text that is left */
	unsigned int line;
	char where[CONFIG_WHERE_MAX];
};

static char *trim(char *text)
{
	size_t len = strlen(text);

	while (len && strchr(BLANKS, text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, BLANKS);
}

/* Cuts off a comment. False if a quote is left open. */
static bool strip_comment(char *line)
{
	char quote = 0;

	for (char *c = line; *c; c++) {
		if (quote) {
			quote = *c == quote ? 0 : quote;
		} else if (strchr(QUOTES, *c)) {
			quote = *c;
		} else if (strchr("#;", *c) && (c == line || strchr(BLANKS, c[-1]))) {
			*c = '\0';
			break;
		}
	}
	return !quote;
}

static char *cut_line(struct reader *r)
{
	r->line++;
	return trim(text_cut_line(&r->next));
}

/* A backslash at the end joins the next line, in place. Comments may lie between. */
static char *join_lines(struct reader *r)
{
	char *line = cut_line(r), *more;
	size_t len;

	snprintf(r->where, sizeof(r->where), "%s:%u", r->path, r->line);
	for (;;) {
		bool closed = strip_comment(line);

		len = strlen(trim(line));
		if (!len || line[len - 1] != '\\')
			return closed ? line : NULL;
		line[len - 1] = ' ';
		if (!*r->next)
			continue;
		do
			more = cut_line(r);
		while (*r->next && (*more == '#' || *more == ';'));
		memmove(line + len, more, strlen(more) + 1);
	}
}

static bool parse(struct reader *r, ini_entry_fn fn, void *arg, struct config_error *error)
{
	struct ini_entry entry = { .where = r->where, .section = "" };

	while (*r->next) {
		char *line = join_lines(r), *end;

		if (!line)
			return config_fail(error, r->where, "a quote is not closed");
		if (*line == '[') {
			end = strchr(line, ']');
			if (!end || end[1])
				return config_fail(error, r->where,
						   "expected [Section], alone on its line");
			*end = '\0';
			entry.section = line + 1;
		} else if (*line) {
			end = line + strcspn(line, "=:");
			if (*end != '=')
				return config_fail(error, r->where, "expected Key=value");
			*end = '\0';
			entry.key = trim(line);
			entry.value = trim(end + 1);
			if (!fn(&entry, arg, error))
				return false;
		}
	}
	return true;
}

static const char *read_text(int fd, char **text)
{
	struct stat st;
	ssize_t len;

	if (fd < 0 || fstat(fd, &st))
		return strerror(errno);
	if (!S_ISREG(st.st_mode))
		return "not a regular file";
	if (st.st_size > FILE_MAX)
		return "larger than 1 MiB";
	*text = calloc(1, st.st_size + 1);
	len = *text ? read(fd, *text, st.st_size) : -1;
	if (len < 0)
		return strerror(errno);
	if (strlen(*text) != (size_t)len)
		return "holds NUL bytes; if it is UTF-16, save it as UTF-8";
	return NULL;
}

bool ini_read(const char *path, ini_entry_fn fn, void *arg, struct config_error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct reader r = { .path = path };
	char *text = NULL;
	const char *cause = read_text(fd, &text);
	bool ok;

	if (fd >= 0)
		close(fd);
	if (cause || !text) {
		ok = config_fail(error, path, "%s", cause);
	} else {
		r.next = text_tidy(text);
		ok = parse(&r, fn, arg, error);
	}
	free(text);
	return ok;
}

char *ini_next_word(char **list)
{
	char *word = *list + strspn(*list, BLANKS QUOTES ","), *end;
	bool braced = false;

	if (!*word)
		return NULL;
	for (end = word; *end && !strchr(BLANKS QUOTES, *end) && (braced || *end != ','); end++)
		braced = *end == '{' || (braced && *end != '}');
	*list = end + (*end != '\0');
	*end = '\0';
	return word;
}

char *ini_unquote(char *value)
{
	size_t len = strlen(value);

	if (len < 2 || !strchr(QUOTES, *value) || value[len - 1] != *value)
		return value;
	value[len - 1] = '\0';
	return trim(value + 1);
}

void ini_print_quoted(const char *value, FILE *out)
{
	char text[PATH_MAX + 2];

	/* Nothing can be escaped, so a value that fits neither quote was read without any. */
	for (const char *q = QUOTES; *q && strpbrk(value, BLANKS QUOTES "\\"); q++) {
		size_t len = snprintf(text, sizeof(text), "%c%s%c", *q, value, *q);

		if (strip_comment(text) && strlen(text) == len) {
			fputs(text, out);
			return;
		}
	}
	fputs(value, out);
}

bool ini_same_name(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, BLANKS "-_");
		b += strspn(b, BLANKS "-_");
		if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return !*a && !*b;
	}
}
