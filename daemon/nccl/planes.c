// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "nccl/log.h"
#include "nccl/planes.h"
#include "nccl/settings.h"
#include "nccl/sysfs.h"

#define NO_DEVICES	"libibverbs finds no RDMA device: load the NIC's RDMA driver, install its provider (ibverbs-providers), and give a container /dev/infiniband"

static bool is_offered(const struct host *host, const char *device)
{
	for (const char *const *name = host->devices; *name; name++)
		if (!strcmp(*name, device))
			return true;
	return false;
}

static bool is_taken(const struct planes *planes, const struct stripe_port *port)
{
	for (unsigned int i = 0; i < planes->count; i++)
		if (planes->ports[i].number == port->number &&
		    !strcmp(planes->ports[i].device, port->device))
			return true;
	return false;
}

static void add(const struct host *host, struct planes *planes, const struct stripe_port *port,
		unsigned int set)
{
	planes->ports[planes->count] = *port;
	planes->ports[planes->count].soft = sysfs_is_soft(host->sysfs, port->device);
	planes->set[planes->count++] = set;
}

static int refuse_unknown(const struct host *host, const char *name)
{
	char list[LOG_LINE_MAX / 2] = "";
	struct stripe_port port = {};

	if (!host->devices[0])
		return log_fail(-EINVAL, "MPNIC_RDMA_DEVICES names %.64s, but " NO_DEVICES, name);
	if (sysfs_port_of(host->sysfs, name, &port))
		return log_fail(-EINVAL,
				"MPNIC_RDMA_DEVICES names the interface %s: name its RDMA device, %s",
				name, port.device);
	if (sysfs_has_port(host->sysfs, name, 1))
		return log_fail(-EINVAL,
				"MPNIC_RDMA_DEVICES names %s, which libibverbs cannot use: install its provider (ibverbs-providers), and give a container its file in /dev/infiniband",
				name);
	for (const char *const *device = host->devices; *device; device++)
		str_append(list, sizeof(list), "%s%s", *list ? ", " : "", *device);
	return log_fail(-EINVAL,
			"MPNIC_RDMA_DEVICES names %.64s, which is no RDMA device of this host: choose from %s",
			name, list);
}

/* "mlx5_0", "mlx5_0:1" as for NCCL, or "mlx5_0/1" as rdma(8) prints it. */
static int parse_port(const struct host *host, char *word, struct stripe_port *port)
{
	const char *name = strsep(&word, ":/");
	uint64_t number = 1;

	if (!is_offered(host, name))
		return refuse_unknown(host, name);
	if (word && (!parse_uint(word, UINT8_MAX, &number) || !number))
		return log_fail(-EINVAL,
				"MPNIC_RDMA_DEVICES gives %s the port \"%.64s\": write DEVICE or DEVICE:PORT, where ports count from 1",
				name, word);
	if (!word && sysfs_has_port(host->sysfs, name, 2))
		return log_fail(-EINVAL,
				"MPNIC_RDMA_DEVICES names %s, which has several ports: write each as in %s:1",
				name, name);
	if (sysfs_has_port(host->sysfs, name, 1) && !sysfs_has_port(host->sysfs, name, number))
		return log_fail(-EINVAL,
				"MPNIC_RDMA_DEVICES names port %u of %s, which has no such port: write %s:1",
				(unsigned int)number, name, name);
	if (!sysfs_is_channel_adapter(host->sysfs, name))
		return log_fail(-EINVAL,
				"MPNIC_RDMA_DEVICES names %s, which is neither RoCE nor InfiniBand: leave it out",
				name);
	str_copy(port->device, name, sizeof(port->device));
	port->number = number;
	return 0;
}

static int parse_plane(const struct host *host, char *word, unsigned int set, unsigned int plane,
		       struct planes *planes)
{
	struct stripe_port port = { .plane = plane };
	int err;

	if (plane >= STRIPE_PLANES_MAX || planes->count == STRIPE_PORTS_MAX)
		return log_fail(-EINVAL,
				"MPNIC_RDMA_DEVICES names too many devices: give at most %d per list, and %d in all",
				STRIPE_PLANES_MAX, STRIPE_PORTS_MAX);
	if (!strcmp(word, "-"))
		return 0;
	err = parse_port(host, word, &port);
	if (err)
		return err;
	if (is_taken(planes, &port))
		return log_fail(-EINVAL,
				"MPNIC_RDMA_DEVICES names %s twice: name each port once",
				port.device);
	add(host, planes, &port, set);
	return 0;
}

static int parse_set(const struct host *host, char *text, unsigned int set, struct planes *planes)
{
	unsigned int plane = 0;

	/* NCCL_IB_HCA's marks for "exactly these" and "all but these". */
	text += strspn(text, " =");
	if (*text == '^')
		return log_fail(-EINVAL,
				"MPNIC_RDMA_DEVICES cannot exclude with ^: name the devices to use, in plane order");
	for (char *entry; (entry = strsep(&text, ","));) {
		char *rest, *word = strtok_r(entry, " ", &rest);

		/* To skip it or to count it could each pair the wrong planes. */
		if (!word && text && text[strspn(text, ", ")])
			return log_fail(-EINVAL,
					"MPNIC_RDMA_DEVICES has no name for plane %u: remove the comma, or write - for a plane that this host lacks",
					plane);
		for (; word; word = strtok_r(NULL, " ", &rest)) {
			int err = parse_plane(host, word, set, plane++, planes);

			if (err)
				return err;
		}
	}
	return 0;
}

int planes_parse(const struct host *host, const char *text, struct planes *planes)
{
	char copy[SETTING_MAX], *rest = copy;

	planes->count = 0;
	str_copy(copy, text, sizeof(copy));
	for (char *list; (list = strsep(&rest, ";"));) {
		unsigned int set = planes->count ? planes->set[planes->count - 1] + 1 : 0;
		int err = parse_set(host, list, set, planes);

		if (err)
			return err;
	}
	if (!planes->count)
		return log_fail(-EINVAL,
				"MPNIC_RDMA_DEVICES names no device: write a list such as mlx5_0,mlx5_1, or unset it");
	return 0;
}

struct search {
	const struct host *host;
	struct planes *planes;
	char left_out[LOG_LINE_MAX / 2];
};

static void consider(struct search *search, const struct stripe_port *port, unsigned int set,
		     const char *ifname, const char *port_name)
{
	const char *lack = NULL;

	if (search->host->only && strcmp(search->host->only, ifname))
		return;
	if (!*port->device)
		lack = "has no RDMA device";
	else if (!is_offered(search->host, port->device))
		lack = "is not offered by libibverbs";
	else if (!sysfs_is_channel_adapter(search->host->sysfs, port->device))
		lack = "is neither RoCE nor InfiniBand";
	else if (is_taken(search->planes, port))
		lack = "already serves another plane";
	if (lack)
		str_append(search->left_out, sizeof(search->left_out), "%s%s plane %u: %s %s",
			   *search->left_out ? "; " : "", ifname, port->plane,
			   *port->device ? port->device : port_name, lack);
	else
		add(search->host, search->planes, port, set);
}

static void search_module(struct search *search, const struct module_ports *module)
{
	for (unsigned int i = 0, set = 0; i < module->count; i++) {
		const struct module_port *found = &module->ports[i];
		struct stripe_port port = { .plane = found->plane, .ifindex = found->ifindex };

		set += i && found->device_id != found[-1].device_id;
		sysfs_port_of(search->host->sysfs, found->name, &port);
		consider(search, &port, set, found->ifname, found->name);
	}
}

static void search_published(struct search *search, const struct hints_planes *published)
{
	for (unsigned int i = 0, set = 0; i < published->count; i++) {
		const struct hints_plane *found = &published->planes[i];
		struct stripe_port port = { .plane = found->plane, .number = found->number };

		set += i && strcmp(found->ifname, found[-1].ifname);
		str_copy(port.device, found->device, sizeof(port.device));
		consider(search, &port, set, found->ifname, found->port_name);
	}
}

bool planes_have_device(const struct host *host, const char *text)
{
	bool found = false;

	for (unsigned int i = 0; i < host->module.count; i++)
		found |= !strcmp(host->module.ports[i].ifname, text);
	for (unsigned int i = 0; i < host->published.count; i++)
		found |= !strcmp(host->published.planes[i].ifname, text);
	return found;
}

int planes_find(const struct host *host, struct planes *planes)
{
	struct search search = { .host = host, .planes = planes };

	planes->count = 0;
	if (!host->devices[0])
		return log_fail(-EINVAL, NO_DEVICES);
	if (host->module.count)
		search_module(&search, &host->module);
	else if (host->published.count)
		search_published(&search, &host->published);
	else
		return log_fail(-EINVAL,
				"there is no mpnic device here: create one, mount /run/mpnic in a container that has its own network, or name the planes' RDMA devices in MPNIC_RDMA_DEVICES");
	if (!planes->count)
		return log_fail(-EINVAL,
				"no plane can carry RDMA (%s): load the NICs' RDMA driver and give a container /dev/infiniband, or unset NCCL_NET to use TCP",
				search.left_out);
	if (*search.left_out)
		log_warn("some planes are left out (%s): see \"mpctl rdma show\"", search.left_out);
	return 0;
}
