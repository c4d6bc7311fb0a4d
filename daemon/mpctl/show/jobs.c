// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <inttypes.h>

#include "lib/health/published.h"
#include "lib/util/files.h"
#include "lib/util/json.h"
#include "mpctl/cli/output.h"
#include "mpctl/show/jobs.h"

#define PLUGIN_FILE	"libnccl-net-mpnic.so"

/* Returns the device's object, if any. *root is NULL if there is no sound file. */
static struct json_object *load(const struct mpnic_dev *dev, struct json_object **root)
{
	struct json_object *device;
	char path[PATH_MAX];

	if (json_load(path_join(path, mpnic_run_dir(), JOBS_FILE), JOBS_FILE_VERSION, root))
		*root = NULL;
	for (size_t i = 0; (device = json_element(*root, "devices", i)); i++)
		if (json_number(device, "id") == dev->id)
			return device;
	return NULL;
}

void jobs_view(const struct mpnic_dev *dev, bool daemon, struct jobs_view *view)
{
	struct json_object *root = NULL, *device = daemon ? load(dev, &root) : NULL, *plane;

	*view = (struct jobs_view){ .known = root };
	for (size_t n = 0; (plane = json_element(device, "planes", n)); n++) {
		uint64_t i = json_number(plane, "plane");

		if (i >= MPNIC_MAX_PLANES)
			continue;
		view->plane_mask |= BIT(i);
		jobs_totals_from_json(plane, &view->planes[i]);
	}
	json_object_put(root);
}

static void add_processes(struct jobs_processes *list, struct json_object *plane, bool left)
{
	struct json_object *pid;

	for (size_t i = 0; list->count < JOBS_PROCESSES_MAX &&
	     (pid = json_element(plane, left ? "left" : "using", i)); i++)
		list->process[list->count++] =
			(struct jobs_process){ json_object_get_int(pid), left };
}

void jobs_processes(const struct mpnic_dev *dev, unsigned int plane, struct jobs_processes *list)
{
	static struct mpnic_published published;
	bool daemon = !mpnic_published_read(dev, &published);
	struct json_object *root = NULL, *device = daemon ? load(dev, &root) : NULL, *o;

	list->known = root;
	list->count = 0;
	for (size_t n = 0; (o = json_element(device, "planes", n)); n++) {
		if (json_number(o, "plane") != plane)
			continue;
		add_processes(list, o, false);
		add_processes(list, o, true);
	}
	json_object_put(root);
}

void jobs_text(const struct jobs_view *view)
{
	struct table t;

	if (!view->plane_mask)
		return;
	say("Jobs with the NCCL plugin, by their own reports:");
	table_start(&t, ">PLANE >PROCESSES >OUT >IN >SENT >RECEIVED >FAULTS >FAILED");
	for_each_plane(i, view->plane_mask) {
		const struct jobs_totals *p = &view->planes[i];

		table_cell(&t, COLOUR_NONE, "%u", i);
		table_cell(&t, COLOUR_NONE, "%" PRIu64, p->processes);
		table_cell(&t, COLOUR_NONE, "%s", format_rate((double)p->tx_rate).s);
		table_cell(&t, COLOUR_NONE, "%s", format_rate((double)p->rx_rate).s);
		table_cell(&t, COLOUR_NONE, "%s", format_bytes(p->sent).s);
		table_cell(&t, COLOUR_NONE, "%s", format_bytes(p->received).s);
		table_cell(&t, p->faults ? COLOUR_WARN : COLOUR_NONE, "%" PRIu64, p->faults);
		table_cell(&t, p->out ? COLOUR_BAD : COLOUR_NONE, "%" PRIu64, p->out);
	}
	table_end(&t);
}

void jobs_json(struct json_object *obj, const struct jobs_view *view, unsigned int plane)
{
	if (view->plane_mask & BIT(plane))
		jobs_totals_add_json(json_add_object(obj, "jobs"), &view->planes[plane]);
	else
		json_add_null(obj, "jobs");
}

void jobs_describe(const struct jobs_view *view, unsigned int plane, char *buf, size_t size)
{
	const struct jobs_totals *p = &view->planes[plane];

	buf[0] = '\0';
	if (!(view->plane_mask & BIT(plane)))
		return;
	str_append(buf, size, "They report %s bytes sent, %s received and %" PRIu64 " fault%s",
		   format_bytes(p->sent).s, format_bytes(p->received).s, p->faults,
		   plural(p->faults));
	if (p->replayed)
		str_append(buf, size, ", after which %s bytes were sent again on other planes",
			   format_bytes(p->replayed).s);
	if (p->out)
		str_append(buf, size, ". It fails for %" PRIu64 " connection%s now.", p->out,
			   plural(p->out));
	else if (p->processes)
		str_append(buf, size, ". It carries %s out and %s in now.",
			   format_rate((double)p->tx_rate).s, format_rate((double)p->rx_rate).s);
	else
		str_append(buf, size, ". None runs now.");
}

bool jobs_plugin_installed(void)
{
	/* It stays loaded, and so is found at once the next time. */
	return dlopen(PLUGIN_FILE, RTLD_LAZY | RTLD_LOCAL);
}
