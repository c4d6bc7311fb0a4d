/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A transceiver's light levels, from "ethtool -m". That program knows the layouts of SFF-8472,
 * SFF-8636 and CMIS, and prints all three alike; only its latest versions offer JSON.
 */
#ifndef MPCTL_OPTICS_H
#define MPCTL_OPTICS_H

#include "lib/util/json.h"

#define OPTICS_LANES	32

/* In milliwatts. */
struct light {
	unsigned int lanes;
	double power[OPTICS_LANES];
	double low_alarm, high_alarm;	/* the module's own; 0 if it has none */
};

struct optics {
	struct light rx, tx;
};

/* False for copper, without privilege, and without ethtool. */
bool optics_read(const char *port, struct optics *o);
bool optics_parse(char *text, struct optics *o);
/* "-1.2, -30.0 (low) dBm; alarm below -13.1" */
void light_describe(const struct light *l, char *buf, size_t size);
void light_json(struct json_object *obj, const struct light *l);

#endif
