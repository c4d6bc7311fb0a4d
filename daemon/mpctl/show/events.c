// SPDX-License-Identifier: GPL-2.0
/* The history that mpnicd keeps, or what the kernel remembers without it. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <syslog.h>

#include "lib/health/published.h"
#include "lib/util/clock.h"
#include "lib/util/files.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/show/monitor.h"

#define LINE_MAX_BYTES	16384
#define FOLLOW_POLL_MS	100

struct history {
	const char *ifname;	/* NULL for all */
	uint64_t since_ms;
	bool from_kernel;	/* whose messages, unlike the daemon's, name no device */
	FILE *file;
	char line[LINE_MAX_BYTES];
	size_t used;		/* of a line that the daemon is still writing */
};

static uint64_t opt_since(const struct call *call)
{
	static const char *const formats[] = {
		"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
		"%Y-%m-%d", "%H:%M:%S", "%H:%M", "@%s",
	};
	const char *text = opt_text(call, "since");
	time_t now = time(NULL);
	uint64_t us;

	if (!text)
		return 0;
	if (parse_duration(text, USEC_PER_S, &us))
		return realtime_ms() - MIN(us / USEC_PER_MS, realtime_ms());
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *end;
		struct tm tm;

		localtime_r(&now, &tm);
		tm.tm_hour = 0;
		tm.tm_min = 0;
		tm.tm_sec = 0;
		tm.tm_isdst = -1;
		end = strptime(text, formats[i], &tm);
		if (end && !*end && tm.tm_year >= 70)
			return MAX(mktime(&tm), 0) * 1000ULL;
	}
	die(EXIT_USAGE,
	    "--since takes an age such as 10m or 2h, or a time such as 14:30 or '2025-03-01 14:30', not '%s'",
	    text);
}

static const char *text_if(struct json_object *record, const char *key)
{
	return json_member(record, key, json_type_string) ? json_text(record, key) : NULL;
}

static void show(const struct history *h, struct json_object *record)
{
	uint64_t time_ms = json_number(record, "time_ms");
	const char *ifname = json_text(record, "ifname");
	int64_t priority = json_number(record, "priority");
	struct json_object *doc;

	if (time_ms < h->since_ms || (h->ifname && ifname[0] && strcmp(ifname, h->ifname) != 0))
		return;
	if (!json_output) {
		put(COLOUR_NONE, "%s.%03u ", format_time(time_ms / 1000).s,
		    (unsigned int)(time_ms % 1000));
		if (h->from_kernel)
			put(COLOUR_NONE, "%s ", ifname);
		put(priority <= LOG_ERR ? COLOUR_BAD : priority == LOG_WARNING ? COLOUR_WARN :
		    COLOUR_NONE, "%s", json_text(record, "message"));
		putchar('\n');
		return;
	}
	doc = emit_document();
	json_add_real(doc, "time", (double)time_ms / 1e3);
	json_add_text(doc, "kind", text_if(record, "kind"));
	json_add_number(doc, "priority", priority);
	json_add_text(doc, "ifname", text_if(record, "ifname"));
	json_add_number_if(doc, "plane", json_member(record, "plane", json_type_int),
			   json_number(record, "plane"));
	json_add_text(doc, "port_name", text_if(record, "port_name"));
	json_add_text(doc, "peer", text_if(record, "peer"));
	json_add_text(doc, "blame", text_if(record, "blame"));
	json_add_text(doc, "symptom", text_if(record, "symptom"));
	json_add_text(doc, "message", text_if(record, "message"));
	emit_print(doc);
}

static void read_on(struct history *h)
{
	if (!h->file)
		return;
	clearerr(h->file);
	while (fgets(h->line + h->used, (int)(sizeof(h->line) - h->used), h->file)) {
		struct json_object *record;

		h->used = strlen(h->line);
		if (!strchr(h->line, '\n') && h->used < sizeof(h->line) - 1)
			continue;
		h->used = 0;
		record = json_tokener_parse(h->line);
		if (json_number(record, "version") == MPNIC_PUBLISHED_VERSION)
			show(h, record);
		else
			warning("a line of the history is damaged, or of another version");
		json_object_put(record);
	}
}

static FILE *open_history(const char *dir, const char *name)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	file = fopen(path, "re");
	if (!file && errno != ENOENT)
		die(errno == EACCES ? EXIT_DENIED : EXIT_FAILED, "cannot read %s: %s", path,
		    strerror(errno));
	return file;
}

static bool same_file(FILE *a, FILE *b)
{
	struct stat sa, sb;

	return a && b && !fstat(fileno(a), &sa) && !fstat(fileno(b), &sb) && sa.st_ino == sb.st_ino;
}

/* Reads to the end, and on into the daemon's present file if that is another. */
static void catch_up(struct history *h, const char *dir)
{
	FILE *present = open_history(dir, MPNIC_HISTORY_FILE);

	read_on(h);
	if (!present)
		return;
	if (same_file(present, h->file)) {
		fclose(present);
		return;
	}
	if (h->file)
		fclose(h->file);
	h->file = present;
	h->used = 0;
	read_on(h);
}

static bool read_history(struct history *h, const char *dir)
{
	h->file = open_history(dir, MPNIC_OLD_HISTORY_FILE);
	catch_up(h, dir);
	return h->file;
}

/* Writes a kernel's event as the daemon would have. */
static void record_event(struct json_object *record, const struct mpnic_event *event,
			 uint64_t time_ms)
{
	bool bad = event->reason || event->peer_state == MPNIC_PEER_STATE_LOST;
	char message[256];

	event_describe(event, message, sizeof(message));
	json_add_number(record, "time_ms", time_ms);
	json_add_text(record, "kind", event_kind(event));
	json_add_number(record, "priority", bad ? LOG_WARNING : LOG_INFO);
	json_add_text(record, "ifname", event->ifname);
	json_add_text(record, "message", message);
	if (event->cmd != MPNIC_CMD_PLANE_NTF)
		json_add_text(record, "peer", format_peer(event->name, &event->node).s);
	if (event->cmd != MPNIC_CMD_PEER_NTF) {
		json_add_number(record, "plane", event->plane);
		json_add_text(record, "port_name", event->port_name);
	}
}

static void show_event(const struct mpnic_event *event, void *history)
{
	struct json_object *record;

	if (!event) {
		warning(EVENTS_LOST);
		return;
	}
	record = json_new();
	record_event(record, event, realtime_ms());
	show(history, record);
	json_object_put(record);
}

struct changes {
	const struct mpnic_dev *dev;
	struct json_object *records;
};

static void add_change(struct changes *c, const struct mpnic_peer *peer,
		       const struct mpnic_path *path)
{
	struct mpnic_event event = {
		.cmd = MPNIC_CMD_PATH_NTF,
		.plane = path->plane,
		.node = peer->node,
		.state = path->state,
		.reason = path->reason,
		.direction = path->direction,
	};

	str_copy(event.ifname, c->dev->ifname, sizeof(event.ifname));
	str_copy(event.port_name, c->dev->planes[path->plane].port_name, sizeof(event.port_name));
	str_copy(event.name, peer->name, sizeof(event.name));
	record_event(json_add_object(c->records, NULL), &event, realtime_ms() - path->changed_ms);
}

static int add_changes(const struct mpnic_peer *peer, void *arg)
{
	/* A path's first change is its coming up. */
	for_each_plane(i, peer->path_mask) {
		if (peer->paths[i].reason || peer->paths[i].changes > 1)
			add_change(arg, peer, &peer->paths[i]);
	}
	return 0;
}

static int by_time(const void *a, const void *b)
{
	int64_t ta = json_number(*(struct json_object *const *)a, "time_ms");
	int64_t tb = json_number(*(struct json_object *const *)b, "time_ms");

	return (ta > tb) - (ta < tb);
}

static int without_daemon(struct history *h, const char *name, bool follow)
{
	struct devices all = devices_named(name);
	struct changes c = { .records = must(json_object_new_array()) };

	warning("mpnicd keeps the history and has not run; these are the paths' latest changes");
	h->from_kernel = true;
	for_each_device(dev, all) {
		c.dev = dev;
		peers_walk(dev, add_changes, &c);
	}
	json_object_array_sort(c.records, by_time);
	for (size_t i = 0; i < json_object_array_length(c.records); i++)
		show(h, json_object_array_get_idx(c.records, i));
	json_object_put(c.records);
	return follow ? monitor_kernel(h->ifname ? all.dev : NULL, 0, show_event, h) : EXIT_OK;
}

static int run_events(const struct call *call)
{
	static struct mpnic_identity identity;
	static struct history h;

	h.since_ms = opt_since(call);
	if (call->argc) {
		const struct mpnic_dev *dev = device_named(call->argv[0]);

		h.ifname = mpnic_published_identity(dev, &identity) ? identity.name : dev->ifname;
	}
	if (!read_history(&h, mpnic_run_dir())) {
		bool saved = read_history(&h, state_dir());

		if (!saved || opt_text(call, "follow"))
			return without_daemon(&h, call->argv[0], opt_text(call, "follow"));
		warning("mpnicd has not run since boot; this is the history from before");
	}
	while (opt_text(call, "follow") && !fflush(stdout)) {
		sleep_ms(FOLLOW_POLL_MS);
		catch_up(&h, mpnic_run_dir());
	}
	fclose(h.file);
	return EXIT_OK;
}

const struct command cmd_events = {
	.name = "events",
	.args = "[DEV]",
	.summary = "Show the history of planes, paths and verdicts",
	.details = "mpnicd keeps the history, over reboots too. Without it this shows each path's\n"
		   "latest change, and follows the kernel's events.",
	.max_args = 1,
	.opts = {
		{ "since", "WHEN", "an age (10m, 2h) or a local time (14:30, 2025-03-01)" },
		{ "follow", NULL, "go on to print new events" },
	},
	.run = run_events,
};
