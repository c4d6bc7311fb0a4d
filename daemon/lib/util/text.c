// SPDX-License-Identifier: GPL-2.0
#include <iconv.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/text.h"

#define NO_BREAK_SPACE		0x00a0
#define ZERO_WIDTH_SPACE	0x200b
#define NARROW_NO_BREAK_SPACE	0x202f
#define BYTE_ORDER_MARK		0xfeff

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

char *text_convert(const char *bytes, size_t len, const char *encoding)
{
	size_t room = 3 * len;
	char *text = calloc(1, room + 1), *in = (char *)bytes, *out = text;
	iconv_t cd = iconv_open("UTF-8", encoding);
	bool ok = text && cd != (iconv_t)-1 && iconv(cd, &in, &len, &out, &room) != (size_t)-1;

	if (cd != (iconv_t)-1)
		iconv_close(cd);
	if (ok && strlen(text) == (size_t)(out - text))
		return text;
	free(text);
	return NULL;
}

/* These come with text that is pasted from a web page, or joined from several files. */
char *text_tidy(char *text)
{
	char *out = text;

	for (const char *in = text; *in;) {
		uint32_t code;
		size_t len = text_decode(in, &code);

		if (len && (code == NO_BREAK_SPACE || code == NARROW_NO_BREAK_SPACE))
			*out++ = ' ';
		else if (!len || (code != BYTE_ORDER_MARK && code != ZERO_WIDTH_SPACE))
			out = (char *)memmove(out, in, len ?: 1) + (len ?: 1);
		in += len ?: 1;
	}
	*out = '\0';
	return text;
}

char *text_cut_line(char **text)
{
	char *line = *text, *end = line + strcspn(line, "\r\n");

	*text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
	*end = '\0';
	return line;
}
