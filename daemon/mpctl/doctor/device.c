// SPDX-License-Identifier: GPL-2.0
/* The device's own state: whether it is up, and has an address and a key. */
#include "mpctl/cli/configured.h"
#include "mpctl/cli/discover.h"
#include "mpctl/doctor/doctor.h"

/* On a device that has a file, a reload may undo "mpctl set". */
void finding_fix_key(struct finding *f, const struct mpnic_dev *dev)
{
	const struct config *config = configured(dev);
	const char *file = config ? config_key_file(config) : mpnic_default_key_file();

	finding_fix(f, "give every host the same %s ('mpctl key new' makes one), ", file);
	if (config && config->keys.open)
		str_append(f->fix, sizeof(f->fix), "remove NoKey= from %s, ", config->path);
	if (config && (config->n_ports || config->key_file[0] || config->keys.open))
		str_append(f->fix, sizeof(f->fix), "then run: systemctl reload mpnicd");
	else
		str_append(f->fix, sizeof(f->fix), "then run: mpctl set %s --key-file %s",
			   dev->ifname, file);
}

void device_examine(const struct exam *e)
{
	const struct mpnic_dev *dev = e->dev;

	if (!dev->running)
		finding_fix(finding_add(e->findings, "device", SEVERITY_ERROR, dev, NULL,
					"the device is down"),
			    "ip link set %s up", dev->ifname);
	if (!dev->moved && !dev->n_networks && !device_has_address(dev))
		finding_fix(finding_add(e->findings, "device", SEVERITY_NOTE, dev, NULL,
					"the device has no address"),
			    "ip addr add ADDRESS/LENGTH dev %s", dev->ifname);
	if (mpnic_dev_lacks_key(dev))
		finding_fix_key(finding_add(e->findings, "no-key", SEVERITY_ERROR, dev, NULL,
					    "the device has no key, so it admits no peer"), dev);
	if (!dev->open)
		return;
	finding_fix_key(finding_add(e->findings, "empty-key", SEVERITY_NOTE, dev, NULL,
				    "the device is open to anyone who can send UDP on a plane"),
			dev);
}
