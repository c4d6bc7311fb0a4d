// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/health/published.h"
#include "lib/util/files.h"
#include "mpnicd/daemon.h"
#include "mpnicd/health/lldp.h"
#include "mpnicd/publish/history.h"

#define EXIT_USAGE	2

static const char usage[] =
	"usage: mpnicd\n"
	"       mpnicd --check|--print [FILE...]\n"
	"       mpnicd --reload\n"
	"\n"
	"Creates the mpnic devices that /etc/mpnic/*.conf describe, adopts all others,\n"
	"judges their planes and rebalances them. SIGHUP reloads. See mpnicd(8).\n"
	"\n"
	"  --check    only validate the configuration\n"
	"  --print    validate it, and print every setting\n"
	"  --reload   have the running daemon reload, and fail if it refuses a file\n"
	"  --version\n"
	"  --help\n";

static bool has_net_admin(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	return syscall(SYS_capget, &header, data) || data[0].effective & BIT(CAP_NET_ADMIN);
}

static void drop_net_raw(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	if (syscall(SYS_capget, &header, data) || !(data[0].permitted & BIT(CAP_NET_RAW)))
		return;
	data[0].effective &= ~BIT(CAP_NET_RAW);
	data[0].permitted &= ~BIT(CAP_NET_RAW);
	if (syscall(SYS_capset, &header, data))
		warn("cannot give up CAP_NET_RAW");
}

/* The lock lasts as long as the process. Others cannot open the file, so cannot hold it. */
static void claim_run_dir(void)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	char path[PATH_MAX];
	int fd;

	mkdir(mpnic_run_dir(), 0755);
	path_join(path, mpnic_run_dir(), MPNIC_LOCK_FILE);
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot create %s", path);
	if (!fcntl(fd, F_SETLK, &lock))
		return;
	if (errno != EAGAIN && errno != EACCES)
		err(EXIT_FAILURE, "cannot lock %s", path);
	fcntl(fd, F_GETLK, &lock);
	errx(EXIT_FAILURE, "another mpnicd (process %d) is already running, and holds %s",
	     lock.l_pid, path);
}

static int run(void)
{
	sigset_t signals;
	int arp_fd;

	if (!has_net_admin())
		errx(EXIT_FAILURE, "needs CAP_NET_ADMIN; run it as root, or use --check");
	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	umask(022);

	claim_run_dir();
	mkdir(state_dir(), 0755);
	log_open();
	history_open();
	arp_fd = duplicates_open();
	lldp_open();
	drop_net_raw();
	return daemon_run(arp_fd);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "check", no_argument, NULL, 'c' },
		{ "print", no_argument, NULL, 'p' },
		{ "reload", no_argument, NULL, 'r' },
		{ "version", no_argument, NULL, 'V' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool check = false, print = false, reload = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) >= 0) {
		switch (option) {
		case 'c':
		case 'p':
			check = true;
			print |= option == 'p';
			break;
		case 'r':
			reload = true;
			break;
		case 'V':
			puts("mpnicd " MPNIC_VERSION);
			return EXIT_SUCCESS;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		default:
			errx(EXIT_USAGE, "see 'mpnicd --help'");
		}
	}
	if (check && reload)
		errx(EXIT_USAGE, "--reload goes alone; see 'mpnicd --help'");
	if (check)
		return setups_check(argv + optind, argc - optind, print);
	if (optind < argc)
		errx(EXIT_USAGE, "files go with --check or --print; see 'mpnicd --help'");
	return reload ? reload_request() : run();
}
