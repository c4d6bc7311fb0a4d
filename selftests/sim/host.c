// SPDX-License-Identifier: GPL-2.0
/* Sets up and changes a device, as the module's dev/ does. */
#include "frame.h"
#include "host_device.h"
#include "transport/cell.h"

#define NETWORK		0xc6120000	/* 198.18.0.0/16 */

void host_enter(struct host *host)
{
	shim_machine = &host->machine;
	if (!shim_cpu || shim_cpu->all != host->machine.cpus)
		shim_enter(&host->machine);
}

struct mpnic_peer *host_peer(const struct host *host, const struct host *other)
{
	return mpnic_fdb_lookup(&host->device->dir.fdb, other->device->dev.dev_addr);
}

bool host_knows(const struct host *host, const struct host *other)
{
	const struct mpnic_peer *peer = host_peer(host, other);

	return peer && mpnic_peer_state(peer) == MPNIC_PEER_STATE_UP;
}

int host_index_at(const struct in6_addr *address)
{
	if (ipv6_addr_is_multicast(address) || ipv4_is_lbcast(address->s6_addr32[3]))
		return HOST_ALL;
	return (u16)(ntohl(address->s6_addr32[3]) - NETWORK - 1);
}

static void add_port(struct host_device *device, unsigned int plane)
{
	static const u32 networks[MPNIC_KINDS][3] = {
		[MPNIC_KIND_LINK_LOCAL] = { 0xfe800000 },
		[MPNIC_KIND_IPV4] = { 0, 0, 0xffff },
		[MPNIC_KIND_IPV6] = { 0xfd000018 },
	};
	enum mpnic_kind kind = device->config.mixed_kinds ? plane % MPNIC_KINDS : 0;
	struct mpnic_port *port = &device->ports[plane];
	struct in6_addr *address = &port->addresses.of[kind];

	for (int i = 0; i < 3; i++)
		address->s6_addr32[i] = htonl(networks[kind][i]);
	address->s6_addr32[3] = htonl(NETWORK + 1 + device->config.index);
	port->dev = &device->port_devs[plane];
	*port->dev = (struct net_device){ .ifindex = 1 + plane, .carrier = true };
	device->underlay.ports[plane] = port;
}

static void publish_view(struct host_device *device, u32 mtu)
{
	struct mpnic_view view = { .mtu = mtu, .speed = device->config.port_mbit };

	for (unsigned int plane = 0; plane < device->config.planes; plane++) {
		view.present |= BIT(plane);
		view.weight[plane] = MPNIC_MAX_WEIGHT;
		view.kinds[plane] = mpnic_kinds(&device->ports[plane].addresses);
	}
	mpnic_underlay_publish(&device->underlay, &view);
}

u32 host_mtu(const struct host *host)
{
	return host->device->underlay.view.mtu;
}

void host_set_mtu(struct host *host, u32 mtu)
{
	publish_view(host->device, mtu);
	mpnic_identity_changed(&host->device->dir.identity);
}

bool host_has_carrier(const struct host *host, unsigned int plane)
{
	return host->device->port_devs[plane].carrier;
}

/* Link-watch tells of it as late as it may. */
void host_set_carrier(struct host *host, unsigned int plane, bool on)
{
	host->device->port_devs[plane].carrier = on;
	host_enter(host);
	queue_delayed_work(system_percpu_wq, &host->device->underlay.work, HZ);
}

void host_set_keys(struct host *host, u8 used, u8 accepted)
{
	struct mpnic_underlay *underlay = &host->device->underlay;
	struct mpnic_keyring *old = underlay->keyring;

	host_enter(host);
	underlay->keyring = shim_must(mpnic_keyring_make(old, (u8 [MPNIC_KEY_LEN]){ used },
							 (u8 [MPNIC_KEY_LEN]){ accepted }, false,
							 ktime_get()));
	mpnic_keyring_free(old);
	mpnic_identity_changed(&host->device->dir.identity);
}

static void peer_changed(const struct mpnic_paths *paths)
{
	lockdep_assert_held(&paths->lock);
}

static void path_changed(const struct mpnic_paths *paths, const struct mpnic_path *path)
{
	lockdep_assert_held(&paths->lock);
}

static void carrier_changed(struct work_struct *work)
{
	struct host_device *device = container_of(work, struct host_device, underlay.work.work);

	publish_view(device, device->underlay.view.mtu);
}

void host_create(struct host *host, const struct host_config *config)
{
	static const struct mpnic_observer observer = { peer_changed, path_changed };
	struct host_device *device = shim_must(kzalloc(sizeof(*device), GFP_KERNEL));
	struct mpnic_underlay *underlay = &device->underlay;
	static struct sock socket;

	*host = (struct host){ config->machine, config->index, device };
	shim_enter(&host->machine);
	device->host = host;
	device->config = *config;
	frame_mac(config->index, device->dev.dev_addr);
	*underlay = (struct mpnic_underlay){
		.dev = &device->dev, .ipv4 = &socket, .ipv6 = &socket, .observer = &observer,
		.stats = shim_must(alloc_percpu(struct mpnic_stats)),
		.give_up_ms = MPNIC_DEFAULT_GIVE_UP_MS,
	};
	INIT_DELAYED_WORK(&underlay->work, carrier_changed);
	if (mpnic_transport_init(&device->transport, underlay, config->machine.cpus->count) ||
	    mpnic_directory_init(&device->dir, underlay, &device->transport, mpnic_peer_ring))
		abort();
	device->transport.shares = device->transport.inlets.count;
	mpnic_flood_init(&device->flooder, &device->dir);
	memcpy(device->dir.identity.node, device->dev.dev_addr, MPNIC_NODE_LEN);
	memcpy(device->dir.identity.name, "host", sizeof("host"));
	for (unsigned int plane = 0; plane < config->planes; plane++)
		add_port(device, plane);
	host_set_mtu(host, config->port_mtu - MPNIC_OVERHEAD);
	host_set_keys(host, 1, 0);
	host_start(host);
}

void host_start(struct host *host)
{
	host->device->dir.identity.boot = get_random_u32() ?: 1;
	host->device->running = true;
}

void host_stop(struct host *host)
{
	struct host_device *device = host->device;

	host_enter(host);
	device->running = false;
	mpnic_flood_stop(&device->flooder);
	mpnic_directory_flush(&device->dir);
	cancel_delayed_work_sync(&device->underlay.work);
	assert(!percpu_counter_sum(&device->transport.tx_held));
	assert(!percpu_counter_sum(&device->transport.rx_held));
	assert(!device->dir.count && !device->dir.fdb.count);
	assert(!atomic_read(&device->transport.incoming));
}

void host_destroy(struct host *host)
{
	struct host_device *device = host->device;

	mpnic_listed_destroy(&device->dir.listed);
	mpnic_directory_destroy(&device->dir);
	mpnic_transport_destroy(&device->transport);
	mpnic_keyring_free(device->underlay.keyring);
	free_percpu(device->underlay.stats);
	shim_grace_period();
	kfree(device);
	shim_cpu = NULL;
}

void hosts_init(void)
{
	if (mpnic_cells_init())
		abort();
}

void hosts_exit(void)
{
	mpnic_cells_exit();
}
