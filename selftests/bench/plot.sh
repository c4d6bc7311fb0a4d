#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: plot.sh PREFIX.json
#
# Draw the curves that report.sh saved, as PREFIX-{planes,failover,delay}-VARIANT.svg.
# shellcheck disable=SC2016
set -euo pipefail

die()
{
	echo "plot.sh: $*" >&2
	exit 1
}

query()
{
	jq -r -L "$(dirname "$0")" --arg plot "$plot" --arg rows "${ROWS[$plot]}" \
		--arg variant "${variant-}" "include \"plot\"; $1" <"$json"
}

declare -A ROWS=([planes]='planes-*' [failover]=failover [delay]=small-beside-bulk)

if [[ $# != 1 || $1 == -* ]]; then
	echo "usage: plot.sh PREFIX.json" >&2
	exit 2
fi
json=$1
for tool in jq gnuplot; do
	command -v "$tool" >/dev/null || die "$tool is missing; run scripts/setup.sh"
done
[[ -f $json && -r $json ]] || die "cannot read $json"
[[ $(jq -r '"\(.description | type) \(.curves | type)"' <"$json" 2>&1) == 'string array' ]] ||
	die "$json is not what report.sh saves"

for plot in planes failover delay; do
	# An older run's plot would pass for this one's.
	rm -f -- "${json%.json}-$plot"-*.svg
	variants=$(query 'curves($rows) | map(.variant) | unique[]')
	[[ $variants ]] || echo "No $plot plot: $json has no curve of the row ${ROWS[$plot]}"
	for variant in $variants; do
		file=${json%.json}-$plot-$variant.svg
		svg=$(query 'script($plot; $rows; $variant)' | gnuplot) || die "cannot draw $file"
		echo "$svg" | tr -d '\t' | grep . >"$file"
		echo "Drew $file"
	done
done
