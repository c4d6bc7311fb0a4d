// SPDX-License-Identifier: GPL-2.0
/*
 * A NIC serves its queue pairs in turn, at the rate of the slower end, as on a lossless fabric.
 * Acknowledgements take no time on the wire, and senders to one NIC do not contend.
 */
#include <string.h>

#include "transport.h"

/* Ethernet with its preamble and gap, IPv4, UDP, BTH and ICRC. */
#define HEADER_BYTES	82
#define LOOPBACK_NS	(2 * USEC)

static STAILQ_HEAD(, packet) spare = STAILQ_HEAD_INITIALIZER(spare);
static struct packet *made;

void packet_free(struct packet *packet)
{
	STAILQ_INSERT_HEAD(&spare, packet, link);
}

static bool passes(const struct nic *nic, const struct packet *packet)
{
	const struct nic_faults *faults = &nic->faults;
	uint32_t largest = packet->size < packet->mtu ? packet->size : packet->mtu;

	if (faults->packet_max && largest > faults->packet_max)
		return false;
	if (faults->drop_acks && packet->kind != PACKET_REQUEST)
		return false;
	return !faults->loss_percent || random_below(100) >= faults->loss_percent;
}

static bool is_heard(const struct packet *packet)
{
	const struct nic *nic = packet->to;

	if (nic->host->dead)
		return false;
	if (nic == packet->from)
		return !nic->faults.no_carrier || !fabric.loopback_needs_carrier;
	return nic_can_receive(nic) && passes(nic, packet);
}

static void arrive(struct timer *timer)
{
	struct packet *packet = container_of(timer, struct packet, arrival);
	const struct nic *nic = packet->to;
	uint32_t index = packet->qpn - FIRST_QPN;

	if (index < nic->qp_room && nic->qps[index] && is_heard(packet)) {
		if (packet->kind == PACKET_REQUEST)
			responder_receive(nic->qps[index], packet);
		else
			requester_receive(nic->qps[index], packet);
	}
	packet_free(packet);
}

/* Only a global GID of RoCE v2 crosses the routers, and only while the port still has it. */
static bool has_route(const struct qp *qp)
{
	const struct nic *nic = qp->nic;
	union ibv_gid gid = nic_gid(nic);

	if (nic->faults.no_address)
		return false;
	if (fabric.infiniband)
		return qp->source_lid == nic_lid(nic);
	return qp->source.gid_index == nic->gid_index &&
	       !memcmp(&gid, &qp->source.gid, sizeof(gid)) &&
	       (qp->loopback || qp->attr.ah_attr.grh.hop_limit > 1);
}

struct packet *packet_new(const struct qp *from, enum packet_kind kind, uint32_t psn)
{
	struct packet *packet = STAILQ_FIRST(&spare);

	if (packet) {
		STAILQ_REMOVE_HEAD(&spare, link);
	} else {
		packet = must_grow(NULL, 1, sizeof(*packet));
		packet->next_made = made;
		made = packet;
	}
	packet->arrival = (struct timer){ .fire = arrive };
	packet->from = from->nic;
	packet->to = has_route(from) ? nic_find(from->nic, &from->attr.ah_attr) : NULL;
	if (from->loopback && !fabric.infiniband && from->source.gid_index < LINK_LOCAL_GIDS)
		packet->to = from->nic;
	packet->kind = kind;
	packet->qpn = from->attr.dest_qp_num;
	packet->psn = psn;
	packet->mtu = qp_mtu(from);
	packet->size = 0;
	packet->payload = false;
	return packet;
}

static void launch(struct packet *packet, uint64_t wire_ns)
{
	const struct nic *from = packet->from, *to = packet->to;

	if (fabric.on_packet)
		fabric.on_packet(packet);
	if (to == from)
		timer_set(&packet->arrival, sim.now + LOOPBACK_NS);
	else if (to && !from->host->dead && nic_can_send(from) && passes(from, packet))
		timer_set(&packet->arrival, sim.now + wire_ns + fabric.delay_ns +
					    from->faults.late_ns + to->faults.late_ns);
	else
		packet_free(packet);
}

void wire_answer(struct packet *packet)
{
	if (packet->from->faults.paused && packet->to != packet->from)
		STAILQ_INSERT_TAIL(&packet->from->held_acks, packet, link);
	else
		launch(packet, 0);
}

static unsigned int rate(const struct nic *nic)
{
	return nic->mbps / (nic->faults.slowdown ?: 1);
}

static uint64_t time_on_wire(const struct packet *packet)
{
	uint64_t bits = 8ULL * (packet->size + packet->count * HEADER_BYTES);
	unsigned int mbps = rate(packet->from);

	if (packet->to && rate(packet->to) < mbps)
		mbps = rate(packet->to);
	return (bits * USEC + mbps / 2) / mbps;
}

static bool wants_to_send(const struct qp *qp)
{
	return qp->state == IBV_QPS_RTS && qp->sending != qp->sends_posted;
}

static void dequeue(struct qp *qp)
{
	if (qp->queued)
		TAILQ_REMOVE(&qp->nic->senders, qp, link);
	qp->queued = false;
}

static void transmit(struct timer *timer)
{
	struct nic *nic = container_of(timer, struct nic, wire_free);
	struct qp *qp;

	while (!nic->faults.paused && (qp = TAILQ_FIRST(&nic->senders))) {
		struct packet *packet;
		uint64_t wire_ns;

		dequeue(qp);
		packet = wants_to_send(qp) ? requester_next(qp) : NULL;
		if (!packet)
			continue;
		wire_ns = time_on_wire(packet);
		timer_set(timer, sim.now + wire_ns);
		transport_kick(qp);
		launch(packet, wire_ns);
		return;
	}
}

void transport_kick(struct qp *qp)
{
	struct nic *nic = qp->nic;

	while (qp->loopback && wants_to_send(qp)) {
		struct packet *packet = requester_next(qp);

		if (packet)
			launch(packet, 0);
	}
	if (qp->queued || !wants_to_send(qp))
		return;
	qp->queued = true;
	TAILQ_INSERT_TAIL(&nic->senders, qp, link);
	if (!nic->wire_free.place)
		timer_set(&nic->wire_free, sim.now);
}

void transport_stop(struct qp *qp)
{
	dequeue(qp);
	timer_stop(&qp->timeout);
}

void transport_resume(struct nic *nic)
{
	struct packet *packet;

	while ((packet = STAILQ_FIRST(&nic->held_acks))) {
		STAILQ_REMOVE_HEAD(&nic->held_acks, link);
		launch(packet, 0);
	}
	if (!nic->wire_free.place)
		timer_set(&nic->wire_free, sim.now);
}

void transport_init(struct nic *nic)
{
	TAILQ_INIT(&nic->senders);
	STAILQ_INIT(&nic->held_acks);
	nic->wire_free.fire = transmit;
}

void transport_reset(void)
{
	STAILQ_INIT(&spare);
	for (struct packet *packet = made; packet; packet = packet->next_made)
		packet_free(packet);
}
