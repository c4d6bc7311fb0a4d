// SPDX-License-Identifier: GPL-2.0
/* env: the variables that point a communication library at the device, or at healthy planes. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/health/published.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/host.h"
#include "mpctl/commands.h"
#include "mpctl/fleet/job.h"
#include "mpctl/show/status.h"

#define LIST_MAX	(MPNIC_MAX_PLANES * (RDMA_NAME_MAX + 12))

struct env {
	const struct job *job;
	const struct job_host *host;
	uint32_t planes;		/* 0 for sockets */
	unsigned int rank;
	struct json_object *variables;
};

static __printf(3, 4) void set(struct env *e, const char *name, const char *fmt, ...)
{
	char value[LIST_MAX];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(value, sizeof(value), fmt, ap);
	va_end(ap);
	json_add_text(e->variables, name, value);
}

static void set_devices(struct env *e, const char *name, const char *lead)
{
	char list[LIST_MAX] = "";

	for_each_plane(i, e->planes)
		str_append(list, sizeof(list), "%s%s:%u", list[0] ? "," : "",
			   e->host->ports[i].device, e->host->ports[i].number);
	set(e, name, "%s%s", lead, list);
}

/* One value has to suit every port, and a launcher may copy it to every host. */
static void set_path(struct env *e, const char *gid_name, const char *class_name)
{
	const struct job_port *first = &e->host->ports[mpnic_next_plane(e->planes, 0)];
	bool same_gid = true, same_class = true;

	for (size_t h = 0; h < e->job->count; h++) {
		for_each_plane(i, e->planes) {
			const struct job_port *port = &e->job->hosts[h].ports[i];

			same_gid &= port->gid_index == first->gid_index;
			same_class &= port->traffic_class == first->traffic_class;
		}
	}
	if (same_gid)
		set(e, gid_name, "%d", first->gid_index);
	else
		warning("%s is not set, because the ports' GID indexes differ", gid_name);
	if (class_name && !same_class)
		warning("%s is not set, because the hosts' traffic classes differ", class_name);
	else if (class_name && first->traffic_class)
		set(e, class_name, "%d", first->traffic_class);
}

/* Without the leading '=' NCCL matches prefixes, and mlx5_1 would bring in mlx5_10. */
static void nccl(struct env *e)
{
	set(e, "NCCL_SOCKET_IFNAME", "=%s", e->host->ifname);
	set(e, "NCCL_NET", e->planes ? "IB" : "Socket");
	set(e, "NCCL_IB_DISABLE", "%d", !e->planes);
	if (e->planes) {
		set_devices(e, "NCCL_IB_HCA", "=");
		set_path(e, "NCCL_IB_GID_INDEX", "NCCL_IB_TC");
	}
}

static void ucx(struct env *e)
{
	if (e->planes) {
		set_devices(e, "UCX_NET_DEVICES", "");
		set_path(e, "UCX_IB_GID_INDEX", "UCX_IB_TRAFFIC_CLASS");
	} else {
		set(e, "UCX_NET_DEVICES", "%s", e->host->ifname);
	}
}

/* The verbs provider takes one device, and matches its name and its interface as prefixes. */
static void libfabric(struct env *e)
{
	const struct job_port *ports = e->host->ports, *port;
	uint32_t rest = e->planes;

	set(e, "FI_PROVIDER", e->planes ? "verbs" : "tcp");
	if (!e->planes) {
		set(e, "FI_TCP_IFACE", "%s", e->host->ifname);
		return;
	}
	for (unsigned int skip = e->rank % __builtin_popcount(e->planes); skip; skip--)
		rest &= rest - 1;
	e->planes = rest & -rest;
	port = &ports[__builtin_ctz(rest)];
	set(e, "FI_VERBS_DEVICE_NAME", "%s", port->device);
	set(e, "FI_VERBS_IFACE", "%s", port->name);
	set_path(e, "FI_VERBS_GID_IDX", NULL);
	for_each_plane(i, e->host->with_rdma & ~e->planes)
		if (!strncasecmp(ports[i].device, port->device, strlen(port->device)))
			warning("libfabric matches prefixes, so %s may bring in %s as well",
				port->device, ports[i].device);
}

static void openmpi(struct env *e)
{
	set(e, "OMPI_MCA_pml", e->planes ? "ucx" : "ob1");
	set(e, "OMPI_MCA_btl", "self,vader,tcp");
	set(e, "OMPI_MCA_btl_tcp_if_include", "%s", e->host->ifname);
	if (e->planes) {
		/* By default it takes UCX only for Mellanox's devices. */
		set(e, "OMPI_MCA_opal_common_ucx_tls", "any");
		set(e, "OMPI_MCA_opal_common_ucx_devices", "any");
	}
	ucx(e);
}

static void gloo(struct env *e)
{
	set(e, "GLOO_SOCKET_IFNAME", "%s", e->host->ifname);
}

static const struct library {
	const char *name;
	void (*fill)(struct env *e);
	bool has_rdma;
} libraries[] = {
	{ "nccl", nccl, true },
	{ "ucx", ucx, true },
	{ "libfabric", libfabric, true },
	{ "openmpi", openmpi, true },
	{ "gloo", gloo, false },
};

static const struct library *library_named(const char *name)
{
	struct nearest near = { .word = name };

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
		if (!strcasecmp(name, libraries[i].name))
			return &libraries[i];
		nearest_offer(&near, libraries[i].name);
	}
	die(EXIT_USAGE, "unknown library '%s'; did you mean '%s'?", name, near.best);
}

/* Without the daemon nobody has probed an idle host's planes. */
static void add_this_host(struct job *job)
{
	struct devices one = { device_named(job->device), 1 };
	static struct mpnic_published published;
	struct json_object *status;

	device_must_run(one.dev);
	status = status_document(one, mpnic_published_read(one.dev, &published));
	job->device = NULL;
	job_add(job, NULL, status);
	json_object_put(status);
}

static void print_shell(struct json_object *variables)
{
	json_object_object_foreach(variables, name, value) {
		printf("export %s='", name);
		for (const char *c = json_object_get_string(value); *c; c++) {
			if (*c == '\'')
				fputs("'\\'", stdout);
			putchar(*c);
		}
		puts("'");
	}
}

static int run_env(const struct call *call)
{
	const struct library *library = library_named(call->argv[0]);
	bool rdma = opt_text(call, "rdma"), sockets = opt_text(call, "sockets"), member = false;
	struct job job = {
		.device = opt_text(call, "dev"),
		.us = opt_text(call, "host") ?: host_name(),
	};
	struct env e = { .job = &job, .rank = opt_uint(call, "rank", 0, UINT32_MAX, 0) };
	struct json_object *doc = emit_document();

	if (rdma && sockets)
		die(EXIT_USAGE, "give --rdma or --sockets, not both");
	if (rdma && !library->has_rdma)
		die(EXIT_USAGE, "no variable makes %s use RDMA devices", library->name);
	if (call->argc == 1)
		add_this_host(&job);
	for (int i = 1; i < call->argc; i++)
		job_read(&job, call->argv[i]);
	for (size_t h = 0; h < job.count; h++) {
		rdma |= job.hosts[h].with_rdma && library->has_rdma && !sockets;
		member |= job.hosts[h].is_us;
	}
	if (!member && opt_text(call, "host"))
		die(EXIT_NOT_FOUND, "there is no status of the host %s", job.us);

	if (rdma)
		e.planes = job_rdma_planes(&job);
	else
		job_must_carry(&job);
	e.host = job_host(&job, e.planes);
	e.variables = json_add_object(doc, "variables");
	library->fill(&e);
	json_add_text(doc, "transport", rdma ? "rdma" : "sockets");
	json_add_planes(doc, "planes", rdma ? e.planes : e.host->carrying);
	free(job.hosts);
	if (json_output) {
		emit_print(doc);
	} else {
		print_shell(e.variables);
		json_object_put(doc);
	}
	return EXIT_OK;
}

const struct command cmd_env = {
	.name = "env",
	.args = "nccl|ucx|libfabric|openmpi|gloo [FILE...]",
	.summary = "Print the variables that make a job use the device, or the healthy planes",
	.details = "Use it as: vars=$(mpctl env nccl) && eval \"$vars\"\n"
		   "If the ports have RDMA devices it lists those of the healthy planes; otherwise it\n"
		   "chooses sockets on the device. FILEs hold 'mpctl status -j' of all the job's\n"
		   "hosts, in any form that 'fleet' reads; all then get the same planes. With no\n"
		   "healthy plane it fails and prints no variables.",
	.min_args = 1,
	.max_args = ANY_ARGS,
	.opts = {
		{ "sockets", NULL, "use sockets on the device, even if the ports have RDMA" },
		{ "rdma", NULL, "use the ports' RDMA devices, or fail" },
		{ "dev", "DEV", "the device, if there are several" },
		{ "host", "NAME", "print the names of this host of the FILEs (default: this one)" },
		{ "rank", "N", "for libfabric, which takes one device: the Nth, in rotation" },
	},
	.run = run_env,
};
