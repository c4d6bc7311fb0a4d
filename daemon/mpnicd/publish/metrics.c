// SPDX-License-Identifier: GPL-2.0
/* Prometheus text format. There are series by device and by plane, and none by peer. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/netlink/names.h"
#include "lib/util/text.h"
#include "mpnicd/daemon.h"

/* One metric: its header is written with its first sample. */
struct family {
	FILE *out;
	const char *name;
	const char *help;
	bool begun;
};

static void put_label(FILE *out, const char *before, const char *key, const char *value)
{
	char escaped[TEXT_ESCAPED(MPNIC_NOTE_LEN)];

	fprintf(out, "%s%s=\"", before, key);
	for (const char *c = text_escape(escaped, sizeof(escaped), value); *c; c++) {
		if (*c == '"' || *c == '\\')
			fputc('\\', out);
		fputc(*c, out);
	}
	fputc('"', out);
}

static void put_name(struct family *f)
{
	if (!f->begun)
		fprintf(f->out, "# HELP mpnic_%s %s\n# TYPE mpnic_%s %s\n", f->name, f->help,
			f->name, strstr(f->name, "_total") ? "counter" : "gauge");
	f->begun = true;
	fprintf(f->out, "mpnic_%s", f->name);
}

/* A negative plane is the whole device. More labels come as key, value, ..., NULL. */
static void put_sample(struct family *f, const struct device *d, int plane, double value,
		       const char *const *more)
{
	if (isnan(value))
		return;
	put_name(f);
	put_label(f->out, "{", "device", d->name);
	if (plane >= 0)
		fprintf(f->out, ",plane=\"%d\"", plane);
	for (; more && *more; more += 2)
		put_label(f->out, ",", more[0], more[1]);
	fprintf(f->out, "} %.16g\n", value);
}

static void put_scalar(FILE *out, const char *name, const char *help, double value)
{
	put_name(&(struct family){ out, name, help, false });
	fprintf(out, " %.15g\n", value);
}

#define LABELS(...)	((const char *const[]){ __VA_ARGS__, NULL })

enum device_metric {
	DEVICE_UP,
	DEVICE_HEALTH,
	DEVICE_HEALTH_INFO,
	DEVICE_SILENT,
	DEVICE_PLANES,
	DEVICE_PEERS,
	DEVICE_HELD,
	DEVICE_BYTES,
	DEVICE_PACKETS,
	DEVICE_DROPS,
	DEVICE_CUT,
	DEVICE_SPRAYED,
	DEVICE_KEYS,
	DEVICE_OPEN,
};

static const char *const device_families[][2] = {
	[DEVICE_UP] = { "device_up", "Whether the device is set up." },
	[DEVICE_HEALTH] = { "device_health", "1 for the health that 'mpctl check' would give." },
	[DEVICE_HEALTH_INFO] = { "device_health_info", "The chief cause of that." },
	[DEVICE_SILENT] = { "device_silent_peers", "Known peers that answer on no plane." },
	[DEVICE_PLANES] = { "device_planes", "Planes, with those that lack their port." },
	[DEVICE_PEERS] = { "device_peers", "Peers that the device knows." },
	[DEVICE_HELD] = { "device_held_bytes", "Bytes held for repair or for order." },
	[DEVICE_BYTES] = { "device_bytes_total", "Bytes carried." },
	[DEVICE_PACKETS] = { "device_packets_total", "Frames carried." },
	[DEVICE_DROPS] = { "device_drops_total", "Packets dropped, by reason." },
	[DEVICE_CUT] = { "device_cut_frames_total", "Frames too large for any path, and cut." },
	[DEVICE_SPRAYED] = { "device_sprayed_floods_total", "Broadcast frames sent on one plane." },
	[DEVICE_KEYS] = { "device_keys", "Keys that the device accepts." },
	[DEVICE_OPEN] = { "device_open", "Whether the device admits peers without a key." },
};

static void put_both_ways(struct family *f, const struct device *d, int plane, uint64_t tx,
			  uint64_t rx)
{
	put_sample(f, d, plane, tx, LABELS("direction", "tx"));
	put_sample(f, d, plane, rx, LABELS("direction", "rx"));
}

static void put_device(struct family *f, enum device_metric metric, const struct device *d)
{
	const uint64_t *stats = d->dev.stats;

	switch (metric) {
	case DEVICE_UP:
		return put_sample(f, d, -1, d->dev.running, NULL);
	case DEVICE_HEALTH:
		for (enum health h = 0; h < HEALTH_COUNT; h++)
			put_sample(f, d, -1, h == d->health.health,
				   LABELS("health", health_name(h)));
		return;
	case DEVICE_HEALTH_INFO:
		return put_sample(f, d, -1, 1,
				  LABELS("cause", cause_name(&d->status, d->health.cause)));
	case DEVICE_SILENT:
		return put_sample(f, d, -1, d->status.reach.silent, NULL);
	case DEVICE_PLANES:
		return put_sample(f, d, -1, __builtin_popcount(d->plane_mask), NULL);
	case DEVICE_PEERS:
		return put_sample(f, d, -1, d->dev.peers, NULL);
	case DEVICE_HELD:
		return put_both_ways(f, d, -1, d->dev.tx_held, d->dev.rx_held);
	case DEVICE_BYTES:
		return put_both_ways(f, d, -1, stats[MPNIC_A_DEV_STATS_TX_BYTES],
				     stats[MPNIC_A_DEV_STATS_RX_BYTES]);
	case DEVICE_PACKETS:
		return put_both_ways(f, d, -1, stats[MPNIC_A_DEV_STATS_TX_PACKETS],
				     stats[MPNIC_A_DEV_STATS_RX_PACKETS]);
	case DEVICE_CUT:
		return put_sample(f, d, -1, stats[MPNIC_A_DEV_STATS_TX_CUT], NULL);
	case DEVICE_SPRAYED:
		return put_sample(f, d, -1, stats[MPNIC_A_DEV_STATS_TX_FLOOD_SPRAYED], NULL);
	case DEVICE_KEYS:
		return put_sample(f, d, -1, d->dev.n_fingerprints ?: d->dev.has_key, NULL);
	case DEVICE_OPEN:
		return put_sample(f, d, -1, d->dev.open, NULL);
	case DEVICE_DROPS:
		for (unsigned int i = 0; i <= MPNIC_A_DEV_STATS_MAX; i++)
			if (strstr(mpnic_dev_stat_name(i) ?: "", "_drop_"))
				put_sample(f, d, -1, stats[i],
					   LABELS("reason", mpnic_dev_stat_name(i)));
	}
}

/* Those before PLANE_SPEED exist for a plane without a port, too. */
enum plane_metric {
	PLANE_STATE, PLANE_FAULT, PLANE_VERDICT, PLANE_VERDICT_INFO, PLANE_SINCE, PLANE_SPEED,
	PLANE_WEIGHT, PLANE_HOLD, PLANE_DRAIN, PLANE_RTT, PLANE_LOSS, PLANE_ACTIVE, PLANE_FAILED,
	PLANE_BYTES, PLANE_SEGMENTS, PLANE_LOST, PLANE_REPAIRS, PLANE_ISOLATIONS, PLANE_FLAPS,
	PLANE_REROUTES, PLANE_POLLS, PLANE_CRC, PLANE_FEC_CORRECTED, PLANE_FEC_UNCORRECTABLE,
	PLANE_PAUSE,
};

static const char *const plane_families[][2] = {
	[PLANE_STATE] = { "plane_state", "1 for the state that the plane is in." },
	[PLANE_FAULT] = { "plane_fault", "Whether the plane has a fault that is not one peer's." },
	[PLANE_VERDICT] = { "plane_verdict", "1 for whoever is blamed." },
	[PLANE_VERDICT_INFO] = { "plane_info", "The plane's port, and its symptom." },
	[PLANE_SINCE] = { "plane_verdict_timestamp_seconds", "When the verdict began." },
	[PLANE_SPEED] = { "plane_speed_bytes", "Negotiated speed, in bytes a second." },
	[PLANE_WEIGHT] = { "plane_weight_ratio", "The weight that the daemon gives the plane." },
	[PLANE_HOLD] = { "plane_hold_seconds", "What is left of the hold-down." },
	[PLANE_DRAIN] = { "plane_drain_timestamp_seconds", "When the plane was drained." },
	[PLANE_RTT] = { "plane_rtt_seconds", "Mean round trip to the active peers." },
	[PLANE_LOSS] = { "plane_loss_ratio", "Mean loss towards the active peers." },
	[PLANE_ACTIVE] = { "plane_active_peers", "Peers with recent traffic or probes." },
	[PLANE_FAILED] = { "plane_failed_peers", "Active peers whose path is isolated or down." },
	[PLANE_BYTES] = { "plane_bytes_total", "Bytes of data carried." },
	[PLANE_SEGMENTS] = { "plane_segments_total", "Segments of data carried." },
	[PLANE_LOST] = { "plane_lost_segments_total", "Segments sent here and judged lost." },
	[PLANE_REPAIRS] = { "plane_repairs_total", "Segments sent again on this plane." },
	[PLANE_ISOLATIONS] = { "plane_isolations_total", "Paths that the kernel isolated." },
	[PLANE_FLAPS] = { "plane_flaps_total", "Losses of carrier, or of all peers at once." },
	[PLANE_REROUTES] = { "plane_reroutes_total", "Changes of a channel's source port." },
	[PLANE_POLLS] = { "plane_polls_total", "Requests for an overdue ack." },
	[PLANE_CRC] = { "port_crc_errors_total", "Frames received with a bad checksum." },
	[PLANE_FEC_CORRECTED] = { "port_fec_corrected_total", "Blocks that FEC corrected." },
	[PLANE_FEC_UNCORRECTABLE] = { "port_fec_uncorrectable_total", "Blocks that it could not." },
	[PLANE_PAUSE] = { "port_pause_frames_total", "Pause frames." },
};

static double counter(const struct plane *plane, enum port_counter which)
{
	return plane->counters.present & BIT(which) ? (double)plane->counters.values[which] : NAN;
}

static double plane_value(enum plane_metric metric, const struct device *d, unsigned int i)
{
	const struct mpnic_verdict *v = &d->planes[i].ruling.verdict;
	const struct mpnic_plane *now = &d->dev.planes[i];

	switch (metric) {
	case PLANE_FAULT:
		return health_plane_has_fault(&d->status, i);
	case PLANE_SINCE:
		return d->planes[i].since_wall_ms / 1000.0;
	case PLANE_SPEED:
		return now->speed ? now->speed * 125000.0 : NAN;
	case PLANE_WEIGHT:
		return (double)d->policy.planes[i].weight / MPNIC_MAX_WEIGHT;
	case PLANE_HOLD:
		return d->policy.planes[i].hold_ms / 1000.0;
	case PLANE_RTT:
		return now->rtt_ns ? now->rtt_ns / 1e9 : NAN;
	case PLANE_LOSS:
		return MAX(now->loss_ppm, v->blame == MPNIC_BLAME_PEER ? 0 : v->loss_ppm) / 1e6;
	case PLANE_ACTIVE:
		return now->active_peers;
	case PLANE_FAILED:
		return now->failed_peers;
	case PLANE_LOST:
		return now->stats[MPNIC_A_PLANE_STATS_TX_LOST];
	case PLANE_REPAIRS:
		return now->stats[MPNIC_A_PLANE_STATS_TX_REPAIRS];
	case PLANE_ISOLATIONS:
		return now->stats[MPNIC_A_PLANE_STATS_ISOLATIONS];
	case PLANE_FLAPS:
		return d->planes[i].flaps_total;
	case PLANE_REROUTES:
		return now->stats[MPNIC_A_PLANE_STATS_TX_REROUTES];
	case PLANE_POLLS:
		return now->stats[MPNIC_A_PLANE_STATS_TX_POLLS];
	case PLANE_CRC:
		return counter(&d->planes[i], PORT_CRC_ERRORS);
	case PLANE_FEC_CORRECTED:
		return counter(&d->planes[i], PORT_FEC_CORRECTED);
	case PLANE_FEC_UNCORRECTABLE:
		return counter(&d->planes[i], PORT_FEC_UNCORRECTABLE);
	default:
		return NAN;
	}
}

static void put_plane(struct family *f, enum plane_metric metric, const struct device *d, int i)
{
	const struct mpnic_verdict *v = &d->planes[i].ruling.verdict;
	const struct mpnic_plane *now = &d->dev.planes[i];
	bool present = d->dev.plane_mask & BIT(i);

	switch (metric) {
	case PLANE_STATE:
		for (enum mpnic_state s = MPNIC_STATE_UP; s <= MPNIC_STATE_DRAINED; s++)
			put_sample(f, d, i, s == health_plane_state(&d->status, i),
				   LABELS("state", mpnic_state_name(s)));
		break;
	case PLANE_VERDICT:
		for (enum mpnic_blame b = 0; b < MPNIC_BLAME_COUNT; b++)
			put_sample(f, d, i, b == v->blame, LABELS("blame", mpnic_blame_name(b)));
		break;
	case PLANE_VERDICT_INFO:
		put_sample(f, d, i, 1, LABELS("port", present ? now->port_name : "", "symptom",
					      mpnic_symptom_name(v->symptom)));
		break;
	case PLANE_DRAIN:
		if (now->drain)
			put_sample(f, d, i, now->drain_time,
				   LABELS("user", now->drain_user, "reason", now->drain_note));
		break;
	case PLANE_BYTES:
		put_both_ways(f, d, i, now->stats[MPNIC_A_PLANE_STATS_TX_BYTES],
			      now->stats[MPNIC_A_PLANE_STATS_RX_BYTES]);
		break;
	case PLANE_SEGMENTS:
		put_both_ways(f, d, i, now->stats[MPNIC_A_PLANE_STATS_TX_SEGMENTS],
			      now->stats[MPNIC_A_PLANE_STATS_RX_SEGMENTS]);
		break;
	case PLANE_PAUSE:
		put_sample(f, d, i, counter(&d->planes[i], PORT_TX_PAUSE),
			   LABELS("direction", "tx"));
		put_sample(f, d, i, counter(&d->planes[i], PORT_RX_PAUSE),
			   LABELS("direction", "rx"));
		break;
	default:
		put_sample(f, d, i, plane_value(metric, d, i), NULL);
	}
}

enum roce_metric {
	ROCE_INFO, ROCE_ACTIVE, ROCE_MTU, ROCE_EVENTS, ROCE_FAULT, ROCE_TESTED, ROCE_FAILING,
	ROCE_SENT, ROCE_ANSWERED, ROCE_STRAYS, ROCE_PACKETS, ROCE_RETRANSMITS, ROCE_EXCEEDED,
	ROCE_SEQUENCE, ROCE_CNPS, ROCE_MARKS,
};

static const char *const roce_families[][2] = {
	[ROCE_INFO] = { "rdma_info", "The port's RDMA device, and its RoCE v2 GID index." },
	[ROCE_ACTIVE] = { "rdma_active", "Whether the RDMA port is active." },
	[ROCE_MTU] = { "rdma_mtu_bytes", "The RDMA port's MTU." },
	[ROCE_EVENTS] = { "rdma_events_total", "Changes of the RDMA port's state or GIDs." },
	[ROCE_FAULT] = { "rdma_fault", "Whether RoCE has a fault that is not one peer's." },
	[ROCE_TESTED] = { "rdma_tested_peers", "Peers that verbs probes have a result for." },
	[ROCE_FAILING] = { "rdma_failing_peers", "Those that UDP reaches and RoCE does not." },
	[ROCE_SENT] = { "rdma_probes_total", "Verbs probes sent." },
	[ROCE_ANSWERED] = { "rdma_probe_answers_total", "Verbs probes answered by peers." },
	[ROCE_STRAYS] = { "rdma_probe_strays_total", "Stray or malformed datagrams, ignored." },
	[ROCE_PACKETS] = { "rdma_packets_total", "RDMA packets on the port." },
	[ROCE_RETRANSMITS] = { "rdma_retransmits_total", "Times that RoCE sent again." },
	[ROCE_EXCEEDED] = { "rdma_retries_exceeded_total", "Times that RoCE gave up." },
	[ROCE_SEQUENCE] = { "rdma_sequence_errors_total", "Packets out of sequence, either way." },
	[ROCE_CNPS] = { "rdma_cnps_total", "Congestion notification packets." },
	[ROCE_MARKS] = { "rdma_ecn_marks_total", "RoCE packets that arrived marked." },
};

static double roce_counter(const struct roce_port *port, enum rdma_counter which)
{
	return port->counters.present & BIT(which) ? (double)port->counters.values[which] : NAN;
}

static void put_roce(struct family *f, enum roce_metric metric, const struct device *d, int i)
{
	const struct roce_port *port = &d->roce.ports[i];
	const double values[] = {
		[ROCE_ACTIVE] = port->link.state == RDMA_STATE_ACTIVE,
		[ROCE_MTU] = port->report.mtu ?: rdma_mtu_within(port->port_mtu),
		[ROCE_EVENTS] = port->events,
		[ROCE_FAULT] = port->verdict.symptom && port->verdict.blame != MPNIC_BLAME_PEER,
		[ROCE_TESTED] = port->report.tested,
		[ROCE_FAILING] = port->report.failing,
		[ROCE_SENT] = port->report.sent,
		[ROCE_ANSWERED] = port->report.answered,
		[ROCE_STRAYS] = port->report.strays,
		[ROCE_PACKETS] = roce_counter(port, RDMA_TX_PACKETS),
		[ROCE_RETRANSMITS] = roce_counter(port, RDMA_RETRANSMITS),
		[ROCE_EXCEEDED] = roce_counter(port, RDMA_RETRIES_EXCEEDED),
		[ROCE_SEQUENCE] = roce_counter(port, RDMA_SEQUENCE_ERRORS),
		[ROCE_CNPS] = roce_counter(port, RDMA_TX_CNPS),
		[ROCE_MARKS] = roce_counter(port, RDMA_ECN_MARKS),
	};
	char gid[16] = "";

	if (metric == ROCE_INFO) {
		if (port->gid.index >= 0)
			snprintf(gid, sizeof(gid), "%d", port->gid.index);
		put_sample(f, d, i, 1, LABELS("rdma_device", port->link.name, "gid_index", gid));
	} else if (metric == ROCE_PACKETS || metric == ROCE_CNPS) {
		put_sample(f, d, i, values[metric], LABELS("direction", "tx"));
		put_sample(f, d, i,
			   roce_counter(port, metric == ROCE_CNPS ? RDMA_RX_CNPS : RDMA_RX_PACKETS),
			   LABELS("direction", "rx"));
	} else {
		put_sample(f, d, i, values[metric], NULL);
	}
}

static void print_roce(const struct daemon *dm, FILE *out)
{
	for (size_t m = 0; m < ARRAY_SIZE(roce_families); m++) {
		struct family f = { out, roce_families[m][0], roce_families[m][1], false };
		const struct device *d;

		TAILQ_FOREACH(d, &dm->devices, entry) {
			for_each_plane(i, d->roce.present)
				put_roce(&f, m, d, i);
		}
	}
}

enum job_metric { JOB_PROCESSES, JOB_BYTES, JOB_FAULTS, JOB_REPLAYED, JOB_FAILED };

static const char *const job_families[][2] = {
	[JOB_PROCESSES] = { "job_processes", "Processes that have the plane through the plugin." },
	[JOB_BYTES] = { "job_bytes_total", "Bytes that jobs report to have carried." },
	[JOB_FAULTS] = { "job_faults_total", "Times that a job's connection lost the plane." },
	[JOB_REPLAYED] = { "job_replayed_bytes_total", "Bytes sent again elsewhere after that." },
	[JOB_FAILED] = { "job_failed_connections", "Jobs' connections that lack the plane now." },
};

static void put_job(struct family *f, enum job_metric metric, const struct device *d, int i)
{
	const struct jobs_totals *totals = &d->jobs.planes[i].totals;
	const double values[] = {
		[JOB_PROCESSES] = totals->processes,
		[JOB_FAULTS] = totals->faults,
		[JOB_REPLAYED] = totals->replayed,
		[JOB_FAILED] = totals->out,
	};

	if (metric == JOB_BYTES)
		put_both_ways(f, d, i, totals->sent, totals->received);
	else
		put_sample(f, d, i, values[metric], NULL);
}

/* The series exist before the first job, so that its first fault shows as an increase. */
static void print_jobs(const struct daemon *dm, FILE *out)
{
	put_scalar(out, "daemon_job_refusals_total", "Jobs' connections and reports refused.",
		   dm->jobs.refused);
	for (size_t m = 0; m < ARRAY_SIZE(job_families); m++) {
		struct family f = { out, job_families[m][0], job_families[m][1], false };
		const struct device *d;

		TAILQ_FOREACH(d, &dm->devices, entry) {
			for_each_plane(i, d->jobs.named)
				put_job(&f, m, d, i);
		}
	}
}

static void print_overflows(const struct daemon *dm, FILE *out)
{
	struct family f = { out, "daemon_event_overflows_total", "Times that events were lost.",
			    false };

	put_name(&f);
	fprintf(out, "{socket=\"route\"} %" PRIu64 "\n", dm->link_overflows);
	put_name(&f);
	fprintf(out, "{socket=\"mpnic\"} %" PRIu64 "\n", dm->path_overflows);
}

void metrics_print(const struct daemon *dm, uint64_t wall_ms, FILE *out)
{
	const struct device *d;

	put_scalar(out, "daemon_timestamp_seconds", "When this file was written.",
		   wall_ms / 1000.0);
	put_scalar(out, "daemon_problems", "Faults in the configuration, and other lasting errors.",
		   problems_count());
	print_overflows(dm, out);

	for (size_t m = 0; m < ARRAY_SIZE(device_families); m++) {
		struct family f = { out, device_families[m][0], device_families[m][1], false };

		TAILQ_FOREACH(d, &dm->devices, entry) {
			put_device(&f, m, d);
		}
	}
	for (size_t m = 0; m < ARRAY_SIZE(plane_families); m++) {
		struct family f = { out, plane_families[m][0], plane_families[m][1], false };

		TAILQ_FOREACH(d, &dm->devices, entry) {
			for_each_plane(i,
				       d->plane_mask & (m < PLANE_SPEED ? ~0U : d->dev.plane_mask))
				put_plane(&f, m, d, i);
		}
	}
	print_roce(dm, out);
	print_jobs(dm, out);
}
