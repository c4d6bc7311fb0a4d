/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whose fault it is, as a pure function of evidence:
 *
 *	mpnic_evidence_init(&ev, dev);
 *	for each peer:
 *		if (mpnic_sighting_init(&s, peer, realtime_ms()))
 *			mpnic_evidence_add(&ev, &s);
 *	for each plane:
 *		mpnic_judge(&ev, plane, &verdict);
 *
 * A port includes its cable and its switch port.
 */
#ifndef MPNIC_LIB_VERDICT_H
#define MPNIC_LIB_VERDICT_H

#include "lib/health/info.h"
#include "lib/netlink/types.h"

enum mpnic_blame {
	MPNIC_BLAME_NONE,	/* shown to be healthy */
	MPNIC_BLAME_LOCAL,
	MPNIC_BLAME_PEER,
	MPNIC_BLAME_FABRIC,
	MPNIC_BLAME_UNKNOWN,	/* a symptom without a culprit, or no evidence at all */
	MPNIC_BLAME_COUNT
};

/* From the mildest to the gravest; from MTU on, the path carries nothing. */
enum mpnic_symptom {
	MPNIC_SYMPTOM_NONE,
	MPNIC_SYMPTOM_SLOW,
	MPNIC_SYMPTOM_LATE,
	MPNIC_SYMPTOM_LOSS,
	MPNIC_SYMPTOM_ERRORS,
	MPNIC_SYMPTOM_FLAPPING,
	MPNIC_SYMPTOM_RDMA,
	MPNIC_SYMPTOM_MTU,
	MPNIC_SYMPTOM_NO_ANSWER,
	MPNIC_SYMPTOM_NO_ROUTE,
	MPNIC_SYMPTOM_NO_ADDRESS,
	MPNIC_SYMPTOM_CARRIER,
	MPNIC_SYMPTOM_NO_PORT,
	MPNIC_SYMPTOM_COUNT
};

#define MPNIC_BLAMED_MAX	4

struct mpnic_culprit {
	struct mpnic_node node;
	char name[MPNIC_NAME_LEN + 1];	/* escaped; the node id if it gave no name */
};

struct mpnic_verdict {
	enum mpnic_blame blame;
	enum mpnic_symptom symptom;
	enum mpnic_direction direction;
	uint32_t tested;	/* peers */
	uint32_t affected;
	uint32_t loss_ppm;	/* towards those affected */
	unsigned int n_blamed;	/* the first few, with MPNIC_BLAME_PEER */
	struct mpnic_culprit blamed[MPNIC_BLAMED_MAX];
	char summary[384];	/* a sentence */
	char evidence[512];
	char advice[192];	/* what to do next; empty if nothing */
};

struct mpnic_path_sighting {
	bool tested;
	enum mpnic_symptom symptom;	/* scattered loss is judged from the counts below */
	enum mpnic_direction direction;
	uint32_t age_ms;		/* of the symptom, or of the first loss */
	uint32_t answered_ms;		/* or MPNIC_NEVER */
	uint32_t sent;
	uint32_t lost;			/* either way */
	uint32_t lost_rx;		/* of those, on the way back */
};

/* What this host knows of one peer. */
struct mpnic_sighting {
	struct mpnic_culprit who;
	uint32_t witness_ms;		/* the age of its word, or MPNIC_NEVER */
	struct mpnic_witness witness;
	struct mpnic_path_sighting paths[MPNIC_MAX_PLANES];
};

/* What the port says of itself. Callers may add to what the device showed. */
struct mpnic_port_evidence {
	char name[IF_NAMESIZE];
	enum mpnic_symptom symptom;
	uint32_t speed;
	uint32_t usual_speed;		/* of most other ports, if that is higher */
	char detail[192];		/* counters and the like, as text */
};

/* Peers with one kind of trouble on a plane. */
struct mpnic_tally {
	uint32_t peers;
	enum mpnic_symptom symptom;	/* the gravest */
	uint32_t slow;			/* peers whose symptom is that */
	unsigned int directions;
	uint32_t youngest_ms;
	struct mpnic_culprit first[MPNIC_BLAMED_MAX];
	/* Their own word on the plane, given after the trouble began. */
	uint32_t clean, clean_probes, doubtful, cut_off;
	uint32_t awaited;		/* have a daemon that has yet to meet the fault */
};

struct mpnic_plane_evidence {
	struct mpnic_port_evidence port;
	uint32_t tested;
	uint32_t answered_ms;		/* the latest answer on a path without symptom */
	struct mpnic_tally admitted;	/* the peer says that its port is at fault */
	struct mpnic_tally failing;
	struct mpnic_tally delayed;
	struct mpnic_tally losing;	/* every working path; "peers" counts those that lost any */
	uint32_t working;
	uint64_t sent, lost, lost_rx;
	uint32_t worst_sent, worst_lost;
	struct mpnic_culprit worst;
};

struct mpnic_evidence {
	uint32_t plane_mask;
	struct mpnic_plane_evidence planes[MPNIC_MAX_PLANES];
};

/* A peer's word counts once it has had this long to meet the same fault. */
#define MPNIC_WITNESS_DELAY_MS	1500

/*
 * From one reading of a peer that was probed a moment ago. False if the peer
 * tells nothing about any plane: it is lost, idle or has no session.
 */
bool mpnic_sighting_init(struct mpnic_sighting *s, const struct mpnic_peer *peer,
			 uint64_t wall_ms);

/*
 * The planes whose round trip to one peer is over twice that of the others and
 * longer by margin_ns. Give the least of several samples, and 0 for none.
 */
uint32_t mpnic_late_planes(const uint64_t rtt_ns[MPNIC_MAX_PLANES], uint64_t margin_ns);

void mpnic_evidence_init(struct mpnic_evidence *ev, const struct mpnic_dev *dev);
/* For MixedSpeeds=yes. */
void mpnic_excuse_speed(struct mpnic_port_evidence *port);
void mpnic_evidence_add(struct mpnic_evidence *ev, const struct mpnic_sighting *s);
/* A plane outside plane_mask gets MPNIC_SYMPTOM_NO_PORT. */
void mpnic_judge(const struct mpnic_evidence *ev, unsigned int plane, struct mpnic_verdict *v);

/* Whether the plane loses pings, and more of them could still show where. */
bool mpnic_loss_is_unplaced(const struct mpnic_evidence *ev, unsigned int plane);

/* This host's word on a plane, after so many recent probes that came back. */
uint8_t mpnic_word(const struct mpnic_evidence *ev, unsigned int plane, uint32_t clean_probes);

/* Fills in a verdict's sentences, as mpnic_judge() does. */
void mpnic_explain(const struct mpnic_plane_evidence *p, const struct mpnic_tally *t,
		   struct mpnic_verdict *v);

/* "healthy", "local-port", "peer-port", "fabric" or "unknown". */
const char *mpnic_blame_name(enum mpnic_blame blame);
const char *mpnic_symptom_name(enum mpnic_symptom symptom);

#endif
