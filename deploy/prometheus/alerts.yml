# Example alerts. They expect a scrape job named heattrail.
groups:
  - name: heattrail
    rules:
      - alert: HeattrailDown
        expr: up{job="heattrail"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: HeattrailStreamOffline
        expr: max by (instance, stream) (heattrail_stream_state{state=~"starting|reconnecting|failed"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.stream }} on {{ $labels.instance }} has no frames"}
      - alert: HeattrailStreamStalled
        expr: heattrail_stream_state{state="stalled"} == 1
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.stream }} on {{ $labels.instance }} is silent, or repeats one frame"}
      - alert: HeattrailRuleNotWatching
        expr: heattrail_rule_watching == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.rule }} of {{ $labels.stream }} cannot raise an alarm"}
      - alert: HeattrailEventsLost
        expr: increase(heattrail_lost_events_total[1h]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has lost events ({{ $labels.channel }}: {{ $labels.reason }})"}
      - alert: HeattrailEventsWaiting
        expr: min_over_time(heattrail_waiting_events[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Events on {{ $labels.instance }} wait for {{ $labels.channel }}"}
      - alert: HeattrailLensBlind
        expr: heattrail_blind == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.stream }} is covered or fogged"}
      - alert: HeattrailDroppingFrames
        expr: rate(heattrail_dropped_frames_total[5m]) > 0.1 * rate(heattrail_frames_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.stream }} loses over a tenth of its frames"}
      - alert: HeattrailLate
        expr: histogram_quantile(0.99, rate(heattrail_delay_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The tracks of {{ $labels.stream }} come late"}
      - alert: HeattrailRestarting
        expr: increase(heattrail_restarts_total[1h]) + increase(heattrail_reconnections_total[1h]) > 5 and on (instance, stream) heattrail_stream_state{state="running"} == 1
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.stream }} keeps dropping out"}
      - alert: HeattrailDegraded
        expr: heattrail_problems > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "/healthz on {{ $labels.instance }} lists a problem"}
      - alert: HeattrailDiskFilling
        expr: heattrail_disk_free_bytes / heattrail_disk_size_bytes < 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The disk of {{ $labels.instance }} is over 90% full"}
