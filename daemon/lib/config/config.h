/* SPDX-License-Identifier: GPL-2.0 */
/* One device's configuration: a file and its drop-ins. See mpnic.conf(5). */
#ifndef MPNIC_LIB_CONFIG_H
#define MPNIC_LIB_CONFIG_H

#include <limits.h>
#include <stdio.h>

#include "lib/netlink/types.h"
#include "lib/util/util.h"

#define CONFIG_MAX_ADDRESSES	32
#define CONFIG_MAX_PEERS	4096
#define CONFIG_MIN_MTU		1280
#define CONFIG_MAX_MTU		(65535 - MPNIC_OVERHEAD)
#define CONFIG_WORD_MAX		128
#define CONFIG_WHERE_MAX	320
#define CONFIG_ERROR_MAX	1024

enum port_kind {
	PORT_FREE,	/* the plane's number is left unused */
	PORT_NAME,
	PORT_PATTERN,
	PORT_MAC,
	PORT_PCI,
};

struct config_port {
	enum port_kind kind;
	const char *text;	/* addresses in lower case, with colons */
	const char *where;	/* FILE:LINE */
};

struct config_policy {
	bool rebalance;
	bool mixed_speeds;
	uint32_t min_planes;
	uint32_t probe_rate;
	uint32_t late_us;
	uint32_t error_limit;
	uint32_t flap_limit;
	double flap_half_life_s;
	double hold_s;
	double max_hold_s;
	double ramp_s;
	double lease_s;
	bool rdma_probes;
	uint32_t traffic_class;
};

/* No string is NULL, and all last until config_free(). */
struct config {
	struct config_text *texts;
	bool has_settings;
	const char *path;
	char name[IF_NAMESIZE];
	unsigned int n_ports;		/* 0 if the device is made by other means */
	struct config_port ports[MPNIC_MAX_PLANES];
	uint32_t fabric_id;
	uint32_t udp_port;
	uint32_t mtu;			/* 0 follows the ports */
	uint32_t host_bits;
	uint32_t give_up_ms;
	const char *key_file;		/* empty for the default */
	struct mpnic_keys keys;
	/* Why the default key file gave no key, if it is there. */
	const char *key_fault;
	unsigned int n_addresses;
	struct prefix addresses[CONFIG_MAX_ADDRESSES];
	unsigned int n_derived;
	struct prefix derived[CONFIG_MAX_ADDRESSES];
	uint32_t derive_from;		/* the length of the port's address; 0 as the network's */
	unsigned int n_networks;
	struct prefix networks[MPNIC_MAX_NETWORKS];
	unsigned int n_peers;
	struct mpnic_addr *peers;
	bool soft_roce;
	struct config_policy policy;
	/* FILE:LINE of settings that can prove wrong later, or empty. */
	const char *name_where;
	const char *fabric_id_where;
	const char *udp_port_where;
	const char *mtu_where;
	const char *key_where;
	const char *no_key_where;
	const char *hold_where;
	const char *derived_where;
	const char *networks_where;
	const char *min_planes_where;
	const char *soft_roce_where;
};

struct config_error {
	char text[CONFIG_ERROR_MAX];	/* "FILE:LINE: cause" */
};

extern const struct config_policy config_default_policy;

/* /etc/mpnic, unless MPNIC_CONFIG_DIR is set. */
const char *mpnic_config_dir(void);
const char *mpnic_default_key_file(void);
const char *config_key_file(const struct config *config);

/*
 * Reads PATH, PATH.d/NAME.conf and the keys. NULL and a sentence on the first
 * fault. No fault of the default key file counts, since PATH does not name it.
 */
struct config *config_load(const char *path, struct config_error *error);
/* The same without the keys, which few may read. */
struct config *config_read(const char *path, struct config_error *error);
void config_free(struct config *config);
/* A copy of the text that lasts as long as the configuration. */
const char *config_keep(struct config *config, const char *text);
/* Every setting, in a form that reads back the same. */
void config_print(const struct config *config, FILE *out);

typedef bool (*config_file_fn)(const char *path, void *arg, struct config_error *error);

/* Whether the file is a link to /dev/null, which as in systemd counts as no file. */
bool config_is_masked(const char *path);
/* Calls fn for each unmasked NAME.conf in order, until it fails. A missing directory is empty. */
bool config_walk(const char *dir, config_file_fn fn, void *arg, struct config_error *error);

/* Always returns false. */
__printf(3, 4) bool config_fail(struct config_error *error, const char *where, const char *fmt,
				...);

#define PREFIX_STRLEN	52

bool prefix_parse(const char *text, struct prefix *prefix);
const char *prefix_format(const struct prefix *prefix, char buf[PREFIX_STRLEN]);

#endif
