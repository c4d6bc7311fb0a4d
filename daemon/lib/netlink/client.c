// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/links.h"
#include "lib/netlink/netlink.h"

/* Every request names its device first, under a number of its own attribute set. */
static struct nlmsghdr *start(struct mpnic_client *c, uint8_t cmd, uint16_t flags,
			      uint16_t id_attr, uint32_t id)
{
	struct nlmsghdr *req = netlink_genl_start(c, cmd, flags);

	mnl_attr_put_u32(req, id_attr, id);
	return req;
}

static void put_keys(struct nlmsghdr *req, const struct mpnic_keys *keys, uint16_t key_attr,
		     uint16_t accept_attr, uint16_t open_attr)
{
	static const uint8_t none[MPNIC_KEY_LEN];

	if (!keys)
		return;
	if (keys->open)
		mnl_attr_put(req, open_attr, 0, "");
	else
		mnl_attr_put(req, key_attr, MPNIC_KEY_LEN, keys->count ? keys->key[0] : none);
	if (keys->count > 1)
		mnl_attr_put(req, accept_attr, MPNIC_KEY_LEN, keys->key[1]);
}

static void put_link_data(struct nlmsghdr *req, const struct mpnic_create *link)
{
	for (unsigned int i = 0; i < link->n_ports; i++)
		mnl_attr_put_u32(req, IFLA_MPNIC_PORT, link->ports[i]);
	fields_write(&mpnic_link_request, req, link);
	put_keys(req, link->keys, IFLA_MPNIC_KEY, IFLA_MPNIC_ACCEPT_KEY, IFLA_MPNIC_OPEN);
}

static int open_rtnl(struct mpnic_client *c)
{
	if (!c->rtnl)
		c->rtnl = rtnl_open();
	return c->rtnl ? 0 : netlink_fail(c, -errno, NULL);
}

int mpnic_create(struct mpnic_client *c, const struct mpnic_create *req, int *bad_port)
{
	const size_t port_size = MNL_ATTR_HDRLEN + sizeof(uint32_t);
	struct nlmsghdr *data;
	size_t bad_offset;
	int err;

	*bad_port = -1;
	if (req->n_ports > MPNIC_MAX_PLANES) {
		*bad_port = MPNIC_MAX_PLANES;
		return netlink_fail(c, -E2BIG, "a device has at most 32 planes");
	}
	if (strlen(req->ifname) >= IF_NAMESIZE)
		return netlink_fail(c, -ENAMETOOLONG, "a device's name has at most 15 characters");
	/* This loads the module, and tells its absence from a refusal. */
	err = netlink_resolve(c, MPNIC_FAMILY_NAME, &c->family) ?: open_rtnl(c);
	if (err)
		return err;

	data = netlink_start(c, 0, 0);
	put_link_data(data, req);
	err = link_create(c->rtnl, req->ifname, req->mtu, MPNIC_FAMILY_NAME,
			  mnl_nlmsg_get_payload(data), mnl_nlmsg_get_payload_len(data),
			  &bad_offset);
	if (bad_offset < req->n_ports * port_size)
		*bad_port = (int)(bad_offset / port_size);
	return err ? netlink_fail(c, err, rtnl_error(c->rtnl)) : 0;
}

int mpnic_delete(struct mpnic_client *c, uint32_t ifindex)
{
	int err = open_rtnl(c);

	if (err)
		return err;
	err = link_delete(c->rtnl, ifindex);
	return err ? netlink_fail(c, err, rtnl_error(c->rtnl)) : 0;
}

struct array {
	void *items;
	size_t count;
};

/* Sends a dump, whose replies fn pushes on the array. A failure leaves it empty. */
static int collect(struct mpnic_client *c, netlink_reply_fn fn, struct array *a)
{
	int err = netlink_genl_talk(c, fn, a);

	if (err) {
		free(a->items);
		*a = (struct array){};
	}
	return err;
}

static int read_dev(const struct nlmsghdr *msg, void *dev)
{
	mpnic_parse_dev(msg, dev);
	return 0;
}

static int push_dev(const struct nlmsghdr *msg, void *arg)
{
	struct array *a = arg;
	struct mpnic_dev *dev = array_push(&a->items, &a->count, sizeof(*dev));

	return dev ? read_dev(msg, dev) : -ENOMEM;
}

int mpnic_dev_get(struct mpnic_client *c, uint32_t id, struct mpnic_dev *dev)
{
	start(c, MPNIC_CMD_DEV_GET, 0, MPNIC_A_DEV_ID, id);
	return netlink_genl_talk(c, read_dev, dev);
}

int mpnic_dev_list(struct mpnic_client *c, struct mpnic_dev **devs, size_t *count)
{
	struct array a = {};
	int err;

	netlink_genl_start(c, MPNIC_CMD_DEV_GET, NLM_F_DUMP);
	err = collect(c, push_dev, &a);
	*devs = a.items;
	*count = a.count;
	return err;
}

static void put_acceleration(struct nlmsghdr *req, const struct mpnic_acceleration *a)
{
	mnl_attr_put(req, MPNIC_A_DEV_ACCELERATE, 0, "");
	for (const struct prefix *p = a->networks; p < a->networks + a->n_networks; p++) {
		uint8_t data[sizeof(p->addr.bytes) + 1];

		memcpy(data, p->addr.bytes, p->addr.len);
		data[p->addr.len] = p->len;
		mnl_attr_put(req, MPNIC_A_DEV_NETWORK, p->addr.len + 1, data);
	}
	for (unsigned int i = 0; i < a->n_routers; i++)
		mnl_attr_put(req, MPNIC_A_DEV_ROUTER, a->routers[i].len, a->routers[i].bytes);
}

int mpnic_dev_set(struct mpnic_client *c, uint32_t id, const struct mpnic_dev_change *change)
{
	struct nlmsghdr *req = start(c, MPNIC_CMD_DEV_SET, 0, MPNIC_A_DEV_ID, id);

	if (change->info_len > MPNIC_INFO_LEN || !fields_write(&mpnic_dev_request, req, change))
		return netlink_fail(c, -EMSGSIZE, NULL);
	put_keys(req, change->keys, MPNIC_A_DEV_KEY, MPNIC_A_DEV_ACCEPT_KEY, MPNIC_A_DEV_OPEN);
	if (change->host_bits)
		mnl_attr_put_u8(req, MPNIC_A_DEV_HOST_BITS, *change->host_bits);
	if (change->info)
		mnl_attr_put(req, MPNIC_A_DEV_INFO, change->info_len, change->info);
	if (change->acceleration)
		put_acceleration(req, change->acceleration);
	return netlink_genl_talk(c, NULL, NULL);
}

static int change_plane(struct mpnic_client *c, struct nlmsghdr *req,
			const struct mpnic_plane_change *change)
{
	if (!fields_write(&mpnic_plane_request, req, change))
		return netlink_fail(c, -EMSGSIZE, "a note has at most 255 bytes");
	return netlink_genl_talk(c, NULL, NULL);
}

int mpnic_plane_add(struct mpnic_client *c, uint32_t id, int index, uint32_t port,
		    const struct mpnic_plane_change *change)
{
	struct nlmsghdr *req = start(c, MPNIC_CMD_PLANE_ADD, 0, MPNIC_A_PLANE_DEV_ID, id);

	if (index >= 0)
		mnl_attr_put_u8(req, MPNIC_A_PLANE_INDEX, index);
	mnl_attr_put_u32(req, MPNIC_A_PLANE_PORT, port);
	return change_plane(c, req, change ? change : &(struct mpnic_plane_change){});
}

int mpnic_plane_del(struct mpnic_client *c, uint32_t id, unsigned int index, bool force)
{
	struct nlmsghdr *req = start(c, MPNIC_CMD_PLANE_DEL, 0, MPNIC_A_PLANE_DEV_ID, id);

	mnl_attr_put_u8(req, MPNIC_A_PLANE_INDEX, index);
	return change_plane(c, req, &(struct mpnic_plane_change){ .force = force });
}

int mpnic_plane_set(struct mpnic_client *c, uint32_t id, unsigned int index,
		    const struct mpnic_plane_change *change)
{
	struct nlmsghdr *req = start(c, MPNIC_CMD_PLANE_SET, 0, MPNIC_A_PLANE_DEV_ID, id);

	mnl_attr_put_u8(req, MPNIC_A_PLANE_INDEX, index);
	return change_plane(c, req, change);
}

struct peer_walk {
	mpnic_peer_fn fn;
	void *arg;
};

static int read_peer(const struct nlmsghdr *msg, void *peer)
{
	mpnic_parse_peer(msg, peer);
	return 0;
}

static int visit_peer(const struct nlmsghdr *msg, void *arg)
{
	const struct peer_walk *walk = arg;
	struct mpnic_peer peer;

	mpnic_parse_peer(msg, &peer);
	return walk->fn(&peer, walk->arg);
}

int mpnic_peer_get(struct mpnic_client *c, uint32_t id, const struct mpnic_node *node,
		   struct mpnic_peer *peer)
{
	struct nlmsghdr *req = start(c, MPNIC_CMD_PEER_GET, 0, MPNIC_A_PEER_DEV_ID, id);

	mnl_attr_put(req, MPNIC_A_PEER_NODE, sizeof(node->bytes), node->bytes);
	memset(peer, 0, sizeof(*peer));
	return netlink_genl_ask(c, read_peer, peer);
}

int mpnic_peer_walk(struct mpnic_client *c, uint32_t id, mpnic_peer_fn fn, void *arg)
{
	start(c, MPNIC_CMD_PEER_GET, NLM_F_DUMP, MPNIC_A_PEER_DEV_ID, id);
	return netlink_genl_talk(c, visit_peer, &(struct peer_walk){ fn, arg });
}

static int change_listed(struct mpnic_client *c, uint8_t cmd, uint32_t id,
			 const struct mpnic_addr *addr)
{
	struct nlmsghdr *req = start(c, cmd, 0, MPNIC_A_LISTED_DEV_ID, id);

	mnl_attr_put(req, MPNIC_A_LISTED_ADDRESS, addr->len, addr->bytes);
	return netlink_genl_talk(c, NULL, NULL);
}

int mpnic_listed_add(struct mpnic_client *c, uint32_t id, const struct mpnic_addr *addr)
{
	return change_listed(c, MPNIC_CMD_LISTED_ADD, id, addr);
}

int mpnic_listed_del(struct mpnic_client *c, uint32_t id, const struct mpnic_addr *addr)
{
	return change_listed(c, MPNIC_CMD_LISTED_DEL, id, addr);
}

static int push_listed(const struct nlmsghdr *msg, void *arg)
{
	struct array *a = arg;
	struct mpnic_listed *listed = array_push(&a->items, &a->count, sizeof(*listed));

	if (!listed)
		return -ENOMEM;
	fields_read(&mpnic_listed_reply, msg, listed, NULL);
	return 0;
}

int mpnic_listed_list(struct mpnic_client *c, uint32_t id, struct mpnic_listed **list,
		      size_t *count)
{
	struct array a = {};
	int err;

	start(c, MPNIC_CMD_LISTED_GET, NLM_F_DUMP, MPNIC_A_LISTED_DEV_ID, id);
	err = collect(c, push_listed, &a);
	*list = a.items;
	*count = a.count;
	return err;
}

static int read_detour(const struct nlmsghdr *msg, void *detour)
{
	fields_read(&mpnic_detour_reply, msg, detour, NULL);
	return 0;
}

int mpnic_detour_get(struct mpnic_client *c, uint32_t id, const struct mpnic_addr *addr,
		     const struct mpnic_addr *source, uint32_t ifindex,
		     struct mpnic_detour *detour)
{
	struct nlmsghdr *req = start(c, MPNIC_CMD_DETOUR_GET, 0, MPNIC_A_DETOUR_DEV_ID, id);

	mnl_attr_put(req, MPNIC_A_DETOUR_ADDRESS, addr->len, addr->bytes);
	if (source->len)
		mnl_attr_put(req, MPNIC_A_DETOUR_SOURCE, source->len, source->bytes);
	mnl_attr_put_u32(req, MPNIC_A_DETOUR_IFINDEX, ifindex);
	*detour = (struct mpnic_detour){};
	return netlink_genl_talk(c, read_detour, detour);
}

int mpnic_probe_sample(struct mpnic_client *c, uint32_t id, unsigned int peers)
{
	struct nlmsghdr *req = start(c, MPNIC_CMD_PROBE, 0, MPNIC_A_PROBE_DEV_ID, id);

	mnl_attr_put_u32(req, MPNIC_A_PROBE_SAMPLE, peers);
	return netlink_genl_talk(c, NULL, NULL);
}

int mpnic_probe_hello(struct mpnic_client *c, uint32_t id, const struct mpnic_node *node)
{
	struct nlmsghdr *req = start(c, MPNIC_CMD_PROBE, 0, MPNIC_A_PROBE_DEV_ID, id);

	mnl_attr_put(req, MPNIC_A_PROBE_NODE, sizeof(node->bytes), node->bytes);
	mnl_attr_put_u8(req, MPNIC_A_PROBE_DISCOVER, 0);
	return netlink_genl_talk(c, NULL, NULL);
}

int mpnic_discover(struct mpnic_client *c, uint32_t id, unsigned int shift)
{
	struct nlmsghdr *req = start(c, MPNIC_CMD_PROBE, 0, MPNIC_A_PROBE_DEV_ID, id);

	mnl_attr_put_u8(req, MPNIC_A_PROBE_DISCOVER, shift);
	return netlink_genl_talk(c, NULL, NULL);
}
