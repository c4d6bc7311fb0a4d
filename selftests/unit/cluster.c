// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "cluster.h"
#include "lib/netlink/echo.h"
#include "mpctl/cli/cli.h"

#define ACTIVE_MS	5000
#define ISOLATE_MS	300
#define GIVE_UP_MS	2000
#define PORT_MTU	9000
#define MBIT		200
#define ECHOES_MAX	4096
#define NOW_MS		(cluster.now_us / 1000)

/* What one host's module knows of another. Times are in ms, and 0 for never. */
struct session {
	bool known, made, lost;
	uint64_t used, heard, unanswered_since;
	uint64_t answered[CLUSTER_PLANES], failing_since[CLUSTER_PLANES];
	uint32_t mtu;
	unsigned int info_len;
	uint8_t info[MPNIC_INFO_LEN];
};

struct mpnic_echoes {
	unsigned int count;
	struct {
		uint64_t due_us;
		struct mpnic_echo echo;
	} queue[ECHOES_MAX];
};

struct cluster cluster;

static struct module {
	struct session sessions[CLUSTER_HOSTS];
	uint64_t wrong_key_heard;
	unsigned int info_len;
	uint8_t info[MPNIC_INFO_LEN];
} modules[CLUSTER_HOSTS];

static unsigned int state;
static uint32_t tickets;

#define for_each_other(h) \
	for (unsigned int h = !cluster.current; h < cluster.n_hosts; \
	     h += 1 + (h + 1 == cluster.current))

unsigned int cluster_random(unsigned int below)
{
	return rand_r(&state) / 16 % below;
}

void cluster_start(unsigned int seed, unsigned int n_hosts, unsigned int n_planes)
{
	state = seed * 2654435761U;
	memset(modules, 0, sizeof(modules));
	cluster = (struct cluster){ n_hosts, n_planes, .now_us = 1000000000 };
	for (unsigned int h = 0; h < n_hosts; h++)
		cluster.hosts[h].mtu = PORT_MTU - MPNIC_OVERHEAD;
}

static bool has(unsigned int host, unsigned int plane, enum port_fault fault)
{
	return cluster.hosts[host].ports[plane] == fault;
}

static bool either_has(unsigned int a, unsigned int b, unsigned int plane, enum port_fault fault)
{
	return has(a, plane, fault) || has(b, plane, fault);
}

static bool arrives(unsigned int from, unsigned int to, unsigned int plane)
{
	return !cluster.hosts[from].down && !cluster.hosts[to].down && !has(to, plane, PORT_DEAF) &&
	       !either_has(from, to, plane, PORT_NO_CARRIER) &&
	       !either_has(from, to, plane, PORT_BLACK_HOLE);
}

static bool is_taken(unsigned int from, unsigned int to, unsigned int plane)
{
	if (!arrives(from, to, plane))
		return false;
	if (cluster.hosts[from].wrong_key == cluster.hosts[to].wrong_key)
		return true;
	modules[to].wrong_key_heard = NOW_MS;
	modules[from].wrong_key_heard = arrives(to, from, plane) ? NOW_MS : 0;
	return false;
}

static bool is_taken_anywhere(unsigned int from, unsigned int to)
{
	for (unsigned int plane = 0; plane < cluster.n_planes; plane++)
		if (is_taken(from, to, plane))
			return true;
	return false;
}

static bool survives(unsigned int from, unsigned int to, unsigned int plane, uint32_t size)
{
	return is_taken(from, to, plane) &&
	       !(size > 1500 && either_has(from, to, plane, PORT_NARROW)) &&
	       !(has(to, plane, PORT_LOSSY) && cluster_random(100) < cluster.loss_percent);
}

bool cluster_carries(unsigned int from, unsigned int to, unsigned int plane)
{
	return is_taken(from, to, plane) && is_taken_anywhere(to, from) &&
	       !((cluster.hosts[from].drained | cluster.hosts[to].drained) & BIT(plane));
}

static void take_hello(unsigned int at, unsigned int from)
{
	struct session *s = &modules[at].sessions[from];

	if (!s->made || s->lost)
		for (unsigned int plane = 0; plane < cluster.n_planes; plane++)
			s->answered[plane] = is_taken(at, from, plane) ? NOW_MS : 0;
	s->known = true;
	s->made = true;
	s->lost = false;
	s->heard = NOW_MS;
	s->unanswered_since = 0;
	s->mtu = cluster.hosts[from].mtu;
	s->info_len = modules[from].info_len;
	memcpy(s->info, modules[from].info, sizeof(s->info));
}

static void shake_hands(unsigned int a, unsigned int b)
{
	for (unsigned int plane = 0; plane < cluster.n_planes; plane++) {
		if (is_taken(a, b, plane) && is_taken(b, a, plane)) {
			take_hello(a, b);
			take_hello(b, a);
			return;
		}
	}
}

void cluster_introduce(void)
{
	for (unsigned int a = 0; a < cluster.n_hosts; a++)
		for (unsigned int b = 0; b < a; b++)
			shake_hands(a, b);
}

/* The module checks the paths of a peer that is in use, and of no other. */
static struct session *use(unsigned int other)
{
	unsigned int me = cluster.current;
	struct session *s = &modules[me].sessions[other];
	bool answers = is_taken_anywhere(me, other) && is_taken_anywhere(other, me);

	s->used = NOW_MS;
	if (!s->made || s->lost || s->mtu != cluster.hosts[other].mtu)
		shake_hands(me, other);
	s->unanswered_since = answers ? 0 : s->unanswered_since ?: NOW_MS;
	for (unsigned int plane = 0; plane < cluster.n_planes; plane++) {
		bool fails = !is_taken(me, other, plane) ||
			     either_has(me, other, plane, PORT_NARROW);

		s->failing_since[plane] = fails && answers ? s->failing_since[plane] ?: NOW_MS : 0;
	}
	return s;
}

static uint32_t age(uint64_t then)
{
	return then ? NOW_MS - then : MPNIC_NEVER;
}

static enum mpnic_reason reason_of(unsigned int other, unsigned int plane)
{
	const struct session *s = &modules[cluster.current].sessions[other];
	bool told = !s->unanswered_since && s->used, has_spare = false;
	unsigned int me = cluster.current;

	if (cluster.hosts[me].drained & BIT(plane))
		return MPNIC_REASON_DRAIN;
	if (has(me, plane, PORT_NO_CARRIER))
		return MPNIC_REASON_CARRIER;
	if (told && cluster.hosts[other].drained & BIT(plane))
		return MPNIC_REASON_PEER_DRAIN;
	if (told && has(other, plane, PORT_NO_CARRIER))
		return MPNIC_REASON_PEER_CARRIER;
	/* The last path is never isolated. */
	for (unsigned int i = 0; i < cluster.n_planes; i++)
		has_spare |= !s->failing_since[i] && cluster_carries(me, other, i);
	if (!has_spare || !s->failing_since[plane] || age(s->failing_since[plane]) < ISOLATE_MS)
		return MPNIC_REASON_NONE;
	return is_taken(me, other, plane) ? MPNIC_REASON_MTU : MPNIC_REASON_NO_ANSWER;
}

static enum mpnic_state state_for(enum mpnic_reason reason)
{
	if (reason == MPNIC_REASON_DRAIN || reason == MPNIC_REASON_PEER_DRAIN)
		return MPNIC_STATE_DRAINED;
	if (reason == MPNIC_REASON_CARRIER || reason == MPNIC_REASON_PEER_CARRIER)
		return MPNIC_STATE_DOWN;
	return reason ? MPNIC_STATE_ISOLATED : MPNIC_STATE_UP;
}

static struct mpnic_node node_of(unsigned int host)
{
	return (struct mpnic_node){ { 2, 0, 0, 0, 0, host } };
}

static bool read_peer(unsigned int other, struct mpnic_peer *peer)
{
	struct session *s = &modules[cluster.current].sessions[other];

	if (!s->known || cluster.hosts[cluster.current].down)
		return false;
	s->lost |= s->unanswered_since && age(s->unanswered_since) > GIVE_UP_MS;
	memset(peer, 0, offsetof(struct mpnic_peer, paths));
	peer->node = node_of(other);
	snprintf(peer->name, sizeof(peer->name), "gpu%u", other);
	peer->state = s->lost ? MPNIC_PEER_STATE_LOST : MPNIC_PEER_STATE_UP;
	peer->active = age(s->used) < ACTIVE_MS;
	peer->mtu = s->mtu;
	peer->heard_ms = age(s->heard);
	peer->info_len = s->info_len;
	memcpy(peer->info, s->info, sizeof(peer->info));
	peer->path_mask = BIT(cluster.n_planes) - 1;
	for_each_plane(i, peer->path_mask) {
		enum mpnic_reason reason = reason_of(other, i);

		peer->paths[i] = (struct mpnic_path){
			.plane = i, .state = state_for(reason), .reason = reason,
			.suspect = !reason && (s->failing_since[i] || s->unanswered_since),
			.changed_ms = age(s->failing_since[i] ?: 1),
			.answered_ms = age(s->answered[i]),
		};
	}
	return true;
}

static void count_peer(struct mpnic_dev *dev, const struct mpnic_peer *peer)
{
	dev->peers++;
	dev->stats[MPNIC_A_DEV_STATS_SESSIONS]++;
	if (!peer->active || peer->state != MPNIC_PEER_STATE_UP)
		return;
	for_each_plane(i, dev->plane_mask) {
		dev->planes[i].active_peers++;
		dev->planes[i].failed_peers += peer->paths[i].state == MPNIC_STATE_ISOLATED ||
					       peer->paths[i].state == MPNIC_STATE_DOWN;
	}
}

static void read_plane(struct mpnic_plane *plane, unsigned int i)
{
	const struct cluster_host *h = &cluster.hosts[cluster.current];
	uint64_t heard = modules[cluster.current].wrong_key_heard;

	plane->index = i;
	plane->port = 100000 + i;
	snprintf(plane->port_name, sizeof(plane->port_name), "rail%u", i);
	plane->mtu = PORT_MTU;
	plane->weight = MPNIC_MAX_WEIGHT;
	plane->drain = h->drained & BIT(i);
	plane->no_carrier = h->ports[i] == PORT_NO_CARRIER;
	plane->speed = plane->no_carrier ? 0 : 10000;
	plane->strangers[MPNIC_ODDITY_KEY] = (struct mpnic_stranger){
		heard, MPNIC_ODDITY_KEY, .address = { 4, { 192, 0, 2, 1 } }, .heard_ms = age(heard),
	};
	if (plane->drain)
		plane->reason = MPNIC_REASON_DRAIN;
	else if (plane->no_carrier)
		plane->reason = MPNIC_REASON_CARRIER;
	else if (plane->active_peers && plane->failed_peers == plane->active_peers)
		plane->reason = MPNIC_REASON_NO_ANSWER;
	plane->state = state_for(plane->reason);
}

/* The Makefile has the linker send each call of these here. */
__typeof__(mpnic_dev_get) __wrap_mpnic_dev_get;
__typeof__(mpnic_dev_list) __wrap_mpnic_dev_list;
__typeof__(mpnic_dev_set) __wrap_mpnic_dev_set;
__typeof__(mpnic_plane_set) __wrap_mpnic_plane_set;
__typeof__(mpnic_peer_get) __wrap_mpnic_peer_get;
__typeof__(mpnic_peer_walk) __wrap_mpnic_peer_walk;
__typeof__(mpnic_listed_list) __wrap_mpnic_listed_list;
__typeof__(mpnic_discover) __wrap_mpnic_discover;
__typeof__(mpnic_probe_hello) __wrap_mpnic_probe_hello;
__typeof__(mpnic_probe_sample) __wrap_mpnic_probe_sample;
__typeof__(mpnic_echoes_open) __wrap_mpnic_echoes_open;
__typeof__(mpnic_echoes_close) __wrap_mpnic_echoes_close;
__typeof__(mpnic_ping) __wrap_mpnic_ping;
__typeof__(mpnic_echoes_read) __wrap_mpnic_echoes_read;
__typeof__(clock_gettime) __wrap_clock_gettime;
__typeof__(time) __wrap_time;
__typeof__(sleep_ms) __wrap_sleep_ms;
__typeof__(srandom) __wrap_srandom;

int __wrap_mpnic_dev_get(struct mpnic_client *c, uint32_t id, struct mpnic_dev *dev)
{
	const struct cluster_host *h = &cluster.hosts[cluster.current];
	struct mpnic_peer peer;

	/* Moved, so that no tool looks for its ports on this machine. */
	*dev = (struct mpnic_dev){
		.id = 1, .ifname = "mp0", .ifindex = 99999, .moved = true, .running = !h->down,
		.mtu = h->mtu, .node = node_of(cluster.current), .udp_port = MPNIC_DEFAULT_UDP_PORT,
		.has_key = true, .n_fingerprints = 1, .fingerprints = { { { 1 + h->wrong_key } } },
		.give_up_ms = GIVE_UP_MS, .wire_version = 2, .version = MPNIC_VERSION,
		.plane_mask = BIT(cluster.n_planes) - 1,
	};
	snprintf(dev->name, sizeof(dev->name), "gpu%u", cluster.current);
	for_each_other(other)
		if (read_peer(other, &peer))
			count_peer(dev, &peer);
	for_each_plane(i, dev->plane_mask)
		read_plane(&dev->planes[i], i);
	return 0;
}

int __wrap_mpnic_dev_list(struct mpnic_client *c, struct mpnic_dev **devs, size_t *count)
{
	*count = 1;
	*devs = malloc(sizeof(**devs));
	return *devs ? __wrap_mpnic_dev_get(c, 1, *devs) : -ENOMEM;
}

int __wrap_mpnic_dev_set(struct mpnic_client *c, uint32_t id, const struct mpnic_dev_change *change)
{
	if (change->info) {
		modules[cluster.current].info_len = change->info_len;
		memcpy(modules[cluster.current].info, change->info, change->info_len);
	}
	return 0;
}

int __wrap_mpnic_plane_set(struct mpnic_client *c, uint32_t id, unsigned int index,
			   const struct mpnic_plane_change *change)
{
	return 0;
}

int __wrap_mpnic_peer_get(struct mpnic_client *c, uint32_t id, const struct mpnic_node *node,
			  struct mpnic_peer *peer)
{
	return read_peer(node->bytes[5], peer) ? 0 : -ENOENT;
}

int __wrap_mpnic_peer_walk(struct mpnic_client *c, uint32_t id, mpnic_peer_fn fn, void *arg)
{
	struct mpnic_peer peer;
	int result = 0;

	for_each_other(other)
		if (!result && read_peer(other, &peer))
			result = fn(&peer, arg);
	return result;
}

int __wrap_mpnic_listed_list(struct mpnic_client *c, uint32_t id, struct mpnic_listed **list,
			     size_t *count)
{
	*list = NULL;
	*count = 0;
	return 0;
}

int __wrap_mpnic_discover(struct mpnic_client *c, uint32_t id, unsigned int shift)
{
	for_each_other(other)
		if (!cluster_random(BIT(shift)))
			shake_hands(cluster.current, other);
	return 0;
}

int __wrap_mpnic_probe_hello(struct mpnic_client *c, uint32_t id, const struct mpnic_node *node)
{
	use(node->bytes[5]);
	shake_hands(cluster.current, node->bytes[5]);
	return 0;
}

int __wrap_mpnic_probe_sample(struct mpnic_client *c, uint32_t id, unsigned int peers)
{
	for_each_other(other) {
		struct session *s = &modules[cluster.current].sessions[other];

		if (!s->known || use(other)->unanswered_since)
			continue;
		for (unsigned int i = 0; i < cluster.n_planes; i++) {
			s->heard = NOW_MS;
			if (is_taken(cluster.current, other, i))
				s->answered[i] = NOW_MS;
		}
	}
	return 0;
}

int __wrap_mpnic_echoes_open(struct mpnic_client *c, struct mpnic_echoes **echoes)
{
	*echoes = malloc(sizeof(**echoes));
	if (!*echoes)
		return -ENOMEM;
	(*echoes)->count = 0;
	return 0;
}

void __wrap_mpnic_echoes_close(struct mpnic_echoes *echoes)
{
	free(echoes);
}

static uint32_t round_trip_ns(unsigned int a, unsigned int b, unsigned int plane,
			      const struct mpnic_ping *ping)
{
	uint32_t packet_ns = ping->size * 8000 / MBIT;
	uint32_t factor = either_has(a, b, plane, PORT_SLOW) ? cluster.slow_factor : 1;
	uint32_t slowest_ns = packet_ns * factor;

	return 40000 + 50000 * plane + cluster_random(20000) +
	       (either_has(a, b, plane, PORT_LATE) ? 4000000 : 0) +
	       (ping->train ? ping->train * slowest_ns + packet_ns : slowest_ns);
}

static void queue_echo(struct mpnic_echoes *e, const struct mpnic_echo *echo)
{
	if (e->count == ECHOES_MAX)
		abort();
	e->queue[e->count].due_us = cluster.now_us + echo->rtt_ns / 1000;
	e->queue[e->count++].echo = *echo;
}

int __wrap_mpnic_ping(struct mpnic_client *c, struct mpnic_echoes *echoes, uint32_t id,
		      const struct mpnic_node *node, struct mpnic_ping *ping)
{
	unsigned int me = cluster.current, other = node->bytes[5];
	struct session *s = use(other);

	ping->ticket = ++tickets;
	ping->planes = 0;
	for (unsigned int i = 0; !s->lost && i < cluster.n_planes; i++) {
		struct mpnic_echo echo = { .ticket = ping->ticket, .node = *node, .plane = i };
		unsigned int back = (i + 1 + cluster_random(CLUSTER_PLANES)) % cluster.n_planes;
		bool here, elsewhere;

		ping->planes |= has(me, i, PORT_NO_CARRIER) ? 0 : BIT(i);
		if (!survives(me, other, i, ping->size))
			continue;
		here = survives(other, me, i, ping->train ? ping->size : 0);
		back = back == i ? (i + 1) % cluster.n_planes : back;
		elsewhere = !ping->train && back != i && survives(other, me, back, 0);
		if (elsewhere)
			queue_echo(echoes, &echo);
		echo.rtt_ns = round_trip_ns(me, other, i, ping);
		if (here)
			queue_echo(echoes, &echo);
		if (here || elsewhere) {
			s->heard = NOW_MS;
			s->answered[i] = NOW_MS;
		}
	}
	ping->padded = ping->planes;
	return 0;
}

int __wrap_mpnic_echoes_read(struct mpnic_echoes *e, unsigned int wait_ms, mpnic_echo_fn fn,
			     void *arg)
{
	unsigned int kept = 0;

	cluster.now_us += 1000ULL * MIN(wait_ms, 1);
	for (unsigned int i = 0; i < e->count; i++) {
		if (e->queue[i].due_us <= cluster.now_us)
			fn(&e->queue[i].echo, arg);
		else
			e->queue[kept++] = e->queue[i];
	}
	e->count = kept;
	return 0;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *ts)
{
	int64_t us = cluster.now_us;

	if (clock == CLOCK_REALTIME)
		us += 1700000000000000 + cluster.hosts[cluster.current].clock_error_ms * 1000;
	*ts = (struct timespec){ us / 1000000, us % 1000000 * 1000 };
	return 0;
}

time_t __wrap_time(time_t *unused)
{
	struct timespec ts;

	__wrap_clock_gettime(CLOCK_REALTIME, &ts);
	return ts.tv_sec;
}

void __wrap_sleep_ms(unsigned int ms)
{
	cluster.now_us += 1000ULL * ms;
}

/* So that each tool draws the same sample. */
void __wrap_srandom(unsigned int seed)
{
}
