// SPDX-License-Identifier: GPL-2.0
/* SoftRoCE=: an RDMA device on the mpnic device itself. */
#include <errno.h>

#include "mpnicd/daemon.h"

/* Each try loads the RDMA core, which would upset a restart of OFED, so that waits for a reload. */
static void add(struct device *d)
{
	struct mpnic_client *client = d->daemon->client;
	char name[RDMA_NAME_MAX];
	int err = -EOPNOTSUPP;

	snprintf(name, sizeof(name), "rxe_%s", d->name);
	if (d->roce.dummy_ms != d->daemon->loaded_ms)
		err = rdma_soft_add(client, name, d->dev.ifname);
	if (err == -EOPNOTSUPP) {
		d->roce.dummy_ms = d->daemon->loaded_ms;
		problem(PROBLEM_RDMA, "%s: " RDMA_DUMMY_SETTING, d->setup->config->soft_roce_where);
		return;
	}
	if (err) {
		problem(PROBLEM_RDMA, "%s: cannot add the RDMA device %s: %s", d->name, name,
			mpnic_error(client));
		return;
	}
	log_event(LOG_NOTICE, &(struct topic){ .kind = "rdma", .ifname = d->name },
		  "%s: added the Soft-RoCE device %s.", d->name, name);
	d->daemon->roce_stale = true;
}

static void withdraw(struct device *d, const struct rdma_link *link)
{
	struct mpnic_client *client = d->daemon->client;
	struct rdma_users users;
	int err = rdma_users(client, link, RDMA_USE_OPEN, &users);

	if (!err && users.count)
		problem(PROBLEM_RDMA, "%s: the RDMA device %s stays until no program uses it",
			d->name, link->name);
	else if (err || rdma_soft_del(client, link))
		problem(PROBLEM_RDMA, "%s: cannot remove the RDMA device %s: %s", d->name,
			link->name, mpnic_error(client));
	else
		log_event(LOG_NOTICE, &(struct topic){ .kind = "rdma", .ifname = d->name },
			  "%s: removed the Soft-RoCE device %s.", d->name, link->name);
}

static void warn_of_hardware(struct device *d, const struct rdma_links *links,
			     const struct rdma_link *soft)
{
	const struct rdma_link *hardware = rdma_hardware(d->daemon->client, links);

	if (!hardware)
		return;
	d->roce.said_both = true;
	log_event(LOG_WARNING, &(struct topic){ .kind = "rdma", .ifname = d->name },
		  "%s: " RDMA_BOTH_WARNING ". 'mpctl env' prints lists without it.", d->name,
		  soft->name, hardware->name);
}

/* A device that was made by other means stays, unless the key was set and then unset. */
void softroce_apply(struct device *d, const struct rdma_links *links)
{
	const struct rdma_link *link = rdma_link_of(links, d->dev.ifindex);
	bool wanted = d->setup && d->setup->config->soft_roce;

	/* Its ifindex then belongs to another namespace. */
	if (d->dev.moved)
		return;
	if (wanted && !link)
		add(d);
	else if (!wanted && link && d->roce.soft_wanted && d->setup)
		withdraw(d, link);
	else if (link && links->count > 1 && !d->roce.said_both)
		warn_of_hardware(d, links, link);
	d->roce.soft_wanted = wanted || (link && d->roce.soft_wanted);
}
