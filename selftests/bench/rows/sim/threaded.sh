# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The threaded run. It needs two cores that nothing else is using.

two_channels()
{
	figures "$B/sim/threads" "$DURATION"
	record 'frames/s, one channel' "${FIGURE[one]}"
	record 'frames/s, two channels' "${FIGURE[two]}"
	record 'two, times one' "${FIGURE[ratio]}" '>=' 1.8
	record 'two pairs of hosts, times one' "${FIGURE[apart_ratio]}"
	record 'frames out of order' "${FIGURE[disorder]}" = 0
}

row threads-two-channels threaded '' two_channels
