// SPDX-License-Identifier: GPL-2.0
/* A survey's dealings with the kernel. */
#include <errno.h>

#include "lib/health/survey.h"
#include "lib/util/util.h"

static void take_echo(const struct mpnic_echo *echo, void *survey)
{
	survey_echo(survey, echo, monotonic_ms());
}

void survey_listen(const struct visitor *v, struct survey *s, unsigned int wait_ms)
{
	if (mpnic_echoes_read(v->echoes, wait_ms, take_echo, s))
		survey_void(s);
}

int survey_visit(const struct visitor *v, struct survey *s, struct watch *w, bool probe,
		 struct mpnic_peer *peer)
{
	/* Taken first: if we are held up, a ping must not seem overdue while its echo waits. */
	uint64_t now = monotonic_ms();
	struct mpnic_ping ping;
	enum probe_kind kind;
	int err = mpnic_peer_get(v->client, v->dev_id, &w->node, peer);

	if (err == -ENOENT)
		w->used = false;
	if (err)
		return err;
	survey_listen(v, s, 0);
	survey_observe(s, w, peer, now);
	kind = probe ? survey_plan(s, w, now, &ping) : PROBE_NONE;
	if (kind == PROBE_HELLO)
		err = mpnic_probe_hello(v->client, v->dev_id, &w->node);
	else if (kind)
		err = mpnic_ping(v->client, v->echoes, v->dev_id, &w->node, &ping);
	if (!err && probe)
		survey_sent(s, w, kind, &ping, monotonic_ms());
	return err;
}
