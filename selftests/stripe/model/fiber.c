// SPDX-License-Identifier: GPL-2.0
/* A fiber starts by ucontext, but swapcontext() would cost a system call for every switch. */
#include <sys/mman.h>
#include <ucontext.h>

#include "fiber.h"

#define STACK_SIZE	(256 * KIB)
#define GUARD_SIZE	(64 * KIB)
#define SWITCHES	__attribute__((noinline, no_sanitize("address", "undefined")))

/* Present under ASan. */
void __sanitizer_start_switch_fiber(void **fake_stack, const void *stack, size_t size)
	__attribute__((weak));
void __sanitizer_finish_switch_fiber(void *fake_stack, const void **old_stack, size_t *old_size)
	__attribute__((weak));

struct fiber *current;
void (*fiber_observer)(const struct fiber *fiber);

static struct fiber scheduler;
static struct fiber *spare;
static unsigned int running;

static SWITCHES void enter(struct fiber *fiber, const ucontext_t *first)
{
	if (first)
		setcontext(first);
	__builtin_longjmp(fiber->registers, 1);
}

static SWITCHES void arrive(void *fake_stack)
{
	if (!__sanitizer_finish_switch_fiber)
		return;
	if (current)
		__sanitizer_finish_switch_fiber(fake_stack, (const void **)&scheduler.stack,
						&scheduler.stack_size);
	else
		__sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
}

static SWITCHES void switch_to(struct fiber *from, struct fiber *to, const ucontext_t *first)
{
	void *fake_stack = NULL;

	if (__sanitizer_start_switch_fiber)
		__sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_size);
	if (!__builtin_setjmp(from->registers))
		enter(to, first);
	arrive(fake_stack);
}

static void recycle(struct fiber *fiber)
{
	fiber->next = spare;
	spare = fiber;
	running--;
}

/* It never returns, so that a stack is used again with no frame left poisoned. */
static void fiber_loop(void)
{
	arrive(NULL);
	for (;;) {
		current->result = current->function(current->arg);
		current->done = true;
		fiber_wake_all(&current->joiners, 0);
		fiber_sleep(FOREVER);
	}
}

static void leave_queue(struct fiber *fiber)
{
	struct waiters *waiters = fiber->waits_in;
	struct fiber **link = &waiters->first, *before = NULL;

	for (; *link != fiber; link = &before->next)
		before = *link;
	*link = fiber->next;
	if (waiters->last == fiber)
		waiters->last = before;
	fiber->waits_in = NULL;
}

static const ucontext_t *first_context(const struct fiber *fiber)
{
	static ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = fiber->stack, .ss_size = STACK_SIZE };
	makecontext(&context, fiber_loop, 0);
	return &context;
}

static void resume(struct timer *timer)
{
	struct fiber *fiber = container_of(timer, struct fiber, timer);

	if (fiber->waits_in)
		leave_queue(fiber);
	current = fiber;
	if (fiber_observer)
		fiber_observer(current);
	switch_to(&scheduler, current, fiber->registers[1] ? NULL : first_context(fiber));
	if (fiber_observer)
		fiber_observer(NULL);
}

static struct fiber *fiber_new(void)
{
	char *memory = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct fiber *fiber = must_alloc(sizeof(*fiber));

	require(memory != MAP_FAILED && !mprotect(memory, GUARD_SIZE, PROT_NONE), "no stack");
	fiber->stack = memory + GUARD_SIZE;
	fiber->stack_size = STACK_SIZE;
	fiber->timer.fire = resume;
	return fiber;
}

struct fiber *fiber_start(struct host *host, void *(*function)(void *arg), void *arg)
{
	struct fiber *fiber = spare ?: fiber_new();

	spare = fiber->next;
	fiber->host = host;
	fiber->function = function;
	fiber->arg = arg;
	fiber->engine = false;
	fiber->done = false;
	timer_set(&fiber->timer, sim.now);
	running++;
	return fiber;
}

void *fiber_join(struct fiber *fiber)
{
	while (!fiber->done)
		fiber_wait(&fiber->joiners, FOREVER);
	recycle(fiber);
	return fiber->result;
}

void fiber_wait(struct waiters *waiters, uint64_t timeout_ns)
{
	struct fiber *fiber = current;

	if (waiters) {
		fiber->next = NULL;
		fiber->waits_in = waiters;
		*(waiters->first ? &waiters->last->next : &waiters->first) = fiber;
		waiters->last = fiber;
	}
	if (timeout_ns < FOREVER - sim.now)
		timer_set(&fiber->timer, sim.now + timeout_ns);
	current = NULL;
	switch_to(fiber, &scheduler, NULL);
}

void fiber_sleep(uint64_t ns)
{
	fiber_wait(NULL, ns);
}

bool fiber_wake_one(struct waiters *waiters, uint64_t delay_ns)
{
	struct fiber *fiber = waiters->first;

	if (!fiber)
		return false;
	leave_queue(fiber);
	timer_reduce(&fiber->timer, sim.now + delay_ns);
	return true;
}

void fiber_wake_all(struct waiters *waiters, uint64_t delay_ns)
{
	while (fiber_wake_one(waiters, delay_ns))
		;
}

void fiber_main(void *(*function)(void *arg), void *arg, uint64_t limit_ns)
{
	struct fiber *fiber = fiber_start(NULL, function, arg);
	uint64_t deadline = sim.now + limit_ns;

	while (!fiber->done) {
		require(sim_step(), "every thread waits for ever");
		require(sim.now <= deadline, "the run hangs");
	}
	recycle(fiber);
	require(!running, "%u threads were never joined", running);
}
