// SPDX-License-Identifier: GPL-2.0
/* The SipHash tag of sessionless packets. The payload is hashed first and by
 * itself, so that a flood's many copies share that work.
 */
#include "tag.h"

/* A packet that races with a new key fails its check, and is sent again. */
void mpnic_tag_set_key(struct mpnic *mp, const u8 *key)
{
	__le64 words[2];

	BUILD_BUG_ON(sizeof(words) != MPNIC_KEY_LEN);
	memcpy(words, key, sizeof(words));
	WRITE_ONCE(mp->key.key[0], le64_to_cpu(words[0]));
	WRITE_ONCE(mp->key.key[1], le64_to_cpu(words[1]));
	memzero_explicit(words, sizeof(words));
}

bool mpnic_tag_has_key(const struct mpnic *mp)
{
	return !siphash_key_is_zero(&mp->key);
}

/* @skb is linear and holds the payload alone. */
u64 mpnic_tag_digest(const struct mpnic *mp, const struct sk_buff *skb)
{
	return siphash(skb->data, skb->len, &mp->key);
}

/* Of the header, with the payload's digest in the tag's place. */
static __le64 make_tag(const struct mpnic *mp, const struct mpnic_header *header,
		       u64 digest)
{
	struct mpnic_header copy = *header;

	copy.tagged.tag = cpu_to_le64(digest);
	return cpu_to_le64(siphash(&copy, sizeof(copy), &mp->key));
}

void mpnic_tag_send(struct mpnic *mp, const struct mpnic_envelope *to,
		    struct sk_buff *skb, u64 digest, struct sk_buff_head *out)
{
	struct mpnic_header *header;

	header = mpnic_header_push(mp, skb, to->type, to->plane);
	memcpy(header->tagged.node, mp->node, MPNIC_NODE_LEN);
	header->tagged.boot = htonl(mp->boot);
	header->tagged.number = htonl(to->number);
	header->tagged.tag = make_tag(mp, header, digest);

	*mpnic_hop(skb) = (struct mpnic_hop) {
		.address = *to->address,
		.source_port = mpnic_roll_port(),
		.plane = to->plane,
	};
	mpnic_plane_count(mp, to->plane, MPNIC_PLANE_STAT(TX_CONTROL));
	__skb_queue_tail(out, skb);
}

bool mpnic_tag_is_valid(const struct mpnic *mp,
			const struct mpnic_header *header,
			const struct sk_buff *skb)
{
	return header->tagged.tag == make_tag(mp, header, mpnic_tag_digest(mp, skb));
}
