// SPDX-License-Identifier: GPL-2.0
/* Lines are sorted by their labels as they come, since pdsh and srun mix the hosts' output. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/health/status.h"
#include "lib/util/text.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/emit.h"
#include "mpctl/fleet/arena.h"
#include "mpctl/fleet/collected.h"
#include "mpctl/fleet/hostlist.h"
#include "mpctl/fleet/label.h"
#include "mpctl/fleet/sieve.h"

#define FILE_MAX	(4ULL << 30)
/* Of what must be in memory at once: unfinished objects, or a file in UTF-16. */
#define HELD_MAX	(256 << 20)
#define NAMES_MAX	(4 * HOSTLIST_MAX)
#define BLOCK		65536
#define NESTING_MAX	16
#define CAUSE_MAX	200
#define STATUS_START	"{\"schema\""
#define CUT_SHORT	"its status is cut short, or is not JSON"

/* A label, or another name of a host. */
struct source {
	char *name;		/* NULL for lines without a label */
	char *said;		/* its first line, or the one that looks like a failure */
	bool is_host, is_rank;
	bool like_host;		/* by its name, which may be a program's such as mlx5_core */
	bool accounted;		/* for, by a status or a failure */
	unsigned int line;	/* where its unfinished object began */
	struct sieve sieve;
};

struct reader {
	const struct collector *c;
	struct sieve_keys unread;
	struct json_tokener *tokener;
	struct source **sources;	/* in the order of the input */
	size_t count;
	struct lh_table *by_name;
	struct obstack arena;
	size_t results, held;
	bool tasks_named;		/* srun has said on which hosts tasks failed */

	const char *path;
	unsigned int line;
	bool saw_host;
	struct source plain;
	struct source *owner;		/* of lines without a label */
	struct source *unfinished;	/* gets the rest of a long line, unless it is noise */
	bool mid_line, after_rule;
	struct label heading;		/* if its second rule is due */
};

/* FNV-1a, whatever the case. */
static unsigned long hash_name(const void *name)
{
	uint32_t hash = 2166136261U;

	for (const unsigned char *c = name; *c; c++)
		hash = (hash ^ tolower(*c)) * 16777619U;
	return hash;
}

static int same_name(const void *a, const void *b)
{
	return !strcasecmp(a, b);
}

static struct source *find_source(const struct reader *r, const char *name)
{
	void *found;

	return lh_table_lookup_ex(r->by_name, name, &found) ? found : NULL;
}

static struct source *source_of(struct reader *r, const char *name)
{
	struct source *s = find_source(r, name);

	if (s)
		return s;
	if (r->count == NAMES_MAX)
		die(EXIT_USAGE, "%s: the input may name at most %d hosts", r->path, HOSTLIST_MAX);
	s = arena_alloc(&r->arena, sizeof(*s));
	s->name = arena_text(&r->arena, name, strlen(name));
	r->sources = grow(r->sources, r->count, sizeof(struct source *));
	r->sources[r->count++] = s;
	must(lh_table_insert(r->by_name, s->name, s) ? NULL : s);
	return s;
}

/* "gpu1" for "gpu1.example", and "gpu1." for "gpu1", which stands for any domain. */
static const char *other_form(const char *name, char buf[HOSTLIST_NAME_MAX + 2])
{
	snprintf(buf, HOSTLIST_NAME_MAX + 2, "%.*s%s", (int)strcspn(name, "."), name,
		 strchr(name, '.') ? "" : ".");
	return buf;
}

static void account_for(struct reader *r, const char *name)
{
	char any_domain[HOSTLIST_NAME_MAX + 2];

	source_of(r, name)->accounted = true;
	if (!strchr(name, '.'))
		return;
	snprintf(any_domain, sizeof(any_domain), "%.*s.", (int)strcspn(name, "."), name);
	source_of(r, any_domain)->accounted = true;
}

static bool is_accounted_for(const struct reader *r, const char *name)
{
	char buf[HOSTLIST_NAME_MAX + 2];
	const struct source *s = find_source(r, name);

	if (!s || !s->accounted)
		s = find_source(r, other_form(name, buf));
	return s && s->accounted;
}

static void count_result(struct reader *r)
{
	if (++r->results > HOSTLIST_MAX)
		die(EXIT_USAGE, "%s: the input may hold at most %d hosts", r->path, HOSTLIST_MAX);
}

struct blame {
	struct reader *reader;
	const char *cause;
};

static void fail_host(const char *name, void *arg)
{
	const struct blame *b = arg;

	count_result(b->reader);
	account_for(b->reader, name);
	b->reader->c->failure(name, b->cause[0] ? b->cause : "it printed nothing",
			      b->reader->c->arg);
}

static void fail_if_absent(const char *name, void *arg)
{
	if (!is_accounted_for(((struct blame *)arg)->reader, name))
		fail_host(name, arg);
}

/* Without a label from within the object, it is the source's failure. */
static void fail(struct reader *r, struct source *s, const char *label, const char *cause)
{
	struct blame blame = { r, cause };
	char place[512];

	snprintf(place, sizeof(place), "%s:%u", r->path, s->line);
	s->accounted = true;
	if (label && !hostlist_check(label))
		hostlist_each(label, fail_host, &blame);
	else
		fail_host(label ?: s->name ?: place, &blame);
}

static bool is_anonymous(const char *name)
{
	return !name[0] || !strncmp(name, "localhost", strlen("localhost")) ||
	       !strcmp(name, "(none)");
}

const char *collected_name(const char *label, struct json_object *doc, struct json_object *device)
{
	const char *name = json_text(device, "name"), *host = json_text(doc, "host");

	if (!is_anonymous(name))
		return name;
	return is_anonymous(host) ? label ?: "localhost" : host;
}

static void take_status(struct reader *r, struct source *s, const char *label,
			struct json_object *doc)
{
	const char *host = json_text(doc, "host");
	struct json_object *device;

	count_result(r);
	s->accounted = true;
	account_for(r, host);
	if (label && strcmp(label, host))
		account_for(r, label);
	for (size_t i = 0; (device = json_element(doc, "devices", i)); i++)
		if (strcmp(json_text(device, "name"), host))
			account_for(r, json_text(device, "name"));
	r->c->status(label, doc, r->c->arg);
}

static void search_value(struct reader *r, struct source *s, const char *label,
			 struct json_object *value, int depth);

/* Ansible's result of a command holds the status as text. */
static void search_result(struct reader *r, struct source *s, const char *label,
			  struct json_object *result, int depth)
{
	struct json_object *inner = json_tokener_parse(json_text(result, "stdout"));
	const char *cause = json_text(result, "stderr");
	size_t before = r->results;

	search_value(r, s, label, inner, depth + 1);
	json_object_put(inner);
	if (r->results == before)
		fail(r, s, label, cause[0] ? cause : json_text(result, "msg"));
}

static void search_value(struct reader *r, struct source *s, const char *label,
			 struct json_object *value, int depth)
{
	int64_t schema = json_number(value, "schema");

	if (depth > NESTING_MAX)
		return;
	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++)
			search_value(r, s, label, json_object_array_get_idx(value, i), depth + 1);
	} else if (schema > JSON_SCHEMA) {
		fail(r, s, label, "its status is from a newer mpctl than this one");
	} else if (schema && json_text(value, "error")[0]) {
		fail(r, s, label, json_text(value, "error"));
	} else if (schema && json_member(value, "host", json_type_string) &&
		   json_member(value, "devices", json_type_array)) {
		take_status(r, s, label, value);
	} else if (json_member(value, "schema", json_type_string) ||
		   json_member(value, "schema", json_type_double)) {
		fail(r, s, label, "its whole numbers have been turned into text or fractions");
	} else if (json_member(value, "stdout", json_type_string) || json_text(value, "msg")[0]) {
		search_result(r, s, label, value, depth);
	} else if (json_object_is_type(value, json_type_object)) {
		struct json_object *hosts = json_member(value, "hosts", json_type_object);

		json_object_object_foreach(hosts ?: value, key, member)
			search_value(r, s, hosts ? key : label, member, depth + 1);
	}
}

/* Whether or not the object is whole. */
static void end_object(struct reader *r, struct source *s)
{
	const char *label = s->is_rank ? NULL : s->name;
	struct json_object *value;

	json_tokener_reset(r->tokener);
	value = json_tokener_parse_ex(r->tokener, s->sieve.text, (int)s->sieve.len);
	if (value)
		search_value(r, s, label, value, 0);
	else if (s->sieve.len == 1 || s->sieve.text[1] == '"')
		fail(r, s, label, CUT_SHORT);
	json_object_put(value);
	r->held -= s->sieve.len;
	sieve_clear(&s->sieve);
}

/* Steps over the commas and brackets of an array, and over braces in a banner. */
static const char *find_object(const char *at, const char *end)
{
	for (; (at = memchr(at, '{', end - at)); at++) {
		const char *next = at + 1 + strspn(at + 1, " \t\r");

		if (next >= end || *next == '"')
			return at;
	}
	return NULL;
}

/* Lines are joined without a break, since srun cuts long ones anywhere. */
static void feed(struct reader *r, struct source *s, const char *at, const char *end)
{
	while (at) {
		if (!s->sieve.text) {
			at = find_object(at, end);
			if (!at)
				return;
			s->line = r->line;
		}
		r->held -= s->sieve.len;
		at = sieve_feed(&s->sieve, &r->unread, at, end);
		r->held += s->sieve.len;
		if (r->held > HELD_MAX)
			die(EXIT_USAGE, "%s:%u: a JSON object may have at most %d MiB", r->path,
			    s->line, HELD_MAX >> 20);
		if (at)
			end_object(r, s);
	}
}

/* A status that was cut short must not take the next with it, nor may a banner's brace. */
static void resynchronise(struct reader *r, struct source *s, const char *text)
{
	size_t len = strlen(STATUS_START);

	if (!s->sieve.text)
		return;
	if (s->sieve.len == 1 && !strchr("\"", text[strspn(text, " \t")])) {
		r->held--;
		sieve_clear(&s->sieve);
	} else if ((!strncmp(text, STATUS_START, len) || !strcmp(text, "{")) &&
		   (s->sieve.quoted || !strncmp(s->sieve.text, STATUS_START, len))) {
		end_object(r, s);
	}
}

/* Keeps the line that says most about a source, in case it gives no status. */
static void remember(struct source *s, const char *text)
{
	size_t len = strlen(text);

	if (!s->name || s->accounted || s->sieve.text || !len || text[0] == '{')
		return;
	/* Ansible's "FAILED | rc=127 >>" says less than the next line. */
	if (s->said && !label_is_host("host", text) && !strstr(s->said, " >>"))
		return;
	if (s->said && label_is_host("host", s->said))
		return;
	free(s->said);
	s->said = must(strndup(text, CAUSE_MAX));
	s->like_host |= label_is_host(s->name, text);
	s->is_host |= s->like_host && label_is_host("host", text);
}

static bool take_heading(struct reader *r, const char *line)
{
	bool rule = label_is_rule(line), closes = rule && r->heading.kind;

	if (closes) {
		r->owner = source_of(r, r->heading.name);
		r->owner->is_host |= label_is_host(r->heading.name, "");
	}
	if (!r->after_rule || rule || !label_parse_heading(&r->heading, line))
		r->heading.kind = LABEL_NONE;
	r->after_rule = rule && !closes;
	return rule || r->heading.kind;
}

/* Returns whose line it is, or NULL if nobody's, and steps over its label. */
static struct source *sort_line(struct reader *r, const char **line)
{
	struct source *s = r->owner;
	struct label l;

	if (take_heading(r, *line))
		return NULL;
	label_parse(&l, *line);
	if (l.kind == LABEL_NOISE)
		return NULL;
	/* Under a heading, "bash: ..." is what that host said. */
	if (l.kind == LABEL_NONE ||
	    (l.kind == LABEL_WORD && s->name && l.text[0] != '{' &&
	     !label_is_host(l.name, l.text) && !find_source(r, l.name)))
		return s;
	r->tasks_named |= l.kind == LABEL_VERDICT && !strncmp(*line, "srun", strlen("srun"));
	s = source_of(r, l.name);
	s->is_rank = l.kind == LABEL_RANK;
	s->is_host |= l.kind == LABEL_VERDICT || l.kind == LABEL_HEADING;
	*line = l.text;
	if (l.kind == LABEL_HEADING)
		r->owner = s;
	if (l.kind != LABEL_VERDICT)
		return s;
	remember(s, l.text);
	r->saw_host = true;
	return NULL;
}

/* A line or, if it is longer than a block, a piece of one. */
static void take_piece(struct reader *r, char *start, char *end, bool ends_line)
{
	const char *text = start;
	struct source *s;

	while (end > start && end[-1] == '\r')
		end--;
	*end = '\0';
	if (!r->mid_line) {
		r->line++;
		if (!strncmp(text, "\xef\xbb\xbf", 3))
			text += 3;
		r->unfinished = sort_line(r, &text);
	}
	s = r->unfinished;
	if (s && !r->mid_line) {
		resynchronise(r, s, text);
		remember(s, text);
		r->saw_host |= s->is_host || s->like_host || s->is_rank ||
			       (s->name && s->accounted);
	}
	if (s)
		feed(r, s, text, end);
	r->mid_line = !ends_line;
}

/* Returns how many bytes are left over, which it has moved to the front. */
static size_t take_block(struct reader *r, char *block, size_t len, bool last)
{
	char *at = block, *end = block + len, *eol;

	for (; (eol = memchr(at, '\n', end - at)); at = eol + 1)
		take_piece(r, at, eol, true);
	if (last || at == block) {
		take_piece(r, at, end, last);
		return 0;
	}
	memmove(block, at, end - at);
	return end - at;
}

/* Text that starts with NULs is UTF-16, as PowerShell saves it. It is converted as a whole. */
static void take_wide(struct reader *r, FILE *f, const char *start, size_t len)
{
	char *bytes = must(malloc(HELD_MAX + 1)), *text;

	memcpy(bytes, start, len);
	len += fread(bytes + len, 1, HELD_MAX + 1 - len, f);
	if (len > HELD_MAX)
		die(EXIT_USAGE, "%s: a file that is not in UTF-8 may have at most %d MiB", r->path,
		    HELD_MAX >> 20);
	text = text_convert(bytes, len, "UTF-16");
	free(bytes);
	if (text)
		take_block(r, text, strlen(text), true);
	free(text);
}

static void take_stream(struct reader *r, FILE *f)
{
	static char block[BLOCK + 1];
	size_t len = fread(block, 1, BLOCK, f);
	struct stat st = {};
	uint64_t total = len;

	fstat(fileno(f), &st);
	if ((uint64_t)st.st_size <= FILE_MAX && memchr(block, '\0', MIN(len, 4)))
		return take_wide(r, f, block, len);
	for (;;) {
		bool last = len < BLOCK;
		size_t kept;

		if (total > FILE_MAX || (uint64_t)st.st_size > FILE_MAX)
			die(EXIT_USAGE, "%s: a file of status may have at most %llu GiB", r->path,
			    FILE_MAX >> 30);
		kept = take_block(r, block, len, last);
		if (last)
			return;
		len = kept + fread(block + kept, 1, BLOCK - kept, f);
		total += len - kept;
	}
}

static void read_file(struct reader *r, const char *path)
{
	FILE *f = strcmp(path, "-") ? fopen(path, "re") : stdin;
	size_t before = r->results;

	if (!f)
		die(EXIT_USAGE, "%s: %s", path, strerror(errno));
	r->path = path;
	r->line = 0;
	r->owner = &r->plain;
	r->saw_host = false;
	take_stream(r, f);
	if (ferror(f))
		die(EXIT_USAGE, "%s: %s", path, strerror(errno));
	if (f != stdin)
		fclose(f);
	if (r->plain.sieve.text)
		end_object(r, &r->plain);
	for (size_t i = 0; r->held && i < r->count; i++)
		if (r->sources[i]->sieve.text)
			end_object(r, r->sources[i]);
	if (r->results == before && !r->saw_host && !r->c->expected)
		fail_host(path, &(struct blame){ r, "it holds no output of 'mpctl status -j'" });
}

/* Only now is it known who gave no status: their errors may be in another file. */
static void fail_silent(struct reader *r)
{
	for (size_t i = 0, count = r->count; i < count; i++) {
		const struct source *s = r->sources[i];
		struct blame blame = { r, s->said ?: "" };
		bool is_host = s->is_host || (s->like_host && !r->c->expected);

		if (s->accounted)
			continue;
		if (s->is_rank && !r->tasks_named)
			fail_host(s->name, &blame);
		else if (is_host && !s->is_rank && !hostlist_check(s->name))
			hostlist_each(s->name, fail_if_absent, &blame);
	}
}

static void fail_expected(const char *name, void *reader)
{
	const struct source *s = find_source(reader, name);

	fail_if_absent(name, &(struct blame){
		reader, s && s->said ? s->said : "it is expected, and the input has nothing from it"
	});
}

void collected_read(char *const *paths, const struct collector *c)
{
	static const struct status_idle rdma[] = { { .key = "rdma" }, { .key = "other_rdma" }, {} };
	const char *fault = c->expected ? hostlist_check(c->expected) : NULL;
	struct reader r = { .c = c, .tokener = must(json_tokener_new()) };

	if (fault)
		die(EXIT_USAGE, "--hosts takes a list such as a,b,gpu[001-128]: %s", fault);
	arena_init(&r.arena);
	r.by_name = must(lh_table_new(JSON_OBJECT_DEF_HASH_ENTRIES, NULL, hash_name, same_name));
	sieve_keys_add(&r.unread, status_idle);
	if (!c->wants_rdma)
		sieve_keys_add(&r.unread, rdma);
	for (; *paths; paths++)
		read_file(&r, *paths);
	fail_silent(&r);
	if (c->expected)
		hostlist_each(c->expected, fail_expected, &r);
	if (!r.results)
		fail_host(r.path, &(struct blame){ &r, "it holds no output of 'mpctl status -j'" });

	for (size_t i = 0; i < r.count; i++)
		free(r.sources[i]->said);
	lh_table_free(r.by_name);
	arena_free(&r.arena);
	free(r.sources);
	json_tokener_free(r.tokener);
}
