// SPDX-License-Identifier: GPL-2.0
/* Netlink requests that change a device. Each checks all, then applies all. */
#include "dev/port.h"
#include "dev/summary.h"
#include "discovery/handshake.h"
#include "netlink/family.h"

struct mpnic_keyring *mpnic_nl_keyring(const struct mpnic_keyring *old, const struct nlattr *key,
				       const struct nlattr *accepted, const struct nlattr *open,
				       struct netlink_ext_ack *extack)
{
	if (key && open) {
		NL_SET_ERR_MSG_ATTR(extack, open, "A device either has a key or is open to all");
		return ERR_PTR(-EINVAL);
	}
	if (accepted && !key) {
		NL_SET_ERR_MSG_ATTR(extack, accepted, "A second key needs a first");
		return ERR_PTR(-EINVAL);
	}
	return mpnic_keyring_make(old, key ? nla_data(key) : NULL,
				  accepted ? nla_data(accepted) : NULL, open, ktime_get()) ?:
	       ERR_PTR(-ENOMEM);
}

static void set_identity(struct mpnic_identity *self, struct nlattr **attrs)
{
	spin_lock_bh(&self->lock);
	if (attrs[MPNIC_A_DEV_NAME] && nla_strcmp(attrs[MPNIC_A_DEV_NAME], self->name)) {
		nla_strscpy(self->name, attrs[MPNIC_A_DEV_NAME], sizeof(self->name));
		mpnic_identity_changed(self);
	}
	/* Peers ask for the info; pushing each change to all would not scale. */
	if (attrs[MPNIC_A_DEV_INFO])
		self->info_len = nla_memcpy(self->info, attrs[MPNIC_A_DEV_INFO], MPNIC_INFO_LEN);
	spin_unlock_bh(&self->lock);
}

int mpnic_nl_dev_set(struct sk_buff *skb, struct genl_info *info)
{
	struct mpnic *mp = info->user_ptr[0];
	struct mpnic_underlay *underlay = &mp->underlay;
	struct nlattr **attrs = info->attrs;
	const struct nlattr *give_up = attrs[MPNIC_A_DEV_GIVE_UP_MS];
	struct mpnic_keyring *ring = NULL;
	int err;

	if (attrs[MPNIC_A_DEV_KEY] || attrs[MPNIC_A_DEV_ACCEPT_KEY] || attrs[MPNIC_A_DEV_OPEN])
		ring = mpnic_nl_keyring(rtnl_dereference(underlay->keyring), attrs[MPNIC_A_DEV_KEY],
					attrs[MPNIC_A_DEV_ACCEPT_KEY], attrs[MPNIC_A_DEV_OPEN],
					info->extack);
	if (IS_ERR(ring))
		return PTR_ERR(ring);
	err = mpnic_nl_accelerate(mp, info);
	if (err) {
		mpnic_keyring_free(ring);
		return err;
	}

	mutex_lock(&mpnic_mutex);
	if (ring)
		mpnic_keyring_free(rcu_replace_pointer(underlay->keyring, ring,
						       lockdep_rtnl_is_held()));
	if (attrs[MPNIC_A_DEV_HOST_BITS])
		WRITE_ONCE(mp->flooder.host_bits.given, nla_get_u8(attrs[MPNIC_A_DEV_HOST_BITS]));
	if (give_up && nla_get_u32(give_up) != underlay->give_up_ms) {
		WRITE_ONCE(underlay->give_up_ms, nla_get_u32(give_up));
		mpnic_identity_changed(&mp->directory.identity);
	}
	set_identity(&mp->directory.identity, attrs);
	mutex_unlock(&mpnic_mutex);
	/* Hosts that could not hear us may now, and they have long stopped asking. */
	if (ring)
		mpnic_accel_join(mp);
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
	mutex_lock(&mpnic_mutex);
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
	mutex_unlock(&mpnic_mutex);
}

static int choose_index(const struct mpnic *mp, struct genl_info *info)
{
	const struct nlattr *index = info->attrs[MPNIC_A_PLANE_INDEX];

	if (mp->underlay.view.present == U32_MAX) {
		NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[MPNIC_A_PLANE_PORT],
				    "A device has at most 32 planes");
		return -E2BIG;
	}
	if (!index)
		return __ffs(~mp->underlay.view.present);
	if (mp->underlay.view.present & BIT(nla_get_u8(index))) {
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
	plane = mpnic_plane_at(mp, nla_get_u8(index));
	if (!plane) {
		NL_SET_ERR_MSG_ATTR(info->extack, index, "There is no such plane");
		return ERR_PTR(-ENOENT);
	}
	if (!leaving || info->attrs[MPNIC_A_PLANE_FORCE])
		return plane;

	mpnic_planes_refresh(mp);
	err = mpnic_plane_check_spare(plane);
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

	err = read_address(info, &address) ?: mpnic_listed_add(&mp->directory.listed, &address);
	if (err == -EEXIST)
		GENL_SET_ERR_MSG(info, "The address is already listed");
	if (err == -ENOSPC)
		GENL_SET_ERR_MSG(info, "A device lists at most 4096 addresses");
	if (err || !mp->running)
		return err;
	mpnic_announce_soon(&mp->directory.announcer);
	mpnic_output_begin(&out);
	mpnic_handshake_knock(&mp->directory, &address, &out);
	mpnic_output_end(&mp->underlay, &out);
	return 0;
}

int mpnic_nl_listed_del(struct sk_buff *skb, struct genl_info *info)
{
	struct mpnic *mp = info->user_ptr[0];
	struct in6_addr address;
	int err;

	err = read_address(info, &address) ?:
	      mpnic_listed_del(&mp->directory.listed, &address);
	if (err == -ENOENT)
		GENL_SET_ERR_MSG(info, "The address is not listed");
	return err;
}
