// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/rdma/jobs.h"
#include "lib/util/files.h"
#include "lib/util/json.h"
#include "lib/util/util.h"

void jobs_totals_add_json(struct json_object *o, const struct jobs_totals *totals)
{
	json_add_number(o, "processes", totals->processes);
	json_add_number(o, "tx_bytes", totals->sent);
	json_add_number(o, "rx_bytes", totals->received);
	json_add_number(o, "tx_rate", totals->tx_rate);
	json_add_number(o, "rx_rate", totals->rx_rate);
	json_add_number(o, "faults", totals->faults);
	json_add_number(o, "replayed_bytes", totals->replayed);
	json_add_number(o, "failed_connections", totals->out);
}

void jobs_totals_from_json(struct json_object *o, struct jobs_totals *totals)
{
	*totals = (struct jobs_totals){
		.processes = json_number(o, "processes"),
		.sent = json_number(o, "tx_bytes"),
		.received = json_number(o, "rx_bytes"),
		.tx_rate = json_number(o, "tx_rate"),
		.rx_rate = json_number(o, "rx_rate"),
		.faults = json_number(o, "faults"),
		.replayed = json_number(o, "replayed_bytes"),
		.out = json_number(o, "failed_connections"),
	};
}

/* 0 if there is none. */
static uint32_t read_number(const char *dir, const char *name)
{
	char path[PATH_MAX], line[32] = "";
	FILE *file = fopen(path_join(path, dir, name), "re");
	bool found = file && fgets(line, sizeof(line), file);

	if (file)
		fclose(file);
	return found ? strtoul(line, NULL, 0) : 0;
}

/* IPoIB's interface is on the same PCI function as its RDMA device. */
static const struct rdma_link *ipoib_link(const char *dir, const struct rdma_links *links)
{
	char path[PATH_MAX], name[2 * RDMA_NAME_MAX];

	if (!read_number(dir, "pkey"))
		return NULL;
	for (const struct rdma_link *l = links->link; l < links->link + links->count; l++) {
		snprintf(name, sizeof(name), "device/infiniband/%s", l->name);
		if (!access(path_join(path, dir, name), F_OK) &&
		    l->port == read_number(dir, "dev_port") + 1)
			return l;
	}
	return NULL;
}

const struct rdma_link *jobs_link_of(const char *root, const struct rdma_links *links,
				     uint32_t ifindex, const char *ifname)
{
	const struct rdma_link *link = rdma_link_of(links, ifindex);
	char dir[PATH_MAX], pattern[PATH_MAX];

	if (link || !links->count)
		return link;
	link = ipoib_link(path_join(dir, root, ifname), links);
	/* The kernel stacks at most 8 deep, and has no cycles. */
	while (!link) {
		glob_t lower = {};
		bool found = !glob(path_join(pattern, dir, "lower_*"), 0, NULL, &lower);

		if (found)
			str_copy(dir, lower.gl_pathv[0], sizeof(dir));
		globfree(&lower);
		if (!found)
			break;
		link = rdma_link_of(links, read_number(dir, "ifindex"));
	}
	return link;
}

void jobs_print_plane(FILE *out, const char *ifname, unsigned int plane, const char *port_name,
		      const struct rdma_link *link, const char *hint)
{
	/* The kernel forbids blanks in the names of interfaces, but not of RDMA devices. */
	if (!strpbrk(link->name, "\n "))
		fprintf(out, "%s %u %s %s %u %s\n", ifname, plane, port_name, link->name,
			link->port, hint);
}
