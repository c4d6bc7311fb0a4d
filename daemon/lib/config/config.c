// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/config/inifile.h"
#include "lib/config/key.h"
#include "lib/config/ports.h"
#include "lib/netlink/names.h"
#include "lib/util/nearest.h"
#include "lib/util/text.h"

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
	size_t offset;
	uint32_t min, max;
	size_t where_offset;	/* or 0 */
};

const char *mpnic_config_dir(void)
{
	return getenv("MPNIC_CONFIG_DIR") ?: "/etc/mpnic";
}

const char *mpnic_default_key_file(void)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" MPNIC_KEY_FILE, mpnic_config_dir());
	return path;
}

const char *config_key_file(const struct config *config)
{
	return config->key_file[0] ? config->key_file : mpnic_default_key_file();
}

bool config_fail(struct config_error *error, const char *where, const char *fmt, ...)
{
	char raw[CONFIG_ERROR_MAX];
	int len = snprintf(raw, CONFIG_WHERE_MAX, "%.*s: ", CONFIG_WHERE_MAX - 3, where);
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(raw + len, sizeof(raw) - len, fmt, ap);
	va_end(ap);
	text_escape(error->text, sizeof(error->text), raw);
	return false;
}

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

static bool set_number(const struct assignment *a, const char *text, uint64_t value,
		       const char *noun)
{
	char what[80];

	if (value < a->setting->min || value > a->setting->max) {
		snprintf(what, sizeof(what), "%s from %u to %u", noun, a->setting->min,
			 a->setting->max);
		return expected(a, what, text);
	}
	*(uint32_t *)a->field = value;
	return true;
}

static bool parse_number(const struct assignment *a, char *text)
{
	uint64_t value;

	return set_number(a, text, parse_uint(text, UINT32_MAX, &value) ? value : UINT64_MAX,
			  "a whole number");
}

static bool parse_seconds(const struct assignment *a, char *text)
{
	static const struct {
		const char *name;
		uint32_t seconds;
	} units[] = {
		{ "", 1 }, { "s", 1 }, { "sec", 1 }, { "m", 60 }, { "min", 60 }, { "h", 3600 }
	};
	size_t digits = strspn(text, "0123456789");
	const char *unit = text + digits + strspn(text + digits, " ");
	uint64_t value = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (digits && digits < 10 && !strcasecmp(unit, units[i].name))
			value = strtoull(text, NULL, 10) * units[i].seconds;
	return set_number(a, text, value, "a time such as 90 or 2min, in seconds");
}

static void print_number(const struct config *config, const void *field, FILE *out)
{
	fprintf(out, "%u", *(const uint32_t *)field);
}

static bool parse_hold(const struct assignment *a, char *text)
{
	uint64_t ms;

	if (!parse_duration(text, &ms) || ms < a->setting->min || ms > a->setting->max)
		return config_fail(a->error, a->where,
				   "%s= takes a time from %ums to %us in [%s], not \"%.80s\"",
				   a->setting->key, a->setting->min, a->setting->max / 1000,
				   a->setting->section, text);
	*(uint32_t *)a->field = ms;
	return true;
}

static void print_ms(const struct config *config, const void *field, FILE *out)
{
	fprintf(out, "%ums", *(const uint32_t *)field);
}

static bool parse_ifname(const struct assignment *a, char *text)
{
	if (!ifname_is_valid(text))
		return expected(a, "a name of 1 to 15 ASCII letters, digits, - _ or .", text);
	str_copy(a->field, text, IF_NAMESIZE);
	return true;
}

/* A wrong value is not quoted, since it may be the key itself. */
static bool parse_key_file(const struct assignment *a, char *text)
{
	if ((*text && *text != '/') || strlen(text) >= PATH_MAX)
		return config_fail(a->error, a->where, "%s= takes the absolute path of a file",
				   a->setting->key);
	str_copy(a->field, text, PATH_MAX);
	return true;
}

static void print_text(const struct config *config, const void *field, FILE *out)
{
	fprintf(out, strpbrk(field, " \t") ? "\"%s\"" : "%s", (const char *)field);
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
	struct mpnic_addr addr = {};
	unsigned int index = 0;

	if (!mpnic_addr_parse(text, &addr) || !is_unicast(&addr))
		return expected(a, "the IPv4 or IPv6 address of a peer's port", text);
	if (!grow_list(a, &index))
		return false;
	a->config->peers[index] = addr;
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
static const struct value_type type_seconds = { parse_seconds, print_number, false };
static const struct value_type type_ifname = { parse_ifname, print_text, false };
static const struct value_type type_key_file = { parse_key_file, print_text, false };
static const struct value_type type_hold = { parse_hold, print_ms, false };
static const struct value_type type_ports = { parse_port, print_ports, true };
static const struct value_type type_addresses = { parse_address, print_prefixes, true };
static const struct value_type type_derived = { parse_derived, print_prefixes, true };
static const struct value_type type_family = { parse_family, print_family, false };
static const struct value_type type_peers = { parse_peer, print_peers, true };

#define AT(field)	offsetof(struct config, field)
#define DAY		86400

static const struct setting settings[] = {
	{ "Device", "Name", &type_ifname, AT(name), 0, 0, AT(name_where) },
	{ "Device", "Ports", &type_ports, AT(n_ports), 0, 0, 0 },
	{ "Device", "FabricId", &type_number, AT(fabric_id), 0, MPNIC_MAX_FABRIC_ID,
	  AT(fabric_id_where) },
	{ "Device", "UDPPort", &type_number, AT(udp_port), 1, 65535, AT(udp_port_where) },
	{ "Device", "KeyFile", &type_key_file, AT(key_file), 0, 0, AT(key_where) },
	{ "Device", "NoKey", &type_bool, AT(keys.open), 0, 0, AT(no_key_where) },
	{ "Device", "HoldSec", &type_hold, AT(give_up_ms), MPNIC_MIN_GIVE_UP_MS,
	  MPNIC_MAX_GIVE_UP_MS, AT(hold_where) },
	{ "Device", "MTU", &type_number, AT(mtu), 1280, 65535 - MPNIC_OVERHEAD, AT(mtu_where) },
	{ "Device", "HostBits", &type_number, AT(host_bits), 0, 128, 0 },
	{ "Device", "Address", &type_addresses, AT(n_addresses), 0, CONFIG_MAX_ADDRESSES, 0 },
	{ "Device", "DerivedAddress", &type_derived, AT(n_derived), 0, CONFIG_MAX_ADDRESSES, 0 },
	{ "Device", "DeriveFrom", &type_family, AT(derive_from), 0, 0, 0 },
	{ "Device", "Peers", &type_peers, AT(n_peers), 0, CONFIG_MAX_PEERS, 0 },
	{ "Policy", "Rebalance", &type_bool, AT(policy.rebalance), 0, 0, 0 },
	{ "Policy", "MinPlanes", &type_number, AT(policy.min_planes), 1, MPNIC_MAX_PLANES, 0 },
	{ "Policy", "MixedSpeeds", &type_bool, AT(policy.mixed_speeds), 0, 0, 0 },
	{ "Policy", "ProbeRate", &type_number, AT(policy.probe_rate), 1, 100, 0 },
	{ "Policy", "LateUSec", &type_number, AT(policy.late_us), 1, 10000000, 0 },
	{ "Policy", "ErrorLimit", &type_number, AT(policy.error_limit), 0, 1000000000, 0 },
	{ "Policy", "FlapLimit", &type_number, AT(policy.flap_limit), 0, 1000, 0 },
	{ "Policy", "FlapHalfLifeSec", &type_seconds, AT(policy.flap_half_life_s), 1, DAY, 0 },
	{ "Policy", "HoldSec", &type_seconds, AT(policy.hold_s), 1, DAY, 0 },
	{ "Policy", "MaxHoldSec", &type_seconds, AT(policy.max_hold_s), 1, DAY, 0 },
	{ "Policy", "RampSec", &type_seconds, AT(policy.ramp_s), 0, 3600, 0 },
	{ "Policy", "LeaseSec", &type_seconds, AT(policy.lease_s), 3, 600, 0 },
	{ "RDMA", "SoftRoCE", &type_bool, AT(soft_roce), 0, 0, 0 },
	{ "RDMA", "Probes", &type_bool, AT(policy.rdma_probes), 0, 0, 0 },
	{ "RDMA", "TrafficClass", &type_number, AT(policy.traffic_class), 0, 255, 0 },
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
		config_fail(error, e->where, "unknown section [%s]; the nearest is [%s]",
			    e->section, section.best);
	else if (elsewhere)
		config_fail(error, e->where, "%s= belongs in the section [%s]", elsewhere->key,
			    elsewhere->section);
	else
		config_fail(error, e->where, "unknown key \"%.80s\"; the nearest is %s=", e->key,
			    key.best);
	return NULL;
}

static bool assign(const struct ini_entry *e, void *arg, struct config_error *error)
{
	const struct setting *s = find_setting(e, error);
	char *base = arg, *value = ini_unquote(e->value), *word;
	struct assignment a = { s, arg, NULL, e->where, error };

	if (!s)
		return false;
	a.config->has_settings = true;
	a.field = base + s->offset;
	if (s->where_offset)
		str_copy(base + s->where_offset, e->where, CONFIG_WHERE_MAX);
	if (!s->type->list)
		return s->type->parse(&a, value);

	/* As in systemd, an assignment adds to a list, and an empty one clears it. */
	if (!*value)
		*(unsigned int *)a.field = 0;
	while ((word = ini_next_word(&value)))
		if (!s->type->parse(&a, word))
			return false;
	return true;
}

static int is_conf(const struct dirent *entry)
{
	const char *dot = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && dot && !strcmp(dot, ".conf");
}

bool config_walk(const char *dir, config_file_fn fn, void *arg, struct config_error *error)
{
	struct dirent **entries;
	int n = scandir(dir, &entries, is_conf, alphasort);
	char path[PATH_MAX];
	bool ok = true;

	if (n < 0)
		return errno == ENOENT || config_fail(error, dir, "%s", strerror(errno));
	for (int i = 0; i < n; i++) {
		str_copy(path, dir, sizeof(path));
		str_append(path, sizeof(path), "/%s", entries[i]->d_name);
		ok = ok && fn(path, arg, error);
		free(entries[i]);
	}
	free(entries);
	return ok;
}

static bool read_file(const char *path, void *config, struct config_error *error)
{
	return ini_read(path, assign, config, error);
}

static bool name_after_file(struct config *config, struct config_error *error)
{
	char name[NAME_MAX + 1];

	str_copy(name, basename(config->path), sizeof(name));
	*(strrchr(name, '.') ?: name + strlen(name)) = '\0';
	if (!ifname_is_valid(name))
		return config_fail(error, config->path,
				   "the file's name makes no interface name; add Name= to [Device]");
	str_copy(config->name, name, sizeof(config->name));
	str_copy(config->name_where, config->path, sizeof(config->name_where));
	return true;
}

static bool finish(struct config *config, struct config_error *error)
{
	/* What a failed copy leaves must not take the device's addresses away. */
	if (!config->has_settings)
		return config_fail(error, config->path, "the file is empty of settings");
	if (config->keys.open && config->key_file[0])
		return config_fail(error, config->no_key_where,
				   "NoKey=yes contradicts KeyFile= at %s", config->key_where);
	if (!config->name[0] && !name_after_file(config, error))
		return false;
	return ports_check_unique(config, config, error);
}

struct config *config_read(const char *path, struct config_error *error)
{
	struct config *config = calloc(1, sizeof(*config));
	char drop_ins[PATH_MAX];

	if (!config) {
		config_fail(error, path, "%s", strerror(ENOMEM));
		return NULL;
	}
	str_copy(config->path, path, sizeof(config->path));
	config->udp_port = MPNIC_DEFAULT_UDP_PORT;
	config->give_up_ms = MPNIC_DEFAULT_GIVE_UP_MS;
	config->policy = config_default_policy;
	snprintf(drop_ins, sizeof(drop_ins), "%s.d", path);
	if (read_file(path, config, error) && config_walk(drop_ins, read_file, config, error) &&
	    finish(config, error))
		return config;
	config_free(config);
	return NULL;
}

struct config *config_load(const char *path, struct config_error *error)
{
	struct config *config = config_read(path, error);
	char cause[CONFIG_ERROR_MAX];
	int result;

	if (!config || config->keys.open)
		return config;
	result = mpnic_key_read(config_key_file(config), &config->keys, cause, sizeof(cause));
	if (!result)
		return config;
	if (!config->key_file[0]) {
		explicit_bzero(&config->keys, sizeof(config->keys));
		if (result != -ENOENT)
			text_escape(config->key_fault, sizeof(config->key_fault), cause);
		return config;
	}
	config_fail(error, config->key_where, "%s", cause);
	config_free(config);
	return NULL;
}

void config_free(struct config *config)
{
	if (config)
		explicit_bzero(&config->keys, sizeof(config->keys));
	free(config);
}

void config_print(const struct config *config, FILE *out)
{
	const char *base = (const char *)config, *section = "";

	for (const struct setting *s = settings; s < settings + ARRAY_SIZE(settings); s++) {
		if (strcmp(section, s->section))
			fprintf(out, "[%s]\n", s->section);
		section = s->section;
		if (s->where_offset && !base[s->where_offset])
			continue;
		fprintf(out, "%s=", s->key);
		s->type->print(config, base + s->offset, out);
		fputc('\n', out);
	}
}
