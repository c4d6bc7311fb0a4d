/* SPDX-License-Identifier: GPL-2.0 */
/* Pings, and their answers. A listener hears only those to its own pings. */
#ifndef MPNIC_LIB_ECHO_H
#define MPNIC_LIB_ECHO_H

#include "lib/netlink/client.h"

struct mpnic_echoes;

typedef void (*mpnic_echo_fn)(const struct mpnic_echo *echo, void *arg);

int mpnic_echoes_open(struct mpnic_client *c, struct mpnic_echoes **echoes);
void mpnic_echoes_close(struct mpnic_echoes *echoes);
int mpnic_echoes_fd(const struct mpnic_echoes *echoes);
/* A new one, whose echoes this listener will hear. */
uint32_t mpnic_echoes_ticket(struct mpnic_echoes *echoes);
/* Sends a burst, and a ping behind it. Returns at once. */
int mpnic_load(struct mpnic_client *c, uint32_t id, const struct mpnic_node *node,
	       const struct mpnic_load *load);
/* Pings each path to a peer, or starts to connect to it. Returns at once. */
int mpnic_ping(struct mpnic_client *c, struct mpnic_echoes *echoes, uint32_t id,
	       const struct mpnic_node *node, struct mpnic_ping *ping);
/* Hands over what has come, waiting up to wait_ms for the first. -ENOBUFS if some was lost. */
int mpnic_echoes_read(struct mpnic_echoes *echoes, unsigned int wait_ms, mpnic_echo_fn fn,
		      void *arg);

#endif
