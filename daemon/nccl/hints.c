// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A host need not have mpnicd, and it may come and go, so nothing here complains of its absence. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "lib/rdma/jobs_abi.h"
#include "nccl/hints.h"

/* With the daemon's round of 250 ms, a drain reaches the engine well within a second. */
#define TICK_MS		100
#define REPORT_MS	1000
#define CONNECT_MS	500
/* So long must a drained port be idle before the job has left it: peers hear later. */
#define QUIET_MS	300
#define LINE_MAX_LEN	256

_Static_assert(STRIPE_PORTS_MAX <= JOBS_PORTS_MAX && STRIPE_NAME_MAX == JOBS_NAME_MAX,
	       "a report has room for the engine's ports");

struct port {
	struct stripe_port id;
	enum stripe_hint hint;
	struct stripe_port_stats stats;
	uint64_t stirred_ms;		/* when it was last used or needed, or got a hint */
	bool left;
	/* What the daemon has been told. */
	struct stripe_port_stats told;
	bool told_left;
};

struct hints {
	struct stripe *engine;
	pthread_t thread;
	int stop;			/* an eventfd */
	int socket;			/* or -1 */
	char path[PATH_MAX];
	struct sockaddr_un address;
	uint64_t connected_ms, reported_ms;
	bool introduced;		/* this daemon has had a report */
	bool was_moving;		/* the last report had bytes */
	unsigned int count;
	struct port ports[STRIPE_PORTS_MAX];
};

static uint64_t now_ms(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return (uint64_t)ts.tv_sec * 1000 + ts.tv_nsec / 1000000;
}

static bool run_path(char *path, size_t size, const char *name)
{
	const char *dir = secure_getenv(JOBS_RUN_DIR_VARIABLE) ?: JOBS_RUN_DIR;

	return (size_t)snprintf(path, size, "%s/%s", dir, name) < size;
}

static bool take_word(char **rest, char *word, size_t size)
{
	const char *next = strsep(rest, "\n ");

	return next && *next && (size_t)snprintf(word, size, "%s", next) < size;
}

static bool take_number(char **rest, unsigned long min, unsigned long max, uint8_t *number)
{
	unsigned long value;
	char word[4], *end;

	if (!take_word(rest, word, sizeof(word)))
		return false;
	value = strtoul(word, &end, 10);
	*number = value;
	return !*end && value >= min && value <= max;
}

static bool parse_plane(char *line, bool stale, struct hints_plane *p)
{
	char hint[32];

	if (!strchr(line, '\n') || !take_word(&line, p->ifname, sizeof(p->ifname)) ||
	    !take_number(&line, 0, STRIPE_PLANES_MAX - 1, &p->plane) ||
	    !take_word(&line, p->port_name, sizeof(p->port_name)) ||
	    !take_word(&line, p->device, sizeof(p->device)) ||
	    !take_number(&line, 1, UINT8_MAX, &p->number) || !take_word(&line, hint, sizeof(hint)))
		return false;
	if (!strcmp(hint, JOBS_HINT_DRAINED))
		p->hint = STRIPE_HINT_DRAINED;
	else if (!strcmp(hint, JOBS_HINT_FAULTY) && !stale)
		p->hint = STRIPE_HINT_FAULTY;
	else
		p->hint = STRIPE_HINT_NONE;
	return true;
}

static int read_planes(const char *path, struct hints_planes *planes)
{
	FILE *file = fopen(path, "re");
	char line[LINE_MAX_LEN];
	bool sound, stale;
	struct stat st;

	planes->count = 0;
	if (!file)
		return -ENOENT;
	/* By the wall clock, because a container may have a monotonic clock of its own. */
	stale = fstat(fileno(file), &st) || llabs(time(NULL) - st.st_mtime) > JOBS_PLANES_STALE_S;
	sound = fgets(line, sizeof(line), file) && !strcmp(line, JOBS_PLANES_HEADING);
	while (sound && planes->count < STRIPE_PORTS_MAX && fgets(line, sizeof(line), file))
		sound = parse_plane(line, stale, &planes->planes[planes->count++]);
	fclose(file);
	if (!sound)
		planes->count = 0;
	return sound ? 0 : -EPROTO;
}

int hints_planes(struct hints_planes *planes)
{
	char path[PATH_MAX];

	run_path(path, sizeof(path), JOBS_PLANES_FILE);
	return read_planes(path, planes);
}

static enum stripe_hint hint_of(const struct hints_planes *planes, const struct stripe_port *id)
{
	for (const struct hints_plane *p = planes->planes; p < planes->planes + planes->count; p++)
		if (p->number == id->number && !strcmp(p->device, id->device))
			return p->hint;
	return STRIPE_HINT_NONE;
}

static void pass_hints(struct hints *h, uint64_t now)
{
	struct hints_planes planes;

	read_planes(h->path, &planes);
	for (unsigned int i = 0; i < h->count; i++) {
		struct port *port = &h->ports[i];
		enum stripe_hint hint = hint_of(&planes, &port->id);

		if (hint == port->hint)
			continue;
		port->hint = hint;
		port->stirred_ms = now;
		stripe_port_hint(h->engine, i, hint);
	}
}

static bool carried(const struct stripe_port_stats *now, const struct stripe_port_stats *before)
{
	return now->sent != before->sent || now->received != before->received;
}

static void read_stats(struct hints *h, uint64_t now)
{
	for (unsigned int i = 0; i < h->count; i++) {
		struct port *port = &h->ports[i];
		struct stripe_port_stats before = port->stats;

		stripe_port_stats(h->engine, i, &port->stats);
		if (carried(&port->stats, &before) || port->stats.needed)
			port->stirred_ms = now;
		port->left = port->hint == STRIPE_HINT_DRAINED &&
			     now - port->stirred_ms >= QUIET_MS;
	}
}

/* A job that has stopped sending says so once, to end its rate. */
static bool has_news(const struct hints *h)
{
	for (const struct port *port = h->ports; port < h->ports + h->count; port++)
		if (carried(&port->stats, &port->told) || port->stats.out != port->told.out ||
		    port->stats.faults != port->told.faults ||
		    port->stats.replayed != port->told.replayed)
			return true;
	return h->was_moving;
}

static bool report_is_due(const struct hints *h, uint64_t now)
{
	for (const struct port *port = h->ports; port < h->ports + h->count; port++)
		if (port->left != port->told_left)
			return true;
	return !h->introduced || (has_news(h) && now - h->reported_ms >= REPORT_MS);
}

static void disconnect(struct hints *h)
{
	if (h->socket >= 0)
		close(h->socket);
	h->socket = -1;
	h->introduced = false;
}

static void reconnect(struct hints *h, uint64_t now)
{
	h->connected_ms = now;
	if (h->address.sun_family != AF_UNIX)
		return;
	h->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (h->socket >= 0 &&
	    connect(h->socket, (const struct sockaddr *)&h->address, sizeof(h->address)))
		disconnect(h);
}

static void report(struct hints *h, uint64_t now)
{
	struct jobs_report r = { JOBS_REPORT_VERSION, MIN(now - h->reported_ms, UINT32_MAX), {} };

	for (unsigned int i = 0; i < h->count; i++) {
		const struct port *port = &h->ports[i];

		r.ports[i] = (struct jobs_port_report){
			.sent = MIN(port->stats.sent - port->told.sent, JOBS_BYTES_MAX),
			.received = MIN(port->stats.received - port->told.received, JOBS_BYTES_MAX),
			.replayed = MIN(port->stats.replayed - port->told.replayed, JOBS_BYTES_MAX),
			.faults = MIN(port->stats.faults - port->told.faults, JOBS_FAULTS_MAX),
			.out = port->stats.out,
			.number = port->id.number,
			.left = port->left,
		};
		memcpy(r.ports[i].device, port->id.device, sizeof(r.ports[i].device));
	}
	if (send(h->socket, &r, offsetof(struct jobs_report, ports[h->count]), MSG_NOSIGNAL) < 0)
		return;

	h->reported_ms = now;
	h->introduced = true;
	h->was_moving = false;
	for (unsigned int i = 0; i < h->count; i++) {
		struct port *port = &h->ports[i];

		port->told.sent += r.ports[i].sent;
		port->told.received += r.ports[i].received;
		port->told.replayed += r.ports[i].replayed;
		port->told.faults += r.ports[i].faults;
		port->told.out = r.ports[i].out;
		port->told_left = port->left;
		h->was_moving |= r.ports[i].sent || r.ports[i].received;
	}
}

static void tick(struct hints *h, bool last)
{
	uint64_t now = now_ms();

	pass_hints(h, now);
	read_stats(h, now);
	if (h->socket < 0 && (last || now - h->connected_ms >= CONNECT_MS))
		reconnect(h, now);
	if (h->socket < 0)
		return;
	if (last || report_is_due(h, now))
		report(h, now);
	else if (!has_news(h))
		h->reported_ms = now;	/* or the next rate would be spread over idle time */
}

static void *run(void *arg)
{
	struct hints *h = arg;
	bool last = false;

	while (!last) {
		struct pollfd fds[] = { { h->stop, POLLIN, 0 }, { h->socket, 0, 0 } };

		poll(fds, 2, TICK_MS);
		if (fds[1].revents)
			disconnect(h);
		last = fds[0].revents;
		tick(h, last);
	}
	return NULL;
}

/* The job's signals are for its own threads. */
static int start_thread(struct hints *h)
{
	sigset_t all, old;
	int err;

	h->stop = eventfd(0, EFD_CLOEXEC);
	if (h->stop < 0)
		return errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(&h->thread, NULL, run, h);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (err)
		close(h->stop);
	else
		pthread_setname_np(h->thread, "mpnic hints");
	return err;
}

static int begin(struct hints *h, struct stripe *engine, const struct stripe_config *config)
{
	int err;

	h->engine = engine;
	h->socket = -1;
	h->reported_ms = now_ms();
	h->count = config->port_count;
	for (unsigned int i = 0; i < h->count; i++)
		h->ports[i].id = config->ports[i];
	run_path(h->path, sizeof(h->path), JOBS_PLANES_FILE);
	if (run_path(h->address.sun_path, sizeof(h->address.sun_path), JOBS_SOCKET))
		h->address.sun_family = AF_UNIX;
	reconnect(h, h->reported_ms);
	tick(h, false);
	err = start_thread(h);
	if (err)
		disconnect(h);
	return err;
}

struct hints *hints_start(struct stripe *engine, const struct stripe_config *config)
{
	struct hints *h = calloc(1, sizeof(*h));
	int err = h ? begin(h, engine, config) : ENOMEM;
	char line[LINE_MAX_LEN];

	if (!err)
		return h;
	snprintf(line, sizeof(line),
		 "cannot start a thread (%s), so this job will not leave a plane that is drained",
		 strerror(err));
	config->log(config->log_arg, STRIPE_WARN, line);
	free(h);
	return NULL;
}

void hints_stop(struct hints *h)
{
	if (!h)
		return;
	eventfd_write(h->stop, 1);
	pthread_join(h->thread, NULL);
	close(h->stop);
	disconnect(h);
	free(h);
}
