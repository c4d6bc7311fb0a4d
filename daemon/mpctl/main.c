// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "mpctl/cli/cli.h"

int main(int argc, char **argv)
{
	int code = cli_run(argc - 1, argv + 1);

	if (fflush(stdout) || ferror(stdout)) {
		json_output = false;
		die(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
	}
	return code;
}
