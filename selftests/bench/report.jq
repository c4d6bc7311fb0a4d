# SPDX-License-Identifier: GPL-2.0
# Samples in, medians and verdicts out. A line has these fields, between tabs:
#
#   setting  KERNEL  CLOCK  DESCRIPTION
#   value    ROW  VARIANT  DEVICE  METRIC  VALUE   OP  TARGET
#   versus   ROW  VARIANT  DEVICE  NAME    METRIC  OP  TARGET  [ROW/]DEVICE
#   point    ROW  VARIANT  DEVICE  CURVE   Y       X
#   failed   ROW  VARIANT  DEVICE  run

def fail($why): "report.sh: \($why)\n" | halt_error(1);

def number: (tonumber)? // null;

def median:
	map(values) | sort
	| if . == [] then null else (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2 end;

def rounded: if . then . * 10000 | round / 10000 else . end;

# group_by, but in order of first appearance.
def gather(key): to_entries | group_by(.value | key) | sort_by(.[0].key) | map(map(.value));

def meets($op; $target):
	. != null
	and { "<": (. < $target), "<=": (. <= $target), "=": (. == $target),
	      ">=": (. >= $target), ">": (. > $target) }[$op];

# Adds the target of a sample, and whether all of $figures meet it.
def judge($sample; $figures):
	$sample[6:8] as [$op, $target]
	| if $op == "" then .
	  else .target = "\($op) \($target)"
	       | .verdict = if $figures == [] then "unjudged"
			    elif all($figures[]; meets($op; $target | tonumber)) then "met"
			    else "missed" end
	  end;

def named: { row: .[1], variant: .[2], device: .[3], metric: .[4] };

def blank: named + { value: null, runs: 0, target: null, verdict: null };

# One lost message in three runs is a lost message, whatever the median says.
def measured:
	last as $last | map(.[5] | number) as $all | ($all | median) as $median
	| $last | blank + { value: ($median | rounded), runs: ($all | length), samples: $all }
	| judge($last; if $last[6] == "=" then $all else [$median] end);

def compared($samples):
	last as $last | ($last[8] | split("/")) as $other
	| def of($row; $device):
		[$samples[] | select(.[:5] == ["value", $row, $last[2], $device, $last[5]])[5] | number];
	of($last[1]; $last[3]) as $ours | of($other[-2] // $last[1]; $other[-1]) as $theirs
	| [$ours, $theirs | median] as [$a, $b]
	| (if $a and $b and $b != 0 then $a / $b else null end) as $ratio
	| $last | blank + { value: ($ratio | rounded), runs: ([$ours, $theirs | length] | min),
			    versus: $last[8] }
	# A peer that carried nothing gives no ratio, but is beaten by anything.
	| judge($last; if $ratio then [$ratio] elif $b == 0 and $a > 0 then [infinite] else [] end);

def curve:
	(first | named) + {
		runs: (group_by(.[6]) | map(length) | max),
		points: (group_by(.[6] | tonumber)
			 | map([(first[6] | tonumber), (map(.[5] | number) | median | rounded)]))
	};

def is_sample: length == { setting: 4, value: 8, versus: 9, point: 7, failed: 5 }[.[0] // ""];

def report:
	map(split("\t") | if is_sample then . else fail("not a sample: \(join(" "))") end)
	| (map(select(.[0] == "setting")) | unique) as $settings
	| if $settings == [] then fail("there are no samples")
	  elif $settings[1] then fail("cannot merge '\($settings[0][3])' with '\($settings[1][3])'")
	  else . end
	| map(select(.[0] != "setting")) | gather(.[1:3]) | add // [] | . as $samples
	| gather(.[:5])
	| { kernel: $settings[0][1], clock: $settings[0][2], description: $settings[0][3],
	    results: map(if first[0] == "value" then measured
			 elif first[0] == "versus" then compared($samples)
			 elif first[0] == "failed" then (first | blank) + { runs: length, verdict: "failed" }
			 else empty end),
	    curves: map(select(first[0] == "point") | curve) };

def left($width): . + " " * ([$width - length, 0] | max) // .;

def right($width): " " * ([$width - length, 0] | max) + .;

def columns($widths):
	[range(length) as $i | .[$i] | $widths[$i] as $width
	 | if $width < 0 then left(-$width) else right($width) end]
	| join("  ") | sub(" +$"; "");

def spread: map(values) | if min == max then "" else "\(min)..\(max)" end;

def cells($devices):
	(map(select(.device == "mpnic"))[0] // {}) as $mpnic
	| (map(.runs) | unique) as $runs
	| [first | .row, .variant, .metric]
	  + [$devices[] as $device | map(select(.device == $device))[0]
	     | if .verdict == "failed" then "failed" else .value // "-" | tostring end]
	  + [($runs | map(tostring) | join(",")), ($mpnic.samples // [] | spread),
	     $mpnic.target // "", (map(.verdict | values) | first // "")];

def table:
	["port", "bond", "xor", "vxlan", "mptcp"] as $usual
	| (.results | map(.device) | unique) as $used
	| (($usual - ($usual - $used)) + ($used - $usual - ["mpnic"]) + ($used - ($used - ["mpnic"])))
	  as $devices
	| def count($verdict): [.results[] | select(.verdict == $verdict)] | length;
	.description,
	([["row", "variant", "metric"] + $devices + ["runs", "mpnic's range", "target", ""]]
	 + (.results | gather([.row, .variant])
	    | map(gather(.metric) | map(cells($devices)) | .[1:][][:2] = ["", ""]) | add // [])
	 | (transpose | map(map(length) | max) | (.[0, 1, 2, -3, -2, -1]) *= -1) as $widths
	 | .[] | columns($widths)),
	"\(count("met")) met, \(count("missed")) missed, \(count("unjudged")) without their peer, "
	+ "\(count("failed")) failed to run";
