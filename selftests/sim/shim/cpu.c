// SPDX-License-Identifier: GPL-2.0
/* Runs jobs on CPUs, and lets the time pass that they cost. */

static void occupy(struct shim_cpu *cpu, u64 instructions)
{
	s64 ns = cpu->all->speed ? instructions / cpu->all->speed : 0;

	cpu->busy_ns += ns;
	shim_schedule(&cpu->event, shim_now + ns);
}

static struct shim_job *next_job(struct shim_cpu *cpu)
{
	struct list_head *queue = list_empty(&cpu->softirqs) ? &cpu->all->processes :
							       &cpu->softirqs;
	struct shim_job *job = list_first_entry_or_null(queue, struct shim_job, list);

	if (job)
		list_del(&job->list);
	return job;
}

static void rouse(struct shim_cpu *cpu)
{
	if (!cpu->idle.next)
		return;
	list_del(&cpu->idle);
	shim_schedule(&cpu->event, shim_now);
}

static void rouse_any(struct shim_cpus *cpus)
{
	if (!list_empty(&cpus->idle))
		rouse(list_first_entry(&cpus->idle, struct shim_cpu, idle));
}

static void step(struct shim_event *event)
{
	struct shim_cpu *cpu = container_of(event, struct shim_cpu, event);
	struct shim_job *job = cpu->prepared ?: next_job(cpu);

	if (!job)
		return list_add(&cpu->idle, &cpu->all->idle);
	/* This CPU may have been roused for a process, and met a softirq. */
	if (!list_empty(&cpu->all->processes))
		rouse_any(cpu->all);
	shim_machine = job->machine;
	shim_cpu = cpu;
	if (job->prepare && !cpu->prepared) {
		cpu->prepared = job;
		job->running = true;
		return occupy(cpu, job->prepare(job));
	}
	cpu->prepared = NULL;
	cpu->owed = job->cost;
	job->running = false;
	if (job->woken)
		shim_wake(job);
	job->run(job);
	assert(!shim_locks_held);
	occupy(cpu, cpu->owed);
}

struct shim_cpus *shim_cpus_create(unsigned int count, u32 speed)
{
	struct shim_cpus *cpus = shim_must(calloc(1, struct_size(cpus, cpu, count)));

	INIT_LIST_HEAD(&cpus->processes);
	INIT_LIST_HEAD(&cpus->idle);
	cpus->speed = speed;
	cpus->count = count;
	for (unsigned int id = 0; id < count; id++) {
		struct shim_cpu *cpu = &cpus->cpu[id];

		*cpu = (struct shim_cpu){ .event.fire = step, .all = cpus, .id = id };
		INIT_LIST_HEAD(&cpu->softirqs);
		list_add_tail(&cpu->idle, &cpus->idle);
	}
	return cpus;
}

void shim_cpus_destroy(struct shim_cpus *cpus)
{
	for (unsigned int id = 0; id < cpus->count; id++)
		shim_cancel(&cpus->cpu[id].event);
	free(cpus);
}

void shim_raise(struct shim_cpu *cpu, struct shim_job *job)
{
	if (shim_job_is_queued(job))
		return;
	job->turns = 0;
	list_add_tail(&job->list, &cpu->softirqs);
	rouse(cpu);
}

void shim_continue(struct shim_job *job)
{
	if (++job->turns < NAPI_POLL_WEIGHT)
		list_add(&job->list, &shim_cpu->softirqs);
	else
		shim_raise(shim_cpu, job);
}

void shim_wake(struct shim_job *job)
{
	job->woken = job->running;
	if (job->running || shim_job_is_queued(job))
		return;
	list_add_tail(&job->list, &job->machine->cpus->processes);
	rouse_any(job->machine->cpus);
}

void shim_job_cancel(struct shim_job *job)
{
	if (shim_job_is_queued(job))
		list_del(&job->list);
}

void shim_stall(struct shim_cpu *cpu, s64 ns)
{
	rouse(cpu);
	shim_schedule(&cpu->event, cpu->event.at + ns);
}
