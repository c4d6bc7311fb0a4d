// SPDX-License-Identifier: GPL-2.0
/* Configure many namespaces from one process, since starting sysctl, ethtool
 * or ip for each would take most of an emulated test's time.
 * Reads lines of:
 *
 *	netns NAME
 *	sysctl PATH-UNDER-/proc/sys/net VALUE
 *	tso|gso|gro DEVICE 0|1
 *	up DEVICE
 *	address DEVICE IPV4-ADDRESS/LENGTH
 *	run PROGRAM [ARGUMENT...]
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "netns.h"

#define MAX_WORDS 64

static int open_in(const char *dir, const char *name, int flags)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	fd = open(path, flags);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void set_sysctl(const char *name, const char *value)
{
	int fd = open_in("/proc/sys/net", name, O_WRONLY);

	if (write(fd, value, strlen(value)) < 0)
		err(1, "cannot set %s", name);
	close(fd);
}

static void device_ioctl(const char *device, unsigned long request, struct ifreq *ifr,
			 const char *what)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	snprintf(ifr->ifr_name, sizeof(ifr->ifr_name), "%.15s", device);
	if (fd < 0 || ioctl(fd, request, ifr))
		err(1, "cannot set the %s of %s", what, device);
	close(fd);
}

static void set_offload(const char *device, __u32 cmd, const char *value)
{
	struct ethtool_value request = { .cmd = cmd, .data = value[0] == '1' };
	struct ifreq ifr = { .ifr_data = (void *)&request };

	device_ioctl(device, SIOCETHTOOL, &ifr, "offloads");
}

static void set_up(const char *device)
{
	struct ifreq ifr = {};

	device_ioctl(device, SIOCGIFFLAGS, &ifr, "state");
	ifr.ifr_flags |= IFF_UP;
	device_ioctl(device, SIOCSIFFLAGS, &ifr, "state");
}

static void set_address(const char *device, char *text)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	const char *host = strsep(&text, "/");
	long length = text ? strtol(text, NULL, 10) : 0;
	struct ifreq ifr = {};

	if (length < 1 || length > 32 || inet_pton(AF_INET, host, &address.sin_addr) != 1)
		errx(1, "%s is not an IPv4 address with a prefix length", host);
	memcpy(&ifr.ifr_addr, &address, sizeof(address));
	device_ioctl(device, SIOCSIFADDR, &ifr, "address");
	address.sin_addr.s_addr = htonl(~0U << (32 - length));
	memcpy(&ifr.ifr_netmask, &address, sizeof(address));
	device_ioctl(device, SIOCSIFNETMASK, &ifr, "prefix length");
}

static void run(char *command)
{
	char *argv[MAX_WORDS + 1] = { strtok(command, " \t\n") };
	int status;
	pid_t pid;

	for (int i = 0; argv[i]; i++) {
		if (i == MAX_WORDS)
			errx(1, "%s has too many arguments", argv[0]);
		argv[i + 1] = strtok(NULL, " \t\n");
	}
	if (!argv[0] || posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) ||
	    waitpid(pid, &status, 0) < 0 || status)
		errx(1, "%s failed", argv[0] ?: "run");
}

int main(void)
{
	char line[512], verb[16], name[128], value[128];

	while (fgets(line, sizeof(line), stdin)) {
		int words = sscanf(line, "%15s %127s %127[^\n]", verb, name, value);

		if (words < 1)
			continue;
		if (words == 2 && !strcmp(verb, "netns"))
			enter_netns(name);
		else if (words == 3 && !strcmp(verb, "sysctl"))
			set_sysctl(name, value);
		else if (words == 3 && !strcmp(verb, "tso"))
			set_offload(name, ETHTOOL_STSO, value);
		else if (words == 3 && !strcmp(verb, "gso"))
			set_offload(name, ETHTOOL_SGSO, value);
		else if (words == 3 && !strcmp(verb, "gro"))
			set_offload(name, ETHTOOL_SGRO, value);
		else if (words == 2 && !strcmp(verb, "up"))
			set_up(name);
		else if (words == 3 && !strcmp(verb, "address"))
			set_address(name, value);
		else if (words >= 2 && !strcmp(verb, "run"))
			run(strstr(line, verb) + strlen(verb));
		else
			errx(1, "cannot understand: %s", line);
	}
	return 0;
}
