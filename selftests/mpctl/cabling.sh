#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# mpctl cabling names each kind of miscabling, and whose cable it is.
#
#   h1 ==\
#   h2 === four planes, a bridge each; a cable moves by changing its bridge
#   h3 ==/

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

LLDPD=${MPNIC_LLDPD-}

# plug HOST PORT PLANE...
plug()
{
	while (($#)); do
		queue ip sw "link set h$1p$2 master br$3"
		shift 3
	done
	queue_run
}

# start_lldpd NETNS CONFIGURATION
start_lldpd()
{
	echo "$2" >"$TMP/lldpd.$1.conf"
	spawn "$1" "$LLDPD/usr/sbin/lldpd" -d -u "$TMP/lldpd.$1" -p "$TMP/lldpd.$1.pid" \
		-L "$LLDPD/usr/sbin/lldpcli" -O "$TMP/lldpd.$1.conf" -I 'p?,h1p?' 2>/dev/null
}

names_swap()
{
	says 1 1 "this host's port p1 is cabled to plane 2.*swapped with p2" cabling mp0 &&
		never_said 'port p[03]'
}

expect()
{
	soon says 1 "$1" "$2" cabling --expect "$TMP/plan.csv" --lldp-socket "$TMP/lldpd.1"
}

fabric_up hosts=3 ping=0
export LD_LIBRARY_PATH=$LLDPD/usr/lib/x86_64-linux-gnu PATH=$PATH:$LLDPD/usr/sbin
id _lldpd &>/dev/null || useradd --system --user-group --no-create-home _lldpd
mkdir -p /run/lldpd
start_lldpd 1 'configure system hostname h1'
H1_LLDPD=$PID
start_lldpd sw $'configure lldp tx-interval 1\nconfigure system hostname =leaf,1'

check "right cabling passes, on an idle host" \
	soon says 1 0 '^mp0: every port is on its own plane; 2 peers heard.$' cabling mp0

plug 1 1 2 1 2 1
check "swapped ports: this host's are named, and no others" soon names_swap
check "swapped ports: another host knows whose they are" \
	soon says 2 1 "port of h1 for plane 2 is cabled to plane 1.*this host's cable is right" cabling mp0
check "swapped ports: they carry traffic all the same" wait_for 15 uses 1 2 all
check "swapped ports: the host is not healthy" soon says 1 1 'plane 1.*miscabled' check
check "swapped ports: no plan is exported" says 1 1 'no plan is written' cabling --export

plug 1 1 1
plug 1 2 1
check "two ports on one plane: the stray one is named" \
	soon says 1 1 "^error: mp0: this host's port p2 is cabled to plane 1, as p1 is[^"$'\n'"]*"$'\n'"[^"$'\n'"]*$" cabling mp0
plug 1 2 2

ip -n sw -batch - <<-END
	link add j0 up master br0 type veth peer name j3
	link set j3 up master br3
END
check "joined planes: both ports are named" \
	soon says 1 1 'planes 0, 3 are joined: port p0.*planes 0, 3 are joined: port p3' cabling mp0
ip -n sw link del j0

plug 1 1 0 1 2 0 1 3 0 2 1 0 2 2 0 2 3 0 3 1 0 3 2 0 3 3 0
check "one segment for all ports is no fault" \
	soon says 1 0 '^mp0: all ports share one segment; 2 peers heard.$' cabling mp0
check "nor does doctor take it for one" soon says 1 0 '' doctor mp0
plug 1 1 1 1 2 2 1 3 3 2 1 1 2 2 2 2 3 3 3 1 1 3 2 2 3 3 3

check "--export writes the plan, with the switches that lldpd hears" \
	soon says 1 0 $'^host,port,plane,switch,switch_port\nh1,p0,0,"\'=leaf,1",h1p0\n.*h1,p3,3,.*h1p3$' \
	cabling --export --lldp-socket "$TMP/lldpd.1"
plan=$SAID
echo "$plan" >"$TMP/plan.csv"
check "--expect accepts that plan" expect 0 'as planned'
ip -n h1 link property add dev p1 altname the-port-that-leads-to-plane-one
sed 's/switch,switch_port/Leaf,Leaf Port/; s/,p1,/,the-port-that-leads-to-plane-one,/' \
	<<<"$plan" >"$TMP/plan.csv"
check "and so with the site's headings, and an altname" expect 0 'as planned;'
check "--export overwrites nothing" soon says 1 1 'File exists' cabling --export "$TMP/plan.csv"

plan=${plan/h1p0/h9p9}
plan=${plan/,p2,2,/,p2,7,}
printf '%s\n' "$plan" 'h5,p0,0,"=leaf,1",h1p0' >"$TMP/plan.csv"
check "--expect names a port on the wrong switch port, and whose that is" \
	expect 1 'port p0 is plugged into =leaf,1 h1p0, and line 2 .* h9p9; .* port p0 of h5'
check "and a port on another plane than planned" said 'port p2 serves plane 2, and line 4 .* plane 7'

# Host 1 has lldpd and no daemon; then the daemon, which listens by itself, and no lldpd.
mkdir "$TMP/bin"
printf '%s\n' '#!/bin/sh' 'echo "Rcvr signal avg optical power(Channel 1) : 0.0000 mW / -inf dBm"' \
	>"$TMP/bin/ethtool"
chmod +x "$TMP/bin/ethtool"
fault carrier
PATH=$TMP/bin:$PATH check "why names the switch of a dark link, and shows the light" \
	soon says 1 0 'no carrier.*Switch: +=leaf,1, port h1p1; last seen.*RX power: -40.0 .dark.' \
	why p1 --lldp-socket "$TMP/lldpd.1"
heal carrier
reap "$H1_LLDPD"
rm "$MPNIC_STATE_DIR/switches.json"
spawn 1 mpnicd 2>/dev/null
check "mpnicd hears the switch" soon has_text "$MPNIC_STATE_DIR/switches.json" h1p2
reap
fault carrier plane=2
check "and what it heard outlasts it, and the link" \
	says 1 0 '"switch":"=leaf,1","switch_port":"h1p2","switch_seen":[0-9]' -j why p2
heal carrier plane=2

ip -n h3 link del mp0
plug 2 1 2 2 2 1
check "with two hosts a swap is named, and neither end is blamed" \
	soon says 1 1 'port p1, of plane 1, leads to plane 2 of h2.*here or there' cabling mp0

plug 2 1 1 2 2 2
on 2 mpctl plane del mp0 2 --force >/dev/null
check "a plane that the only peer lacks is no fault" \
	soon says 1 0 'note: mp0: port p2 was not checked' cabling mp0
check "nor is it on that peer" soon says 2 0 'every port is on its own plane' cabling mp0

fabric_up variant=routed ping=0
check "routed planes pass, on an idle host" soon says 1 0 'every port is on its own plane' cabling mp0
# Two routers trade cables, and keep their addresses.
for move in '1 2' '2 1'; do
	read -r from to <<<"$move"
	queue ip "sw$from" "link set h1p$from netns sw$to"
done
queue_run
ip -n sw1 -batch - <<<$'addr add 198.18.1.3/31 dev h1p2\nlink set h1p2 up'
ip -n sw2 -batch - <<<$'addr add 198.18.2.3/31 dev h1p1\nlink set h1p1 up'
check "swapped ports on routed planes are named" \
	soon says 1 1 'port p1, of plane 1, leads to plane 2 of h2 .swapped with p2.' cabling mp0

tap_done
