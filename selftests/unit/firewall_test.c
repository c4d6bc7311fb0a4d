// SPDX-License-Identifier: GPL-2.0
/* What the doctor makes of rulesets, written as nft -j writes them but with ' for ". */
#include "mpctl/cli/emit.h"
#include "mpctl/doctor/firewall.h"
#include "mpctl/doctor/iptables.h"
#include "tap.h"

#define WHERE		"'family':'inet','table':'t'"
#define INPUT(policy)	"{'chain':{" WHERE ",'name':'in','hook':'input','policy':'" policy "'}}"
#define RULE(chain, expr) ",{'rule':{" WHERE ",'chain':'" chain "','expr':[" expr "]}}"
#define MATCH(op, left, right) "{'match':{'op':'" op "','left':" left ",'right':" right "}},"
#define FIELD(proto, name) "{'payload':{'protocol':'" proto "','field':'" name "'}}"
#define DPORT(right)	MATCH("==", FIELD("udp", "dport"), right)
#define IIF(op, right)	MATCH(op, "{'meta':{'key':'iifname'}}", right)
#define ACCEPT		"{'accept':null}"
#define DROP		"{'drop':null}"

static void judge(const char *want, const char *name, struct json_object *ruleset)
{
	struct outer_packet packet = { .port = "eth1", .udp_port = 6089 };
	struct firewall_result r = firewall_judge(ruleset, &packet);
	char got[64];

	snprintf(got, sizeof(got), "%s%s%s",
		 !r.drops ? "passes" : r.certain ? "drops " : "may drop ", r.drops ? r.chain : "",
		 r.untracked ? " untracked" : "");
	check_str(ruleset ? got : "not JSON", want, name);
	json_object_put(ruleset);
}

static void gives(const char *want, const char *name, const char *objects)
{
	char text[2048];

	snprintf(text, sizeof(text), "{'nftables':[%s]}", objects);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	judge(want, name, json_tokener_parse(text));
}

/* As iptables-save prints a table whose policy is to drop. */
static void legacy_gives(const char *want, const char *name, const char *rules)
{
	struct json_object *ruleset = json_new();
	char text[2048];

	snprintf(text, sizeof(text), "*filter\n:INPUT DROP [0:0]\n:zone - [0:0]\n%s\nCOMMIT\n",
		 rules);
	iptables_translate(json_add_array(ruleset, "nftables"), text, false);
	judge(want, name, ruleset);
}

static void test_legacy(void)
{
	legacy_gives("drops INPUT", "iptables: rules that do not apply",
		     "-A INPUT -p tcp -m tcp --dport 6089 -j ACCEPT\n"
		     "-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT\n"
		     "-A INPUT ! -i eth1 -j ACCEPT\n"
		     "-A INPUT -j LOG --log-prefix \"in: \"");
	legacy_gives("passes", "iptables: a wildcard, and a range in a list",
		     "-A INPUT -i eth+ -p udp -m multiport --dports 53,6000:6100 -j ACCEPT");
	legacy_gives("passes", "iptables: new connections",
		     "-A INPUT -m state --state NEW -j ACCEPT");
	legacy_gives("drops zone", "iptables: a jump, and a comment that looks like a target",
		     "-A INPUT -m comment --comment \"a \\\" -j ACCEPT b\" -j zone\n"
		     "-A zone -j REJECT --reject-with icmp-port-unreachable");
	legacy_gives("may drop INPUT", "iptables: a source that may be a peer's",
		     "-A INPUT -s 192.0.2.0/24 -j ACCEPT");
	legacy_gives("drops INPUT untracked", "iptables: an exemption from conntrack",
		     "-A INPUT -p udp -m udp --dport 6089 -j CT --notrack");
}

int main(void)
{
	gives("drops in", "a policy of drop", INPUT("drop"));
	gives("drops in", "a rule for the port", INPUT("accept") RULE("in", DPORT("6089") DROP));
	gives("passes", "a rule for another", INPUT("accept") RULE("in", DPORT("53") DROP));
	gives("passes", "a range in a set",
	      INPUT("drop") RULE("in", DPORT("{'set':[53,{'range':[6000,6100]}]}") ACCEPT));
	gives("passes", "a named set",
	      INPUT("drop") ",{'set':{" WHERE ",'name':'s','elem':[6089]}}"
	      RULE("in", DPORT("'@s'") ACCEPT));
	gives("drops in", "TCP on the same port is no help",
	      INPUT("drop") RULE("in", MATCH("==", FIELD("tcp", "dport"), "6089") ACCEPT));
	gives("drops in", "nor are established connections",
	      INPUT("drop")
		      RULE("in", MATCH("in", "{'ct':{'key':'state'}}", "['established']") ACCEPT));
	gives("passes", "a wildcard", INPUT("drop") RULE("in", IIF("==", "'eth*'") ACCEPT));
	gives("drops in", "a negation", INPUT("drop") RULE("in", IIF("!=", "'eth1'") ACCEPT));
	gives("drops zone", "a jump",
	      INPUT("accept") RULE("in", "{'jump':{'target':'zone'}}") RULE("zone", DROP));
	gives("passes", "a return",
	      INPUT("drop") RULE("in", "{'jump':{'target':'zone'}}") RULE("in", ACCEPT)
	      RULE("zone", "{'return':null}") RULE("zone", DROP));
	gives("may drop in", "a source that may be a peer's",
	      INPUT("drop") RULE("in", MATCH("==", FIELD("ip", "saddr"), "'192.0.2.1'") ACCEPT));
	test_legacy();
	return tap_done();
}
