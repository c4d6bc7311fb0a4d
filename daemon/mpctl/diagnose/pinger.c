// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/param.h>

#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/diagnose/pinger.h"

#define CONNECT_MS	1500
#define PATIENCE_MS	25
#define PATIENCE_MAX_MS	1000
#define LAST_CHANCE_MS	500
#define BUSY_TRIES	30
#define SMALLEST_SIZE	256
/* A size is too large only if it is lost this many times running. */
#define SIZE_TRIES	5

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

static void count_echo(const struct mpnic_echo *echo, void *arg)
{
	struct pinger *p = arg;
	struct ping_count *c = &p->counts[echo->plane];
	uint32_t bit = BIT(echo->plane);

	p->slowest_ns = MAX(p->slowest_ns, echo->rtt_ns);
	for (struct awaited *a = p->awaited; a < p->awaited + PINGER_AWAITED; a++) {
		if (a->ticket != echo->ticket)
			continue;
		c->reached += !!(a->unreached & bit);
		a->unreached &= ~bit;
		if (!echo->rtt_ns || !(a->unreturned & bit))
			return;
		a->unreturned &= ~bit;
		c->rtt_least = c->returned++ ? MIN(c->rtt_least, echo->rtt_ns) : echo->rtt_ns;
		c->rtt_most = MAX(c->rtt_most, echo->rtt_ns);
		c->rtt_sum += echo->rtt_ns;
	}
}

static uint64_t patience_ms(const struct pinger *p)
{
	uint64_t slowest = p->slowest_ns;

	for_each_plane(i, p->peer.path_mask)
		slowest = MAX(slowest, p->peer.paths[i].rtt_ns);
	return MIN(PATIENCE_MS + 4 * slowest / 1000000, PATIENCE_MAX_MS);
}

static void await(struct pinger *p, const struct awaited *a, uint32_t planes, uint64_t end)
{
	for (uint64_t now = 0; now <= end && a->unreturned & planes;) {
		now = monotonic_ms();
		if (mpnic_echoes_read(p->echoes, end - MIN(end, now), count_echo, p))
			die(EXIT_FAILED, "answers were lost on this host; it is short of memory");
	}
}

void pinger_round(struct pinger *p, uint32_t size, uint32_t planes)
{
	struct awaited *a = &p->awaited[p->sent++ % PINGER_AWAITED];
	struct mpnic_ping ping = { .size = size };
	int err, tries = 0;

	if (!p->echoes)
		or_die(mpnic_echoes_open(client(), &p->echoes), "cannot probe");
	for (;;) {
		err = mpnic_ping(client(), p->echoes, p->dev->id, &p->peer.node, &ping);
		if (err != -EBUSY || ++tries == BUSY_TRIES)
			break;
		sleep_ms(100);
	}
	or_die(err, "cannot probe %s", format_peer(p->peer.name, &p->peer.node).s);
	/* A ping that went unpadded says nothing of its size. */
	ping.planes &= size ? ping.padded : ~0U;
	*a = (struct awaited){ ping.ticket, ping.planes, ping.planes };
	for_each_plane(i, ping.planes)
		p->counts[i].sent++;
	await(p, a, planes, monotonic_ms() + patience_ms(p));
}

void pinger_connect(struct pinger *p)
{
	uint64_t end = monotonic_ms() + CONNECT_MS;

	while (p->peer.state != MPNIC_PEER_STATE_UP) {
		if (monotonic_ms() > end)
			die(EXIT_FAILED, "%s answers on no plane of %s; try: mpctl doctor",
			    format_peer(p->peer.name, &p->peer.node).s, p->dev->ifname);
		pinger_round(p, 0, 0);
		sleep_ms(50);
		pinger_read(p);
	}
	memset(p->awaited, 0, sizeof(p->awaited));
	memset(p->counts, 0, sizeof(p->counts));
}

void pinger_finish(struct pinger *p)
{
	uint64_t end = monotonic_ms() + LAST_CHANCE_MS;

	for (const struct awaited *a = p->awaited; a < p->awaited + PINGER_AWAITED; a++)
		await(p, a, ~0U, end);
	pinger_read(p);
}

static uint32_t size_passes(struct pinger *p, uint32_t size, uint32_t planes)
{
	uint32_t passed = 0;

	memset(p->awaited, 0, sizeof(p->awaited));
	memset(p->counts, 0, sizeof(p->counts));
	for (int tries = 0; tries < SIZE_TRIES && passed != planes; tries++) {
		pinger_round(p, size, planes & ~passed);
		for_each_plane(i, planes)
			passed |= p->counts[i].reached ? BIT(i) : 0;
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
