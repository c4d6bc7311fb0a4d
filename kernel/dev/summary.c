// SPDX-License-Identifier: GPL-2.0
/* What the peers' paths say of each plane. It is counted on demand, so that
 * the data path keeps no count that all peers would write.
 */
#include <linux/rcupdate_wait.h>

#include "dev/summary.h"

static void count_path(struct mpnic_summary *summary, const struct mpnic_paths *paths,
		       const struct mpnic_path *path)
{
	summary->active++;
	summary->dependent += paths->usable == BIT(path->plane);
	summary->loss_ppm += path->loss_ppm;
	if (path->state == MPNIC_STATE_ISOLATED ||
	    path->state == MPNIC_STATE_DOWN) {
		summary->failed++;
		summary->reason = path->reason;
	} else if (path->state == MPNIC_STATE_UP) {
		summary->working++;
		summary->rtt_ns += path->rtt_ns;
	}
}

/* Returns a summary for each plane number, to be freed with kfree(); or NULL. */
struct mpnic_summary *mpnic_summarize(struct mpnic *mp)
{
	XA_STATE(xas, &mp->directory.peers, 0);
	struct mpnic_summary *summaries;
	const struct mpnic_path *path;
	ktime_t now = ktime_get();
	struct mpnic_peer *peer;

	summaries = kcalloc(MPNIC_MAX_PLANES, sizeof(*summaries), GFP_KERNEL);
	if (!summaries)
		return NULL;

	rcu_read_lock();
	/* Most peers are idle, and xa_for_each() would descend from the root for each. */
	xas_for_each(&xas, peer, ULONG_MAX) {
		struct mpnic_paths *paths;

		if (xas_retry(&xas, peer) || !mpnic_paths_are_active(&peer->paths, now))
			continue;
		paths = &peer->paths;
		spin_lock_bh(&paths->lock);
		mpnic_paths_follow_view(paths, ktime_get());
		if (paths->choice.state == MPNIC_PEER_STATE_UP)
			mpnic_for_each_path(path, paths, paths->planes & ~paths->elsewhere)
				count_path(&summaries[path->plane], paths, path);
		spin_unlock_bh(&paths->lock);
		xas_pause(&xas);
		cond_resched_rcu();
	}
	rcu_read_unlock();
	return summaries;
}

/* Returns -EBUSY if @plane alone could carry data, to all or to one peer. */
int mpnic_plane_check_spare(const struct mpnic_plane *plane)
{
	struct mpnic_summary *summaries = mpnic_summarize(plane->mp);
	const struct mpnic_plane *other;
	u32 usable = 0, undrained = 0;
	bool needed;

	if (!summaries)
		return -ENOMEM;
	mpnic_for_each_plane(other, plane->mp) {
		const struct mpnic_summary *summary = &summaries[other->index];

		if (!other->drained)
			undrained |= BIT(other->index);
		/* A held plane serves when nothing else does. */
		if (other->reason == MPNIC_REASON_HELD ||
		    (other->reason == MPNIC_REASON_NONE &&
		     (summary->working || !summary->active)))
			usable |= BIT(other->index);
	}
	needed = summaries[plane->index].dependent ||
		 (usable ?: undrained) == BIT(plane->index);
	kfree(summaries);
	return needed ? -EBUSY : 0;
}
