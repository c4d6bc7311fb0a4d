// SPDX-License-Identifier: GPL-2.0
/* The verdict on a host as a whole: whether its peers answer at all. */
#include <string.h>
#include <sys/param.h>

#include "lib/health/verdict.h"
#include "lib/netlink/names.h"
#include "lib/util/util.h"

/* So many peers that are silent now stand for those that were not tried. */
#define QUORUM	8

#define SAY(...) str_append(reach->summary, sizeof(reach->summary), __VA_ARGS__)

const char *mpnic_trouble_name(enum mpnic_trouble trouble)
{
	static const char *const names[MPNIC_TROUBLE_COUNT] = {
		[MPNIC_TROUBLE_NONE] = "none",
		[MPNIC_TROUBLE_MTU] = "mtu",
		[MPNIC_TROUBLE_PARTED] = "parted",
		[MPNIC_TROUBLE_CUT_OFF] = "cut-off",
		[MPNIC_TROUBLE_KEY] = "key",
		[MPNIC_TROUBLE_VERSION] = "wire-version",
	};

	return names[trouble];
}

bool mpnic_is_cut_off(const struct mpnic_host_evidence *host)
{
	if (host->answering || (host->untested && host->silent_now < QUORUM))
		return false;
	return host->silent.peers || host->silent_now ||
	       (host->searched && (host->had_peers || host->stranger.seen));
}

/* One that was last heard while peers still answered is not why they stopped. */
static bool stranger_explains(const struct mpnic_host_evidence *host)
{
	return host->stranger.seen &&
	       (!host->silent.peers || host->stranger.heard_ms <= host->silent.youngest_ms);
}

static void judge_cut_off(const struct mpnic_host_evidence *host, struct mpnic_reach *reach)
{
	const struct mpnic_stranger *who = &host->stranger;
	char address[MPNIC_ADDR_STRLEN];

	SAY("is cut off: ");
	if (stranger_explains(host)) {
		bool key = who->oddity == MPNIC_ODDITY_KEY;

		reach->trouble = key ? MPNIC_TROUBLE_KEY : MPNIC_TROUBLE_VERSION;
		SAY("no peer answers, and the host at %s has another %s",
		    mpnic_addr_format(&who->address, address), key ? "key" : "wire version");
		return;
	}
	reach->trouble = MPNIC_TROUBLE_CUT_OFF;
	SAY("it had peers, and none answers on any plane");
}

void mpnic_judge_reach(const struct mpnic_evidence *ev, struct mpnic_reach *reach)
{
	const struct mpnic_host_evidence *host = &ev->host;
	const struct mpnic_tally *silent = &host->silent;

	*reach = (struct mpnic_reach){
		.answering = host->answering,
		.silent = silent->peers,
		.n_named = MIN(silent->peers, MPNIC_BLAMED_MAX),
		.silent_ms = silent->peers ? silent->youngest_ms : MPNIC_NEVER,
	};
	memcpy(reach->named, silent->first, sizeof(reach->named));
	if (mpnic_is_cut_off(host)) {
		judge_cut_off(host, reach);
	} else if (host->answering && silent->peers > host->answering + host->untested) {
		reach->trouble = MPNIC_TROUBLE_PARTED;
		SAY("has lost %u of its %u peers", silent->peers,
		    silent->peers + host->answering + host->untested);
	} else if (host->answering && host->untested >= QUORUM && host->drawn >= QUORUM &&
		   4 * host->drawn_silent >= 3 * host->drawn) {
		reach->trouble = MPNIC_TROUBLE_PARTED;
		SAY("has lost most of its peers: %u of %u drawn at random", host->drawn_silent,
		    host->drawn);
	} else if (host->answering && host->closed == host->answering && !host->untested) {
		reach->trouble = MPNIC_TROUBLE_PARTED;
		SAY("shares no undrained plane with its peers");
	} else if (2 * host->other_mtus > host->answering) {
		reach->trouble = MPNIC_TROUBLE_MTU;
		SAY("has an MTU of %u, and its peers %u", host->mtu, host->other_mtu);
	}
}
