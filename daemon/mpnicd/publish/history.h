/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The history lives in the run directory, where a bad disk cannot touch it. The
 * state directory has a copy, from which it is restored after a reboot.
 */
#ifndef MPNICD_HISTORY_H
#define MPNICD_HISTORY_H

#include <stdbool.h>
#include <stdint.h>

/* Call it once the run directory is ours; until then, nothing is kept. */
void history_open(void);
void history_append(const char *line);
/* Brings the copy up to date. A failure is reported, and tried again later. */
void history_save(uint64_t now, bool last);
/* Removes the copy, to make room for what matters more. False if there was none to remove. */
bool history_give_way(void);

#endif
