// SPDX-License-Identifier: GPL-2.0
/* create, delete and set */
#include <errno.h>
#include <string.h>

#include "lib/config/networks.h"
#include "lib/netlink/names.h"
#include "mpctl/change/jobs.h"
#include "mpctl/change/key.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/findings.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/commands.h"
#include "mpctl/show/roce.h"
#include "mpctl/show/status.h"

static noreturn void die_foreign(const char *verb, const struct mpnic_dev *dev)
{
	die(EXIT_FAILED,
	    "cannot %s %s: the loaded module has another wire version than mpctl's, %u; reboot, or reload the module",
	    verb, dev->ifname, MPNIC_TOOLS_WIRE_VERSION);
}

/* 0 if it is not given. */
static uint32_t opt_hold(const struct call *call)
{
	const char *text = opt_text(call, "hold");
	uint64_t ms = opt_duration(call, "hold", 0);

	if (text && (ms < MPNIC_MIN_GIVE_UP_MS || ms > MPNIC_MAX_GIVE_UP_MS))
		die(EXIT_USAGE, "--hold takes a time from %dms to %ds, not '%s'",
		    MPNIC_MIN_GIVE_UP_MS, MPNIC_MAX_GIVE_UP_MS / 1000, text);
	return ms;
}

static const char *opt_name(const struct call *call)
{
	const char *name = opt_text(call, "name");

	if (name && (!name[0] || strlen(name) > MPNIC_NAME_LEN))
		die(EXIT_USAGE, "--name takes 1 to %d bytes", MPNIC_NAME_LEN);
	return name;
}

static void check_new_name(const char *name)
{
	if (!name[0] || strlen(name) >= IF_NAMESIZE || strpbrk(name, "/:% \t\n") ||
	    !strcmp(name, ".") || !strcmp(name, ".."))
		die(EXIT_USAGE,
		    "'%s' cannot name a device: use 1 to 15 characters, and no '/', ':', '%%' or blank",
		    name);
	if (if_nametoindex(name))
		die(EXIT_FAILED,
		    "an interface called %s exists already; the first argument names the new device",
		    name);
}

static void find_ports(char *const *names, unsigned int count, uint32_t *ports)
{
	if (count > MPNIC_MAX_PLANES)
		die(EXIT_USAGE, "port %s would be the 33rd plane, and a device has at most %d",
		    names[MPNIC_MAX_PLANES], MPNIC_MAX_PLANES);
	for (unsigned int i = 0; i < count; i++) {
		ports[i] = strcmp(names[i], "-") ? port_named(names[i]) : 0;
		for (unsigned int j = 0; ports[i] && j < i; j++) {
			if (ports[j] == ports[i])
				die(EXIT_USAGE, "port %s is given twice, for planes %u and %u",
				    names[i], j, i);
		}
	}
}

static int run_create(const struct call *call)
{
	uint32_t ports[MPNIC_MAX_PLANES];
	struct mpnic_keys keys;
	struct mpnic_create req = {
		.ifname = call->argv[0],
		.ports = ports,
		.n_ports = call->argc - 1,
		.mtu = opt_uint(call, "mtu", 68, 65535, 0),
		.fabric_id = opt_uint(call, "fabric-id", 0, MPNIC_MAX_FABRIC_ID, 0),
		.udp_port = opt_uint(call, "udp-port", 1, UINT16_MAX, 0),
		.host_bits = opt_uint(call, "host-bits", 0, 128, 0),
		.give_up_ms = opt_hold(call),
		.keys = &keys,
	};
	struct mpnic_dev_change change = { .name = opt_name(call) };
	struct findings findings = {};
	struct mpnic_dev *dev;
	int err, bad_port;

	check_new_name(req.ifname);
	find_ports(call->argv + 1, req.n_ports, ports);
	if (!opt_keys(call, &keys))
		default_keys(&keys);
	err = mpnic_create(client(), &req, &bad_port);
	if (bad_port >= 0)
		or_die(err, "cannot create %s with port %s", req.ifname, call->argv[1 + bad_port]);
	if (err == -EADDRINUSE)
		die(EXIT_FAILED,
		    "cannot create %s: another program holds UDP port %u ('ss -ulpn' names it); stop it, or choose another --udp-port on all hosts",
		    req.ifname, req.udp_port ? req.udp_port : MPNIC_DEFAULT_UDP_PORT);
	or_die(err, "cannot create %s", req.ifname);

	dev = device_named(req.ifname);
	/* Only a device tells its module's wire version. */
	if (mpnic_dev_is_foreign(dev)) {
		mpnic_delete(client(), dev->ifindex);
		die_foreign("create", dev);
	}
	err = change.name ? mpnic_dev_set(client(), dev->id, &change) : 0;
	if (err) {
		mpnic_delete(client(), dev->ifindex);
		die(EXIT_FAILED, "cannot give %s its host name: %s", req.ifname, strerror(-err));
	}
	ports_examine(dev, dev->plane_mask, &findings);
	findings_warn(&findings);
	jobs_tell();
	return status_changed(dev);
}

const struct command cmd_create = {
	.name = "create",
	.args = "DEV PORT...",
	.summary = "Make a device over ports, given in plane order",
	.details = "Give the ports in the same order on every host; \"-\" leaves a plane's number\n"
		   "free. The ports are used as they are, and must be up. All hosts need the same\n"
		   "key: make it on one with 'mpctl key new', and copy it. For example:\n\n"
		   "  mpctl create mp0 eth0 eth1 eth2 eth3\n"
		   "  ip addr add 10.0.0.1/24 dev mp0\n"
		   "  ip link set mp0 up",
	.min_args = 2,
	.max_args = ANY_ARGS,
	.opts = {
		{ "mtu", "N", "the device's MTU (default: all that the ports allow)" },
		{ "fabric-id", "N", "keeps fabrics on the same planes apart (default: 0)" },
		{ "udp-port", "N", "the port of the outer packets (default: 6089)" },
		{ "key-file", "FILE", "the fabric's keys (default: /etc/mpnic/fabric.key)" },
		{ "no-key", NULL, "admit anyone who can send UDP on a plane" },
		{ "hold", "TIME", "how long to keep frames while no plane works (default: 2s)" },
		{ "host-bits", "N", "bits of an address that name a host on routed planes" },
		{ "name", "NAME", "what peers call this host (default: its host name)" },
	},
	.run = run_create,
};

static int run_delete(const struct call *call)
{
	const struct mpnic_dev *dev = device_named(call->argv[0]);
	const struct rdma_link *soft = rdma_link_of(roce_links(), dev->ifindex);
	const struct config *config = configured(dev);

	/* Its ifindex may be another interface's here. */
	if (dev->moved && (device_ports_here(dev) || if_nametoindex(dev->ifname) != dev->ifindex))
		die(EXIT_FAILED, "%s is in another namespace; run there: ip link del %s",
		    dev->ifname, dev->ifname);
	if (soft)
		roce_must_be_unused(soft);
	or_die(mpnic_delete(client(), dev->ifindex), "cannot delete %s", dev->ifname);
	jobs_tell();
	if (config && config->n_ports)
		warning("mpnicd will create %s again, unless it is reloaded without %s",
			config->name, config->path);
	if (json_output) {
		struct json_object *doc = emit_document();

		json_add_text(doc, "deleted", dev->ifname);
		emit_print(doc);
	}
	return EXIT_OK;
}

const struct command cmd_delete = {
	.name = "delete",
	.args = "DEV",
	.summary = "Delete a device, leaving its ports as they are",
	.min_args = 1,
	.max_args = 1,
	.run = run_delete,
};

static void warn_of_daemon(const struct mpnic_dev *dev, const struct mpnic_dev_change *change)
{
	const struct config *config = configured(dev);

	if (!config)
		return;
	if (change->keys && configured_resets_keys(config, change->keys))
		configured_warn(config, "reset the key at its next reload or start",
				"NoKey= or KeyFile=");
	if (change->host_bits && (config->n_ports || config->host_bits))
		configured_warn(config, "reset the host bits at its next reload or start",
				"HostBits=");
	if (change->give_up_ms && (config->n_ports || config->hold_where[0]))
		configured_warn(config, "reset the hold at its next reload or start",
				"OutageHoldSec=");
	if (change->acceleration && (config->n_ports || config->n_networks))
		configured_warn(config, "reset the networks at its next reload or start",
				"Accelerate=");
}

static unsigned int opt_networks(const struct call *call, struct prefix *list)
{
	char *words = must(strdup(opt_text(call, "accelerate") ?: "none")), *left = words, *word;
	char fault[NETWORK_FAULT_MAX];
	unsigned int count = 0;

	if (!strcmp(words, "none"))
		left = NULL;
	while ((word = strsep(&left, ", ")))
		if ((*word || (!left && !count)) && !networks_add(list, &count, word, fault))
			die(EXIT_USAGE, "--accelerate %s", fault);
	free(words);
	return count;
}

static void plan_networks(const struct mpnic_dev *dev, const struct prefix *list,
			  unsigned int count, struct mpnic_acceleration *plan)
{
	int err = networks_plan(host_rtnl(), dev, list, count, plan);
	char text[MPNIC_ADDR_STRLEN];

	if (err)
		die(EXIT_FAILED, "cannot change %s: %s", dev->ifname, networks_plan_error(err));
	for (unsigned int i = 0; i < plan->n_routers; i++)
		warning("%s is a router of the planes, so it is left out",
			mpnic_addr_format(&plan->routers[i], text));
}

static int run_set(const struct call *call)
{
	uint8_t host_bits = opt_uint(call, "host-bits", 0, 128, 0);
	struct prefix networks[MPNIC_MAX_NETWORKS];
	unsigned int n_networks = opt_networks(call, networks);
	struct mpnic_acceleration plan;
	struct mpnic_keys keys;
	struct mpnic_dev_change change = {
		.acceleration = opt_text(call, "accelerate") ? &plan : NULL,
		.keys = opt_keys(call, &keys) ? &keys : NULL,
		.give_up_ms = opt_hold(call),
		.host_bits = opt_text(call, "host-bits") ? &host_bits : NULL,
		.name = opt_name(call),
	};
	struct mpnic_dev *dev;

	if (!change.keys && !change.give_up_ms && !change.host_bits && !change.name &&
	    !change.acceleration)
		die(EXIT_USAGE,
		    "nothing to set; give --key-file, --no-key, --hold, --host-bits, --name or --accelerate");
	dev = device_named(call->argv[0]);
	if (mpnic_dev_is_foreign(dev))
		die_foreign("change", dev);
	if (change.acceleration)
		plan_networks(dev, networks, n_networks, &plan);
	or_die(mpnic_dev_set(client(), dev->id, &change), "cannot change %s", dev->ifname);
	warn_of_daemon(dev, &change);
	return status_changed(dev);
}

const struct command cmd_set = {
	.name = "set",
	.args = "DEV",
	.summary = "Change a device's keys, hold, host bits, host name or networks",
	.details = "The fabric id and the UDP port are fixed when the device is made.",
	.min_args = 1,
	.max_args = 1,
	.opts = {
		{ "key-file", "FILE", "the key to use, and on a second line one to accept too" },
		{ "no-key", NULL, "admit anyone who can send UDP on a plane" },
		{ "hold", "TIME", "how long to keep frames while no plane works" },
		{ "host-bits", "N", "bits of an address that name a host on routed planes" },
		{ "name", "NAME", "what peers call this host" },
		{ "accelerate", "NETWORKS", "the networks to accelerate, or none" },
	},
	.run = run_set,
};
