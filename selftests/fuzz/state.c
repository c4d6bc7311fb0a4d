// SPDX-License-Identifier: GPL-2.0
/* A state file is refused whole, or its drains are the same after a save and a load. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "lib/util/text.h"
#include "mpnicd/config/drains.h"

/* Other text is escaped when it is saved. */
static bool is_plain(const char *text)
{
	return !text[text_plain_span(text)];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	struct drains first = {}, second = {};

	setenv("MPNIC_STATE_DIR", scratch_dir(), 0);
	scratch_write(DRAINS_FILE, data, len);
	drains_load(&first);
	if (first.blocked) {
		assert(!first.count);
		return 0;
	}
	first.dirty = true;
	drains_save(&first);
	drains_load(&second);
	assert(!first.failed && !second.blocked);
	for (size_t i = 0; i < first.count; i++) {
		const struct drain *a = &first.all[i];
		const struct drain *b = drains_find(&second, a->ifname, a->plane);

		assert(a->plane < MPNIC_MAX_PLANES);
		if (!is_plain(a->ifname) || !is_plain(a->note) || !is_plain(a->user))
			continue;
		assert(b && b->time == a->time);
		assert(!strcmp(a->note, b->note) && !strcmp(a->user, b->user));
	}
	drains_free(&first);
	drains_free(&second);
	return 0;
}
