// SPDX-License-Identifier: GPL-2.0
/* The pings, trains and tallies that user space asks for, and the echoes that tell it
 * of their answers. User space judges those; no path's state follows from them.
 */
#include "path/echo.h"
#include "path/ping.h"
#include "path/probe.h"

static void ping_requested(struct mpnic_paths *paths, struct mpnic_path *path,
			   const struct mpnic_request *request, bool last, ktime_t now,
			   struct sk_buff_head *out)
{
	u32 outer = mpnic_outer_len(path->kind);
	u32 len = path->proven ? max(request->size, outer) - outer : 0;
	struct mpnic_pings *pings = &path->pings;
	struct mpnic_wire_probe probe;

	probe = mpnic_ping_new(path, MPNIC_PROBE_REQUESTED, request->ticket);
	if (request->train)
		probe.purpose = last ? MPNIC_PROBE_TRAIN_END : MPNIC_PROBE_TRAIN;
	if (last) {
		probe.serial = pings->sent++ % BITS_PER_TYPE(pings->await_any);
		pings->await_any |= BIT_ULL(probe.serial);
		pings->await_here |= BIT_ULL(probe.serial);
	}
	mpnic_ping_send(paths, path, &probe, len, now, out);
}

/* No check runs on a drained path, yet user space tests one with large packets. This
 * check ends with its first answer, or when it finds the path dead.
 */
static void prove_drained(struct mpnic_paths *paths, struct mpnic_path *path, ktime_t now)
{
	if (!path->proven && path->state == MPNIC_STATE_DRAINED)
		mpnic_check_start(paths, path, now, now);
}

/* Pings each path for user space. */
void mpnic_echo_request(struct mpnic_paths *paths, struct mpnic_request *request, ktime_t now,
			struct sk_buff_head *out)
{
	u32 planes = mpnic_paths_ways(paths);
	struct mpnic_path *path;

	if (!request->size)
		paths->examine_until = now + MPNIC_STALE_NS;
	if (paths->choice.state != MPNIC_PEER_STATE_UP)
		return;
	mpnic_for_each_path(path, paths, planes) {
		if (mpnic_kinds(mpnic_path_addresses(paths, path)))
			request->planes |= BIT(path->plane);
		request->padded |= path->proven ? request->planes & BIT(path->plane) : 0;
	}
	/* The planes take turns, so that a busy CPU delays them all alike. */
	for (int i = 1; i < request->train; i++)
		mpnic_for_each_path(path, paths, request->padded)
			ping_requested(paths, path, request, false, now, out);
	mpnic_for_each_path(path, paths, request->planes) {
		ping_requested(paths, path, request, true, now, out);
		prove_drained(paths, path, now);
		if (!request->size)
			mpnic_check_insist(paths, path, now);
	}
}

static void send_tally(struct mpnic_paths *paths, struct mpnic_path *path, enum mpnic_type type,
		       struct mpnic_wire_probe *probe, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_control control = {
		.path = path, .type = type, .source_port = path->source_port,
		.serial = type == MPNIC_TYPE_PONG ? atomic_read(&path->load_received) : 0,
	};
	struct mpnic_hop *hop = mpnic_ping_emit(paths, &control, probe, now, out);

	if (hop)
		mpnic_load_steer(hop, paths, probe->serial % MPNIC_LOAD_FLOWS);
	prove_drained(paths, path, now);
}

/* Asks, behind a burst of load, how much has arrived. */
void mpnic_echo_tally(struct mpnic_paths *paths, struct mpnic_path *path,
		      const struct mpnic_burst *load, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_wire_probe probe = mpnic_ping_new(path, MPNIC_PROBE_TALLY, load->ticket);

	probe.stamp = htonl(mpnic_stamp(now));
	probe.plane = path->plane;
	probe.serial = load->flow;
	send_tally(paths, path, MPNIC_TYPE_PING, &probe, now, out);
}

void mpnic_echo_answer_tally(struct mpnic_paths *paths, struct mpnic_path *path,
			     struct mpnic_wire_probe probe, ktime_t now, struct sk_buff_head *out)
{
	probe.arrival = htonl(mpnic_stamp(now));
	send_tally(paths, path, MPNIC_TYPE_PONG, &probe, now, out);
}

void mpnic_echo_answered(struct mpnic_paths *paths, struct mpnic_path *path,
			 const struct mpnic_wire_probe *probe, bool here, s64 rtt)
{
	struct mpnic_pings *pings = &path->pings;
	u64 bit = BIT_ULL(probe->serial % BITS_PER_TYPE(pings->await_any));
	const struct mpnic_echo echo = {
		.ticket = ntohl(probe->nonce), .rtt_ns = here ? clamp_t(s64, rtt, 1, U32_MAX) : 0,
	};

	if (pings->await_any & bit)
		pings->reached++;
	pings->await_any &= ~bit;
	if (here && pings->await_here & bit) {
		pings->await_here &= ~bit;
		pings->returned++;
		pings->rtt_ns = echo.rtt_ns;
	}
	paths->underlay->observer->echo(paths, path, &echo);
}

void mpnic_echo_tallied(struct mpnic_paths *paths, struct mpnic_path *path,
			const struct mpnic_wire_probe *probe, u32 reached, s64 rtt, ktime_t now)
{
	const struct mpnic_echo echo = {
		.ticket = ntohl(probe->nonce), .rtt_ns = clamp_t(s64, rtt, 1, U32_MAX),
		.tally = true, .reached = reached, .reached_stamp = ntohl(probe->arrival),
		.returned = atomic_read(&path->load_returned), .returned_stamp = mpnic_stamp(now),
	};

	paths->underlay->observer->echo(paths, path, &echo);
}
