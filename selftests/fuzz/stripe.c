// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "stripe.h"

static const uint8_t *input;
static size_t input_left;

size_t take(void *data, size_t size)
{
	size_t taken = size < input_left ? size : input_left;

	memset(data, 0, size);
	if (taken)
		memcpy(data, input, taken);
	input += taken;
	input_left -= taken;
	return taken;
}

uint8_t take_byte(void)
{
	uint8_t byte;

	take(&byte, 1);
	return byte;
}

static void report(const char *why)
{
	fprintf(stderr, "FAILED: %s\n", why);
	abort();
}

static void *run(void *arg)
{
	fabric_plain(2, 3);
	fabric.hostile = true;
	fabric.command_ns = 20 * USEC;
	nodes_build();
	nodes[0].config.timeout_ns = FUZZ_TIMEOUT_NS;
	nodes[1].config.timeout_ns = FUZZ_TIMEOUT_NS;
	nodes_open();
	play();
	nodes_close();
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	input = data;
	input_left = len;
	sim.failed = report;
	sim.tracing = getenv("MPNIC_TRACE");
	sim_reset(1);
	fiber_main(run, NULL, 120 * SEC);
	return 0;
}
