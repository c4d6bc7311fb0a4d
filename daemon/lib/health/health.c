// SPDX-License-Identifier: GPL-2.0
#include "lib/health/health.h"
#include "lib/util/util.h"

bool verdict_costs_plane(const struct mpnic_verdict *v)
{
	if (!v->symptom || v->blame == MPNIC_BLAME_LOCAL)
		return v->symptom;
	if (v->blame == MPNIC_BLAME_PEER)
		return v->affected >= v->tested;
	return 2 * v->affected > v->tested;
}

bool verdict_stops_plane(const struct mpnic_verdict *v)
{
	return v->symptom >= MPNIC_SYMPTOM_MTU && verdict_costs_plane(v);
}

/*
 * The daemon has watched for longer and hears the peers' word, but what it published is up to two
 * seconds old. So on whether a path is dead, the present reading wins.
 */
bool verdict_yields(const struct mpnic_verdict *brief, const struct mpnic_verdict *lasting)
{
	bool dead = brief->symptom >= MPNIC_SYMPTOM_MTU;

	if (lasting->symptom == MPNIC_SYMPTOM_FLAPPING)
		return true;
	if (lasting->symptom >= MPNIC_SYMPTOM_MTU)
		return brief->symptom == lasting->symptom && lasting->blame != MPNIC_BLAME_UNKNOWN;
	if (lasting->symptom)
		return !dead || (verdict_costs_plane(lasting) && !verdict_costs_plane(brief));
	return !dead && brief->blame != MPNIC_BLAME_LOCAL && brief->tested &&
	       lasting->blame == MPNIC_BLAME_NONE;
}

static bool is_cut_off(const struct mpnic_status *s)
{
	return s->reach.trouble >= MPNIC_TROUBLE_CUT_OFF;
}

static bool lacks_key(const struct mpnic_status *s)
{
	return !s->has_key && !s->open && s->wire_version == MPNIC_TOOLS_WIRE_VERSION;
}

enum mpnic_state health_plane_state(const struct mpnic_status *s, unsigned int plane)
{
	const struct plane_status *p = &s->planes[plane];

	if (p->state == MPNIC_STATE_UP && (is_cut_off(s) || verdict_stops_plane(&p->verdict)))
		return MPNIC_STATE_ISOLATED;
	return p->state;
}

enum mpnic_reason health_plane_reason(const struct mpnic_status *s, unsigned int plane)
{
	const struct plane_status *p = &s->planes[plane];

	if (health_plane_state(s, plane) == p->state)
		return p->reason;
	if (p->verdict.symptom == MPNIC_SYMPTOM_NO_ROUTE)
		return MPNIC_REASON_NO_ROUTE;
	return p->verdict.symptom == MPNIC_SYMPTOM_MTU ? MPNIC_REASON_MTU : MPNIC_REASON_NO_ANSWER;
}

enum standing health_of_plane(const struct mpnic_status *s, unsigned int plane)
{
	const struct mpnic_verdict *v = &s->planes[plane].verdict;
	enum mpnic_state state = health_plane_state(s, plane);

	if (s->missing & BIT(plane))
		return STANDING_MISSING;
	if (state == MPNIC_STATE_DRAINED)
		return STANDING_DRAINED;
	if (state == MPNIC_STATE_DOWN)
		return STANDING_DOWN;
	if (state != MPNIC_STATE_UP)
		return STANDING_ISOLATED;
	if (verdict_costs_plane(v))
		return STANDING_IMPAIRED;
	if (!s->running || lacks_key(s) || (!v->symptom && v->blame != MPNIC_BLAME_NONE))
		return STANDING_UNPROVEN;
	if (v->symptom)
		return v->blame == MPNIC_BLAME_PEER ? STANDING_PEER_FAULT : STANDING_PARTIAL;
	return STANDING_GOOD;
}

bool health_plane_has_fault(const struct mpnic_status *s, unsigned int plane)
{
	const struct mpnic_verdict *v = &s->planes[plane].verdict;

	return is_cut_off(s) || s->missing & BIT(plane) ||
	       (v->symptom && v->blame != MPNIC_BLAME_PEER);
}

/* RDMA cannot go round a fault in the fabric, so even a partial one counts. */
const char *health_rdma_objection(const struct mpnic_status *s, unsigned int plane)
{
	const struct plane_status *p = &s->planes[plane];
	enum standing standing = health_of_plane(s, plane);

	if (standing == STANDING_MISSING)
		return "it has no port";
	if (standing > STANDING_IMPAIRED)
		return standing == STANDING_DRAINED ? "it is drained" : "it is not up";
	if (!p->rdma.present)
		return "its port has no RDMA device";
	if (!p->rdma.active)
		return "its RDMA port is not active";
	if (p->rdma.gid_index < 0)
		return "it has no RoCE v2 address";
	if (p->rdma.probes.probing == RDMA_PROBING_FAILING)
		return "verbs probes fail";
	if (standing == STANDING_IMPAIRED ||
	    (standing == STANDING_PARTIAL && p->verdict.blame == MPNIC_BLAME_FABRIC))
		return "it has a fault; see 'mpctl why'";
	return NULL;
}

enum health health_worse(enum health a, enum health b)
{
	/* Degraded promises that the other planes work, and unknown does not. */
	static const int gravity[HEALTH_COUNT] = {
		[HEALTH_DEGRADED] = 1, [HEALTH_UNKNOWN] = 2, [HEALTH_CRITICAL] = 3,
	};

	return gravity[b] > gravity[a] ? b : a;
}

/*
 * Loss or delay on every plane that is not traced to this host may be the whole cluster's. No
 * other host would serve a job better, so it must not take them all out of service.
 */
static bool shares_its_fate(const struct mpnic_status *s, const struct assessment *a)
{
	for_each_plane(i, a->carrying)
		if (!(a->bad & BIT(i)) || s->planes[i].verdict.blame == MPNIC_BLAME_LOCAL)
			return false;
	return true;
}

static void sort_planes(const struct mpnic_status *s, struct assessment *a)
{
	for_each_plane(i, s->plane_mask) {
		enum standing standing = health_of_plane(s, i);

		a->good |= standing < STANDING_UNPROVEN ? BIT(i) : 0;
		a->bad |= standing > STANDING_UNPROVEN ? BIT(i) : 0;
		a->carrying |= standing <= STANDING_IMPAIRED ? BIT(i) : 0;
	}
	if (!s->running || lacks_key(s))
		a->carrying = 0;
}

/* When the first of the lost planes went. */
static uint64_t planes_since(const struct mpnic_status *s, uint32_t planes)
{
	uint64_t since = 0;

	for_each_plane(i, planes)
		if (s->planes[i].since_ms && (!since || s->planes[i].since_ms < since))
			since = s->planes[i].since_ms;
	return since;
}

static void worsen(struct assessment *a, bool applies, enum health health, enum cause cause)
{
	if (!applies || health_worse(a->health, health) == a->health)
		return;
	a->health = health;
	a->cause = cause;
}

struct assessment health_of_host(const struct mpnic_status *s, unsigned int min_planes)
{
	struct assessment a = {};
	uint32_t counted, dark = 0;

	sort_planes(s, &a);
	counted = shares_its_fate(s, &a) ? a.carrying : s->plane_mask & ~a.bad;
	for_each_plane(i, s->plane_mask)
		dark |= s->planes[i].state != MPNIC_STATE_UP &&
			s->planes[i].state != MPNIC_STATE_ISOLATED ? BIT(i) : 0;

	/* Of causes that are equally grave, the first explains the others. */
	worsen(&a, lacks_key(s), HEALTH_CRITICAL, CAUSE_NO_KEY);
	worsen(&a, !s->running, HEALTH_CRITICAL, CAUSE_DEVICE_DOWN);
	worsen(&a, is_cut_off(s) && dark != s->plane_mask, HEALTH_CRITICAL, CAUSE_REACH);
	worsen(&a, !a.carrying || (unsigned int)__builtin_popcount(counted) < min_planes,
	       HEALTH_CRITICAL, CAUSE_PLANES);
	worsen(&a, s->plane_mask & ~a.good & ~a.bad, HEALTH_UNKNOWN, CAUSE_NO_EVIDENCE);
	worsen(&a, a.bad, HEALTH_DEGRADED, CAUSE_PLANES);
	worsen(&a, s->reach.trouble, HEALTH_DEGRADED, CAUSE_REACH);
	worsen(&a, s->daemon_missing, HEALTH_DEGRADED, CAUSE_NO_DAEMON);

	if (a.cause == CAUSE_REACH)
		a.since_ms = s->reach_since_ms;
	else if (a.cause == CAUSE_PLANES)
		a.since_ms = planes_since(s, a.bad);
	return a;
}

/* The verdict that every plane has, if they all have one and the same; else NULL. */
static const struct mpnic_verdict *common_fault(const struct mpnic_status *s,
						const struct assessment *a)
{
	const struct mpnic_verdict *first = NULL;

	if (a->bad != s->plane_mask || __builtin_popcount(s->plane_mask) < 2)
		return NULL;
	for_each_plane(i, s->plane_mask) {
		const struct mpnic_verdict *v = &s->planes[i].verdict;

		first = first ?: v;
		if (!v->symptom || v->symptom != first->symptom || v->blame != first->blame)
			return NULL;
	}
	return first;
}

void health_describe(const struct mpnic_status *s, const struct assessment *a, char *buf,
		     size_t size)
{
	const struct mpnic_verdict *common = common_fault(s, a);
	const struct mpnic_reach *reach = &s->reach;
	int total = __builtin_popcount(s->plane_mask);

	if (a->cause == CAUSE_NO_KEY)
		return str_append(buf, size, "has no key, so it admits no peer");
	if (a->cause == CAUSE_DEVICE_DOWN)
		return str_append(buf, size, "is down");
	if (a->cause == CAUSE_REACH && is_cut_off(s))
		return str_append(buf, size, "%s", reach->summary);

	if (a->cause == CAUSE_NO_EVIDENCE && !a->good)
		str_append(buf, size, "has no fresh evidence: no peer has answered lately");
	else if (a->cause == CAUSE_NO_EVIDENCE)
		str_append(buf, size, "has no fresh evidence on %d of its %d planes",
			   total - __builtin_popcount(a->good | a->bad), total);
	else
		str_append(buf, size, "has %d of %d planes healthy", __builtin_popcount(a->good),
			   total);
	if (common && common->blame == MPNIC_BLAME_LOCAL)
		str_append(buf, size, "; all of this host's ports have the same fault (%s)",
			   mpnic_symptom_name(common->symptom));
	if (reach->trouble && !is_cut_off(s))
		str_append(buf, size, "; it %s", reach->summary);
	if (reach->n_named && !is_cut_off(s)) {
		str_append(buf, size, "; no plane reaches ");
		mpnic_name_peers(buf, size, reach->named, reach->silent);
	}
	if (s->daemon_missing)
		str_append(buf, size, "; mpnicd is configured but not running");
}

enum health health_of_peer(const struct mpnic_sighting *s, uint32_t planes, uint32_t *troubled)
{
	uint32_t untested = 0, dead = 0;

	*troubled = 0;
	if (s->presence != MPNIC_PRESENCE_ANSWERING)
		return s->presence == MPNIC_PRESENCE_UNTESTED ? HEALTH_UNKNOWN : HEALTH_CRITICAL;
	for_each_plane(i, planes) {
		const struct mpnic_path_sighting *path = &s->paths[i];

		/* One lost ping is chance. */
		*troubled |= path->symptom || path->lost > 1 ? BIT(i) : 0;
		dead |= path->symptom >= MPNIC_SYMPTOM_MTU || path->drained ? BIT(i) : 0;
		untested |= path->tested ? 0 : BIT(i);
	}
	if (dead == planes)
		return HEALTH_CRITICAL;
	if (*troubled || dead)
		return HEALTH_DEGRADED;
	return untested ? HEALTH_UNKNOWN : HEALTH_OK;
}

const char *health_name(enum health health)
{
	static const char *const names[HEALTH_COUNT] = {
		[HEALTH_OK] = "healthy",
		[HEALTH_DEGRADED] = "degraded",
		[HEALTH_CRITICAL] = "critical",
		[HEALTH_UNKNOWN] = "unknown",
	};

	return names[health];
}

const char *standing_name(enum standing standing)
{
	static const char *const names[STANDING_COUNT] = {
		[STANDING_GOOD] = "good",
		[STANDING_PEER_FAULT] = "peer-fault",
		[STANDING_PARTIAL] = "partial",
		[STANDING_UNPROVEN] = "unproven",
		[STANDING_IMPAIRED] = "impaired",
		[STANDING_DRAINED] = "drained",
		[STANDING_ISOLATED] = "isolated",
		[STANDING_DOWN] = "down",
		[STANDING_MISSING] = "missing",
	};

	return names[standing];
}

const char *cause_name(const struct mpnic_status *s, enum cause cause)
{
	static const char *const names[] = {
		[CAUSE_NONE] = "none",
		[CAUSE_NO_KEY] = "no-key",
		[CAUSE_DEVICE_DOWN] = "down",
		[CAUSE_PLANES] = "planes",
		[CAUSE_NO_EVIDENCE] = "no-evidence",
		[CAUSE_NO_DAEMON] = "no-daemon",
	};

	return cause == CAUSE_REACH ? mpnic_trouble_name(s->reach.trouble) : names[cause];
}
