// SPDX-License-Identifier: GPL-2.0
/*
 * Lines are first sorted by the host that they came from, since pdsh mixes
 * them; each host's text is then searched for JSON.
 */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/host.h"
#include "mpctl/fleet/collected.h"

#define HOST_CHARS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define HOST_MAX	255
#define NESTING_MAX	16

struct stream {
	char *host;		/* NULL for lines without a label */
	char *text;
	size_t len;
	size_t room;
};

struct streams {
	struct stream **all;	/* in the order of the input */
	size_t count;
	void *tree;
};

struct search {
	const struct collector *c;
	const char *source;
	unsigned int results;
};

static int by_host(const void *a, const void *b)
{
	return strcmp(((const struct stream *)a)->host, ((const struct stream *)b)->host);
}

static struct stream *stream_of(struct streams *s, const char *host, size_t len)
{
	struct stream key = { .host = must(strndup(host, len)) }, *new;
	struct stream **found = tfind(&key, &s->tree, by_host);

	if (found) {
		free(key.host);
		return *found;
	}
	new = must(malloc(sizeof(*new)));
	*new = key;
	s->all = grow(s->all, s->count, sizeof(struct stream *));
	s->all[s->count++] = new;
	must(tsearch(new, &s->tree, by_host));
	return new;
}

static void append(struct stream *s, const char *line, size_t len)
{
	if (!s->text || s->len + len + 2 > s->room) {
		s->room = 2 * s->len + len + 2;
		s->text = must(realloc(s->text, s->room));
	}
	memcpy(s->text + s->len, line, len);
	s->len += len;
	memcpy(s->text + s->len++, "\n", 2);
}

static bool starts(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Gives a line to its host, and returns who owns the unlabelled lines that follow. */
static struct stream *sort_line(struct streams *s, struct stream *owner, const char *line,
				const char *end)
{
	const char *blank = memchr(line, ' ', end - line);
	size_t len;

	/* "pdsh@login: h3: ssh exited with exit code 255" */
	if ((starts(line, "pdsh@") || starts(line, "clush: ")) && blank)
		line = blank + 1;
	len = strspn(line, HOST_CHARS);
	if (len && len <= HOST_MAX && starts(line + len, " | ")) {
		owner = stream_of(s, line, len);
		append(owner, line + len + 3, end - line - len - 3);
	} else if (len && len <= HOST_MAX && starts(line + len, ": ") && !owner->host &&
		   !starts(line, "mpctl: ")) {
		append(stream_of(s, line, len), line + len + 2, end - line - len - 2);
		/* The blank line keeps the numbers of the others. */
		append(owner, "", 0);
	} else {
		append(owner, line, end - line);
	}
	return owner;
}

static void fail(struct search *s, const char *host, const char *cause)
{
	s->results++;
	s->c->failure(host ?: s->source, cause, s->c->arg);
}

static void search_value(struct search *s, const char *host, struct json_object *value, int depth);

/* Ansible's result of a command holds the status as text. */
static void search_result(struct search *s, const char *host, struct json_object *result, int depth)
{
	struct json_object *inner = json_tokener_parse(json_text(result, "stdout"));
	unsigned int before = s->results;
	const char *cause = json_text(result, "stderr");

	search_value(s, host, inner, depth + 1);
	json_object_put(inner);
	if (s->results == before)
		fail(s, host, cause[0] ? cause : json_text(result, "msg"));
}

static void search_members(struct search *s, const char *host, struct json_object *obj, int depth)
{
	struct json_object *hosts = json_member(obj, "hosts", json_type_object);

	json_object_object_foreach(hosts ?: obj, key, member)
		search_value(s, hosts ? key : host, member, depth + 1);
}

static void search_value(struct search *s, const char *host, struct json_object *value, int depth)
{
	if (depth > NESTING_MAX)
		return;
	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++)
			search_value(s, host, json_object_array_get_idx(value, i), depth + 1);
	} else if (json_number(value, "schema") > JSON_SCHEMA) {
		fail(s, host, "its status is from a newer mpctl than this one");
	} else if (json_number(value, "schema") && json_text(value, "error")[0]) {
		fail(s, host, json_text(value, "error"));
	} else if (json_number(value, "schema") && json_member(value, "host", json_type_string) &&
		   json_member(value, "devices", json_type_array)) {
		s->results++;
		s->c->status(host, value, s->c->arg);
	} else if (json_member(value, "stdout", json_type_string) || json_text(value, "msg")[0]) {
		search_result(s, host, value, depth);
	} else if (json_object_is_type(value, json_type_object)) {
		search_members(s, host, value, depth);
	}
}

static unsigned int count_lines(const char *from, const char *to)
{
	unsigned int lines = 0;

	while ((from = memchr(from, '\n', to - from))) {
		from++;
		lines++;
	}
	return lines;
}

/* The line that says most about a host that gave no status. */
static void fail_with_line(struct search *s, const struct stream *stream)
{
	const char *text = stream->text, *after_rc = strstr(text, ">>\n");
	char cause[200];

	if (after_rc)
		text = after_rc + 3;
	text += strspn(text, " \t\r\n");
	snprintf(cause, sizeof(cause), "%.*s", (int)strcspn(text, "\r\n"), text);
	fail(s, stream->host, cause);
}

static void search_stream(const char *path, const struct stream *stream, struct search *s)
{
	const char *at = stream->text, *end = at + stream->len, *counted = at;
	struct json_tokener *tokener = must(json_tokener_new());
	unsigned int before = s->results, line = 1;
	char source[512];

	s->source = source;
	while ((at = strchr(at, '{'))) {
		struct json_object *value;

		line += count_lines(counted, at);
		counted = at;
		snprintf(source, sizeof(source), "%s:%u", path, line);
		json_tokener_reset(tokener);
		value = json_tokener_parse_ex(tokener, at, (int)(end - at));
		if (value) {
			search_value(s, stream->host, value, 0);
			json_object_put(value);
			at += json_tokener_get_parse_end(tokener);
			continue;
		}
		fail(s, stream->host, "its status is cut short, or is not JSON");
		at = strstr(at, "\n{") ?: end;
	}
	json_tokener_free(tokener);
	s->source = path;
	if (stream->host && s->results == before)
		fail_with_line(s, stream);
}

void collected_parse(const char *path, const char *text, const struct collector *c)
{
	struct stream plain = {}, *owner = &plain;
	struct search search = { .c = c, .source = path };
	struct streams streams = {};

	while (*text) {
		const char *end = strchrnul(text, '\n');

		owner = sort_line(&streams, owner, text, end);
		text = *end ? end + 1 : end;
	}
	if (plain.text)
		search_stream(path, &plain, &search);
	for (size_t i = 0; i < streams.count; i++) {
		search_stream(path, streams.all[i], &search);
		free(streams.all[i]->host);
		free(streams.all[i]->text);
	}
	if (!search.results)
		fail(&search, NULL, "it holds no output of 'mpctl status -j'");
	tdestroy(streams.tree, free);
	free(streams.all);
	free(plain.text);
}

void collected_read(const char *path, const struct collector *c)
{
	size_t len;
	char *text = host_read_file(path, COLLECTED_MAX_BYTES, &len);

	if (!text && errno == EFBIG)
		die(EXIT_USAGE, "%s: a file of status may have at most %d MiB", path,
		    COLLECTED_MAX_BYTES >> 20);
	if (!text)
		die(EXIT_USAGE, "%s: %s", path, strerror(errno));
	if (strlen(text) < len) {
		char *wide = text;

		text = text_convert(wide, len, "UTF-16");
		free(wide);
	}
	collected_parse(path, text ? text_tidy(text) : "", c);
	free(text);
}
