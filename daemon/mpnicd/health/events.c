// SPDX-License-Identifier: GPL-2.0
/* The kernel's events are hints and history. What is true always comes from a dump. */
#include <sys/param.h>

#include "lib/netlink/names.h"
#include "mpnicd/daemon.h"

/* A plane that fails sends an event for each peer; the history takes only so many. */
#define EVENT_BURST		100
#define EVENTS_PER_ROUND	2

static bool is_silent_failure(const struct mpnic_event *e)
{
	return e->state == MPNIC_STATE_ISOLATED &&
	       (e->reason == MPNIC_REASON_NO_ANSWER || e->reason == MPNIC_REASON_LOSS ||
		e->reason == MPNIC_REASON_MTU);
}

static void record(struct device *d, const struct mpnic_event *e)
{
	struct topic topic = plane_topic(d, e->plane, "plane");
	char node[MPNIC_NODE_STRLEN], state[64];

	if (!d->daemon->event_credit) {
		d->daemon->events_unlogged++;
		return;
	}
	d->daemon->event_credit--;
	topic.port = e->port_name;
	str_copy(state, mpnic_state_name(e->state), sizeof(state));
	if (e->reason)
		str_append(state, sizeof(state), " (%s)", mpnic_reason_name(e->reason));
	if (e->cmd == MPNIC_CMD_PLANE_NTF) {
		log_event(LOG_INFO, &topic, "%s plane %u (%s) is %s.", d->name, e->plane,
			  e->port_name, state);
		return;
	}
	topic.peer = *e->name ? e->name : mpnic_node_format(&e->node, node);
	if (e->cmd == MPNIC_CMD_PATH_NTF) {
		topic.kind = "path";
		log_event(LOG_INFO, &topic, "%s plane %u (%s): the path to %s is %s.", d->name,
			  e->plane, e->port_name, topic.peer, state);
	} else {
		topic.kind = "peer";
		topic.has_plane = false;
		log_event(LOG_INFO, &topic, "%s: the peer %s is %s.", d->name, topic.peer,
			  mpnic_peer_state_name(e->peer_state));
	}
}

static void plane_changed(struct device *d, const struct mpnic_event *e)
{
	struct plane *plane = &d->planes[e->plane];

	d->daemon->links_stale |= e->reason == MPNIC_REASON_CARRIER || e->state == MPNIC_STATE_UP;
	if (e->reason == MPNIC_REASON_NO_PLANE)
		drains_orphan(&d->daemon->drains, d->name, BIT(e->plane));
	/* A dead plane looks up for a moment whenever a new peer is tried. That is no flap. */
	if (!is_silent_failure(e) || !(d->survey.answering & BIT(e->plane)))
		return;
	d->survey.answering &= ~BIT(e->plane);
	/* With one active peer among several, the fault may be that peer's alone. */
	if (d->dev.peers == 1 || d->dev.planes[e->plane].active_peers > 1) {
		plane->facts.flaps++;
		plane->flaps_total++;
	}
}

static void peer_changed(struct device *d, const struct mpnic_event *e)
{
	bool lost = e->peer_state == MPNIC_PEER_STATE_LOST;
	struct mpnic_culprit who;

	mpnic_culprit_init(&who, &e->node, e->name);
	if (lost || e->peer_state == MPNIC_PEER_STATE_UP)
		roster_mark(d, &who, lost, d->dev.give_up_ms);
	if (lost)
		record(d, e);
}

void event_handle(const struct mpnic_event *e, void *daemon)
{
	struct daemon *dm = daemon;
	struct device *d = device_by_id(dm, e->dev_id);

	dm->devices_stale |= !d || e->cmd == MPNIC_CMD_PLANE_NTF;
	if (!d || e->plane >= MPNIC_MAX_PLANES)
		return;

	switch (e->cmd) {
	case MPNIC_CMD_PLANE_NTF:
		plane_changed(d, e);
		record(d, e);
		break;
	case MPNIC_CMD_PATH_NTF:
		if (is_silent_failure(e) || e->reason == MPNIC_REASON_PEER_CARRIER)
			roster_notice(d, &e->node);
		/* Sessions that the rotating sample makes are no news. */
		if (e->state != MPNIC_STATE_PROBING &&
		    (e->state != MPNIC_STATE_UP || !prober_is_connecting(d, &e->node)))
			record(d, e);
		break;
	default:
		peer_changed(d, e);
	}
}

void events_round(struct daemon *dm)
{
	dm->event_credit = MIN(dm->event_credit + EVENTS_PER_ROUND, EVENT_BURST);
	if (!dm->events_unlogged || dm->event_credit < EVENT_BURST / 10)
		return;
	log_event(LOG_INFO, &(struct topic){ .kind = "daemon" },
		  "%u more events were not recorded.", dm->events_unlogged);
	dm->events_unlogged = 0;
}

void events_init(struct daemon *dm)
{
	dm->event_credit = EVENT_BURST;
}
