// SPDX-License-Identifier: GPL-2.0
/* Quantities and names as people read them. */
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "lib/netlink/names.h"
#include "lib/util/clock.h"
#include "mpctl/cli/output.h"

static __printf(1, 2) struct word word(const char *fmt, ...)
{
	struct word w;
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(w.s, sizeof(w.s), fmt, ap);
	va_end(ap);
	return w;
}

struct word format_ns(uint64_t ns)
{
	if (!ns)
		return word("-");
	if (ns < 999500)
		return word("%.*fus", ns < 9950, (double)ns / 1e3);
	return word("%.*fms", ns < 99950000, (double)ns / 1e6);
}

struct word format_span(uint64_t ms)
{
	unsigned long s = ms / 1000;

	if (s < 1)
		return word("%lums", (unsigned long)ms);
	if (s < 60)
		return word("%lus", s);
	if (s < 3600)
		return word("%lum %lus", s / 60, s % 60);
	if (s < 86400)
		return word("%luh %lum", s / 3600, s / 60 % 60);
	return word("%lud %luh", s / 86400, s / 3600 % 24);
}

struct word format_speed(uint64_t mbit)
{
	if (!mbit)
		return word("-");
	return mbit < 1000 ? word("%juM", (uintmax_t)mbit) : word("%gG", (double)mbit / 1e3);
}

struct word format_rate(double bits)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	size_t i = 0;

	for (; bits >= 999.5 && i < ARRAY_SIZE(prefixes) - 1; i++)
		bits /= 1000;
	return word("%.*f %sbit/s", i && bits < 9.95, bits, prefixes[i]);
}

struct word format_bytes(uint64_t bytes)
{
	if (bytes < 10 << 10)
		return word("%ju", (uintmax_t)bytes);
	if (bytes < 10 << 20)
		return word("%juK", (uintmax_t)bytes >> 10);
	if (bytes < 10ULL << 30)
		return word("%juM", (uintmax_t)bytes >> 20);
	if (bytes < 10ULL << 40)
		return word("%juG", (uintmax_t)bytes >> 30);
	return word("%juT", (uintmax_t)bytes >> 40);
}

struct word format_ppm(uint32_t ppm)
{
	if (ppm && ppm < 100)
		return word("<0.01%%");
	return word("%.*f%%", ppm && ppm < 100000 ? 1 + (ppm < 10000) : 0, ppm / 1e4);
}

struct word format_time(uint64_t seconds)
{
	time_t t = (time_t)seconds;
	struct word w = { "?" };
	struct tm tm;

	if (localtime_r(&t, &tm))
		strftime(w.s, sizeof(w.s), "%F %T", &tm);
	return w;
}

struct word format_since(uint64_t since_ms)
{
	uint64_t now = realtime_ms();
	struct word w = format_time(since_ms / 1000);

	str_append(w.s, sizeof(w.s), " (%s ago)",
		   format_span(now > since_ms ? now - since_ms : 0).s);
	return w;
}

struct word format_planes(uint32_t mask)
{
	struct word w = {};

	for_each_plane(i, mask) {
		unsigned int last = i;

		while (last < MPNIC_MAX_PLANES - 1 && (mask & BIT(last + 1)))
			last++;
		str_append(w.s, sizeof(w.s), "%s%u", w.s[0] ? ", " : "", i);
		if (last > i + 1) {
			str_append(w.s, sizeof(w.s), "-%u", last);
			i = last;
		}
	}
	return w;
}

struct word format_peer(const char *name, const struct mpnic_node *node)
{
	char text[MPNIC_NODE_STRLEN];

	return word("%s", name[0] ? name : mpnic_node_format(node, text));
}

const char *plural(uint64_t n)
{
	return n == 1 ? "" : "s";
}

const char *reason_text(enum mpnic_reason reason)
{
	static const char *const texts[] = {
		[MPNIC_REASON_NONE] = "",
		[MPNIC_REASON_CARRIER] = "no carrier",
		[MPNIC_REASON_PEER_CARRIER] = "no carrier at the peer",
		[MPNIC_REASON_NO_ADDRESS] = "no usable address",
		[MPNIC_REASON_NO_ROUTE] = "no route",
		[MPNIC_REASON_NO_PLANE] = "one end lacks the plane",
		[MPNIC_REASON_NO_ANSWER] = "no answer",
		[MPNIC_REASON_LOSS] = "heavy loss",
		[MPNIC_REASON_MTU] = "MTU too small",
		[MPNIC_REASON_DRAIN] = "drained",
		[MPNIC_REASON_PEER_DRAIN] = "drained by the peer",
		[MPNIC_REASON_HELD] = "held out by mpnicd",
		[MPNIC_REASON_PEER_HELD] = "held out by the peer's mpnicd",
		[MPNIC_REASON_ELSEWHERE] = "the port leads to other hosts",
	};

	return reason < ARRAY_SIZE(texts) ? texts[reason] : "a reason that needs a newer mpctl";
}

const char *direction_text(enum mpnic_direction direction)
{
	if (direction == MPNIC_DIRECTION_TX)
		return "fails outbound";
	if (direction == MPNIC_DIRECTION_RX)
		return "fails inbound";
	return direction == MPNIC_DIRECTION_BOTH ? "fails both ways" : "fails";
}
