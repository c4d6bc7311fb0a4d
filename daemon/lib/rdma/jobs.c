// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/rdma/jobs.h"
#include "lib/util/json.h"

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

void jobs_print_plane(FILE *out, const char *ifname, unsigned int plane, const char *port_name,
		      const struct rdma_link *link, const char *hint)
{
	/* The kernel forbids blanks in the names of interfaces, but not of RDMA devices. */
	if (!strpbrk(link->name, " \n"))
		fprintf(out, "%s %u %s %s %u %s\n", ifname, plane, port_name, link->name,
			link->port, hint);
}
