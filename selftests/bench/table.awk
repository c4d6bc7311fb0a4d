# SPDX-License-Identifier: GPL-2.0
# Records (row, variant, device, metric, value, target, verdict) as a table.

function line(row, variant, metric, cells, target, verdict,    text)
{
	text = sprintf("%-20s %-9s %-17s%s  %-8s %s", row, variant, metric, cells, target, verdict)
	sub(/ +$/, "", text)
	print text
}

BEGIN {
	FS = "\t"
	devices = split("port bond xor vxlan mptcp mpnic", device, " ")
}

{
	key = $1 FS $2 FS $4
	if (!(key in seen))
		order[++keys] = key
	seen[key] = used[$3] = 1
	value[key, $3] = $5
	if ($7 != "") {
		target[key] = $6
		verdict[key] = $7
		total[$7]++
	}
}

END {
	for (d = 1; d <= devices; d++)
		if (device[d] in used)
			cells = cells sprintf(" %9s", device[d])
	line("row", "variant", "metric", cells, "target", "")
	for (k = 1; k <= keys; k++) {
		key = order[k]
		split(key, name, FS)
		cells = ""
		for (d = 1; d <= devices; d++)
			if (device[d] in used)
				cells = cells sprintf(" %9s",
						      (key, device[d]) in value ? value[key, device[d]] : "-")
		same = name[1] FS name[2] == last
		last = name[1] FS name[2]
		line(same ? "" : name[1], same ? "" : name[2], name[3], cells, target[key], verdict[key])
	}
	printf "%d met, %d missed, %d failed to run\n", total["met"], total["missed"], total["failed"]
}
