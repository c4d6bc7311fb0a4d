// SPDX-License-Identifier: GPL-2.0
/*
 * The commands that let a plane's packets through. No rule is evaluated. An accept ends only its
 * own base chain, so one goes to the top of each that is able to drop anything.
 */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

#include "lib/util/json.h"
#include "mpctl/cli/host.h"
#include "mpctl/doctor/drops.h"

/* A tc action that was used longer ago than this did not drop the trial's packets. */
#define TC_RECENT_S	5

struct writer {
	const struct drop *drop;
	const char *port;
	unsigned int udp_port;
	struct permit *permit;
	bool too_long;
};

static bool is(const char *a, const char *b)
{
	return !strcmp(a, b);
}

static bool has_any(const char *text, const char *const words[])
{
	while (*words && !strstr(text, *words))
		words++;
	return *words;
}

static __printf(2, 3) void add_command(struct writer *w, const char *fmt, ...)
{
	char *all = w->permit->commands, command[256];
	va_list ap;

	va_start(ap, fmt);
	w->too_long |= vsnprintf(command, sizeof(command), fmt, ap) >= (int)sizeof(command);
	va_end(ap);
	if (!strstr(all, command))
		str_append(all, FINDING_FIX_MAX, "%s%s", all[0] ? " && " : "", command);
	w->too_long |= strlen(all) == FINDING_FIX_MAX - 1;
}

/*
 * Returns whether a filter in this direction should be opened. Packets that cannot leave, or find
 * their next hop, hide whatever would meet the answers.
 */
static bool add_place(struct writer *w, bool out, const char *part, const char *whole)
{
	char *all = w->permit->places;

	if (!(w->drop->direction & (out ? MPNIC_DIRECTION_TX : MPNIC_DIRECTION_RX)))
		return !out || w->drop->of_neighbours;
	str_append(all, sizeof(w->permit->places), "%s%s of %s", all[0] ? ", " : "", part, whole);
	return true;
}

/* IPv6 gets neighbour discovery too: a chain that drops it shows that only when entries expire. */
static void open_iptables(struct writer *w, const char *variant, const char *table,
			  const char *chain, bool out)
{
	char start[128];

	snprintf(start, sizeof(start), "ip%stables-%s -t %s -I %s %s %s", w->drop->ipv6 ? "6" : "",
		 variant, table, chain, out ? "-o" : "-i", w->port);
	add_command(w, "%s -p udp --dport %u -j ACCEPT", start, w->udp_port);
	if (!w->drop->ipv6)
		return;
	add_command(w, "%s -p icmpv6 --icmpv6-type 135 -j ACCEPT", start);
	add_command(w, "%s -p icmpv6 --icmpv6-type 136 -j ACCEPT", start);
}

static void open_nft(struct writer *w, const char *family, const char *table, const char *chain,
		     bool out)
{
	char start[160];

	/* These two own their tables, and would be upset by a stranger's rule. */
	if (is(table, "firewalld"))
		return add_command(w,
				   "zone=$(firewall-cmd --get-zone-of-interface=%s || firewall-cmd --get-default-zone) && firewall-cmd --zone=$zone --add-port=%u/udp",
				   w->port, w->udp_port);
	if ((is(family, "ip") || is(family, "ip6")) && isupper(chain[0]) &&
	    (is(table, "filter") || is(table, "mangle") || is(table, "raw") ||
	     is(table, "security")))
		return open_iptables(w, "nft", table, chain, out);

	snprintf(start, sizeof(start), "nft 'insert rule %s %s %s %s \"%s\"", family, table, chain,
		 out ? "oifname" : "iifname", w->port);
	if (is(family, "arp"))
		return add_command(w, "%s accept'", start);
	add_command(w, "%s udp dport %u accept'", start, w->udp_port);
	if (w->drop->ipv6)
		add_command(w, "%s icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept'",
			    start);
	else if (is(family, "netdev"))
		add_command(w, "%s meta protocol arp accept'", start);
}

static bool is_arp(const struct drop *drop)
{
	return drop->of_neighbours && !drop->ipv6;
}

static bool sees_packets(const struct writer *w, struct json_object *chain)
{
	struct json_object *ports = json_object_object_get(chain, "dev");
	const char *family = json_text(chain, "family");

	if (!is(json_text(chain, "type"), "filter") || is(json_text(chain, "hook"), "forward") ||
	    (ports && !strstr(json_object_to_json_string(ports), w->port)))
		return false;
	if (is(family, "netdev"))
		return true;
	if (is_arp(w->drop))
		return is(family, "arp");
	return is(family, "inet") || is(family, w->drop->ipv6 ? "ip6" : "ip");
}

/* Whether the words are in a rule of the base chain, or with "anywhere" in any of its table. */
static bool rules_say(struct json_object *ruleset, struct json_object *chain, bool anywhere,
		      const char *const words[])
{
	struct json_object *item;

	for (size_t i = 0; (item = json_element(ruleset, "nftables", i)); i++) {
		struct json_object *rule = json_member(item, "rule", json_type_object);

		if (rule && is(json_text(rule, "family"), json_text(chain, "family")) &&
		    is(json_text(rule, "table"), json_text(chain, "table")) &&
		    (anywhere || is(json_text(rule, "chain"), json_text(chain, "name"))) &&
		    has_any(json_object_to_json_string(rule), words))
			return true;
	}
	return false;
}

static bool can_drop(struct json_object *ruleset, struct json_object *chain)
{
	return is(json_text(chain, "policy"), "drop") ||
	       rules_say(ruleset, chain,
			 rules_say(ruleset, chain, false, WORDS("\"jump\"", "\"goto\"")),
			 WORDS("\"drop\"", "\"reject\"", "\"REJECT\"", "\"vmap\"", "\"queue\""));
}

static void search_nft(struct writer *w)
{
	char *text = host_run(WORDS("nft", "--json", "--terse", "list", "ruleset"));
	struct json_object *ruleset = text ? json_tokener_parse(text) : NULL, *item;

	for (size_t i = 0; (item = json_element(ruleset, "nftables", i)); i++) {
		struct json_object *chain = json_member(item, "chain", json_type_object);
		const char *family = json_text(chain, "family"), *table = json_text(chain, "table");
		bool out = has_any(json_text(chain, "hook"), WORDS("output", "post", "egress"));
		char part[128], whole[128];

		if (!chain || !sees_packets(w, chain) || !can_drop(ruleset, chain))
			continue;
		snprintf(part, sizeof(part), "chain %s", json_text(chain, "name"));
		snprintf(whole, sizeof(whole), "table %s %s", family, table);
		if (add_place(w, out, part, whole))
			open_nft(w, family, table, json_text(chain, "name"), out);
	}
	json_object_put(ruleset);
	free(text);
}

/* The text is one table's, from iptables-save. */
static void search_legacy_table(struct writer *w, const char *table, const char *text)
{
	static const char *const chains[] = { "PREROUTING", "INPUT", "OUTPUT", "POSTROUTING" };
	bool rules_drop = has_any(text, WORDS(" -j DROP", " -j REJECT", " -j NFQUEUE"));

	for (size_t i = 0; i < ARRAY_SIZE(chains); i++) {
		char policy[32], rule[32], part[32], whole[64];
		bool out = has_any(chains[i], WORDS("OUTPUT", "POST"));

		snprintf(policy, sizeof(policy), "\n:%s DROP", chains[i]);
		snprintf(rule, sizeof(rule), "\n-A %s ", chains[i]);
		snprintf(part, sizeof(part), "chain %s", chains[i]);
		snprintf(whole, sizeof(whole), "legacy table %s", table);
		if ((strstr(text, policy) || (rules_drop && strstr(text, rule))) &&
		    add_place(w, out, part, whole))
			open_iptables(w, "legacy", table, chains[i], out);
	}
}

/* Only the tables that exist are asked for, since asking makes one. */
static void search_legacy(struct writer *w)
{
	bool ipv6 = w->drop->ipv6;
	const char *path = ipv6 ? "/proc/net/ip6_tables_names" : "/proc/net/ip_tables_names";
	char *names = host_read_file(path, 4096, &(size_t){ 0 });

	for (char *rest = names, *table; (table = strsep(&rest, "\n")) && table[0];) {
		char *text = host_run(WORDS(ipv6 ? "ip6tables-legacy-save" : "iptables-legacy-save",
					    "-t", table));

		if (text)
			search_legacy_table(w, table, text);
		free(text);
	}
	free(names);
}

static bool has_just_dropped(struct json_object *filter)
{
	struct json_object *options = json_member(filter, "options", json_type_object), *action;

	for (size_t i = 0; (action = json_element(options, "actions", i)); i++)
		if (json_number(json_member(action, "stats", json_type_object), "drops") &&
		    json_number(action, "last_used") <= TC_RECENT_S)
			return true;
	return false;
}

static void search_tc(struct writer *w, bool out)
{
	const char *hook = out ? "egress" : "ingress";
	char *text = host_run(WORDS("tc", "-s", "-j", "filter", "show", "dev", w->port, hook));
	struct json_object *all = json_new(), *filter;

	json_object_object_add(all, "filters", text ? json_tokener_parse(text) : NULL);
	for (size_t i = 0; (filter = json_element(all, "filters", i)); i++) {
		int pref = json_number(filter, "pref");
		char part[32], whole[32];

		snprintf(part, sizeof(part), "filter %d", pref);
		snprintf(whole, sizeof(whole), "tc's %s", hook);
		if (has_just_dropped(filter) && add_place(w, out, part, whole))
			add_command(w, "tc filter del dev %s %s pref %d", w->port, hook, pref);
	}
	json_object_put(all);
	free(text);
}

void permit_write(const struct drop *drop, const char *port, unsigned int udp_port,
		  struct permit *permit)
{
	struct writer w = { .drop = drop, .port = port, .udp_port = udp_port, .permit = permit };

	*permit = (struct permit){};
	search_nft(&w);
	if (!is_arp(drop))
		search_legacy(&w);
	search_tc(&w, false);
	search_tc(&w, true);
	/* Half a fix is none. */
	if (w.too_long || !permit->places[0])
		permit->commands[0] = '\0';
}
