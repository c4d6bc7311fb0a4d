// SPDX-License-Identifier: GPL-2.0
/* Verdicts in words. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "lib/health/verdict.h"
#include "lib/util/text.h"
#include "lib/util/util.h"

#define SAY(field, ...) str_append(field, sizeof(field), __VA_ARGS__)

static const char *const blame_names[MPNIC_BLAME_COUNT] = {
	[MPNIC_BLAME_NONE] = "healthy",
	[MPNIC_BLAME_LOCAL] = "local-port",
	[MPNIC_BLAME_PEER] = "peer-port",
	[MPNIC_BLAME_FABRIC] = "fabric",
	[MPNIC_BLAME_UNKNOWN] = "unknown",
};

static const struct {
	const char *name;
	const char *phrase;
	const char *remedy;	/* once the port is known */
} symptoms[MPNIC_SYMPTOM_COUNT] = {
	[MPNIC_SYMPTOM_NONE] = { "none", "", "" },
	[MPNIC_SYMPTOM_SLOW] = { "slow", "slower than the other planes or hosts",
		"check the negotiated speed, the cable and any rate limit" },
	[MPNIC_SYMPTOM_LATE] = { "late", "later than the other planes",
		"look for a standing queue or pause frames at the switch port" },
	[MPNIC_SYMPTOM_LOSS] = { "loss", "packet loss",
		"drain the plane, then clean or replace the cable and its transceivers" },
	[MPNIC_SYMPTOM_ERRORS] = { "errors", "rising CRC or FEC errors",
		"drain the plane, then clean or replace the cable and its transceivers" },
	[MPNIC_SYMPTOM_FLAPPING] = { "flapping", "the link keeps flapping",
		"drain the plane, then reseat or replace the cable and its transceivers" },
	[MPNIC_SYMPTOM_MISCABLED] = { "miscabled", "a cable leads to another plane",
		"run 'mpctl cabling', which names the cables to move" },
	[MPNIC_SYMPTOM_RDMA] = { "rdma", "UDP passes but RoCE does not",
		"check the RDMA device, and the switch port's filters and priorities" },
	[MPNIC_SYMPTOM_MTU] = { "mtu", "the MTU is too small for full-size packets",
		"raise the MTU of the port and of its switch port" },
	[MPNIC_SYMPTOM_NO_ANSWER] = { "no-answer", "probes get no answer despite carrier",
		"check the switch port's VLAN and filters, and the host's firewall" },
	[MPNIC_SYMPTOM_NO_ROUTE] = { "no-route", "no route through the port",
		"add a route to the plane's network through the port" },
	[MPNIC_SYMPTOM_NO_ADDRESS] = { "no-address", "no usable address",
		"give the port an address, or enable IPv6 on it" },
	[MPNIC_SYMPTOM_CARRIER] = { "carrier", "no carrier",
		"check the cable, and that the port and its switch port are up" },
	[MPNIC_SYMPTOM_NO_PORT] = { "no-port", "the plane has no port",
		"check that the port exists and that its driver is loaded" },
};

const char *mpnic_blame_name(enum mpnic_blame blame)
{
	return blame_names[blame];
}

const char *mpnic_symptom_name(enum mpnic_symptom symptom)
{
	return symptoms[symptom].name;
}

void mpnic_name_peers(char *buf, size_t size, const struct mpnic_culprit *first, uint32_t total)
{
	uint32_t n = MIN(total, MPNIC_BLAMED_MAX);

	for (uint32_t i = 0; i < n; i++)
		str_append(buf, size, "%s%s", i ? ", " : "", first[i].name);
	if (total > n)
		str_append(buf, size, " and %u more", total - n);
}

static void say_culprit(struct mpnic_verdict *v, const char *port)
{
	switch (v->blame) {
	case MPNIC_BLAME_LOCAL:
		SAY(v->summary, "This host's port%s%s is at fault", *port ? " " : "", port);
		SAY(v->advice, "On this host, %s.", symptoms[v->symptom].remedy);
		break;
	case MPNIC_BLAME_PEER:
		SAY(v->summary, "The port of peer ");
		mpnic_name_peers(v->summary, sizeof(v->summary), v->blamed, v->affected);
		SAY(v->summary, " is at fault, not this host's %s", port);
		SAY(v->advice, "On %s, %s.", v->blamed[0].name, symptoms[v->symptom].remedy);
		break;
	case MPNIC_BLAME_FABRIC:
		SAY(v->summary, "The fabric behind %s is at fault", port);
		SAY(v->advice, "Check the plane's switches and the links between them.");
		break;
	default:
		SAY(v->summary, "There is not enough evidence to tell %s from the %s", port,
		    v->tested == 1 ? "peer's port or the fabric" : "fabric");
		SAY(v->advice,
		    "Compare with other hosts: with mpnicd on three or more, they can tell.");
	}
}

/* There is no switch to check, and no third host that could tell the cable's ends apart. */
static void advise_direct(struct mpnic_verdict *v, const char *port)
{
	v->advice[0] = '\0';
	if (v->blame == MPNIC_BLAME_FABRIC)
		SAY(v->advice,
		    "On the hosts along the route, check the cables, the routes and that IP forwarding is on.");
	else
		SAY(v->advice, "Check the cable of %s, and run 'mpctl doctor' at its other end.",
		    port);
}

static void say_symptom(struct mpnic_verdict *v)
{
	SAY(v->summary, ": ");
	if (v->loss_ppm)
		SAY(v->summary, "%.2g%% ", MIN(v->loss_ppm / 10000.0, 99));
	SAY(v->summary, "%s", symptoms[v->symptom].phrase);
	if (v->symptom < MPNIC_SYMPTOM_NO_ROUTE && v->direction == MPNIC_DIRECTION_TX)
		SAY(v->summary, ", on the way out");
	if (v->symptom < MPNIC_SYMPTOM_NO_ROUTE && v->direction == MPNIC_DIRECTION_RX)
		SAY(v->summary, ", on the way in");
	SAY(v->summary, ".");
}

static void say_tally(struct mpnic_verdict *v, const struct mpnic_plane_evidence *p,
		      const struct mpnic_tally *t)
{
	SAY(v->evidence, "Seen with %u of %u peers tested (", t->peers, MAX(p->tested, t->peers));
	mpnic_name_peers(v->evidence, sizeof(v->evidence), t->first, t->peers);
	SAY(v->evidence, "). ");
	if (t == &p->losing)
		SAY(v->evidence, "Lost %" PRIu64 " of %" PRIu64 ", %u of them with %s. ", p->lost,
		    p->sent, p->worst_lost, p->worst.name);
	if (t == &p->admitted)
		SAY(v->evidence, "The peer reports the fault itself. ");
	if (t->clean + t->doubtful + t->cut_off)
		SAY(v->evidence, "By their own word, %u reach other hosts well and %u do not. ",
		    t->clean, t->doubtful + t->cut_off);
}

void mpnic_explain(const struct mpnic_plane_evidence *p, const struct mpnic_tally *t,
		   struct mpnic_verdict *v)
{
	char port[TEXT_ESCAPED(IF_NAMESIZE)];

	text_escape(port, sizeof(port), p->port.name);
	if (v->symptom) {
		say_culprit(v, port);
		say_symptom(v);
		if (p->direct && v->blame >= MPNIC_BLAME_FABRIC)
			advise_direct(v, port);
		else if (v->symptom == MPNIC_SYMPTOM_MISCABLED && v->blame == MPNIC_BLAME_UNKNOWN)
			str_copy(v->advice, "Run 'mpctl cabling'.", sizeof(v->advice));
	} else if (v->tested) {
		SAY(v->summary, "The plane on %s is healthy.", port);
	} else {
		SAY(v->summary, "There is not enough evidence about %s: no peer has answered.",
		    port);
		SAY(v->advice, "Check that the device is up, here and on another host.");
	}

	if (t)
		say_tally(v, p, t);
	else if (v->symptom)
		SAY(v->evidence, "Seen on the port itself. ");
	else
		SAY(v->evidence, "Peers that answer: %u. ", p->working);
	if (p->port.usual_speed)
		SAY(v->evidence, "Negotiated %u Mbit/s, and the other ports %u. ", p->port.speed,
		    p->port.usual_speed);
	SAY(v->evidence, "%s", p->port.detail);
	for (size_t n = strlen(v->evidence); n && v->evidence[n - 1] == ' '; n--)
		v->evidence[n - 1] = '\0';
}

void mpnic_verdict_brief(const struct mpnic_verdict *v, char *buf, size_t size)
{
	static const char *const briefs[MPNIC_SYMPTOM_COUNT] = {
		[MPNIC_SYMPTOM_LOSS] = "packet loss",
		[MPNIC_SYMPTOM_ERRORS] = "CRC or FEC errors",
		[MPNIC_SYMPTOM_RDMA] = "RoCE fails",
		[MPNIC_SYMPTOM_MTU] = "MTU too small",
		[MPNIC_SYMPTOM_NO_ANSWER] = "no answer",
		[MPNIC_SYMPTOM_NO_ROUTE] = "no route",
		[MPNIC_SYMPTOM_NO_ADDRESS] = "no usable address",
		[MPNIC_SYMPTOM_CARRIER] = "no carrier",
		[MPNIC_SYMPTOM_NO_PORT] = "no port",
	};

	str_copy(buf, briefs[v->symptom] ?: mpnic_symptom_name(v->symptom), size);
	if (v->blame == MPNIC_BLAME_PEER && v->n_blamed) {
		str_append(buf, size, " at %s", v->blamed[0].name);
		if (v->affected > 1)
			str_append(buf, size, " and %u more", v->affected - 1);
	} else if (v->blame == MPNIC_BLAME_FABRIC) {
		str_append(buf, size, " in the fabric");
	} else if (v->blame == MPNIC_BLAME_LOCAL && v->symptom < MPNIC_SYMPTOM_NO_ROUTE) {
		str_append(buf, size, " at this port");
	} else if (v->affected < v->tested) {
		str_append(buf, size, " with %u of %u peers", v->affected, v->tested);
	}
}
