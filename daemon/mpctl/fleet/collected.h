/* SPDX-License-Identifier: GPL-2.0 */
/* Many hosts' "status -j", as they come from plain files, pdsh, clush or Ansible. */
#ifndef MPCTL_COLLECTED_H
#define MPCTL_COLLECTED_H

#include "lib/util/json.h"

#define COLLECTED_MAX_BYTES	(256 << 20)

/* source is the collector's name for the host, or else the file and line. */
struct collector {
	/* host is NULL if the collector gave none. The document lasts for the call. */
	void (*status)(const char *host, struct json_object *doc, void *arg);
	void (*failure)(const char *source, const char *cause, void *arg);
	void *arg;
};

/* Dies if the file cannot be read, or is too large. "-" is standard input. */
void collected_read(const char *path, const struct collector *c);
/* The same for text in memory. */
void collected_parse(const char *path, const char *text, const struct collector *c);

#endif
