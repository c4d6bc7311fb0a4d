// SPDX-License-Identifier: GPL-2.0
/* Judges a trial: whether this host itself drops a plane's packets, which, and which way. */
#include <errno.h>
#include <unistd.h>

#include "mpctl/doctor/drops.h"

/* Fewer may be chance. */
#define DROPS_MIN	3
#define EITHER_WAY	(MPNIC_DIRECTION_TX | MPNIC_DIRECTION_RX)

static struct drop of_udp(enum certainty certainty, enum mpnic_direction direction)
{
	return (struct drop){ .certainty = certainty, .direction = direction };
}

static struct drop of_neighbours(enum certainty certainty, enum mpnic_direction direction)
{
	return (struct drop){ .certainty = certainty, .of_neighbours = true,
			      .direction = direction };
}

static struct drop judge_tapped(const struct trial *t, bool ipv6)
{
	if (t->arrived_here && t->arrived >= t->taken + t->spoilt + DROPS_MIN)
		return of_udp(DROP_SEEN, MPNIC_DIRECTION_RX);
	if (t->answer_ignored)
		return of_neighbours(DROP_SEEN, MPNIC_DIRECTION_RX);
	if (t->overflowed)
		return (struct drop){};
	/* A queue that stands still looks the same, and so does arp_ignore. */
	if (t->unresolved && !t->questions_out)
		return of_neighbours(DROP_IF_FILTERED, MPNIC_DIRECTION_TX);
	if (!t->questions_in || t->answers_out)
		return (struct drop){};
	if (ipv6)
		return of_neighbours(DROP_IF_FILTERED,
				     t->questions_taken ? MPNIC_DIRECTION_TX : MPNIC_DIRECTION_RX);
	return of_neighbours(DROP_IF_FILTERED, t->questions_out ? MPNIC_DIRECTION_RX : EITHER_WAY);
}

static struct drop judge(const struct trial *t, bool ipv6)
{
	if (t->send_error == EPERM)
		return of_udp(DROP_SEEN, MPNIC_DIRECTION_TX);
	if (t->unresolved && t->questions_refused)
		return of_neighbours(DROP_SEEN, MPNIC_DIRECTION_TX);
	if (t->send_error == ENOBUFS)
		return of_udp(DROP_IF_FILTERED, MPNIC_DIRECTION_TX);
	if (t->tapped)
		return judge_tapped(t, ipv6);
	if (t->taken)
		return (struct drop){};
	if (ipv6 && t->unresolved && t->vanished)
		return of_neighbours(DROP_INFERRED, MPNIC_DIRECTION_RX);
	if (!t->unresolved && t->vanished >= DROPS_MIN)
		return of_udp(DROP_INFERRED, MPNIC_DIRECTION_RX);
	return (struct drop){};
}

struct drop drop_judge(const struct trial *t, bool ipv6)
{
	struct drop drop = judge(t, ipv6);

	drop.ipv6 = ipv6;
	return drop;
}

static void describe_evidence(const struct drop *drop, const struct trial *t, struct finding *f)
{
	if (drop->certainty == DROP_INFERRED)
		str_append(f->message, sizeof(f->message),
			   ": the port receives packets, and IP neither delivers them nor says why");
	else if (drop->of_neighbours)
		str_append(f->message, sizeof(f->message), ", so %s",
			   t->unresolved || t->answer_ignored ?
			   "this host cannot find its next hop" :
			   "other hosts cannot find this one");
	else if (drop->direction == MPNIC_DIRECTION_RX)
		str_append(f->message, sizeof(f->message),
			   ": %ju packets reached the port, and %ju reached mpnic",
			   (uintmax_t)t->arrived, (uintmax_t)t->taken);
}

static void report(const struct exam *e, const struct mpnic_plane *plane, const struct drop *drop,
		   const struct trial *t)
{
	const char *way = drop->direction == MPNIC_DIRECTION_RX ? "into" :
			  drop->direction == MPNIC_DIRECTION_TX ? "out of" : "into or out of";
	bool inferred = drop->certainty == DROP_INFERRED;
	static struct permit permit;
	struct finding *f;
	char what[32];

	permit_write(drop, plane->port_name, e->dev->udp_port, &permit);
	if (drop->certainty == DROP_IF_FILTERED && !permit.places[0])
		return;
	if (drop->of_neighbours)
		str_copy(what, drop->ipv6 ? "neighbour discovery" : "ARP", sizeof(what));
	else
		snprintf(what, sizeof(what), "UDP port %u", e->dev->udp_port);
	f = finding_add(e->findings, "firewall", inferred ? SEVERITY_WARNING : SEVERITY_ERROR,
			e->dev, plane, "the firewall %s %s %s port %s (plane %u, IPv%d)",
			inferred ? "seems to drop" : "drops", what, way, plane->port_name,
			plane->index, drop->ipv6 ? 6 : 4);
	describe_evidence(drop, t, f);
	if (permit.places[0])
		str_append(f->message, sizeof(f->message), "; look in %s", permit.places);
	if (permit.commands[0])
		finding_fix(f, "%s", permit.commands);
	else
		finding_fix(f, "let %s %s port %s%s", what, way, plane->port_name,
			    geteuid() ? "; run as root, this prints the command" :
			    ", in nftables, iptables, tc or the BPF program that filters there");
}

/* Answers that went round by another plane can hide that this one's are dropped. */
static bool speaks_for_itself(const struct drop *drop)
{
	return drop->certainty == DROP_SEEN && !drop->of_neighbours &&
	       drop->direction == MPNIC_DIRECTION_RX;
}

void drops_examine(const struct exam *e, uint32_t planes)
{
	struct trial trials[MPNIC_MAX_PLANES][2] = {};

	trial_run(e, planes, trials);
	for_each_plane(i, planes) {
		const struct mpnic_addr *to = &e->planes[i].victim_at;

		for (int ipv6 = 0; ipv6 < 2; ipv6++) {
			struct drop drop = drop_judge(&trials[i][ipv6], ipv6);

			if (!e->planes[i].suffers && !speaks_for_itself(&drop))
				continue;
			/* Only the version in use can be the cause. */
			if (drop.certainty && (!to->len || to->len == (ipv6 ? 16 : 4)))
				report(e, &e->dev->planes[i], &drop, &trials[i][ipv6]);
		}
	}
}
