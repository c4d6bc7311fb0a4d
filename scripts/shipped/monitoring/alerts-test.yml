# SPDX-License-Identifier: GPL-2.0
# For "promtool test rules".
rule_files: [alerts.yml]
evaluation_interval: 15s
tests:
  - name: a flapping link is one alert, which ends; a drain silences it
    interval: 15s
    input_series:
      - series: mpnic_plane_fault{instance="a",device="mp0",plane="1"}
        values: 0 0 1 1 0 1 0 1 0 1 0 1 0 1 0x20
      - series: mpnic_plane_fault{instance="a",device="mp0",plane="2"}
        values: 1x34
      - series: mpnic_plane_state{instance="a",device="mp0",plane="2",state="drained"}
        values: 1x34
    alert_rule_test:
      - alertname: MpnicPlaneFault
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: mp0, plane: "1"}
            exp_annotations:
              summary: mp0 plane 1 on a is faulty
              description: "`mpctl why mp0 1` on that host names the culprit."
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: "{}", value: 1}]
      - expr: count(count_over_time(ALERTS{alertstate="pending"}[8m]) > 1)
        eval_time: 8m
        exp_samples: []
      - expr: ALERTS
        eval_time: 8m
        exp_samples: []

  - name: a host that is cut off pages once, and its planes stay quiet until after it is back
    interval: 15s
    input_series:
      - series: mpnic_device_health{instance="a",device="mp0",health="critical"}
        values: 0x9 1x19 0x20
      - series: mpnic_device_planes{instance="a",device="mp0"}
        values: 2x50
      - series: mpnic_plane_fault{instance="a",device="mp0",plane="0"}
        values: 0x9 1x19 0x20
      - series: mpnic_plane_state{instance="a",device="mp0",plane="0",state="up"}
        values: 1x9 0x19 1x20
      - series: mpnic_plane_fault{instance="a",device="mp0",plane="1"}
        values: 0x9 1x19 0x20
      - series: mpnic_plane_state{instance="a",device="mp0",plane="1",state="up"}
        values: 1x9 0x19 1x20
      - series: mpnic_device_health{instance="b",device="mp0",health="critical"}
        values: 0x50
      - series: mpnic_device_health{instance="b",device="mp0",health="degraded"}
        values: 1x50
    alert_rule_test:
      - alertname: MpnicHostCritical
        eval_time: 3m30s
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, device: mp0}
            exp_annotations:
              summary: mp0 on a is critical
              description: It cannot carry jobs. `mpctl check` on that host gives the cause.
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[12m]))
        eval_time: 12m
        exp_samples: [{labels: '{alertname="MpnicHostCritical"}', value: 1}]
      - expr: ALERTS
        eval_time: 12m
        exp_samples: []

  - name: each of the other alerts fires on its cause alone
    interval: 1m
    input_series:
      - series: mpnic_daemon_timestamp_seconds{instance="a"}
        values: 0+60x10
      - series: mpnic_daemon_timestamp_seconds{instance="b"}
        values: 0x10
      - series: up{instance="a"}
        values: 1x10
      - series: up{instance="b"}
        values: 1x10
      - series: mpnic_daemon_problems{instance="a"}
        values: 1x10
      - series: mpnic_plane_verdict{instance="a",device="mp0",plane="1",blame="fabric"}
        values: 1x10
      - series: mpnic_plane_verdict{instance="b",device="mp0",plane="1",blame="fabric"}
        values: 1x10
      - series: mpnic_plane_verdict{instance="b",device="mp0",plane="0",blame="fabric"}
        values: 1x10
      - series: mpnic_device_planes{instance="a",device="mp0"}
        values: 2x10
      - series: mpnic_plane_state{instance="a",device="mp0",plane="0",state="up"}
        values: 1x10
      - series: mpnic_plane_drain_timestamp_seconds{instance="a",device="mp0",plane="1"}
        values: -700000x10
      - series: mpnic_plane_drain_timestamp_seconds{instance="b",device="mp0",plane="1"}
        values: 0x10
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="MpnicDaemonDead"}', value: 1}
          - {labels: '{alertname="MpnicDaemonProblem"}', value: 1}
          - {labels: '{alertname="MpnicFabricFault"}', value: 1}
          - {labels: '{alertname="MpnicCapacityLow"}', value: 1}
          - {labels: '{alertname="MpnicDrainForgotten"}', value: 1}

  - name: a daemon whose file is gone after a reboot is dead; a host that is off is not
    interval: 1m
    input_series:
      - series: mpnic_daemon_timestamp_seconds{instance="rebooted"}
        values: 0 60 stale
      - series: up{instance="rebooted"}
        values: 1 1 0 0 1x30
      - series: mpnic_daemon_timestamp_seconds{instance="off"}
        values: 0 60 stale
      - series: up{instance="off"}
        values: 1 1 0x32
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{alertname="MpnicDaemonDead",instance="rebooted"}', value: 1}]
