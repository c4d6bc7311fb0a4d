// SPDX-License-Identifier: GPL-2.0
/* Congestion control by delay, after Swift (Kumar et al., SIGCOMM 2020): pure
 * functions of samples and time.
 *
 * The window grows while the path's queue is under a target, and is cut in
 * proportion to the excess, once a round trip. The delay is the fabric's alone:
 * the receiver's own backlog is met by credit. ECN cuts as in DCTCP (RFC 8257).
 */
#include "transport/congestion.h"

/* RFC 9002 and RFC 6928 allow ten segments of 1,500 bytes, and jumbo ones as few as two. */
#define INITIAL_SEGMENTS	4
#define INITIAL_BYTES		SZ_32K
/* 400 Gbit/s for 160 us. */
#define MAX_WINDOW		SZ_8M
#define MIN_WINDOW_SHIFT	4
/* Swift's beta, in percent, and its max_mdf of one half. */
#define DELAY_BETA		80
#define MAX_CUT			512
/* Less would take many rounds to show whether cuts help. In 1,024ths, as above. */
#define MIN_CUT			64
/* What CUBIC takes off on a loss (RFC 9438), since that is whom we may meet. */
#define LOSS_CUT		307
#define ALPHA_SHIFT		4
/* The least target is the time of this many bytes at the ports' speed, but no less than
 * Swift's own, and no more than a busy CPU needs (row tcp-unshaped).
 */
#define FLOOR_BYTES		SZ_1M
#define MIN_FLOOR_NS		25000
#define MAX_FLOOR_NS		400000
/* With the flow scaling, a whole segment's target stays under 20 ms; 1.2 at 400 Gbit/s. */
#define MAX_FLOORS		24
/* The links between two hosts of a three-tier fabric. */
#define MAX_HOPS		6
#define MAX_TARGET_NS		(NSEC_PER_SEC / 8)
/* Of the queue at a loss: the flow scaling multiplies it again. It rises by 1/16 a round. */
#define CEILING_SHARE		4
#define CEILING_SHIFT		4
/* So many calm rounds make the growth exponential, as TIMELY's hyperactive increase does. */
#define SLOW_START		32
/* A token bucket or an interrupt can shorten a gap by about this factor. */
#define LINK_OUTLIER		3
/* Evidence that a delay is not ours (rows late-1000us, incast and beside-plain-tcp). */
#define STEADY_SAMPLES		12
#define CUTS_TO_BLAME_OTHERS	4
/* Of a link: what to take from a rival, and what shows that there is none. */
#define FAIR_PERCENT		50
#define FULL_PERCENT		85
/* A longer queue would set off TCP's own timer (TCP_RTO_MIN), whoever causes it. */
#define MAX_COMPETING_NS	(200 * NSEC_PER_MSEC)
/* Retrying the old base costs a few rounds, so 64 of them apart it costs 2%. */
#define RETRY_ROUNDS		64
#define MIN_RETRY_NS		(2LL * NSEC_PER_SEC)
/* A share that was won from a rival is slow to win again. This is BBR's ProbeRTT period. */
#define RIVAL_RETRY_NS		(10LL * NSEC_PER_SEC)
/* An idle window is halved this often (RFC 2861). */
#define IDLE_DECAY_NS		(100 * NSEC_PER_MSEC)

u32 mpnic_congestion_floor(u32 mbit)
{
	if (!mbit)
		return MAX_FLOOR_NS;
	return clamp_t(u64, div_u64(FLOOR_BYTES * 8000ULL, mbit), MIN_FLOOR_NS, MAX_FLOOR_NS);
}

/* Channels together start as one would, as far as whole segments allow. */
static u32 initial_window(const struct mpnic_conditions *env)
{
	u32 all = max_t(u32, INITIAL_SEGMENTS * env->segment, INITIAL_BYTES);

	return max(all / env->channels, env->segment);
}

void mpnic_congestion_reset(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
			    u32 base_ns)
{
	*cc = (struct mpnic_congestion) {
		.window = initial_window(env),
		.in_flight = cc->in_flight,
		.base_ns = base_ns ?: U32_MAX,
		.target_ns = env->floor_ns,
		.calm = SLOW_START,
	};
}

void mpnic_congestion_idled(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
			    s64 idle_ns)
{
	u32 halvings = min_t(u64, div_u64(idle_ns, IDLE_DECAY_NS), 16);

	cc->window = max(cc->window >> halvings, min(cc->window, initial_window(env)));
	cc->calm = SLOW_START;
}

/* Two segments keep a link busy between acks. A slow path gets by on fewer, as all of a
 * lane waits for its queue, and a long or noisy one needs more. The segments are timed at
 * the sender's own rate, so the target grows with the number of competitors, and most for
 * whoever has least. Past a bound it grows only by Swift's flow scaling, and windows fall
 * below a segment.
 */
static void set_target(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
		       const struct mpnic_delay *delay)
{
	u64 own = mpnic_time_to_send(cc->ns_per_kib, env->segment * 5 / 4);
	u64 shared = mpnic_time_to_send(env->ns_per_kib, 2 * env->segment);
	u32 length = cc->base_ns / (cc->own_base_ns ? 2 : 4), target;

	if (env->rate)
		shared = div64_u64((u64)2 * env->segment * NSEC_PER_MSEC,
				   (u64)env->rate * env->channels);
	shared = min_t(u64, shared, MAX_FLOORS * env->floor_ns);
	target = min_t(u64, max(own, shared), cc->ceiling_ns ?: MAX_TARGET_NS);
	target = max(target, max3(env->floor_ns, length, 4 * mpnic_delay_noise(delay)));
	/* The base is a small packet's, and each switch stores a large one whole. */
	if (cc->full_base_ns > cc->base_ns)
		target = max_t(u64, target, min_t(u64, cc->full_base_ns - cc->base_ns,
						  (u64)MAX_HOPS * cc->hop_ns));
	target = min_t(u32, target, MAX_TARGET_NS);
	cc->target_ns = target + target * 16 / int_sqrt(max(cc->window * 256 / env->segment, 16U));
}

static void cut(struct mpnic_congestion *cc, u32 share, u32 least, ktime_t now)
{
	cc->window = max_t(u32, cc->window - ((u64)cc->window * share >> 10), least);
	cc->cut_at = now;
	cc->calm = 0;
}

/* Returns true if the loss is the first of its round trip, and so has cut the window. */
bool mpnic_congestion_lost(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
			   ktime_t sent_at, ktime_t now)
{
	if (sent_at < cc->cut_at)
		return false;
	/* RFC 9002's least window, in which one arrival can still reveal another's loss. */
	cut(cc, LOSS_CUT, min(cc->window, 2 * env->segment), now);
	cc->loss_based = cc->own_base_ns;
	/* A crowd would overflow a shallow buffer even with that, so it aims lower. */
	if (cc->crowded && cc->steady_ns > cc->base_ns)
		cc->ceiling_ns = max((cc->steady_ns - cc->base_ns) / CEILING_SHARE, env->floor_ns);
	return true;
}

/* Any queue wavers by a packet's time. A delay that does not, on a link that is not
 * full, is the route's own. Less evidence will do if other paths carry far more.
 */
static bool is_longer_route(const struct mpnic_congestion *cc, const struct mpnic_conditions *env)
{
	return cc->steady >= (env->rate / 2 > cc->rate ? STEADY_SAMPLES / 6 : STEADY_SAMPLES) &&
	       cc->own_kind < FULL_PERCENT;
}

/* The receiver counts those that send to it. Any that go elsewhere would have given way by
 * now, even if they had only just begun.
 */
static bool has_rival(const struct mpnic_congestion *cc, const struct mpnic_conditions *env,
		      u32 queue)
{
	if (cc->window > 2 * env->segment || cc->own_kind >= FAIR_PERCENT)
		return false;
	if (queue > 2 * MAX_FLOORS * env->floor_ns)
		return cc->cuts >= CUTS_TO_BLAME_OTHERS / 2;
	return cc->cuts >= CUTS_TO_BLAME_OTHERS && queue / 2 > cc->first_queue_ns;
}

/* A delay that cuts did not shorten is not our queue: the route has grown longer, or a
 * neighbour keeps the queue full. It becomes the base, which leaves the window to loss.
 */
static void blame_others(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
			 u32 queue, u32 rtt_ns, ktime_t now)
{
	if (!cc->loss_based)
		cc->calm = SLOW_START;
	cc->own_base_ns = cc->own_base_ns ?: cc->base_ns;
	cc->base_ns += queue;
	cc->rival |= !is_longer_route(cc, env);
	cc->window = max3(cc->window, cc->first_window, initial_window(env));
	cc->steady = 0;
	cc->paced_until = 0;
	cc->cuts = 0;
	cc->retry_at = now + max_t(s64, cc->rival ? RIVAL_RETRY_NS : MIN_RETRY_NS,
				   (s64)RETRY_ROUNDS * rtt_ns);
}

/* Against a neighbour that heeds only loss, so do we, until we have half of the link. */
static bool competes(const struct mpnic_congestion *cc, u32 queue)
{
	return unlikely(cc->rival) && cc->ns_per_kib && queue < MAX_COMPETING_NS &&
	       cc->own_kind < FAIR_PERCENT;
}

static enum mpnic_verdict answer_queue(struct mpnic_congestion *cc,
				       const struct mpnic_conditions *env,
				       const struct mpnic_delay *delay, ktime_t now)
{
	u32 queue = cc->round.delay_ns - min(cc->round.delay_ns, cc->base_ns);
	u32 least = env->segment >> MIN_WINDOW_SHIFT;

	/* Until the target has met its bound it rises as the rate falls, only later. */
	if (queue < 2 * MAX_FLOORS * env->floor_ns && !cc->ceiling_ns)
		least = max(least, min(cc->window, 2 * env->segment / env->channels));
	if (queue <= cc->target_ns || competes(cc, queue)) {
		cc->cuts = 0;
		/* Among loss-based flows, growing faster than Reno would be unfair. */
		if (cc->loss_based || (queue > cc->target_ns / 2 && !cc->own_base_ns))
			cc->calm = 0;
		else if (cc->calm < SLOW_START)
			cc->calm++;
		return MPNIC_VERDICT_CLEAR;
	}
	if (queue < cc->first_queue_ns - cc->first_queue_ns / 8)
		cc->cuts = 0;
	if (is_longer_route(cc, env) || has_rival(cc, env, queue)) {
		blame_others(cc, env, queue, delay->rtt_ns, now);
		return MPNIC_VERDICT_FOREIGN;
	}
	/* Cutting room that was not in use would shorten nothing. */
	cc->window = min(cc->window, max(cc->round.peak, least));
	if (!cc->cuts) {
		cc->first_window = cc->window;
		cc->first_queue_ns = queue;
	}
	cc->cuts = min(cc->cuts + 1, CUTS_TO_BLAME_OTHERS);
	cut(cc, clamp_t(u64, div_u64((u64)(queue - cc->target_ns) * (DELAY_BETA * 1024 / 100),
				     cc->round.delay_ns), MIN_CUT, MAX_CUT), least, now);
	return MPNIC_VERDICT_QUEUED;
}

static void answer_marks(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
			 ktime_t now)
{
	const struct mpnic_round *round = &cc->round;
	u32 share = round->marked ? 1024 * round->marked / max(round->segs, round->marked) : 0;

	cc->alpha += ((s32)share - cc->alpha) >> ALPHA_SHIFT;
	if (share && cc->cut_at < now)
		cut(cc, max_t(u32, cc->alpha / 2, MIN_CUT), env->segment >> MIN_WINDOW_SHIFT, now);
}

static u32 rate_of(u64 bytes, s64 elapsed)
{
	return min_t(u64, div64_u64(bytes * NSEC_PER_MSEC, elapsed), INT_MAX);
}

static void learn_rate(struct mpnic_congestion *cc, const struct mpnic_conditions *env, u32 intake,
		       s64 elapsed)
{
	u32 all = rate_of((u64)(intake - cc->round.intake) * MPNIC_INTAKE_UNIT, elapsed);
	u32 rate = rate_of(cc->round.bytes, elapsed);

	cc->crowded = all / 2 > rate;
	cc->hop_ns = min_t(u64, mpnic_time_to_send(cc->ns_per_kib, env->segment),
			   div_u64((u64)env->segment * NSEC_PER_MSEC, all ?: 1));
	/* Until the link's rate is known, other senders are taken to fill it. */
	if (cc->ns_per_kib)
		cc->own_kind = min_t(u64, div_u64(mpnic_time_to_send(cc->ns_per_kib, all),
						  NSEC_PER_MSEC / 100), 100);
	else
		cc->own_kind = cc->crowded ? 100 : 0;
	if (cc->busy)
		cc->rate = cc->rate ? cc->rate + (s32)(rate - cc->rate) / 2 : rate;
	/* A link that we use and that hardly queues may be faster than we think. */
	if (cc->round.delay_ns < cc->base_ns + cc->target_ns / 4 &&
	    (cc->busy || mpnic_time_to_send(cc->ns_per_kib, rate) > NSEC_PER_MSEC / 2))
		cc->ns_per_kib -= cc->ns_per_kib / 16;
}

static enum mpnic_verdict end_round(struct mpnic_congestion *cc,
				    const struct mpnic_conditions *env,
				    const struct mpnic_delay *delay, u32 intake, ktime_t now)
{
	enum mpnic_verdict verdict = MPNIC_VERDICT_CLEAR;
	s64 elapsed = max_t(s64, now - cc->round.began_at, 1);

	/* Room for four times the need lets acks be lazy and cells whole. */
	cc->busy = elapsed < NSEC_PER_SEC &&
		   (u64)cc->round.bytes * (delay->rtt_ns + env->ack_delay_ns) >=
		   (u64)elapsed * (cc->window / 4);
	learn_rate(cc, env, intake, elapsed);
	if (cc->own_base_ns && (now > cc->retry_at || cc->base_ns <= cc->own_base_ns * 5 / 4 ||
				(cc->rival && cc->own_kind > FULL_PERCENT))) {
		cc->base_ns = min(cc->base_ns, cc->own_base_ns);
		cc->own_base_ns = 0;
		cc->rival = false;
	}
	cc->ceiling_ns += cc->ceiling_ns >> CEILING_SHIFT;
	if (cc->ceiling_ns > 2 * MAX_FLOORS * env->floor_ns)
		cc->ceiling_ns = 0;
	set_target(cc, env, delay);
	if (cc->busy || cc->round.peak >= cc->window / 2)
		verdict = answer_queue(cc, env, delay, now);
	else
		cc->cuts = 0;
	if (!cc->own_base_ns && !cc->cuts)
		cc->loss_based = false;
	answer_marks(cc, env, now);
	cc->round = (struct mpnic_round) { .began_at = now, .intake = intake };
	return verdict;
}

/* A cell that queued for as long as the gap before it shows how fast the link is. */
static void sample_link(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
			const struct mpnic_delay *delay, const struct mpnic_sample *sample,
			s64 queue)
{
	u32 known = cc->ns_per_kib, link;

	if (sample->gap_ns <= 0 || sample->gap_ns > 2 * queue || sample->bytes < env->segment / 2)
		return;
	link = clamp_t(u64, div_u64(sample->gap_ns * SZ_1K, sample->bytes), 1, 10 * NSEC_PER_MSEC);
	/* A longer gap had others' packets in it, unless the cells left closer together. */
	if (link > known &&
	    ((known && cc->rival) ||
	     sample->sent_gap_ns > sample->gap_ns / 16 * (link > known / 4 * 5 ? 8 : 15)))
		return;
	if (!known || link > LINK_OUTLIER * known)
		cc->ns_per_kib = known ? 2 * known : link;
	else
		cc->ns_per_kib += (s32)(max(link, known / LINK_OUTLIER) - known) / 8;
	if (cc->ns_per_kib >= 2 * known)
		set_target(cc, env, delay);
}

static void count_steady(struct mpnic_congestion *cc, const struct mpnic_conditions *env,
			 u32 delay_ns)
{
	s64 leeway = max_t(s64, mpnic_time_to_send(cc->ns_per_kib, env->segment) / 4,
			   (delay_ns - cc->base_ns) / 64);

	if (abs((s64)delay_ns - cc->steady_ns) <= leeway) {
		cc->steady = min(cc->steady + 1, STEADY_SAMPLES);
	} else {
		cc->steady_ns = delay_ns;
		cc->steady = 0;
	}
}

/* A segment a round trip among all channels, and faster the longer the calm lasts. */
static void grow(struct mpnic_congestion *cc, const struct mpnic_conditions *env, u32 bytes)
{
	u64 step = min_t(u64, (u64)(env->segment / env->channels) << (cc->calm / 2), cc->window);

	/* Doubling would keep a crowd's windows as unequal as they are. */
	if (cc->window < env->segment)
		step = min_t(u64, step, env->segment / 4);
	/* Below one segment, acks come less often than round trips. */
	step = div_u64(step * bytes, max(cc->window, env->segment));
	cc->window = min_t(u64, cc->window + step, MAX_WINDOW);
}

enum mpnic_verdict mpnic_congestion_acked(struct mpnic_congestion *cc,
					  const struct mpnic_conditions *env,
					  const struct mpnic_delay *delay,
					  const struct mpnic_sample *sample, ktime_t now)
{
	u32 delay_ns = clamp_t(s64, sample->delay_ns, 1, NSEC_PER_SEC), queue;
	struct mpnic_round *round = &cc->round;

	cc->in_flight -= sample->bytes;
	round->bytes += sample->bytes;
	round->segs += sample->segs;
	round->marked += sample->marked;
	if (!sample->sent_at)
		return MPNIC_VERDICT_NONE;

	cc->base_ns = min(cc->base_ns, delay_ns);
	if (sample->frame_len / 4 * 3 > cc->full_len) {
		cc->full_len = sample->frame_len;
		cc->full_base_ns = delay_ns;
	} else if (sample->frame_len >= cc->full_len / 4 * 3) {
		cc->full_base_ns = min(cc->full_base_ns, delay_ns);
	}
	queue = delay_ns - cc->base_ns;
	sample_link(cc, env, delay, sample, queue);
	count_steady(cc, env, delay_ns);
	if ((cc->busy || round->peak >= cc->window / 2) && !round->marked &&
	    sample->sent_at >= cc->cut_at && (queue < cc->target_ns || competes(cc, queue)))
		grow(cc, env, sample->bytes);

	/* A round judges cells that left after the last one's verdict. The least delay
	 * among them is the queue that stands, whatever the bursts and the jitter.
	 */
	if (sample->sent_at < round->began_at)
		return MPNIC_VERDICT_NONE;
	round->delay_ns = min_not_zero(round->delay_ns, delay_ns);
	if (sample->sent_at - round->began_at < delay->rtt_ns / 2 &&
	    round->delay_ns - cc->base_ns < 4 * cc->target_ns)
		return MPNIC_VERDICT_NONE;
	return end_round(cc, env, delay, sample->intake, now);
}
