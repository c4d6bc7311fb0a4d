// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/sockets.h"
#include "node.h"

struct node *nodes;

void fabric_plain(unsigned int hosts, unsigned int planes)
{
	fabric = (struct fabric){
		.host_count = hosts,
		.planes = planes,
		.mbps = 100000,
		.dmabuf = true,
		.delay_ns = 5 * USEC,
		.command_ns = 200 * USEC,
		.commands = COMMANDS_MAX,
		.burst = 4,
		.poll_ns = 500,
	};
}

void fabric_of_gpu_hosts(unsigned int hosts)
{
	fabric_plain(hosts, 8);
	fabric.mbps = 400000;
	fabric.command_ns = MSEC;
	fabric.poll_ns = USEC;
}

/* Hosts order their ports differently, so that a port's index is not its plane. */
static unsigned int port_of(const struct node *node, unsigned int plane)
{
	return (plane + node->host->index) % fabric.planes;
}

static void take_line(void *arg, enum stripe_level level, const char *line)
{
	struct node *node = arg;

	trace("host%u %s: %s", node->host->index, level == STRIPE_WARN ? "WARNS" : "says", line);
	require(!strchr(line, '\n'), "a line of the log has a newline: %s", line);
	if (level == STRIPE_WARN)
		snprintf(node->lines[node->warnings++ % LINES_KEPT], sizeof(node->lines[0]), "%s",
			 line);
}

void nodes_build(void)
{
	fabric_build();
	nodes = must_alloc(fabric.host_count * sizeof(*nodes));
	for (unsigned int i = 0; i < fabric.host_count; i++) {
		struct node *node = &nodes[i];

		node->host = &fabric.hosts[i];
		node->planes = all_planes();
		node->near = all_planes();
		node->config = (struct stripe_config){
			.port_count = fabric.planes,
			.address = host_address(node->host),
			.timeout_ns = 300 * SEC,
			.gid_index = -1,
			.traffic_class = -1,
			.service_level = -1,
			.log = take_line,
			.log_arg = node,
		};
	}
}

int node_open(struct node *node)
{
	for_each_plane(plane, all_planes()) {
		struct stripe_port *port = &node->config.ports[port_of(node, plane)];
		const struct nic *nic = &node->host->nics[plane];

		snprintf(port->device, sizeof(port->device), "%s", nic->device.name);
		port->number = nic->port;
		port->plane = plane;
		port->ifindex = 2 + plane;
	}
	current->host = node->host;
	return stripe_open(&node->config, &node->engine);
}

void nodes_open(void)
{
	for (unsigned int i = 0; i < fabric.host_count; i++)
		require(!node_open(&nodes[i]), "host%u: %s", i, node_warning(&nodes[i], ""));
}

void nodes_close(void)
{
	for (unsigned int i = 0; i < fabric.host_count; i++) {
		current->host = nodes[i].host;
		if (nodes[i].engine)
			stripe_close(nodes[i].engine);
	}
	fabric_destroy();
	free(nodes);
	nodes = NULL;
}

struct stripe_group node_group(const struct node *node)
{
	struct stripe_group group = {};

	for_each_plane(plane, node->planes)
		group.ports |= 1ULL << port_of(node, plane);
	for_each_plane(plane, node->planes & node->near)
		group.near |= 1ULL << port_of(node, plane);
	return group;
}

void node_hint(struct node *node, unsigned int plane, enum stripe_hint hint)
{
	trace("HINT host%u, plane %u: %d", node->host->index, plane, hint);
	current->host = node->host;
	stripe_port_hint(node->engine, port_of(node, plane), hint);
}

struct stripe_port_stats node_stats(const struct node *node, unsigned int plane)
{
	struct stripe_port_stats stats;

	current->host = node->host;
	stripe_port_stats(node->engine, port_of(node, plane), &stats);
	return stats;
}

const char *node_warning(const struct node *node, const char *text)
{
	for (unsigned int age = 1; age <= node->warnings && age <= LINES_KEPT; age++) {
		const char *line = node->lines[(node->warnings - age) % LINES_KEPT];

		if (strstr(line, text))
			return line;
	}
	return NULL;
}
