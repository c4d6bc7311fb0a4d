/* SPDX-License-Identifier: GPL-2.0 */
/* What "why" says of one plane: the verdict, its cause on this host, and the cable. */
#ifndef MPCTL_ACCOUNT_H
#define MPCTL_ACCOUNT_H

#include "lib/health/switches.h"
#include "mpctl/doctor/doctor.h"

struct json_object;

/* What the examination found on the plane that its verdict does not say, or NULL. */
const struct finding *account_cause(const struct exam *e, unsigned int plane);
/* Adds it to the list, or prints it for NULL. Optics are optional, as a module's bus is slow. */
void account_give(const struct exam *e, unsigned int plane, const struct switches *switches,
		  bool optics, struct json_object *list);

#endif
