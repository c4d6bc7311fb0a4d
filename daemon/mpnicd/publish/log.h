/* SPDX-License-Identifier: GPL-2.0 */
/* What the daemon says: to the journal or standard error, and to the history file. */
#ifndef MPNICD_LOG_H
#define MPNICD_LOG_H

#include <syslog.h>

#include "lib/health/verdict.h"
#include "lib/util/util.h"

#define LOG_TEXT_MAX	1280

/* What a message is about. All but the kind may be left out. */
struct topic {
	const char *kind;
	const char *ifname;
	bool has_plane;
	unsigned int plane;
	const char *port;
	const char *peer;
	const struct mpnic_verdict *verdict;
};

void log_open(void);
/* The text is escaped here. LOG_INFO goes to the history alone. */
__printf(3, 4) void log_event(int priority, const struct topic *topic, const char *fmt, ...);

/*
 * A problem lasts, and is logged once. Its owner reports all of its problems
 * again at each pass, and then calls problems_settle() to drop the others.
 */
enum problem_owner {
	PROBLEM_CONFIG,
	PROBLEM_MODULE,
	PROBLEM_DEVICES,
	PROBLEM_POLICY,
	PROBLEM_STATE,
	PROBLEM_PUBLISH,
	PROBLEM_RDMA,
	PROBLEM_JOBS,
	PROBLEM_ADDRESSES,
	PROBLEM_HISTORY,
	PROBLEM_OWNERS
};

__printf(2, 3) void problem(enum problem_owner owner, const char *fmt, ...);
void problems_settle(enum problem_owner owner);
unsigned int problems_count(void);
unsigned int problems_of(enum problem_owner owner);
const char *problem_text(unsigned int index);
enum problem_owner problem_owner(unsigned int index);

#endif
