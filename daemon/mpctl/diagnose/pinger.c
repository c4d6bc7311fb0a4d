// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/param.h>

#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/diagnose/pinger.h"

#define PATIENCE_MS	25
#define PATIENCE_MAX_MS	1000
#define SMALLEST_SIZE	256
/* A size is too large only if it is lost this many times running. */
#define SIZE_TRIES	3

bool pinger_read(struct pinger *p)
{
	struct mpnic_peer now;
	int err = mpnic_peer_get(client(), p->dev->id, &p->peer.node, &now);

	if (err == -ENOENT)
		return false;
	or_die(err, "cannot read peer %s", format_peer(p->peer.name, &p->peer.node).s);
	p->peer = now;
	return true;
}

bool pinger_send(struct pinger *p, uint32_t size)
{
	int err;

	p->out = false;
	if (!pinger_read(p))
		return false;
	p->before = p->peer;
	err = mpnic_probe_peer(client(), p->dev->id, &p->peer.node, size);
	if (err != -EBUSY && err != -ENOENT)
		or_die(err, "cannot probe %s", format_peer(p->peer.name, &p->peer.node).s);
	p->out = !err;
	return p->out;
}

void pinger_count(struct pinger *p, struct ping_count counts[MPNIC_MAX_PLANES])
{
	for_each_plane(i, p->out ? p->peer.path_mask & p->before.path_mask : 0) {
		const struct mpnic_path *now = &p->peer.paths[i], *before = &p->before.paths[i];
		struct ping_count *c = &counts[i];
		bool returned = now->pings_returned != before->pings_returned;

		/* Only a path's latest ping is matched, so another program's spoils ours. */
		if (now->pings - before->pings != 1)
			continue;
		c->sent++;
		c->reached += returned || now->pings_reached != before->pings_reached;
		if (!returned)
			continue;
		c->rtt_least =
			c->returned++ ? MIN(c->rtt_least, now->ping_rtt_ns) : now->ping_rtt_ns;
		c->rtt_most = MAX(c->rtt_most, now->ping_rtt_ns);
		c->rtt_sum += now->ping_rtt_ns;
	}
	p->out = false;
}

static bool all_returned(const struct pinger *p, uint32_t planes)
{
	for_each_plane(i, planes & p->peer.path_mask) {
		const struct mpnic_path *now = &p->peer.paths[i], *before = &p->before.paths[i];

		if (now->pings != before->pings && now->pings_returned == before->pings_returned)
			return false;
	}
	return true;
}

static uint64_t patience_ms(const struct mpnic_peer *peer)
{
	uint64_t slowest = 0;

	for_each_plane(i, peer->path_mask)
		slowest = MAX(slowest, MAX(peer->paths[i].rtt_ns, peer->paths[i].ping_rtt_ns));
	return MIN(PATIENCE_MS + 4 * slowest / 1000000, PATIENCE_MAX_MS);
}

void pinger_round(struct pinger *p, uint32_t size, uint32_t planes,
		  struct ping_count counts[MPNIC_MAX_PLANES])
{
	uint64_t end;
	bool late;

	for (int tries = 0; !pinger_send(p, size); tries++) {
		if (tries == 30)
			die(EXIT_FAILED, "cannot probe %s: %s",
			    format_peer(p->peer.name, &p->peer.node).s, mpnic_error(client()));
		sleep_ms(100);
	}
	end = monotonic_ms() + patience_ms(&p->peer);
	do {
		sleep_ms(1);
		late = monotonic_ms() > end;
	} while (pinger_read(p) && !late && !all_returned(p, planes));
	pinger_count(p, counts);
}

static uint32_t size_passes(struct pinger *p, uint32_t size, uint32_t planes)
{
	struct ping_count counts[MPNIC_MAX_PLANES] = {};
	uint32_t passed = 0;

	for (int tries = 0; tries < SIZE_TRIES && passed != planes; tries++) {
		pinger_round(p, size, planes & ~passed, counts);
		for_each_plane(i, planes)
			passed |= counts[i].reached ? BIT(i) : 0;
	}
	return passed;
}

void pinger_largest(struct pinger *p, uint32_t planes, uint32_t sizes[MPNIC_MAX_PLANES])
{
	uint32_t most[MPNIC_MAX_PLANES] = {};

	for_each_plane(i, planes) {
		sizes[i] = 0;
		most[i] = MIN(p->dev->planes[i].mtu, UINT16_MAX);
	}
	/* A bisection for each plane in turn; every plane that a size bears on learns from it. */
	for_each_plane(i, planes) {
		for (uint32_t size = most[i]; MAX(sizes[i], SMALLEST_SIZE) < most[i];
		     size = (MAX(sizes[i], SMALLEST_SIZE) + most[i] + 1) / 2) {
			uint32_t open = 0, passed;

			for_each_plane(j, planes)
				open |= sizes[j] < size && size <= most[j] ? BIT(j) : 0;
			passed = size_passes(p, size, open);
			for_each_plane(j, passed)
				sizes[j] = size;
			for_each_plane(j, open & ~passed)
				most[j] = size - 1;
		}
	}
}
