// SPDX-License-Identifier: GPL-2.0
/* One socket serves all ports, since the right to open more is soon given up. */
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/socket.h>

#include "lib/util/clock.h"
#include "mpnicd/daemon.h"
#include "mpnicd/health/lldp.h"

#define LISTEN_MS	1000
#define FRAMES_AT_ONCE	256
/* News is saved at once; that a switch is still there, only this often. */
#define REFRESH_MS	60000

static struct {
	int fd;
	uint32_t joined[SWITCHES_MAX];	/* ifindexes */
	unsigned int n_joined;
	struct switches heard;
	bool changed, refreshed;
	uint64_t listened_ms, saved_ms;
} lldp = { .fd = -1 };

void lldp_open(void)
{
	lldp.fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, htons(ETH_P_LLDP));
}

static const struct mpnic_plane *plane_on(const struct daemon *dm, uint32_t ifindex)
{
	const struct device *d;

	TAILQ_FOREACH(d, &dm->devices, entry) {
		for_each_plane(i, d->dev.plane_mask)
			if (d->dev.planes[i].port == ifindex)
				return &d->dev.planes[i];
	}
	return NULL;
}

/* A NIC drops the frames unless it is told of their group. */
static bool set_membership(int option, uint32_t ifindex)
{
	const struct packet_mreq nearest_bridge = {
		.mr_ifindex = ifindex,
		.mr_type = PACKET_MR_MULTICAST,
		.mr_alen = ETH_ALEN,
		.mr_address = { 0x01, 0x80, 0xc2, 0x00, 0x00, 0x0e },
	};

	return !setsockopt(lldp.fd, SOL_PACKET, option, &nearest_bridge, sizeof(nearest_bridge));
}

static void join(uint32_t ifindex)
{
	for (unsigned int i = 0; i < lldp.n_joined; i++)
		if (lldp.joined[i] == ifindex)
			return;
	if (lldp.n_joined < ARRAY_SIZE(lldp.joined) &&
	    set_membership(PACKET_ADD_MEMBERSHIP, ifindex))
		lldp.joined[lldp.n_joined++] = ifindex;
}

static void follow_ports(const struct daemon *dm)
{
	const struct device *d;

	for (unsigned int i = lldp.n_joined; i--;) {
		if (plane_on(dm, lldp.joined[i]))
			continue;
		set_membership(PACKET_DROP_MEMBERSHIP, lldp.joined[i]);
		lldp.joined[i] = lldp.joined[--lldp.n_joined];
	}
	TAILQ_FOREACH(d, &dm->devices, entry) {
		for_each_plane(i, d->dev.plane_mask)
			join(d->dev.planes[i].port);
	}
}

static bool take_frame(const struct daemon *dm)
{
	struct far_end end = { .seen = realtime_ms() / 1000 };
	const struct mpnic_plane *plane;
	struct sockaddr_ll from = {};
	uint8_t frame[ETH_DATA_LEN];
	ssize_t len = recvfrom(lldp.fd, frame, sizeof(frame), 0, (struct sockaddr *)&from,
			       &(socklen_t){ sizeof(from) });

	plane = len < 0 ? NULL : plane_on(dm, from.sll_ifindex);
	if (plane && lldp_parse(frame, len, &end)) {
		str_copy(end.port, plane->port_name, sizeof(end.port));
		lldp.changed |= switches_note(&lldp.heard, &end);
		lldp.refreshed = true;
	}
	return len >= 0;
}

void lldp_round(struct daemon *dm)
{
	if (lldp.fd < 0 || dm->now - lldp.listened_ms < LISTEN_MS)
		return;
	lldp.listened_ms = dm->now;
	follow_ports(dm);
	for (int i = 0; i < FRAMES_AT_ONCE && take_frame(dm); i++)
		;
	if (!lldp.changed && (!lldp.refreshed || dm->now - lldp.saved_ms < REFRESH_MS))
		return;
	lldp.saved_ms = dm->now;
	lldp.changed = false;
	/* What could not be saved is tried again. */
	lldp.refreshed = switches_save(&lldp.heard, realtime_ms() / 1000) != 0;
}
