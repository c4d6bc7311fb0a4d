// SPDX-License-Identifier: GPL-2.0
/* Frames and packets into the module, and the functions by which they leave it. */
#include "dev/receive.h"
#include "host_device.h"

static_assert(HOST_MAX_PLANES == MPNIC_MAX_PLANES && HOST_MAX_INLETS == MPNIC_SHARES &&
	      HOST_INLET_FULL == MPNIC_INLET_FULL, "host.h repeats the module's limits");

const u32 host_header_len = sizeof(struct mpnic_header);

void host_send(struct host *host, struct sk_buff *skb, unsigned int class)
{
	struct host_device *device = host->device;
	struct mpnic_peer *peer = mpnic_fdb_lookup(&device->mp.directory.fdb, skb->data);
	struct sk_buff_head out;

	host_enter(host);
	if (!device->mp.running)
		return kfree_skb(skb);
	skb->dev = &device->dev;
	if (!peer)
		return mpnic_flood(&device->mp.flooder, skb);
	mpnic_output_begin(&out);
	mpnic_peer_send(peer, skb, (struct mpnic_flow_id){ skb->hash, class }, ktime_get(), &out);
	mpnic_output_end(&device->mp.underlay, &out);
}

void host_receive(struct host *host, const struct outer *outer, struct sk_buff *skb)
{
	skb_push(skb, sizeof(struct udphdr));
	skb_set_network_header(skb, -(int)sizeof(struct ipv6hdr));
	if (ipv6_addr_v4mapped(&outer->source))
		*ip_hdr(skb) = (struct iphdr){
			.version = 4, .tos = outer->tos, .saddr = outer->source.s6_addr32[3],
			.ttl = MPNIC_TTL,
		};
	else
		*ipv6_hdr(skb) = (struct ipv6hdr){
			.version = 6, .priority = outer->tos >> 4,
			.flow_lbl = { outer->tos << 4 }, .saddr = outer->source,
			.hop_limit = MPNIC_TTL,
		};
	skb->dev = &host->device->port_devs[outer->plane];
	host_enter(host);
	mpnic_receive(&host->device->sock, skb);
}

static void output_one(const struct host_device *device, struct sk_buff *skb)
{
	const struct mpnic_header *header = (void *)skb->data;
	const struct mpnic_hop *hop = mpnic_hop(skb);
	const struct mpnic_port *port = &device->planes[hop->plane].port;
	struct outer outer = {
		.source = port->addresses.of[mpnic_kind_of(&hop->address)],
		.destination = hop->address, .source_port = ntohs(hop->source_port),
		.hash = hop->hash ?: jhash_2words(hop->source_port, hop->address.s6_addr32[3], 0),
		.cpu = hop->hash ? hop->cpu : raw_smp_processor_id(),
		.plane = hop->plane, .tos = hop->tos,
		.control = !mpnic_type_has_frame(header->type) && header->type != MPNIC_TYPE_PIECE,
	};

	assert(skb_headroom(skb) >= MPNIC_HEADROOM - sizeof(*header));
	assert(hop->plane < device->config.planes);
	if (ipv6_addr_any(&outer.source) || ipv6_addr_any(&outer.destination))
		return kfree_skb(skb);
	skb_orphan(skb);
	wire_transmit(device->host, &outer, skb);
}

void mpnic_output(const struct mpnic_underlay *underlay, struct sk_buff_head *out)
{
	struct sk_buff *skb;

	assert(!shim_locks_held);
	while ((skb = __skb_dequeue(out)))
		output_one(container_of(underlay, struct host_device, mp.underlay), skb);
}

/* Hosts are on one link, so no route is ever cached and no address derived. */

enum mpnic_route_kind mpnic_route_find(const struct mpnic_underlay *underlay, unsigned int plane,
				       const struct in6_addr *address)
{
	return MPNIC_ROUTE_LINK;
}

void mpnic_route_confirm(struct mpnic_path *path)
{
	assert(!path->route);
}

void mpnic_route_forget(struct mpnic_path *path)
{
	assert(!path->route);
}

bool mpnic_derive_target(const struct mpnic_underlay *underlay, const struct mpnic_host_bits *bits,
			 const struct mpnic_question *question, struct mpnic_target *target)
{
	return false;
}

bool mpnic_derive_address(const struct mpnic_port *port, const struct mpnic_target *target,
			  struct in6_addr *address)
{
	return false;
}

bool mpnic_guess_target(const struct mpnic_underlay *underlay, unsigned int plane,
			const struct mpnic_target *target, struct in6_addr *address)
{
	return false;
}

bool mpnic_guess_listed(const struct mpnic_underlay *underlay, unsigned int plane,
			const struct in6_addr *listed, struct in6_addr *address)
{
	return false;
}

/* More than one announcement holds. */
void mpnic_addresses_collect(const struct mpnic_directory *dir, struct mpnic_keys *keys)
{
	const struct host_device *device = container_of(dir, struct host_device, mp.directory);
	struct in6_addr address;

	keys->count = 0;
	for (u32 i = 0; i < HOST_ADDRESSES; i++) {
		ipv6_addr_set_v4mapped(host_address(device->host, i), &address);
		mpnic_keys_add(keys, &address);
	}
}

int mpnic_inlets_create(struct mpnic_inlets *inlets, struct net_device *dev,
			struct mpnic_stats __percpu *stats, unsigned int count)
{
	struct host_device *device = container_of(dev, struct host_device, dev);

	if (device->config.channels)
		count = roundup_pow_of_two(device->config.channels);
	*inlets = (struct mpnic_inlets){ device->inlets, count };
	for (unsigned int i = 0; i < count; i++)
		inlets->of[i] = (struct mpnic_inlet){ device->host, i };
	return 0;
}

struct mpnic_inlet *mpnic_inlet_pick(const struct mpnic_inlets *inlets, unsigned int index)
{
	return &inlets->of[index % inlets->count];
}

unsigned int mpnic_inlet_level(const struct mpnic_inlet *inlet)
{
	return stack_level(inlet->host, inlet->index);
}

void mpnic_inlet_put(struct mpnic_inlet *inlet, struct sk_buff *skb, bool lags)
{
	unsigned int cpu = lags ? inlet->index % inlet->host->machine.cpus->count :
				  smp_processor_id();

	assert(skb_headlen(skb) >= ETH_HLEN && skb->dev == &inlet->host->device->dev);
	stack_deliver(inlet->host, inlet->index, cpu, skb);
}
