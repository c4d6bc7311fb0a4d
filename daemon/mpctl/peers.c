// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/names.h"
#include "mpctl/commands.h"
#include "mpctl/emit.h"
#include "mpctl/lookup.h"
#include "mpctl/output.h"

struct listing {
	const struct mpnic_dev *dev;
	bool only_failed;
	unsigned int shown;
	struct table table;
};

static void path_json(struct json_object *obj, const struct mpnic_dev *dev,
		      const struct mpnic_path *p)
{
	emit_uint(obj, "plane", p->plane);
	emit_text(obj, "port_name",
		  dev->plane_mask & BIT(p->plane) ? dev->planes[p->plane].port_name : NULL);
	emit_text(obj, "state", mpnic_state_name(p->state));
	emit_text(obj, "reason", mpnic_reason_name(p->reason));
	emit_text(obj, "direction", mpnic_direction_name(p->direction));
	emit_flag(obj, "suspect", p->suspect);
	emit_addr(obj, "address", &p->address);
	emit_uint(obj, "changed_ms", p->changed_ms);
	emit_uint_if(obj, "answered_ms", p->answered_ms != MPNIC_NEVER, p->answered_ms);
	emit_uint_if(obj, "rx_idle_ms", p->rx_idle_ms != MPNIC_NEVER, p->rx_idle_ms);
	emit_uint_if(obj, "rtt_ns", p->rtt_ns, p->rtt_ns);
	emit_uint(obj, "window", p->window);
	emit_uint(obj, "in_flight", p->in_flight);
	emit_uint_if(obj, "loss_ppm", p->tx_segments, p->loss_ppm);
	emit_uint(obj, "tx_segments", p->tx_segments);
	emit_uint(obj, "rx_segments", p->rx_segments);
	emit_uint(obj, "lost", p->lost);
	emit_uint(obj, "repairs", p->repairs);
	emit_uint(obj, "changes", p->changes);
	emit_uint(obj, "pings", p->pings);
	emit_uint(obj, "pings_reached", p->pings_reached);
	emit_uint(obj, "pings_returned", p->pings_returned);
	emit_uint(obj, "ping_rtt_ns", p->ping_rtt_ns);
	emit_uint(obj, "hears", p->hears);
}

/* Printed as it comes: the tree of all peers' paths could take a gigabyte. */
static void peer_json(const struct listing *l, const struct mpnic_peer *peer)
{
	struct json_object *obj = emit_new(), *paths;
	char *text;

	emit_node(obj, "node", &peer->node);
	emit_node(obj, "mac", &peer->mac);
	emit_text(obj, "name", peer->name);
	emit_text(obj, "state", mpnic_peer_state_name(peer->state));
	emit_flag(obj, "listed", peer->listed);
	emit_flag(obj, "active", peer->active);
	emit_uint(obj, "features", peer->features);
	emit_uint(obj, "mtu", peer->mtu);
	emit_uint_if(obj, "heard_ms", peer->heard_ms != MPNIC_NEVER, peer->heard_ms);
	emit_uint(obj, "queued", peer->queued);
	emit_uint(obj, "rx_held", peer->rx_held);
	emit_uint(obj, "channels", peer->channels);
	paths = emit_list(obj, "paths");
	for_each_plane(i, peer->path_mask)
		path_json(emit_child(paths, NULL), l->dev, &peer->paths[i]);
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
		struct json_object *holder = emit_new();
		char *ifname;

		emit_text(holder, "ifname", dev->ifname);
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
