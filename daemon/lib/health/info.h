/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What daemons tell each other in the "info" field of hellos: records of a type
 * byte, a length byte and a value. Unknown types are skipped.
 */
#ifndef MPNIC_LIB_INFO_H
#define MPNIC_LIB_INFO_H

#include <stddef.h>

#include "lib/netlink/types.h"

enum mpnic_info_type {
	MPNIC_INFO_WITNESS = 1,
	MPNIC_INFO_ROCE,
	MPNIC_INFO_SUSPECT,	/* a node: the one peer with which pings were lost */
	MPNIC_INFO_PACE,
};

struct mpnic_info {
	size_t len;
	uint8_t bytes[MPNIC_INFO_LEN];
};

/* False if it does not fit. */
bool mpnic_info_put(struct mpnic_info *info, enum mpnic_info_type type, const void *value,
		    size_t len);
/* NULL if there is no whole record of the type. */
const uint8_t *mpnic_info_find(const struct mpnic_peer *peer, enum mpnic_info_type type,
			       size_t *len);

/*
 * A host whose every peer fails on a plane cannot tell its own port from the
 * plane's switches. Its peers can: they either still reach each other there, or
 * not. So each daemon gives its word on each plane, in a byte.
 */
enum mpnic_word {
	MPNIC_WORD_NONE,		/* too few peers to say */
	MPNIC_WORD_CLEAN_MAX = 250,	/* 1 and up: recent clean probes, in units */
	MPNIC_WORD_DOUBTFUL = 253,	/* trouble with several peers */
	MPNIC_WORD_CUT_OFF,		/* trouble with all peers */
	MPNIC_WORD_MY_PORT,		/* the port itself shows a fault */
};

#define MPNIC_WORD_UNIT	4

struct mpnic_witness {
	uint32_t stamp_ms;		/* only that it changes means anything */
	uint8_t words[MPNIC_MAX_PLANES];
};

bool mpnic_witness_put(struct mpnic_info *info, const struct mpnic_witness *w);
bool mpnic_witness_get(const struct mpnic_peer *peer, struct mpnic_witness *w);

/* What lets hosts compare their speed. All are in Mbit/s, of one plane, and 0 if unknown. */
struct mpnic_pace {
	uint32_t rate;		/* that trains of pings show to the usual peer */
	uint32_t load;		/* of data, on the busiest plane */
	uint32_t speed;		/* that the fastest port negotiated */
};

bool mpnic_pace_put(struct mpnic_info *info, const struct mpnic_pace *pace);
struct mpnic_pace mpnic_pace_get(const struct mpnic_peer *peer);

#endif
