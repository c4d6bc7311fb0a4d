/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which switch each port was last seen to be cabled to. LLDP falls silent with the link, just when
 * the answer is wanted, so the daemon and mpctl keep it in the state directory.
 */
#ifndef MPNIC_LIB_SWITCHES_H
#define MPNIC_LIB_SWITCHES_H

#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

#define SWITCHES_FILE	"switches.json"
#define SWITCHES_MAX	128
#define SWITCH_TEXT_MAX	128

struct far_end {
	char port[IF_NAMESIZE];			/* ours */
	char name[SWITCH_TEXT_MAX];		/* both escaped */
	char switch_port[SWITCH_TEXT_MAX];
	bool is_bridge;
	uint64_t seen;				/* seconds, by the wall clock */
};

struct switches {
	unsigned int count;
	struct far_end all[SWITCHES_MAX];
};

/* A file that is missing or damaged reads as empty: the switches will soon speak again. */
void switches_load(struct switches *s);
const struct far_end *switches_find(const struct switches *s, const char *port);
/* Returns whether the port's far end is another than before. The oldest entry makes room. */
bool switches_note(struct switches *s, const struct far_end *heard);
/* Adds these to the file, except where it has later news. Returns 0 or a negative errno. */
int switches_save(const struct switches *s, uint64_t now);

#endif
