/* SPDX-License-Identifier: GPL-2.0 */
/* What a command is made of, and how it fails. */
#ifndef MPCTL_CLI_H
#define MPCTL_CLI_H

#include <stdio.h>
#include <stdnoreturn.h>

#include "lib/util/util.h"

/* mpctl(8) documents these. "check" has codes of its own. */
enum exit_code {
	EXIT_OK,
	EXIT_FAILED,
	EXIT_USAGE,
	EXIT_NOT_FOUND,
	EXIT_NO_MODULE,
	EXIT_DENIED,
	EXIT_TIMEOUT,
};

#define MAX_OPTS	12
#define ANY_ARGS	(-1)

struct opt {
	const char *name;
	/* NULL for a flag. "[FILE]" takes the next word only if that has a '.' or a '/'. */
	const char *arg;
	const char *help;
};

struct call;

struct command {
	const char *name;	/* one word or two */
	const char *args;	/* completion goes by these words too */
	const char *summary;
	const char *details;
	int min_args;
	int max_args;
	struct opt opts[MAX_OPTS];
	int (*run)(const struct call *call);
	/* Sees a failure first; if it has reported it, it returns the exit code, else 0. */
	int (*failed)(const char *message);
};

struct call {
	const struct command *command;
	int argc;
	char **argv;		/* without options; ends with NULL */
	const char *values[MAX_OPTS];
};

extern bool json_output;

/* Runs a command line, less the program's name. */
int cli_run(int argc, char **argv);

/* An option's value, "" for a flag, or NULL if it was not given. */
const char *opt_text(const struct call *call, const char *name);
uint64_t opt_uint(const struct call *call, const char *name, uint64_t min, uint64_t max,
		  uint64_t fallback);
/* In milliseconds; see parse_duration(). */
uint64_t opt_duration(const struct call *call, const char *name, uint64_t fallback);

/* Both escape the message, so it may quote anything. */
noreturn __printf(2, 3) void die(enum exit_code code, const char *fmt, ...);
__printf(1, 2) void warning(const char *fmt, ...);

/* Dies if an allocation failed. */
void *must(void *allocated);
/* Makes room for one more element, zeroed, in an array of count. */
void *grow(void *array, size_t count, size_t size);
void sleep_ms(unsigned int ms);

#endif
