// SPDX-License-Identifier: GPL-2.0
/* mpnic: one Ethernet device over several network planes. */
#include <linux/module.h>
#include <net/genetlink.h>
#include <net/rtnetlink.h>

#include "dev/port.h"
#include "netlink/family.h"
#include "transport/cell.h"

static struct pernet_operations mpnic_net_ops = {
	.exit = mpnic_link_net_exit,
};

static int __init mpnic_module_init(void)
{
	int err;

	err = mpnic_cells_init();
	if (err)
		return err;
	err = genl_register_family(&mpnic_family);
	if (err)
		goto undo_cells;
	err = mpnic_ports_init();
	if (err)
		goto undo_family;
	err = register_pernet_device(&mpnic_net_ops);
	if (err)
		goto undo_ports;
	err = rtnl_link_register(&mpnic_link_ops);
	if (err)
		goto undo_pernet;
	return 0;

undo_pernet:
	unregister_pernet_device(&mpnic_net_ops);
undo_ports:
	mpnic_ports_exit();
undo_family:
	genl_unregister_family(&mpnic_family);
undo_cells:
	mpnic_cells_exit();
	return err;
}

static void __exit mpnic_module_exit(void)
{
	rtnl_link_unregister(&mpnic_link_ops);
	unregister_pernet_device(&mpnic_net_ops);
	mpnic_ports_exit();
	genl_unregister_family(&mpnic_family);
	/* Planes, routes and keys are freed by callbacks in this module. */
	rcu_barrier();
	mpnic_cells_exit();
}

module_init(mpnic_module_init);
module_exit(mpnic_module_exit);

MODULE_DESCRIPTION("One Ethernet device over several network planes");
MODULE_LICENSE("GPL");
MODULE_VERSION(MPNIC_VERSION);
MODULE_ALIAS_RTNL_LINK(KBUILD_MODNAME);
MODULE_ALIAS_GENL_FAMILY(MPNIC_FAMILY_NAME);
