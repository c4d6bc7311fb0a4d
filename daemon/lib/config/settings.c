// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/config/key.h"
#include "lib/config/networks.h"
#include "lib/config/ports.h"
#include "lib/config/settings.h"
#include "lib/netlink/names.h"
#include "lib/util/nearest.h"

const struct config_policy config_default_policy = {
	.rebalance = true,
	.min_planes = 1,
	.probe_rate = 64,
	.late_us = 1000,
	.error_limit = 10,
	.flap_limit = 4,
	.flap_half_life_s = 300,
	.hold_s = 15,
	.max_hold_s = 3600,
	.ramp_s = 10,
	.lease_s = 15,
	.rdma_probes = true,
};

void settings_init(struct config *config)
{
	*config = (struct config){
		.udp_port = MPNIC_DEFAULT_UDP_PORT,
		.give_up_ms = MPNIC_DEFAULT_GIVE_UP_MS,
		.policy = config_default_policy,
		.path = "", .key_file = "", .key_fault = "",
		.name_where = "", .fabric_id_where = "", .udp_port_where = "", .mtu_where = "",
		.key_where = "", .no_key_where = "", .hold_where = "", .derived_where = "",
		.networks_where = "", .min_planes_where = "", .soft_roce_where = "",
	};
}

struct setting;

/* One line of a file, on its way into a configuration. */
struct assignment {
	const struct setting *setting;
	struct config *config;
	void *field;
	const char *where;
	struct config_error *error;
};

struct value_type {
	bool (*parse)(const struct assignment *a, char *text);
	void (*print)(const struct config *config, const void *field, FILE *out);
	/* A list is parsed by the word. Its field is its length. */
	bool list;
};

struct setting {
	const char *section;
	const char *key;
	const struct value_type *type;
	size_t offset, size;
	uint32_t min, max;
	size_t where_offset;	/* or 0 */
	bool optional;		/* printed only if set, since unset differs from any value */
};

static bool expected(const struct assignment *a, const char *what, const char *text)
{
	return config_fail(a->error, a->where, "%s= takes %s, not \"%.80s\"", a->setting->key, what,
			   text);
}

static bool parse_bool(const struct assignment *a, char *text)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*(bool *)a->field = i % 2;
			return true;
		}
	}
	return expected(a, "yes or no", text);
}

static void print_bool(const struct config *config, const void *field, FILE *out)
{
	fputs(*(const bool *)field ? "yes" : "no", out);
}

static bool parse_number(const struct assignment *a, char *text)
{
	const struct setting *s = a->setting;
	uint64_t value;

	if (!parse_uint(text, s->max, &value) || value < s->min)
		return config_fail(a->error, a->where,
				   "%s= takes a whole number from %u to %u, not \"%.80s\"", s->key,
				   s->min, s->max, text);
	*(uint32_t *)a->field = value;
	return true;
}

static void print_number(const struct config *config, const void *field, FILE *out)
{
	fprintf(out, "%u", *(const uint32_t *)field);
}

/* The setting's limits count in units of so many microseconds. */
static bool parse_time(const struct assignment *a, const char *text, uint64_t bare_unit,
		       uint64_t unit, uint64_t *us)
{
	const char *name = unit == USEC_PER_S ? "s" : unit == USEC_PER_MS ? "ms" : "us";
	const struct setting *s = a->setting;

	if (parse_duration(text, bare_unit, us) && *us >= s->min * unit && *us <= s->max * unit)
		return true;
	return config_fail(a->error, a->where, "%s= takes a time from %u%s to %u%s, not \"%.80s\"",
			   s->key, s->min, name, s->max, name, text);
}

static bool parse_seconds(const struct assignment *a, char *text)
{
	uint64_t us = 0;
	bool ok = parse_time(a, text, USEC_PER_S, USEC_PER_S, &us);

	*(double *)a->field = (double)(us - us % USEC_PER_MS) / USEC_PER_S;
	return ok;
}

static void print_seconds(const struct config *config, const void *field, FILE *out)
{
	fprintf(out, "%.8g", *(const double *)field);
}

static bool parse_ms(const struct assignment *a, char *text)
{
	uint64_t us = 0;
	bool ok = parse_time(a, text, USEC_PER_S, USEC_PER_MS, &us);

	*(uint32_t *)a->field = us / USEC_PER_MS;
	return ok;
}

static void print_ms(const struct config *config, const void *field, FILE *out)
{
	fprintf(out, "%ums", *(const uint32_t *)field);
}

static bool parse_us(const struct assignment *a, char *text)
{
	uint64_t us = 0;
	bool ok = parse_time(a, text, 1, 1, &us);

	*(uint32_t *)a->field = us;
	return ok;
}

static bool parse_ifname(const struct assignment *a, char *text)
{
	if (!ifname_is_valid(text))
		return expected(a, "a name of 1 to 15 ASCII letters, digits, - _ or .", text);
	str_copy(a->field, text, IF_NAMESIZE);
	return true;
}

static void print_ifname(const struct config *config, const void *field, FILE *out)
{
	fputs(field, out);
}

/* A wrong value is not quoted, since it may be the key itself. */
static bool parse_key_file(const struct assignment *a, char *text)
{
	if (*text != '/' || strlen(text) >= PATH_MAX)
		return config_fail(a->error, a->where, "%s= takes the absolute path of a file",
				   a->setting->key);
	*(const char **)a->field = config_keep(a->config, text);
	return true;
}

static void print_key_file(const struct config *config, const void *field, FILE *out)
{
	ini_print_quoted(config->key_file, out);
}

static bool parse_port(const struct assignment *a, char *text)
{
	return ports_append(a->config, text, a->where, a->error);
}

static void print_ports(const struct config *config, const void *field, FILE *out)
{
	for (unsigned int i = 0; i < config->n_ports; i++)
		fprintf(out, "%s%s", i ? " " : "", config->ports[i].text);
}

static bool is_unicast(const struct mpnic_addr *addr)
{
	static const uint8_t zeroes[sizeof(addr->bytes)];

	return memcmp(addr->bytes, zeroes, addr->len) &&
	       addr->bytes[0] < (addr->len == 4 ? 224 : 255);
}

/* The entry that a list has room for next. */
static bool grow_list(const struct assignment *a, unsigned int *index)
{
	unsigned int *count = a->field;

	if (*count == a->setting->max)
		return config_fail(a->error, a->where, "%s= takes at most %u entries",
				   a->setting->key, a->setting->max);
	*index = (*count)++;
	return true;
}

bool prefix_parse(const char *text, struct prefix *prefix)
{
	const char *slash = strchr(text, '/');
	char addr[MPNIC_ADDR_STRLEN];
	uint64_t len;

	*prefix = (struct prefix){};
	if (!slash || slash - text >= MPNIC_ADDR_STRLEN)
		return false;
	snprintf(addr, sizeof(addr), "%.*s", (int)(slash - text), text);
	if (!mpnic_addr_parse(addr, &prefix->addr) ||
	    !parse_uint(slash + 1, prefix->addr.len * 8UL, &len))
		return false;
	prefix->len = len;
	return true;
}

static bool add_prefix(const struct assignment *a, char *text, struct prefix *list)
{
	unsigned int index = 0;
	struct prefix prefix;

	if (!prefix_parse(text, &prefix) || !prefix.len || !is_unicast(&prefix.addr))
		return expected(a, "an address with its prefix length, such as 10.0.0.1/16", text);
	if (list == a->config->derived && prefix.len == prefix.addr.len * 8U)
		return expected(a, "a prefix that leaves room for host bits", text);
	if (!grow_list(a, &index))
		return false;
	list[index] = prefix;
	return true;
}

static bool parse_address(const struct assignment *a, char *text)
{
	return add_prefix(a, text, a->config->addresses);
}

static bool parse_derived(const struct assignment *a, char *text)
{
	return add_prefix(a, text, a->config->derived);
}

const char *prefix_format(const struct prefix *prefix, char buf[PREFIX_STRLEN])
{
	mpnic_addr_format(&prefix->addr, buf);
	str_append(buf, PREFIX_STRLEN, "/%u", prefix->len);
	return buf;
}

static void print_prefixes(const struct config *config, const void *field, FILE *out)
{
	const struct prefix *list = field == &config->n_derived ? config->derived :
								  config->addresses;
	char buf[PREFIX_STRLEN];

	for (unsigned int i = 0; i < *(const unsigned int *)field; i++)
		fprintf(out, "%s%s", i ? " " : "", prefix_format(&list[i], buf));
}

static bool parse_network(const struct assignment *a, char *text)
{
	char fault[NETWORK_FAULT_MAX];

	return networks_add(a->config->networks, a->field, text, fault) ||
	       config_fail(a->error, a->where, "%s= %s", a->setting->key, fault);
}

static void print_networks(const struct config *config, const void *field, FILE *out)
{
	char buf[MPNIC_MAX_NETWORKS * PREFIX_STRLEN] = "";

	networks_format(config->networks, config->n_networks, buf, sizeof(buf));
	fputs(buf, out);
}

static const char *const families[] = { [0] = "same", [4] = "ipv4", [16] = "ipv6" };

static bool parse_family(const struct assignment *a, char *text)
{
	for (size_t len = 0; len < ARRAY_SIZE(families); len++) {
		if (families[len] && !strcasecmp(text, families[len])) {
			*(uint32_t *)a->field = len;
			return true;
		}
	}
	return expected(a, "same, ipv4 or ipv6", text);
}

static void print_family(const struct config *config, const void *field, FILE *out)
{
	fputs(families[*(const uint32_t *)field], out);
}

static bool parse_peer(const struct assignment *a, char *text)
{
	struct mpnic_addr addr = {}, *peers;
	unsigned int index = 0;

	if (!mpnic_addr_parse(text, &addr) || !is_unicast(&addr))
		return expected(a, "the IPv4 or IPv6 address of a peer's port", text);
	if (!grow_list(a, &index))
		return false;
	peers = reallocarray(a->config->peers, index + 1, sizeof(*peers));
	if (!peers)
		return config_fail(a->error, a->where, "%s", strerror(ENOMEM));
	peers[index] = addr;
	a->config->peers = peers;
	return true;
}

static void print_peers(const struct config *config, const void *field, FILE *out)
{
	char buf[MPNIC_ADDR_STRLEN];

	for (unsigned int i = 0; i < config->n_peers; i++)
		fprintf(out, "%s%s", i ? " " : "", mpnic_addr_format(&config->peers[i], buf));
}

static const struct value_type type_bool = { parse_bool, print_bool, false };
static const struct value_type type_number = { parse_number, print_number, false };
static const struct value_type type_seconds = { parse_seconds, print_seconds, false };
static const struct value_type type_ifname = { parse_ifname, print_ifname, false };
static const struct value_type type_key_file = { parse_key_file, print_key_file, false };
static const struct value_type type_ms = { parse_ms, print_ms, false };
static const struct value_type type_us = { parse_us, print_number, false };
static const struct value_type type_ports = { parse_port, print_ports, true };
static const struct value_type type_addresses = { parse_address, print_prefixes, true };
static const struct value_type type_derived = { parse_derived, print_prefixes, true };
static const struct value_type type_networks = { parse_network, print_networks, true };
static const struct value_type type_family = { parse_family, print_family, false };
static const struct value_type type_peers = { parse_peer, print_peers, true };

#define AT(name)	.offset = offsetof(struct config, name), \
			.size = sizeof(((struct config *)0)->name)
#define WHERE(name)	.where_offset = offsetof(struct config, name)
#define IF_SET(name)	WHERE(name), .optional = true
#define DAY		86400

static const struct setting settings[] = {
	{ "Device", "Name", &type_ifname, AT(name), WHERE(name_where) },
	{ "Device", "Ports", &type_ports, AT(n_ports) },
	{ "Device", "FabricId", &type_number, AT(fabric_id), 0, MPNIC_MAX_FABRIC_ID,
	  IF_SET(fabric_id_where) },
	{ "Device", "UDPPort", &type_number, AT(udp_port), 1, 65535, IF_SET(udp_port_where) },
	{ "Device", "KeyFile", &type_key_file, AT(key_file), IF_SET(key_where) },
	{ "Device", "NoKey", &type_bool, AT(keys.open), IF_SET(no_key_where) },
	{ "Device", "OutageHoldSec", &type_ms, AT(give_up_ms), MPNIC_MIN_GIVE_UP_MS,
	  MPNIC_MAX_GIVE_UP_MS, IF_SET(hold_where) },
	{ "Device", "MTU", &type_number, AT(mtu), CONFIG_MIN_MTU, CONFIG_MAX_MTU,
	  IF_SET(mtu_where) },
	{ "Device", "HostBits", &type_number, AT(host_bits), 0, 128 },
	{ "Device", "Address", &type_addresses, AT(n_addresses), 0, CONFIG_MAX_ADDRESSES },
	{ "Device", "DerivedAddress", &type_derived, AT(n_derived), 0, CONFIG_MAX_ADDRESSES,
	  WHERE(derived_where) },
	{ "Device", "DeriveFrom", &type_family, AT(derive_from) },
	{ "Device", "Accelerate", &type_networks, AT(n_networks), IF_SET(networks_where) },
	{ "Device", "Peers", &type_peers, AT(n_peers), 0, CONFIG_MAX_PEERS },
	{ "Policy", "Rebalance", &type_bool, AT(policy.rebalance) },
	{ "Policy", "MinPlanes", &type_number, AT(policy.min_planes), 1, MPNIC_MAX_PLANES,
	  WHERE(min_planes_where) },
	{ "Policy", "MixedSpeeds", &type_bool, AT(policy.mixed_speeds) },
	{ "Policy", "ProbeRate", &type_number, AT(policy.probe_rate), 1, 100 },
	{ "Policy", "LateUSec", &type_us, AT(policy.late_us), 1, 10000000 },
	{ "Policy", "ErrorLimit", &type_number, AT(policy.error_limit), 0, 1000000000 },
	{ "Policy", "FlapLimit", &type_number, AT(policy.flap_limit), 0, 1000 },
	{ "Policy", "FlapHalfLifeSec", &type_seconds, AT(policy.flap_half_life_s), 1, DAY },
	{ "Policy", "HoldSec", &type_seconds, AT(policy.hold_s), 1, DAY },
	{ "Policy", "MaxHoldSec", &type_seconds, AT(policy.max_hold_s), 1, DAY },
	{ "Policy", "RampSec", &type_seconds, AT(policy.ramp_s), 0, 3600 },
	{ "Policy", "LeaseSec", &type_seconds, AT(policy.lease_s), 3, 600 },
	{ "RDMA", "SoftRoCE", &type_bool, AT(soft_roce), WHERE(soft_roce_where) },
	{ "RDMA", "Probes", &type_bool, AT(policy.rdma_probes) },
	{ "RDMA", "TrafficClass", &type_number, AT(policy.traffic_class), 0, 255 },
};

static const struct setting *find_setting(const struct ini_entry *e, struct config_error *error)
{
	struct nearest section = { .word = e->section }, key = { .word = e->key };
	const struct setting *elsewhere = NULL;
	bool known_section = false;

	for (const struct setting *s = settings; s < settings + ARRAY_SIZE(settings); s++) {
		bool here = ini_same_name(e->section, s->section);

		if (ini_same_name(e->key, s->key)) {
			if (here)
				return s;
			elsewhere = s;
		}
		known_section |= here;
		nearest_offer(&section, s->section);
		nearest_offer(&key, s->key);
	}
	if (*e->section && !known_section)
		config_fail(error, e->where, "unknown section [%.80s]; the nearest is [%s]",
			    e->section, section.best);
	else if (elsewhere)
		config_fail(error, e->where, "%s= belongs in the section [%s]", elsewhere->key,
			    elsewhere->section);
	else
		config_fail(error, e->where, "unknown key \"%.80s\"; the nearest is %s=", e->key,
			    key.best);
	return NULL;
}

/* Complaints quote what they refuse, and settings are published. A key must reach neither. */
static bool shows_a_key(const struct ini_entry *e, const char *value)
{
	return mpnic_key_within(e->section) || mpnic_key_within(e->key) ||
	       (mpnic_key_within(value) && !(*value == '/' && ini_same_name(e->key, "KeyFile")));
}

bool settings_assign(const struct ini_entry *e, void *config, struct config_error *error)
{
	struct assignment a = { .config = config, .where = e->where, .error = error };
	char *base = config, *value = ini_unquote(e->value), *word;
	const struct setting *s;
	struct config defaults;

	if (shows_a_key(e, value))
		return config_fail(error, e->where,
				   "this looks like a key, so it is not shown; keep the key in a file of mode 600, and give that file's path as KeyFile=");
	s = find_setting(e, error);
	if (!s)
		return false;
	a.setting = s;
	a.field = base + s->offset;
	a.config->has_settings = true;
	if (s->where_offset)
		*(const char **)(base + s->where_offset) =
			*value ? config_keep(config, e->where) : "";

	/* As in systemd, an empty assignment restores the default, and others add to a list. */
	if (!*value) {
		settings_init(&defaults);
		memcpy(a.field, (char *)&defaults + s->offset, s->size);
		return true;
	}
	if (!s->type->list)
		return s->type->parse(&a, value);
	while ((word = ini_next_word(&value)))
		if (!s->type->parse(&a, word))
			return false;
	return true;
}

void config_print(const struct config *config, FILE *out)
{
	const char *base = (const char *)config, *section = "";

	for (const struct setting *s = settings; s < settings + ARRAY_SIZE(settings); s++) {
		if (strcmp(section, s->section))
			fprintf(out, "[%s]\n", s->section);
		section = s->section;
		if (s->optional && !**(const char *const *)(base + s->where_offset))
			continue;
		fprintf(out, "%s=", s->key);
		s->type->print(config, base + s->offset, out);
		fputc('\n', out);
	}
}
