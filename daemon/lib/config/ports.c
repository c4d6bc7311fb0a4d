// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "lib/config/ports.h"

bool ifname_is_valid(const char *name)
{
	size_t len = strlen(name);

	for (size_t i = 0; i < len; i++)
		if (!isgraph((unsigned char)name[i]) || strchr("/:%;,\"'{}=*?[]", name[i]))
			return false;
	return len && len < IF_NAMESIZE && strcmp(name, ".") && strcmp(name, "..");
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

static bool classify(struct config_port *port, const char *word)
{
	port->kind = kind_of(word);
	str_copy(port->text, has_form(word, "xx:xx.x") ? "0000:" : "", sizeof(port->text));
	str_append(port->text, sizeof(port->text), "%s", word);
	if (port->kind == PORT_PATTERN)
		return !strpbrk(word, "{}:;/") && !strchr(word, '[') == !strchr(word, ']');
	if (port->kind == PORT_NAME)
		return ifname_is_valid(word);
	for (char *c = port->text; port->kind != PORT_FREE && *c; c++)
		*c = *c == '-' ? ':' : tolower((unsigned char)*c);
	return true;
}

static bool append_one(struct config *config, const char *word, const char *where,
		       struct config_error *error)
{
	struct config_port *port = &config->ports[config->n_ports];

	if (config->n_ports == MPNIC_MAX_PLANES)
		return config_fail(error, where, "a device has at most %d planes",
				   MPNIC_MAX_PLANES);
	if (strlen(word) >= CONFIG_WORD_MAX || !classify(port, word))
		return config_fail(error, where,
				   "\"%.80s\" is no interface name, pattern, MAC or PCI address",
				   word);
	str_copy(port->where, where, sizeof(port->where));
	config->n_ports++;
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

static bool claimed_twice(const char *name, const struct config_port *first,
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

bool ports_check_unique(const struct config *a, const struct config *b, struct config_error *error)
{
	for (unsigned int j = 0; j < b->n_ports; j++) {
		for (unsigned int i = 0; i < (a == b ? j : a->n_ports); i++) {
			const struct config_port *x = &a->ports[i], *y = &b->ports[j];

			if (covers(y, x))
				return claimed_twice(x->text, x, y, error);
			if (covers(x, y) || (x->kind != PORT_FREE && !strcmp(x->text, y->text)))
				return claimed_twice(y->text, x, y, error);
		}
	}
	return true;
}

static bool matches(const struct config_port *port, const struct link *link)
{
	if (port->kind == PORT_NAME)
		return !strcmp(port->text, link->name);
	/* A VLAN has its port's MAC, and a name that begins like its port's. */
	if (link->stacked)
		return false;
	if (port->kind == PORT_PATTERN)
		return !fnmatch(port->text, link->name, 0);
	return !strcasecmp(port->text, port->kind == PORT_MAC ? link->mac : link->bus);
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
			return claimed_twice(link->name, layout->ports[i], port, p->error);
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
			p.next++;
			continue;
		}
		for (size_t j = 0; j < links->count; j++)
			if (matches(port, &links->all[j]) && !place(&p, port, &links->all[j]))
				return false;
		if (p.next == before && !place(&p, port, NULL))
			return false;
	}
	return true;
}

bool ports_check_disjoint(const struct layout *a, const struct layout *b, const struct links *links,
			  struct config_error *error)
{
	for_each_plane(j, b->mask)
		for_each_plane(i, a->mask)
			if (b->links[j] && b->links[j] == a->links[i])
				return claimed_twice(links_find(links, b->links[j])->name,
						     a->ports[i], b->ports[j], error);
	return true;
}

const struct mpnic_addr *ports_first_address(const struct links *links, const struct mpnic_dev *dev,
					     unsigned int len)
{
	for_each_plane(plane, dev->plane_mask) {
		for (size_t i = 0; i < links->n_addresses; i++) {
			const struct link_address *a = &links->addresses[i];

			if (a->ifindex == dev->planes[plane].port && a->prefix.addr.len == len)
				return &a->prefix.addr;
		}
	}
	return NULL;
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
