// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "mpctl/cli/cli.h"
#include "mpctl/fleet/sieve.h"

/* A plane is so many levels below "devices": a list, a device, a list and itself. */
#define PLANE_DEPTH	4

/* A large malloc() for each object makes glibc merge all the small chunks that json-c freed. */
static struct sieve spare;

/* The slot that has the name, or the free one where it would be. */
static unsigned int slot_of(const struct sieve_keys *keys, const char *name, size_t len)
{
	unsigned int i = (31 * (unsigned char)name[0] + 7 * (unsigned char)name[len / 2] + len) %
			 SIEVE_SLOTS;

	while (keys->slot[i].idle &&
	       (keys->slot[i].len != len || memcmp(keys->slot[i].idle->key, name, len)))
		i = (i + 1) % SIEVE_SLOTS;
	return i;
}

void sieve_keys_add(struct sieve_keys *keys, const struct status_idle *list)
{
	for (; list->key; list++) {
		unsigned int i = slot_of(keys, list->key, strlen(list->key));

		keys->slot[i].idle = list;
		keys->slot[i].len = strlen(list->key);
	}
}

static const char *copy_string(struct sieve *s, const char *at, const char *end)
{
	const char *start = at;

	while (at < end && s->quoted) {
		const char *quote = memchr(at + s->escaped, '"', end - at - s->escaped);
		const char *stop = quote ?: end, *slashes = stop;

		for (at += s->escaped; slashes > at && slashes[-1] == '\\';)
			slashes--;
		s->quoted = !quote || (stop - slashes) % 2;
		s->escaped = !quote && (stop - slashes) % 2;
		at = stop + !!quote;
	}
	if (!s->dropping) {
		memcpy(s->text + s->len, start, at - start);
		s->len += at - start;
	}
	return at;
}

static bool has_value(const char *at, const char *end, const char *value)
{
	for (; *value; value++)
		if (at == end || *at++ != *value)
			return false;
	return true;
}

/* at is the value, of which this piece may hold only a part. */
static void begin_value(struct sieve *s, const struct sieve_keys *unread, const char *at,
			const char *end)
{
	const char *key = s->text + s->string + 1;
	size_t len = s->len - s->string - 2;
	const struct status_idle *idle;

	if (s->dropping || s->len < s->string + 2)
		return;
	if (!s->devices) {
		if (len == strlen("devices") && !memcmp(key, "devices", len))
			s->devices = s->depth;
		return;
	}
	at += at < end && *at == ' ';
	idle = unread->slot[slot_of(unread, key, len)].idle;
	if (has_value(at, end, "null") ||
	    (idle && (!idle->in_plane || s->depth >= s->devices + PLANE_DEPTH) &&
	     has_value(at, end, idle->value ?: "")))
		s->dropping = s->depth;
}

/* Whether this is the last letter of a word in quotes, so that the quote after it closes. */
static bool is_key(const char *start, const char *last)
{
	const char *c = last;

	while (c > start && (*c == '_' || (*c >= 'a' && *c <= 'z')))
		c--;
	return c < last && *c == '"';
}

/* Counters are half of a status. A flat object with no escape in it ends at its first brace. */
static const char *skip_counters(const char *at, const char *end)
{
	const char *close;

	if (at == end || *at != '{')
		return at;
	close = memchr(at, '}', end - at);
	if (!close || memchr(at + 1, '{', close - at) || memchr(at, '\\', close - at))
		return at;
	/* After a key and a number, that brace is not within a string. */
	for (const char *c = close - 1; c > at + 1; c--) {
		if (*c == ':' && c[-1] == '"' && c < close - 1 && is_key(at, c - 2))
			return close + 1;
		if (*c < '0' || *c > '9')
			break;
	}
	return at;
}

static void end_member(struct sieve *s)
{
	if (s->dropping == s->depth) {
		s->len = s->member;
		s->dropping = 0;
	}
	if (s->devices == s->depth)
		s->devices = 0;
}

static const char *sift(struct sieve *s, const struct sieve_keys *unread, const char *at,
			const char *end)
{
	if (s->quoted)
		at = copy_string(s, at, end);
	while (at < end) {
		char c = *at++;

		if (c == '"') {
			s->string = s->len;
			s->text[s->len++] = c;
			s->quoted = true;
			at = copy_string(s, at, end);
			continue;
		}
		if (c == ':') {
			begin_value(s, unread, at, end);
			if (s->dropping)
				at = skip_counters(at, end);
		} else if (c == ',') {
			end_member(s);
			s->member = s->dropping ? s->member : s->len;
			if (s->text[s->len - 1] == '{')
				continue;
		} else if (c == '{' || c == '[') {
			s->depth++;
			s->member = s->dropping ? s->member : s->len + 1;
		} else if (c == '}' || c == ']') {
			end_member(s);
			s->depth--;
		} else if (c == ' ' || c == '\t' || c == '\r') {
			continue;
		}
		s->text[s->len++] = c;
		if (!s->depth)
			return at;
	}
	return NULL;
}

const char *sieve_feed(struct sieve *s, const struct sieve_keys *unread, const char *at,
		       const char *end)
{
	struct sieve copy;

	if (!s->text) {
		*s = spare;
		spare = (struct sieve){};
	}
	if (s->len + (end - at) >= s->room) {
		s->room = 2 * s->len + (end - at) + 1;
		s->text = must(realloc(s->text, s->room));
	}
	/* No store to the text can alias a local, so its fields stay in registers. */
	copy = *s;
	at = sift(&copy, unread, at, end);
	*s = copy;
	s->text[s->len] = '\0';
	return at;
}

void sieve_clear(struct sieve *s)
{
	free(spare.text);
	spare = (struct sieve){ .text = s->text, .room = s->room };
	*s = (struct sieve){};
}
