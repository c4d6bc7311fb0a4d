// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/util/nearest.h"
#include "lib/util/text.h"
#include "mpctl/cli/emit.h"
#include "mpctl/commands.h"

#define MESSAGE_MAX	1024

bool json_output;
static const struct command *running;

static __printf(2, 0) void format_message(char *message, const char *fmt, va_list ap)
{
	char raw[MESSAGE_MAX];

	vsnprintf(raw, sizeof(raw), fmt, ap);
	text_escape(message, MESSAGE_MAX, raw);
}

void die(enum exit_code code, const char *fmt, ...)
{
	char message[MESSAGE_MAX];
	va_list ap;

	va_start(ap, fmt);
	format_message(message, fmt, ap);
	va_end(ap);
	if (running && running->failed) {
		int own = running->failed(message);

		if (own)
			exit(own);
	}
	fflush(stdout);
	fprintf(stderr, "mpctl: %s\n", message);
	if (json_output) {
		struct json_object *doc = emit_document();

		json_add_text(doc, "error", message);
		json_add_number(doc, "exit_code", code);
		emit_print(doc);
	}
	exit(code);
}

void warning(const char *fmt, ...)
{
	char message[MESSAGE_MAX];
	va_list ap;

	va_start(ap, fmt);
	format_message(message, fmt, ap);
	va_end(ap);
	fflush(stdout);
	fprintf(stderr, "mpctl: warning: %s\n", message);
}

void *must(void *allocated)
{
	if (!allocated) {
		json_output = false;
		die(EXIT_FAILED, "out of memory");
	}
	return allocated;
}

void *grow(void *array, size_t count, size_t size)
{
	must(array_push(&array, &count, size));
	return array;
}

void sleep_ms(unsigned int ms)
{
	struct timespec left = { ms / 1000, ms % 1000 * 1000000L };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

static int opt_index(const struct command *command, const char *name)
{
	for (int i = 0; i < MAX_OPTS && command->opts[i].name; i++) {
		if (!strcmp(command->opts[i].name, name))
			return i;
	}
	return -1;
}

const char *opt_text(const struct call *call, const char *name)
{
	int i = opt_index(call->command, name);

	return i < 0 ? NULL : call->values[i];
}

uint64_t opt_uint(const struct call *call, const char *name, uint64_t min, uint64_t max,
		  uint64_t fallback)
{
	const char *text = opt_text(call, name);
	uint64_t value = fallback;

	if (text && (!parse_uint(text, max, &value) || value < min))
		die(EXIT_USAGE, "--%s takes a whole number from %ju to %ju, not '%s'", name,
		    (uintmax_t)min, (uintmax_t)max, text);
	return value;
}

uint64_t opt_duration(const struct call *call, const char *name, uint64_t fallback)
{
	const char *text = opt_text(call, name);
	uint64_t us = 0;

	if (text && !parse_duration(text, USEC_PER_S, &us))
		die(EXIT_USAGE, "--%s takes a time such as 250ms, 10s or 5m, not '%s'", name, text);
	return text ? us / USEC_PER_MS : fallback;
}

static bool is_help(const char *word)
{
	return !strcmp(word, "-h") || !strcmp(word, "--help");
}

static bool is_json(const char *word)
{
	return !strcmp(word, "-j") || !strcmp(word, "--json");
}

static noreturn void unknown_option(const struct command *command, const char *word)
{
	struct nearest n = { .word = word + strspn(word, "-") };

	for (int i = 0; i < MAX_OPTS && command->opts[i].name; i++)
		nearest_offer(&n, command->opts[i].name);
	nearest_offer(&n, "help");
	nearest_offer(&n, "json");
	die(EXIT_USAGE, "'%s' has no option %s; did you mean --%s?", command->name, word, n.best);
}

/*
 * Takes the option at argv[0], and returns how many words it had. getopt_long()
 * would accept abbreviations, which any new option could take from a script.
 */
static int take_option(struct call *call, char **argv)
{
	char *value = strchr(argv[0], '=');
	const struct opt *opt;
	int i;

	if (value)
		*value++ = '\0';
	i = argv[0][1] == '-' ? opt_index(call->command, argv[0] + 2) : -1;
	if (i < 0)
		unknown_option(call->command, argv[0]);
	opt = &call->command->opts[i];
	if (call->values[i])
		die(EXIT_USAGE, "--%s is given twice", opt->name);
	if (!opt->arg) {
		if (value)
			die(EXIT_USAGE, "--%s takes no value", opt->name);
		call->values[i] = "";
		return 1;
	}
	if (!value && opt->arg[0] == '[' && (!argv[1] || !strpbrk(argv[1], "./") ||
					     argv[1][0] == '-')) {
		call->values[i] = "";
		return 1;
	}
	if (!value && (!argv[1] || !strncmp(argv[1], "--", 2)))
		die(EXIT_USAGE, "--%s needs a value: --%s %s", opt->name, opt->name, opt->arg);
	call->values[i] = value ? value : argv[1];
	return value ? 1 : 2;
}

static int run_command(const struct command *command, char **argv)
{
	struct call call = { .command = command, .argv = argv };
	bool options = true;

	running = command;
	while (*argv) {
		if (options && is_help(*argv)) {
			help_command(command);
			return EXIT_OK;
		}
		if (!options || argv[0][0] != '-' || !argv[0][1]) {
			call.argv[call.argc++] = *argv++;
		} else if (!strcmp(*argv, "--")) {
			options = false;
			argv++;
		} else {
			argv += is_json(*argv) ? 1 : take_option(&call, argv);
		}
	}
	call.argv[call.argc] = NULL;
	if (call.argc < command->min_args)
		die(EXIT_USAGE, "too few arguments; usage: mpctl %s %s", command->name,
		    command->args);
	if (command->max_args != ANY_ARGS && call.argc > command->max_args)
		die(EXIT_USAGE, "'%s' is one argument too many; usage: mpctl %s %s",
		    call.argv[command->max_args], command->name, command->args);
	return command->run(&call);
}

int cli_run(int argc, char **argv)
{
	const struct command *command;
	int words;

	if (argc && !strcmp(argv[0], "--complete"))
		return complete(argc - 1, argv + 1);
	/* Known first, so that a usage error comes as JSON too. */
	for (int i = 0; i < argc && strcmp(argv[i], "--") != 0; i++)
		json_output |= is_json(argv[i]);
	while (*argv && is_json(*argv))
		argv++;

	if (!*argv)
		return run_command(&cmd_status, argv);
	if (!strcmp(*argv, "-V") || !strcmp(*argv, "--version") || !strcmp(*argv, "version")) {
		puts("mpctl " MPNIC_VERSION);
		return EXIT_OK;
	}
	if (is_help(*argv) || !strcmp(*argv, "help")) {
		argv++;
		if (!*argv)
			help_all();
		else if (argv[1] || !help_group(*argv))
			help_command(command_find(argv, &words));
		return EXIT_OK;
	}
	if (argv[1] && is_help(argv[1]) && help_group(argv[0]))
		return EXIT_OK;
	command = command_find(argv, &words);
	return run_command(command, argv + words);
}
