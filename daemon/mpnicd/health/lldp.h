/* SPDX-License-Identifier: GPL-2.0 */
/* Listens to the switches' LLDP frames, beside lldpd or without it. It sends nothing. */
#ifndef MPNICD_LLDP_H
#define MPNICD_LLDP_H

#include <stddef.h>

#include "lib/health/switches.h"

struct daemon;

/* Needs CAP_NET_RAW. Without it nothing is heard, and mpctl still asks lldpd. */
void lldp_open(void);
void lldp_round(struct daemon *dm);
/* Takes the names from a frame's payload. False if it is malformed, or says farewell. */
bool lldp_parse(const uint8_t *data, size_t len, struct far_end *end);

#endif
