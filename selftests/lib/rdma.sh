# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2004,SC2034,SC2153
# Soft-RoCE in the lab. It works in the first namespace only, so the devices of
# hosts 1 and 2 move there. Source it after lab.sh.
#
#   rdma_lend HOST          $DEV becomes mpnicH in the first namespace
#   rdma_up                 both do, with the RDMA devices rxe_mpnic1 and rxe_mpnic2
#   rdma_apart              for programs that choose their device by the route to the peer
#   rdma_down
#   pair_start PROGRAM [ARGUMENT...]   a perftest server on rxe_mpnic2 and its client on
#                           rxe_mpnic1, or on ${PAIR_DEV[@]}. They meet over loopback
#   pair_wait               fails if either did; sets $KBITS and $PAIR_SAID
#   pair_run ...            both
#   pair_moves PACKETS      waits until the pair has exchanged so many more
#   pair_lives              neither end has exited
#   rdma_retries DEVICE...  sets $RETRIES, the sum of Soft-RoCE's counts of trouble
#   ports_mark, ports_since   $SENT_LEAST: bytes that the least used port of each host
#                           sent meanwhile, summed. They take the planes to look at
#   all_sent BYTES          that is so much or more, on all planes
#   crosses BYTES COMMAND...   COMMAND succeeds, and makes that true

MEETING=18515
PAIR_DEV=(rxe_mpnic1 rxe_mpnic2)
RDMA_LENT=() RDMA_APART=''
declare -A PORT_MARK=()

# The default of later kernels.
kernel_has 5.16 || ulimit -l 8192

# Two addresses of one namespace must talk over the cables, and not through loopback.
treat_as_foreign()
{
	local name

	for name; do
		echo "sysctl ipv4/conf/$name/accept_local 1"
		echo "sysctl ipv4/conf/$name/arp_ignore 1"
		echo "sysctl ipv4/conf/$name/rp_filter 0"
	done | nsbatch
}

# Before Linux 6.0, Soft-RoCE crashes if a queue pair goes while its packets wait for ARP.
pin_neighbours()
{
	kernel_has 6.0 || ip -j addr | jq -r --args '
		map(select(.ifname | IN($ARGS.positional[]))) | [., .] | combinations
		| select(.[0] != .[1]) | . as [$from, $to] | $to.addr_info[] | select(.family == "inet")
		| "neigh replace \(.local) lladdr \($to.address) dev \($from.ifname)"' "$@" | ip -batch -
}

# A bond cannot leave its namespace, so mpnic's peers lend a macvlan.
rdma_lend()
{
	if [[ ${FABRIC[over]} == mpnic ]]; then
		queue ip "h$1" "link set $DEV down netns $$ name mpnic$1"
	else
		queue ip "h$1" "addr flush dev $DEV"
		queue ip "h$1" "link add mpnic$1 link $DEV netns $$ type macvlan"
	fi
	queue_run && treat_as_foreign "mpnic$1" || return
	RDMA_LENT+=("mpnic$1")
	echo 1 >"/proc/sys/net/ipv6/conf/mpnic$1/disable_ipv6"
	ip -batch - <<<"addr add ${ADDR[$1]}/24 dev mpnic$1"$'\n'"link set mpnic$1 up"
}

rdma_up()
{
	local h

	for h in 1 2; do
		{ rdma_lend "$h" && rdma link add "rxe_mpnic$h" type rxe netdev "mpnic$h"; } ||
			die "cannot set up Soft-RoCE"
	done
}

# That route would be the local one, so another table goes before the local table.
rdma_apart()
{
	RDMA_APART=1
	ip -batch - <<-END
		route add ${ADDR[2]} dev mpnic1 src ${ADDR[1]} table 100
		route add ${ADDR[1]} dev mpnic2 src ${ADDR[2]} table 100
		rule add pref 1 lookup local
		rule del pref 0 lookup local
		rule add pref 0 iif lo lookup 100
	END
}

rdma_down()
{
	local name

	reap
	for name in "${RDMA_LENT[@]}"; do
		ip link del "$name" 2>/dev/null
	done
	[[ ! $RDMA_APART ]] || ip -batch - <<-END
		rule del pref 0 lookup 100
		rule add pref 0 lookup local
		rule del pref 1 lookup local
	END
	RDMA_LENT=() RDMA_APART=''
	wait_for 10 lacks_rdma
}

lacks_rdma()
{
	! compgen -G '/sys/class/infiniband/*' >/dev/null
}

is_listening_on()
{
	local port

	printf -v port %04X "$1"
	[[ $(</proc/net/tcp)$(</proc/net/tcp6) =~ :$port\ 0+:0000\ 0A ]]
}

# in_background FILE COMMAND...: sets $PID. Programs that poll yield to the kernel's workers.
in_background()
{
	timeout -k 2 $((90 * ${MPNIC_PATIENCE:-1})) nice -n 19 "${@:2}" >"$1" 2>&1 &
	PID=$!
	SPAWNED[$PID]=1
}

# both_ends SERVER-COMMAND... -- CLIENT-COMMAND...: the server listens on $MEETING.
both_ends()
{
	local server=()

	while [[ $1 != -- ]]; do
		server+=("$1")
		shift
	done
	in_background "$TMP/pair.server" "${server[@]}"
	PAIR=("$PID")
	wait_for 20 "${PAIR_READY:-is_listening_on}" "$MEETING" || cat "$TMP/pair.server" >&2
	in_background "$TMP/pair.client" "${@:2}"
	PAIR+=("$PID")
}

# Soft-RoCE leaves its timer running when all is acknowledged, and then retries a packet
# that has only just left. This timeout outlasts a test; loss counts, or stalls the pair.
# shellcheck disable=SC2034
PATIENT=(-u 28)

# GID 1 is the IPv4 address.
pair_start()
{
	local run=("$@" -x 1 -F --report_gbits -p $((++MEETING)))

	both_ends "${run[@]}" -d "${PAIR_DEV[1]}" -- "${run[@]}" -d "${PAIR_DEV[0]}" 127.0.0.1
}

pair_wait()
{
	local status=0

	wait "${PAIR[1]}" && wait "${PAIR[0]}" || status=1
	reap "${PAIR[@]}"
	PAIR_SAID=$(<"$TMP/pair.client")$'\n'$(<"$TMP/pair.server")
	((!status)) || echo "$PAIR_SAID" >&2
	# The rate in messages has more digits than that in bits.
	KBITS=0
	if [[ $PAIR_SAID =~ MsgRate[^0-9]*([0-9]+)[^0-9]+[0-9]+([^0-9]+[0-9.]+){2}[^0-9]+([0-9]+)\.([0-9]{6}) ]]; then
		KBITS=$((10#${BASH_REMATCH[3]}${BASH_REMATCH[4]} * BASH_REMATCH[1] * 8 / 1000))
	fi
	return "$status"
}

pair_run()
{
	pair_start "$@" && pair_wait
}

pair_lives()
{
	kill -0 "${PAIR[@]}" || ! cat "$TMP"/pair.* >&2
}

received_more()
{
	local one two

	read -r one <"/sys/class/infiniband/${PAIR_DEV[0]}/ports/1/hw_counters/rcvd_pkts"
	read -r two <"/sys/class/infiniband/${PAIR_DEV[1]}/ports/1/hw_counters/rcvd_pkts"
	RECEIVED=$((one + two))
	((RECEIVED >= $1))
}

pair_moves()
{
	received_more 0
	wait_for 20 received_more $((RECEIVED + $1)) || ! cat "$TMP"/pair.* >&2
}

rdma_retries()
{
	local name counter value

	RETRIES=0
	for name; do
		for counter in completer_retry_err retry_exceeded_err out_of_seq_request \
			duplicate_request rcvd_seq_err; do
			read -r value <"/sys/class/infiniband/$name/ports/1/hw_counters/$counter" || return
			RETRIES=$((RETRIES + value))
		done
	done
}

ports_mark()
{
	local h p

	for h in 1 2; do
		link_counters "$h"
		for p in "${PLANES[@]}"; do
			PORT_MARK[$h,$p]=${LINK[p$p,tx_bytes]}
		done
	done
}

ports_since()
{
	local h p sent least

	SENT_LEAST=0
	for h in 1 2; do
		link_counters "$h"
		least=''
		for p; do
			sent=$((${LINK[p$p,tx_bytes]} - ${PORT_MARK[$h,$p]}))
			[[ $least && $least -le $sent ]] || least=$sent
		done
		SENT_LEAST=$((SENT_LEAST + least))
	done
}

all_sent()
{
	ports_since "${PLANES[@]}" && ((SENT_LEAST >= $1))
}

# A busy emulator can make a plane seem late for the whole of a short run.
crosses()
{
	ports_mark
	for _ in 1 2 3 4; do
		"${@:2}" || return
		! all_sent "$1" || return 0
	done
	untrue "the least used plane sent $SENT_LEAST bytes"
}
