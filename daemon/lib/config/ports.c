// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "lib/config/key.h"
#include "lib/config/ports.h"

#define DIGITS		"0123456789"
#define RANGE_HINT	"a range is written as rail{0..3}"

static bool is_word(const char *text, const char *but)
{
	for (const char *c = text; *c; c++)
		if (!isgraph((unsigned char)*c) || strchr(but, *c))
			return false;
	return *text && strcmp(text, ".") && strcmp(text, "..");
}

bool ifname_is_valid(const char *name)
{
	return strlen(name) < IF_NAMESIZE && is_word(name, "/:%;,\"'{}=*?[]");
}

/* In the form, x is any hexadecimal digit. */
static bool has_form(const char *text, const char *form)
{
	for (; *form; text++, form++)
		if (*form == 'x' ? !isxdigit((unsigned char)*text) : *text != *form)
			return false;
	return !*text;
}

static enum port_kind kind_of(const char *word)
{
	if (!strcmp(word, "-"))
		return PORT_FREE;
	if (has_form(word, "xx:xx.x") || has_form(word, "xxxx:xx:xx.x"))
		return PORT_PCI;
	if (has_form(word, "xx:xx:xx:xx:xx:xx") || has_form(word, "xx-xx-xx-xx-xx-xx"))
		return PORT_MAC;
	return strpbrk(word, "*?[") ? PORT_PATTERN : PORT_NAME;
}

/* As a pattern, Slurm's rail[0-15] means rail0, rail1 and rail5. */
static bool has_long_range(const char *word)
{
	for (const char *c = word; (c = strchr(c, '[')); c++) {
		size_t first = strspn(c + 1, DIGITS);
		size_t last = c[1 + first] == '-' ? strspn(c + 2 + first, DIGITS) : 0;

		if (first && last && first + last > 2 && c[2 + first + last] == ']')
			return true;
	}
	return false;
}

/* Other programs' lists and ranges would pass for the name of a port that never comes. */
static const char *fault_of(const char *word, enum port_kind kind)
{
	if (strstr(word, "..") || has_long_range(word))
		return "; " RANGE_HINT;
	if (strpbrk(word, "()<>") || !strchr(word, '[') != !strchr(word, ']') ||
	    (*word == '[' && !word[strcspn(word, "]") + 1]))
		return "; a list needs no brackets, as in Ports=rail0 rail1";
	if (strlen(word) >= CONFIG_WORD_MAX || strpbrk(word, "$`|&#\\") || mpnic_key_within(word))
		return "";
	if (kind == PORT_PATTERN)
		return strpbrk(word, "{}:;/") ? "" : NULL;
	return kind == PORT_NAME && !is_word(word, "/:%;,\"'{}=") ? "" : NULL;
}

static bool append_one(struct config *config, const char *word, const char *where,
		       struct config_error *error)
{
	enum port_kind kind = kind_of(word);
	const char *fault = fault_of(word, kind);
	char text[CONFIG_WORD_MAX];

	if (config->n_ports == MPNIC_MAX_PLANES)
		return config_fail(error, where, "a device has at most %d planes",
				   MPNIC_MAX_PLANES);
	if (fault)
		return config_fail(error, where,
				   "\"%.80s\" is no interface name, pattern, MAC or PCI address%s",
				   word, fault);
	snprintf(text, sizeof(text), "%s%s", has_form(word, "xx:xx.x") ? "0000:" : "", word);
	for (char *c = text; (kind == PORT_MAC || kind == PORT_PCI) && *c; c++)
		*c = *c == '-' ? ':' : tolower((unsigned char)*c);
	config->ports[config->n_ports++] = (struct config_port){
		kind, config_keep(config, text), config_keep(config, where)
	};
	return true;
}

/* Rewrites "0..3" as "0,1,2,3", and leaves anything else alone. */
static void spell_range(char *text, size_t size)
{
	char *dots = strstr(text, "..");
	uint64_t first, last;
	int width;

	if (!dots)
		return;
	*dots = '\0';
	if (!parse_uint(text, 99999, &first) || !parse_uint(dots + 2, 99999, &last) ||
	    first > last) {
		*dots = '.';
		return;
	}
	width = *text == '0' ? (int)(dots - text) : 0;
	*text = '\0';
	for (unsigned int i = first; i <= MIN(last, first + MPNIC_MAX_PLANES); i++)
		str_append(text, size, "%s%0*u", i > first ? "," : "", width, i);
}

bool ports_append(struct config *config, const char *word, const char *where,
		  struct config_error *error)
{
	const char *open = strchr(word, '{'), *close = open ? strchr(open, '}') : NULL;
	char choices[2 * CONFIG_WORD_MAX], expanded[4 * CONFIG_WORD_MAX], *rest = choices;

	if (!close || strlen(word) >= sizeof(choices))
		return append_one(config, word, where, error);
	snprintf(choices, sizeof(choices), "%.*s", (int)(close - open - 1), open + 1);
	spell_range(choices, sizeof(choices));
	if (!strchr(choices, ','))
		return config_fail(error, where, "braces take a list {a,b} or a range {0..3}: %s",
				   word);
	while (rest) {
		snprintf(expanded, sizeof(expanded), "%.*s%s%s", (int)(open - word), word,
			 strsep(&rest, ","), close + 1);
		if (!ports_append(config, expanded, where, error))
			return false;
	}
	return true;
}

bool ports_claimed_twice(const char *name, const struct config_port *first,
			 const struct config_port *second, struct config_error *error)
{
	return config_fail(error, second->where, "the port %s is claimed twice; first as %s at %s",
			   name, first->text, first->where);
}

static bool covers(const struct config_port *pattern, const struct config_port *name)
{
	return pattern->kind == PORT_PATTERN && name->kind == PORT_NAME &&
	       !fnmatch(pattern->text, name->text, 0);
}

bool ports_check_pair(const struct config_port *first, const struct config_port *second,
		      struct config_error *error)
{
	if (covers(second, first))
		return ports_claimed_twice(first->text, first, second, error);
	if (covers(first, second) ||
	    (first->kind != PORT_FREE && !strcmp(first->text, second->text)))
		return ports_claimed_twice(second->text, first, second, error);
	return true;
}

bool ports_check_unique(const struct config *config, struct config_error *error)
{
	for (unsigned int j = 0; j < config->n_ports; j++)
		for (unsigned int i = 0; i < j; i++)
			if (!ports_check_pair(&config->ports[i], &config->ports[j], error))
				return false;
	return true;
}

static bool matches(const struct config_port *port, const struct link *link)
{
	if (port->kind == PORT_NAME)
		return link_has_name(link, port->text);
	/* A VLAN has its port's MAC, and a name that begins like its port's. */
	if (link->stacked)
		return false;
	if (port->kind == PORT_PATTERN)
		return !fnmatch(port->text, link->name, 0);
	return !strcasecmp(port->text, port->kind == PORT_MAC ? link->mac : link->bus);
}

/* The first of the link's altnames that the pattern matches, or NULL. */
static const char *matching_altname(const char *pattern, const struct link *link)
{
	for (size_t i = 0; !link->stacked && i < link->n_altnames; i++)
		if (!fnmatch(pattern, link->altnames[i], 0))
			return link->altnames[i];
	return NULL;
}

struct placer {
	const struct mpnic_dev *dev;
	struct layout *layout;
	unsigned int next;
	struct config_error *error;
};

static bool place(struct placer *p, const struct config_port *port, const struct link *link)
{
	struct layout *layout = p->layout;
	unsigned int plane = p->next;

	for_each_plane(i, layout->mask)
		if (link && layout->links[i] == link->ifindex)
			return ports_claimed_twice(link->name, layout->ports[i], port, p->error);
	for_each_plane(i, p->dev && link ? p->dev->plane_mask : 0)
		if (p->dev->planes[i].port == link->ifindex)
			plane = MAX(plane, i);
	if (plane >= MPNIC_MAX_PLANES)
		return config_fail(p->error, port->where, "%s makes more than %d planes",
				   port->text, MPNIC_MAX_PLANES);

	for (; p->next <= plane; p->next++) {
		layout->mask |= BIT(p->next);
		layout->ports[p->next] = port;
	}
	layout->links[plane] = link ? link->ifindex : 0;
	return true;
}

/* In natural order of the altnames, since those are what the file speaks of. */
static bool place_by_altname(struct placer *p, const struct config_port *port,
			     const struct links *links)
{
	for (const char *previous = NULL;;) {
		const struct link *link = NULL;
		const char *least = NULL;

		for (size_t i = 0; i < links->count; i++) {
			const char *name = matching_altname(port->text, &links->all[i]);

			if (name && (!previous || strverscmp(name, previous) > 0) &&
			    (!least || strverscmp(name, least) < 0)) {
				least = name;
				link = &links->all[i];
			}
		}
		if (!link)
			return true;
		if (!place(p, port, link))
			return false;
		previous = least;
	}
}

bool ports_layout(const struct config *config, const struct links *links,
		  const struct mpnic_dev *dev, struct layout *layout, struct config_error *error)
{
	struct placer p = { NULL, layout, 0, error };

	memset(layout, 0, sizeof(*layout));
	for (unsigned int i = 0; i < config->n_ports; i++) {
		const struct config_port *port = &config->ports[i];
		unsigned int before = p.next;

		/* Up to the first entry that can match several links, position is all. */
		if (port->kind == PORT_PATTERN || port->kind == PORT_PCI)
			p.dev = dev;
		if (port->kind == PORT_FREE) {
			layout->unused |= p.next < MPNIC_MAX_PLANES ? BIT(p.next) : 0;
			p.next++;
			continue;
		}
		for (size_t j = 0; j < links->count; j++)
			if (matches(port, &links->all[j]) && !place(&p, port, &links->all[j]))
				return false;
		/* Only now: udev's altnames would let enp* take the management port eno1 too. */
		if (p.next == before && port->kind == PORT_PATTERN &&
		    !place_by_altname(&p, port, links))
			return false;
		if (p.next == before && !place(&p, port, NULL))
			return false;
	}
	return true;
}

/* Whether "rail0-3" or "rail0-rail3" stands between two links that the host has. */
static bool is_dashed_range(const char *word, const struct links *links)
{
	const char *dash = strrchr(word, '-');
	char first[CONFIG_WORD_MAX], last[2 * CONFIG_WORD_MAX];
	int stem;

	if (!dash || dash == word || !isdigit((unsigned char)dash[-1]))
		return false;
	stem = snprintf(first, sizeof(first), "%.*s", (int)(dash - word), word);
	while (stem && isdigit((unsigned char)first[stem - 1]))
		stem--;
	snprintf(last, sizeof(last), "%.*s%s", isdigit((unsigned char)dash[1]) ? stem : 0, first,
		 dash + 1);
	return strverscmp(first, last) < 0 && links_find_name(links, first) &&
	       links_find_name(links, last);
}

/* How many names a pattern can match: four for rail[0-3], and any number for rail*. */
static unsigned int most_matches(const char *pattern)
{
	unsigned int most = strpbrk(pattern, "*?") ? MPNIC_MAX_PLANES : 1;
	char set[CONFIG_WORD_MAX];

	for (const char *at = pattern; (at = strchr(at, '[')); at++) {
		unsigned int letters = 0;

		snprintf(set, sizeof(set), "%.*s", (int)strcspn(at, "]") + 1, at);
		for (int c = '!'; c <= '~'; c++)
			letters += !fnmatch(set, (char[]){ (char)c, '\0' }, 0);
		most = MIN(most * (letters ?: MPNIC_MAX_PLANES), MPNIC_MAX_PLANES);
	}
	return most;
}

bool ports_check_layout(const struct config *config, const struct links *links,
			const struct layout *layout, struct config_error *error)
{
	unsigned int count = 0;

	for_each_plane(i, layout->mask) {
		const struct config_port *port = layout->ports[i];

		if (port->kind == PORT_NAME && !layout->links[i] &&
		    is_dashed_range(port->text, links))
			return config_fail(error, port->where, "there is no port %s; " RANGE_HINT,
					   port->text);
		/* A PCI function may have several ports, which come together. */
		if (port->kind != PORT_PATTERN)
			count += port->kind == PORT_PCI && !layout->links[i] ? MPNIC_MAX_PLANES : 1;
		else if (!i || layout->ports[i - 1] != port)
			count += most_matches(port->text);
	}
	if (!config->n_ports || count >= config->policy.min_planes)
		return true;
	return config_fail(error, *config->min_planes_where ? config->min_planes_where :
							      config->ports->where,
			   "MinPlanes=%u asks for more than the %u ports of Ports= at %s",
			   config->policy.min_planes, count, config->ports->where);
}

const struct link_address *ports_first_address(const struct links *links,
					       const struct layout *layout, unsigned int len)
{
	for_each_plane(plane, layout->mask) {
		for (size_t i = 0; i < links->n_addresses; i++) {
			const struct link_address *a = &links->addresses[i];

			if (a->ifindex == layout->links[plane] && a->prefix.addr.len == len)
				return a;
		}
	}
	return NULL;
}

const struct link_address *port_borrowed_address(const struct links *links,
						 const struct mpnic_plane *plane, unsigned int len)
{
	const struct link_address *lent = NULL;

	for (size_t i = 0; i < links->n_addresses; i++) {
		const struct link_address *a = &links->addresses[i];

		if (a->ifindex == plane->port)
			return NULL;
		for (unsigned int n = 0; a->prefix.addr.len == len && n < plane->n_addresses; n++)
			if (!memcmp(&a->prefix.addr, &plane->addresses[n], 1 + len))
				lent = a;
	}
	return lent;
}

struct prefix prefix_derive(const struct prefix *network, const struct mpnic_addr *host,
			    unsigned int bits)
{
	unsigned int room = network->addr.len * 8U - network->len;
	struct prefix result = *network;

	bits = MIN(bits ? MIN(bits, room) : room, host->len * 8U);
	for (unsigned int i = 0; i < bits; i++) {
		uint8_t *byte = &result.addr.bytes[result.addr.len - 1 - i / 8];

		*byte = (*byte & ~BIT(i % 8)) | (host->bytes[host->len - 1 - i / 8] & BIT(i % 8));
	}
	return result;
}
