// SPDX-License-Identifier: GPL-2.0
/* Netlink requests that change a device. Each checks all, then applies all. */
#include <linux/rcupdate_wait.h>

#include "census.h"
#include "hello.h"
#include "listed.h"
#include "netlink.h"
#include "port.h"
#include "probe.h"
#include "tag.h"

#define DISCOVER_LISTED	256

int mpnic_nl_dev_set(struct sk_buff *skb, struct genl_info *info)
{
	struct mpnic *mp = info->user_ptr[0];
	struct nlattr **attrs = info->attrs;

	if (attrs[MPNIC_A_DEV_KEY])
		mpnic_tag_set_key(mp, nla_data(attrs[MPNIC_A_DEV_KEY]));
	if (attrs[MPNIC_A_DEV_HOST_BITS])
		WRITE_ONCE(mp->host_bits, nla_get_u8(attrs[MPNIC_A_DEV_HOST_BITS]));

	spin_lock_bh(&mp->view_lock);
	if (attrs[MPNIC_A_DEV_NAME] && nla_strcmp(attrs[MPNIC_A_DEV_NAME], mp->name)) {
		nla_strscpy(mp->name, attrs[MPNIC_A_DEV_NAME], sizeof(mp->name));
		mpnic_hello_changed(mp);
	}
	/* Peers ask for the info; pushing each change to all would not scale. */
	if (attrs[MPNIC_A_DEV_INFO])
		mp->info_len = nla_memcpy(mp->info, attrs[MPNIC_A_DEV_INFO],
					  sizeof(mp->info));
	spin_unlock_bh(&mp->view_lock);
	return 0;
}

static int check_lease(struct genl_info *info)
{
	const struct nlattr *weight = info->attrs[MPNIC_A_PLANE_WEIGHT];
	const struct nlattr *hold = info->attrs[MPNIC_A_PLANE_HOLD_MS];

	if (info->attrs[MPNIC_A_PLANE_LEASE_MS] ||
	    ((!weight || nla_get_u16(weight) == MPNIC_MAX_WEIGHT) &&
	     (!hold || !nla_get_u32(hold))))
		return 0;
	GENL_SET_ERR_MSG(info, "A weight or a hold needs a lease");
	return -EINVAL;
}

static void copy_text(char *text, size_t size, const struct nlattr *attr)
{
	if (attr)
		nla_strscpy(text, attr, size);
	else
		text[0] = '\0';
}

static ktime_t from_now(const struct nlattr *ms)
{
	return ktime_add_ms(ktime_get(), nla_get_u32(ms));
}

static void apply_settings(struct mpnic_plane *plane, struct nlattr **attrs)
{
	if (attrs[MPNIC_A_PLANE_DRAIN]) {
		const struct nlattr *time = attrs[MPNIC_A_PLANE_DRAIN_TIME];

		plane->drained = nla_get_u8(attrs[MPNIC_A_PLANE_DRAIN]);
		plane->drain_time = time ? nla_get_u64(time) :
					   ktime_get_real_seconds();
		copy_text(plane->drain_note, sizeof(plane->drain_note),
			  attrs[MPNIC_A_PLANE_DRAIN_NOTE]);
		copy_text(plane->drain_user, sizeof(plane->drain_user),
			  attrs[MPNIC_A_PLANE_DRAIN_USER]);
	}
	if (attrs[MPNIC_A_PLANE_LEASE_MS])
		plane->lease_until = from_now(attrs[MPNIC_A_PLANE_LEASE_MS]);
	if (attrs[MPNIC_A_PLANE_WEIGHT])
		plane->weight = nla_get_u16(attrs[MPNIC_A_PLANE_WEIGHT]);
	if (attrs[MPNIC_A_PLANE_HOLD_MS]) {
		plane->hold_until = from_now(attrs[MPNIC_A_PLANE_HOLD_MS]);
		copy_text(plane->hold_note, sizeof(plane->hold_note),
			  attrs[MPNIC_A_PLANE_HOLD_NOTE]);
	}
}

static int choose_index(const struct mpnic *mp, struct genl_info *info)
{
	const struct nlattr *index = info->attrs[MPNIC_A_PLANE_INDEX];

	if (mp->view.present == U32_MAX) {
		NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[MPNIC_A_PLANE_PORT],
				    "A device has at most 32 planes");
		return -E2BIG;
	}
	if (!index)
		return __ffs(~mp->view.present);
	if (mp->view.present & BIT(nla_get_u8(index))) {
		NL_SET_ERR_MSG_ATTR(info->extack, index,
				    "That plane already has a port");
		return -EEXIST;
	}
	return nla_get_u8(index);
}

int mpnic_nl_plane_add(struct sk_buff *skb, struct genl_info *info)
{
	struct mpnic *mp = info->user_ptr[0];
	struct mpnic_plane *plane;
	struct net_device *port;
	int index;

	if (GENL_REQ_ATTR_CHECK(info, MPNIC_A_PLANE_PORT) || check_lease(info))
		return -EINVAL;
	port = mpnic_port_find(mp, info->attrs[MPNIC_A_PLANE_PORT], info->extack);
	if (IS_ERR(port))
		return PTR_ERR(port);
	index = choose_index(mp, info);
	if (index < 0)
		return index;
	plane = mpnic_plane_alloc(mp, port, index);
	if (!plane)
		return -ENOMEM;

	apply_settings(plane, info->attrs);
	mpnic_plane_attach(plane);
	mpnic_planes_refresh(mp);
	return 0;
}

/* Finds the request's plane, and checks that it can be spared if @leaving. */
static struct mpnic_plane *find_plane(struct genl_info *info, bool leaving)
{
	const struct nlattr *index = info->attrs[MPNIC_A_PLANE_INDEX];
	struct mpnic *mp = info->user_ptr[0];
	struct mpnic_plane *plane;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, MPNIC_A_PLANE_INDEX))
		return ERR_PTR(-EINVAL);
	plane = rtnl_dereference(mp->planes[nla_get_u8(index)]);
	if (!plane) {
		NL_SET_ERR_MSG_ATTR(info->extack, index, "There is no such plane");
		return ERR_PTR(-ENOENT);
	}
	if (!leaving || info->attrs[MPNIC_A_PLANE_FORCE])
		return plane;

	mpnic_planes_refresh(mp);
	err = mpnic_census_check_spare(plane);
	if (err == -EBUSY)
		NL_SET_ERR_MSG_ATTR(info->extack, index,
				    "This is the last usable plane");
	return err ? ERR_PTR(err) : plane;
}

int mpnic_nl_plane_del(struct sk_buff *skb, struct genl_info *info)
{
	struct mpnic_plane *plane = find_plane(info, true);

	if (IS_ERR(plane))
		return PTR_ERR(plane);
	mpnic_plane_detach(plane);
	mpnic_planes_refresh(info->user_ptr[0]);
	return 0;
}

int mpnic_nl_plane_set(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *drain = info->attrs[MPNIC_A_PLANE_DRAIN];
	struct mpnic_plane *plane;

	if (check_lease(info))
		return -EINVAL;
	plane = find_plane(info, drain && nla_get_u8(drain));
	if (IS_ERR(plane))
		return PTR_ERR(plane);
	apply_settings(plane, info->attrs);
	mpnic_planes_refresh(plane->mp);
	return 0;
}

static int read_address(struct genl_info *info, struct in6_addr *address)
{
	const struct nlattr *attr = info->attrs[MPNIC_A_LISTED_ADDRESS];
	bool valid = false;

	if (GENL_REQ_ATTR_CHECK(info, MPNIC_A_LISTED_ADDRESS))
		return -EINVAL;
	if (nla_len(attr) == sizeof(__be32)) {
		ipv6_addr_set_v4mapped(nla_get_in_addr(attr), address);
		valid = mpnic_is_unicast_ipv4(nla_get_in_addr(attr));
	} else if (nla_len(attr) == sizeof(*address)) {
		*address = nla_get_in6_addr(attr);
		valid = ipv6_addr_type(address) & IPV6_ADDR_UNICAST &&
			!ipv6_addr_loopback(address);
	}
	if (valid)
		return 0;
	NL_SET_ERR_MSG_ATTR(info->extack, attr,
			    "A peer needs a unicast IPv4 or IPv6 address");
	return -EINVAL;
}

int mpnic_nl_listed_add(struct sk_buff *skb, struct genl_info *info)
{
	struct mpnic *mp = info->user_ptr[0];
	struct sk_buff_head out;
	struct in6_addr address;
	int err;

	err = read_address(info, &address) ?: mpnic_listed_add(mp, &address);
	if (err == -EEXIST)
		GENL_SET_ERR_MSG(info, "The address is already listed");
	if (err == -ENOSPC)
		GENL_SET_ERR_MSG(info, "A device lists at most 4096 addresses");
	if (err || !mp->running)
		return err;
	mpnic_output_begin(&out);
	mpnic_listed_knock(mp, &address, &out);
	mpnic_output_end(mp, &out);
	return 0;
}

int mpnic_nl_listed_del(struct sk_buff *skb, struct genl_info *info)
{
	struct in6_addr address;
	int err;

	err = read_address(info, &address) ?:
	      mpnic_listed_del(info->user_ptr[0], &address);
	if (err == -ENOENT)
		GENL_SET_ERR_MSG(info, "The address is not listed");
	return err;
}

/* Goes round @table, a step a call. */
static void *next_entry(struct xarray *table, unsigned long *cursor)
{
	void *entry = xa_find_after(table, cursor, ULONG_MAX, XA_PRESENT);

	if (entry)
		return entry;
	*cursor = 0;
	return xa_find(table, cursor, ULONG_MAX, XA_PRESENT);
}

static void probe_peer(struct mpnic_peer *peer, u32 size, bool hello,
		       struct sk_buff_head *out)
{
	ktime_t now = ktime_get();

	spin_lock(&peer->lock);
	mpnic_peer_touch(peer, now);
	if (hello)
		mpnic_hello_knock_peer(peer, out);
	else
		mpnic_probe_request(peer, size, now, out);
	spin_unlock(&peer->lock);
}

static int probe_one(struct mpnic *mp, struct genl_info *info)
{
	const struct nlattr *size = info->attrs[MPNIC_A_PROBE_SIZE];
	const struct nlattr *node = info->attrs[MPNIC_A_PROBE_NODE];
	struct mpnic_peer *peer;
	struct sk_buff_head out;

	mpnic_output_begin(&out);
	peer = mpnic_peer_by_node(mp, nla_data(node));
	if (peer)
		probe_peer(peer, size ? nla_get_u32(size) : 0,
			   info->attrs[MPNIC_A_PROBE_DISCOVER], &out);
	mpnic_output_end(mp, &out);
	if (peer)
		return 0;
	NL_SET_ERR_MSG_ATTR(info->extack, node, "There is no such peer");
	return -ENOENT;
}

static int probe_sample(struct mpnic *mp, u32 count, bool limited)
{
	struct mpnic_peer *peer;
	struct sk_buff_head out;

	count = min(count, READ_ONCE(mp->peer_count));
	for (u32 done = 0; done < count; done++) {
		if (limited && !__ratelimit(&mp->probe_limit))
			return done ? 0 : -EBUSY;
		mpnic_output_begin(&out);
		peer = next_entry(&mp->peers, &mp->probe_cursor);
		if (peer)
			probe_peer(peer, 0, false, &out);
		mpnic_output_end(mp, &out);
	}
	return 0;
}

static void forget_hearsay(struct mpnic *mp)
{
	struct mpnic_plane *plane;
	struct mpnic_path *path;
	struct mpnic_peer *peer;
	unsigned long index;

	mpnic_for_each_plane(plane, mp)
		WRITE_ONCE(plane->hears_own, 0);
	rcu_read_lock();
	xa_for_each(&mp->peers, index, peer) {
		spin_lock_bh(&peer->lock);
		mpnic_for_each_path(path, peer, peer->planes)
			path->hears = 0;
		spin_unlock_bh(&peer->lock);
		cond_resched_rcu();
	}
	rcu_read_unlock();
}

static void discover(struct mpnic *mp, u8 sample_shift)
{
	const struct mpnic_listed *entry, *first = NULL;
	struct sk_buff_head out;

	forget_hearsay(mp);
	mpnic_output_begin(&out);
	mpnic_hello_solicit(mp, sample_shift, &out);
	mpnic_output_end(mp, &out);

	for (int i = 0; i < DISCOVER_LISTED; i++) {
		entry = next_entry(&mp->listed, &mp->listed_cursor);
		if (entry == first)
			return;
		first = first ?: entry;
		mpnic_output_begin(&out);
		mpnic_listed_knock(mp, &entry->address, &out);
		mpnic_output_end(mp, &out);
	}
}

int mpnic_nl_probe(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *sample = info->attrs[MPNIC_A_PROBE_SAMPLE];
	const struct nlattr *shift = info->attrs[MPNIC_A_PROBE_DISCOVER];
	bool limited = !netlink_capable(skb, CAP_NET_ADMIN);
	struct mpnic *mp = info->user_ptr[0];

	if (!mp->running) {
		GENL_SET_ERR_MSG(info, "The device is down");
		return -ENETDOWN;
	}
	mpnic_planes_refresh(mp);
	if (info->attrs[MPNIC_A_PROBE_NODE]) {
		if (limited && !__ratelimit(&mp->probe_limit))
			goto busy;
		return probe_one(mp, info);
	}
	if (!sample && !shift) {
		GENL_SET_ERR_MSG(info, "A probe needs a peer, a sample or discovery");
		return -EINVAL;
	}

	if (shift && limited && !__ratelimit(&mp->discover_limit))
		goto busy;
	if (shift)
		discover(mp, nla_get_u8(shift));
	if (!sample || !probe_sample(mp, nla_get_u32(sample), limited))
		return 0;
busy:
	GENL_SET_ERR_MSG(info, "Too many probes were asked for; wait a second");
	return -EBUSY;
}
