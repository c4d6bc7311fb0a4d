// SPDX-License-Identifier: GPL-2.0
/* The health model's objections as findings, so that doctor passes no host that check fails. */
#include "lib/util/clock.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/output.h"
#include "mpctl/doctor/doctor.h"

static void report_withdrawn(const struct exam *e, const struct mpnic_plane *p)
{
	if (p->drain)
		finding_fix(finding_add(e->findings, "plane", SEVERITY_NOTE, e->dev, p,
					"plane %u (%s) is drained%s%s%s%s", p->index, p->port_name,
					p->drain_user[0] ? " by " : "", p->drain_user,
					p->drain_note[0] ? ": " : "", p->drain_note),
			    "when it is mended: mpctl undrain %s %u", e->dev->ifname, p->index);
	else if (p->hold_ms)
		finding_fix(finding_add(e->findings, "plane", SEVERITY_WARNING, e->dev, p,
					"mpnicd holds plane %u (%s) out for %s more%s%s", p->index,
					p->port_name, format_span(p->hold_ms).s,
					p->hold_note[0] ? ": " : "", p->hold_note),
			    "it returns by itself; see what led to this: mpctl events");
}

static void report_missing(const struct exam *e, unsigned int i)
{
	struct finding *f = finding_add(e->findings, "plane", SEVERITY_ERROR, e->dev, NULL,
					"plane %u is configured, and its port is missing", i);

	f->plane = i;
	finding_fix(f, "check that the card is there and its driver is loaded, or correct Ports=");
}

static void report_plane(const struct exam *e, const struct mpnic_plane *p)
{
	const struct mpnic_status *s = &e->diagnosis.status;
	const struct mpnic_verdict *v = &s->planes[p->index].verdict;
	enum standing standing = health_of_plane(s, p->index);
	enum severity severity = SEVERITY_WARNING;
	struct finding *f;

	report_withdrawn(e, p);
	if (exam_error(e, p->index) || standing == STANDING_GOOD ||
	    (!v->symptom && (p->drain || p->hold_ms)))
		return;
	/* That no peer answers is said once, not for each plane. */
	if (!e->answered && (!v->symptom || v->symptom == MPNIC_SYMPTOM_NO_ANSWER))
		return;
	if (standing < STANDING_UNPROVEN)
		severity = SEVERITY_NOTE;
	else if (v->symptom >= MPNIC_SYMPTOM_LOSS)
		severity = SEVERITY_ERROR;
	f = finding_add(e->findings, "plane", severity, e->dev, p, "plane %u: %s", p->index,
			v->symptom || standing == STANDING_UNPROVEN ? v->summary :
			reason_text(health_plane_reason(s, p->index)));
	finding_fix(f, "%s%sSee: mpctl why %s %u", v->advice, v->advice[0] ? " " : "",
		    e->dev->ifname, p->index);
}

static void fix_device_mtu(const struct exam *e, struct finding *f)
{
	const struct config *config = configured(e->dev);
	uint32_t needed = e->other_mtu + MPNIC_OVERHEAD;

	if (!e->other_mtu)
		return finding_fix(f, "give the device the same MTU on every host");
	for_each_plane(i, e->dev->plane_mask)
		if (e->dev->planes[i].mtu < needed)
			str_append(f->fix, sizeof(f->fix), "ip link set %s mtu %u && ",
				   e->dev->planes[i].port_name, needed);
	if (config && config->mtu)
		str_append(f->fix, sizeof(f->fix),
			   "set MTU=%u in %s, then run: systemctl reload mpnicd",
			   e->other_mtu, config->path);
	else
		str_append(f->fix, sizeof(f->fix), "ip link set %s mtu %u", e->dev->ifname,
			   e->other_mtu);
}

static void report_reach(const struct exam *e)
{
	const struct mpnic_reach *reach = &e->diagnosis.status.reach;
	const struct mpnic_dev *dev = e->dev;
	bool explained = exam_error(e, -1);
	struct finding *f;

	if (reach->trouble == MPNIC_TROUBLE_MTU)
		return fix_device_mtu(e,
				      finding_add(e->findings, "mtu", SEVERITY_WARNING, dev, NULL,
						  "the device %s", reach->summary));
	if (reach->trouble) {
		f = finding_add(e->findings, "peers",
				e->answered ? SEVERITY_WARNING : SEVERITY_ERROR,
				dev, NULL, "the device %s", reach->summary);
		finding_fix(f,
			    "%sif the peers run, check the switches between them and this host; see: mpctl cabling %s",
			    explained ? "mend the other errors first; then, " : "", dev->ifname);
	} else if (!e->answered && !explained) {
		finding_fix(finding_add(e->findings, "peers", SEVERITY_WARNING, dev, NULL,
					"no peer answers on any port"),
			    "check that another host's device is up, with fabric id %u, UDP port %u and the same key; on routed planes, check each port's routes and ping that host once",
			    dev->fabric_id, dev->udp_port);
	}
}

static void report_silent(const struct exam *e)
{
	const struct mpnic_reach *reach = &e->diagnosis.status.reach;
	struct finding *f;

	if (!reach->n_named)
		return;
	f = finding_add(e->findings, "peers", SEVERITY_NOTE, e->dev, NULL, "no plane reaches ");
	mpnic_name_peers(f->message, sizeof(f->message), reach->named, reach->silent);
	if (reach->silent_ms != MPNIC_NEVER)
		str_append(f->message, sizeof(f->message), "; %s since %s",
			   reach->silent > 1 ? "all have been silent" : "it has been silent",
			   format_since(realtime_ms() - reach->silent_ms).s);
	finding_fix(f, "if %s should be up, check that it runs, and run 'mpctl doctor' on it",
		    reach->named[0].name);
}

static bool objects(const struct exam *e)
{
	for (size_t i = 0; i < e->findings->count; i++) {
		const struct finding *f = &e->findings->list[i];

		if (f->severity != SEVERITY_NOTE && !strcmp(f->ifname, e->dev->ifname))
			return true;
	}
	return false;
}

/* A drain is someone's wish, and the daemon has a check of its own. */
static bool is_excused(const struct exam *e, const struct assessment *a)
{
	if (a->health != HEALTH_DEGRADED)
		return a->health == HEALTH_OK;
	for_each_plane(i, a->bad)
		if (!(e->dev->plane_mask & BIT(i)) || !e->dev->planes[i].drain)
			return false;
	return a->cause == CAUSE_PLANES || a->cause == CAUSE_NO_DAEMON;
}

void verdicts_examine(const struct exam *e)
{
	const struct mpnic_status *s = &e->diagnosis.status;
	struct assessment a = health_of_host(s, 0);
	struct finding *f;

	for_each_plane(i, s->plane_mask) {
		if (health_of_plane(s, i) == STANDING_MISSING)
			report_missing(e, i);
		else
			report_plane(e, &e->dev->planes[i]);
	}
	if (a.cause != CAUSE_NO_KEY && a.cause != CAUSE_DEVICE_DOWN) {
		report_reach(e);
		report_silent(e);
	}
	if (is_excused(e, &a) || objects(e))
		return;
	f = finding_add(e->findings, "plane",
			a.health == HEALTH_CRITICAL ? SEVERITY_ERROR : SEVERITY_WARNING, e->dev,
			NULL, "the device ");
	health_describe(s, &a, f->message, sizeof(f->message));
	finding_fix(f, "see: mpctl why %s", e->dev->ifname);
}
