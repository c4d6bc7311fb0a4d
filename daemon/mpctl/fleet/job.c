// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/util/text.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/host.h"
#include "mpctl/fleet/collected.h"
#include "mpctl/fleet/job.h"

static bool is(struct json_object *obj, const char *key, const char *value)
{
	return !strcmp(json_text(obj, key), value);
}

/* Quoting guards the shell; this guards the lists that the names go into. */
static void copy_name(const struct job_host *h, char *dst, size_t size, const char *name)
{
	if (!name[0] || strlen(name) >= size || name[text_plain_span(name)] ||
	    strpbrk(name, ",: ") || strchr("^=", name[0]))
		die(EXIT_FAILED, "%s: the name '%s' cannot stand in a list of devices", h->name,
		    name);
	str_copy(dst, name, size);
}

/* A peer's own fault shows in that peer's status, if it is in the job at all. */
static bool costs_the_plane(struct json_object *verdict)
{
	int64_t affected = json_number(verdict, "affected");
	int64_t tested = json_number(verdict, "tested");

	if (!verdict || is(verdict, "symptom", "none"))
		return false;
	if (is(verdict, "blame", "peer-port"))
		return affected >= tested;
	return !is(verdict, "blame", "unknown") || 2 * affected > tested;
}

static bool carries(struct json_object *plane, struct json_object *verdict)
{
	static const char *const dead[] = {
		"mtu", "no-answer", "no-route", "no-address", "carrier",
	};

	for (size_t i = 0; i < ARRAY_SIZE(dead); i++)
		if (is(verdict, "symptom", dead[i]) && costs_the_plane(verdict))
			return false;
	return is(plane, "state", "up");
}

static const char *rdma_fault(struct json_object *plane, struct json_object *verdict,
			      struct json_object *rdma)
{
	if (!is(plane, "state", "up"))
		return is(plane, "state", "drained") ? "it is drained" : "it is not up";
	if (!rdma)
		return "its port has no RDMA device";
	if (!is(rdma, "state", "active"))
		return "its RDMA port is not active";
	if (!json_member(rdma, "gid_index", json_type_int))
		return "it has no RoCE v2 address";
	if (is(json_member(rdma, "probes", json_type_object), "result", "failing"))
		return "verbs probes fail";
	return costs_the_plane(verdict) ? "it has a fault; see 'mpctl why'" : NULL;
}

static void read_plane(struct job_host *h, struct json_object *plane)
{
	struct json_object *verdict = json_member(plane, "verdict", json_type_object);
	struct json_object *rdma = json_member(plane, "rdma", json_type_object);
	uint64_t index = json_number(plane, "plane");
	struct job_port *port;

	if (index >= MPNIC_MAX_PLANES || (h->plane_mask & BIT(index)))
		die(EXIT_FAILED, "%s: its status has a plane with a wrong number", h->name);
	port = &h->ports[index];
	h->plane_mask |= BIT(index);
	h->carrying |= carries(plane, verdict) ? BIT(index) : 0;
	port->fault = rdma_fault(plane, verdict, rdma);
	h->healthy |= port->fault ? 0 : BIT(index);
	if (!rdma)
		return;
	h->with_rdma |= BIT(index);
	copy_name(h, port->name, sizeof(port->name), json_text(plane, "port_name"));
	copy_name(h, port->device, sizeof(port->device), json_text(rdma, "device"));
	port->number = json_number(rdma, "port");
	port->gid_index = json_number(rdma, "gid_index");
	port->traffic_class = json_number(json_member(rdma, "probes", json_type_object),
					  "traffic_class");
}

static struct json_object *find_device(const struct job *job, const struct job_host *h,
				       struct json_object *status)
{
	struct json_object *dev;

	if (!job->device && json_element(status, "devices", 1))
		die(EXIT_USAGE, "%s has several devices; choose one with --dev", h->name);
	for (size_t i = 0; (dev = json_element(status, "devices", i)); i++)
		if (!job->device || is(dev, "ifname", job->device))
			return dev;
	die(EXIT_NOT_FOUND, "%s has no mpnic device%s%s", h->name, job->device ? " named " : "",
	    job->device ?: "");
}

void job_add(struct job *job, const char *label, struct json_object *status)
{
	struct json_object *dev, *plane;
	struct job_host *h;

	job->hosts = grow(job->hosts, job->count, sizeof(*job->hosts));
	h = &job->hosts[job->count++];
	str_copy(h->name, label ?: json_text(status, "host"), sizeof(h->name));
	h->is_us = same_host(h->name, job->us) || same_host(json_text(status, "host"), job->us);
	dev = find_device(job, h, status);
	copy_name(h, h->ifname, sizeof(h->ifname), json_text(dev, "ifname"));
	if (!json_flag(dev, "running"))
		die(EXIT_FAILED, "%s is down on %s", h->ifname, h->name);
	for (size_t i = 0; (plane = json_element(dev, "planes", i)); i++)
		read_plane(h, plane);
}

static void on_status(const char *host, struct json_object *doc, void *job)
{
	job_add(job, host, doc);
}

static void on_failure(const char *source, const char *cause, void *job)
{
	die(EXIT_FAILED, "%s gave no status, so its planes are unknown: %s", source, cause);
}

void job_read(struct job *job, const char *path)
{
	collected_read(path, &(struct collector){ on_status, on_failure, job });
}

#define for_each_host(h, job) \
	for (const struct job_host *(h) = (job)->hosts; (h) < (job)->hosts + (job)->count; (h)++)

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

void job_must_carry(const struct job *job)
{
	for_each_host(h, job)
		if (!h->carrying)
			die(EXIT_FAILED, "no plane is healthy on %s", h->name);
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
