// SPDX-License-Identifier: GPL-2.0
/* What each thread knows of itself, and callbacks that wait for a grace period. */

__thread struct shim_machine *shim_machine;
__thread struct shim_cpu *shim_cpu;
__thread unsigned int shim_thread;
__thread unsigned int shim_locks_held;

static struct rcu_head *waiting;

void call_rcu(struct rcu_head *head, void (*func)(struct rcu_head *head))
{
	head->func = func;
	head->next = xchg(&waiting, head);
}

void shim_grace_period(void)
{
	while (waiting) {
		struct rcu_head *head = waiting;

		waiting = head->next;
		if (head->offset < SZ_64K)
			kfree((char *)head - head->offset);
		else
			head->func(head);
	}
}
