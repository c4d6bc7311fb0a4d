// SPDX-License-Identifier: GPL-2.0

static u8 zeroes[PAGE_SIZE];
struct page shim_zero_page = { .users = { 1 }, .bytes = zeroes };

void put_page(struct page *page)
{
	if (!atomic_add_return(-1, &page->users))
		kfree(page);
}

struct sk_buff *alloc_skb(u32 size, gfp_t gfp)
{
	struct sk_buff *skb = kzalloc(sizeof(*skb), gfp);
	u8 *head = skb ? kmalloc(size, gfp) : NULL;

	if (!head) {
		kfree(skb);
		return NULL;
	}
	skb->head = head;
	skb->data = head;
	skb->end = size;
	skb->truesize = SKB_TRUESIZE(size);
	return skb;
}

struct sk_buff *shim_alloc_for(struct net_device *dev, u32 size)
{
	struct sk_buff *skb = alloc_skb(size, GFP_ATOMIC);

	if (skb)
		skb->dev = dev;
	return skb;
}

struct sk_buff *pskb_copy(const struct sk_buff *skb, gfp_t gfp)
{
	struct sk_buff *copy = alloc_skb(skb->end, gfp);
	u8 *head;

	if (!copy)
		return NULL;
	head = memcpy(copy->head, skb->head, skb->end);
	*copy = *skb;
	copy->next = NULL;
	copy->prev = NULL;
	copy->sk = NULL;
	copy->destructor = NULL;
	copy->head = head;
	copy->data = head + skb_headroom(skb);
	for (int i = 0; i < skb->info.nr_frags; i++)
		get_page(skb->info.frags[i].page);
	return copy;
}

void shim_set_owner(struct sk_buff *skb, struct sock *sk, void (*destructor)(struct sk_buff *skb))
{
	skb->sk = sk;
	skb->destructor = destructor;
	sk->wmem += skb->truesize;
}

void skb_orphan(struct sk_buff *skb)
{
	if (skb->destructor)
		skb->destructor(skb);
	skb->destructor = NULL;
	skb->sk = NULL;
}

void kfree_skb(struct sk_buff *skb)
{
	if (!skb)
		return;
	skb_orphan(skb);
	for (int i = 0; i < skb->info.nr_frags; i++)
		put_page(skb->info.frags[i].page);
	kfree(skb->head);
	kfree(skb);
}

void kfree_skb_list(struct sk_buff *skb)
{
	struct sk_buff *next;

	skb_list_walk_safe(skb, skb, next)
		kfree_skb(skb);
}

void *skb_put(struct sk_buff *skb, u32 len)
{
	assert(!skb->data_len && skb_headroom(skb) + skb->len + len <= skb->end);
	skb->len += len;
	return skb_tail_pointer(skb) - len;
}

void *skb_push(struct sk_buff *skb, u32 len)
{
	assert(len <= skb_headroom(skb));
	skb->len += len;
	skb->data -= len;
	return skb->data;
}

void *skb_pull(struct sk_buff *skb, u32 len)
{
	assert(len <= skb_headlen(skb));
	skb->len -= len;
	skb->data += len;
	return skb->data;
}

void skb_add_rx_frag(struct sk_buff *skb, int i, struct page *page, u32 offset, u32 len,
		     u32 truesize)
{
	skb->info.frags[i] = (skb_frag_t){ page, offset, len };
	skb->info.nr_frags = i + 1;
	skb->len += len;
	skb->data_len += len;
	skb->truesize += truesize;
}

int skb_copy_bits(const struct sk_buff *skb, u32 offset, void *to, u32 len)
{
	if ((u64)offset + len > skb->len)
		return -EFAULT;
	for (int i = -1; len; i++) {
		const skb_frag_t *frag = &skb->info.frags[max(i, 0)];
		const u8 *from = i < 0 ? skb->data : frag->page->bytes + frag->offset;
		u32 size = i < 0 ? skb_headlen(skb) : frag->len;
		u32 skip = min(offset, size), part = min(len, size - skip);

		memcpy(to, from + skip, part);
		to += part;
		len -= part;
		offset -= skip;
	}
	return 0;
}

void *skb_header_pointer(const struct sk_buff *skb, u32 offset, u32 len, void *copy)
{
	if ((u64)offset + len <= skb_headlen(skb))
		return skb->data + offset;
	return skb_copy_bits(skb, offset, copy, len) ? NULL : copy;
}

/* The head always moves, so a pointer that is kept across a pull is found. */
bool pskb_may_pull(struct sk_buff *skb, u32 len)
{
	u32 headroom = skb_headroom(skb), more = len - skb_headlen(skb);
	u8 *head;

	if (len <= skb_headlen(skb))
		return true;
	head = len <= skb->len ? kmalloc(headroom + len, GFP_ATOMIC) : NULL;
	if (!head)
		return false;
	memcpy(head, skb->head, headroom);
	skb_copy_bits(skb, 0, head + headroom, len);
	kfree(skb->head);
	skb->head = head;
	skb->data = head + headroom;
	skb->end = headroom + len;
	skb->data_len -= more;
	for (skb_frag_t *frag = skb->info.frags; more; frag++) {
		u32 part = min(more, frag->len);

		frag->offset += part;
		frag->len -= part;
		more -= part;
	}
	return true;
}

struct sk_buff *shim_skb(u32 headroom, const void *bytes, u32 len, u32 linear)
{
	u32 paged = len - min(len, linear);
	struct sk_buff *skb = alloc_skb(headroom + len - paged, GFP_ATOMIC);
	struct page *page;

	if (!skb)
		return NULL;
	skb_reserve(skb, headroom);
	skb_put_data(skb, bytes, len - paged);
	if (!paged)
		return skb;
	page = kmalloc(sizeof(*page) + paged, GFP_ATOMIC);
	if (!page) {
		kfree_skb(skb);
		return NULL;
	}
	*page = (struct page){ { 1 }, memcpy(page + 1, bytes + linear, paged) };
	skb_add_rx_frag(skb, 0, page, 0, paged, paged);
	return skb;
}

void __skb_queue_before(struct sk_buff_head *queue, struct sk_buff *next, struct sk_buff *skb)
{
	skb->next = next;
	skb->prev = next ? next->prev : queue->prev;
	*(skb->prev ? &skb->prev->next : &queue->next) = skb;
	*(next ? &next->prev : &queue->prev) = skb;
	queue->qlen++;
}

void __skb_unlink(struct sk_buff *skb, struct sk_buff_head *queue)
{
	*(skb->prev ? &skb->prev->next : &queue->next) = skb->next;
	*(skb->next ? &skb->next->prev : &queue->prev) = skb->prev;
	skb->next = NULL;
	skb->prev = NULL;
	queue->qlen--;
}

struct sk_buff *__skb_dequeue(struct sk_buff_head *queue)
{
	struct sk_buff *skb = skb_peek(queue);

	if (skb)
		__skb_unlink(skb, queue);
	return skb;
}
