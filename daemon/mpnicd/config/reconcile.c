// SPDX-License-Identifier: GPL-2.0
/* Makes each configured device match its file, by changing only what differs. */
#include <errno.h>
#include <string.h>

#include "lib/config/networks.h"
#include "mpnicd/config/applied.h"
#include "mpnicd/config/keys.h"
#include "mpnicd/daemon.h"

#define FIRST_PORT_MS	5000
#define PORTS_TEXT_MAX	(MPNIC_MAX_PLANES * (CONFIG_WORD_MAX + 1))

bool reconcile_is_possible(const struct config *config, const struct mpnic_dev *dev,
			   struct config_error *error)
{
	const char *key = "FabricId", *where = config->fabric_id_where;
	uint32_t has = dev->fabric_id;

	if (has == config->fabric_id || (!config->n_ports && !*where)) {
		key = "UDPPort";
		where = config->udp_port_where;
		has = dev->udp_port;
		if (has == config->udp_port || (!config->n_ports && !*where))
			return true;
	}
	return config_fail(error, *where ? where : config->path,
			   "%s runs with %s=%u, which cannot change; to have it made anew, run 'ip link del %s'",
			   config->name, key, has, dev->ifname);
}

/* Spells Ports= as the record has it, and says whether the record differs. */
static bool ports_changed(const struct config *config, struct json_object *applied,
			  char ports[PORTS_TEXT_MAX])
{
	*ports = '\0';
	for (unsigned int i = 0; i < config->n_ports; i++)
		str_append(ports, PORTS_TEXT_MAX, "%s ", config->ports[i].text);
	return strcmp(ports, json_text(applied, "ports"));
}

static bool is_too_small(const struct link *link, uint32_t mtu, const struct mpnic_dev *dev,
			 unsigned int plane)
{
	return link->mtu < mtu + MPNIC_OVERHEAD &&
	       !(dev && dev->plane_mask & BIT(plane) && dev->planes[plane].port == link->ifindex);
}

bool reconcile_keeps_ports(const struct config *config, struct json_object *applied,
			   const struct device *d, struct config_error *error)
{
	const struct config_port *lacking = NULL;
	const struct links *links = &d->daemon->links;
	char ports[PORTS_TEXT_MAX], cause[2 * CONFIG_WORD_MAX] = "";
	unsigned int usable = 0;
	struct layout layout;
	bool detaches = false;

	if (!config->n_ports ||
	    !ports_changed(config, applied_is_for(applied, &d->dev) ? applied : NULL, ports))
		return true;
	if (!ports_layout(config, links, NULL, &layout, error))
		return false;
	for_each_plane(i, d->dev.plane_mask)
		detaches |= layout.links[i] != d->dev.planes[i].port;
	for_each_plane(i, layout.mask) {
		const struct link *link = links_find(links, layout.links[i]);

		if (link && !is_too_small(link, config->mtu ?: d->dev.mtu, &d->dev, i)) {
			usable++;
		} else if (!lacking) {
			lacking = layout.ports[i];
			snprintf(cause, sizeof(cause), "; %s %s", link ? link->name : lacking->text,
				 link ? "has too small an MTU" : "is not on this host");
		}
	}
	if (!detaches || usable >= config->policy.min_planes)
		return true;
	return config_fail(error, (lacking ?: config->ports)->where,
			   "Ports= would leave %s with %u of the %u ports that MinPlanes= asks for%s",
			   config->name, usable, config->policy.min_planes, cause);
}

/* Its manager may raise the MTU in a moment, and one port must not hold up the rest. */
static void leave_out_small_ports(struct daemon *dm, const struct config *config, uint32_t mtu,
				  const struct mpnic_dev *dev, struct layout *layout)
{
	for_each_plane(i, layout->mask) {
		const struct link *link = links_find(&dm->links, layout->links[i]);

		if (!link || !is_too_small(link, mtu, dev, i))
			continue;
		problem(PROBLEM_DEVICES,
			"%s: the port %s has an MTU of %u, and is left out until it has %u",
			config->name, link->name, link->mtu, mtu + MPNIC_OVERHEAD);
		layout->links[i] = 0;
	}
}

/* The device's identity comes from its first port, which at boot may be a moment late. */
static bool wait_for_first_port(struct daemon *dm, struct setup *setup, const struct layout *layout)
{
	uint32_t present = 0;

	for_each_plane(i, layout->mask)
		present |= layout->links[i] ? BIT(i) : 0;
	if (!present || present & BIT(mpnic_next_plane(layout->mask, 0))) {
		setup->waiting_ms = 0;
		return false;
	}
	setup->waiting_ms = setup->waiting_ms ?: dm->now;
	if (dm->now - setup->waiting_ms >= FIRST_PORT_MS)
		return false;
	dm->reconcile_due = true;
	return true;
}

static struct device *create(struct daemon *dm, struct setup *setup)
{
	const struct config *config = setup->config;
	struct layout layout;
	struct mpnic_create req = {
		.ifname = config->name,
		.ports = layout.links,
		.mtu = config->mtu,
		.fabric_id = config->fabric_id,
		.udp_port = config->udp_port,
		.host_bits = config->host_bits,
		.give_up_ms = config->give_up_ms,
		.keys = &config->keys,
	};
	struct config_error error;
	struct device *d;
	int bad_port;

	if (!ports_layout(config, &dm->links, NULL, &layout, &error)) {
		problem(PROBLEM_DEVICES, "%s", error.text);
		return NULL;
	}
	leave_out_small_ports(dm, config, config->mtu, NULL, &layout);
	if (wait_for_first_port(dm, setup, &layout))
		return NULL;
	keys_refresh(setup->config);
	/* A port that is refused is tried again, and reported, once the device exists. */
	for (;;) {
		req.n_ports = 0;
		for_each_plane(i, layout.mask)
			req.n_ports = layout.links[i] ? i + 1 : req.n_ports;
		if (!req.n_ports) {
			problem(PROBLEM_DEVICES, "%s waits for a port", config->name);
			return NULL;
		}
		if (!mpnic_create(dm->client, &req, &bad_port))
			break;
		if (bad_port < 0 || !layout.links[bad_port]) {
			problem(PROBLEM_DEVICES, "cannot create %s: %s", config->name,
				mpnic_error(dm->client));
			return NULL;
		}
		problem(PROBLEM_DEVICES, "%s: cannot attach %s: %s", config->name,
			links_find(&dm->links, layout.links[bad_port])->name,
			mpnic_error(dm->client));
		layout.links[bad_port] = 0;
	}
	log_event(LOG_NOTICE, &(struct topic){ .kind = "device", .ifname = config->name },
		  "Created %s from %s%s.", config->name, config->path,
		  config->keys.open ? ", open to all" : "");

	/* This also restores the saved drains, while the device is still down. */
	drains_orphan(&dm->drains, config->name, ~0U);
	devices_refresh(dm);
	d = device_by_name(dm, config->name);
	if (d) {
		applied_reset(&setup->applied, &d->dev);
		json_add_number(setup->applied, "mtu", d->dev.mtu);
	}
	return d;
}

static bool is_elsewhere(const struct layout *layout, unsigned int plane, uint32_t port)
{
	for_each_plane(i, layout->mask & ~BIT(plane))
		if (layout->links[i] == port)
			return true;
	return false;
}

static bool attach(struct device *d, unsigned int plane, uint32_t port)
{
	struct daemon *dm = d->daemon;
	const struct drain *drain = drains_find(&dm->drains, d->name, plane);
	struct mpnic_plane_change change = drain ? drain_as_change(drain) :
						   (struct mpnic_plane_change){};
	const char *name = links_find(&dm->links, port)->name;
	struct topic topic = plane_topic(d, plane, "device");

	change.force = false;
	if (mpnic_plane_add(dm->client, d->dev.id, plane, port, &change)) {
		problem(PROBLEM_DEVICES, "%s: cannot attach %s: %s", d->name, name,
			mpnic_error(dm->client));
		return false;
	}
	topic.port = name;
	log_event(LOG_NOTICE, &topic, "%s plane %u: attached %s.", d->name, plane, name);
	return true;
}

static bool detach(struct device *d, unsigned int plane)
{
	struct topic topic = plane_topic(d, plane, "device");

	if (mpnic_plane_del(d->daemon->client, d->dev.id, plane, true)) {
		problem(PROBLEM_DEVICES, "%s: cannot detach %s: %s", d->name, topic.port,
			mpnic_error(d->daemon->client));
		return false;
	}
	log_event(LOG_NOTICE, &topic, "%s plane %u: detached %s.", d->name, plane, topic.port);
	return true;
}

/* Attaches before it detaches, and changes a plane at a time, so that traffic keeps a way. */
static void move_planes(struct device *d, const struct layout *layout, bool prune)
{
	uint32_t present = d->dev.plane_mask, wrong = 0, missing = 0;

	for_each_plane(i, present) {
		uint32_t port = d->dev.planes[i].port;

		if (layout->links[i] != port &&
		    (prune || layout->links[i] || is_elsewhere(layout, i, port)))
			wrong |= BIT(i);
	}
	for_each_plane(i, layout->mask)
		if (layout->links[i] && (wrong | ~present) & BIT(i))
			missing |= BIT(i);
	d->daemon->devices_stale |= wrong || missing;

	for (;;) {
		unsigned int next = mpnic_next_plane(wrong, 0);

		for_each_plane(i, missing & ~wrong) {
			bool in_use = false;

			for_each_plane(j, wrong)
				in_use |= d->dev.planes[j].port == layout->links[i];
			if (!in_use) {
				attach(d, i, layout->links[i]);
				missing &= ~BIT(i);
			}
		}
		if (!wrong || !detach(d, next))
			break;
		wrong &= ~BIT(next);
	}
}

/* Until Ports= changes, a port keeps its plane whatever it is renamed to. */
static void apply_planes(struct device *d, struct setup *setup)
{
	const struct config *config = setup->config;
	char ports[PORTS_TEXT_MAX];
	bool changed = ports_changed(config, setup->applied, ports);
	struct config_error error;
	struct layout layout;

	if (!ports_layout(config, &d->daemon->links, changed ? NULL : &d->dev, &layout, &error)) {
		problem(PROBLEM_DEVICES, "%s", error.text);
		return;
	}
	leave_out_small_ports(d->daemon, config, d->dev.mtu, &d->dev, &layout);
	move_planes(d, &layout, changed);

	setup->wanted = layout.mask | (changed ? 0 : json_number(setup->applied, "planes"));
	json_object_object_add(setup->applied, "ports", json_object_new_string(ports));
	json_add_number(setup->applied, "planes", setup->wanted);
}

static bool apply_settings(struct device *d, const struct setup *setup)
{
	const struct config *config = setup->config;
	uint8_t host_bits = config->host_bits;
	struct mpnic_dev_change change = {
		.host_bits = host_bits || config->n_ports ? &host_bits : NULL,
	};
	struct daemon *dm = d->daemon;
	struct mpnic_acceleration plan;
	int err;

	err = networks_plan(dm->rtnl, &d->dev, config->networks, config->n_networks, &plan);
	if (err) {
		problem(PROBLEM_DEVICES, "%s: %s", config->networks_where,
			networks_plan_error(err));
		return false;
	}
	if (config->n_networks ||
	    (d->dev.n_networks && (config->n_ports || json_number(setup->applied, "networks"))))
		change.acceleration = &plan;
	if (!setup->recalled && keys_refresh(setup->config))
		change.keys = keys_wanted(config, &d->dev, json_number(setup->applied, "opened"));
	if (config->n_ports || config->hold_where[0])
		change.give_up_ms = config->give_up_ms;
	if (mpnic_dev_set(dm->client, d->dev.id, &change)) {
		problem(PROBLEM_DEVICES, "%s: cannot apply its settings: %s", d->name,
			mpnic_error(dm->client));
		return false;
	}
	json_add_number(setup->applied, "networks", config->n_networks);
	dm->devices_stale |= !!change.acceleration;
	if (change.keys) {
		keys_log_change(config, &d->dev);
		d->dev.has_key = change.keys->count;
		d->dev.open = change.keys->open;
		json_add_number(setup->applied, "opened", d->dev.open);
		dm->devices_stale = true;
	}
	return true;
}

/* Once for each arrival in this namespace, so that an operator can set the device down. */
static bool set_up(struct device *d, struct setup *setup)
{
	int err;

	if (d->dev.moved || json_number(setup->applied, "set_up") == d->dev.ifindex)
		return true;
	err = d->dev.running ? 0 : link_set_up(d->daemon->rtnl, d->dev.ifindex);
	if (err)
		problem(PROBLEM_DEVICES, "cannot set %s up: %s", d->name, strerror(-err));
	else
		json_add_number(setup->applied, "set_up", d->dev.ifindex);
	d->daemon->devices_stale = true;
	return !err;
}

static struct device *find_device(struct daemon *dm, struct setup *setup)
{
	struct device *d = device_by_name(dm, setup->config->name);

	if (d && !setup->applied)
		setup->applied = applied_load(d->name);
	if (d && !applied_is_for(setup->applied, &d->dev))
		applied_reset(&setup->applied, &d->dev);
	return d;
}

/*
 * A pod that dies leaves the device down, with the name and MTU that it gave it.
 * That may have happened between two looks, or while the daemon was stopped.
 */
static void follow_moves(struct device *d, struct setup *setup)
{
	bool returned = setup->away && !d->dev.moved;

	if (!d->dev.moved && strcmp(d->dev.ifname, d->name) && (returned || !d->dev.running))
		returned |= naming_restore(d);
	setup->away = d->dev.moved;
	setup->pending |= returned;
	if (returned)
		json_add_number(setup->applied, "mtu", d->dev.mtu);
	if (returned || setup->away)
		json_object_object_del(setup->applied, "set_up");
}

static void apply(struct daemon *dm, struct setup *setup)
{
	const struct config *config = setup->config;
	struct device *d = find_device(dm, setup);
	struct config_error error;
	bool addressed;

	setup->online = false;
	if (!d && config->n_ports && !setup->recalled)
		d = create(dm, setup);
	if (!d) {
		setup->online = !config->n_ports;
		return;
	}
	if (mpnic_dev_is_foreign(&d->dev)) {
		d->setup = setup;
		setup->online = true;
		return;
	}
	if (!reconcile_is_possible(config, &d->dev, &error) ||
	    !reconcile_keeps_ports(config, setup->applied, d, &error)) {
		problem(PROBLEM_DEVICES, "%s", error.text);
		return;
	}
	setup->pending |= d->setup != setup;
	d->setup = setup;
	follow_moves(d, setup);

	if (setup->pending)
		applied_save_settings(config);
	if (setup->pending && !apply_settings(d, setup))
		return;
	if (!mtu_apply(d, setup) && config->mtu)
		return;
	if (config->n_ports)
		apply_planes(d, setup);
	/* In a container, addresses are the container's business. */
	addressed = d->dev.moved || addresses_apply(dm, setup, &d->dev);
	if (setup->pending) {
		setup->pending = !peers_apply(dm, setup, &d->dev);
		setup->pending |= config->n_ports && !set_up(d, setup);
	}
	if (mpnic_dev_lacks_key(&d->dev))
		problem(PROBLEM_DEVICES,
			"%s has no key, so it admits no peer; put the fabric's key in %s ('mpctl key new' makes one), and reload",
			config->name, config_key_file(config));
	setup->online = addressed && !setup->pending && !mpnic_dev_lacks_key(&d->dev);
	applied_save(config->name, setup->applied);
}

void reconcile(struct daemon *dm)
{
	const struct device *d;
	struct setup *setup;

	TAILQ_FOREACH(setup, &dm->setups, entry) {
		apply(dm, setup);
	}
	TAILQ_FOREACH(d, &dm->devices, entry) {
		if (mpnic_dev_is_foreign(&d->dev))
			problem(PROBLEM_DEVICES,
				"%s runs on a module of another wire version than mpnicd's, %u, so its settings stay as they are; between jobs, reboot or reload the module",
				d->name, MPNIC_TOOLS_WIRE_VERSION);
	}
	problems_settle(PROBLEM_DEVICES);
}
