// SPDX-License-Identifier: GPL-2.0
/* Shrink a process's netlink event sockets, so that a few events overflow them. */
#include <err.h>
#include <linux/netlink.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_FD	64

int main(int argc, char **argv)
{
	int process, found = 0, least = 0;

	if (argc != 2)
		errx(2, "usage: pinch PID");
	process = pidfd_open((pid_t)strtol(argv[1], NULL, 10), 0);
	if (process < 0)
		err(1, "cannot open process %s", argv[1]);

	for (int theirs = 0; theirs < MAX_FD; theirs++) {
		struct sockaddr_nl address = {};
		socklen_t len = sizeof(address);
		int fd = pidfd_getfd(process, theirs, 0);

		if (fd < 0)
			continue;
		if (!getsockname(fd, (struct sockaddr *)&address, &len) &&
		    address.nl_family == AF_NETLINK && address.nl_groups)
			found += !setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &least, sizeof(least));
		close(fd);
	}
	if (!found)
		errx(1, "process %s listens to no netlink events", argv[1]);
	return 0;
}
