// SPDX-License-Identifier: GPL-2.0
/* The list of peers that floods would not otherwise reach. */
#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "discovery/listed.h"

static struct mpnic_listed *find(const struct mpnic_list *list,
				 const struct in6_addr *address)
{
	struct mpnic_listed *entry;

	hash_for_each_possible_rcu(list->by_address, entry, by_address,
				   ipv6_addr_hash(address),
				   lockdep_rtnl_is_held())
		if (ipv6_addr_equal(&entry->address, address))
			return entry;
	return NULL;
}

/* Lockdep gives all XArrays that one file sets up the same class. */
void mpnic_listed_init(struct mpnic_list *list)
{
	xa_init_flags(&list->entries, XA_FLAGS_ALLOC);
}

int mpnic_listed_add(struct mpnic_list *list, const struct in6_addr *address)
{
	struct mpnic_listed *entry;
	int err;

	if (find(list, address))
		return -EEXIST;
	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->address = *address;
	err = xa_alloc(&list->entries, &entry->index, entry,
		       XA_LIMIT(0, MPNIC_MAX_LISTED - 1), GFP_KERNEL);
	if (err) {
		kfree(entry);
		return err == -EBUSY ? -ENOSPC : err;
	}
	hash_add_rcu(list->by_address, &entry->by_address,
		     ipv6_addr_hash(address));
	return 0;
}

static void remove_entry(struct mpnic_list *list, struct mpnic_listed *entry)
{
	xa_erase(&list->entries, entry->index);
	hash_del_rcu(&entry->by_address);
	kfree_rcu(entry, rcu);
}

int mpnic_listed_del(struct mpnic_list *list, const struct in6_addr *address)
{
	struct mpnic_listed *entry = find(list, address);

	if (!entry)
		return -ENOENT;
	remove_entry(list, entry);
	return 0;
}

void mpnic_listed_destroy(struct mpnic_list *list)
{
	struct mpnic_listed *entry;
	unsigned long index;

	xa_for_each(&list->entries, index, entry)
		remove_entry(list, entry);
	xa_destroy(&list->entries);
}

/* A hello has shown that @addresses are those of a port of @node. */
void mpnic_listed_claim(struct mpnic_list *list, const u8 *node,
			const struct mpnic_addresses *addresses)
{
	mpnic_for_each_bit(kind, mpnic_kinds(addresses)) {
		struct mpnic_listed *entry = find(list, &addresses->of[kind]);

		if (entry)
			WRITE_ONCE(entry->node, ether_addr_to_u64(node));
	}
}

bool mpnic_listed_has(const struct mpnic_list *list,
		      const struct mpnic_addresses *addresses)
{
	mpnic_for_each_bit(kind, mpnic_kinds(addresses))
		if (find(list, &addresses->of[kind]))
			return true;
	return false;
}
