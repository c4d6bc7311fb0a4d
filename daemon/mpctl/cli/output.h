/* SPDX-License-Identifier: GPL-2.0 */
/* Text for people. All that goes through here is escaped. */
#ifndef MPCTL_OUTPUT_H
#define MPCTL_OUTPUT_H

#include "lib/health/health.h"
#include "lib/util/util.h"

enum colour {
	COLOUR_NONE,
	COLOUR_GOOD,
	COLOUR_WARN,
	COLOUR_BAD,
	COLOUR_BOLD,
};

bool colour_wanted(void);
enum colour state_colour(enum mpnic_state state);
enum colour health_colour(enum health health);

/* Prints part of a line, or a whole one. */
__printf(2, 3) void put(enum colour colour, const char *fmt, ...);
__printf(1, 2) void say(const char *fmt, ...);
/* A lead and a text; on a terminal, further lines are wrapped and indented to match. */
void paragraph(const char *lead, const char *text);

/* A short string that is returned by value: use it as format_time(t).s. */
struct word {
	char s[96];
};

struct word format_ns(uint64_t ns);		/* "153us", or "-" for 0 */
struct word format_span(uint64_t ms);		/* "3m 20s" */
struct word format_speed(uint64_t mbit);	/* "400G", or "-" for 0 */
struct word format_rate(double bits);		/* "1.2 Gbit/s" */
struct word format_bytes(uint64_t bytes);	/* "64K" */
struct word format_ppm(uint32_t ppm);		/* "0.25%" */
struct word format_time(uint64_t seconds);	/* local date and time */
struct word format_since(uint64_t since_ms);	/* the same, and "(3m 20s ago)" */
struct word format_planes(uint32_t mask);	/* "0, 2" */
/* The peer's host name, or its node id while that is unknown. */
struct word format_peer(const char *name, const struct mpnic_node *node);
const char *plural(uint64_t n);
/* What a reason means, in a few words. */
const char *reason_text(enum mpnic_reason reason);
const char *direction_text(enum mpnic_direction direction);

struct table {
	struct libscols_table *table;
	struct libscols_line *line;	/* the one being filled */
	size_t cells;
};

/* Headings are separated by blanks; one that starts with '>' aligns to the right. */
void table_start(struct table *t, const char *headings);
/* Cells fill each row from the left. */
__printf(3, 4) void table_cell(struct table *t, enum colour ink, const char *fmt, ...);
/* Prints the table and frees it. */
void table_end(struct table *t);

#endif
