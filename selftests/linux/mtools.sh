#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stands in for msend and mreceive, which Debian does not package, as far as
# forwarding/lib.sh uses them: send one datagram to a group, or stay in one.

while getopts vg:I:c: option; do
	case $option in
	v) echo "msend version 3.0"; exit ;;
	g) group=$OPTARG ;;
	I) device=$OPTARG ;;
	c) ;;
	*) exit 2 ;;
	esac
done

case ${0##*/}-$group in
msend-*:*) exec socat -u - "UDP6-DATAGRAM:[$group]:4444,so-bindtodevice=$device" <<<hello ;;
msend-*) exec socat -u - "UDP4-DATAGRAM:$group:4444,so-bindtodevice=$device" <<<hello ;;
*:*) exec socat -u "UDP6-RECV:4444,ipv6-join-group=[$group]:$device" /dev/null ;;
*) exec socat -u "UDP4-RECV:4444,ip-add-membership=$group:$device" /dev/null ;;
esac
