// SPDX-License-Identifier: GPL-2.0
/*
 * Walks the base chains with a packet of which only the protocol, the UDP port
 * and the interface are known. A test of anything else gives "maybe".
 */
#include <string.h>
#include <sys/param.h>

#include "mpctl/doctor/firewall.h"

#define DEPTH_MAX	16

enum truth { NO, MAYBE, YES };
enum verdict { GO_ON, RETURN, ACCEPT, DROP };

struct walk {
	struct json_object *ruleset;
	const struct outer_packet *packet;
	const char *family;
	const char *table;
	const char *chain;	/* of the latest verdict */
	bool doubt;
	bool untracked;
};

/* A value of the packet; with neither member it is unknown. */
struct field {
	const char *text;
	int64_t number;
	bool absent;
};

static bool is(const char *a, const char *b)
{
	return !strcmp(a, b);
}

static bool has(struct json_object *obj, const char *key)
{
	return json_object_object_get_ex(obj, key, NULL);
}

/* The next object of a kind in the walk's table, from *i on. */
static struct json_object *next_object(const struct walk *w, const char *kind, size_t *i)
{
	struct json_object *item;

	while ((item = json_element(w->ruleset, "nftables", (*i)++))) {
		struct json_object *obj = json_member(item, kind, json_type_object);

		if (obj && (!w->table || (is(json_text(obj, "table"), w->table) &&
					  is(json_text(obj, "family"), w->family))))
			return obj;
	}
	return NULL;
}

static struct field payload_field(const struct outer_packet *p, const char *protocol,
				  const char *name)
{
	if (is(protocol, "udp") || is(protocol, "th"))
		return (struct field){ .number = is(name, "dport") ? p->udp_port : 0 };
	if (is(protocol, p->ipv6 ? "ip6" : "ip"))
		return is(name, "protocol") || is(name, "nexthdr") ?
		       (struct field){ .text = "udp", .number = 17 } : (struct field){};
	return (struct field){ .absent = protocol[0] && !is(protocol, "ether") };
}

static struct field field_of(const struct outer_packet *p, struct json_object *left)
{
	struct json_object *payload = json_member(left, "payload", json_type_object);
	const char *meta = json_text(json_member(left, "meta", json_type_object), "key");

	if (payload)
		return payload_field(p, json_text(payload, "protocol"),
				     json_text(payload, "field"));
	if (is(meta, "l4proto"))
		return (struct field){ .text = "udp", .number = 17 };
	if (is(meta, "nfproto"))
		return (struct field){ .text = p->ipv6 ? "ipv6" : "ipv4" };
	if (is(meta, p->outbound ? "oifname" : "iifname") || is(meta, p->outbound ? "oif" : "iif"))
		return (struct field){ .text = p->port };
	/* Source ports are random, so no packet looks like a reply. */
	if (is(json_text(json_member(left, "ct", json_type_object), "key"), "state"))
		return (struct field){ .text = "new" };
	return (struct field){};
}

static enum truth equals(const struct walk *w, struct field f, struct json_object *value);

static enum truth among(const struct walk *w, struct field f, struct json_object *list)
{
	enum truth best = NO;

	for (size_t i = 0; list && i < json_object_array_length(list); i++) {
		enum truth one = equals(w, f, json_object_array_get_idx(list, i));

		best = MAX(best, one);
	}
	return best;
}

static enum truth equals_text(const struct walk *w, struct field f, const char *text)
{
	size_t len = strlen(text), i = 0;
	struct json_object *set;

	while (text[0] == '@' && (set = next_object(w, "set", &i))) {
		if (is(json_text(set, "name"), text + 1))
			return among(w, f, json_member(set, "elem", json_type_array));
	}
	if (!f.text || text[0] == '@')
		return MAYBE;
	if (len && text[len - 1] == '*')
		return strncmp(f.text, text, len - 1) ? NO : YES;
	return is(f.text, text) ? YES : NO;
}

static enum truth equals(const struct walk *w, struct field f, struct json_object *value)
{
	struct json_object *low = json_element(value, "range", 0);
	struct json_object *high = json_element(value, "range", 1);

	if (json_object_is_type(value, json_type_string))
		return equals_text(w, f, json_object_get_string(value));
	if (json_object_is_type(value, json_type_array))
		return among(w, f, value);
	if (json_member(value, "set", json_type_array))
		return among(w, f, json_member(value, "set", json_type_array));
	if (f.number && json_object_is_type(value, json_type_int))
		return f.number == json_object_get_int64(value) ? YES : NO;
	if (!f.number || !high)
		return MAYBE;
	if (f.number < json_object_get_int64(low))
		return NO;
	return f.number <= json_object_get_int64(high) ? YES : NO;
}

static enum truth matches(const struct walk *w, struct json_object *match)
{
	struct field f = field_of(w->packet, json_member(match, "left", json_type_object));
	const char *op = json_text(match, "op");
	enum truth equal;

	if (f.absent)
		return NO;
	if (!f.text && !f.number)
		return MAYBE;
	equal = equals(w, f, json_object_object_get(match, "right"));
	if (is(op, "!="))
		return YES - equal;
	return is(op, "==") || is(op, "in") ? equal : MAYBE;
}

static enum verdict run_chain(struct walk *w, const char *chain, int depth);

static enum verdict run_verdict(struct walk *w, struct json_object *s, int depth)
{
	struct json_object *jump = json_member(s, "jump", json_type_object);
	struct json_object *go = json_member(s, "goto", json_type_object);
	enum verdict v;

	if (has(s, "accept"))
		return ACCEPT;
	if (has(s, "drop") || has(s, "reject") ||
	    is(json_text(json_member(s, "xt", json_type_object), "name"), "REJECT"))
		return DROP;
	if (has(s, "return"))
		return RETURN;
	if (!jump && !go)
		return GO_ON;
	v = run_chain(w, json_text(jump ?: go, "target"), depth + 1);
	return v == GO_ON && go ? RETURN : v;
}

static enum verdict run_rule(struct walk *w, struct json_object *rule, int depth)
{
	enum truth applies = YES;
	struct json_object *s;

	for (size_t i = 0; applies != NO && (s = json_element(rule, "expr", i)); i++) {
		enum verdict v;

		w->chain = json_text(rule, "chain");
		v = run_verdict(w, s, depth);
		if (v != GO_ON && applies == YES)
			return v;
		if (v != GO_ON) {
			w->doubt |= v != DROP;
			break;
		}
		if (has(s, "match")) {
			enum truth one = matches(w, json_member(s, "match", json_type_object));

			applies = MIN(applies, one);
		} else if (has(s, "notrack")) {
			w->untracked = true;
		} else if (has(s, "vmap")) {
			w->doubt = true;
		} else if (has(s, "xt") || has(s, "limit") || has(s, "quota")) {
			applies = MAYBE;
		}
	}
	return GO_ON;
}

static enum verdict run_chain(struct walk *w, const char *chain, int depth)
{
	struct json_object *rule;
	size_t i = 0;

	while (depth < DEPTH_MAX && (rule = next_object(w, "rule", &i))) {
		enum verdict v =
			is(json_text(rule, "chain"), chain) ? run_rule(w, rule, depth) : GO_ON;

		if (v != GO_ON)
			return v == RETURN ? GO_ON : v;
	}
	return GO_ON;
}

static bool sees_packet(struct json_object *chain, const struct outer_packet *p)
{
	const char *family = json_text(chain, "family"), *hook = json_text(chain, "hook");

	if (!is(family, "inet") && !is(family, p->ipv6 ? "ip6" : "ip"))
		return false;
	return p->outbound ? is(hook, "output") || is(hook, "postrouting") :
			     is(hook, "input") || is(hook, "prerouting");
}

struct firewall_result firewall_judge(struct json_object *ruleset, const struct outer_packet *p)
{
	const struct walk everywhere = { .ruleset = ruleset };
	struct firewall_result result = {};
	struct json_object *chain;
	size_t i = 0;

	while ((chain = next_object(&everywhere, "chain", &i))) {
		struct walk w = {
			.ruleset = ruleset,
			.packet = p,
			.family = json_text(chain, "family"),
			.table = json_text(chain, "table"),
		};
		enum verdict v;

		if (!sees_packet(chain, p))
			continue;
		v = run_chain(&w, json_text(chain, "name"), 0);
		if (v == GO_ON && is(json_text(chain, "policy"), "drop")) {
			v = DROP;
			w.chain = json_text(chain, "name");
		}
		result.untracked |= w.untracked;
		if (v != DROP || result.certain)
			continue;
		result.drops = true;
		result.certain = !w.doubt;
		result.family = w.family;
		result.table = w.table;
		result.chain = w.chain;
	}
	return result;
}
