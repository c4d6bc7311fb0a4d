/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A connection's TCP stream, over which its lanes are made. It may share the planes' fate, and
 * TCP would then back off for minutes, so a stream that stalls is replaced. Only the sender's
 * calls make streams. The receiver's ask for one, and find out whether the sender lives.
 */
#ifndef MPNIC_STRIPE_LINK_H
#define MPNIC_STRIPE_LINK_H

#include "stripe/greeting.h"

struct link {
	struct wire_name peer;
	union stripe_address address;

	int fd;			/* or -1 */
	struct wire_record record;
	size_t have;
	size_t undelivered;	/* at most */
	uint64_t check_at;	/* when what was sent should be delivered, or 0 */
	bool stalled;
	bool bye_sent;		/* on this stream */
	bool parting;		/* it has said goodbye */

	struct {
		int fd;		/* or -1 */
		uint64_t at;
		bool sent;
		struct greeting_reader answer;
	} call;
	uint64_t complain_at;	/* of a first call that is not answered, or 0 */
};

/* The caller holds the engine's lock, and not the connection's. */
void link_init(struct link *link, const struct wire_name *peer,
	       const union stripe_address *address);
/* Reads only if a socket may be ready. Returns whether records came. */
bool link_serve(struct stripe_conn *conn, bool ready, uint64_t now);
/* Takes over the socket of a caller that has shown the secret. */
void link_answer(struct stripe_conn *conn, int fd);
/* Sends the final counts, once per stream. */
void link_bye(struct stripe_conn *conn);
void link_close(struct stripe_conn *conn);

#endif
