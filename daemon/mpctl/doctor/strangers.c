// SPDX-License-Identifier: GPL-2.0
/*
 * Hosts that were heard, and cannot be peers. Such a host may be idle for days, so age alone does
 * not clear it. An answer to a probe does.
 */
#include "lib/netlink/names.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/discover.h"
#include "mpctl/cli/output.h"
#include "mpctl/doctor/doctor.h"

/* Discovery, the handshake and the ping take a try each. */
#define TRIES	3
#define TRY_MS	80

struct suspect {
	const struct mpnic_plane *plane;
	const struct mpnic_stranger *heard;
	uint64_t asked_ms;		/* when heard was read */
	bool was_peer, mended;
	struct mpnic_node node;		/* if it was a peer */
	char name[MPNIC_NAME_LEN + 1];
};

/* The node id goes with the fabric id, and a twin's is ours, so the address counts too. */
static bool is_same_host(const struct suspect *s, const struct mpnic_peer *peer)
{
	unsigned int i = s->plane->index;

	return (s->heard->has_node && mpnic_same_node(&peer->node, &s->heard->node)) ||
	       (peer->path_mask & BIT(i) &&
		mpnic_addr_equal(&peer->paths[i].address, &s->heard->address));
}

static int match_peer(const struct mpnic_peer *peer, void *arg)
{
	struct suspect *s = arg;
	uint64_t age_ms = s->heard->heard_ms + monotonic_ms() - s->asked_ms;

	if (!is_same_host(s, peer))
		return 0;
	s->was_peer = true;
	s->node = peer->node;
	if (peer->name[0])
		str_copy(s->name, peer->name, sizeof(s->name));
	/* One that was mended may have been switched off since. */
	s->mended |= peer->state != MPNIC_PEER_STATE_UP && peer->heard_ms < age_ms;
	for_each_plane(i, peer->path_mask)
		s->mended |= peer->paths[i].answered_ms < age_ms;
	return 0;
}

static void look_into(const struct mpnic_dev *dev, struct suspect *s)
{
	bool may_be_ours = s->heard->oddity != MPNIC_ODDITY_FABRIC;

	peers_walk(dev, match_peer, s);
	for (int i = 0; i < TRIES && !s->mended && (s->was_peer || may_be_ours); i++) {
		if (s->was_peer)
			exam_nudge(dev, &s->node);
		else if (!i)
			discover(dev, true);
		sleep_ms(TRY_MS);
		peers_walk(dev, match_peer, s);
	}
}

static enum severity severity_of(const struct exam *e, const struct suspect *s)
{
	if (!e->answered && s->heard->heard_ms <= e->diagnosis.status.reach.silent_ms)
		return SEVERITY_ERROR;
	/* Fabrics may share their switches. */
	if (s->heard->oddity == MPNIC_ODDITY_FABRIC && !s->was_peer)
		return SEVERITY_NOTE;
	return s->heard->heard_ms < MPNIC_FORGET_MS ? SEVERITY_WARNING : SEVERITY_NOTE;
}

static void report(const struct exam *e, const struct suspect *s)
{
	char who[MPNIC_NAME_LEN + MPNIC_ADDR_STRLEN + 32] = "the host", text[MPNIC_ADDR_STRLEN];
	const struct mpnic_stranger *heard = s->heard;
	struct word age = format_span(heard->heard_ms);
	enum severity severity = severity_of(e, s);
	const struct mpnic_plane *plane = s->plane;
	const struct mpnic_dev *dev = e->dev;

	if (s->name[0])
		str_copy(who, s->name, sizeof(who));
	else if (heard->has_node && heard->oddity != MPNIC_ODDITY_IDENTITY)
		snprintf(who, sizeof(who), "node %s", mpnic_node_format(&heard->node, text));
	str_append(who, sizeof(who), " at %s", mpnic_addr_format(&heard->address, text));

	switch (heard->oddity) {
	case MPNIC_ODDITY_VERSION:
		finding_fix(finding_add(e->findings, "wire-version", severity, dev, plane,
					"%s on plane %u (%s) sent wire version %u, %s ago, and this host speaks only %u",
					who, plane->index, plane->port_name, heard->value, age.s,
					dev->wire_version),
			    "upgrade mpnic on %s host, and reload its module",
			    heard->value < dev->wire_version ? "that" : "this");
		break;
	case MPNIC_ODDITY_FABRIC:
		finding_fix(finding_add(e->findings, "fabric-id", severity, dev, plane,
					"port %s has heard packets of fabric id %u, and this device has %u; the last came from %s, %s ago",
					plane->port_name, heard->value, dev->fabric_id, who, age.s),
			    "%s", configured(dev) ?
			    "set the same FabricId= on every host, reload, and delete the device" :
			    "make the device with the same --fabric-id on every host");
		break;
	case MPNIC_ODDITY_KEY:
		finding_fix_key(finding_add(e->findings, "key", severity, dev, plane,
					    "port %s has heard packets under %s; the last came from %s, %s ago",
					    plane->port_name,
					    dev->open ? "a key, and this device has none" :
					    "another key than this device's", who, age.s), dev);
		break;
	case MPNIC_ODDITY_IDENTITY:
		finding_fix(finding_add(e->findings, "node-id", severity, dev, plane,
					"%s on plane %u (%s) used this device's own node id, %s ago",
					who, plane->index, plane->port_name, age.s),
			    "the id comes from the first port's MAC: give that port a MAC of its own on each host, and make the device again");
		break;
	}
}

/* A host sends on every plane, and is named on the first of those where it was heard last. */
static bool is_repeat(const struct mpnic_dev *dev, unsigned int plane, enum mpnic_oddity oddity)
{
	const struct mpnic_stranger *a = &dev->planes[plane].strangers[oddity];

	for_each_plane(i, a->has_node ? dev->plane_mask & ~BIT(plane) : 0) {
		const struct mpnic_stranger *b = &dev->planes[i].strangers[oddity];

		if (b->seen && b->has_node && mpnic_same_node(&a->node, &b->node) &&
		    (i < plane ? b->heard_ms <= (uint64_t)a->heard_ms + MPNIC_FRESH_MS :
		     (uint64_t)b->heard_ms + MPNIC_FRESH_MS < a->heard_ms))
			return true;
	}
	return false;
}

static bool is_meant(const struct suspect *s, struct stranger_query meant)
{
	if (meant.address)
		return mpnic_addr_equal(meant.address, &s->heard->address);
	return !meant.peer || is_same_host(s, meant.peer);
}

void strangers_examine(const struct exam *e, struct stranger_query meant)
{
	static struct mpnic_dev dev;
	uint64_t now;

	/* It has then forgotten its peers, and cannot ask who has been mended. */
	if (!e->dev->running)
		return;
	dev = *e->dev;
	device_refresh(&dev);
	now = monotonic_ms();
	for (int oddity = 0; oddity < MPNIC_ODDITIES; oddity++) {
		/* To a device without a key, all keys are wrong. */
		if (oddity == MPNIC_ODDITY_KEY && mpnic_dev_lacks_key(&dev))
			continue;
		for_each_plane(i, dev.plane_mask) {
			struct suspect s = {
				.plane = &dev.planes[i],
				.heard = &dev.planes[i].strangers[oddity],
				.asked_ms = now,
			};

			if (!s.heard->seen || !is_meant(&s, meant) ||
			    (!meant.address && is_repeat(&dev, i, oddity)))
				continue;
			look_into(&dev, &s);
			if (!s.mended)
				report(e, &s);
		}
	}
}
