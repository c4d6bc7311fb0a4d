// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"

struct listing {
	const struct mpnic_dev *dev;
	bool only_failed;
	unsigned int shown;
	struct table table;
};

static void path_json(struct json_object *obj, const struct mpnic_dev *dev,
		      const struct mpnic_path *p)
{
	json_add_number(obj, "plane", p->plane);
	json_add_text(obj, "port_name",
		      dev->plane_mask & BIT(p->plane) ? dev->planes[p->plane].port_name : NULL);
	json_add_text(obj, "state", mpnic_state_name(p->state));
	json_add_text(obj, "reason", mpnic_reason_name(p->reason));
	json_add_text(obj, "direction", mpnic_direction_name(p->direction));
	json_add_flag(obj, "suspect", p->suspect);
	json_add_addr(obj, "address", &p->address);
	json_add_number(obj, "changed_ms", p->changed_ms);
	json_add_number_if(obj, "answered_ms", p->answered_ms != MPNIC_NEVER, p->answered_ms);
	json_add_number_if(obj, "rx_idle_ms", p->rx_idle_ms != MPNIC_NEVER, p->rx_idle_ms);
	json_add_number_if(obj, "rtt_ns", p->rtt_ns, p->rtt_ns);
	json_add_number(obj, "window", p->window);
	json_add_number(obj, "in_flight", p->in_flight);
	json_add_number_if(obj, "loss_ppm", p->tx_segments, p->loss_ppm);
	json_add_number(obj, "tx_segments", p->tx_segments);
	json_add_number(obj, "rx_segments", p->rx_segments);
	json_add_number(obj, "lost", p->lost);
	json_add_number(obj, "repairs", p->repairs);
	json_add_number(obj, "changes", p->changes);
	json_add_number(obj, "pings", p->pings);
	json_add_number(obj, "pings_reached", p->pings_reached);
	json_add_number(obj, "pings_returned", p->pings_returned);
	json_add_number(obj, "ping_rtt_ns", p->ping_rtt_ns);
	json_add_number(obj, "hears", p->hears);
	json_add_number_if(obj, "far_plane", !p->forwarded, p->far_plane);
}

/* Printed as it comes: the tree of all peers' paths could take a gigabyte. */
static void peer_json(const struct listing *l, const struct mpnic_peer *peer)
{
	struct json_object *obj = json_new(), *paths;
	char *text;

	json_add_node(obj, "node", &peer->node);
	json_add_node(obj, "mac", &peer->mac);
	json_add_text(obj, "name", peer->name);
	json_add_text(obj, "state", mpnic_peer_state_name(peer->state));
	json_add_flag(obj, "listed", peer->listed);
	json_add_flag(obj, "active", peer->active);
	json_add_number(obj, "features", peer->features);
	json_add_number(obj, "mtu", peer->mtu);
	json_add_number_if(obj, "heard_ms", peer->heard_ms != MPNIC_NEVER, peer->heard_ms);
	json_add_number(obj, "queued", peer->queued);
	json_add_number(obj, "rx_held", peer->rx_held);
	json_add_number(obj, "channels", peer->channels);
	paths = json_add_array(obj, "paths");
	for_each_plane(i, peer->path_mask)
		path_json(json_add_object(paths, NULL), l->dev, &peer->paths[i]);
	text = emit_format(obj);
	printf("%s%s", l->shown ? "," : "", text);
	free(text);
	json_object_put(obj);
}

static void path_cells(struct table *t, const struct mpnic_path *p)
{
	table_cell(t, COLOUR_NONE, "%u", p->plane);
	table_cell(t, p->suspect ? COLOUR_WARN : state_colour(p->state), "%s",
		   p->suspect && p->state == MPNIC_STATE_UP ? "suspect" :
		   mpnic_state_name(p->state));
	table_cell(t, COLOUR_NONE, "%s", format_ns(p->rtt_ns).s);
	table_cell(t, COLOUR_NONE, "%s", format_bytes(p->window).s);
	table_cell(t, COLOUR_NONE, "%s", format_ppm(p->loss_ppm).s);
	table_cell(t, COLOUR_NONE, "%ju", (uintmax_t)p->repairs);
	table_cell(t, COLOUR_NONE, "%s%s%s", reason_text(p->reason),
		   p->reason && p->direction ? ", " : "",
		   p->direction ? direction_text(p->direction) : "");
}

static void peer_rows(struct table *t, const struct mpnic_peer *peer)
{
	struct word label = format_peer(peer->name, &peer->node);
	bool first = true;

	if (peer->state != MPNIC_PEER_STATE_UP) {
		table_cell(t, COLOUR_NONE, "%s", label.s);
		table_cell(t, COLOUR_NONE, "-");
		table_cell(t, peer->state == MPNIC_PEER_STATE_LOST ? COLOUR_BAD : COLOUR_NONE, "%s",
			   mpnic_peer_state_name(peer->state));
		for (int i = 0; i < 4; i++)
			table_cell(t, COLOUR_NONE, "-");
		table_cell(t, COLOUR_NONE, "%s",
			   peer->state == MPNIC_PEER_STATE_LOST ? "stopped answering" :
			   peer->state < MPNIC_PEER_STATE_UP ? "no session yet" : "");
		return;
	}
	for_each_plane(i, peer->path_mask) {
		table_cell(t, first ? COLOUR_BOLD : COLOUR_NONE, "%s", label.s);
		path_cells(t, &peer->paths[i]);
		first = false;
	}
}

static bool has_failed(const struct mpnic_peer *peer)
{
	for_each_plane(i, peer->path_mask) {
		if (peer->paths[i].direction || peer->paths[i].state == MPNIC_STATE_DOWN ||
		    peer->paths[i].state == MPNIC_STATE_ISOLATED)
			return true;
	}
	return peer->state == MPNIC_PEER_STATE_LOST;
}

static int show_peer(const struct mpnic_peer *peer, void *arg)
{
	struct listing *l = arg;

	if (l->only_failed && !has_failed(peer))
		return 0;
	if (json_output) {
		peer_json(l, peer);
	} else {
		if (!l->shown)
			table_start(&l->table,
				    "PEER >PLANE STATE >RTT >WINDOW >LOSS >REPAIRS REASON");
		peer_rows(&l->table, peer);
	}
	l->shown++;
	return 0;
}

static void show_device(struct listing *l, const struct mpnic_peer *only, bool first)
{
	const struct mpnic_dev *dev = l->dev;

	if (json_output) {
		struct json_object *holder = json_new();
		char *ifname;

		json_add_text(holder, "ifname", dev->ifname);
		ifname = emit_format(json_member(holder, "ifname", json_type_string));
		printf("%s{\"id\":%u,\"ifname\":%s,\"peers\":[", first ? "" : ",", dev->id, ifname);
		free(ifname);
		json_object_put(holder);
	}
	if (only)
		show_peer(only, l);
	else
		peers_walk(dev, show_peer, l);
	if (json_output) {
		fputs("]}", stdout);
		return;
	}
	if (!first)
		putchar('\n');
	put(COLOUR_BOLD, "%s", dev->ifname);
	if (only)
		say(": peer %s, node %s, MTU %u", format_peer(only->name, &only->node).s,
		    format_peer("", &only->node).s, only->mtu);
	else
		say(": %u peer%s%s", l->shown, plural(l->shown),
		    l->only_failed ? " with a failed path" : "");
	if (l->shown)
		table_end(&l->table);
}

static int run_peers(const struct call *call)
{
	const char *name;
	struct devices all = devices_and_subject(call, &name);
	struct mpnic_peer peer;

	if (name)
		all = (struct devices){ peer_named(all, name, &peer), 1 };
	if (json_output)
		printf("{\"schema\":%d,\"devices\":[", JSON_SCHEMA);
	for_each_device(dev, all) {
		struct listing l = { .dev = dev, .only_failed = opt_text(call, "failed") };

		show_device(&l, name ? &peer : NULL, dev == all.dev);
	}
	if (json_output)
		puts("]}");
	else if (!all.count)
		say("There is no mpnic device.");
	return EXIT_OK;
}

const struct command cmd_peers = {
	.name = "peers",
	.args = "[DEV] [PEER]",
	.summary = "Show each peer's paths, one for each plane",
	.details = "PEER is a host name, a node id, a MAC, or the address of one of its ports.\n"
		   "The paths of an idle peer are shown as they were last seen.",
	.max_args = 2,
	.opts = {
		{ "failed", NULL, "show only peers that are lost or have a failed path" },
	},
	.run = run_peers,
};
