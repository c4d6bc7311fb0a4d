// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded faults in a model cluster, put to every tool. No two tools may disagree, none may call
 * healthy what would fail traffic, and none may fault a host for its peer's trouble.
 *
 * usage: cluster_test [FIRST-SEED [COUNT]]
 */
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cluster.h"
#include "mpctl/cli/cli.h"
#include "mpnicd/daemon.h"
#include "tap.h"

#define SEEDS		140
#define STEP_MS		1500000
#define WARM_MS		6000
/* The target for a host that is cut off; the other faults get as long. */
#define SETTLE_MS	10000

enum scope { NO_FAULT, ONE_PORT, WHOLE_HOST, WHOLE_PLANE, KEY, MTU, DOWN, DRAIN, DRAIN_ALL };

enum property {
	AGREE, NOT_HEALTHY, CRITICAL, NAMED, INNOCENT, FLEET, ENV, NO_GUESS, STALL, BLAME,
	HEALS, PROPERTIES
};

static const char *const properties[PROPERTIES] = {
	[AGREE] = "status, check, why, doctor and the metrics agree",
	[NOT_HEALTHY] = "no tool calls a faulty port or host healthy",
	[CRITICAL] = "a host that can reach no peer is critical",
	[NAMED] = "and its peers name it",
	[INNOCENT] = "a sound host is healthy, whatever one of its peers suffers",
	[FLEET] = "fleet names the hosts that check faults, and no sound one",
	[ENV] = "env gives a job no host that is critical",
	[NO_GUESS] = "without recent evidence, status says unknown",
	[STALL] = "a daemon that was held up does not take its peers for gone",
	[BLAME] = "among three daemons or more, a faulty port is blamed and stays so",
	[HEALS] = "when the fault is mended, all are healthy again",
};

static struct {
	unsigned int tried, failed;
} results[PROPERTIES];

static struct runner {
	struct daemon daemon;
	struct device device;
	uint64_t round_us, step_us;
} runners[CLUSTER_HOSTS];

static struct {
	unsigned int seed, victim, plane;
	enum scope scope;
	enum port_fault fault;
	bool daemons;
} trial;

static char dir[32];

static __printf(3, 4) void hold(enum property property, bool holds, const char *fmt, ...)
{
	va_list ap;

	results[property].tried++;
	if (holds || results[property].failed++ >= 8)
		return;
	printf("# seed %u (%u hosts, %u planes, scope %d, fault %d at gpu%u/%u, daemons %d), %s: ",
	       trial.seed, cluster.n_hosts, cluster.n_planes, trial.scope, trial.fault,
	       trial.victim, trial.plane, trial.daemons, properties[property]);
	va_start(ap, fmt);
	vprintf(fmt, ap);
	va_end(ap);
	putchar('\n');
}

static void enter(unsigned int host)
{
	char path[PATH_MAX];

	cluster.current = host;
	snprintf(path, sizeof(path), "%s/%u%s", dir, host, trial.daemons ? "" : "-idle");
	mkdir(path, 0700);
	setenv("MPNIC_RUN_DIR", path, 1);
}

static void start_daemon(struct runner *r)
{
	memset(r, 0, sizeof(*r));
	TAILQ_INIT(&r->daemon.setups);
	TAILQ_INIT(&r->daemon.devices);
	TAILQ_INSERT_TAIL(&r->daemon.devices, &r->device, entry);
	r->device.daemon = &r->daemon;
	str_copy(r->device.name, "mp0", sizeof(r->device.name));
	r->round_us = cluster.now_us + cluster_random(ROUND_MS) * 1000ULL;
}

static void run_daemon(struct runner *r)
{
	if (cluster.now_us >= r->round_us) {
		r->round_us += ROUND_MS * 1000ULL;
		r->daemon.now = monotonic_ms();
		r->daemon.devices_ms = r->daemon.now;
		mpnic_dev_get(NULL, 1, &r->device.dev);
		health_round(&r->device);
	}
	if (cluster.now_us >= r->step_us)
		r->step_us = cluster.now_us + prober_step(&r->device);
}

static void run(unsigned int ms)
{
	for (; ms; ms--) {
		cluster.now_us += 1000;
		for (unsigned int h = 0; trial.daemons && h < cluster.n_hosts; h++) {
			cluster.current = h;
			run_daemon(&runners[h]);
		}
	}
	for (unsigned int h = 0; trial.daemons && h < cluster.n_hosts; h++) {
		enter(h);
		runners[h].daemon.publish_due = true;
		publish(&runners[h].daemon, true);
	}
}

/* In a process of its own, so each command meets the same cluster. Sets *code. */
static struct json_object *mpctl(unsigned int host, int *code, const char *line)
{
	char words[256], *argv[8] = {}, *rest = words;
	int argc = 0, status;

	snprintf(words, sizeof(words), "%s -j", line);
	while (rest)
		argv[argc++] = strsep(&rest, " ");
	enter(host);
	fflush(stdout);
	if (!fork()) {
		dup2(open("said", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDOUT_FILENO);
		exit(cli_run(argc, argv));
	}
	if (wait(&status) < 0 || !WIFEXITED(status))
		abort();
	*code = WEXITSTATUS(status);
	return json_object_from_file("said");
}

static struct json_object *device_of(struct json_object *doc)
{
	return json_element(doc, "devices", 0);
}

static bool metric_is_set(unsigned int host, const char *health)
{
	char wanted[128], *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	bool found;

	metrics_print(&runners[host].daemon, 0, out);
	fclose(out);
	snprintf(wanted, sizeof(wanted), "mpnic_device_health{device=\"mp0\",health=\"%s\"} 1\n",
		 health);
	found = strstr(text, wanted);
	free(text);
	return found;
}

static bool reaches_a_peer(unsigned int host)
{
	for (unsigned int other = 0; other < cluster.n_hosts; other++)
		for (unsigned int plane = 0; other != host && plane < cluster.n_planes; plane++)
			if (cluster_carries(host, other, plane))
				return true;
	return false;
}

/* All planes alike, slow or late, show only beside other hosts, and only to their daemons. */
static bool can_be_known(void)
{
	bool all = trial.scope == WHOLE_HOST ||
		   (cluster.n_planes == 1 && trial.scope <= WHOLE_PLANE);

	if (!all || trial.fault < PORT_SLOW)
		return true;
	return trial.fault == PORT_SLOW && trial.scope == WHOLE_HOST && trial.daemons &&
	       cluster.n_hosts > 2;
}

static bool is_faulty(unsigned int host)
{
	return trial.scope == WHOLE_PLANE || (trial.scope && host == trial.victim);
}

static bool names_victim(struct json_object *status)
{
	struct json_object *reach = json_member(device_of(status), "reach", json_type_object);
	char name[16];

	snprintf(name, sizeof(name), "gpu%u", trial.victim);
	return !strcmp(json_text(json_element(reach, "silent_peers", 0), "name"), name);
}

/* Returns the health that "check" gives. */
static enum health examine(unsigned int host, struct json_object *status)
{
	int health, code, doctor_code;
	struct json_object *check = mpctl(host, &health, "check"), *why = mpctl(host, &code, "why");
	struct json_object *doctor = mpctl(host, &doctor_code, "doctor");
	const char *name = health_name(health), *line = json_text(check, "message");
	bool reaches = reaches_a_peer(host);
	bool only_drained = health == HEALTH_DEGRADED && trial.scope == DRAIN;

	hold(AGREE, !strcmp(json_text(device_of(status), "health"), name),
	     "on gpu%u status is %s; %s", host, json_text(device_of(status), "health"), line);
	hold(AGREE, !strcmp(json_text(device_of(why), "health"), name),
	     "why on gpu%u; %s", host, line);
	hold(AGREE, !health || doctor_code || only_drained, "doctor on gpu%u; %s", host, line);
	hold(AGREE, trial.scope || !doctor_code, "doctor on gpu%u: %s", host,
	     json_object_to_json_string(doctor));
	if (trial.daemons)
		hold(AGREE, metric_is_set(host, name), "the metrics of gpu%u; %s", host, line);

	/* A drain at its only peer is not for this host to answer for. */
	if (!reaches && (is_faulty(host) || trial.scope < DRAIN))
		hold(CRITICAL, health == HEALTH_CRITICAL, "gpu%u: %s", host, line);
	else if (!reaches || (is_faulty(host) && can_be_known()))
		hold(NOT_HEALTHY, health != HEALTH_OK, "gpu%u: %s", host, line);
	else if (!is_faulty(host) && (cluster.n_hosts > 2 || !trial.scope))
		hold(INNOCENT, health == HEALTH_OK, "gpu%u: %s", host, line);
	json_object_put(check);
	json_object_put(why);
	json_object_put(doctor);
	return health;
}

static bool fleet_names(struct json_object *fleet, unsigned int host)
{
	struct json_object *fault;
	char name[16];

	snprintf(name, sizeof(name), "gpu%u", host);
	for (size_t i = 0; (fault = json_element(fleet, "faults", i)); i++)
		if (!strcmp(json_text(fault, "host"), name))
			return true;
	return false;
}

static void examine_all(void)
{
	unsigned int other = (trial.victim + 1) % cluster.n_hosts;
	enum health victim = HEALTH_OK, bystander = HEALTH_OK;
	struct json_object *status, *fleet;
	FILE *all = fopen("all", "w");
	int code;

	for (unsigned int h = 0; all && h < cluster.n_hosts; h++) {
		status = mpctl(h, &code, trial.daemons ? "status" : "status --probe");
		json_add_text(status, "host", json_text(device_of(status), "name"));
		fprintf(all, "%s\n", json_object_to_json_string_ext(status, 0));
		if (h == trial.victim)
			victim = examine(h, status);
		if (h == other)
			bystander = examine(h, status);
		/* In a larger cluster it may not be this host's turn to try it. */
		if (h == other && cluster.n_hosts <= SURVEY_PEERS + 1 && trial.scope != DRAIN_ALL &&
		    trial.scope != DRAIN && !reaches_a_peer(trial.victim))
			hold(NAMED, names_victim(status), "gpu%u does not", h);
		json_object_put(status);
	}
	if (!all || fclose(all))
		abort();

	fleet = mpctl(0, &code, "fleet all");
	if (!trial.scope || (victim && trial.scope != DRAIN))
		hold(FLEET, code == !!victim, "exit code %d, and check has %d", code, victim);
	if (victim == HEALTH_CRITICAL && !bystander)
		hold(FLEET, fleet_names(fleet, trial.victim), "the victim is not named");
	if (!bystander && !is_faulty(other))
		hold(FLEET, !fleet_names(fleet, other), "a bystander is named");
	json_object_put(fleet);

	json_object_put(mpctl(0, &code, "env gloo all"));
	if (victim == HEALTH_CRITICAL || !trial.scope)
		hold(ENV, !code == !victim, "exit code %d, and check has %d", code, victim);
}

static void inject(void)
{
	struct cluster_host *victim = &cluster.hosts[trial.victim];

	cluster.loss_percent = 5 + cluster_random(16);
	cluster.slow_factor = trial.scope == WHOLE_HOST ? 10 : 2 + cluster_random(9);
	for (unsigned int h = 0; h < cluster.n_hosts; h++)
		for (unsigned int i = 0; i < cluster.n_planes; i++)
			if (trial.scope && trial.scope <= WHOLE_PLANE &&
			    (h == trial.victim || trial.scope == WHOLE_PLANE) &&
			    (i == trial.plane || trial.scope == WHOLE_HOST))
				cluster.hosts[h].ports[i] = trial.fault;
	victim->wrong_key = trial.scope == KEY;
	victim->mtu = trial.scope == MTU ? 1400 : victim->mtu;
	victim->down = trial.scope == DOWN;
	if (trial.scope >= DRAIN)
		victim->drained = trial.scope == DRAIN ? BIT(trial.plane) : ~0U;
}

static void mend(void)
{
	for (unsigned int h = 0; h < cluster.n_hosts; h++)
		cluster.hosts[h] = (struct cluster_host){
			.mtu = cluster.hosts[(trial.victim + 1) % cluster.n_hosts].mtu,
		};
}

static void expect_health(enum property property, const char *command, enum health health)
{
	int code;
	struct json_object *doc = mpctl(trial.victim, &code, command);

	hold(property, !strcmp(json_text(device_of(doc), "health"), health_name(health)), "%s",
	     json_text(doc, "message"));
	json_object_put(doc);
}

static void expect_blame(void)
{
	const struct mpnic_status *s = &runners[trial.victim].device.status;
	const struct mpnic_verdict *v = &s->planes[trial.plane].verdict;

	for (int i = 0; i < 2; i++) {
		hold(BLAME, v->blame == MPNIC_BLAME_LOCAL, "%s %s", v->summary, v->evidence);
		run(2 * SETTLE_MS * !i);
	}
}

static void stall(struct runner *r)
{
	r->round_us += 2000ULL * SETTLE_MS;
	r->step_us = r->round_us + 1000;
	for (uint64_t end = r->step_us + 500000; cluster.now_us < end;) {
		run(ROUND_MS);
		hold(STALL, r->device.health.health != HEALTH_CRITICAL, "it is critical");
	}
}

static void try_seed(unsigned int seed)
{
	static char random_state[128];
	static const unsigned int hosts[] = { 2, 3, 3, 4, 6, 9, CLUSTER_HOSTS };
	static const unsigned int planes[] = { 1, 2, 4, 4, 4, 8 };
	static const enum scope scopes[] = {
		NO_FAULT, ONE_PORT, ONE_PORT, ONE_PORT, WHOLE_HOST, WHOLE_HOST, WHOLE_HOST,
		WHOLE_PLANE, WHOLE_PLANE, KEY, MTU, DOWN, DRAIN, DRAIN_ALL,
	};

	cluster_start(~seed, 0, 0);
	cluster_start(seed, hosts[cluster_random(ARRAY_SIZE(hosts))],
		      planes[cluster_random(ARRAY_SIZE(planes))]);
	initstate(seed, random_state, sizeof(random_state));
	trial.seed = seed;
	trial.scope = scopes[seed % ARRAY_SIZE(scopes)];
	trial.fault = 1 + cluster_random(PORT_FAULTS - 1);
	trial.victim = cluster_random(cluster.n_hosts);
	trial.plane = cluster_random(cluster.n_planes);
	trial.daemons = cluster_random(3);
	for (unsigned int h = 0; h < cluster.n_hosts; h++) {
		cluster.hosts[h].clock_error_ms = (int64_t)cluster_random(240000) - 120000;
		start_daemon(&runners[h]);
	}

	cluster_introduce();
	run(WARM_MS);
	if (trial.daemons && !trial.scope)
		stall(&runners[trial.victim]);
	/* As when NTP first sets a clock, forwards or back. */
	cluster.hosts[seed / 3 % cluster.n_hosts].clock_error_ms += ((int)(seed % 3) - 1) * STEP_MS;
	inject();
	run(SETTLE_MS);
	if (!trial.daemons && trial.scope != DOWN && trial.scope != DRAIN_ALL &&
	    trial.fault != PORT_NO_CARRIER && cluster.n_planes > 1)
		expect_health(NO_GUESS, "status", HEALTH_UNKNOWN);
	examine_all();
	if (trial.daemons && cluster.n_hosts > 2 && can_be_known() &&
	    (trial.scope == ONE_PORT || trial.scope == WHOLE_HOST) && reaches_a_peer(trial.victim))
		expect_blame();
	mend();
	run(3 * SETTLE_MS);
	expect_health(HEALS, "check", HEALTH_OK);
	for (unsigned int h = 0; h < cluster.n_hosts; h++)
		prober_free(&runners[h].device.prober);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

int main(int argc, char **argv)
{
	unsigned int first = argc > 1 ? strtoul(argv[1], NULL, 0) : 1;
	unsigned int count = argc > 2 ? strtoul(argv[2], NULL, 0) : SEEDS;

	str_copy(dir, "/tmp/mpnic-cluster.XXXXXX", sizeof(dir));
	if (!mkdtemp(dir) || chdir(dir) || (argc < 2 && !freopen("/dev/null", "w", stderr)))
		return EXIT_FAILURE;
	setenv("MPNIC_CONFIG_DIR", dir, 1);
	setenv("MPNIC_STATE_DIR", dir, 1);
	unsetenv("NOTIFY_SOCKET");
	for (unsigned int seed = first; seed < first + count; seed++)
		try_seed(seed);
	for (enum property p = 0; p < PROPERTIES; p++)
		check(results[p].tried && !results[p].failed, "%s (%u of %u cases)", properties[p],
		      results[p].tried - results[p].failed, results[p].tried);
	nftw(dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return tap_done();
}
