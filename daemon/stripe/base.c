// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "stripe/base.h"

void say(const struct stripe_config *config, enum stripe_level level, const char *format, ...)
{
	char line[LINE_MAX_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	config->log(config->log_arg, level, line);
}

void append(char *line, const char *format, ...)
{
	size_t used = strlen(line);
	va_list args;

	va_start(args, format);
	vsnprintf(line + used, LINE_MAX_SIZE - used, format, args);
	va_end(args);
}

void append_error(char *line, int err)
{
	struct rlimit limit;

	append(line, ": %s", strerror(-err));
	/* The kernel says EPERM for a limit of 0. */
	if ((err != -ENOMEM && err != -EPERM) || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur == RLIM_INFINITY)
		return;
	append(line,
	       "; the memory-lock limit is %llu KiB: raise it with \"ulimit -l unlimited\", or \"--ulimit memlock=-1\" for a container",
	       (unsigned long long)limit.rlim_cur / 1024);
}

int random_fill(void *data, size_t size)
{
	return getrandom(data, size, 0) < 0 ? -errno : 0;
}

int thread_start(pthread_t *thread, void *(*run)(void *), void *arg, const char *name)
{
	sigset_t all, old;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (!err)
		pthread_setname_np(*thread, name);
	return -err;
}
