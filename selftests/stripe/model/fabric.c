// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memory.h"
#include "sockets.h"
#include "transport.h"

/* LIDs are dealt in blocks of HOSTS_MAX, below the multicast range. */
#define LID_BLOCKS	40

struct fabric fabric;

static void nic_init(struct nic *nic, struct host *host, unsigned int plane)
{
	nic->host = host;
	nic->plane = plane;
	nic->port = 1;
	nic->mtu = IBV_MTU_4096;
	nic->mbps = fabric.mbps;
	nic->max_qps = 1 << 17;
	nic->gid_index = 3 + 2 * random_below(3);
	nic->key_salt = random_next();
	nic->device.node_type = IBV_NODE_CA;
	nic->device.transport_type = IBV_TRANSPORT_IB;
	snprintf(nic->device.name, sizeof(nic->device.name), "sim_%u", plane);
	snprintf(nic->name, sizeof(nic->name), "host%u/sim_%u", host->index, plane);
	transport_init(nic);
}

void fabric_build(void)
{
	fabric.hosts = must_alloc(fabric.host_count * sizeof(*fabric.hosts));
	for (unsigned int i = 0; i < fabric.host_count; i++) {
		struct host *host = &fabric.hosts[i];

		host->index = i;
		host->memlock = UINT64_MAX;
		for (unsigned int plane = 0; plane < fabric.planes; plane++)
			nic_init(&host->nics[plane], host, plane);
	}
}

void fabric_destroy(void)
{
	for (unsigned int i = 0; i < fabric.host_count; i++) {
		struct host *host = &fabric.hosts[i];

		require(!host->verbs_objects, "host%u leaks %d verbs objects", i,
			host->verbs_objects);
		require(!host->descriptors, "host%u leaks %d descriptors", i, host->descriptors);
		require(!host->blocks, "host%u leaks %d blocks of memory", i, host->blocks);
		for (unsigned int plane = 0; plane < fabric.planes; plane++) {
			free(host->nics[plane].qps);
			free(host->nics[plane].mrs);
		}
	}
	transport_reset();
	sockets_reset();
	memory_reset();
	free(fabric.hosts);
	fabric.hosts = NULL;
}

union ibv_gid nic_gid(const struct nic *nic)
{
	union ibv_gid gid = {};

	if (fabric.infiniband)
		memcpy(gid.raw, "\xfe\x80", 2);
	else if (fabric.ipv6)
		gid.raw[0] = 0xfd;
	else
		memset(gid.raw + 10, 0xff, 2);
	gid.raw[12] = 10;
	gid.raw[13] = nic->plane + PLANES_MAX * nic->renumbered;
	gid.raw[14] = (nic->host->index + 1) >> 8;
	gid.raw[15] = nic->host->index + 1;
	return gid;
}

uint16_t nic_lid(const struct nic *nic)
{
	return 1 + nic->host->index + HOSTS_MAX * ((nic->plane + nic->renumbered) % LID_BLOCKS);
}

struct nic *nic_find(const struct nic *from, const struct ibv_ah_attr *address)
{
	const uint8_t *raw = address->grh.dgid.raw;
	unsigned int index = fabric.infiniband ? (address->dlid - 1U) % HOSTS_MAX :
						 (raw[14] << 8 | raw[15]) - 1U;
	union ibv_gid gid;
	struct nic *nic;

	if (index >= fabric.host_count)
		return NULL;
	nic = &fabric.hosts[index].nics[from->plane];
	if (nic->faults.no_address)
		return NULL;
	if (fabric.infiniband && address->dlid != nic_lid(nic))
		return NULL;
	gid = nic_gid(nic);
	return !address->is_global || !memcmp(&gid, raw, sizeof(gid)) ? nic : NULL;
}

static bool is_up(const struct nic *nic)
{
	return !nic->faults.no_carrier && !nic->faults.no_address && !nic->faults.gone &&
	       !nic->host->off;
}

bool nic_can_send(const struct nic *nic)
{
	return is_up(nic) && !nic->faults.drop_sent;
}

bool nic_can_receive(const struct nic *nic)
{
	return is_up(nic) && !nic->faults.drop_received;
}

bool nic_reaches(const struct nic *a, const struct nic *b)
{
	return nic_can_send(a) && nic_can_receive(b) && nic_can_send(b) && nic_can_receive(a);
}

void nic_command(struct nic *nic)
{
	uint64_t *end = nic->command_ends;

	for (unsigned int i = 1; i < fabric.commands; i++)
		if (nic->command_ends[i] < *end)
			end = &nic->command_ends[i];
	*end = (*end > sim.now ? *end : sim.now) + fabric.command_ns + nic->faults.command_ns;
	current_calls()->system++;
	fiber_sleep(*end - sim.now);
}

bool is_refused(void)
{
	if (!fabric.refuse_one_in || !one_in(fabric.refuse_one_in))
		return false;
	trace("FAULT host%u: a resource is refused", current->host->index);
	errno = ENOMEM;
	return true;
}
