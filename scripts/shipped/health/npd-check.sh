#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A custom plugin for node-problem-detector, which reads 0 as healthy, 1 as a
# problem and all else as unknown. The arguments go to "mpctl check".

PATH=${PATH:+$PATH:}/usr/sbin
mpctl check "$@"
case $? in
0) exit 0 ;;
1 | 2) exit 1 ;;
*) exit 2 ;;
esac
