// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/health/published.h"
#include "lib/netlink/names.h"
#include "lib/util/clock.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/discover.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/diagnose/diagnose.h"
#include "mpctl/diagnose/pinger.h"
#include "mpctl/show/status.h"

/* What is said of a plane: the verdict, and what an operator or the daemon did about it. */
struct answer {
	char summary[1024];
	char advice[512];
	uint64_t since_ms;
};

static void compose(const struct mpnic_dev *dev, const struct diagnosis *d, unsigned int i,
		    struct answer *a)
{
	const struct mpnic_verdict *v = &d->status.planes[i].verdict;
	const struct mpnic_plane *plane = &dev->planes[i];
	bool withdrawn = plane->drain || plane->hold_ms;
	/* For a reason that may be one that only a newer module knows. */
	bool unused = plane->state != MPNIC_STATE_UP && plane->reason >= MPNIC_REASON_DRAIN;

	*a = (struct answer){ .since_ms = d->status.planes[i].since_ms };
	if (plane->drain)
		snprintf(a->summary, sizeof(a->summary), "Drained%s%s%s%s. ",
			 plane->drain_user[0] ? " by " : "", plane->drain_user,
			 plane->drain_note[0] ? ": " : "", plane->drain_note);
	else if (plane->hold_ms)
		snprintf(a->summary, sizeof(a->summary), "mpnicd holds it out for %s more%s%s. ",
			 format_span(plane->hold_ms).s, plane->hold_note[0] ? ": " : "",
			 plane->hold_note);
	else if (unused)
		snprintf(a->summary, sizeof(a->summary), "It is out of use: %s. ",
			 reason_text(plane->reason));
	if (!withdrawn || v->symptom || v->tested) {
		str_append(a->summary, sizeof(a->summary), "%s", v->summary);
		str_copy(a->advice, v->advice, sizeof(a->advice));
	}
	if (plane->drain) {
		str_append(a->advice, sizeof(a->advice), "%sWhen it is mended: mpctl undrain %s %u",
			   a->advice[0] ? " " : "", dev->ifname, i);
	} else if (plane->hold_ms && !a->advice[0]) {
		str_copy(a->advice, "It returns by itself; 'mpctl events' shows what led to this.",
			 sizeof(a->advice));
	}
}

static const char *state_name(const struct diagnosis *d, unsigned int i)
{
	return mpnic_state_name(health_plane_state(&d->status, i));
}

static struct word since_text(uint64_t since_ms)
{
	uint64_t now = realtime_ms();
	struct word w = format_time(since_ms / 1000);

	str_append(w.s, sizeof(w.s), " (%s ago)", format_span(now - MIN(now, since_ms)).s);
	return w;
}

static void plane_text(const struct mpnic_dev *dev, const struct diagnosis *d, unsigned int i)
{
	const struct mpnic_verdict *v = &d->status.planes[i].verdict;
	struct answer a;

	compose(dev, d, i, &a);
	put(COLOUR_BOLD, "%s plane %u", dev->ifname, i);
	if (dev->plane_mask & BIT(i)) {
		put(COLOUR_BOLD, " (%s)", dev->planes[i].port_name);
		put(COLOUR_NONE, " is ");
		put(state_colour(health_plane_state(&d->status, i)), "%s", state_name(d, i));
	}
	putchar('\n');
	paragraph("  Verdict:  ", a.summary);
	paragraph("  Evidence: ", v->evidence);
	if (a.since_ms)
		paragraph("  Since:    ", since_text(a.since_ms).s);
	else if (v->symptom)
		paragraph("  Since:    ", "not known; mpnicd keeps track of that");
	if (a.advice[0])
		paragraph("  Next:     ", a.advice);
}

static void plane_json(struct json_object *obj, const struct mpnic_dev *dev,
		       const struct diagnosis *d, unsigned int i)
{
	struct answer a;

	compose(dev, d, i, &a);
	json_add_number(obj, "plane", i);
	json_add_text(obj, "port_name", dev->plane_mask & BIT(i) ? dev->planes[i].port_name : NULL);
	json_add_text(obj, "state", state_name(d, i));
	json_add_text(obj, "standing", standing_name(health_of_plane(&d->status, i)));
	json_add_text(obj, "summary", a.summary);
	json_add_text(obj, "advice", a.advice);
	json_add_number_if(obj, "since", a.since_ms, a.since_ms / 1000);
	json_add_text(obj, "source", d->from_daemon & BIT(i) ? "daemon" : "probe");
	json_object_object_add(obj, "verdict", mpnic_verdict_to_json(&d->status.planes[i].verdict));
}

/* Says how a peer is, and sets the planes that fail towards it. */
static enum health describe_peer(const struct probe *p, const struct mpnic_peer *peer,
				 uint32_t *troubled, char *buf, size_t size)
{
	struct word name = format_peer(peer->name, &peer->node);
	struct mpnic_sighting sighting;
	bool answering = probe_sighting(p, peer, &sighting), all_well = true;
	enum health health = health_of_peer(&sighting, p->dev->plane_mask, troubled);

	if (!answering) {
		snprintf(buf, size, "%s answers on no plane", name.s);
		if (peer->heard_ms != MPNIC_NEVER)
			str_append(buf, size, ", and was last heard %s ago",
				   format_span(peer->heard_ms).s);
		str_append(buf, size, ". Check that it runs, then run 'mpctl doctor' on it.");
		return health;
	}
	snprintf(buf, size, "%s answers", name.s);
	for_each_plane(i, p->dev->plane_mask) {
		const struct mpnic_path_sighting *seen = &sighting.paths[i];
		enum mpnic_reason reason = peer->path_mask & BIT(i) ? peer->paths[i].reason :
								      MPNIC_REASON_NO_PLANE;
		char brief[128] = "no answer yet";

		if (*troubled & BIT(i))
			mpnic_verdict_brief(&(struct mpnic_verdict){
				.symptom = seen->symptom ?: MPNIC_SYMPTOM_LOSS,
			}, brief, sizeof(brief));
		else if (!reason && seen->tested)
			continue;
		str_append(buf, size, "%s plane %u (%s): %s", all_well ? ", but on" : ";", i,
			   p->dev->planes[i].port_name, reason ? reason_text(reason) : brief);
		if (seen->direction)
			str_append(buf, size, ", %s", direction_text(seen->direction));
		all_well = false;
	}
	str_append(buf, size, "%s", all_well ? " well on every plane." : ".");
	return health;
}

/* That no peer answered is said once, not for each plane. */
static uint32_t remarkable_planes(const struct mpnic_status *s)
{
	uint32_t planes = 0;

	for_each_plane(i, s->plane_mask) {
		enum standing standing = health_of_plane(s, i);

		if (s->reach.answering ? standing != STANDING_GOOD :
		    standing != STANDING_UNPROVEN &&
		    (s->planes[i].verdict.symptom != MPNIC_SYMPTOM_NO_ANSWER ||
		     standing == STANDING_DRAINED))
			planes |= BIT(i);
	}
	return planes;
}

static void describe_device(const struct mpnic_status *s, const struct assessment *a, char *buf,
			    size_t size)
{
	snprintf(buf, size, "%s. It ", health_name(a->health));
	buf[0] = toupper(buf[0]);
	health_describe(s, a, buf, size);
	if (s->reach.answering)
		str_append(buf, size, "; %u peer%s answered", s->reach.answering,
			   plural(s->reach.answering));
	if (a->cause == CAUSE_REACH && a->since_ms)
		str_append(buf, size, ". Since %s", since_text(a->since_ms).s);
	if (a->cause == CAUSE_DEVICE_DOWN)
		str_append(buf, size, ". Next: ip link set %s up", s->ifname);
	else if (!s->reach.answering || a->cause == CAUSE_REACH)
		str_append(buf, size, ". Next: mpctl doctor");
	else
		str_append(buf, size, ".");
}

/* planes is 0 for the whole device, or for a peer. */
static void explain(const struct probe *p, uint32_t planes, const struct mpnic_peer *peer,
		    struct json_object *devices)
{
	const struct mpnic_dev *dev = p->dev;
	char summary[2048], lead[IF_NAMESIZE + 2];
	enum health peer_health = HEALTH_UNKNOWN;
	bool whole = !planes && !peer;
	static struct diagnosis d;
	struct assessment a;

	diagnose(dev, p, &d);
	a = health_of_host(&d.status, 0);
	if (peer)
		peer_health = describe_peer(p, peer, &planes, summary, sizeof(summary));
	else
		describe_device(&d.status, &a, summary, sizeof(summary));
	if (whole)
		planes = devices ? d.status.plane_mask : remarkable_planes(&d.status);

	if (devices) {
		struct json_object *obj = json_add_object(devices, NULL), *list;

		json_add_text(obj, "ifname", dev->ifname);
		status_add_health(obj, &d.status, &a);
		json_add_text(obj, "summary", summary);
		json_add_node(obj, "node", peer ? &peer->node : NULL);
		json_add_text(obj, "peer_health", peer ? health_name(peer_health) : NULL);
		list = json_add_array(obj, "planes");
		for_each_plane(i, planes)
			plane_json(json_add_object(list, NULL), dev, &d, i);
		return;
	}
	snprintf(lead, sizeof(lead), "%s: ", dev->ifname);
	if (whole || peer)
		paragraph(lead, summary);
	for_each_plane(i, planes) {
		if (whole || peer)
			putchar('\n');
		plane_text(dev, &d, i);
	}
}

/* Narrows the devices to the one that has the subject, and returns its plane as a mask. */
static uint32_t find_subject(struct devices *all, const char *name, struct mpnic_peer *peer)
{
	struct nearest near = { .word = name };
	struct mpnic_dev *found;
	uint64_t number;

	if (parse_uint(name, UINT32_MAX, &number)) {
		if (all->count > 1)
			die(EXIT_USAGE, "there are %zu devices; name one, as in: mpctl why %s %s",
			    all->count, all->dev->ifname, name);
		if (number < MPNIC_MAX_PLANES && configured_missing_planes(all->dev) & BIT(number))
			return BIT(number);
		return BIT(plane_named(all->dev, name)->index);
	}
	for_each_device(dev, *all) {
		const struct mpnic_plane *plane = plane_match(dev, name);

		if (plane) {
			*all = (struct devices){ dev, 1 };
			return BIT(plane->index);
		}
		nearest_offer(&near, dev->ifname);
		for_each_plane(i, dev->plane_mask)
			nearest_offer(&near, dev->planes[i].port_name);
	}
	found = discover_peer(*all, name, peer, &near);
	if (!found)
		die(EXIT_NOT_FOUND, "there is no device, plane or peer '%s'; did you mean '%s'?",
		    name, near.best);
	*all = (struct devices){ found, 1 };
	return 0;
}

static int run_why(const struct call *call)
{
	struct json_object *doc = NULL, *devices = NULL;
	const struct mpnic_peer *peer = NULL;
	static struct pinger subject;
	struct probe *probes;
	uint32_t planes = 0;
	struct devices all;
	const char *name;

	if (!call->argc)
		devices_needed(NULL);
	all = devices_and_subject(call, &name);
	if (name) {
		planes = find_subject(&all, name, &subject.peer);
		peer = planes ? NULL : &subject.peer;
	}
	probes = probe_run(all, peer);
	subject.dev = all.dev;
	if (peer)
		pinger_read(&subject);
	if (json_output) {
		doc = emit_document();
		devices = json_add_array(doc, "devices");
	}
	for (size_t i = 0; i < all.count; i++) {
		if (i && !doc)
			putchar('\n');
		explain(&probes[i], planes, peer, devices);
	}
	if (doc)
		emit_print(doc);
	free(probes);
	return EXIT_OK;
}

const struct command cmd_why = {
	.name = "why",
	.args = "[DEV] [PLANE|PEER]",
	.summary = "Say what is at fault, on what evidence, since when, and what to do",
	.details = "Probes a few peers first, and adds what mpnicd knows if it runs. With no\n"
		   "plane or peer it explains every plane that is not healthy.",
	.max_args = 2,
	.run = run_why,
};
