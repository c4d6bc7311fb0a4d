/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_LIB_CLOCK_H
#define MPNIC_LIB_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t realtime_ms(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_REALTIME, &ts);
	return (uint64_t)ts.tv_sec * 1000 + ts.tv_nsec / 1000000;
}

#endif
