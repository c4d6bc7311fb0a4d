// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "lib/util/text.h"

/* mbrtowc() would make the result depend on the locale. */
size_t text_decode(const char *text, uint32_t *code)
{
	const unsigned char *s = (const unsigned char *)text;
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t len;

	*code = s[0];
	if (s[0] < 0x80)
		return 1;
	if (s[0] < 0xc0 || s[0] > 0xf4)
		return 0;
	len = 2 + (s[0] >= 0xe0) + (s[0] >= 0xf0);
	*code &= 0x7f >> len;
	for (size_t i = 1; i < len; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (s[i] & 0x3f);
	}
	if (*code < least[len] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return len;
}

static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) ||
	       code == 0x61c || code == 0x200e || code == 0x200f ||	/* direction marks */
	       (code >= 0x2028 && code <= 0x202e) ||			/* breaks, overrides */
	       (code >= 0x2066 && code <= 0x2069);			/* isolates */
}

size_t text_plain_span(const char *text)
{
	size_t span = 0, len;
	uint32_t code;

	while ((len = text_decode(text + span, &code)) && !is_control(code))
		span += len;
	return span;
}

static char *convert(char *dst, size_t size, const char *s, bool keep_controls)
{
	size_t used = 0;

	while (*s) {
		uint32_t code;
		size_t len = text_decode(s, &code);
		bool plain = len && (keep_controls || !is_control(code));

		if (used + (plain ? len : 4) >= size)
			break;
		if (plain) {
			memcpy(dst + used, s, len);
			used += len;
			s += len;
		} else {
			used += snprintf(dst + used, size - used, "\\x%02x", (unsigned char)*s++);
		}
	}
	dst[used] = '\0';
	return dst;
}

char *text_escape(char *dst, size_t size, const char *src)
{
	return convert(dst, size, src, false);
}

char *text_utf8(char *dst, size_t size, const char *src)
{
	return convert(dst, size, src, true);
}

/* No-break spaces come with text that is pasted from a web page. */
char *text_tidy(char *text)
{
	for (char *c = text; (c = strstr(c, "\xc2\xa0"));)
		memset(c, ' ', 2);
	return strncmp(text, "\xef\xbb\xbf", 3) ? text : text + 3;
}

char *text_cut_line(char **text)
{
	char *line = *text, *end = line + strcspn(line, "\r\n");

	*text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
	*end = '\0';
	return line;
}
