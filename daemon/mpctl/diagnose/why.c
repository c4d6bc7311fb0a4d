// SPDX-License-Identifier: GPL-2.0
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
#include "mpctl/diagnose/survey.h"

/* What is said of a plane: the verdict, and what an operator or the daemon did about it. */
struct answer {
	char summary[1024];
	char advice[512];
	uint64_t since_ms;
	bool remarkable;
};

static void compose(const struct mpnic_dev *dev, const struct diagnosis *d, unsigned int i,
		    struct answer *a)
{
	const struct mpnic_verdict *v = &d->verdicts[i];
	const struct mpnic_plane *plane = &dev->planes[i];
	bool withdrawn = plane->drain || plane->hold_ms;
	/* For a reason that may be one that only a newer module knows. */
	bool unused = plane->state != MPNIC_STATE_UP && plane->reason >= MPNIC_REASON_DRAIN;

	*a = (struct answer){ .since_ms = d->since_ms[i] };
	a->remarkable = withdrawn || unused || v->blame != MPNIC_BLAME_NONE;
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
		a->since_ms = plane->drain_time * 1000;
	} else if (plane->hold_ms && !a->advice[0]) {
		str_copy(a->advice, "It returns by itself; 'mpctl events' shows what led to this.",
			 sizeof(a->advice));
	}
}

static const char *state_name(const struct mpnic_dev *dev, unsigned int i)
{
	return mpnic_state_name(dev->plane_mask & BIT(i) ? dev->planes[i].state : MPNIC_STATE_DOWN);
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
	const struct mpnic_verdict *v = &d->verdicts[i];
	struct answer a;

	compose(dev, d, i, &a);
	put(COLOUR_BOLD, "%s plane %u", dev->ifname, i);
	if (dev->plane_mask & BIT(i)) {
		put(COLOUR_BOLD, " (%s)", dev->planes[i].port_name);
		put(COLOUR_NONE, " is ");
		put(state_colour(dev->planes[i].state), "%s", state_name(dev, i));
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
	json_add_text(obj, "state", state_name(dev, i));
	json_add_text(obj, "summary", a.summary);
	json_add_text(obj, "advice", a.advice);
	json_add_number_if(obj, "since", a.since_ms, a.since_ms / 1000);
	json_add_text(obj, "source", d->from_daemon & BIT(i) ? "daemon" : "probe");
	json_object_object_add(obj, "verdict", mpnic_verdict_to_json(&d->verdicts[i]));
}

/* Says how a peer is, and returns the planes that fail towards it. */
static uint32_t describe_peer(const struct survey *s, const struct mpnic_peer *peer, char *buf,
			      size_t size)
{
	struct word name = format_peer(peer->name, &peer->node);
	uint32_t troubled = 0, withdrawn = 0;
	struct mpnic_sighting sighting;

	if (!survey_sighting(s, peer, &sighting)) {
		snprintf(buf, size, "%s answers on no plane", name.s);
		if (peer->heard_ms != MPNIC_NEVER)
			str_append(buf, size, ", and was last heard %s ago",
				   format_span(peer->heard_ms).s);
		str_append(buf, size, ". Check that it runs, then run 'mpctl doctor' on it.");
		return 0;
	}
	snprintf(buf, size, "%s answers", name.s);
	for_each_plane(i, s->dev->plane_mask) {
		const struct mpnic_path_sighting *seen = &sighting.paths[i];
		struct mpnic_verdict v = { .symptom = seen->symptom };
		enum mpnic_reason reason = peer->path_mask & BIT(i) ? peer->paths[i].reason :
								      MPNIC_REASON_NO_PLANE;
		char brief[128];

		if (!v.symptom && seen->lost)
			v.symptom = MPNIC_SYMPTOM_LOSS;
		if (!v.symptom && !reason)
			continue;
		verdict_brief(&v, brief, sizeof(brief));
		str_append(buf, size, "%s plane %u (%s): %s",
			   troubled | withdrawn ? ";" : ", but on", i, s->dev->planes[i].port_name,
			   reason ? reason_text(reason) : brief);
		if (seen->direction)
			str_append(buf, size, ", %s", direction_text(seen->direction));
		*(v.symptom ? &troubled : &withdrawn) |= BIT(i);
	}
	str_append(buf, size, "%s", troubled | withdrawn ? "." : " well on every plane.");
	return troubled;
}

static uint32_t remarkable_planes(const struct mpnic_dev *dev, const struct diagnosis *d)
{
	uint32_t planes = 0;
	struct answer a;

	for_each_plane(i, d->plane_mask) {
		compose(dev, d, i, &a);
		/* That no peer answered is said once, not for each plane. */
		if (a.remarkable && (d->answered || d->verdicts[i].symptom ||
				     dev->planes[i].drain || dev->planes[i].hold_ms))
			planes |= BIT(i);
	}
	return planes;
}

static void describe_device(const struct mpnic_dev *dev, const struct diagnosis *d, char *buf,
			    size_t size)
{
	int total = __builtin_popcount(d->plane_mask);
	int remarkable = __builtin_popcount(remarkable_planes(dev, d));

	if (!dev->running)
		snprintf(buf, size, "The device is down. Start it with: ip link set %s up",
			 dev->ifname);
	else if (!d->answered)
		snprintf(buf, size, "No peer answers on any plane. Next: mpctl doctor");
	else
		snprintf(buf, size, "%d of %d planes are healthy; %u peer%s answered.",
			 total - remarkable, total, d->answered, plural(d->answered));
}

/* planes is 0 for the whole device, or for a peer. */
static void explain(const struct survey *s, uint32_t planes, const struct mpnic_peer *peer,
		    struct json_object *devices)
{
	const struct mpnic_dev *dev = s->dev;
	char summary[2048], lead[IF_NAMESIZE + 2];
	bool whole = !planes && !peer;
	static struct diagnosis d;

	diagnose(dev, s, &d);
	if (peer)
		planes = describe_peer(s, peer, summary, sizeof(summary));
	else
		describe_device(dev, &d, summary, sizeof(summary));
	if (whole)
		planes = devices ? d.plane_mask : remarkable_planes(dev, &d);

	if (devices) {
		struct json_object *obj = json_add_object(devices, NULL), *list;

		json_add_text(obj, "ifname", dev->ifname);
		json_add_text(obj, "summary", summary);
		json_add_node(obj, "node", peer ? &peer->node : NULL);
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
	struct survey *surveys;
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
	surveys = survey_run(all, peer);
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
		explain(&surveys[i], planes, peer, devices);
	}
	if (doc)
		emit_print(doc);
	free(surveys);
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
