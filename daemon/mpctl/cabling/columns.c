// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "lib/util/util.h"
#include "mpctl/cabling/columns.h"

/* Headings are compared by their letters and digits alone. */
static const char *const headings[COLUMNS][5] = {
	[COLUMN_HOST] = { "host", "hostname", "server" },
	[COLUMN_PORT] = { "port", "hostport", "portname", "interface" },
	[COLUMN_PLANE] = { "plane", "planenumber", "planeid" },
	[COLUMN_DEVICE] = { "mpnicdevice" },
	[COLUMN_SWITCH] = { "switch", "switchname" },
	[COLUMN_SWITCH_PORT] = { "switchport", "switchinterface" },
};

/* Sites' own words, for a heading in lower case whose words are separated by blanks. */
#define FAR_END		"(switch|sw|leaf|tor|top of rack|lldp|neighbou?r|remote|peer|uplink|" \
			"far|dest|destination|dst|to|[bz] ?(side|end)|(side|end) ?[bz])"
#define FAR_ENDS	"^(" FAR_END " ?(end )?)+"
#define PORT		"(port|interface|intf|iface|int|if)"
#define SWITCH_HEADING	FAR_ENDS "(device|host|system|sys|chassis)? ?(name|id)? $"
#define PORT_HEADING	FAR_ENDS PORT " ?(name|id|number|no)? $"
#define SUSPECT_WORD	"\\b(" FAR_END "|" PORT "|spine|chassis)\\b|switch|leaf"
#define HARMLESS_WORD	"\\b(note|comment|remark|rack|row|room|hall|site|pod|location|cable|" \
			"length|colou?r|type|speed|mtu|vlan|ip|address|mac|serial|asset|label|" \
			"owner|date|status|ticket|slot|pci|nic|gpu|numa|rail|optic|unit|index|" \
			"description|building|floor|cluster|role|model|vendor)s?\\b"

const char *column_name(enum column column)
{
	return headings[column][0];
}

static int column_named(const char *heading)
{
	char plain[CSV_CELL_MAX + 1];
	size_t len = 0;

	for (; *heading; heading++) {
		if (isalnum((unsigned char)*heading))
			plain[len++] = (char)tolower((unsigned char)*heading);
	}
	plain[len] = '\0';
	for (int c = 0; c < COLUMNS; c++) {
		for (const char *const *name = headings[c]; *name; name++) {
			if (!strcmp(plain, *name))
				return c;
		}
	}
	return -1;
}

enum pattern {
	IS_SWITCH,
	IS_SWITCH_PORT,
	IS_SUSPECT,
	IS_HARMLESS,
	PATTERNS
};

static bool heading_is(const char *heading, enum pattern pattern)
{
	static const char *const sources[PATTERNS] = {
		SWITCH_HEADING, PORT_HEADING, SUSPECT_WORD, HARMLESS_WORD,
	};
	static regex_t compiled[PATTERNS];
	static bool ready[PATTERNS];
	char words[CSV_CELL_MAX + 2];
	size_t len = 0;

	do {
		if (isalnum((unsigned char)*heading))
			words[len++] = (char)tolower((unsigned char)*heading);
		else if (len && words[len - 1] != ' ')
			words[len++] = ' ';
	} while (*heading++);
	words[len] = '\0';
	if (!ready[pattern])
		ready[pattern] = !regcomp(&compiled[pattern], sources[pattern],
					  REG_EXTENDED | REG_NOSUB);
	return ready[pattern] && !regexec(&compiled[pattern], words, 0, NULL, 0);
}

/* Of two columns that fit, such as "Leaf" and "Peer", neither is taken. */
static void adopt(struct header *h, const struct csv *csv, enum column c, enum pattern pattern)
{
	int found = -1, count = 0;

	for (unsigned int i = 0; h->cell[c] < 0 && i < csv->count; i++) {
		if (heading_is(csv->cells[i], pattern)) {
			found = (int)i;
			count++;
		}
	}
	if (count == 1)
		h->cell[c] = found;
}

static bool is_doubtful(const struct header *h, const char *heading, unsigned int i)
{
	for (int c = 0; c < COLUMNS; c++) {
		if (h->cell[c] == (int)i)
			return false;
	}
	/* Programs number the rows in a first column without a name. */
	if (!i && !heading[heading[0] == '#'])
		return false;
	if (heading_is(heading, IS_SUSPECT))
		return true;
	return (h->cell[COLUMN_SWITCH] < 0 || h->cell[COLUMN_SWITCH_PORT] < 0) &&
	       !heading_is(heading, IS_HARMLESS);
}

void header_read(struct header *h, const struct csv *csv)
{
	*h = (struct header){ .width = csv->count, .twice = -1 };
	memset(h->cell, -1, sizeof(h->cell));
	for (unsigned int i = 0; i < csv->count; i++) {
		int c = column_named(csv->cells[i]);

		if (c < 0)
			continue;
		if (h->cell[c] >= 0)
			h->twice = c;
		else
			h->needed += c < NEEDED_COLUMNS;
		h->cell[c] = (int)i;
	}
	if (h->needed < NEEDED_COLUMNS)
		return;
	adopt(h, csv, COLUMN_SWITCH, IS_SWITCH);
	adopt(h, csv, COLUMN_SWITCH_PORT, IS_SWITCH_PORT);
	for (unsigned int i = 0; i < csv->count; i++)
		h->doubtful[i] = is_doubtful(h, csv->cells[i], i);
}
