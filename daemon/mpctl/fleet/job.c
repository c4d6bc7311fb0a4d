// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/util/text.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/output.h"
#include "mpctl/fleet/collected.h"
#include "mpctl/fleet/job.h"

/* Quoting guards the shell; this guards the lists that the names go into. */
static void copy_name(const struct job_host *h, char *dst, size_t size, const char *name)
{
	if (!name[0] || strlen(name) >= size || name[text_plain_span(name)] ||
	    strpbrk(name, ",: ") || strchr("^=", name[0]))
		die(EXIT_FAILED, "%s: the name '%s' cannot stand in a list of devices", h->name,
		    name);
	str_copy(dst, name, size);
}

static void read_port(struct job_host *h, const struct mpnic_status *s, unsigned int plane)
{
	const struct plane_status *p = &s->planes[plane];
	struct job_port *port = &h->ports[plane];

	port->fault = health_rdma_objection(s, plane);
	h->healthy |= port->fault ? 0 : BIT(plane);
	if (!p->rdma.present)
		return;
	h->with_rdma |= BIT(plane);
	copy_name(h, port->name, sizeof(port->name), p->port_name);
	copy_name(h, port->device, sizeof(port->device), p->rdma.device);
	port->number = p->rdma.port;
	port->traffic_class = (int)p->rdma.probes.traffic_class;
}

static struct json_object *find_device(const struct job *job, const struct job_host *h,
				       struct json_object *status)
{
	struct json_object *dev;

	if (!job->device && json_element(status, "devices", 1))
		die(EXIT_USAGE, "%s has several devices; choose one with --dev", h->name);
	for (size_t i = 0; (dev = json_element(status, "devices", i)); i++)
		if (!job->device || !strcmp(json_text(dev, "ifname"), job->device))
			return dev;
	die(EXIT_NOT_FOUND, "%s has no mpnic device%s%s", h->name, job->device ? " named " : "",
	    job->device ?: "");
}

void job_add(struct job *job, const char *label, struct json_object *status)
{
	static struct mpnic_status s;
	struct json_object *device;
	const char *fault;
	struct job_host *h;

	job->hosts = grow(job->hosts, job->count, sizeof(*job->hosts));
	h = &job->hosts[job->count++];
	str_copy(h->name, collected_name(label, status, json_element(status, "devices", 0)),
		 sizeof(h->name));
	h->is_us = same_host(h->name, job->us) || same_host(json_text(status, "host"), job->us) ||
		   (label && same_host(label, job->us));
	device = find_device(job, h, status);
	fault = status_from_json(&s, device);
	if (fault)
		die(EXIT_FAILED, "%s: %s", h->name, fault);
	copy_name(h, h->ifname, sizeof(h->ifname), s.ifname);
	h->health = health_of_host(&s, 0);
	if (h->health.cause == CAUSE_DEVICE_DOWN)
		die(EXIT_FAILED, "%s is down on %s", h->ifname, h->name);
	health_describe(&s, &h->health, h->trouble, sizeof(h->trouble));
	terms_from_status(&h->terms, &s);
	h->time = json_number(status, "time");
	h->plane_mask = s.plane_mask;
	h->has_plugin = json_flag(device, "nccl_plugin");
	h->knows_other_rdma = s.knows_other_rdma;
	h->has_other_rdma = s.n_other_rdma;
	text_escape(h->other_rdma, sizeof(h->other_rdma), s.other_rdma);
	for_each_plane(i, s.plane_mask)
		read_port(h, &s, i);
}

static void on_status(const char *host, struct json_object *doc, void *job)
{
	job_add(job, host, doc);
}

static void on_failure(const char *source, const char *cause, void *job)
{
	die(EXIT_FAILED, "%s gave no status, so its planes are unknown: %s", source, cause);
}

void job_read(struct job *job, char *const *paths, const char *expected)
{
	collected_read(paths, &(struct collector){ expected, true, on_status, on_failure, job });
}

static const char *why_left_out(const struct job *job, unsigned int plane, char *buf, size_t size)
{
	unsigned int hosts = 0;

	for_each_host(h, job)
		if (!(h->healthy & BIT(plane)) && !hosts++)
			snprintf(buf, size, "on %s %s", h->name,
				 h->ports[plane].fault ?: "it has no port");
	if (hosts > 1)
		str_append(buf, size, " (and it is bad on %u more)", hosts - 1);
	return buf;
}

uint32_t job_rdma_planes(const struct job *job)
{
	uint32_t any = 0, all = ~0U;
	char why[384];

	for_each_host(h, job) {
		any |= h->plane_mask;
		all &= h->healthy;
	}
	if (!any)
		die(EXIT_FAILED, "no plane is healthy: the device has none");
	if (!all)
		die(EXIT_FAILED, "no plane is healthy for RDMA%s; take plane %u: %s",
		    job->count > 1 ? " on every host" : "", mpnic_next_plane(any, 0),
		    why_left_out(job, mpnic_next_plane(any, 0), why, sizeof(why)));
	for_each_plane(i, any & ~all)
		warning("plane %u is left out: %s", i, why_left_out(job, i, why, sizeof(why)));
	return all;
}

/* Hosts are many and their sets of planes few, so each set is compared once. */
void job_must_share_planes(const struct job *job)
{
	size_t *firsts = must(calloc(job->count + 1, sizeof(*firsts))), kinds = 0;
	uint32_t any = 0, all = ~0U;
	char why[384];

	for_each_host(h, job) {
		const struct job alone = { .hosts = &job->hosts[h - job->hosts], .count = 1 };
		bool known = false;

		/* This says why, and dies. */
		if (!h->healthy)
			job_rdma_planes(&alone);
		for (size_t i = 0; i < kinds && !known; i++) {
			const struct job_host *other = &job->hosts[firsts[i]];

			if (!(other->healthy & h->healthy))
				die(EXIT_FAILED,
				    "%s and %s share no plane that is healthy for RDMA: one has %s, and the other %s",
				    other->name, h->name, format_planes(other->healthy).s,
				    format_planes(h->healthy).s);
			known = other->healthy == h->healthy;
		}
		if (!known)
			firsts[kinds++] = h - job->hosts;
		any |= h->plane_mask;
		all &= h->healthy;
	}
	free(firsts);
	for_each_plane(i, any & ~all)
		warning("plane %u is used only where it works: %s", i,
			why_left_out(job, i, why, sizeof(why)));
}

static void dissent(const struct party *p, enum term_id term, const char *clause)
{
	if (term < TERM_MTU)
		die(EXIT_FAILED, "the hosts cannot all talk to each other: %s %s", p->name, clause);
	warning("%s %s", p->name, clause);
}

static int by_identity(const void *pa, const void *pb)
{
	const struct party *a = pa, *b = pb;
	uint64_t node_a = a->terms->value[TERM_NODE], node_b = b->terms->value[TERM_NODE];

	return strcmp(a->name, b->name) ?: (node_a > node_b) - (node_a < node_b);
}

/* With several tasks per host, srun prints each host's status several times. */
static void must_agree(const struct job *job)
{
	struct party *parties = must(calloc(job->count + 1, sizeof(*parties)));
	size_t kept = 0;

	for_each_host(h, job)
		parties[h - job->hosts] = (struct party){ h->name, &h->terms, NULL };
	qsort(parties, job->count, sizeof(*parties), by_identity);
	for (size_t i = 0; i < job->count; i++)
		if (!kept || by_identity(&parties[kept - 1], &parties[i]))
			parties[kept++] = parties[i];
	agreement_check(parties, kept, dissent);
	free(parties);
}

void job_must_work(const struct job *job)
{
	uint64_t now = time(NULL);
	bool unknown = false, old = false;

	must_agree(job);
	for_each_host(h, job) {
		if (h->health.health == HEALTH_CRITICAL)
			die(EXIT_FAILED, "no plane is healthy on %s: %s %s", h->name, h->ifname,
			    h->trouble);
		if (h->health.health == HEALTH_UNKNOWN && !unknown) {
			warning("the health of %s is unknown: %s %s; %s",
				h->name, h->ifname, h->trouble,
				"collect with 'mpctl status -j --probe', or run mpnicd");
			unknown = true;
		}
		if (h->time && h->time + COLLECTED_MAX_AGE_MS / 1000 < now && !old) {
			warning("the status of %s is %s old, or its clock is wrong", h->name,
				format_span((now - h->time) * 1000).s);
			old = true;
		}
	}
}

static bool same_names(const struct job_host *a, const struct job_host *b, uint32_t planes)
{
	for_each_plane(i, planes)
		if (strcmp(a->ports[i].device, b->ports[i].device) ||
		    a->ports[i].number != b->ports[i].number)
			return false;
	return !strcmp(a->ifname, b->ifname);
}

const struct job_host *job_host(const struct job *job, uint32_t planes)
{
	const struct job_host *found = NULL;
	bool member = false;

	for_each_host(h, job)
		member |= h->is_us;
	for_each_host(h, job) {
		if (member && !h->is_us)
			continue;
		if (found && !same_names(found, h, planes))
			die(EXIT_FAILED,
			    "%s and %s name their devices differently; run this on each host, or choose one with --host",
			    found->name, h->name);
		found = found ?: h;
	}
	return found;
}
