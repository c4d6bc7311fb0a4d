/* SPDX-License-Identifier: GPL-2.0 */
/* Many hosts' "status -j", as they come from plain files, pdsh, clush, srun or Ansible. */
#ifndef MPCTL_COLLECTED_H
#define MPCTL_COLLECTED_H

#include "lib/util/json.h"

/* Clocks that differ by minutes must not matter. */
#define COLLECTED_MAX_AGE_MS	3600000

struct collector {
	const char *expected;	/* the value of --hosts, or NULL */
	bool wants_rdma;	/* without it, the planes' "rdma" is dropped */
	/* label is the collector's name for the host, or NULL. The document lasts for the call. */
	void (*status)(const char *label, struct json_object *doc, void *arg);
	/* source is a host, or else a task, or a file and line. */
	void (*failure)(const char *source, const char *cause, void *arg);
	void *arg;
};

/* Dies if a file cannot be read, or is too large. "-" is standard input. */
void collected_read(char *const *paths, const struct collector *c);
/* What a host calls itself; the label stands in for names like "localhost". */
const char *collected_name(const char *label, struct json_object *doc, struct json_object *device);

#endif
