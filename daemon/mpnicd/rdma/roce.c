// SPDX-License-Identifier: GPL-2.0
/* Follows the ports' RDMA devices as they come and go, and keeps a sentry on each. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "mpnicd/daemon.h"

/* Older kernels announce no RDMA device, and to listen to newer ones would hold ib_core. */
#define SCAN_MS		2000
/* Reading counters takes firmware commands. */
#define LOOK_MS		4000
#define RESTART_MS	2000

static __printf(4, 5) void tell(struct device *d, unsigned int plane, int priority,
				const char *fmt, ...)
{
	struct topic topic = plane_topic(d, plane, "rdma");
	char text[LOG_TEXT_MAX];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(text, sizeof(text), fmt, ap);
	va_end(ap);
	log_event(priority, &topic, "%s plane %u: RDMA device %s %s", d->name, plane,
		  d->roce.ports[plane].link.name, text);
	d->daemon->publish_due = true;
}

static void dismiss(struct roce_port *port)
{
	sentry_stop(port->sentry);
	port->sentry = NULL;
	port->news = (struct sentry_news){};
}

void roce_free(struct roce *roce)
{
	for_each_plane(i, roce->present)
		dismiss(&roce->ports[i]);
}

static void explain_error(struct device *d, unsigned int plane, int err)
{
	if (err == d->roce.said_error)
		return;
	d->roce.said_error = err;
	if (err == -ENOPKG)
		tell(d, plane, LOG_WARNING,
		     "has no libibverbs provider, so it is not probed. Install ibverbs-providers, and restart mpnicd.");
	else
		tell(d, plane, LOG_WARNING, "cannot be used, so it is not probed: %s.",
		     strerror(-err));
}

static bool same_gid(const struct rdma_gid *a, const struct rdma_gid *b)
{
	return a->index == b->index && IN6_ARE_ADDR_EQUAL(&a->addr, &b->addr);
}

static bool same_orders(const struct sentry_orders *a, const struct sentry_orders *b)
{
	return a->traffic_class == b->traffic_class && same_gid(&a->gid, &b->gid);
}

/* An open device keeps its drivers from being unloaded, so only probing opens it. */
static void post_sentry(struct device *d, unsigned int plane)
{
	const struct config_policy *policy = device_policy(d);
	struct roce_port *port = &d->roce.ports[plane];
	uint64_t now = d->daemon->now;
	struct sentry_orders orders = {
		.plane = plane,
		.gid = port->gid,
		.traffic_class = policy->traffic_class,
		.token = d->roce.token,
	};
	bool wanted = policy->rdma_probes && port->gid.index >= 0;
	int err;

	if (!wanted || port->news.broken || !same_orders(&orders, &port->orders))
		dismiss(port);
	if (!wanted || port->sentry || (port->started_ms && now - port->started_ms < RESTART_MS))
		return;
	port->orders = orders;
	err = sentry_start(&port->link, &orders, &port->sentry);
	/* A new device's node in /dev may take a moment, so the first failure is not news. */
	if (err && port->started_ms)
		explain_error(d, plane, err);
	port->started_ms = now;
}

static void look_at(struct device *d, unsigned int plane, const struct rdma_link *link)
{
	const struct mpnic_plane *now = &d->dev.planes[plane];
	struct roce_port *port = &d->roce.ports[plane];
	bool changed = link->state != port->link.state;
	struct daemon *dm = d->daemon;
	struct rdma_gid gid = port->gid;

	port->link = *link;
	if (changed)
		tell(d, plane, LOG_INFO, "is %s.", rdma_state_name(link->state));
	if (link->state == RDMA_STATE_ACTIVE || now->state == MPNIC_STATE_DOWN ||
	    now->no_carrier)
		port->inactive_ms = 0;
	else
		port->inactive_ms = port->inactive_ms ?: dm->now;
	/* No event tells of a new MTU. */
	if (port->port_mtu != now->mtu)
		dismiss(port);
	port->port_mtu = now->mtu;
	if (!port->looked_ms || dm->now - port->looked_ms + ROUND_MS >= LOOK_MS) {
		rdma_gid_find(RDMA_SYSFS, link, now->port_name, &port->gid);
		rdma_counters_read(RDMA_SYSFS, link, &port->counters);
		changed |= port->looked_ms && !same_gid(&gid, &port->gid);
		port->looked_ms = dm->now;
	}
	/* A sentry counts them as they happen. */
	port->events += changed && !port->sentry;
	post_sentry(d, plane);
}

static void follow(struct device *d, unsigned int plane, const struct rdma_link *link)
{
	struct roce_port *port = &d->roce.ports[plane];

	if ((d->roce.present & BIT(plane)) &&
	    (!link || link->index != port->link.index || link->port != port->link.port)) {
		tell(d, plane, d->dev.plane_mask & BIT(plane) ? LOG_WARNING : LOG_INFO, "is gone.");
		dismiss(port);
		*port = (struct roce_port){};
		d->roce.present &= ~BIT(plane);
	}
	if (!link)
		return;
	if (!(d->roce.present & BIT(plane))) {
		d->roce.present |= BIT(plane);
		port->link = *link;
		tell(d, plane, LOG_NOTICE, "is watched.");
	}
	look_at(d, plane, link);
}

static void scan_device(struct device *d, const struct rdma_links *links)
{
	struct roce *roce = &d->roce;

	roce->token = roce->token ?: random();
	for_each_plane(i, d->dev.plane_mask | roce->present)
		follow(d, i, d->dev.plane_mask & BIT(i) ?
		       rdma_link_of(links, d->dev.planes[i].port) : NULL);
	if (!roce->present && !roce->said_none)
		log_event(LOG_NOTICE, &(struct topic){ .kind = "rdma", .ifname = d->name },
			  "%s: no port has a RoCE device, so there is no RDMA to watch.", d->name);
	roce->said_none = true;
	hints_follow(d, links);
	softroce_apply(d, links);
}

void roce_scan(struct daemon *dm)
{
	static struct rdma_links links;
	struct device *d;

	if (!dm->roce_stale && dm->now - dm->roce_ms + ROUND_MS / 2 < SCAN_MS)
		return;
	dm->roce_stale = false;
	dm->roce_ms = dm->now;
	if (!TAILQ_EMPTY(&dm->devices) && rdma_links_read(dm->client, &links)) {
		problem(PROBLEM_RDMA, "cannot list the RDMA devices: %s", mpnic_error(dm->client));
	} else {
		TAILQ_FOREACH(d, &dm->devices, entry) {
			scan_device(d, &links);
		}
	}
	problems_settle(PROBLEM_RDMA);
}
