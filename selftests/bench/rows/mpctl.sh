# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# mpctl: how long it takes with 4,096 peers, and whether it names each fault at once.

# slowest_run METRIC LIMIT-MS ARGUMENT...: of five, after one that fills the caches.
slowest_run()
{
	local start took slowest=0 i

	for i in {0..5}; do
		start=${EPOCHREALTIME/./}
		on 1 mpctl "${@:3}" >"$TMP/said"
		took=$((${EPOCHREALTIME/./} - start))
		[[ $(<"$TMP/said") == *mp0* ]] || die "mpctl ${*:3} failed"
		((!i || took < slowest)) || slowest=$took
	done
	record_ratio "$1" "$slowest" 1000 '<' "$2"
}

mpctl_speed()
{
	fabric_up variant="$VARIANT" over=none
	{ load_module && mpnic_up 1 && json_from on 1 mpctl -j status; } || die "cannot set up host 1"
	spawn 2 forge --count 4096 "${JSON[devices.0.planes.0.addresses.0]}" "${PORTS[@]}" >"$TMP/forge"
	wait_for 60 grep -q ready "$TMP/forge" || die "the peers did not appear"

	slowest_run 'status ms' 100 status
	slowest_run 'status -j ms' 100 status -j
	slowest_run 'check ms' 1000 check
	fault carrier
	on 1 mpctl check >/dev/null
	slowest_run 'status ms, plane down' 100 status
	json_from on 1 mpctl -j status || die "mpctl status failed"
	record peers "${JSON[devices.0.peers]}" = 4096
}

# Each of the lab's faults at its own size, on idle hosts without the daemon.
mpctl_why()
{
	local -A symptoms=([none]=none [carrier]=carrier [farport]=carrier [blackhole]=no-answer
		[oneway]=no-answer [mtu]=mtu [late]=late [slow]=slow)
	local kind p wanted right=0 wrong=0

	fabric_up variant="$VARIANT" hosts=3
	for kind in none carrier farport blackhole oneway mtu late slow; do
		[[ $kind == none ]] || fault "$kind"
		json_from on 1 mpctl -j why || die "mpctl why failed"
		for p in "${PLANES[@]}"; do
			wanted=none
			((p != 1)) || wanted=${symptoms[$kind]}
			if [[ ${JSON[devices.0.planes.$p.verdict.symptom]} != "$wanted" ]]; then
				echo "    $kind: ${JSON[devices.0.planes.$p.summary]}"
				((++wrong))
			elif [[ $wanted != none ]]; then
				((++right))
			fi
		done
		[[ $kind == none ]] || heal "$kind"
		wait_for 10 on 1 mpctl check >/dev/null
	done
	record 'faults named' "$right" = 7
	record 'wrong verdicts' "$wrong" = 0
}

# bw_error OUT IN: adds host 1's measurement of plane 1, against these Mbit/s, to WORST.
bw_error()
{
	local way error

	json_from on 1 mpctl -j bw h2 --plane 1 || die "mpctl bw failed"
	for way in tx rx; do
		error=$((${JSON[planes.0.$way.bits_per_second]} / $1 - 1000000))
		echo "    $way at $1 Mbit/s: $error ppm off, ${JSON[planes.0.$way.loss_ppm]} ppm lost"
		((${error#-} < WORST)) || WORST=${error#-}
		shift
	done
}

# mpctl_bw MTU: a shaper on the hosts' ports, one on the switch's, and a policer.
mpctl_bw()
{
	local rate delay h

	fabric_up variant="$VARIANT" mtu="$1" planes=2
	for delay in 0 5000; do
		WORST=0
		fault late delay="$delay"
		for rate in 5 40 200; do
			fault slow from=1,2 rate="$rate"
			bw_error "$rate" "$rate"
		done
		record_ratio "worst error %, $((delay / 500)) ms round trip" "$WORST" 10000 '<' 3
	done

	WORST=0
	for h in 1 2; do
		queue tc sw "qdisc replace dev h${h}p1 root handle 1: netem rate $((h * 50))mbit"
	done
	queue_run && bw_error 100 50
	record_ratio 'worst error %, at the switch' "$WORST" 10000 '<' 3

	WORST=0
	for rate in 10 100; do
		for h in 1 2; do
			queue tc sw "qdisc replace dev h${h}p1 root handle 1: netem rate 1gbit"
			drop_filter on "$h" 1 ingress 1 \
				"matchall action police rate ${rate}mbit burst 64kb mtu 64kb drop"
		done
		queue_run && bw_error "$rate" "$rate"
		for h in 1 2; do
			drop_filter off "$h" 1 ingress 1
		done
	done
	record_ratio 'worst error %, policer' "$WORST" 10000 '<' 5
}

row mpctl-bw-1500 'switched pushback' '' mpctl_bw 1500
row mpctl-bw-9000 'switched pushback' '' mpctl_bw 9000
row mpctl-why switched '' mpctl_why
row mpctl-4096-peers bare '' mpctl_speed
