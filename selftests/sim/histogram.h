/* SPDX-License-Identifier: GPL-2.0 */
/* Counts of durations, in buckets 1.6% wide at most. */
#ifndef SIM_HISTOGRAM_H
#define SIM_HISTOGRAM_H

#define HISTOGRAM_BITS	6

struct histogram {
	u64 total;
	s64 most;
	u32 counts[40 << HISTOGRAM_BITS];
};

static inline void histogram_add(struct histogram *h, s64 ns)
{
	unsigned int shift = max(ilog2(ns | 1) - HISTOGRAM_BITS, 0);

	h->counts[(shift << HISTOGRAM_BITS) + (ns >> shift)]++;
	h->most = max(h->most, ns);
	h->total++;
}

/* Rounds up, to the end of a bucket. */
static inline s64 histogram_percentile(const struct histogram *h, unsigned int percent)
{
	u64 left = DIV_ROUND_UP(h->total * percent, 100);
	s64 bucket = 0;
	int shift;

	while (left > h->counts[bucket])
		left -= h->counts[bucket++];
	shift = max((bucket >> HISTOGRAM_BITS) - 1, 0);
	return min(((bucket - (shift << HISTOGRAM_BITS) + 1) << shift) - 1, h->most);
}

#endif
