# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# Hosts that are cabled to each other. A cable is a bridge with two ports, so the faults
# work on it.
#
#   pair       two hosts, each port to the same port of the other
#   triangle   h1 p0 -- p1 h2 p0 -- p1 h3 p0 -- p1 h1
#   ring       the same with five hosts, or any number
#   torus      4 x 4: p0 leads to p1 of the next host in the row, p2 to p3 in the column
#   mesh       3 x 3, likewise; so each host is cabled to all of its row and its column
#
#   routing=frr           the hosts forward, under the manual's configuration of FRR. Host H
#                         is 198.18.0.2H to it. "none", the default but for torus and mesh,
#                         reaches neighbours alone
#   ${FAR_END[H,P]}       "HOST PORT" at the cable's other end
#   cut_queue HOST PORT [heal]   both ends lose carrier
#   has_hops FROM TO N    the route has so many next hops

PRESET[pair]='topology=direct routing=none'
PRESET[triangle]='topology=direct routing=none ping=0 planes=2 hosts=3 width='
PRESET[ring]='topology=direct routing=none ping=0 planes=2 hosts=5 width='
PRESET[torus]='topology=direct routing=frr ping=0 hosts=16 width=4'
PRESET[mesh]='topology=direct routing=frr ping=0 hosts=9 width=3'

declare -A FAR_END=()
FRR_MANUAL=$SELFTESTS/../Documentation/direct.md

# join HOST PORT HOST PORT
join()
{
	FAR_END[$1,$2]="$3 $4" FAR_END[$3,$4]="$1 $2"
	queue ip sw "link add c$1p$2 up mtu ${FABRIC[mtu]} type bridge mcast_snooping 0"
	queue ip sw "link set h$1p$2 master c$1p$2"
	queue ip sw "link set h$3p$4 master c$1p$2"
}

direct_cables()
{
	local width=${FABRIC[width]:-${#HOSTS[@]}} hosts=${#HOSTS[@]} h p

	[[ ${FABRIC[variant]} != routed ]] || die "${FABRIC[preset]} has no routers"
	FAR_END=()
	FABRIC[skew]=0
	flat_cables
	if [[ ${FABRIC[preset]} == pair ]]; then
		for p in "${PLANES[@]}"; do
			join 1 "$p" 2 "$p"
		done
		return
	fi
	for ((h = 0; h < hosts; h++)); do
		join $((h + 1)) 0 $((h - h % width + (h + 1) % width + 1)) 1
		((width == hosts)) || join $((h + 1)) 2 $(((h + width) % hosts + 1)) 3
	done
}

cut_queue()
{
	local host port

	read -r host port <<<"${FAR_END[$1,$2]}"
	"${3:-fault}_queue" carrier from="$1" plane="$2"
	"${3:-fault}_queue" carrier from="$host" plane="$port"
}

# A copy, since counted time leaps ahead whenever a daemon waits for a shared file.
install_frr()
{
	local from=${MPNIC_FRR-}/usr/lib libraries

	[[ ! -d $TMP/frr ]] || return 0
	id frr &>/dev/null ||
		{ groupadd --system frrvty && useradd --system --user-group -G frrvty frr; } || return
	mapfile -t libraries < <(LD_LIBRARY_PATH=$from/x86_64-linux-gnu/frr ldd "$from/frr/zebra" |
		grep -o '/[^ ]*')
	chmod a+x "$TMP" && mkdir "$TMP/frr" &&
		cp "$from"/frr/{zebra,bfdd,ospfd} "${libraries[@]}" "$TMP/frr"
}

# frr_config HOST: the manual's, for this host's address and ports.
frr_config()
{
	local text port own

	text=$(<"$FRR_MANUAL")
	text=${text#*'```frr'$'\n'}
	text=${text%%'```'*}
	lab_address own 0 $((2 * $1))
	text=${text//10.0.0.7/$own}
	printf %s "${text%interface*}"
	text=interface${text##*interface}
	for port in "${PORTS[@]}"; do
		printf %s "${text//rail0/$port}"
	done
}

# start_frr HOST DAEMON
start_frr()
{
	local dir=$TMP/frr/h$1 more=()

	[[ $2 != bfdd ]] || more=(--bfdctl "$dir/bfdd.sock")
	LD_LIBRARY_PATH=$TMP/frr spawn "$1" "$TMP/frr/$2" -f "$dir/frr.conf" -i "$dir/$2.pid" \
		-z "$dir/zserv" --vty_socket "$dir" -P 0 "${more[@]}" &>"$dir/$2.log"
}

has_hops()
{
	local to hops

	lab_address to 0 $((2 * $2))
	hops=$(ip -n "h$1" route show "$to") && hops=${hops//via/@} && hops=${hops//[^@]} &&
		((${#hops} == $3))
}

knows_all_hosts()
{
	local routes

	mapfile -t routes < <(ip -o -n "h$1" route show proto ospf)
	((${#routes[@]} >= ${#HOSTS[@]} - 1))
}

direct_devices()
{
	local h

	flat_devices
	[[ ${FABRIC[routing]} == frr ]] || return 0
	{ queue_run && install_frr; } || die "cannot install FRR"
	for h in "${HOSTS[@]}"; do
		rm -rf "$TMP/frr/h$h"
		install -d -o frr "$TMP/frr/h$h"
		frr_config "$h" >"$TMP/frr/h$h/frr.conf"
		start_frr "$h" zebra
	done
	for h in "${HOSTS[@]}"; do
		wait_for 120 test -S "$TMP/frr/h$h/zebra.vty" || die "$(<"$TMP/frr/h$h/zebra.log")"
		start_frr "$h" bfdd
		start_frr "$h" ospfd
	done
	for h in "${HOSTS[@]}"; do
		wait_for 60 knows_all_hosts "$h" || die "host $h lacks routes: $(cat "$TMP/frr/h$h"/*.log)"
	done
}
