/* SPDX-License-Identifier: GPL-2.0 */
/* What libFuzzer calls, and files for the parsers that read them. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

/* A directory of this process's own. */
const char *scratch_dir(void);
void scratch_write(const char *name, const void *data, size_t len);

#endif
