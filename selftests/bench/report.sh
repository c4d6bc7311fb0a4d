#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: report.sh [--save PREFIX] SAMPLES...
#
# Print the medians and verdicts of one benchmark, or of several pieces of one, whose
# runs are pooled. --save also writes PREFIX.txt and PREFIX.json.
set -euo pipefail

here=$(dirname "$0")
save=''
if [[ ${1-} == --save ]]; then
	save=${2?--save needs a prefix}
	shift 2
fi
if [[ ${1--} == -* ]]; then
	echo "usage: report.sh [--save PREFIX] SAMPLES..." >&2
	exit 2
fi

both=$(cat "$@" | jq -Rnr -L "$here" 'include "report"; [inputs] | report | tojson, table')
echo "${both#*$'\n'}"
if [[ $save ]]; then
	echo "${both%%$'\n'*}" >"$save.json"
	echo "${both#*$'\n'}" >"$save.txt"
fi
