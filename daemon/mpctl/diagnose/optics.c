// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpctl/cli/host.h"
#include "mpctl/diagnose/optics.h"

/* Modules count in tenths of a microwatt, and show darkness as 0 or 1 of those. */
#define DARK_MW	0.0001

static bool starts(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static void take(struct optics *o, const char *label, double mw)
{
	struct light *l;

	if (starts(label, "Rcvr signal") || starts(label, "Receiver signal") ||
	    starts(label, "Laser rx power"))
		l = &o->rx;
	else if (starts(label, "Transmit avg optical power") || starts(label, "Laser output power"))
		l = &o->tx;
	else
		return;
	if (strstr(label, "low alarm threshold"))
		l->low_alarm = mw;
	else if (strstr(label, "high alarm threshold"))
		l->high_alarm = mw;
	else if (!strstr(label, "threshold") && l->lanes < OPTICS_LANES)
		l->power[l->lanes++] = mw;
}

bool optics_parse(char *text, struct optics *o)
{
	*o = (struct optics){};
	while (text) {
		char *value = strsep(&text, "\n"), *label = strsep(&value, ":"), *unit = "";
		double mw = value ? strtod(value, &unit) : NAN;

		if (isfinite(mw) && starts(unit, " mW"))
			take(o, label + strspn(label, " \t"), mw);
	}
	return o->rx.lanes || o->tx.lanes;
}

bool optics_read(const char *port, struct optics *o)
{
	char *text = host_run(WORDS("ethtool", "-m", port));
	bool found = optics_parse(text, o);

	free(text);
	return found;
}

static double dbm(double mw)
{
	return round(1000 * log10(fmax(mw, DARK_MW))) / 100;
}

static const char *alarm_of(const struct light *l, double mw)
{
	if (mw <= DARK_MW)
		return "dark";
	if (mw < l->low_alarm)
		return "low";
	return l->high_alarm && mw > l->high_alarm ? "high" : NULL;
}

void light_describe(const struct light *l, char *buf, size_t size)
{
	buf[0] = '\0';
	for (unsigned int i = 0; i < l->lanes; i++) {
		const char *alarm = alarm_of(l, l->power[i]);

		str_append(buf, size, "%s%.1f", i ? ", " : "", dbm(l->power[i]));
		if (alarm)
			str_append(buf, size, " (%s)", alarm);
	}
	str_append(buf, size, " dBm");
	if (l->low_alarm && l->high_alarm)
		str_append(buf, size, "; the module's limits are %.1f and %.1f", dbm(l->low_alarm),
			   dbm(l->high_alarm));
}

static void add_dbm(struct json_object *obj, const char *key, double mw)
{
	if (mw)
		json_add_real(obj, key, dbm(mw));
	else
		json_add_null(obj, key);
}

void light_json(struct json_object *obj, const struct light *l)
{
	struct json_object *lanes = json_add_array(obj, "lanes");

	for (unsigned int i = 0; i < l->lanes; i++) {
		struct json_object *lane = json_add_object(lanes, NULL);

		json_add_real(lane, "dbm", dbm(l->power[i]));
		json_add_text(lane, "alarm", alarm_of(l, l->power[i]));
	}
	add_dbm(obj, "low_alarm_dbm", l->low_alarm);
	add_dbm(obj, "high_alarm_dbm", l->high_alarm);
}
