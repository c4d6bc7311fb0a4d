// SPDX-License-Identifier: GPL-2.0
/* Signs and addresses the packets that need no session. */
#include "discovery/tag.h"

/* The kinds of address by which the port can call its whole link. A host there may have
 * only one of them. A borrowed address is foreign to the link, and is the last resort.
 */
u8 mpnic_group_kinds(const struct mpnic_underlay *underlay, unsigned int plane)
{
	u8 kinds = READ_ONCE(underlay->view.kinds[plane]) & ~BIT(MPNIC_KIND_IPV6);

	if (READ_ONCE(underlay->view.unnumbered) & BIT(plane))
		return kinds & BIT(MPNIC_KIND_LINK_LOCAL) ?: kinds;
	return kinds;
}

/* These need no membership, so they change nothing on the port, and no snooping switch
 * prunes them.
 */
const struct in6_addr *mpnic_all_hosts(enum mpnic_kind kind)
{
	static const struct in6_addr broadcast = { .s6_addr = { [10 ... 15] = 0xff } };

	return kind == MPNIC_KIND_IPV4 ? &broadcast : &in6addr_linklocal_allnodes;
}

/* Consumes @skb, which is linear and holds the payload alone. A closed device is silent. */
void mpnic_tag_send(const struct mpnic_directory *dir, const struct mpnic_envelope *to,
		    struct sk_buff *skb, struct mpnic_digest *digest, struct sk_buff_head *out)
{
	const struct mpnic_underlay *underlay = dir->underlay;
	const struct mpnic_key *key = mpnic_keyring_signer(rcu_dereference(underlay->keyring));
	struct mpnic_digest own = {};
	struct mpnic_header *header;

	if (!key)
		return consume_skb(skb);
	digest = digest ?: &own;
	if (digest->fingerprint != key->fingerprint)
		*digest = (struct mpnic_digest) {
			key->fingerprint, mpnic_key_digest(key, skb->data, skb->len),
		};
	header = mpnic_header_push(underlay, skb, to->type, to->plane);
	header->version_flags |= to->flags;
	memcpy(header->tagged.node, dir->identity.node, MPNIC_NODE_LEN);
	header->tagged.boot = htonl(dir->identity.boot);
	header->tagged.number = htonl(to->number);
	header->tagged.tag = mpnic_key_tag(key, header, digest->value, (struct mpnic_nonces) {});
	*mpnic_hop(skb) = (struct mpnic_hop) {
		.address = *to->address,
		.source_port = mpnic_source_port(dir->identity.boot, to->plane,
						 get_random_u32_below(MPNIC_CHANNEL_PORTS)),
		.plane = to->plane,
	};
	mpnic_plane_count(underlay->stats, to->plane, MPNIC_PLANE_STAT(TX_CONTROL));
	__skb_queue_tail(out, skb);
}
