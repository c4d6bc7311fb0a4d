// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "lib/util/util.h"
#include "mpctl/cabling/portname.h"

/*
 * Switches take any beginning of a type's name. Where two begin alike, the
 * first has the short form, as on Cisco's: Tw and Twe, Fo and Fou, Fi and Fif.
 */
static const struct {
	const char *name;
	const char *aliases;
} types[] = {
	{ "ethernet", "" },
	{ "fastethernet", " fe " },
	{ "gigabitethernet", " ge gige " },
	{ "twogigabitethernet", " twogige " },
	{ "fivegigabitethernet", " fivegige " },
	{ "tengigabitethernet", " tengige xge xgigabitethernet " },
	{ "twentyfivegigabitethernet", " twentyfivegige tf wge " },
	{ "fortygigabitethernet", " fortygige fge " },
	{ "fiftygigabitethernet", " fiftygige " },
	{ "hundredgigabitethernet", " hundredgige hge " },
	{ "twohundredgigabitethernet", " twohundredgige th " },
	{ "fourhundredgigabitethernet", " fourhundredgige fh " },
	{ "eighthundredgigabitethernet", " eighthundredgige eh " },
	{ "management", " mgmt " },
};

struct portname {
	char type[40];
	const char *number;	/* all that follows the type */
};

static struct portname split(const char *name)
{
	struct portname p = {};
	char word[sizeof(p.type) + 2] = "";
	size_t len = 0;

	for (p.number = name; len < sizeof(p.type) - 1; p.number++) {
		if (isalpha((unsigned char)*p.number))
			p.type[len++] = (char)tolower((unsigned char)*p.number);
		else if (*p.number != '-' && *p.number != ' ')
			break;
	}
	/* On switches that run Linux, eth0 is the management port, and not Ethernet0. */
	if (!len || !isdigit((unsigned char)*p.number) || !strcasecmp(name, "eth0"))
		return (struct portname){ .number = name };
	str_append(word, sizeof(word), " %s ", p.type);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (!strncmp(types[i].name, p.type, len) || strstr(types[i].aliases, word)) {
			str_copy(p.type, types[i].name, sizeof(p.type));
			break;
		}
	}
	return p;
}

/* Without regard to letter case, or to zeroes that pad a number. */
static int compare_numbers(const char *a, const char *b)
{
	for (bool in_number = false;; in_number = isdigit((unsigned char)*a++), b++) {
		int order;

		while (!in_number && *a == '0' && isdigit((unsigned char)a[1]))
			a++;
		while (!in_number && *b == '0' && isdigit((unsigned char)b[1]))
			b++;
		order = tolower((unsigned char)*a) - tolower((unsigned char)*b);
		if (order || !*a)
			return order;
	}
}

int portname_compare(const char *a, const char *b)
{
	struct portname x = split(a), y = split(b);

	return strcmp(x.type, y.type) ?: compare_numbers(x.number, y.number);
}
