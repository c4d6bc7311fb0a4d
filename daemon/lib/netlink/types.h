/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's objects, as plain structures. uapi/mpnic.yaml explains each field. */
#ifndef MPNIC_LIB_TYPES_H
#define MPNIC_LIB_TYPES_H

#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "uapi/mpnic.h"

/* The value of an age in milliseconds when the thing never happened. */
#define MPNIC_NEVER		UINT32_MAX
#define MPNIC_PLANE_ADDRS	4
#define MPNIC_MAX_KEYS		2
#define MPNIC_TOOLS_WIRE_VERSION 2

struct mpnic_addr {
	uint8_t len;		/* 4, 16, or 0 for none */
	uint8_t bytes[16];
};

struct prefix {
	struct mpnic_addr addr;
	uint8_t len;
};

struct mpnic_node {
	uint8_t bytes[MPNIC_NODE_LEN];
};

/* Whom a device admits. With no key and not open, that is nobody. */
struct mpnic_keys {
	bool open;
	unsigned int count;
	uint8_t key[MPNIC_MAX_KEYS][MPNIC_KEY_LEN];	/* the one in use first */
};

struct mpnic_fingerprint {
	uint8_t bytes[MPNIC_FINGERPRINT_LEN];
};

#define MPNIC_ODDITIES		(MPNIC_ODDITY_IDENTITY + 1)

/* A host that was heard, and cannot be a peer. */
struct mpnic_stranger {
	bool seen;
	enum mpnic_oddity oddity;
	uint32_t value;
	struct mpnic_addr address;
	bool has_node;
	struct mpnic_node node;
	uint32_t heard_ms;
};

struct mpnic_plane {
	uint8_t index;
	uint32_t port;
	char port_name[IF_NAMESIZE];
	enum mpnic_state state;
	enum mpnic_reason reason;
	uint32_t speed;		/* 0 if unknown */
	uint32_t mtu;
	unsigned int n_addresses;
	struct mpnic_addr addresses[MPNIC_PLANE_ADDRS];
	bool no_carrier;	/* whatever the reason says */
	bool drain;
	char drain_note[MPNIC_NOTE_LEN + 1];
	char drain_user[MPNIC_NAME_LEN + 1];
	uint64_t drain_time;
	uint16_t weight;
	uint32_t hold_ms;
	char hold_note[MPNIC_NOTE_LEN + 1];
	uint32_t lease_ms;
	uint32_t active_peers;
	uint32_t failed_peers;
	uint64_t rtt_ns;
	uint32_t loss_ppm;
	uint32_t hears_own;
	bool has_neighbour;
	struct mpnic_node neighbour;
	bool has_foreign_fabric_id;
	uint32_t foreign_fabric_id;
	struct mpnic_stranger strangers[MPNIC_ODDITIES];	/* by oddity */
	uint64_t stats[MPNIC_A_PLANE_STATS_MAX + 1];	/* by attribute */
};

struct mpnic_dev {
	uint32_t id;
	char ifname[IF_NAMESIZE];
	uint32_t ifindex;
	bool moved;
	bool running;
	uint32_t mtu;
	struct mpnic_node mac;
	struct mpnic_node node;
	uint32_t fabric_id;
	uint16_t udp_port;
	bool has_key;
	bool open;
	unsigned int n_fingerprints;
	struct mpnic_fingerprint fingerprints[MPNIC_MAX_KEYS];
	uint32_t give_up_ms;
	uint8_t wire_version;
	unsigned int n_networks;
	struct prefix networks[MPNIC_MAX_NETWORKS];
	uint8_t host_bits;
	char name[MPNIC_NAME_LEN + 1];
	unsigned int info_len;
	uint8_t info[MPNIC_INFO_LEN];
	char version[32];
	uint32_t peers;
	uint64_t tx_held;
	uint64_t rx_held;
	uint64_t stats[MPNIC_A_DEV_STATS_MAX + 1];	/* by attribute */
	uint32_t plane_mask;				/* the planes that exist */
	struct mpnic_plane planes[MPNIC_MAX_PLANES];	/* by number */
};

struct mpnic_path {
	uint8_t plane;
	enum mpnic_state state;
	enum mpnic_reason reason;
	enum mpnic_direction direction;
	bool suspect;
	struct mpnic_addr address;
	uint32_t changed_ms;
	uint32_t answered_ms;	/* or MPNIC_NEVER */
	uint32_t rx_idle_ms;	/* or MPNIC_NEVER */
	uint64_t rtt_ns;
	uint32_t window;
	uint32_t in_flight;
	uint32_t loss_ppm;
	uint64_t tx_segments;
	uint64_t rx_segments;
	uint64_t lost;
	uint64_t repairs;
	uint32_t changes;
	uint32_t pings;
	uint32_t pings_reached;
	uint32_t pings_returned;
	uint64_t ping_rtt_ns;
	uint32_t hears;
	uint8_t far_plane;
	bool crossed;
	bool forwarded;
};

struct mpnic_peer {
	uint32_t dev_id;
	struct mpnic_node node;
	struct mpnic_node mac;
	char name[MPNIC_NAME_LEN + 1];	/* any bytes: see text.h */
	unsigned int info_len;
	uint8_t info[MPNIC_INFO_LEN];
	enum mpnic_peer_state state;
	bool listed;
	bool active;
	uint32_t features;
	uint32_t mtu;
	uint32_t heard_ms;	/* or MPNIC_NEVER */
	uint32_t queued;
	uint32_t channels;
	uint32_t rx_held;
	uint32_t elsewhere;				/* planes that rightly have no path */
	uint32_t path_mask;				/* the paths that exist */
	struct mpnic_path paths[MPNIC_MAX_PLANES];	/* by plane */
};

struct mpnic_detour {
	enum mpnic_way way;
	bool has_node;
	struct mpnic_node node;
};

struct mpnic_listed {
	struct mpnic_addr address;
	bool has_node;
	struct mpnic_node node;
};

struct mpnic_event {
	uint8_t cmd;		/* MPNIC_CMD_PLANE_NTF, _PATH_NTF or _PEER_NTF */
	uint32_t dev_id;
	char ifname[IF_NAMESIZE];
	uint8_t plane;
	char port_name[IF_NAMESIZE];
	struct mpnic_node node;
	char name[MPNIC_NAME_LEN + 1];
	enum mpnic_state state;
	enum mpnic_reason reason;
	enum mpnic_direction direction;
	enum mpnic_peer_state peer_state;
};

/* One ping on each plane. */
struct mpnic_ping {
	uint32_t size;		/* 0 is small, and has the kernel test the paths' health too */
	uint8_t train;
	/* Filled in when it is sent. */
	uint32_t ticket;
	uint32_t planes;
	uint32_t padded;
};

/* One burst of filler on one plane. */
struct mpnic_load {
	uint8_t plane;
	uint32_t ticket;
	uint16_t packets;
	uint8_t batch;
	uint8_t flow;
	bool reflect;
};

struct mpnic_echo {
	uint32_t ticket;
	uint32_t dev_id;
	struct mpnic_node node;
	uint8_t plane;
	uint32_t rtt_ns;	/* 0 if the answer came back on another plane */
	/* After a load. */
	uint32_t reached;
	uint32_t reached_stamp;
	uint32_t returned;
	uint32_t returned_stamp;
};

static inline bool mpnic_addr_equal(const struct mpnic_addr *a, const struct mpnic_addr *b)
{
	return a->len == b->len && !memcmp(a->bytes, b->bytes, a->len);
}

/* The same, with the host bits cleared. */
static inline struct prefix prefix_network(const struct prefix *prefix)
{
	struct prefix network = *prefix;

	for (unsigned int i = prefix->len / 8; i < sizeof(network.addr.bytes); i++)
		network.addr.bytes[i] &= i == prefix->len / 8U ? 0xff00 >> prefix->len % 8 : 0;
	return network;
}

static inline bool prefix_has(const struct prefix *prefix, const struct mpnic_addr *addr)
{
	struct prefix own = prefix_network(prefix);
	struct prefix other = prefix_network(&(struct prefix){ *addr, prefix->len });

	return mpnic_addr_equal(&own.addr, &other.addr);
}

static inline bool addr_is_link_local(const struct mpnic_addr *addr)
{
	return addr->len == 16 && addr->bytes[0] == 0xfe && (addr->bytes[1] & 0xc0) == 0x80;
}

static inline int addr_family(const struct mpnic_addr *addr)
{
	return addr->len == 4 ? AF_INET : AF_INET6;
}

static inline bool mpnic_same_node(const struct mpnic_node *a, const struct mpnic_node *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* An upgrade replaces the programs while the old module runs on. Its settings mean other things. */
static inline bool mpnic_dev_is_foreign(const struct mpnic_dev *dev)
{
	return dev->wire_version != MPNIC_TOOLS_WIRE_VERSION;
}

static inline bool mpnic_dev_lacks_key(const struct mpnic_dev *dev)
{
	return !dev->has_key && !dev->open && !mpnic_dev_is_foreign(dev);
}

/* The lowest plane of the mask from "from" on, or MPNIC_MAX_PLANES. */
static inline unsigned int mpnic_next_plane(uint32_t mask, unsigned int from)
{
	if (from >= MPNIC_MAX_PLANES || !(mask >> from))
		return MPNIC_MAX_PLANES;
	return from + __builtin_ctz(mask >> from);
}

#define for_each_plane(i, mask)							\
	for (unsigned int i = mpnic_next_plane(mask, 0); (i) < MPNIC_MAX_PLANES;	\
	     (i) = mpnic_next_plane(mask, (i) + 1))

#endif
