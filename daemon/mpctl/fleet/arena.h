/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For what is kept of each host. From malloc() it would lie scattered among json-c's short-lived
 * objects, and make each of their allocations slower.
 */
#ifndef MPCTL_ARENA_H
#define MPCTL_ARENA_H

#include <obstack.h>
#include <stdlib.h>
#include <string.h>

#include "mpctl/cli/cli.h"

#define obstack_chunk_alloc	malloc
#define obstack_chunk_free	free
#define ARENA_CHUNK		(1 << 20)

static inline void arena_init(struct obstack *arena)
{
	obstack_begin(arena, ARENA_CHUNK);
}

/* Zeroed. Running out of memory ends the program. */
static inline void *arena_alloc(struct obstack *arena, size_t size)
{
	return memset(must(obstack_alloc(arena, size)), 0, size);
}

static inline char *arena_text(struct obstack *arena, const char *text, size_t max)
{
	return obstack_copy0(arena, text, strnlen(text, max));
}

static inline void arena_free(struct obstack *arena)
{
	obstack_free(arena, NULL);
}

#endif
