// SPDX-License-Identifier: GPL-2.0
/* Asking for the netlink family makes the kernel load the module, so nothing here does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "mpctl/cli/host.h"
#include "mpctl/cli/module.h"

/* That of the module which modprobe would load, or NULL. The caller frees it. */
static char *installed_version(void)
{
	char *version = host_run(WORDS("modinfo", "-F", "version", MPNIC_FAMILY_NAME));

	if (version)
		version[strcspn(version, "\n")] = '\0';
	return version;
}

const char *module_fix(void)
{
	char *installed = installed_version();
	struct utsname kernel = {};
	static char fix[384];

	if (installed) {
		free(installed);
		return "run 'modprobe mpnic' as root to see why; Secure Boot needs a known key";
	}
	uname(&kernel);
	snprintf(fix, sizeof(fix),
		 "install mpnic-dkms and the headers of Linux %s, or in mpnic's source tree run: make && sudo modprobe -a udp_tunnel ip6_udp_tunnel && sudo insmod mpnic.ko",
		 kernel.release);
	return fix;
}

bool module_examine(const char *loaded, struct findings *findings)
{
	char *installed = installed_version();
	bool older = installed && strverscmp(loaded, installed) < 0;

	if (older)
		finding_fix(finding_add(findings, "version", SEVERITY_WARNING, NULL, NULL,
					"the loaded module, version %s, is older than the installed one, %s",
					loaded, installed),
			    "between jobs, reboot or reload the module, which deletes its devices");
	free(installed);
	return older;
}
