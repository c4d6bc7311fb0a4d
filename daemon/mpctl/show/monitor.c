// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <time.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/show/monitor.h"

struct monitor {
	const struct mpnic_dev *dev;
	uint64_t left;
	mpnic_event_fn fn;
	void *arg;
};

void event_describe(const struct mpnic_event *event, char *buf, size_t size)
{
	struct word peer = format_peer(event->name, &event->node);

	if (event->cmd == MPNIC_CMD_PEER_NTF) {
		snprintf(buf, size, "peer %s: %s", peer.s,
			 mpnic_peer_state_name(event->peer_state));
		return;
	}
	snprintf(buf, size, "plane %u", event->plane);
	if (event->port_name[0])
		str_append(buf, size, " (%s)", event->port_name);
	if (event->cmd == MPNIC_CMD_PATH_NTF) {
		str_append(buf, size, " to %s", peer.s);
	} else if (event->reason == MPNIC_REASON_NO_PLANE) {
		str_append(buf, size, ": removed");
		return;
	}
	str_append(buf, size, ": %s", mpnic_state_name(event->state));
	if (event->reason && event->reason != MPNIC_REASON_DRAIN)
		str_append(buf, size, ", %s", reason_text(event->reason));
	if (event->direction)
		str_append(buf, size, ", %s", direction_text(event->direction));
}

const char *event_kind(const struct mpnic_event *event)
{
	if (event->cmd == MPNIC_CMD_PLANE_NTF)
		return "plane";
	return event->cmd == MPNIC_CMD_PEER_NTF ? "peer" : "path";
}

static struct json_object *event_document(const char *kind)
{
	struct json_object *doc = emit_document();
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	json_add_real(doc, "time", (double)now.tv_sec + (double)now.tv_nsec / 1e9);
	json_add_text(doc, "event", kind);
	return doc;
}

static void event_json(const struct mpnic_event *event)
{
	bool is_plane = event->cmd == MPNIC_CMD_PLANE_NTF;
	bool is_peer = event->cmd == MPNIC_CMD_PEER_NTF;
	struct json_object *doc = event_document(event_kind(event));

	json_add_number(doc, "dev_id", event->dev_id);
	json_add_text(doc, "ifname", event->ifname);
	if (!is_plane) {
		json_add_node(doc, "node", &event->node);
		json_add_text(doc, "name", event->name);
	}
	if (is_peer) {
		json_add_text(doc, "peer_state", mpnic_peer_state_name(event->peer_state));
	} else {
		json_add_number(doc, "plane", event->plane);
		json_add_text(doc, "port_name", event->port_name);
		json_add_text(doc, "state", mpnic_state_name(event->state));
		json_add_text(doc, "reason", mpnic_reason_name(event->reason));
	}
	if (!is_plane && !is_peer)
		json_add_text(doc, "direction", mpnic_direction_name(event->direction));
	emit_print(doc);
}

static void print_line(const char *ifname, const char *text)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	say("%s.%03ld %s %s", format_time(now.tv_sec).s, now.tv_nsec / 1000000, ifname, text);
}

static void print_event(const struct mpnic_event *event, void *arg)
{
	char text[256];

	if (json_output && event) {
		event_json(event);
	} else if (json_output) {
		emit_print(event_document("overflow"));
	} else if (event) {
		event_describe(event, text, sizeof(text));
		print_line(event->ifname, text);
	} else {
		print_line("-", EVENTS_LOST);
	}
}

static void on_event(const struct mpnic_event *event, void *arg)
{
	struct monitor *m = arg;

	if (!m->left || (m->dev && m->dev->id != event->dev_id))
		return;
	m->left--;
	m->fn(event, m->arg);
}

int monitor_kernel(const struct mpnic_dev *dev, uint64_t count, mpnic_event_fn fn, void *arg)
{
	struct monitor m = { dev, count ? count : UINT64_MAX, fn, arg };
	struct mpnic_events *events;

	or_die(mpnic_events_open(client(), &events), "cannot listen for events");
	fputs("mpctl: waiting for events\n", stderr);
	while (m.left && !fflush(stdout)) {
		int err;

		poll(&(struct pollfd){ .fd = mpnic_events_fd(events), .events = POLLIN }, 1, -1);
		err = mpnic_events_read(events, on_event, &m);
		if (err == -ENOBUFS)
			fn(NULL, arg);
		else if (err == -ENOPKG)
			die(EXIT_NO_MODULE, "the mpnic module was unloaded");
		else if (err)
			die(EXIT_FAILED, "cannot read events: %s", strerror(-err));
	}
	mpnic_events_close(events);
	return EXIT_OK;
}

static int run_monitor(const struct call *call)
{
	uint64_t count = opt_uint(call, "count", 1, UINT32_MAX, 0);

	return monitor_kernel(call->argc ? device_named(call->argv[0]) : NULL, count, print_event,
			      NULL);
}

const struct command cmd_monitor = {
	.name = "monitor",
	.args = "[DEV]",
	.summary = "Print the kernel's plane, path and peer events as they come",
	.max_args = 1,
	.opts = {
		{ "count", "N", "exit after this many events" },
	},
	.run = run_monitor,
};
