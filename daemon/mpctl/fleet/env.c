// SPDX-License-Identifier: GPL-2.0
/*
 * env: the variables that point a communication library at the device, or at healthy planes.
 * Unless asked to, it shuts out nothing that the library might have found to be faster.
 */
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

#define LIST_MAX	(MPNIC_MAX_PLANES * (RDMA_NAME_MAX + 12) + OTHER_RDMA_LEN)
/* NCCL's manual suggests 4 of each for generic 100G networks. It has just one socket otherwise. */
#define NCCL_THREADS	4
#define NCCL_SOCKETS	4

enum transport {
	TRANSPORT_SOCKETS,
	TRANSPORT_RDMA,		/* the ports' devices, and no others */
	TRANSPORT_AUTO,		/* there may be RDMA besides the ports', so the library chooses */
};

struct env {
	const struct job *job;
	const struct job_host *host;
	enum transport transport;
	bool forced;			/* by --sockets or --rdma */
	bool plugin;			/* ours for NCCL, which then chooses the planes */
	bool one_device;		/* by --dev */
	uint32_t planes;		/* whose RDMA devices may be used */
	bool has_rank;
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

static void set_devices(struct env *e, const char *name, const char *lead, uint32_t planes)
{
	char list[LIST_MAX] = "";

	for_each_plane(i, planes)
		str_append(list, sizeof(list), "%s%s:%u", list[0] ? "," : "",
			   e->host->ports[i].device, e->host->ports[i].number);
	set(e, name, "%s%s", lead, list);
}

/* The planes whose RDMA devices a library that chooses for itself must keep off. */
static uint32_t shunned(const struct env *e)
{
	return e->host->with_rdma & ~e->planes;
}

/*
 * One value has to suit every port, and a launcher may copy it to every host. Without a class from
 * the site, each library keeps its default, and mpnicd probes in those.
 */
static void set_class(struct env *e, const char *name)
{
	int class = e->host->ports[mpnic_next_plane(e->planes, 0)].traffic_class;
	bool same = true;

	for_each_host(h, e->job)
		for_each_plane(i, e->planes & h->with_rdma)
			same &= h->ports[i].traffic_class == class;
	if (!same)
		warning("%s is not set, because the hosts' traffic classes differ", name);
	else if (class)
		set(e, name, "%d", class);
}

/*
 * Without the '=' NCCL matches prefixes, and mlx5_1 would bring in mlx5_10. NCCL_NET would shut out
 * a vendor's plugin. Since 2.21 NCCL finds the GID itself, and its manual says not to name one.
 */
static void nccl(struct env *e)
{
	set(e, "NCCL_SOCKET_IFNAME", "=%s", e->host->ifname);
	if (e->plugin) {
		set(e, "NCCL_NET_PLUGIN", "mpnic");
		/* Or a rank that cannot load it would fall back in silence. */
		set(e, "NCCL_NET", "mpnic");
		if (e->one_device)
			set(e, "MPNIC_RDMA_DEVICES", "%s", e->host->ifname);
		return set_class(e, "NCCL_IB_TC");
	}
	if (e->transport == TRANSPORT_RDMA) {
		set(e, "NCCL_IB_DISABLE", "0");
		set_devices(e, "NCCL_IB_HCA", "=", e->planes);
		return set_class(e, "NCCL_IB_TC");
	}
	set(e, "NCCL_SOCKET_NTHREADS", "%d", NCCL_THREADS);
	set(e, "NCCL_NSOCKS_PERTHREAD", "%d", NCCL_SOCKETS);
	if (e->transport == TRANSPORT_SOCKETS)
		set(e, "NCCL_IB_DISABLE", "1");
	else if (shunned(e))
		set_devices(e, "NCCL_IB_HCA", "^=", shunned(e));
	if (e->forced)
		set(e, "NCCL_NET", "Socket");
}

/* It too finds the GID itself. */
static void ucx(struct env *e)
{
	if (e->transport == TRANSPORT_RDMA) {
		set_devices(e, "UCX_NET_DEVICES", "", e->planes);
		set_class(e, "UCX_IB_TRAFFIC_CLASS");
	} else if (e->transport == TRANSPORT_SOCKETS) {
		set(e, "UCX_NET_DEVICES", "%s", e->host->ifname);
	} else if (shunned(e) && e->host->other_rdma[0]) {
		char others[OTHER_RDMA_LEN + 1];

		snprintf(others, sizeof(others), "%s%s", e->host->other_rdma, e->planes ? "," : "");
		set_devices(e, "UCX_NET_DEVICES", others, e->planes);
	} else if (shunned(e)) {
		warning("UCX is not kept off the planes that are left out; --rdma does that");
	}
}

/* The verbs provider takes one device, and matches its name and its interface as prefixes. */
static void libfabric_verbs(struct env *e)
{
	const struct job_port *ports = e->host->ports, *port;
	uint32_t rest = e->planes;

	if (!e->has_rank && rest & (rest - 1))
		warning("libfabric takes one device; without --rank, all ranks share it");
	for (unsigned int skip = e->rank % __builtin_popcount(e->planes); skip; skip--)
		rest &= rest - 1;
	e->planes = rest & -rest;
	port = &ports[__builtin_ctz(rest)];
	set(e, "FI_PROVIDER", "verbs");
	set(e, "FI_VERBS_DEVICE_NAME", "%s", port->device);
	set(e, "FI_VERBS_IFACE", "%s", port->name);
	for_each_plane(i, e->host->with_rdma & ~e->planes)
		if (!strncasecmp(ports[i].device, port->device, strlen(port->device)))
			warning("libfabric matches prefixes, so %s may bring in %s as well",
				port->device, ports[i].device);
}

/* Some fast providers, such as Slingshot's, have no RDMA device that would show. */
static void libfabric(struct env *e)
{
	if (e->transport == TRANSPORT_RDMA && (e->forced || e->has_rank || shunned(e)))
		return libfabric_verbs(e);
	set(e, "FI_TCP_IFACE", "%s", e->host->ifname);
	if (e->forced)
		set(e, "FI_PROVIDER", "tcp");
	else if (e->transport == TRANSPORT_AUTO && shunned(e))
		warning("libfabric is not kept off the planes that are left out; --rdma does that");
}

static void openmpi(struct env *e)
{
	bool rdma = e->transport == TRANSPORT_RDMA;

	set(e, "OMPI_MCA_btl_tcp_if_include", "%s", e->host->ifname);
	if (rdma || e->forced) {
		set(e, "OMPI_MCA_pml", rdma ? "ucx" : "ob1");
		set(e, "OMPI_MCA_btl", "self,vader,tcp");
	}
	if (rdma) {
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

static enum transport choose_transport(const struct job *job)
{
	const char *so = "so the library chooses; --rdma or --sockets would decide for it";
	const struct job_host *unsure = NULL;
	bool ports = false;

	for_each_host(h, job) {
		if (h->has_other_rdma) {
			warning("%s has RDMA devices that are not its ports' own (%s), %s",
				h->name, h->other_rdma[0] ? h->other_rdma : "many", so);
			return TRANSPORT_AUTO;
		}
		ports |= !!h->with_rdma;
		unsure = h->knows_other_rdma ? unsure : h;
	}
	if (ports || !unsure)
		return ports ? TRANSPORT_RDMA : TRANSPORT_SOCKETS;
	warning("the status of %s does not list its RDMA devices, %s", unsure->name, so);
	return TRANSPORT_AUTO;
}

/* Both ends of a connection need it, so one host without it decides for the job. */
static bool all_have_plugin(const struct job *job)
{
	const struct job_host *with = NULL, *without = NULL;

	for_each_host(h, job) {
		if (h->has_plugin)
			with = with ?: h;
		else
			without = without ?: h;
	}
	if (with && without)
		warning("%s has the NCCL plugin and %s does not, so the job goes without failover",
			with->name, without->name);
	return !without;
}

/* Beside other RDMA devices, the ports' need not be of any use. */
static uint32_t tolerable_planes(const struct job *job)
{
	uint32_t any = 0, bad = 0;

	for_each_host(h, job) {
		for_each_plane(i, h->with_rdma & ~h->healthy & ~bad)
			warning("plane %u is left out: on %s %s", i, h->name, h->ports[i].fault);
		any |= h->with_rdma;
		bad |= h->with_rdma & ~h->healthy;
	}
	return any & ~bad;
}

static uint32_t choose_planes(const struct env *e)
{
	if (e->plugin) {
		job_must_share_planes(e->job);
		return ~0U;
	}
	if (e->transport == TRANSPORT_RDMA)
		return job_rdma_planes(e->job);
	return e->transport == TRANSPORT_AUTO ? tolerable_planes(e->job) : 0;
}

/* The planes whose devices' names may be printed, and so must suit whoever reads them. */
static uint32_t named_planes(const struct env *e)
{
	uint32_t any = 0;

	if (e->transport != TRANSPORT_AUTO)
		return e->plugin ? 0 : e->planes;
	for_each_host(h, e->job)
		any |= h->with_rdma;
	return any == e->planes ? 0 : any;
}

static void read_job(struct job *job, const struct call *call)
{
	if (call->argc > 1)
		job_read(job, call->argv + 1, opt_text(call, "hosts"));
	else if (opt_text(call, "hosts"))
		die(EXIT_USAGE, "--hosts needs the FILEs that hold those hosts' status");
	else
		add_this_host(job);
	for_each_host(h, job)
		if (h->is_us)
			return;
	if (opt_text(call, "host"))
		die(EXIT_NOT_FOUND, "there is no status of the host %s", job->us);
}

static int run_env(const struct call *call)
{
	static const char *const transports[] = {
		[TRANSPORT_SOCKETS] = "sockets",
		[TRANSPORT_RDMA] = "rdma",
		[TRANSPORT_AUTO] = "auto",
	};
	const struct library *library = library_named(call->argv[0]);
	bool plugin = opt_text(call, "plugin"), no_plugin = opt_text(call, "no-plugin");
	bool rdma = opt_text(call, "rdma") || plugin, sockets = opt_text(call, "sockets");
	struct job job = {
		.device = opt_text(call, "dev"),
		.us = opt_text(call, "host") ?: host_name(),
	};
	struct env e = {
		.job = &job,
		.transport = rdma ? TRANSPORT_RDMA : TRANSPORT_SOCKETS,
		.forced = rdma || sockets,
		.one_device = opt_text(call, "dev"),
		.has_rank = opt_text(call, "rank"),
		.rank = opt_uint(call, "rank", 0, UINT32_MAX, 0),
	};
	struct json_object *doc = emit_document();

	if (plugin && library->fill != nccl)
		die(EXIT_USAGE, "the plugin is for nccl, and not for %s", library->name);
	if (plugin && no_plugin)
		die(EXIT_USAGE, "give --plugin or --no-plugin, not both");
	if (rdma && sockets)
		die(EXIT_USAGE, "give --%s or --sockets, not both", plugin ? "plugin" : "rdma");
	if (rdma && !library->has_rdma)
		die(EXIT_USAGE, "no variable makes %s use RDMA devices", library->name);
	read_job(&job, call);
	if (!e.forced && library->has_rdma)
		e.transport = choose_transport(&job);
	e.plugin = e.transport == TRANSPORT_RDMA && library->fill == nccl && !no_plugin &&
		   (plugin || all_have_plugin(&job));
	e.planes = choose_planes(&e);
	job_must_work(&job);
	e.host = job_host(&job, named_planes(&e));
	e.planes &= e.host->with_rdma;
	e.variables = json_add_object(doc, "variables");
	library->fill(&e);
	json_add_text(doc, "transport", transports[e.transport]);
	json_add_flag(doc, "plugin", e.plugin);
	json_add_planes(doc, "planes",
			e.transport == TRANSPORT_RDMA ? e.planes : e.host->health.carrying);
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
		   "If the ports have RDMA devices it chooses mpnic's NCCL plugin, where that is\n"
		   "installed, or else lists those of the healthy planes. If the host has other RDMA\n"
		   "devices it leaves the choice to the library, and with none at all it chooses\n"
		   "sockets on the device. FILEs hold 'mpctl status -j' of all the job's hosts, in\n"
		   "any form that 'fleet' reads; all then get the same choice. If a host is critical\n"
		   "or missing, it fails and prints no variables.",
	.min_args = 1,
	.max_args = ANY_ARGS,
	.opts = {
		{ "sockets", NULL, "use sockets on the device, even if the ports have RDMA" },
		{ "rdma", NULL, "use the ports' RDMA devices, or fail" },
		{ "plugin", NULL, "use the NCCL plugin, even if only the job's container has it" },
		{ "no-plugin", NULL, "do not use it, even where it is installed" },
		{ "dev", "DEV", "the device, if there are several" },
		{ "host", "NAME", "print the names of this host of the FILEs (default: this one)" },
		{ "hosts", "LIST", "fail unless the FILEs have these, such as a,b,gpu[001-128]" },
		{ "rank", "N", "for libfabric, which takes one device: the Nth, in rotation" },
	},
	.run = run_env,
};
