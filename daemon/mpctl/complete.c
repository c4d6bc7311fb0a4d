// SPDX-License-Identifier: GPL-2.0
/* Shell completion, from the command table. It must stay silent when it fails. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/client.h"
#include "lib/netlink/names.h"
#include "mpctl/cli/host.h"
#include "mpctl/commands.h"

/* The shell would expand anything else, and peers choose their own names. */
static void offer(const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";

	if (word[0] && !word[strspn(word, plain)])
		puts(word);
}

static int offer_peer(const struct mpnic_peer *peer, void *arg)
{
	offer(peer->name);
	return 0;
}

static void offer_link(const struct link *link)
{
	offer(link->name);
	for (size_t i = 0; i < link->n_altnames; i++)
		offer(link->altnames[i]);
}

static void offer_ports(void)
{
	for (size_t i = 0; i < host_links()->count; i++)
		offer_link(&host_links()->all[i]);
}

/* In another namespace, the ifindex may be another link's. */
static void offer_names(const char *name, uint32_t ifindex)
{
	const struct link *link = links_find(host_links(), ifindex);

	if (link && !strcmp(link->name, name))
		offer_link(link);
	else
		offer(name);
}

static void offer_objects(const char *kinds)
{
	struct mpnic_client *c = mpnic_open();
	struct mpnic_dev *devs = NULL;
	size_t count = 0;

	if (c)
		mpnic_dev_list(c, &devs, &count);
	for (size_t d = 0; d < count; d++) {
		if (strstr(kinds, "DEV"))
			offer_names(devs[d].ifname, devs[d].ifindex);
		for_each_plane(i, strstr(kinds, "PLANE") ? devs[d].plane_mask : 0) {
			printf("%u\n", i);
			offer_names(devs[d].planes[i].port_name, devs[d].planes[i].port);
		}
		if (strstr(kinds, "PEER"))
			mpnic_peer_walk(c, devs[d].id, offer_peer, NULL);
	}
	free(devs);
	mpnic_close(c);
}

/* kinds holds words of a synopsis. ":files" leaves the choice to the shell. */
static void offer_kinds(const char *kinds)
{
	if (strstr(kinds, "FILE"))
		puts(":files");
	if (strstr(kinds, "PORT"))
		offer_ports();
	if (strstr(kinds, "DEV") || strstr(kinds, "PLANE") || strstr(kinds, "PEER"))
		offer_objects(kinds);
}

/* What the argument at this position may be; an optional one lets the next in too. */
static void offer_argument(const struct command *command, int position)
{
	char args[128], kinds[128] = "", *state;
	int at = 0;

	str_copy(args, command->args, sizeof(args));
	for (char *w = strtok_r(args, " ", &state); w; w = strtok_r(NULL, " ", &state), at++) {
		if (at < position && !strstr(w, "..."))
			continue;
		str_append(kinds, sizeof(kinds), "%s ", w);
		if (islower((unsigned char)w[0])) {
			for (char *choice; (choice = strsep(&w, "|"));)
				offer(choice);
			break;
		}
		if (w[0] != '[')
			break;
	}
	offer_kinds(kinds);
}

static const char *value_kind(const struct command *command, const char *word)
{
	for (int i = 0; i < MAX_OPTS && command->opts[i].name; i++) {
		if (!strncmp(word, "--", 2) && !strcmp(word + 2, command->opts[i].name))
			return command->opts[i].arg;
	}
	return NULL;
}

static void offer_commands(const char *group)
{
	for (const struct command *const *c = commands; *c; c++) {
		const char *word = group ? command_in_group(*c, group) : (*c)->name;

		if (word)
			printf("%.*s\n", (int)strcspn(word, " "), word);
	}
}

int complete(int argc, char **argv)
{
	const struct command *command;
	int words, position = 0;

	while (argc && (argv[0][0] == '-' || !strcmp(argv[0], "help"))) {
		argc--;
		argv++;
	}
	command = argc ? command_match(argv, &words) : NULL;
	if (!command) {
		if (argc < 2)
			offer_commands(argv[0]);
		return EXIT_OK;
	}
	for (int i = words; i < argc; i++) {
		const char *kind = value_kind(command, argv[i]);

		if (kind && i == argc - 1) {
			offer_kinds(kind);
			return EXIT_OK;
		}
		if (kind)
			i++;
		else if (argv[i][0] != '-')
			position++;
	}
	for (int i = 0; i < MAX_OPTS && command->opts[i].name; i++)
		printf("--%s\n", command->opts[i].name);
	puts("--json\n--help");
	offer_argument(command, position);
	return EXIT_OK;
}
