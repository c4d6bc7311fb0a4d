// SPDX-License-Identifier: GPL-2.0
/* Whose cable is wrong: every single mistake among four hosts, seen from host 0. */
#include <stdlib.h>

#include "mpctl/cabling/wiring.h"
#include "tap.h"

#define HOSTS	4
#define PLANES	4

/* The network that each port is plugged into. */
static unsigned int net[HOSTS][PLANES];

/* The planes that host 0's peers have no port for. */
static uint32_t lacking;

/* Of the last finding. */
static char message[sizeof(((struct finding *)0)->message)];

static struct mpnic_dev dev = { .plane_mask = BIT(PLANES) - 1 };

static void rewire(void)
{
	for (int i = 0; i < HOSTS * PLANES; i++)
		net[i / PLANES][i % PLANES] = i % PLANES;
}

static uint32_t heard(unsigned int port, unsigned int host)
{
	uint32_t planes = 0;

	for (unsigned int i = 0; i < PLANES; i++)
		planes |= net[host][i] == net[0][port] ? BIT(i) : 0;
	return host ? planes & ~lacking : planes;
}

/* Whether the findings are all of one kind, and on just these ports. */
static bool finds(unsigned int hosts, const char *kind, uint32_t ports)
{
	struct witness witnesses[HOSTS] = {};
	struct findings all = {};
	uint32_t named = 0;
	bool ok = true;

	for (unsigned int i = 0; i < PLANES; i++) {
		dev.planes[i].index = i;
		dev.planes[i].hears_own = heard(i, 0) & ~BIT(i);
		for (unsigned int h = 1; h < hosts; h++) {
			witnesses[h - 1].node.bytes[0] = h;
			witnesses[h - 1].hears[i] = heard(i, h);
			witnesses[h - 1].absent = lacking;
			witnesses[h - 1].lacks = lacking;
		}
	}
	wiring_judge(&dev, &(struct wiring){ witnesses, hosts - 1 }, &all);
	for (size_t i = 0; i < all.count; i++) {
		if (all.list[i].severity == SEVERITY_NOTE)
			continue;
		memcpy(message, all.list[i].message, sizeof(message));
		ok &= !strcmp(all.list[i].check, kind);
		named |= all.list[i].plane < 0 ? 0 : BIT(all.list[i].plane);
	}
	free(all.list);
	return ok && named == ports;
}

/* Our port 2 leads to port 3 of host 1, and our port 3 to port 2 of host 2. */
static void test_straight_cables(void)
{
	rewire();
	net[0][2] = PLANES;
	net[1][3] = PLANES;
	net[0][3] = PLANES + 1;
	net[2][2] = PLANES + 1;
	check(finds(HOSTS, "wrong-plane", BIT(2) | BIT(3)) && strstr(message, "cabled straight"),
	      "straight cables beside switched planes are named as such");
	for (unsigned int i = 2; i < PLANES; i++) {
		dev.planes[i].has_neighbour = true;
		dev.planes[i].neighbour.bytes[0] = i - 1;
	}
	check(finds(HOSTS, "", 0), "beside routed planes, the module knows them, and they pass");
	net[0][0] = PLANES + 2;
	check(finds(HOSTS, "silent", BIT(0)), "but a port that hears nobody does not");
	dev.planes[2].has_neighbour = false;
	dev.planes[3].has_neighbour = false;
}

int main(void)
{
	bool own_swap = true, far_swap = true, own_double = true, far_double = true, joined = true;

	rewire();
	check(finds(HOSTS, "", 0) && finds(2, "", 0), "right cabling has no finding");
	for (unsigned int n = 0; n < PLANES * PLANES; n++) {
		unsigned int a = n / PLANES, b = n % PLANES;

		for (unsigned int hosts = 3; hosts <= HOSTS && a != b; hosts++) {
			rewire();
			net[0][a] = b;
			own_double &= finds(hosts, "same-plane", BIT(a));
			net[0][b] = a;
			own_swap &= finds(hosts, "swapped", BIT(a) | BIT(b));
			rewire();
			net[1][a] = b;
			far_double &= finds(hosts, "peer", BIT(b));
			net[1][b] = a;
			far_swap &= finds(hosts, "peer", BIT(a) | BIT(b));
			rewire();
			for (unsigned int h = 0; h < hosts; h++)
				net[h][a] = b;
			joined &= finds(hosts, "joined", BIT(a) | BIT(b));
		}
	}
	check(own_swap, "our swapped ports are named");
	check(far_swap, "a peer's swapped ports are blamed on it");
	check(own_double, "of our two ports on one plane, the stray one is named");
	check(far_double, "a peer's two ports on one plane are blamed on it");
	check(joined, "joined planes are told from two ports on one");
	memset(net, 0, sizeof(net));
	check(finds(HOSTS, "", 0) && finds(2, "", 0) && wiring_is_one_segment(&dev),
	      "one segment for all ports is no fault");
	lacking = BIT(2);
	check(finds(2, "", 0), "nor is it if a peer lacks a plane");
	rewire();
	check(finds(2, "", 0) && !wiring_is_one_segment(&dev),
	      "a plane that every peer lacks is no fault");
	lacking = 0;
	memset(net[0], 0, sizeof(net[0]));
	check(finds(HOSTS, "same-plane", BIT(1) | BIT(2) | BIT(3)),
	      "all our ports on one plane of four are not taken for one segment");
	test_straight_cables();
	rewire();
	net[0][2] = PLANES;
	check(finds(HOSTS, "silent", BIT(2)), "a port on a foreign network is named");
	dev.planes[2].state = MPNIC_STATE_DRAINED;
	dev.planes[2].no_carrier = true;
	check(finds(HOSTS, "unplugged", BIT(2)), "a drained port without carrier is unplugged");
	return tap_done();
}
