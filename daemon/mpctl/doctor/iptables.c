// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/util.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/host.h"
#include "mpctl/doctor/iptables.h"

struct place {
	struct json_object *list;
	const char *family;
	const char *table;
};

static bool is(const char *a, const char *b)
{
	return !strcmp(a, b);
}

static char *lowered(char *text)
{
	for (char *c = text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return text;
}

/* Empty at the end of the line. Quotes, as around a comment, hold a word together. */
static char *next_word(char **line)
{
	char *word = *line, *end;
	bool quoted = false;

	for (end = word; *end && (quoted || *end != ' '); end++) {
		if (*end == '\\' && end[1])
			end++;
		else if (*end == '"')
			quoted = !quoted;
	}
	*line = *end ? end + 1 : end;
	*end = '\0';
	return word;
}

static struct json_object *add_object(const struct place *at, const char *kind)
{
	struct json_object *obj = json_add_object(json_add_object(at->list, NULL), kind);

	json_add_text(obj, "family", at->family);
	json_add_text(obj, "table", at->table);
	return obj;
}

/* ":INPUT DROP [0:0]"; only the built-in chains have a policy. */
static void add_chain(const struct place *at, char *line)
{
	struct json_object *chain = add_object(at, "chain");
	char *name = next_word(&line), *policy = next_word(&line);

	json_add_text(chain, "name", name);
	if (is(policy, "-"))
		return;
	json_add_text(chain, "hook", lowered(name));
	json_add_text(chain, "policy", lowered(policy));
}

/* A port, a range of them, or a name; "eth+" is a wildcard. */
static void add_value(struct json_object *values, char *text)
{
	size_t len = strlen(text);
	char *high = strchr(text, ':');
	uint64_t port;

	if (high) {
		values = json_add_array(json_add_object(values, NULL), "range");
		json_add_number(values, NULL, strtoul(text, NULL, 10));
		json_add_number(values, NULL, strtoul(high + 1, NULL, 10));
	} else if (parse_uint(text, UINT16_MAX, &port)) {
		json_add_number(values, NULL, port);
	} else {
		if (len && text[len - 1] == '+')
			text[len - 1] = '*';
		json_add_text(values, NULL, text);
	}
}

static bool add_match(struct json_object *expr, const char *option, char **line, bool negated)
{
	static const struct {
		const char *option, *kind, *key;
	} tests[] = {
		{ "-p", "meta", "l4proto" },
		{ "-i", "meta", "iifname" },
		{ "-o", "meta", "oifname" },
		{ "--dport", "payload", "dport" },
		{ "--dports", "payload", "dport" },
		{ "--state", "ct", "state" },
		{ "--ctstate", "ct", "state" },
	};
	struct json_object *match, *left, *values;
	size_t i = 0;
	char *text;

	while (i < ARRAY_SIZE(tests) && !is(option, tests[i].option))
		i++;
	if (i == ARRAY_SIZE(tests))
		return false;
	match = json_add_object(json_add_object(expr, NULL), "match");
	json_add_text(match, "op", negated ? "!=" : "==");
	left = json_add_object(json_add_object(match, "left"), tests[i].kind);
	if (is(tests[i].kind, "payload"))
		json_add_text(left, "protocol", "th");
	json_add_text(left, is(tests[i].kind, "payload") ? "field" : "key", tests[i].key);
	values = json_add_array(match, "right");
	text = next_word(line);
	if (is(tests[i].kind, "ct"))
		lowered(text);
	while (text)
		add_value(values, strsep(&text, ","));
	return true;
}

/* A target such as LOG becomes a jump to a chain without rules, which is what it amounts to. */
static void add_target(struct json_object *expr, const char *option, char *line)
{
	struct json_object *statement = json_add_object(expr, NULL);
	char *target = next_word(&line);

	if (is(target, "ACCEPT") || is(target, "DROP") || is(target, "REJECT") ||
	    is(target, "RETURN") || is(target, "NOTRACK"))
		json_add_null(statement, lowered(target));
	else if (is(target, "CT") && strstr(line, "--notrack"))
		json_add_null(statement, "notrack");
	else
		json_add_text(json_add_object(statement, is(option, "-g") ? "goto" : "jump"),
			      "target", target);
}

static void add_rule(const struct place *at, char *line)
{
	struct json_object *rule = add_object(at, "rule"), *expr = json_add_array(rule, "expr");

	json_add_text(rule, "chain", next_word(&line));
	while (*line) {
		const char *option = next_word(&line);
		bool negated = is(option, "!");

		if (negated)
			option = next_word(&line);
		if (is(option, "-j") || is(option, "-g")) {
			add_target(expr, option, line);
			return;
		}
		if (is(option, "-m") || is(option, "--comment"))
			next_word(&line);
		else if (!add_match(expr, option, &line, negated))
			json_add_null(json_add_object(expr, NULL), "xt");
	}
}

void iptables_translate(struct json_object *list, char *saved, bool ipv6)
{
	struct place at = { list, ipv6 ? "ip6" : "ip", "" };

	while (saved) {
		char *line = strsep(&saved, "\n");

		if (line[0] == '*')
			at.table = line + 1;
		else if (line[0] == ':')
			add_chain(&at, line + 1);
		else if (!strncmp(line, "-A ", 3))
			add_rule(&at, line + 3);
	}
}

struct json_object *iptables_read(void)
{
	struct json_object *ruleset = json_new(), *list = json_add_array(ruleset, "nftables");

	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		char *saved;

		if (access(ipv6 ? "/proc/net/ip6_tables_names" : "/proc/net/ip_tables_names", R_OK))
			continue;
		saved = host_run(WORDS(ipv6 ? "ip6tables-legacy-save" : "iptables-legacy-save"));
		iptables_translate(list, saved, ipv6);
		free(saved);
	}
	if (json_object_array_length(list))
		return ruleset;
	json_object_put(ruleset);
	return NULL;
}
