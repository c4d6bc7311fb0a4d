// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mpctl/cli/cli.h"
#include "mpctl/cli/host.h"

#define RUN_SECONDS	20
#define RUN_OUTPUT_MAX	(64 << 20)
/* A dump is void if a link comes or goes meanwhile, as pods' do. */
#define DUMP_TRIES	20

static struct rtnl *the_rtnl;
static struct links the_links;

long host_number(const char *fmt, ...)
{
	char path[PATH_MAX], *text;
	long value;
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(path, sizeof(path), fmt, ap);
	va_end(ap);
	text = host_read_file(path, 65536, &(size_t){ 0 });
	value = text ? strtol(text, NULL, 10) : -1;
	free(text);
	return value;
}

struct rtnl *host_rtnl(void)
{
	if (!the_rtnl)
		the_rtnl = rtnl_open();
	if (!the_rtnl)
		die(EXIT_FAILED, "cannot open a netlink socket: %s", strerror(errno));
	return the_rtnl;
}

const struct links *host_links(void)
{
	int err = the_links.count ? 0 : -EAGAIN;

	for (int tries = 0; err == -EAGAIN && tries < DUMP_TRIES; tries++)
		err = links_refresh(host_rtnl(), &the_links, false);
	if (err)
		die(EXIT_FAILED, "cannot list the host's links: %s", strerror(-err));
	return &the_links;
}

void host_reset(void)
{
	links_free(&the_links);
	rtnl_close(the_rtnl);
	the_rtnl = NULL;
}

bool host_ethtool(const char *ifname, void *request)
{
	struct ifreq ifr = { .ifr_data = request };

	str_copy(ifr.ifr_name, ifname, sizeof(ifr.ifr_name));
	return !ioctl(rtnl_fd(host_rtnl()), SIOCETHTOOL, &ifr);
}

const char *host_name(void)
{
	static char name[HOST_NAME_MAX + 1];

	if (!name[0])
		gethostname(name, sizeof(name) - 1);
	return name;
}

bool same_host(const char *a, const char *b)
{
	size_t len = strcspn(a, ".");

	if (strchr(a, '.') && strchr(b, '.'))
		return !strcasecmp(a, b);
	return len == strcspn(b, ".") && !strncasecmp(a, b, len);
}

static char *read_all(int fd, size_t max, size_t *len)
{
	size_t room = 0;
	char *buf = NULL;
	ssize_t n;

	*len = 0;
	do {
		if (*len == room) {
			room = MIN(2 * room + 4096, max + 1);
			buf = must(realloc(buf, room + 1));
		}
		n = read(fd, buf + *len, room - *len);
		*len += MAX(n, 0);
	} while (n > 0 && *len <= max);

	if (n) {
		int err = n < 0 ? errno : EFBIG;

		free(buf);
		errno = err;
		return NULL;
	}
	buf[*len] = '\0';
	return buf;
}

char *host_read_file(const char *path, size_t max, size_t *len)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) :
				     fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	char *buf = NULL;
	int err = EFBIG;
	struct stat st;

	if (fd < 0)
		return NULL;
	if (fstat(fd, &st) || !S_ISREG(st.st_mode) || (size_t)st.st_size <= max) {
		buf = read_all(fd, max, len);
		err = errno;
	}
	close(fd);
	errno = err;
	return buf;
}

static noreturn void run_child(const char *const argv[], int out)
{
	int null = open("/dev/null", O_RDWR);
	char *path;

	/* Users' paths lack the administration tools, which mostly work for them. */
	if (asprintf(&path, "%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin:/bin") > 0)
		setenv("PATH", path, 1);
	dup2(out, STDOUT_FILENO);
	dup2(null, STDIN_FILENO);
	dup2(null, STDERR_FILENO);
	alarm(RUN_SECONDS);
	execvp(argv[0], (char *const *)argv);
	_exit(127);
}

char *host_run(const char *const argv[])
{
	int pipe_fds[2], status = -1;
	char *output;
	size_t len;
	pid_t pid;

	if (pipe2(pipe_fds, O_CLOEXEC))
		return NULL;
	pid = fork();
	if (!pid)
		run_child(argv, pipe_fds[1]);
	close(pipe_fds[1]);
	output = read_all(pipe_fds[0], RUN_OUTPUT_MAX, &len);
	close(pipe_fds[0]);
	if (pid < 0 || waitpid(pid, &status, 0) < 0 || status) {
		free(output);
		return NULL;
	}
	return output;
}
