// SPDX-License-Identifier: GPL-2.0
/*
 * A trie, since a pattern can clash with any name that begins as it does. A
 * pattern is filed under that beginning: its rivals lie below it, and a name's
 * on the way down to the name.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "mpnicd/config/claims.h"

struct claim {
	LIST_ENTRY(claim) entry;
	struct claim *next;		/* of the same setup */
	struct setup *setup;
	const struct config_port *port;
};

struct claim_node {
	struct claim_node *child, *sibling, *older;
	LIST_HEAD(, claim) claims;
	char letter;
};

static void *allocate(size_t size)
{
	void *p = calloc(1, size);

	if (!p)
		err(EXIT_FAILURE, "cannot hold the configuration");
	return p;
}

static struct claim_node *child_of(struct claims *claims, struct claim_node **first, char letter)
{
	struct claim_node *node = *first;

	while (node && node->letter != letter)
		node = node->sibling;
	if (node)
		return node;
	node = allocate(sizeof(*node));
	*node = (struct claim_node){ .sibling = *first, .older = claims->newest, .letter = letter };
	claims->newest = node;
	*first = node;
	return node;
}

static struct claim_node *node_at(struct claims *claims, char kind, const char *key)
{
	struct claim_node *node = child_of(claims, &claims->root, kind);

	for (; *key; key++)
		node = child_of(claims, &node->child, *key);
	return node;
}

static struct claim_node *file_node(struct claims *claims, const char *path)
{
	return node_at(claims, 'f', path);
}

static struct claim_node *name_node(struct claims *claims, const struct config *config)
{
	return node_at(claims, 'n', config->name);
}

/* The kernel tells devices on one port apart by fabric id and UDP port. */
static struct claim_node *link_node(struct claims *claims, const struct config *config,
				    uint32_t ifindex)
{
	char key[48];

	snprintf(key, sizeof(key), "%u %u %u", config->udp_port, config->fabric_id, ifindex);
	return node_at(claims, 'l', key);
}

/* By the first len letters of a word of Ports=. */
static struct claim_node *word_node(struct claims *claims, const struct config *config,
				    const struct config_port *port, size_t len)
{
	char key[32 + CONFIG_WORD_MAX];

	snprintf(key, sizeof(key), "%u %u %.*s", config->udp_port, config->fabric_id, (int)len,
		 port->text);
	return node_at(claims, 'w', key);
}

static size_t literal_len(const struct config_port *port)
{
	return strcspn(port->text, "*?[");
}

static void add(struct claim_node *node, struct setup *setup, const struct config_port *port)
{
	struct claim *claim = allocate(sizeof(*claim));

	*claim = (struct claim){ .next = setup->claims, .setup = setup, .port = port };
	setup->claims = claim;
	LIST_INSERT_HEAD(&node->claims, claim, entry);
}

void claims_add(struct claims *claims, struct setup *setup)
{
	const struct config *config = setup->config;
	struct config_error ignored;
	struct layout layout;

	add(file_node(claims, config->path), setup, NULL);
	add(name_node(claims, config), setup, NULL);
	for (const struct config_port *p = config->ports; p < config->ports + config->n_ports; p++)
		if (p->kind != PORT_FREE)
			add(word_node(claims, config, p, literal_len(p)), setup, p);
	ports_layout(config, claims->links, NULL, &layout, &ignored);
	for_each_plane(i, layout.mask)
		if (layout.links[i])
			add(link_node(claims, config, layout.links[i]), setup, layout.ports[i]);
}

void claims_drop(struct setup *setup)
{
	while (setup->claims) {
		struct claim *claim = setup->claims;

		setup->claims = claim->next;
		LIST_REMOVE(claim, entry);
		free(claim);
	}
}

void claims_free(struct claims *claims)
{
	for (struct claim_node *node = claims->newest, *older; node; node = older) {
		older = node->older;
		free(node);
	}
	*claims = (struct claims){};
}

struct setup *claims_find_file(struct claims *claims, const char *path)
{
	const struct claim *claim = LIST_FIRST(&file_node(claims, path)->claims);

	return claim ? claim->setup : NULL;
}

/* From this claim on, the first that is not of an earlier form of the same file. */
static const struct claim *rival(const struct claim *claim, const struct config *config)
{
	while (claim && !strcmp(claim->setup->config->path, config->path))
		claim = LIST_NEXT(claim, entry);
	return claim;
}

static bool check_word(const struct claim_node *node, bool below, const struct config *config,
		       const struct config_port *port, struct config_error *error)
{
	for (const struct claim *c = rival(LIST_FIRST(&node->claims), config); c;
	     c = rival(LIST_NEXT(c, entry), config))
		if (!ports_check_pair(c->port, port, error))
			return false;
	for (const struct claim_node *n = below ? node->child : NULL; n; n = n->sibling)
		if (!check_word(n, true, config, port, error))
			return false;
	return true;
}

static bool check_port(struct claims *claims, const struct config *config,
		       const struct config_port *port, struct config_error *error)
{
	struct claim_node *node = word_node(claims, config, port, 0);

	for (size_t i = 0, len = literal_len(port); i < len; i++) {
		if (port->kind == PORT_NAME && !check_word(node, false, config, port, error))
			return false;
		node = child_of(claims, &node->child, port->text[i]);
	}
	return check_word(node, port->kind == PORT_PATTERN, config, port, error);
}

bool claims_check(struct claims *claims, const struct config *config, const struct layout *layout,
		  struct config_error *error)
{
	const struct claim *c = rival(LIST_FIRST(&name_node(claims, config)->claims), config);

	if (c)
		return config_fail(error, config->name_where,
				   "the device %s is configured twice; first in %s", config->name,
				   c->setup->config->path);
	for (unsigned int i = 0; i < config->n_ports; i++)
		if (!check_port(claims, config, &config->ports[i], error))
			return false;
	for_each_plane(i, layout->mask) {
		uint32_t ifindex = layout->links[i];

		c = rival(LIST_FIRST(&link_node(claims, config, ifindex)->claims), config);
		if (c)
			return ports_claimed_twice(links_find(claims->links, ifindex)->name,
						   c->port, layout->ports[i], error);
	}
	return true;
}
