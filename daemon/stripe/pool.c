// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stripe/pool.h"

/* mlx5 has 32 command slots. The lesser classes together leave that many threads free. */
static const struct {
	unsigned int per_rail, total;
} limits[JOB_CLASSES] = {
	[JOB_URGENT] = { 32, POOL_THREADS_MAX },
	[JOB_SETUP] = { 4, 16 },
	[JOB_RETRY] = { 2, 16 },
};

static bool may_run(const struct pool *pool, unsigned int rail, enum job_class class)
{
	return pool->rails[rail].running[class] < limits[class].per_rail &&
	       pool->running[class] < limits[class].total;
}

static struct job *take(struct pool *pool)
{
	for (enum job_class class = 0; class < JOB_CLASSES; class++) {
		for (unsigned int i = 0; i < pool->rail_count; i++) {
			unsigned int rail = (pool->next_rail + i) % pool->rail_count;
			struct job *job = TAILQ_FIRST(&pool->rails[rail].queues[class]);

			if (!job || !may_run(pool, rail, class))
				continue;
			TAILQ_REMOVE(&pool->rails[rail].queues[class], job, node);
			pool->next_rail = rail + 1;
			return job;
		}
	}
	return NULL;
}

static void *work(void *arg);

static int add_thread(struct pool *pool)
{
	int err = thread_start(&pool->threads[pool->thread_count], work, pool, "mpnic-verbs");

	pool->thread_count += !err;
	return err;
}

/* If no thread can be had, the job waits for one of those that there are. */
static void call_thread(struct pool *pool)
{
	if (pool->idle) {
		pool->idle--;
		pool->wakeups++;
		pthread_cond_signal(&pool->work);
	} else if (pool->thread_count < POOL_THREADS_MAX) {
		add_thread(pool);
	}
}

static void enqueue(struct pool *pool, struct job *job)
{
	TAILQ_INSERT_TAIL(&pool->rails[job->rail].queues[job->class], job, node);
	if (may_run(pool, job->rail, job->class))
		call_thread(pool);
}

static void dequeue(struct pool *pool, struct job *job)
{
	if (job->wanted && !job->running)
		TAILQ_REMOVE(&pool->rails[job->rail].queues[job->class], job, node);
	job->wanted = false;
}

static void run(struct pool *pool, struct job *job)
{
	struct pool_rail *rail = &pool->rails[job->rail];
	enum job_class class = job->class;

	job->wanted = false;
	job->running = true;
	rail->running[class]++;
	pool->running[class]++;
	pthread_mutex_unlock(&pool->lock);
	job->run(job);
	pthread_mutex_lock(&pool->lock);
	rail->running[class]--;
	pool->running[class]--;
	job->running = false;
	if (job->wanted)
		enqueue(pool, job);
	if (job->cancelled)
		pthread_cond_broadcast(&pool->finished);
}

static void *work(void *arg)
{
	struct pool *pool = arg;

	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		struct job *job = take(pool);

		if (job) {
			run(pool, job);
			continue;
		}
		pool->idle++;
		while (!pool->wakeups && !pool->stopping)
			pthread_cond_wait(&pool->work, &pool->lock);
		pool->wakeups--;
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

int pool_open(struct pool *pool, unsigned int rail_count)
{
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->work, NULL);
	pthread_cond_init(&pool->finished, NULL);
	pool->rail_count = rail_count;
	for (unsigned int i = 0; i < rail_count; i++)
		for (enum job_class class = 0; class < JOB_CLASSES; class++)
			TAILQ_INIT(&pool->rails[i].queues[class]);
	return add_thread(pool);
}

void pool_close(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->work);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned int i = 0; i < pool->thread_count; i++)
		pthread_join(pool->threads[i], NULL);
	pthread_cond_destroy(&pool->work);
	pthread_cond_destroy(&pool->finished);
}

void pool_submit(struct pool *pool, struct job *job, enum job_class class)
{
	pthread_mutex_lock(&pool->lock);
	if (!job->cancelled && !(job->wanted && job->class <= class)) {
		dequeue(pool, job);
		job->wanted = true;
		job->class = class;
		if (!job->running)
			enqueue(pool, job);
	}
	pthread_mutex_unlock(&pool->lock);
}

void pool_cancel(struct pool *pool, struct job *job)
{
	pthread_mutex_lock(&pool->lock);
	job->cancelled = true;
	dequeue(pool, job);
	while (job->running)
		pthread_cond_wait(&pool->finished, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}
