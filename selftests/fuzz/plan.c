// SPDX-License-Identifier: GPL-2.0
/* A cabling plan is refused with a sentence, or has only whole rows. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "mpctl/cabling/plan.h"
#include "uapi/mpnic.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	char *bytes = calloc(1, len + 1);
	struct plan plan;

	if (!plan_parse(&plan, memcpy(bytes, data, len), len)) {
		assert(!plan.count && plan.error[0]);
		return 0;
	}
	for (size_t i = 0; i < plan.count; i++) {
		const struct plan_row *row = &plan.rows[i];

		assert(row->host[0] && row->port[0] && row->plane < MPNIC_MAX_PLANES);
		assert(row->device && row->switch_name && row->switch_port);
	}
	plan_free(&plan);
	return 0;
}
