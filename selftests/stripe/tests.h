/* SPDX-License-Identifier: GPL-2.0 */
/* A test runs as a fiber, once for each of its seeds, and ends the process if it fails. */
#ifndef STRIPE_TESTS_H
#define STRIPE_TESTS_H

struct test {
	const char *name;
	void (*run)(void);
	unsigned int seeds;
	/* If set, the test passes only if a seed fails with this in its reason. */
	const char *caught;
};

/* Each ends with an empty entry. */
extern const struct test promise_tests[], setup_tests[], call_tests[];
extern const struct test plane_tests[], flush_tests[], stream_tests[];

#endif
