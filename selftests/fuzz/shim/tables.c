// SPDX-License-Identifier: GPL-2.0

/* Growing a table takes memory. */
static bool can_grow(void)
{
	void *room = kmalloc(1, GFP_ATOMIC);
	bool can = room;

	kfree(room);
	return can;
}

void *rhashtable_lookup(struct rhashtable *table, const void *key, struct rhashtable_params params)
{
	for (struct rhash_head *head = table->first; head; head = head->next) {
		void *object = (void *)head - params.head_offset;

		if (!memcmp(object + params.key_offset, key, params.key_len))
			return object;
	}
	return NULL;
}

int shim_insert(struct rhashtable *table, struct rhash_head *head)
{
	if (!can_grow())
		return -ENOMEM;
	head->next = table->first;
	table->first = head;
	return 0;
}

void shim_remove(struct rhashtable *table, struct rhash_head *head)
{
	struct rhash_head **link = &table->first;

	while (*link && *link != head)
		link = &(*link)->next;
	if (*link)
		*link = head->next;
}

int shim_store(struct xarray *xa, u32 *index, void *entry)
{
	if (!can_grow())
		return -ENOMEM;
	for (*index = 0; *index < SHIM_SLOTS; ++*index) {
		if (!xa->slots[*index]) {
			xa->slots[*index] = entry;
			return 0;
		}
	}
	return -EBUSY;
}

void *shim_find(const struct xarray *xa, unsigned long *index)
{
	for (; *index < SHIM_SLOTS; ++*index)
		if (xa->slots[*index])
			return xa->slots[*index];
	return NULL;
}

void rb_insert_color_cached(struct rb_node *node, struct rb_root_cached *root, bool leftmost)
{
	if (leftmost)
		root->rb_leftmost = node;
}

/* Only the first node is ever erased. */
void rb_erase_cached(struct rb_node *node, struct rb_root_cached *root)
{
	assert(node == root->rb_leftmost && !node->rb_left);
	root->rb_leftmost = rb_next(node);
	*(node->parent ? &node->parent->rb_left : &root->rb_root.rb_node) = node->rb_right;
	if (node->rb_right)
		node->rb_right->parent = node->parent;
}

struct rb_node *rb_next(const struct rb_node *node)
{
	struct rb_node *next = node->rb_right;

	while (next && next->rb_left)
		next = next->rb_left;
	while (!next && node->parent) {
		if (node == node->parent->rb_left)
			next = node->parent;
		node = node->parent;
	}
	return next;
}

struct rb_node *rb_last(const struct rb_root *root)
{
	struct rb_node *node = root->rb_node;

	while (node && node->rb_right)
		node = node->rb_right;
	return node;
}
