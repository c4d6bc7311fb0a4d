/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPCTL_COMMANDS_H
#define MPCTL_COMMANDS_H

#include "mpctl/cli/cli.h"

extern const struct command cmd_status, cmd_top, cmd_peers, cmd_events, cmd_monitor;
extern const struct command cmd_why, cmd_ping, cmd_bw, cmd_check, cmd_cabling, cmd_doctor;
extern const struct command cmd_report, cmd_fleet;
extern const struct command cmd_env, cmd_rdma_add, cmd_rdma_del, cmd_rdma_show;
extern const struct command cmd_drain, cmd_undrain;
extern const struct command cmd_create, cmd_delete, cmd_set, cmd_key_new;
extern const struct command cmd_plane_add, cmd_plane_del;
extern const struct command cmd_peer_add, cmd_peer_del, cmd_peer_list;

/* In the order of the help; ends with NULL. */
extern const struct command *const commands[];

/* The command that argv starts with, and how many words name it; or NULL. */
const struct command *command_match(char *const *argv, int *words);
/* The same, but dies naming the nearest. */
const struct command *command_find(char *const *argv, int *words);
/* The second word of a command whose first is "group", or NULL. */
const char *command_in_group(const struct command *command, const char *group);

void help_all(void);
/* Lists the commands of two words that start with this one; false if there are none. */
bool help_group(const char *group);
void help_command(const struct command *command);

/* Prints what may follow these words, a candidate a line, for the shell. */
int complete(int argc, char **argv);

#endif
