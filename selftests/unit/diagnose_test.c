// SPDX-License-Identifier: GPL-2.0
/* What mpctl concludes from a device's own ports and its file, with no daemon and no peer. */
#include <stdlib.h>
#include <unistd.h>

#include "mpctl/diagnose/diagnose.h"
#include "mpctl/show/status.h"
#include "tap.h"

static struct mpnic_dev dev = { .ifname = "mp0", .plane_mask = 0x7 };

static enum mpnic_symptom symptom(unsigned int plane)
{
	static struct diagnosis d;

	diagnose(&dev, NULL, &d);
	return d.status.planes[plane].verdict.symptom;
}

int main(void)
{
	char dir[] = "/tmp/mpnic-etc.XXXXXX", text[128];
	static struct mpnic_status status;
	FILE *f;

	if (!mkdtemp(dir) || chdir(dir))
		return EXIT_FAILURE;
	setenv("MPNIC_CONFIG_DIR", dir, 1);
	setenv("MPNIC_RUN_DIR", dir, 1);
	for_each_plane(i, dev.plane_mask)
		dev.planes[i] = (struct mpnic_plane){ .state = MPNIC_STATE_UP, .speed = 400000 };
	status_from_dev(&status, &dev, BIT(3));
	status_summary(&status, text, sizeof(text));
	check_str(text, "3 of 4 planes up, 1200 of 1600 Gbit/s", "a missing port is lost capacity");

	dev.planes[1].speed = 100000;
	check(symptom(1) == MPNIC_SYMPTOM_SLOW, "a slower port is a fault");
	f = fopen("mp0.conf", "w");
	if (!f || fputs("[Policy]\nMixedSpeeds=yes\n", f) < 0 || fclose(f))
		return EXIT_FAILURE;
	check(!symptom(1), "unless the file has MixedSpeeds=yes");
	unlink("mp0.conf");
	rmdir(dir);
	return tap_done();
}
