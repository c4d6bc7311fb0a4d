// SPDX-License-Identifier: GPL-2.0
/* A configuration is refused with a sentence, or prints in a form that reads back the same. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "lib/config/config.h"

/* An input can name any key file, so none is read. */
static char *load_and_print(const void *text, size_t len)
{
	struct config_error error = {};
	struct config *config;
	char path[PATH_MAX];
	char *printed;
	FILE *out;

	scratch_write("mp0.conf", text, len);
	snprintf(path, sizeof(path), "%s/mp0.conf", scratch_dir());
	config = config_read(path, &error);
	if (!config) {
		assert(strstr(error.text, "mp0.conf") && !strpbrk(error.text, "\n\r\033"));
		return NULL;
	}
	out = open_memstream(&printed, &len);
	config_print(config, out);
	fclose(out);
	config_free(config);
	return printed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	char *first = load_and_print(data, len), *second;

	if (!first)
		return 0;
	second = load_and_print(first, strlen(first));
	assert(second && !strcmp(first, second));
	free(first);
	free(second);
	return 0;
}
