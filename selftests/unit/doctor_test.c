// SPDX-License-Identifier: GPL-2.0
/* What the lab has no hardware for, from canned input: optics, PCIe links and LLDP frames. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/util/files.h"
#include "mpctl/diagnose/optics.h"
#include "mpctl/doctor/drops.h"
#include "mpnicd/health/lldp.h"
#include "tap.h"

static const char *dir;

static void put_file(const char *name, const char *text)
{
	file_replace(dir, name, text, strlen(text), false);
}

static void check_light(const char *printed, const char *rx, const char *tx, const char *name)
{
	char *text = strdup(printed), got[512], want[512];
	struct optics o;

	optics_parse(text, &o);
	light_describe(&o.rx, got, sizeof(got));
	light_describe(&o.tx, want, sizeof(want));
	str_append(got, sizeof(got), " / %s", want);
	snprintf(want, sizeof(want), "%s / %s", rx, tx);
	check_str(got, want, name);
	free(text);
}

/* The labels are those of ethtool's sfpdiag.c, qsfp.c and sff-common.c. */
static void test_optics(void)
{
	char copper[] = "\tIdentifier    : 0x11 (QSFP28)\n\tModule voltage : 3.3 V\nno colon\n";
	struct optics o;

	check_light("\tLaser output power                    : 0.5012 mW / -3.00 dBm\n"
		    "\tReceiver signal average optical power : 0.0100 mW / -20.00 dBm\n"
		    "\tLaser output power low alarm          : Off\n"
		    "\tLaser rx power high alarm threshold   : 1.9953 mW / 3.00 dBm\n"
		    "\tLaser rx power low alarm threshold    : 0.0398 mW / -14.00 dBm\n"
		    "\tLaser rx power low warning threshold  : 0.1000 mW / -10.00 dBm\n",
		    "-20.0 (low) dBm; the module's limits are -14.0 and 3.0", "-3.0 dBm",
		    "an SFP with too little light");
	check_light("\tLaser tx bias current (Channel 1)         : 6.750 mA\n"
		    "\tTransmit avg optical power (Channel 1)    : 1.0000 mW / 0.00 dBm\n"
		    "\tTransmit avg optical power (Channel 2)    : 3.9811 mW / 6.00 dBm\n"
		    "\tRcvr signal avg optical power(Channel 1)  : 0.7943 mW / -1.00 dBm\n"
		    "\tRcvr signal avg optical power (Channel 2) : 0.0000 mW / -inf dBm\n"
		    "\tLaser output power high alarm threshold   : 3.1623 mW / 5.00 dBm\n"
		    "\tLaser output power low alarm threshold    : 0.1000 mW / -10.00 dBm",
		    "-1.0, -40.0 (dark) dBm",
		    "0.0, 6.0 (high) dBm; the module's limits are -10.0 and 5.0",
		    "a module of several lanes, one dark");
	check(!optics_parse(copper, &o) && !optics_parse(NULL, &o), "copper has no light");
}

static const char *pcie(const char *width, const char *speed, uint32_t port_speed)
{
	struct mpnic_plane plane = { .port_name = "p0", .speed = port_speed };
	static char message[sizeof(((struct finding *)0)->message)];
	struct findings all = {};

	put_file("max_link_width", "16\n");
	put_file("max_link_speed", "32.0 GT/s PCIe\n");
	put_file("current_link_width", width);
	put_file("current_link_speed", speed);
	pcie_examine(NULL, &plane, dir, &all);
	str_copy(message, all.count ? all.list->message : "", sizeof(message));
	free(all.list);
	return message;
}

static void test_pcie(void)
{
	check(strstr(pcie("8\n", "32.0 GT/s PCIe\n", 400000), "x8 and 32 GT/s, of the card's x16"),
	      "a link of half the width");
	check(strstr(pcie("16\n", "16.0 GT/s PCIe\n", 400000),
		     "at most 252 of the port's 400 Gbit/s"),
	      "one of an older generation");
	check_str(pcie("8\n", "32.0 GT/s PCIe\n", 200000), "", "one that is narrow, and enough");
	check_str(pcie("16\n", "32.0 GT/s PCIe\n", 800000), "", "one that is the card's best");
	check_str(pcie("0\n", "Unknown\n", 400000), "", "a virtual function");
}

#define PARSE(frame, end)	lldp_parse((const uint8_t *)(frame), sizeof(frame) - 1, end)
#define CHASSIS			"\x02\x07\x04\x0c\x42\xa1\x00\x00\x01"
#define ALIVE			"\x06\x02\x00\x78"

static void test_frames(void)
{
	struct far_end end = {};

	check(PARSE(CHASSIS "\x04\x05\x05swp1" ALIVE "\x0a\x05l\x1b[2J\x0e\x04\x00\x14\x00\x14",
		    &end) &&
	      end.is_bridge && !strcmp(end.switch_port, "swp1"), "a switch names its port");
	check_str(end.name, "l\\x1b[2J", "its name stays text");
	check(PARSE(CHASSIS "\x04\x07\x03\x0c\x42\xa1\x00\x00\x02" ALIVE "\x08\x04port\x00\x00",
		    &end) &&
	      !end.is_bridge && !strcmp(end.switch_port, "port"), "a description beats a MAC");
	check_str(end.name, "0c:42:a1:00:00:01", "without a name, the chassis id serves");
	check(!PARSE(CHASSIS "\x04\x05\x05swp1\x06\x02\x00\x00", &end),
	      "a farewell changes nothing");
	check(!PARSE(CHASSIS "\x04\x05\x05swp1" ALIVE "\x0b\xffleaf", &end),
	      "a cut frame is refused");
}

static void test_memory(void)
{
	struct far_end leaf = { "p0", "leaf1", "swp1", true, 1000 };
	struct far_end host = { "p0", "gpu2", "eth0", false, 1030 };
	static struct switches mine, kept;

	put_file(SWITCHES_FILE, "{ damaged");
	switches_note(&mine, &leaf);
	check(!switches_note(&mine, &host), "a host's frame does not displace a switch");
	switches_save(&mine, 1030);
	switches_load(&kept);
	check(kept.count == 1 && !strcmp(kept.all->name, "leaf1") && kept.all->seen == 1000,
	      "the switch is kept, in place of a damaged file");
	host.seen = 2000;
	check(switches_note(&kept, &host), "unless the switch has long been silent");
	switches_save(&kept, 2000);
	switches_save(&mine, 2000);
	switches_load(&kept);
	check_str(kept.all->name, "gpu2", "older news does not overwrite later");
	for (unsigned int i = 1; i <= SWITCHES_MAX; i++) {
		snprintf(leaf.port, sizeof(leaf.port), "p%u", i);
		leaf.seen = 3000;
		switches_note(&kept, &leaf);
	}
	check(kept.count == SWITCHES_MAX && !switches_find(&kept, "p0"), "the oldest makes room");
}

static void test_innocent(void)
{
	static const struct {
		const char *name;
		struct trial trial;
	} cases[] = {
		{ "a cable that corrupts",
		  { .tapped = true, .arrived_here = true, .arrived = 20, .spoilt = 19 } },
		{ "a peer with another key",
		  { .tapped = true, .arrived_here = true, .arrived = 20, .taken = 20 } },
		{ "a router that is off",
		  { .tapped = true, .unresolved = true, .questions_out = 1 } },
		{ "a tap that overflowed",
		  { .tapped = true, .unresolved = true, .overflowed = true } },
		{ "other traffic that is dropped", { .tapped = true, .vanished = 500 } },
		{ "the same, without a tap, while mpnic's passes",
		  { .vanished = 500, .taken = 1 } },
		{ "a lost route", { .send_error = ENETUNREACH } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(!drop_judge(&cases[i].trial, false).certainty &&
		      !drop_judge(&cases[i].trial, true).certainty, "no firewall: %s",
		      cases[i].name);
}

int main(void)
{
	static const char *const files[] = {
		"max_link_width", "max_link_speed", "current_link_width", "current_link_speed",
		SWITCHES_FILE,
	};
	char path[PATH_MAX], pattern[] = "/tmp/mpnic-doctor-XXXXXX";

	dir = mkdtemp(pattern);
	if (!dir)
		return EXIT_FAILURE;
	setenv("MPNIC_STATE_DIR", dir, 1);
	test_optics();
	test_pcie();
	test_frames();
	test_memory();
	test_innocent();
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlink(path_join(path, dir, files[i]));
	rmdir(dir);
	return tap_done();
}
