#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The benchmark's plan, medians, verdicts, table and plots, on rows that measure nothing.
# shellcheck disable=SC2153
set -u
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/../bench/common.sh"
# shellcheck source=selftests/bench/plan.sh
. "$SELFTESTS/bench/plan.sh"

count=0 failed=0

# expect NAME WANTED COMMAND...: WANTED is a pattern for all that COMMAND prints.
expect()
{
	local got

	got=$("${@:3}" 2>&1)
	# shellcheck disable=SC2053
	if [[ $got == $2 ]]; then
		echo "ok $((++count)) $1"
	else
		printf '# got: %s\nnot ok %d %s\n' "$got" $((++count)) "$1"
		failed=1
	fi
}

measure()
(
	${ROW_COMMAND[$ROW]}
	echo
)

# bench NAME ROW [OPTION VALUE]...
bench()
(
	plan_option --save "$TMP/$1"
	local pattern=$2

	for ((i = 3; i < $#; i += 2)); do
		plan_option "${@:i:2}"
	done
	plan_rows "$pattern"
	plan_run "${KERNEL:-6.12}" icount "Linux ${KERNEL:-6.12}"
	echo "status $?"
)

# result NAME ROW METRIC [DEVICE]
result()
{
	jq -r --args '.results[] | select([.row, .metric, .device] == $ARGS.positional)
		| "\(.value) of \(.runs), \(.verdict)"' "$2" "$3" "${4:-mpnic}" <"$TMP/$1.json"
}

# The means, and the first and last runs, would all be judged the other way.
rates()
{
	local -A runs=([mpnic]='9 100 96 95 2000' [mptcp]='1000 97 100 101 1' [bond]='0 0 0 0 0')
	local values

	read -ra values <<<"- ${runs[$OVER]}"
	record rate "${values[RUN]}" '>=' 96
	record delay "${values[RUN]}" '<' 96
	record lost $((RUN == 2)) = 0
	record nothing '' '<' 1
	record_versus near rate mptcp '>=' 0.96
	record_versus far rate mptcp '>=' 0.97
	record_versus beaten rate bond '>=' 3
	record_point curve 10 "${values[RUN]}"
	record_point curve 9 "$RUN"
}

halved()
{
	record rate 48
	record_versus half rate a-rates/mpnic '<=' 0.5
}

flaky()
{
	((RUN != 2)) || die broken
	record rate 1 '>=' 1
}

row a-rates switched 'bond mptcp:switched port:routed' rates
row_once a-halved switched '' halved
row flaky switched '' flaky
row mistyped switched '' record rate 1 '=>' 1

expect "devices take turns, and progress counts them" \
	'1/16 a-rates switched bond, run 1:*4/16 a-rates switched bond, run 2:*status 0' \
	bench all 'a-*' --runs 5
expect "a target is judged on the median" '96 of 5, met' result all a-rates rate
expect "a strict target is missed by its own figure" '96 of 5, missed' result all a-rates delay
expect "targets do not bind peers" '100 of 5, null' result all a-rates rate mptcp
expect "an exact target binds every run" '0 of 5, missed' result all a-rates lost
expect "no figure meets no target" 'null of 5, missed' result all a-rates nothing
expect "a ratio is one of medians" '0.96 of 5, met' result all a-rates near
expect "and can miss" '0.96 of 5, missed' result all a-rates far
expect "a peer that carried nothing is beaten" 'null of 5, met' result all a-rates beaten
expect "a row that repeats itself runs once, against another row" '0.5 of 1, met' \
	result all a-halved half
expect "a curve is the median at each point, in order" '\[\[9,3],\[10,96]]' \
	jq -c '.curves[] | select(.device == "mpnic").points' "$TMP/all.json"
expect "the table has a column a device, the range and the totals" \
	'* bond mptcp mpnic runs *rate 0 100 96 5 9..2000 >= 96 met*4 met, 4 missed, 0 *, 0 failed*' \
	tr -s ' ' <"$TMP/all.txt"

bench ours a-rates --only mpnic --runs 4 >/dev/null
expect "an even count of runs gives the mean of the middle two" '95.5 of 4, missed' \
	result ours a-rates rate
expect "a ratio without its peer is not judged" 'null of 0, unjudged' result ours a-rates near
bench theirs a-rates --only mptcp >/dev/null
"$SELFTESTS/bench/report.sh" --save "$TMP/both" "$TMP"/{ours,theirs}.tsv >/dev/null
expect "until the pieces are merged" '0.955 of 3, missed' result both a-rates near
KERNEL=6.1 bench old a-halved >/dev/null
expect "pieces from different kernels are not" "*cannot merge 'Linux 6.1' with 'Linux 6.12'" \
	"$SELFTESTS/bench/report.sh" "$TMP"/{ours,old}.tsv
expect "nor is a file of something else" '*not a sample*' "$SELFTESTS/bench/report.sh" "$TMP/all.txt"

expect "one failed run fails the benchmark" '*1 failed to run?status 1' bench flaky flaky
expect "a mistyped target is an error" "*'=> 1' is not a target*status 1" bench bad mistyped
expect "so is an unknown device" "*no device 'bnod'*" bench bad a-rates --only mpnic,bnod
expect "and no runs" '*--runs takes a whole number*' bench bad a-rates --runs 0

curves()
{
	local percent

	case $ROW in
	planes-*) record_point rate "${ROW#*-}" $((${ROW#*-} * 100)) ;;
	failover) record_point rate 500 7 && record_point rate 1500 0 && record_point rate 2500 7 ;;
	*) for percent in 50 90 99.9; do record_point "$1" "$percent" "${percent%.*}00"; done ;;
	esac
}

# drawn NAME PLOT ROWS: the points that gnuplot is given.
drawn()
{
	jq -r -L "$SELFTESTS/bench" "include \"plot\"; script(\"$2\"; \"$3\"; \"switched\")" \
		"$TMP/$1.json" | sed '1,/^plot /d' | paste -sd ,
}

# words FILE: the text of an SVG.
words()
{
	sed -n 's/<[^>]*>//gp' "$1" | grep . | paste -sd '|'
}

PLOT=$SELFTESTS/bench/plot.sh
ROWS=()
row planes-16 switched bond curves
row planes-2 switched bond curves
row failover switched '' curves
row small-beside-bulk 'switched pushback' '' curves 'round-trip us'
KERNEL="it's \`echo x\` a_b" bench all '*' >/dev/null
expect "each curve is drawn, for each variant" \
	"$(printf "Drew $TMP/all-%s.svg\n" {planes,failover}-switched delay-{pushback,switched})" \
	"$PLOT" "$TMP/all.json"
for name in planes failover delay; do
	expect "the $name plot has the run's description, word for word" \
		"*|Linux it's \`echo x\` a_b*" words "$TMP/all-$name-switched.svg"
done
expect "a plot has its own background" '*<rect * fill="#ffffff"/>*' cat "$TMP/all-planes-switched.svg"
expect "the rows of planes make one line a device" '2 200,16 1600,e,2 200,16 1600,e' \
	drawn all planes 'planes-*'
expect "a failure is drawn in seconds" '0.5 7,1.5 0,2.5 7,e' drawn all failover failover
expect "a tail in nines and milliseconds" '0.30* 5,1 9,3* 9.9,e' drawn all delay small-beside-bulk
expect "round trips are called so" '*|Round trip, ms|*' words "$TMP/all-delay-switched.svg"
bench all planes-2 >/dev/null
expect "missing curves are skipped" 'Drew *planes*No failover plot: *No delay plot: *bulk' \
	"$PLOT" "$TMP/all.json"
expect "and leave no older plot" "$TMP/all-planes-switched.svg" echo "$TMP"/all-*.svg
expect "only a report is drawn" '*all.tsv is not what report.sh saves' "$PLOT" "$TMP/all.tsv"

FLOW=1
cat >"$TMP/server.1" <<'END'
[  5] local 198.18.100.4 port 5201 connected to 198.18.100.2 port 40000
[  5]   0.00-0.10   sec  8.00 MBytes  600 Kbits/sec
[  5]   0.10-0.31   sec  9.00 MBytes  700 Kbits/sec
[  5]   0.31-0.40   sec  0.00 Bytes  0.00 Kbits/sec
[  5]   0.40-0.41   sec   128 KBytes  9000 Kbits/sec
- - - - - - - - - - - - - - - - - - - - - - - - -
[  5]   0.00-0.41   sec  17.1 MBytes  520 Kbits/sec                  receiver
END
flow_intervals
steady_rate 1
expect "a late report fills the intervals that it spans" '600 700 700 0: 466' \
	echo "${INTERVALS[*]}: $KBITS"

echo "1..$count"
exit "$failed"
