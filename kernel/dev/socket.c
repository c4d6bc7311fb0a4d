// SPDX-License-Identifier: GPL-2.0
/* The UDP sockets that all packets arrive on. */
#include <net/l3mdev.h>
#include <net/udp_tunnel.h>

#include "dev/receive.h"
#include "dev/socket.h"

static LIST_HEAD(sockets);

/* Linux gives what arrives in a VRF only to a socket that is bound to it. */
struct vrf_socket {
	struct list_head list;
	int ifindex;
	struct sock *ipv4;
	struct sock *ipv6;
};

/* ICMP errors are not taken: anyone can forge them, and a cached path MTU
 * would keep a mended plane out for minutes. Probes find the same faults.
 */
static void take_packets(struct mpnic_socket *socket, struct sock *sk)
{
	struct udp_tunnel_sock_cfg tunnel = {
		.sk_user_data = socket,
		.encap_type = 1,
		.encap_rcv = mpnic_receive,
		.gro_receive = mpnic_gro_receive,
		.gro_complete = mpnic_gro_complete,
	};

	setup_udp_tunnel_sock(socket->net, sk, &tunnel);
}

static struct sock *open_socket(struct mpnic_socket *socket, int family)
{
	struct udp_port_cfg address = {
		.family = family,
		.local_udp_port = socket->port,
		.use_udp_checksums = true,
		.use_udp6_tx_checksums = true,
		.use_udp6_rx_checksums = true,
		.ipv6_v6only = true,
	};
	struct socket *sock;
	int err;

	err = udp_sock_create(socket->net, &address, &sock);
	if (err)
		return ERR_PTR(err);
	take_packets(socket, sock->sk);
	udp_tunnel_notify_add_rx_port(sock->sk, UDP_TUNNEL_TYPE_GENEVE);
	return sock->sk;
}

static void close_socket(struct sock *sk)
{
	if (!sk)
		return;
	udp_tunnel_notify_del_rx_port(sk, UDP_TUNNEL_TYPE_GENEVE);
	udp_tunnel_sock_release(sk);
}

/* The port is @base's already. It is shared only for the moment of binding, so that no
 * program can join. Returns NULL on failure.
 */
static struct sock *open_in_vrf(struct mpnic_socket *socket, struct sock *base, int ifindex)
{
	/* With the wildcard address, IPv4's begins alike. */
	struct sockaddr_in6 any = { .sin6_family = base->sk_family, .sin6_port = socket->port };
	struct socket *sock;
	int err;

	if (sock_create_kern(socket->net, base->sk_family, SOCK_DGRAM, 0, &sock))
		return NULL;
	sock->sk->sk_ipv6only = base->sk_ipv6only;
	sock->sk->sk_reuse = SK_CAN_REUSE;
	base->sk_reuse = SK_CAN_REUSE;
	err = sock_bindtoindex(sock->sk, ifindex, true) ?:
	      kernel_bind(sock, (void *)&any, sizeof(any));
	base->sk_reuse = SK_NO_REUSE;
	sock->sk->sk_reuse = SK_NO_REUSE;
	if (err) {
		sock_release(sock);
		return NULL;
	}
	take_packets(socket, sock->sk);
	return sock->sk;
}

static struct vrf_socket *get_vrf(struct mpnic_socket *socket, int ifindex)
{
	struct vrf_socket *vrf;

	list_for_each_entry(vrf, &socket->vrfs, list)
		if (vrf->ifindex == ifindex)
			return vrf;
	vrf = kzalloc(sizeof(*vrf), GFP_KERNEL);
	if (!vrf)
		return NULL;
	vrf->ifindex = ifindex;
	list_add(&vrf->list, &socket->vrfs);
	return vrf;
}

static bool has_port_in(const struct mpnic_socket *socket, int ifindex)
{
	const struct mpnic_plane *plane;
	int bucket;

	hash_for_each(socket->planes, bucket, plane, by_port)
		if (l3mdev_master_ifindex(plane->port.dev) == ifindex)
			return true;
	return false;
}

/* Keeps sockets in the VRFs that have a port. What fails is tried again at the next change,
 * and meanwhile probes keep the plane out.
 */
void mpnic_socket_follow_vrfs(struct mpnic_socket *socket)
{
	const struct mpnic_plane *plane;
	struct vrf_socket *vrf, *next;
	int bucket;

	ASSERT_RTNL();
	list_for_each_entry_safe(vrf, next, &socket->vrfs, list) {
		if (has_port_in(socket, vrf->ifindex))
			continue;
		if (vrf->ipv4)
			udp_tunnel_sock_release(vrf->ipv4);
		if (vrf->ipv6)
			udp_tunnel_sock_release(vrf->ipv6);
		list_del(&vrf->list);
		kfree(vrf);
	}
	hash_for_each(socket->planes, bucket, plane, by_port) {
		int ifindex = l3mdev_master_ifindex(plane->port.dev);

		vrf = ifindex ? get_vrf(socket, ifindex) : NULL;
		if (vrf && !vrf->ipv4)
			vrf->ipv4 = open_in_vrf(socket, socket->ipv4, ifindex);
		if (vrf && !vrf->ipv6 && socket->ipv6)
			vrf->ipv6 = open_in_vrf(socket, socket->ipv6, ifindex);
	}
}

struct mpnic_socket *mpnic_socket_get(struct net *net, __be16 port)
{
	struct mpnic_socket *socket;
	struct sock *sk;

	ASSERT_RTNL();
	list_for_each_entry(socket, &sockets, list) {
		if (net_eq(socket->net, net) && socket->port == port) {
			socket->users++;
			return socket;
		}
	}

	socket = kzalloc(sizeof(*socket), GFP_KERNEL);
	if (!socket)
		return ERR_PTR(-ENOMEM);
	socket->net = net;
	socket->port = port;
	socket->users = 1;
	INIT_LIST_HEAD(&socket->vrfs);
	list_add(&socket->list, &sockets);

	sk = open_socket(socket, AF_INET);
	if (IS_ERR(sk))
		goto undo;
	socket->ipv4 = sk;
	sk = open_socket(socket, AF_INET6);
	if (!IS_ERR(sk))
		socket->ipv6 = sk;
	else if (PTR_ERR(sk) != -EAFNOSUPPORT)
		goto undo;
	return socket;

undo:
	mpnic_socket_put(socket);
	return ERR_CAST(sk);
}

void mpnic_socket_put(struct mpnic_socket *socket)
{
	ASSERT_RTNL();
	mpnic_socket_follow_vrfs(socket);
	if (--socket->users)
		return;
	list_del(&socket->list);
	close_socket(socket->ipv6);
	close_socket(socket->ipv4);
	kfree_rcu(socket, rcu);
}

static void offload(struct net_device *dev, struct sock *sk, bool add)
{
	if (sk && add)
		udp_tunnel_push_rx_port(dev, sk, UDP_TUNNEL_TYPE_GENEVE);
	else if (sk)
		udp_tunnel_drop_rx_port(dev, sk, UDP_TUNNEL_TYPE_GENEVE);
}

/* A NIC asks which UDP ports carry tunnels. */
void mpnic_sockets_offload(struct net_device *dev, bool add)
{
	const struct mpnic_socket *socket;

	ASSERT_RTNL();
	list_for_each_entry(socket, &sockets, list) {
		if (!net_eq(socket->net, dev_net(dev)))
			continue;
		offload(dev, socket->ipv4, add);
		offload(dev, socket->ipv6, add);
	}
}
