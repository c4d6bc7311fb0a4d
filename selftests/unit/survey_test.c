// SPDX-License-Identifier: GPL-2.0
/* Which planes mpctl calls late, given their least round trips in microseconds. */
#include "mpctl/survey.h"
#include "tap.h"

static uint32_t late(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	uint64_t delay_ns[MPNIC_MAX_PLANES] = { a * 1000, b * 1000, c * 1000, d * 1000 };

	return survey_outliers(delay_ns, 1000000);
}

int main(void)
{
	check(!late(40, 140, 240, 340), "planes of unequal length are not late");
	check(late(40, 4140, 240, 340) == BIT(1), "one that is milliseconds behind is");
	check(late(40, 4140, 240, 9000) == (BIT(1) | BIT(3)), "and so are two");
	check(late(40, 4140, 0, 0) == BIT(1), "and one of only two");
	check(!late(1000, 2000, 3000, 4200), "the slope of a busy host is no fault");
	check(!late(600, 0, 2400, 3300), "nor is it with a plane missing");
	return tap_done();
}
