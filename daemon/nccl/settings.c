// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "nccl/log.h"
#include "nccl/settings.h"

/* Half of what PyTorch's watchdog allows, so that our error is the one that users see. */
#define DEFAULT_TIMEOUT_S	300
#define TIMEOUT_MAX_S		(365ULL * 24 * 3600)

/* The length of a blank or a quote, as env files and text pasted from a page have them. */
static size_t padding(const char *text)
{
	static const char *const pads[] = {
		" ", "\t", "\r", "\n", "\"", "'",
		"\u00a0", "\u200b", "\ufeff", "\u2018", "\u2019", "\u201c", "\u201d",
	};

	for (size_t i = 0; i < ARRAY_SIZE(pads); i++)
		if (!strncmp(text, pads[i], strlen(pads[i])))
			return strlen(pads[i]);
	return 0;
}

/* Padding becomes one blank between words, and nothing at the ends. */
static int read_text(const char *name, char text[SETTING_MAX])
{
	const char *from = getenv(name) ?: "";
	bool apart = false;
	char *to = text;

	if (strlen(from) >= SETTING_MAX)
		return log_fail(-EINVAL,
				"%s is longer than %d bytes: correct it, or unset it", name,
				SETTING_MAX - 1);
	while (*from) {
		size_t pad = padding(from);

		if (!pad && apart && to != text)
			*to++ = ' ';
		if (!pad)
			*to++ = *from++;
		from += pad;
		apart = pad;
	}
	*to = '\0';
	return 0;
}

/* As NCCL reads its own: in C's notation, and -1 is the same as unset. */
static int read_number(const char *name, int max, int *number)
{
	char text[SETTING_MAX], *end;
	int err = read_text(name, text);
	long value;

	*number = -1;
	if (err || !*text)
		return err;
	value = strtol(text, &end, 0);
	if (*end || value < -1 || value > max)
		return log_fail(-EINVAL,
				"%s is \"%.64s\": set it to a number from 0 to %d, or unset it",
				name, text, max);
	*number = (int)value;
	return 0;
}

static int read_timeout(uint64_t *ns)
{
	uint64_t us = DEFAULT_TIMEOUT_S * USEC_PER_S;
	char text[SETTING_MAX];
	int err = read_text("MPNIC_RDMA_TIMEOUT", text);

	if (err)
		return err;
	if (!strcasecmp(text, "infinity") || !strcasecmp(text, "inf"))
		us = 0;
	else if (*text && (!parse_duration(text, USEC_PER_S, &us) ||
			   us > TIMEOUT_MAX_S * USEC_PER_S))
		return log_fail(-EINVAL,
				"MPNIC_RDMA_TIMEOUT is \"%.64s\": set it to seconds (300), to a time of up to a year (5min), or to 0 to wait for ever",
				text);
	*ns = us * 1000;
	return 0;
}

static int read_family(int *family)
{
	char text[SETTING_MAX];
	int err = read_text("NCCL_SOCKET_FAMILY", text);

	*family = AF_UNSPEC;
	if (err || !*text)
		return err;
	if (!strcasecmp(text, "AF_INET"))
		*family = AF_INET;
	else if (!strcasecmp(text, "AF_INET6"))
		*family = AF_INET6;
	else
		return log_fail(-EINVAL,
				"NCCL_SOCKET_FAMILY is \"%.64s\": set it to AF_INET or AF_INET6, or unset it",
				text);
	return 0;
}

static bool begins(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* Only a warning, since a site's environment may also serve a newer plugin. */
static void warn_of_unknown(void)
{
	for (char **entry = environ; entry && *entry; entry++)
		if (begins(*entry, "MPNIC_RDMA_") && !begins(*entry, "MPNIC_RDMA_DEVICES=") &&
		    !begins(*entry, "MPNIC_RDMA_TIMEOUT="))
			log_warn("%.*s is ignored: the settings are MPNIC_RDMA_DEVICES and MPNIC_RDMA_TIMEOUT",
				 (int)strcspn(*entry, "="), *entry);
}

int settings_read(struct settings *settings, struct stripe_config *config)
{
	warn_of_unknown();
	return read_text("MPNIC_RDMA_DEVICES", settings->devices) ?:
	       read_timeout(&config->timeout_ns) ?:
	       read_text("NCCL_SOCKET_IFNAME", settings->ifnames) ?:
	       read_text("NCCL_COMM_ID", settings->root) ?:
	       read_family(&settings->family) ?:
	       read_number("NCCL_IB_GID_INDEX", 255, &config->gid_index) ?:
	       read_number("NCCL_IB_PKEY", UINT16_MAX, &config->pkey_index) ?:
	       read_number("NCCL_IB_TC", 255, &config->traffic_class) ?:
	       read_number("NCCL_IB_SL", 15, &config->service_level);
}
