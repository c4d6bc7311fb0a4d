// SPDX-License-Identifier: GPL-2.0
/* The list of peers that floods would not otherwise reach. */
#include <linux/etherdevice.h>

#include "hello.h"
#include "listed.h"

static struct mpnic_listed *find(const struct mpnic *mp,
				 const struct in6_addr *address)
{
	struct mpnic_listed *entry;

	hash_for_each_possible_rcu(mp->listed_by_address, entry, by_address,
				   ipv6_addr_hash(address),
				   lockdep_rtnl_is_held())
		if (ipv6_addr_equal(&entry->address, address))
			return entry;
	return NULL;
}

int mpnic_listed_add(struct mpnic *mp, const struct in6_addr *address)
{
	struct mpnic_listed *entry;
	int err;

	if (find(mp, address))
		return -EEXIST;
	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->mp = mp;
	entry->address = *address;
	err = xa_alloc(&mp->listed, &entry->index, entry,
		       XA_LIMIT(0, MPNIC_MAX_LISTED - 1), GFP_KERNEL);
	if (err) {
		kfree(entry);
		return err == -EBUSY ? -ENOSPC : err;
	}
	hash_add_rcu(mp->listed_by_address, &entry->by_address,
		     ipv6_addr_hash(address));
	return 0;
}

static void remove_entry(struct mpnic *mp, struct mpnic_listed *entry)
{
	xa_erase(&mp->listed, entry->index);
	hash_del_rcu(&entry->by_address);
	kfree_rcu(entry, rcu);
}

int mpnic_listed_del(struct mpnic *mp, const struct in6_addr *address)
{
	struct mpnic_listed *entry = find(mp, address);

	if (!entry)
		return -ENOENT;
	remove_entry(mp, entry);
	return 0;
}

void mpnic_listed_destroy(struct mpnic *mp)
{
	struct mpnic_listed *entry;
	unsigned long index;

	xa_for_each(&mp->listed, index, entry)
		remove_entry(mp, entry);
	xa_destroy(&mp->listed);
}

/* A hello has shown that @addresses are those of a port of @peer. */
void mpnic_listed_claim(const struct mpnic_peer *peer,
			const struct mpnic_addresses *addresses)
{
	mpnic_for_each_bit(kind, mpnic_kinds(addresses)) {
		struct mpnic_listed *entry = find(peer->mp, &addresses->of[kind]);

		if (entry)
			WRITE_ONCE(entry->node, ether_addr_to_u64(peer->node));
	}
}

bool mpnic_listed_has(const struct mpnic *mp,
		      const struct mpnic_addresses *addresses)
{
	mpnic_for_each_bit(kind, mpnic_kinds(addresses))
		if (find(mp, &addresses->of[kind]))
			return true;
	return false;
}

/* The peer that last answered at a listed address, if it is still known. */
struct mpnic_peer *mpnic_listed_peer(struct mpnic *mp,
				     const struct mpnic_listed *entry)
{
	u64 value = READ_ONCE(entry->node);
	u8 node[MPNIC_NODE_LEN];

	u64_to_ether_addr(value, node);
	return value ? mpnic_peer_by_node(mp, node) : NULL;
}

/* Only the plane with a route to the address will send it. */
void mpnic_listed_knock(struct mpnic *mp, const struct in6_addr *address,
			struct sk_buff_head *out)
{
	mpnic_for_each_bit(plane, READ_ONCE(mp->view.carrier))
		mpnic_hello_knock(mp, plane, address, out);
}
