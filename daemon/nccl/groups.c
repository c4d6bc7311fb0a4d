// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "lib/util/util.h"
#include "nccl/groups.h"

/* Completions give sizes as int, and NCCL splits best at a power of two. */
#define MESSAGE_MAX	(1UL << 30)

/* The classes of path that NCCL also tells apart, from the worst. */
enum nearness {
	ACROSS_NODES,
	SAME_NODE,
	SAME_SWITCH,	/* plus the bridges that the two have above them in common */
};

/* Where a port lies: how near its nearest GPUs are, and which they are. */
struct position {
	unsigned int nearness;
	uint64_t gpus;
};

/* Of the folders of a path, only a function's has two colons: pci0000:00/0000:00:01.0/. */
static unsigned int common_bridges(const char *a, const char *b)
{
	unsigned int bridges = 0, colons = 0;

	for (; *a && *a == *b; a++, b++) {
		colons += *a == ':';
		if (*a == '/') {
			bridges += colons == 2;
			colons = 0;
		}
	}
	return bridges;
}

static unsigned int nearness(const struct pci_place *port, const struct pci_place *gpu)
{
	unsigned int bridges = common_bridges(port->path, gpu->path);

	if (bridges)
		return SAME_SWITCH + bridges;
	return port->node == gpu->node ? SAME_NODE : ACROSS_NODES;
}

static void locate_ports(const char *sysfs, const struct planes *planes, struct position *positions)
{
	struct pci_place gpus[SYSFS_GPUS_MAX], port;
	unsigned int gpu_count = sysfs_gpus(sysfs, gpus);

	for (unsigned int i = 0; i < planes->count; i++) {
		sysfs_place(sysfs, planes->ports[i].device, &port);
		for (unsigned int gpu = 0; gpu < gpu_count; gpu++) {
			unsigned int near = nearness(&port, &gpus[gpu]);

			if (near > positions[i].nearness)
				positions[i] = (struct position){ .nearness = near };
			if (near == positions[i].nearness)
				positions[i].gpus |= 1ULL << gpu;
		}
	}
}

/* NCCL merges devices of the same name, also with those of its own transport. */
static void name_group(struct group *group, unsigned int index, const struct planes *planes)
{
	char separator = '/';

	snprintf(group->name, sizeof(group->name), "mpnic%u", index);
	for (unsigned int i = 0; i < planes->count; i++) {
		const struct stripe_port *port = &planes->ports[i];

		if (!(group->members.near >> i & 1))
			continue;
		str_append(group->name, sizeof(group->name), "%c%s", separator, port->device);
		if (port->number > 1)
			str_append(group->name, sizeof(group->name), ":%u", port->number);
		separator = '+';
	}
}

void groups_make(const char *sysfs, const struct planes *planes, bool whole, struct groups *groups)
{
	struct position positions[STRIPE_PORTS_MAX] = {};
	uint64_t placed = 0;

	if (!whole)
		locate_ports(sysfs, planes, positions);
	groups->count = 0;
	for (unsigned int first = 0; first < planes->count; first++) {
		struct group *group = &groups->groups[groups->count];

		if (placed >> first & 1)
			continue;
		group->members = (struct stripe_group){};
		for (unsigned int i = 0; i < planes->count; i++) {
			if (planes->set[i] != planes->set[first])
				continue;
			group->members.ports |= 1ULL << i;
			if (positions[i].nearness == positions[first].nearness &&
			    positions[i].gpus == positions[first].gpus)
				group->members.near |= 1ULL << i;
		}
		placed |= group->members.near;
		sysfs_place(sysfs, planes->ports[first].device, &group->place);
		name_group(group, groups->count++, planes);
	}
}

/* NCCL plans once for the whole job, so a port that is down counts as if it were mended. */
static int sum_speeds(const struct stripe_group *members, const struct stripe_port_info *info)
{
	uint32_t fastest = 0, sum = 0;

	for (unsigned int i = 0; i < STRIPE_PORTS_MAX; i++)
		if (members->ports >> i & 1)
			fastest = MAX(fastest, info[i].mbps);
	for (unsigned int i = 0; i < STRIPE_PORTS_MAX; i++)
		if (members->near >> i & 1)
			sum += info[i].mbps ?: fastest;
	return (int)sum;
}

void group_describe(const struct groups *groups, unsigned int index, const struct planes *planes,
		    const struct stripe_port_info *info, bool peer_memory,
		    struct nccl_properties_v12 *properties)
{
	const struct group *group = &groups->groups[index];
	unsigned int first = __builtin_ctzll(group->members.near);
	int memory = NCCL_MEMORY_HOST | NCCL_MEMORY_DMABUF | (peer_memory ? NCCL_MEMORY_CUDA : 0);
	uint32_t max_qps = INT_MAX;

	/* A standby must be able to take over whatever was registered. */
	for (unsigned int i = 0; i < planes->count; i++) {
		if (!(group->members.ports >> i & 1))
			continue;
		if (planes->ports[i].soft)
			memory = NCCL_MEMORY_HOST;
		if (!info[i].dmabuf)
			memory &= ~NCCL_MEMORY_DMABUF;
		max_qps = MIN(max_qps, info[i].max_qps);
	}
	*properties = (struct nccl_properties_v12){
		.name = group->name,
		.pci_path = *group->place.path ? group->place.path : NULL,
		.guid = info[first].guid,
		/* NCCL takes devices with the same GUID and port to share their speed. */
		.port = (int)index + 1,
		.memory = memory,
		.global_regions = true,
		.mbps = sum_speeds(&group->members, info),
		.max_connections = (int)max_qps,
		.max_group = STRIPE_GROUP_MAX,
		.part_count = 1,
		.parts = { (int)index },
		.max_message = MESSAGE_MAX,
		.max_collective = MESSAGE_MAX,
		.max_batch = 1,
		.rail = (int16_t)index,
		/* Rings then pair groups whose near planes are the same. */
		.plane = planes->ports[first].plane,
	};
}
