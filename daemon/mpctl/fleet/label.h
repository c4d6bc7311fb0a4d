/* SPDX-License-Identifier: GPL-2.0 */
/* How pdsh, clush, dshbak, srun and Ansible say which host a line is from. */
#ifndef MPCTL_LABEL_H
#define MPCTL_LABEL_H

#include <stdbool.h>

#define LABEL_MAX	1023

enum label_kind {
	LABEL_NONE,
	LABEL_NOISE,	/* a message of a program, not of a host */
	LABEL_WORD,	/* "name: ", which a host's line and a warning both have */
	LABEL_RANK,	/* of "srun -l" */
	LABEL_VERDICT,	/* the collector itself says what became of these hosts */
	LABEL_HEADING,	/* Ansible's, for the lines that follow too */
};

struct label {
	enum label_kind kind;
	char name[LABEL_MAX + 1];	/* may be a list of hosts */
	const char *text;		/* the rest of the line */
};

void label_parse(struct label *l, const char *line);
/* clush -b and dshbak put a list of hosts between two rules. */
bool label_is_rule(const char *line);
bool label_parse_heading(struct label *l, const char *line);
/* Whether a word that came with this text, and with no status, is taken for a host. */
bool label_is_host(const char *name, const char *text);

#endif
