// SPDX-License-Identifier: GPL-2.0
/* Sets up and changes a device, as the module's dev/ does. */
#include "frame.h"
#include "host_device.h"
#include "transport/cell.h"

#define NETWORK		0xc6120000	/* 198.18.0.0/16 */

LIST_HEAD(mpnic_devices);

void host_enter(struct host *host)
{
	shim_machine = &host->machine;
	if (!shim_cpu || shim_cpu->all != host->machine.cpus)
		shim_enter(&host->machine);
}

struct mpnic_peer *host_peer(const struct host *host, const struct host *other)
{
	return mpnic_fdb_lookup(&host->device->mp.directory.fdb, other->device->dev.dev_addr);
}

bool host_knows(const struct host *host, const struct host *other)
{
	return host_peer(host, other);
}

bool host_has_session(const struct host *host, const struct host *other)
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

__be32 host_address(const struct host *host, unsigned int index)
{
	return htonl(10 << 24 | (host->index * HOST_ADDRESSES + index));
}

void host_list(struct host *host, const struct host *other)
{
	const struct mpnic_addresses *port = &other->device->planes[0].port.addresses;
	struct mpnic_directory *dir = &host->device->mp.directory;

	host_enter(host);
	mpnic_listed_add(&dir->listed, &port->of[__ffs(mpnic_kinds(port))]);
	mpnic_announce_soon(&dir->announcer);
}

static void add_port(struct host_device *device, unsigned int plane)
{
	static const u32 networks[MPNIC_KINDS][3] = {
		[MPNIC_KIND_LINK_LOCAL] = { 0xfe800000 },
		[MPNIC_KIND_IPV4] = { 0, 0, 0xffff },
		[MPNIC_KIND_IPV6] = { 0xfd000018 },
	};
	enum mpnic_kind kind = device->config.mixed_kinds ? plane % MPNIC_KINDS : 0;
	struct mpnic_port *port = &device->planes[plane].port;
	struct in6_addr *address = &port->addresses.of[kind];

	for (int i = 0; i < 3; i++)
		address->s6_addr32[i] = htonl(networks[kind][i]);
	address->s6_addr32[3] = htonl(NETWORK + 1 + device->config.index);
	port->dev = &device->port_devs[plane];
	*port->dev = (struct net_device){ .ifindex = 1 + plane, .carrier = true };
	device->mp.underlay.ports[plane] = port;
	device->planes[plane].mp = &device->mp;
	device->planes[plane].index = plane;
	mpnic_socket_add_plane(&device->planes[plane]);
}

static void publish_view(struct host_device *device, u32 mtu)
{
	struct mpnic_view view = { .mtu = mtu, .speed = device->config.port_mbit };

	for (unsigned int plane = 0; plane < device->config.planes; plane++) {
		view.present |= BIT(plane);
		view.weight[plane] = MPNIC_MAX_WEIGHT;
		view.kinds[plane] = mpnic_kinds(&device->planes[plane].port.addresses);
	}
	mpnic_underlay_publish(&device->mp.underlay, &view);
}

u32 host_mtu(const struct host *host)
{
	return host->device->mp.underlay.view.mtu;
}

void host_set_mtu(struct host *host, u32 mtu)
{
	publish_view(host->device, mtu);
	mpnic_identity_changed(&host->device->mp.directory.identity);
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
	queue_delayed_work(system_percpu_wq, &host->device->mp.underlay.work, HZ);
}

void host_set_keys(struct host *host, u8 used, u8 accepted)
{
	struct mpnic_underlay *underlay = &host->device->mp.underlay;
	u8 first[MPNIC_KEY_LEN] = { used }, second[MPNIC_KEY_LEN] = { accepted };
	struct mpnic_keyring *old = underlay->keyring;

	host_enter(host);
	underlay->keyring = shim_must(mpnic_keyring_make(old, first, second, false, ktime_get()));
	mpnic_keyring_free(old);
}

void host_set_hold(struct host *host, u32 ms)
{
	host->device->mp.underlay.give_up_ms = ms;
	mpnic_identity_changed(&host->device->mp.directory.identity);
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
	struct host_device *device = container_of(work, struct host_device, mp.underlay.work.work);

	publish_view(device, device->mp.underlay.view.mtu);
}

static void echoed(const struct mpnic_paths *paths, const struct mpnic_path *path,
		   const struct mpnic_echo *echo)
{
}

void host_create(struct host *host, const struct host_config *config)
{
	static const struct mpnic_observer observer = { peer_changed, path_changed, echoed };
	struct host_device *device = shim_must(kzalloc(sizeof(*device), GFP_KERNEL));
	struct mpnic_underlay *underlay = &device->mp.underlay;

	*host = (struct host){ config->machine, config->index, device };
	shim_enter(&host->machine);
	device->host = host;
	device->config = *config;
	device->sock.sk_user_data = &device->socket;
	device->mp.socket = &device->socket;
	list_add(&device->mp.list, &mpnic_devices);
	frame_mac(config->index, device->dev.dev_addr);
	*underlay = (struct mpnic_underlay){
		.dev = &device->dev, .ipv4 = &device->sock, .ipv6 = &device->sock,
		.observer = &observer,
		.stats = shim_must(alloc_percpu(struct mpnic_stats)),
		.give_up_ms = MPNIC_DEFAULT_GIVE_UP_MS,
	};
	INIT_DELAYED_WORK(&underlay->work, carrier_changed);
	if (mpnic_transport_init(&device->mp.transport, underlay, config->machine.cpus->count) ||
	    mpnic_directory_init(&device->mp.directory, underlay, &device->mp.transport,
				 mpnic_peer_ring))
		abort();
	device->mp.transport.shares = device->mp.transport.inlets.count;
	mpnic_flood_init(&device->mp.flooder, &device->mp.directory);
	memcpy(device->mp.directory.identity.node, device->dev.dev_addr, MPNIC_NODE_LEN);
	memcpy(device->mp.directory.identity.name, "host", sizeof("host"));
	for (unsigned int plane = 0; plane < config->planes; plane++)
		add_port(device, plane);
	host_set_mtu(host, config->port_mtu - MPNIC_OVERHEAD);
	host_set_keys(host, 1, 0);
	host_start(host);
}

void host_start(struct host *host)
{
	host->device->mp.directory.identity.boot = get_random_u32() ?: 1;
	host->device->mp.running = true;
	host_enter(host);
	mpnic_announce_start(&host->device->mp.directory.announcer);
}

void host_stop(struct host *host)
{
	struct host_device *device = host->device;

	host_enter(host);
	device->mp.running = false;
	mpnic_flood_stop(&device->mp.flooder);
	mpnic_directory_flush(&device->mp.directory);
	cancel_delayed_work_sync(&device->mp.underlay.work);
	assert(!percpu_counter_sum(&device->mp.transport.tx_held));
	assert(!percpu_counter_sum(&device->mp.transport.rx_held));
	assert(!device->mp.directory.count && !device->mp.directory.fdb.count);
	assert(!atomic_read(&device->mp.transport.incoming));
}

void host_destroy(struct host *host)
{
	struct host_device *device = host->device;

	list_del(&device->mp.list);
	mpnic_listed_destroy(&device->mp.directory.listed);
	mpnic_directory_destroy(&device->mp.directory);
	mpnic_transport_destroy(&device->mp.transport);
	mpnic_keyring_free(device->mp.underlay.keyring);
	free_percpu(device->mp.underlay.stats);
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
