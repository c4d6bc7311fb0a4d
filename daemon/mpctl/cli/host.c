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

static bool if_request(const char *ifname, unsigned long request, struct ifreq *ifr)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool ok;

	if (fd < 0)
		return false;
	str_copy(ifr->ifr_name, ifname, sizeof(ifr->ifr_name));
	ok = !ioctl(fd, request, ifr);
	close(fd);
	return ok;
}

int host_if_flags(const char *ifname)
{
	struct ifreq ifr = {};

	return if_request(ifname, SIOCGIFFLAGS, &ifr) ? (unsigned short)ifr.ifr_flags : -1;
}

bool host_ethtool(const char *ifname, void *request)
{
	return if_request(ifname, SIOCETHTOOL, &(struct ifreq){ .ifr_data = request });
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
