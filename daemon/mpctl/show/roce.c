// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/health/published.h"
#include "lib/netlink/ethtool.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/show/roce.h"

#define HEADINGS		">PLANE DEVICE STATE >GID >MTU >RETRANS >SEQERR >CNP >PAUSE PROBES"
#define ONLY_IN_FIRST_NETNS	"/proc/sys/net/core/netdev_max_backlog"

const struct rdma_links *roce_links(void)
{
	static struct rdma_links links;
	static bool known;

	if (!known && rdma_links_read(client(), &links))
		warning("cannot list the RDMA devices: %s", mpnic_error(client()));
	known = true;
	return &links;
}

bool roce_device_here(const struct mpnic_dev *dev)
{
	return !dev->moved || if_nametoindex(dev->ifname) == dev->ifindex;
}

void roce_view(const struct mpnic_dev *dev, struct roce_view *view)
{
	const struct rdma_links *links = roce_links();
	const struct rdma_link *link = rdma_link_of(links, dev->ifindex);
	static struct mpnic_published published;
	bool daemon;

	memset(view, 0, sizeof(*view));
	if (link && roce_device_here(dev))
		str_copy(view->soft, link->name, sizeof(view->soft));
	if (!links->count || !device_ports_here(dev))
		return;
	daemon = !mpnic_published_read(dev, &published);
	for_each_plane(i, dev->plane_mask) {
		struct roce_plane *p = &view->planes[i];

		link = rdma_link_of(links, dev->planes[i].port);
		if (!link)
			continue;
		view->plane_mask |= BIT(i);
		p->link = *link;
		rdma_gid_find(RDMA_SYSFS, link, dev->planes[i].port_name, &p->gid);
		if (daemon)
			p->report = published.rdma[i];
		p->mtu = p->report.mtu ?: rdma_mtu_within(dev->planes[i].mtu);
	}
}

static void count_cell(struct table *t, uint32_t present, uint32_t wanted, const uint64_t *values)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; wanted >> i; i++)
		sum += present & wanted & BIT(i) ? values[i] : 0;
	if (present & wanted)
		table_cell(t, COLOUR_NONE, "%" PRIu64, sum);
	else
		table_cell(t, COLOUR_NONE, "-");
}

static void counter_cells(struct table *t, const struct rdma_link *link)
{
	struct port_counters port;
	struct rdma_counters c;

	rdma_counters_read(RDMA_SYSFS, link, &c);
	ethtool_read(client(), link->ifindex, &port);
	count_cell(t, c.present, BIT(RDMA_RETRANSMITS), c.values);
	count_cell(t, c.present, BIT(RDMA_SEQUENCE_ERRORS), c.values);
	count_cell(t, c.present, BIT(RDMA_TX_CNPS) | BIT(RDMA_RX_CNPS), c.values);
	count_cell(t, port.present, BIT(PORT_TX_PAUSE) | BIT(PORT_RX_PAUSE), port.values);
}

static void probes_cell(struct table *t, const struct rdma_report *r)
{
	if (r->failing)
		table_cell(t, r->probing == RDMA_PROBING_FAILING ? COLOUR_BAD : COLOUR_WARN,
			   "%u of %u fail", r->failing, r->tested);
	else
		table_cell(t, COLOUR_NONE, "%s", r->probing ? rdma_probing_name(r->probing) : "-");
}

void roce_text(const struct mpnic_dev *dev, const struct roce_view *view, bool addresses)
{
	struct table t;

	if (view->soft[0])
		say("Soft-RoCE device %s is sprayed over all planes.", view->soft);
	if (!view->plane_mask)
		return;
	say("RDMA on the ports, watched and not sprayed:");
	table_start(&t, addresses ? HEADINGS " ADDRESS" : HEADINGS);
	for_each_plane(i, view->plane_mask) {
		const struct roce_plane *p = &view->planes[i];
		char gid[INET6_ADDRSTRLEN];

		table_cell(&t, COLOUR_NONE, "%u", i);
		table_cell(&t, COLOUR_NONE, "%s:%u", p->link.name, p->link.port);
		table_cell(&t, p->link.state == RDMA_STATE_ACTIVE ? COLOUR_GOOD : COLOUR_BAD, "%s",
			   rdma_state_name(p->link.state));
		if (p->gid.index < 0)
			table_cell(&t, COLOUR_BAD, "none");
		else
			table_cell(&t, COLOUR_NONE, "%d", p->gid.index);
		table_cell(&t, COLOUR_NONE, "%u", p->mtu);
		counter_cells(&t, &p->link);
		probes_cell(&t, &p->report);
		if (addresses)
			table_cell(&t, COLOUR_NONE, "%s",
				   p->gid.index < 0 ? "-" : rdma_gid_format(&p->gid, gid));
	}
	table_end(&t);
	for_each_plane(i, dev->plane_mask & ~view->plane_mask)
		say("Plane %u (%s) has no RDMA device.", i, dev->planes[i].port_name);
}

static void counters_json(struct json_object *obj, const struct rdma_link *link)
{
	struct port_counters port;
	struct rdma_counters c;

	rdma_counters_read(RDMA_SYSFS, link, &c);
	ethtool_read(client(), link->ifindex, &port);
	for (enum rdma_counter i = 0; i < RDMA_COUNTERS; i++)
		json_add_number_if(obj, rdma_counter_name(i), c.present & BIT(i), c.values[i]);
	json_add_number_if(obj, "tx_pause", port.present & BIT(PORT_TX_PAUSE),
			   port.values[PORT_TX_PAUSE]);
	json_add_number_if(obj, "rx_pause", port.present & BIT(PORT_RX_PAUSE),
			   port.values[PORT_RX_PAUSE]);
}

void roce_json(struct json_object *obj, const struct roce_view *view, const struct mpnic_plane *p)
{
	const struct roce_plane *r = &view->planes[p->index];
	char gid[INET6_ADDRSTRLEN];

	if (!(view->plane_mask & BIT(p->index))) {
		json_add_null(obj, "rdma");
		return;
	}
	obj = json_add_object(obj, "rdma");
	json_add_text(obj, "device", r->link.name);
	json_add_number(obj, "port", r->link.port);
	json_add_text(obj, "state", rdma_state_name(r->link.state));
	json_add_number_if(obj, "gid_index", r->gid.index >= 0, r->gid.index);
	json_add_text(obj, "gid", r->gid.index >= 0 ? rdma_gid_format(&r->gid, gid) : NULL);
	json_add_number(obj, "mtu", r->mtu);
	counters_json(json_add_object(obj, "counters"), &r->link);
	json_object_object_add(obj, "probes", rdma_report_to_json(&r->report));
}

static bool belongs_to(const struct rdma_link *link, const struct mpnic_dev *dev)
{
	for_each_plane(i, device_ports_here(dev) ? dev->plane_mask : 0)
		if (link->ifindex == dev->planes[i].port)
			return true;
	return link->ifindex == dev->ifindex && roce_device_here(dev);
}

void roce_add_others(struct json_object *obj)
{
	struct json_object *list = json_add_array(obj, "other_rdma");
	const struct rdma_links *links = roce_links();
	struct devices all = {};

	if (links->count)
		mpnic_dev_list(client(), &all.dev, &all.count);
	for (const struct rdma_link *l = links->link; l < links->link + links->count; l++) {
		/* One that cannot be queried may well work. */
		bool other = !l->state || l->state == RDMA_STATE_ACTIVE;
		char name[RDMA_NAME_MAX + 12];

		for (size_t d = 0; other && l->ifindex && d < all.count; d++)
			other = !belongs_to(l, &all.dev[d]);
		snprintf(name, sizeof(name), "%s:%u", l->name, l->port);
		if (other)
			json_add_text(list, NULL, name);
	}
	free(all.dev);
}

void roce_examine(const struct mpnic_dev *dev, const char *soft, struct findings *findings)
{
	const struct rdma_link *hardware;

	if (!soft[0])
		return;
	hardware = rdma_hardware(client(), roce_links());
	if (hardware)
		finding_fix(finding_add(findings, "rdma", SEVERITY_WARNING, dev, NULL,
					RDMA_BOTH_WARNING, soft, hardware->name),
			    "give jobs the lists of 'mpctl env', or run: mpctl rdma del %s",
			    dev->ifname);
	if (access(ONLY_IN_FIRST_NETNS, F_OK))
		finding_fix(finding_add(findings, "rdma", SEVERITY_WARNING, dev, NULL,
					"Soft-RoCE may not work in this network namespace"),
			    "up to Linux 6.12 at least, keep %s in the first one", dev->ifname);
}

void roce_must_be_unused(const struct rdma_link *link)
{
	struct rdma_users users;
	char names[512];

	or_die(rdma_users(client(), link, RDMA_USE_OPEN, &users), "cannot tell who uses %s",
	       link->name);
	if (!users.count)
		rdma_users(client(), link, RDMA_USE_CONNECTED, &users);
	if (users.count)
		die(EXIT_FAILED, "the RDMA device %s is in use by %s", link->name,
		    rdma_users_format(&users, names, sizeof(names)));
}
