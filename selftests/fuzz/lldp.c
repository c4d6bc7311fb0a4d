// SPDX-License-Identifier: GPL-2.0
/* Whatever a switch sends, its names come out as plain text. */
#include <assert.h>

#include "fuzz.h"
#include "lib/util/text.h"
#include "mpnicd/health/lldp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	struct far_end end = {};

	lldp_parse(data, len, &end);
	assert(!end.name[text_plain_span(end.name)]);
	assert(!end.switch_port[text_plain_span(end.switch_port)]);
	return 0;
}
