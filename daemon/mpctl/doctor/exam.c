// SPDX-License-Identifier: GPL-2.0
/* Sorts what the probes showed by plane, and looks for each plane's cause. */
#include "mpctl/cli/host.h"
#include "mpctl/doctor/doctor.h"

struct gathering {
	struct exam *exam;
	struct mpnic_addr any[MPNIC_MAX_PLANES][2];
};

static void take_victim(struct plane_exam *p, const struct mpnic_peer *peer, unsigned int plane)
{
	p->suffers = true;
	p->victim = peer->node;
	p->victim_hears = false;
	p->victim_at = peer->paths[plane].address;
}

static void gather_path(struct plane_exam *p, const struct mpnic_peer *peer, unsigned int plane,
			const struct mpnic_path_sighting *seen)
{
	const struct mpnic_addr *addr = &peer->paths[plane].address;

	*(addr->len == 16 ? &p->ipv6 : &p->ipv4) = true;
	if (seen->symptom == MPNIC_SYMPTOM_NO_ROUTE) {
		p->unrouted_to = *addr;
	} else if (seen->symptom == MPNIC_SYMPTOM_MTU) {
		p->mtu_fails = true;
		p->mtu_peer = peer->node;
	} else if (seen->symptom == MPNIC_SYMPTOM_NO_ANSWER ||
		   seen->symptom == MPNIC_SYMPTOM_LOSS || (!seen->symptom && seen->lost > 1)) {
		take_victim(p, peer, plane);
		p->victim_hears = seen->direction == MPNIC_DIRECTION_RX;
	}
}

static int gather(const struct mpnic_peer *peer, void *arg)
{
	struct gathering *g = arg;
	struct exam *e = g->exam;
	struct mpnic_sighting s;
	bool answering = probe_sighting(e->probe, peer, &s);
	bool silent = !e->answered ||
		      (s.presence != MPNIC_PRESENCE_UNTESTED && peer->heard_ms < MPNIC_FORGET_MS);

	if (answering && peer->mtu && peer->mtu != e->dev->mtu)
		e->other_mtu = peer->mtu;
	for_each_plane(i, peer->path_mask & e->dev->plane_mask) {
		const struct mpnic_addr *addr = &peer->paths[i].address;
		struct plane_exam *p = &e->planes[i];

		if (!addr->len)
			continue;
		e->forwarded |= peer->paths[i].forwarded;
		p->on_link[addr->len == 16]++;
		g->any[i][addr->len == 16] = *addr;
		if (answering)
			gather_path(p, peer, i, &s.paths[i]);
		else if (silent && peer->paths[i].reason == MPNIC_REASON_NO_ROUTE)
			p->unrouted_to = *addr;
		else if (silent && !p->suffers)
			take_victim(p, peer, i);
	}
	return 0;
}

void exam_begin(struct exam *e, const struct probe *probe, struct findings *findings)
{
	const struct mpnic_dev *dev = probe->dev;
	struct gathering g = { .exam = e };

	*e = (struct exam){ .dev = dev, .probe = probe, .findings = findings };
	diagnose(dev, probe, &e->diagnosis);
	e->answered = e->diagnosis.status.reach.answering;
	peers_walk(dev, gather, &g);
	for_each_plane(i, dev->plane_mask) {
		const struct mpnic_plane *plane = &dev->planes[i];
		struct plane_exam *p = &e->planes[i];

		/* Peers behind a router share its neighbour entry. */
		for (int ipv6 = 0; ipv6 < 2; ipv6++) {
			const struct mpnic_addr *peer = &g.any[i][ipv6];

			if (p->on_link[ipv6] && !addr_is_link_local(peer) &&
			    route_lookup(host_rtnl(), peer, NULL, plane->port).gateway.len)
				p->on_link[ipv6] = 1;
		}
		if (e->answered)
			continue;
		p->suffers = dev->running;
		for (unsigned int a = 0; a < plane->n_addresses; a++)
			*(plane->addresses[a].len == 16 ? &p->ipv6 : &p->ipv4) = true;
	}
}

void exam_focus(struct exam *e, const struct mpnic_peer *peer)
{
	for_each_plane(i, peer->path_mask & e->dev->plane_mask) {
		if (peer->paths[i].address.len)
			take_victim(&e->planes[i], peer, i);
	}
}

const struct finding *exam_error(const struct exam *e, int plane)
{
	for (size_t i = 0; i < e->findings->count; i++) {
		const struct finding *f = &e->findings->list[i];

		if (f->severity == SEVERITY_ERROR && !strcmp(f->ifname, e->dev->ifname) &&
		    (plane < 0 || f->plane == plane))
			return f;
	}
	return NULL;
}

int exam_nudge(const struct mpnic_dev *dev, const struct mpnic_node *node)
{
	struct mpnic_echoes *echoes;
	int err = mpnic_echoes_open(client(), &echoes);

	if (err)
		return err;
	err = mpnic_ping(client(), echoes, dev->id, node, &(struct mpnic_ping){});
	mpnic_echoes_close(echoes);
	return err;
}

const struct mpnic_addr *port_address_for(const struct mpnic_plane *plane,
					  const struct mpnic_addr *to)
{
	for (unsigned int i = 0; i < plane->n_addresses; i++) {
		const struct mpnic_addr *own = &plane->addresses[i];

		if (own->len == to->len && addr_is_link_local(own) == addr_is_link_local(to))
			return own;
	}
	return NULL;
}

void exam_planes(const struct exam *e, uint32_t planes)
{
	const struct mpnic_dev *dev = e->dev;
	uint32_t unexplained = 0;
	bool suffers = false;

	if (!device_ports_here(dev))
		return;
	planes &= dev->plane_mask;
	ports_examine(dev, planes, e->findings);
	for_each_plane(i, planes) {
		if (!exam_error(e, i))
			routing_examine(e, &dev->planes[i]);
		if (exam_error(e, i))
			continue;
		unexplained |= BIT(i);
		suffers |= e->planes[i].suffers;
	}
	if (suffers && dev->running && !mpnic_dev_lacks_key(dev))
		drops_examine(e, unexplained);
}
