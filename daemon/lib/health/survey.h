/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A small sample of peers, and what repeated pings of them show. The daemon keeps one going, and
 * mpctl makes a brief one. All but survey_visit() is pure, and takes the time as an argument.
 */
#ifndef MPNIC_LIB_SURVEY_H
#define MPNIC_LIB_SURVEY_H

#include "lib/health/verdict.h"
#include "lib/netlink/echo.h"

#define SURVEY_PEERS	8
#define SURVEY_ROUNDS	16
#define DELAY_SAMPLES	6
#define TRAIN_SAMPLES	3
#define CLEAN_BUCKETS	3

enum probe_kind {
	PROBE_NONE,
	PROBE_HELLO,	/* brings the peer's word */
	PROBE_HEALTH,	/* the kernel's own test of each path; it also makes the session */
	PROBE_SMALL,
	PROBE_FULL,
	PROBE_TRAIN,
};

/* One ping on each plane, and the answers so far. */
struct round {
	enum probe_kind kind;
	uint32_t ticket;
	uint32_t planes;
	uint32_t returned, copied;	/* answered on their own plane, and on another */
	uint64_t sent_ms;
};

/* The history of one path. */
struct trail {
	uint64_t data_lost;			/* the kernel's count at the last reading */
	uint32_t missed, missed_rx;		/* small pings in a row */
	uint64_t missed_from_ms, missed_to_ms;	/* when the first and the last were sent */
	uint32_t missed_full;
	bool returned, copied;			/* as in a round, of any ping so far */
	uint32_t sent, lost, lost_rx;
	uint32_t rtt_ns[DELAY_SAMPLES];		/* the latest first, here and below */
	uint64_t rtt_ms;			/* when that was begun */
	uint32_t wire_ns[TRAIN_SAMPLES];	/* what a train takes more than a small ping */
	uint64_t queued_from_ms, queued_to_ms;	/* it had a queue under traffic */
	uint64_t since_ms;			/* of the symptom */
};

struct watch {
	struct mpnic_node node;
	bool used;
	bool live;			/* it answers */
	bool drawn;			/* at random, and not yet counted as such */
	bool all_copied;		/* in the latest round that was counted */
	bool seems_slow;		/* by the latest train */
	bool has_stamp;
	enum probe_kind probe, ping;	/* the latest sent, and the latest from PROBE_SMALL on */
	uint32_t rtt_ms;		/* the longest of late */
	uint64_t added_ms, read_ms, probed_ms, greeted_ms, health_ms, full_ms;
	uint64_t answered_ms;		/* of its last echo */
	uint64_t asked_ms;		/* of the first probe since */
	uint32_t unanswered;		/* probes since */
	unsigned int first_round, n_rounds;
	struct round rounds[SURVEY_ROUNDS];	/* a ring of those that are not yet counted */

	struct round train;		/* the latest */
	uint32_t train_bits;
	unsigned int trains;
	uint64_t wire_ns;		/* of its usual plane; kept, since every visit needs all */
	uint64_t slow_ms;		/* since when it seems so */
	uint32_t slow;			/* the planes that are, by all the latest trains */

	/* Its own word. */
	struct mpnic_pace pace;
	uint32_t stamp;
	uint64_t stamp_changed_ms;	/* 0 until its daemon is seen to be alive */

	struct mpnic_sighting seen;
	struct trail trails[MPNIC_MAX_PLANES];
};

struct survey {
	bool brief;			/* it may have less than a second */
	uint64_t late_ns;
	bool mixed_speeds;
	struct watch watches[SURVEY_PEERS];

	/* Of this host's device. */
	struct mpnic_node self;
	uint32_t mtu, speed;
	uint64_t counted_ms;
	uint64_t bytes[MPNIC_MAX_PLANES][2];	/* sent and received by then */
	uint64_t load[MPNIC_MAX_PLANES];	/* Mbit/s, in the busier direction */

	/* An episode runs from a lost ping until enough have come back since. */
	bool in_episode;
	bool placed;			/* its losses need no more samples */
	uint32_t visits, losses, quiet_visits;
	uint64_t loss_since_ms[MPNIC_MAX_PLANES];
	uint32_t answering;		/* planes on which a ping returned; others may clear it */
	/* Pings that returned from peers with no loss: of late, and since the plane lost one. */
	uint32_t clean[CLEAN_BUCKETS][MPNIC_MAX_PLANES];
	uint32_t clean_since_loss[MPNIC_MAX_PLANES];

	uint64_t train_ms;		/* when the latest train left */
	uint32_t train_length_ms;	/* how long it took, on the slowest plane so far */
	uint64_t suspicion_ms;		/* when a peer last began to seem slow */
};

/* survey.c */
/* Call it first, and then with each new reading of the device. */
void survey_follow(struct survey *s, const struct mpnic_dev *dev, uint64_t now);
struct watch *survey_find(struct survey *s, const struct mpnic_node *node);
/*
 * Starts to watch a peer. The place is taken from a silent peer, or else from
 * the troubled or the untroubled, whichever are more, so that both stay in view.
 * Returns NULL if the peer is watched already.
 */
struct watch *survey_add(struct survey *s, const struct mpnic_node *node, uint64_t now);
unsigned int survey_count(const struct survey *s, bool live_only);
/* Takes a reading of the peer, after all echoes that have come. */
void survey_observe(struct survey *s, struct watch *w, const struct mpnic_peer *peer,
		    uint64_t now);
/* What to send next. The caller sends it, and says so. */
enum probe_kind survey_plan(const struct survey *s, const struct watch *w, uint64_t now,
			    struct mpnic_ping *ping);
void survey_sent(struct survey *s, struct watch *w, enum probe_kind kind,
		 const struct mpnic_ping *ping, uint64_t now);
void survey_echo(struct survey *s, const struct mpnic_echo *echo, uint64_t now);
/* Echoes were lost on this host, so the pings that are out prove nothing. */
void survey_void(struct survey *s);
/* Some path shows a sign of trouble, which more pings would prove or dispel. */
bool survey_is_undecided(const struct survey *s);
/* False if the watch has no recent reading. */
bool survey_sighting(const struct survey *s, const struct watch *w, uint64_t now,
		     struct mpnic_sighting *seen);
/* Call it twice a second: it also ages the count of clean pings. */
void survey_give_word(struct survey *s, const struct mpnic_evidence *ev, uint64_t now,
		      struct mpnic_info *info);

/* loss.c */
void loss_count(struct survey *s, struct watch *w, const struct round *round,
		const struct mpnic_peer *peer, uint64_t now);
/* Marks the paths on which pings, or full-size ones, no longer pass. */
void loss_judge(struct watch *w);
bool loss_seen(const struct watch *w);
void loss_open_episode(struct survey *s);
/* Notes whether the episode still needs fast probing. */
void loss_review(struct survey *s, const struct mpnic_evidence *ev);
bool loss_is_urgent(const struct survey *s);
/* Pings were lost, of too few to prove a loss that all planes share. */
bool loss_is_unproven(const struct survey *s);

/* delay.c */
void delay_add(const struct survey *s, struct trail *t, uint32_t rtt_ns, uint64_t now);
void delay_add_train(struct trail *t, uint32_t rtt_ns);
/* Marks the paths that are late or slow. */
void delay_judge(struct survey *s, struct watch *w, uint64_t now);
/* The planes that seem late by too few samples, or lack any when others have some. */
uint32_t delay_unproven(const struct survey *s, const struct watch *w);
bool delay_wants_train(const struct survey *s, const struct watch *w, uint64_t now);
struct mpnic_pace delay_pace(const struct survey *s);
/* The planes whose delay stands well clear of the rest; 0 is not measured. */
uint32_t delay_outliers(const uint64_t delay_ns[MPNIC_MAX_PLANES], uint64_t margin_ns);

/* visit.c */
struct visitor {
	struct mpnic_client *client;
	struct mpnic_echoes *echoes;
	uint32_t dev_id;
};

/* Takes the echoes, waiting up to wait_ms for the first. */
void survey_listen(const struct visitor *v, struct survey *s, unsigned int wait_ms);
/* Reads the peer into *peer, and probes it if asked to. A peer that is gone frees its place. */
int survey_visit(const struct visitor *v, struct survey *s, struct watch *w, bool probe,
		 struct mpnic_peer *peer);

#endif
