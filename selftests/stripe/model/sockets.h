/* SPDX-License-Identifier: GPL-2.0 */
/* What tests may do to the sockets behind stripe/tcp.h. */
#ifndef STRIPE_SOCKETS_H
#define STRIPE_SOCKETS_H

#include "fabric.h"
#include "stripe/tcp.h"

union stripe_address host_address(const struct host *host);
/* Where the host listens. */
union stripe_address sockets_listener(const struct host *host);
/* Resets the host's connections, as a firewall does that has lost its state. */
void sockets_break(const struct host *host);
/* As if the peer had sent this, on each of the host's connections. */
void sockets_inject(const struct host *host, const void *data, size_t size);
/* Closes its sockets, as the kernel does when a process dies. */
void sockets_orphan(const struct host *host);
void sockets_reset(void);

#endif
