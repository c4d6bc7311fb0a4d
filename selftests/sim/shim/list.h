/* SPDX-License-Identifier: GPL-2.0 */
/* Doubly linked lists, and hash tables of them. */
#ifndef SHIM_LIST_H
#define SHIM_LIST_H

struct list_head { struct list_head *next, *prev; };
struct hlist_node { struct hlist_node *next, **pprev; };
struct hlist_head { struct hlist_node *first; };

#define LIST_HEAD(name)		struct list_head name = { &(name), &(name) }
#define INIT_LIST_HEAD(head)	(*(head) = (struct list_head){ head, head })
#define list_empty(head)	((head)->next == (head))
#define list_del_init(entry)	({ list_del(entry); INIT_LIST_HEAD(entry); })
#define list_first_entry(head, type, member) container_of((head)->next, type, member)
#define list_last_entry(head, type, member) container_of((head)->prev, type, member)
#define list_first_entry_or_null(head, type, member) \
	(list_empty(head) ? NULL : list_first_entry(head, type, member))
#define list_next_entry(pos, member) \
	list_first_entry((struct list_head *)((void *)(pos) + offsetof(typeof(*(pos)), member)), \
			 typeof(*(pos)), member)
#define list_for_each_entry(pos, head, member) \
	for ((pos) = list_first_entry(head, typeof(*(pos)), member); \
	     (void *)(pos) + offsetof(typeof(*(pos)), member) != (head); \
	     (pos) = list_next_entry(pos, member))
#define list_for_each_entry_safe(pos, later, head, member) \
	for ((pos) = list_first_entry(head, typeof(*(pos)), member); \
	     (void *)(pos) + offsetof(typeof(*(pos)), member) != (head) && \
	     ((later) = list_next_entry(pos, member)); (pos) = (later))
#define list_for_each_entry_rcu	list_for_each_entry

static inline void list_add(struct list_head *new, struct list_head *after)
{
	*new = (struct list_head){ after->next, after };
	after->next->prev = new;
	after->next = new;
}

static inline void list_del(struct list_head *entry)
{
	assert(entry->next);
	entry->next->prev = entry->prev;
	entry->prev->next = entry->next;
	*entry = (struct list_head){};
}

static inline void list_add_tail(struct list_head *new, struct list_head *head)
{
	list_add(new, head->prev);
}

static inline void list_move(struct list_head *entry, struct list_head *head)
{
	list_del(entry);
	list_add(entry, head);
}

static inline void list_move_tail(struct list_head *entry, struct list_head *head)
{
	list_del(entry);
	list_add_tail(entry, head);
}

static inline void list_splice_init(struct list_head *from, struct list_head *to)
{
	while (!list_empty(from)) {
		struct list_head *last = from->prev;

		list_move(last, to);
	}
}

#define hlist_entry_safe(node, type, member) ((node) ? container_of(node, type, member) : NULL)
#define hlist_for_each_entry(pos, head, member) \
	for ((pos) = hlist_entry_safe((head)->first, typeof(*(pos)), member); (pos); \
	     (pos) = hlist_entry_safe((pos)->member.next, typeof(*(pos)), member))

static inline void hlist_add_head(struct hlist_node *node, struct hlist_head *head)
{
	*node = (struct hlist_node){ head->first, &head->first };
	if (node->next)
		node->next->pprev = &node->next;
	head->first = node;
}

static inline void hlist_del(struct hlist_node *node)
{
	*node->pprev = node->next;
	if (node->next)
		node->next->pprev = node->pprev;
}

#define DECLARE_HASHTABLE(name, bits) struct hlist_head name[1 << (bits)]
#define hash_add_rcu(table, node, key) hlist_add_head(node, &(table)[(key) % ARRAY_SIZE(table)])
#define hash_del_rcu		hlist_del
#define hash_for_each_possible_rcu(table, pos, member, key, ...) \
	hlist_for_each_entry(pos, &(table)[(key) % ARRAY_SIZE(table)], member)

#endif
