// SPDX-License-Identifier: GPL-2.0
/* The accelerated networks: whether this host has an address in each, and what is left out. */
#include "lib/config/config.h"
#include "lib/config/networks.h"
#include "lib/netlink/names.h"
#include "mpctl/diagnose/way.h"
#include "mpctl/doctor/doctor.h"

static const struct link *holder_in(const struct prefix *network)
{
	const struct links *links = host_links();

	for (size_t i = 0; i < links->n_addresses; i++) {
		const struct link *link = links_find(links, links->addresses[i].ifindex);

		if (prefix_has(network, &links->addresses[i].prefix.addr) && link && link->mac[0] &&
		    (link->flags & (IFF_UP | IFF_NOARP | IFF_LOOPBACK)) == IFF_UP &&
		    strcmp(link->kind, MPNIC_FAMILY_NAME))
			return link;
	}
	return NULL;
}

void networks_examine(const struct exam *e)
{
	const struct mpnic_dev *dev = e->dev;
	struct mpnic_acceleration plan;
	char text[PREFIX_STRLEN], sysctl[WAY_SYSCTL_MAX];
	struct finding *f;
	int err;

	if (!dev->n_networks || !device_ports_here(dev))
		return;
	for (const struct prefix *n = dev->networks; n < dev->networks + dev->n_networks; n++) {
		const struct link *link = dev->moved ? NULL : holder_in(n);

		if (link && way_is_barred(&n->addr, link->name, sysctl)) {
			f = finding_add(e->findings, "accelerate", SEVERITY_WARNING, dev, NULL,
					"nothing of %s is accelerated, because %s is 255",
					prefix_format(n, text), sysctl);
			finding_fix(f, "sysctl -w %s=64", sysctl);
		}
		if (link)
			continue;
		f = finding_add(e->findings, "accelerate", SEVERITY_WARNING, dev, NULL,
				"nothing of %s is accelerated, because %s", prefix_format(n, text),
				dev->moved ? "the device is in a container" :
				"no port, bond or VLAN that is up has an address in it");
		finding_fix(f, "set Accelerate= to the network that this host's address is in");
	}
	err = networks_plan(host_rtnl(), dev, dev->networks, dev->n_networks, &plan);
	if (err)
		finding_fix(finding_add(e->findings, "accelerate", SEVERITY_WARNING, dev, NULL,
					"%s", networks_plan_error(err)),
			    "narrow Accelerate= to the hosts' addresses");
	if (err || !plan.n_routers)
		return;
	f = finding_add(e->findings, "accelerate", SEVERITY_NOTE, dev, NULL,
			"routers of the planes are left out of Accelerate=:");
	for (unsigned int i = 0; i < plan.n_routers; i++)
		str_append(f->message, sizeof(f->message), " %s",
			   mpnic_addr_format(&plan.routers[i], text));
	finding_fix(f, "none is needed; traffic to them goes the old way");
}
