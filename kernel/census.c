// SPDX-License-Identifier: GPL-2.0
/* What the peers' paths say of each plane. It is counted on demand, so that
 * the data path keeps no tally that all peers would write.
 */
#include <linux/rcupdate_wait.h>

#include "census.h"
#include "peer.h"

static void count_path(struct mpnic_tally *tally, const struct mpnic_peer *peer,
		       const struct mpnic_path *path)
{
	tally->active++;
	tally->dependent += peer->usable == BIT(path->plane);
	tally->loss_ppm += path->loss_ppm;
	if (path->state == MPNIC_STATE_ISOLATED ||
	    path->state == MPNIC_STATE_DOWN) {
		tally->failed++;
		tally->reason = path->reason;
	} else if (path->state == MPNIC_STATE_UP) {
		tally->working++;
		tally->rtt_ns += path->window.rtt_ns;
	}
}

/* Returns a tally for each plane number, to be freed with kfree(); or NULL. */
struct mpnic_tally *mpnic_census(struct mpnic *mp)
{
	struct mpnic_tally *tallies;
	const struct mpnic_path *path;
	ktime_t now = ktime_get();
	struct mpnic_peer *peer;
	unsigned long index;

	tallies = kcalloc(MPNIC_MAX_PLANES, sizeof(*tallies), GFP_KERNEL);
	if (!tallies)
		return NULL;

	rcu_read_lock();
	xa_for_each(&mp->peers, index, peer) {
		if (!mpnic_peer_is_active(peer, now))
			continue;
		spin_lock_bh(&peer->lock);
		mpnic_paths_follow_view(peer, ktime_get());
		if (peer->state == MPNIC_PEER_STATE_UP)
			mpnic_for_each_path(path, peer, peer->planes)
				count_path(&tallies[path->plane], peer, path);
		spin_unlock_bh(&peer->lock);
		cond_resched_rcu();
	}
	rcu_read_unlock();
	return tallies;
}

/* Returns -EBUSY if @plane alone could carry data, to all or to one peer. */
int mpnic_census_check_spare(const struct mpnic_plane *plane)
{
	struct mpnic_tally *tallies = mpnic_census(plane->mp);
	const struct mpnic_plane *other;
	u32 usable = 0, undrained = 0;
	bool needed;

	if (!tallies)
		return -ENOMEM;
	mpnic_for_each_plane(other, plane->mp) {
		const struct mpnic_tally *tally = &tallies[other->index];

		if (!other->drained)
			undrained |= BIT(other->index);
		/* A held plane serves when nothing else does. */
		if (other->reason == MPNIC_REASON_HELD ||
		    (other->state == MPNIC_STATE_UP &&
		     (tally->working || !tally->active)))
			usable |= BIT(other->index);
	}
	needed = tallies[plane->index].dependent ||
		 (usable ?: undrained) == BIT(plane->index);
	kfree(tallies);
	return needed ? -EBUSY : 0;
}
