/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Making and reading greetings, and the addresses and names in them. */
#ifndef MPNIC_STRIPE_GREETING_H
#define MPNIC_STRIPE_GREETING_H

#include <arpa/inet.h>

#include "stripe/base.h"
#include "stripe/wire.h"

#define PEER_NAME_MAX	(STRIPE_NAME_MAX + INET6_ADDRSTRLEN + 4)

struct greeting_reader {
	struct wire_greeting greeting;
	size_t have;
};

/* -EAGAIN until it is whole, and -EPROTO for what is no greeting. */
int greeting_read(struct greeting_reader *reader, int fd);
int greeting_send(const struct wire_greeting *greeting, int fd);
/* With no group, it tells nothing but the version. */
struct wire_greeting greeting_make(const struct stripe_config *config,
				   enum wire_greeting_kind kind, const struct stripe_group *group);
/* -EPROTO, with the cause appended to the line, if the two ends cannot work together. */
int greeting_check(const struct stripe_config *config, const struct stripe_group *group,
		   const struct wire_greeting *greeting, char *line);
/* "node7 (10.0.0.7)". The host's name may be NULL. */
void peer_name(char name[PEER_NAME_MAX], const char *host, const struct wire_address *address);

struct wire_address address_to_wire(const union stripe_address *address);
union stripe_address address_from_wire(const struct stripe_config *config,
				       const struct wire_address *wire);

#endif
