// SPDX-License-Identifier: GPL-2.0
/* A device's node id and MAC. They come from the hardware, which outlasts a reboot and
 * differs between clones of one image, as the machine id does not.
 */
#include <linux/dmi.h>
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/if_infiniband.h>
#include <linux/if_vlan.h>
#include <linux/pci.h>

#include "dev/device.h"

#define GUID_LEN	8
/* What AMI's firmware reports until the board's maker sets another. */
#define STOCK_UUID	"03000200-0400-0500-0006-000700080009"

static const siphash_key_t fixed = { .key = { 0x6d706e6963 } };

/* A virtual function that was given no address gets a new one each time it is made. */
static bool has_fleeting_address(const struct net_device *port)
{
	const struct device *parent = port->dev.parent;

	return port->addr_assign_type == NET_ADDR_RANDOM ||
	       (parent && dev_is_pci(parent) && to_pci_dev(parent)->is_virtfn);
}

static enum mpnic_anchor hash_port(const struct net_device *port, u64 *hash)
{
	const char *machine = dmi_get_system_info(DMI_PRODUCT_UUID);
	unsigned int len = port->addr_len;
	const u8 *id = port->perm_addr;

	if (has_fleeting_address(port) && port->dev.parent && machine &&
	    strcasecmp(machine, STOCK_UUID)) {
		const char *slot = dev_name(port->dev.parent);

		*hash = siphash_3u64(siphash(machine, strlen(machine), &fixed),
				     siphash(slot, strlen(slot), &fixed), port->dev_port, &fixed);
		return MPNIC_ANCHOR_SLOT;
	}
	if (!memchr_inv(id, 0, len))
		id = port->dev_addr;
	/* Before the GUID come a queue pair's number and the subnet's prefix (RFC 4391). */
	if (port->type == ARPHRD_INFINIBAND && len == INFINIBAND_ALEN) {
		id += len - GUID_LEN;
		len = GUID_LEN;
	}
	if (!memchr_inv(id, 0, len))
		return MPNIC_ANCHOR_CHANCE;
	*hash = siphash(id, len, &fixed);
	return has_fleeting_address(port) ? MPNIC_ANCHOR_FLEETING : MPNIC_ANCHOR_ADDRESS;
}

/* Of the ports that a device is made with, the first of the most lasting kind decides. A
 * device that was made with none takes the first that it is given.
 */
void mpnic_device_take_identity(struct mpnic *mp, const struct net_device *port)
{
	struct net_device *dev = mp->underlay.dev;
	bool registered = dev->reg_state == NETREG_REGISTERED;
	u8 *node = mp->directory.identity.node;
	enum mpnic_anchor anchor;
	u64 hash = 0;

	/* A VLAN's address lasts only as long as the one that it has copied. */
	if (is_vlan_dev(port) && port->addr_assign_type == NET_ADDR_STOLEN)
		port = vlan_dev_real_dev(port);
	anchor = hash_port(port, &hash);
	if (anchor <= mp->anchor || (registered && mp->anchor))
		return;
	mp->anchor = anchor;
	if (anchor == MPNIC_ANCHOR_CHANCE)
		return;

	u64_to_ether_addr(siphash_2u64(hash, (u64)mp->underlay.fabric_id << 16 |
				       ntohs(mp->underlay.udp_port), &fixed), node);
	node[0] = (node[0] & ~1) | 2;
	if (dev->addr_assign_type == NET_ADDR_SET)
		return;
	eth_hw_addr_set(dev, node);
	memcpy(dev->perm_addr, node, ETH_ALEN);
	if (registered)
		call_netdevice_notifiers(NETDEV_CHANGEADDR, dev);
}
