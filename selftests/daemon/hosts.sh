#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Faults of a whole host, which no comparison of its planes shows; and pings that
# are counted while others probe too. Every host runs mpnicd.
#
#   h1 ===+
#   h2 ===+=== 4 switched planes
#   h3 ===+
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

# tells HOST CODE REGEX ARGUMENT...
tells()
{
	soon as_host "$1" says "$@"
}

has_metric()
{
	[[ $(<"$TMP/h$1/run/mpnic.prom") == *"mpnic_$2"* ]]
}

# fleet_says CODE REGEX
fleet_says()
{
	local h

	for h in "${HOSTS[@]}"; do
		as_host "$h" on "$h" mpctl status -j
	done >"$TMP/all"
	says 1 "$1" "$2" fleet "$TMP/all"
}

# ping_counts_loss HOST PEER KEY [WRAPPER...]: of 200 pings a tenth is missing from KEY.
# The bounds are four standard deviations off.
ping_counts_loss()
{
	local sent reached

	json_read "$(on "$1" "${@:4}" "$TMP/mpctl" -j ping "$2" --count 200 --interval 0)"
	sent=${JSON[planes.1.sent]} reached=${JSON[planes.1.$3]}
	equal "$sent" 200 && holds "$sent - $reached >= 4 && $sent - $reached <= 45" &&
		equal "${JSON[planes.2.returned]}" 200
}

# Emulation delays packets at random, so only gross slowness is tried here.
fabric_up hosts=3 variant=bare ping=0
for h in "${HOSTS[@]}"; do
	configure "$h" mp0.conf '[Policy]' LateUSec=40000
done
daemon_start "${HOSTS[@]}"
check "all hosts are healthy" eventually all_healthy "${HOSTS[@]}"
check "so says fleet" soon fleet_says 0 'No host, plane or cable is bad'

cp "$(command -v mpctl)" "$TMP" && chmod 755 "$TMP" "$TMP/mpctl"
on 1 mpctl drain mp0 1 >/dev/null
fault lossy loss=10
spawn 1 mpctl ping h2 --count 100000 --interval 0 >/dev/null
check "ping counts a drained cable's loss, whoever else probes" ping_counts_loss 1 h2 reached
check "so it does for an ordinary user at the far end, as loss on the way back" \
	ping_counts_loss 2 h1 returned setpriv --reuid=65534 --regid=65534 --clear-groups
reap "$PID"
check "and fails for it" tells 1 1 ' 1 +p1 .* loss' ping h2 --count 100
heal lossy
fault carrier
check "nor does a drained cable pass that is dark" tells 1 1 ' 1 +p1 .* no carrier' ping h2 --count 3
heal carrier
on 1 mpctl undrain mp0 1 >/dev/null

fault blackhole plane=all
check "a host that is cut off is critical in the metrics" \
	eventually has_metric 2 'device_health{device="mp0",health="critical"} 1'
check "with no plane up" not has_metric 2 'plane_state{device="mp0",plane="0",state="up"} 1'
check "and in status" tells 2 0 '0 of 4 planes up.*Health: critical; mp0 is cut off' status
check "and check" tells 2 2 '^CRITICAL: mp0 is cut off' check
check "its peers name it" tells 1 0 'Health: healthy.*no plane reaches h2' status
check "and count it" eventually has_metric 3 'device_silent_peers{device="mp0"} 1'
check "so does fleet" soon fleet_says 1 'bad host: h2'
heal blackhole plane=all
check "all see it return" eventually all_healthy "${HOSTS[@]}"

(umask 077 && echo "${LAB_KEY//0/f}" >"$TMP/other.key")
on 2 mpctl set mp0 --key-file "$TMP/other.key" >/dev/null
check "a host with another key is critical, for that cause" \
	eventually has_metric 2 'device_health_info{device="mp0",cause="key"} 1'
on 2 mpctl set mp0 --key-file "$TMP/h2/etc/fabric.key" >/dev/null

ip -n h3 link set mp0 mtu 1400
check "a host with another MTU is degraded" tells 3 1 'has an MTU of 1400, and its peers 8898' check
ip -n h3 link set mp0 mtu 8898
check "all see these mended" eventually all_healthy "${HOSTS[@]}"

fault lossy plane=all loss=10
check "a host whose ports all lose is named" \
	tells 2 1 "all of this host's ports have the same fault \\(loss\\)" check
check "by its peers too" eventually verdict_is 1 0 peer-port loss
heal lossy plane=all

fault slow plane=all from=3 rate=3
check "and so is one whose ports are all slow" \
	tells 3 1 "all of this host's ports have the same fault \\(slow\\)" check
check "its peers stay healthy" tells 1 0 ^HEALTHY check
tap_done
