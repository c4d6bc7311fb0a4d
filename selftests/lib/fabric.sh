# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The fabric builder. Hosts count from 1 and planes from 0.
#
#   namespace h1          sw (routed: sw0, sw1, ...)          namespace h2
#          p0 ------------ h1p0 [plane 0] h2p0 -------------- p0
#     mp0  p1 ------------ h1p1 [plane 1] h2p1 -------------- p1  mp0
#
#   fabric_up [KEY=VALUE...]    replaces the previous fabric; dies if it cannot
#     preset=            a topology and its defaults: fat-tree, dragonfly, multi-rail,
#                        single-rail, tunnel, eth-x, nvl72, cloudmatrix, pair, triangle,
#                        ring, torus or mesh. Its file in topology/ has
#                        the drawing and further options
#     variant=switched   routed, pushback (tbf on the ports), codel (fq_codel under that tbf),
#                        bare (unshaped), wire (bare, with software segmentation and GRO)
#     qdisc=             another under pushback's tbf: fq, sfq, pfifo_fast, prio, fq_pie, cake
#     hosts=2 planes=4 mtu=9000
#     over=mpnic         port, bond (balance-rr), xor, vxlan, mptcp, or none
#     create=            more arguments for "mpctl create"
#     underlay=          the ports' addresses: ll (IPv6 link-local alone), 4 or 6
#                        (link-local too), 4only. By default ll where that is enough
#     unnumbered=1       routed planes whose ports have no address: each host has one on lo
#     vrf=1              port pP is in its own VRF, railP
#     rate=200 queue=1000                 the ports: Mbit/s, packets
#     switch_rate= switch_queue=1000      the switches' ports; no rate by default
#     delay=20 skew=50   plane P delays each direction by delay + skew * P us
#     jitter=            and by up to so many us more or less, packet by packet
#     server=2           the hosts (2,4) that announce their addresses under mptcp
#     ping=1             wait until the other hosts reach host 1; 0 sends nothing
#   fabric_down
#   lab_key                       make /etc/mpnic/fabric.key if there is none; fabric_up does
#   mpnic_up HOST [ARGUMENT...]   create mp0 on all ports, address it, set it up
#   set_hold HOST SECONDS         how long its mp0 keeps frames that no plane takes
#   client_up [MTU]               namespace c1, whose traffic to host 2 host 1 forwards
#   standby_queue HOST DEAD-HOST  HOST will take the other's MAC and address, and announce them
#   reaches FROM TO [PING-OPTION...]
#
#   ${HOSTS[@]} ${PLANES[@]} ${PORTS[@]}   1 2; 0 1 2 3; p0 p1 p2 p3
#   $DEV                  the device that carries the traffic
#   ${ADDR[H]}            198.18.100.2H/24; under port and mptcp, that of p0
#   ${ADDR6[H]}           fd00:100::2H/64
#   ${REACH[H]}           ADDR, or ADDR6 on planes that route IPv6
#   ${PORT_ADDR[H,P]}     198.18.P.2H or fd00:18:P::2H; its router is the next address
#   ${SWITCH[P]}          the namespace of a plane's switch, if it has only one
#   ${EDGE[H,P]}          that of the switch which the port is cabled to
#   ${FABRIC[KEY]}        the options
#
# Above 127 hosts each /24 becomes a /22, and the Nth begins at 198.18.0.0 + 1024 * N.
#
# A topology adds to PRESET, and defines TOPOLOGY_STAGE for the stages in which it
# differs from "flat".

declare -A FABRIC=() PRESET=() PORT_ADDR=() EDGE=() LATE=() MOVED=()
NAMESPACES=()
LAB_KEY=000102030405060708090a0b0c0d0e0f

# stage NAME [ARGUMENT...]
stage()
{
	local topology=${FABRIC[topology]}

	declare -F "${topology}_$1" >/dev/null || topology=flat
	"${topology}_$1" "${@:2}"
}

# lab_address VARIABLE NETWORK NUMBER
lab_address()
{
	local -i offset=$((($2 << (32 - PREFIX)) + $3))

	printf -v "$1" 198.%d.%d.%d $((18 + (offset >> 16))) $((offset >> 8 & 255)) $((offset & 255))
}

is_shaped()
{
	[[ ${FABRIC[variant]} != @(bare|wire) ]]
}

pushes_back()
{
	[[ ${FABRIC[variant]} == @(pushback|codel) ]]
}

# shape_port HOST PLANE MBIT. ${MOVED[H,P]} is "NETNS NAME" for a port that has left its host.
shape_port()
{
	local qdisc="netem rate $3mbit limit ${FABRIC[queue]}" at=${MOVED[$1,$2]:-h$1 p$2}

	if pushes_back; then
		qdisc="tbf rate $3mbit burst 10kb limit $((FABRIC[queue] * FABRIC[mtu]))"
	fi
	queue tc "${at% *}" "qdisc replace dev ${at#* } root handle 1: $qdisc"
	[[ ! ${FABRIC[qdisc]} ]] ||
		queue tc "${at% *}" "qdisc replace dev ${at#* } parent 1:1 ${FABRIC[qdisc]}"
}

# shape_switch HOST PLANE EXTRA-DELAY [QUEUE]: the switch's port towards HOST.
shape_switch()
{
	local delay=$(($3 + FABRIC[delay] + FABRIC[skew] * $2)) rate=${FABRIC[switch_rate]}

	queue tc "${EDGE[$1,$2]}" "qdisc replace dev h$1p$2 root handle 1: netem delay ${delay}us" \
		"${FABRIC[jitter]:+${FABRIC[jitter]}us}" \
		"${rate:+rate ${rate}mbit} limit ${4:-${FABRIC[switch_queue]}}"
}

# CABLES numbers a host's ports, which are PLANES unless it has several devices.
name_hosts()
{
	local h p hex net

	HOSTS=() PLANES=() CABLES=() PORTS=() ADDR=() ADDR6=() PORT_ADDR=() WRAP=() LATE=()
	SWITCH=() EDGE=() TRUNKS=() MOVED=()
	PREFIX=$((FABRIC[hosts] > 127 ? 22 : 24))
	for ((p = 0; p < FABRIC[planes]; p++)); do
		PLANES+=("$p")
		PORTS+=("p$p")
	done
	for ((p = 0; p < FABRIC[planes] * ${FABRIC[rails]:-1}; p++)); do
		CABLES+=("$p")
	done
	for ((h = 1; h <= FABRIC[hosts]; h++)); do
		HOSTS+=("$h")
		NAMESPACES+=("h$h")
		printf -v hex %x $((2 * h))
		lab_address "ADDR[$h]" 100 $((2 * h))
		ADDR6[h]=fd00:100::$hex
		for p in "${CABLES[@]}"; do
			net=$p
			[[ ! ${FABRIC[unnumbered]} ]] || net=0
			case ${FABRIC[underlay]} in
			4*) lab_address "PORT_ADDR[$h,$p]" "$net" $((2 * h)) ;;
			6) PORT_ADDR[$h,$p]=fd00:18:$net::$hex ;;
			esac
		done
	done
}

flat_switches()
{
	local h p

	for p in "${CABLES[@]}"; do
		SWITCH[p]=sw
		[[ ${FABRIC[variant]} != routed ]] || SWITCH[p]=sw$p
		[[ $p != 0 && ${SWITCH[p]} == sw ]] || NAMESPACES+=("${SWITCH[p]}")
		for h in "${HOSTS[@]}"; do
			EDGE[$h,$p]=${SWITCH[p]}
		done
	done
}

make_namespaces()
{
	local ns add='' set=''

	for ns in "${NAMESPACES[@]}"; do
		[[ ! -e /run/netns/$ns ]] || add+="netns del $ns"$'\n'
		add+="netns add $ns"$'\n'
		set+="netns $ns
			sysctl ipv6/conf/default/accept_dad 0
			sysctl ipv6/conf/default/router_solicitations 0
			sysctl ipv6/conf/default/keep_addr_on_down 1
		"
		case $ns in
		sw) set+=$'sysctl ipv6/conf/default/disable_ipv6 1\n' ;;
		h[0-9]*) ;;
		*) set+=$'sysctl ipv4/ip_forward 1\nsysctl ipv6/conf/all/forwarding 1\n' ;;
		esac
	done
	ip -batch - <<<"$add" && nsbatch <<<"$set"
}

# flat_cables [down]: the bridges' state.
# Link-watch may hold back a veth's events if its index equals its peer's.
flat_cables()
{
	local mtu=${FABRIC[mtu]} index=1000 h p sw

	for p in "${CABLES[@]}"; do
		[[ ${EDGE[1,$p]} != sw ]] ||
			queue ip sw "link add br$p ${1-up} mtu $mtu type bridge mcast_snooping 0"
		for h in "${HOSTS[@]}"; do
			sw=${EDGE[$h,$p]}
			queue ip "$sw" "link add h${h}p$p index $((index++)) up mtu $mtu" \
				"type veth peer name p$p mtu $mtu netns h$h"
			[[ $sw != sw ]] || queue ip sw "link set h${h}p$p master br$p"
		done
	done
}

tune_ports()
{
	local h p set=''

	for h in "${HOSTS[@]}"; do
		for p in "${CABLES[@]}"; do
			set+="netns h$h"$'\n'
			[[ ${FABRIC[underlay]} != 4only ]] ||
				set+="sysctl ipv6/conf/p$p/disable_ipv6 1"$'\n'
			[[ ${FABRIC[variant]} != bare ]] || continue
			set+="tso p$p 0"$'\n'"gso p$p 0"$'\n'
			[[ ${FABRIC[variant]} != wire ]] || set+="gro p$p 1"$'\n'
			# A veth does GRO only on what a peer without TSO sends.
			set+="netns ${EDGE[$h,$p]}"$'\n'"tso h${h}p$p 0"$'\n'
		done
	done
	nsbatch <<<"$set"
}

# vrf_queue HOST PLANE. The port loses its routes, and address_port gives them again.
vrf_queue()
{
	queue ip "h$1" "link add rail$2 up type vrf table $((100 + $2))"
	queue ip "h$1" "link set p$2 master rail$2"
}

# unnumbered_port HOST PLANE: the routes that BGP would give, by link-local next hops.
unnumbered_port()
{
	local addr=${PORT_ADDR[$1,$2]} lender=lo vrf='' net hops='' p

	lab_address net 0 0
	net+=/$PREFIX
	[[ $addr != *:* ]] || net=fd00:18:0::/64
	queue ip "${EDGE[$1,$2]}" "addr add fe80::1/64 dev h$1p$2"
	queue ip "${EDGE[$1,$2]}" "route add $addr via inet6 fe80::2 dev h$1p$2"
	queue ip "h$1" "addr add fe80::2/64 dev p$2"
	[[ ! ${FABRIC[vrf]} ]] || lender=rail$2 vrf="vrf rail$2"
	for p in "${CABLES[@]:0:$2 + 1}"; do
		[[ $vrf && $p != "$2" ]] || hops+=" nexthop via inet6 fe80::1 dev p$p"
	done
	queue ip "h$1" "addr replace $addr dev $lender"
	queue ip "h$1" "route replace $net $vrf$hops"
}

# address_port HOST PLANE
address_port()
{
	local addr=${PORT_ADDR[$1,$2]-} prefix=$PREFIX link=31 net router

	[[ $addr ]] || return 0
	[[ ! ${FABRIC[unnumbered]} ]] || { unnumbered_port "$@"; return; }
	lab_address net "$2" 0
	lab_address router "$2" $((2 * $1 + 1))
	if [[ $addr == *:* ]]; then
		net=fd00:18:$2:: prefix=64 link=127
		printf -v router 'fd00:18:%d::%x' "$2" $((2 * $1 + 1))
	fi
	if [[ ${FABRIC[variant]} == routed ]]; then
		queue ip "${EDGE[$1,$2]}" "addr replace $router/$link dev h$1p$2"
		queue ip "h$1" "addr replace $addr/$link dev p$2"
		queue ip "h$1" "route add $net/$prefix via $router dev p$2${FABRIC[vrf]:+ vrf rail$2}"
	else
		queue ip "h$1" "addr add $addr/$prefix dev p$2"
	fi
}

flat_start()
{
	local h p

	for h in "${HOSTS[@]}"; do
		queue ip "h$h" "link set lo up"
		for p in "${CABLES[@]}"; do
			[[ ! ${FABRIC[vrf]} ]] || vrf_queue "$h" "$p"
			queue ip "h$h" "link set p$p up"
			address_port "$h" "$p"
			is_shaped || continue
			shape_port "$h" "$p" "${FABRIC[rate]}"
			shape_switch "$h" "$p" 0
		done
	done
}

flat_devices()
{
	local h

	for h in "${HOSTS[@]}"; do
		"over_${FABRIC[over]}" "$h" || die "cannot set up ${FABRIC[over]} on host $h"
	done
}

address_device()
{
	queue ip "h$1" "addr add ${ADDR[$1]}/$PREFIX dev $DEV"
	queue ip "h$1" "addr add ${ADDR6[$1]}/64 dev $DEV nodad"
	queue ip "h$1" "link set $DEV up"
}

mpnic_up()
{
	DEV=mp0
	on "$1" mpctl create mp0 "${PORTS[@]}" --name "h$1" "${@:2}" || return
	address_device "$1"
	queue_run
}

over_none()
{
	DEV=mp0
}

over_mpnic()
{
	local more

	read -ra more <<<"${FABRIC[create]}"
	load_module && queue_run && mpnic_up "$1" "${more[@]}"
}

over_port()
{
	DEV=p0
	ADDR[$1]=${PORT_ADDR[$1,0]}
	ADDR6[$1]=${PORT_ADDR[$1,0]}
}

over_bond()
{
	local port

	DEV=bond1
	queue ip "h$1" "link add $DEV mtu ${FABRIC[mtu]} type bond miimon 1 mode ${2:-balance-rr}"
	for port in "${PORTS[@]}"; do
		queue ip "h$1" "link set $port down"
		queue ip "h$1" "link set $port master $DEV"
	done
	address_device "$1"
}

over_xor()
{
	over_bond "$1" "balance-xor xmit_hash_policy layer3+4"
}

# A tunnel on plane 0, between hosts 1 and 2.
over_vxlan()
{
	DEV=vx0
	(($1 <= 2)) || die "vxlan joins two hosts"
	queue ip "h$1" "link add $DEV type vxlan id 1 dev p0 dstport 4789 udpcsum" \
		"local ${PORT_ADDR[$1,0]} remote ${PORT_ADDR[$((3 - $1)),0]}"
	address_device "$1"
}

over_mptcp()
{
	local p

	over_port "$1"
	WRAP=(mptcpize run)
	queue ip "h$1" "mptcp limits set subflows 8 add_addr_accepted 8"
	[[ ,${FABRIC[server]}, == *,$1,* ]] || return 0
	for p in "${PLANES[@]:1:7}"; do
		queue ip "h$1" "mptcp endpoint add ${PORT_ADDR[$1,$p]} dev p$p signal"
	done
}

set_hold()
{
	on "$1" mpctl set mp0 --hold "$2s" >/dev/null || die "cannot set the hold of host $1"
}

# A veth keeps the hash that a flow label or a connected socket gives, which would hide
# from host 1 that it has to find a packet's flow by itself.
client_up()
{
	local mtu=${1:-${FABRIC[mtu]}} near far

	lab_address far 101 2
	lab_address near 101 3
	NAMESPACES+=(c1)
	ip netns add c1 || die "cannot make the client"
	nsbatch <<-END || die "cannot make host 1 forward"
	netns c1
	sysctl ipv6/conf/default/accept_dad 0
	sysctl ipv6/auto_flowlabels 0
	netns h1
	sysctl ipv4/ip_forward 1
	sysctl ipv6/conf/all/forwarding 1
	END
	queue ip 1 "link add c1 index 900 up mtu $mtu type veth peer name up0 mtu $mtu netns c1"
	queue ip 1 "addr add $near/31 dev c1"
	queue ip c1 "link set up0 up"
	queue ip c1 "addr add $far/31 dev up0"
	queue ip c1 "route add default via $near"
	queue ip 2 "route add $far via ${ADDR[1]}"
	# IPv6 needs that much.
	if ((mtu >= 1280)); then
		queue ip 1 "addr add fd00:101::3/127 dev c1 nodad"
		queue ip c1 "addr add fd00:101::2/127 dev up0 nodad"
		queue ip c1 "route add default via fd00:101::3"
		queue ip 2 "route add fd00:101::2 via ${ADDR6[1]}"
	fi
	queue_run || die "cannot connect the client"
	wait_for 10 reaches c1 2 || die "the client does not reach host 2"
}

# With arp_notify, a new MAC is announced for each of the device's addresses.
standby_queue()
{
	local mac

	mac=$(on "$2" cat "/sys/class/net/$DEV/address") &&
		nsbatch <<<"netns h$1"$'\n'"sysctl ipv4/conf/$DEV/arp_notify 1" || return
	queue ip "$1" "addr add ${ADDR[$2]}/32 dev $DEV"
	queue ip "$1" "link set $DEV address $mac"
}

reaches()
{
	on "$1" ping -n -q -c 1 -W 1 "${@:3}" "${REACH[$2]}" >/dev/null
}

# The key is public, so outside a guest it does not outlast the script that made it.
lab_key()
{
	local file=/etc/mpnic/fabric.key

	[[ ! -e $file ]] || return 0
	(umask 022 && mkdir -p "${file%/*}" && umask 077 && set -C && echo "$LAB_KEY" >"$file") ||
		die "cannot write $file"
	[[ ${MPNIC_CLOCK-} ]] || defer rm -f "$file"
}

fabric_down()
{
	local ns del=''

	reap
	queue_clear
	for ns in "${NAMESPACES[@]}"; do
		[[ ! -e /run/netns/$ns ]] || del+="netns del $ns"$'\n'
	done
	NAMESPACES=()
	[[ ! $del ]] || ip -batch - <<<"$del"
}

fabric_options()
{
	local preset='' word

	FABRIC=([variant]=switched [hosts]=2 [planes]=4 [mtu]=9000 [over]=mpnic [create]=''
		[underlay]='' [rate]=200 [queue]=1000 [switch_rate]='' [switch_queue]=1000
		[delay]=20 [skew]=50 [server]=2 [ping]=1 [preset]='' [topology]=flat [qdisc]=''
		[jitter]='' [unnumbered]='' [vrf]='')
	for word; do
		[[ $word != preset=* ]] || preset=${word#*=}
	done
	if [[ $preset ]]; then
		[[ ${PRESET[$preset]-} ]] || die "unknown preset '$preset'; there are: ${!PRESET[*]}"
		for word in ${PRESET[$preset]}; do
			FABRIC[${word%%=*}]=${word#*=}
		done
	fi
	set_options FABRIC "$@"
	case ${FABRIC[variant]}/${FABRIC[over]} in
	routed/* | */port | */vxlan | */mptcp) : "${FABRIC[underlay]:=4}" ;;
	*) : "${FABRIC[underlay]:=ll}" ;;
	esac
	[[ ${FABRIC[variant]} == @(switched|routed|pushback|codel|bare|wire) ]] ||
		die "unknown variant '${FABRIC[variant]}'"
	[[ ${FABRIC[variant]} != codel ]] || : "${FABRIC[qdisc]:=fq_codel}"
	[[ ! ${FABRIC[qdisc]} ]] || pushes_back || die "qdisc= needs ports that push back"
	[[ ${FABRIC[underlay]} == @(ll|4|4only|6) ]] || die "unknown underlay '${FABRIC[underlay]}'"
	declare -F "over_${FABRIC[over]}" >/dev/null || die "unknown device '${FABRIC[over]}'"
	((FABRIC[hosts] <= 510)) || die "the address plan has room for 510 hosts"
	is_shaped || FABRIC[delay]=0 FABRIC[skew]=0
}

fabric_up()
{
	local h

	fabric_down
	fabric_options "$@"
	lab_key
	name_hosts
	stage switches
	{ make_namespaces && stage cables && queue_run && tune_ports; } || die "cannot build the fabric"
	stage start
	stage devices
	REACH=()
	for h in "${HOSTS[@]}"; do
		REACH[h]=${ADDR[h]}
		[[ ${FABRIC[variant]}${FABRIC[underlay]} != routed6 ]] || REACH[h]=${ADDR6[h]}
	done
	queue_run || die "cannot configure the fabric"
	[[ ${FABRIC[ping]} == 1 && ${FABRIC[over]} != none ]] || return 0
	for h in "${HOSTS[@]:1}"; do
		wait_for 10 reaches "$h" 1 || die "host $h does not reach host 1"
	done
}

for TOPOLOGY in "$SELFTESTS"/lib/topology/*.sh; do
	# shellcheck source=/dev/null
	. "$TOPOLOGY"
done

defer fabric_down
