# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2153,SC2154
# The RDMA engine on simulated verbs: 8 x 400 Gbit/s, 32 connections, a round trip of 10 us.

# stripe_build PROGRAM
stripe_build()
{
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$SELFTESTS/stripe" B="$B" "$1" >&2 ||
		die "the build failed"
}

stripe_measure()
{
	stripe_build measure
	figures "$B/stripe/measure" "$RUN" "$@"
}

# stripe_rate KIB [SLOWDOWN]
stripe_rate()
{
	stripe_measure rate "$@"
	record '% of what works' "${FIGURE[percent]}" '>=' 97
	record 'queue pairs fenced' "${FIGURE[fences]}" = 0
}

stripe_death()
{
	stripe_measure death 32
	record 'longest gap, ms' "${FIGURE[gap_ms]}" '<=' 5
	record '% of what is left' "${FIGURE[percent]}"
	record 'queue pairs fenced' "${FIGURE[fences]}" = 32
	stripe_measure death 1
	record 'gap if the NIC changes one at a time, ms' "${FIGURE[gap_ms]}"
}

stripe_pause()
{
	stripe_measure pause
	record 'queue pairs fenced' "${FIGURE[fences]}" = 0
	record 'longest gap, ms' "${FIGURE[gap_ms]}"
	record '% of the links afterwards' "${FIGURE[percent]}"
}

# The instructions of functions in daemon/stripe, and of their calls to libc. Verbs, locks and
# the clock are the model's, so the last two are counted as calls.
engine_instructions()
{
	awk '
	/^fl=/ { ours = /daemon\/stripe\// }
	/^cob=/ { libc = /\/libc\.so/ }
	/^calls=/ { getline; if (ours && libc) sum += $2; libc = 0; next }
	/^[0-9]/ && ours { sum += $2 }
	END { print sum + 0 }' "$1"
}

stripe_cost()
{
	local side count

	stripe_build cost
	for side in sender receiver; do
		figures valgrind --quiet --tool=callgrind --collect-atstart=no --compress-strings=no \
			--compress-pos=no --callgrind-out-file="$TMP/callgrind" "$B/stripe/cost" "$side"
		count=$(engine_instructions "$TMP/callgrind")
		((count)) || die "callgrind counted nothing"
		record "instructions, $side" $((count / FIGURE[messages])) '<=' 1500
		record "locks, $side" "${FIGURE[locks]}"
		record "clock readings, $side" "${FIGURE[clocks]}"
		record "allocations in all, $side" "${FIGURE[allocations]}" = 0
		record "system calls in all, $side" "${FIGURE[system_calls]}" = 0
	done
}

stripe_small()
{
	stripe_measure small
	record 'crossings after the credit' "${FIGURE[crossings]}" = 1
	record 'us until it is received' "${FIGURE[us]}"
	record 'us until the send completes' "${FIGURE[sender_us]}"
}

stripe_peers()
{
	local -A kib ms
	local count

	for count in 64 256 1024; do
		stripe_measure peers "$count"
		kib[$count]=$(calculate "${FIGURE[heap_kib]} + ${FIGURE[queues_kib]}")
		ms[$count]=${FIGURE[setup_ms]}
		record "KiB per connection, $count peers" "${kib[$count]}"
		record "set-up ms per connection, $count peers" "${ms[$count]}"
	done
	record "of that, KiB of the NICs' queues" "${FIGURE[queues_kib]}"
	record threads "${FIGURE[threads]}"
	record 'KiB each, 1024 over 64' "$(calculate "${kib[1024]} / ${kib[64]}")" '<=' 1.1
	record 'ms each, 1024 over 64' "$(calculate "${ms[1024]} / ${ms[64]}")" '<=' 1.1
}

row sim-stripe-128k simulated '' stripe_rate 128
row sim-stripe-512k simulated '' stripe_rate 512
row sim-stripe-half-128k simulated '' stripe_rate 128 2
row sim-stripe-half-512k simulated '' stripe_rate 512 2
row sim-stripe-death simulated '' stripe_death
row sim-stripe-pause simulated '' stripe_pause
row_once sim-stripe-cost simulated '' stripe_cost
row sim-stripe-small simulated '' stripe_small
row_once sim-stripe-peers simulated '' stripe_peers
