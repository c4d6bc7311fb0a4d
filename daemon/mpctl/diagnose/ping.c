// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/discover.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/diagnose/pinger.h"

struct ping {
	struct pinger pinger;
	uint64_t count;
	struct ping_count counts[MPNIC_MAX_PLANES];
	uint32_t sizes[MPNIC_MAX_PLANES];
};

static uint32_t lost_ppm(uint32_t of, uint32_t arrived)
{
	return of ? (uint64_t)(of - arrived) * 1000000 / of : 0;
}

static enum mpnic_reason path_reason(const struct ping *ping, unsigned int i)
{
	const struct mpnic_peer *peer = &ping->pinger.peer;

	return (peer->path_mask | peer->elsewhere) & BIT(i) ? peer->paths[i].reason :
							      MPNIC_REASON_NO_PLANE;
}

/* What is wrong with a plane, or NULL. */
static const char *trouble(const struct ping *ping, unsigned int i)
{
	const struct mpnic_dev *dev = ping->pinger.dev;
	const struct ping_count *c = &ping->counts[i];
	enum mpnic_reason reason = path_reason(ping, i);

	if (reason == MPNIC_REASON_ELSEWHERE && ping->pinger.peer.path_mask)
		return NULL;
	if (!c->returned && reason >= MPNIC_REASON_CARRIER && reason <= MPNIC_REASON_NO_PLANE)
		return reason_text(reason);
	if (!c->sent)
		return dev->planes[i].no_carrier ? reason_text(MPNIC_REASON_CARRIER) : "not probed";
	if (!c->reached)
		return "nothing reaches the peer";
	if (!c->returned)
		return "nothing comes back";
	if (ping->sizes[i] < dev->mtu + MPNIC_OVERHEAD)
		return reason_text(MPNIC_REASON_MTU);
	if (c->sent < ping->count)
		return "the link was down for some pings";
	return c->returned < c->sent ? "loss" : NULL;
}

static void plane_json(struct json_object *obj, const struct ping *ping, unsigned int i)
{
	const struct ping_count *c = &ping->counts[i];

	json_add_number(obj, "plane", i);
	json_add_text(obj, "port_name", ping->pinger.dev->planes[i].port_name);
	json_add_number(obj, "sent", c->sent);
	json_add_number(obj, "reached", c->reached);
	json_add_number(obj, "returned", c->returned);
	json_add_number_if(obj, "tx_loss_ppm", c->sent, lost_ppm(c->sent, c->reached));
	json_add_number_if(obj, "rx_loss_ppm", c->reached, lost_ppm(c->reached, c->returned));
	json_add_number_if(obj, "rtt_min_ns", c->returned, c->rtt_least);
	json_add_number_if(obj, "rtt_mean_ns", c->returned, c->rtt_sum / MAX(c->returned, 1));
	json_add_number_if(obj, "rtt_max_ns", c->returned, c->rtt_most);
	json_add_number_if(obj, "largest", ping->sizes[i], ping->sizes[i]);
	json_add_text(obj, "reason", mpnic_reason_name(path_reason(ping, i)));
	json_add_text(obj, "problem", trouble(ping, i));
}

static void ping_json(const struct ping *ping)
{
	const struct pinger *p = &ping->pinger;
	struct json_object *doc = emit_document(), *planes;

	json_add_text(doc, "ifname", p->dev->ifname);
	json_add_node(doc, "node", &p->peer.node);
	json_add_text(doc, "name", p->peer.name);
	planes = json_add_array(doc, "planes");
	for_each_plane(i, p->dev->plane_mask)
		plane_json(json_add_object(planes, NULL), ping, i);
	emit_print(doc);
}

static void loss_cell(struct table *t, uint32_t of, uint32_t arrived)
{
	table_cell(t, arrived < of ? COLOUR_BAD : COLOUR_NONE, "%s",
		   of ? format_ppm(lost_ppm(of, arrived)).s : "-");
}

static void ping_text(const struct ping *ping, uint64_t count)
{
	const struct pinger *p = &ping->pinger;
	struct table t;

	say("%s: %ju ping%s to %s on each plane", p->dev->ifname, (uintmax_t)count, plural(count),
	    format_peer(p->peer.name, &p->peer.node).s);
	table_start(&t, ">PLANE PORT >MIN >MEAN >MAX >LOSS-OUT >LOSS-IN >LARGEST NOTE");
	for_each_plane(i, p->dev->plane_mask) {
		const struct ping_count *c = &ping->counts[i];
		const char *problem = trouble(ping, i);

		table_cell(&t, COLOUR_NONE, "%u", i);
		table_cell(&t, COLOUR_NONE, "%s", p->dev->planes[i].port_name);
		table_cell(&t, COLOUR_NONE, "%s", format_ns(c->rtt_least).s);
		table_cell(&t, COLOUR_NONE, "%s",
			   format_ns(c->returned ? c->rtt_sum / c->returned : 0).s);
		table_cell(&t, COLOUR_NONE, "%s", format_ns(c->rtt_most).s);
		loss_cell(&t, c->sent, c->reached);
		loss_cell(&t, c->reached, c->returned);
		if (ping->sizes[i])
			table_cell(&t, COLOUR_NONE, "%u", ping->sizes[i]);
		else
			table_cell(&t, COLOUR_NONE, "-");
		table_cell(&t, problem ? COLOUR_BAD : COLOUR_NONE, "%s",
			   problem ? problem : reason_text(path_reason(ping, i)));
	}
	table_end(&t);
}

static int run_ping(const struct call *call)
{
	uint64_t count = opt_uint(call, "count", 1, 1000000, 20);
	uint64_t interval = opt_duration(call, "interval", 10);
	struct devices all = devices_needed(call->argc > 1 ? call->argv[0] : NULL);
	struct nearest near = { .word = call->argv[call->argc - 1] };
	static struct ping ping;
	struct pinger *p = &ping.pinger;
	uint32_t reached = 0;
	int code = EXIT_OK;

	if (all.count == 1)
		device_must_run(all.dev);
	p->dev = discover_peer(all, near.word, &p->peer, &near);
	if (!p->dev)
		peer_unknown(near.word, &near);
	pinger_connect(p);
	for (uint64_t n = 0; n < count; n++) {
		uint64_t next = monotonic_ms() + interval, now;

		pinger_round(p, 0, p->dev->plane_mask);
		now = monotonic_ms();
		if (n + 1 < count && now < next)
			sleep_ms(next - now);
	}
	pinger_finish(p);
	ping.count = count;
	memcpy(ping.counts, p->counts, sizeof(ping.counts));
	for_each_plane(i, p->dev->plane_mask)
		reached |= ping.counts[i].reached ? BIT(i) : 0;
	pinger_largest(p, reached, ping.sizes);

	if (json_output)
		ping_json(&ping);
	else
		ping_text(&ping, count);
	for_each_plane(i, p->dev->plane_mask) {
		if (trouble(&ping, i))
			code = EXIT_FAILED;
	}
	return code;
}

const struct command cmd_ping = {
	.name = "ping",
	.args = "[DEV] PEER",
	.summary = "Measure each plane to a peer: delay, loss each way, largest packet",
	.details = "PEER is a host name, a node id, a MAC, or an address of its device or of a\n"
		   "port. LARGEST is the largest IP packet that reached it. Exits with 1 if a\n"
		   "plane loses pings or full-size packets.",
	.min_args = 1,
	.max_args = 2,
	.opts = {
		{ "count", "N", "pings on each plane (default: 20)" },
		{ "interval", "TIME", "the least time between them (default: 10ms)" },
	},
	.run = run_ping,
};
