#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs programs that print TAP, and joins their results into one TAP stream.

count=0
failed=0

result() {
	count=$((count + 1))
	[[ $1 == ok ]] || failed=$((failed + 1))
	echo "$1 $count $2"
}

echo "TAP version 13"
for test in "$@"; do
	name=$(basename "$test" .sh)
	output=$(timeout 300 "$test" 2>&1 </dev/null)
	status=$?
	count_before=$count
	failed_before=$failed
	while IFS= read -r line; do
		if [[ $line =~ ^(ok|not\ ok)\ [0-9]*\ ?(-\ )?(.*) ]]; then
			result "${BASH_REMATCH[1]}" "${name%_test}: ${BASH_REMATCH[3]}"
		elif [[ -n $line && ! $line =~ ^(TAP\ version|1\.\.) ]]; then
			echo "# ${line#\# }"
		fi
	done <<<"$output"
	if ((count == count_before || (status && failed == failed_before))); then
		result "not ok" "${name%_test}: exit status $status"
	fi
done
echo "1..$count"
((failed == 0))
