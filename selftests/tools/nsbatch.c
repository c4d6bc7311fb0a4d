// SPDX-License-Identifier: GPL-2.0
/* Set sysctls and offloads in many namespaces from one process, since starting
 * sysctl and ethtool for each port would take most of an emulated test's time.
 * Reads lines of:
 *
 *	netns NAME
 *	sysctl PATH-UNDER-/proc/sys/net VALUE
 *	tso|gso|gro DEVICE 0|1
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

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

static void enter(const char *name)
{
	int fd = open_in("/run/netns", name, O_RDONLY);

	if (setns(fd, CLONE_NEWNET))
		err(1, "cannot enter %s", name);
	close(fd);
}

static void set_sysctl(const char *name, const char *value)
{
	int fd = open_in("/proc/sys/net", name, O_WRONLY);

	if (write(fd, value, strlen(value)) < 0)
		err(1, "cannot set %s", name);
	close(fd);
}

static void set_offload(const char *device, __u32 cmd, const char *value)
{
	struct ethtool_value request = { .cmd = cmd, .data = value[0] == '1' };
	struct ifreq ifr = { .ifr_data = (void *)&request };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	snprintf(ifr.ifr_name, sizeof(ifr.ifr_name), "%.15s", device);
	if (fd < 0 || ioctl(fd, SIOCETHTOOL, &ifr))
		err(1, "cannot set the offloads of %s", device);
	close(fd);
}

int main(void)
{
	char line[512], verb[16], name[128], value[128];

	while (fgets(line, sizeof(line), stdin)) {
		int words = sscanf(line, "%15s %127s %127[^\n]", verb, name, value);

		if (words < 1)
			continue;
		if (words == 2 && !strcmp(verb, "netns"))
			enter(name);
		else if (words == 3 && !strcmp(verb, "sysctl"))
			set_sysctl(name, value);
		else if (words == 3 && !strcmp(verb, "tso"))
			set_offload(name, ETHTOOL_STSO, value);
		else if (words == 3 && !strcmp(verb, "gso"))
			set_offload(name, ETHTOOL_SGSO, value);
		else if (words == 3 && !strcmp(verb, "gro"))
			set_offload(name, ETHTOOL_SGRO, value);
		else
			errx(1, "cannot understand: %s", line);
	}
	return 0;
}
