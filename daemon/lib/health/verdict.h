/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whose fault it is, as a pure function of evidence:
 *
 *	mpnic_evidence_init(&ev, dev);
 *	for each peer:
 *		mpnic_sighting_init(&s, peer);
 *		mpnic_evidence_add(&ev, &s);
 *	mpnic_judge_reach(&ev, &reach);
 *	for each plane:
 *		mpnic_judge(&ev, plane, &verdict);
 *
 * A port includes its cable and its switch port. health.h says what the verdicts mean.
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
	MPNIC_SYMPTOM_MISCABLED,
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

/* What is wrong with a host as a whole, which no comparison of its planes would show. */
enum mpnic_trouble {
	MPNIC_TROUBLE_NONE,
	MPNIC_TROUBLE_MTU,		/* most peers' devices have another */
	MPNIC_TROUBLE_PARTED,		/* no plane leads to most peers */
	/* From here on, none answers. */
	MPNIC_TROUBLE_CUT_OFF,
	MPNIC_TROUBLE_KEY,
	MPNIC_TROUBLE_VERSION,
	MPNIC_TROUBLE_COUNT
};

/* The verdict on a host's peers as wholes. */
struct mpnic_reach {
	enum mpnic_trouble trouble;
	uint32_t answering;
	uint32_t silent;	/* peers that were known, and answer on no plane */
	unsigned int n_named;	/* the first few of those */
	struct mpnic_culprit named[MPNIC_BLAMED_MAX];
	uint32_t silent_ms;	/* since the latest of them was heard, or MPNIC_NEVER */
	char summary[384];	/* a clause; empty if all is well */
};

enum mpnic_presence {
	MPNIC_PRESENCE_UNTESTED,	/* idle, or without a session */
	MPNIC_PRESENCE_ANSWERING,
	MPNIC_PRESENCE_SILENT,
	MPNIC_PRESENCE_LEFT,		/* it was silent when it was last tried */
};

struct mpnic_path_sighting {
	bool tested;
	bool drained;			/* at either end */
	bool crossed;			/* it leads to another of the peer's planes */
	bool timed;			/* trains have shown its rate */
	enum mpnic_symptom symptom;	/* scattered loss is judged from the counts below */
	enum mpnic_direction direction;
	uint32_t age_ms;		/* of the symptom, or of the first loss */
	uint32_t answered_ms;		/* or MPNIC_NEVER */
	uint32_t sent;
	uint32_t lost;			/* either way */
	uint32_t lost_rx;		/* of those, on the way back */
	uint32_t data_sent, data_lost;	/* the part that is not pings */
};

/* What this host knows of one peer. */
struct mpnic_sighting {
	struct mpnic_culprit who;
	enum mpnic_presence presence;	/* paths count only if it is answering */
	uint32_t heard_ms;		/* or MPNIC_NEVER */
	uint32_t mtu;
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
	bool shared;			/* it hears other ports of this host */
	bool direct;			/* it is cabled straight to the next */
	struct mpnic_culprit neighbour;	/* has a name only if it is silent */
	uint32_t tested;
	uint32_t answered_ms;		/* the latest answer on a path without symptom */
	struct mpnic_tally admitted;	/* the peer says that its port is at fault */
	struct mpnic_tally failing;
	struct mpnic_tally delayed;
	struct mpnic_tally crossed;
	struct mpnic_tally losing;	/* every working path; "peers" counts those that lost any */
	uint32_t working, timed;
	uint64_t sent, lost, lost_rx;
	uint64_t pings, pings_lost;	/* the part of those that is not data */
	uint32_t worst_sent, worst_lost;
	struct mpnic_culprit worst;
};

struct mpnic_host_evidence {
	bool had_peers;
	bool searched;			/* for peers; the caller says so */
	uint32_t mtu;
	uint32_t answering, untested;
	uint32_t closed;		/* answering, with every plane drained at one end */
	struct mpnic_tally silent;
	uint32_t silent_now;		/* by a probe of late, however long they have been */
	uint32_t drawn, drawn_silent;	/* peers tried at random; the caller counts them */
	uint32_t other_mtus, other_mtu;	/* how many peers have one, and the latest */
	struct mpnic_stranger stranger;	/* the latest with another key or wire version */
	uint32_t worst_pings, worst_lost; /* of the peer that lost most on all planes together */
};

struct mpnic_evidence {
	uint32_t plane_mask;
	struct mpnic_host_evidence host;
	struct mpnic_plane_evidence planes[MPNIC_MAX_PLANES];
};

/* A peer's word counts once it has had this long to meet the same fault. */
#define MPNIC_WITNESS_DELAY_MS	1500

/* An answer that is older than this proves nothing about now. */
#define MPNIC_FRESH_MS		10000
/* A peer that has been silent this long was most likely switched off on purpose. */
#define MPNIC_FORGET_MS		3600000

void mpnic_culprit_init(struct mpnic_culprit *who, const struct mpnic_node *node, const char *name);
/* From one reading of a peer. Returns whether it is answering. */
bool mpnic_sighting_init(struct mpnic_sighting *s, const struct mpnic_peer *peer);
/* Adds the kernel's mean loss of data, which is old unless data flows. */
void mpnic_sighting_add_data(struct mpnic_sighting *s, const struct mpnic_peer *peer);

/* The lower median of the values that are not 0, leaving one out; 0 if there are none. */
uint64_t mpnic_median_of_others(const uint64_t values[MPNIC_MAX_PLANES], unsigned int skip);

void mpnic_evidence_init(struct mpnic_evidence *ev, const struct mpnic_dev *dev);
/* For MixedSpeeds=yes. */
void mpnic_excuse_speed(struct mpnic_port_evidence *port);
void mpnic_evidence_add(struct mpnic_evidence *ev, const struct mpnic_sighting *s);
/* The short way to add a peer that is silent, or has left. */
void mpnic_evidence_add_silent(struct mpnic_evidence *ev, const struct mpnic_culprit *who,
			       enum mpnic_presence presence, uint32_t heard_ms);
/* Whether no peer answers, though the host has had some or hears some. */
bool mpnic_is_cut_off(const struct mpnic_host_evidence *host);
void mpnic_judge_reach(const struct mpnic_evidence *ev, struct mpnic_reach *reach);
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
const char *mpnic_trouble_name(enum mpnic_trouble trouble);
/* Appends "a, b and 3 more". */
void mpnic_name_peers(char *buf, size_t size, const struct mpnic_culprit *first, uint32_t total);
/* "packet loss at h2" */
void mpnic_verdict_brief(const struct mpnic_verdict *v, char *buf, size_t size);

#endif
