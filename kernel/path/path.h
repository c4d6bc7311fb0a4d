/* SPDX-License-Identifier: GPL-2.0 */
/* The ways to one peer, and their health. All of the peer's channels read this
 * without a lock, and write to it seldom.
 */
#ifndef MPNIC_PATH_PATH_H
#define MPNIC_PATH_PATH_H

#include "lib/alarm.h"
#include "lib/session.h"
#include "path/underlay.h"

struct mpnic_route;

/* So long after its last use a peer is still probed, at least. */
#define MPNIC_ACTIVE_NS		(5LL * NSEC_PER_SEC)
/* Upkeep that traffic calls for is done this seldom. */
#define MPNIC_UPKEEP_NS		(100 * NSEC_PER_MSEC)

/* The addresses of the peer's ports, by its own plane numbers. Replaced whole. */
struct mpnic_remote {
	struct rcu_head rcu;
	u32 count;
	struct mpnic_addresses ports[];
};

/* Rounds of probes, until the path has passed or is out for another cause. */
struct mpnic_check {
	ktime_t next_at;	/* 0 unless a check runs */
	u32 nonce;
	u32 stamp;		/* of the round under way */
	u8 rounds;		/* sent since the last pass */
	u8 misses;		/* of those, while other paths answered */
	u8 passes;		/* in a row */
	u8 small_answers;	/* a bit a round, the latest lowest */
	bool full;		/* only a full-size probe passes */
};

/* Pings that user space asked for. */
struct mpnic_pings {
	u64 await_any;		/* a bit for each of the last, by its serial */
	u64 await_here;
	u32 sent;
	u32 reached;
	u32 returned;
	u32 rtt_ns;
};

#define MPNIC_RACERS		4

/* Pings that leave together: the first from a channel's source port, the rest from others. */
struct mpnic_race {
	__be16 ports[MPNIC_RACERS];
	u32 arrivals[MPNIC_RACERS];
	u32 nonce;
	u8 heard;		/* a bit a port */
	bool due;
};

/* Segments that channels have carried on a path. */
struct mpnic_path_counts {
	u64 sent;
	u64 lost;
	u64 repairs;
	u64 received;
};

/* One of this host's ports, and an address of the peer that a route through that
 * port reaches, as a probe has proved. It lives as long as the peer, under the
 * paths' lock; channels read the first group without it.
 */
struct mpnic_path {
	struct mpnic_route __rcu *route; /* swapped with xchg() */
	u8 plane;			/* of our port */
	u8 far_plane;			/* the peer's number for its port */
	u8 kind;			/* which of that port's addresses is in use */
	u8 epoch;			/* moves when what was learned of the way is void */
	__be16 source_port;		/* the last that a probe passed by */
	bool no_route;			/* written unlocked */
	ktime_t moved_at;		/* when a source port last failed and another passed */
	ktime_t sampled_at;		/* of the next three */
	u32 one_way;			/* the peer's stamp of an arrival, less ours */
	u32 rtt_ns;
	u32 least_rtt_ns;
	u32 pong_rtt_ns;		/* of the latest answer, however late */
	ktime_t pong_at;

	bool proven;			/* the address has answered */
	bool greeted;			/* the handshake came by it, so it will do until then */
	bool trusted;			/* since the plane last came up */
	bool suspect;			/* a probe is missing */
	bool forwarded;			/* the port is cabled to a third host */
	bool narrow;			/* small probes pass, and full-size ones do not */
	enum mpnic_reason fault;	/* what checks or losses found */
	enum mpnic_state state;
	enum mpnic_reason reason;
	enum mpnic_direction direction;
	u32 loss_ppm;
	u8 lossy_rounds;		/* since the loss was last low */
	u8 next_port;			/* for a probe to try */
	struct mpnic_check check;
	struct mpnic_pings pings;
	struct mpnic_race race;
	struct mpnic_path_counts counts;
	ktime_t received_at;
	u32 changes;
	u32 hears;			/* the peer's planes that were heard on our port */
	ktime_t changed_at;

	/* When the latest cell left that any channel knows to have arrived; unlocked. */
	ktime_t delivered_at;
	/* Running counts of packets of load: the peer's, and ours that it reflected. */
	atomic_t load_received;
	atomic_t load_returned;
};

/* What channels act on, mostly as bitmaps of planes. Read without the lock. */
struct mpnic_choice {
	u32 generation;		/* moves after each change below, or of the session */
	enum mpnic_peer_state state;
	u32 max_frame;
	u32 good;		/* up, and not suspect */
	u32 best;		/* @good, or else what is left */
	u32 alive;		/* may yet deliver what was sent on them */
	u32 narrow;		/* pass only pieces */
};

/* What the peer says of its planes, by its numbers. */
struct mpnic_hearsay {
	u32 version;
	u32 present;
	u32 carrier;
	u32 drained;
	u32 held;
	u32 failed;
};

struct mpnic_paths {
	/* Written under the lock, and read without. */
	struct mpnic_underlay *underlay;
	struct mpnic_session __rcu *session;	/* NULL before the first hello */
	struct mpnic_remote __rcu *remote;
	struct mpnic_choice choice;
	u32 view_generation;		/* that @choice follows from */
	u32 elsewhere;			/* planes whose ports rightly do not lead to the peer */
	u32 failed;			/* planes with a fault */
	u32 failed_changes;
	u32 late;			/* planes that a channel found late */
	u32 give_up_ms;			/* the peer's */
	u16 port_seed;
	struct mpnic_hearsay hearsay;
	ktime_t heard_at;		/* an ack or a probe */
	ktime_t asked_at;		/* the first probe unanswered since; or 0 */
	ktime_t active_at;
	u32 planes;			/* that have a path */
	struct mpnic_path *of[MPNIC_MAX_PLANES];

	spinlock_t lock;		/* nests inside a channel's */
	struct mpnic_alarm alarm;
	u64 node;			/* the peer's; fixed */
	ktime_t judged_at;
	u32 mtu;			/* the peer's */
	u32 usable;			/* planes that could carry data */
	ktime_t state_at;
	u32 answered_stamp;		/* of our latest ping known to arrive */
	ktime_t answered_at;
	ktime_t check_at;		/* the next probe is due; or 0 */
	ktime_t examine_until;		/* user space wants full-size probes */
	ktime_t search_until;		/* frames are waiting for a route */
	ktime_t searched_at;		/* when we last helped the peer's search */
	ktime_t reference_at;
	u8 reference_plane;
	u8 tells;			/* tries left to tell of our view */
	u32 tell_stamp;
};

/* What a channel has seen of a path since it last said so. */
struct mpnic_report {
	u32 sent;
	u32 repairs;
	u32 delivered;
	u32 lost;
	u32 pardoned;		/* reported lost, but only late */
	u32 one_way;
	u32 rtt_ns;
	ktime_t sampled_at;
	bool late;
	bool cut;		/* the loss began a new round of congestion */
	bool closed;		/* the window cannot shrink further */
	bool overdue;		/* nothing later has arrived either */
	bool oversize;		/* what was lost is larger than what arrived */
};

#define mpnic_for_each_path(path, paths, mask)				\
	for (u32 path##_left = (mask);					\
	     path##_left &&						\
	     ((path) = (paths)->of[__ffs(path##_left)], true);		\
	     path##_left &= path##_left - 1)

static inline u32 mpnic_view_generation(const struct mpnic_underlay *underlay)
{
	/* Pairs with the release in underlay.c's commit(). */
	return smp_load_acquire(&underlay->view.generation);
}

/* Planes that have a path. Needs no lock. */
static inline u32 mpnic_paths_planes(const struct mpnic_paths *paths)
{
	/* Pairs with the release in mpnic_path_get(). */
	return smp_load_acquire(&paths->planes);
}

/* Those of them by which a packet might get to the peer. */
static inline u32 mpnic_paths_ways(const struct mpnic_paths *paths)
{
	return mpnic_paths_planes(paths) & READ_ONCE(paths->underlay->view.carrier) &
	       ~READ_ONCE(paths->elsewhere);
}

static inline bool mpnic_paths_are_active(const struct mpnic_paths *paths, ktime_t now)
{
	ktime_t active_at = READ_ONCE(paths->active_at);

	/* A frame may wait one hold for its number, and another for its ack. */
	return active_at &&
	       now - active_at < max(MPNIC_ACTIVE_NS, 2 * mpnic_give_up_ns(paths->underlay));
}

/* 0 unless an answer came lately. Needs no lock. */
static inline u32 mpnic_path_pong_rtt(const struct mpnic_path *path, ktime_t now)
{
	return now - READ_ONCE(path->pong_at) < NSEC_PER_SEC ? READ_ONCE(path->pong_rtt_ns) : 0;
}

/* However many @planes are in doubt, a peer is asked no more often than for eight. */
static inline unsigned int mpnic_doubt_factor(u32 planes)
{
	return DIV_ROUND_UP(hweight32(planes), 8) ?: 1;
}

/* Have probes gone unanswered for @ns? */
static inline bool mpnic_paths_silent_for(const struct mpnic_paths *paths, s64 ns, ktime_t now)
{
	ktime_t asked_at = READ_ONCE(paths->asked_at);

	return asked_at && now - asked_at > ns;
}

/* These need only RCU. */
const struct mpnic_addresses *mpnic_paths_far_port(const struct mpnic_paths *paths,
						   unsigned int far_plane);
bool mpnic_paths_is_source(const struct mpnic_paths *paths, unsigned int far_plane,
			   const struct in6_addr *address);
void mpnic_paths_describe(const struct mpnic_paths *paths, struct mpnic_wire_view *view);

static inline const struct mpnic_addresses *mpnic_path_addresses(const struct mpnic_paths *paths,
								 const struct mpnic_path *path)
{
	return mpnic_paths_far_port(paths, READ_ONCE(path->far_plane));
}

static inline const struct in6_addr *mpnic_path_address(const struct mpnic_paths *paths,
							const struct mpnic_path *path)
{
	return &mpnic_path_addresses(paths, path)->of[READ_ONCE(path->kind)];
}

/* The kinds of address that both ends of the path have. */
static inline u8 mpnic_common_kinds(const struct mpnic_paths *paths, const struct mpnic_path *path)
{
	return READ_ONCE(paths->underlay->view.kinds[path->plane]) &
	       mpnic_kinds(mpnic_path_addresses(paths, path));
}

/* These take the lock if they have to. */
void mpnic_paths_refresh(struct mpnic_paths *paths, ktime_t now);
void mpnic_paths_acked(struct mpnic_paths *paths, const struct mpnic_wire_view *view,
		       ktime_t now);
void mpnic_path_report(struct mpnic_paths *paths, struct mpnic_path *path,
		       const struct mpnic_report *report, ktime_t now);

/* These need the lock, and RCU. */
struct mpnic_path *mpnic_path_get(struct mpnic_paths *paths, unsigned int plane);
struct mpnic_remote *mpnic_remote_copy(const struct mpnic_paths *paths, unsigned int count);
void mpnic_paths_set_remote(struct mpnic_paths *paths, struct mpnic_remote *remote);
void mpnic_path_restart(struct mpnic_path *path);
void mpnic_paths_restart(struct mpnic_paths *paths, ktime_t now);
void mpnic_paths_set_state(struct mpnic_paths *paths, enum mpnic_peer_state state, ktime_t now);
void mpnic_paths_judge(struct mpnic_paths *paths, ktime_t now);
void mpnic_paths_follow_view(struct mpnic_paths *paths, ktime_t now);
void mpnic_paths_hear(struct mpnic_paths *paths, const struct mpnic_wire_view *view, ktime_t now);

void mpnic_paths_init(struct mpnic_paths *paths, struct mpnic_underlay *underlay,
		      enum hrtimer_restart (*ring)(struct hrtimer *timer));
void mpnic_paths_destroy(struct mpnic_paths *paths);

#endif
