// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stddef.h>

#include "nccl/exit.h"

static bool watching, exiting;

static void note_exit(void *unused)
{
	exiting = true;
}

void process_watch_exit(void)
{
	if (!watching)
		watching = !__cxa_atexit(note_exit, NULL, &__dso_handle);
}

bool process_is_exiting(void)
{
	return exiting;
}
