// SPDX-License-Identifier: GPL-2.0
/* What the daemon writes in its run directory, read back. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/health/published.h"
#include "lib/util/files.h"
#include "mpnicd/daemon.h"
#include "mpnicd/publish/history.h"
#include "tap.h"
#include "contents.h"

static char dir[32];
static struct daemon dm;
static struct device d = {
	.daemon = &dm,
	.name = "mp0",
	.plane_mask = 0x7,
	.dev = {
		.id = 5,
		.plane_mask = 0x3,
		.planes[0] = { .port_name = "p0", .drain = true, .drain_note = "a\"}\\\n\xff" },
		.planes[1] = { .port_name = "p1" },
	},
};

/* Plane 1's error counters climb, and plane 2 has no port. */
static void judge(void)
{
	struct mpnic_evidence ev;

	d.planes[1].counters.present = BIT(PORT_CRC_ERRORS);
	d.planes[1].counters.values[PORT_CRC_ERRORS] = 1234;
	d.policy.planes[1].failing = true;
	mpnic_evidence_init(&ev, &d.dev);
	port_testify(&d, 1, &ev.planes[1].port);
	status_from_dev(&d.status, &d.dev, d.plane_mask);
	for_each_plane(i, d.plane_mask)
		mpnic_judge(&ev, i, &d.planes[i].ruling.verdict);
}

static void test_verdicts(void)
{
	static struct mpnic_published got;
	const struct mpnic_verdict *v = &got.verdicts[1];

	check(mpnic_published_read(&d.dev, &got) == -ENOENT, "no daemon, no verdicts");
	publish(&dm, true);
	check(!mpnic_published_read(&d.dev, &got) && got.plane_mask == 0x7, "they read back");
	check(v->blame == MPNIC_BLAME_LOCAL && v->symptom == MPNIC_SYMPTOM_ERRORS &&
	      strstr(v->evidence, "CRC errors 1234"), "climbing errors convict the port");
	check(strstr(contents(dir, MPNIC_VERDICTS_FILE), "\"loss_ppm\":null"),
	      "unknown loss is null");
	check(mpnic_published_read(&(struct mpnic_dev){ .id = 6 }, &got) == -ENODEV,
	      "another device's are not taken");
	publish(&dm, false);
	check(mpnic_published_read(&d.dev, &got) == -ESTALE, "nor a stopped daemon's");
	dm.now -= MPNIC_STALE_MS + 1;
	publish(&dm, true);
	check(mpnic_published_read(&d.dev, &got) == -ESTALE, "nor old ones");
}

static void test_metrics(void)
{
	const char *text = contents(dir, "mpnic.prom");

	check(strstr(text, "reason=\"a\\\"}\\\\\\\\x0a\\\\xff\"}"), "a label stays text");
	check(strstr(text, "mpnic_port_crc_errors_total{device=\"mp0\",plane=\"1\"} 1234\n") &&
	      !strstr(text, "mpnic_port_pause"), "only counters that the driver has are shown");
	check(strstr(text, "mpnic_plane_fault{device=\"mp0\",plane=\"2\"} 1\n"),
	      "a plane without its port is a fault");
}

static void test_history(void)
{
	const struct topic topic = { .kind = "drain" };
	char path[PATH_MAX];
	struct stat st;

	history_open();
	log_event(LOG_INFO, &topic, "a\nb\033[2J");
	check(strstr(contents(dir, MPNIC_HISTORY_FILE), "\"a\\\\x0ab\\\\x1b[2J\"}\n"),
	      "a log stays text");
	for (int i = 0; i < 2000; i++)
		log_event(LOG_INFO, &topic, "%1000d", i);
	check(!stat(path_join(path, dir, MPNIC_OLD_HISTORY_FILE), &st) && st.st_size < 600000,
	      "the history is bounded");
}

static void test_unwritable(void)
{
	static const char *const files[] = {
		MPNIC_VERDICTS_FILE, MPNIC_HISTORY_FILE, MPNIC_OLD_HISTORY_FILE, "mpnic.prom",
		"online",
	};
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlink(path_join(path, dir, files[i]));
	rmdir(dir);
	publish(&dm, true);
	publish(&dm, true);
	check(problems_count() == 1 && strstr(dm.status, "cannot publish"),
	      "a failure to write is reported once, and shown in the status line");
}

int main(void)
{
	str_copy(dir, "/tmp/mpnic-run.XXXXXX", sizeof(dir));
	if (!mkdtemp(dir) || !freopen("/dev/null", "w", stderr))
		return EXIT_FAILURE;
	setenv("MPNIC_RUN_DIR", dir, 1);
	setenv("MPNIC_STATE_DIR", "/dev/null", 1);
	unsetenv("NOTIFY_SOCKET");
	TAILQ_INIT(&dm.setups);
	TAILQ_INIT(&dm.devices);
	TAILQ_INSERT_TAIL(&dm.devices, &d, entry);
	dm.now = monotonic_ms();
	judge();
	test_verdicts();
	test_metrics();
	test_history();
	test_unwritable();
	return tap_done();
}
