// SPDX-License-Identifier: GPL-2.0
/* Which file and which name a device has, over reloads and restarts, and what mpctl makes of it. */
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "mpctl/cli/configured.h"
#include "mpnicd/config/applied.h"
#include "mpnicd/daemon.h"
#include "tap.h"

#define PORTS	"[Device]\nPorts=rail{0..2}\n"

static struct link links[] = {
	{ .ifindex = 10, .name = "rail0", .mtu = 9000 },
	{ .ifindex = 11, .name = "rail1", .mtu = 9000 },
	{ .ifindex = 12, .name = "rail2", .mtu = 9000 },
	{ .ifindex = 13, .name = "small", .mtu = 1500 },
};

static struct daemon dm;

static void write_file(const char *path, const char *text)
{
	FILE *f = fopen(path, "w");

	if (!f || fputs(text, f) < 0 || fclose(f))
		exit(EXIT_FAILURE);
}

static void start(void)
{
	dm = (struct daemon){ .now = monotonic_ms() };
	dm.links.all = links;
	dm.links.count = ARRAY_SIZE(links);
	TAILQ_INIT(&dm.setups);
	TAILQ_INIT(&dm.devices);
}

static void stop(void)
{
	publish(&dm, false);
	setups_free(&dm);
	devices_free(&dm);
	drains_free(&dm.drains);
}

static struct device *appears(uint32_t id, const char *ifname, bool moved)
{
	struct device *d = calloc(1, sizeof(*d));

	if (!d)
		exit(EXIT_FAILURE);
	d->daemon = &dm;
	d->dev = (struct mpnic_dev){ .id = id, .moved = moved, .mtu = 8000, .plane_mask = 0x7 };
	for_each_plane(i, d->dev.plane_mask)
		d->dev.planes[i].mtu = links[i].mtu;
	d->dev.udp_port = MPNIC_DEFAULT_UDP_PORT;
	str_copy(d->dev.ifname, ifname, sizeof(d->dev.ifname));
	for_each_plane(i, d->dev.plane_mask)
		d->dev.planes[i].port = links[i].ifindex;
	TAILQ_INSERT_TAIL(&dm.devices, d, entry);
	naming_adopt(d);
	return d;
}

/* The complaint, or "". */
static const char *reload(const char *text)
{
	write_file("etc/mp0.conf", text);
	setups_load(&dm);
	return problems_count() ? problem_text(0) : "";
}

static void test_ports(void)
{
	start();
	check_str(reload("[Device]\nPorts=rial{0..2}"), "", "a new device may wait for all ports");
	appears(1, "mp0", false);
	check(strstr(reload("[Device]\nPorts=rial{0..2}"),
		     "mp0.conf:2: Ports= would leave mp0 with 0 of the 1 ports") &&
	      strstr(problem_text(0), "rial0 is not on this host"),
	      "a running device keeps its ports through a misspelling");
	check(strstr(reload("[Device]\nPorts=rail0 rail1 small\n[Policy]\nMinPlanes=3"),
		     "2 of the 3 ports that MinPlanes= asks for; small has too small an MTU"),
	      "and keeps MinPlanes= of them");
	check_str(reload("[Device]\nPorts=rail0 rail1\n[Policy]\nMinPlanes=2"), "",
		  "it may shrink to that many");
	check_str(reload(PORTS "Ports=late\n[Policy]\nMinPlanes=4"), "",
		  "a change that takes no port is no fault");
	unlink("etc/mp0.conf");
	setups_load(&dm);
	stop();
}

static void test_names(void)
{
	struct drain drain = { .ifname = "eth0", .plane = 1 };
	struct device *first, *second, *home;

	start();
	first = appears(2, "eth0", true);
	second = appears(3, "eth0", true);
	check(!strcmp(first->name, "eth0") && !strcmp(second->name, "id:3"),
	      "two containers' devices get different names");
	check(naming_lasts(first) && !naming_lasts(second), "no drain is saved under an id");
	stop();

	start();
	check_str(appears(3, "eth0", true)->name, "id:3", "a restart hands no name on");
	first = appears(2, "eth0", true);
	first->dev.planes[1].drain = true;
	drains_put(&dm.drains, &drain);
	home = appears(4, "eth0", false);
	check(!strcmp(home->name, "eth0") && !strcmp(first->name, "id:2"),
	      "a device of this namespace takes its name back");
	check(!drains_find(&dm.drains, "eth0", 1), "but not the other's drains");
	stop();
}

static void test_restart(void)
{
	struct device *d;

	start();
	d = appears(5, "mp0", false);
	reload(PORTS "[Policy]\nMinPlanes=3\nLateUSec=7000");
	applied_save_settings(d->setup->config);
	stop();

	start();
	d = appears(5, "dev7", false);
	check(strstr(reload(PORTS "[Policy]\nMinPlains=2"), "unknown key") &&
	      device_policy(d)->min_planes == 3, "a restart with a faulty file keeps the policy");
	naming_follow(d);
	check_str(d->name, "mp0", "a renamed device keeps its file's name");
	check_str(appears(6, "mp0", false)->name, "id:6", "which no other device can take");
	publish(&dm, true);
	check(configured_policy(&d->dev)->late_us == 7000, "mpctl goes by the policy in force");
	check(!configured_absent((struct devices){ &d->dev, 1 }, NULL, (char[64]){}, 64),
	      "and takes no faulty file for a missing device");
	reload(PORTS "[Policy]\nMinPlanes=2");
	naming_follow(d);
	check(device_policy(d)->min_planes == 2, "the mended file takes over");
	stop();
}

static bool is_online(void)
{
	struct setup *setup;

	TAILQ_FOREACH(setup, &dm.setups, entry) {
		setup->online = true;
	}
	publish(&dm, true);
	return !access("online", F_OK);
}

static void test_faults(void)
{
	start();
	reload("[Device]\nMTU=jumbo");
	check(!is_online(), "a host whose file has a fault from the start is not online");
	reload("[Device]\nPorts=rail0");
	reload("[Device]\nMTU=jumbo");
	check(is_online(), "one whose earlier file is in force stays so");

	write_file("etc/a.conf", "[Device]\nPorts=rail1");
	reload("[Device]\nPorts=rail0");
	write_file("etc/a.conf", "[Device]\nPorts=rail1 rail0");
	check(strstr(reload("[Device]\nPorts=rail0"), "a.conf:2: the port rail0 is claimed twice"),
	      "the file in force keeps its port, though it is read second");
	check_str(reload("[Device]\nPorts=rail2"), "", "and hands it over in one reload");
	unlink("etc/a.conf");
	unlink("etc/mp0.conf");
	check(!symlink("/dev/null", "etc/mp0.conf"), "a file is masked");
	setups_load(&dm);
	check(TAILQ_EMPTY(&dm.setups) && !problems_count(), "which is as if it were removed");
	unlink("etc/mp0.conf");
	stop();
}

/* Any request to the kernel would crash, since there is no client. */
static void test_old_module(void)
{
	struct device *d;

	start();
	d = appears(7, "mp0", false);
	d->dev.wire_version = 1;
	reload(PORTS "NoKey=yes\nMTU=1500\nAddress=10.0.0.1/8");
	reconcile(&dm);
	check(problems_count() == 1 && strstr(problem_text(0), "another wire version") &&
	      strstr(problem_text(0), "reload the module") && d->setup->online,
	      "a device of another wire version is left alone, and reported");
	stop();
}

static void test_absent(void)
{
	static struct mpnic_dev dev = { .id = 9, .ifname = "mp0" };
	char text[128] = "";

	write_file("etc/mp0.conf", PORTS "KeyFile=/nonexistent\n[Policy]\nMixedSpeeds=yes");
	write_file("etc/store.conf", "[Device]\nName=mp1");
	check(configured_policy(&dev)->mixed_speeds, "mpctl needs neither the daemon nor the key");
	configured_absent((struct devices){ &dev, 1 }, NULL, text, sizeof(text));
	check_str(text, "mp1 is configured, but does not exist", "an absent device is named");
	write_file("etc/mp0.conf", "[Device]\nPorts=rail0 - rail2 -");
	check(configured_unused_planes(&dev) == 0xa, "planes that are left out are not absent");
	write_file("etc/store.conf", "[Device]\nNmae=mp1");
	check(configured_absent((struct devices){ &dev, 1 }, "store", text, sizeof(text)) &&
	      strstr(text, "store is configured, but its file has a fault"),
	      "and so is one that a fault keeps from being made");
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

int main(void)
{
	char dir[] = "/tmp/mpnic-setup.XXXXXX";

	if (!mkdtemp(dir) || chdir(dir) || mkdir("etc", 0755) || !freopen("/dev/null", "w", stderr))
		return EXIT_FAILURE;
	setenv("MPNIC_CONFIG_DIR", "etc", 1);
	setenv("MPNIC_RUN_DIR", dir, 1);
	unsetenv("NOTIFY_SOCKET");
	test_ports();
	test_names();
	test_restart();
	test_faults();
	test_old_module();
	test_absent();
	nftw(dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	return tap_done();
}
