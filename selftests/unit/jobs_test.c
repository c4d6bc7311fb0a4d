// SPDX-License-Identifier: GPL-2.0
/* The plugin's hint thread, the daemon and mpctl, joined by a run directory. The engine is fake. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/util/files.h"
#include "mpctl/change/jobs.h"
#include "mpnicd/daemon.h"
#include "nccl/hints.h"
#include "tap.h"
#include "contents.h"

#define PLANES		3
#define PATIENCE_MS	20000
#define ONE_PORT	offsetof(struct jobs_report, ports[1])

struct stripe {
	struct {
		atomic_int hint;
		atomic_ullong sent, received, replayed, faults;
		atomic_uint out, needed;
		atomic_bool flows;
	} ports[PLANES + 1];
};

void stripe_port_hint(struct stripe *engine, unsigned int port, enum stripe_hint hint)
{
	engine->ports[port].hint = hint;
}

void stripe_port_stats(const struct stripe *engine, unsigned int port,
		       struct stripe_port_stats *stats)
{
	__auto_type p = &((struct stripe *)engine)->ports[port];

	p->received += p->flows;
	*stats = (struct stripe_port_stats){
		.sent = p->sent, .received = p->received, .replayed = p->replayed,
		.faults = p->faults, .out = p->out, .needed = p->needed,
	};
}

static unsigned int lines_logged;

static void log_line(void *arg, enum stripe_level level, const char *line)
{
	lines_logged++;
}

/* In another order than the daemon's, as MPNIC_RDMA_DEVICES may give, and with a stranger. */
static const struct stripe_config config = {
	.port_count = PLANES + 1,
	.ports = {
		{ .device = "mlx5_1", .number = 1 }, { .device = "mlx5_10", .number = 2 },
		{ .device = "mlx5_0", .number = 1 }, { .device = "mlx5_10", .number = 1 },
	},
	.log = log_line,
};

static const unsigned int port_of[PLANES] = { 2, 0, 1 };
static char dir[32];
static struct daemon dm;
static struct device d;
static struct rdma_links links;
static struct jobs_view view;
static struct jobs_processes processes;

static void daemon_start(void)
{
	dm = (struct daemon){};
	d = (struct device){ .daemon = &dm, .name = "mp0", .plane_mask = BIT(PLANES) - 1 };
	d.dev = (struct mpnic_dev){
		.id = 5, .plane_mask = d.plane_mask, .running = true, .has_key = true,
	};
	links.count = PLANES;
	for_each_plane(i, d.plane_mask) {
		struct rdma_link *link = &links.link[i];

		d.dev.planes[i].port = 100 + i;
		link->ifindex = 100 + i;
		snprintf(d.dev.planes[i].port_name, IF_NAMESIZE, "p%u", i);
		d.dev.planes[i].state = MPNIC_STATE_UP;
		str_copy(link->name, config.ports[port_of[i]].device, sizeof(link->name));
		link->port = config.ports[port_of[i]].number;
		link->state = RDMA_STATE_ACTIVE;
	}
	TAILQ_INIT(&dm.setups);
	TAILQ_INIT(&dm.devices);
	TAILQ_INSERT_TAIL(&dm.devices, &d, entry);
}

/* A round of the daemon, and a look by mpctl. */
static void turn(void)
{
	dm.now = monotonic_ms();
	status_from_dev(&d.status, &d.dev, d.plane_mask);
	hints_follow(&d, &links);
	hints_round(&dm);
	jobs_round(&dm);
	problems_settle(PROBLEM_JOBS);
	dm.publish_due = true;
	publish(&dm, true);
	jobs_view(&d.dev, true, &view);
	jobs_processes(&d.dev, 1, &processes);
}

#define WITHIN(ms, step, condition) ({						\
	uint64_t end_ = monotonic_ms() + (ms);					\
										\
	for (step; !(condition) && monotonic_ms() < end_; step)			\
		usleep(10000);							\
	!!(condition); })
#define SOON(condition)		WITHIN(PATIENCE_MS, turn(), condition)

static int parse(const char *text, time_t age, struct hints_planes *planes)
{
	struct timespec then = { time(NULL) - age, 0 };
	char path[PATH_MAX];

	file_replace(dir, JOBS_PLANES_FILE, text, strlen(text), false);
	utimensat(AT_FDCWD, path_join(path, dir, JOBS_PLANES_FILE),
		  (struct timespec[]){ then, then }, 0);
	return hints_planes(planes);
}

static void test_parser(void)
{
	static const char *const damaged[] = {
		"", "mpnic-planes 2\n",
		JOBS_PLANES_HEADING "mp0 0 p0 mlx5_0 1\n",
		JOBS_PLANES_HEADING "mp0 0 p0 mlx5_0 1 drai",
		JOBS_PLANES_HEADING "mp0 32 p0 mlx5_0 1 none\n",
		JOBS_PLANES_HEADING "mp0 -1 p0 mlx5_0 1 none\n",
		JOBS_PLANES_HEADING "mp0 0 p0 mlx5_0 0 none\n",
		JOBS_PLANES_HEADING "mp0 0 p0 mlx5_0 257 none\n",
		JOBS_PLANES_HEADING "mp0 0 sixteen_letters_ mlx5_0 1 none\n",
	};
	const char *two = JOBS_PLANES_HEADING "mp0 0 p0 a 1 faulty\nmp1 7 p7 b 2 drained more\n"
			  "mp1 8 p8 c 1 novel\n";
	static char many[4096] = JOBS_PLANES_HEADING;
	static struct hints_planes got;
	const struct hints_plane *p = got.planes;

	check(hints_planes(&got) == -ENOENT, "no daemon, no planes");
	check(!parse(two, 0, &got) && got.count == 3 && p[0].hint == STRIPE_HINT_FAULTY &&
	      !strcmp(p[1].ifname, "mp1") && p[1].plane == 7 && !strcmp(p[1].port_name, "p7") &&
	      !strcmp(p[1].device, "b") && p[1].number == 2 && p[1].hint == STRIPE_HINT_DRAINED &&
	      !p[2].hint, "planes are read, past what a newer daemon adds");
	check(!parse(two, 60, &got) && !p[0].hint && p[1].hint == STRIPE_HINT_DRAINED,
	      "a dead daemon's verdicts lapse, and its drains do not");
	check(!parse(two, -60, &got) && !p[0].hint, "also if the clock was set back");
	for (size_t i = 0; i < ARRAY_SIZE(damaged); i++)
		check(parse(damaged[i], 0, &got) == -EPROTO && !got.count,
		      "damaged file %zu gives no plane", i);
	for (int i = 0; i < 100; i++)
		str_append(many, sizeof(many), "mp0 0 p0 a%d 1 none\n", i);
	check(!parse(many, 0, &got) && got.count == STRIPE_PORTS_MAX, "a long one is cut");
}

static void test_published(void)
{
	daemon_start();
	d.dev.planes[1].drain = true;
	d.roce.ports[2].report.probing = RDMA_PROBING_FAILING;
	turn();
	check_str(contents(dir, JOBS_PLANES_FILE), JOBS_PLANES_HEADING "mp0 0 p0 mlx5_0 1 none\n"
		  "mp0 1 p1 mlx5_1 1 drained\nmp0 2 p2 mlx5_10 2 faulty\n",
		  "the daemon publishes drains, and the health model's objections");
	links.link[0] = links.link[2];
	links.count = 1;
	turn();
	check(strstr(contents(dir, JOBS_PLANES_FILE),
		     "mlx5_0 1 faulty\nmp0 1 p1 mlx5_1 1 drained\n"),
	      "a device that has gone keeps its plane and its drain");
	str_copy(links.link[0].name, "mlx5_1", RDMA_NAME_MAX);
	links.link[0].port = 1;
	str_copy(d.dev.planes[0].port_name, "q0", IF_NAMESIZE);
	turn();
	check_str(contents(dir, JOBS_PLANES_FILE), JOBS_PLANES_HEADING "mp0 2 p2 mlx5_1 1 faulty\n",
		  "until another takes its name, or the plane gets another port");
	jobs_free(&dm.jobs);
}

static void put(const char *name, const char *text)
{
	char path[PATH_MAX];

	path_join(path, dir, name);
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	*strrchr(path, '/') = '\0';
	file_replace(path, strrchr(name, '/') + 1, text, strlen(text), false);
}

static void test_links(void)
{
	static const struct rdma_links all = { 3, {
		{ .name = "mlx4_0", .port = 1 }, { .name = "mlx4_0", .port = 2 },
		{ .name = "mlx5_0", .port = 1, .ifindex = 7 },
	} };

	put("macvlan0/lower_vlan7/ifindex", "8\n");
	put("macvlan0/lower_vlan7/lower_eth0/ifindex", "7\n");
	check(jobs_link_of(dir, &all, 9, "macvlan0") == &all.link[2],
	      "a port's RDMA device is found below a macvlan and a VLAN");
	put("vlan8/lower_eth1/ifindex", "6\n");
	check(!jobs_link_of(dir, &all, 10, "vlan8"), "unless there is none");
	put("ib1/pkey", "0xffff\n");
	put("ib1/dev_port", "1\n");
	put("ib1/device/infiniband/mlx4_0/node_type", "1: CA\n");
	check(jobs_link_of(dir, &all, 11, "ib1") == &all.link[1], "and behind IPoIB, by its port");
}

static void test_drain(struct stripe *job)
{
	__auto_type port = &job->ports[port_of[1]];

	port->flows = true;
	d.dev.planes[1].drain = true;
	check(SOON(port->hint == STRIPE_HINT_DRAINED), "a drain reaches the engine");
	check(!WITHIN(1000, turn(), !processes.count || processes.process[0].left),
	      "a job that still receives has not left");
	port->flows = false;
	check(SOON(processes.count == 1 && processes.process[0].left) &&
	      processes.process[0].pid == (uint32_t)getpid(), "one that stops has");
	port->needed = 1;
	check(SOON(!processes.process[0].left), "until it has no other plane, even if it is idle");
	port->needed = 0;
	d.dev.planes[1].drain = false;
	check(SOON(!port->hint), "an undrain reaches the engine");
	d.dev.planes[2].drain = true;
	check(SOON(job->ports[port_of[2]].hint) && !job->ports[PLANES].hint,
	      "a device's other port is not drained with it");
	d.dev.planes[2].drain = false;
}

static void test_job(void)
{
	const struct jobs_totals *totals = &view.planes[0];
	static struct stripe job, second;
	__auto_type port = &job.ports[port_of[0]];
	static struct hints_planes planes;
	struct hints *hints;
	char text[512];

	parse(JOBS_PLANES_HEADING "mp0 1 p1 mlx5_1 1 drained\n", 60, &planes);
	hints = hints_start(&job, &config);
	check(job.ports[port_of[1]].hint == STRIPE_HINT_DRAINED, "a job starts with its hints");
	port->sent = 1000;
	daemon_start();
	check(SOON(totals->sent == 1000) && totals->processes == 1 && view.plane_mask == 7,
	      "it finds a daemon that starts later, and tells all that it has sent");
	port->sent = 3000;
	port->replayed = 50;
	port->faults = 2;
	port->out = 1;
	check(SOON(totals->sent == 3000 && totals->out) && totals->replayed == 50 &&
	      totals->faults == 2 && totals->tx_rate && !view.planes[1].sent,
	      "bytes and faults are counted on their plane");
	jobs_describe(&view, 0, text, sizeof(text));
	check(strstr(text, "3000 bytes sent, 0 received and 2 faults") &&
	      strstr(text, "fails for 1 connection now"), "and put into words");
	check(strstr(contents(dir, "mpnic.prom"),
		     "job_bytes_total{device=\"mp0\",plane=\"0\",direction=\"tx\"} 3000\n") &&
	      strstr(contents(dir, "mpnic.prom"),
		     "job_faults_total{device=\"mp0\",plane=\"0\"} 2\n"),
	      "and into the metrics");
	check(SOON(!totals->tx_rate), "an idle job has no rate");
	test_drain(&job);

	second.ports[port_of[0]].sent = 7;
	hints_stop(hints_start(&second, &config));
	check(SOON(totals->sent == 3007 && totals->processes == 1), "a brief job is counted too");

	jobs_free(&dm.jobs);
	daemon_start();
	port->sent += JOBS_BYTES_MAX + 5;
	check(SOON(totals->sent > JOBS_BYTES_MAX) && totals->sent == JOBS_BYTES_MAX + 5 &&
	      totals->out == 1 && !totals->faults, "a new daemon hears only what is new");
	port->sent++;
	hints_stop(hints);
	check(SOON(!totals->processes) && totals->sent == JOBS_BYTES_MAX + 6 && !totals->out,
	      "the totals outlast the job, to its last byte");
	check(!lines_logged, "and nothing was logged in it");
	jobs_free(&dm.jobs);
}

static int dial(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" JOBS_SOCKET, dir);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		abort();
	return fd;
}

static bool is_refused(const void *report, size_t len)
{
	uint64_t refused = dm.jobs.refused;
	int fd = dial();
	bool ok;

	send(fd, report, len, 0);
	turn();
	ok = dm.jobs.refused == refused + 1 && !dm.jobs.count && !view.plane_mask;
	close(fd);
	return ok;
}

static void test_bad_reports(void)
{
	const struct jobs_port_report sound = { .sent = 1, .device = "mlx5_0", .number = 1 };
	static struct jobs_report r[2];

	daemon_start();
	turn();
	r->ports[0] = sound;
	check(is_refused(r, ONE_PORT), "a report of another version is refused");
	r->version = JOBS_REPORT_VERSION;
	check(is_refused(r, 3) && is_refused(r, ONE_PORT + 1), "so is one that is cut short");
	check(is_refused(r, sizeof(*r) + sizeof(sound)), "or too long");
	r->ports[1].received = UINT64_MAX;
	check(is_refused(r, sizeof(*r)), "or that would wrap a counter, and none of it counts");
	r->ports[1].received = 0;
	memset(r->ports[1].device, 'x', JOBS_NAME_MAX);
	check(is_refused(r, sizeof(*r)), "or whose name has no end");
}

static void test_bounds(void)
{
	struct jobs_report r = { .version = JOBS_REPORT_VERSION };
	int fds[JOBS_PER_USER_MAX + 10], sent = 0;
	char before[256];

	str_copy(before, contents(dir, JOBS_PLANES_FILE), sizeof(before));
	for (int i = 0; i < JOBS_PORTS_MAX; i++)
		r.ports[i] = (struct jobs_port_report){
			.sent = 1, .faults = 9, .out = 9, .device = "mlx5_0", .number = 1,
		};
	fds[0] = dial();
	while (send(fds[0], &r, sizeof(r), 0) > 0)
		sent++;
	turn();
	check(sent > 10 && view.planes[0].sent == 3 && view.planes[0].processes == 1,
	      "a flood is read a little per round, and a port counts once per report");
	turn();
	check(!strcmp(before, contents(dir, JOBS_PLANES_FILE)), "reported faults change no hint");
	for (size_t i = 1; i < ARRAY_SIZE(fds); i++)
		fds[i] = dial();
	turn();
	turn();
	check(dm.jobs.count == JOBS_PER_USER_MAX, "one user gets only so many places");
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close(fds[i]);
	check(SOON(!dm.jobs.count), "which come free again");
	jobs_free(&dm.jobs);
}

static const char *sorted(const struct rdma_users *connected, const struct jobs_processes *reports)
{
	static char text[256];
	struct port_users users;
	char names[128];

	jobs_sort_users(connected, reports, &users);
	str_copy(text, rdma_users_format(&users.staying, names, sizeof(names)), sizeof(text));
	str_append(text, sizeof(text), "|%s",
		   rdma_users_format(&users.leaving, names, sizeof(names)));
	return text;
}

static void test_users(void)
{
	static const struct rdma_users connected = { 3, {
		{ 10, "train", 1 }, { 11, "mixed", 2 }, { 0, "nvme_rdma", 0 },
	} };

	check_str(sorted(&connected, &(struct jobs_processes){ true, 0, {} }),
		  "train (pid 10), mixed (pid 11), nvme_rdma|", "those without the plugin stay");
	check_str(sorted(&connected, &(struct jobs_processes){ true, 2, { { 10, 0 }, { 11, 1 } } }),
		  "mixed (pid 11), nvme_rdma|train (pid 10)",
		  "a job is waited for, and one with other RDMA as well stays");
	check_str(sorted(&connected, &(struct jobs_processes){ true, 3, {
		{ 10, 1 }, { 99, 0 }, { 0, 0 },
	} }), "mixed (pid 11), nvme_rdma|",
		  "one that has left is not named, nor a reporter with no queue pair");
}

static int remove_file(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

int main(void)
{
	str_copy(dir, "/tmp/mpnic-run.XXXXXX", sizeof(dir));
	if (!mkdtemp(dir))
		return EXIT_FAILURE;
	setenv("MPNIC_RUN_DIR", dir, 1);
	unsetenv("NOTIFY_SOCKET");
	test_parser();
	test_published();
	test_links();
	test_job();
	test_bad_reports();
	test_bounds();
	test_users();
	nftw(dir, remove_file, 4, FTW_DEPTH);
	return tap_done();
}
