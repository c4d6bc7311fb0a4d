# SPDX-License-Identifier: GPL-2.0
# A peer's bad port raises no alert here: that peer raises it, once.
groups:
  - name: mpnic
    rules:
      # It looks back, since a daemon that fails to start at boot leaves no file.
      - alert: MpnicDaemonDead
        expr: >-
          time() - last_over_time(mpnic_daemon_timestamp_seconds[6h]) > 45
          and on (job, instance) up == 1
        labels:
          severity: warning
        annotations:
          summary: mpnicd on {{ $labels.instance }} has stopped writing metrics
          description: Traffic and failover go on. See `systemctl status mpnicd`.

      # One page per device. The alerts below keep quiet about such a host's planes.
      - alert: MpnicHostCritical
        expr: >-
          max without (health) (avg_over_time(mpnic_device_health{health="critical"}[1m])) > 0.2
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} is critical"
          description: It cannot carry jobs. `mpctl check` on that host gives the cause.

      # No label changes as the verdict sharpens, and short recoveries are
      # bridged, so that a flapping link is one alert. A drain acknowledges it.
      - alert: MpnicPlaneFault
        expr: >-
          avg_over_time(mpnic_plane_fault[2m]) > 0.2
          unless ignoring (state) mpnic_plane_state{state="drained"} == 1
          unless ignoring (plane, health)
          avg_over_time(mpnic_device_health{health="critical"}[2m]) > 0.1
        for: 15s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} plane {{ $labels.plane }} on {{ $labels.instance }} is faulty"
          description: "`mpctl why {{ $labels.device }} {{ $labels.plane }}` on that host names the culprit."

      - alert: MpnicFabricFault
        expr: count by (job, device, plane) (mpnic_plane_verdict{blame="fabric"} == 1) >= 2
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} hosts blame the fabric of {{ $labels.device }} plane {{ $labels.plane }}"
          description: Check the plane's switches and the links between them.

      - alert: MpnicCapacityLow
        expr: >-
          sum without (plane, state) (mpnic_plane_state{state="up"})
          <= mpnic_device_planes / 2
          unless ignoring (health) mpnic_device_health{health="critical"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has lost half of its planes or more"
          description: See `mpctl status` on that host.

      - alert: MpnicDaemonProblem
        expr: mpnic_daemon_problems > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: mpnicd on {{ $labels.instance }} cannot do all that it is asked to
          description: A bad file, a full disk or a missing module; see `journalctl -u mpnicd -p err`.

      - alert: MpnicDrainForgotten
        expr: time() - mpnic_plane_drain_timestamp_seconds > 7 * 86400
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.device }} plane {{ $labels.plane }} on {{ $labels.instance }} has been drained for a week"
