/* SPDX-License-Identifier: GPL-2.0 */
/* Locks, atomics, RCU and per-CPU data. With SHIM_THREADS they cost what they do
 * in the kernel. Without it, taking a lock that is held is a finding.
 */
#ifndef SHIM_SYNC_H
#define SHIM_SYNC_H

#ifndef SHIM_THREADS
#define SHIM_THREADS		1
#endif

/* Each thread has its own copy of per-CPU data. Simulated CPUs share one. */
extern __thread unsigned int shim_thread;
extern __thread unsigned int shim_locks_held;

#define READ_ONCE(x)		(*(const volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, v)	(*(volatile typeof(x) *)&(x) = (v))
#define data_race(x)		(x)	/* as in the kernel without KCSAN */
#define smp_load_acquire(p)	__atomic_load_n(p, __ATOMIC_ACQUIRE)		/* C11's */
#define smp_store_release(p, v)	__atomic_store_n(p, v, __ATOMIC_RELEASE)	/* C11's */
#define xchg(p, v)		__atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
#define cmpxchg(p, old, new)	__sync_val_compare_and_swap(p, old, new)
#define set_bit(n, map)		__sync_fetch_and_or(&(map)[(n) / 64], BIT((n) % 64))

typedef struct { int counter; } atomic_t;
typedef struct { s64 counter; } atomic64_t;

#define atomic_read(a)		READ_ONCE((a)->counter)
#define atomic_set(a, v)	WRITE_ONCE((a)->counter, v)
#define atomic_add_return(n, a)	__sync_add_and_fetch(&(a)->counter, n)
#define atomic_add(n, a)	((void)atomic_add_return(n, a))
#define atomic_sub(n, a)	((void)__sync_sub_and_fetch(&(a)->counter, n))
#define atomic_inc(a)		atomic_add(1, a)
#define atomic_dec(a)		atomic_sub(1, a)

typedef struct { bool held; } spinlock_t;

static inline void spin_lock(spinlock_t *lock)
{
	if (SHIM_THREADS == 1) {
		assert(!lock->held);
		lock->held = true;
	} else {
		while (__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE))
			while (READ_ONCE(lock->held))
				;
	}
	shim_locks_held++;
}

static inline void spin_unlock(spinlock_t *lock)
{
	assert(lock->held);
	shim_locks_held--;
	__atomic_store_n(&lock->held, false, __ATOMIC_RELEASE);
}

struct mutex { spinlock_t lock; };

#define mutex_init(m)		spin_lock_init(&(m)->lock)
#define mutex_lock(m)		(cond_resched(), spin_lock(&(m)->lock))
#define mutex_unlock(m)		spin_unlock(&(m)->lock)

/* Addresses never change while a host runs. */
typedef struct { bool unused; } seqlock_t;

#define read_seqbegin(lock)	(!(lock))
#define read_seqretry(lock, seq) ((void)(lock), seq)

#define spin_trylock(lock)	(!READ_ONCE((lock)->held) && (spin_lock(lock), true))
#define spin_lock_init(lock)	((lock)->held = false)
#define spin_lock_bh		spin_lock
#define spin_unlock_bh		spin_unlock
#define lockdep_assert_held(l)	assert(SHIM_THREADS > 1 || (l)->held)
#define local_bh_disable()	((void)0)
#define local_bh_enable()	((void)0)
#define cond_resched()		assert(!shim_locks_held)

struct rcu_head {
	struct rcu_head *next;
	union {
		void (*func)(struct rcu_head *head);
		unsigned long offset;	/* in an object to free */
	};
};

void call_rcu(struct rcu_head *head, void (*func)(struct rcu_head *head));
/* Passes after each event, which is as soon as the kernel's could. */
void shim_grace_period(void);

static inline void shim_free_rcu(void *object, size_t offset)
{
	call_rcu(object + offset, (void *)offset);
}

#define kfree_rcu(object, member) \
	shim_free_rcu(object, offsetof(typeof(*(object)), member))
#define rcu_read_lock()		((void)0)
#define rcu_read_unlock()	((void)0)
#define synchronize_net()	assert(!shim_locks_held)
#define rcu_dereference(p)	READ_ONCE(p)
#define rcu_dereference_protected(p, ...) (p)
#define rcu_dereference_check(p, ...) rcu_dereference(p)
#define rcu_access_pointer	rcu_dereference
#define rcu_assign_pointer(p, v) __atomic_store_n(&(p), v, __ATOMIC_RELEASE)
#define rcu_replace_pointer(p, v, ...) xchg(&(p), v)
#define RCU_INIT_POINTER	WRITE_ONCE

#define SHIM_PERCPU_STRIDE	SZ_32K

#define alloc_percpu(type) \
	kzalloc((SHIM_THREADS - 1) * SHIM_PERCPU_STRIDE + sizeof(type), GFP_KERNEL)
#define free_percpu		kfree
#define per_cpu_ptr(p, cpu)	((typeof(p))((char *)(p) + (cpu) * SHIM_PERCPU_STRIDE))
#define this_cpu_ptr(p)		per_cpu_ptr(p, shim_thread)
#define this_cpu_add(x, n)	(*this_cpu_ptr(&(x)) += (n))
#define for_each_possible_cpu(c) for ((c) = 0; (c) < SHIM_THREADS; (c)++)

struct percpu_counter {
	s64 count;
	s64 *parts;
};

static inline void percpu_counter_add_batch(struct percpu_counter *counter, s64 n, s32 batch)
{
	s64 *part = this_cpu_ptr(counter->parts);

	*part += n;
	if (abs(*part) >= batch) {
		__sync_add_and_fetch(&counter->count, *part);
		*part = 0;
	}
}

static inline s64 percpu_counter_sum(const struct percpu_counter *counter)
{
	s64 sum = counter->count;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += *per_cpu_ptr(counter->parts, cpu);
	return sum;
}

static inline int percpu_counter_init(struct percpu_counter *counter, s64 count, gfp_t gfp)
{
	counter->count = count;
	counter->parts = kzalloc((SHIM_THREADS - 1) * SHIM_PERCPU_STRIDE + SZ_256, gfp);
	return counter->parts ? 0 : -ENOMEM;
}

#define percpu_counter_destroy(c) free_percpu((c)->parts)
#define percpu_counter_read(c)	READ_ONCE((c)->count)

#endif
