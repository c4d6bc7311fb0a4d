// SPDX-License-Identifier: GPL-2.0
/*
 * Every packet says which plane it was sent on. If most peers are heard on the
 * wrong port, this host's cable is wrong; if few are, theirs is.
 */
#include <string.h>

#include "mpctl/cabling/wiring.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/output.h"

#define PEERS_NAMED	8

struct hearing {
	unsigned int peers;	/* that the port hears */
	uint32_t planes;	/* that most of them were sending on */
};

int wiring_add(const struct mpnic_peer *peer, void *wiring)
{
	struct witness new = { .node = peer->node, .absent = ~peer->path_mask };
	struct wiring *w = wiring;
	uint32_t any = 0;

	for_each_plane(i, peer->path_mask) {
		enum mpnic_reason reason = peer->paths[i].reason;

		new.hears[i] = peer->paths[i].hears;
		/* No discovery crosses a router, but only the right plane answers a probe. */
		if (!new.hears[i] && peer->paths[i].answered_ms < WIRING_FRESH_MS)
			new.hears[i] = BIT(i);
		any |= new.hears[i];
		if (reason == MPNIC_REASON_PEER_CARRIER || reason == MPNIC_REASON_NO_PLANE)
			new.absent |= BIT(i);
		if (reason == MPNIC_REASON_NO_PLANE)
			new.lacks |= BIT(i);
	}
	if (!any)
		return 0;
	str_copy(new.name, format_peer(peer->name, &peer->node).s, sizeof(new.name));
	w->witnesses = grow(w->witnesses, w->count, sizeof(new));
	w->witnesses[w->count++] = new;
	return 0;
}

static struct hearing poll_witnesses(const struct wiring *w, unsigned int port)
{
	unsigned int votes[MPNIC_MAX_PLANES] = {};
	struct hearing h = {};

	for (size_t i = 0; i < w->count; i++) {
		h.peers += w->witnesses[i].hears[port] != 0;
		for_each_plane(plane, w->witnesses[i].hears[port])
			votes[plane]++;
	}
	/* A tie goes to the port's own plane: one peer that agrees with us makes two. */
	for (unsigned int plane = 0; plane < MPNIC_MAX_PLANES; plane++) {
		if (votes[plane] && (plane == port ? 1 : 0) + 2 * votes[plane] > h.peers)
			h.planes |= BIT(plane);
	}
	return h;
}

static struct word port_names(const struct mpnic_dev *dev, uint32_t planes)
{
	struct word w = {};

	for_each_plane(i, planes & dev->plane_mask)
		str_append(w.s, sizeof(w.s), "%s%s", w.s[0] ? ", " : "", dev->planes[i].port_name);
	return w;
}

static void judge_shared(const struct mpnic_dev *dev, const struct mpnic_plane *p,
			 const struct hearing *h, uint32_t others, struct findings *all)
{
	struct finding *f;

	if (h->planes == BIT(p->index))
		return;
	if (__builtin_popcount(h->planes) > 1) {
		f = finding_add(all, "joined", SEVERITY_ERROR, dev, p,
				"planes %s are joined: port %s hears them all, and this host's own %s",
				format_planes(h->planes).s, p->port_name,
				port_names(dev, others).s);
		finding_fix(f, "find the link or VLAN that joins these planes' switches");
	} else if (h->planes) {
		f = finding_add(all, "same-plane", SEVERITY_ERROR, dev, p,
				"this host's port %s is cabled to plane %s, as %s is, and belongs on plane %u",
				p->port_name, format_planes(h->planes).s, port_names(dev, others).s,
				p->index);
		finding_fix(f, "move the cable of %s to a switch of plane %u", p->port_name,
			    p->index);
	} else {
		f = finding_add(all, "same-plane", SEVERITY_ERROR, dev, p,
				"port %s shares a network with %s: they are on one plane, or their planes are joined",
				p->port_name, port_names(dev, others).s);
		finding_fix(f,
			    "trace the cable of %s; with a peer running, this command can tell which",
			    p->port_name);
	}
}

static const char *first_heard(const struct wiring *w, unsigned int port)
{
	for (size_t i = 0; i < w->count; i++) {
		if (w->witnesses[i].hears[port])
			return w->witnesses[i].name;
	}
	return "a peer";
}

/* One cable to one peer is what is left of a ring that has lost its other one. */
static bool is_only_cable(const struct wiring *w, unsigned int port)
{
	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++) {
		if (i != port && w->witnesses[0].hears[i])
			return false;
	}
	return w->count == 1;
}

static bool is_on_switch(const struct mpnic_dev *dev, const struct hearing *hearings)
{
	for_each_plane(i, dev->plane_mask) {
		if (hearings[i].peers > 1)
			return true;
	}
	return false;
}

static void judge_misplaced(const struct mpnic_dev *dev, const struct wiring *w,
			    const struct mpnic_plane *p, const struct hearing *hearings,
			    struct findings *all)
{
	const struct hearing *h = &hearings[p->index];
	unsigned int plane = __builtin_ctz(h->planes);
	bool swapped = hearings[plane].planes == BIT(p->index);
	char with[64] = "";
	struct finding *f;

	if (is_only_cable(w, p->index) && dev->plane_mask != BIT(p->index))
		return;
	if (swapped)
		snprintf(with, sizeof(with), " (swapped with %s)", dev->planes[plane].port_name);
	if (h->peers == 1 && is_on_switch(dev, hearings)) {
		f = finding_add(all, "wrong-plane", SEVERITY_ERROR, dev, p,
				"port %s hears only plane %u of %s, while other ports are on switches: it seems to be cabled straight to that host",
				p->port_name, plane, first_heard(w, p->index));
		finding_fix(f,
			    "move the cable of %s to a switch of plane %u; if it is meant, give such ports a device of their own",
			    p->port_name, p->index);
		return;
	}
	if (h->peers == 1) {
		f = finding_add(all, swapped ? "swapped" : "wrong-plane", SEVERITY_ERROR, dev, p,
				"port %s, of plane %u, leads to plane %u of %s%s; the cable is wrong here or there, and a third host would tell which",
				p->port_name, p->index, plane, first_heard(w, p->index), with);
		finding_fix(f, "trace the cable of %s, then the peer's for plane %u", p->port_name,
			    plane);
		return;
	}
	f = finding_add(all, swapped ? "swapped" : "wrong-plane", SEVERITY_ERROR, dev, p,
			"this host's port %s is cabled to plane %u and belongs on plane %u%s, by the word of %u peers",
			p->port_name, plane, p->index, with, h->peers);
	if (swapped)
		finding_fix(f, "swap the cables of %s and %s", p->port_name,
			    dev->planes[plane].port_name);
	else
		finding_fix(f, "move the cable of %s to a switch of plane %u", p->port_name,
			    p->index);
}

static void judge_peers(const struct mpnic_dev *dev, const struct wiring *w,
			const struct mpnic_plane *p, struct findings *all)
{
	unsigned int named = 0;

	for (size_t i = 0; i < w->count && named < PEERS_NAMED; i++) {
		const struct witness *peer = &w->witnesses[i];

		for_each_plane(plane, peer->hears[p->index] & ~BIT(p->index)) {
			finding_fix(finding_add(all, "peer", SEVERITY_ERROR, dev, p,
						"the port of %s for plane %u is cabled to plane %u, where %s hears it; this host's cable is right",
						peer->name, plane, p->index, p->port_name),
				    "run 'mpctl cabling' on %s", peer->name);
			named++;
		}
	}
}

/* Silence is the peers' doing if each lacks the plane, or has it plugged in elsewhere. */
static bool silence_is_ours(const struct wiring *w, unsigned int plane)
{
	for (size_t i = 0; i < w->count; i++) {
		uint32_t excused = w->witnesses[i].absent;

		for (unsigned int port = 0; port < MPNIC_MAX_PLANES; port++)
			excused |= w->witnesses[i].hears[port];
		if (!(excused & BIT(plane)))
			return true;
	}
	return false;
}

static bool all_lack(const struct wiring *w, unsigned int plane)
{
	for (size_t i = 0; i < w->count; i++) {
		if (!(w->witnesses[i].lacks & BIT(plane)))
			return false;
	}
	return true;
}

static void judge_silent(const struct mpnic_dev *dev, const struct wiring *w,
			 const struct mpnic_plane *p, struct findings *all)
{
	if (!w->count)
		return;
	if (all_lack(w, p->index))
		finding_fix(finding_add(all, "unchecked", SEVERITY_NOTE, dev, p,
					"port %s was not checked: no peer that answered has a plane %u",
					p->port_name, p->index),
			    "none, if that is meant; run this again once a peer has the plane");
	else if (silence_is_ours(w, p->index))
		finding_fix(finding_add(all, "silent", SEVERITY_ERROR, dev, p,
					"port %s has carrier and hears no peer, while other ports do: it is not on plane %u, or the plane is broken",
					p->port_name, p->index),
			    "trace the cable of %s, and check its switch port", p->port_name);
	else
		finding_fix(finding_add(all, "unchecked", SEVERITY_WARNING, dev, p,
					"port %s cannot be checked: no peer that answered is on plane %u",
					p->port_name, p->index),
			    "run 'mpctl cabling' on %s", w->witnesses[0].name);
}

uint32_t wiring_direct_planes(const struct mpnic_dev *dev)
{
	uint32_t planes = 0;

	for_each_plane(i, dev->plane_mask)
		planes |= dev->planes[i].has_neighbour ? BIT(i) : 0;
	return planes;
}

const struct witness *wiring_neighbour(const struct wiring *w, const struct mpnic_plane *p)
{
	for (size_t i = 0; p->has_neighbour && i < w->count; i++) {
		if (mpnic_same_node(&w->witnesses[i].node, &p->neighbour) &&
		    w->witnesses[i].hears[p->index])
			return &w->witnesses[i];
	}
	return NULL;
}

static void judge_direct(const struct mpnic_dev *dev, const struct wiring *w,
			 const struct mpnic_plane *p, struct findings *all)
{
	if (p->hears_own)
		finding_fix(finding_add(all, "same-plane", SEVERITY_ERROR, dev, p,
					"port %s is cabled to this host's own %s", p->port_name,
					port_names(dev, p->hears_own).s),
			    "move the cable of %s to another host", p->port_name);
	else if (!wiring_neighbour(w, p))
		finding_fix(finding_add(all, "silent", SEVERITY_ERROR, dev, p,
					"port %s has carrier and hears no host, while other ports are cabled straight to one",
					p->port_name),
			    "trace the cable of %s, and run 'mpctl doctor' at its other end",
			    p->port_name);
}

static uint32_t live_planes(const struct mpnic_dev *dev)
{
	uint32_t live = 0;

	for_each_plane(i, dev->plane_mask) {
		if (dev->planes[i].state != MPNIC_STATE_DOWN && !dev->planes[i].no_carrier)
			live |= BIT(i);
	}
	return live;
}

bool wiring_is_one_segment(const struct mpnic_dev *dev)
{
	uint32_t live = live_planes(dev);

	for_each_plane(i, live) {
		if (live & ~(dev->planes[i].hears_own | BIT(i)))
			return false;
	}
	return __builtin_popcount(live) > 1;
}

/* Otherwise all of this host's ports are cabled to one plane of several. */
static bool peers_share_segment(const struct mpnic_dev *dev, const struct wiring *w,
				const struct hearing *hearings)
{
	for_each_plane(i, live_planes(dev)) {
		size_t present = 0, heard = 0;

		for (size_t n = 0; n < w->count; n++) {
			present += !(w->witnesses[n].absent & BIT(i));
			heard += !!(w->witnesses[n].hears[i] & BIT(i));
		}
		if (2 * heard < present || (w->count && !hearings[i].peers))
			return false;
	}
	return true;
}

bool wiring_judge(const struct mpnic_dev *dev, const struct wiring *w, struct findings *all)
{
	struct hearing hearings[MPNIC_MAX_PLANES] = {};
	bool one_segment;

	for_each_plane(i, dev->plane_mask)
		hearings[i] = poll_witnesses(w, i);
	one_segment = wiring_is_one_segment(dev) && peers_share_segment(dev, w, hearings);
	for_each_plane(i, dev->plane_mask) {
		const struct mpnic_plane *p = &dev->planes[i];
		uint32_t others = p->hears_own & ~BIT(i);
		enum mpnic_reason why = p->no_carrier ? MPNIC_REASON_CARRIER : p->reason;

		if (p->state == MPNIC_STATE_DOWN || why == MPNIC_REASON_CARRIER)
			finding_fix(finding_add(all, "unplugged", SEVERITY_ERROR, dev, p,
						"port %s cannot be checked: %s", p->port_name,
						reason_text(why)),
				    "check the cable of %s; 'mpctl doctor' checks the rest",
				    p->port_name);
		else if (one_segment)
			continue;
		else if (p->has_neighbour || (wiring_direct_planes(dev) && !hearings[i].peers))
			judge_direct(dev, w, p, all);
		else if (others)
			judge_shared(dev, p, &hearings[i], others, all);
		else if (!hearings[i].peers)
			judge_silent(dev, w, p, all);
		else if (hearings[i].planes && !(hearings[i].planes & BIT(i)))
			judge_misplaced(dev, w, p, hearings, all);
		else
			judge_peers(dev, w, p, all);
	}
	if (!w->count)
		finding_fix(finding_add(all, "unchecked", SEVERITY_WARNING, dev, NULL,
					"no peer answered, so the ports' planes are not known"),
			    "start mpnic on a second host; if it runs, see: mpctl doctor");
	return one_segment;
}
