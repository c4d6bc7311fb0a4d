#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The configuration reader, through mpnicd --print.
set -u
SAMPLES=$(realpath "$(dirname "$0")/samples/config-1")
MPNIC_CONFIG_DIR=$(mktemp -d)
export MPNIC_CONFIG_DIR
trap 'rm -rf "$MPNIC_CONFIG_DIR"' EXIT
cd "$MPNIC_CONFIG_DIR" || exit
count=0 failed=0

# result NAME STATUS OUTPUT
result()
{
	(($2)) && printf '# %s\nnot ' "${3//$'\n'/$'\n# '}" && failed=1
	echo "ok $((++count)) $1"
}

# prints NAME PATTERN: of the files as they are.
prints()
{
	local got

	got=$("$B/mpnicd" --print 2>&1)
	# shellcheck disable=SC2053
	[[ $? == 0 && $got == $2 ]]
	result "$1" $? "$got"
}

# reads NAME SED-SCRIPT: the clean file, so changed, reads the same.
reads()
{
	sed -E "$2" clean >mp0.conf
	cmp -s clean mp0.conf && echo unchanged >mp0.conf
	prints "$1" "${CLEAN//\[/\\[}"
}

# refuses PATTERN [TEXT]
refuses()
{
	local got

	(($# < 2)) || printf '%b\n' "$2" >mp0.conf
	got=$("$B/mpnicd" --check 2>&1)
	# shellcheck disable=SC2053
	[[ $? == 1 && $got == "$PWD"/$1 ]]
	result "refused: ${1//\\/}" $? "$got"
}

(umask 077 && echo 000102030405060708090a0b0c0d0e0f >key)
cat >clean <<END
[Device]
Ports=x0 x1 02:00:00:00:00:aa 0000:ee:00.0
FabricId=7
KeyFile=$PWD/key
Address=10.0.0.1/16 fd00::1/64
Peers=10.1.0.2 10.1.0.4
[Policy]
Rebalance=no
HoldSec=120
END
cp clean mp0.conf
CLEAN=$("$B/mpnicd" --print)
prints "the clean file" "*Name=mp0?$(sed -n 2,6p clean | tr '\n' '*')Rebalance=no*HoldSec=120*"

reads "CRLF" 's/$/\r/'
reads "a byte-order mark" '1s/^/\xef\xbb\xbf/'
reads "other letter case" 's/^[^=]*/\U&/; s/aa|ee|=no|fd00/\U&/g'
reads "spaces" 's/=/ \t= /; s/^/  /; s/$/ \t/; s/\[(.*)\]/[ \1 ]/'
reads "no-break spaces" 's/ /\xc2\xa0/g'
reads "quoted values" 's/=(.*)/="\1"/'
reads "quoted words" "/Ports/s/([= ])([^ ]+)/\\1'\\2'/g"
reads "commas" 's/ /, /g; /Peers/s/, /,/'
reads "comments" 's/$/ # it'\''s so/; 1s/^/; first\n# second\n/'
reads "continued lines" 's/ / \\\n# between\n\t/g'
reads "repeated keys" 's/x1 /x1\nPorts=/'
reads "braces" 's/x0 x1/x{0..1}/'
reads "units" 's/120/2 min/'
reads "several units" 's/120/1minute 30s30000ms/'
reads "a fraction" 's/120/2.0m/'
reads "long lines" "s/ /$(printf '%5000s' '')/"
echo "$CLEAN" >mp0.conf
prints "what is printed reads back" "${CLEAN//\[/\\[}"
printf '[Device]\nDeriveFrom=IPv6' >mp0.conf
prints "the family to derive from" '*DeriveFrom=ipv6*'
printf '[Device]\nPeers=%s' "$(echo 10.1.{0..15}.{0..255})" >mp0.conf
prints "4,096 peers on a line" '*Peers=10.1.0.0 * 10.1.15.255?\[Policy*'
echo ' 10.2.0.1' >>mp0.conf
refuses 'mp0.conf:2: Peers= takes at most 4096 entries'

printf '[Device]\nAccelerate=10.0.0.0/16, FD00::/64\nAccelerate=10.0.0.0/16 10.1.0.0/17' >mp0.conf
prints "networks, of which one is given twice" '*Accelerate=10.0.0.0/16 fd00::/64 10.1.0.0/17?Peers*'
for bad in 10.0.0.0 10.0.0.0/33 0.0.0.0/0 ::/0 127.0.0.0/8 224.0.0.0/4 fe80::/64 ::ffff:0:0/96 \
	128.0.0.0/1 fc00::/6 10.0.0.0/255.255.0.0 10.0/16 yes; do
	refuses "mp0.conf:2: Accelerate= takes a unicast network*\"$bad\"" "[Device]\nAccelerate=$bad"
done
refuses '*:2: * 10.0.129.5/17 has host bits set; did you mean 10.0.128.0/17?' \
	'[Device]\nAccelerate=10.0.129.5/17'
refuses '*:2: Accelerate= *10.0.0.1/32 is a single address*' '[Device]\nAccelerate=10.0.0.1/32'
refuses '*:3: Accelerate= has 10.0.0.0/8 and 10.2.0.0/16, which overlap*' \
	'[Device]\nAccelerate=10.2.0.0/16\nAccelerate=10.0.0.0/8'
refuses '*:2: Accelerate= takes at most 16 networks' "[Device]\nAccelerate=$(echo 10.{0..16}.0.0/16)"

cp clean mp0.conf
mkdir mp0.conf.d
printf '[Device]\nPorts=\nPorts=y0\nFabricId=8\n' >mp0.conf.d/10-a.conf
printf '[Device]\nPorts=y1\nFabricId=9\n' >mp0.conf.d/20-b.conf
echo junk >mp0.conf.d/30-c.conf.dpkg-old
ln -s /dev/null mp0.conf.d/40-masked.conf
prints "drop-ins, in order" '*Ports=y0 y1?FabricId=9*'
echo 'MTU=jumbo' >>mp0.conf.d/20-b.conf
refuses 'mp0.conf.d/20-b.conf:4: MTU= takes a whole number from 1280 to *, not "jumbo"'
rm -r mp0.conf.d

printf '[Device]\nFabricId=7\nPorts=z0 x1\n' >mp1.conf
refuses 'mp1.conf:3: the port x1 is claimed twice; first as x1 at */mp0.conf:2'
printf '[Device]\nFabricId=7\nPorts=?1\n' >mp1.conf
refuses 'mp1.conf:3: the port x1 is claimed twice; first as x1 at */mp0.conf:2'
mv mp1.conf a.conf
refuses 'mp0.conf:2: the port x1 is claimed twice; first as \?1 at */a.conf:3*'
rm a.conf
printf '[Device]\nFabricId=8\nPorts=x1\n' >mp1.conf
prints "another fabric may share a port" '*Name=mp1*'
printf '[Device]\nName=mp0\n' >mp1.conf
refuses 'mp1.conf:2: the device mp0 is configured twice*'
rm mp1.conf

chmod 644 key
refuses 'mp0.conf:4: other users can read the key file*chmod 600*'
rm key
refuses 'mp0.conf:4: cannot read the key file*'

# keys TEXT: the default key file.
keys()
{
	(umask 077 && printf '%b' "$1" >fabric.key)
}

OLD=000102030405060708090a0b0c0d0e0f NEW=f0e1d2c3b4a5968778695a4b3c2d1e0f
printf '[Device]\nPorts=x0\nMTU=8000\n' >mp0.conf
prints "a file without a key loads whole, with a warning" '*no key in */fabric.key*MTU=8000*'
keys "$OLD\n$NEW\n"
prints "the default key file is taken" '\[Device*'
keys "$OLD\n\n${NEW}0\n"
refuses 'fabric.key:3: expected a key of 32 hexadecimal digits; * makes one'
keys "$OLD\n"
chmod 640 fabric.key
got=$("$B/mpnicd" --check 2>&1)
[[ $? == 1 && $got == 'other users can read'* ]]
result "a default key that others can read fails the check" $? "$got"
printf '[Device]\nPorts=x0\nNoKey=yes\n' >mp0.conf
prints "NoKey= reads no key file" '\[Device*NoKey=yes*'
rm fabric.key
refuses 'mp0.conf:3: NoKey=yes contradicts KeyFile= at *:2' '[Device]\nKeyFile=/k\nNoKey=yes'
printf 'KeyFile=\n' >>mp0.conf
prints "an empty KeyFile= takes an earlier one back" '*NoKey=yes*'
refuses 'mp0.conf:2: KeyFile= takes the absolute path of a file' '[Device]\nKeyFile=fabric.key'

# hides TEXT: the file is refused by its line, and no part of the key is shown.
hides()
{
	local got

	printf '[Device]\n%b\n' "$1" >mp0.conf
	got=$("$B/mpnicd" --print 2>&1)
	[[ $? == 1 && $got == */mp0.conf:[23]:* && ${got,,} != *"${OLD:8:8}"* ]]
	result "not shown: ${1//$OLD/KEY}" $? "$got"
}

for line in {KeyFile,Key,Name,Ports,Peers,NoKey}="$OLD" KeyFile={0x,/etc/mpnic/,/,\"}"$OLD" "$OLD" \
	"$OLD=" "[$OLD]\nMTU=" "MTU=${OLD^^}" "Ports=x0 ${OLD:1}"; do
	hides "$line"
done
(umask 077 && echo "$NEW" >"$OLD.key")
printf '[Device]\nKeyFile=%s\n' "$PWD/$OLD.key" >mp0.conf
prints "a key file may be named after a digest" "*KeyFile=$PWD/$OLD.key*"

printf '[Device]\nOutageHoldSec=1.5\n[Policy]\nHoldSec=7\nLateUSec=1ms\nRampSec=250ms' >mp0.conf
prints "times take units" '*OutageHoldSec=1500ms*LateUSec=1000?E*HoldSec=7*RampSec=0.25*'
refuses 'mp0.conf:2: OutageHoldSec= takes a time from 500ms to*' '[Device]\nOutageHoldSec=2min'
for time in '1 000' 1.000 1,5ms 5parsecs -1ms 1e3 11s ms; do
	refuses "mp0.conf:2: LateUSec= takes a time from 1us to *, not \"$time\"" \
		"[Policy]\nLateUSec=$time"
done

printf '[Device]\nPorts=\n' >mp0.conf
DEFAULTS=$("$B/mpnicd" --print)
sed "s|^KeyFile=.*|KeyFile=/k|" "$SAMPLES/every-key.conf" >mp0.conf
printf '[Device]\nNoKey=yes\nOutageHoldSec=9\n' >>mp0.conf
mkdir mp0.conf.d
sed 's/=.*/=/' mp0.conf >mp0.conf.d/reset.conf
prints "an empty value restores each key's default" "${DEFAULTS//\[/\\[}"
ln -sf /dev/null mp0.conf
prints "a masked file counts as none, and so do its drop-ins" ''
"$B/mpnicd" --check mp0.conf
result "also if it is named" $? ''
rm -r mp0.conf mp0.conf.d

refuses 'mp0.conf:4: MinPlanes=6 asks for more than the 4 ports of Ports= at *:2' \
	'[Device]\nPorts=x{0..3}\n[Policy]\nMinPlanes=6'
refuses 'mp0.conf:2: MinPlanes=3 asks for more than the 2 ports*' \
	'[Policy]\nMinPlanes=3\n[Device]\nPorts=x0 - 02:00:00:00:00:aa'
refuses 'mp0.conf:2: MinPlanes=1 asks for more than the 0 ports*' '[Device]\nPorts=- -'
printf '[Device]\nNoKey=yes\nPorts=x*\n[Policy]\nMinPlanes=6' >mp0.conf
prints "a pattern may yet match MinPlanes= ports" '*MinPlanes=6*'
refuses 'mp0.conf:4: MinPlanes=6 asks for more than the 5 ports*' \
	'[Device]\nPorts=x[0-1]p[ab] y0\n[Policy]\nMinPlanes=6'
printf '[Device]\nNoKey=yes\nPorts=x[0-5]\n[Policy]\nMinPlanes=6' >mp0.conf
prints "and so may brackets that have as many" '*MinPlanes=6*'
for ports in '(x0 x1)' '( x0 x1 )' '[x0, x1]' '[x0]' '<x0>'; do
	refuses 'mp0.conf:2: * a list needs no brackets*' "[Device]\nPorts=$ports"
done
for ports in x0..3 x0...x3 'x[0..3]' 'x[0-15]'; do
	refuses 'mp0.conf:2: * a range is written as rail{0..3}' "[Device]\nPorts=$ports"
done
# shellcheck disable=SC2016
refuses 'mp0.conf:2: "$PORTS" is no interface name*' '[Device]\nPorts=$PORTS'
printf '[Device]\nNoKey=yes\nPorts=x[0-3] y0.100 z0-1 %s' "$(printf 'long%.0s' {1..31})" >mp0.conf
prints "patterns, VLANs, breakouts and long altnames are ports" '*Ports=x\[0-3] y0.100 z0-1 long*'

# The files that release b063e18 took, and what it printed for them.
for sample in "$SAMPLES"/*.conf; do
	sed "s|/etc/mpnic/fabric.key|$PWD/$OLD.key|" "$sample" >mp0.conf
	got=$("$B/mpnicd" --print 2>/dev/null | sed "s|$PWD/$OLD.key|/etc/mpnic/fabric.key|" |
		diff "${sample%.conf}.printed" -)
	result "the stored ${sample##*/} means what it did" $? "$got"
done

refuses 'mp0.conf:3: unknown key "FabrikId"; the nearest is FabricId=' '[Device]\n\nFabrikId=1'
refuses 'mp0.conf:2: unknown section \[Devise]; the nearest is \[Device]' '[Devise]\nMTU=1500'
refuses 'mp0.conf:2: MinPlanes= belongs in the section \[Policy]' '[Device]\nMinPlanes=2'
refuses 'mp0.conf:1: Ports= belongs in the section \[Device]' 'Ports=x0'
refuses 'mp0.conf:2: expected Key=value' '[Device]\nMTU: 9000'
refuses 'mp0.conf:1: expected \[Section]*' '[Device'
refuses 'mp0.conf:2: a quote is not closed' '[Device]\nPorts="x0'
refuses 'mp0.conf:2: FabricId= takes * to 16777215, not "16777216"' '[Device]\nFabricId=16777216'
refuses 'mp0.conf:2: UDPPort= takes *, not "6,089"' '[Device]\nUDPPort=6,089'
refuses 'mp0.conf:2: Address= takes an address with its prefix*' '[Device]\nAddress=10.0.0.1'
refuses 'mp0.conf:2: Peers= takes *, not "gpu7"' '[Device]\nPeers=gpu7'
refuses 'mp0.conf:2: DeriveFrom= takes same, ipv4 or ipv6, not "4"' '[Device]\nDeriveFrom=4'
refuses 'mp0.conf:2: Rebalance= takes yes or no*' '[Policy]\nRebalance=maybe'
refuses 'mp0.conf:3: the port x0 is claimed twice; first as x? at *:2' '[Device]\nPorts=x*\nPorts=x0'
refuses 'mp0.conf:2: a device has at most 32 planes' '[Device]\nPorts=x{0..32}'
refuses 'mp0.conf:2: "02:00:00" is no interface name*' '[Device]\nPorts=02:00:00'
refuses 'mp0.conf:2: unknown key "\\x1b\[2J"*' '[Device]\n\e[2J=1'
refuses 'mp0.conf: *UTF-16*' '\xff\xfe[\0D\0'
: >mp0.conf
refuses 'mp0.conf: the file is empty*'
truncate -s 1G mp0.conf
refuses 'mp0.conf: larger than 1 MiB'

echo "1..$count"
exit "$failed"
