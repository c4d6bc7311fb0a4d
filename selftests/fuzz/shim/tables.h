/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's tables and trees, by the simplest means: inputs are small. */
#ifndef SHIM_TABLES_H
#define SHIM_TABLES_H

struct rhash_head { struct rhash_head *next; };
struct rhashtable { struct rhash_head *first; };

struct rhashtable_params {
	u16 head_offset, key_offset, key_len, nelem_hint, min_size;
	u32 (*hashfn)(const void *key, u32 len, u32 seed);
	bool automatic_shrinking;
};

#define rhashtable_init(table, ...) ({ (table)->first = NULL; 0; })
#define rhashtable_destroy(table) assert(!(table)->first)
#define rhashtable_insert_fast(table, head, ...) shim_insert(table, head)
#define rhashtable_remove_fast(table, head, ...) shim_remove(table, head)

void *rhashtable_lookup(struct rhashtable *table, const void *key, struct rhashtable_params params);
int shim_insert(struct rhashtable *table, struct rhash_head *head);
void shim_remove(struct rhashtable *table, struct rhash_head *head);

#define SHIM_SLOTS		64

struct xarray { void *slots[SHIM_SLOTS]; };

#define xa_init_flags(xa, ...) memset(xa, 0, sizeof(*(xa)))
#define xa_destroy(xa)		assert(!memchr_inv(xa, 0, sizeof(*(xa))))
#define xa_erase(xa, index)	((xa)->slots[index] = NULL)
#define xa_erase_bh		xa_erase
#define xa_alloc(xa, index, entry, ...) shim_store(xa, index, entry)
#define xa_alloc_cyclic_bh	xa_alloc
#define xa_find(xa, index, ...)	shim_find(xa, index)
#define xa_for_each(xa, index, entry) \
	for ((index) = 0; ((entry) = shim_find(xa, &(index))); (index)++)

int shim_store(struct xarray *xa, u32 *index, void *entry);
void *shim_find(const struct xarray *xa, unsigned long *index);

/* The tree is never balanced. */
struct rb_node { struct rb_node *parent, *rb_right, *rb_left; };
struct rb_root { struct rb_node *rb_node; };
struct rb_root_cached { struct rb_root rb_root; struct rb_node *rb_leftmost; };

#define RB_ROOT_CACHED		((struct rb_root_cached){})
#define rb_first_cached(root)	((root)->rb_leftmost)
#define rb_link_node(node, up, link) ({ *(node) = (struct rb_node){ up }; *(link) = (node); })

void rb_insert_color_cached(struct rb_node *node, struct rb_root_cached *root, bool leftmost);
void rb_erase_cached(struct rb_node *node, struct rb_root_cached *root);
struct rb_node *rb_next(const struct rb_node *node);
struct rb_node *rb_last(const struct rb_root *root);

#endif
