// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A lane's slow verbs. Each task is entered with the connection's lock, drops it for the verbs,
 * and then looks again at the lane, which may have moved on.
 */
#include "stripe/conn.h"

/* A NIC that lives flushes its queues in microseconds. */
#define DRAIN_TICKS	2
#define CHECK_GAP	(500 * MSEC)

static void destroy(struct lane *lane)
{
	struct qp qp = lane->qp;

	lane->qp = (struct qp){};
	lane->stale = false;
	pthread_mutex_unlock(&lane->conn->lock);
	qp_destroy(&qp);
	rail_put(lane->rail);
	pthread_mutex_lock(&lane->conn->lock);
	if (lane->state == LANE_FENCING)
		lane_stopped(lane);
}

/* The first flushed receive ends the fence. If none comes, destroying the pair does. */
static void stop(struct lane *lane)
{
	struct stripe_conn *conn = lane->conn;
	int err;

	pthread_mutex_unlock(&conn->lock);
	err = qp_stop(&lane->qp);
	pthread_mutex_lock(&conn->lock);
	if (lane->state != LANE_FENCING)
		return;
	lane->epoch.drained_by = now_ns() + (err ? 0 : DRAIN_TICKS * conn->watch.least);
	conn->tick_at = MIN(conn->tick_at, lane->epoch.drained_by);
}

static struct qp_fault make_verbs(struct lane *lane, struct qp *qp, char *line)
{
	struct stripe_conn *conn = lane->conn;
	struct rail *rail = lane->rail;
	struct loopback *loopback = &conn->engine->loopbacks[rail->index];
	struct qp_fault fault;

	if (lane_is_barred(lane))
		return (struct qp_fault){ LANE_BARRED, 0 };
	if (rail->lost)
		memory_reopen(&conn->engine->memory, rail, loopback);
	if (!rail_get(rail))
		return (struct qp_fault){ "the device has gone", 0 };
	fault.err = memory_extend(conn->ring, BIT(rail->index), line);
	fault.cause = "cannot register memory";
	if (!fault.err)
		fault = qp_make(qp, rail, IBV_ACCESS_REMOTE_WRITE);
	if (fault.cause) {
		rail_put(rail);
		return fault;
	}
	qp->self.ring = htobe64((uintptr_t)conn->ring->what.data);
	qp->self.ring_key = htobe32(peek(&conn->ring->on[rail->index].rkey));
	loopback_compare(loopback, qp);
	/* A flush says so if this fails. Without a GPU there is none. */
	if (conn->receiver)
		loopback_mend(loopback, rail);
	return fault;
}

static void make(struct lane *lane)
{
	struct stripe_conn *conn = lane->conn;
	char line[LINE_MAX_SIZE] = "";
	struct qp_fault fault;
	struct qp qp = {};

	pthread_mutex_unlock(&conn->lock);
	fault = make_verbs(lane, &qp, line);
	pthread_mutex_lock(&conn->lock);
	lane->qp = qp;
	if (lane->state != LANE_MAKING) {
		lane->stale = qp.qp;
	} else if (!fault.cause) {
		if (conn->sender)
			lane_begin(lane);
		lane_set(lane, LANE_OFFERED);
		lane_advance(lane);
	} else {
		/* Waiting mends a plane, but not a limit of this host. */
		if (fault.err && !conn->established) {
			if (!line[0]) {
				append(line, "%s on %s", fault.cause, lane->rail->port->device);
				append_error(line, fault.err);
			}
			conn_fail(conn, fault.err, "%s", line);
		}
		lane_fence(lane, fault.cause);
	}
}

static void join(struct lane *lane)
{
	struct stripe_conn *conn = lane->conn;
	struct wire_endpoint peer = lane->epoch.peer;
	struct qp_fault fault;

	pthread_mutex_unlock(&conn->lock);
	fault = qp_join(&lane->qp, lane->rail, &peer, conn->traffic_class);
	pthread_mutex_lock(&conn->lock);
	if (lane->state != LANE_JOINING)
		return;
	if (fault.cause) {
		lane_fence(lane, fault.cause);
		return;
	}
	lane->epoch.joined = true;
	lane_set(lane, LANE_JOINED);
	lane_advance(lane);
}

/* A NIC that has gone completes nothing, not even with an error. */
static void check(struct lane *lane)
{
	struct stripe_conn *conn = lane->conn;
	struct rail *rail = lane->rail;
	struct ibv_port_attr port;

	lane->check = false;
	pthread_mutex_unlock(&conn->lock);
	if (rail_get(rail)) {
		if (!rail_query(rail, &port) && conn->receiver)
			loopback_mend(&conn->engine->loopbacks[rail->index], rail);
		rail_put(rail);
	}
	pthread_mutex_lock(&conn->lock);
}

struct task {
	void (*run)(struct lane *lane);
	enum job_class class;
};

static struct task next_task(const struct lane *lane)
{
	enum job_class building = lane->cause ? JOB_RETRY : JOB_SETUP;
	bool fencing = lane->state == LANE_FENCING;

	if (lane->stale)
		return (struct task){ destroy, fencing ? JOB_URGENT : JOB_RETRY };
	if (fencing && !lane->epoch.drained_by)
		return (struct task){ stop, JOB_URGENT };
	if (lane->conn->error || fencing)
		return (struct task){};
	if (lane->state == LANE_MAKING)
		return (struct task){ make, building };
	if (lane->state == LANE_JOINING)
		return (struct task){ join, building };
	return (struct task){ lane->check ? check : NULL, JOB_RETRY };
}

void lane_schedule(struct lane *lane)
{
	struct task task = next_task(lane);

	if (task.run)
		pool_submit(&lane->conn->engine->pool, &lane->job, task.class);
}

void lane_work(struct job *job)
{
	struct lane *lane = container_of(job, struct lane, job);
	struct stripe_conn *conn = lane->conn;
	struct task task;

	pthread_mutex_lock(&conn->lock);
	task = next_task(lane);
	if (task.run) {
		task.run(lane);
		conn_poll(conn, now_ns());
		lane_schedule(lane);
		conn_wake_service(conn);
	}
	pthread_mutex_unlock(&conn->lock);
}

void lane_check(struct lane *lane, uint64_t now)
{
	if (now < lane->checked_at + CHECK_GAP)
		return;
	lane->checked_at = now;
	lane->check = true;
	lane_schedule(lane);
}
