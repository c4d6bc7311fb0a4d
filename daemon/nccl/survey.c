// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#include "nccl/address.h"
#include "nccl/log.h"
#include "nccl/survey.h"

/* Neither source is needed if the other serves, so a fault in one is only a warning. */
static int find_planes(struct host *host, int module_err, int file_err, struct planes *planes)
{
	if (module_err == -E2BIG)
		return log_fail(-EINVAL,
				"the mpnic devices have more than %d ports: name those of this job in MPNIC_RDMA_DEVICES",
				STRIPE_PORTS_MAX);
	if (module_err)
		log_warn("cannot ask the mpnic module for its devices: %s", strerror(-module_err));
	if (file_err == -EPROTO)
		log_warn("cannot read mpnicd's list of planes: install the same version of mpnicd and this plugin");
	return planes_find(host, planes);
}

static int choose_planes(struct host *host, const struct settings *settings, struct planes *planes)
{
	int count = 0, err = module_ports_read(&host->module);
	int file_err = host->module.count ? 0 : hints_planes(&host->published);
	struct ibv_device **devices = ibv_get_device_list(&count);
	const char **names = calloc(devices ? count + 1 : 1, sizeof(*names));

	for (int i = 0; names && devices && i < count; i++)
		names[i] = ibv_get_device_name(devices[i]);
	host->devices = names;
	host->only = planes_have_device(host, settings->devices) ? settings->devices : NULL;
	if (!names) {
		log_warn("out of memory");
		err = -ENOMEM;
	} else if (*settings->devices && !host->only) {
		err = planes_parse(host, settings->devices, planes);
	} else {
		err = find_planes(host, err, file_err, planes);
	}
	free(names);
	if (devices)
		ibv_free_device_list(devices);
	return err;
}

static int choose_address(const struct host *host, const struct settings *settings,
			  union stripe_address *address)
{
	struct ifaddrs *all;
	int err;

	if (getifaddrs(&all)) {
		err = errno;
		log_warn("cannot list the interfaces: %s", strerror(err));
		return -err;
	}
	err = address_choose(all, settings, &host->module, address);
	freeifaddrs(all);
	return err;
}

int survey_host(struct survey *survey)
{
	struct stripe_config *config = &survey->config;
	struct host host = { .sysfs = SYSFS };
	struct settings settings;
	int err;

	*config = (struct stripe_config){ .log = log_engine };
	err = settings_read(&settings, config) ?:
	      choose_planes(&host, &settings, &survey->planes) ?:
	      choose_address(&host, &settings, &config->address);
	if (err)
		return err;
	config->port_count = survey->planes.count;
	memcpy(config->ports, survey->planes.ports, sizeof(config->ports));
	groups_make(SYSFS, &survey->planes, *settings.devices && !host.only, &survey->groups);
	return 0;
}
