// SPDX-License-Identifier: GPL-2.0
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "lib/health/published.h"
#include "lib/util/clock.h"
#include "lib/util/json.h"
#include "lib/util/text.h"
#include "mpnicd/publish/history.h"
#include "mpnicd/publish/log.h"

/* For each owner, so that none can crowd out another's. */
#define PROBLEMS_MAX	64
#define FIELDS_MAX	12

static bool to_journal;

static struct {
	enum problem_owner owner;
	bool renewed;
	char *text;
} problems[PROBLEM_OWNERS * PROBLEMS_MAX];
static unsigned int n_problems;

/* One message, as the journal and the history each want it. */
struct entry {
	struct json_object *json;
	struct iovec fields[FIELDS_MAX];
	int n_fields;
};

void log_open(void)
{
	char stream[48];
	struct stat st;

	if (fstat(STDERR_FILENO, &st))
		return;
	snprintf(stream, sizeof(stream), "%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
	to_journal = !strcmp(getenv("JOURNAL_STREAM") ?: "", stream);
}

static void add_text(struct entry *e, const char *field, const char *key, const char *text)
{
	char escaped[LOG_TEXT_MAX], *pair;
	int len;

	if (!text || !*text)
		return;
	text_escape(escaped, sizeof(escaped), text);
	if (key)
		json_add_text(e->json, key, escaped);
	len = asprintf(&pair, "%s=%s", field, escaped);
	if (len > 0)
		e->fields[e->n_fields++] = (struct iovec){ pair, len };
}

static void add_number(struct entry *e, const char *field, const char *key, unsigned int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", value);
	add_text(e, field, NULL, text);
	json_add_number(e->json, key, value);
}

void log_event(int priority, const struct topic *topic, const char *fmt, ...)
{
	struct entry e = { .json = json_object_new_object() };
	char text[LOG_TEXT_MAX];
	const char *line;
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(text, sizeof(text), fmt, ap);
	va_end(ap);

	json_add_number(e.json, "version", MPNIC_PUBLISHED_VERSION);
	json_add_number(e.json, "time_ms", realtime_ms());
	add_text(&e, "MPNIC_KIND", "kind", topic->kind);
	add_number(&e, "PRIORITY", "priority", priority);
	add_text(&e, "SYSLOG_IDENTIFIER", NULL, "mpnicd");
	add_text(&e, "MPNIC_DEVICE", "ifname", topic->ifname);
	if (topic->has_plane)
		add_number(&e, "MPNIC_PLANE", "plane", topic->plane);
	add_text(&e, "MPNIC_PORT", "port_name", topic->port);
	add_text(&e, "MPNIC_PEER", "peer", topic->peer);
	if (topic->verdict) {
		add_text(&e, "MPNIC_BLAME", "blame", mpnic_blame_name(topic->verdict->blame));
		add_text(&e, "MPNIC_SYMPTOM", "symptom",
			 mpnic_symptom_name(topic->verdict->symptom));
	}
	add_text(&e, "MESSAGE", "message", text);

	if (priority < LOG_INFO && (!to_journal || sd_journal_sendv(e.fields, e.n_fields)))
		fprintf(stderr, "mpnicd: %s\n", json_text(e.json, "message"));
	line = json_object_to_json_string_ext(e.json, JSON_C_TO_STRING_NOSLASHESCAPE);
	if (line)
		history_append(line);
	while (e.n_fields)
		free(e.fields[--e.n_fields].iov_base);
	json_object_put(e.json);
}

static const struct topic *topic_of(enum problem_owner owner)
{
	static const struct topic config = { .kind = "config" }, daemon = { .kind = "daemon" };

	return owner == PROBLEM_CONFIG ? &config : &daemon;
}

void problem(enum problem_owner owner, const char *fmt, ...)
{
	char raw[LOG_TEXT_MAX], text[LOG_TEXT_MAX];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(raw, sizeof(raw), fmt, ap);
	va_end(ap);
	text_escape(text, sizeof(text), raw);

	for (unsigned int i = 0; i < n_problems; i++) {
		if (problems[i].owner == owner && !strcmp(problems[i].text, text)) {
			problems[i].renewed = true;
			return;
		}
	}
	if (problems_of(owner) == PROBLEMS_MAX)
		return;
	log_event(LOG_ERR, topic_of(owner), "%s", text);
	problems[n_problems].owner = owner;
	problems[n_problems].renewed = true;
	problems[n_problems].text = strdup(text);
	if (problems[n_problems].text)
		n_problems++;
}

void problems_settle(enum problem_owner owner)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < n_problems; i++) {
		if (problems[i].owner == owner) {
			if (!problems[i].renewed) {
				free(problems[i].text);
				continue;
			}
			problems[i].renewed = false;
		}
		problems[kept++] = problems[i];
	}
	n_problems = kept;
}

unsigned int problems_count(void)
{
	return n_problems;
}

unsigned int problems_of(enum problem_owner owner)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < n_problems; i++)
		count += problems[i].owner == owner;
	return count;
}

const char *problem_text(unsigned int index)
{
	return problems[index].text;
}

enum problem_owner problem_owner(unsigned int index)
{
	return problems[index].owner;
}
