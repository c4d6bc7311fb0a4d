// SPDX-License-Identifier: GPL-2.0
/* Cuts GSO frames of TCP or UDP. Of their headers, only the sequence number and
 * the IP id are kept true. Pages are shared.
 */

/* As a driver leaves it: enough for the outer headers, and too little for more. */
#define SLICE_HEADROOM	128

struct layout {
	u32 network, transport, payload;
	bool ipv4, tcp;
};

static bool find_layout(const struct sk_buff *skb, u32 outer, struct layout *at)
{
	union { struct iphdr ip; struct ipv6hdr ip6; struct tcphdr tcp; __be16 type; } h;

	at->network = outer + ETH_HLEN - VLAN_HLEN;
	do {
		at->network += VLAN_HLEN;
		if (skb_copy_bits(skb, at->network - sizeof(h.type), &h, sizeof(h.type)))
			return false;
	} while (eth_type_vlan(h.type));
	at->ipv4 = h.type == htons(ETH_P_IP);
	if (skb_copy_bits(skb, at->network, &h, at->ipv4 ? sizeof(h.ip) : sizeof(h.ip6)))
		return false;
	at->transport = at->network + (at->ipv4 ? max(h.ip.ihl * 4, 20) : sizeof(h.ip6));
	at->tcp = (at->ipv4 ? h.ip.protocol : h.ip6.nexthdr) == IPPROTO_TCP;
	if (at->tcp && skb_copy_bits(skb, at->transport, &h, sizeof(h.tcp)))
		return false;
	at->payload = at->transport + (at->tcp ? max(h.tcp.doff * 4, 20) : sizeof(struct udphdr));
	return at->payload < skb->len;
}

u32 shim_headers_len(const struct sk_buff *skb, u32 outer)
{
	struct layout at;

	return find_layout(skb, outer, &at) ? at.payload : 0;
}

/* The first @headers bytes of @skb, and @len bytes from @offset on. */
static struct sk_buff *extract(const struct sk_buff *skb, u32 headers, u32 offset, u32 len)
{
	u32 linear = min(skb_headlen(skb) - min(skb_headlen(skb), offset), len);
	u32 headroom = max_t(u32, skb_headroom(skb), SLICE_HEADROOM);
	struct sk_buff *part = alloc_skb(headroom + headers + linear, GFP_ATOMIC);

	if (!part)
		return NULL;
	skb_reserve(part, headroom);
	skb_copy_bits(skb, 0, skb_put(part, headers), headers);
	skb_copy_bits(skb, offset, skb_put(part, linear), linear);
	len -= linear;
	offset += linear - skb_headlen(skb);
	for (const skb_frag_t *frag = skb->info.frags; len; frag++) {
		u32 skip = min(offset, frag->len), size = min(len, frag->len - skip);

		offset -= skip;
		if (!size)
			continue;
		get_page(frag->page);
		skb_add_rx_frag(part, part->info.nr_frags, frag->page, frag->offset + skip, size,
				size);
		len -= size;
	}
	return part;
}

/* Segments @first and on as one packet; or all of @skb, if it is not GSO. */
struct sk_buff *shim_slice(const struct sk_buff *skb, u32 outer, u32 first, u32 segs)
{
	u32 mss = skb->info.gso_size, skipped = first * mss;
	struct sk_buff *part;
	struct layout at;

	if (!mss || !find_layout(skb, outer, &at))
		return extract(skb, 0, 0, skb->len);
	part = extract(skb, at.payload, at.payload + skipped,
		       min(segs * mss, skb->len - at.payload - skipped));
	if (!part)
		return NULL;
	skb_set_network_header(part, at.network);
	skb_set_transport_header(part, at.transport);
	if (at.ipv4)
		be16_add_cpu(&ip_hdr(part)->id, first);
	if (at.tcp)
		tcp_hdr(part)->seq = htonl(ntohl(tcp_hdr(part)->seq) + skipped);
	part->ip_summed = CHECKSUM_PARTIAL;
	part->csum_start = part->transport_header;
	part->csum_offset = skb->csum_offset;
	if (segs > 1) {
		part->info.gso_size = mss;
		part->info.gso_segs = segs;
		part->info.gso_type = skb->info.gso_type;
	}
	return part;
}

/* As in the kernel, each segment is charged to the frame's socket. */
struct sk_buff *shim_segment(const struct sk_buff *skb)
{
	u32 mss = skb->info.gso_size, headers = shim_headers_len(skb, 0);
	struct sk_buff *segs = NULL, **tail = &segs;

	if (!mss || !headers)
		return NULL;
	for (u32 i = 0; headers + i * mss < skb->len; i++) {
		struct sk_buff *seg = shim_slice(skb, 0, i, 1);

		if (!seg) {
			kfree_skb_list(segs);
			return NULL;
		}
		seg->dev = skb->dev;
		seg->protocol = skb->protocol;
		seg->priority = skb->priority;
		seg->mark = skb->mark;
		seg->hash = skb->hash;
		seg->tstamp = skb->tstamp;
		memcpy(seg->cb, skb->cb, sizeof(seg->cb));
		if (skb->destructor)
			shim_set_owner(seg, skb->sk, skb->destructor);
		*tail = seg;
		tail = &seg->next;
	}
	return segs;
}
