/* SPDX-License-Identifier: GPL-2.0 */
/* INI files as systemd writes them, and as people and editors save them. */
#ifndef MPNIC_LIB_INIFILE_H
#define MPNIC_LIB_INIFILE_H

#include "lib/config/config.h"

struct ini_entry {
	const char *where;	/* FILE:LINE */
	const char *section;
	const char *key;
	char *value;		/* trimmed, with no comment; may be changed */
};

typedef bool (*ini_entry_fn)(const struct ini_entry *entry, void *arg, struct config_error *error);

/* Stops at the first fault, its own or one that fn reports. */
bool ini_read(const char *path, ini_entry_fn fn, void *arg, struct config_error *error);

/* Cuts the next word off a list that blanks or commas divide; NULL at the end. */
char *ini_next_word(char **list);
/* A value without the quotes around it. */
char *ini_unquote(char *value);
/* Prints a value shorter than PATH_MAX, in quotes if it needs them to be read back. */
void ini_print_quoted(const char *value, FILE *out);
/* Names are equal whatever their case, blanks, dashes and underscores. */
bool ini_same_name(const char *a, const char *b);

#endif
