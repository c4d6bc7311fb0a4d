// SPDX-License-Identifier: GPL-2.0
/*
 * Sums what jobs report of their planes, for mpctl and the metrics. Any user may connect, so
 * nothing here reaches a verdict, and a round does a bounded amount of work whatever is sent.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/util/files.h"
#include "lib/util/json.h"
#include "mpnicd/daemon.h"

#define ACCEPTS_PER_ROUND	64
/* A job sends one per second, and one more when it leaves a plane or returns to it. */
#define REPORTS_PER_ROUND	3
/* A process that is stopped cannot say that its rate has ended. */
#define RATE_LASTS_MS		2500
#define SAVE_MS			2000

/* What a process last said of a plane. */
struct use {
	uint32_t device;
	uint8_t plane;
	bool left;
	uint32_t out;
	uint64_t tx_rate, rx_rate;
};

struct process {
	struct ucred peer;
	uint64_t reported_ms;
	unsigned int count;
	struct use uses[JOBS_PORTS_MAX];
};

static int listen_for_jobs(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd, err;

	if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s/" JOBS_SOCKET,
			     mpnic_run_dir()) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	unlink(address.sun_path);
	if (!bind(fd, (struct sockaddr *)&address, sizeof(address)) &&
	    !chmod(address.sun_path, 0666) && !listen(fd, JOBS_PROCESSES_MAX))
		return fd;
	err = errno;
	close(fd);
	return -err;
}

static bool has_room_for(const struct jobs *jobs, uid_t uid)
{
	unsigned int same = 0;

	for (unsigned int i = 0; i < jobs->count; i++)
		same += jobs->processes[i]->peer.uid == uid;
	return jobs->count < JOBS_PROCESSES_MAX && same < JOBS_PER_USER_MAX;
}

static bool admit(struct jobs *jobs, int fd)
{
	socklen_t len = sizeof(struct ucred);
	struct process *process;
	struct ucred peer;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) || !has_room_for(jobs, peer.uid))
		return false;
	process = calloc(1, sizeof(*process));
	if (!process)
		return false;
	process->peer = peer;
	jobs->processes[jobs->count++] = process;
	jobs->fds[jobs->count] = (struct pollfd){ fd, POLLIN, POLLIN };
	return true;
}

static void accept_jobs(struct jobs *jobs)
{
	for (int i = 0; i < ACCEPTS_PER_ROUND; i++) {
		int fd = accept4(jobs->fds[0].fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			return;
		if (!admit(jobs, fd)) {
			jobs->refused++;
			close(fd);
		}
	}
}

/* The last process takes its place. */
static void dismiss(struct jobs *jobs, unsigned int index)
{
	close(jobs->fds[1 + index].fd);
	free(jobs->processes[index]);
	jobs->fds[1 + index] = jobs->fds[jobs->count];
	jobs->processes[index] = jobs->processes[--jobs->count];
}

/* JSON has no larger numbers. */
static void add(uint64_t *total, uint64_t more)
{
	*total = MIN(*total + more, INT64_MAX);
}

static bool is_sound(const struct jobs_port_report *port)
{
	return port->sent <= JOBS_BYTES_MAX && port->received <= JOBS_BYTES_MAX &&
	       port->replayed <= JOBS_BYTES_MAX && port->faults <= JOBS_FAULTS_MAX &&
	       !port->device[JOBS_NAME_MAX - 1];
}

static bool has_use(const struct process *process, uint32_t device, unsigned int plane)
{
	for (const struct use *use = process->uses; use < process->uses + process->count; use++)
		if (use->device == device && use->plane == plane)
			return true;
	return false;
}

static void count_port(struct device *d, unsigned int plane, struct process *process,
		       const struct jobs_port_report *port, uint32_t span_ms)
{
	struct jobs_totals *totals = &d->jobs.planes[plane].totals;

	if (has_use(process, d->dev.id, plane))
		return;
	d->jobs.reported |= BIT(plane);
	add(&totals->sent, port->sent);
	add(&totals->received, port->received);
	add(&totals->replayed, port->replayed);
	add(&totals->faults, port->faults);
	process->uses[process->count++] = (struct use){
		.device = d->dev.id,
		.plane = plane,
		.left = port->left,
		.out = port->out,
		.tx_rate = span_ms ? port->sent * 8000 / span_ms : 0,
		.rx_rate = span_ms ? port->received * 8000 / span_ms : 0,
	};
}

/* A port that is on no plane of ours is not counted. */
static void take_port(struct daemon *dm, struct process *process,
		      const struct jobs_port_report *port, uint32_t span_ms)
{
	struct device *d;

	TAILQ_FOREACH(d, &dm->devices, entry) {
		for_each_plane(i, d->jobs.named) {
			const struct rdma_link *link = &d->jobs.planes[i].link;

			if (link->port == port->number && !strcmp(link->name, port->device))
				return count_port(d, i, process, port, span_ms);
		}
	}
}

static bool take_report(struct daemon *dm, struct process *process, const struct jobs_report *r,
			size_t len)
{
	const size_t head = offsetof(struct jobs_report, ports);
	size_t count = (len - head) / sizeof(r->ports[0]);

	if (len < head || len > sizeof(*r) || (len - head) % sizeof(r->ports[0]) ||
	    r->version != JOBS_REPORT_VERSION)
		return false;
	for (size_t i = 0; i < count; i++)
		if (!is_sound(&r->ports[i]))
			return false;
	process->count = 0;
	process->reported_ms = dm->now;
	for (size_t i = 0; i < count; i++)
		take_port(dm, process, &r->ports[i], r->span_ms);
	return true;
}

/* Returns whether the process stays. */
static bool hear(struct daemon *dm, int fd, struct process *process)
{
	for (int i = 0; i < REPORTS_PER_ROUND; i++) {
		struct jobs_report report;
		ssize_t len = recv(fd, &report, sizeof(report), MSG_TRUNC);

		if (len <= 0)
			return len && errno == EAGAIN;
		if (!take_report(dm, process, &report, len)) {
			dm->jobs.refused++;
			return false;
		}
	}
	return true;
}

/* Returns whether there is news. */
static bool hear_all(struct daemon *dm)
{
	struct jobs *jobs = &dm->jobs;

	if (poll(jobs->fds, 1 + jobs->count, 0) <= 0)
		return false;
	if (jobs->fds[0].revents)
		accept_jobs(jobs);
	for (unsigned int i = jobs->count; i--;)
		if (jobs->fds[1 + i].revents && !hear(dm, jobs->fds[1 + i].fd, jobs->processes[i]))
			dismiss(jobs, i);
	return true;
}

/* Counts a process towards the device's planes, and lists it in each as one that uses it. */
static void count_process(struct device *d, const struct process *process,
			  struct json_object *const planes[MPNIC_MAX_PLANES])
{
	bool fresh = d->daemon->now - process->reported_ms < RATE_LASTS_MS;

	for (const struct use *use = process->uses; use < process->uses + process->count; use++) {
		struct jobs_totals *totals = &d->jobs.planes[use->plane].totals;
		struct json_object *list;

		if (use->device != d->dev.id || !planes[use->plane])
			continue;
		totals->processes++;
		add(&totals->out, use->out);
		add(&totals->tx_rate, fresh ? use->tx_rate : 0);
		add(&totals->rx_rate, fresh ? use->rx_rate : 0);
		list = json_member(planes[use->plane], use->left ? "left" : "using",
				   json_type_array);
		json_add_number(list, NULL, process->peer.pid);
	}
}

static void sum_device(struct device *d, struct json_object *o)
{
	struct json_object *planes[MPNIC_MAX_PLANES] = {}, *list;
	uint32_t mask = d->jobs.reported & d->plane_mask;
	const struct jobs *jobs = &d->daemon->jobs;

	json_add_number(o, "id", d->dev.id);
	list = json_add_array(o, "planes");
	for_each_plane(i, mask) {
		struct jobs_totals *totals = &d->jobs.planes[i].totals;

		totals->processes = 0;
		totals->out = 0;
		totals->tx_rate = 0;
		totals->rx_rate = 0;
		planes[i] = json_add_object(list, NULL);
		json_add_number(planes[i], "plane", i);
		json_add_array(planes[i], "using");
		json_add_array(planes[i], "left");
	}
	for (unsigned int i = 0; i < jobs->count; i++)
		count_process(d, jobs->processes[i], planes);
	for_each_plane(i, mask)
		jobs_totals_add_json(planes[i], &d->jobs.planes[i].totals);
}

static int save(struct daemon *dm)
{
	struct json_object *root = json_new(), *list;
	struct device *d;
	int err;

	json_add_number(root, "version", JOBS_FILE_VERSION);
	list = json_add_array(root, "devices");
	TAILQ_FOREACH(d, &dm->devices, entry) {
		if (d->jobs.reported)
			sum_device(d, json_add_object(list, NULL));
	}
	err = file_replace_json(mpnic_run_dir(), JOBS_FILE, root, false);
	dm->jobs.saved_any = json_object_array_length(list);
	dm->jobs.saved_ms = err ? 0 : dm->now;
	json_object_put(root);
	return err;
}

void jobs_round(struct daemon *dm)
{
	struct jobs *jobs = &dm->jobs;
	int err = 0;

	if (!jobs->listening) {
		jobs->fds[0] = (struct pollfd){ listen_for_jobs(), POLLIN, 0 };
		jobs->listening = jobs->fds[0].fd >= 0;
	}
	if (!jobs->listening)
		err = jobs->fds[0].fd;
	else if (hear_all(dm) || !jobs->saved_ms ||
		 (jobs->saved_any && dm->now - jobs->saved_ms >= SAVE_MS))
		err = save(dm);
	if (err)
		problem(PROBLEM_JOBS, "cannot take jobs' reports in %s: %s", mpnic_run_dir(),
			strerror(-err));
}

void jobs_free(struct jobs *jobs)
{
	while (jobs->count)
		dismiss(jobs, 0);
	if (jobs->listening)
		close(jobs->fds[0].fd);
	free(jobs->hints);
	*jobs = (struct jobs){};
}
