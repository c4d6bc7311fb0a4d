/* SPDX-License-Identifier: GPL-2.0 */
/* Which file holds each device name and port. A look-up takes no longer with more files. */
#ifndef MPNICD_CLAIMS_H
#define MPNICD_CLAIMS_H

#include "mpnicd/config/setup.h"

struct claims {
	const struct links *links;
	struct claim_node *root;
	struct claim_node *newest;
};

void claims_add(struct claims *claims, struct setup *setup);
void claims_drop(struct setup *setup);
/* Every setup must have dropped its own. */
void claims_free(struct claims *claims);

struct setup *claims_find_file(struct claims *claims, const char *path);
/* That no other file holds the configuration's name, or one of its ports. */
bool claims_check(struct claims *claims, const struct config *config, const struct layout *layout,
		  struct config_error *error);

#endif
