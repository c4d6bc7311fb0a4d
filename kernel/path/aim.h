/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_PATH_AIM_H
#define MPNIC_PATH_AIM_H

#include "path/packet.h"

/* Needs only RCU. */
struct mpnic_path *mpnic_path_facing(const struct mpnic_paths *paths,
				     const struct mpnic_origin *from, unsigned int far_plane);

/* These need the paths' lock too. */
bool mpnic_path_aim(struct mpnic_paths *paths, struct mpnic_path *path);
bool mpnic_path_is_failing(const struct mpnic_path *path);
bool mpnic_path_is_crossed(const struct mpnic_paths *paths, const struct mpnic_path *path);
u32 mpnic_path_candidates(const struct mpnic_paths *paths, const struct mpnic_path *path);
void mpnic_path_guess(struct mpnic_paths *paths, const struct mpnic_origin *from,
		      unsigned int far_plane);
void mpnic_path_probed(struct mpnic_paths *paths, const struct mpnic_origin *from,
		       unsigned int far_plane, ktime_t now);

#endif
