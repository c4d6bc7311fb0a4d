// SPDX-License-Identifier: GPL-2.0
/* Keeps the planes' routers out of the accelerated networks, as routes come and go. */
#include "lib/config/networks.h"
#include "lib/netlink/names.h"
#include "mpnicd/daemon.h"

/* A host may have thousands of routes, so they are not watched. */
#define ROUTERS_MS	10000

static bool has_router(const struct mpnic_acceleration *plan, const struct mpnic_addr *router)
{
	for (unsigned int i = 0; i < plan->n_routers; i++)
		if (mpnic_addr_equal(&plan->routers[i], router))
			return true;
	return false;
}

static void log_new_routers(const struct device *d, const struct mpnic_acceleration *plan)
{
	char router[MPNIC_ADDR_STRLEN], network[PREFIX_STRLEN];

	for (const struct mpnic_addr *r = plan->routers; r < plan->routers + plan->n_routers; r++) {
		if (has_router(&d->acceleration, r))
			continue;
		log_event(LOG_NOTICE, &(struct topic){ .kind = "config", .ifname = d->name },
			  "%s: %s is a router of the planes, so it is left out of Accelerate=%s.",
			  d->name, mpnic_addr_format(r, router),
			  prefix_format(networks_find(plan->networks, plan->n_networks, r),
					network));
	}
}

void routers_round(struct device *d)
{
	struct daemon *dm = d->daemon;
	struct mpnic_acceleration plan;
	const struct mpnic_dev_change change = { .acceleration = &plan };
	static struct mpnic_dev dev;

	if (!d->dev.n_networks)
		d->acceleration.n_routers = 0;
	if (!d->dev.n_networks ||
	    (d->routers_ms >= dm->reconciled_ms && dm->now - d->routers_ms < ROUTERS_MS))
		return;
	d->routers_ms = dm->now;
	/* What mpctl has set since the last look must not be undone. */
	if (mpnic_dev_get(dm->client, d->dev.id, &dev) ||
	    networks_plan(dm->rtnl, &dev, dev.networks, dev.n_networks, &plan) ||
	    !memcmp(&plan, &d->acceleration, sizeof(plan)) ||
	    mpnic_dev_set(dm->client, dev.id, &change))
		return;
	log_new_routers(d, &plan);
	d->acceleration = plan;
}
