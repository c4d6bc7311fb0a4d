/* SPDX-License-Identifier: GPL-2.0 */
/* Moves attributes into and out of structures, by the generated tables of spec.c. */
#ifndef MPNIC_LIB_FIELDS_H
#define MPNIC_LIB_FIELDS_H

#include "lib/util/util.h"

enum field_type {
	FIELD_NONE,
	FIELD_U8,
	FIELD_U16,
	FIELD_U32,
	FIELD_U64,
	FIELD_FLAG,
	FIELD_STRING,	/* an array in a reply, and a pointer in a request */
	FIELD_BINARY,
	FIELD_ADDRESS,	/* struct mpnic_addr */
	FIELD_PREFIX,	/* struct prefix */
	FIELD_COUNTERS,	/* a nest, as an array of uint64_t by attribute */
	FIELD_NEST,	/* any other nest, which the caller reads */
};

/* What a second member says of the attribute. */
enum field_shape {
	SHAPE_PLAIN,
	SHAPE_OPTIONAL,	/* bool: it is present */
	SHAPE_SIZED,	/* unsigned int: its length */
	SHAPE_LIST,	/* unsigned int: how many are in the array */
};

struct field {
	enum field_type type;
	enum field_shape shape;
	uint32_t offset;
	uint32_t size;		/* of one value */
	uint32_t room;		/* for this many, in a list */
	uint32_t companion;	/* the second member's offset */
};

struct field_table {
	const struct field *by_attr;
	size_t count;
};

#define FIELD_TABLE(array)	{ array, ARRAY_SIZE(array) }

/* For members of the structure that OBJECT names. */
#define MEMBER(m)		((*(OBJECT *)0).m)
#define PLACE(t, s, m, room, companion) \
	{ FIELD_##t, SHAPE_##s, offsetof(OBJECT, m), sizeof(MEMBER(m)), room, companion }
#define FIELD(t, m)		PLACE(t, PLAIN, m, 1, 0)
#define OPTIONAL(t, m, has)	PLACE(t, OPTIONAL, m, 1, offsetof(OBJECT, has))
#define SIZED(t, m, len)	PLACE(t, SIZED, m, 1, offsetof(OBJECT, len))
#define LIST(t, m, n)		PLACE(t, LIST, m[0], ARRAY_SIZE(MEMBER(m)), offsetof(OBJECT, n))

struct nlattr;
struct nlmsghdr;

typedef void (*nest_fn)(const struct nlattr *nest, void *object);

/*
 * Unknown attributes are skipped, numbers of no known width read as 0, and what
 * is too long is cut. Members whose attributes are absent stay as they are.
 */
void fields_read(const struct field_table *table, const struct nlmsghdr *msg, void *object,
		 nest_fn fn);
void fields_read_nest(const struct field_table *table, const struct nlattr *nest, void *object,
		      nest_fn fn);

/* Zeroes and NULLs are left out, unless optional. False if a text is longer than a note. */
bool fields_write(const struct field_table *table, struct nlmsghdr *req, const void *object);

#endif
