// SPDX-License-Identifier: GPL-2.0
#include "fault.h"
#include "sockets.h"
#include "transport.h"

static const char *const names[FAULT_COUNT] = {
	[FAULT_CARRIER] = "no carrier",
	[FAULT_BLACK_HOLE] = "a black hole",
	[FAULT_DROP_SENT] = "a black hole outwards",
	[FAULT_DROP_RECEIVED] = "a black hole inwards",
	[FAULT_DROP_ACKS] = "lost acks",
	[FAULT_LOSS] = "loss",
	[FAULT_LATE] = "late delivery",
	[FAULT_SLOW] = "a low rate",
	[FAULT_SMALL_MTU] = "lost large packets",
	[FAULT_PAUSE] = "a pause",
	[FAULT_SLOW_COMMANDS] = "slow commands",
	[FAULT_NO_NEIGHBOUR] = "no neighbour",
	[FAULT_NO_ADDRESS] = "no address",
	[FAULT_GID_MOVES] = "a GID that moves",
	[FAULT_NEW_ADDRESS] = "a new address",
	[FAULT_VANISH] = "a NIC that vanishes",
};

const char *fault_name(enum fault fault)
{
	return names[fault];
}

static void move_gid(struct nic *nic)
{
	nic->gid_index = nic->gid_index + 2 < GIDS_MAX ? nic->gid_index + 2 : 3;
}

/* Its queue pairs stop where they are, and nothing is flushed. */
static void vanish(struct timer *timer)
{
	struct nic *nic = container_of(timer, struct nic, death);

	trace("%s is gone", nic->name);
	timer_stop(timer);
	for (unsigned int i = 0; i < nic->qp_room; i++) {
		if (!nic->qps[i])
			continue;
		transport_stop(nic->qps[i]);
		timer_stop(&nic->qps[i]->flush);
		nic->qps[i] = NULL;
	}
	nic->qp_count = 0;
	nic->mr_count = 0;
	nic->key_salt = random_next();
	nic->life++;
	nic->faults.dying = false;
	nic->faults.gone = true;
}

static void set_vanished(struct nic *nic, bool on)
{
	if (on && !nic->faults.gone) {
		nic->faults.dying = true;
		nic->death.fire = vanish;
		timer_reduce(&nic->death, sim.now + random_scale(USEC, MSEC));
	} else if (!on) {
		if (nic->faults.dying)
			vanish(&nic->death);
		nic->faults.gone = false;
	}
}

static void set(struct nic *nic, enum fault fault, bool on)
{
	struct nic_faults *faults = &nic->faults;

	switch (fault) {
	case FAULT_CARRIER:
		faults->no_carrier = on;
		break;
	case FAULT_BLACK_HOLE:
		faults->drop_sent = on;
		faults->drop_received = on;
		break;
	case FAULT_DROP_SENT:
		faults->drop_sent = on;
		break;
	case FAULT_DROP_RECEIVED:
		faults->drop_received = on;
		break;
	case FAULT_DROP_ACKS:
		faults->drop_acks = on;
		break;
	case FAULT_LOSS:
		faults->loss_percent = on ? random_scale(1, 60) : 0;
		break;
	case FAULT_LATE:
		faults->late_ns = on ? random_scale(500 * USEC, 400 * MSEC) : 0;
		break;
	case FAULT_SLOW:
		faults->slowdown = on ? random_scale(2, 1000) : 0;
		break;
	case FAULT_SMALL_MTU:
		faults->packet_max = on ? 512 : 0;
		break;
	case FAULT_PAUSE:
		faults->paused = on;
		if (!on)
			transport_resume(nic);
		break;
	case FAULT_SLOW_COMMANDS:
		faults->command_ns = on ? random_scale(MSEC, 100 * MSEC) : 0;
		break;
	case FAULT_NO_NEIGHBOUR:
		faults->no_neighbour = on;
		break;
	case FAULT_NO_ADDRESS:
		faults->no_address = on;
		__attribute__((fallthrough));
	case FAULT_GID_MOVES:
		if (on)
			move_gid(nic);
		break;
	case FAULT_NEW_ADDRESS:
		nic->renumbered += on;
		break;
	default:
		set_vanished(nic, on);
	}
}

void fault_begin(struct nic *nic, enum fault fault)
{
	trace("FAULT %s: %s", nic->name, names[fault]);
	set(nic, fault, true);
}

void fault_end(struct nic *nic, enum fault fault)
{
	trace("MEND %s: %s", nic->name, names[fault]);
	set(nic, fault, false);
}

static void set_planes(unsigned int planes, enum fault fault, bool on)
{
	for (unsigned int i = 0; i < fabric.host_count; i++)
		for (unsigned int plane = 0; plane < fabric.planes; plane++)
			if (planes & 1U << plane)
				set(&fabric.hosts[i].nics[plane], fault, on);
}

void planes_fail(unsigned int planes, enum fault fault)
{
	trace("FAULT planes %#x: %s", planes, names[fault]);
	set_planes(planes, fault, true);
}

void planes_mend(unsigned int planes, enum fault fault)
{
	trace("MEND planes %#x: %s", planes, names[fault]);
	set_planes(planes, fault, false);
}

void fabric_mend(void)
{
	trace("MEND all");
	for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
		set_planes(~0U, fault, false);
	fabric.tcp_down = false;
}

void host_kill(struct host *host, bool power_off)
{
	trace("FAULT host%u: %s", host->index, power_off ? "no power" : "its process dies");
	host->dead = true;
	host->off = power_off;
	sockets_orphan(host);
}
