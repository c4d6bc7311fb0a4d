/* SPDX-License-Identifier: GPL-2.0 */
/* Machines and their CPUs. A CPU runs one job at a time, and never preempts it.
 * Softirqs are bound to a CPU and go first; a process takes any that is free.
 */
#ifndef SHIM_CPU_H
#define SHIM_CPU_H

#define NAPI_POLL_WEIGHT	64
/* Instructions, with its softirq. An estimate: no row of the guest isolates it. */
#define SHIM_INTERRUPT_COST	2000

struct shim_job {
	struct list_head list;		/* all zeroes unless queued */
	struct shim_machine *machine;
	/* If set, it returns the instructions that pass before run() is called. */
	u32 (*prepare)(struct shim_job *job);
	void (*run)(struct shim_job *job);
	u32 cost;			/* instructions that pass after it */
	u8 turns;			/* since a softirq last yielded */
	bool running, woken;		/* a process is on one CPU at a time */
};

struct shim_cpu {
	struct shim_event event;	/* scheduled while it is busy */
	struct shim_cpus *all;
	struct list_head softirqs;
	struct list_head idle;		/* in all->idle, or all zeroes */
	struct shim_job *prepared;
	u64 owed;			/* instructions */
	s64 busy_ns;
	unsigned int id;
};

struct shim_cpus {
	struct list_head processes;
	struct list_head idle;
	u32 speed;			/* instructions per ns; with 0, nothing takes time */
	unsigned int count;
	struct shim_cpu cpu[];
};

struct shim_machine {
	struct shim_cpus *cpus;		/* machines may share them, as in the guest */
	s64 clock_offset;
	s32 clock_ppm;
};

/* Where the code is running. */
extern __thread struct shim_machine *shim_machine;
extern __thread struct shim_cpu *shim_cpu;

#define raw_smp_processor_id()	(shim_cpu->id)
#define smp_processor_id	raw_smp_processor_id
#define num_online_cpus()	(shim_machine->cpus->count)
#define cpumask_local_spread(i, ...) ((i) % shim_machine->cpus->count)
#define shim_job_is_queued(job)	(!!(job)->list.next)

struct shim_cpus *shim_cpus_create(unsigned int count, u32 speed);
void shim_cpus_destroy(struct shim_cpus *cpus);
/* These two leave a job that is already queued where it is. */
void shim_raise(struct shim_cpu *cpu, struct shim_job *job);
void shim_wake(struct shim_job *job);
/* For a softirq with more to do. As in NAPI, it yields only after its budget. */
void shim_continue(struct shim_job *job);
void shim_job_cancel(struct shim_job *job);
void shim_stall(struct shim_cpu *cpu, s64 ns);

/* For code outside any job that acts as @machine. */
static inline void shim_enter(struct shim_machine *machine)
{
	shim_machine = machine;
	shim_cpu = machine->cpus->cpu;
}

static inline void shim_charge(u32 instructions)
{
	shim_cpu->owed += instructions;
}

#endif
