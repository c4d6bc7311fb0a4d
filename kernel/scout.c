// SPDX-License-Identifier: GPL-2.0
/* Undoes ECMP collisions. A path that keeps a queue, and carries less than
 * another to the same peer, sends two pings at once: from its source port and
 * from a new one. It moves if the new one wins clearly. A queue at either host's
 * port delays both alike, and moves nothing.
 */
#include "probe.h"
#include "scout.h"

/* The pause is two round trips, doubled for every second race that is lost. */
#define MAX_DEFEATS	16
#define MIN_GAIN_NS	(MPNIC_ACK_DELAY_NS / 4)

static void race(struct mpnic_peer *peer, struct mpnic_path *path, ktime_t now,
		 struct sk_buff_head *out)
{
	struct mpnic_scout *scout = &path->scout;

	scout->sent_at = now;
	scout->heard = 0;
	scout->defeats = min(scout->defeats + 1, MAX_DEFEATS);
	scout->port = mpnic_roll_port();
	mpnic_probe_send(peer, path, MPNIC_PROBE_HOLDER, path->source_port, now, out);
	mpnic_probe_send(peer, path, MPNIC_PROBE_RIVAL, scout->port, now, out);
}

/* Without this test, paths that have a spine each would go on trading them. */
static bool lags(const struct mpnic_peer *peer, const struct mpnic_window *w)
{
	return 3 * w->ns_per_kib > 4 * peer->tx.pace.ns_per_kib;
}

/* Follows an ack. */
void mpnic_scout(struct mpnic_peer *peer, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_path *path;

	mpnic_for_each_path(path, peer, peer->good) {
		const struct mpnic_scout *scout = &path->scout;
		const struct mpnic_window *w = &path->window;
		s64 pause = 2LL * max_t(u32, w->rtt_ns, MPNIC_ACK_DELAY_NS);

		if (w->cut_at > scout->sent_at && lags(peer, w) &&
		    now - scout->sent_at > pause << (scout->defeats / 2))
			race(peer, path, now, out);
	}
}

/* The holder trails our own last segment, which a rival can pass on any route. */
static s64 least_gain(const struct mpnic_peer *peer)
{
	return max_t(s64, MIN_GAIN_NS,
		     mpnic_time_to_send(peer->tx.pace.ns_per_kib, peer->max_frame));
}

void mpnic_scout_answered(struct mpnic_peer *peer, struct mpnic_path *path,
			  const struct mpnic_wire_probe *probe, ktime_t now)
{
	bool rival = probe->purpose == MPNIC_PROBE_RIVAL;
	struct mpnic_scout *scout = &path->scout;
	s64 gain;

	/* Each pong comes twice. */
	if (ntohl(probe->stamp) != mpnic_stamp(scout->sent_at) ||
	    scout->heard & BIT(rival))
		return;
	scout->heard |= BIT(rival);
	scout->arrival[rival] = ntohl(probe->arrival);
	if (!(scout->heard & BIT(!rival)))
		return;

	gain = mpnic_between(scout->arrival[1], scout->arrival[0]);
	if (gain < least_gain(peer))
		return;
	path->source_port = scout->port;
	scout->defeats = 0;
	scout->moved_at = now;
}
