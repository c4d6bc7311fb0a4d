/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps text from peers, switches and users from acting as anything but text. */
#ifndef MPNIC_LIB_TEXT_H
#define MPNIC_LIB_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* Room for the escaped form of a string of this length. */
#define TEXT_ESCAPED(len)	(4 * (len) + 1)

/*
 * One line of valid UTF-8: control characters, those that reorder or break a
 * line, and invalid bytes become \xNN. What does not fit is cut between
 * characters. Escaping twice changes nothing more. Returns dst.
 */
char *text_escape(char *dst, size_t size, const char *src);

/* Valid UTF-8, for a format with its own quoting: only invalid bytes become \xNN. */
char *text_utf8(char *dst, size_t size, const char *src);

/* The length in bytes of the first character, or 0 if it is not UTF-8. */
size_t text_decode(const char *text, uint32_t *code);

/* How many bytes at the start need no escape. */
size_t text_plain_span(const char *text);

/* UTF-8 from iconv(3), which the caller frees. NULL if the bytes are no text in that encoding. */
char *text_convert(const char *bytes, size_t len, const char *encoding);

/* In place, drops byte-order marks and zero-width spaces, and makes no-break spaces blanks. */
char *text_tidy(char *text);

/* Cuts off the first line, whichever way it ends, and moves *text to the next. */
char *text_cut_line(char **text);

#endif
