// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/diagnose/cable.h"

void cable_read(const struct mpnic_plane *plane, const struct switches *switches, bool optics,
		struct cable *c)
{
	c->far_end = switches_find(switches, plane->port_name);
	ethtool_read(client(), plane->port, &c->counters);
	c->has_optics = optics && optics_read(plane->port_name, &c->optics);
}

static void light_text(const char *lead, const struct light *l)
{
	char text[512];

	light_describe(l, text, sizeof(text));
	if (l->lanes)
		paragraph(lead, text);
}

void cable_text(const struct cable *c)
{
	const struct port_counters *n = &c->counters;
	char text[512];

	if (c->far_end) {
		snprintf(text, sizeof(text), "%s, port %s; last seen %s", c->far_end->name,
			 c->far_end->switch_port, format_since(c->far_end->seen * 1000).s);
		paragraph("  Switch:   ", text);
	}
	text[0] = '\0';
	if (n->present & BIT(PORT_FEC_CORRECTED))
		str_append(text, sizeof(text), "%" PRIu64 " blocks corrected",
			   n->values[PORT_FEC_CORRECTED]);
	if (n->present & BIT(PORT_FEC_UNCORRECTABLE))
		str_append(text, sizeof(text), "%s%" PRIu64 " uncorrectable", text[0] ? ", " : "",
			   n->values[PORT_FEC_UNCORRECTABLE]);
	if (text[0])
		paragraph("  FEC:      ", text);
	if (c->has_optics) {
		light_text("  RX power: ", &c->optics.rx);
		light_text("  TX power: ", &c->optics.tx);
	}
}

void cable_json(struct json_object *obj, const struct cable *c)
{
	const struct port_counters *n = &c->counters;
	const struct far_end *end = c->far_end;

	json_add_text(obj, "switch", end ? end->name : NULL);
	json_add_text(obj, "switch_port", end ? end->switch_port : NULL);
	json_add_number_if(obj, "switch_seen", end, end ? end->seen : 0);
	json_add_number_if(obj, "fec_corrected", n->present & BIT(PORT_FEC_CORRECTED),
			   n->values[PORT_FEC_CORRECTED]);
	json_add_number_if(obj, "fec_uncorrectable", n->present & BIT(PORT_FEC_UNCORRECTABLE),
			   n->values[PORT_FEC_UNCORRECTABLE]);
	if (!c->has_optics)
		return json_add_null(obj, "optics");
	obj = json_add_object(obj, "optics");
	light_json(json_add_object(obj, "rx"), &c->optics.rx);
	light_json(json_add_object(obj, "tx"), &c->optics.tx);
}
