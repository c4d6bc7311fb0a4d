// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "mpctl/cli/cli.h"
#include "mpctl/fleet/sieve.h"

/* The slot that has the name, or the free one where it would be. */
static unsigned int slot_of(const struct sieve_keys *keys, const char *name, size_t len)
{
	unsigned int i = (31 * (unsigned char)name[0] + 7 * (unsigned char)name[len / 2] + len) %
			 SIEVE_SLOTS;

	while (keys->slot[i].name &&
	       (keys->slot[i].len != len || memcmp(keys->slot[i].name, name, len)))
		i = (i + 1) % SIEVE_SLOTS;
	return i;
}

void sieve_keys_add(struct sieve_keys *keys, const char *const *names)
{
	for (; *names; names++) {
		unsigned int i = slot_of(keys, *names, strlen(*names));

		keys->slot[i].name = *names;
		keys->slot[i].len = strlen(*names);
	}
}

static const char *copy_string(struct sieve *s, const char *at, const char *end)
{
	char *out = s->text + s->len;

	while (at < end) {
		char c = *at++;

		*out++ = c;
		if (s->escaped) {
			s->escaped = false;
		} else if (c == '"') {
			s->quoted = false;
			break;
		} else if (c == '\\') {
			s->escaped = true;
		}
	}
	s->len = out - s->text;
	return at;
}

static void begin_value(struct sieve *s, const struct sieve_keys *unread, bool null)
{
	const char *key = s->text + s->string + 1;
	size_t len = s->len - s->string - 2;

	if (s->dropping || s->len < s->string + 2)
		return;
	if (!s->devices && len == strlen("devices") && !memcmp(key, "devices", len))
		s->devices = s->depth;
	else if (s->devices && (null || unread->slot[slot_of(unread, key, len)].name))
		s->dropping = s->depth;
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
			begin_value(s, unread, at < end && *at == 'n');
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
		} else if (c == ' ' || c == '\t') {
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
	free(s->text);
	*s = (struct sieve){};
}
