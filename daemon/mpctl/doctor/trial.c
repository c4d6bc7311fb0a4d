// SPDX-License-Identifier: GPL-2.0
/* Probes silent planes for a second, and counts packets at the port, in IP and in the module. */
#include <errno.h>
#include <linux/neighbour.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "mpctl/cli/discover.h"
#include "mpctl/cli/host.h"
#include "mpctl/doctor/drops.h"
#include "mpctl/doctor/tap.h"

/* A neighbour is asked for once a second. */
#define TRIAL_MS	1100
#define STEP_MS		20
#define NUDGE_MS	100
#define DISCOVER_MS	500
#define READ_AT_ONCE	1024
/* Counters are read one after the other, so a busy host's differ by a share of what it receives. */
#define SKEW_SHARE	1000
#define PROC_MAX	65536

/* Of IPv4 they are the namespace's, and of IPv6 the port's. */
struct ip_counters {
	int64_t received, explained, spoilt;
	int64_t questions_in, questions_out, refused;
};

struct reading {
	uint64_t taken;
	long port_received;
	struct ip_counters ip[2];
};

struct watched {
	const struct mpnic_plane *plane;
	struct trial *trials;
	int tap;
	struct mpnic_addr answerer[2];
	struct reading before;
};

/* The sum of these counters. A file has a line of names and one of values, or a pair per line. */
static int64_t sum(const char *text, const char *section, const char *const names[])
{
	int64_t total = 0;

	for (char word[64]; text && *names; names++) {
		const char *line = section ? strstr(text, section) : text, *name, *value;

		snprintf(word, sizeof(word), "%s%s ", section ? " " : "\n", *names);
		name = line ? strstr(line, word) : NULL;
		value = name && section ? strchr(name, '\n') : name;
		for (const char *c = line; section && value && c <= name; c++)
			value = *c == ' ' ? strchr(value + 1, ' ') : value;
		if (value)
			total += strtoll(section ? value : value + strlen(word), NULL, 10);
	}
	return total;
}

static char *read_proc(const char *name, const char *port)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/net/%s%s", name, port);
	return host_read_file(path, PROC_MAX, &(size_t){ 0 });
}

static struct ip_counters read_ipv4(void)
{
	char *snmp = read_proc("snmp", ""), *more = read_proc("netstat", "");
	int64_t refused = sum(snmp, "Ip:", WORDS("InHdrErrors", "InAddrErrors", "InDiscards")) +
			  sum(more, "TcpExt:", WORDS("IPReversePathFilter")) +
			  sum(more, "IpExt:", WORDS("InNoRoutes", "InTruncatedPkts"));
	struct ip_counters c = {
		.received = sum(snmp, "Ip:", WORDS("InReceives")),
		.explained = refused + sum(more, "IpExt:", WORDS("InMcastPkts", "InBcastPkts")) +
			     sum(snmp, "Ip:",
				 WORDS("InDelivers", "ForwDatagrams", "InUnknownProtos",
				       "ReasmReqds")),
		.spoilt = refused + sum(snmp, "Udp:", WORDS("InErrors")),
	};

	free(snmp);
	free(more);
	return c;
}

static struct ip_counters read_ipv6(const char *port)
{
	char *snmp = read_proc("dev_snmp6/", port), *all = read_proc("snmp6", "");
	int64_t refused = sum(snmp, NULL,
			      WORDS("Ip6InHdrErrors", "Ip6InAddrErrors", "Ip6InNoRoutes",
				    "Ip6InTruncatedPkts", "Ip6InDiscards"));
	struct ip_counters c = {
		.received = sum(snmp, NULL, WORDS("Ip6InReceives")),
		.explained = refused + sum(snmp, NULL, WORDS("Ip6InDelivers", "Ip6InMcastPkts",
							     "Ip6InUnknownProtos",
							     "Ip6ReasmReqds")),
		.spoilt = refused + sum(all, NULL, WORDS("Udp6InErrors")),
		.questions_in = sum(snmp, NULL, WORDS("Icmp6InNeighborSolicits")),
		.questions_out = sum(snmp, NULL, WORDS("Icmp6OutNeighborSolicits")),
		.refused = sum(snmp, NULL, WORDS("Ip6OutDiscards")),
	};

	free(snmp);
	free(all);
	return c;
}

/* What the module drops is counted for the whole device, so every plane gets the benefit. */
static struct reading read_counters(const struct mpnic_dev *dev, const struct mpnic_plane *plane)
{
	const uint64_t *stats = dev->planes[plane->index].stats;

	return (struct reading){
		.taken = stats[MPNIC_A_PLANE_STATS_RX_CONTROL] +
			 stats[MPNIC_A_PLANE_STATS_RX_WRONG_KEY] +
			 dev->stats[MPNIC_A_DEV_STATS_RX_DROP_SHORT] +
			 dev->stats[MPNIC_A_DEV_STATS_RX_DROP_MALFORMED] +
			 dev->stats[MPNIC_A_DEV_STATS_RX_DROP_VERSION] +
			 dev->stats[MPNIC_A_DEV_STATS_RX_DROP_PORT] +
			 dev->stats[MPNIC_A_DEV_STATS_RX_DROP_SESSION] +
			 dev->stats[MPNIC_A_DEV_STATS_RX_DROP_SOURCE] +
			 dev->stats[MPNIC_A_DEV_STATS_RX_DROP_NO_MEMORY],
		.port_received = host_number("/sys/class/net/%s/statistics/rx_packets",
					     plane->port_name),
		.ip = { read_ipv4(), read_ipv6(plane->port_name) },
	};
}

static socklen_t make_address(struct sockaddr_storage *out, const struct mpnic_addr *addr,
			      uint16_t udp_port, uint32_t ifindex)
{
	struct sockaddr_in6 *in6 = (void *)out;
	struct sockaddr_in *in4 = (void *)out;

	*out = (struct sockaddr_storage){ .ss_family = addr_family(addr) };
	if (addr->len == 4) {
		in4->sin_port = htons(udp_port);
		memcpy(&in4->sin_addr, addr->bytes, addr->len);
		return sizeof(*in4);
	}
	in6->sin6_port = htons(udp_port);
	in6->sin6_scope_id = ifindex;
	memcpy(&in6->sin6_addr, addr->bytes, addr->len);
	return sizeof(*in6);
}

/*
 * The module is not told what becomes of its packets, but a socket is: EPERM from netfilter, and
 * ENOBUFS from tc. With no peer to send to, the datagram is a multicast that cannot leave.
 */
static int try_sending(const struct mpnic_dev *dev, const struct mpnic_plane *plane,
		       const struct mpnic_addr *own, const struct mpnic_addr *peer)
{
	static const struct mpnic_addr all_hosts[] = {
		{ 4, { 224, 0, 0, 1 } }, { 16, { 0xff, 0x02, [15] = 0x01 } },
	};
	int fd = socket(addr_family(own), SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), err = 0;
	bool ipv6 = own->len == 16;
	int level = ipv6 ? IPPROTO_IPV6 : IPPROTO_IP;
	struct sockaddr_storage from, to;
	socklen_t len = make_address(&from, own, 0, plane->port);

	if (fd < 0)
		return 0;
	make_address(&to, peer->len ? peer : &all_hosts[ipv6], dev->udp_port, plane->port);
	setsockopt(fd, level, ipv6 ? IPV6_RECVERR : IP_RECVERR, &(int){ 1 }, sizeof(int));
	if (!setsockopt(fd, level, ipv6 ? IPV6_MULTICAST_HOPS : IP_MULTICAST_TTL, &(int){ 0 },
			sizeof(int)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &plane->port, sizeof(plane->port)) &&
	    !bind(fd, (struct sockaddr *)&from, len) &&
	    sendto(fd, "", 0, 0, (struct sockaddr *)&to, len) < 0)
		err = errno;
	close(fd);
	return err;
}

static bool is_own(const struct mpnic_plane *plane, const struct mpnic_addr *addr)
{
	const struct mpnic_addr *own = port_address_for(plane, addr);

	return own && mpnic_addr_equal(own, addr);
}

static void read_tap(struct watched *w)
{
	struct tapped p;

	for (int i = 0; w->tap >= 0 && i < READ_AT_ONCE && tap_next(w->tap, &p); i++) {
		bool own = is_own(w->plane, &p.address);
		struct trial *t = &w->trials[p.ipv6];

		if (p.kind == TAPPED_CONTROL && (own || !p.address.len)) {
			w->trials[0].arrived++;
			w->trials[1].arrived++;
			t->arrived_here = true;
		} else if (p.kind == TAPPED_QUESTION) {
			t->questions_out += p.outgoing;
			t->questions_in += !p.outgoing && own;
		} else if (p.kind == TAPPED_ANSWER && p.outgoing) {
			t->answers_out++;
		} else if (p.kind == TAPPED_ANSWER) {
			w->answerer[p.ipv6] = p.address;
		}
	}
}

/* A question that came at the last moment has had its answer by now. */
static void read_last_answers(struct watched *w)
{
	struct tapped p;

	for (int i = 0; w->tap >= 0 && i < READ_AT_ONCE && tap_next(w->tap, &p); i++)
		w->trials[p.ipv6].answers_out += p.kind == TAPPED_ANSWER && p.outgoing;
}

static bool is_unresolved(const struct mpnic_plane *plane, const struct mpnic_addr *addr)
{
	return addr->len &&
	       neighbour_lookup(host_rtnl(), plane->port, addr).state &
	       (NUD_INCOMPLETE | NUD_FAILED);
}

static void begin(const struct exam *e, const struct mpnic_dev *dev, struct watched *w)
{
	const struct plane_exam *seen = &e->planes[w->plane->index];
	const struct mpnic_plane *plane = w->plane;

	w->before = read_counters(dev, plane);
	w->tap = tap_open(plane->port, dev);
	for (unsigned int i = 0; i < plane->n_addresses && !seen->victim_hears; i++) {
		const struct mpnic_addr *own = &plane->addresses[i];

		if (!seen->victim_at.len || own == port_address_for(plane, &seen->victim_at))
			w->trials[own->len == 16].send_error =
				try_sending(dev, plane, own, &seen->victim_at);
	}
}

static void end(const struct exam *e, const struct mpnic_dev *dev, struct watched *w)
{
	const struct mpnic_addr *to = &e->planes[w->plane->index].victim_at;
	struct reading after = read_counters(dev, w->plane);
	bool overflowed = w->tap >= 0 && tap_overflowed(w->tap);

	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		const struct ip_counters *a = &w->before.ip[ipv6], *b = &after.ip[ipv6];
		int64_t received = b->received - a->received;
		int64_t vanished = received - (b->explained - a->explained) - received / SKEW_SHARE;
		struct trial *t = &w->trials[ipv6];

		t->tapped = w->tap >= 0;
		t->overflowed = overflowed;
		t->taken = after.taken - w->before.taken;
		t->spoilt = b->spoilt - a->spoilt;
		t->answer_ignored = is_unresolved(w->plane, &w->answerer[ipv6]);
		t->vanished = MAX(MIN(vanished, after.port_received - w->before.port_received), 0);
		t->questions_taken = b->questions_in != a->questions_in;
		t->questions_refused = b->refused != a->refused &&
				       b->questions_out == a->questions_out;
	}
	if (to->len) {
		struct next_hop hop = route_lookup(host_rtnl(), to, port_address_for(w->plane, to),
						   w->plane->port);

		w->trials[to->len == 16].unresolved =
			is_unresolved(w->plane, hop.gateway.len ? &hop.gateway : to);
	}
	if (w->tap >= 0)
		close(w->tap);
}

static void nudge(const struct exam *e, uint32_t planes)
{
	const struct mpnic_node *last = NULL;

	for_each_plane(i, planes) {
		const struct plane_exam *p = &e->planes[i];

		if (!p->victim_at.len || (last && mpnic_same_node(last, &p->victim)))
			continue;
		last = &p->victim;
		exam_nudge(e->dev, last);
		/* A peer without a session gets no pings, and handshakes only now and then. */
		mpnic_probe_hello(client(), e->dev->id, last);
	}
}

/* The counters are read before the taps open and after their last packet, so none is missed. */
void trial_run(const struct exam *e, uint32_t planes, struct trial trials[MPNIC_MAX_PLANES][2])
{
	struct watched all[MPNIC_MAX_PLANES];
	static struct mpnic_dev dev;

	dev = *e->dev;
	device_refresh(&dev);
	for_each_plane(i, planes) {
		all[i] = (struct watched){ .plane = &e->dev->planes[i], .trials = trials[i] };
		begin(e, &dev, &all[i]);
	}
	for (unsigned int ms = 0; ms < TRIAL_MS; ms += STEP_MS) {
		if (ms % NUDGE_MS == 0)
			nudge(e, planes);
		if (ms % DISCOVER_MS == 0 && !e->answered && !dev.peers) {
			discover(&dev, false);
			discover_nearby(&dev);
		}
		sleep_ms(STEP_MS);
		for_each_plane(i, planes)
			read_tap(&all[i]);
	}
	sleep_ms(STEP_MS);
	for_each_plane(i, planes)
		read_last_answers(&all[i]);
	device_refresh(&dev);
	for_each_plane(i, planes)
		end(e, &dev, &all[i]);
}
