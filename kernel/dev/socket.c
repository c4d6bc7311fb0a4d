// SPDX-License-Identifier: GPL-2.0
/* The UDP sockets that all packets arrive on. */
#include <net/udp_tunnel.h>

#include "dev/receive.h"
#include "dev/socket.h"

static LIST_HEAD(sockets);

/* ICMP errors are not taken: anyone can forge them, and a cached path MTU
 * would keep a mended plane out for minutes. Probes find the same faults.
 */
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
	struct udp_tunnel_sock_cfg tunnel = {
		.sk_user_data = socket,
		.encap_type = 1,
		.encap_rcv = mpnic_receive,
		.gro_receive = mpnic_gro_receive,
		.gro_complete = mpnic_gro_complete,
	};
	struct socket *sock;
	int err;

	err = udp_sock_create(socket->net, &address, &sock);
	if (err)
		return ERR_PTR(err);
	setup_udp_tunnel_sock(socket->net, sock->sk, &tunnel);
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
