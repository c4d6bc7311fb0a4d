/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's search tree, balanced here as a treap. */
#ifndef SHIM_RBTREE_H
#define SHIM_RBTREE_H

struct rb_node { struct rb_node *parent, *rb_right, *rb_left; };
struct rb_root { struct rb_node *rb_node; };
struct rb_root_cached { struct rb_root rb_root; struct rb_node *rb_leftmost; };

#define rb_first_cached(root)	((root)->rb_leftmost)
#define rb_link_node(node, up, link) ({ *(node) = (struct rb_node){ up }; *(link) = (node); })

void rb_insert_color(struct rb_node *node, struct rb_root *root);
void rb_erase(struct rb_node *node, struct rb_root *root);
void rb_insert_color_cached(struct rb_node *node, struct rb_root_cached *root, bool leftmost);
void rb_erase_cached(struct rb_node *node, struct rb_root_cached *root);
struct rb_node *rb_first(const struct rb_root *root);
struct rb_node *rb_last(const struct rb_root *root);
struct rb_node *rb_next(const struct rb_node *node);
struct rb_node *rb_prev(const struct rb_node *node);

#endif
