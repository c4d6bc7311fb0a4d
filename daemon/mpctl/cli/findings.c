// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdlib.h>

#include "mpctl/cli/cli.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/findings.h"
#include "mpctl/cli/output.h"

static const struct {
	const char *name;
	enum colour colour;
} severities[] = {
	[SEVERITY_NOTE] = { "note", COLOUR_BOLD },
	[SEVERITY_WARNING] = { "warning", COLOUR_WARN },
	[SEVERITY_ERROR] = { "error", COLOUR_BAD },
};

struct finding *finding_add(struct findings *all, const char *check, enum severity severity,
			    const struct mpnic_dev *dev, const struct mpnic_plane *plane,
			    const char *fmt, ...)
{
	struct finding *f;
	va_list ap;

	all->list = grow(all->list, all->count, sizeof(*f));
	f = &all->list[all->count++];
	f->check = check;
	f->severity = severity;
	f->plane = plane ? plane->index : -1;
	str_copy(f->ifname, dev ? dev->ifname : "", sizeof(f->ifname));
	str_copy(f->port_name, plane ? plane->port_name : "", sizeof(f->port_name));
	va_start(ap, fmt);
	vsnprintf(f->message, sizeof(f->message), fmt, ap);
	va_end(ap);
	return f;
}

void finding_fix(struct finding *finding, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(finding->fix, sizeof(finding->fix), fmt, ap);
	va_end(ap);
}

void findings_warn(struct findings *all)
{
	for (size_t i = 0; i < all->count; i++)
		warning("%s; fix: %s", all->list[i].message, all->list[i].fix);
	free(all->list);
}

static void finding_json(struct json_object *obj, const struct finding *f)
{
	json_add_text(obj, "check", f->check);
	json_add_text(obj, "severity", severities[f->severity].name);
	json_add_text(obj, "ifname", f->ifname[0] ? f->ifname : NULL);
	json_add_number_if(obj, "plane", f->plane >= 0, f->plane);
	json_add_text(obj, "port_name", f->port_name[0] ? f->port_name : NULL);
	json_add_text(obj, "message", f->message);
	json_add_text(obj, "fix", f->fix);
}

int findings_report(struct findings *all, struct json_object *doc)
{
	struct json_object *list = doc ? json_add_array(doc, "findings") : NULL;
	int code = EXIT_OK;

	for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--) {
		for (size_t i = 0; i < all->count; i++) {
			const struct finding *f = &all->list[i];

			if ((int)f->severity != severity)
				continue;
			if (severity != SEVERITY_NOTE)
				code = EXIT_FAILED;
			if (list) {
				finding_json(json_add_object(list, NULL), f);
				continue;
			}
			put(severities[severity].colour, "%s:", severities[severity].name);
			say(" %s%s%s", f->ifname, f->ifname[0] ? ": " : "", f->message);
			say("    fix: %s", f->fix);
		}
	}
	if (doc) {
		json_add_flag(doc, "ok", code == EXIT_OK);
		emit_print(doc);
	}
	free(all->list);
	return code;
}
