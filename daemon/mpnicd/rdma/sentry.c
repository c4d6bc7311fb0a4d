// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/util/util.h"
#include "mpnicd/rdma/sentry.h"
#include "mpnicd/rdma/verbs.h"

#define PROBE_MS	1000
/* After a loss the next few follow faster, to settle the matter. */
#define HURRIED_MS	250
#define HURRIED_PROBES	16
#define STACK_SIZE	(256UL << 10)

struct slot {
	struct sentry_target target;
	uint32_t nonce, old_nonce;
	uint64_t due_ms;
};

struct sentry {
	struct sentry_orders orders;
	struct verbs *verbs;
	pthread_t thread;
	int stop_fd;
	pthread_mutex_t lock;	/* guards slots and news; never held over a call of verbs */
	struct slot slots[SURVEY_PEERS];
	struct sentry_news news;
};

static bool is_either_class(uint32_t a, uint32_t b)
{
	return !((a ^ b) & ~ROCE_NONCE_UCX);
}

/*
 * False if the answer is to no question of ours. A late one is no stray.
 * Probes go on to the other traffic class only after an answer, so either class can fail a path.
 */
static bool take_answer(struct sentry *s, const struct roce_probe *probe)
{
	uint32_t nonce = be32toh(probe->nonce);

	if (probe->slot >= SURVEY_PEERS || !(nonce & 1))
		return false;
	if (nonce != s->slots[probe->slot].nonce)
		return is_either_class(nonce, s->slots[probe->slot].nonce) ||
		       is_either_class(nonce, s->slots[probe->slot].old_nonce);
	s->slots[probe->slot].nonce ^= ROCE_NONCE_UCX;
	s->news.answered++;
	s->news.trails[probe->slot] = (struct sentry_trail){ .answered_ms = monotonic_ms() };
	return true;
}

static int send_probe(struct sentry *s, const struct roce_address *to,
		      const struct roce_probe *probe)
{
	return verbs_send(s->verbs, to, roce_probe_class(probe, s->orders.traffic_class), probe);
}

static void on_datagram(const struct roce_address *from, const void *data, size_t len, void *arg)
{
	struct sentry *s = arg;
	struct roce_probe probe;
	enum roce_kind kind = roce_probe_parse(data, len, s->orders.plane, s->orders.token, &probe);

	if (kind == ROCE_REQUEST) {
		probe.kind = ROCE_ANSWER;
		send_probe(s, from, &probe);
		return;
	}
	pthread_mutex_lock(&s->lock);
	if (kind != ROCE_ANSWER || !take_answer(s, &probe))
		s->news.strays++;
	pthread_mutex_unlock(&s->lock);
}

/* Counts a probe that is due as sent. One that cannot leave is as bad as one that is lost. */
static bool next_probe(struct sentry *s, uint64_t now, struct roce_address *to,
		       struct roce_probe *probe)
{
	for (unsigned int i = 0; i < SURVEY_PEERS; i++) {
		struct sentry_trail *trail = &s->news.trails[i];
		struct slot *slot = &s->slots[i];
		unsigned int interval;

		if (!slot->target.address.qpn || now < slot->due_ms)
			continue;
		interval = trail->unanswered && trail->unanswered < HURRIED_PROBES ? HURRIED_MS :
										     PROBE_MS;
		/* On a common beat, so that one wake-up serves all targets. */
		slot->due_ms = now - now % interval + interval;
		if (!trail->unanswered++)
			trail->asked_ms = now;
		s->news.sent++;
		*to = slot->target.address;
		*probe = (struct roce_probe){
			.version = ROCE_VERSION,
			.kind = ROCE_REQUEST,
			.plane = s->orders.plane,
			.slot = i,
			.token = htobe32(slot->target.token),
			.nonce = htobe32(slot->nonce),
		};
		return true;
	}
	return false;
}

/* Sends one probe, so that answers are read between two that block. Sets how long to rest. */
static int send_due(struct sentry *s, int *rest_ms)
{
	uint64_t now = monotonic_ms(), wake = now - now % PROBE_MS + PROBE_MS;
	struct roce_address to;
	struct roce_probe probe;
	bool due;

	pthread_mutex_lock(&s->lock);
	due = next_probe(s, now, &to, &probe);
	for (const struct slot *slot = s->slots; slot < s->slots + SURVEY_PEERS; slot++)
		if (slot->target.address.qpn)
			wake = MIN(wake, MAX(slot->due_ms, now));
	pthread_mutex_unlock(&s->lock);
	*rest_ms = wake - now;
	return due && send_probe(s, &to, &probe) == -EIO ? -EIO : 0;
}

static int follow_events(struct sentry *s)
{
	int events = verbs_take_events(s->verbs);
	uint32_t mtu;

	if (events <= 0)
		return events;
	mtu = verbs_mtu(s->verbs);
	pthread_mutex_lock(&s->lock);
	s->news.events += events;
	s->news.mtu = mtu;
	pthread_mutex_unlock(&s->lock);
	return 0;
}

static void *keep_watch(void *arg)
{
	struct sentry *s = arg;
	struct pollfd fds[] = {
		{ .fd = s->stop_fd, .events = POLLIN },
		{ .fd = verbs_event_fd(s->verbs), .events = POLLIN },
		{ .fd = verbs_receive_fd(s->verbs), .events = POLLIN },
		{ .fd = verbs_removal_fd(s->verbs), .events = POLLIN },
	};
	int rest_ms = 0, err = 0, more = 0;

	while (!err && more >= 0) {
		if (poll(fds, ARRAY_SIZE(fds), more ? 0 : rest_ms) < 0 && errno != EINTR)
			break;
		if (fds[0].revents)
			return NULL;
		if ((fds[1].revents | fds[2].revents) & ~POLLIN)
			break;
		if (fds[3].revents && verbs_is_removed(s->verbs))
			break;
		if (fds[1].revents)
			err = follow_events(s);
		if (more || fds[2].revents)
			more = verbs_receive(s->verbs, on_datagram, s);
		err = err ?: send_due(s, &rest_ms);
	}
	/* Whoever removes the device or its drivers may be waiting for this. */
	verbs_close(s->verbs);
	s->verbs = NULL;
	pthread_mutex_lock(&s->lock);
	s->news.broken = true;
	pthread_mutex_unlock(&s->lock);
	return NULL;
}

static int launch(struct sentry *s, const struct rdma_link *link)
{
	int err = s->stop_fd < 0 ? -errno : verbs_open(link, &s->verbs);
	pthread_attr_t attr;

	err = err ?: verbs_listen(s->verbs, &s->orders.gid);
	if (err < 0)
		return err;
	s->news.qpn = err;
	s->news.mtu = verbs_mtu(s->verbs);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	err = -pthread_create(&s->thread, &attr, keep_watch, s);
	pthread_attr_destroy(&attr);
	return err;
}

static void sentry_free(struct sentry *s)
{
	verbs_close(s->verbs);
	if (s->stop_fd >= 0)
		close(s->stop_fd);
	pthread_mutex_destroy(&s->lock);
	free(s);
}

int sentry_start(const struct rdma_link *link, const struct sentry_orders *orders,
		 struct sentry **sentry)
{
	struct sentry *s = calloc(1, sizeof(*s));
	int err;

	if (!s)
		return -ENOMEM;
	s->orders = *orders;
	pthread_mutex_init(&s->lock, NULL);
	s->stop_fd = eventfd(0, EFD_CLOEXEC);
	err = launch(s, link);
	if (err)
		sentry_free(s);
	else
		*sentry = s;
	return err;
}

void sentry_stop(struct sentry *s)
{
	if (!s)
		return;
	eventfd_write(s->stop_fd, 1);
	pthread_join(s->thread, NULL);
	sentry_free(s);
}

void sentry_exchange(struct sentry *s, const struct sentry_target targets[SURVEY_PEERS],
		     struct sentry_news *news)
{
	pthread_mutex_lock(&s->lock);
	for (unsigned int i = 0; i < SURVEY_PEERS; i++) {
		struct slot *slot = &s->slots[i];

		if (!memcmp(&slot->target, &targets[i], sizeof(targets[i])))
			continue;
		*slot = (struct slot){
			.target = targets[i],
			.nonce = targets[i].address.qpn ? random() | 1 : 0,
			.old_nonce = slot->nonce ?: slot->old_nonce,
		};
		s->news.trails[i] = (struct sentry_trail){};
	}
	*news = s->news;
	s->news.events = 0;
	s->news.sent = 0;
	s->news.answered = 0;
	s->news.strays = 0;
	pthread_mutex_unlock(&s->lock);
}
