/* SPDX-License-Identifier: GPL-2.0 */
/* What tests read of a host's inner state, and how they tamper with it. */
#ifndef SIM_HOST_INSPECT_H
#define SIM_HOST_INSPECT_H

#include "host.h"
#include "path/path.h"

/* These two must have met. */
const struct mpnic_path *host_path(const struct host *host, const struct host *peer,
				   unsigned int plane);
/* Bytes of truesize that the device has charged, both ways. */
long host_held(const struct host *host);
/* No frame is queued, in flight or waiting for its turn. */
bool host_holds_nothing(struct host *host);
/* Changes a few bits of @skb if it is an ack; with @sign, its tag still fits. */
void host_mangle_ack(const struct host *from, const struct host *to, struct sk_buff *skb,
		     bool sign);
/* Returns false unless @skb is a cell. */
bool host_advance_serial(struct sk_buff *skb, u32 by);

#endif
