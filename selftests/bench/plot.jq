# SPDX-License-Identifier: GPL-2.0
# A report in, a gnuplot script out.

# Between single quotes, gnuplot expands nothing.
def quoted: "'" + (gsub("[[:cntrl:]]"; " ") | gsub("'"; "''")) + "'";

# Okabe and Ito's colours, which the colour-blind can tell apart. Lines often
# coincide, so each also has its own dashes and marks.
def style($with):
	{ port: ["one port", "#555555", "lw 1.5 dt 3 pt 1"],
	  bond: ["balance-rr", "#d55e00", "lw 1.5 pt 4"],
	  xor: ["balance-xor", "#e69f00", "lw 1.5 dt 4 pt 8"],
	  vxlan: ["VXLAN", "#cc79a7", "lw 1.5 dt 5 pt 2"],
	  mptcp: ["MPTCP", "#009e73", "lw 1.5 dt 2 pt 12"],
	  mpnic: ["mpnic", "#0072b2", "lw 2.5 pt 7"] }[.] // [., "#000000", "lw 1.5 pt 6"]
	| "with \($with) title \(.[0] | quoted) lc rgb '\(.[1])' \(.[2])"
	| if $with == "lines" then sub(" pt [0-9]+$"; "") else . end;

def curves($rows):
	.curves
	| map(select(.row | test("^\($rows | sub("\\*"; ".*"))$"))
	      | .points |= map(select(.[1])) | select(.points != []));

def xs: [.[].points[][0]] | unique;

def nines: 100 / (100 - .) | log10;

def planes:
	{ title: "One TCP flow, by the number of planes", x: "Planes", y: "Mbit/s",
	  with: "linespoints", curves: .,
	  set: ["xtics (\(xs | join(", ")))", "xrange [0:\(xs[-1] * 1.04)]", "yrange [0:*]"] };

# The points are the middles of equal intervals, and the fault lasts for the middle third.
def failover:
	((xs[0] + xs[-1]) / 1000) as $length
	| { title: "One TCP flow while a plane fails silently", x: "Seconds", y: "Mbit/s",
	    with: "lines", curves: map(.points[][0] /= 1000),
	    set: ["xrange [0:\($length)]", "yrange [0:*]", "offsets 0, 0, graph 0.1, 0",
		  "object 1 rect from graph 1./3, 0 to graph 2./3, 1 behind"
		  + " fc rgb '#eeeeee' fs solid noborder",
		  "label 'one plane is dead' at graph 0.5, 0.96 center"] };

def delay:
	{ title: "Small messages beside a bulk flow", x: "Percentile",
	  y: (if first.metric | startswith("round") then "Round trip, ms" else "One-way delay, ms" end),
	  with: "linespoints", curves: map(.points[] |= [(.[0] | nines), .[1] / 1000]),
	  set: ["xtics (\(xs | map("'\(.)' \(nines)") | join(", ")))", "logscale y",
		"xrange [\((xs[0] | nines) - 0.1):\((xs[-1] | nines) + 0.1)]"] };

def runs: map(.runs) | unique
	| if . == [1] then "one run" else "medians of \(join(" or ")) runs" end;

def script($plot; $rows; $variant):
	[.description | scan("\\S.{0,99}(?=\\s|$)|\\S+")] as $description
	| curves($rows) | map(select(.variant == $variant)) | runs as $runs
	| if $plot == "planes" then planes elif $plot == "failover" then failover else delay end
	| (.curves | group_by(.device) | sort_by(first.device == "mpnic")) as $devices
	| "set terminal svg size 720,420 font 'sans-serif,13' noenhanced background '#ffffff'"
	  + " name '\($plot)'",
	  "set label \("\(.title) (\($variant), \($runs))" | quoted) at screen 0.02, 0.96 font ',15'",
	  ($description | to_entries[]
	   | "set label \(.value | quoted) at screen 0.02, \(0.91 - 0.04 * .key) font ',12'"),
	  "set tmargin at screen \(0.9 - 0.04 * ($description | length))",
	  "set key outside right top Left reverse; set border 3; set tics nomirror",
	  "set grid ytics lc rgb '#cccccc' dt 1 lw 0.5; set pointsize 0.7; set format y '%.10g'",
	  "set xlabel '\(.x)'; set ylabel '\(.y)'",
	  "set \(.set[])",
	  "plot " + ([.with as $with | $devices[] | "'-' \(first.device | style($with))"] | join(", ")),
	  ($devices[] | (map(.points[]) | sort[] | join(" ")), "e");
