// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/util/nearest.h"
#include "mpctl/commands.h"

const struct command *const commands[] = {
	&cmd_status,
	&cmd_top,
	&cmd_why,
	&cmd_peers,
	&cmd_ping,
	&cmd_bw,
	&cmd_events,
	&cmd_monitor,
	&cmd_check,
	&cmd_cabling,
	&cmd_doctor,
	&cmd_report,
	&cmd_fleet,
	&cmd_env,
	&cmd_drain,
	&cmd_undrain,
	&cmd_create,
	&cmd_delete,
	&cmd_set,
	&cmd_key_new,
	&cmd_plane_add,
	&cmd_plane_del,
	&cmd_peer_add,
	&cmd_peer_del,
	&cmd_peer_list,
	&cmd_rdma_add,
	&cmd_rdma_del,
	&cmd_rdma_show,
	NULL
};

const char *command_in_group(const struct command *command, const char *group)
{
	size_t len = strlen(group);

	if (strncmp(command->name, group, len) != 0 || command->name[len] != ' ')
		return NULL;
	return command->name + len + 1;
}

const struct command *command_match(char *const *argv, int *words)
{
	for (const struct command *const *c = commands; *c; c++) {
		const char *second = command_in_group(*c, argv[0]);

		*words = second ? 2 : 1;
		if (second ? argv[1] && !strcmp(argv[1], second) : !strcmp(argv[0], (*c)->name))
			return *c;
	}
	return NULL;
}

const struct command *command_find(char *const *argv, int *words)
{
	const struct command *command = command_match(argv, words);
	struct nearest first = { .word = argv[0] }, second = { .word = argv[1] ? argv[1] : "" };
	char choices[128] = "";

	if (command)
		return command;
	for (const struct command *const *c = commands; *c; c++) {
		const char *word = command_in_group(*c, argv[0]);
		char name[NEAREST_MAX];

		if (word) {
			nearest_offer(&second, word);
			str_append(choices, sizeof(choices), "%s%s", choices[0] ? ", " : "", word);
		}
		str_copy(name, (*c)->name, strcspn((*c)->name, " ") + 1);
		nearest_offer(&first, name);
	}
	if (!choices[0])
		die(EXIT_USAGE, "unknown command '%s'; did you mean '%s'? 'mpctl --help' lists all",
		    argv[0], first.best);
	if (!argv[1])
		die(EXIT_USAGE, "'%s' needs one of: %s", argv[0], choices);
	die(EXIT_USAGE, "unknown command '%s %s'; did you mean '%s %s'?", argv[0], argv[1],
	    argv[0], second.best);
}

void help_all(void)
{
	puts("Usage: mpctl [-j] [COMMAND [ARGUMENTS]]\n\n"
	     "Administers mpnic devices: one network device over several planes.\n"
	     "With no command it shows the status.\n\nCommands:");
	for (const struct command *const *c = commands; *c; c++)
		printf("  %-12s%s\n", (*c)->name, (*c)->summary);
	puts("\nEvery command takes --help, and -j for JSON. See mpctl(8).");
}

bool help_group(const char *group)
{
	bool found = false;

	for (const struct command *const *c = commands; *c; c++) {
		if (!command_in_group(*c, group))
			continue;
		printf("%s  mpctl %s %s\n      %s\n", found ? "" : "Usage:\n", (*c)->name,
		       (*c)->args, (*c)->summary);
		found = true;
	}
	return found;
}

void help_command(const struct command *command)
{
	printf("Usage: mpctl %s %s%s[OPTIONS]\n\n%s.\n", command->name, command->args,
	       command->args[0] ? " " : "", command->summary);
	if (command->details)
		printf("\n%s\n", command->details);
	puts("\nOptions:");
	for (int i = 0; i < MAX_OPTS && command->opts[i].name; i++) {
		const struct opt *opt = &command->opts[i];
		char left[48];

		snprintf(left, sizeof(left), "--%s %s", opt->name, opt->arg ? opt->arg : "");
		printf("  %-20s%s\n", left, opt->help);
	}
	printf("  %-20s%s\n  %-20s%s\n", "-j, --json", "print JSON", "-h, --help",
	       "print this help");
}
