/* SPDX-License-Identifier: GPL-2.0 */
/* Packets. Each buffer is allocated at its exact size, so that ASan sees any
 * access past the part that has been pulled.
 */
#ifndef SHIM_SKB_H
#define SHIM_SKB_H

#define PAGE_SIZE		4096
#define MAX_SKB_FRAGS		17
#define SKB_TRUESIZE(len)	((len) + 576)
#define SKBFL_SHARED_FRAG	2
#define SKB_GSO_TCPV4		1
#define SKB_GSO_TCP_FIXEDID	8
#define SKB_GSO_UDP_TUNNEL_CSUM	2048
#define SKB_GSO_UDP_L4		(1 << 17)
#define CHECKSUM_PARTIAL	3

enum skb_drop_reason {
	SKB_DROP_REASON_DEV_HDR, SKB_DROP_REASON_FULL_RING, SKB_DROP_REASON_IP_RPFILTER,
	SKB_DROP_REASON_NOMEM, SKB_DROP_REASON_NO_SOCKET, SKB_DROP_REASON_OTHERHOST,
	SKB_DROP_REASON_PKT_TOO_BIG, SKB_DROP_REASON_PKT_TOO_SMALL, SKB_DROP_REASON_QDISC_DROP,
	SKB_DROP_REASON_DEV_READY, SKB_DROP_REASON_UNHANDLED_PROTO, SKB_DROP_REASON_XFRM_POLICY,
};

struct page { atomic_t users; u8 *bytes; };
typedef struct { struct page *page; u32 offset, len; } skb_frag_t;

extern struct page shim_zero_page;

#define ZERO_PAGE(...)		(&shim_zero_page)
#define get_page(page)		atomic_inc(&(page)->users)
#define skb_frag_page(frag)	((frag)->page)
#define skb_frag_off(frag)	((frag)->offset)
#define skb_frag_size(frag)	((frag)->len)

void put_page(struct page *page);

struct skb_shared_info {
	u8 flags, nr_frags;
	u16 gso_size, gso_segs;
	u32 gso_type;
	skb_frag_t frags[MAX_SKB_FRAGS];
};

struct sk_buff {
	union {
		struct {
			struct sk_buff *next, *prev;
			struct net_device *dev;
		};
		struct rb_node rbnode;
	};
	struct sock *sk;
	ktime_t tstamp;
	char cb[48] __aligned(8);
	void (*destructor)(struct sk_buff *skb);
	u8 *head, *data;
	u32 len, data_len, end, truesize, priority, mark, hash;
	u16 network_header, transport_header, csum_start, csum_offset;
	__be16 protocol;
	u8 ip_summed, pkt_type;
	bool pp_recycle;
	struct skb_shared_info info;
};

#define skb_shinfo(skb)		(&(skb)->info)
#define skb_headlen(skb)	((skb)->len - (skb)->data_len)
#define skb_headroom(skb)	((u32)((skb)->data - (skb)->head))
#define skb_tail_pointer(skb)	((skb)->data + skb_headlen(skb))
#define skb_reserve(skb, n)	((skb)->data += (n))
#define skb_put_zero(skb, n)	memset(skb_put(skb, n), 0, n)
#define skb_put_data(skb, p, n)	memcpy(skb_put(skb, n), p, n)
#define skb_linearize(skb)	(pskb_may_pull(skb, (skb)->len) ? 0 : -ENOMEM)
#define skb_is_gso(skb)		(!!(skb)->info.gso_size)
#define skb_is_gso_tcp(skb)	((skb)->info.gso_type & SKB_GSO_TCPV4)
#define skb_network_header(skb)	((skb)->head + (skb)->network_header)
#define skb_network_offset(skb)	((int)(skb_network_header(skb) - (skb)->data))
#define skb_set_network_header(skb, n) ((skb)->network_header = skb_headroom(skb) + (n))
#define skb_checksum_start_offset(skb) ((int)((skb)->csum_start - skb_headroom(skb)))
#define skb_reset_network_header(skb) skb_set_network_header(skb, 0)
#define skb_reset_mac_header(skb) ((void)(skb))
#define eth_hdr(skb)		((struct ethhdr *)((skb)->data - ETH_HLEN))	/* once pulled */
#define skb_set_transport_header(skb, n) ((skb)->transport_header = skb_headroom(skb) + (n))
#define skb_set_inner_protocol(skb, ...) ((void)(skb))
#define skb_checksum_help(skb)	(!(skb))
#define skb_csum_is_sctp(skb)	(!(skb))
#define skb_has_frag_list(skb)	(!(skb))
#define skb_zcopy(skb)		(!(skb))
#define skb_mark_not_on_list(skb) ((skb)->next = NULL)
#define skb_list_walk_safe(first, skb, later) \
	for ((skb) = (first); (skb) && ((later) = (skb)->next, true); (skb) = (later))
#define rb_to_skb(node)		((struct sk_buff *)(node))
#define skb_has_shared_frag(skb) (skb_shinfo(skb)->flags & SKBFL_SHARED_FRAG)
#define mpnic_set_shared_frag(skb) (skb_shinfo(skb)->flags |= SKBFL_SHARED_FRAG)
#define mpnic_pp_recycle(skb) ((skb)->pp_recycle)
#define kfree_skb_reason(skb, why) ((void)(why), kfree_skb(skb))
#define __netdev_alloc_skb_ip_align(d, len, ...) shim_alloc_for(d, len)
#define consume_skb		kfree_skb
#define __skb_gso_segment(skb, ...) shim_segment(skb)

struct sk_buff *alloc_skb(u32 size, gfp_t gfp);
struct sk_buff *shim_alloc_for(struct net_device *dev, u32 size);
struct sk_buff *pskb_copy(const struct sk_buff *skb, gfp_t gfp);
void kfree_skb(struct sk_buff *skb);
void kfree_skb_list(struct sk_buff *skb);
void *skb_put(struct sk_buff *skb, u32 len);
void *skb_push(struct sk_buff *skb, u32 len);
void *skb_pull(struct sk_buff *skb, u32 len);
void skb_add_rx_frag(struct sk_buff *skb, int i, struct page *page, u32 offset, u32 len,
		     u32 truesize);
bool pskb_may_pull(struct sk_buff *skb, u32 len);
int skb_copy_bits(const struct sk_buff *skb, u32 offset, void *to, u32 len);
void *skb_header_pointer(const struct sk_buff *skb, u32 offset, u32 len, void *copy);
void skb_orphan(struct sk_buff *skb);
/* Charges @skb to @sk. The destructor has to take the charge back. */
void shim_set_owner(struct sk_buff *skb, struct sock *sk, void (*destructor)(struct sk_buff *skb));
/* gso.c. The frame begins @outer bytes into @skb. */
u32 shim_headers_len(const struct sk_buff *skb, u32 outer);
struct sk_buff *shim_slice(const struct sk_buff *skb, u32 outer, u32 first, u32 segs);
struct sk_buff *shim_segment(const struct sk_buff *skb);
/* A packet of these bytes, of which @linear are in its head and the rest in a page. */
struct sk_buff *shim_skb(u32 headroom, const void *bytes, u32 len, u32 linear);

struct sk_buff_head { struct sk_buff *next, *prev; u32 qlen; };

#define __skb_queue_head_init(q) (*(q) = (struct sk_buff_head){})
#define skb_queue_head_init	__skb_queue_head_init
#define skb_peek(q)		((q)->next)
#define skb_queue_len(q)	((q)->qlen)
#define skb_queue_len_lockless	skb_queue_len
#define skb_queue_empty(q)	(!(q)->qlen)
#define __skb_queue_tail(q, skb) __skb_queue_before(q, NULL, skb)
#define skb_queue_tail		__skb_queue_tail
#define skb_queue_head(q, skb)	__skb_queue_before(q, (q)->next, skb)
#define skb_dequeue		__skb_dequeue
#define __skb_queue_head	skb_queue_head
#define skb_queue_walk(q, skb)	for ((skb) = (q)->next; (skb); (skb) = (skb)->next)
#define skb_queue_walk_safe(q, skb, later) skb_list_walk_safe((q)->next, skb, later)
#define skb_queue_reverse_walk(q, skb) for ((skb) = (q)->prev; (skb); (skb) = (skb)->prev)
#define __skb_queue_after(q, old, skb) __skb_queue_before(q, (old)->next, skb)
#define __skb_queue_purge	skb_queue_purge
#define skb_queue_purge(q)	({ kfree_skb_list((q)->next); __skb_queue_head_init(q); })

void __skb_queue_before(struct sk_buff_head *queue, struct sk_buff *next, struct sk_buff *skb);
void __skb_unlink(struct sk_buff *skb, struct sk_buff_head *queue);
struct sk_buff *__skb_dequeue(struct sk_buff_head *queue);

#endif
