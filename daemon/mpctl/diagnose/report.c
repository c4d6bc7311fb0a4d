// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lib/config/key.h"
#include "lib/health/published.h"
#include "lib/rdma/jobs.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"

#define COPY_MAX_BYTES	(8 << 20)
#define TOP_DIRECTORY	"mpnic-report"

struct report {
	char scratch[PATH_MAX / 2];
	FILE *missing;		/* names what could not be collected */
	bool failed;
};

static FILE *add_file(struct report *r, const char *name)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/" TOP_DIRECTORY "/%s", r->scratch, name);
	file = fopen(path, "ae");
	r->failed |= !file;
	return file;
}

static void add_text(struct report *r, const char *name, const char *heading, const char *text)
{
	FILE *file = add_file(r, name);

	if (!file)
		return;
	fprintf(file, "%s%s", heading, text);
	r->failed |= fclose(file) != 0;
}

static void add_program(struct report *r, const char *name, const char *const argv[])
{
	char *output = host_run(argv), heading[256] = "#";

	for (const char *const *word = argv; *word; word++)
		str_append(heading, sizeof(heading), " %s", *word);
	str_append(heading, sizeof(heading), "\n");
	if (output)
		add_text(r, name, heading, output);
	else
		fputs(heading + 2, r->missing);
	free(output);
}

/* In a child, since a command that fails exits. */
static void add_command(struct report *r, const char *name, const char *command, bool json)
{
	FILE *file = add_file(r, name);
	pid_t pid;

	if (!file)
		return;
	fflush(NULL);
	pid = fork();
	if (!pid) {
		dup2(fileno(file), STDOUT_FILENO);
		dup2(fileno(json ? r->missing : file), STDERR_FILENO);
		json_output = json;
		client_reset();
		exit(cli_run(1, (char *[]){ (char *)command, NULL }));
	}
	r->failed |= pid < 0 || waitpid(pid, NULL, 0) < 0;
	fclose(file);
}

static void add_copies(struct report *r, const char *name, const char *directory,
		       const char *pattern)
{
	char path[PATH_MAX];
	glob_t found;

	snprintf(path, sizeof(path), "%s/%s", directory, pattern);
	if (glob(path, 0, NULL, &found))
		return;
	for (char **file = found.gl_pathv; *file; file++) {
		char *text = host_read_file(*file, COPY_MAX_BYTES, &(size_t){ 0 });

		snprintf(path, sizeof(path), "# %s\n", *file);
		if (text)
			add_text(r, name ?: basename(*file), name ? path : "", text);
		else
			fprintf(r->missing, "%s: %s\n", *file, strerror(errno));
		free(text);
	}
	globfree(&found);
}

static void add_ports(struct report *r)
{
	struct mpnic_dev *devs;
	size_t count;

	mpnic_dev_list(client(), &devs, &count);
	for (size_t d = 0; d < count; d++) {
		for_each_plane(i, devs[d].plane_mask) {
			const char *port = devs[d].planes[i].port_name;

			add_program(r, "ports.txt", WORDS("ethtool", port));
			add_program(r, "ports.txt", WORDS("ethtool", "-i", port));
			add_program(r, "ports.txt", WORDS("ethtool", "-k", port));
			add_program(r, "ports.txt", WORDS("ethtool", "-S", port));
		}
	}
	free(devs);
}

/* Key files are never read: only names that the daemon takes for configuration are. */
static void collect(struct report *r)
{
	/* These come first, while probes have not yet changed what the kernel remembers. */
	add_command(r, "status.txt", "status", false);
	add_command(r, "status.json", "status", true);
	add_command(r, "peers.json", "peers", true);
	add_command(r, "events.txt", "events", false);
	add_command(r, "why.txt", "why", false);
	add_command(r, "doctor.txt", "doctor", false);
	add_command(r, "cabling.txt", "cabling", false);
	add_text(r, "system.txt", "", "mpctl " MPNIC_VERSION "\n");
	add_program(r, "system.txt", WORDS("uname", "-a"));
	add_program(r, "system.txt", WORDS("modinfo", MPNIC_FAMILY_NAME));
	add_program(r, "network.txt", WORDS("ip", "-d", "-s", "address"));
	add_program(r, "network.txt", WORDS("ip", "route", "show", "table", "all"));
	add_program(r, "network.txt", WORDS("ip", "rule"));
	add_program(r, "network.txt", WORDS("ip", "neighbour"));
	add_program(r, "network.txt", WORDS("tc", "-s", "qdisc"));
	add_program(r, "network.txt", WORDS("rdma", "link"));
	add_program(r, "firewall.txt", WORDS("nft", "list", "ruleset"));
	add_program(r, "firewall.txt", WORDS("iptables-legacy-save"));
	add_program(r, "firewall.txt", WORDS("ip6tables-legacy-save"));
	add_program(r, "lldp.txt", WORDS("lldpcli", "show", "neighbors"));
	add_program(r, "kernel.log", WORDS("dmesg"));
	add_program(r, "mpnicd.log", WORDS("journalctl", "-q", "-u", "mpnicd", "-n", "5000"));
	add_ports(r);
	add_copies(r, "configuration.txt", mpnic_config_dir(), "*.conf");
	add_copies(r, "configuration.txt", mpnic_config_dir(), "*.conf.d/*.conf");
	add_copies(r, NULL, mpnic_run_dir(), MPNIC_VERDICTS_FILE);
	add_copies(r, NULL, mpnic_run_dir(), "*.prom");
	add_copies(r, NULL, mpnic_run_dir(), JOBS_PLANES_FILE);
	add_copies(r, NULL, mpnic_run_dir(), JOBS_FILE);
}

/* A key may have been pasted into a file or a comment, and an older daemon logged such. */
static int hide_keys(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	size_t len = 0;
	char *text;
	FILE *file;
	bool ok;

	if (type != FTW_F)
		return 0;
	text = host_read_file(path, st->st_size + 1, &len);
	file = text ? fopen(path, "we") : NULL;
	for (size_t at = 0; file && at < len; at += strlen(text + at) + 1)
		mpnic_key_hide(text + at);
	ok = file && fwrite(text, 1, len, file) == len;
	ok = file && !fclose(file) && ok;
	free(text);
	return !ok;
}

static int remove_one(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

/* tar writes through our descriptor, so it reads nothing into the file's name. */
static bool pack(const struct report *r, int fd)
{
	char target[32];
	char *output;

	snprintf(target, sizeof(target), "/dev/fd/%d", fd);
	fcntl(fd, F_SETFD, 0);
	output = host_run(WORDS("tar", "-C", r->scratch, "-czf", target, TOP_DIRECTORY));
	free(output);
	return output && !fsync(fd);
}

static bool write_report(int fd)
{
	struct report r = {};
	char top[PATH_MAX];

	snprintf(r.scratch, sizeof(r.scratch), "%s/mpctl.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(r.scratch))
		return false;
	snprintf(top, sizeof(top), "%s/" TOP_DIRECTORY, r.scratch);
	mkdir(top, 0755);
	r.missing = add_file(&r, "not-collected.txt");
	if (r.missing) {
		collect(&r);
		r.failed |= fclose(r.missing) || nftw(top, hide_keys, 4, FTW_PHYS) ||
			    !pack(&r, fd);
	}
	nftw(r.scratch, remove_one, 4, FTW_DEPTH | FTW_PHYS);
	return !r.failed;
}

static int run_report(const struct call *call)
{
	char usual[128] = "", stamp[32];
	const char *path = call->argv[0] ?: usual;
	time_t now = time(NULL);
	int fd;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime(&now));
	str_append(usual, sizeof(usual), TOP_DIRECTORY "-%.*s-%s.tar.gz",
		   (int)strcspn(host_name(), "./"), host_name(), stamp);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		die(EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
	if (!write_report(fd) || close(fd)) {
		unlink(path);
		die(EXIT_FAILED, "cannot write %s: it needs tar and gzip, and room there and in %s",
		    path, getenv("TMPDIR") ?: "/tmp");
	}
	if (json_output) {
		struct json_object *doc = emit_document();

		json_add_text(doc, "file", path);
		emit_print(doc);
	} else {
		say("Wrote %s. It holds addresses, firewall rules and logs, but no key.", path);
	}
	return EXIT_OK;
}

const struct command cmd_report = {
	.name = "report",
	.args = "[FILE]",
	.summary = "Write one archive of this host's state, for a support case",
	.details = "FILE is a new .tar.gz, by default named after the host and the time. As root\n"
		   "it also gets the firewall's rules and the logs.",
	.max_args = 1,
	.run = run_report,
};
