// SPDX-License-Identifier: GPL-2.0
/* Wait until one of a device's ethtool counters changes. Prints "waiting" once it
 * has read the counter, and then the wall clock in microseconds. Starting ethtool
 * for each look would be too coarse, and would take the CPU from what is measured.
 */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "netns.h"

#define POLL_US 1000

static struct ifreq ifr;
static int fd;

static void ask(void *request)
{
	ifr.ifr_data = request;
	if (ioctl(fd, SIOCETHTOOL, &ifr))
		err(1, "%s", ifr.ifr_name);
}

int main(int argc, char **argv)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct ethtool_gstrings *names;
	struct ethtool_stats *stats;
	struct timeval now;
	size_t i = 0;
	__u64 first;

	if (argc != 4)
		errx(2, "usage: ethwait NETNS DEVICE COUNTER");
	enter_netns(argv[1]);
	snprintf(ifr.ifr_name, sizeof(ifr.ifr_name), "%.15s", argv[2]);
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	ask(&info);
	names = calloc(1, sizeof(*names) + (size_t)info.n_stats * ETH_GSTRING_LEN);
	stats = calloc(1, sizeof(*stats) + info.n_stats * sizeof(*stats->data));
	if (!names || !stats)
		err(1, "calloc");
	names->cmd = ETHTOOL_GSTRINGS;
	names->string_set = ETH_SS_STATS;
	ask(names);
	while (i < info.n_stats &&
	       strncmp((char *)names->data + i * ETH_GSTRING_LEN, argv[3], ETH_GSTRING_LEN) != 0)
		i++;
	if (i == info.n_stats)
		errx(1, "%s has no counter %s", argv[2], argv[3]);

	stats->cmd = ETHTOOL_GSTATS;
	ask(stats);
	first = stats->data[i];
	puts("waiting");
	fflush(stdout);
	while (stats->data[i] == first) {
		usleep(POLL_US);
		ask(stats);
	}
	gettimeofday(&now, NULL);
	printf("%ld%06ld\n", now.tv_sec, now.tv_usec);
	free(names);
	free(stats);
	return 0;
}
