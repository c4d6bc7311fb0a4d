// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <strings.h>

#include "lib/util/nearest.h"
#include "lib/util/text.h"
#include "mpctl/cabling/compare.h"
#include "mpctl/cabling/csv.h"
#include "mpctl/cabling/lldp.h"
#include "mpctl/cabling/portname.h"
#include "mpctl/cli/host.h"

/* An exported plan holds what the switch said, escaped and tidied. */
static const char *as_planned(char buf[CSV_CELL_MAX], const char *heard)
{
	return text_tidy(text_escape(buf, CSV_CELL_MAX, heard));
}

/* What the row leaves out matches anything. */
static bool is_socket(const struct lldp_neighbour *n, const struct plan_row *row)
{
	char buf[CSV_CELL_MAX];

	return (!row->switch_name[0] || same_host(row->switch_name, as_planned(buf, n->name)) ||
		!strcasecmp(row->switch_name, as_planned(buf, n->chassis))) &&
	       (!row->switch_port[0] ||
		!portname_compare(row->switch_port, as_planned(buf, n->port_id)) ||
		!portname_compare(row->switch_port, as_planned(buf, n->port_descr)));
}

static void compare_switch(const struct comparison *c, const struct mpnic_dev *dev,
			   const struct mpnic_plane *p, const struct plan_row *row)
{
	struct lldp_neighbour n;
	struct finding *f;

	if (!lldp_find(c->lldp, p->port_name, &n)) {
		f = finding_add(c->findings, "lldp", SEVERITY_WARNING, dev, p,
				"port %s has no LLDP neighbour, so its switch is not known",
				p->port_name);
		finding_fix(f, "enable LLDP on %s %s, and in lldpd for %s", row->switch_name,
			    row->switch_port, p->port_name);
		return;
	}
	if (is_socket(&n, row))
		return;
	f = finding_add(c->findings, "plan-switch", SEVERITY_ERROR, dev, p,
			"port %s is plugged into %s %s, and line %u of the plan says %s %s",
			p->port_name, lldp_switch(&n), lldp_switch_port(&n), row->line,
			row->switch_name, row->switch_port);
	finding_fix(f, "move the cable of %s to %s %s", p->port_name, row->switch_name,
		    row->switch_port);
	for (const struct plan_row *r = c->plan->rows; r < c->plan->rows + c->plan->count; r++) {
		if (r->switch_name[0] && r->switch_port[0] && is_socket(&n, r)) {
			str_append(f->message, sizeof(f->message),
				   "; that socket is meant for port %s of %s", r->port, r->host);
			break;
		}
	}
}

static bool port_is_called(const struct mpnic_plane *p, const struct links *links, const char *name)
{
	const struct link *link = links ? links_find(links, p->port) : NULL;

	for (size_t i = 0; link && i < link->n_altnames; i++) {
		if (!strcasecmp(link->altnames[i], name))
			return true;
	}
	return !strcasecmp(p->port_name, name);
}

/* The plane that the row is about, or NULL if the device has none. */
static const struct mpnic_plane *
compare_port(const struct comparison *c, const struct mpnic_dev *dev, const struct plan_row *row)
{
	if (plan_row_is_gap(row)) {
		const struct mpnic_plane *p = &dev->planes[row->plane];

		if (!(dev->plane_mask & BIT(row->plane)))
			return NULL;
		finding_fix(finding_add(c->findings, "plan-plane", SEVERITY_ERROR, dev, p,
					"port %s serves plane %u, and line %u of the plan gives this host no port there",
					p->port_name, p->index, row->line),
			    "put '-' in that place of the device's ports, or correct the plan");
		return p;
	}
	for_each_plane(i, dev->plane_mask) {
		const struct mpnic_plane *p = &dev->planes[i];

		if (!port_is_called(p, c->links, row->port))
			continue;
		if (i != row->plane)
			finding_fix(finding_add(c->findings, "plan-plane", SEVERITY_ERROR, dev, p,
						"port %s serves plane %u, and line %u of the plan says plane %u",
						p->port_name, i, row->line, row->plane),
				    "give the device its ports in the plan's order, or correct the plan");
		return p;
	}
	finding_fix(finding_add(c->findings, "plan-port", SEVERITY_ERROR, dev, NULL,
				"line %u of the plan puts port %s on plane %u, and the device has no such port",
				row->line, row->port, row->plane),
		    "add the port with 'mpctl plane add', or correct the plan");
	return NULL;
}

static bool is_about(const struct plan_row *row, const struct mpnic_dev *dev)
{
	return same_host(row->host, dev->name) &&
	       (!row->device[0] || !strcasecmp(row->device, dev->ifname));
}

static bool repeats(const struct plan_row *a, const struct plan_row *b)
{
	return a && a->plane == b->plane && !strcasecmp(a->port, b->port) &&
	       !strcasecmp(a->switch_name, b->switch_name) &&
	       !portname_compare(a->switch_port, b->switch_port);
}

static void report_unlisted(const struct comparison *c, const struct mpnic_dev *dev)
{
	struct nearest near = { .word = dev->name };

	for (size_t i = 0; i < c->plan->count; i++)
		nearest_offer(&near, c->plan->rows[i].host);
	finding_fix(finding_add(c->findings, "plan-host", SEVERITY_ERROR, dev, NULL,
				"the plan has no row for this device on host %s; the nearest host there is %s",
				dev->name, near.best),
		    "add this host's rows, which 'mpctl cabling --export' prints");
}

uint32_t plan_compare(const struct comparison *c, const struct mpnic_dev *dev)
{
	const struct plan_row *last = NULL, *unread = NULL;
	uint32_t planned = 0, switched = 0;
	struct finding *f;

	for (size_t i = 0; i < c->plan->count; i++) {
		const struct plan_row *row = &c->plan->rows[i];
		const struct mpnic_plane *p;

		if (!is_about(row, dev) || repeats(last, row))
			continue;
		last = row;
		p = compare_port(c, dev, row);
		if (!p)
			continue;
		planned |= BIT(p->index);
		if (row->unread && !unread)
			unread = row;
		if (!row->switch_name[0] && !row->switch_port[0])
			continue;
		switched |= BIT(p->index);
		if (c->lldp)
			compare_switch(c, dev, p, row);
	}
	if (!last)
		report_unlisted(c, dev);
	for_each_plane(i, last ? dev->plane_mask & ~planned : 0)
		finding_fix(finding_add(c->findings, "plan-port", SEVERITY_ERROR, dev,
					&dev->planes[i], "port %s, of plane %u, is not in the plan",
					dev->planes[i].port_name, i),
			    "add it to the plan, or run: mpctl plane del %s %u", dev->ifname, i);
	if (unread)
		finding_fix(finding_add(c->findings, "plan-column", SEVERITY_WARNING, dev, NULL,
					"line %u of the plan gives no %s, and what it has under %s was not compared",
					unread->line,
					unread->switch_name[0] ? "switch port" : "switch",
					unread->unread),
			    "head the switch's column 'switch', its port's 'switch_port', and any other 'note'");
	if (switched && !c->lldp) {
		f = finding_add(c->findings, "lldp", SEVERITY_WARNING, dev, NULL,
				"the plan names switches, and lldpd does not answer, so they were not checked");
		finding_fix(f, "install and start lldpd, and run this as root");
	}
	return switched;
}
