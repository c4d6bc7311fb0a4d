// SPDX-License-Identifier: GPL-2.0
/* A configured device's MTU: that of its file, or else what its ports allow. */
#include <string.h>
#include <sys/param.h>

#include "lib/util/json.h"
#include "mpnicd/daemon.h"

static uint32_t allowed_by(const struct mpnic_plane *plane)
{
	return MIN(MAX(plane->mtu, CONFIG_MIN_MTU + MPNIC_OVERHEAD) - MPNIC_OVERHEAD,
		   CONFIG_MAX_MTU);
}

static uint32_t allowed_by_all(const struct mpnic_dev *dev)
{
	uint32_t least = CONFIG_MAX_MTU;

	for_each_plane(i, dev->plane_mask)
		least = MIN(least, allowed_by(&dev->planes[i]));
	return least;
}

/*
 * It rises once all ports have, and falls once most have. One port's mistake
 * should cost its plane, and not set this host's MTU apart from its peers'.
 */
uint32_t mtu_of_ports(const struct mpnic_dev *dev)
{
	uint32_t by_half = 0;

	if (!dev->plane_mask)
		return dev->mtu;
	for_each_plane(i, dev->plane_mask) {
		int votes = 0;

		for_each_plane(j, dev->plane_mask)
			votes += dev->planes[j].mtu >= dev->planes[i].mtu ? 1 : -1;
		if (votes >= 0)
			by_half = MAX(by_half, allowed_by(&dev->planes[i]));
	}
	return MIN(MAX(dev->mtu, allowed_by_all(dev)), by_half);
}

/* The record has the MTU that was last the daemon's doing. Another is an operator's, and stays. */
static uint32_t wanted(const struct mpnic_dev *dev, const struct setup *setup)
{
	const struct config *config = setup->config;

	if (config->mtu)
		return setup->pending ? config->mtu : 0;
	if (config->n_ports &&
	    (dev->mtu == json_number(setup->applied, "mtu") || dev->mtu == allowed_by_all(dev)))
		return mtu_of_ports(dev);
	return 0;
}

bool mtu_apply(struct device *d, struct setup *setup)
{
	uint32_t mtu = d->dev.moved ? 0 : wanted(&d->dev, setup);
	int err;

	if (!mtu)
		return true;
	err = mtu == d->dev.mtu ? 0 : link_set_mtu(d->daemon->rtnl, d->dev.ifindex, mtu);
	if (err) {
		problem(PROBLEM_DEVICES, "%s: cannot set the MTU of %s to %u: %s",
			setup->config->mtu ? setup->config->mtu_where : setup->config->path,
			d->name, mtu, strerror(-err));
		return false;
	}
	if (mtu != d->dev.mtu && !setup->config->mtu)
		log_event(LOG_NOTICE, &(struct topic){ .kind = "device", .ifname = d->name },
			  "%s follows its ports from an MTU of %u to %u.", d->name, d->dev.mtu,
			  mtu);
	d->dev.mtu = mtu;
	json_add_number(setup->applied, "mtu", mtu);
	return true;
}
