// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/util/text.h"
#include "lib/util/util.h"
#include "rdma-bench/journal.h"
#include "rdma-bench/options.h"

#define LINE_SIZE	1024

static bool show_all;

static struct {
	pthread_mutex_t lock;	/* guards the rest */
	struct plane planes[DEVICES_MAX][PLANES_MAX];
	uint64_t bytes[PLANES_MAX];
	unsigned int warnings;
} journal = { .lock = PTHREAD_MUTEX_INITIALIZER };

void journal_open(bool verbose)
{
	show_all = verbose;
}

/* NOLINTBEGIN(cert-err34-c): the numbers are the plugin's own, and are bounded here. */
static void learn(const char *line)
{
	const char *carried = strstr(line, "plane ");
	unsigned int device, index;
	struct plane plane = {};
	uint64_t bytes;

	if (sscanf(line, "NET/mpnic: device %u has plane %u (%79[^)])", &device, &index,
		   plane.device) == 3 && device < DEVICES_MAX && index < PLANES_MAX) {
		plane.standby = strstr(line, ") standing by");
		journal.planes[device][index] = plane;
	} else if (carried &&
		   sscanf(carried, "plane %u (%*[^)]) carried %" SCNu64, &index, &bytes) == 2 &&
		   index < PLANES_MAX) {
		journal.bytes[index] += bytes;
	}
}

/* NOLINTEND(cert-err34-c) */

void journal_log(enum nccl_level level, unsigned long topics, const char *file, int line,
		 const char *fmt, ...)
{
	char text[LINE_SIZE], escaped[TEXT_ESCAPED(LINE_SIZE)];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(text, sizeof(text), fmt, ap);
	va_end(ap);
	if (level == NCCL_LEVEL_WARN || show_all)
		fprintf(stderr, "%s\n", text_escape(escaped, sizeof(escaped), text));
	pthread_mutex_lock(&journal.lock);
	if (level == NCCL_LEVEL_WARN)
		journal.warnings++;
	else
		learn(text);
	pthread_mutex_unlock(&journal.lock);
}

void journal_take_planes(unsigned int device, struct plane planes[PLANES_MAX])
{
	pthread_mutex_lock(&journal.lock);
	for (unsigned int i = 0; i < PLANES_MAX; i++) {
		planes[i] = journal.planes[device][i];
		planes[i].bytes = journal.bytes[i];
		journal.bytes[i] = 0;
	}
	pthread_mutex_unlock(&journal.lock);
}

unsigned int journal_take_warnings(void)
{
	unsigned int count;

	pthread_mutex_lock(&journal.lock);
	count = journal.warnings;
	journal.warnings = 0;
	pthread_mutex_unlock(&journal.lock);
	return count;
}
