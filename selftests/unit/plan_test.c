// SPDX-License-Identifier: GPL-2.0
/* The plan's reader. Given a file, this prints the rows that it reads there instead. */
#include <stdlib.h>

#include "mpctl/cabling/csv.h"
#include "mpctl/cabling/plan.h"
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

static void utf16(void)
{
	static const char text[] = "Host\tPort\tPlane\tSwitch\tSwitch port\r\n"
				   "h1\tp0\t0\tleaf0\tEth1\r\nh1\tp1\t1\tleaf1\tEth1\r\n";
	char wide[2 * sizeof(text)] = "\xff\xfe";

	for (size_t i = 0; text[i]; i++)
		wide[2 + 2 * i] = text[i];
	check_str(parse(wide, sizeof(wide)), CLEAN, "UTF-16");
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
	utf16();

	refused("", "no row names the columns");
	refused("title\nhost,port,rail\n", "line 2: the header has no column 'plane'");
	refused("host,port,plane,Port\n", "line 1: two columns give the port");
	refused(HEADER, "a header and no rows");
	refused(HEADER "\nh1,p0\n", "line 3: the row has no plane");
	refused(HEADER "h1,p0,1.5\n", "line 2: the plane '1.5' is not a number");
	refused(HEADER "h1,p0,32\n", "line 2: the plane '32'");
	refused(HEADER "h1,p0,0,leaf,0,Eth1\n", "line 2: 'Eth1' is in column 6");
	refused(HEADER "h1,p0,0\n\"h1,p1,1\n", "line 3: a quote is never closed");
	refused(HEADER "h1,p0,0\nH1,P0,1\n",
		"line 3: port P0 of H1 is planned differently on line 2");
	refused(HEADER "h1,p0,0\nh1,p1,0\n", "line 3: h1 has plane 0 on port p1 here");
	refused(HEADER "h1,p0,0,s,1\nh2,p0,0,s,1\n", "line 3: port 1 of switch s is given to h2");
	check(strstr(parse("PK\3\4\0\0\0", 7), "not text"), "a workbook is refused");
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
