// SPDX-License-Identifier: GPL-2.0
/* The plan's reader. Given a file, this prints the rows that it reads there instead. */
#include <glob.h>
#include <stdlib.h>

#include "lib/util/json.h"
#include "mpctl/cabling/compare.h"
#include "mpctl/cabling/csv.h"
#include "mpctl/cabling/portname.h"
#include "mpctl/cli/host.h"
#include "tap.h"

#define HEADER	"host,port,plane,switch,switch_port\n"
#define CLEAN	"h1/p0/0/leaf0/Eth1 h1/p1/1/leaf1/Eth1 "

static char result[4096];

static const char *describe(struct plan *plan, bool ok)
{
	str_copy(result, ok ? "" : plan->error, sizeof(result));
	for (const struct plan_row *r = plan->rows; ok && r < plan->rows + plan->count; r++)
		str_append(result, sizeof(result), "%s/%s/%u/%s/%s ", r->host, r->port, r->plane,
			   r->switch_name, r->switch_port);
	plan_free(plan);
	return result;
}

static const char *parse(const char *bytes, size_t len)
{
	char *copy = calloc(1, len + 1);
	struct plan plan;

	memcpy(copy, bytes, len);
	return describe(&plan, plan_parse(&plan, copy, len));
}

static void same(const char *name, const char *text)
{
	check_str(parse(text, strlen(text)), CLEAN, name);
}

static void refused(const char *text, const char *cause)
{
	if (!check(strstr(parse(text, strlen(text)), cause), "refused: %s", cause))
		printf("# got '%s'\n", result);
}

/* One plan, as the first release wrote it and as spreadsheets saved it again. */
static void test_samples(void)
{
	glob_t found = {};
	struct plan plan;

	check(!glob("samples/plan-1/*.csv", 0, NULL, &found), "there are samples");
	for (size_t i = 0; i < found.gl_pathc; i++)
		check_str(describe(&plan, plan_load(&plan, found.gl_pathv[i])),
			  "h1/p0/0/Zürich €/Eth1 h1/p1/1/=leaf,1/Eth1 ", found.gl_pathv[i]);
	globfree(&found);
}

/* The findings for h1.dc, whose p0 and p1 are on Eth1/3 of leaf0 and leaf1. */
static const char *compare(const char *text)
{
#define HEARD(n) "{'name':'p" #n "','chassis':[{'name':[{'value':'leaf" #n ".dc'}]}]," \
		 "'port':[{'id':[{'value':'Eth1/3'}]}]}"
	static struct mpnic_dev dev = {
		.name = "h1.dc", .plane_mask = 3,
		.planes[0] = { .port = 7, .port_name = "p0" },
		.planes[1] = { .index = 1, .port = 8, .port_name = "p1" },
	};
	struct link link = {
		.ifindex = 8,
		.altnames = (char *[]){ "enp59s0f1np1-to-plane-one" },
		.n_altnames = 1,
	};
	struct findings all = {};
	struct plan plan;
	struct comparison c = {
		&plan, &(struct links){ .all = &link, .count = 1 },
		json_tokener_parse("{'lldp':[{'interface':[" HEARD(0) "," HEARD(1) "]}]}"), &all,
	};
	bool ok = plan_parse(&plan, strdup(text), strlen(text));

	str_copy(result, plan.error, sizeof(result));
	if (ok)
		str_append(result, sizeof(result), "switches %x", plan_compare(&c, &dev));
	for (size_t i = 0; i < all.count; i++)
		str_append(result, sizeof(result), "; %s", all.list[i].message);
	json_object_put(c.lldp);
	free(all.list);
	plan_free(&plan);
	return result;
}

static const char *compare_headed(const char *headings)
{
	char text[256];

	snprintf(text, sizeof(text),
		 "host,port,plane,%s\nh1,p0,0,leaf0,Ethernet1/3\nh1,p1,1,leaf1,Et1/3\n", headings);
	return compare(text);
}

static void test_headings(void)
{
	static const char *const known[] = {
		"Leaf,Leaf Port", "ToR,ToR interface", "leaf_switch,LeafSwitchPort",
		"Remote Device,Remote Port", "LLDP neighbor,lldp port id",
		"Z-side device,Z-side port", "switch,SW Port #",
		"Switch Hostname,switch_port",
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		check_str(compare_headed(known[i]), "switches 3", known[i]);
	check_str(compare_headed("Commutateur,Prise"),
		  "switches 0; line 2 of the plan gives no switch, and what it has under 'Commutateur', 'Prise' was not compared",
		  "unknown headings are named");
	check(strstr(compare_headed("Leaf,Peer"), "'Leaf', 'Peer' was not"),
	      "so are two that could each be the switch");
	check(strstr(compare_headed("switch,"), "no switch port, and what it has under column 5"),
	      "and a column without a heading");
	check(strstr(compare_headed("Switch MAC,Rack"), "under 'Switch MAC' was"),
	      "and one that names the switch in some other way");
	check_str(compare_headed("Rack,Cable length"), "switches 0", "harmless columns are not");
	check_str(compare_headed("Description,Building"), "switches 0", "nor are these");
	check_str(compare("host,port,plane,switch,switch_port,Salle\nh1,p0,0,,,B\nh1,p1,1,,,B\n"),
		  "switches 0", "nor any other, in a plan that has the switch's columns");
}

static void test_comparison(void)
{
	check_str(compare(HEADER "H1,p0,0,leaf0,e1/3\n"
			  "h1,enp59s0f1np1-to-plane-one,1,leaf1,Eth1/3\n"),
		  "switches 3", "a port may be planned by its altname");
	check(strstr(compare(HEADER "h1,p0,0,leaf0,Ethernet1/30\nh1,p1,1\n"), "p0 is plugged"),
	      "another switch port is found out");
	check_str(compare(HEADER "h1,p0,0\nh1,p1,1\nh1,-,2,-,-\nh1,-,3,-,-\n"), "switches 0",
		  "'-' plans a host without a plane");
	check(strstr(compare(HEADER "h1,p0,0\nh1,-,1\n"), "gives this host no port there"),
	      "and a port there is found out");
	check_str(compare(HEADER "h1,p0,0,leaf0,Et1/3\nH1.dc,p0,0,leaf0.dc,Ethernet1/3\nh1,p1,1\n"),
		  "switches 1", "a cable may be planned twice, in other words");
	check(strstr(compare(HEADER "h1,p0,0\nh1.dc,p0,0,leaf9\nh1,p1,1\n"), "p0 is plugged"),
	      "both of its rows are compared");
	check_str(compare(HEADER "h1.dc,p0,0\nh1.dc,p1,1\nh1.lab,p0,1\nh1.lab,p1,0\n"),
		  "switches 0", "hosts of two domains are two hosts");
	refused(HEADER "h1,p0,0,s,1\nh1-b,p0,0\nH1.dc,p0,0,s,2\n",
		"line 4: port p0 of H1.dc is planned differently on line 2, where it is called h1");
	refused(HEADER "h1.b,p1,0\nh1.a,p0,0\nh1,p0,0\n", "line 4: h1 has plane 0 on port p0 here");
	refused(HEADER "h1,p0,0,s,Eth1/3\nh2,p0,0,S.dc,Ethernet1/3\n",
		"line 3: port Ethernet1/3 of switch S.dc is given to h2");
}

/* The names on a line are one port, and no two lines are. */
static void test_port_names(void)
{
	static const char *const ports[][6] = {
		{ "Ethernet1/3", "Eth1/3", "et1/3", "ethernet-1/3", "Ethernet 1/03" },
		{ "Ethernet13" }, { "Ethernet1/30" }, { "Ethernet1/3/1" }, { "Ethernet1/3.1" },
		{ "Ethernet1/3:1" }, { "1/3" }, { "Ethernet3", "Et3" }, { "3" }, { "Ethernet103" },
		{ "Ethernet0" }, { "eth0" }, { "Management3", "Ma3", "mgmt3" },
		{ "GigabitEthernet1/0/3", "Gi1/0/3", "Gig 1/0/3", "GE1/0/3", "ge-1/0/3" },
		{ "TenGigabitEthernet1/0/3", "Te1/0/3", "TenGigE1/0/3",
		"Ten-GigabitEthernet1/0/3" },
		{ "TwoGigabitEthernet1/0/3", "Tw1/0/3" }, { "TwentyFiveGigE1/0/3", "Twe1/0/3" },
		{ "FortyGigabitEthernet1/0/3", "Fo1/0/3" }, { "FourHundredGigE1/0/3", "FH1/0/3" },
		{ "HundredGigE1/0/3", "Hu1/0/3", "HundredGigabitEthernet1/0/3" },
		{ "xe-1/0/3", "XE1/0/3" }, { "et-1/0/3" }, { "100GE1/0/3" }, { "10GE1/0/3" },
		{ "swp3", "SWP 3" }, { "swp3s0" }, { "swp3s1" }, { "swp30" }, { "" },
	};
	const size_t width = ARRAY_SIZE(ports[0]), count = ARRAY_SIZE(ports) * width;

	result[0] = '\0';
	for (size_t i = 0; i < count * count; i++) {
		size_t x = i / count, y = i % count;
		const char *a = ports[x / width][x % width], *b = ports[y / width][y % width];

		if (a && b && !portname_compare(a, b) != (x / width == y / width))
			str_append(result, sizeof(result), "%s ~ %s; ", a, b);
	}
	check_str(result, "", "a port's spellings are equal, and different ports never are");
}

static void round_trip(const char *cell, const char *written, const char *read)
{
	char *text, want[128];
	size_t len;
	FILE *out = open_memstream(&text, &len);

	fputs(HEADER "h1,p0,0,", out);
	csv_put(out, cell, false);
	csv_put(out, "1", true);
	fclose(out);
	snprintf(want, sizeof(want), "h1/p0/0/%s/1 ", read);
	check(strstr(text, written) && !strcmp(parse(text, len), want),
	      "a cell is written as %s, and read back", written);
	free(text);
}

static bool survives_noise(void)
{
	static const char *const pieces[] = {
		HEADER, "h1", "p0", "0", ",",	     ",", ";",
		"\"",	"\n", "\r", " ", "\xc2\xa0", "#", "'=",
	};

	srandom(1);
	for (int round = 0; round < 5000; round++) {
		char text[1024] = HEADER;

		for (int i = 0; i < 16; i++)
			str_append(text, sizeof(text), "%s", pieces[random() % ARRAY_SIZE(pieces)]);
		if (!parse(text, strlen(text))[0])
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	struct plan plan;

	if (argc > 1) {
		bool ok = plan_load(&plan, argv[1]);

		fprintf(ok ? stdout : stderr, "%s\n", describe(&plan, ok));
		return !ok;
	}
	same("the clean plan", HEADER "h1,p0,0,leaf0,Eth1\nh1,p1,1,leaf1,Eth1\n");
	same("semicolons, a byte-order mark and CRLF",
	     "\xef\xbb\xbfhost;port;plane;switch;switch_port\r\nh1;p0;0;leaf0;Eth1\r\nh1;p1;1,0;leaf1;Eth1");
	same("tabs, and CR alone",
	     "host\tport\tplane\tswitch\tswitch_port\rh1\tp0\t0\tleaf0\tEth1\rh1\tp1\t1\tleaf1\tEth1\r");
	same("quotes and blanks",
	     HEADER "\"h1\", \"p0\" ,\" 0\",leaf0\xc2\xa0,Eth1\n h1 ,p1,1.0,\"leaf1\",\"Eth1\"\n");
	same("title rows, empty rows and remarks",
	     "sep=,\n\"Hall B, \"\"new\"\"\",,\n,,,,\n" HEADER
	     "\nh1,p0,0,leaf0,Eth1\n,,,,\n# rack 2\nh1,p1,1E+00,leaf1,Eth1,,\n\n");
	same("other letter case, order and columns",
	     "Notes,Switch Port,PLANE,Hostname,Switch,Port\n\"two\nlines\",Eth1,1,h1,leaf1,p1\n"
	     "#7,Eth1,0,h1,leaf0,p0\n");
	same("joined exports", HEADER "h1,p0,0,leaf0,Eth1\n" HEADER "h1,p1,1,leaf1,Eth1\n");
	same("a quote inside a cell",
	     "\"Hall B\" plan\nnote," HEADER
	     "19\" rack,h1,p0,0,leaf0,Eth1\n3\",h1,p1,1,leaf1,Eth1\n");
	test_samples();
	test_headings();
	test_comparison();
	test_port_names();

	refused("", "no row names the columns");
	refused("title\nhost,port,rail\n", "line 2: the header has no column 'plane'");
	refused("host,port,plane,Port\n", "line 1: two columns give the port");
	refused(HEADER, "a header and no rows");
	refused(HEADER "\nh1,p0\n", "line 3: the row has no plane");
	refused(HEADER "h1,p0,1.5\n", "line 2: the plane '1.5' is not a number");
	refused(HEADER "h1,p0,32\n", "line 2: the plane '32'");
	refused(HEADER "h1,p0,0,leaf,0,Eth1\n", "line 2: 'Eth1' is in column 6");
	refused(HEADER "h1,p0,0\n\"h1,p1,1\n", "line 3: a quote is never closed");
	refused(HEADER "h1,p0,0,\"a\" b\nh1,p1,1,\"c\"\n",
		"line 2: text follows a closing quote");
	refused(HEADER "h1,p0,0\nH1,P0,1\n",
		"line 3: port P0 of H1 is planned differently on line 2");
	refused(HEADER "h1,p0,0\nh1,p1,0\n", "line 3: h1 has plane 0 on port p1 here");
	refused(HEADER "h1,p0,0,s,1\nh2,p0,0,s,1\n", "line 3: port 1 of switch s is given to h2");
	check(strstr(parse("PK\3\4\0\0\0", 7), "not text"), "a workbook is refused");
	check(strstr(parse(HEADER "h1\0,p0,0\n", sizeof(HEADER) + 8), "NUL bytes"),
	      "so is a NUL in a cell");
	check(strstr(describe(&plan, plan_load(&plan, "/dev/zero")), "at most 16 MiB"),
	      "an endless file is refused");

	round_trip("=cmd()", ",\"'=cmd()\",", "=cmd()");
	round_trip("a,\"b\"", ",\"a,\"\"b\"\"\",", "a,\"b\"");
	round_trip("a\nb", ",a\\x0ab,", "a\\x0ab");
	check(survives_noise(), "random text gives rows or a cause");
	check(same_host("GPU1", "gpu1.example") && !same_host("gpu1", "gpu10") &&
	      !same_host("gpu1.a", "gpu1.b"), "hosts match without their domain, and only then");
	return tap_done();
}
