/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SIM_PROPERTIES_H
#define SIM_PROPERTIES_H

struct property {
	const char *name;
	/* Runs after trial_begin(). Returns NULL if it holds, or else what does not. */
	const char *(*check)(void);
};

/* Ends with one that has no name. */
extern const struct property properties[];

#endif
