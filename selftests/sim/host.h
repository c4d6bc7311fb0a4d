/* SPDX-License-Identifier: GPL-2.0 */
/* A device that runs the module's protocol code. Host H is node H of the fabric, and
 * has an address on each plane: link-local, or with @mixed_kinds each kind in turn.
 */
#ifndef SIM_HOST_H
#define SIM_HOST_H

#define HOST_MAX_PLANES		32
#define HOST_MAX_COUNTERS	128
#define HOST_MAX_INLETS		64
#define HOST_INLET_FULL		256
#define HOST_ADDRESSES		300
#define HOST_ALL		(-1)

struct host_config {
	struct shim_machine machine;
	unsigned int index, planes;
	unsigned int channels;		/* per class; 0 for what its CPUs call for */
	u32 port_mtu, port_mbit;
	bool mixed_kinds;
};

struct host {
	struct shim_machine machine;
	unsigned int index;
	struct host_device *device;	/* see host_device.h */
};

/* What the IP and UDP headers of a packet would say, and how to queue it. */
struct outer {
	struct in6_addr source, destination;
	u32 hash;
	u16 cpu;
	u16 source_port;
	u8 plane, tos;
	bool control;			/* it carries no data */
};

/* The length of the module's header. */
extern const u32 host_header_len;

/* The program provides these. A packet begins at the module's header. */
void wire_transmit(struct host *from, const struct outer *outer, struct sk_buff *skb);
void stack_deliver(struct host *host, unsigned int inlet, unsigned int cpu, struct sk_buff *skb);
/* How full the inlet is, from 0 to HOST_INLET_FULL or more. */
u32 stack_level(const struct host *host, unsigned int inlet);

/* As loading and unloading the module. */
void hosts_init(void);
void hosts_exit(void);

/* The device is up, and has key 1. */
void host_create(struct host *host, const struct host_config *config);
void host_start(struct host *host);
void host_stop(struct host *host);
/* It must be stopped. */
void host_destroy(struct host *host);
void host_send(struct host *host, struct sk_buff *skb, unsigned int class);
/* @skb needs headroom for the IP and UDP headers. */
void host_receive(struct host *host, const struct outer *outer, struct sk_buff *skb);

/* One of the HOST_ADDRESSES that it announces. */
__be32 host_address(const struct host *host, unsigned int index);
void host_list(struct host *host, const struct host *other);

/* Frames to @other would not be flooded. */
bool host_knows(const struct host *host, const struct host *other);
bool host_has_session(const struct host *host, const struct host *other);
/* The host that has the address, or HOST_ALL. */
int host_index_at(const struct in6_addr *address);
u32 host_mtu(const struct host *host);
void host_set_mtu(struct host *host, u32 mtu);
bool host_has_carrier(const struct host *host, unsigned int plane);
void host_set_carrier(struct host *host, unsigned int plane, bool on);
/* Keys are named by number, and 0 is none. */
void host_set_keys(struct host *host, u8 used, u8 accepted);
void host_set_hold(struct host *host, u32 ms);

/* NULL past the last. */
const char *host_counter_name(unsigned int i);
/* Summed over the planes. */
u64 host_counter(const struct host *host, const char *name);

#endif
