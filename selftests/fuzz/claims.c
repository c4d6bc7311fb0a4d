// SPDX-License-Identifier: GPL-2.0
/* What the module's claims need of acceleration. Each node holds the addresses that it
 * announces, in one accelerated network.
 */
#include "nodes.h"

static const struct mpnic_network network = {
	.address.s6_addr = { [10] = 0xff, 0xff, 10 }, .prefix_len = 104,
};

const struct mpnic_network *mpnic_network_of(const struct mpnic *mp,
					     const struct in6_addr *address)
{
	return mpnic_network_has(&network, address) ? &network : NULL;
}

struct net_device *mpnic_holder_of(const struct mpnic *mp, const struct in6_addr *address)
{
	const struct host *host = container_of(mp, struct host_device, mp)->host;

	return ntohl(address->s6_addr32[3]) - ntohl(host_address(host, 0)) < HOST_ADDRESSES ?
	       mp->underlay.dev : NULL;
}

bool mpnic_may_claim(const struct mpnic *mp, const struct in6_addr *address)
{
	return mpnic_holder_of(mp, address);
}

bool mpnic_admits(const struct mpnic *mp, struct sk_buff *skb, const struct in6_addr *from,
		  const struct in6_addr *to)
{
	return true;
}

void claims_find(struct node *node, unsigned int index)
{
	struct mpnic *mp = &node->host.device->mp;
	struct mpnic_detour detour = { .out = mp->underlay.dev };

	ipv6_addr_set_v4mapped(host_address(&node->host, 0), &detour.source);
	ipv6_addr_set_v4mapped(host_address(&other(node)->host, index), &detour.address);
	mpnic_claim_find(mp, &detour);
}

static struct sk_buff_head arrived[ARRAY_SIZE(nodes)];

void claims_put(struct host *host, struct sk_buff *skb)
{
	__skb_queue_tail(&arrived[host->index], skb);
}

/* An answer cannot be sent under the locks that a delivery holds. */
void claims_poll(void)
{
	struct sk_buff *skb;

	for_each_node(node) {
		while ((skb = __skb_dequeue(&arrived[node - nodes]))) {
			host_enter(&node->host);
			skb_pull(skb, ETH_HLEN);
			mpnic_claim_receive(&node->host.device->mp, skb);
		}
	}
}
