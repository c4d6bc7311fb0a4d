// SPDX-License-Identifier: GPL-2.0
/* A card whose PCIe link trained below its best negotiates its full speed, and cannot reach it. */
#include <stdlib.h>

#include "mpctl/cli/host.h"
#include "mpctl/doctor/doctor.h"

struct pcie_link {
	long lanes;
	double rate;	/* GT/s */
};

static struct pcie_link read_link(const char *dir, const char *which)
{
	struct pcie_link link = { .lanes = host_number("%s/%s_link_width", dir, which) };
	char path[256], *text;

	snprintf(path, sizeof(path), "%s/%s_link_speed", dir, which);
	text = host_read_file(path, 65536, &(size_t){ 0 });
	link.rate = text ? strtod(text, NULL) : 0;
	free(text);
	return link;
}

/* In Mbit/s. Up to 5 GT/s the line code is 8b/10b, and then 128b/130b. */
static double capacity(struct pcie_link link)
{
	return 1000.0 * link.lanes * link.rate * (link.rate <= 5 ? 8.0 / 10 : 128.0 / 130);
}

void pcie_examine(const struct mpnic_dev *dev, const struct mpnic_plane *plane, const char *dir,
		  struct findings *all)
{
	struct pcie_link now = read_link(dir, "current"), best = read_link(dir, "max");

	/* A virtual function has no link of its own. */
	if (now.lanes <= 0 || now.rate <= 0 || capacity(now) >= capacity(best) ||
	    capacity(now) >= plane->speed)
		return;
	finding_fix(finding_add(all, "pcie", SEVERITY_WARNING, dev, plane,
				"the PCIe link of port %s runs at x%ld and %g GT/s, of the card's x%ld and %g GT/s, so it carries at most %.0f of the port's %.0f Gbit/s",
				plane->port_name, now.lanes, now.rate, best.lanes, best.rate,
				capacity(now) / 1000, plane->speed / 1000.0),
		    "reseat the card, or move it to a slot of x%ld and %g GT/s; check the slot's settings in the firmware",
		    best.lanes, best.rate);
}
