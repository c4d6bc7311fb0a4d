// SPDX-License-Identifier: GPL-2.0
/* What a plane's own port shows: carrier changes, error counters and routes. */
#include <inttypes.h>
#include <string.h>

#include "lib/netlink/routes.h"
#include "mpnicd/daemon.h"

/* On some NICs a reading is a firmware command, made under the RTNL lock. */
#define COUNTERS_MS	4000
#define ROUTES_MS	30000
/* A held link that stays down this long has stopped flapping and is simply down. */
#define STAYS_DOWN_MS	10000

static void follow_port(struct device *d, unsigned int index, const struct link *link)
{
	const struct mpnic_plane *now = &d->dev.planes[index];
	struct plane *plane = &d->planes[index];

	policy_adopt(&d->policy.planes[index], device_policy(d), now, d->daemon->now);
	/* A plane that was missing has returned, and ramps up like any other. */
	if (plane->ruling.since_ms)
		d->policy.planes[index].out_ms = d->daemon->now;
	*plane = (struct plane){
		.port = now->port,
		.ruling = plane->ruling,
		.since_wall_ms = plane->since_wall_ms,
		.flaps_total = plane->flaps_total,
		.carrier_changes = link->carrier_changes,
		.carrier_flaps = now->hold_ms && strstr(now->hold_note, "carrier"),
		.weight = now->weight,
		.hold_until = now->hold_ms ? d->daemon->now + now->hold_ms : 0,
	};
}

uint64_t port_new_errors(const struct port_counters *old, const struct port_counters *new)
{
	uint32_t bad = BIT(PORT_CRC_ERRORS) | BIT(PORT_FEC_UNCORRECTABLE);
	uint64_t errors = 0;

	/* A counter that went back was reset. */
	for (unsigned int i = 0; i < PORT_COUNTERS; i++)
		if (bad & old->present & new->present & BIT(i) && new->values[i] > old->values[i])
			errors += new->values[i] - old->values[i];
	return errors;
}

static void read_counters(struct daemon *dm, struct plane *plane)
{
	struct port_counters counters;

	plane->counted_ms = dm->now;
	ethtool_read(dm->client, plane->port, &counters);
	if (!(counters.present & BIT(PORT_CRC_ERRORS)) &&
	    !link_crc_errors(dm->rtnl, plane->port, &counters.values[PORT_CRC_ERRORS]))
		counters.present |= BIT(PORT_CRC_ERRORS);
	plane->facts.errors += port_new_errors(&plane->counters, &counters);
	plane->counters = counters;
}

void port_round(struct device *d, unsigned int index)
{
	struct daemon *dm = d->daemon;
	const struct link *link = links_find(&dm->links, d->dev.planes[index].port);
	struct plane *plane = &d->planes[index];
	uint32_t changes;

	if (!link)
		return;
	if (plane->port != link->ifindex)
		follow_port(d, index, link);

	/* Link-watch merges events, but the counter misses none. Down and up make a flap. */
	changes = link->carrier_changes - plane->carrier_changes;
	plane->flaps_total += link->carrier_changes / 2 - plane->carrier_changes / 2;
	plane->carrier_changes = link->carrier_changes;
	plane->facts.flaps += changes / 2.0;
	if (changes || !d->dev.planes[index].no_carrier)
		plane->carrier_ms = dm->now;
	if (changes || (plane->facts.flaps && !plane->hold_until))
		plane->carrier_flaps = changes;

	if (!plane->counted_ms || dm->now - plane->counted_ms >= COUNTERS_MS)
		read_counters(dm, plane);
}

static void describe(const struct plane *plane, struct mpnic_port_evidence *port)
{
	static const char *const names[PORT_COUNTERS] = {
		[PORT_CRC_ERRORS] = "CRC errors",
		[PORT_FEC_CORRECTED] = "FEC corrected",
		[PORT_FEC_UNCORRECTABLE] = "FEC uncorrectable",
		[PORT_RX_PAUSE] = "pause frames in",
		[PORT_TX_PAUSE] = "pause frames out",
	};

	snprintf(port->detail, sizeof(port->detail), "The port: flaps %" PRIu64,
		 plane->flaps_total);
	for (unsigned int i = 0; i < PORT_COUNTERS; i++)
		if (plane->counters.present & BIT(i))
			str_append(port->detail, sizeof(port->detail), ", %s %" PRIu64, names[i],
				   plane->counters.values[i]);
	if (plane->ruling.verdict.symptom == MPNIC_SYMPTOM_NO_ROUTE && plane->routes >= 0)
		str_append(port->detail, sizeof(port->detail), ", routes by a gateway %d",
			   plane->routes);
	str_append(port->detail, sizeof(port->detail), ".");
}

void port_testify(struct device *d, unsigned int index, struct mpnic_port_evidence *port)
{
	const struct plane_policy *policy = &d->policy.planes[index];
	struct plane *plane = &d->planes[index];
	uint64_t now = d->daemon->now;

	if (device_policy(d)->mixed_speeds)
		mpnic_excuse_speed(port);
	if (plane->carrier_flaps && now < policy->hold_until &&
	    now - plane->carrier_ms < STAYS_DOWN_MS)
		port->symptom = MPNIC_SYMPTOM_FLAPPING;
	else if (policy->failing && port->symptom < MPNIC_SYMPTOM_ERRORS)
		port->symptom = MPNIC_SYMPTOM_ERRORS;

	if (plane->ruling.verdict.symptom == MPNIC_SYMPTOM_NO_ROUTE &&
	    (!plane->routes_ms || now - plane->routes_ms >= ROUTES_MS)) {
		plane->routes = link_count_routes(d->daemon->rtnl, AF_UNSPEC, plane->port);
		plane->routes_ms = now;
	}
	describe(plane, port);
}
