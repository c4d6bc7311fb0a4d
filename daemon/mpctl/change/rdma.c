// SPDX-License-Identifier: GPL-2.0
/* rdma add, rdma del and rdma show */
#include <string.h>

#include "mpctl/cli/configured.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/show/roce.h"

#define NAME_CHARS	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static const struct rdma_link *soft_link(const struct mpnic_dev *dev)
{
	if (!roce_device_here(dev))
		die(EXIT_FAILED, "%s has moved to another network namespace; run this there",
		    dev->ifname);
	return rdma_link_of(roce_links(), dev->ifindex);
}

static int changed(const struct mpnic_dev *dev, const char *soft)
{
	if (json_output) {
		struct json_object *doc = emit_document();

		json_add_text(doc, "ifname", dev->ifname);
		json_add_text(doc, "soft_roce", soft);
		emit_print(doc);
	}
	return EXIT_OK;
}

static int run_add(const struct call *call)
{
	const char *wanted = opt_text(call, "name");
	struct findings findings = {};
	const struct rdma_link *link;
	char name[RDMA_NAME_MAX];
	struct mpnic_dev *dev;

	if (wanted && (!wanted[0] || wanted[0] == '.' || wanted[strspn(wanted, NAME_CHARS)] ||
		       strlen(wanted) >= sizeof(name)))
		die(EXIT_USAGE, "--name takes 1 to %zu letters, digits, '_', '-' and '.', not '%s'",
		    sizeof(name) - 1, wanted);
	dev = device_named(call->argv[0]);
	link = soft_link(dev);
	if (link && wanted && strcmp(wanted, link->name))
		die(EXIT_FAILED, "%s already has the RDMA device %s", dev->ifname, link->name);
	if (link || wanted)
		str_copy(name, link ? link->name : wanted, sizeof(name));
	else
		snprintf(name, sizeof(name), "rxe_%s", dev->ifname);
	if (!link)
		or_die(rdma_soft_add(client(), name, dev->ifname),
		       "cannot add the RDMA device %s to %s", name, dev->ifname);
	roce_examine(dev, name, &findings);
	findings_warn(&findings);
	return changed(dev, name);
}

const struct command cmd_rdma_add = {
	.name = "rdma add",
	.args = "DEV",
	.summary = "Give a device a Soft-RoCE device, whose queue pairs use every plane",
	.details = "It lasts as long as DEV. To have it at every boot, set SoftRoCE=yes in the\n"
		   "[RDMA] section of DEV's configuration.",
	.min_args = 1,
	.max_args = 1,
	.opts = {
		{ "name", "NAME", "the RDMA device's name (default: rxe_ and DEV)" },
	},
	.run = run_add,
};

static int run_del(const struct call *call)
{
	const struct mpnic_dev *dev = device_named(call->argv[0]);
	const struct rdma_link *link = soft_link(dev);
	const struct config *config = configured(dev);

	if (!link)
		die(EXIT_NOT_FOUND, "%s has no RDMA device", dev->ifname);
	roce_must_be_unused(link);
	or_die(rdma_soft_del(client(), link), "cannot remove the RDMA device %s", link->name);
	if (config && config->soft_roce)
		configured_warn(config, "add the RDMA device again", "SoftRoCE=");
	return changed(dev, NULL);
}

const struct command cmd_rdma_del = {
	.name = "rdma del",
	.args = "DEV",
	.summary = "Remove a device's Soft-RoCE device",
	.details = "It is refused while programs use it. The ports' own devices are never touched.",
	.min_args = 1,
	.max_args = 1,
	.run = run_del,
};

static void device_json(struct json_object *obj, const struct mpnic_dev *dev,
			const struct roce_view *view)
{
	struct json_object *planes;

	json_add_number(obj, "id", dev->id);
	json_add_text(obj, "ifname", dev->ifname);
	json_add_text(obj, "soft_roce", view->soft[0] ? view->soft : NULL);
	planes = json_add_array(obj, "planes");
	for_each_plane(i, dev->plane_mask) {
		struct json_object *plane = json_add_object(planes, NULL);

		json_add_number(plane, "plane", i);
		json_add_text(plane, "port_name", dev->planes[i].port_name);
		roce_json(plane, view, &dev->planes[i]);
	}
}

static int run_show(const struct call *call)
{
	struct devices all = devices_needed(call->argv[0]);
	struct json_object *doc = json_output ? emit_document() : NULL;
	struct json_object *list = doc ? json_add_array(doc, "devices") : NULL;
	struct findings findings = {};

	for_each_device(dev, all) {
		struct roce_view view;

		roce_view(dev, &view);
		roce_examine(dev, view.soft, &findings);
		if (list) {
			device_json(json_add_object(list, NULL), dev, &view);
		} else if (view.soft[0] || view.plane_mask) {
			put(COLOUR_BOLD, "%s", dev->ifname);
			say(":");
			roce_text(dev, &view, true);
		} else if (rdma_soft_is_dummy()) {
			say("%s has no RDMA device, and " RDMA_DUMMY_CAUSE ".", dev->ifname);
		} else {
			say("%s has no RDMA device. For Soft-RoCE: mpctl rdma add %s",
			    dev->ifname, dev->ifname);
		}
	}
	findings_warn(&findings);
	if (doc)
		emit_print(doc);
	return EXIT_OK;
}

const struct command cmd_rdma_show = {
	.name = "rdma show",
	.args = "[DEV]",
	.summary = "Show the RDMA devices of a device and of its ports",
	.details = "GID is the index of the port's RoCE v2 address. PROBES needs mpnicd.",
	.max_args = 1,
	.run = run_show,
};
