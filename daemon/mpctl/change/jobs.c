// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/health/published.h"
#include "lib/util/files.h"
#include "mpctl/change/jobs.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/show/roce.h"

#define FLOW_WINDOW_MS		200
/* Well above what mpnicd's probes and their answers come to in that time. */
#define FLOW_MIN_PACKETS	64
#define NAMES_MAX		512

static const struct rdma_link *link_of(const struct mpnic_dev *dev, unsigned int plane)
{
	const struct mpnic_plane *p = &dev->planes[plane];

	if (!device_ports_here(dev))
		return NULL;
	return jobs_link_of(NET_SYSFS, roce_links(), p->port, p->port_name);
}

/* Only root can open the lock, and nobody else could write beside it. */
static bool is_ours_to_tell(void)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	char path[PATH_MAX];
	int fd = open(path_join(path, mpnic_run_dir(), MPNIC_LOCK_FILE), O_RDONLY | O_CLOEXEC);
	bool unlocked;

	if (fd < 0)
		return errno == ENOENT;
	unlocked = !fcntl(fd, F_GETLK, &lock) && lock.l_type == F_UNLCK;
	close(fd);
	return unlocked;
}

static void print_planes(FILE *out, const struct devices *all)
{
	fputs(JOBS_PLANES_HEADING, out);
	for_each_device(dev, *all) {
		for_each_plane(i, dev->plane_mask) {
			const struct mpnic_plane *plane = &dev->planes[i];
			const struct rdma_link *link = link_of(dev, i);

			if (link)
				jobs_print_plane(out, dev->ifname, i, plane->port_name, link,
						 plane->drain ? JOBS_HINT_DRAINED : JOBS_HINT_NONE);
		}
	}
}

void jobs_tell(void)
{
	char path[PATH_MAX], *text = NULL;
	struct devices all = {};
	size_t len = 0;
	FILE *out;

	if (!roce_links()->count || !is_ours_to_tell() ||
	    mpnic_dev_list(client(), &all.dev, &all.count))
		return;
	out = must(open_memstream(&text, &len));
	print_planes(out, &all);
	fclose(out);
	if (len > strlen(JOBS_PLANES_HEADING) ||
	    !access(path_join(path, mpnic_run_dir(), JOBS_PLANES_FILE), F_OK)) {
		mode_t mask = umask(022);
		int err;

		mkdir(mpnic_run_dir(), 0755);
		err = file_replace(mpnic_run_dir(), JOBS_PLANES_FILE, text, len, false);
		umask(mask);
		if (err)
			warning("cannot tell jobs with the NCCL plugin of this, in %s: %s",
				mpnic_run_dir(), strerror(-err));
	}
	free(text);
	free(all.dev);
}

void jobs_sort_users(const struct rdma_users *connected, const struct jobs_processes *reports,
		     struct port_users *users)
{
	users->staying.count = 0;
	users->leaving.count = 0;
	users->with_plugin = 0;
	for (const struct rdma_user *u = connected->user; u < connected->user + connected->count;
	     u++) {
		unsigned int plugins = 0, left = 0;

		for (unsigned int i = 0; u->domains && i < reports->count; i++) {
			plugins += reports->process[i].pid == u->pid;
			left += reports->process[i].pid == u->pid && reports->process[i].left;
		}
		users->with_plugin += !!plugins;
		if (left < plugins)
			users->leaving.user[users->leaving.count++] = *u;
		/* The plugin has one protection domain; another is MPI's, say, or NVSHMEM's. */
		if (!plugins || u->domains > plugins)
			users->staying.user[users->staying.count++] = *u;
	}
}

static void find_users(const struct rdma_link *link, enum rdma_use use,
		       const struct jobs_processes *reports, struct port_users *users)
{
	struct rdma_users all;

	rdma_users(client(), link, use, &all);
	jobs_sort_users(&all, reports, users);
}

static uint64_t packets(const struct rdma_link *link)
{
	struct rdma_counters c;

	rdma_counters_read(RDMA_SYSFS, link, &c);
	return c.values[RDMA_TX_PACKETS] + c.values[RDMA_RX_PACKETS];
}

/* In packets per second; 0 for no more than probes. */
static uint64_t flow(const struct rdma_link *link)
{
	uint64_t start = monotonic_ms(), before = packets(link), after;

	sleep_ms(FLOW_WINDOW_MS);
	after = packets(link);
	if (after < before + FLOW_MIN_PACKETS)
		return 0;
	return (after - before) * 1000 / (monotonic_ms() - start);
}

static void warn_of_flow(const struct mpnic_plane *plane, const struct rdma_link *link,
			 uint64_t rate, const struct rdma_users *users, const char *proviso)
{
	char names[NAMES_MAX];

	warning("RDMA still flows on %s (%s, %ju packets/s), and mpnic cannot move it%s: %s",
		plane->port_name, link->name, (uintmax_t)rate, proviso,
		users->count ? rdma_users_format(users, names, sizeof(names)) :
		"its users cannot be seen from here");
}

bool jobs_warn_staying(const struct mpnic_dev *dev, unsigned int plane)
{
	const struct rdma_link *link = link_of(dev, plane);
	struct jobs_processes reports;
	struct port_users users;
	char names[NAMES_MAX];
	const char *proviso;
	bool with_plugin;
	uint64_t rate;

	if (!link)
		return false;
	jobs_processes(dev, plane, &reports);
	find_users(link, RDMA_USE_CONNECTED, &reports, &users);
	proviso = reports.known ? "" :
		  " unless it is the NCCL plugin's, which only mpnicd could tell";
	/* The counters would show the jobs that are still leaving. */
	with_plugin = users.with_plugin;
	rate = with_plugin ? 0 : flow(link);
	/* Queue pairs that a program makes through the vendor's own interface are not listed. */
	if (rate && !users.staying.count)
		find_users(link, RDMA_USE_PREPARED, &reports, &users);
	if (rate)
		warn_of_flow(&dev->planes[plane], link, rate, &users.staying, proviso);
	else if (users.staying.count)
		warning("RDMA is connected on %s (%s), and mpnic cannot move it%s: %s",
			dev->planes[plane].port_name, link->name, proviso,
			rdma_users_format(&users.staying, names, sizeof(names)));
	return with_plugin;
}

bool jobs_linger(const struct mpnic_dev *dev, unsigned int plane, char *cause, size_t size)
{
	const struct rdma_link *link = link_of(dev, plane);
	struct jobs_processes reports;
	struct port_users users;
	char names[NAMES_MAX];

	if (!link)
		return false;
	jobs_processes(dev, plane, &reports);
	/* Those that were there have not left just because the daemon has stopped. */
	if (!reports.known) {
		str_copy(cause, "mpnicd has stopped, so the jobs' reports are missing", size);
		return true;
	}
	find_users(link, RDMA_USE_CONNECTED, &reports, &users);
	snprintf(cause, size, "a job is stopped, or has no other plane to a peer: %s",
		 rdma_users_format(&users.leaving, names, sizeof(names)));
	return users.leaving.count;
}

/* The plugin still probes a plane that it has left, so packets alone prove nothing. */
void jobs_warn_flowing(const struct mpnic_dev *dev, unsigned int plane)
{
	const struct rdma_link *link = link_of(dev, plane);
	struct rdma_users others = {};
	struct jobs_processes reports;
	struct port_users users;
	uint64_t rate;

	if (!link)
		return;
	jobs_processes(dev, plane, &reports);
	find_users(link, RDMA_USE_PREPARED, &reports, &users);
	/* A domain without an owner may be the plugin's, made by a thread that has ended. */
	for (unsigned int i = 0; i < users.staying.count; i++)
		if (users.staying.user[i].pid)
			others.user[others.count++] = users.staying.user[i];
	rate = others.count ? flow(link) : 0;
	if (rate)
		warn_of_flow(&dev->planes[plane], link, rate, &others, "");
}
