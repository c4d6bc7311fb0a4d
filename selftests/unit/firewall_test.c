// SPDX-License-Identifier: GPL-2.0
/* What the doctor makes of rulesets, written as nft -j writes them but with ' for ". */
#include "mpctl/firewall.h"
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

static void gives(const char *want, const char *name, const char *objects)
{
	struct outer_packet packet = { .port = "eth1", .udp_port = 6089 };
	struct json_object *ruleset;
	struct firewall_result r;
	char text[2048], got[64];

	snprintf(text, sizeof(text), "{'nftables':[%s]}", objects);
	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	ruleset = json_tokener_parse(text);
	r = firewall_judge(ruleset, &packet);
	snprintf(got, sizeof(got), "%s%s", !r.drops ? "passes" : r.certain ? "drops " : "may drop ",
		 r.drops ? r.chain : "");
	check_str(ruleset ? got : text, want, name);
	json_object_put(ruleset);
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
	return tap_done();
}
