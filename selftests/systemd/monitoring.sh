# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The half of scripts/lab/systemd-test.sh that runs on the build machine. The guest
# has sent the last metrics of a daemon that saw a black hole, and was stopped.

MONITORING=$CACHE/prometheus
RULES=$ROOT/scripts/shipped/monitoring
PATH=$MONITORING/usr/bin:$PATH

# Only unpacked: installing the packages would start their services.
fetch_monitoring()
{
	lock prometheus
	[[ ! -d $MONITORING ]] || return 0
	say "Fetching Prometheus and node_exporter into $MONITORING"
	rm -rf "$MONITORING.new"
	unpack_debs "$MONITORING.new" prometheus prometheus-node-exporter
	mv "$MONITORING.new" "$MONITORING"
}

# within SECONDS COMMAND...
within()
{
	local end=$((SECONDS + $1))

	until "${@:2}"; do
		((SECONDS < end)) || return 1
		sleep 0.5
	done
}

# address_of PID: sets $address to where the process listens, on a port that the kernel chose.
address_of()
{
	address=$(ss -Hltnp | awk -v pid="pid=$1," 'index($0, pid) { print $4 }')
	[[ $address ]]
}

start_monitoring()
{
	mkdir "$job/textfile"
	ln -s "$job/mpnic.prom" "$job/textfile"
	prometheus-node-exporter --web.listen-address=127.0.0.1:0 --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory="$job/textfile" &>"$job/exporter.log" &
	pids+=($!)
	within 30 address_of $! || return 0
	cat >"$job/prometheus.yml" <<-END
	global: {scrape_interval: 2s, evaluation_interval: 2s}
	rule_files: ["$RULES/alerts.yml"]
	scrape_configs: [{job_name: node, static_configs: [{targets: ["$address"]}]}]
	END
	prometheus --config.file="$job/prometheus.yml" --storage.tsdb.path="$job/tsdb" \
		--web.listen-address=127.0.0.1:0 &>"$job/prometheus.log" &
	pids+=($!)
	within 30 address_of $! || return 0
	server=$address
}

# answers QUERY FILTER: jq's FILTER is true of the series that Prometheus finds.
answers()
{
	[[ ${server-} ]] || { cat "$job"/*.log; return 1; }
	curl -sS --noproxy '*' --data-urlencode "query=$1" "http://$server/api/v1/query" >"$job/answer"
	cat "$job/answer"
	jq -e ".status == \"success\" and (.data.result | $2)" "$job/answer"
}

fires()
{
	within 70 answers "ALERTS{alertstate=\"firing\",$1}" 'length == 1'
}

# A panel of rates or of round trips may be empty here, but its metrics must exist.
dashboard_works()
{
	local query name

	while read -r query; do
		answers "$query" true || return
	done < <(jq -r '.panels[].targets[].expr' "$RULES/dashboard.json" |
		sed -E 's/[$](instance|device)/.*/g; s/[$]__rate_interval/1m/')
	# This guest has no RDMA device; rdma/jobs.sh looks for the jobs' metrics.
	while read -r name; do
		[[ $name == mpnic_job_* ]] || answers "$name" 'length > 0' || return
	done < <(grep -oh 'mpnic_[a-z_]*' "$RULES"/{dashboard.json,alerts.yml} | sort -u)
}

lint_metrics()
{
	[[ -s $job/mpnic.prom ]] && promtool check metrics <"$job/mpnic.prom"
}

test_monitoring()
{
	check "promtool passes the metrics" lint_metrics
	check "promtool passes the rules" promtool check rules "$RULES/alerts.yml"
	check "the rules pass their tests" promtool test rules "$RULES/alerts-test.yml"
	check "an alert fires for the black hole" fires 'alertname="MpnicPlaneFault",plane="1"'
	check "an alert fires for the dead daemon" fires 'alertname="MpnicDaemonDead"'
	check "none fires for the other planes" answers 'ALERTS{device="mp0",plane=~"0|2|3"}' '. == []'
	check "node_exporter reads the file without error" \
		answers 'node_textfile_scrape_error == 0' 'length == 1'
	check "a drain's reason stays text in its label" \
		answers mpnic_plane_drain_timestamp_seconds '.[0].metric.reason == "bent \"7\"} 1\\x0aup 0"'
	check "the dashboard's queries run, on metrics that exist" dashboard_works
}
