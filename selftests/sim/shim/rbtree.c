// SPDX-License-Identifier: GPL-2.0

/* A node has no room for a priority, so its address gives one. That changes the
 * shape of a tree from run to run, but never its order.
 */
static u64 priority(const struct rb_node *node)
{
	uintptr_t address = (uintptr_t)node;

	return node ? shim_hash(&address, sizeof(address), 0) | 1 : 0;
}

static struct rb_node **child(const struct rb_node *node, bool right)
{
	return (struct rb_node **)(right ? &node->rb_right : &node->rb_left);
}

static struct rb_node **link_to(struct rb_node *node, struct rb_root *root)
{
	return node->parent ? child(node->parent, node == node->parent->rb_right) : &root->rb_node;
}

static void rotate_up(struct rb_node *node, struct rb_root *root)
{
	struct rb_node *parent = node->parent;
	bool right = node == parent->rb_right;
	struct rb_node *inner = *child(node, !right);

	*link_to(parent, root) = node;
	node->parent = parent->parent;
	*child(node, !right) = parent;
	parent->parent = node;
	*child(parent, right) = inner;
	if (inner)
		inner->parent = parent;
}

void rb_insert_color(struct rb_node *node, struct rb_root *root)
{
	while (node->parent && priority(node) > priority(node->parent))
		rotate_up(node, root);
}

void rb_erase(struct rb_node *node, struct rb_root *root)
{
	while (node->rb_left || node->rb_right)
		rotate_up(*child(node, priority(node->rb_right) > priority(node->rb_left)), root);
	*link_to(node, root) = NULL;
}

void rb_insert_color_cached(struct rb_node *node, struct rb_root_cached *root, bool leftmost)
{
	if (leftmost)
		root->rb_leftmost = node;
	rb_insert_color(node, &root->rb_root);
}

void rb_erase_cached(struct rb_node *node, struct rb_root_cached *root)
{
	if (node == root->rb_leftmost)
		root->rb_leftmost = rb_next(node);
	rb_erase(node, &root->rb_root);
}

static struct rb_node *outermost(struct rb_node *node, bool right)
{
	while (node && *child(node, right))
		node = *child(node, right);
	return node;
}

static struct rb_node *neighbour(const struct rb_node *node, bool right)
{
	if (*child(node, right))
		return outermost(*child(node, right), !right);
	while (node->parent && node == *child(node->parent, right))
		node = node->parent;
	return node->parent;
}

struct rb_node *rb_first(const struct rb_root *root)
{
	return outermost(root->rb_node, false);
}

struct rb_node *rb_last(const struct rb_root *root)
{
	return outermost(root->rb_node, true);
}

struct rb_node *rb_next(const struct rb_node *node)
{
	return neighbour(node, true);
}

struct rb_node *rb_prev(const struct rb_node *node)
{
	return neighbour(node, false);
}
