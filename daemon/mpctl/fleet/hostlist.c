// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "mpctl/fleet/hostlist.h"

#define SEPARATORS	", \t\r\n"
#define DIGITS_MAX	9
#define QUOTE(x)	#x
#define TEXT_OF(x)	QUOTE(x)

struct walk {
	void (*visit)(const char *name, void *arg);
	void *arg;
	size_t count;
	uint64_t weight;	/* without visit, how many names this one stands for */
	const char *end;	/* of the item that was expanded */
	char name[HOSTLIST_NAME_MAX + DIGITS_MAX + 1];
};

/* Returns how many digits it has, or 0 if it is none. */
static int read_number(const char **at, unsigned long *value)
{
	size_t digits = strspn(*at, "0123456789");

	*value = strtoul(*at, NULL, 10);
	*at += digits;
	return digits <= DIGITS_MAX ? (int)digits : 0;
}

static const char *expand(struct walk *w, size_t len, const char *at);

/* at is the opening bracket. Without visit, the longest number stands for them all. */
static const char *expand_ranges(struct walk *w, size_t len, const char *at)
{
	const char *rest = strchr(at, ']'), *fault = NULL;
	uint64_t numbers = 0;
	int longest = 0;

	if (!rest)
		return "a '[' is not closed";
	while (at < rest && !fault) {
		unsigned long first, last, step = 1;
		int width;

		at++;
		width = read_number(&at, &first);
		last = first;
		if (*at == '-' && (at++, !read_number(&at, &last)))
			width = 0;
		if (*at == '/' && (at++, !read_number(&at, &step)))
			width = 0;
		if (!width || !step || last < first || (at != rest && *at != ','))
			return "brackets take numbers and rising ranges, as in gpu[01-16,20]";
		numbers += (last - first) / step + 1;
		longest = MAX(longest, snprintf(NULL, 0, "%0*lu", width, last));
		for (unsigned long n = first; w->visit && n <= last && !fault; n += step) {
			int digits = sprintf(w->name + len, "%0*lu", width, n);

			fault = expand(w, len + digits, rest + 1);
		}
	}
	if (w->visit)
		return fault;
	w->weight = MIN(w->weight * MIN(numbers, HOSTLIST_MAX + 1), HOSTLIST_MAX + 1);
	return expand(w, len + longest, rest + 1);
}

/* Continues a name of which len bytes are known. */
static const char *expand(struct walk *w, size_t len, const char *at)
{
	size_t plain = strspn(at, HOSTLIST_NAME_CHARS);

	if (len + plain > HOSTLIST_NAME_MAX)
		return "a name is longer than " TEXT_OF(HOSTLIST_NAME_MAX) " bytes";
	memcpy(w->name + len, at, plain);
	len += plain;
	at += plain;
	if (*at == '[')
		return expand_ranges(w, len, at);
	if (*at && !strchr(SEPARATORS, *at))
		return "a name may hold only letters, digits, '.', '_' and '-'";
	w->count += w->weight;
	if (w->count > HOSTLIST_MAX)
		return "it has more than " TEXT_OF(HOSTLIST_MAX) " hosts";
	w->name[len] = '\0';
	w->end = at;
	if (w->visit)
		w->visit(w->name, w->arg);
	return NULL;
}

static const char *walk_list(struct walk *w, const char *at)
{
	for (w->end = at; *(at += strspn(at, SEPARATORS)); at = w->end) {
		const char *fault;

		w->weight = 1;
		fault = expand(w, 0, at);
		if (fault)
			return fault;
	}
	return w->count ? NULL : "it names no host";
}

const char *hostlist_check(const char *list)
{
	return walk_list(&(struct walk){}, list);
}

void hostlist_each(const char *list, void (*visit)(const char *name, void *arg), void *arg)
{
	walk_list(&(struct walk){ .visit = visit, .arg = arg }, list);
}
