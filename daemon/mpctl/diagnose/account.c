// SPDX-License-Identifier: GPL-2.0
#include "lib/netlink/names.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/output.h"
#include "mpctl/diagnose/account.h"
#include "mpctl/diagnose/cable.h"

/* What is said of a plane: the verdict, and what an operator or the daemon did about it. */
struct answer {
	char summary[1024];
	char advice[FINDING_FIX_MAX + 128];
	uint64_t since_ms;
	const struct finding *cause;
	struct cable cable;
};

const struct finding *account_cause(const struct exam *e, unsigned int plane)
{
	for (size_t i = 0; i < e->findings->count; i++) {
		const struct finding *f = &e->findings->list[i];
		const struct link *link;

		if (f->plane != (int)plane ||
		    (f->severity != SEVERITY_ERROR && strcmp(f->check, "firewall") != 0))
			continue;
		/* That a port which is up has no carrier is the verdict itself. */
		link = links_find(host_links(), e->dev->planes[plane].port);
		if (strcmp(f->check, "port") != 0 || (link && !(link->flags & IFF_UP)))
			return f;
	}
	return NULL;
}

static void compose(const struct exam *e, unsigned int i, struct answer *a)
{
	const struct diagnosis *d = &e->diagnosis;
	const struct mpnic_dev *dev = e->dev;
	const struct mpnic_verdict *v = &d->status.planes[i].verdict;
	const struct mpnic_plane *plane = &dev->planes[i];
	bool withdrawn = plane->drain || plane->hold_ms;
	/* For a reason that may be one that only a newer module knows. */
	bool unused = plane->state != MPNIC_STATE_UP && plane->reason >= MPNIC_REASON_DRAIN;

	*a = (struct answer){ .since_ms = d->status.planes[i].since_ms };
	a->cause = account_cause(e, i);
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
	if (a->cause)
		str_copy(a->advice, a->cause->fix, sizeof(a->advice));
	if (plane->drain) {
		str_append(a->advice, sizeof(a->advice), "%sWhen it is mended: mpctl undrain %s %u",
			   a->cause ? ". " : a->advice[0] ? " " : "", dev->ifname, i);
	} else if (plane->hold_ms && !a->advice[0]) {
		str_copy(a->advice, "It returns by itself; 'mpctl events' shows what led to this.",
			 sizeof(a->advice));
	}
}

static const char *state_name(const struct diagnosis *d, unsigned int i)
{
	return mpnic_state_name(health_plane_state(&d->status, i));
}

static void plane_text(const struct mpnic_dev *dev, const struct diagnosis *d, unsigned int i,
		       const struct answer *a)
{
	const struct mpnic_verdict *v = &d->status.planes[i].verdict;
	char jobs[512];

	put(COLOUR_BOLD, "%s plane %u", dev->ifname, i);
	if (dev->plane_mask & BIT(i)) {
		put(COLOUR_BOLD, " (%s)", dev->planes[i].port_name);
		put(COLOUR_NONE, " is ");
		put(state_colour(health_plane_state(&d->status, i)), "%s", state_name(d, i));
	}
	putchar('\n');
	paragraph("  Verdict:  ", a->summary);
	if (a->cause)
		paragraph("  Cause:    ", a->cause->message);
	paragraph("  Evidence: ", v->evidence);
	jobs_describe(&d->jobs, i, jobs, sizeof(jobs));
	if (jobs[0])
		paragraph("  Jobs:     ", jobs);
	cable_text(&a->cable);
	if (a->since_ms)
		paragraph("  Since:    ", format_since(a->since_ms).s);
	else if (v->symptom)
		paragraph("  Since:    ", "not known; mpnicd keeps track of that");
	if (a->advice[0])
		paragraph("  Next:     ", a->advice);
}

static void plane_json(struct json_object *obj, const struct mpnic_dev *dev,
		       const struct diagnosis *d, unsigned int i, const struct answer *a)
{
	json_add_number(obj, "plane", i);
	json_add_text(obj, "port_name", dev->plane_mask & BIT(i) ? dev->planes[i].port_name : NULL);
	json_add_text(obj, "state", state_name(d, i));
	json_add_text(obj, "standing", standing_name(health_of_plane(&d->status, i)));
	json_add_text(obj, "summary", a->summary);
	json_add_text(obj, "check", a->cause ? a->cause->check : NULL);
	json_add_text(obj, "cause", a->cause ? a->cause->message : NULL);
	json_add_text(obj, "advice", a->advice);
	json_add_number_if(obj, "since", a->since_ms, a->since_ms / 1000);
	json_add_text(obj, "source", d->from_daemon & BIT(i) ? "daemon" : "probe");
	json_object_object_add(obj, "verdict", mpnic_verdict_to_json(&d->status.planes[i].verdict));
	jobs_json(obj, &d->jobs, i);
	cable_json(obj, &a->cable);
}

void account_give(const struct exam *e, unsigned int plane, const struct switches *switches,
		  bool optics, struct json_object *list)
{
	struct answer a;

	compose(e, plane, &a);
	if (e->dev->plane_mask & BIT(plane) && device_ports_here(e->dev))
		cable_read(&e->dev->planes[plane], switches, optics, &a.cable);
	if (list)
		plane_json(json_add_object(list, NULL), e->dev, &e->diagnosis, plane, &a);
	else
		plane_text(e->dev, &e->diagnosis, plane, &a);
}
